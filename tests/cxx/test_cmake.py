"""Projects that know only find_package(ASC), after `ascend-jit env`."""

import shlex
import shutil
import sys

import pytest

from tests.cxx.building import SOURCES, ascend_jit, assert_stopped, in_shell, run, succeeded

pytestmark = pytest.mark.usefixtures("any_compiler")


@pytest.fixture
def project(tmp_path):
    if not shutil.which("cmake"):
        pytest.skip("cmake is not installed")
    return shutil.copytree(SOURCES / "project", tmp_path / "a project")


@pytest.mark.parametrize(("generator", "tool"), [("Unix Makefiles", "make"), ("Ninja", "ninja")])
def test_a_project_builds_and_follows_its_headers(project, generator, tool):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    succeeded(in_shell(f'cmake -B build -G "{generator}" -DCMAKE_BUILD_TYPE=Release', project))
    build = project / "build"
    succeeded(run(tool, cwd=build))  # which needs no environment
    for name in ("together", "with_archive", "with_shared"):
        assert run(build / name).stdout == "42 on 24 cores\n"
    assert (build / "ordinary").read_bytes().startswith(b"\x7fELF")
    assert "Building" not in succeeded(run(tool, cwd=build)).stdout

    (project / "include/step.h").write_text("constexpr int step = 3;")
    succeeded(run(tool, "with_shared", cwd=build))
    assert in_shell("build/with_shared", project, "--soc 910B4").stdout == "43 on 20 cores\n"
    assert_stopped(run(build / "with_shared", "peek"), "host-access", "main.cpp:")


def test_the_950_is_refused_by_name(project):
    step = in_shell(
        "cmake -B build -DCMAKE_ASC_ARCHITECTURES=dav-3510; cmake --build build", project
    )
    assert step.returncode and "'dav-3510', an Ascend 950, is not emulated" in step.stderr


def test_the_vendors_command_lines(tmp_path):
    shutil.copytree(SOURCES / "project", tmp_path, dirs_exist_ok=True)
    step = in_shell(
        """. "$ASCEND_INSTALL_PATH/bin/setenv.bash"
        bisheng -c -x asc kernel.asc -I include -D START=40 -O2 -Wall -Werror --npu-soc=910B3
        bisheng -lib kernel.o -o libkernel.a
        bisheng main.cpp -o demo --npu-arch=dav-2201 -MMD -MP -L. -lkernel -lascendcl -lm
        ./demo""",
        tmp_path,
    )
    assert (step.stdout, step.stderr) == ("42 on 20 cores\n", "")
    assert f"\n{tmp_path}/main.cpp:\n" in (tmp_path / "demo.d").read_text()


@pytest.mark.parametrize(
    "option", ["--enable-simt", "--cce-unheard-of", "--npu-soc=Ascend310P1", "-fsanitize=address"]
)
def test_an_option_that_we_lack_is_refused_by_name(option):
    step = ascend_jit("bisheng", "k.asc", option)
    assert_stopped(step, "unsupported", option.split("=")[-1], status=2)


def test_env_can_be_run_twice(tmp_path):
    again = f"{shlex.quote(sys.executable)} -m ascend_jit env --strict --ignore race"
    lines = succeeded(in_shell(again, tmp_path)).stdout.splitlines()
    assert lines[:-2] == ascend_jit("env").stdout.splitlines()
    assert lines[-2:] == ["export ASCEND_JIT_STRICT=1", "export ASCEND_JIT_IGNORE=race"]
