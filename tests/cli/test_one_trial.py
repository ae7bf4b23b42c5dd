"""Every command gives a case the same data, and the release's hashes keep their meaning."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

# The options of `run`, the same case's columns, and its hash and definition in the first release.
CASES = [
    (
        "--seed 3 --bias-dtype float32",
        "seed=3 bias_dtype=float32",
        "de14159c54f237fe 17ce90f488d9dbdbbfcb5b98",
    ),
    (
        "--dtype int8 --out-dtype half --b-format NZ",
        "dtype=int8 out_dtype=half b_format=NZ",
        "fdbb56500102a765 7fff371e9cf37456c92793a5",
    ),
    (
        "--batch 3 --dtype bf16 --trans-a",
        "batch=3 dtype=bf16 trans_a=1",
        "dcb9f1d5c5fb5f65 a934bc56577159fac4eb2eee",
    ),
    (
        "--op all_reduce --ranks 2 --bias-dtype half",
        "op=matmul_all_reduce ranks=2 bias=1",
        "6cdb9f4eb7b4b300 4ce5de832717ab81dae5a9a1",
    ),
]


def regressed(cli, columns):
    names, values = zip(*(column.split("=") for column in columns.split()), strict=True)
    Path("t.csv").write_text(f"m,n,k,{','.join(names)}\n20,30,40,{','.join(values)}\n")
    cli("regress t.csv --out out --overwrite")
    return json.loads(Path("out/results.jsonl").read_text())


@pytest.mark.parametrize(("options", "columns", "released"), CASES)
def test_one_seed_means_one_set_of_data(cli, options, columns, released):
    result = regressed(cli, columns)
    assert f"{result['hash']} {result['definition']}" == released
    cli(f"run --shape 20x30x40 {options} --out c.bin")
    assert hashlib.sha256(Path("c.bin").read_bytes()).hexdigest()[:16] == result["hash"]


def test_a_scale_file_may_hold_one_value(cli):
    np.float32([2**-9]).tofile("scale.bin")
    hashes = {
        regressed(cli, f"dtype=int8 out_dtype=half scale={scale}")["hash"]
        for scale in ("scale.bin", 2**-9)
    }
    assert len(hashes) == 1


def test_run_says_when_nothing_was_checked(cli):
    np.full((16, 16), 300, np.float16).tofile("a.bin")
    line = "run --shape 16x16x16 --a a.bin --b a.bin --out-dtype half"
    text = cli(line).stdout
    assert "nothing was checked" in text and "PASS" not in text
    assert json.loads(cli(f"{line} --json").stdout)["check"]["has_finite"] is False
    assert "nothing was checked" in cli(f"{line} --strict --ignore cast-overflow").stdout
    [note] = regressed(cli, "out_dtype=half range=100..200")["notes"]
    assert "nothing was checked" in note
