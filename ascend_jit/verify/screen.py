"""Clearing most elements of a block for a fraction of what the float64 reference costs.

The screen never fails an element. It names the rows and columns that it could not clear, and
`reference.py` judges those. Each method yields an error and a limit for a few rows at a time.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import float32, int32
from ascend_jit.verify.conversions import levels, scale_of
from ascend_jit.verify.data import chunks
from ascend_jit.verify.draw import fractions
from ascend_jit.verify.integers import equals_product, quantised_misses
from ascend_jit.verify.spread import squared_spreads
from ascend_jit.verify.sums import Sums, widened
from ascend_jit.verify.tolerance import Rule, quantised_limit, usual_limit

# The part of an element's limit within which it is cleared. The rest allows for the screen's own
# rounding and sampling. An error of twice the limit would need the others to hide 1.25 limits.
_CLEAR, _CLEAR_IN_GROUP = 0.625, 0.75
_RESOLUTION = 2.0**-24  # of a checksum, for each row in it
_CLEAR_LEVELS = 1.25  # an 8-bit result may be a level away from the rounded reference
_GROUPED_K, _GROUPED_WORK = 512, 2**28  # below these, checksums save nothing
# The rows under one checksum. Noisy data leaves too many suspects, which a corner shows early.
_GROUPS = (4, 2)
_CORNER, _SUSPECTS_IN_CORNER = np.s_[:128, :512], 8
_RECHECKED_SHARE = 1 / 8  # of a block


class _Rows(NamedTuple):
    first: int
    error: Array
    limit: Array
    group: int = 1  # rows of the block in each row of those


class Suspects(NamedTuple):
    rows: Array
    columns: Array


class Screen:
    """With `measures`, the suspects include the largest error and limit, for a report."""

    def __init__(self, rule: Rule, measures: bool) -> None:
        self._rule, self._measures = rule, measures

    def suspects(self, sums: Sums, actual: Array, golden: Array | None) -> Suspects | None:
        """None if the block cannot be screened."""
        if golden is not None:
            return self._against_golden(sums, actual, golden)
        if sums.scales is not None:
            return self._quantised(sums, actual)
        if sums.out is int32 or (sums.out is float32 and sums.roundings == 0):
            return self._collected([], actual) if equals_product(sums, actual) else None
        is_large = sums.k >= _GROUPED_K and actual.size * sums.k >= _GROUPED_WORK
        if not (is_large or self._measures or self._rule.is_fixed) and _is_blas(sums, actual):
            return self._collected([], actual)
        if (squares := _finite_squares(sums)) is None:
            return None
        # A 16-bit result's own rounding would hide a fault in a smaller neighbour.
        for group in _GROUPS if is_large and sums.out is float32 else ():
            corner = sums.part(*_CORNER), actual[_CORNER], squares[_CORNER]
            trial = self._collected(self._checksums(*corner, group), corner[1])
            if trial.columns.size <= _SUSPECTS_IN_CORNER:
                found = self._collected(self._checksums(sums, actual, squares, group), actual)
                if found.rows.size * found.columns.size <= _RECHECKED_SHARE * actual.size:
                    return found
        return self._collected(self._products(sums, actual, squares), actual)

    def _products(self, sums: Sums, actual: Array, squares: Array) -> Iterator[_Rows]:
        """Each element against a product in float32."""
        product, bias = sums.product, sums.bias.astype(np.float32)
        for rows, values, limit in self._limits(sums, actual, squares, _CLEAR):
            error = product[rows] + bias
            error -= values
            yield _Rows(rows.start, np.abs(error, out=error), limit)

    def _checksums(self, sums: Sums, actual: Array, squares: Array, group: int) -> Iterator[_Rows]:
        """Weighted sums of a few rows of C, against the product of the same sums of A's rows.

        The weights bring the rows to one scale. They differ in sign and size, so that two wrong
        elements do not cancel. A group is held to the tightest limit among its elements.
        """
        bias = sums.bias.astype(np.float32)
        sizes = np.sqrt(squares[:, :: squares.shape[1] // 64 + 1].mean(axis=1)) + abs(bias).mean()
        chance = fractions(len(actual))
        signed = np.where(chance < 0.5, chance / 4 - 1.125, chance / 4 + 0.875)
        weights = (signed / np.where(sizes > 0, sizes, 1)).astype(np.float32)[:, None]
        # Beside the other rows of its group, a fault in a row of zeros would round away.
        resolution = _folded(np.float32(_RESOLUTION) * (sizes > 0), group)[:, None]
        a = sums.a.wide
        parts = (_folded(a[rows] * weights[rows], group) for rows in chunks(a, group))
        product = np.concatenate(list(parts)) @ sums.b.wide.T
        for rows, values, limit in self._limits(sums, actual, squares, _CLEAR_IN_GROUP, group):
            error = _folded((values - bias) * weights[rows], group)
            groups = slice(rows.start // group, rows.stop // group)
            error -= product[groups]
            limit *= np.abs(weights[rows])
            error = np.abs(error) + resolution[groups]
            yield _Rows(rows.start, error, _folded(limit, group, np.minimum), group)

    def _limits(
        self, sums: Sums, actual: Array, squares: Array, share: float, group: int = 1
    ) -> Iterator[tuple[slice, Array, Array]]:
        """A few rows at a time: their values in float32, and the errors that would clear them."""
        least, per_value, per_spread = (share * part for part in usual_limit(sums))
        floor = (least + per_spread * np.abs(sums.bias)).astype(np.float32)
        for rows in chunks(actual, group):
            values = widened(actual[rows])
            limit = np.sqrt(squares[rows])
            limit *= per_spread
            limit += floor
            limit += per_value * np.abs(values)
            if self._rule.is_fixed:  # it must hold with room for the screen's own rounding
                limit = np.minimum(limit, self._rule.limit(values) - 0.8 * limit)
            yield rows, values, limit

    def _against_golden(self, sums: Sums, actual: Array, golden: Array) -> Suspects | None:
        if self._rule.is_fixed or sums.scales is not None or sums.out is int32:
            return self._collected(self._known_limits(sums, actual, golden), actual)
        if (squares := _finite_squares(sums)) is None:
            return None
        found = (
            _Rows(rows.start, np.abs(values - _for_subtracting(golden[rows])), limit)
            for rows, values, limit in self._limits(sums, actual, squares, _CLEAR)
        )
        return self._collected(found, actual)

    def _known_limits(self, sums: Sums, actual: Array, golden: Array) -> Iterator[_Rows]:
        """For the limits that hardly depend on A and B."""
        for rows in chunks(actual):
            wanted = _for_subtracting(golden[rows])
            if self._rule.is_fixed or sums.out is int32:
                limit = 0.999 * self._rule.limit(wanted)
            else:
                limit = quantised_limit(sums, wanted, np.zeros(1, wanted.dtype), is_golden=True)
            error = np.abs(_for_subtracting(actual[rows]) - wanted)
            yield _Rows(rows.start, error, limit)

    def _quantised(self, sums: Sums, actual: Array) -> Suspects | None:
        if sums.k_share < sums.k:
            return None
        if sums.dtype.is_integer:
            misses = quantised_misses(sums, actual)
            return Suspects(np.flatnonzero(misses.any(axis=1)), np.flatnonzero(misses.any(axis=0)))
        return None if self._rule.is_fixed else self._collected(_levels(sums, actual), actual)

    def _collected(self, found: Iterable[_Rows], actual: Array) -> Suspects:
        rows, columns = np.zeros(actual.shape[0], bool), np.zeros(actual.shape[1], bool)
        peaks = [(-1.0, 0, 0, 0)] * 2
        for first, error, limit, group in found:
            is_clear = limit - error >= 0  # never true of a NaN or an infinity
            if not is_clear.all():
                own = rows[first : first + group * len(error)]
                own |= np.repeat(~is_clear.all(axis=1), group)[: own.size]
                columns |= ~is_clear.all(axis=0)
            for index, values in enumerate((error, limit) if self._measures else ()):
                i, j = divmod(int(values.argmax()), values.shape[1])
                peaks[index] = max(peaks[index], (values[i, j], first + i * group, group, j))
        for _, row, group, column in peaks if self._measures else ():
            rows[row : row + max(group, 1)] = columns[column] = True
        return Suspects(np.flatnonzero(rows), np.flatnonzero(columns))


def _levels(sums: Sums, actual: Array) -> Iterator[_Rows]:
    """An 8-bit result against a product in float32, scaled but not rounded."""
    assert sums.scales is not None
    product, scales = sums.product, scale_of(sums.scales)
    bias, limit = sums.bias.astype(np.float32), np.full((1, 1), _CLEAR_LEVELS, np.float32)
    for rows in chunks(actual):
        scaled = (product[rows] + bias) * scales
        difference = levels(scaled, sums.scales) - actual[rows]
        yield _Rows(rows.start, np.abs(difference), limit)


def _is_blas(sums: Sums, actual: Array) -> bool:
    """BLAS often adds a short K in the cube's order. Its very bits are right by any measure."""
    if sums.out is not float32 or sums.bias.any():
        return False
    return bool((sums.product == actual).all() and np.isfinite(actual).all())


def _finite_squares(sums: Sums) -> Array | None:
    squares = squared_spreads(sums.a, sums.b)
    return squares if np.isfinite(squares.max() + np.abs(sums.bias).max()) else None


def _for_subtracting(values: Array) -> Array:
    """In a float type that holds them exactly."""
    is_narrow = values.itemsize <= 2 or values.dtype == np.float32
    return widened(values) if is_narrow else values.astype(np.float64)


def _folded(matrix: Array, group: int, join: np.ufunc = np.add) -> Array:
    """Each `group` rows joined into one. The last group may be short."""
    total = matrix[::group].copy()
    for first in range(1, group):
        rows = matrix[first::group]
        join(total[: len(rows)], rows, out=total[: len(rows)])
    return total
