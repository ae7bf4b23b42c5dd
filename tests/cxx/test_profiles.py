"""Profiles of C++ kernels, and a built program's `--profile`."""

import csv
import json

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import cxx
from ascend_jit.cxx.running.main import without_profile_option
from kernels import low_level
from tests.cxx.building import SOURCES, assert_stopped, in_shell, program, run, succeeded
from tests.support import ROOT

pytestmark = pytest.mark.usefixtures("any_compiler")


def test_a_kernel_gets_the_timeline_of_its_python_twin_with_its_own_lines():
    arrays = np.ones((256, 2048), np.float16), np.ones((2048, 512), np.float16)
    with aj.profile() as seen:
        for kernels in (cxx.load(ROOT / "kernels/low_level.asc"), low_level):
            kernels.low_level[2](*arrays, np.zeros((256, 512), np.float32), 256, 512, 2048)
    own, twin = seen.launches
    assert own.figures == pytest.approx(twin.figures) and own.traffic == twin.traffic
    source = (ROOT / "kernels/low_level.asc").read_text().splitlines()
    for track in own.tracks():
        for each in track.slices:
            assert each.call in source[int(each.line.split(":")[1].split()[0]) - 1]


def test_a_program_prints_its_launches_and_writes_their_files(tmp_path):
    built = program(tmp_path, SOURCES / "host.asc")
    step = succeeded(run(built, "--profile=out", *["skipsSync"] * 5, cwd=tmp_path))
    assert step.stdout == "7\n" * 5
    assert step.stderr.count("profile: add: predicted") == 3 and "Later launches" in step.stderr
    with (tmp_path / "out/op_summary_predicted.csv").open() as table:
        rows = list(csv.DictReader(table))
    assert [(row["Task ID"], row["Op Name"]) for row in rows] == [(n, "add") for n in "12345"]
    trace = json.loads((tmp_path / "out/1_add.json").read_text())
    assert trace["otherData"]["total_us"] == float(rows[0]["Task Duration(us)"])
    assert all("host.asc:" in e["args"]["line"] for e in trace["traceEvents"] if e["ph"] == "X")

    succeeded(in_shell("msprof op --output=theirs ./demo skipsSync skipsSync", tmp_path))
    assert (tmp_path / "theirs/2_add.json").read_text() == json.dumps(trace, separators=(",", ":"))
    assert not succeeded(run(built, "skipsSync", "skipsSync", ASCEND_JIT_PROFILE="Off")).stderr
    assert_stopped(run(built, f"--profile={built}"), "unwritable-file", "folder", status=2)


@pytest.mark.parametrize(
    ("words", "library", "left", "wanted"),
    [
        (["demo", "--profile", "3"], b"", ["demo", "3"], "1"),
        (["demo", "3", "--profile"], b"", ["demo", "3", "--profile"], None),
        (["demo", "--profile"], b"usage: --profile", ["demo", "--profile"], None),
        (["demo", "--profile=x"], b"help\0profile\0", ["demo", "--profile=x"], None),
    ],
)
def test_a_program_with_a_profile_option_of_its_own_keeps_it(words, library, left, wanted):
    assert without_profile_option(words, library) == (left, wanted)
