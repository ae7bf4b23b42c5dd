"""Values that the chip keeps packed: int4 pairs, and the 64-bit quantisation parameter."""

from typing import Any

import numpy as np

from ascend_jit.arrays import Array, as_array, is_torch
from ascend_jit.dtypes import int4
from ascend_jit.errors import InputError, shorten
from ascend_jit.integers import as_flag

# The parameter's fields.
SCALE_MASK = 0xFFFFE000  # a float32 cut to 10 fraction bits
SHIFT_AT, NARROWS_AT, OFFSET_AT, SIGNED_AT = 32, 36, 37, 46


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
