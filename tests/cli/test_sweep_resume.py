"""A sweep that is stopped keeps its rows, and goes on from them."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import ascend_jit as aj

SWEEP = "tune --table t.csv --candidates 100 --top 2 --jobs 1"
TABLE = "id,m,n,k\n前馈,64,512,256\nbad,1,,1\n=b,32,99,77\nc,48,64,64\nlast,300,16,4096\n"
PARTIAL, OUT = Path("tuned.partial.csv"), Path("tuned.csv")


@pytest.fixture
def tuned(cli, monkeypatch):
    """The M of each problem that is tuned from now on, after a sweep that stopped at its last."""
    seen = []

    def tune(problem, **request):
        if problem.m == 300 and seen is not later:
            raise KeyboardInterrupt
        seen.append(problem.m)
        return aj.tune(problem, **request)

    later = []
    monkeypatch.setattr("ascend_jit.tuning.sweep.tune", tune)
    Path("t.csv").write_text(TABLE, encoding="utf-8")
    OUT.write_text("an earlier sweep")
    cli(f"{SWEEP} --out tuned.csv", 130)
    assert OUT.read_text() == "an earlier sweep"
    seen = later
    return later


def assert_as_if_uninterrupted(cli, options=""):
    assert not PARTIAL.exists()
    cli(f"{SWEEP} {options} --out fresh.csv", 2)
    assert OUT.read_bytes() == Path("fresh.csv").read_bytes()


def test_only_the_rest_is_tuned(cli, tuned):
    resumed = json.loads(cli(f"{SWEEP} --out tuned.csv --json", 2).stdout)["results"]
    assert tuned == [300]
    assert resumed == json.loads(cli(f"{SWEEP} --json", 2).stdout)["results"]
    assert_as_if_uninterrupted(cli)


@pytest.mark.parametrize(
    ("damage", "again"),
    [
        (lambda data: data[:-5], [48, 300]),
        (lambda data: data[:-120], [48, 300]),
        (lambda data: b"".join(data.splitlines(True)[:-1]), [48, 300]),  # between its two ranks
        (lambda data: data + b'last,300,"16\x00\x00', [300]),
        (lambda data: data.replace(b",99,77,", b",98,77,", 1), [32, 300]),
        (lambda data: b"\xff\xfe\x00", [64, 32, 48, 300]),
    ],
    ids=range(6),
)
def test_damaged_rows_are_tuned_again(cli, tuned, damage, again):
    PARTIAL.write_bytes(damage(PARTIAL.read_bytes()))
    cli(f"{SWEEP} --out tuned.csv", 2)
    assert tuned == again
    assert_as_if_uninterrupted(cli)


@pytest.mark.parametrize("options", ["--cores 3", "--dtype int8", "--extras unit_flag", "--top 1"])
def test_other_options_keep_no_row(cli, tuned, options):
    cli(f"{SWEEP} {options} --out tuned.csv", 2)
    assert tuned == [64, 32, 48, 300]
    assert_as_if_uninterrupted(cli, options)


def test_another_calibration_keeps_no_row(cli, tuned):
    aj.timing.Calibration().save("c.json")
    cli(f"{SWEEP} --calibration c.json --out tuned.csv", 2)
    assert tuned == [64, 32, 48, 300]


def test_an_edited_table_keeps_the_rows_that_still_hold(cli, tuned):
    Path("t.csv").write_text("id,m,n,k\nrenamed,48,64,64\nbad,1,,1\n=b,32,99,78\n")
    cli(f"{SWEEP} --out tuned.csv", 2)
    assert tuned == [32]
    assert_as_if_uninterrupted(cli)


def test_the_unfinished_file_is_never_an_input_or_an_output(cli, tuned):
    kept = PARTIAL.read_bytes()
    assert "also an input" in cli(f"tune --table {PARTIAL} --out tuned.csv", 2).stderr
    assert "another --out" in cli(f"{SWEEP} --out tuned.csv --out {PARTIAL}", 2).stderr
    assert PARTIAL.read_bytes() == kept


def test_rows_reach_standard_output_as_they_finish(cli, monkeypatch):
    def tune(problem, **request):
        if problem.m == 48:
            raise KeyboardInterrupt
        return aj.tune(problem, **request)

    monkeypatch.setattr("ascend_jit.tuning.sweep.tune", tune)
    Path("t.csv").write_text(TABLE, encoding="utf-8")
    ids = [line.split(",")[0] for line in cli(SWEEP, 130).stdout.splitlines()]
    assert ids == ["id", "前馈", "前馈", "bad", "'=b", "'=b"]


def test_a_killed_process_resumes(cli):
    Path("t.csv").write_text("m,n,k\n1,,1\n" + "".join(f"{m},160,64\n" for m in range(1, 60)))
    words = [sys.executable, "-m", "ascend_jit", *SWEEP.split(), "--out", "tuned.csv"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (PARTIAL.exists() and PARTIAL.stat().st_size > 2000):
            time.sleep(0.005)
        process.kill()
    assert not OUT.exists()
    assert "Kept" in cli(f"{SWEEP} --out tuned.csv", 2).stderr
    assert_as_if_uninterrupted(cli)


@pytest.mark.parametrize(
    "options", ["--cores 0", "--cores 99", "--dtype int8 --out-dtype bf16", "--scheduler="]
)
def test_a_mistyped_rerun_loses_nothing(cli, tuned, options):
    cli(f"{SWEEP} {options} --out tuned.csv", 2)
    assert OUT.read_text() == "an earlier sweep"
    tuned.clear()
    cli(f"{SWEEP} --out tuned.csv", 2)
    assert tuned == [300]
    assert_as_if_uninterrupted(cli)


def test_a_stopped_run_with_other_options_keeps_the_rows(cli, tuned, monkeypatch):
    def stop():
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("ascend_jit.cli.tune_sweep.load_model", stop)
        cli(f"{SWEEP} --dtype bf16 --out tuned.csv", 130)
    cli(f"{SWEEP} --out tuned.csv", 2)
    assert tuned == [300]
