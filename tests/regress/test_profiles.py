"""`--profile` on `regress` and `run`."""

import json

import pytest

import ascend_jit as aj
from tests.support import ROOT

SUITE = "id,m,n,k\nplain,256,256,256\nA/b,128,512,64\n"


def test_each_case_gets_its_profile_and_its_trace(command, folder, results):
    (folder / "s.csv").write_text(SUITE)
    printed = command("regress s.csv --out out --traces traces --jobs 1").output
    problem, profile = aj.Problem(256, 256, 256), results()["plain"]["profile"]
    assert profile["launches"][0]["report"].splitlines()[0] in printed
    assert "Profile: " in (folder / "out/report.html").read_text()
    cores = results()["plain"]["cores"]
    closed = aj.estimate(problem, aj.make_tiling(problem, cores), "norm")
    assert profile["total_us"] == pytest.approx(closed.total_us, abs=1e-3)
    for result in results().values():
        trace = json.loads((folder / result["profile"]["trace"]).read_text())
        assert trace["otherData"]["total_us"] == result["profile"]["launches"][0]["total_us"]


def test_a_resumed_run_repeats_the_cases_that_lack_a_profile(quick, folder, results):
    (folder / "s.csv").write_text(SUITE)
    quick("regress s.csv --out out")
    assert "profile" not in results()["plain"]
    line = "regress s.csv --out out --resume --profile --json"
    first, second = (json.loads(quick(line).stdout) for _ in range(2))
    assert (first["resumed"], second["resumed"]) == (0, 2)
    assert [each["id"] for each in second["profiles"]] == ["plain", "A/b"]


def test_a_kernel_that_has_grown_slower_is_listed(quick, folder):
    source = (ROOT / "kernels/fused_leaky_relu.py").read_text()
    call = "        ac.LeakyRelu(tile, tile, slope, height * width)\n"
    (folder / "before.py").write_text(source)
    (folder / "after.py").write_text(source.replace(call, call * 50))
    for name in ("before", "after"):
        (folder / f"{name}.toml").write_text(
            f'[[case]]\nid = "a"\nm = 256\nn = 256\nk = 64\nbias_dtype = "float32"\n'
            f'kernel = "{name}.py:launch"\nscalars = {{ slope = 1.0 }}\n'
        )
    quick("regress before.toml --out out --profile")
    report = json.loads(quick("regress after.toml --profile --compare out --json").stdout)
    assert [change["id"] for change in report["changes"]["slower"]] == ["a"]


def test_run_reports_its_profile(command, folder):
    report = json.loads(command("run --shape 64x64x64 --trace t.json --json").stdout)
    (launch,) = report["profile"]["launches"]
    assert launch["figures"]["Task Duration(us)"] == launch["total_us"]
    assert (
        json.loads((folder / "t.json").read_text())["otherData"]["total_us"] == launch["total_us"]
    )
    assert "both name" in command("run --shape 64x64x64 --trace c.npy --out ./c.npy", 2).output
    assert "no folder" in command("run --shape 64x64x64 --trace missing/t.json", 2).output
