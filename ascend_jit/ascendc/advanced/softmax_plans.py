"""The operations of the softmax calls. All work in float32, and round only what they store."""

import functools

from ascend_jit.ascendc.advanced.plans import Plan, Tile, scalar
from ascend_jit.ascendc.advanced.softmax_shapes import Matrix
from ascend_jit.base.dtypes import DType, float32
from ascend_jit.base.integers import FRACTAL
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import Operation

_DST, _SRC, _SUM, _MAX, _IN_MAX = range(5)  # the order of an issue's pointers


class _Rows(Plan):
    """A plan over the rows of a matrix, which is ND or NZ, and one statistic for each."""

    def __init__(self, call: str, matrix: Matrix) -> None:
        super().__init__(call)
        self._matrix = matrix
        self._halves = self.new(float32, matrix.m, matrix.valid - matrix.valid // 2)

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
            self.store(stored, part)

    def reduce(self, function: str, rows: Tile) -> Tile:
        valid = rows.cut_columns(0, self._matrix.valid)
        return self.copy(self.fold(function, valid, work=self._halves))

    def exponentiate(self, rows: Tile, maxima: Tile) -> None:
        self.apply("exp", self.apply("sub", rows, maxima, rows), into=rows)

    def read_statistic(self, operand: int) -> Tile:
        _, dtype, m, *_, copies = self._matrix
        stored = self.source(operand, dtype, m, copies or dtype.c0)
        return self.copy(stored.cut_columns(0, 1), float32)

    def write_statistic(self, operand: int, values: Tile, dtype: DType | None = None) -> None:
        _, sum_dtype, m, *_, copies = self._matrix
        dtype = dtype or sum_dtype
        self.store(self.target(operand, dtype, m, copies or dtype.c0), values)


@functools.lru_cache(DECODED)
def softmax(call: str, matrix: Matrix, has_statistics: bool = True) -> Operation:
    """Of dst, src, sum and max. It serves SoftMax, LogSoftMax and a first SoftmaxFlashV2."""
    plan = _Rows(call, matrix)
    maxima = plan.reduce("max", rows := plan.read_rows())
    plan.exponentiate(rows, maxima)
    sums = plan.reduce("add", rows)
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
    plan.write_statistic(_DST, plan.reduce("max", plan.read_rows()))
    return plan.operation()


@functools.lru_cache(DECODED)
def rescaling(matrix: Matrix) -> Operation:
    """Of expMax, src, sum, inSum and inMax. It leaves the old sums, rescaled, in sum."""
    plan = _Rows("SoftmaxFlashV2", matrix)
    old, sums = plan.read_statistic(_IN_MAX), plan.read_statistic(_MAX)
    new = plan.apply("max", plan.reduce("max", plan.read_rows()), old)
    plan.exponentiate(old, new)
    plan.write_statistic(_DST, old, matrix.dtype)
    plan.write_statistic(_SUM, plan.apply("mul", sums, old))
    return plan.operation()


@functools.lru_cache(DECODED)
def updating(matrix: Matrix) -> Operation:
    """Of dst, src, sum, max and inMax. It adds to sum."""
    plan = _Rows("SoftmaxFlashV2", matrix)
    rows = plan.read_rows()
    maxima = plan.apply("max", plan.reduce("max", rows), plan.read_statistic(_IN_MAX))
    plan.exponentiate(rows, maxima)
    sums = plan.apply("add", plan.reduce("add", rows), plan.read_statistic(_SUM))
    plan.write_rows(rows)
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
