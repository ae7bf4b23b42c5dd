"""ops-test-kit's rows for aclnn and torch calls, and its ways of asking for HF32."""

import pytest

from ascend_jit import Problem
from ascend_jit.files.tables import format_rows
from ascend_jit.regress.runner import execute
from ascend_jit.verify.tolerance import Rule

HALF = {"dtype": "float16", "out_dtype": "float16"}
PLAIN = (8, 48), (48, 24), (8, 24)
ONES = {"alpha": 1, "beta": 1.0}


@pytest.fixture
def call(cases_in):
    def read(api, shapes, dtypes=("float16",), **more):
        row = {"api_name": api, "tensor_view_shapes": shapes, "tensor_dtypes": dtypes} | more
        (case,) = cases_in(format_rows([list(row), map(str, row.values())]))
        return case

    return read


@pytest.mark.parametrize(
    ("api", "shapes", "more", "problem", "batches"),
    [
        ("aclnnMatmul", PLAIN, {"output_tensor_indexes": (2,)}, Problem(8, 24, 48, **HALF), None),
        ("aclnnMm", PLAIN, {"dtypes": ("bf16", "bf16", "fp32")}, Problem(8, 24, 48, "bf16"), None),
        ("aclnnMm", ((8, 24), (8, 48), (48, 24)), {"output_tensor_indexes": 0},
         Problem(8, 24, 48, **HALF), None),
        ("aclnnBatchMatMul", ((3, 8, 8), (3, 8, 8), (3, 8, 8)), {"output_tensor_indexes": (-1,)},
         Problem(8, 8, 8, **HALF), (3, 3)),
        ("aclnnMatmulWeightNz", PLAIN, {"tensor_formats": ("ND", "FRACTAL_NZ", "ND")},
         Problem(8, 24, 48, **HALF, b_format="NZ"), None),
        ("aclnnMatmul", PLAIN, {"tensor_view_strides": ((48, 1), (1, 48), (24, 1))},
         Problem(8, 24, 48, **HALF, trans_b=True), None),
        ("aclnnAddmm", ((24,), *PLAIN), {"attributes": ONES},
         Problem(8, 24, 48, **HALF, bias_dtype="float16"), None),
        ("aclnnAddmm", ((8, 24), *PLAIN), {"attributes": ONES | {"beta": 0}},
         Problem(8, 24, 48, **HALF), None),
        ("aclnnBaddbmm", ((2, 1, 24), (2, 8, 48), (2, 48, 24), (2, 8, 24)), {"attributes": ONES},
         Problem(8, 24, 48, **HALF, bias_dtype="float16"), (2, 2)),
        ("aclnnMv", ((8, 48), (48,), (8,)), {}, Problem(8, 1, 48, **HALF), None),
        ("torch.matmul", ((2, 5, 8, 48), (48, 24)), {}, Problem(8, 24, 48, **HALF), (10, 1)),
        ("torch.matmul", ((48,), (48, 24)), {}, Problem(1, 24, 48, **HALF), None),
        ("torch.nn.functional.linear", ((8, 48), (24, 48), (24,)), {},
         Problem(8, 24, 48, **HALF, bias_dtype="float16", trans_b=True), None),
    ],
    ids=range(13),
)  # fmt: skip
def test_calls(call, api, shapes, more, problem, batches):
    case = call(api, shapes, **more)
    assert (case.problem, case.batches, case.notes) == (problem, batches, ()), case.verdict
    assert execute(case)["status"] == "pass"


def test_ranges_and_limits_follow_the_calls_order(call):
    case = call(
        "torch.addmm",
        ((24,), *PLAIN[:2]),
        input_data_ranges=((5, 6), (0, 1), (-3, 3)),
        precision_tolerances=((0.002, 0.001),),
        absolute_precision=0.5,
    )
    assert [spread.bounds for spread in case.spreads] == [(0, 1), (-3, 3), (5, 6)]
    assert (case.rule, case.notes) == (Rule(0.002, 0.5, 0.001), ("Took alpha and beta as 1.",))


@pytest.mark.parametrize(
    ("api", "shapes", "more", "status", "words"),
    [
        ("aclnnAdd", PLAIN, {}, "skip", "aclnnAdd"),
        ("aclnnQuantMatmulV4", PLAIN, {}, "skip", "not emulated"),
        ("aclnnAddmm", ((8, 24), *PLAIN), {"attributes": ONES}, "skip", "one row"),
        ("aclnnInplaceAddmm", ((8, 24), *PLAIN[:2]), {"output_tensor_indexes": 0}, "skip", "row"),
        ("aclnnAddmm", ((24,), *PLAIN), {"attributes": {"alpha": 2}}, "skip", "alpha of 2"),
        ("aclnnAddmm", ((24,), *PLAIN), {"scalar_data_ranges": ((0, 1),)}, "skip", "drawn"),
        ("aclnnMm", PLAIN, {"dtypes": "fp32", "attributes": {"cubeMathType": 2}}, "skip", "casts"),
        ("aclnnMm", ((8, 48), (24, 48), (8, 24)), {}, "error", "cannot give"),
        ("aclnnMm", PLAIN, {"output_tensor_indexes": (3,)}, "error", "3 tensors"),
        ("aclnnMm", PLAIN[:2], {}, "error", "two matrices"),
        ("torch.mm", ((), ()), {}, "error", "two extents"),
    ],
    ids=range(11),
)
def test_calls_that_cannot_run(call, api, shapes, more, status, words):
    verdict = call(api, shapes, **more).verdict
    assert verdict["status"] == status and words in verdict["message"]


@pytest.mark.parametrize(
    ("attributes", "dtype", "hf32"),
    [
        ({"opImplMode": 64}, "float32", "even"),
        ({"op_impl_mode": "0x40", "enable_hf32": False}, "float32", "even"),
        ({"enable_hf32": True}, "float32", "even"),
        ({"cubeMathType": 1}, "float32", "even"),
        ({"cubeMathType": 3}, "float32", "even"),
        ({"cubeMathType": 0, "opImplMode": 0}, "float32", None),
        ({"opImplMode": 64, "cubeMathType": 2}, "float16", None),
    ],
)
def test_hf32(call, cases_in, attributes, dtype, hf32):
    header = "op_name input_shapes input_dtypes output_shapes output_dtypes attributes"
    row = "mat_mul_v3", PLAIN[:2], dtype, PLAIN[2:], dtype, attributes
    (operator,) = cases_in(format_rows([header.split(), map(str, row)]))
    for case in (operator, call("aclnnMatmul", PLAIN, dtype, attributes=attributes)):
        assert case.hf32 == hf32 and "Ignored" not in str(case.notes)
        assert hf32 is None or "HF32" in case.notes[0]
