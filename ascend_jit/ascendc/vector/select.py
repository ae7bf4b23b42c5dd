"""`Select`: each lane from one of two sources, as a bit says."""

import functools
from typing import Annotated, Any

from ascend_jit.ascendc.tensor import LocalTensor, bits_of
from ascend_jit.ascendc.vector.compare import (
    DENSE,
    HAS_BITS,
    binary_strides,
    compare_mask,
    load_compare_mask,
    walks_of,
)
from ascend_jit.ascendc.vector.lanes import Strides, doubt_flat_target
from ascend_jit.ascendc.vector.operands import (
    FLOATS,
    at_address,
    doubt_spare_room,
    field,
    pointers_of,
    vector_core,
)
from ascend_jit.ascendc.vector.overlap import clash, overlap_fault, overlap_message
from ascend_jit.ascendc.vector.params import SELMODE, BinaryRepeatParams
from ascend_jit.ascendc.vector.registers import MASK, RESULT_BYTES, Mask, lanes_of
from ascend_jit.ascendc.vector.walks import Lanes, Trail, groups_of, operation, span
from ascend_jit.base.calls import Element, UInt8, UInt32, overloaded
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import DType, uint8, uint16, uint32, uint64
from ascend_jit.base.enums import HOST, as_enum
from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import BLOCK_BYTES, INT32_MAX, REPEAT_BYTES
from ascend_jit.engine.instructions import WRITTEN
from ascend_jit.engine.vector_records import Choice, flattened
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import READ, WRITE
from ascend_jit.machine.memory import NOWHERE, Pointer
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import BIAS, TARGET, Code, Operation, Pass, altered

_Bits = Annotated[LocalTensor, "U", "bits"]
_CALL = "Select"
_UNSIGNED = (uint8, uint16, uint32, uint64)
_SAME_BITS, _SCALAR, _OWN_BITS = SELMODE


@functools.lru_cache(DECODED)
def _decoded(
    mode: SELMODE, dtype: DType, lanes: Lanes, strides: Strides
) -> tuple[Operation, Trail, Trail]:
    """With the trails of dst and of the bits."""
    walks, step = (
        walks_of(dtype.size, strides),
        BLOCK_BYTES // dtype.size * (mode is not _SAME_BITS),
    )
    written = walks[0].trail(lanes)
    bits = Trail(groups_of(lanes.bits, 8, 1), lanes.repeats, step, groups_of(lanes.last, 8, 1))
    spans = [
        span(at, READ, dtype, walks[at].trail(lanes)) for at in (1, 2)[: 1 + (mode != _SCALAR)]
    ]
    if step:
        spans.append(span(BIAS, READ, uint8, bits))
    else:
        spans.append(span(BIAS, READ, uint8, RESULT_BYTES)._replace(space=HOST))
    spans.append(span(TARGET, WRITE, dtype, written))

    def code() -> Code:
        from ascend_jit.engine.repeat_functions import blend_function
        from ascend_jit.engine.repeatwise import run_selection

        target, first, second = (walk.strides for walk in walks)
        function = blend_function(dtype.size)
        record = Choice(function, dtype.size, mode is _SCALAR, step, target, first, second)
        return run_selection(), flattened(lanes.record(), record)

    passes = [Pass(_CALL, dtype.size, lanes.repeats)]
    return operation(_CALL, spans, code, passes=passes), written, bits


def _issue(
    core: Core, mode: SELMODE, pointers: list[Pointer], bits: Pointer, value: int, *extent: Any
) -> None:
    """`extent` is a count, or the mask, the repeats, the strides and whether to set the mask."""
    target, first, second = (*pointers, NOWHERE)[:3]
    per_repeat, strides = REPEAT_BYTES // target.dtype.size, DENSE
    if extent[1:]:
        mask, repeats, params, is_set_mask = extent
        strides = binary_strides(params, _CALL)
        lanes = lanes_of(core, _CALL, mask, repeats, per_repeat, is_set_mask)
    else:
        core.registers.pop(MASK, None)
        count = field(_CALL, "count", extent[0], INT32_MAX)
        lanes = Lanes.counting(count, per_repeat) if count else None
    if not lanes:
        return
    selection, written, bits_read = _decoded(mode, target.dtype, lanes, strides)
    selection = altered(selection, "V_V", "V_V" * (not extent[1:]))  # as the vendor's code has
    core.issue(selection, target, first, second, bits, value=value)
    if not strides[0] and lanes.bits >> target.dtype.c0:
        doubt_flat_target(core, _CALL)
    (_, bits_reach, *_), (_, target_reach, *_) = selection.extents[-2:]
    gap = bits.address - target.address
    if -bits_reach < gap < target_reach and clash(written, bits_read, gap, True):
        core.launch.forbid("not-on-a2", overlap_message(_CALL, "overwrites bits of its selMask"))
    for operand, reach, *_ in selection.extents[: len(pointers) - 1]:
        gap = pointers[operand].address - target.address
        # With a count, a target before its source writes only what has been read.
        if -reach < gap < (target_reach if extent[1:] else 0):
            walks = walks_of(target.dtype.size, strides)
            if fault := overlap_fault(walks[0], walks[operand], lanes, gap, False):
                fail("not-on-a2", overlap_message(_CALL, fault))


def _select(dst: Any, selMask: Any, src0: Any, src1: Any, selMode: Any, *extent: Any) -> None:
    mode, has_scalar = as_enum(SELMODE, selMode, "selMode"), not isinstance(src1, LocalTensor)
    if has_scalar != (mode is _SCALAR):
        raise InputError(
            "bad-argument",
            f"Select got {mode.name} and a {'scalar' if has_scalar else 'tensor'} for src1. Use "
            f"{_SCALAR.name} for a scalar, and only then.",
        )
    pointers = pointers_of(_CALL, FLOATS, *(dst, src0, src1)[: 3 - has_scalar])
    (bits,) = pointers_of(_CALL, _UNSIGNED, selMask)
    if not (core := vector_core(_CALL)):
        return
    core.registers[HAS_BITS] = False  # each mode goes by way of that register
    if mode is _SAME_BITS:
        load_compare_mask(core, bits, _CALL)
        bits = compare_mask(core, _CALL)
    else:
        doubt_spare_room(core, _CALL)
    _issue(
        core, mode, pointers, bits, bits_of(src1, dst.dtype, _CALL) if has_scalar else 0, *extent
    )


def _number_in_register(core: Core, byte_count: int) -> int:
    buffer = compare_mask(core, _CALL).buffer
    core.log.drain()
    if (buffer.states_of(buffer.region)[0, :byte_count] != WRITTEN).any():
        fail("unwritten-read", "Select reads junk that SetCmpMask loaded. Fill that tensor first.")
    return int.from_bytes(buffer.array[:byte_count].tobytes(), "little")


def _counted(
    dst: LocalTensor,
    selMask: _Bits,
    src0: LocalTensor,
    src1: LocalTensor | Element,
    selMode: SELMODE,
    count: UInt32,
) -> None:
    _select(dst, selMask, src0, src1, selMode, count)


def _masked(
    dst: LocalTensor,
    selMask: _Bits,
    src0: LocalTensor,
    src1: LocalTensor | Element,
    selMode: SELMODE,
    mask: Mask,
    repeatTime: UInt8,
    repeatParams: BinaryRepeatParams,
    *,
    isSetMask: bool = True,
) -> None:
    # As on a chip, it sets the mask whatever isSetMask says.
    _select(dst, selMask, src0, src1, selMode, mask, repeatTime, repeatParams, True)


def _scalar_from_register(
    dst: LocalTensor,
    selMask: _Bits,
    src0: LocalTensor,
    repeatTime: UInt8,
    repeatParams: BinaryRepeatParams,
) -> None:
    pointers, (bits,) = (
        pointers_of(_CALL, FLOATS, dst, src0),
        pointers_of(_CALL, _UNSIGNED, selMask),
    )
    if core := vector_core(_CALL):
        value = _number_in_register(core, dst.dtype.size)
        _issue(core, _SCALAR, pointers, bits, value, 0, repeatTime, repeatParams, False)


def _bits_from_register(
    dst: LocalTensor,
    src0: LocalTensor,
    src1: LocalTensor,
    repeatTime: UInt8,
    repeatParams: BinaryRepeatParams,
    *,
    selMode: SELMODE,
) -> None:
    pointers = pointers_of(_CALL, FLOATS, dst, src0, src1)
    if (mode := as_enum(SELMODE, selMode, "selMode")) is _SCALAR:
        raise InputError("bad-argument", f"For {mode.name}, give Select dst, selMask and src0.")
    if core := vector_core(_CALL):
        bits = compare_mask(core, _CALL)
        if mode is _OWN_BITS:
            bits = at_address(core, _number_in_register(core, 4), uint8, _CALL)
        _issue(core, mode, pointers, bits, 0, 0, repeatTime, repeatParams, False)


Select = overloaded(
    _CALL,
    """dst = src0 where selMask's bit is set, and otherwise src1, in float16 or float32, on PIPE_V.

Each repeat takes the next bits, except in VSEL_CMPMASK_SPR, where all take the first repeat's.
The forms with no mask use the mask register, and what SetCmpMask or Compare left.""",
    [_counted, _masked, _scalar_from_register, _bits_from_register],
)
