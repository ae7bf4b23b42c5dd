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
_CHUNK = 2**18


def rule_for(rule: Rule, dtype: DType, expected: Array, ranks: int) -> Rule:
    """A fixed rule. Without limits of its own, integers are exact and floats get the type's.

    A sum that cancels keeps its terms' error, so the absolute limit follows the larger values.
    The median would not do: an activation shrinks half of them, and leaves the rest their errors.
    """
    if rule.is_fixed or dtype.is_integer:
        return rule
    sizes = np.abs(expected.reshape(-1)[:: expected.size // _CHUNK | 1].astype(np.float64))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    rtol = _USUAL_RTOL[dtype.name] * math.sqrt(ranks)  # each rank's part may be rounded
    typical = float(np.quantile(sizes, _LARGE)) if sizes.size else 0.0
    return Rule(rtol, max(rtol * typical, _SMALLEST.get(dtype.name, 0)), rule.allowed_share)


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
