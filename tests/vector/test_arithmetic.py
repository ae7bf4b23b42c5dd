"""The rows of arithmetic, logic and conversion, against NumPy and Python's own integers."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.oracle import assert_same_bits
from tests.support import local, raises, warns
from tests.vector.ub import any_bits, in_ub, numbers, result

N = 96
floats = pytest.mark.parametrize("dtype", ["float16", "float32"])
UNARY = {
    "Ln": np.log,
    "Sqrt": np.sqrt,
    "Rsqrt": lambda x: 1 / np.sqrt(x),
    "Reciprocal": lambda x: 1 / x,
}
OF_THREE = {
    "AddRelu": lambda _, x, y: np.maximum(x + y, 0),
    "SubRelu": lambda _, x, y: np.maximum(x - y, 0),
    "MulAddDst": lambda old, x, y: x * y + old,
    "FusedMulAdd": lambda old, x, y: x * old + y,
    "MulAddRelu": lambda old, x, y: np.maximum(x * old + y, 0),
}
OF_THREE["FusedMulAddRelu"] = OF_THREE["MulAddRelu"]


def called(name, *arrays, rest=()):
    return result(lambda *tensors: getattr(ac, name)(*tensors, *rest, arrays[0].size), *arrays)


@floats
@pytest.mark.parametrize("name", UNARY)
def test_unary(name, dtype):
    x = numbers(N, dtype, 0, 0.01, 900)
    assert_same_bits(called(name, x, x), UNARY[name](x.astype(float)).astype(dtype))


@floats
@pytest.mark.parametrize("name", OF_THREE)
def test_compounds_round_each_step(name, dtype):
    arrays = [numbers(N, dtype, seed) for seed in range(3)]
    assert_same_bits(called(name, *arrays), OF_THREE[name](*arrays))


def test_halves_add_into_floats():
    old, x = numbers(128), numbers(128, "float16", 1)
    expected = (x.astype(float) * float(np.float16(0.1)) + old).astype("f4")
    assert_same_bits(result(lambda *t: ac.Axpy(*t, 0.1, 64, 2, (1, 1, 8, 4)), old, x), expected)


def test_logic():
    x, y = any_bits(N, "u2"), any_bits(N, "u2", 1)
    assert_same_bits(called("And", x, x, y), x & y)
    assert_same_bits(called("Or", x, x, y), x | y)
    assert_same_bits(called("Not", x, x), ~x)
    halved = called("And", x.view("i4"), x.view("i4"), y.view("i4")).view("u2")
    assert halved.tolist() == [*(x & y)[:48], *x[48:]]


@pytest.mark.parametrize("dtype", ["i2", "u2", "i4", "u4"])
@pytest.mark.parametrize("places", [0, 3, 16])
def test_shifts(dtype, places):
    x = any_bits(64, dtype)
    wide, top = x.astype("i8"), 1 << 8 * x.itemsize - 1
    is_signed = dtype[0] == "i"
    left = wide << places & top - 1 | wide & top if is_signed else wide << places
    assert_same_bits(called("ShiftLeft", x, x, rest=[places]), left.astype(dtype))
    assert_same_bits(called("ShiftRight", x, x, rest=[places]), (wide >> places).astype(dtype))
    rounded = result(lambda x: ac.ShiftRight(x, x, places, 64, 1, (), True), x)
    carry = wide >> places - 1 & 1 if is_signed and places else 0
    assert_same_bits(rounded, ((wide >> places) + carry).astype(dtype))


@pytest.mark.parametrize(
    ("name", "source", "target", "function"),
    [
        ("AddReluCast", "f4", "f2", lambda x, y: np.maximum(x + y, 0)),
        ("AddReluCast", "i2", "i1", lambda x, y: np.clip(x + y, 0, 127)),
        ("SubReluCast", "f2", "i1", lambda x, y: np.clip(np.rint(x - y), 0, 127)),
        ("MulCast", "f2", "i1", lambda x, y: np.clip(np.rint(x * y), -128, 127)),
        ("MulCast", "f2", "u1", lambda x, y: np.clip(np.rint(x * y), 0, 255)),
    ],
)
def test_arithmetic_with_a_cast(name, source, target, function):
    x, y = numbers(N, source, 0, -200, 200), numbers(N, source, 1)
    expected = function(x, y).astype(target)
    assert_same_bits(called(name, np.zeros(N, target), x, y), expected)


def test_int32_to_half_takes_the_scale():
    x, y = (numbers(N, "i4", seed, -1e5, 1e5) for seed in (0, 1))
    scale = float(np.float16(0.013))

    def body(cast, dequantised, added, x, y):
        ac.SetDeqScale(0.013)
        ac.Cast(cast, x, "CAST_FLOOR", N)
        ac.CastDeq(dequantised, x, N)
        ac.AddDeqRelu(added, x, y, N)

    cast, dequantised, added, *_ = in_ub(body, *np.zeros((3, N), "f2"), x, y)
    assert_same_bits(cast, (x * scale).astype("f2"))
    assert_same_bits(dequantised, cast)
    assert_same_bits(added, np.maximum((x + y).astype("f4") * np.float32(scale), 0).astype("f2"))


@pytest.mark.parametrize("is_high", [False, True])
@pytest.mark.parametrize("by_lane", [False, True])
def test_int16_to_bytes_fills_half_of_each_block(by_lane, is_high):
    x = numbers(160, "i2", 0, -600, 600)
    scales, offsets = numbers(16, "f4", 1, 0.1, 0.5), numbers(16, "i2", 2, -20, 20)

    def body(dst, x):
        if by_lane:
            ac.SetDeqScale(local(16, ac.uint64), ac.VdeqInfo(scales, offsets, [True] * 16))
        else:
            ac.SetDeqScale(scales[0], offsets[0], True)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.CastDequant(dst, x, 160, isVecDeq=by_lane, halfBlock=is_high)

    lanes, short = slice(16 if by_lane else 1), (scales.view("u4") >> 13 << 13).view("f4")
    expected = np.ones((10, 2, 16), "i1")
    expected[:, int(is_high)] = np.rint(x.reshape(10, 16) * short[lanes] + offsets[lanes]).clip(
        -128, 127
    )
    assert_same_bits(result(body, np.ones(320, "i1"), x), expected.ravel())


def test_a_sign_mode_must_fit_the_target():
    def body(dst, x):
        ac.SetDeqScale(1.0, 0, False)
        ac.CastDequant(dst, x, 16, isVecDeq=False, halfBlock=False)

    x = np.full(16, 200, "i2")
    assert result(body, np.zeros(32, "u1"), x)[:16].tolist() == x.tolist()
    with raises("type-mismatch", "signMode is False"):
        result(body, np.zeros(32, "i1"), x)


def test_int4_goes_in_pairs():
    x = numbers(256, "f2", 0, -10, 10)
    whole = np.floor(x).clip(-8, 7).astype("i1")

    def body(packed, back, x):
        ac.Cast(packed.ReinterpretCast(ac.int4), x, "CAST_FLOOR", 128, 2, (1, 1, 2, 8))
        ac.PipeBarrier(ac.PIPE_V)
        ac.Cast(back, packed.ReinterpretCast(ac.int4), "CAST_NONE", 250)

    packed, back, _ = in_ub(body, np.zeros(128, "i1"), np.zeros(256, "f2"), x)
    assert_same_bits(packed, whole[::2] & 15 | whole[1::2] << 4)
    assert back.tolist() == [*whole[:250], *[0] * 6]


def cast(values, source, target, mode):
    x = np.resize(np.array(values, source), 32)
    return called("Cast", np.zeros(32, target), x, rest=[mode])[: len(values)].tolist()


def test_int64():
    assert cast([-(2**31), 7], "i4", "i8", "CAST_NONE") == [-(2**31), 7]
    assert cast([-(2**40), 2**62, -7], "i8", "i4", "CAST_NONE") == [-(2**31), 2**31 - 1, -7]
    floats = [2.5, -2.5, 2**62, 2**63, -1e30, np.nan]
    assert cast(floats, "f4", "i8", "CAST_ROUND") == [3, -3, 2**62, 2**63 - 1, -(2**63), 0]
    # The last bit alone lifts these off a tie, or off a float32.
    big, unit = [2**60 + 2**36 + 1, -(2**60) - 1, 2**24 + 1], 2**37
    assert cast(big, "i8", "f4", "CAST_RINT") == [2**60 + unit, -(2**60), 2**24]
    assert cast(big, "i8", "f4", "CAST_FLOOR") == [2**60, -(2**60) - unit, 2**24]
    assert cast(big, "i8", "f4", "CAST_CEIL") == [2**60 + unit, -(2**60), 2**24 + 2]


def test_a_mode_that_a_common_pair_lacks_warns():
    with warns("not-on-a2"):
        assert cast([1.5], "f4", "i4", "CAST_NONE") == [2]


@pytest.mark.parametrize("dtype", ["i2", "f2", "i4", "f4"])
def test_indices(dtype):
    zeros = np.zeros(512, dtype)
    assert result(lambda x: ac.CreateVecIndex(x, -3, 300), zeros)[:301].tolist() == [
        *range(-3, 297),
        0,
    ]
    strided, block = (
        result(lambda x: ac.CreateVecIndex(x, 5, 2, 2, 1, 1), zeros),
        32 // zeros.itemsize,
    )
    assert strided[[0, 1, 2, block, block + 1]].tolist() == [5, 6, 0, 5 + 8 * block, 6 + 8 * block]


def test_indices_of_an_integer_type_wrap():
    indices = result(lambda x: ac.CreateVecIndex(x, 32760, 16), np.zeros(16, "i2"))
    assert indices[7:9].tolist() == [32767, -32768]


@pytest.mark.parametrize("by_bits", [False, True])
def test_indices_of_a_float_type_round_as_they_grow(by_bits):
    first, mask = np.float16(0.3), [2**64 - 1] * 2 if by_bits else 128
    blocks = [first + np.arange(128 if by_bits else 16, dtype="f2")]
    while len(blocks) < 8 and not by_bits:
        blocks.append(blocks[-1] + np.float16(16))
    repeats = [np.concatenate(blocks)]
    while len(repeats) < 40:
        repeats.append(repeats[-1] + np.float16(128))
    indices = result(lambda x: ac.CreateVecIndex(x, 0.3, mask, 40, 1, 8), np.zeros(5120, "f2"))
    assert_same_bits(indices, np.concatenate(repeats))


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ("bad-dtype", lambda x: ac.Not(x, x, 8)),
        ("bad-dtype", lambda x: ac.Axpy(x.ReinterpretCast(ac.half), x, 1, 8)),
        ("not-on-a2", lambda x: ac.Cast(x.ReinterpretCast(ac.int64), x, "CAST_NONE", 8)),
        ("bad-dtype", lambda x: ac.Cast(x.ReinterpretCast(ac.int32), x, "CAST_ODD", 8)),
        ("bad-dtype", lambda x: ac.Or(*[x.ReinterpretCast(ac.int32)] * 3, 8, 1, ())),
        ("bad-shape", lambda x: ac.ShiftLeft(*[x.ReinterpretCast(ac.int16)] * 2, 17, 8)),
        ("bad-shape", lambda x: ac.Copy(x, x, 8, 1, (1, 1, 4096, 8))),
        ("bad-shape", lambda x: ac.Cast(local(64, ac.int4), x.ReinterpretCast(ac.half), 1, 7)),
        ("call-order", lambda x: ac.Cast(local(16, ac.half), x.ReinterpretCast(ac.int32), 0, 8)),
    ],
)
def test_bad_calls(code, call):
    with raises(code):
        in_ub(call, np.zeros(64, "f4"))
