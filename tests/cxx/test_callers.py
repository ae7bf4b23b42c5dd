"""A user's own caller: an operator's aclnn functions, and the host's communicators."""

import shutil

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
from tests.support import ROOT

MAIN, BLEND = "caller/main.cpp", SOURCES / "caller/blend"
USUAL = "counts -1, list 1, mode usual, flag 0"

pytestmark = pytest.mark.usefixtures("any_compiler")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    if not (shutil.which("clang++") or shutil.which("g++")):
        pytest.skip("no C++ compiler is installed")
    return program(tmp_path_factory.mktemp("caller"), "--op", BLEND, SOURCES / MAIN)


def blended(xs):
    return " ".join(str(2 * x + 100 + index + 1000) for index, x in enumerate(xs))


@pytest.mark.parametrize(
    ("scene", "seen", "xs"),
    [
        ("options", "format 2, axes 2 of 2, counts 5, list 2, mode other, flag 1", range(6)),
        ("view", f"format 2, axes 2 of 2, {USUAL}", [1, 3, 5, 2, 4, 6]),
        ("nchw", f"format 2, axes 4 of 4, {USUAL}", range(6)),
        ("nz", f"format 29, axes 4 of 2, {USUAL}", range(6)),
    ],
)
def test_every_kind_of_parameter_arrives(demo, scene, seen, xs):
    step = succeeded(run(demo, scene))
    assert (step.stdout, step.stderr) == (f"{seen}\n{blended(xs)} \n", "")


@pytest.mark.parametrize(
    ("scene", "start", "text"),
    [
        ("null", "161001 [bad-call]", "needs out, and got a null pointer"),
        ("half", "161002 [bad-dtype]", "x float16"),
        ("zz", "161002 [bad-dtype]", "x in FORMAT_FRACTAL_Z,"),
        ("refused", "161002 [tiling-failed]", "GRAPH_FAILED"),
    ],
)
def test_a_refused_call_returns_its_status(demo, scene, start, text):
    step = run(demo, scene)
    assert step.returncode == 3 and step.stdout.startswith(start)
    assert text in step.stdout and text in step.stderr and line(MAIN, "first") in step.stderr


@pytest.mark.parametrize(
    ("scene", "code", "marks", "text"),
    [
        ("large", "out-of-bounds", ["first"], "`x` takes bytes 0 to 35"),
        ("destroyed", "bad-address", ["first", "destroy"], "aclDestroyTensor"),
        ("small", "out-of-bounds", ["second"], line("caller/blend/op_kernel/blend.cpp", "store")),
        ("unchecked", "call-order", ["second"], "null executor"),
        ("twice", "call-order", ["second"], "used up"),
        ("no-workspace", "no-workspace", ["second"], "64 bytes"),
        ("short", "short-workspace", ["second"], "which has 32"),
        ("device", "wrong-device", ["second"], "stream is device 1's"),
        ("early", "missing-sync", ["read", "second"], "`y`"),
        ("ranks-differ", "rank-mismatch", ["reduce"], "2 x float32"),
        ("ranks-lack", "deadlock", ["reduce"], "waits for rank 2"),
        ("ranks-crash", "bad-address", ["crash"], "null pointer"),
        ("alone-waits", "deadlock", ["wait"], "waits for rank 1"),
    ],
)
def test_a_callers_mistake_stops_it(demo, scene, code, marks, text):
    assert_stopped(run(demo, scene), code, text, *(line(MAIN, mark) for mark in marks))


def test_the_hosts_collectives(demo):
    lines = [text.split() for text in succeeded(run(demo, "ranks")).stdout.splitlines()]
    assert [[*map(int, words)] for words in lines] == [
        [30, 33, 36],
        [0, 1, 2, 10, 11, 12, 20, 21, 22],
        [10, 11, 12],
        [1, 11, 21],
        [20, 21, 22],
    ]
    assert succeeded(run(demo, "alone")).stdout == "1 3 \n"


def test_a_built_caller_follows_its_project(tmp_path):
    project = shutil.copytree(BLEND, tmp_path / 'my "projéct"')
    built = program(tmp_path, "--op", project, SOURCES / MAIN, "-D", "STRICT_FORMATS")
    assert run(built, "nchw").stdout.startswith("161002 [bad-dtype]")

    def edit(file, old, new):
        (project / file).write_text((project / file).read_text().replace(old, new))

    edit("op_kernel/blend.cpp", "data.offset;", "data.offset + nothing;")
    assert_stopped(run(built, "plain"), "compile-error", "blend.cpp:15", status=2)
    again = ascend_jit("cc", "--op", project, SOURCES / MAIN, "-D", "STRICT_FORMATS", "-o", built)
    assert_stopped(again, "compile-error", "blend.cpp:15", status=2)
    edit("op_host/blend.cpp", 'Attr("offset").Float()', 'Attr("offset").Int()')
    assert_stopped(run(built, "plain"), "bad-program", "parameters", "have changed", status=2)
    shutil.rmtree(project)
    assert_stopped(run(built, "plain"), "bad-project", "is no folder", status=2)


def test_two_projects_may_not_define_one_operator(tmp_path):
    twin = shutil.copytree(BLEND, tmp_path / "twin")
    step = ascend_jit("env", "--op", BLEND, "--op", twin)
    assert_stopped(step, "bad-project", "both define Blend", status=2)
    assert not step.stdout


def test_our_mc2_caller_on_8_threads(tmp_path):
    project = ROOT / "kernels/all_gather_matmul_custom"
    step = succeeded(run(program(tmp_path, "--op", project, project / "caller/main.cpp")))
    assert (step.stdout, step.stderr) == ("PASS: y is right on 8 of 8 ranks.\n", "")


@pytest.mark.skipif(not all(map(shutil.which, ["cmake", "make"])), reason="it needs cmake and make")
def test_a_callers_own_cmake_project(tmp_path):
    (tmp_path / "project").symlink_to(ROOT / "kernels/matmul_custom")
    succeeded(in_shell("cmake -S project/caller -B build", tmp_path, "--op project"))
    succeeded(run("make", cwd=tmp_path / "build"))  # which needs no environment
    assert succeeded(run(tmp_path / "build/demo")).stdout.startswith("PASS")
