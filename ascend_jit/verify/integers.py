"""Quick and exact checks of sums that no order of addition can round."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.integers import INT32_MAX
from ascend_jit.engine.threads import thread_count
from ascend_jit.verify import vnni
from ascend_jit.verify.conversions import quantised
from ascend_jit.verify.data import chunks, cuts
from ascend_jit.verify.sums import Sums

_LARGEST_TERM = 128 * 128
_WORTH_COMPILING = 2**30  # multiply-adds
_BAND = 127  # rows for a thread at a time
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
    misses, bias = np.empty(actual.shape, bool), sums.bias.astype(np.int64)
    if sums.k * _LARGEST_TERM + np.abs(bias).max() <= INT32_MAX:  # nothing can saturate
        bias = bias.astype(np.int32)

    def compare(exact: Array, rows: slice) -> None:
        assert sums.scales is not None
        for part in chunks(exact):
            total = exact[part] + bias
            if total.dtype != np.int32:
                total = np.clip(total, -INT32_MAX - 1, INT32_MAX)
            with np.errstate(all="ignore"):
                expected = quantised(total, sums.scales, sums.out, is_integer=True)
            bits = f"u{expected.itemsize}"
            misses[rows][part] = expected.view(bits) != actual[rows][part].view(bits)

    if actual.size * sums.k >= _WORTH_COMPILING and vnni.can_sum(sums.k):
        b = sums.b.as_bytes

        def compare_band(rows: slice) -> None:
            compare(vnni.dot_products(sums.a.given[rows], b)[:, : bias.size], rows)

        with ThreadPoolExecutor(thread_count()) as pool:
            list(pool.map(compare_band, cuts(len(actual), _BAND)))
    else:
        total = np.zeros(actual.shape, np.int64)
        for steps in cuts(sums.k, _EXACT_STEPS):
            total += (sums.a.wide[:, steps] @ sums.b.wide[:, steps].T).astype(np.int32)
        compare(total, slice(None))
    return misses
