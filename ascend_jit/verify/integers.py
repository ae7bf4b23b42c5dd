"""Quick and exact checks of sums that no order of addition can round."""

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.integers import INT32_MAX
from ascend_jit.verify import vnni
from ascend_jit.verify.conversions import quantised
from ascend_jit.verify.data import chunks, cuts
from ascend_jit.verify.sums import Sums

_LARGEST_TERM = 128 * 128
_WORTH_COMPILING = 2**30  # multiply-adds
_EXACT_STEPS = 1024  # so many products of int8 values add up exactly in float32


def equals_product(sums: Sums, actual: Array) -> bool:
    """Freivalds' test: C r = A (B r) + bias r, modulo 2^64, for a random r.

    With r odd, one wrong element in a row always shows. Several cancel with a chance below 2^-31.
    """
    a, b = (f.given if sums.dtype.is_integer else f.wide for f in (sums.a, sums.b))
    if not sums.out.is_integer:
        for rows in chunks(actual):
            if (np.rint(np.clip(actual[rows], -(2**24), 2**24)) != actual[rows]).any():
                return False
    r = np.random.PCG64(0).random_raw(actual.shape[1]).view(np.int64) | 1
    expected = _times(a, _times(b.T, r)) + sums.bias.astype(np.int64) @ r
    return bool((_times(actual, r) == expected).all())


def _times(matrix: Array, vector: Array) -> Array:
    if matrix.strides[0] < matrix.strides[1]:  # read it in the order in which it is stored
        parts = (vector[rows] @ matrix.T[rows].astype(np.int64) for rows in chunks(matrix.T))
        return np.asarray(sum(parts))
    return np.concatenate([matrix[rows].astype(np.int64) @ vector for rows in chunks(matrix)])


def quantised_misses(sums: Sums, actual: Array) -> Array:
    """Where a result differs from the exact sums, quantised."""
    assert sums.scales is not None
    misses, bias = np.empty(actual.shape, bool), sums.bias.astype(np.int64)
    may_saturate = sums.k * _LARGEST_TERM + np.abs(bias).max() > INT32_MAX
    bias = bias if may_saturate else bias.astype(np.int32)
    bits, exact = f"u{actual.itemsize}", _exact_sums(sums)
    for rows in chunks(actual):
        total = exact[rows] + bias
        total = np.clip(total, -INT32_MAX - 1, INT32_MAX) if may_saturate else total
        expected = quantised(total, sums.scales, sums.out, is_integer=True)
        misses[rows] = expected.view(bits) != actual[rows].view(bits)
    return misses


def _exact_sums(sums: Sums) -> Array:
    shape = len(sums.a.given), len(sums.b.given)
    if shape[0] * shape[1] * sums.k >= _WORTH_COMPILING and vnni.can_sum(sums.k):
        return vnni.dot_products(sums.a.given, sums.b.as_bytes)[:, : shape[1]]
    total = np.zeros(shape, np.int64)
    for steps in cuts(sums.k, _EXACT_STEPS):
        total += (sums.a.wide[:, steps] @ sums.b.wide[:, steps].T).astype(np.int32)
    return total
