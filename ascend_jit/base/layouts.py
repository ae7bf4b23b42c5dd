"""The shapes in which matrices are stored."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ascend_jit.base.dtypes import DType
from ascend_jit.base.enums import CubeFormat
from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.base.regions import Region


def stored_shape(rows: int, columns: int, layout: str, c0: int) -> tuple[int, ...]:
    """The array shape of a matrix in ND, NZ or ND_ALIGN, whose blocks are `c0` elements wide."""
    if layout == "NZ":
        return ceil_div(columns, c0), ceil_div(rows, FRACTAL), FRACTAL, c0
    return rows, round_up(columns, c0) if layout == "ND_ALIGN" else columns


class Stored(NamedTuple):
    """A matrix as it lies in memory or in a file."""

    name: str
    rows: int
    columns: int
    dtype: DType
    format: str
    c0: int
    batch: int = 0  # how many such matrices are stacked; 0 for a lone one
    extents: tuple[int, ...] | None = None  # as stored, for a tensor with any number of axes

    @property
    def shape(self) -> tuple[int, ...]:
        if self.extents is not None:
            return self.extents
        shape = stored_shape(self.rows, self.columns, self.format, self.c0)
        return (self.batch, *shape) if self.batch else shape

    @property
    def byte_count(self) -> int:
        return self.dtype.bytes_in(math.prod(self.shape))

    def __str__(self) -> str:
        if self.extents is not None:
            return f"{self.dtype} of shape {self.extents}"
        plain = f"{self.rows} x {self.columns} {self.dtype}"
        plain = f"{self.batch} of {plain}" if self.batch else plain
        return plain if self.format == "ND" else f"{plain} in {self.format}, stored {self.shape}"


class Layout(NamedTuple):
    """Where a matrix's elements lie: in lines that are `pitch` bytes apart.

    In ND, `c0` is 0 and a line is a row: element (r, c) is at `r * pitch + c * bits / 8`.
    In NZ, a line is a block of `c0` columns: `c // c0 * pitch + (r * c0 + c % c0) * bits / 8`.
    """

    rows: int
    columns: int
    bits: int
    pitch: int
    c0: int = 0

    @property
    def lines(self) -> int:
        return -(-self.columns // self.c0) if self.c0 else self.rows

    @property
    def line_bytes(self) -> int:
        return (self.rows * self.c0 if self.c0 else self.columns) * self.bits // 8

    def offset(self, row: int, column: int) -> int:
        """The bytes before an element. In NZ, it must be the first of its block."""
        if self.c0:
            return column // self.c0 * self.pitch + row * self.c0 * self.bits // 8
        return row * self.pitch + column * self.bits // 8

    def block(self, height: int, width: int) -> Region:
        """The bytes of a block, counted from its corner."""
        if self.c0:
            return Region.of(0, -(-width // self.c0), self.pitch, height * self.c0 * self.bits // 8)
        return Region.of(0, height, self.pitch, -(-width * self.bits // 8))


class Axis(NamedTuple):
    """One axis of a core's share of a matrix."""

    name: str  # M, N or K
    extent: int  # of the share
    whole: int  # of the original shape
    stride: int = 0  # between the cores' shares, if this one has the tiling's size
    is_as_tiled: bool = False  # both extents are the tiling's, so `whole` is more than a pitch


class Matrix(NamedTuple):
    """A core's share of A, B or C, as the kernel describes it."""

    name: str
    dtype: DType
    space: str
    format: CubeFormat
    rows: Axis
    columns: Axis
    c0: int = FRACTAL  # the width of an NZ result's fractals

    def __str__(self) -> str:
        return f"{self.name}'s {self.rows.extent} x {self.columns.extent} {self.format.name} share"


@dataclass(eq=False, slots=True)
class Share:
    """The same, with its bytes worked out. They count from wherever its tensor points."""

    matrix: Matrix
    layout: Layout
    region: Region
    reach: int  # to the end of its padding
    size: int  # of the whole matrix
    pad_to: int = 1  # an ND result's rows are written to a multiple of so many columns
    warnings: tuple[tuple[str, str], ...] = ()  # codes and messages, for each launch that uses it

    def warn(self, code: str, message: str) -> None:
        self.warnings += ((code, message),)
