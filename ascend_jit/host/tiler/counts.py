"""Counts of fractals, and the ways to cut them evenly."""

from bisect import bisect_right
from functools import lru_cache
from math import isqrt

from ascend_jit.base.integers import FRACTAL, ceil_div
from ascend_jit.host.tiler.request import Extents

_LONGEST_SIDE = 64  # fractals that a double-buffered L0A or L0B holds


def in_fractals(extents: Extents, c0: int) -> Extents:
    """A fractal spans 16 elements along M and N, and `c0` along K."""
    m, n, k = extents
    return Extents(ceil_div(m, FRACTAL), ceil_div(n, FRACTAL), ceil_div(k, c0))


@lru_cache(maxsize=1024)
def divisors(number: int) -> tuple[int, ...]:
    """In ascending order."""
    small = [factor for factor in range(1, isqrt(number) + 1) if number % factor == 0]
    return tuple(sorted({*small, *(number // factor for factor in small)}))


def largest_divisor(number: int, most: int) -> int:
    """The largest up to `most`, but at least 1."""
    return divisors(number)[bisect_right(divisors(number), max(most, 1)) - 1]


def power_of_two_within(count: int) -> int:
    return 1 << (count.bit_length() - 1)


def round_count(count: int) -> int:
    """The power of two that stands in for `count`. A short axis stands for itself."""
    return count if count < 16 else 1 << (count - 1).bit_length()


@lru_cache(maxsize=1024)
def workable_share(count: int, parts: int) -> int:
    """One of `parts` shares of `count` fractals, grown until blocks of several sizes divide it.

    It never outgrows the same share of the round count.
    """
    share, most = ceil_div(count, parts), ceil_div(round_count(count), parts)
    while share < most and not _divides_well(share):
        share += 1
    return share


def _divides_well(count: int) -> bool:
    """Whether a block can divide `count`, and still be cut smaller in more than one way."""
    ways_for_l0 = _most_ways(count, 1, _LONGEST_SIDE)
    if count <= 2 * _LONGEST_SIDE:
        return count <= 8 or ways_for_l0 > 2
    ways_for_l1 = _most_ways(count, _LONGEST_SIDE + 1, 2 * _LONGEST_SIDE)
    return ways_for_l0 > 2 and ways_for_l0 + ways_for_l1 > 4


def _most_ways(count: int, least: int, most: int) -> int:
    """The most divisors that any divisor of `count` in this range has."""
    sides = [side for side in divisors(count) if least <= side <= most]
    return max([len(divisors(side)) for side in sides], default=0)
