"""The shapes in which matrices are stored."""

import math
from typing import NamedTuple

from ascend_jit.dtypes import DType, as_dtype
from ascend_jit.integers import FRACTAL, ceil_div, round_up
from ascend_jit.problem import Problem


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


def stored_inputs(problem: Problem) -> list[Stored]:
    """A, B and, if there is one, the bias."""
    dtype = as_dtype(problem.dtype)
    inputs = [
        Stored("A", *problem.a_shape, dtype, problem.a_format, dtype.c0),
        Stored("B", *problem.b_shape, dtype, problem.b_format, dtype.c0),
    ]
    if problem.bias_dtype:
        inputs.append(Stored("bias", 1, problem.n, as_dtype(problem.bias_dtype), "ND", 1))
    return inputs


def stored_result(problem: Problem) -> Stored:
    dtype = as_dtype(problem.out_dtype)
    c0 = dtype.result_c0 if problem.c_format == "NZ" else dtype.c0
    return Stored("C", problem.m, problem.n, dtype, problem.c_format, c0)
