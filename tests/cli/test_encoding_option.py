import json
from pathlib import Path

import pytest

from ascend_jit.files.encoding import named_encoding


def test_it_holds_for_one_command(cli):
    Path("t.csv").write_bytes("id,m,n,k\nжил,16,32,64\n".encode("koi8-r"))
    (case,) = json.loads(cli("regress t.csv --list --json --encoding koi8-r").stdout)["cases"]
    assert (case["id"], case["n"]) == ("жил", 32)
    assert named_encoding() is None
    cli("regress t.csv --encoding koi8-r --jobs many", 2)
    assert named_encoding() is None


@pytest.mark.parametrize(
    "line", ["regress t.csv", "estimate --table t.csv", "tune --table t.csv", "calibrate t.csv"]
)
def test_a_table_in_another_encoding_is_refused(cli, line):
    Path("t.csv").write_bytes("id,m,n,k\n前馈,16,32,64\n".encode("gbk"))
    assert "t.csv is not in the encoding that --e" in cli(f"{line} --encoding utf-8", 2).stderr


@pytest.mark.parametrize("name", ["run", "tiling", "estimate", "tune", "regress", "fuzz"])
def test_an_unknown_name_is_refused(cli, name):
    report = json.loads(cli(f"{name} --encoding klingon --json", 2).stdout)
    assert report["message"].startswith("--encoding is 'klingon', which is not a text encoding")
