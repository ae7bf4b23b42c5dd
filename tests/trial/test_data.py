"""The data is fixed, and so are the map of mismatches and the order of the ranks' sums."""

import hashlib

import numpy as np
import pytest
from ml_dtypes import bfloat16

import ascend_jit as aj
from ascend_jit.chips.problem import stored_inputs
from ascend_jit.trial.case import Case
from ascend_jit.trial.inputs import inputs_of
from ascend_jit.trial.mismatch import map_of
from ascend_jit.verify.draw import Spread
from ascend_jit.verify.ranks import check_ranks


def drawn_for(problem, **fields):
    return inputs_of(Case("", "", problem, **fields), stored_inputs(problem))


def test_the_data_is_the_same_on_every_machine():
    digest = hashlib.sha256()
    for dtype in ("float16", "bfloat16", "float32", "int8"):
        for spread in (Spread(), Spread((-3, 5), "normal")):
            for array in drawn_for(aj.Problem(17, 33, 65, dtype), spreads=(spread,) * 3):
                digest.update(array.tobytes())
    assert digest.hexdigest()[:16] == "bc04b83a44871810"


def test_the_data_fills_its_range():
    problem = aj.Problem(300, 300, 300, "int8")
    assert np.unique(drawn_for(problem)[0]).tolist() == list(range(-128, 128))
    a, b = drawn_for(aj.Problem(300, 300, 300), spreads=(Spread(), Spread((0, 6), "normal")))
    assert np.float64(a).std() == pytest.approx(3**-0.5, rel=0.01)
    assert (np.float64(b).mean(), np.float64(b).std()) == pytest.approx((3, 1), rel=0.02)


def test_one_wrong_element_shows_on_the_map():
    wrong = np.zeros((130, 4), bool)
    wrong[0, 1] = wrong[129, :] = True
    assert map_of(wrong) == {
        "shape": [130, 4],
        "cell": [3, 1],
        "rows": ["0300", *["0000"] * 42, "9999"],
    }


def test_ranks_may_round_in_their_own_order():
    """In turn these shares add up exactly. Upper half onto lower, as ranks add, they do not."""
    k = 256
    x1s = [np.ones((1, k), bfloat16) for _ in range(4)]
    x2s = [np.full((k, 1), share / k, bfloat16) for share in (128, -128, 0.5, 0.25)]
    ys = aj.matmul_all_reduce(x1s, x2s)
    assert float(ys[0][0, 0]) != 0.75 and check_ranks("all_reduce", ys, x1s, x2s)
    assert not check_ranks("all_reduce", [y + bfloat16(8) for y in ys], x1s, x2s)
