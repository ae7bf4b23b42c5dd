"""One table has one meaning in `regress`, `estimate`, `tune` and `calibrate`."""

import json
from pathlib import Path

import pytest

import ascend_jit as aj
from ascend_jit.host import save_tiling
from ascend_jit.regress.suite import load
from ascend_jit.timing import TILING_FIELDS
from ascend_jit.timing.fitting import gather

COMMANDS = {
    "regress": "regress {} --list",
    "estimate": "estimate --table {}",
    "tune": "tune --candidates 100 --table {}",
    "calibrate": "calibrate {}",
}
LISTING = ("regress", "estimate", "tune")


def rows(cli, command, file="t.csv", options="", status=0):
    report = json.loads(cli(f"{COMMANDS[command].format(file)} {options} --json", status).stdout)
    return (
        report if command == "estimate" else report["cases" if command == "regress" else "results"]
    )


def problems(cli, command, file="t.csv", options=""):
    names = vars(aj.Problem(1, 1, 1))
    found = rows(cli, command, file, options)
    return [aj.Problem(**{name: row[name] for name in names}) for row in found]


def write(text, name="t.csv"):
    Path(name).write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    "table",
    [
        "m,n,k,dtype,out_dtype,trans_b,bias,soc,measured_us\n8,64,32,bf16,bf16,1,1,910B3,5",
        "M,N,K,a_dtype,c_dtype,transpose_x2,isBias,chip,task_us\n8,64,32,bf16,bf16,yes,true,910B3,5",
        "shape,Data Type,输出类型,b_trans,bias_dtype,soc_version,Duration(us)\n"
        "8x64x32,bf16,bf16,是,fp32,910B3,5",
        "shape,b_dtype,output_dtype,trans-b,bias,soc,aicore_us\n8*64*32,bf16,bf16,t,y,910B3,5",
    ],
    ids=range(4),
)
def test_every_command_knows_every_spelling(cli, table):
    write(table)
    wanted = aj.Problem(8, 64, 32, "bf16", "bf16", "float32", trans_b=True, soc="910B3")
    assert [problems(cli, command) for command in LISTING] == [[wanted]] * 3
    assert [(m.problem, m.total_us) for m in gather("t.csv")[0]] == [(wanted, 5)]
    assert rows(cli, "regress")[0]["measured_us"] == 5


@pytest.mark.parametrize("command", LISTING)
def test_options_fill_in_and_rows_win(cli, command):
    write("m,n,k,dtype,trans_b,bias\n8,8,8,,,\n8,8,8,fp16,0,false\n8,8,8,fp16,0,true\n")
    assert problems(cli, command, options="--dtype fp32 --trans-b --bias-dtype fp32") == [
        aj.Problem(8, 8, 8, "float32", bias_dtype="float32", trans_b=True),
        aj.Problem(8, 8, 8),
        aj.Problem(8, 8, 8, bias_dtype="float32"),
    ]


def test_options_fill_in_a_calibrations_rows(cli):
    write("m,n,k,task_us\n2048,2048,2048,70\n")
    write("m,n,k,task_us,dtype,batch\n2048,2048,2048,70,int8,2\n", "full.csv")
    filled, full, bare = (
        json.loads(cli(f"calibrate {line} --json").stdout)["constants"]
        for line in ("t.csv --dtype int8 --batch 2", "full.csv --dtype fp32", "t.csv")
    )
    assert filled == full != bare


@pytest.mark.parametrize(
    ("options", "columns", "cells"),
    [
        ("--batch 8", "batch_size", "8"),
        ("--batch 8", "B", "8"),
        ("--cores 6", "cores", "6"),
        ("--cores 6 --split-k", "cores,split_k", "6,yes"),
        ("--template norm --extras k_reorder", "template,options", "NORM,k_reorder"),
        ("--mc2 matmul_all_reduce --ranks 4", "op,world_size", "MatmulAllReduce,4"),
    ],
)
def test_a_column_an_option_and_a_single_shape_agree(cli, options, columns, cells):
    write("m,n,k\n512,256,4096\n")
    write(f"m,n,k,{columns}\n512,256,4096,{cells}\n", "full.csv")
    single = json.loads(cli(f"estimate --shape 512x256x4096 {options} --json").stdout)["total_us"]
    assert rows(cli, "estimate", "t.csv", options)[0]["total_us"] == single
    assert rows(cli, "estimate", "full.csv")[0]["total_us"] == single
    assert rows(cli, "estimate")[0]["total_us"] != single


def test_a_tiling_file_serves_estimate_too(cli):
    problem = aj.Problem(512, 256, 128)
    save_tiling(tiling := aj.make_tiling(problem, 3), "t.bin")
    write("tiling\nt.bin\n")
    assert rows(cli, "estimate")[0]["total_us"] == aj.estimate(problem, tiling).total_us


def test_the_command_that_repeats_a_failure_has_the_options(cli):
    write("id,m,n,k,expect\nx,8,8,8,fail\n")
    report = json.loads(cli("regress t.csv --dtype int8 --trans-b --json", 1).stdout)
    assert report["failures"][0]["command"].endswith("--only x --dtype=int8 --trans-b")


def test_a_profilers_block_dim_is_the_cores(cli):
    write("m,n,k,Block Num,cores\n64,64,64,4,\n64,64,64,4,2\n")
    plain, clashing = load(["t.csv"], {}, {"cores": "8"})[0]
    assert (plain.cores, plain.block_dim, clashing.verdict["code"]) == (4, None, "bad-case")
    assert "drop --set extras" in cli("regress t.csv --set extras=mix", 2).stderr


def test_a_case_runs_without_its_time(cli):
    write("m,n,k,time_us\n8,8,8,#DIV/0!\n")
    (case,) = rows(cli, "regress")
    assert case["status"] is None and "#DIV/0!" in case["notes"][0]
    assert "#DIV/0!" in cli("calibrate t.csv", 2).stderr


def test_bias_false_means_no_bias(cli):
    write(
        '[defaults]\nshape = "8x8x8"\nbias = false\n[[case]]\n[[case]]\nbias_dtype = "fp16"\n'
        '[[case]]\nbias_dtype = "fp16"\nbias = [true, false]\n',
        "s.toml",
    )
    for command in LISTING:
        found = [problem.bias_dtype for problem in problems(cli, command, "s.toml")]
        assert found == [None, "float16", "float16", None]
    write("m,n,k,bias\n8,8,8,flase\n")
    assert "flase" in cli("estimate --table t.csv", 2).stderr


@pytest.mark.parametrize(
    ("command", "unused"),
    [("regress", "extras"), ("estimate", "rtol"), ("tune", "baseM"), ("calibrate", "rtol")],
)
def test_no_column_is_dropped_in_silence(cli, command, unused):
    write(",m,n,k,owner,rtol,baseM,extras,task_us\n0,64,64,64,me,0.1,32,unit_flag,5\n")
    said = cli(COMMANDS[command].format("t.csv") + " --json").stderr
    assert all(word in said for word in ("'owner'", "number 1", f"'{unused}'"))
    assert "'m'" not in said


@pytest.mark.parametrize("command", COMMANDS)
def test_a_misspelt_type_is_refused_by_all(cli, command):
    write("m,n,k,out_dtyep,task_us\n8,8,8,fp16,5\n")
    assert "Write out_dtype" in cli(COMMANDS[command].format("t.csv"), 2).stderr


def test_calibrate_in_python_reports_columns(cli):
    write("m,n,k,task_us,owner\n2048,2048,2048,70,me\n")
    assert aj.calibrate("t.csv").notes == ("t.csv: Ignored the columns 'owner'.",)


def test_labels_under_a_fields_name_do_not_stop_a_prediction(cli):
    write(
        "op,type,shape,tiling,version,speed,split_k,m,n,k\n"
        "q_proj,prefill,tall,auto,8.1,9,4,64,64,64\n"
    )
    result = cli("estimate --table t.csv --json")
    assert json.loads(result.stdout)[0]["total_us"] == aj.estimate(aj.Problem(64, 64, 64)).total_us
    assert all(f"'{name}'" in result.stderr for name in ("op", "type", "shape", "version"))


@pytest.mark.parametrize("command", LISTING)
def test_a_skipped_row_is_skipped_by_all(cli, command):
    write("m,n,k,skip,enabled\n8,8,8,too slow,\n8,8,8,,no\n8,8,8,no,yes\n")
    assert [row["status"] == "skip" for row in rows(cli, command)] == [True, True, False]


def test_tune_takes_a_rows_own_request(cli):
    write("m,n,k,cores,template,extras\n256,256,256,2,norm,k_reorder;round_robin\n256,256,256,,,\n")
    own, usual = rows(cli, "tune", options="--cores 5 --extras unit_flag")
    assert (own["template"], own["extras"], own["usedCoreNum"]) == ("norm", "k_reorder", 2)
    assert (usual["template"], usual["extras"]) == ("mdl", "unit_flag")
    assert 2 < usual["usedCoreNum"] <= 5


@pytest.mark.parametrize("options", ["", "--cores 48 --template norm --extras constant_tiling"])
def test_what_tune_writes_is_run_and_predicted(cli, options):
    write('id,m,n,k,bias,dtype\n"#a",100,300,200,1,\nlong,16,16,40000,0,\n=q,64,96,64,0,int8\n')
    cli(f"tune --table t.csv --candidates 200 --top 2 --out tuned.csv {options}")
    write(cli(f"tune --table t.csv --candidates 200 --top 2 --json {options}").stdout, "t.json")
    tuned = json.loads(Path("t.json").read_text())["results"]
    assert any(row["singleCoreK"] < row["k"] for row in tuned)
    for file in ("tuned.csv", "t.json"):
        again = rows(cli, "estimate", file)
        assert [row["case"] for row in again] == [row["id"] for row in tuned]
        assert [round(row["total_us"], 3) for row in again] == [r["predicted_us"] for r in tuned]
        tilings = [{name: row[name] for name in TILING_FIELDS} for row in tuned]
        assert [case.tiling for case in load([file], {})[0]] == tilings
    cli("regress tuned.csv --out out -j 1")
    ran = [json.loads(line) for line in Path("out/results.jsonl").read_text().splitlines()]
    assert [(r["cores"], r["base"][0]) for r in ran] == [
        (r["usedCoreNum"], r["baseM"]) for r in tuned
    ]
    assert problems(cli, "estimate", "out/results.jsonl") == problems(cli, "estimate", "tuned.csv")


def test_what_estimate_and_regress_print_is_read(cli):
    write(
        "m,n,k,template,batch_a,batch_b,op,ranks,task_us\n64,96,512,norm,,,,,9\n"
        "64,96,512,library,4,1,,,\n64,96,512,,,,all_gather_matmul,4,\n"
    )
    first = rows(cli, "estimate")
    write(json.dumps(first), "e.json")
    again = rows(cli, "estimate", "e.json")
    assert [(row["total_us"], row["measured_us"]) for row in again] == [
        (row["total_us"], time) for row, time in zip(first, (9, None, None), strict=True)
    ]
    assert problems(cli, "regress", "e.json") == problems(cli, "regress")
    write(cli("regress t.csv --list --json").stdout, "r.json")
    assert problems(cli, "estimate", "r.json") == problems(cli, "regress")


PROFILE = (
    "OP Type,Task Duration(us),Input Shapes,Input Data Types,Output Shapes,Output Data Types,Card\n"
    'MatMulV2,12,"64,256;256,256",FLOAT16;FLOAT16,"64,256",FLOAT,0\n'
    'BatchMatMul,4,"2,16,32;2,32,48",FLOAT16;FLOAT16,"2,16,48",FLOAT,0\n'
)


def test_a_profile_is_tuned_and_an_option_settles_only_what_it_leaves_open(cli):
    write(PROFILE)
    result = cli("tune --table t.csv --candidates 100 --trans-b --bias-dtype fp32 --out tuned.csv")
    assert all(word in result.stderr for word in ("'Card'", "option for bias_dtype", "batch is 2"))
    square, batch = rows(cli, "regress", "tuned.csv")
    assert (square["trans_b"], square["bias_dtype"], batch["status"]) == (True, None, "skip")


def test_a_profile_of_small_products_is_not_blamed_on_its_unit(cli):
    write(PROFILE.replace(",12,", ",22,").replace(",4,", ",19,"))
    notes = " ".join(json.loads(cli("calibrate t.csv --json").stdout)["notes"])
    assert "stopped at its bound" in notes and "start-up" in notes and "microseconds" not in notes


@pytest.mark.parametrize(
    ("command", "limit"),
    [("regress", 500_000), ("estimate", 200_000), ("tune", 100_000), ("calibrate", 200_000)],
)
def test_too_many_rows_are_refused_before_any_is_read(cli, monkeypatch, command, limit):
    monkeypatch.delattr("ascend_jit.casefiles.reader.Reader.entry")
    write("m,n,k\n" + "16,16,16\n" * (limit + 1))
    (line,) = cli(COMMANDS[command].format("t.csv"), 2).stderr.splitlines()
    assert f"limit of {limit:,}" in line


SIDE = list(range(1, 401))
KEY = "a." * 30_000 + "b"


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("s.toml", f"[[case]]\nm = {SIDE}\nn = {SIDE}\nk = 1\n" * 2, "limit of 200,000"),
        ("s.toml", "[[case]]\n" * 200_001, "limit of 200,000"),
        ("s.toml", "case = [" + "{}," * 200_001 + "]", "limit of 200,000"),
        ("s.json", json.dumps([{"m": 1}] * 200_001), "limit of 200,000"),
        (
            "s.json",
            json.dumps([{"case_name": "", "input_desc": {"type": SIDE, "format": SIDE[1:]}}] * 2),
            "limit of 200,000",
        ),
        ("s.toml", f"[[case]]\n{KEY} = 1", "s.toml:2: a key or a value is nested too deeply"),
        ("s.toml", "[[case]]\n" + "'a' . \"b\"." * 9000 + "c = 1", "too deeply"),
        ("s.toml", f"[{KEY}]", "too deeply"),
        ("s.toml", f"[[case]]\nm = {{ {KEY} = 1 }}", "too deeply"),
        ("s.toml", "[[case]]\nm = " + "[" * 300 + "]" * 300, "too deeply"),
        ("s.json", "[" * 30_000 + "]" * 30_000, "too deeply"),
        ("s.json", '{"case_name": ' + "[" * 900 + "]" * 900 + "}", "too deeply"),
    ],
    ids=range(12),
)
def test_a_document_past_a_limit_gets_one_line(cli, monkeypatch, name, text, words):
    monkeypatch.delattr("ascend_jit.casefiles.reader.Reader.entry")
    write(text, name)
    (line,) = cli(f"estimate --table {name}", 2).stderr.splitlines()
    assert words in line


def test_dots_and_brackets_in_text_are_no_depth(cli):
    text = "a." * 50 + "[" * 50
    write(
        f'[[case]]  # {text}\nshape = "8x8x8"\nid = "\\"{text}"\nnote = """\n"{text}"""\n'
        f"tags = ['{text}', '''\n{text}''']\n",
        "s.toml",
    )
    assert rows(cli, "regress", "s.toml")[0]["id"] == f'"{text}'


def test_files_that_are_too_many_together_are_refused_at_once(cli, monkeypatch):
    monkeypatch.delattr("ascend_jit.casefiles.reader.Reader.entry")
    for name in "abcd":
        write(f"[[case]]\nm = {SIDE}\nn = {SIDE}\nk = 1\n", f"{name}.toml")
    assert "limit of 500,000" in cli("regress a.toml b.toml c.toml d.toml", 2).stderr
