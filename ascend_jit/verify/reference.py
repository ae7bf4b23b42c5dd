"""Judging every element of a block against its golden value, or else its sum in float64."""

import itertools

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import int32
from ascend_jit.base.integers import INT32_MAX
from ascend_jit.verify.conversions import quantised, scale_of
from ascend_jit.verify.data import cuts
from ascend_jit.verify.outcome import Comparison, Element
from ascend_jit.verify.sums import Sums
from ascend_jit.verify.tolerance import Rule, mismatched, quantised_limit, rounding_limit

_BLOCK = 1024  # bounds the float64 copies, and how long BLAS keeps Ctrl-C waiting


def judged_exactly(sums: Sums, actual: Array, golden: Array | None, rule: Rule) -> Comparison:
    outcome = Comparison(np.zeros(actual.shape, bool))
    for block in itertools.product(*(cuts(extent, _BLOCK) for extent in actual.shape)):
        wanted = None if golden is None else golden[block].astype(np.float64)
        part = _judged(sums.part(*block), actual[block].astype(np.float64), wanted, rule)
        outcome.add(part, block[0].start, block[1].start)
    return outcome


def _judged(sums: Sums, actual: Array, golden: Array | None, rule: Rule) -> Comparison:
    expected = _expected(sums, rule) if golden is None else golden
    error = np.abs(actual - expected)
    if rule.is_fixed or sums.out is int32:
        limit = rule.limit(expected)
    elif sums.scales is not None:
        spread = _spread(sums) * np.abs(scale_of(sums.scales))
        limit = quantised_limit(sums, expected, spread, golden is not None)
    else:
        limit = rounding_limit(sums, expected, _spread(sums), error)

    outcome = Comparison(mismatched(actual, expected, error, limit, sums.out))
    outcome.has_finite = bool(np.isfinite(error).any())
    outcome.largest_error, outcome.largest_limit = _largest_finite(error), _largest_finite(limit)
    if wrong_count := int(np.count_nonzero(outcome.wrong)):
        outcome.wrong_count = wrong_count
        outcome.stray_nans = int(np.count_nonzero(np.isnan(actual) != np.isnan(expected)))
        ranking = np.where(outcome.wrong, np.nan_to_num(error, nan=np.inf), -1)
        i, j = divmod(int(ranking.argmax()), ranking.shape[1])
        outcome.worst = Element(i, j, float(actual[i, j]), float(expected[i, j]))
    return outcome


def _expected(sums: Sums, rule: Rule) -> Array:
    if sums.scales is not None:  # a split K's shares are quantised alone, and then added
        total = np.zeros((len(sums.a.given), len(sums.b.given)), sums.out.dtype)
        for share in cuts(sums.k, sums.k_share):
            exact = _summed(sums, share)
            total += quantised(exact, sums.scales, sums.out, sums.dtype.is_integer)
        return total.astype(np.float64)
    exact = _summed(sums, slice(0, sums.k))
    # Fixed rules are made for goldens, which have C's type.
    return exact.astype(sums.out.dtype).astype(np.float64) if rule.is_fixed else exact


def _summed(sums: Sums, share: slice) -> Array:
    a, b = sums.a.wide[:, share], sums.b.wide[:, share]
    total = np.zeros((len(a), len(b))) + (0 if share.start else sums.bias)
    for part in cuts(a.shape[1], 2 * _BLOCK):
        total += a[:, part].astype(np.float64) @ b[:, part].astype(np.float64).T
    return np.clip(total, -INT32_MAX - 1, INT32_MAX) if sums.dtype.is_integer else total


def _spread(sums: Sums) -> Array:
    """The root sum square of each sum's finite terms, plus its bias."""
    # The squares of halves and of small integers cannot leave float32's range.
    is_narrow = sums.dtype.is_integer or sums.dtype.name == "float16"
    a, b = sums.a.wide, sums.b.wide
    squares = np.zeros((len(a), len(b)), np.float32 if is_narrow else np.float64)
    for part in cuts(sums.k, 2 * _BLOCK):
        squares += _squared(a[:, part], squares) @ _squared(b[:, part], squares).T
    return np.asarray(np.sqrt(squares) + np.where(np.isfinite(sums.bias), np.abs(sums.bias), 0))


def _squared(values: Array, like: Array) -> Array:
    squares: Array = np.square(values, dtype=like.dtype)
    if not np.isfinite(squares.sum()):
        squares[~np.isfinite(squares)] = 0
    return squares


def _largest_finite(values: Array) -> float:
    largest = values.max()
    if not np.isfinite(largest):
        largest = np.max(values, where=np.isfinite(values), initial=0)
    return float(largest)
