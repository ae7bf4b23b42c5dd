import hashlib
import json

import numpy as np
import pytest

from ascend_jit import Problem
from ascend_jit.regress.runner import execute
from ascend_jit.regress.suite import load
from ascend_jit.verify.tolerance import Rule
from tests.support import raises

HALF = {"dtype": "float16", "out_dtype": "float16"}
BF16 = {"dtype": "bfloat16", "out_dtype": "bfloat16"}
DETAILS = (
    "Name,Type,Accelerator Core,Duration(us),Block Num,HF32 Eligible,Input Shapes,Input Data Types,"
    "Input Formats,Output Shapes,Output Data Types,Output Formats\n"
)


def sample(shared, name):
    cases, (origin,) = load([str(shared / "samples" / name)], {})
    assert all(execute(case)["status"] == "pass" for case in cases if not case.verdict)
    return list(cases), origin


def test_the_profile_sample(shared):
    (*cases, shapeless), origin = sample(shared, "op_summary.csv")
    assert [case.problem for case in cases] == [
        Problem(128, 256, 512, **HALF, trans_b=True),
        Problem(64, 256, 256, **BF16, bias_dtype="float32"),
        Problem(30, 72, 160, **HALF, trans_b=True, b_format="NZ"),
        Problem(48, 80, 32, "float32", trans_a=True),
        Problem(16, 64, 128, "int8", "float16", b_format="NZ"),
    ]
    assert (cases[0].calls, cases[0].measured_us) == (2, 10.25)
    assert "whether B is transposed" in cases[1].notes[0]
    assert (cases[3].batches, cases[4].scale) == ((4, 4), "per-channel")
    assert "no recorded shapes" in shapeless.verdict["message"]
    assert "Cast (1)" in origin.notes[-1]


def test_the_msopst_sample(shared):
    cases, _ = sample(shared, "msopst_case.json")
    assert [(case.problem, case.rule) for case in cases] == [
        (Problem(48, 24, 32, "float16", bias_dtype="float32"), Rule(0.001, 0.001, 0.001)),
        (Problem(48, 24, 32, "float32", bias_dtype="float32"), Rule(0.001, 0.001, 0.001)),
        (Problem(17, 40, 33, **HALF, trans_b=True), Rule(0.01, 0.01, 0.05)),
    ]


def test_the_ops_test_kit_sample(shared):
    (tb, ta_bias, off), _ = sample(shared, "ttk_cases.csv")
    assert tb.problem == Problem(96, 200, 64, **BF16, trans_b=True)
    assert ta_bias.problem == Problem(40, 24, 130, **HALF, bias_dtype="float32", trans_a=True)
    assert (tb.rule, off.verdict["status"]) == (Rule(0.004, 1e-8, 0.001), "skip")


def test_the_catlass_sample(shared):
    (slow, fast), _ = sample(shared, "catlass_results.csv")
    assert slow.problem == fast.problem == Problem(192, 320, 640, **HALF)
    assert (slow.measured_us, fast.measured_us, fast.tiling["stepKa"]) == (14.5, 9.25, 4)
    assert execute(fast)["base"] == [64, 128, 64]


def task(cases_in, operator, shapes, dtypes, out, out_dtype=None, formats="", hf32="NO"):
    out_dtype = out_dtype or dtypes.split(";")[0]
    row = (
        f'x,{operator},AI_CORE,5.5\t,8,{hf32},"{shapes}",{dtypes},{formats},"{out}",{out_dtype},ND'
    )
    (case,) = cases_in(DETAILS + row)
    return case


@pytest.mark.parametrize(
    ("row", "problem", "fields"),
    [
        (("matmulv3", "8,4;6,8", "FLOAT;FLOAT", "4,6", None, "", "YES"),
         Problem(4, 6, 8, "float32", trans_a=True, trans_b=True), {"hf32": "even"}),
        (("BatchMatMulV3", "2,3,4,8;8,6;6", "BF16;BF16;BF16", "2,3,4,6"),
         Problem(4, 6, 8, **BF16, bias_dtype="float32"), {"batches": (6, 1), "shared_bias": True}),
        (("BatchMatMul", "2,20,40;2,2,3,16,16", "FLOAT16;FLOAT16", "2,20,24", None, "ND;NZ"),
         Problem(20, 24, 40, **HALF, b_format="NZ"), {"batches": (2, 2)}),
        (("MatMul", "3,2,16,16;2,3,16,16", "HALF;HALF", "20,24", None, "FRACTAL_NZ;FRACTAL_NZ"),
         Problem(20, 24, 48, **HALF, a_format="NZ", b_format="NZ"), {}),
        (("QuantBatchMatmulV3", "4,8;8,6;1;;6", "INT8;INT8;UINT64;UNDEFINED;INT32", "4,6", "INT8"),
         Problem(4, 6, 8, "int8", "int8", "int32"), {"scale": None}),
        (("QuantBatchMatmulV3", "4,8;8,6;6", "INT8;INT8;DT_BF16", "4,6", "DT_BF16"),
         Problem(4, 6, 8, "int8"), {}),
        (("GroupedMatmul", "30,8;3,8,6;;;;;;3", "BF16;BF16;;;;;;INT64", "30,6"),
         Problem(10, 6, 8, **BF16), {"batches": (3, 3)}),
        (("AllGatherMatmul", "4,256;256,6", "BF16;BF16", "16,6;16,256", "BF16;BF16"),
         Problem(4, 6, 256, **BF16), {"op": "all_gather_matmul", "ranks": 4}),
        (("MatmulReduceScatter", "8,256;6,256", "BF16;BF16", "4,6"),
         Problem(8, 6, 256, **BF16, trans_b=True), {"ranks": 2}),
        (("MatmulAllReduce", "2,2,8;8,6;6", "BF16;BF16;BF16", "2,2,6"),
         Problem(4, 6, 8, **BF16, bias_dtype="float32"), {"ranks": 8}),
    ],
    ids=range(10),
)  # fmt: skip
def test_profiled_tasks(cases_in, row, problem, fields):
    case = task(cases_in, *row)
    assert case.problem == problem, case.verdict
    assert {name: getattr(case, name) for name in fields} == fields
    outcome = execute(case)
    assert (outcome["status"], case.measured_us) == ("pass", 5.5) and outcome["predicted_us"] > 0


@pytest.mark.parametrize(
    ("row", "status", "words"),
    [
        (("WeightQuantBatchMatmulV2", "4,8;8,6", "FLOAT16;INT8", "4,6"), "skip", "not emulated"),
        (("MatMul", "4,8;8,6", "DOUBLE;DOUBLE", "4,6"), "skip", "DOUBLE"),
        (("MatMul", "-1,8;8,6", "FLOAT;FLOAT", "-1,6"), "skip", "no recorded shapes"),
        (("MatMul", "4,8;9,6", "FLOAT;FLOAT", "4,6"), "error", "cases:2: 4 x 8 and 9 x 6 cannot"),
    ],
    ids=range(4),
)
def test_tasks_that_cannot_run(cases_in, row, status, words):
    verdict = task(cases_in, *row).verdict
    assert verdict["status"] == status and words in verdict["message"]


def test_lookalikes_are_named(cases_in):
    with raises("bad-file", "without shapes"):
        cases_in("Device_id,OP Type,Core Type,Count,Total Time(us)\n0,MatMul,AI_CORE,1,2\n")
    with raises("bad-file", "prototype"):
        cases_in('[{"op": "MatmulCustom", "input_desc": []}]')


def msopst(x1, x2=None, y=None, **more):
    tensors = [{"type": "float16", "shape": [2, 2]} | (own or {}) for own in (x1, x2, y)]
    entry = {
        "case_name": "t",
        "op": "MatMul",
        "input_desc": tensors[:2],
        "output_desc": tensors[2:],
    }
    return json.dumps([entry | more])


def test_msopst_lists_pair_and_shapes_defer(cases_in):
    x1 = {"shape": [[-1, 2], [4, 2]], "typical_shape": [3, 2]}
    x2 = {"format": "FRACTAL_NZ", "shape": [1, 1, 16, 16], "ori_shape": [2, 5]}
    cases = cases_in(msopst(x1, x2, {"shape": [[3, 5], [4, 5]]}))
    assert [case.problem for case in cases] == [
        Problem(m, 5, 2, **HALF, b_format="NZ") for m in (3, 4)
    ]


def test_msopst_values_are_used_and_its_code_is_not(cases_in, folder):
    (folder / "code.py").write_text("open('ran', 'w')")
    np.eye(2, dtype=np.float16).tofile("x2.bin")
    text = msopst(
        {"value": [[1, 2], [3, 4]]}, {"value": "x2.bin"}, calc_expect_func_file="code.py:f"
    )
    (case,) = cases_in(text)
    wanted = np.float16([1, 2, 3, 4]).tobytes()
    assert execute(case)["hash"] == hashlib.sha256(wanted).hexdigest()[:16]
    assert "was not run" in case.notes[0] and not (folder / "ran").exists()


def test_msopst_expected_failures(quick, folder, results):
    (folder / "a.json").write_text(msopst({"shape": [2, 3]}, expect="failed"))
    (folder / "b.json").write_text(msopst({}, expect="failed"))
    quick("regress a.json b.json --out out", 1)
    assert [(r["status"], r["code"]) for r in results().values()] == [
        ("pass", "bad-shape"),
        ("fail", "unexpected-pass"),
    ]


def test_ops_test_kit_cells_are_only_literals(cases_in, folder):
    header = "testcase_name,op_name,input_shapes,input_dtypes,output_shapes,output_dtypes\n"
    good = 'g,batch_mat_mul_v3,"((2,3,4),(2,4,5),None)","(\'float16\',)","((2,3,5))",float16\n'
    case, code = cases_in(header + good + "c,mat_mul_v3,\"open('ran','w')\",float16,(),float16")
    assert (case.problem, case.batches) == (Problem(3, 5, 4, **HALF), (2, 2))
    assert case.spreads[0].bounds == (-2, 2)
    assert "not a Python literal" in code.verdict["message"] and not (folder / "ran").exists()


def test_catlass_layouts(cases_in):
    rows = ["bf16:column,bf16:nZ,fp32:row", "fp16:row,fp16:row,fp16:column"]
    text = "".join(f"g_128x256x256_128x256x64_swizzle3x0,256,512,512,{row}\n" for row in rows)
    case, other = cases_in("description,m,n,k,A,B,C\n" + text)
    assert case.problem == Problem(256, 512, 512, "bf16", trans_a=True, trans_b=True, b_format="NZ")
    assert (execute(case)["base"], other.verdict["status"]) == ([128, 256, 64], "skip")


def test_empty_tensors_and_group_sizes_are_no_bias(cases_in):
    plain, grouped = cases_in(
        "OP Type|Input Shapes|Input Data Types|Output Shapes|Output Data Types\n"
        "MatMul|16,32;32,64;0|FLOAT16;FLOAT16;FLOAT16|16,64|FLOAT16\n"
        "GroupedMatmul|64,32;4,32,48;4;0;0|FLOAT16;FLOAT16;INT64;FLOAT;FLOAT|64,48|FLOAT16\n"
    )
    assert plain.problem == Problem(16, 64, 32, **HALF)
    assert (grouped.problem, grouped.batches) == (Problem(16, 48, 32, **HALF), (4, 4))
