"""What template libraries ask of the compiler and of the host's headers."""

import shutil

import ml_dtypes
import numpy as np
import pytest

from ascend_jit import cxx
from tests.cxx.building import SOURCES, ascend_jit, assert_stopped, line, program, run, succeeded
from tests.support import raises, warns

MARKED = """#include "kernel_operator.h"
%s void marked(GM_ADDR out) { out[64 * (ASCEND_IS_AIC ? 0 : 1 + AscendC::GetSubBlockIdx())] = 1; }
"""


@pytest.fixture(scope="module")
def generic(tmp_path_factory):
    if not shutil.which("clang++"):
        pytest.skip("clang++ is not installed, and g++ refuses a specialisation inside a class")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CXX", "clang++")
        return program(tmp_path_factory.mktemp("generic"), SOURCES / "library_style.asc")


def test_each_kind_of_core_runs_its_own_specialisation(generic):
    step = succeeded(run(generic))
    assert (step.stdout, step.stderr) == ("1 0 0\n2 4 4\n1 2 2\n1 0 0\n", "")


def test_a_pointer_inside_a_struct_is_named_after_it(generic):
    assert_stopped(run(generic, "strays"), "out-of-bounds", "arguments.pointer_1")


def test_optimised_host_code_is_still_checked(generic):
    assert_stopped(run(generic, "peeks"), "host-access", line("library_style.asc", "peeks"))


@pytest.mark.parametrize(
    ("head", "cores"),
    [
        ("__global__ [aicore] __attribute__((aic))", [1, 0, 0]),
        ("__attribute__((aiv)) __global__ __aicore__", [0, 1, 0]),
        ("[[bisheng::core_ratio(1, 2)]] __global__ __aicore__", [1, 1, 1]),
        ("__global__ __attribute__((core_ratio(1, 1))) __aicore__", [1, 1, 0]),
    ],
)
def test_an_attribute_states_a_kernels_type(any_compiler, tmp_path, head, cores):
    (tmp_path / "k.asc").write_text(MARKED % head)
    out = np.zeros(192, np.uint8)
    cxx.load(tmp_path / "k.asc").marked[1](out)
    assert out[::64].tolist() == cores


def test_the_hosts_floats_round_as_numpys_do(each_compiler, tmp_path):
    (tmp_path / "main.cpp").write_text("""#include <cstdio>
        #include "opdev/bfloat16.h"
        #include "opdev/fp16_t.h"
        template <typename T> void show(float number) {
            const T zero, value = number;
            static_assert(sizeof value == 2);
            const T result = (value + T(0.1)) * value;
            std::printf("%a %a %a ", double(value + zero), double(result), double(-value));
        }
        int main(int count, char** words) {
            for (float number; --count > 0 && std::sscanf(*++words, "%a", &number);) {
                show<op::fp16_t>(number), show<op::bfloat16>(number);
            }
        }""")
    numbers = np.random.default_rng(0).uniform(-9, 9, 50).astype(np.float32)
    step = succeeded(run(program(tmp_path, tmp_path / "main.cpp"), *map(float, numbers)))
    found = np.reshape([*map(float.fromhex, step.stdout.split())], (-1, 2, 3))
    for index, dtype in enumerate([np.float16, ml_dtypes.bfloat16]):
        value = numbers.astype(dtype)
        expected = np.stack([value, (value + dtype(0.1)) * value, -value], 1)
        assert np.array_equal(found[:, index], expected.astype(float))


def test_a_constant_struct_from_its_bytes(each_compiler, tmp_path):
    (tmp_path / "k.asc").write_text("""struct Tiling { int32_t rows; uint16_t low, high; };
        constexpr uint8_t bytes[] = {1, 1, 0, 0, 2, 0, 0, 3};
        constexpr Tiling tiling = convert_from_bytes<Tiling>(bytes);
        static_assert(tiling.rows == 257 && tiling.high == 768);
        int main() { return tiling.low; }""")
    assert run(program(tmp_path, tmp_path / "k.asc")).returncode == 2


def test_the_host_does_without_bodies_that_only_a_device_can_compile(each_compiler, tmp_path):
    (tmp_path / "k.asc").write_text("""#include <cstdio>
        #include "acl/acl.h"
        #include "kernel_operator.h"
        #if __NPU_ARCH__ == 2201
        #define DECLARE(value) const int own = value
        #define SIDE 1
        #else
        #define DECLARE(value)
        #define SIDE 2
        #endif
        __host__ __aicore__ inline int both() { return SIDE; }
        __aicore__ constexpr int constant() { return SIDE; }
        class Adder {
        public:
            __aicore__ Adder(int start = {}) : sum{start} { DECLARE(10); sum += own; }
            __aicore__ int add() const { DECLARE(100); return sum + own + both(); }
            int sum;
        };
        __global__ __aicore__ void k(__gm__ int* out) {
            KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIC_ONLY);
            DECLARE(1000);
            *out = Adder(own).add() + 10000 * ASCEND_IS_AIC;
        }
        int main() {
            int *device, found;
            aclInit(nullptr), aclrtSetDevice(0);
            aclrtMalloc(reinterpret_cast<void**>(&device), 4, ACL_MEM_MALLOC_HUGE_FIRST);
            k<<<1>>>(device);
            aclrtSynchronizeDevice();
            aclrtMemcpy(&found, 4, device, 4, ACL_MEMCPY_DEVICE_TO_HOST);
            std::printf("%d %d %d", found, both(), constant());
        }""")
    assert succeeded(run(program(tmp_path, tmp_path / "k.asc"))).stdout == "11111 2 2"


def test_a_warning_that_every_compilation_gives_shows_once(each_compiler, tmp_path):
    (tmp_path / "k.asc").write_text("""[[deprecated]] inline void old() {}
        __global__ __vector__ void k() {}
        int main() {
            old();
        #if defined(__DAV_VEC__)
            k<<<1>>>();
        #elif !defined(__NPU_ARCH__)
            old();
        #endif
        }""")
    warnings = succeeded(ascend_jit("cc", "k.asc", "-o", "demo", cwd=tmp_path)).stderr
    places = [text.split(":")[1] for text in warnings.splitlines() if " warning: " in text]
    assert places == ["4", "8"]


@pytest.mark.parametrize(
    ("flags", "refused"),
    [
        ("-Xhost-start -fstack-protector-strong -Xhost-end -DOTHER --cce-enable-print", ""),
        ("-mllvm -cce-aicore-record-overflow=true", ""),
        ("-mllvm -inline-threshold=1", "-mllvm"),
        ("-Xhost-start -DHOST -Xhost-end", "after -Xhost-start"),
    ],
)
def test_flags_for_one_side_or_for_the_chips_code(any_compiler, tmp_path, flags, refused):
    (tmp_path / "k.asc").write_text("int unused;")
    step = ascend_jit("bisheng", *flags.split(), "-c", "k.asc", cwd=tmp_path)
    assert (tmp_path / "k.o").exists() != bool(refused)
    if refused:
        assert_stopped(step, "unsupported", refused, status=2)


def test_what_is_computed_and_never_used_only_warns(each_compiler, tmp_path):
    (tmp_path / "k.asc").write_text("""#include "kernel_operator.h"
        __global__ __vector__ void wraps(__gm__ int32_t* out, int32_t first, int32_t count) {
            const int32_t next = first % count;
            out[0] = count != 0 ? next : -1;
            out[1] = first % (count + 1);
        }
        __global__ __vector__ void copies(__gm__ int32_t* __restrict__ values, int32_t word) {
            const uint64_t both = reinterpret_cast<__gm__ uint64_t*>(values)[word];
            values[0] = static_cast<int32_t>(both);
        }
        __global__ __vector__ void unchanged(__gm__ int32_t* out) {
            constexpr enum { eight = 8 } unit = eight;
            out[0] = [](int number) {
                int rest = number % unit;
                return rest;
            }(11);
            out[1] = sizeof R"(\nint c = a % b;\n)";
        }""")
    library, values = cxx.load(tmp_path / "k.asc"), np.array([1, 2, 3], np.int32)
    library.unchanged[1](values)
    assert values.tolist() == [3, 17, 3]
    library.wraps[1](values, 9, 5)
    assert values.tolist() == [4, 3, 3]
    with warns("zero-remainder") as caught:
        library.wraps[1](values, 9, 0)
    assert values[0] == -1 and "k.asc:3: This is a remainder" in str(caught[0].message)
    with raises("division-by-zero", "k.asc:5"):
        library.wraps[1](values, 9, -1)
    with warns("read-past-end") as caught:
        library.copies[1](values, 1)
    assert values[0] == 3 and "the last 4" in str(caught[0].message)
    with raises("out-of-bounds", "k.asc:8"):
        library.copies[1](values, 2)
