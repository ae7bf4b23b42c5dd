"""Cases that name C++: the shipped suites, faults, builds, --resume and Dask."""

import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ascend_jit.regress.suite import load
from tests.support import ROOT
from tests.workers.chores import cluster

COMPILER = shutil.which("clang++") or shutil.which("g++")
pytestmark = pytest.mark.skipif(not COMPILER, reason="the C++ tests need clang++ or g++")

# Without kernel_operator.h, it compiles in a fraction of the time.
KERNEL = """#include <cstdlib>
#include <value.h>
__global__ __vector__ void fill(__gm__ float* y, int mode) {
    for (volatile int turn = 0; mode == 1; turn = 0) {}
    if (mode == 2) { *static_cast<volatile int*>(nullptr) = 0; }
    if (mode == 3) { std::exit(0); }
    if (mode == 4) { std::_Exit(0); }
    y[mode == 5 ? 99 : 0] = VALUE * SIGN;
}
"""
SUITE = """[[case]]
id = "c"
kernel = "src/k.cpp"
include = ["../outside"]
defines.SIGN = -1
reference = "r.py:expected"
outputs.y = { shape = [1], dtype = "float32" }
scalars.mode = %s
"""


@pytest.fixture
def project(folder):
    """Its headers lie outside it, and one is named by its whole path."""
    for name, text in {
        "项目 a/src/k.cpp": KERNEL,
        "项目 a/r.py": "def expected(): return -3",
        "outside/value.h": f'#include "{folder}/far/deep.h"',
        "far/deep.h": "#define VALUE 3",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "项目 a"


@pytest.fixture
def compilations(folder, monkeypatch):
    """How often k.cpp has been preprocessed, by a compiler that keeps the usual cache."""
    (folder / "bin").mkdir()
    (folder / "bin/spy").write_text(
        f'#!/bin/sh\ncase "$*" in *k.cpp) echo >> "{folder}/log"; sleep "${{DELAY:-0}}";; esac\n'
        f'exec "{COMPILER}" "$@"\n'
    )
    (folder / "bin/spy").chmod(0o755)
    monkeypatch.setenv("CXX", str(folder / "bin/spy"))
    return lambda: len((folder / "log").read_text())


@pytest.mark.parametrize("name", ["grouped_matmul", "matmul_custom", "all_gather_matmul_custom"])
def test_the_shipped_suites_pass(quick, results, name):
    quick(f"regress {ROOT}/suites/{name}.toml --out out --strict")
    assert {result["status"] for result in results().values()} == {"pass"}


def test_the_manuals_examples_pass(quick, results, folder):
    page = (ROOT / "docs/cases.md").read_text()
    for name, text in re.findall(r"<!-- file: (\S+) -->\n```\w+\n(.*?)```", page, re.DOTALL):
        (folder / name).write_text(re.sub(r'"(kernels|suites)/', rf'"{ROOT}/\1/', text))
    quick("regress product.toml listed.toml grouped.toml mc2.toml --out out --strict")
    assert [result["status"] for result in results().values()] == ["pass"] * (2 + 3 + 1 + 2)


def test_a_cxx_kernel_in_the_short_form(quick, results, folder):
    (folder / "s.csv").write_text("id,m,n,k,bias\nc,100,200,64,yes\n")
    quick("regress s.csv --out built-in")
    quick(f"regress s.csv --out out --kernel {ROOT}/kernels/multi_core.asc:multi_core")
    assert results()["c"]["hash"] == results("built-in")["c"]["hash"]
    refusal = quick(f"regress s.csv --kernel {ROOT}/kernels/multi_core.asc:other", 2).output
    assert "The case names other, and" in refusal and "templates aside: multi_core." in refusal
    assert "as `operator`" in quick(f"regress s.csv --kernel {ROOT}/kernels", 2).output


def test_a_crash_or_a_loop_is_one_error(command, results, project, compilations, monkeypatch):
    (project / "s.toml").write_text(SUITE % [1, 2, 3, 4, 5, 0])
    monkeypatch.setenv("DELAY", "2.5")  # a build may take longer than a case
    command("regress '项目 a/s.toml' --out out --jobs 2 --time-limit 2", 1)
    found = {name[-1]: result for name, result in results().items()}
    assert {mode: (r["status"], r.get("code")) for mode, r in found.items()} == {
        "1": ("error", "timed-out"),
        "2": ("error", "bad-address"),
        "3": ("error", "crash"),
        "4": ("error", "crashed"),
        "5": ("fail", "out-of-bounds"),
        "0": ("pass", None),
    }
    for mode, line in (("1", 4), ("2", 5), ("3", 6)):
        assert f"{project}/src/k.cpp:{line}" in found[mode]["message"]
    assert found["4"]["message"].endswith("Look for a call of exit.")
    assert compilations() == 1
    assert ElementTree.parse("out/junit.xml").getroot().get("errors") == "4"


def test_under_pytest_too(assert_cases, project):
    (project / "s.toml").write_text(SUITE % [4, 0])
    with pytest.raises(
        AssertionError, match=r"1 of 2 cases did not pass.\nc/mode=4: error \[crash"
    ):
        assert_cases(project / "s.toml", defines={"UNUSED": 1})


def test_a_broken_file_is_one_message(quick, results, project, compilations):
    (project / "s.toml").write_text(SUITE % [*range(30)])
    (project / "../far/deep.h").write_text("#error Not yet")
    assert quick("regress '项目 a/s.toml' --out out", 2).stdout.count("ERROR") == 1
    first, *others = (result["message"] for result in results().values())
    assert "deep.h:1" in first and set(others) == {"k.cpp does not compile. See the case c/mode=0."}
    assert compilations() == 1


def test_resume_notices_any_header(quick, results, project, folder):
    (project / "s.toml").write_text(SUITE % 0)
    quick("regress '项目 a/s.toml' --out out")
    (folder / "far/unrelated.h").write_text("")
    assert "1 kept" in quick("regress '项目 a/s.toml' --out out --resume").output
    (folder / "far/deep.h").write_text("#define VALUE 40")
    quick("regress '项目 a/s.toml' --out out --resume", 1)
    assert "-40, expected -3" in results()["c"]["message"]


def test_headers_that_a_macro_names_or_that_come_later(project, folder):
    def definition():
        return next(iter(load([str(project / "s.toml")], {})[0])).definition()

    (project / "s.toml").write_text(SUITE % 0)
    (project / "src/k.cpp").write_text('#if __has_include("later.h")\n#endif\n#include NAME(x)\n')
    seen = {definition()}
    for name in (folder / "outside/x.h", project / "src/later.h"):
        name.write_text("")
        seen.add(definition())
    assert len(seen) == 3


def test_a_header_behind_a_link_travels(project, folder):
    (folder / "far/sub").mkdir()
    (folder / "far/sub/near.h").write_text('#include "../deep.h"')
    (project / "src/link").symlink_to(folder / "far/sub")
    (project / "src/k.cpp").write_text('#include "link/near.h"')
    (project / "s.toml").write_text(SUITE % 0)
    (case,) = load([str(project / "s.toml")], {})[0]
    assert Path(f"{case.cxx.packed().root()}{project}/src/deep.h").read_text() == "#define VALUE 3"


def test_on_dask_the_sources_travel(command, results, project, folder, compilations, monkeypatch):
    def removing(*arguments):
        for name in ("outside", "far", project):  # so that no worker can read them
            shutil.rmtree(folder / name)
        return run_on_cluster(*arguments)

    from ascend_jit.regress import runner
    from ascend_jit.workers.cluster import run_on_cluster

    (project / "s.toml").write_text(SUITE % [0, 5, 6, 7])
    [*map(runner.packed, load([str(project / "s.toml")], {})[0])]  # which reads the files
    monkeypatch.setattr("ascend_jit.workers.cluster.run_on_cluster", removing)
    with cluster(folder, 2) as (address, _):
        command(f"regress '项目 a/s.toml' --out out --scheduler {address}", 1)
    assert [result["status"] for result in results().values()] == ["pass", "fail", "pass", "pass"]
    assert results()["c/mode=5"]["message"].startswith(f"Core 0, {project}/src/k.cpp:8:")
    assert compilations() == 1 and not os.path.exists(project)
