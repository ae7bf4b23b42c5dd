"""HF32 and quantisation in NumPy, for the reference."""

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType

_HF32_UNIT = 2**12  # its last place, among a float32's bits
_LARGEST_HALF = 65504


def hf32(values: Array, ties_away: bool) -> Array:
    bits = values.view(np.uint32)
    rounded = bits + _HF32_UNIT // 2
    if not ties_away:  # a tie above an even value must fall short
        rounded -= ~bits // _HF32_UNIT & 1
    rounded &= 2**32 - _HF32_UNIT
    result: Array = rounded.view(np.float32)
    if np.isnan(values.max()):
        result[np.isnan(values)] = np.nan
    return result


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
        return np.asarray(np.clip(scaled, -_LARGEST_HALF, _LARGEST_HALF).astype(out.dtype))
    scaled[np.isnan(scaled)] = 0
    return np.asarray(levels(np.rint(scaled), parameters).astype(np.int16).astype(out.dtype))


def levels(scaled: Array, parameters: Array) -> Array:
    """Scaled sums with their offsets, within the range of an 8-bit result."""
    words = parameters.astype(np.int64)
    offset = ((words >> 37 & 511) - (words >> 45 & 1) * 512).astype(np.float32)
    lowest = ((words >> 46 & 1) * -128).astype(np.float32)
    shifted = np.clip(scaled, -256, 255) + offset
    return np.asarray(np.minimum(np.maximum(shifted, lowest), lowest + 255))
