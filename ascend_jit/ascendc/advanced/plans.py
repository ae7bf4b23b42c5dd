"""A high-level call as steps over tiles, which the engine runs as one operation."""

from typing import NamedTuple, Self

from ascend_jit.ascendc.vector import walks
from ascend_jit.base.dtypes import DType, int4
from ascend_jit.base.enums import UB, RoundMode
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import REPEAT_BYTES, ceil_div, round_up
from ascend_jit.base.regions import Region
from ascend_jit.engine.step_records import (
    MAP,
    MAP_SCALAR,
    MOVE,
    SCRATCH,
    SCRATCH_BYTES,
    UNPACK,
    VALUE_BYTES,
    Place,
)
from ascend_jit.machine.jitted.records import READ, WRITE
from ascend_jit.machine.operations import SECOND, TARGET, Code, Operation, Pass, Span

_LINE_BYTES = 64
_TO_EVEN = RoundMode.CAST_NONE


class Tile(NamedTuple):
    """A matrix in an operand or in the scratch. As in NumPy, an extent of 1 is broadcast."""

    base: int
    offset: int
    dtype: DType
    rows: int
    columns: int
    pitch: int  # bytes between rows
    stride: int  # and between columns

    def cut_rows(self, start: int, count: int) -> Self:
        return self._replace(offset=self.offset + start * self.pitch, rows=count)

    def cut_columns(self, start: int, count: int, every: int = 1) -> Self:
        offset = self.offset + start * self.stride
        return self._replace(offset=offset, columns=count, stride=self.stride * every)

    def reshaped(self, rows: int, columns: int) -> Self:
        """Of a tile with no gaps."""
        return self._replace(rows=rows, columns=columns, pitch=columns * self.stride)

    def place_for(self, target: "Tile") -> Place:
        pitch = self.pitch if self.rows == target.rows else 0
        stride = self.stride if self.columns == target.columns else 0
        return Place(self.base, self.offset, pitch, stride)


def scalar(dtype: DType, index: int = 0) -> Tile:
    """The low or the high 32 bits of the value that the operation is issued with."""
    return Tile(SCRATCH, 4 * index, dtype, 1, 1, 0, dtype.size)


class Plan:
    """Collects the spans and the steps of one operation."""

    def __init__(self, call: str) -> None:
        self._call, self._used = call, round_up(VALUE_BYTES, _LINE_BYTES)
        self._spans: list[Span] = []
        self._steps: list[tuple[int, str, RoundMode, Tile, Tile, Tile]] = []

    def source(self, operand: int, dtype: DType, rows: int, columns: int, pitch: int = 0) -> Tile:
        """A tile that the call reads. Its rows are `pitch` elements apart, or else adjacent."""
        return self._operand(operand, READ, dtype, rows, columns, pitch)

    def target(self, operand: int, dtype: DType, rows: int, columns: int, pitch: int = 0) -> Tile:
        """Likewise, one that it writes."""
        return self._operand(operand, WRITE, dtype, rows, columns, pitch)

    def _operand(
        self, operand: int, mode: int, dtype: DType, rows: int, columns: int, pitch: int
    ) -> Tile:
        region = Region.of(0, rows, dtype.bytes_in(pitch or columns), dtype.bytes_in(columns))
        self._spans.append(Span(operand, mode, UB, dtype, region))
        return Tile(operand, 0, dtype, rows, columns, region.pitch, dtype.size)

    def new(self, dtype: DType, rows: int, columns: int) -> Tile:
        tile = Tile(SCRATCH, self._used, dtype, rows, columns, columns * dtype.size, dtype.size)
        self._used += round_up(rows * tile.pitch, _LINE_BYTES)
        return tile

    def apply(
        self, function: str, first: Tile, second: Tile | None = None, into: Tile | None = None
    ) -> Tile:
        """A lane function of one or two tiles. The result goes `into` a tile, or is a new one."""
        target = into or self.new(first.dtype, first.rows, first.columns)
        kind = MAP_SCALAR if second and second.columns != target.columns else MAP
        self._steps.append((kind, function, _TO_EVEN, target, first, second or first))
        return target

    def store(self, target: Tile, tile: Tile, mode: RoundMode = _TO_EVEN) -> Tile:
        """Copy, with a conversion and a broadcast if they are needed."""
        if tile.columns != target.columns:
            if tile.dtype is not target.dtype:
                tile = self.store(self.new(target.dtype, tile.rows, tile.columns), tile, mode)
            self._steps.append((MAP_SCALAR, "fill", _TO_EVEN, target, tile, tile))
        elif tile.dtype is target.dtype:
            self._steps.append((MOVE, "", _TO_EVEN, target, tile, tile))
        else:
            kind = UNPACK if tile.dtype is int4 else MAP
            self._steps.append((kind, "cast", mode, target, tile, tile))
        return target

    def as_type(self, tile: Tile, dtype: DType) -> Tile:
        return tile if tile.dtype is dtype else self.copy(tile, dtype)

    def copy(self, tile: Tile, dtype: DType | None = None) -> Tile:
        """A new tile with no gaps."""
        return self.store(self.new(dtype or tile.dtype, tile.rows, tile.columns), tile)

    def fold(
        self, function: str, tile: Tile, of_rows: bool = True, work: Tile | None = None
    ) -> Tile:
        """Reduce each row, or each column, by laying its second half onto its first.

        The result lies in `work`, which is at least half of the tile.
        """
        cut = Tile.cut_columns if of_rows else Tile.cut_rows
        length = tile.columns if of_rows else tile.rows
        kept = cut(tile, 0, length - length // 2)
        work = work or self.new(tile.dtype, kept.rows, kept.columns)
        if length % 2:  # the middle has no partner
            self.store(cut(work, length // 2, 1), cut(tile, length // 2, 1))
        while half := length // 2:
            length -= half
            self.apply(function, cut(tile, 0, half), cut(tile, length, half), cut(work, 0, half))
            tile = work
        return cut(work, 0, 1)

    def add_pairs(self, tile: Tile, work: Tile | None = None, until: int = 1) -> Tile:
        """Add each row's neighbours, then neighbouring sums and so on, as a chip's reductions do.

        The result has `until` columns. Unless it is the tile, it lies in `work`, as in `fold`.
        """
        work = work or self.new(tile.dtype, tile.rows, tile.columns - tile.columns // 2)
        while tile.columns > until:
            pairs, unpaired = divmod(tile.columns, 2)
            even, odd = (tile.cut_columns(side, pairs, every=2) for side in (0, 1))
            self.apply("add_pairs", even, odd, work.cut_columns(0, pairs))
            if unpaired:
                self.store(work.cut_columns(pairs, 1), tile.cut_columns(2 * pairs, 1))
            tile = work.cut_columns(0, pairs + unpaired)
        return tile

    def operation(self) -> Operation:
        spans = sorted(self._spans, key=lambda span: span.mode)
        # The machine sets aside the usual two sources, where they overlap the usual target.
        reads_first = spans[-1].mode == WRITE and all(
            span.operand <= SECOND and (span.operand == TARGET) == (span.mode == WRITE)
            for span in spans
        )
        return walks.operation(self._call, spans, self._code, reads_first, self._passes())

    def _passes(self) -> list[Pass]:
        """Moves to and from the scratch are ours, so they count only where they are the work."""
        passes = []
        for _, name, _, *tiles in [step for step in self._steps if step[0] != MOVE] or self._steps:
            size, (rows, lanes) = max(tile.dtype.size for tile in tiles), _extents_of(*tiles)
            # An instruction repeats along the longer of the two, and a loop takes the other.
            count, repeats = sorted((rows, ceil_div(lanes * size, REPEAT_BYTES)))
            passes += [Pass(name, size, repeats)] * count
        return passes

    def _code(self) -> Code:
        from ascend_jit.engine.lanes import lane_function
        from ascend_jit.engine.steps import run_steps

        if self._used > SCRATCH_BYTES:
            raise KernelError(
                "on-chip-overflow",
                f"{self._call} has a tile that nearly fills UB, and no room to work. Split it.",
            )
        words = [len(self._steps)]
        for kind, name, mode, target, first, second in self._steps:
            has_scalar = kind == MAP_SCALAR
            function = name and lane_function(name, target.dtype, first.dtype, has_scalar, mode)
            places = [tile.place_for(target) for tile in (target, first, second)]
            rows, lanes = _extents_of(target, first, second)
            words += kind, function or 0, rows, lanes, *places[0], *places[1], *places[2]
        return run_steps(), words


def _extents_of(target: Tile, *sources: Tile) -> tuple[int, int]:
    """The rows and the lanes of a step. Rows that follow each other in every tile count as one."""
    places = [tile.place_for(target) for tile in (target, *sources)]
    if all(place.pitch == target.columns * place.stride for place in places):
        return 1, target.rows * target.columns
    return target.rows, target.columns
