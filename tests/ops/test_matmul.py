import copy
import pickle

import ml_dtypes
import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import host
from tests.oracle import exact, small
from tests.support import hand_tiling, raises

A, B = small((37, 50), seed=1), small((50, 41), seed=2)


@pytest.mark.parametrize(
    "view",
    [
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x.astype(">f2"),
        lambda x: np.frombuffer(b"\0" + x.tobytes(), np.float16, offset=1).reshape(x.shape),
    ],
)
@pytest.mark.parametrize("tiling", [None, hand_tiling(37, 41, 50)])
def test_any_memory_layout_is_read_properly(view, tiling):
    np.testing.assert_array_equal(aj.matmul(view(A), view(B), tiling=tiling), exact(A, B))


def test_nz_operands_take_their_extents_from_the_other_or_from_shape():
    padded = aj.matmul(A, aj.nd_to_nz(B))
    np.testing.assert_array_equal(padded, np.pad(exact(A, B), [(0, 0), (0, 7)]))
    trimmed = aj.matmul(aj.nd_to_nz(A), aj.nd_to_nz(B), shape=(37, 41, 50))
    np.testing.assert_array_equal(trimmed, exact(A, B))


def test_torch_tensors_go_in_and_come_out():
    torch = pytest.importorskip("torch")
    a, b = (torch.from_numpy(x).bfloat16().requires_grad_() for x in (A, B))
    c = aj.matmul(a, b, out_dtype=torch.bfloat16)
    assert torch.equal(c, torch.from_numpy(exact(A, B)).bfloat16())
    with raises("bad-array", "meta"):
        aj.matmul(a.to("meta"), b)


@pytest.mark.parametrize(
    ("code", "fragment", "arguments", "options"),
    [
        ("bad-shape", "trans_b=True", (A, A), {}),
        ("bad-shape", "(50,)", (A[0], B), {}),
        ("bad-shape", "M is 0", (A[:0], B), {}),
        ("bad-shape", "(41,)", (A, B, np.zeros(40, np.float32)), {}),
        ("bad-shape", "Check `shape`", (A, B), {"shape": (37, 41, 64)}),
        ("bad-dtype", "float64", (A.astype(float), B.astype(float)), {}),
        ("bad-dtype", "convert one", (A, B.astype(np.float32)), {}),
        ("bad-dtype", "not int32", (A, B), {"out_dtype": "int32"}),
        ("bad-dtype", "not bfloat16", (A, B, np.zeros(41, ml_dtypes.bfloat16)), {}),
        ("bad-dtype", "950", (A.astype(ml_dtypes.float8_e5m2), B), {}),
        ("bad-array", "list", ([[1]], B), {}),
        ("bad-argument", "trans_a", (A, B), {"trans_a": "false"}),
        ("bad-format", "ZZ", (A, B), {"c_format": "ZZ"}),
        ("unknown-soc", "Ascend910B1", (A, B), {"soc": "H100"}),
        ("unsupported", "950", (A, B), {"soc": "Ascend950PR"}),
        ("illegal-tiling", "37", (A, B), {"tiling": hand_tiling(36, 41, 50)}),
        ("illegal-tiling", "never filled", (A, B), {"tiling": host.TCubeTiling()}),
    ],
)
def test_bad_arguments_are_explained(code, fragment, arguments, options):
    with raises(code, fragment):
        aj.matmul(*arguments, **options)


def test_a_result_too_large_for_memory_is_refused():
    column = np.zeros((2**24, 1), np.float16)
    with raises("out-of-memory", "GiB"):
        aj.matmul(column, column, trans_b=True)


@pytest.mark.parametrize("spelling", ["fp16", "HALF", "DT_FLOAT16", np.float16, host.DataType(1)])
def test_problems_are_equal_however_they_are_spelled(spelling):
    problem = aj.Problem(np.int64(1), 2, 3, spelling, a_format="fractal_nz", soc="910b1")
    assert problem == aj.Problem(1, 2, 3, "float16", "float32", a_format="NZ")
    assert copy.deepcopy(problem) == problem


def test_errors_survive_a_trip_between_processes():
    error = pickle.loads(pickle.dumps(aj.KernelError("some-code", "Some text.")))
    assert (error.code, str(error)) == ("some-code", "[some-code] Some text.")
