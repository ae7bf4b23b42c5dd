"""Compile errors, the choice of compiler, the dialect and the cache."""

import os
import shutil

import numpy as np
import pytest

from ascend_jit import cxx
from tests.cxx.building import ascend_jit, assert_stopped, program, run
from tests.support import raises

SETS = """#include "kernel_operator.h"
#include "value.h"
__global__ __vector__ void sets(__gm__ int32_t* out) { *out = VALUE + EXTRA; }
"""


def written(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def value_from(source, extra=0, **options):
    out = np.zeros(1, np.int32)
    cxx.load(source, defines={"EXTRA": extra}, **options).sets[1](out)
    return out[0]


@pytest.mark.parametrize(
    ("statement", "note"),
    [
        ("AscendC::Conv3D(1);", "Conv3D is not emulated"),
        ("AscendC::TPipe pipe; pipe.Conjure();", "Conjure is not emulated"),
        ("GET_TILING_DATA(data, 0);", "GET_TILING_DATA is not emulated"),
        ("k<<<1>>>(5);", "k<<<1>>>(5);"),
        ("fp8_e5m2_t small;", "a feature of the Ascend 950"),
        ("AscendC::GetBlockIdx(1, 2);", "GetBlockIdx"),
        ('\n#include "hccl/absent.h"\n', "If CANN's, it is not emulated"),
    ],
)
def test_a_name_that_we_lack_fails_on_the_users_line(each_compiler, tmp_path, statement, note):
    text = f'#include "kernel_operator.h"\n__global__ void k() {{\n{statement.strip()}\n}}'
    step = ascend_jit("cc", written(tmp_path / "k.asc", text), "-o", tmp_path / "demo")
    assert_stopped(step, "compile-error", "k.asc:3:", note, status=2)
    assert not (tmp_path / "demo").exists()


@pytest.mark.parametrize(
    ("arguments", "code", "fragment"),
    [
        (["absent.asc", "-o", "demo"], "unreadable-file", "absent.asc"),
        (["k.asc", "-o", "k.asc"], "unwritable-file", "would be lost"),
        (["k.asc", "-o", "demo", "--soc", "dav-3510"], "unsupported", "Ascend 950"),
        (["k.asc", "-o", "demo", "-D", "1x"], "bad-argument", "defines no macro"),
        (["k.asc", "-o", "demo", "--ignore", "deadlock"], "bad-setting", "cannot be silenced"),
        (["k.asc", "-o", "demo"], "compile-error", "No source has a `main`"),
    ],
)
def test_unusable_input(any_compiler, tmp_path, arguments, code, fragment):
    written(tmp_path / "k.asc", "int unused;")
    assert_stopped(ascend_jit("cc", *arguments, cwd=tmp_path), code, fragment, status=2)


def test_with_no_compiler_one_line_says_what_to_install(tmp_path):
    source = written(tmp_path / "k.asc", "int main() {}")
    step = ascend_jit("cc", source, "-o", tmp_path / "demo", PATH=tmp_path, CXX="")
    assert_stopped(step, "no-compiler", "install clang or g++", status=2)
    assert step.stderr.count("\n") == 1
    step = ascend_jit("cc", source, "-o", tmp_path / "demo", CXX="absent++")
    assert_stopped(step, "no-compiler", "absent++", status=2)


def test_python_kernels_need_no_compiler(tmp_path):
    assert "PASS" in ascend_jit("run", "--shape", "16x16x16", PATH=tmp_path).stdout


def test_a_cached_build_runs_no_compiler_and_any_change_is_noticed(
    each_compiler, tmp_path, monkeypatch
):
    calls = tmp_path / "calls"
    spy = written(tmp_path / "spy", f'#!/bin/sh\necho >> "{calls}"\nexec {each_compiler} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("CXX", str(spy))
    source, folders = (
        written(tmp_path / "a b#$/k.asc", SETS),
        [tmp_path / "first", tmp_path / "second"],
    )
    header = written(tmp_path / "second/value.h", "#define VALUE 1")
    assert value_from(source, include=folders) == 1
    calls.unlink()
    source.touch()
    assert value_from(source, include=folders) == 1
    assert not calls.exists()

    then = header.stat()
    written(header, "#define VALUE 2")
    os.utime(header, ns=(then.st_atime_ns, then.st_mtime_ns))
    assert value_from(source, include=folders) == 2
    written(tmp_path / "first/value.h", "#define VALUE 3")  # it hides the other
    assert value_from(source, include=folders) == 3
    assert value_from(source, 10, include=folders) == 13


def test_a_source_as_people_save_it(each_compiler, tmp_path):
    """With a BOM, Windows's line ends, and a comment in GBK."""
    written(tmp_path / "value.h", "// 矩阵乘法\r\n#define VALUE 4 / EXTRA\r\n".encode("gbk"))
    source = written(tmp_path / "算子.cpp", SETS.replace("\n", "\r\n").encode("utf-8-sig"))
    assert value_from(source, 2) == 4
    with raises("division-by-zero", "算子.cpp:3"):
        value_from(source, "AscendC::GetBlockIdx()")


def test_launches_in_every_form(each_compiler, tmp_path):
    kernel = written(
        tmp_path / "kernel.cpp",
        """#include "kernel_operator.h"
        #define Z 1
        #define NDEBUG
        #include <cassert>
        void unchecked() { assert(false, "%d", 1); }
        extern "C" __global__ __aicore__ void plain(int n) { printf("%d ", n); }
        template <int N> __global__ __aicore__ void numbered() { printf("%d ", N); }
        void fromTemplates() { numbered<5><<<1>>>(); numbered<(6 > 1) + 5><<<Z, 0, nullptr>>>(); }
        """,
    )
    host = written(
        tmp_path / "main.cpp",
        """#include <cstdio>
        #include <vector>
        extern "C" __global__ __aicore__ void plain(int);
        void fromTemplates();
        #define LAUNCH(kernel, ...) kernel<<<1, nullptr>>>(__VA_ARGS__)
        int main() {
            std::vector<std::vector<std::vector<int>>> nested(1);
            plain<<<nested.size()>>>(1);
            if (nested.empty()) plain<<<1>>>(0); else LAUNCH(plain, 2);
            for (int n = 3; n < 5; ++n) plain <<< (4 >> 2),
                nullptr >>> (n);
            fromTemplates();
            std::puts("plain<<<1>>>(7)");
        }""",
    )
    assert run(program(tmp_path, kernel, host)).stdout == "1 2 3 4 5 6 plain<<<1>>>(7)\n"


def test_an_unwritable_cache_only_costs_time(any_compiler, tmp_path):
    blocked, source = (
        written(tmp_path / "file", ""),
        written(tmp_path / "k.asc", "int main() { return 4; }"),
    )
    step = ascend_jit("cc", source, "-o", tmp_path / "demo", ASCEND_JIT_CACHE_DIR=blocked)
    assert (step.returncode, run(tmp_path / "demo").returncode) == (0, 4)


def test_clang_is_preferred(any_compiler):
    expected = shutil.which("clang++") or shutil.which("g++")
    assert expected in ascend_jit("bisheng", "--version").stdout


def test_a_header_that_a_source_only_asks_after_is_watched(any_compiler, tmp_path):
    asking = '#if __has_include("value.h")\n#include "value.h"\n#else\n#define VALUE 1\n#endif'
    source = written(tmp_path / "k.asc", SETS.replace('#include "value.h"', asking))
    assert value_from(source) == 1
    written(tmp_path / "value.h", "#define VALUE 2")
    assert value_from(source) == 2


def test_the_host_and_the_device_each_get_their_side_of_a_guard(each_compiler, tmp_path):
    guarded = '#ifdef __NPU_ARCH__\n#define SIDE "device "\n#else\n#define SIDE "host "\n#endif\n'
    guarded += '#include "kernel_operator.h"\ninline void say() { printf(SIDE); }\n'
    texts = {
        "host.cpp": "void onHost() { say(); }  // no __aicore__ here",
        "device.asc": "template <int> __global__ __aicore__ void far() { say(); }\n"
        "template __global__ __aicore__ void far<1>();",
        "both.asc": """void onHost();
        template <int> __global__ __aicore__ void far();
        __global__ __aicore__ void near() { say(); }
        int main() { near<<<1>>>(); far<1><<<1>>>(); say(); onHost(); }""",
    }
    sources = [written(tmp_path / name, guarded + text) for name, text in texts.items()]
    for order in (sources, [sources[1], *sources[::2]]):
        assert run(program(tmp_path, *order)).stdout == "device device host host "
