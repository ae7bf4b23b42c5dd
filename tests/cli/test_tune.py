import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import host
from ascend_jit.base.diagnoses import warn
from ascend_jit.ops.tiled import run_tiled
from ascend_jit.timing import TILING_FIELDS
from tests.support import hand_tiling
from tests.workers.chores import cluster

TUNE = "tune --candidates 300"
SWEEP = f"{TUNE} --shape 64x512x256 --shape 1x999x77 --shape 300x16x4096 --trans-b"


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_winner_is_verified_saved_and_runs(cli):
    described = "--shape 100x300x200 --dtype int8 --out-dtype float16 --b-format NZ"
    result = cli(f"{TUNE} {described} --top 3 --verify --out t.json --out t.bin --out t.cpp --json")
    report = json.loads(result.stdout)
    p = aj.Problem(100, 300, 200, "int8", "float16", b_format="NZ")
    best = aj.tune(p, 3, candidates=300)[0]
    assert report["status"] == "pass" and report["verified"]["wrong"] == 0
    assert len(report["ranking"]) == 3 and report["total_us"] == best.estimate.total_us
    assert Path("t.bin").read_bytes() == bytes(best.tiling)
    assert Path("t.cpp").read_text() == best.to_cpp()
    Path("printed.json").write_text(result.stdout)
    assert bytes(host.load_tiling("printed.json")) == bytes(best.tiling)
    cli(f"run {described} --tiling t.json")


def test_a_winner_that_fails_is_not_saved(cli, monkeypatch):
    monkeypatch.setattr(
        "ascend_jit.trial.emulating.run_tiled", lambda *_, **__: np.ones((9, 9), "f4")
    )
    assert "FAIL" in cli(f"{TUNE} --shape 9x9x9 --verify --out t.json", 1).stdout
    assert not Path("t.json").exists()
    assert rows_of(cli(f"{TUNE} --shape 9x9x9 --jobs 1 --verify", 1).stdout)[0]["status"] == "fail"


@pytest.mark.parametrize("sweep", ["", "--jobs 1"])
def test_verifying_follows_strict_and_ignore(cli, monkeypatch, sweep):
    def warning_first(*arguments, **keywords):
        warn("stale-input", "A is stale.")
        return run_tiled(*arguments, **keywords)

    monkeypatch.setattr("ascend_jit.trial.emulating.run_tiled", warning_first)
    line = f"{TUNE} --shape 9x9x9 --verify --strict {sweep}"
    assert "stale-input" in cli(line, 1).stderr
    cli(f"{line} --ignore stale-input")


def test_a_gain_over_an_unmeasured_default_says_so(cli):
    report = json.loads(cli(f"{TUNE} --shape 4096x11008x4096 --json").stdout)
    assert "shares of B start on a 32-byte boundary" in report["ranking"][0]["reason"]
    assert report["default"]["unsupported"] and not report["ranking"][0]["unsupported"]
    assert report["notes"][-1].startswith("Default: Outside the calibrated range")


def test_the_table_has_the_default_and_the_users_tilings(cli):
    mine, other = hand_tiling(512, 512, 512), hand_tiling(16, 16, 32)
    host.save_tiling(mine, "mine.bin")
    Path("many.json").write_text(json.dumps([t.to_dict() for t in (other, mine, mine)]))
    text = cli(f"{TUNE} --tiling mine.bin --top 1 --report r.html").stdout
    assert all(word in text for word in ("512x512x512", "\ndefault", "\nmine.bin", "predictions"))
    assert "mine.bin" in Path("r.html").read_text(encoding="utf-8")
    report = json.loads(cli(f"{TUNE} --shape 512x512x512 --tiling many.json --json").stdout)
    assert [one["name"] for one in report["given"]] == ["many.json[1]"]
    assert "Pick a --shape" in cli(f"{TUNE} --tiling many.json", 2).stderr
    assert "512x512x512" in cli(f"{TUNE} --shape 8x8x8 --tiling mine.bin", 2).stderr
    assert "also an input" in cli(f"{TUNE} --tiling mine.bin --out mine.bin", 2).stderr


def test_a_sweep_reads_a_spreadsheets_table_and_survives_bad_rows(cli):
    Path("shapes.csv").write_text(
        "Layers\n\nName;M;N;K;Data Type;Transpose B;cores\n=1+1;64;1024;256;BF16;yes;\n"
        "broken;64;;256;;;\nplain;128;256;512;;;3\n",
        encoding="utf-16",
    )
    result = cli(f"{TUNE} --table shapes.csv --dtype int8 --verify --out tuned.csv", 2)
    assert "shapes.csv:5" in result.stderr and "2 of 3" in result.stdout
    first, broken, plain = rows_of(Path("tuned.csv").read_text())
    assert (first["id"], first["dtype"], first["trans_b"]) == ("'=1+1", "bfloat16", "1")
    assert (broken["status"], plain["status"], plain["verified"]) == ("error", "pass", "1")
    best = aj.tune(aj.Problem(128, 256, 512, "int8"), cores=3, candidates=300)[0]
    assert all(int(plain[name]) == getattr(best.tiling, name) for name in TILING_FIELDS)


def test_other_commands_read_a_sweeps_table(cli):
    cli(f"{SWEEP} --extras unit_flag --out tuned.csv")
    predicted = [float(row["predicted_us"]) for row in rows_of(Path("tuned.csv").read_text())]
    again = json.loads(cli("estimate --table tuned.csv --json").stdout)
    assert [row["total_us"] for row in again] == pytest.approx(predicted, abs=1e-3)


def test_every_output_has_the_vendors_operator(cli):
    line, p = f"{TUNE} --shape 512x768x256", aj.Problem(512, 768, 256)
    theirs = aj.estimate(p).total_us
    report = json.loads(cli(f"{line} --json").stdout)
    assert report["vendor"]["total_us"] == theirs
    assert report["vendor_speedup"] == theirs / report["total_us"]
    assert report["speedup"] == report["default"]["total_us"] / report["total_us"]
    text, gain = cli(f"{line} --report r.html").stdout, f"{report['vendor_speedup']:.2f}x"
    assert "\nvendor " in text and f"operator: it is predicted {gain}" in text
    assert f"<b>{gain}" in Path("r.html").read_text(encoding="utf-8")
    assert "vendor's operator" in cli(f"{line} --out t.csv").stdout
    (row,) = rows_of(Path("t.csv").read_text())
    assert float(row["vendor_us"]) == pytest.approx(theirs, abs=1e-3)
    assert float(row["vendor_speedup"]) == pytest.approx(report["vendor_speedup"], abs=1e-4)


def test_a_table_of_strategies_and_batches_is_run_and_predicted(cli):
    Path("t.csv").write_text(
        "m,n,k,cores,extras,batch_a,batch_b\n600,700,32,2,deal_tiles;swizzle=2x1,,\n"
        "1300,700,32,2,round_robin,,\n40,72,64,,,30,1\n"
    )
    cli(f"{TUNE} --table t.csv --top 30 --verify --out tuned.csv")
    tuned = rows_of(Path("tuned.csv").read_text())
    assert "1" in {row["deals_shares"] for row in tuned} and tuned[-1]["batch_a"] == "30"
    assert all("Deal out" in row["kernel_needs"] for row in (tuned[0], tuned[-1]))
    again = json.loads(cli("estimate --table tuned.csv --json").stdout)
    predicted = [float(row["predicted_us"]) for row in tuned]
    assert [row["total_us"] for row in again] == pytest.approx(predicted, abs=1e-3)
    cli("regress tuned.csv -j 1")
    assert "R4" in cli("regress tuned.csv -j 1 --set deals_shares=no", 1).stdout


def test_a_rows_batch_replaces_the_commands(cli):
    Path("t.csv").write_text("m,n,k,batch\n8,8,8,\n8,8,8,1\n")
    rows = rows_of(cli(f"{TUNE} --table t.csv --batch 4 --extras broadcast=b").stdout)
    assert [(row["batch_a"], row["batch_b"]) for row in rows] == [("4", "1"), ("", "")]


def test_processes_give_the_same_table(cli):
    assert cli(f"{SWEEP} --jobs 2").stdout == cli(SWEEP).stdout


def test_dask_gives_the_same_table(cli, tmp_path):
    pytest.importorskip("distributed")
    with cluster(tmp_path, 1) as (address, _):
        assert cli(f"{SWEEP} --scheduler {address}").stdout == cli(SWEEP).stdout


def test_an_interrupted_sweep_keeps_its_work_apart(cli, monkeypatch):
    def interrupted(problem, **request):
        if problem.m == 300:
            raise KeyboardInterrupt
        return aj.tune(problem, **request)

    monkeypatch.setattr("ascend_jit.tuning.sweep.tune", interrupted)
    cli(f"{SWEEP} --out tuned.csv", 130)
    assert len(rows_of(Path("tuned.partial.csv").read_text())) == 2
    assert not Path("tuned.csv").exists()


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("", "--shape"),
        ("--shape 8x8", "MxNxK"),
        ("--shape 8x8x8 --extras nbuffer33", "nbuffer33"),
        ("--shape 8x8x8 --calibration none.json", "none.json"),
        ("--shape 8x8x8 --out a.json --report a.json", "same file"),
        ("--shape 8x8x8 --shape 9x9x9 --out a.json", "sweep"),
        ("--shape 8x8x8 --shape 9x9x9 --report a.html", "sweep"),
        ("--shape 8x8x8 --jobs 0", "jobs"),
        ("--shape 9999999x9999999x8 --verify", "memory"),
        ("--table misspelt.csv", "out_dtype"),
        ("--table fused.csv", "ranks is 8"),
        ("--shape 8x8x8 --batch 4 --cores 2", "deals a batch to all"),
    ],
)
def test_unusable_input(cli, line, text):
    Path("misspelt.csv").write_text("m,n,k,out_dtyep\n8,8,8,float16\n")
    Path("fused.csv").write_text("m,n,k,op,ranks\n8,8,256,all_gather_matmul,8\n")
    assert text in cli(f"{TUNE} {line}", 2).stderr
