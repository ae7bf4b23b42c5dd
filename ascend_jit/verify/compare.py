"""Comparing results with golden ones or with their sums: block by block, and the screen first."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.diagnoses import warn
from ascend_jit.base.dtypes import DType
from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.ops.numerics import PLAIN, Numerics
from ascend_jit.verify.bias import wrong_bias
from ascend_jit.verify.data import cuts
from ascend_jit.verify.outcome import Comparison
from ascend_jit.verify.reference import judged_exactly
from ascend_jit.verify.screen import Screen
from ascend_jit.verify.sums import Factor, Sums
from ascend_jit.verify.tolerance import Rule

# One factor is held in float32 in large panels, while small ones of the other pass by it.
_HELD, _STREAMED = 2**24, 2**22  # elements
_FEWEST_LINES = 256  # in a panel, for BLAS to reach its speed
_BLOCK = 2**22  # elements of C that are screened at a time
_SMALL = 2**27  # multiply-adds that the float64 reference gets through in no time


class Product(NamedTuple):
    """Plain matrices, or views of them: A is M x K, and B is K x N."""

    a: Array
    b: Array
    bias: Array | None
    actual: Array
    golden: Array | None


class Comparer:
    """Compares products of one kind. With `measures`, it also finds the figures for a report.

    `advanced` hears of the multiply-adds that have been covered.
    """

    def __init__(
        self,
        dtype: DType,
        out: DType,
        k_share: int,
        rule: Rule,
        numerics: Numerics = PLAIN,
        measures: bool = True,
        advanced: Callable[[int], None] = lambda _: None,
    ) -> None:
        self._kind, self._numerics = (dtype, out, k_share), numerics
        self._rule, self._measures, self._advanced = rule, measures, advanced
        self._screen = Screen(rule, measures)

    def compare(self, products: Sequence[Product]) -> list[Comparison]:
        """Where the products share an A or a B, each panel of it is widened only once."""
        outcomes = [Comparison(np.zeros(product.actual.shape, bool)) for product in products]
        shares_a = len(products) > 1 and products[0].a is products[-1].a
        sizes = (_HELD, _STREAMED) if shares_a else (_STREAMED, _HELD)
        areas = [
            (index, rows, columns)
            for index, (a, b, *_) in enumerate(products)
            for rows in _panels(a, sizes[0])
            for columns in _panels(b.T, sizes[1])
        ]
        areas.sort(key=lambda area: (area[1] if shares_a else area[2]).start)
        left, right = _LatestPanel(self._numerics.hf32), _LatestPanel(self._numerics.hf32)
        with np.errstate(all="ignore"):  # infinities and NaNs are data here
            for index, rows, columns in areas:
                product = products[index]
                a, b = left.of(product.a, rows, False), right.of(product.b, columns, True)
                self._compare_area(a, b, (rows, columns), product, outcomes[index])
        for outcome in outcomes:
            outcome.passed = outcome.wrong_count <= self._rule.allowed_share * outcome.wrong.size
        return outcomes

    def _compare_area(
        self, a: Factor, b: Factor, area: tuple[slice, slice], product: Product, total: Comparison
    ) -> None:
        (k, n), columns, scales = product.b.shape, area[1], self._numerics.quant
        bias = np.zeros(n) if product.bias is None else product.bias.astype(np.float64)
        scales = None if scales is None else np.broadcast_to(scales, n)[columns]
        is_small = self._measures and total.wrong.size * k <= _SMALL
        for rows in _even_cuts(len(a.given), _BLOCK // len(b.given)):
            sums = Sums(a.part(rows), b, bias[columns], *self._kind, scales)
            golden = None if product.golden is None else product.golden[area][rows]
            actual = product.actual[area][rows]
            found = self._judged(sums, actual, golden, screens=not is_small)
            total.add(found, area[0].start + rows.start, columns.start)
            self._advanced(actual.size * k)

    def _judged(self, sums: Sums, actual: Array, golden: Array | None, screens: bool) -> Comparison:
        found = self._screened(sums, actual, golden) if screens else None
        if found is None or found.wrong_count:  # a report of faults is always exact and whole
            found = judged_exactly(sums, actual, golden, self._rule)
        is_usual = not (found.wrong_count or self._rule.is_fixed)
        if is_usual and (leaning := wrong_bias(sums, actual, golden)):
            leaning.add_figures(found)
            return leaning
        return found

    def _screened(self, sums: Sums, actual: Array, golden: Array | None) -> Comparison | None:
        suspects = self._screen.suspects(sums, actual, golden)
        if suspects is None or 2 * suspects.rows.size * suspects.columns.size > actual.size:
            return None
        found = Comparison(np.zeros((0, 0), bool))
        if suspects.rows.size:
            places = np.ix_(*suspects)
            wanted = None if golden is None else golden[places]
            found = judged_exactly(sums.part(*suspects), actual[places], wanted, self._rule)
        found.has_finite = found.is_screened = True
        return found


class _LatestPanel:
    def __init__(self, hf32: int | None) -> None:
        self._hf32, self._key = hf32, (0, slice(0))

    def of(self, matrix: Array, lines: slice, are_columns: bool) -> Factor:
        if self._key != (id(matrix), lines):
            self._key = id(matrix), lines
            self._factor = Factor((matrix.T if are_columns else matrix)[lines], self._hf32)
        return self._factor


def warn_if_unchecked(outcomes: Sequence[Comparison], elements: int) -> None:
    """Infinities and NaNs match their like, but that says nothing of the sums."""
    if elements and not any(outcome.has_finite or outcome.wrong_count for outcome in outcomes):
        warn(
            "nothing-checked",
            f"None of the result's {elements} elements is finite, so nothing was checked. Use a "
            "wider type for C, or smaller and finite inputs.",
        )


def _panels(matrix: Array, elements: int) -> Iterator[slice]:
    lines, k = matrix.shape
    return _even_cuts(lines, min(max(elements // (k or 1), _FEWEST_LINES), _BLOCK // FRACTAL))


def _even_cuts(extent: int, most: int) -> Iterator[slice]:
    """In whole fractals, and with no sliver at the end."""
    count = ceil_div(extent, max(most, FRACTAL)) or 1
    return cuts(extent, round_up(ceil_div(extent, count) or 1, FRACTAL))
