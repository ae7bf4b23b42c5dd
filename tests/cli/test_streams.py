"""Commands whose output has nowhere to go."""

import os
import subprocess
import sys

import pytest

from ascend_jit.host import load_tiling
from tests.support import ROOT

pytestmark = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
TILING = "tiling --shape 64x64x64"


@pytest.fixture
def shell(tmp_path):
    """Run a command line with a shell's redirections. `before` sets its limits or variables."""
    (tmp_path / "t.csv").write_text("id,m,n,k\n层,16,16,16\n", encoding="utf-8")
    (tmp_path / "talk.py").write_text("for _ in range(9999):\n    print('line' * 9)\n")

    def run(line, before="", stdout=subprocess.PIPE):
        return subprocess.run(
            f"{before} '{sys.executable}' -m ascend_jit {line}",
            shell=True,
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": ""},
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
        )

    return run


@pytest.mark.parametrize(
    "line",
    [
        "--version",
        "tiling --help",
        TILING,
        f"{TILING} --json",
        "regress t.csv --list",
        "pyasc talk.py",
    ],
)
def test_a_full_standard_output_gets_one_line(shell, line):
    done = shell(f"{line} > /dev/full")
    (message,) = done.stderr.splitlines()
    assert done.returncode == 2
    assert "Cannot write to standard output: No space left on device" in message


def test_unbuffered_output_that_fits_only_in_part(shell):
    done = shell(f"{TILING} --json > out", before="ulimit -f 1; PYTHONUNBUFFERED=1")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "File too large" in done.stderr


@pytest.mark.parametrize("line", [TILING, "pyasc talk.py"])
def test_a_reader_that_left_is_no_error(shell, line):
    reader, writer = os.pipe()
    os.close(reader)
    done = shell(line, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("tiling --shape 64 2> /dev/full", 2),
        ("tiling --colour 2> /dev/full", 2),
        (f"{TILING} > /dev/full 2>&1", 2),
        (f"{TILING} >&-", 0),
        (f"{TILING} 2>&-", 0),
        ("pyasc --json talk.py >&- 2> /dev/full", 0),
    ],
)
def test_the_status_survives_lost_streams(shell, line, status):
    done = shell(line)
    assert (done.returncode, done.stderr) == (status, "")


def test_files_are_finished_although_the_output_is_lost(shell, tmp_path):
    assert shell(f"{TILING} --out t.json > /dev/full").returncode == 2
    assert load_tiling(tmp_path / "t.json").M == 64


def test_a_file_that_does_not_fit_leaves_the_old_one(shell, tmp_path):
    (tmp_path / "t.json").write_text("old")
    done = shell(f"{TILING} --out t.json", before="ulimit -f 1;")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert (tmp_path / "t.json").read_text() == "old"
    assert not list(tmp_path.glob(".*"))


def test_no_room_for_a_temporary_folder(shell):
    done = shell("regress t.csv", before="ulimit -f 0;")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No usable temporary directory" in done.stderr


def test_a_label_that_the_output_cannot_encode_is_escaped(shell):
    done = shell("regress t.csv --list", before="PYTHONIOENCODING=cp1252")
    assert (done.returncode, "\\u5c42" in done.stdout) == (0, True)
