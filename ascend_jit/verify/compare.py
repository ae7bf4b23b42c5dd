"""Comparing a result with a golden one, or with a float64 reference computed block by block."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import as_dtype, int32
from ascend_jit.base.integers import INT32_MAX
from ascend_jit.chips.problem import Problem, stored_result
from ascend_jit.ops.numerics import PLAIN, Numerics
from ascend_jit.verify.conversions import hf32, quantised, scale_of
from ascend_jit.verify.data import cuts, factors_of, plain
from ascend_jit.verify.tolerance import Rule, Sums, mismatched, quantised_limit, rounding_limit

_BLOCK = 2048  # bounds the float64 copies, and how long BLAS keeps Ctrl-C waiting
WORKING_BYTES = 14 * 8 * _BLOCK**2


class Element(NamedTuple):
    row: int
    column: int
    actual: float
    expected: float


@dataclass
class Comparison:
    wrong: Array  # M x N flags; in a batch, those of the product with the worst mismatch
    wrong_count: int = 0
    stray_nans: int = 0  # NaN on one side only
    largest_error: float = 0.0  # among finite values
    largest_limit: float = 0.0
    worst: Element | None = None  # the mismatch with the largest error
    passed: bool = False
    worst_product: int = 0
    wrong_products: list[int] = field(default_factory=list)


def compare(
    problem: Problem,
    inputs: list[Array],
    result: Array,
    golden: Array | None,
    rule: Rule,
    k_share: int,
    advanced: Callable[[int], None] = lambda _: None,
    numerics: Numerics = PLAIN,
) -> Comparison:
    """Check `result`. Arrays are as stored, and `advanced` hears of the multiply-adds covered."""
    a, b, bias = factors_of(problem, inputs)
    if numerics.hf32 is not None:
        a, b = hf32(a, bool(numerics.hf32)), hf32(b, bool(numerics.hf32))
    c = plain(result, stored_result(problem))
    golden = None if golden is None else plain(golden, stored_result(problem))
    out = as_dtype(problem.out_dtype)
    scales = None if numerics.quant is None else np.broadcast_to(numerics.quant, problem.n)
    is_integer = as_dtype(problem.dtype).is_integer
    needs_spread = not rule.is_fixed and out is not int32
    outcome = Comparison(np.zeros(c.shape, bool))
    worst_error = -1.0
    with np.errstate(all="ignore"):  # infinities and NaNs are data here
        for rows, columns in itertools.product(cuts(problem.m, _BLOCK), cuts(problem.n, _BLOCK)):
            sums = Sums(a[rows], b[:, columns], bias[columns], out, k_share)
            expected, spread = _reference(sums, golden is None, needs_spread, advanced)
            if golden is not None:
                expected = golden[rows, columns].astype(np.float64)
            elif scales is not None:
                expected = _quantised_reference(sums, scales[columns], is_integer, expected)
            elif out.is_integer:
                expected = np.clip(expected, -INT32_MAX - 1, INT32_MAX)
            elif rule.is_fixed:  # such rules are made for goldens, which have C's type
                expected = expected.astype(out.dtype).astype(np.float64)
            actual = c[rows, columns].astype(np.float64)
            error = np.abs(actual - expected)
            if scales is not None and not rule.is_fixed:
                scaled = spread * np.abs(scale_of(scales[columns]))
                limit = quantised_limit(sums, expected, scaled, golden is not None)
            elif rule.is_fixed or out.is_integer:
                limit = (rule.atol or 0) + (rule.rtol or 0) * np.abs(expected)
            else:
                limit = rounding_limit(sums, expected, spread, error)

            wrong = outcome.wrong[rows, columns] = mismatched(actual, expected, error, limit, out)
            outcome.largest_error = _largest_finite(error, outcome.largest_error)
            outcome.largest_limit = _largest_finite(limit, outcome.largest_limit)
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


def compare_batch(
    problem: Problem,
    inputs: list[Array],
    results: Array,
    goldens: Array | None,
    rule: Rule,
    advanced: Callable[[int], None],
) -> Comparison:
    """Check a stack of results. An input without a batch axis serves every product."""
    total, worst_error = Comparison(np.zeros(results.shape[1:], bool)), -1.0
    for index, result in enumerate(results):
        own = [array[index] if array.ndim == results.ndim else array for array in inputs]
        golden = None if goldens is None else goldens[index]
        one = compare(problem, own, result, golden, rule, problem.k, advanced)
        total.wrong_count += one.wrong_count
        total.stray_nans += one.stray_nans
        total.largest_error = max(total.largest_error, one.largest_error)
        total.largest_limit = max(total.largest_limit, one.largest_limit)
        if one.worst is not None:
            total.wrong_products.append(index)
            error = np.nan_to_num(abs(one.worst.actual - one.worst.expected), nan=np.inf)
            if error > worst_error:
                worst_error, total.worst_product = error, index
                total.wrong, total.worst = one.wrong, one.worst
    total.passed = total.wrong_count <= rule.allowed_share * results.size
    return total


def _quantised_reference(sums: Sums, scales: Array, is_integer: bool, whole: Array) -> Array:
    """Quantise the exact sums. A split K's shares are quantised alone, and then added."""
    k = sums.a.shape[1]
    if sums.k_share >= k:
        whole = np.clip(whole, -INT32_MAX - 1, INT32_MAX) if is_integer else whole
        return quantised(whole, scales, sums.out, is_integer)
    total = np.zeros(whole.shape, sums.out.dtype)
    for first in range(0, k, sums.k_share):
        part = slice(first, first + sums.k_share)
        share = replace(sums, a=sums.a[:, part], b=sums.b[part], bias=sums.bias * (first == 0))
        exact, _ = _reference(share, multiplies=True, spreads=False, advanced=lambda _: None)
        total += quantised(exact, scales, sums.out, is_integer).astype(total.dtype)
    return total.astype(np.float64)


def _largest_finite(values: Array, so_far: float) -> float:
    largest = values.max()
    if not np.isfinite(largest):
        largest = np.max(values, where=np.isfinite(values), initial=0)
    return max(float(largest), so_far)


def _reference(
    sums: Sums, multiplies: bool, spreads: bool, advanced: Callable[[int], None]
) -> tuple[Array, Array]:
    """A x B + bias if `multiplies`, and if `spreads`, the root sum square of each sum's terms."""
    total = np.zeros((sums.a.shape[0], sums.b.shape[1])) + sums.bias
    # The squares of halves and of small integers cannot leave float32's range.
    is_narrow = sums.a.itemsize == 1 or sums.a.dtype == np.float16
    squares = np.zeros(total.shape, np.float32 if is_narrow else np.float64)
    for part in cuts(sums.a.shape[1], _BLOCK):
        left, right = sums.a[:, part].astype(squares.dtype), sums.b[part].astype(squares.dtype)
        if multiplies:
            total += left.astype(np.float64, copy=False) @ right.astype(np.float64, copy=False)
        if spreads:
            squares += _square_finite(left) @ _square_finite(right)
        advanced(total.size * left.shape[1])
    return total, np.sqrt(squares) + np.abs(np.nan_to_num(sums.bias, posinf=0, neginf=0))


def _square_finite(values: Array) -> Array:
    """Square in place, counting infinities and NaNs as zero."""
    values *= values
    if not np.isfinite(values.sum()):
        values[~np.isfinite(values)] = 0
    return values
