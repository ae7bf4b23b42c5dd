import json
from pathlib import Path

import pytest

import ascend_jit as aj

SHAPES = [(2048, 2048, 2048), (16, 4096, 4096), (64, 256, 256), (4096, 512, 1024)]


def test_a_saved_calibration_moves_later_estimates(cli):
    times = [1.4 * aj.estimate(aj.Problem(*shape, soc="910B3")).total_us for shape in SHAPES]
    rows = [
        f"{m};{n};{k};{t:.2f}".replace(".", ",") for (m, n, k), t in zip(SHAPES, times, strict=True)
    ]
    Path("mine.csv").write_text("\n".join(["m;n;k;Task Duration(us)", *rows, "8;8;8;"]), "gbk")
    report = json.loads(cli("calibrate mine.csv --soc 910B3 --out c.json --json").stdout)
    assert report["version"] == json.loads(Path("c.json").read_text())["version"] == 1
    assert report["notes"] == ["Rows left out of the fit, without a time: 1."]
    line = "estimate --shape 2048x2048x2048 --soc 910B3 --calibration c.json --json"
    assert json.loads(cli(line).stdout)["total_us"] == pytest.approx(times[0], rel=0.03)
    assert "held out" in cli("calibrate --table mine.csv --start c.json").stdout


@pytest.mark.parametrize(
    ("text", "options", "fragment"),
    [
        ("M,N,K\n8,8,8\n", "--out c.json", "task_us"),
        ("M,N,K,task_us\n8,8,8,-1\n", "--out c.json", "t.csv:2"),
        ("M,N,K,task_us\n8,8,8,5\n", "--out t.csv", "also an input"),
    ],
)
def test_unusable_input_saves_nothing(cli, text, options, fragment):
    Path("t.csv").write_text(text)
    assert fragment in cli(f"calibrate t.csv {options}", status=2).stderr
    assert [path.read_text() for path in Path().iterdir()] == [text]
