import json
from pathlib import Path

import pytest

import ascend_jit as aj
from ascend_jit.host import save_tiling
from ascend_jit.timing import tiling_from

PROBLEM = aj.Problem(1024, 2048, 512)
TABLE = """\
case,soc,M,N,K,a_dtype,template,usedCoreNum,baseM,baseN,stepKa,extras,task_us
默认,Ascend910B1,1024,2048,512,float16,mdl,,,,,,20.5
newer,Ascend950PR,1024,2048,512,fp8,mdl,,,,,,
illegal,910B1,1024,2048,512,float16,basic_api,24,256,256,2,round_robin;unheard_of,
vendor,,1024,2048,512,float16,library,,,,,,
"""


def predicted(cli, line, status=0):
    return json.loads(cli(f"estimate {line} --json", status).stdout)


def test_a_shape_alone_is_the_vendors_operator(cli):
    assert predicted(cli, "--shape 1024x2048x512")["total_us"] == aj.estimate(PROBLEM).total_us
    text = cli("estimate --shape 1024x2048x512 --dtype int4").stdout
    assert all(word in text for word in ("Predicted", "aic_mte2_time(us)", "calibrated range"))


def test_a_tiling_comes_from_a_file_or_from_the_tiler(cli):
    tiling = aj.make_tiling(PROBLEM, 8)
    save_tiling(tiling, "t.bin")
    expected = aj.estimate(PROBLEM, tiling, "norm", unit_flag=False, k_reorder=True).total_us
    for source in ("--tiling t.bin", "--shape 1024x2048x512 --cores 8"):
        line = f"{source} --template NORM --extras unit_flag=0,k_reorder --trace t.json"
        assert predicted(cli, line)["total_us"] == expected
    assert json.loads(Path("t.json").read_text())["otherData"]["total_us"] == expected


def test_an_illegal_tiling_is_timed_and_fails(cli):
    tiling = aj.make_tiling(PROBLEM)
    tiling.baseM *= 4
    save_tiling(tiling, "t.json")
    report = predicted(cli, "--tiling t.json", status=1)
    assert report["total_us"] > 0 and report["violations"]
    assert predicted(cli, "--tiling t.json --template basic_api")["status"] == "pass"


def test_batches_and_mc2(cli):
    assert len(predicted(cli, "--shape 64x64x64 --batch 30 --template norm")["core_us"]) == 24
    report = predicted(cli, "--shape 1024x2048x512 --mc2 matmul_all_reduce --cut 256,768")
    assert [turn["rows"] for turn in report["turns"]] == [256, 768]


def test_an_mc2_operator_sends_the_type_of_its_inputs(cli):
    line = "--shape 1024x2048x512 --mc2 matmul_all_reduce"
    usual, half, wide = (
        predicted(cli, f"{line} {out}")["total_us"]
        for out in ("", "--out-dtype float16", "--out-dtype float32")
    )
    assert usual == half < wide


def test_a_step_or_depth_of_zero_is_unset(cli):
    Path("t.csv").write_text("M,N,K,stepM,depthA1,dbL0C\n512,512,512,0,0,0\n512,512,512,,,\n")
    zeros, empty = predicted(cli, "--table t.csv")
    assert zeros["total_us"] == empty["total_us"] > 0


@pytest.mark.parametrize(
    ("encoding", "separator"), [("utf-8", ","), ("gbk", "\t"), ("utf-16", "|")]
)
def test_a_table_gets_one_prediction_for_each_row(cli, encoding, separator):
    Path("t.csv").write_text("测量\n" + TABLE.replace(",", separator), encoding)
    default, newer, illegal, vendor = predicted(cli, "--table t.csv")
    assert default["total_us"] == aj.estimate(PROBLEM, aj.make_tiling(PROBLEM)).total_us
    assert (default["case"], default["measured_us"]) == ("默认", 20.5)
    assert (newer["total_us"], newer["status"]) == (None, "skip") and "950" in newer["notes"][0]
    notes = " ".join(illegal["notes"])
    assert illegal["total_us"] > 0 and "L0C" in notes and "unheard_of" in notes
    assert vendor["total_us"] == aj.estimate(PROBLEM).total_us
    assert "1 measured rows" in cli("estimate --table t.csv").stdout


def test_a_bad_row_is_named_and_the_others_are_still_predicted(cli):
    Path("t.csv").write_text("M,N,K,baseM\n64,64,64,\n64,x,64,\n64,64,,\n64,64,64,-1\n")
    good, *bad = predicted(cli, "--table t.csv", status=2)
    assert good["total_us"] > 0
    assert [(row["total_us"], row["notes"][0][:7]) for row in bad] == [
        (None, f"t.csv:{line}") for line in (3, 4, 5)
    ]


def test_the_published_tables_read_the_same_without_their_times(cli, shared):
    for source in (shared / "data").glob("silicon_*.csv"):
        Path("t.csv").write_text(source.read_text().replace("_us,", "_hidden,"))
        full, bare = (predicted(cli, f"--table {path}") for path in (source, "t.csv"))
        assert len(full) == len(source.read_text().splitlines()) - 1
        assert [row["total_us"] for row in full] == [row["total_us"] for row in bare]


@pytest.mark.parametrize(
    ("line", "fragment"),
    [
        ("", "Give --shape"),
        ("--table t.csv --shape 8x8x8", "drop --shape"),
        ("--table t.csv --dtype int7", "int7"),
        ("--table missing.csv", "Cannot read"),
        ("--shape 8x8x8 --ranks 2", "--mc2"),
        ("--shape 8x8x8 --mc2 matmul_all_reduce --cut x", "--cut"),
        ("--shape 8x8x8 --extras unitflag", "unit_flag"),
        ("--shape 8x8x8 --trace no/t.json", "no folder"),
        ("--shape 8x8x8 --calibration missing.json", "Cannot read"),
    ],
)
def test_unusable_input(cli, line, fragment):
    assert fragment in predicted(cli, line, status=2)["message"]


def test_other_tools_files_are_read_as_theirs(cli):
    Path("op_summary.csv").write_text(
        "OP Type,Task Duration(us),Input Shapes,Input Data Types,Output Shapes,Output Data Types\n"
        'MatMulV2,30,"1024,512;512,2048",FLOAT16;FLOAT16,"1024,2048",FLOAT\n'
    )
    (row,) = predicted(cli, "--table op_summary.csv")
    assert (row["total_us"], row["measured_us"]) == (aj.estimate(PROBLEM).total_us, 30)
    assert "1 measurements" in cli("calibrate op_summary.csv").stdout

    Path("tuned.csv").write_text(
        "task_duration(us),description,m,n,k,A,B,C\n"
        "9,gemm_128x256x256_128x256x64_swizzle3x1,1024,2048,512,fp16:row,fp16:row,fp32:row\n"
    )
    tiling = tiling_from(PROBLEM, [24, 128, 256, 512, 128, 256, 64, 8, 8, 1, 1, 4, 4, 0, 2, 2, 1])
    (row,) = predicted(cli, "--table tuned.csv")
    assert row["pipes"]["aic_mte2_time(us)"] == pytest.approx(
        aj.estimate(PROBLEM, tiling, "basic_api", swizzle=(3, 1)).pipes.mte2
    )
    assert aj.calibrate("tuned.csv").accuracy["tiled"]["fitted"].rows == 1
