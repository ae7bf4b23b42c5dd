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
def test_a_misspelt_type_is_refused_or_queried(cli, command):
    write("m,n,k,out_dtyep,task_us\n8,8,8,fp16,5\n")
    is_refused = command in ("regress", "tune")
    said = cli(COMMANDS[command].format("t.csv"), 2 * is_refused).stderr
    assert ("Write out_dtype" if is_refused else "means the field out_dtype") in said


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
    write("m,n,k,cores,template,extras\n256,256,256,2,norm,k_reorder;nbuffer33\n256,256,256,,,\n")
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
    assert all(word in result.stderr for word in ("'Card'", "option for bias_dtype"))
    square, batch = rows(cli, "regress", "tuned.csv")
    assert (square["trans_b"], square["bias_dtype"], batch["n"]) == (True, None, 48)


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
        ("s.json", '{"m": 1}\n' * 200_001, "limit of 200,000"),
        ("s.json", '{"version": 1, "cases": [' + "{}," * 200_001, "limit of 200,000"),
        ("s.json", '[{"m": [' + "[]," * 2_000_000, "limit of 2,000,000 lists"),
        ("s.toml", "[[case]]\n" + "a." * 19 + "b = 1", "limit is 6 dotted parts"),
        ("s.toml", "[[case]]\n" + "".join(f"a{i}.b = 1\n" for i in range(2000)), "1,000 different"),
        ("s.toml", "".join(f"[a{i}.b]\n" for i in range(2000)), "1,000 different"),
        ("s.toml", "[[case]]\nid = 0x" + "f" * 20_000, "s.toml:2: a number is over the limit"),
        ("s.toml", "[[case]]\nvariants = [{ id = -" + "9" * 5000 + " }]", "1,000 digits"),
        ("s.json", '[{"m": ' + "9" * 5000 + "}]", "1,000 digits"),
    ],
    ids=range(21),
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


def test_results_run_again_as_the_same_products(cli):
    Path("a.bin").write_bytes(bytes(range(64)) * 8)
    write(
        "m,n,k,batch_a,batch_b,dtype,out_dtype,hf32,seed,range,distribution,bias,shared_bias,"
        "split_k,scale,offset,a\n"
        "64,64,64,4,1\n64,64,64,,,fp32,,away\n16,16,16,,,,,,7,0..2.5,normal\n"
        "16,16,16,2,2,,,,,,,1,1\n16,16,8192,,,,,,,,,,,1\n16,32,64,,,int8,int8,,,,,,,,0.001,3\n"
        "16,32,64,,,int8,fp16,,,,,,,,per-channel\n16,48,16,,,,,,,,,,,,,,a.bin\n"
    )
    cli("regress t.csv --out one -j 1")
    cli("regress one/results.jsonl --out two -j 1")
    one, two = (
        [json.loads(line) for line in Path(out, "results.jsonl").read_text().splitlines()]
        for out in ("one", "two")
    )
    assert [row["hash"] for row in one] == [row["hash"] for row in two]
    assert (one[0]["batch_a"], one[0]["batch_b"], one[1]["hf32"]) == (4, 1, "away")
    write(cli("regress t.csv --list --json").stdout, "r.json")
    first, again = ([c.definition() for c in load([file], {})[0]] for file in ("t.csv", "r.json"))
    assert first == again
    assert all(words in cli("regress t.csv --list").stdout for words in ("4 A and 1 B", "HF32"))


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        *[("format", ["ND"]), ("trans", ["NT"]), ("transpose", ["NT"]), ("core", ["AIC"])],
        *[("scores", ["3"]), ("op", ["MatMul", "q_proj"]), ("op", ["BatchMatMulV2"])],
        *[("type", ["layer1"]), ("type", ["fp16", "layer1"]), ("world_size", ["8", "8 cards"])],
        *[("shape", ['"64,64;64,64"']), ("tiling", ["v1.best"]), ("enabled", ["unit_flag"])],
    ],
)
def test_a_users_own_column_changes_no_prediction(cli, column, cells):
    write("m,n,k,task_us\n" + "64,64,64,5\n" * len(cells), "plain.csv")
    write(f"m,n,k,task_us,{column}\n" + "".join(f"64,64,64,5,{cell}\n" for cell in cells))
    for command, key in (("estimate", "total_us"), ("tune", "predicted_us")):
        own, plain = ([r[key] for r in rows(cli, command, f)] for f in ("t.csv", "plain.csv"))
        assert own == plain
        assert f"'{column}'" in cli(COMMANDS[command].format("t.csv")).stderr
    assert gather("t.csv")[0] == gather("plain.csv")[0]


def test_a_label_is_left_out_and_the_rows_other_cells_are_not(cli):
    write("m,n,k,type,out_dtype,op,ranks\n8,8,8,int8,int32,mm,8\n")
    assert problems(cli, "estimate") == [aj.Problem(8, 8, 8, "int8")]
    write("m,n,k,dtype,op\n8,8,8,fp61,mm\n")
    assert "fp61" in cli("estimate --table t.csv", 2).stderr


def test_is_bias_adds_a_bias_or_gets_a_note(cli):
    write('[[case]]\nshape = "8x8x8"\nisBias = [true, 1]\n', "s.toml")
    write("m,n,k,isBias,bias\n8,8,8,1,\n8,8,8,1,0\n")
    for command in LISTING:
        for file in ("s.toml", "t.csv"):
            assert [p.bias_dtype for p in problems(cli, command, file)] == ["float32", None]
            assert "isBias 1 and no bias" in cli(COMMANDS[command].format(file) + " --json").stderr
    assert not any(case.notes for case in load(["s.toml"], {})[0])  # they are in the digest


@pytest.mark.parametrize(
    ("columns", "cells", "words"),
    [
        ("template,cores", "library,4", "chooses its own cores"),
        ("template,split_k", "library,1", "chooses its own cores"),
        ("cores,block_dim", "4,8", "on 8 cores, is timed despite cores 4"),
    ],
)
def test_an_overruled_field_gets_a_note(cli, columns, cells, words):
    write(f"m,n,k,{columns}\n1024,1024,1024,{cells}\n")
    assert words in cli("estimate --table t.csv").stderr


def test_an_option_fills_in_or_gets_a_note(cli):
    write(PROFILE)
    assert "option for dtype" in cli("regress t.csv --list --dtype int8").stdout
    write("m,n,k,op,batch_b\n64,64,64,all_gather_matmul,\n64,64,64,,1\n")
    result = cli("regress t.csv --list --json --batch 8 --trans-a")
    assert "MC2 rows take no trans_a, batch" in result.stderr
    batch = json.loads(result.stdout)["cases"][1]
    assert (batch["batch_a"], batch["batch_b"]) == (8, 1)


def test_an_outputs_version_is_checked_and_not_remarked_on(cli):
    cli("tune --shape 64x64x64 --candidates 100 --out t.csv")
    assert "version" not in cli("estimate --table t.csv").stderr
    write(Path("t.csv").read_text().removesuffix("1\n") + "2\n")
    for command in ("estimate", "tune", "calibrate"):
        assert "version is 2" in cli(COMMANDS[command].format("t.csv"), 2).stderr


def test_a_row_that_could_not_be_read_is_a_skip_to_the_next_command(cli):
    write("m,n,k,dtype\n8,8,8,fp61\n8,8,8,\n")
    cli("tune --table t.csv --candidates 100 --out tuned.csv", 2)
    write(cli("regress t.csv --list --json").stdout, "r.json")
    write(cli("estimate --table t.csv --json", 2).stdout, "e.json")
    for command in LISTING:
        for file in ("tuned.csv", "r.json", "e.json"):
            bad, good = rows(cli, command, file)
            assert bad["status"] == "skip" != good["status"] and "fp61" in json.dumps(bad)


def test_a_huge_number_in_a_kits_cell_is_that_rows_error(cli):
    huge = "0x" + "f" * 9000
    write(
        "testcase_name,op_name,input_shapes,input_dtypes,output_shapes,output_dtypes,attributes\n"
        f'x,mat_mul_v3,"((8,8),(8,8))","({huge},)","((8,8),)",float16,\n'
    )
    assert rows(cli, "regress")[0]["code"] == "bad-cell"
