"""Values that the chip keeps packed: int4 pairs, sparse B and the quantisation parameter."""

from typing import Any

import numpy as np

from ascend_jit.base.arrays import Array, as_array, is_torch
from ascend_jit.base.dtypes import int4
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import FRACTAL, as_flag, ceil_div, round_up

# The parameter's fields.
SCALE_MASK = 0xFFFFE000  # a float32 cut to 10 fraction bits
SHIFT_AT, NARROWS_AT, OFFSET_AT, SIGNED_AT = 32, 36, 37, 46

SPARSE_GROUP = 4  # values along K, of which a sparse B keeps two
INDEX_C0 = 8  # bytes across one fractal of a sparse B's index
_INDEX_SHIFTS = np.array([0, 2, 4, 6], np.uint8)  # four indices to a byte, the first one low


def pack_quant(scale: Any, offset: Any = 0, *, signed: bool = True, shift: Any = 0) -> Any:
    """The uint64 parameter for `SetQuantScalar`, or from arrays, those for `SetQuantVector`.

    The scale is truncated to 10 fraction bits. `offset` (-256 to 255) and `signed` apply to 8-bit
    results. A `shift` of 1 to 16 first shifts an int32 sum right and narrows it to int16.
    """
    try:
        with np.errstate(over="ignore"):
            given = np.asarray(as_array(scale, "scale") if is_torch(scale) else scale, np.float64)
            # A scale that would vanish is kept subnormal, to be refused as such.
            scales = np.where((given != 0) & (abs(given) < 1e-44), 1e-44, given).astype(np.float32)
        scales, offsets, shifts = np.broadcast_arrays(scales, offset, shift)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            "bad-quant",
            f"scale {shorten(scale)}, offset {shorten(offset)} and shift {shorten(shift)} must be "
            "numbers, or arrays of one length.",
        ) from None
    for name, values, low, high in (("offset", offsets, -256, 255), ("shift", shifts, 0, 16)):
        if values.dtype.kind not in "iu" or ((values < low) | (values > high)).any():
            raise InputError(
                "bad-quant", f"{name} is {shorten(values)}; use integers from {low} to {high}."
            )
    bits = scales.copy().view(np.uint32)
    if fault := scale_fault(bits):
        raise InputError("bad-quant", fault)
    fields = bits.astype(np.int64) & SCALE_MASK
    fields |= (offsets.astype(np.int64) & 0x1FF) << OFFSET_AT | int(
        as_flag(signed, "signed")
    ) << SIGNED_AT
    fields |= np.where(shifts > 0, (shifts.astype(np.int64) - 1) << SHIFT_AT | 1 << NARROWS_AT, 0)
    return np.asarray(fields).astype(np.uint64)[()]


def scale_fault(parameters: Array) -> str | None:
    """Why a chip cannot use the scales in these parameters, or None if it can."""
    bits = parameters.ravel().astype(np.uint32)
    exponents = bits >> 23 & 0xFF
    bad = np.flatnonzero((exponents == 0xFF) | ((exponents == 0) & (bits & 0x7FFFFF != 0)))
    if not bad.size:
        return None
    return (
        f"Scale {bad[0]} is {bits[bad[:1]].view(np.float32)[0]:g}, and a chip takes no "
        "infinite, NaN or subnormal scale. Make the parameter from a finite one with pack_quant."
    )


def pack_int4(x: Any) -> Array:
    """Integers from -8 to 7 as uint8, two to a byte along the last axis, the first one low."""
    values = as_array(x, "x")
    if values.dtype.name == int4.name:
        nibbles = values.view(np.uint8)
    elif values.dtype.kind in "iu" and (not values.size or -8 <= values.min() <= values.max() <= 7):
        nibbles = values.astype(np.uint8)
    else:
        raise InputError("bad-dtype", f"x ({values.dtype}) must hold integers from -8 to 7.")
    if not values.ndim or values.shape[-1] % 2:
        raise InputError(
            "bad-shape", f"int4 rows must be even, and this array is {values.shape}. Pad them."
        )
    packed: Array = np.ascontiguousarray(nibbles[..., ::2] & 15 | nibbles[..., 1::2] << 4)
    return packed


def unpack_int4(x: Any) -> Array:
    """The `ml_dtypes.int4` array that the bytes of `x` hold."""
    packed = as_array(x, "x")
    if packed.dtype.kind not in "iu" or packed.itemsize != 1 or not packed.ndim:
        raise InputError(
            "bad-dtype", f"x is {packed.dtype} {packed.shape}; give an array of bytes."
        )
    nibbles = np.stack([packed.view(np.uint8) & 15, packed.view(np.uint8) >> 4], axis=-1)
    return nibbles.reshape(*packed.shape[:-1], 2 * packed.shape[-1]).view(int4.dtype)


def pack_sparse(b: Any) -> tuple[Array, Array]:
    """The values and the index of an int8 B, stored N x K, for `SetTensorB` and `SetSparseIndex`.

    Every four values along K may hold two non-zeros. The values are int8 N x K/2. The index is
    uint8 N x K/8 in NZ: its shape is (ceil(K/64), ceil(N/16), 16, 8), padded with zeros.
    """
    dense = as_array(b, "b")
    if dense.dtype != np.int8:
        raise InputError("bad-dtype", f"b is {dense.dtype}; a sparse B is int8.")
    if dense.ndim != 2 or not dense.size or dense.shape[1] % SPARSE_GROUP:
        raise InputError(
            "bad-shape",
            f"b is {dense.shape}; a sparse B is N x K, with K a multiple of {SPARSE_GROUP}.",
        )
    n = len(dense)
    groups = dense.reshape(n, -1, SPARSE_GROUP)
    is_set = groups != 0
    counts = is_set.sum(axis=-1, dtype=np.uint8)
    if (counts > 2).any():
        row, group = np.unravel_index((counts > 2).argmax(), counts.shape)
        start = group * SPARSE_GROUP
        raise InputError(
            "not-sparse",
            f"b[{row}, {start}:{start + SPARSE_GROUP}] is {groups[row, group].tolist()}, but a "
            "sparse B holds at most 2 non-zeros in every 4 along K. Prune it first.",
        )
    # The first slot reaches places 0 to 2 of its group, and the second places 1 to 3.
    first = is_set[..., :3].argmax(axis=-1)
    has_second = (counts == 2) | is_set[..., 3]
    second = np.where(has_second, 2 - is_set[..., :0:-1].argmax(axis=-1), 0)
    values = np.take_along_axis(groups, np.stack([first, second + 1], axis=-1), axis=-1)
    values[..., 1] *= has_second
    indices = np.stack([first, second], axis=-1).reshape(n, -1)
    return values.reshape(n, -1), _index_fractals(indices)


def _index_fractals(indices: Array) -> Array:
    """Rows of 2-bit indices, as bytes in NZ."""
    rows, count = indices.shape
    per_block = INDEX_C0 * len(_INDEX_SHIFTS)
    blocks = ceil_div(count, per_block)
    padded = np.zeros((round_up(rows, FRACTAL), blocks * per_block), np.uint8)
    padded[:rows, :count] = indices
    fields = padded.reshape(-1, FRACTAL, blocks, INDEX_C0, len(_INDEX_SHIFTS)) << _INDEX_SHIFTS
    return np.ascontiguousarray(np.bitwise_or.reduce(fields, axis=-1).transpose(2, 0, 1, 3))


def expand_sparse(values: Array, index: Array) -> Array:
    """The dense int8 N x K matrix, from N x K/2 values and N rows of ceil(K/8) index bytes."""
    n, kept = values.shape
    indices = (index[..., None] >> _INDEX_SHIFTS & 3).reshape(n, -1)[:, :kept]
    places = indices.reshape(n, -1, 2) + np.array([0, 1], np.uint8)
    pairs = values.reshape(n, -1, 2)
    is_undefined = (indices == 3).reshape(places.shape)
    collides = (places[..., 0] == places[..., 1]) & pairs.all(axis=-1)
    if (faulty := is_undefined.any(axis=-1) | collides).any():
        row, group = np.unravel_index(faulty.argmax(), faulty.shape)
        raise InputError(
            "not-sparse",
            f"Row {row} of the sparse B has the indices {indices[row, 2 * group]} and "
            f"{indices[row, 2 * group + 1]} at K = {group * SPARSE_GROUP}. Each runs from 0 to 2, "
            "and two values cannot share a place. Make the index with pack_sparse.",
        )
    dense = np.empty((n, kept // 2, SPARSE_GROUP), np.int8)
    for place in range(SPARSE_GROUP):
        here = pairs * (places == place)
        dense[..., place] = here[..., 0] + here[..., 1]
    return dense.reshape(n, -1)
