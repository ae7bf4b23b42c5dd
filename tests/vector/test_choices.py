"""Comparisons and selections."""

import operator

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.oracle import assert_same_bits
from tests.support import ignoring, local, raises
from tests.vector.ub import any_bits, in_ub, masked_lanes, numbers, places, result, words

floats = pytest.mark.parametrize("dtype", [np.dtype("f2"), np.dtype("f4")], ids=str)
SAME_BITS, SCALAR, OWN_BITS = ac.SELMODE


def flags(packed):
    return np.unpackbits(packed, bitorder="little").astype(bool)


@floats
@pytest.mark.parametrize("mode", ac.CMPMODE)
def test_comparisons(mode, dtype):
    x, y = (np.rint(numbers(256, dtype, seed)) for seed in (0, 1))
    x[3], holds = np.nan, getattr(operator, mode.name.lower())

    def body(both, one, x, y):
        ac.Compare(both, x, y, mode, 256)
        ac.CompareScalar(one, x, 1, mode, 0, dtype.itemsize, ac.UnaryRepeatParams())

    both, one, *_ = in_ub(body, *np.zeros((2, 32), "u1"), x, y)
    for bits, other in ((both, y), (one, 1)):
        assert (flags(bits) == holds(x, other) & ~np.isnan(x)).all()


def test_a_comparison_follows_its_sources_strides():
    x, y, lanes = numbers(512, "i4"), numbers(16, "i4", 1), masked_lanes(2**64 - 1, 2)
    bits = result(
        lambda *t: ac.Compare(*t, "EQ", 1, 2, (1, 2, 0, 8, 20, 1)), np.zeros(32, "u1"), x, y
    )
    assert (
        flags(bits)[:128] == (x[places("i4", lanes, 2, 20)] == y[places("i4", lanes, 0, 1)])
    ).all()


def test_a_count_that_is_no_whole_repeat_is_an_error_and_drops_its_tail():
    case = lambda *t: ac.Compares(*t, 0, "EQ", 100), np.zeros(32, "u1"), np.zeros(128, "f4")
    with raises("not-on-a2", "the last 36 of its 100"):
        result(*case)
    with ignoring("not-on-a2"):
        bits = result(*case)
    assert flags(bits).sum() == 64


@floats
@pytest.mark.parametrize("mode", ac.SELMODE)
def test_selections(mode, dtype):
    x, y, packed = numbers(1024, dtype), numbers(1024, dtype, 1), any_bits(64, "u1")
    per_repeat, bits = 256 // dtype.itemsize, 0x0FF0_0000_1234_FFFF << 64 * (dtype == "f2") | 1

    def body(counted, masked, x, y, packed):
        other = 7 if mode is SCALAR else y
        ac.Select(counted, packed, x, other, mode, 300)
        ac.Select(masked, packed, x, other, mode, words(bits), 2, (2, 1, 3, 17, 8, 2))

    counted, masked, *_ = in_ub(body, *np.zeros((2, 1024), dtype), x, y, packed)
    picks = np.resize(flags(packed)[: per_repeat if mode is SAME_BITS else None], 512)
    y = np.full_like(y, 7) if mode is SCALAR else y
    assert_same_bits(counted, np.pad(np.where(picks[:300], x[:300], y[:300]), (0, 724)))
    lanes, expected = masked_lanes(bits, 2), np.zeros(1024, dtype)
    to, first, second = (places(dtype, lanes, *each) for each in ((2, 17), (1, 8), (3, 2)))
    expected[to] = np.where([picks[r * per_repeat + at] for r, at in lanes], x[first], y[second])
    assert_same_bits(masked, expected)


def test_the_compare_mask_leads_from_a_comparison_to_a_selection():
    def body(dst, bits, x, y):
        ac.Compare(x, y, "GT", 64, ())
        ac.GetCmpMask(bits)
        ac.Select(dst, x, y, 1, (), selMode=SAME_BITS)

    x, y = numbers(64), numbers(64, seed=1)
    larger, bits, *_ = in_ub(body, x * 0, np.zeros(32, "u1"), x, y)
    assert_same_bits(larger, np.maximum(x, y))
    assert (flags(bits)[:64] == (x > y)).all()


def test_the_compare_mask_holds_a_scalar_or_an_address():
    def body(with_scalar, with_tensor, x, y, packed):
        ac.Duplicate(address := local(8, ac.uint32), packed.GetPhyAddr(), 8)
        ac.PipeBarrier(ac.PIPE_V)
        ac.SetCmpMask(y)
        ac.Select(with_scalar, packed, x, 2, ())
        ac.SetCmpMask(address)
        ac.Select(with_tensor, x, y, 2, (), selMode=OWN_BITS)

    x, y, packed = numbers(128), numbers(128, seed=1), any_bits(32, "u1")
    with_scalar, with_tensor, *_ = in_ub(body, x * 0, x * 0, x, y, packed)
    assert_same_bits(with_scalar, np.where(flags(packed)[:128], x, y[0]))
    assert_same_bits(with_tensor, np.where(flags(packed)[:128], x, y))


def test_padding_passes_through_a_comparison_and_a_selection():
    def run(count):
        def body(dst):
            ac.Duplicate(x := local(64), 1, 10)
            ac.Compares(bits := local(32, ac.uint8), x, 0, "LT", 64)
            ac.Select(dst, bits, x, 5, SCALAR, count)

        return result(body, np.zeros(64, "f4"))

    assert run(10).tolist() == [5] * 10 + [0] * 54
    with raises("unwritten-read"):
        run(17)


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ("bad-dtype", lambda x, bits: ac.Compares(bits, x.ReinterpretCast(ac.int32), 0, "LT", 64)),
        ("bad-dtype", lambda x, bits: ac.Compare(x, x, x, "LT", 64)),
        ("bad-argument", lambda x, bits: ac.Select(x, bits, x, 1.0, OWN_BITS, 64)),
        ("bad-argument", lambda x, bits: ac.Select(x, bits, x, x, SCALAR, 64)),
        ("out-of-bounds", lambda x, bits: ac.Select(x, bits, x, x, OWN_BITS, 512)),
        ("call-order", lambda x, bits: ac.GetCmpMask(bits)),
        ("call-order", lambda x, bits: ac.Select(x, x, x, 1, (), selMode=SAME_BITS)),
    ],
)
def test_bad_choices(code, call):
    with raises(code):
        in_ub(call, np.zeros(512, "f4"), np.zeros(32, "u1"))
