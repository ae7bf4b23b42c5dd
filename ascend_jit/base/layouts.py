"""The shapes in which matrices are stored."""

import math
from typing import NamedTuple

from ascend_jit.base.dtypes import DType
from ascend_jit.base.integers import FRACTAL, ceil_div, round_up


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

    @property
    def shape(self) -> tuple[int, ...]:
        shape = stored_shape(self.rows, self.columns, self.format, self.c0)
        return (self.batch, *shape) if self.batch else shape

    @property
    def byte_count(self) -> int:
        return self.dtype.bytes_in(math.prod(self.shape))

    def __str__(self) -> str:
        plain = f"{self.rows} x {self.columns} {self.dtype}"
        plain = f"{self.batch} of {plain}" if self.batch else plain
        return plain if self.format == "ND" else f"{plain} in {self.format}, stored {self.shape}"
