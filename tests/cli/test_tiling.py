import copy
import json

import pytest
from click.testing import CliRunner

from ascend_jit import Problem, make_tiling
from ascend_jit.cli import main
from ascend_jit.host import TCubeTiling, load_tiling
from tests.host.logs import FAILURE, logged, printed

LEGAL = make_tiling(Problem(1000, 700, 500, bias_dtype="float32"))
ILLEGAL = copy.copy(LEGAL)
ILLEGAL.baseN = 512


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "legal.bin").write_bytes(bytes(LEGAL))
    (tmp_path / "mixed.log").write_text(logged(LEGAL) + FAILURE + printed(ILLEGAL))


def tiling(arguments):
    return CliRunner().invoke(main, ["tiling", *arguments.split()], catch_exceptions=False)


def report(arguments):
    result = tiling(f"{arguments} --json")
    return result.exit_code, json.loads(result.stdout)


def test_a_tiling_is_made_and_explained():
    result = tiling("--shape 4096x4096x4096 --bias-dtype float32")
    assert result.exit_code == 0
    for words in "24 cores as 3 x 8", "block 128x256x64", "1364 of 1366 along M", "L0C  100%":
        assert words in result.stdout


def test_the_tilers_options_reach_it():
    options = "--cores 48 --split-k --base-m 32 --base-n 64 --traverse FIRSTN"
    status, made = report(f"--shape 64x1024x28672 {options}")
    assert (status, made["status"]) == (0, "pass")
    assert [made["tiling"][name] for name in ("baseM", "baseN", "iterateOrder")] == [32, 64, 1]
    assert made["grid"][2] > 1 and made["tiling"]["usedCoreNum"] > 24


@pytest.mark.parametrize("out", ["t.json", "t.bin"])
def test_a_saved_tiling_is_read_back_with_its_own_shape_and_bias(out):
    assert tiling(f"--shape 1000x700x500 --bias-dtype fp32 --out {out}").exit_code == 0
    assert load_tiling(out) == LEGAL
    status, read = report(f"--tiling {out}")
    assert (status, read["problem"]["m"], read["problem"]["bias_dtype"]) == (0, 1000, "float32")
    assert "float16" in read["assumed"][0]
    assert report(f"{out} --dtype half --bias-dtype fp32")[1]["assumed"] == []


def test_a_json_report_is_a_tiling_file(tmp_path):
    (tmp_path / "report.json").write_text(tiling("legal.bin --json").stdout)
    assert load_tiling("report.json") == LEGAL


@pytest.mark.parametrize(
    ("options", "rule"), [("--dtype float32", "R8"), ("--shape 999x700x500", "shape")]
)
def test_a_tiling_that_does_not_suit_the_problem_exits_1(options, rule):
    status, read = report(f"legal.bin {options}")
    assert (status, read["status"]) == (1, "fail")
    assert rule in [violation["rule"] for violation in read["violations"]]


def test_a_wrongly_assumed_dtype_is_pointed_out():
    assert tiling("--shape 2048x2048x2048 --dtype int8 --out int8.bin").exit_code == 0
    result = tiling("int8.bin")
    assert result.exit_code == 1 and "legal with --dtype int8" in result.stdout


def test_every_entry_of_a_log_is_reported():
    status, log = report("mixed.log")
    assert (status, log["status"]) == (1, "fail")
    assert [entry["status"] for entry in log["tilings"]] == ["pass", "fail"]
    assert [failure["line"] for failure in log["failures"]] == [30]
    text = tiling("mixed.log").stdout
    assert "is derived" in text and "Line 30" in text and "R10: " in text


def test_an_index_picks_one_entry_to_save():
    assert tiling("mixed.log --index 0 --out one.bin").exit_code == 0
    assert load_tiling("one.bin") == LEGAL


def test_a_cut_off_entry_makes_a_log_unusable_but_the_rest_is_shown(tmp_path):
    (tmp_path / "cut.log").write_text(printed(LEGAL) + printed(LEGAL)[:90])
    status, log = report("cut.log")
    assert (status, [entry["status"] for entry in log["tilings"]]) == (2, ["pass", "error"])


@pytest.mark.parametrize("value", [0, -1, 2**31 - 1])
def test_senseless_fields_are_explained_without_a_crash(tmp_path, value):
    senseless = TCubeTiling(**dict.fromkeys(LEGAL.to_dict(), value))
    (tmp_path / "t.bin").write_bytes(bytes(senseless))
    result = tiling("t.bin")
    assert result.exit_code == 1 and "illegal" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("", "bad-argument"),
        ("--shape 0x1x1", "bad-shape"),
        ("--shape 64x64x64 --cores 99", "bad-core-count"),
        ("--shape 64x64x64 --base-m 128", "no-tiling"),
        ("--shape 64x64x64 --index 0", "bad-argument"),
        ("--shape 64x64x64 --out missing/t.json", "unwritable-file"),
        ("missing.json", "unreadable-file"),
        ("legal.bin --cores 4", "bad-argument"),
        ("legal.bin --tiling legal.bin", "bad-argument"),
        ("mixed.log --out one.json", "ambiguous-tiling"),
    ],
)
def test_unusable_input_exits_2(arguments, code):
    status, error = report(arguments)
    assert (status, error["code"]) == (2, code)
