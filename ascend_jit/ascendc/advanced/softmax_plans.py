"""The operations of the softmax calls. All work in float32, and round only what they store."""

import functools

from ascend_jit.ascendc.advanced.plans import Plan, Tile, scalar
from ascend_jit.ascendc.advanced.softmax_shapes import Matrix
from ascend_jit.base.dtypes import DType, float32
from ascend_jit.base.enums import RoundMode
from ascend_jit.base.integers import FRACTAL
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import Operation

_DST, _SRC, _SUM, _MAX, _IN_MAX = range(5)  # the order of an issue's pointers
_ROUNDING = RoundMode.CAST_ROUND  # to float16, with ties away from zero
_LANES = 64  # of a repeat
_LONG_ROW = 512  # so many elements at a row's start add up block by block, to one repeat


class _Rows(Plan):
    """A plan over the rows of a matrix, which is ND or NZ, and one statistic for each."""

    def __init__(self, call: str, matrix: Matrix) -> None:
        super().__init__(call)
        self._matrix = matrix
        columns = matrix.valid - matrix.valid // 2
        self._work = self.new(float32, matrix.m, max(columns, _LANES * (matrix.valid > _LANES)))

    def _pieces(self, stored: Tile, rows: Tile) -> list[tuple[Tile, Tile]]:
        """The parts of a tensor, each with the same elements as rows."""
        m, k = rows.rows, rows.columns
        if not self._matrix.is_nz:
            return [(stored, rows)]
        strips = stored.reshaped(m * k // FRACTAL, FRACTAL)
        return [
            (strips.cut_rows(strip * m, m), rows.cut_columns(strip * FRACTAL, FRACTAL))
            for strip in range(k // FRACTAL)
        ]

    def read_rows(self) -> Tile:
        dtype, _, m, k, *_ = self._matrix
        rows = self.new(float32, m, k)
        for stored, part in self._pieces(self.source(_SRC, dtype, m, k), rows):
            self.store(part, stored)
        return rows

    def write_rows(self, rows: Tile) -> None:
        dtype, _, m, k, *_ = self._matrix
        for stored, part in self._pieces(self.target(_DST, dtype, m, k), rows):
            self.store(stored, part, _ROUNDING)

    def maxima_of(self, rows: Tile) -> Tile:
        return self.copy(self.fold("max", rows.cut_columns(0, self._matrix.valid), work=self._work))

    def sums_of(self, rows: Tile) -> Tile:
        """In a chip's order for ND: the repeats of a row go onto one, whose lanes add in pairs."""
        valid = self._matrix.valid
        first = _LONG_ROW if valid >= _LONG_ROW else min(valid, _LANES)
        sums = self.add_pairs(rows.cut_columns(0, first), self._work, until=_LANES)
        if first == _LANES < valid:
            sums = self.store(self._work.cut_columns(0, _LANES), sums)
        for start in range(first, valid, _LANES):
            part = sums.cut_columns(0, min(_LANES, valid - start))
            self.apply("add", part, rows.cut_columns(start, part.columns), part)
        return self.copy(self.add_pairs(sums, self._work))

    def exponentiate(self, rows: Tile, maxima: Tile) -> None:
        self.apply("exp", self.apply("sub", rows, maxima, rows), into=rows)

    def read_statistic(self, operand: int) -> Tile:
        _, dtype, m, *_, copies = self._matrix
        stored = self.source(operand, dtype, m, copies or dtype.c0)
        return self.copy(stored.cut_columns(0, 1), float32)

    def write_statistic(self, operand: int, values: Tile, dtype: DType | None = None) -> None:
        _, sum_dtype, m, *_, copies = self._matrix
        dtype = dtype or sum_dtype
        self.store(self.target(operand, dtype, m, copies or dtype.c0), values, _ROUNDING)


@functools.lru_cache(DECODED)
def softmax(call: str, matrix: Matrix, has_statistics: bool = True) -> Operation:
    """Of dst, src, sum and max. It serves SoftMax, LogSoftMax and a first SoftmaxFlashV2."""
    plan = _Rows(call, matrix)
    maxima = plan.maxima_of(rows := plan.read_rows())
    plan.exponentiate(rows, maxima)
    sums = plan.sums_of(rows)
    if call != "SoftmaxFlashV2":
        plan.apply("div", rows, sums, rows)
    if call == "LogSoftMax":
        plan.apply("log10", rows, into=rows)
    plan.write_rows(rows)
    if has_statistics:
        plan.write_statistic(_SUM, sums)
        plan.write_statistic(_MAX, maxima)
    return plan.operation()


@functools.lru_cache(DECODED)
def simple_softmax(matrix: Matrix) -> Operation:
    """Of dst, src, sum and max."""
    plan = _Rows("SimpleSoftMax", matrix)
    plan.exponentiate(rows := plan.read_rows(), plan.read_statistic(_MAX))
    plan.write_rows(plan.apply("div", rows, plan.read_statistic(_SUM), rows))
    return plan.operation()


# An update has more tensors than an operation has operands, so it takes these three in turn.


@functools.lru_cache(DECODED)
def row_maxima(matrix: Matrix) -> Operation:
    """Of outReduceMax and src."""
    plan = _Rows("SoftmaxFlashV2", matrix)
    plan.write_statistic(_DST, plan.maxima_of(plan.read_rows()))
    return plan.operation()


@functools.lru_cache(DECODED)
def rescaling(matrix: Matrix) -> Operation:
    """Of expMax, src, sum, inSum and inMax. It leaves the old sums, rescaled, in sum.

    In float16 that would round them once too often, so there it adds the new ones itself.
    """
    plan = _Rows("SoftmaxFlashV2", matrix)
    old, sums = plan.read_statistic(_IN_MAX), plan.read_statistic(_MAX)
    new = plan.apply("max", plan.maxima_of(rows := plan.read_rows()), old)
    plan.exponentiate(old, new)
    plan.write_statistic(_DST, old, matrix.dtype)
    plan.apply("mul", sums, old, sums)
    if matrix.sum_dtype is not float32:
        plan.exponentiate(rows, new)
        plan.apply("add", sums, plan.sums_of(rows), sums)
    plan.write_statistic(_SUM, sums)
    return plan.operation()


@functools.lru_cache(DECODED)
def updating(matrix: Matrix) -> Operation:
    """Of dst, src, sum, max and inMax. It adds to a sum of float32."""
    plan = _Rows("SoftmaxFlashV2", matrix)
    rows = plan.read_rows()
    maxima = plan.apply("max", plan.maxima_of(rows), plan.read_statistic(_IN_MAX))
    plan.exponentiate(rows, maxima)
    plan.write_rows(rows)
    if matrix.sum_dtype is float32:
        sums = plan.apply("add", plan.sums_of(rows), plan.read_statistic(_SUM))
        plan.write_statistic(_SUM, sums)
    plan.write_statistic(_MAX, maxima)
    return plan.operation()


@functools.lru_cache(DECODED)
def row_fill(matrix: Matrix) -> Operation:
    """Of one row of dst, which gets the value."""
    plan, (dtype, _, m, k, *_) = Plan("AdjustSoftMaxRes"), matrix
    shape = (k // FRACTAL, FRACTAL, m * FRACTAL) if matrix.is_nz else (1, k)
    plan.store(plan.target(_DST, dtype, *shape), scalar(dtype))
    return plan.operation()
