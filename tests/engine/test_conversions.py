"""int4, HF32, quantised output and atomics, bit for bit. Also run under each instruction set."""

import warnings
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_jit as aj
from tests import oracle
from tests.oracle import assert_same_bits, draw, exact, small
from tests.support import gm_type, hand_tiling, raises, run_body, warns


def through_the_cube(bits, **options):
    values = np.uint32(bits).view(np.float32)[None]
    zeros = np.full(values.size, -0.0, np.float32)
    return aj.matmul(np.ones((1, 1), np.float32), values, zeros, **options)[0].view(np.uint32)


@pytest.mark.parametrize(
    ("mode", "tie"), [(True, 0x3F800000), ("even", 0x3F800000), ("away", 0x3F801000)]
)
def test_hf32_vectors(mode, tie):
    given = [0x3F800800, 0xBF800800, 0x3F801800, 0x3FFFFFFF, 0x7F800001, 0x7FFFFFFF, 0x7F7FFFFF]
    expected = [tie, tie | 2**31, 0x3F802000, 0x40000000, 0x7FC00000, 0x7FC00000, 0x7F800000]
    assert through_the_cube(given, hf32=mode).tolist() == expected


@pytest.mark.parametrize("transposed", [False, True])
def test_hf32_rounds_both_operands_and_not_the_sum(transposed):
    a, b = draw((37, 300), "float32", 1), draw((300, 50), "float32", 2)
    rounded = [((x.view(np.uint32) + 0x800) & 0xFFFFF000).view(np.float32) for x in (a, b)]
    stored = [oracle.as_input(x, transposed) for x in (a, b)]
    c = aj.matmul(*stored, trans_a=transposed, trans_b=transposed, hf32="away")
    assert_same_bits(c, oracle.product(*rounded))


def requantised(sums, **options):
    """int32 values, entered as a bias, and quantised."""
    zeros = np.zeros((1, len(sums)), np.int8)
    return aj.matmul(zeros[:, :1], zeros, np.int32(sums), **options)[0].tolist()


def test_quantisation_vectors():
    assert aj.pack_quant(0.1) == 0x40003DCCC000
    assert aj.pack_quant(0.5, -3) == 0x7FA03F000000
    assert requantised([1003, 700000, -700000], out_dtype="half", scale=0.1) == [
        100.25,
        65504,
        -65504,
    ]
    assert requantised([5, 7, 1000], out_dtype="int8", scale=0.5, offset=-3) == [-1, 1, 127]
    assert requantised([1000, -1000], out_dtype="int8", scale=1, offset=-200) == [55, -128]
    shifted = aj.pack_quant(1.0, shift=4)
    assert requantised([33, -33, 2**30], out_dtype="half", scale=shifted) == [2, -3, 32768]
    with warns("quant-unsigned"):
        unsigned = aj.pack_quant(1.0, signed=False)
        assert requantised([-5, 200, 999], out_dtype="int8", scale=unsigned) == [0, -56, -1]


def level(total, scale, offset):
    """One 8-bit result, in exact arithmetic apart from the float32 product."""
    cut = (np.float32(scale).view(np.uint32) & np.uint32(0xFFFFE000)).view(np.float32)
    scaled = round(Fraction(float(np.float32(total) * cut)))
    return max(-128, min(max(-256, min(scaled, 255)) + offset, 127))


@settings(max_examples=40)
@given(
    shape=st.tuples(st.integers(1, 40), st.integers(1, 100), st.integers(1, 70)),
    dtype=st.sampled_from(["int8", "float16", "bfloat16"]),
    c_format=st.sampled_from(["ND", "NZ", "ND_ALIGN"]),
)
def test_each_column_gets_its_own_scale_and_offset(shape, dtype, c_format):
    m, n, k = shape
    a, b, rng = draw((m, k), dtype, 1), draw((k, n), dtype, 2), np.random.default_rng(3)
    scales, offsets = rng.normal(0, 0.01 if dtype == "int8" else 20, n), rng.integers(-99, 99, n)
    expected = np.vectorize(level, [np.int8])(oracle.product(a, b), scales, offsets.astype(object))
    options = {"scale": scales, "offset": offsets, "c_format": c_format}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\[nz-result-unaligned\]")
        tiling = hand_tiling(m, n, k, (m, min(n, 64), k), (16, 32, 32))
        c = aj.matmul(a, b, out_dtype="int8", tiling=tiling, **options)
    assert_same_bits(
        c, oracle.to_nz(expected) if c_format == "NZ" else oracle.as_result(expected, c_format)
    )


@settings(max_examples=60)
@given(
    shape=st.tuples(
        st.integers(1, 40),
        st.integers(1, 80).map(lambda n: 2 * n),
        st.sampled_from([2, 30, 64, 66, 600]),
    ),
    trans_b=st.booleans(),
    is_nz=st.booleans(),
    share_n=st.sampled_from([64, 128, 27]),
)
def test_int4_is_exact_in_every_layout(shape, trans_b, is_nz, share_n):
    (m, n, k), rng = shape, np.random.default_rng(0)
    a, b = rng.integers(-8, 8, (m, k), np.int8), rng.integers(-8, 8, (k, n), np.int8)
    stored = [a, oracle.as_input(b, trans_b)]
    stored = [
        (oracle.to_nz(x, 64) if is_nz else np.asfortranarray(x)).astype(ml_dtypes.int4)
        for x in stored
    ]
    share = (m, min(n, 64 if is_nz else share_n), k)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\[int4-mid-byte\]")
        for tiling in (hand_tiling(m, n, k, share, (16, 64, 64)), None):
            c = aj.matmul(*stored, trans_b=trans_b, shape=shape, tiling=tiling)
            assert_same_bits(c, oracle.product(a, b))


def test_int4_packs_the_even_index_low():
    assert aj.pack_int4(np.int8([1, -2, -8, 7])).tolist() == [0xE1, 0x78]
    assert aj.unpack_int4(np.uint8([0xE1, 0x78])).astype(int).tolist() == [1, -2, -8, 7]
    with raises("bad-dtype", "-8 to 7"):
        aj.pack_int4(np.int8([8, 0]))


def merge(new, old, mode, dtype):
    """Atomically merge a row of values, entered as a bias, into another."""
    c, inputs = np.array(old, dtype), "int8" if "int" in dtype else "float16"
    sums = "int32" if "int" in dtype else "float32"

    def body(mm, a, b, bias, c):
        if dtype == "int8":
            mm.SetQuantScalar(aj.pack_quant(1))
        mm.SetTensorA(a)
        mm.SetTensorB(b)
        mm.SetBias(bias)
        mm.IterateAll(c, mode)

    arrays = -np.ones(1, inputs), np.zeros(len(c), inputs), np.array(new, sums), c
    types = [gm_type(kind) for kind in (inputs, inputs, dtype, sums)]
    run_body(body, hand_tiling(1, len(c), 1, isBias=1), *arrays, types=types)
    return c


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_atomic_max_and_min_propagate_nan_and_order_the_zeros(dtype):
    new, old = [1, -3, 0.0, -0.0, np.nan, 5, -np.inf] * 3, [2, -4, -0.0, 0.0, 1, np.nan, 0] * 3
    largest, smallest = (
        [2, -3, 0, 0, np.nan, np.nan, 0],
        [1, -4, -0.0, -0.0, np.nan, np.nan, -np.inf],
    )
    assert_same_bits(merge(new, old, 2, dtype), np.array(largest * 3, dtype))
    assert_same_bits(merge(new, old, 3, dtype), np.array(smallest * 3, dtype))


@pytest.mark.parametrize("dtype", ["int32", "int8"])
def test_integer_atomics(dtype):
    new, old = [100, -100, 3] * 7, [100, 5, -7] * 7
    assert merge(new, old, 2, dtype).tolist() == [100, 5, 3] * 7
    assert merge(new, old, 3, dtype).tolist() == [100, -100, -7] * 7
    assert merge(new[1:3], old[1:3], 1, dtype).tolist() == [-95, -4]
    with warns("int32-saturated"):
        assert merge([100], [np.iinfo(dtype).max - 1], 1, dtype) == np.iinfo(dtype).max


@pytest.mark.parametrize(
    ("code", "fragment", "dtype", "options"),
    [
        ("bad-quant", "give a scale", "int8", {"out_dtype": "half"}),
        ("bad-quant", "drop the scale", "int8", {"scale": 1}),
        ("bad-quant", "N = 4", "int8", {"out_dtype": "half", "scale": [1, 2]}),
        ("bad-quant", "subnormal", "int8", {"out_dtype": "half", "scale": 1e-40}),
        ("bad-quant", "inf", "int8", {"out_dtype": "half", "scale": np.uint64(0x7F800000)}),
        ("bad-quant", "-256 to 255", "int8", {"out_dtype": "int8", "scale": 1, "offset": 256}),
        ("bad-quant", "int8 result", "int8", {"out_dtype": "half", "scale": 1, "offset": 1}),
        ("bad-quant", "(4, 1)", "int8", {"out_dtype": "half", "scale": np.ones((4, 1))}),
        ("bad-quant", "subnormal", "int8", {"out_dtype": "half", "scale": 1e-50}),
        ("bad-quant", "np.uint64", "int8", {"out_dtype": "half", "scale": 0x40003F000000}),
        ("bad-dtype", "HF32", "float16", {"hf32": True}),
        ("bad-argument", "away", "float32", {"hf32": "up"}),
        ("bad-shape", "transposed", "int4", {"trans_a": True}),
    ],
)
def test_options_that_do_not_fit_the_types_are_refused(code, fragment, dtype, options):
    x = small((4, 4), "int8").astype(dtype)
    with raises(code, fragment):
        aj.matmul(x, x, **options)


def test_dequantised_halves():
    a, b = draw((20, 50), "int8", 1), draw((50, 40), "int8", 2)
    scales = 2.0 ** -np.arange(40).clip(0, 30)
    expected = (exact(a, b) * scales).clip(-65504, 65504).astype(np.float16)
    assert_same_bits(aj.matmul(a, b, out_dtype="half", scale=scales), expected)
