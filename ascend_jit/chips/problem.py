"""The description of one matrix product: its shape, types, layouts and chip."""

from dataclasses import dataclass
from typing import Any

from ascend_jit.base.dtypes import accumulator_of, as_dtype
from ascend_jit.base.enums import CubeFormat, as_enum
from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import INT32_MAX, as_flag, as_int
from ascend_jit.base.layouts import Stored
from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.chips.combinations import combination_fault

_INPUT_FORMATS = ("ND", "NZ")
_RESULT_FORMATS = ("ND", "NZ", "ND_ALIGN")


@dataclass(frozen=True, init=False)
class Problem:
    """C[m, n] = A[m, k] x B[k, n], plus a bias row when `bias_dtype` is given.

    `trans_a` and `trans_b` mean that A is stored K x M and B is stored N x K. Types, formats and
    the chip may be spelled in any usual way; the fields hold their canonical names.

    Extents run from 1 to 2^31 - 1. `dtype` is that of A and B. `out_dtype` defaults to the
    accumulator's: float32, or int32 for integers. A and B are ND or NZ, and C may also be ND_ALIGN.
    """

    m: int
    n: int
    k: int
    dtype: str
    out_dtype: str
    bias_dtype: str | None
    trans_a: bool
    trans_b: bool
    a_format: str
    b_format: str
    c_format: str
    soc: str

    def __init__(
        self,
        m: int,
        n: int,
        k: int,
        dtype: Any = "float16",
        out_dtype: Any = None,
        bias_dtype: Any = None,
        trans_a: bool = False,
        trans_b: bool = False,
        a_format: str | CubeFormat = "ND",
        b_format: str | CubeFormat = "ND",
        c_format: str | CubeFormat = "ND",
        soc: str = DEFAULT_SOC,
    ) -> None:
        inputs = as_dtype(dtype)
        out = accumulator_of(inputs) if out_dtype is None else as_dtype(out_dtype, "out_dtype")
        bias = None if bias_dtype is None else as_dtype(bias_dtype, "bias_dtype")
        if fault := combination_fault(inputs, out, bias):
            raise InputError("bad-dtype", fault)
        vars(self).update(
            m=_extent(m, "M"),
            n=_extent(n, "N"),
            k=_extent(k, "K"),
            dtype=inputs.name,
            out_dtype=out.name,
            bias_dtype=bias.name if bias else None,
            trans_a=as_flag(trans_a, "trans_a"),
            trans_b=as_flag(trans_b, "trans_b"),
            a_format=_format(a_format, "a_format", _INPUT_FORMATS),
            b_format=_format(b_format, "b_format", _INPUT_FORMATS),
            c_format=_format(c_format, "c_format", _RESULT_FORMATS),
            soc=find_chip(soc).name,
        )

    @property
    def a_shape(self) -> tuple[int, int]:
        """Rows and columns of A as stored."""
        return (self.k, self.m) if self.trans_a else (self.m, self.k)

    @property
    def b_shape(self) -> tuple[int, int]:
        """Rows and columns of B as stored."""
        return (self.n, self.k) if self.trans_b else (self.k, self.n)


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


def _extent(value: Any, name: str) -> int:
    extent = as_int(value, name)
    if not 1 <= extent <= INT32_MAX:
        raise InputError("bad-shape", f"{name} is {extent}; extents run from 1 to {INT32_MAX}.")
    return extent


def _format(value: Any, name: str, allowed: tuple[str, ...]) -> str:
    if type(value) is str and value in allowed:
        return value
    try:
        spelling = as_enum(CubeFormat, value, name).name
    except InputError:
        spelling = repr(value)
    if spelling not in allowed:
        raise InputError("bad-format", f"{name} is {spelling}; use {' or '.join(allowed)}.")
    return spelling
