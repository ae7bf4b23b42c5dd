"""A kernel-launch project, in its cpu mode and its npu mode."""

import shutil
import sys
import time

import numpy as np
import pytest

from tests.cxx.building import (
    SOURCES,
    ascend_jit,
    assert_stopped,
    in_shell,
    line,
    program,
    run,
    succeeded,
)

KERNELS, MAIN = "launch/kernels/kernels.cpp", "launch/main.cpp"
X = np.arange(64.0)

pytestmark = [
    pytest.mark.usefixtures("any_compiler"),
    pytest.mark.skipif(
        not all(map(shutil.which, ["cmake", "make", "ninja", "g++"])),
        reason="it needs cmake, make, ninja and g++",
    ),
]


def copy_of_project(folder):
    return shutil.copytree(SOURCES / "launch", folder / "a projéct")


def demo(project, *arguments):
    return run(project / "demo", *arguments, LD_LIBRARY_PATH=project / "out/lib")


def assert_gives(step, expected, soc):
    *values, name = succeeded(step).stdout.splitlines()[-1].split()
    assert (np.array(values, float).tolist(), name) == (expected.tolist(), soc)
    assert not step.stderr


def test_cpu_mode(tmp_path):
    project = copy_of_project(tmp_path)
    succeeded(in_shell("bash run.sh cpu ascend910b3", project))
    shutil.rmtree(project / "build")
    assert_gives(demo(project), X * 2 + 101, "Ascend910B3")
    far = demo(project, "far")
    assert_stopped(far, "out-of-bounds", line(KERNELS, "load"), "`x`", line(MAIN, "run"))
    assert_stopped(demo(project, "freed"), "bad-address", line(MAIN, "freed"), "(GmFree")
    short = demo(project, "short")  # it has the system's part alone
    assert_stopped(short, "out-of-bounds", line(KERNELS, "mark"), "after the system's 16 MiB")
    stale = demo(project, "stale")
    assert_stopped(stale, "bad-launch", line(MAIN, "stale"), "passes 1 argument", "takes 2")

    step = succeeded(demo(project, "modes"))
    assert step.stdout == "system 1\ncube 0, key 0, number 5\ncube 1, key 1, number 0\n"
    assert "[host-pointer]" in step.stderr and line(MAIN, "local") in step.stderr
    assert "SetKernelMode chose AIC_MODE, but a chip would run report as AIV_MODE" in step.stderr


def test_npu_mode_follows_edits_under_ninja(tmp_path):
    project = copy_of_project(tmp_path)
    hosts_flags = "-DCMAKE_CXX_COMPILER=g++ -DCMAKE_CXX_FLAGS='-std=c++11 -flto -fopenmp'"
    command = f"bash run.sh npu Ascend910B2 -DKIND=SHARED -G Ninja {hosts_flags}"
    succeeded(in_shell(command, project))
    assert (project / "out/include/kernels/aclrtlaunch_scale.h").exists()
    assert_gives(demo(project), X * 2 + 101, "Ascend910B2")
    expected = X * 3 + 101
    expected[[1, 32]] = 9, 2.5
    assert_gives(step := demo(project, "wrapped"), expected, "Ascend910B2")
    assert step.stdout.startswith("system 1\n")
    short = demo(project, "short")
    assert_stopped(short, "out-of-bounds", line(KERNELS, "keep"), "In the launch of scale, ")
    assert f"{line(MAIN, 'launch')} (called from" in short.stderr
    assert_stopped(demo(project, "null"), "no-workspace", "return at once", line(MAIN, "null"))
    assert "HAVE_WORKSPACE takes" not in short.stderr
    assert_stopped(demo(project, "none"), "out-of-bounds", "HAVE_WORKSPACE takes `output`")
    library = project / "out/lib/libkernels.so"
    loading = run(sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])", library)
    assert "loads-only-in-a-program-built-by" in loading.stderr
    assert "no work to do" in succeeded(run("ninja", cwd=project / "build")).stdout

    # The caller must be compiled again, though only the kernel's own file has changed.
    source = project / "kernels/kernels.cpp"
    source.write_text(source.read_text().replace("half factor", "double factor"))
    succeeded(in_shell(command, project))
    assert_gives(demo(project), X * 2 + 101, "Ascend910B2")


def test_a_static_library_by_gcc_follows_its_headers_under_make(tmp_path):
    project = copy_of_project(tmp_path)
    command = "CXX=g++ bash run.sh sim Ascend910B1 -DKIND=STATIC -DCMAKE_BUILD_TYPE=Release"
    succeeded(in_shell(command, project))
    header = project / "include/split.h"
    header.write_text(header.read_text().replace("step = 1", "step = 5"))
    succeeded(run("make", cwd=project / "build"))  # which needs no environment
    assert_gives(run(project / "build/demo"), X * 2 + 105, "Ascend910B1")


@pytest.mark.parametrize(("mode", "soc"), [("cpu", "Ascend310P3"), ("npu", "Ascend910ProA")])
def test_another_chip_is_refused_when_configuring(tmp_path, mode, soc):
    step = in_shell(f"bash run.sh {mode} {soc} -DKIND=SHARED", copy_of_project(tmp_path))
    assert step.returncode and "Configuring incomplete" in step.stdout
    assert f"The chip '{soc}' is not emulated. Use one of Ascend910B1," in step.stderr


@pytest.mark.parametrize(
    ("library", "refusal"),
    [("torch_npu", "demo links to torch_npu"), ("tikicpulib::ascend310p", "'ascend310p' is not")],
)
def test_a_library_that_cannot_work_is_refused_when_configuring(tmp_path, library, refusal):
    project = copy_of_project(tmp_path)
    with (project / "CMakeLists.txt").open("a") as file:
        file.write(f"target_link_libraries(demo PRIVATE {library})\n")
    step = in_shell("bash run.sh cpu Ascend910B1", project)
    assert step.returncode and "Building" not in step.stdout and refusal in step.stderr


@pytest.mark.parametrize(
    ("source", "note"),
    [
        ('#include "aclrtlaunch_add.h"', "aclrtlaunch_add.h is written for a kernel named add"),
        ('#include "acl/acl.h"\nint status = aclrtUnheardOf();', "aclrtUnheardOf is not emulated"),
    ],
)
def test_the_hosts_own_compiler_gets_our_notes(tmp_path, source, note):
    (tmp_path / "main.cpp").write_text(source)
    step = ascend_jit("cmake", "step", "--", "g++", "-o", "main.o", "-c", "main.cpp", cwd=tmp_path)
    assert step.returncode and "main.cpp:" in step.stderr and f"note: {note}" in step.stderr


@pytest.mark.parametrize(
    ("command", "status", "printed"),
    [
        ("msprof op --application='echo a *' --output=prof", 0, "a *\n"),
        ("msprof op simulator --launch-count=2 echo op 'a  b' --c", 0, "op a  b --c\n"),
        ("msopprof --soc-version=Ascend910B4 printenv ASCEND_JIT_SOC", 0, "Ascend910B4\n"),
        ("msprof op false", 1, ""),
        ("msprof op --config=op.json", 2, ""),
        ("msprof op --output prof true", 2, ""),
    ],
)
def test_the_profiler_only_runs_the_program(tmp_path, command, status, printed):
    step = in_shell(command, tmp_path)
    assert (step.returncode, step.stdout) == (status, printed)
    assert ("error: " if status == 2 else "no profile is written") in step.stderr


def built_by_cc(folder, *macros):
    flags = ["-I", SOURCES / "launch/include", *(f"-D{each}" for each in ("START=0", *macros))]
    return program(folder, SOURCES / MAIN, SOURCES / KERNELS, *flags)


def test_cc_builds_the_cpu_style(tmp_path):
    built = built_by_cc(tmp_path, "ASCENDC_CPU_DEBUG")
    assert_gives(run(built), X * 2 + 1, "Ascend910B1")
    assert_stopped(run(built, "twice"), "bad-address", "GmFree got freed memory")


def test_cc_builds_the_npu_style(tmp_path):
    built = built_by_cc(tmp_path, "HAVE_WORKSPACE", "HAVE_TILING")
    started = time.monotonic()
    assert_gives(step := run(built, "time"), X * 2 + 1, "Ascend910B1")
    assert 0.01 < float(step.stdout.split()[0]) < (time.monotonic() - started) * 1000
    assert_stopped(run(built, "unrecorded"), "call-order", line(MAIN, "time"))
