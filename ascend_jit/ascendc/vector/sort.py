"""Sorting pairs of a score and an index, of 8 bytes each, with the largest score first."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ascend_jit.ascendc.copies.params import as_struct
from ascend_jit.ascendc.tensor import LocalTensor
from ascend_jit.ascendc.vector.gather import LocalWords
from ascend_jit.ascendc.vector.operands import (
    FLOATS,
    MAX_REPEATS,
    field,
    pointers_of,
    vector_core,
)
from ascend_jit.ascendc.vector.overlap import Trails, check_order
from ascend_jit.ascendc.vector.walks import Trail, operation, span
from ascend_jit.base.calls import Int32, UInt8, UInt16, by_hand, declared
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import DType, uint32
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import require_aligned
from ascend_jit.engine.instructions import WRITTEN
from ascend_jit.engine.vector_records import PAIR_BYTES, SORTED_AT_ONCE, Merge, flattened
from ascend_jit.machine.jitted.records import READ, WRITE
from ascend_jit.machine.memory import NOWHERE, Pointer
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import FIRST, SECOND, TARGET, Code, Operation

_QUEUES = 4
_TAKEN = "what MrgSort took"


@by_hand
@dataclass
class MrgSortSrcList:
    """Sorted queues, each at a multiple of 8 bytes."""

    src1: LocalTensor | None = None
    src2: LocalTensor | None = None
    src3: LocalTensor | None = None
    src4: LocalTensor | None = None


@by_hand
@dataclass
class MrgSort4Info:
    """What a `MrgSort` merges."""

    elementLengths: Sequence[UInt16] = (0,) * _QUEUES  # pairs in each queue, up to 4095
    ifExhaustedSuspension: bool = False  # whether to stop at the end of any queue
    validBit: UInt16 = 0  # 3, 7 or 15, for the first two, three or four queues
    repeatTimes: UInt8 = 1  # more need four equal queues that lie side by side


@functools.lru_cache(DECODED)
def _sorting(dtype: DType, repeats: int) -> tuple[Operation, Trails]:
    widths = (SORTED_AT_ONCE * size for size in (PAIR_BYTES, dtype.size, uint32.size))
    trails = tuple(Trail(((0, width),), repeats, width) for width in widths)
    spans = [
        span(FIRST, READ, dtype, trails[FIRST]),
        span(SECOND, READ, uint32, trails[SECOND]),
        span(TARGET, WRITE, dtype, trails[TARGET]),
    ]

    def code() -> Code:
        from ascend_jit.engine.rearranging import run_sort

        return run_sort(), [dtype.size, repeats]

    return operation("Sort32", spans, code, reads_first=True), trails


@declared
def Sort32(dst: LocalTensor, src0: LocalTensor, src1: LocalWords, repeatTime: Int32) -> None:
    """Each repeat sorts 32 scores, of float16 or float32, and their indices, on PIPE_V.

    dst gets pairs of 8 bytes, with the largest score first and equal ones in their old order.
    """
    target, scores = pointers_of("Sort32", FLOATS, dst, src0)
    (indices,) = pointers_of("Sort32", [uint32], src1)
    repeats = field("Sort32", "repeatTime", repeatTime, MAX_REPEATS)
    if (core := vector_core("Sort32")) and repeats:
        sorting, trails = _sorting(scores.dtype, repeats)
        core.issue(sorting, target, scores, indices)
        check_order(core, sorting, trails, target, scores, indices)


@functools.lru_cache(DECODED)
def _merging(dtype: DType, lengths: tuple[int, ...], repeats: int, stops_early: bool) -> Operation:
    stride = sum(lengths) * PAIR_BYTES
    spans = [
        span(FIRST + queue, READ, dtype, Region.of(0, repeats, stride, length * PAIR_BYTES))
        for queue, length in enumerate(lengths)
        if length
    ]
    spans.append(span(TARGET, WRITE, dtype, repeats * stride))

    def code() -> Code:
        from ascend_jit.engine.rearranging import run_merge

        return run_merge(), flattened(Merge(dtype.size, repeats, stride, stops_early), lengths)

    return operation("MrgSort", [each._replace(is_exact=not stops_early) for each in spans], code)


def _require_apart(target: Pointer, merging: Operation, queues: list[Pointer]) -> None:
    *read, written = merging.spans
    for each in read:
        queue = each.region.moved(queues[each.operand - FIRST].address)
        if queue.may_overlap(written.region.moved(target.address)):
            raise KernelError(
                "bad-address",
                f"MrgSort's dst overlaps src{each.operand}, which a chip does not support. Merge "
                "into another tensor.",
            )


@by_hand
@declared
def MrgSort(dst: LocalTensor, src: MrgSortSrcList, params: MrgSort4Info) -> None:
    """Merge two to four queues of Sort32's pairs into one, on PIPE_V."""
    call = "MrgSort"
    src, params = as_struct(MrgSortSrcList, src, call), as_struct(MrgSort4Info, params, call)
    count = {3: 2, 7: 3, 15: 4}.get(params.validBit)
    if not count or count > len(params.elementLengths):
        raise InputError(
            "bad-argument",
            f"MrgSort got validBit = {params.validBit} and {len(params.elementLengths)} lengths. "
            "Use 3, 7 or 15, with a length for each of the two, three or four queues.",
        )
    tensors = (src.src1, src.src2, src.src3, src.src4)[:count]
    target, *queues = pointers_of(call, FLOATS, dst, *tensors, unit=PAIR_BYTES)
    require_aligned(target, call)
    given = (field(call, "a length", params.elementLengths[at], 4095) for at in range(count))
    lengths, stops_early = (*given, 0, 0)[:_QUEUES], bool(params.ifExhaustedSuspension)
    repeats = field(call, "repeatTimes", params.repeatTimes, MAX_REPEATS)
    starts = [queues[0].address + at * lengths[0] * PAIR_BYTES for at in range(_QUEUES)]
    is_regular = len(set(lengths)) == 1 and [queue.address for queue in queues] == starts
    if repeats > 1 and (stops_early or not is_regular):
        raise InputError(
            "bad-argument",
            f"MrgSort got repeatTimes = {repeats}, which needs four equal queues that lie side by "
            "side, and no ifExhaustedSuspension. Call it once for each merge.",
        )
    if not (core := vector_core(call)):
        return
    taken = np.array([0] * _QUEUES + [WRITTEN], np.int64)
    if repeats and any(lengths):
        merging = _merging(target.dtype, lengths, repeats, stops_early)
        _require_apart(target, merging, queues)
        first, second, third, fourth = (*queues, NOWHERE, NOWHERE)[:_QUEUES]
        core.issue(merging, target, first, second, third, fourth, taken.ctypes.data * stops_early)
    if stops_early:
        core.log.drain()  # the kernel is about to ask
    core.registers[_TAKEN] = tuple(taken.tolist()) if stops_early else None


@by_hand
@declared
def GetMrgSortResult() -> tuple[int, ...]:
    """The pairs that a MrgSort with ifExhaustedSuspension took from each queue, on PIPE_S.

    C++ returns the four through references.
    """
    if not (core := vector_core("GetMrgSortResult")):
        return (0,) * _QUEUES
    if not core.registers.get(_TAKEN):
        raise KernelError(
            "call-order",
            "GetMrgSortResult has nothing to return. Call it after a MrgSort with "
            "ifExhaustedSuspension.",
        )
    *counts, state = core.registers[_TAKEN]
    if state != WRITTEN:
        fail(
            "unwritten-read",
            "GetMrgSortResult returns counts that depend on scores which nothing wrote. Check "
            "MrgSort's queues and their lengths.",
        )
    return tuple(counts)
