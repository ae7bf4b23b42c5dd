"""A kernel-launch project, in its cpu mode and its npu mode."""

import shutil

import numpy as np
import pytest

from tests.cxx.building import SOURCES, assert_stopped, in_shell, line, program, run, succeeded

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

    step = succeeded(demo(project, "modes"))
    assert step.stdout == "system 1\ncube 0, key 0, number 5\ncube 1, key 1, number 0\n"
    assert "[host-pointer]" in step.stderr and line(MAIN, "local") in step.stderr
    assert "SetKernelMode chose AIC_MODE, but a chip would run report as AIV_MODE" in step.stderr


def test_npu_mode_follows_edits_under_ninja(tmp_path):
    project = copy_of_project(tmp_path)
    command = "bash run.sh npu Ascend910B2 -DKIND=SHARED -G Ninja"
    succeeded(in_shell(command, project))
    assert (project / "out/include/kernels/aclrtlaunch_scale.h").exists()
    assert_gives(demo(project), X * 2 + 101, "Ascend910B2")
    expected = X * 3 + 101
    expected[[1, 32]] = 9, 2.5
    assert_gives(step := demo(project, "wrapped"), expected, "Ascend910B2")
    assert step.stdout.startswith("system 1\n")
    short = demo(project, "short")
    assert_stopped(short, "out-of-bounds", line(KERNELS, "keep"), "In the launch of scale (")
    assert f"{line(MAIN, 'launch')} (called from" in short.stderr
    assert_stopped(demo(project, "null"), "no-workspace", "return at once", line(MAIN, "null"))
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


def built_by_cc(folder, *macros):
    flags = ["-I", SOURCES / "launch/include", *(f"-D{each}" for each in ("START=0", *macros))]
    return program(folder, SOURCES / MAIN, SOURCES / KERNELS, *flags)


def test_cc_builds_the_cpu_style(tmp_path):
    built = built_by_cc(tmp_path, "ASCENDC_CPU_DEBUG")
    assert_gives(run(built), X * 2 + 1, "Ascend910B1")
    assert_stopped(run(built, "twice"), "bad-address", "GmFree got freed memory")


def test_cc_builds_the_npu_style(tmp_path):
    built = built_by_cc(tmp_path, "HAVE_WORKSPACE", "HAVE_TILING")
    assert_gives(run(built), X * 2 + 1, "Ascend910B1")
