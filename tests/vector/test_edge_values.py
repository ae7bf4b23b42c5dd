"""Zeros, infinities and NaNs, where the vendor's tables differ from the usual rules."""

import itertools

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.support import local
from tests.vector.ub import in_ub, result

floats = pytest.mark.parametrize("dtype", ["float16", "float32"])
ORDERED = [-np.inf, -1.0, -0.0, 0.0, 1.0, np.inf]


def texts(values):
    """Which tell the two zeros apart, and make NaNs equal."""
    return [str(float(value)) for value in values]


def padded(values, dtype):
    return np.resize(np.array(values, dtype), 64)


@floats
@pytest.mark.parametrize(("name", "pick"), [("Max", max), ("Min", min)])
def test_extremes_order_the_zeros_and_keep_a_nan(name, pick, dtype):
    values, pairs = [*ORDERED, np.nan], [*itertools.product(range(7), repeat=2)]
    expected = texts(np.nan if 6 in pair else values[pick(pair)] for pair in pairs)
    x, y = (padded([values[at] for at in side], dtype) for side in zip(*pairs, strict=True))
    assert texts(result(lambda x, y: getattr(ac, name)(x, x, y, 49), x, y)[:49]) == expected
    for at, value in enumerate(values):
        got = result(lambda y, value=value: getattr(ac, f"{name}s")(y, y, value, 7), y)
        assert texts(got[:7]) == expected[7 * at : 7 * at + 7]


@floats
@pytest.mark.parametrize(("name", "winner"), [("ReduceMax", 0.0), ("ReduceMin", -0.0)])
@pytest.mark.parametrize("place", [0, 5, 200])
def test_reductions_order_the_zeros(name, winner, place, dtype):
    x = np.full(256, -winner, dtype)
    x[place] = winner
    kind = getattr(ac, dtype)
    best = result(lambda y, x: getattr(ac, name)(y, x, local(64, kind), 256, True), x, x)
    assert texts(best[:1]) == texts([winner]) and best.view(f"u{x.itemsize}")[1] == place


@floats
def test_a_sum_of_negative_zeros_is_one(dtype):
    def body(counted, masked, x):
        ac.ReduceSum(counted, x, local(64, x.dtype), 200)
        ac.ReduceSum(masked, x, local(64, x.dtype), 10, 2, 8)

    counted, masked, _ = in_ub(body, *np.ones((2, 16), dtype), np.full(256, -0.0, dtype))
    assert texts([counted[0], masked[0]]) == ["-0.0"] * 2


@floats
def test_leaky_relu_goes_by_the_sign_bit(dtype):
    x = padded([0.0, -0.0], dtype)
    for slope, expected in ((2, -0.0), (-2, 0.0), (np.inf, np.nan)):
        y = result(lambda x, slope=slope: ac.LeakyRelu(x, x, slope, 2), x)
        assert texts(y[:2]) == texts([0.0, expected])
    assert texts(result(lambda x: ac.Relu(x, x, 2), x)[:2]) == ["0.0"] * 2


@floats
def test_a_product_overflows_before_it_is_added(dtype):
    most = np.finfo(dtype).max
    y = result(
        lambda y, x: ac.MulAddDst(y, x, x, 1), padded([-np.inf], dtype), padded([most], dtype)
    )
    assert np.isnan(y[0])


def test_a_cast_within_float32_drops_the_sign_of_zero():
    y = result(lambda x: ac.Cast(x, x, "CAST_RINT", 2), padded([-0.0, -1.5], "f4"))
    assert texts(y[:2]) == ["0.0", "-2.0"]


def test_add_relu_cast_to_half_saturates_what_is_finite():
    x = padded([1e30, np.inf, np.nan, -np.inf], "f4")
    y = result(lambda y, x: ac.AddReluCast(y, x, x, 4), np.ones(16, "f2"), x)
    assert texts(y[:4]) == texts([65504, np.inf, 0, 0])
