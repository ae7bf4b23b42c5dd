"""The scalar unit's bit counts and conversions."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.support import raises, run_vector

RANDOM = np.random.default_rng(5)


def test_bit_counts_agree_with_the_numbers_digits():
    drawn = [int(each) >> shift for shift, each in enumerate(RANDOM.integers(-(2**63), 2**63, 64))]
    for number in 0, -1, 1, -(2**63), *drawn:
        digits = f"{number % 2**64:064b}"
        for bit in 0, 1:
            assert ac.GetBitCount(number, countValue=bit) == digits.count(str(bit))
            assert ac.GetSFFValue(number, countValue=bit) == digits[::-1].find(str(bit))
        assert ac.CountLeadingZero(number) == 64 - len(digits.lstrip("0"))
        rest = digits.lstrip(digits[0])
        assert ac.CountBitsCntSameAsSignBit(number) == (63 - len(rest) if rest else -1)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("CAST_RINT", [2, -2, 4, 0]),
        ("CAST_ROUND", [3, -3, 4, 0]),
        ("CAST_FLOOR", [2, -3, 3, -1]),
        ("CAST_CEIL", [3, -2, 4, 0]),
    ],
)
def test_a_float_becomes_an_integer(mode, expected):
    values = 2.5, -2.5, 3.5, -0.25, np.inf, -1e20, np.nan
    results = [ac.ScalarCast(value, ac.int32, mode) for value in values]
    assert results == [*expected, 2**31 - 1, -(2**31), 0]


def test_an_inexact_half_is_the_odd_neighbour():
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float64)
    for value in 0, 1, 1e-9, 1e9, *np.exp(RANDOM.uniform(-18, 12, 200)).astype(np.float32).tolist():
        below = np.searchsorted(halves, value, "right") - 1
        expected = halves[below if halves[below] == value else below | 1]
        assert ac.ScalarCast(-value, ac.half, "CAST_ODD") == -expected


def test_bfloat16_rounds_ties_to_even():
    assert [ac.ToFloat(ac.ToBfloat16(value)) for value in (257, 259, 257.5)] == [256, 260, 258]


def test_an_access_may_pass_the_cache_by():
    def body(data):
        ac.DataCacheCleanAndInvalid(data, entireType=ac.CacheLine.SINGLE_CACHE_LINE)
        value = ac.ReadGmByPassDCache(data.GetPhyAddr(1), ac.int16)
        ac.WriteGmByPassDCache(data.GetPhyAddr(), value - 1, ac.int16)

    run_vector(body, data := np.array([0, -7], np.int16))
    assert data.tolist() == [-8, -7]


@pytest.mark.parametrize(
    ("code", "body"),
    [
        ("bad-dtype", lambda _: ac.ScalarCast(1.0, ac.half, "CAST_RINT")),
        ("bad-argument", lambda _: ac.GetBitCount(1, countValue=2)),
        ("bad-dtype", lambda data: ac.ReadGmByPassDCache(data.GetPhyAddr(), ac.float32)),
        ("bad-argument", lambda data: ac.DataCacheCleanAndInvalid(data, entireType=0, dcciDst=3)),
    ],
)
def test_what_the_chip_lacks_is_refused(code, body):
    with raises(code):
        run_vector(body, np.zeros(1, np.float32))


@pytest.mark.parametrize(
    ("name", "reason"), [("TensorTrait", "only C++"), ("MC2_BUFFER_LOCATION", "ascend_jit.mc2")]
)
def test_a_name_that_is_elsewhere_says_where(name, reason):
    with raises("unsupported", reason):
        getattr(ac, name)
