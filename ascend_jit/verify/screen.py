"""A quick way to pass a correct result, at about the cost of one float32 product.

An element passes if it is within half of `compare`'s limit of a float32 reference, which leaves the
other half for the reference's own rounding. The few that are not get summed again in float64.
Integers, being exact, need no product at all.

The screen never fails a result: one that it cannot pass goes on to `compare`.
"""

import functools
import itertools
import math

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.chips.problem import Problem, stored_result
from ascend_jit.verify.data import cuts, factors_of, plain
from ascend_jit.verify.tolerance import Sums, rounding_limit

_BLOCK = 2048
_CHUNK = 2**16  # elements that stay in the cache
_RESUMMED_TERMS = 2**23
# Products of values in [-1, 1] have a mean square of 1/9. From this K on, the chance that a sum's
# terms average under half of that is below 1e-17, so their squares need not be added up.
_SETTLED_K = 1024
_PROBES = np.array([[0.0, 1, 0], [0, 0, 1], [0, 0, 0]])  # expected values, spreads and errors


def is_clearly_right(
    problem: Problem, inputs: list[Array], result: Array, k_share: int, is_uniform: bool
) -> bool:
    """For a product without quantisation or HF32. `is_uniform`: A and B are drawn from [-1, 1]."""
    a, b, bias = factors_of(problem, inputs)
    c, out = plain(result, stored_result(problem)), as_dtype(problem.out_dtype)
    with np.errstate(all="ignore"):
        for rows, columns in itertools.product(cuts(problem.m, _BLOCK), cuts(problem.n, _BLOCK)):
            sums = Sums(a[rows], b[:, columns], bias[columns], out, k_share)
            actual = c[rows, columns]
            if not (_equal(sums, actual) if out.is_integer else _close(sums, actual, is_uniform)):
                return False
    return True


def _equal(sums: Sums, actual: Array) -> bool:
    """Freivalds' test: C r = A (B r) + bias r, modulo 2^64, for a random r.

    With r odd, one wrong element in a row always shows. Several cancel with a chance below 2^-31.
    """
    r = np.random.PCG64(0).random_raw(actual.shape[1]).view(np.int64) | 1
    bias = sums.bias.astype(np.int64)[None]
    return bool((_times(actual, r) == _times(sums.a, _times(sums.b, r)) + bias @ r).all())


def _times(matrix: Array, vector: Array) -> Array:
    parts = cuts(len(matrix), max(_CHUNK // matrix.shape[1], 1))
    return np.concatenate([matrix[rows].astype(np.int64) @ vector for rows in parts])


def _close(sums: Sums, actual: Array, is_uniform: bool) -> bool:
    k = sums.a.shape[1]
    factors = (_widened(sums.a), _widened(sums.b)) if k <= _BLOCK else (sums.a, sums.b)
    expected = _product(*factors)
    # BLAS often adds a short K in the cube's order. No error at all is within any limit.
    if actual.dtype == np.float32 and not sums.bias.any() and _is_same(expected, actual):
        return True
    squares = None if is_uniform and k >= _SETTLED_K else _product(*factors, is_squared=True)
    if squares is not None and not np.isfinite(squares.max()):
        return False
    # The limit is linear in the expected value and in the spread.
    least, with_value, with_spread = rounding_limit(sums, *_PROBES).tolist()
    per_value, per_spread = with_value - least, with_spread - least
    bias = sums.bias.astype(np.float32)
    floor = (least + per_spread * np.abs(bias)) / 2
    places = []
    for rows in cuts(len(actual), _CHUNK // actual.shape[1]):
        wanted = expected[rows] + bias
        spread = math.sqrt(k / 18) if squares is None else np.sqrt(squares[rows])
        limit = np.abs(wanted) * (per_value / 2)
        limit += spread * (per_spread / 2) + floor
        wanted -= _widened(actual[rows])
        is_close = np.abs(wanted, out=wanted) < limit  # never true of a NaN or an infinity
        if not is_close.all():
            places.append(np.flatnonzero(~is_close) + rows.start * actual.shape[1])
    if not places:
        return True
    i, j = np.divmod(np.concatenate(places), actual.shape[1])
    if i.size * k > _RESUMMED_TERMS:
        return False
    terms = _widened(sums.a[i]).astype(np.float64) * _widened(sums.b[:, j]).T
    exact = terms.sum(axis=1) + sums.bias[j]
    spread = np.sqrt((terms * terms).sum(axis=1)) + np.abs(sums.bias[j])
    error = np.abs(actual[i, j].astype(np.float64) - exact)
    return bool((error < least + per_value * np.abs(exact) + per_spread * spread).all())


def _is_same(expected: Array, actual: Array) -> bool:
    return bool((expected == actual).all() and np.isfinite(expected).all())


def _product(a: Array, b: Array, is_squared: bool = False) -> Array:
    """A x B in float32, or the sums of its terms' squares."""
    total = None
    for part in cuts(a.shape[1], _BLOCK):
        left, right = _widened(a[:, part]), _widened(b[part])
        product = np.square(left) @ np.square(right) if is_squared else left @ right
        total = product if total is None else np.add(total, product, out=total)
    assert total is not None
    return total


def _widened(matrix: Array) -> Array:
    """As float32. A table widens float16 several times faster than NumPy's cast."""
    if matrix.dtype != np.float16:
        return matrix.astype(np.float32, copy=False)
    if matrix.strides[0] < matrix.strides[1]:
        return _widened(matrix.T).T
    wide, bits = np.empty(matrix.shape, np.float32), matrix.view(np.uint16)
    for rows in cuts(len(matrix), max(_CHUNK // matrix.shape[1], 1)):
        _halves().take(bits[rows], out=wide[rows], mode="wrap")
    return wide


@functools.cache
def _halves() -> Array:
    return np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
