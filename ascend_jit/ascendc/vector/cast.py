"""`Cast`: conversions between element types, in each of the chip's rounding modes."""

from typing import Any

from ascend_jit.ascendc.tensor import LocalTensor, LocalU, pointer_in
from ascend_jit.ascendc.vector.arithmetic import EXTENT
from ascend_jit.ascendc.vector.lanes import Function, Mask, UnaryRepeatParams, apply
from ascend_jit.base.calls import UInt8, UInt32, overloaded
from ascend_jit.base.dtypes import bfloat16, float16, float32, int8, int16, int32, uint8
from ascend_jit.base.enums import UB, RoundMode, as_enum
from ascend_jit.base.errors import KernelError

_TARGETS = {
    float32: (float32, float16, bfloat16, int32, int16),
    float16: (float32, int32, int16, int8, uint8),
    bfloat16: (float32, int32),
    int32: (float32, int16),
    int16: (float32, float16),
    int8: (float16,),
    uint8: (float16,),
}


def _counted(dst: LocalTensor, src: LocalU, roundMode: RoundMode, count: UInt32) -> None:
    _cast(dst, src, roundMode, count)


def _masked(
    dst: LocalTensor,
    src: LocalU,
    roundMode: RoundMode,
    mask: Mask,
    repeatTime: UInt8,
    repeatParams: UnaryRepeatParams,
) -> None:
    _cast(dst, src, roundMode, mask, repeatTime, repeatParams)


def _cast(dst: LocalTensor, src: LocalTensor, roundMode: RoundMode, *extent: Any) -> None:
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
    apply(Function("Cast", "cast", 1, mode), pointers, extent)


Cast = overloaded(
    "Cast",
    f"Convert. Integers saturate, and float32 to float32 rounds to whole numbers.\n\n{EXTENT}",
    [_counted, _masked],
)
