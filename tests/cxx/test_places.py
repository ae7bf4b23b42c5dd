"""Tensors at addresses, in C++."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.cxx.building import library

P = ac.TPosition


@pytest.mark.parametrize(
    ("kernel", "dtype", "expected"),
    [
        (
            "addresses",
            np.int64,
            [P.VECCALC, P.VECIN, 38, 112, 128, P.B2, 512, 64, 8, 40, 12, P.VECIN],
        ),
        ("aliases", np.int32, [1] * 8 + [2] * 8 + [3] * 8),
        ("shapes", np.int64, [64, 3, 10, ac.DataFormat.NZ, 0]),
        (
            "sizes",
            np.uint64,
            [getattr(ac, f"ASC_{name}_SIZE") for name in ("UB", "L1", "L0A", "L0B", "L0C", "BT")],
        ),
    ],
)
def test_a_tensor_lies_where_it_was_put(each_compiler, kernel, dtype, expected):
    out = np.zeros(len(expected), dtype)
    library("places.asc")[kernel][1](out)
    assert out.tolist() == expected
