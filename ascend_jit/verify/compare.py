"""Comparing a result with a golden one, or with a float64 reference computed block by block."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ascend_jit.arrays import Array
from ascend_jit.dtypes import as_dtype
from ascend_jit.integers import INT32_MAX
from ascend_jit.layouts import stored_inputs, stored_result
from ascend_jit.problem import Problem
from ascend_jit.verify.data import plain
from ascend_jit.verify.tolerance import Rule, mismatched, rounding_error

_BLOCK = 2048  # bounds the float64 copies, and how long BLAS keeps Ctrl-C waiting
WORKING_BYTES = 10 * 8 * _BLOCK**2


class Element(NamedTuple):
    row: int
    column: int
    actual: float
    expected: float


@dataclass
class Comparison:
    wrong: Array  # M x N flags
    wrong_count: int = 0
    stray_nans: int = 0  # NaN on one side only
    largest_error: float = 0.0  # among finite values
    worst: Element | None = None  # the mismatch with the largest error
    passed: bool = False


def compare(
    problem: Problem,
    inputs: list[Array],
    result: Array,
    golden: Array | None,
    rule: Rule,
    k_parts: int,
    advanced: Callable[[int], None],
) -> Comparison:
    """Check `result`. Arrays are as stored, and `advanced` hears of the multiply-adds covered."""
    a, b, *bias = map(plain, inputs, stored_inputs(problem))
    a, b = a.T if problem.trans_a else a, b.T if problem.trans_b else b
    c = plain(result, stored_result(problem))
    golden = None if golden is None else plain(golden, stored_result(problem))
    out = as_dtype(problem.out_dtype)
    outcome = Comparison(np.zeros(c.shape, bool))
    worst_error = -1.0
    with np.errstate(all="ignore"):  # infinities and NaNs are data here
        for rows, columns in itertools.product(_blocks(problem.m), _blocks(problem.n)):
            start = bias[0][:, columns].astype(np.float64) if bias else np.zeros((1, 1))
            expected, magnitude = _reference(
                a[rows], b[:, columns], start, golden is None, advanced
            )
            if golden is not None:
                expected = golden[rows, columns].astype(np.float64)
            elif out.is_integer:
                expected = np.clip(expected, -INT32_MAX - 1, INT32_MAX)
            elif rule.is_fixed:  # such rules are made for goldens, which have C's type
                expected = expected.astype(out.dtype).astype(np.float64)
            tolerance: Array | float = 0.0
            if rule.is_fixed:
                tolerance = (rule.atol or 0) + (rule.rtol or 0) * np.abs(expected)
            elif not out.is_integer:
                tolerance = rounding_error(expected, magnitude, out, problem.k, k_parts)

            actual = c[rows, columns].astype(np.float64)
            wrong = outcome.wrong[rows, columns] = mismatched(actual, expected, tolerance, out)
            error = np.abs(actual - expected)
            largest = np.max(error, where=np.isfinite(error), initial=outcome.largest_error)
            outcome.largest_error = float(largest)
            if wrong.any():
                outcome.wrong_count += int(np.count_nonzero(wrong))
                outcome.stray_nans += int(np.count_nonzero(np.isnan(actual) != np.isnan(expected)))
                ranking = np.where(wrong, np.nan_to_num(error, nan=np.inf), -1)
                i, j = map(int, np.unravel_index(ranking.argmax(), ranking.shape))
                if ranking[i, j] > worst_error:
                    worst_error = ranking[i, j]
                    values = float(actual[i, j]), float(expected[i, j])
                    outcome.worst = Element(rows.start + i, columns.start + j, *values)
    outcome.passed = outcome.wrong_count <= rule.allowed_share * c.size
    return outcome


def _blocks(extent: int) -> list[slice]:
    return [slice(start, start + _BLOCK) for start in range(0, extent, _BLOCK)]


def _reference(
    a: Array, b: Array, bias: Array, multiplies: bool, advanced: Callable[[int], None]
) -> tuple[Array, Array]:
    """A x B + bias if `multiplies`, and a Cauchy-Schwarz bound on its terms' absolute sum."""
    total = np.zeros((a.shape[0], b.shape[1])) + bias
    a_squares, b_squares = np.zeros(a.shape[0]), np.zeros(b.shape[1])
    for part in _blocks(a.shape[1]):
        left, right = a[:, part].astype(np.float64), b[part].astype(np.float64)
        if multiplies:
            total += left @ right
        a_squares += np.einsum("ik,ik->i", left, left)
        b_squares += np.einsum("kj,kj->j", right, right)
        advanced(total.size * left.shape[1])
    return total, np.outer(np.sqrt(a_squares), np.sqrt(b_squares)) + np.abs(bias)
