"""`matmul`: the product of two arrays, through host tiling and the emulated cores."""

import functools
from typing import Any

from ascend_jit.base.arrays import Array, as_array, dense, like
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.footprint import require_memory
from ascend_jit.base.integers import FRACTAL, as_flag, as_int
from ascend_jit.chips import DEFAULT_SOC
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling, make_tiling
from ascend_jit.ops.numerics import numerics_for
from ascend_jit.ops.tiled import operator_for, require_legal, run_tiled


def matmul(
    a: Any,
    b: Any,
    bias: Any = None,
    *,
    out_dtype: Any = None,
    trans_a: bool = False,
    trans_b: bool = False,
    soc: str = DEFAULT_SOC,
    tiling: TCubeTiling | None = None,
    template: str | None = None,
    c_format: str = "ND",
    shape: tuple[int, int, int] | None = None,
    scale: Any = None,
    offset: Any = None,
    hf32: bool | str = False,
    deals_shares: bool = False,
) -> Any:
    """A x B + bias, as the chip's cores would compute it under `tiling`.

    Arrays are given as stored: with `trans_b`, B is N x K. A 4-D operand from `nd_to_nz` is NZ;
    its padding hides its true extents, so give `shape`, (M, N, K), if they are unaligned.
    `out_dtype` defaults to the accumulator's type. The result is a torch tensor if `a` is one.
    A quantised result takes a `scale` and, for int8, an `offset`: one value, or one per column.
    `hf32` rounds float32 inputs first, with ties "even" (or True) or "away".

    `bias` has N values. `tiling` defaults to the tiler's, and is checked as by `check_tiling` under
    `template`: "mdl", or "norm", which is the default if it has no K steps. `c_format` is ND, NZ or
    ND_ALIGN, and `soc` names the chip. With `deals_shares`, the tiling may have more shares than
    cores, which take them in turn.
    """
    left, right = as_array(a, "a"), as_array(b, "b")
    row = None if bias is None else as_array(bias, "bias")
    trans_a, trans_b = as_flag(trans_a, "trans_a"), as_flag(trans_b, "trans_b")
    # A transposed view need not be copied: the cube can transpose it back, unless it is int4.
    if tiling is None and (left.itemsize > 1 or left.dtype.kind == "i"):
        left, trans_a = _as_stored(left, trans_a)
        right, trans_b = _as_stored(right, trans_b)
    problem = problem_of(left, right, row, out_dtype, trans_a, trans_b, soc, c_format, shape)
    op, numerics = operator_for(problem), numerics_for(problem, scale, offset, hf32)
    for name, array, stored in (("a", left, op.a), ("b", right, op.b)):
        if array.shape != stored.shape:
            raise InputError(
                "bad-shape",
                f"{name} has shape {array.shape}, but M, N, K = {problem.m}, {problem.n}, "
                f"{problem.k} makes it {stored}. Check `shape` and the transposes.",
            )
    if row is not None and row.shape not in ((problem.n,), (1, problem.n)):
        raise InputError(
            "bad-shape", f"bias has shape {row.shape}; give one value per column, ({problem.n},)."
        )
    copies = sum(array.nbytes for array in (left, right) if not array.flags.c_contiguous)
    require_memory(op.c.byte_count + copies, "This product")
    needs_check = tiling is not None or template is not None  # our own tilings are legal
    tiling = _default_tiling(problem) if tiling is None else tiling
    if needs_check:
        require_legal(problem, tiling, template, deals_shares)
    row = None if row is None else dense(row)
    return like(a, run_tiled(problem, tiling, dense(left), dense(right), row, numerics))


def problem_of(
    a: Array,
    b: Array,
    bias: Array | None,
    out_dtype: Any,
    trans_a: bool,
    trans_b: bool,
    soc: str,
    c_format: str = "ND",
    shape: Any = None,
) -> Problem:
    """The problem that two stored matrices pose."""
    trans_a, trans_b = as_flag(trans_a, "trans_a"), as_flag(trans_b, "trans_b")
    dtype, b_dtype = as_dtype(a.dtype, "a's dtype"), as_dtype(b.dtype, "b's dtype")
    if dtype is not b_dtype:
        raise InputError("bad-dtype", f"a is {dtype} and b is {b_dtype}; convert one of them.")
    return _problem(
        *_extents(a, b, trans_a, trans_b, shape),
        dtype,
        None if out_dtype is None else as_dtype(out_dtype, "out_dtype"),
        None if bias is None else as_dtype(bias.dtype, "the bias's dtype"),
        trans_a,
        trans_b,
        "NZ" if a.ndim == 4 else "ND",
        "NZ" if b.ndim == 4 else "ND",
        c_format if isinstance(c_format, str | int) else repr(c_format),
        str(soc),
    )


_problem = functools.lru_cache(maxsize=256)(Problem)
_default_tiling = functools.lru_cache(maxsize=256)(make_tiling)


def _as_stored(array: Array, is_transposed: bool) -> tuple[Array, bool]:
    if array.ndim == 2 and not array.flags.c_contiguous and array.flags.f_contiguous:
        return array.T, not is_transposed
    return array, is_transposed


def _extents(a: Array, b: Array, trans_a: bool, trans_b: bool, shape: Any) -> tuple[int, int, int]:
    m, a_k = _rows_and_columns(a, "a")[:: -1 if trans_a else 1]
    b_k, n = _rows_and_columns(b, "b")[:: -1 if trans_b else 1]
    if shape is not None:
        if not isinstance(shape, tuple | list) or len(shape) != 3:
            raise InputError("bad-shape", f"shape is {shorten(shape)}; give (M, N, K).")
        return as_int(shape[0], "M"), as_int(shape[1], "N"), as_int(shape[2], "K")
    if a_k != b_k and a.ndim == b.ndim == 2:
        raise InputError(
            "bad-shape",
            f"A is {m} x {a_k} and B is {b_k} x {n} after any transposes, so their K differs. "
            "Arrays are given as stored: pass trans_a=True for K x M, trans_b=True for N x K.",
        )
    return m, n, a_k if a.ndim == 2 else b_k if b.ndim == 2 else min(a_k, b_k)


def _rows_and_columns(array: Array, name: str) -> tuple[int, ...]:
    if array.ndim == 4 and array.shape[2] == FRACTAL:
        blocks, fractals, _, c0 = array.shape
        return fractals * FRACTAL, blocks * c0
    if array.ndim != 2:
        raise InputError(
            "bad-shape", f"{name} has shape {array.shape}; give a matrix, or NZ from nd_to_nz."
        )
    return tuple(array.shape)
