"""The calls whose data says what they read: `Gather`, `Gatherb` and `GatherMask`.

Each looks at its offsets or bits when it is issued, so that its bounds are exact.
"""

import functools
from typing import Annotated, Any

import numpy as np

from ascend_jit.ascendc.system import doubt
from ascend_jit.ascendc.tensor import LocalTensor
from ascend_jit.ascendc.vector.lanes import wide_stride_message
from ascend_jit.ascendc.vector.operands import (
    MAX_REPEATS,
    MAX_STRIDE,
    MOVABLE,
    fetched,
    field,
    fields_of,
    pointers_of,
    vector_core,
)
from ascend_jit.ascendc.vector.overlap import doubt_ahead
from ascend_jit.ascendc.vector.params import GatherMaskParams, GatherRepeatParams
from ascend_jit.ascendc.vector.registers import (
    MASK,
    Mask,
    MaskState,
    expect_normal_mode,
    lanes_of,
    set_mask,
)
from ascend_jit.ascendc.vector.walks import Lanes, Walk, operation, span
from ascend_jit.base.arrays import Array
from ascend_jit.base.calls import UInt8, UInt16, UInt32, UInt64, by_hand, declared, overloaded
from ascend_jit.base.dtypes import DType, uint16, uint32
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, INT32_MAX, REPEAT_BYTES, as_int, ceil_div
from ascend_jit.base.regions import Region
from ascend_jit.engine.instructions import SHADOW, WRITTEN
from ascend_jit.engine.vector_records import Compaction, Gathering, flattened
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import NO_JUNK, READ, SOME_JUNK, WRITE
from ascend_jit.machine.memory import NOWHERE, Pointer
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import FIRST, SECOND, TARGET, Code, Operation, Pass, Span

LocalWords = Annotated[LocalTensor, "uint32_t"]
_PATTERNS = (0, 0x55, 0xAA, 0x11, 0x22, 0x44, 0x88, 0xFF)  # the bits of every 8 lanes


@functools.lru_cache(64)
def _picked(lanes: Lanes, per_repeat: int) -> Array:
    """Whether each lane is in the mask, up to the last that is."""
    flags = np.array([lanes.bits >> lane & 1 for lane in range(per_repeat)], bool)
    return np.resize(flags, (lanes.repeats - 1) * per_repeat + lanes.last.bit_length())


@functools.lru_cache(DECODED)
def _words(lanes: Lanes, per_repeat: int) -> Span:
    """The offsets, from the first to the last that is in the mask."""
    trail = Walk(uint32.size, 1, uint32.size, uint32.size * per_repeat).trail(lanes)
    end = trail.region().end
    return span(FIRST, READ, uint32, end)._replace(is_exact=trail.byte_count() == end)


def _gather(
    core: Core, call: str, pointers: list[Pointer], base: int, lanes: Lanes, record: Gathering
) -> None:
    target, source, table = pointers
    words = _words(lanes, record.lanes)
    region = words.region
    offsets = fetched(core, table, words, call, SOME_JUNK).view(np.int32)[0].astype(np.int64) + base
    states = table.buffer.states_of(region.moved(table.address)).view(np.int32)[0]
    is_used = _picked(lanes, record.lanes) & (states == WRITTEN * 0x01010101)
    if (is_askew := is_used & (offsets % record.size != 0)).any():
        lane = is_askew.argmax()
        raise KernelError(
            "bad-address",
            f"{call}'s offset {lane} leads to byte {offsets[lane]} of src, which is no multiple of "
            f"{record.size}. Offsets count bytes: multiply the indices by {record.size}.",
        )
    used = offsets[is_used] if is_used.any() else np.zeros(1, np.int64)
    low, high = int(used.min()), int(used.max()) + record.size
    count = (high - low) // record.size
    is_dense = count <= is_used.sum() and len(np.unique(used)) == count
    gathering = _gathering(call, target.dtype, lanes, record, high - low, bool(is_dense))
    core.issue(gathering, target, source.moved(low), table, value=base - low)
    start = target.address - source.address
    if low - gathering.extents[-1][1] < start < high:
        doubt(core, f"{call}'s dst overlaps what it reads, which a chip forbids. Use another dst.")


def _explain_offsets(call: str) -> tuple[str, str]:
    return f"{call}, by its offsets,", "Offsets count bytes from the start of src."


@functools.lru_cache(DECODED)
def _gathering(
    call: str, dtype: DType, lanes: Lanes, record: Gathering, reach: int, is_dense: bool
) -> Operation:
    walk = Walk(record.size, 1, record.lane_stride, record.target_stride)
    ends = Region.of(0, 2, reach - record.size, record.size)  # which are surely read
    spans = [
        span(FIRST, READ, dtype, reach)._replace(explain=_explain_offsets, is_exact=is_dense),
        *[span(FIRST, READ, dtype, ends)] * (not is_dense and reach > record.size),
        _words(lanes, record.lanes)._replace(operand=SECOND),
        span(TARGET, WRITE, dtype, walk.trail(lanes)),
    ]

    def code() -> Code:
        from ascend_jit.engine.rearranging import run_gathering

        return run_gathering(), flattened(lanes.record(), record)

    return operation(call, spans, code, True, [Pass(call, dtype.size, lanes.repeats)])


def _gather_elements(dst: Any, src: Any, srcOffset: Any, srcBaseAddr: Any, *extent: Any) -> None:
    """`extent` is a count, or a mask, the repeats and their stride."""
    call = "Gather"
    pointers = pointers_of(call, MOVABLE, dst, src) + pointers_of(call, [uint32], srcOffset)
    if not (core := vector_core(call)):
        return
    size, stride = dst.dtype.size, 8
    if extent[1:]:
        lanes = lanes_of(core, call, extent[0], extent[1], REPEAT_BYTES // size, True)
        stride = field(call, "dstRepStride", extent[2], MAX_STRIDE)
    else:
        count = field(call, "count", extent[0], INT32_MAX)
        lanes = Lanes.counting(count, REPEAT_BYTES // size) if count else None
        if count >= (limit := (MAX_REPEATS + 1) * REPEAT_BYTES // size):
            core.launch.forbid(
                "not-on-a2",
                f"{call} got a count of {count}, and a chip's count of its repeats wraps at "
                f"{limit} elements. Split the call.",
            )
        expect_normal_mode(core, call)
        set_mask(core, spoiler=call)
    if lanes:
        base = (as_int(srcBaseAddr, "srcBaseAddr") + 2**31) % 2**32 - 2**31  # addresses wrap
        record = Gathering(size, REPEAT_BYTES // size, size, stride * BLOCK_BYTES)
        _gather(core, call, pointers, base, lanes, record)


def _counted(
    dst: LocalTensor, src: LocalTensor, srcOffset: LocalWords, srcBaseAddr: UInt32, count: UInt32
) -> None:
    _gather_elements(dst, src, srcOffset, srcBaseAddr, count)


def _masked(
    dst: LocalTensor,
    src: LocalTensor,
    srcOffset: LocalWords,
    srcBaseAddr: UInt32,
    mask: Mask,
    repeatTime: UInt8,
    dstRepStride: UInt16,
) -> None:
    _gather_elements(dst, src, srcOffset, srcBaseAddr, mask, repeatTime, dstRepStride)


Gather = overloaded(
    "Gather",
    """dst[i] = the element that lies srcBaseAddr + srcOffset[i] bytes into src, on PIPE_V.

It takes any type of 16 or 32 bits. `dstRepStride` counts blocks of 32 bytes.""",
    [_counted, _masked],
)


@declared
def Gatherb(
    dst: LocalTensor,
    src: LocalTensor,
    offset: LocalWords,
    repeatTime: UInt8,
    repeatParams: GatherRepeatParams,
) -> None:
    """Each repeat copies the eight blocks at the next offsets into src, which count bytes.

    It runs on PIPE_V, in uint16 or uint32, and resets the mask.
    """
    call = "Gatherb"
    pointers = pointers_of(call, (uint16, uint32), dst, src) + pointers_of(call, [uint32], offset)
    block, step = fields_of(repeatParams, GatherRepeatParams, call)
    if not (core := vector_core(call)):
        return
    set_mask(core)
    if block > MAX_REPEATS:
        core.launch.forbid("not-on-a2", wide_stride_message(call, (block,)))
    if repeats := field(call, "repeatTime", repeatTime, MAX_REPEATS):
        record = Gathering(BLOCK_BYTES, 8, (block or 1) * BLOCK_BYTES, step * BLOCK_BYTES)
        _gather(core, call, pointers, 0, Lanes(0xFF, repeats, 0xFF), record)


@by_hand
def _compact(
    dst: LocalTensor,
    src0: LocalTensor,
    src1Pattern: LocalTensor | UInt8,
    reduceMode: bool,
    mask: UInt32,
    gatherMaskParams: GatherMaskParams,
) -> UInt64:
    call, table, pattern = "GatherMask", NOWHERE, 0
    target, source = pointers_of(call, MOVABLE, dst, src0)
    size = source.dtype.size
    if isinstance(src1Pattern, LocalTensor):
        (table,) = pointers_of(call, [uint16 if size == 2 else uint32], src1Pattern)
    else:
        pattern = _PATTERNS[field(call, "src1Pattern", src1Pattern, len(_PATTERNS) - 1, 1)]
    block, repeats, step, bits_step = fields_of(gatherMaskParams, GatherMaskParams, call)
    lanes = field(call, "mask", mask, SHADOW, 1) if reduceMode else REPEAT_BYTES // size
    if not (core := vector_core(call)):
        return 0
    core.registers[MASK] = MaskState(as_int(mask, "mask") % 2**32)
    if not repeats:
        return 0
    bits = Region.of(0, repeats, bits_step * BLOCK_BYTES, ceil_div(lanes, 8))
    if pattern:
        count = repeats * (
            lanes // 8 * pattern.bit_count() + (pattern % 2 ** (lanes % 8)).bit_count()
        )
    else:
        packed = fetched(core, table, span(FIRST, READ, table.dtype, bits), call, NO_JUNK)
        rows = np.unpackbits(packed, 1, lanes, "little")
        count = int(rows.sum()) * repeats // len(rows)
    if count:
        walk = Walk.of(size, block, step)
        record = Compaction(size, lanes, repeats, pattern, bits_step * BLOCK_BYTES, walk.strides)
        compaction = _compaction(source.dtype, record, walk, bits, count)
        core.issue(compaction, target, source, table)
        doubt_ahead(core, f"{call}'s dst", target, source, compaction.extents[0][1])
    return int(count)


@functools.lru_cache(DECODED)
def _compaction(
    dtype: DType, record: Compaction, walk: Walk, bits: Region, count: int
) -> Operation:
    every = (1 << record.lanes) - 1
    spans = [span(FIRST, READ, dtype, walk.trail(Lanes(every, record.repeats, every)))]
    spans += [span(SECOND, READ, dtype, bits)] * (not record.pattern)
    spans += [span(TARGET, WRITE, dtype, count * record.size)]

    def code() -> Code:
        from ascend_jit.engine.rearranging import run_compaction

        return run_compaction(), flattened(record)

    return operation("GatherMask", spans, code, reads_first=True)


GatherMask = overloaded(
    "GatherMask",
    """Pack the elements whose bits are set into dst, on PIPE_V, and return how many there are.

The bits are an unsigned tensor of src0's width, 16 or 32 bits, or a fixed pattern: 1 and 2 for
each second element, 3 to 6 for each fourth, 7 for all. A repeat has 256 bytes, or with
`reduceMode` `mask` elements. It leaves `mask` in the mask register, in normal mode. C++ returns
the number through `rsvdCnt`.""",
    [_compact],
)
