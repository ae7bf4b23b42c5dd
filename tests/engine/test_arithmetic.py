"""The engine's values, bit for bit. test_variants.py runs this file under each instruction set."""

import itertools
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_jit as aj
from tests import oracle
from tests.oracle import TYPES, assert_same_bits, draw
from tests.support import hand_tiling, warns

COMBINATIONS = [
    *itertools.product(["float16", "float32"], [None, "float32", "float16"], list(TYPES)[:3]),
    *itertools.product(["bfloat16"], [None, "float32"], list(TYPES)[:3]),
    ("bfloat16", "float16", "float32"),
    *[("int8", None, "int32"), ("int8", "int32", "int32")] * 4,
]


@settings(max_examples=250)
@given(
    shape=st.tuples(
        st.integers(1, 9) | st.integers(1, 90),
        st.integers(1, 90),
        st.integers(1, 80) | st.just(601),
    ),
    types=st.sampled_from(COMBINATIONS),
    transposes=st.tuples(st.booleans(), st.booleans()),
    layouts=st.tuples(*[st.sampled_from(["ND", "NZ"])] * 2),
    c_format=st.sampled_from(["ND", "NZ", "ND_ALIGN"]),
    base=st.tuples(*[st.sampled_from([16, 32, 48, 96])] * 2, st.sampled_from([32, 64])),
    order=st.integers(0, 1),
    group=st.integers(1, 3),
    is_split=st.booleans(),
)
def test_any_product_follows_the_contract(
    shape, types, transposes, layouts, c_format, base, order, group, is_split
):
    (m, n, k), (dtype, bias_dtype, out_dtype) = shape, types
    a, b = draw((m, k), dtype, 1), draw((k, n), dtype, 2)
    bias = bias_dtype and draw(n, bias_dtype, 3)
    share = (min(m, 32), min(n, 64), k) if is_split else shape
    fields = {
        "isBias": int(bool(bias_dtype)),
        "iterateOrder": order,
        "stepM": group,
        "stepN": group,
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\[nz-result-unaligned\]")
        c = aj.matmul(
            *map(oracle.as_input, (a, b), transposes, layouts),
            bias,
            out_dtype=out_dtype,
            trans_a=transposes[0],
            trans_b=transposes[1],
            tiling=hand_tiling(m, n, k, share, base, **fields),
            c_format=c_format,
            shape=shape,
        )
    assert_same_bits(c, oracle.as_result(oracle.product(a, b, bias, out_dtype), c_format))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "int8"])
@pytest.mark.parametrize("layout", ["ND", "NZ"])
@pytest.mark.parametrize("m", [1, 3, 8])
def test_thin_products_read_b_in_place_and_give_the_same_bits(m, layout, dtype):
    a, b = draw((m, 1100), dtype, 1), draw((1100, 150), dtype, 2)
    tiling = hand_tiling(m, 150, 1100, base=(16, 64, 32))
    expected = oracle.product(a, b)
    for transposed in (False, True):
        stored = oracle.as_input(b, transposed, layout)
        c = aj.matmul(a, stored, trans_b=transposed, tiling=tiling, shape=(m, 150, 1100))
        assert_same_bits(c, expected)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("transposed", [False, True])
def test_every_16_bit_pattern_widens_exactly(dtype, transposed):
    values = np.arange(2**16, dtype=np.uint16).view(TYPES[dtype]).reshape(1, -1)
    one, zeros = np.ones((1, 1), TYPES[dtype]), np.full(2**16, -0.0, np.float32)
    c = aj.matmul(one, oracle.as_input(values, transposed), zeros, trans_b=transposed)
    with np.errstate(invalid="ignore"):  # signalling NaNs
        assert_same_bits(c, values.astype(np.float32))


@pytest.mark.parametrize("out_dtype", ["float16", "bfloat16"])
def test_casts_round_to_nearest_even_at_every_boundary(out_dtype):
    with np.errstate(all="ignore"):
        steps = np.arange(2**16, dtype=np.uint16).view(TYPES[out_dtype]).astype(np.float64)
        ties = ((steps[:-1] + steps[1:]) / 2).astype(np.float32)
        ends = np.float32([65519.996, 65520, 3.3961773e38, 3.3961775e38, 1e-45, -0.0, 3.4e38])
        near = [np.nextafter(ties, np.float32(side)) for side in (-np.inf, np.inf)]
        values = np.concatenate([ties, *near, ends])
        expected = values.astype(TYPES[out_dtype])
    one, zeros = np.ones((1, 1), np.float32), np.full(values.size, -0.0, np.float32)
    with warns("cast-overflow"):
        c = aj.matmul(one, values[None], zeros, out_dtype=out_dtype)
    assert_same_bits(c[0], expected)


def test_the_largest_half_and_a_true_infinity_are_no_overflow():
    c = aj.matmul(np.float32([[1]]), np.float32([[65519.996, np.inf]]), out_dtype="float16")
    assert c.tolist() == [[65504, np.inf]]


def test_the_bias_is_the_first_term_of_the_sum():
    ones = np.ones((1, 4), np.float16)
    assert aj.matmul(ones, ones.T, np.float32([2**24])).item() == 2**24  # each 1 is rounded away


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_infinities_and_nans_follow_ieee_and_stay_out_of_the_padding(dtype):
    a, b = draw((19, 21), dtype, 1), draw((21, 13), dtype, 2)
    a[3, 20], a[4, 0], a[18, 5], b[20, 2], b[7, 12] = np.inf, np.nan, -np.inf, 0, np.inf
    c = aj.matmul(a, b, c_format="ND_ALIGN")
    assert_same_bits(c, oracle.to_nd_align(oracle.product(a, b)))
    assert set(c[np.isnan(c)].view(np.uint32)) == {0x7FC00000}


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_subnormal_products_are_kept(dtype):
    a, b = (draw((17, 17), "float32", seed) * np.float32(2.0**-70) for seed in (1, 2))
    a, b = a.astype(TYPES[dtype]), b.astype(TYPES[dtype])
    expected = oracle.product(a, b)
    assert 0 < np.abs(expected).max() < 2.0**-126
    assert_same_bits(aj.matmul(a, b), expected)


def test_int8_extremes_are_exact():
    a, b = np.full((17, 999), -128, np.int8), np.full((999, 33), -128, np.int8)
    b[:, 1] = 127
    assert_same_bits(aj.matmul(a, b), oracle.product(a, b))


def test_an_int32_sum_saturates_once_at_the_end():
    k = 300_000
    a, b = np.full((1, k), -128, np.int8), np.full((k, 3), -128, np.int8)
    b[:, 1] = 127
    b[k // 2 :, 2] = 127  # passes the limit on the way, and comes back
    with warns("int32-saturated"):
        c = aj.matmul(a, b)
    assert c.tolist() == [[2**31 - 1, -(2**31), 128 * k // 2]]


def test_a_large_bias_saturates_too():
    bias = np.int32([2**31 - 2, -(2**31), 2**31 - 1])
    with warns("int32-saturated"):
        c = aj.matmul(np.int8([[1]]), np.int8([[5, -5, -5]]), bias)
    assert c.tolist() == [[2**31 - 1, -(2**31), 2**31 - 6]]


@pytest.mark.parametrize("out_dtype", list(TYPES)[:3])
def test_split_k_adds_in_core_order_in_the_type_of_c(out_dtype):
    a, b = draw((20, 150), "float16", 1), draw((150, 37), "float16", 2)
    expected = np.zeros((20, 37), TYPES[out_dtype])
    for k in range(0, 150, 32):
        expected += oracle.product(a[:, k : k + 32], b[k : k + 32], None, out_dtype)
    tiling = hand_tiling(20, 37, 150, share=(16, 37, 32))
    assert_same_bits(aj.matmul(a, b, out_dtype=out_dtype, tiling=tiling), expected)


def test_split_k_adds_integers_and_one_bias():
    a, b, bias = draw((20, 150), "int8", 1), draw((150, 37), "int8", 2), draw(37, "int32")
    tiling = hand_tiling(20, 37, 150, share=(20, 37, 64), isBias=1)
    assert_same_bits(aj.matmul(a, b, bias, tiling=tiling), oracle.product(a, b, bias))
