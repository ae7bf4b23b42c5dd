"""`Cast`: conversions between element types, in each of the chip's rounding modes."""

from collections.abc import Callable
from enum import IntEnum
from typing import Any

import numpy as np

from ascend_jit.ascendc.tensor import UB, LocalTensor, pointer_in
from ascend_jit.ascendc.vector.halves import narrowed, widened
from ascend_jit.ascendc.vector.lanes import Extent, apply
from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType, bfloat16, float16, float32, int8, int16, int32, uint8
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import KernelError


class RoundMode(IntEnum):
    CAST_NONE = 0  # as CAST_RINT, where precision is lost
    CAST_RINT = 1  # to nearest, ties to even
    CAST_FLOOR = 2
    CAST_CEIL = 3
    CAST_ROUND = 4  # to nearest, ties away from zero
    CAST_TRUNC = 5
    CAST_ODD = 6  # to the neighbour whose last bit is 1


_TARGETS = {
    float32: (float32, float16, bfloat16, int32, int16),
    float16: (float32, int32, int16, int8, uint8),
    bfloat16: (float32, int32),
    int32: (float32, int16),
    int16: (float32, float16),
    int8: (float16,),
    uint8: (float16,),
}
_TO_WHOLE: dict[RoundMode, Callable[[Array], Array]] = {
    RoundMode.CAST_FLOOR: np.floor,
    RoundMode.CAST_CEIL: np.ceil,
    RoundMode.CAST_TRUNC: np.trunc,
    RoundMode.CAST_ROUND: lambda x: np.trunc(x + np.copysign(0.5, x)),
}


def Cast(
    dst: LocalTensor, src: LocalTensor, roundMode: RoundMode, *extent: Any, **named: Any
) -> None:
    """Convert. Integers saturate, and float32 to float32 rounds to whole numbers."""
    pointers = [pointer_in(tensor, (UB,), "Cast") for tensor in (dst, src)]
    target, source = dst.dtype, src.dtype
    mode = as_enum(RoundMode, roundMode, "roundMode")
    if target not in _TARGETS.get(source, ()):
        choices = ", ".join(kind.name for kind in _TARGETS.get(source, ())) or "nothing"
        raise KernelError(
            "bad-dtype", f"Cast takes {source} to {choices}, not to {target}. Go in two steps."
        )
    if mode is RoundMode.CAST_ODD and (source, target) != (float32, float16):
        raise KernelError("bad-dtype", "CAST_ODD is only for float32 to float16; use CAST_RINT.")
    apply("Cast", lambda x: _convert(x, target, mode), pointers, Extent(extent, named))


def _convert(x: Array, target: DType, mode: RoundMode) -> Array:
    if target.is_integer or x.dtype == target.dtype:
        whole = _TO_WHOLE.get(mode, np.rint)(x.astype(np.float64))
        if target.is_integer:
            limits = np.iinfo(target.dtype)
            whole = np.clip(np.nan_to_num(whole), limits.min, limits.max)
        return np.asarray(whole, target.dtype)
    if x.dtype == np.float16:
        return widened(x)
    nearest = narrowed(x) if target is float16 and x.dtype == np.float32 else x.astype(target.dtype)
    if mode <= RoundMode.CAST_RINT:
        return nearest
    # The two candidates are neighbours in their bits, which count up from zero in either sign.
    exact, bits = x.astype(np.float64), nearest.view(f"u{target.size}")
    inner = bits - (np.abs(nearest.astype(np.float64)) > np.abs(exact))
    low, high = (b.view(target.dtype).astype(np.float64) for b in (inner, inner + 1))
    goes_outward = {
        RoundMode.CAST_FLOOR: exact < 0,
        RoundMode.CAST_CEIL: exact > 0,
        RoundMode.CAST_TRUNC: False,
        RoundMode.CAST_ROUND: (inner != bits) | (np.abs(exact - low) >= np.abs(high - exact)),
        RoundMode.CAST_ODD: inner % 2 == 0,
    }[mode]
    return np.asarray(inner + (goes_outward & (np.abs(low) < np.abs(exact)))).view(target.dtype)
