"""Conversions between element types: `Cast`, and the calls that compute or scale on the way."""

import functools
from typing import Any

from ascend_jit.ascendc.tensor import LocalTensor, LocalU
from ascend_jit.ascendc.vector.lanes import Function, apply
from ascend_jit.ascendc.vector.operands import doubt_spare_room, vector_core
from ascend_jit.ascendc.vector.params import UnaryRepeatParams
from ascend_jit.ascendc.vector.registers import (
    HALF_SCALE,
    LANE_SCALES,
    SCALE_LANES,
    SIGN_MODES,
    WORD_SCALE,
    Mask,
    scale_for,
)
from ascend_jit.ascendc.vector.rows import (
    EXTENT,
    NO_SCALAR,
    Row,
    converting,
    describe,
    unary_strides,
)
from ascend_jit.ascendc.vector.scratch import overlap, work_in
from ascend_jit.ascendc.vector.walks import Lanes, Walk, span
from ascend_jit.base.calls import Form, UInt8, UInt32, overloaded
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import (
    DType,
    bfloat16,
    float16,
    float32,
    int4,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint64,
)
from ascend_jit.base.enums import RoundMode, as_enum
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import REPEAT_BYTES
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.jitted.records import WRITE
from ascend_jit.machine.memory import Pointer, pointer_to
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import TARGET, Span

_ALL = tuple(RoundMode)
_EXACT, _ROUNDING, _EITHER = _ALL[:1], _ALL[1:6], _ALL[:6]
_MODES: dict[DType, dict[DType, tuple[RoundMode, ...]]] = {
    float32: {float16: _ALL, **dict.fromkeys((float32, bfloat16, int64, int32, int16), _ROUNDING)},
    float16: {
        float32: _EXACT,
        **dict.fromkeys((int32, int16), _ROUNDING),
        **dict.fromkeys((int8, uint8, int4), _EITHER),
    },
    bfloat16: {float32: _EXACT, int32: _ROUNDING},
    int64: {float32: _ROUNDING, int32: _EXACT},
    int32: {float32: _EITHER, float16: _ALL, int64: _EXACT, int16: _EXACT},
    int16: {float32: _EXACT, float16: _EITHER},
    **{source: {float16: _EXACT} for source in (int8, uint8, int4)},
}
_TARGETS = {source: tuple(targets) for source, targets in _MODES.items()}
_DEQUANTISED = {int16: (int8, uint8), int32: (float16,)}
_ROUND_REPEATS = 32  # of AddDeqRelu, whose sums fill 8 KiB at a time


def _counted(dst: LocalTensor, src: LocalU, roundMode: RoundMode, count: UInt32) -> None:
    _cast(dst, src, roundMode, (count,), True)


def _masked(
    dst: LocalTensor,
    src: LocalU,
    roundMode: RoundMode,
    mask: Mask,
    repeatTime: UInt8,
    repeatParams: UnaryRepeatParams,
    *,
    isSetMask: bool = True,
) -> None:
    _cast(dst, src, roundMode, (mask, repeatTime, unary_strides(repeatParams, "Cast")), isSetMask)


def _cast(dst: Any, src: Any, roundMode: Any, extent: tuple[Any, ...], is_set_mask: bool) -> None:
    pointers = converting("Cast", _TARGETS, dst, src)
    target, source, mode = dst.dtype, src.dtype, as_enum(RoundMode, roundMode, "roundMode")
    if mode not in _MODES[source][target]:
        _refuse(source, target, mode)
    if source is int32 and target is float16:
        _with_scale(Function("Cast", "dequantise", 1), pointers, extent, is_set_mask)
    else:
        apply(Function("Cast", "cast", 1, mode), pointers, extent, 0, is_set_mask)


def _refuse(source: DType, target: DType, mode: RoundMode) -> None:
    """Python programs have come to rely on the modes of the common types, so there those warn."""
    message = (
        f"Cast has no {mode.name} from {source} to {target}, and on a chip dst keeps its old "
        f"bytes. Use {' or '.join(each.name for each in _MODES[source][target])}."
    )
    if mode is RoundMode.CAST_ODD:  # which is for one pair of types
        raise KernelError("bad-dtype", message)
    is_common = not {source, target} & {int4, int64}
    (current_core().launch.forbid if is_common else fail)("not-on-a2", message)


def _with_scale(
    function: Function, pointers: list[Pointer], extent: tuple[Any, ...], is_set_mask: bool
) -> Lanes | None:
    if not (core := vector_core(function.call)):
        return None
    scale = scale_for(core, HALF_SCALE, function.call)
    return apply(function, pointers, extent, scale, is_set_mask)


Cast = overloaded(
    "Cast",
    f"""Convert {describe(_TARGETS)}.

Integers saturate, float32 to float32 rounds to whole numbers, and int32 to float16 multiplies by
SetDeqScale's half. The wider type sets the lanes of a repeat, and int4 goes in pairs.

{EXTENT}""",
    [_counted, _masked],
)


class _Scaled(Row):
    def issue(
        self,
        tensors: tuple[Any, ...],
        extent: tuple[Any, ...],
        scalar: Any = NO_SCALAR,
        is_set_mask: bool = True,
    ) -> None:
        doubt_spare_room(current_core(), self.call)
        target, *sources = pointers = self.operands(*tensors)
        if lanes := _with_scale(self.function, pointers, extent, is_set_mask):
            for source, worked in zip(sources, _intermediates(lanes), strict=True):
                if not overlap(target, worked.region.end, source, worked.region.end):
                    work_in(current_core(), self.call, source, worked.region, worked.is_exact)


@functools.lru_cache(DECODED)
def _intermediates(lanes: Lanes) -> list[Span]:
    """A chip's AddDeqRelu keeps floats in src0 and halves in src1. These are its first round's."""
    if lanes.repeats > _ROUND_REPEATS:
        lanes = Lanes(lanes.bits, _ROUND_REPEATS, lanes.bits)
    walks = Walk.of(float32.size, 1, 8), Walk.of(float16.size, 1, 4)
    return [span(TARGET, WRITE, uint8, walk.trail(lanes)) for walk in walks]


_NARROWING = {float32: (float16,), float16: (int8,), int16: (int8,)}
AddReluCast = Row("AddReluCast", "add_relu", _NARROWING, "max(src0 + src1, 0)").binary()
SubReluCast = Row("SubReluCast", "sub_relu", _NARROWING, "max(src0 - src1, 0)").binary()
MulCast = Row("MulCast", "mul", {float16: (int8, uint8)}, "src0 * src1").binary()
AddDeqRelu = _Scaled(
    "AddDeqRelu",
    "add_dequantise_relu",
    {int32: (float16,)},
    "max((src0 + src1) * SetDeqScale's half, 0), which overwrites both sources",
).binary()


def _in_half_blocks(start: int, walks: list[Walk], has_strides: bool) -> list[Walk]:
    """Each block of int16 fills half a block, and uses the same 16 scales."""
    target, source, _ = walks
    step = target.repeat_stride if has_strides else REPEAT_BYTES
    scales = Walk(uint64.size, SCALE_LANES, 0, 0)
    return [Walk(1, SCALE_LANES, target.block_stride, step, start), source, scales]


_HALVES = [functools.partial(_in_half_blocks, start) for start in (0, SCALE_LANES)]


def _cast_dequant(call: str) -> Form:
    def counted(
        dst: LocalTensor,
        src: LocalU,
        count: UInt32,
        *,
        isVecDeq: bool = True,
        halfBlock: bool = True,
    ) -> None:
        issue(dst, src, (count,), True, isVecDeq, halfBlock)

    def masked(
        dst: LocalTensor,
        src: LocalU,
        mask: Mask,
        repeatTime: UInt8,
        repeatParams: UnaryRepeatParams,
        *,
        isSetMask: bool = True,
        isVecDeq: bool = True,
        halfBlock: bool = True,
    ) -> None:
        extent = mask, repeatTime, unary_strides(repeatParams, call)
        issue(dst, src, extent, isSetMask, isVecDeq, halfBlock)

    def issue(
        dst: Any, src: Any, extent: tuple[Any, ...], is_set_mask: bool, by_lane: bool, is_high: bool
    ) -> None:
        pointers = converting(call, _DEQUANTISED, dst, src)
        if src.dtype is int32:
            _with_scale(Function(call, "dequantise", 1), pointers, extent, is_set_mask)
        elif core := vector_core(call):
            scale = scale_for(core, LANE_SCALES if by_lane else WORD_SCALE, call)
            if (is_signed := dst.dtype is int8) not in core.registers[SIGN_MODES]:
                raise KernelError(
                    "type-mismatch",
                    f"{call} got a dst of {dst.dtype}, and SetDeqScale's signMode is "
                    f"{not is_signed}. Make it True for int8, and False for uint8.",
                )
            if by_lane:
                pointers.append(pointer_to(scale[0], uint64, scale[1]))
            sources, rewalk = len(pointers) - 1, _HALVES[bool(is_high)]
            function = Function(call, "requantise", sources, rewalk=rewalk)
            apply(function, pointers, extent, 0 if by_lane else scale, is_set_mask)

    text = f"""dst = src * scale + offset, as SetDeqScale set them, from {describe(_DEQUANTISED)}.

Each block of int16 fills half a block of dst: its last 16 bytes with `halfBlock`, and otherwise
its first. `isVecDeq` takes a VdeqInfo's scales.

{EXTENT}"""
    return overloaded(call, text, [counted, masked])


CastDequant, CastDeq = _cast_dequant("CastDequant"), _cast_dequant("CastDeq")
