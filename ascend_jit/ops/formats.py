"""Converting arrays between ND, NZ and ND_ALIGN. Leading axes are a batch."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ascend_jit.base.arrays import Array, as_array, dense, like
from ascend_jit.base.dtypes import int4, int32
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.footprint import require_memory
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, as_int, ceil_div, round_up
from ascend_jit.base.layouts import stored_shape
from ascend_jit.engine import threads

_BYTES_PER_THREAD = 2**20  # less is not worth waking a thread for
_BYTES_PER_CALL = 2**28  # more would keep Ctrl-C waiting


def nd_to_nz(x: Any, c0: int | None = None) -> Any:
    """`x` in NZ: shape (ceil(cols / C0), ceil(rows / 16), 16, C0), padded with zeros.

    C0 is 32 bytes of elements, as for an input; int32, which is only ever a result, has 16. Pass
    `c0=16` for the layout of a float32 result.
    """
    nd = _matrices(x, 2, "nd_to_nz")
    *batch, rows, columns = nd.shape
    if c0 is None:
        c0 = usual_c0(nd.dtype)
    elif (c0 := as_int(c0, "c0")) < 1:
        raise InputError("bad-argument", f"c0 is {c0}; use a positive width, such as 16.")
    nz = _allocate((*batch, *stored_shape(rows, columns, "NZ", c0)), nd)
    if rows % FRACTAL:
        nz[..., -1, rows % FRACTAL :, :] = np.zeros((), nd.dtype)
    _copy(nd, _nd_strides(nd, c0), nz, _nz_strides(nz), rows, columns, c0, round_up(columns, c0))
    return like(x, nz)


def nz_to_nd(x: Any, shape: Sequence[int], c0: int | None = None) -> Any:
    """The ND matrix of `shape` (rows, cols) that `x` holds in NZ. C0 is `x`'s last axis.

    A flat `x`, as read from a file, has the C0 that `nd_to_nz` would use, or `c0`.
    """
    nz = _matrices(x, 1, "nz_to_nd")
    try:
        *batch, rows, columns = (as_int(extent, "shape") for extent in shape)
    except (TypeError, ValueError):
        raise InputError(
            "bad-shape", f"shape is {shorten(shape)}; give the matrix's (rows, cols)."
        ) from None
    if nz.ndim >= 4:
        batch, width = batch or list(nz.shape[:-4]), nz.shape[-1]
    else:
        width = usual_c0(nz.dtype)
    c0 = width if c0 is None else as_int(c0, "c0")
    if min(rows, columns, *batch) < 0 or c0 < 1:
        raise InputError("bad-shape", f"shape {tuple(shape)} and C0 = {c0} must be positive.")
    expected = (*batch, *stored_shape(rows, columns, "NZ", c0))
    if nz.shape != expected and (nz.ndim >= 4 or nz.size != math.prod(expected)):
        raise InputError(
            "bad-shape",
            f"A {rows} x {columns} matrix with C0 = {c0} is {expected} in NZ, "
            f"{math.prod(expected)} elements, but x is {nz.shape}. Check the shape and C0.",
        )
    nz, nd = nz.reshape(expected), _allocate((*batch, rows, columns), nz)
    _copy(nz, _nz_strides(nz), nd, _nd_strides(nd, c0), rows, columns, c0, columns)
    return like(x, nd)


def nd_to_nd_align(x: Any) -> Any:
    """`x` with each row padded with zeros to a multiple of 32 bytes."""
    nd = _matrices(x, 1, "nd_to_nd_align")
    width = round_up(nd.shape[-1], _block_width(nd.dtype))
    aligned = _allocate((*nd.shape[:-1], width), nd)
    rows = math.prod(nd.shape[:-1])
    source, target = nd.reshape(rows, nd.shape[-1]), aligned.reshape(rows, width)
    strides = _nd_strides(source, width), _nd_strides(target, width)
    _copy(source, strides[0], target, strides[1], rows, nd.shape[-1], width, width)
    return like(x, aligned)


def _matrices(x: Any, axes: int, call: str) -> Array:
    array = as_array(x, "x")
    if array.ndim < axes:
        raise InputError(
            "bad-shape", f"{call} needs a matrix, and x has shape {array.shape}. Reshape it first."
        )
    if array.dtype.hasobject or array.dtype.kind in "SUT" or BLOCK_BYTES % (array.itemsize or 3):
        raise InputError("bad-dtype", f"{call} needs an array of numbers, not {array.dtype}.")
    return dense(array)


def usual_c0(dtype: np.dtype[Any]) -> int:
    return FRACTAL if dtype == int32.dtype else _block_width(dtype)


def _block_width(dtype: np.dtype[Any]) -> int:
    """Elements in 32 bytes of the chip's memory, where int4 is packed two to a byte."""
    return int4.c0 if dtype.name == int4.name else BLOCK_BYTES // dtype.itemsize


def _allocate(shape: tuple[int, ...], model: Array) -> Array:
    require_memory(math.prod(shape) * model.itemsize, f"A result of shape {shape}")
    return np.empty(shape, model.dtype)


def _nd_strides(nd: Array, c0: int) -> tuple[int, int, int]:
    """Bytes between matrices, rows and blocks."""
    row = nd.shape[-1] * nd.itemsize
    return nd.shape[-2] * row, row, c0 * nd.itemsize


def _nz_strides(nz: Array) -> tuple[int, int, int]:
    blocks, fractals, _, c0 = nz.shape[-4:]
    block = fractals * FRACTAL * c0 * nz.itemsize
    return blocks * block, c0 * nz.itemsize, block


def _copy(
    source: Array,
    source_strides: tuple[int, int, int],
    target: Array,
    target_strides: tuple[int, int, int],
    rows: int,
    columns: int,
    c0: int,
    padded_columns: int,
) -> None:
    """Copy every matrix of the batch, each thread taking a band of its rows."""
    if not target.size:
        return
    from ascend_jit.engine.relayout import copy_blocks

    widths = [count * source.itemsize for count in (columns, c0, padded_columns)]
    count = max(1, min(threads.thread_count(), rows * widths[2] // _BYTES_PER_THREAD))
    band = round_up(min(ceil_div(rows, count), ceil_div(_BYTES_PER_CALL, widths[2])), FRACTAL)

    def copy_band(matrix: int, top: int) -> None:
        start = source.ctypes.data + matrix * source_strides[0] + top * source_strides[1]
        end = target.ctypes.data + matrix * target_strides[0] + top * target_strides[1]
        height = min(band, rows - top)
        copy_blocks(start, *source_strides[1:], end, *target_strides[1:], height, *widths)

    copy_band(0, rows)  # copies nothing, but does any compiling on this thread
    matrices, tops = range(target.nbytes // target_strides[0]), range(0, rows, band)
    threads.share_out([partial(copy_band, i, top) for i in matrices for top in tops], count)
