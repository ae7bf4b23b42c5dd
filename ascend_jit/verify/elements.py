"""Comparing any tensor with its expected values, where no sum is known to bound the rounding."""

import math

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType
from ascend_jit.verify.data import cuts
from ascend_jit.verify.tolerance import Rule, mismatched

# A few last places of the 16-bit types, and what a long sum loses in the wider ones.
_USUAL_RTOL = {"float16": 2.0**-9, "bfloat16": 2.0**-6, "float32": 2.0**-14, "float64": 2.0**-40}
_SMALLEST = {"float16": 2.0**-24}
_LARGE = 0.9  # a quantile
_MASKING = 4096  # masks use -10,000 and beyond
_CHUNK = 2**18


def rule_for(rule: Rule, dtype: DType, expected: Array, ranks: int) -> Rule:
    """A fixed rule. Integers are exact, and floats get the type's limits, unless it has its own."""
    if dtype.is_integer or (rule.rtol is not None and rule.atol is not None):
        return rule
    usual = _USUAL_RTOL[dtype.name] * math.sqrt(ranks)  # each rank's part may be rounded
    rtol = usual if rule.rtol is None else rule.rtol
    atol = max(rtol * _typical(_magnitudes(expected)), _SMALLEST.get(dtype.name, 0) * bool(rtol))
    return Rule(rtol, atol if rule.atol is None else rule.atol, rule.allowed_share)


def _magnitudes(expected: Array) -> Array:
    """Of a sample of the finite values other than 0."""
    sizes = np.abs(expected.reshape(-1)[:: expected.size // _CHUNK | 1].astype(np.float64))
    kept: Array = sizes[np.isfinite(sizes) & (sizes > 0)]
    return kept


def _typical(sizes: Array) -> float:
    """A sum that cancels keeps its terms' error, so the absolute limit follows the larger values.

    The median would not do: an activation shrinks half of them, and leaves the rest their errors.
    Nor do a mask's values count, which are huge, alike, and far from all the others.
    """
    large = float(np.quantile(sizes, _LARGE, method="higher")) if sizes.size else 0.0
    rest = sizes[sizes < large / 4]
    if large >= _MASKING and rest.size and rest.max() < large / 100:
        return _typical(rest)
    return large


def share_below(expected: Array, atol: float) -> float:
    """Of the values other than 0, the share for which a result of 0 would pass."""
    sizes = _magnitudes(expected)
    return np.count_nonzero(sizes <= atol) / max(sizes.size, 1)


def differing(actual: Array, expected: Array, rule: Rule, dtype: DType) -> Array:
    """A flag for each element. `rule` is from `rule_for`."""
    ours, theirs = actual.reshape(-1), expected.reshape(-1)
    wrong = np.empty(ours.size, bool)
    is_exact = not rule.is_fixed and ours.dtype.kind in "iu" and theirs.dtype.kind in "iu"
    for part in cuts(ours.size, _CHUNK):
        if is_exact:  # float64 would lose the low bits of a 64-bit integer
            wrong[part] = ours[part] != theirs[part]
            continue
        with np.errstate(all="ignore"):
            left, right = ours[part].astype(np.float64), theirs[part].astype(np.float64)
            error, limit = np.abs(left - right), rule.limit(right)
            wrong[part] = mismatched(left, right, error, limit, dtype)
    return wrong.reshape(actual.shape)
