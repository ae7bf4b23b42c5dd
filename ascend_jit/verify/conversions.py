"""HF32 and quantisation in NumPy, for the reference."""

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType

_HF32_DIGITS = 12  # significant bits
_LARGEST_HALF = 65504


def hf32(values: Array, ties_away: bool) -> Array:
    with np.errstate(all="ignore"):
        wide = values.astype(np.float64)
        unit = np.ldexp(1.0, np.maximum(np.frexp(wide)[1], -125) - _HF32_DIGITS)
        steps = wide / unit
        rounded = np.trunc(steps + np.copysign(0.5, steps)) if ties_away else np.rint(steps)
        result: Array = (rounded * unit).astype(np.float32)
    return result


def scale_of(parameters: Array) -> Array:
    return (parameters.astype(np.uint32) >> 13 << 13).view(np.float32)


def quantised(sums: Array, parameters: Array, out: DType, is_integer: bool) -> Array:
    """What exact `sums` become under each column's parameter, as float64."""
    words = parameters.astype(np.int64)
    if is_integer:
        narrowed = np.clip(np.floor(sums / 2.0 ** ((words >> 32 & 15) + 1)), -(2**15), 2**15 - 1)
        sums = np.where(words >> 36 & 1, narrowed, sums)
    scaled = sums.astype(np.float32) * scale_of(parameters)
    if not out.is_integer:
        halves: Array = np.clip(scaled, -_LARGEST_HALF, _LARGEST_HALF).astype(out.dtype)
        return halves.astype(np.float64)
    offset, lowest = (words >> 37 & 511) - (words >> 45 & 1) * 512, (words >> 46 & 1) * -128
    levels = np.clip(np.rint(np.nan_to_num(scaled)), -256, 255) + offset
    stored: Array = np.clip(levels, lowest, lowest + 255).astype(np.int64).astype(out.dtype)
    return stored.astype(np.float64)
