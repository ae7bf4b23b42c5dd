"""Real tilings run right. Set ASCEND_JIT_FULL_SWEEP=1 to include the large ones (minutes)."""

import csv
import os

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import host
from tests import oracle
from tests.support import raises

LARGEST = float("inf") if os.environ.get("ASCEND_JIT_FULL_SWEEP") else 2**32


def problem_and_tiling(row):
    problem = aj.Problem(
        *(int(row[axis]) for axis in "MNK"),
        row["a_dtype"],
        row["c_dtype"],
        row["bias_dtype"] or None,
        *(row[flag] == "1" for flag in ("trans_a", "trans_b")),
        *(row[f"{name}_format"] for name in "abc"),
        row["soc"],
    )
    return problem, host.TCubeTiling(
        **{name: int(row[name]) for name in host.TCubeTiling().to_dict()}
    )


def starts_mid_fractal(p, t):
    c0 = 64 if p.dtype == "int4" else 32 // np.dtype(oracle.TYPES[p.dtype]).itemsize
    m, n, k = (t.singleCoreM, p.m), (t.singleCoreN, p.n), (t.singleCoreK, p.k)
    operands = [
        (p.a_format, (k, m) if p.trans_a else (m, k), c0),
        (p.b_format, (n, k) if p.trans_b else (k, n), c0),
        (p.c_format, (m, n), 16),
    ]
    return any(
        layout == "NZ" and share < whole and share % multiple
        for layout, axes, width in operands
        for (share, whole), multiple in zip(axes, (16, width), strict=True)
    )


def check(p, tiling):
    """Multiply, and compare the first and last row and column of every core's share."""
    a, b = oracle.small((p.m, p.k), p.dtype, 1), oracle.small((p.k, p.n), p.dtype, 2)
    bias = p.bias_dtype and oracle.small(p.n, p.bias_dtype, 3)
    stored = [
        aj.nd_to_nz(matrix) if layout == "NZ" else matrix
        for matrix, layout in (
            (a.T if p.trans_a else a, p.a_format),
            (b.T if p.trans_b else b, p.b_format),
        )
    ]
    options = {
        name: getattr(p, name) for name in ("out_dtype", "trans_a", "trans_b", "soc", "c_format")
    }
    scale = 0.25 if "int" in p.dtype and p.out_dtype == "float16" else None
    c = aj.matmul(*stored, bias, scale=scale, tiling=tiling, shape=(p.m, p.n, p.k), **options)
    c = aj.nz_to_nd(c, (p.m, p.n)) if p.c_format == "NZ" else c
    bias = np.zeros(p.n) if bias is None else bias

    def edges(extent, share):
        starts = np.arange(0, extent, share)
        return np.unique([*starts, *(starts - 1) % extent])

    rows, columns = edges(p.m, tiling.singleCoreM), edges(p.n, tiling.singleCoreN)
    for down, across in ((rows, slice(None)), (slice(None), columns)):
        expected = a[down].astype(np.float32) @ b[:, across].astype(np.float32) + bias[across]
        np.testing.assert_array_equal(
            c[down, across], (expected * (scale or 1)).astype(c.dtype), str(p)
        )


@pytest.mark.filterwarnings("ignore:.*int4-mid-byte")
def test_every_accepted_tiling_runs_right_or_is_diagnosed(shared):
    ran = diagnosed = 0
    with open(shared / "data/vendor_tilings.csv") as table:
        for row in csv.DictReader(table):
            if row["status"] != "0":
                continue
            problem, tiling = problem_and_tiling(row)
            if max(problem.m, 256) * problem.n * problem.k > LARGEST:
                continue
            if starts_mid_fractal(problem, tiling):
                with raises("nz-mid-fractal"):
                    check(problem, tiling)
                diagnosed += 1
            else:
                check(problem, tiling)
                ran += 1
    print(f"{ran} ran right and {diagnosed} were diagnosed")
    assert ran > 100
    assert diagnosed > 0
