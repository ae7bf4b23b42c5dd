import json
import re
import shutil
import time
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit.regress import results
from ascend_jit.regress.runner import execute
from tests.support import ROOT, start_python
from tests.workers.chores import cluster, reserved_port

SUITE = "id,m,n,k,tags\n" + "".join(f"c{i},{i + 1},20,24,t{i % 2}\n" for i in range(8))
USER_CODE = """
import os, time
import numpy as np
from helper import SLOPE

def product(a, b):
    return a.astype(np.float32) @ b.astype(np.float32)

def spoilt(a, b):
    c = product(a, b)
    c[:, 3] += SLOPE
    return c

def cheat(a, b):
    a[:] = 0
    return product(a, b)

def slow(a, b):
    time.sleep(0.1)
    return product(a, b)

def crash(a, b):
    os._exit(7)

def hang(a, b):
    time.sleep(600)

def raises(a, b):
    return 1 / 0
"""


@pytest.fixture(autouse=True)
def files(folder):
    (folder / "s.csv").write_text(SUITE)
    (folder / "user.py").write_text(USER_CODE)
    (folder / "helper.py").write_text("SLOPE = 1")
    shutil.copy(ROOT / "kernels" / "multi_core.py", folder)


def steady(results):
    return {name: result | {"seconds": 0} for name, result in results.items()}


def test_every_kind_of_case(quick, folder, results):
    a, b = np.ones((4, 8), np.float16), np.full((8, 6), 2, np.float16)
    a.tofile("a.bin"), np.save("b.npy", b), np.full((4, 6), 16, np.float32).tofile("golden.bin")
    np.full((4, 6), 17, np.float32).tofile("wrong.bin")
    aj.host.save_tiling(aj.make_tiling(aj.Problem(70, 50, 40), 3), "tiling.json")
    (folder / "s.toml").write_text("""
        [defaults]
        shape = "70x50x40"
        [[case]]
        id = "x"
        variants = [
          { id = "tiling", tiling = "tiling.json" },
          { id = "blocks", singleCoreM = 32, singleCoreN = 50, baseM = 16, baseN = 32, baseK = 16 },
          { id = "batch", batch_a = 6, batch_b = 2, bias = true },
          { id = "loop", batch = 2, dtype = "int8", out_dtype = "fp16", scale = "per-channel" },
          { id = "mc2", op = "MatmulAllReduce", ranks = 4, bias = true, dtype = "bf16" },
          { id = "files", shape = "4x6x8", a = "a.bin", b = "b.npy", golden = "golden.bin" },
          { id = "kernel", kernel = "multi_core.py:multi_core", bias = true },
          { id = "launcher", kernel = "multi_core.py:launch", bias = true },
          { id = "reference", kernel = "user.py:spoilt", reference = "user.py:spoilt" },
          { id = "expected", baseM = 17, expect = "illegal-tiling" },
          { id = "wrong", shape = "4x6x8", a = "a.bin", b = "b.npy", golden = "wrong.bin" },
          { id = "size", a = "a.bin", expect = "fail" },
          { id = "cheat", kernel = "user.py:cheat" },
          { id = "raises", kernel = "user.py:raises" },
          { id = "other", kernel = "user.py:spoilt", expect = "race" },
          { id = "untiled", kernel = "user.py:product", baseM = 16 },
        ]
    """)
    quick("regress s.toml --out out", 1)
    found = {name[2:]: result for name, result in results().items()}
    assert {name: (r["status"], r["code"]) for name, r in found.items() if "code" in r} == {
        "expected": ("pass", "illegal-tiling"),
        "wrong": ("fail", "mismatch"),
        "size": ("error", "wrong-file-size"),
        "cheat": ("fail", "mismatch"),
        "raises": ("error", "exception"),
        "other": ("fail", "mismatch"),
        "untiled": ("error", "bad-kernel"),
    }
    assert "user.py:29" in found["raises"]["message"]
    assert (found["blocks"]["cores"], found["blocks"]["base"]) == (3, [16, 32, 16])
    assert found["tiling"]["hash"] == found["blocks"]["hash"]
    problem = aj.Problem(70, 50, 40)
    predicted = aj.estimate(problem, aj.make_tiling(problem, 3)).total_us
    assert found["tiling"]["predicted_us"] == pytest.approx(predicted, abs=0.001)


def test_the_manuals_suites(quick, folder, results):
    blocks = re.findall(r"```(?:text|toml)\n(.*?)```", (ROOT / "docs/cases.md").read_text(), re.S)
    (folder / "b.toml").write_text(blocks[-2]), (folder / "a.csv").write_text(blocks[-1])
    assert "15 passed" in quick("regress a.csv b.toml --exclude qkv --out out").output
    assert "ffn/m=1/dtype=fp16/up" in results()


def test_filters_and_shards(quick, results):
    quick("regress s.csv --out out --only c? --exclude c1 --tag t1")
    assert list(results()) == ["c3", "c5", "c7"]
    for part in (1, 2, 3):
        quick(f"regress s.csv --out part{part} --shard {part}/3")
    names = [name for part in (1, 2, 3) for name in results(f"part{part}")]
    assert sorted(names) == [f"c{i}" for i in range(8)]
    assert "no-cases" in quick("regress s.csv --only typo", 2).output


def test_exit_statuses_and_stopping_early(quick, folder, results):
    (folder / "bad.csv").write_text(SUITE + "bad,1,x,1\n")
    quick("regress bad.csv --out out", 2)
    assert [r["status"] for r in results().values()] == ["pass"] * 8 + ["error"]
    assert results()["bad"].keys() >= {"m", "n", "k", "dtype", "trans_a", "trans_b"}
    report = json.loads(quick("regress s.csv -x --set kernel=user.py:cheat --json", 1).stdout)
    assert (report["counts"]["fail"], report["not_run"]) == (1, 7)


def test_results_are_not_overwritten_unasked(quick, results):
    quick("regress s.csv --out out")
    assert "results-exist" in quick("regress s.csv --out out --only c1", 2).output
    assert len(results()) == 8
    quick("regress s.csv --out out --only c1 --overwrite")
    assert len(results()) == 1


def test_resuming_reruns_only_what_changed(quick, folder, results):
    (folder / "k.csv").write_text("id,m,n,k,kernel\nk,4,4,4,user.py:spoilt\n")
    quick("regress s.csv k.csv --out out", 1)
    before = results()
    (folder / "s.csv").write_text("title\n" + SUITE.replace("c2,3", "c2,30"))
    (folder / "helper.py").write_text("SLOPE = 0")
    with (folder / "out/results.jsonl").open("a") as stream:
        stream.write('{"id": "c9", "sta')
    quick("regress s.csv k.csv --out out --resume")
    assert [name for name, result in results().items() if result != before[name]] == ["c2", "k"]
    assert len((folder / "out/superseded.jsonl").read_text().splitlines()) == 2


def test_comparing_runs(quick, folder, results):
    quick("regress s.csv --out old")
    rows = ["c0,1,20,24,user.py:spoilt", "c1,2,20,2400,", "c2,3,20,24,"]
    (folder / "s.csv").write_text("\n".join(["id,m,n,k,kernel", *rows]))
    changes = json.loads(quick("regress s.csv --compare old --json", 1).stdout)["changes"]
    assert {kind: [entry["id"] for entry in found] for kind, found in changes.items()} == {
        "new_failures": ["c0"],
        "changed_hashes": ["c0", "c1"],
        "slower": ["c1"],
        "fixed": [],
        "missing": ["c3", "c4", "c5", "c6", "c7"],
    }


def test_reports_keep_text_as_text_and_their_command_reproduces(quick, folder):
    name = "<script>x('&[1]')</script>"
    rows = [f"{name},8,8,8,user.py:spoilt,", "ok,1,1,1,,", "off,1,1,1,,not \x01 today"]
    (folder / "s.csv").write_text("\n".join(["id,m,n,k,kernel,skip", *rows]))
    quick("regress s.csv --out out --soc 910b3", 1)
    suite = ElementTree.parse("out/junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == list("3101")
    assert suite[0].get("name") == name
    failure = suite[0].find("failure")
    assert "Wrong rows: 0-7. Wrong columns: 3." in failure.get("message")
    line = failure.text.splitlines()[-1]
    assert "0 passed, 1 failed" in quick(line.removeprefix("ascend-jit "), 1).output

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed((folder / "out/report.html").read_text("utf-8"))
    assert "script" not in tags and tags.count("img") == 1 and line in texts


def test_workers_survive_crashes_and_change_no_result(command, folder, results, request):
    (folder / "k.csv").write_text("id,m,n,k,kernel\nc,1,1,1,user.py:crash\nh,1,1,1,user.py:hang\n")
    command("regress k.csv s.csv --out out --jobs 2 --time-limit 2", 1)
    found = results()
    assert [(r["status"], r["code"]) for r in map(found.pop, "ch")] == [
        ("error", "crashed"),
        ("error", "timed-out"),
    ]
    request.getfixturevalue("quick")("regress s.csv --out here")
    assert steady(found) == steady(results("here"))


def run_until(arguments, folder, lines):
    """Start the command, and return once it has stored so many results."""
    process = start_python("-m", "ascend_jit", *arguments.split(), cwd=folder, PYTHONPATH=ROOT)
    path = folder / "out/results.jsonl"
    while not path.exists() or path.read_bytes().count(b"\n") < lines:
        assert process.poll() is None, process.communicate()
        time.sleep(0.01)
    return process


def test_a_kill_loses_nothing(quick, folder, results):
    line = "regress s.csv --out out --jobs 1 --set kernel=user.py:slow"
    process = run_until(line, folder, 2)
    process.kill()
    process.communicate()  # which also waits for the worker, since that shares the pipes
    before = results()
    quick(line + " --resume")
    assert len(before) < len(results()) == 8 and before.items() <= results().items()


def test_a_full_disk_loses_nothing(quick, folder, results):
    resource = pytest.importorskip("resource")
    quick("regress s.csv --out whole")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1500, limits[1]))
    try:
        output = quick("regress s.csv --out out", 2).output
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    before = results()
    assert "--resume" in output and 0 < len(before) < 8
    quick("regress s.csv --out out --resume")
    assert steady(results()) == steady(results("whole")) and before.items() <= results().items()


def test_dask_without_a_shared_disk_and_with_a_dying_worker(quick, folder, results):
    pytest.importorskip("distributed")
    np.ones((4, 4), np.float16).tofile("a.bin")
    rows = [f"k{i},4,4,4,user.py:slow,a.bin,{i}" for i in range(16)] + ["w,4,4,4,user.py:spoilt,,"]
    (folder / "k.csv").write_text("\n".join(["id,m,n,k,kernel,a,seed", *rows]))
    quick("regress k.csv s.csv --out local", 1)
    with cluster(folder, 2) as (address, workers):
        process = run_until(f"regress k.csv s.csv --out out --scheduler {address}", folder, 3)
        workers[0].kill()
        (folder / "user.py").unlink(), (folder / "helper.py").unlink()
        output = process.communicate(timeout=200)
    assert process.returncode == 1, output
    assert steady(results()) == steady(results("local"))


def test_an_unreachable_scheduler_leaves_the_folder_alone(command, folder, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("ascend_jit.workers.cluster.CONNECT_SECONDS", 0.3)
    with reserved_port() as address:
        output = command(f"regress s.csv --out out --scheduler {address}", 2).output
    assert "scheduler-unreachable" in output and not (folder / "out").exists()


def test_a_packed_case_needs_none_of_its_files(cases_in, folder):
    np.ones((4, 4), np.float16).tofile("a.bin")
    (case,) = cases_in("id,m,n,k,kernel,a\nx,4,4,4,user.py:product,a.bin")
    packed = results.packed(case)
    for name in ("a.bin", "user.py", "helper.py"):
        (folder / name).unlink()
    assert (execute(packed)["status"], execute(case)["code"]) == ("pass", "unreadable-file")


def test_check_options_reach_the_workers_and_the_reproducing_command(command, folder, results):
    (folder / "w.csv").write_text(
        "id,m,n,k,c_format,out_dtype,range,kernel\n"
        "nz,17,17,16,NZ,,,\nover,16,16,512,,fp16,100..200,\nstops,1,1,1,,,,stop.py:stop\n"
    )
    (folder / "stop.py").write_text("def stop(a, b):\n    raise BaseException('as pytest.fail')")
    output = command("regress w.csv --out out -j1 --strict --ignore cast-overflow", 1).output
    codes = [result.get("code") for result in results().values()]
    assert codes == ["nz-result-unaligned", None, "exception"]
    assert "--only nz --strict --ignore=cast-overflow" in output


def test_fuzzing_takes_the_check_options(quick):
    line = "fuzz --cases 1 --set op=matmul --set c_format=NZ --set m=17 --set n=48 --set k=16"
    line += " --set dtype=fp16 --set cores=1 --tiler-only --strict"
    assert ".toml --strict" in quick(line, 1).output
    quick(line + " --ignore nz-result-unaligned")


def test_brackets_in_a_filter_are_plain_text(quick, folder, results):
    (folder / "b.csv").write_text("id,m,n,k\nup[1],1,1,1\nup1,1,1,1\nup[2],1,1,1\n")
    quick("regress b.csv --out out --only 'up*' --exclude 'up[1]'")
    assert list(results()) == ["up1", "up[2]"]
