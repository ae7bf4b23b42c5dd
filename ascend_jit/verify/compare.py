"""Comparing results with golden ones or with their sums: block by block, and the screen first."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.diagnoses import is_silenced, warn
from ascend_jit.base.dtypes import DType
from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.ops.numerics import PLAIN, Numerics
from ascend_jit.verify.bias import wrong_bias
from ascend_jit.verify.data import cuts
from ascend_jit.verify.outcome import Comparison
from ascend_jit.verify.parallel import in_parallel
from ascend_jit.verify.reference import judged_exactly
from ascend_jit.verify.screen import Screen
from ascend_jit.verify.sums import Factor, Sums
from ascend_jit.verify.tolerance import Rule

# One factor is held in float32 in large panels, while small ones of the other pass by it.
_HELD, _STREAMED = 2**24, 2**22  # elements
_FEWEST_LINES = 256  # in a panel, for BLAS to reach its speed, unless that is much of the factor
_SHORT_K = 4096  # below it panels get no more lines, so that there are some for each thread
_BLOCK = 2**22  # elements of C that are screened at a time
_SMALL = 2**27  # multiply-adds that the float64 reference gets through in no time


class Product(NamedTuple):
    """Plain matrices, or views of them: A is M x K, and B is K x N."""

    a: Array
    b: Array
    bias: Array | None
    actual: Array
    golden: Array | None


class _Part(NamedTuple):
    """One thread's work: a panel of the held factor, by some lines of the other."""

    number: int
    product: Product
    held: Factor
    panel: slice
    lines: slice
    holds_a: bool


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
        """The products must all have the same A or the same B, which is widened only once."""
        outcomes = [Comparison(np.zeros(product.actual.shape, bool)) for product in products]
        holds_a = len(products) > 1 and products[0].a is products[-1].a
        shared = products[0].a if holds_a else products[0].b.T
        for panel in _panels(shared, _HELD):
            held = Factor(shared[panel], self._numerics.hf32)
            parts = [
                _Part(number, product, held, panel, lines, holds_a)
                for number, product in enumerate(products)
                for lines in _panels(product.b.T if holds_a else product.a, _STREAMED)
            ]
            for part, blocks in zip(parts, in_parallel(self._compare_part, parts), strict=True):
                for found, top, left, size in blocks:
                    outcomes[part.number].add(found, top, left)
                    self._advanced(size * shared.shape[1])
        for outcome in outcomes:
            outcome.passed = outcome.wrong_count <= self._rule.allowed_share * outcome.wrong.size
        return outcomes

    def _compare_part(self, part: _Part) -> list[tuple[Comparison, int, int, int]]:
        """For each block: what was found, its first row and column, and its size."""
        _, product, held, panel, lines, holds_a = part
        other = Factor((product.b.T if holds_a else product.a)[lines], self._numerics.hf32)
        a, b, area = (held, other, (panel, lines)) if holds_a else (other, held, (lines, panel))
        (k, n), columns, scales = product.b.shape, area[1], self._numerics.quant
        bias = np.zeros(n) if product.bias is None else product.bias.astype(np.float64)
        scales = None if scales is None else np.broadcast_to(scales, n)[columns]
        is_small = self._measures and product.actual.size * k <= _SMALL
        blocks = []
        for rows in _even_cuts(len(a.given), _BLOCK // len(b.given)):
            sums = Sums(a.part(rows), b, bias[columns], *self._kind, scales)
            golden = None if product.golden is None else product.golden[area][rows]
            actual = product.actual[area][rows]
            found = self._judged(sums, actual, golden, screens=not is_small)
            blocks.append((found, area[0].start + rows.start, columns.start, actual.size))
        return blocks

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


def warn_if_unchecked(outcomes: Sequence[Comparison], elements: int) -> None:
    """Infinities and NaNs match their like, but that says nothing of the sums."""
    is_checked = any(outcome.has_finite or outcome.wrong_count for outcome in outcomes)
    # Whoever silenced overflows expects infinities, and the report still says so.
    if elements and not is_checked and not is_silenced("cast-overflow"):
        warn(
            "nothing-checked",
            f"None of the result's {elements} elements is finite, so nothing was checked. Use a "
            "wider type for C, or smaller and finite inputs.",
        )


def _panels(matrix: Array, elements: int) -> Iterator[slice]:
    lines, k = matrix.shape
    most = max(elements // max(k, _SHORT_K), min(_FEWEST_LINES, lines * elements // (2 * _HELD)))
    return _even_cuts(lines, most)


def _even_cuts(extent: int, most: int) -> Iterator[slice]:
    """In whole fractals, and with no sliver at the end."""
    count = ceil_div(extent, max(most, FRACTAL)) or 1
    return cuts(extent, round_up(ceil_div(extent, count) or 1, FRACTAL))
