"""HF32 and quantisation in NumPy, for the reference."""

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType

_HF32_UNIT, _HALF_UNIT = 2**12, 2**13  # their last places, among a float32's bits
_LARGEST_HALF, _SMALLEST_NORMAL_HALF = 65504, 2.0**-14


def hf32(values: Array, ties_away: bool) -> Array:
    result: Array = _rounded_bits(values, _HF32_UNIT, ties_away).view(np.float32)
    if np.isnan(values.max()):
        result[np.isnan(values)] = np.nan
    return result


def _rounded_bits(values: Array, unit: int, ties_away: bool = False) -> Array:
    bits = values.view(np.uint32)
    rounded: Array = bits + unit // 2
    if not ties_away:  # a tie above an even value must fall short
        rounded -= ~bits // unit & 1
    rounded &= 2**32 - unit
    return rounded


def _saturated_halves(values: Array) -> Array:
    """Several times faster than NumPy's cast, which is left the subnormals and NaNs."""
    sizes = np.minimum(np.abs(values), _LARGEST_HALF)
    bits = _rounded_bits(sizes, _HALF_UNIT) // _HALF_UNIT - (127 - 15) * 2**10
    bits |= values.view(np.uint32) >> 16 & 2**15
    halves: Array = bits.astype(np.uint16).view(np.float16)
    if not (is_normal := sizes >= _SMALLEST_NORMAL_HALF).all():
        halves[~is_normal] = values[~is_normal]
    return halves


def scale_of(parameters: Array) -> Array:
    return (parameters.astype(np.uint32) >> 13 << 13).view(np.float32)


def quantised(sums: Array, parameters: Array, out: DType, is_integer: bool) -> Array:
    """What exact `sums` become in C, under each column's parameter."""
    words = parameters.astype(np.int64)
    if is_integer and (words >> 36 & 1).any():
        narrowed = np.clip(np.floor(sums / 2.0 ** ((words >> 32 & 15) + 1)), -(2**15), 2**15 - 1)
        sums = np.where(words >> 36 & 1, narrowed, sums)
    scaled = sums.astype(np.float32) * scale_of(parameters)
    if not out.is_integer:
        return _saturated_halves(scaled)
    scaled[np.isnan(scaled)] = 0
    return np.asarray(levels(np.rint(scaled), parameters).astype(np.int16).astype(out.dtype))


def levels(scaled: Array, parameters: Array) -> Array:
    """Scaled sums with their offsets, within the range of an 8-bit result."""
    words = parameters.astype(np.int64)
    offset = ((words >> 37 & 511) - (words >> 45 & 1) * 512).astype(np.float32)
    lowest = ((words >> 46 & 1) * -128).astype(np.float32)
    shifted = np.clip(scaled, -256, 255) + offset
    return np.asarray(np.minimum(np.maximum(shifted, lowest), lowest + 255))
