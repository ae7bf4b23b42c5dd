"""The forms of `DataCopy` that change the layout: ND to NZ, NZ to ND, and slices."""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

from ascend_jit.ascendc.copies.issuing import ends_of, issue_copy
from ascend_jit.ascendc.copies.nz_rules import check_to_nz, is_plain, overlap, overlap_in_nd
from ascend_jit.ascendc.copies.params import (
    MAX_RUNS,
    Nd2NzParams,
    Nz2NdParamsFull,
    SliceInfo,
    as_struct,
    field,
    within,
)
from ascend_jit.ascendc.system import doubt, require_vector_cores
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, pointer_in
from ascend_jit.base.calls import UInt32, by_hand
from ascend_jit.base.dtypes import DType
from ascend_jit.base.enums import GM, L1, UB, Pipe
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, UINT16_MAX, round_up
from ascend_jit.checking.bounds import require_aligned
from ascend_jit.chips import DEFAULT_CHIP
from ascend_jit.engine.instructions import Copy
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.jitted.records import ANY_JUNK
from ascend_jit.machine.memory import Pointer, pointer_to
from ascend_jit.machine.moves import DECODED, copy_operation
from ascend_jit.machine.operations import barrier

_CALL, _UINT32, _MAX_AXES = "DataCopy", 2**32 - 1, 8
_MAX_SLICED_ROWS = 1536  # the vendor lists their offsets in an array of this size
_fields_of = operator.attrgetter(*Nd2NzParams.__slots__)


def copy_to_nz(
    core: Core, call: str, target: Pointer, source: Pointer, params: Nd2NzParams
) -> None:
    if target.buffer.space not in (L1, UB):
        raise KernelError(
            "bad-copy", f"Nd2NzParams copies into L1 or UB, not into {target.buffer.space}."
        )
    copy, count, source_step, target_step, is_usual = _decode_to_nz(
        source.dtype, *_fields_of(params)
    )
    if not is_usual or source.buffer.space != GM or target.buffer.space != L1:
        check_to_nz(core, call, (source.buffer.space, target.buffer.space), source.dtype, params)
    do_overlap = count > 1 and not is_usual and overlap(source.dtype, params)
    for matrix in range(count):
        if matrix:
            source, target = source.moved(source_step), target.moved(target_step)
            if do_overlap:  # that has its own warning, and is no race between two calls
                core.issue(barrier(call, "MTE2_MTE2"))
        end = source.address + (copy.runs - 1) * copy.source_pitch + copy.width
        if end <= source.buffer.end or not _copy_last_rows(core, call, target, source, copy):
            issue_copy(core, call, target, source, copy)


def _copy_last_rows(core: Core, call: str, target: Pointer, source: Pointer, copy: Copy) -> bool:
    """The vendor's examples round a matrix's rows up to a fractal, past its end. Those are junk."""
    buffer, dtype = source.buffer, source.dtype
    rows = (buffer.end - source.address - copy.width) // copy.source_pitch + 1
    is_padding = rows > 0 and round_up(rows, FRACTAL) == copy.runs
    if not (is_padding and buffer.is_global and target.buffer.space == L1) or buffer.stray:
        return False
    core.launch.warn_once(
        "read-past-end",
        f"{call} reads {copy.runs} rows, and `{buffer.name}` ends after {rows} of them. The rest "
        "count as junk here, and a chip may fault on them. Copy only the real rows.",
    )
    issue_copy(core, call, target, source, copy._replace(runs=rows))
    junk = pointer_to(core.spare_buffer("junk", L1, copy.width), dtype)
    rest = copy._replace(runs=copy.runs - rows, source_pitch=0)
    operation = copy_operation(call, dtype, L1, L1, rest, 0, ANY_JUNK, Pipe.PIPE_MTE2)
    core.issue(operation, target.moved(rows * copy.target_pitch), junk)
    return True


@functools.lru_cache(DECODED, typed=True)
def _decode_to_nz(dtype: DType, *fields: Any) -> tuple[Copy, int, int, int, bool]:
    """The last result says that it breaks no rule from GM to L1. A pair of int4 is one element."""
    params, size = Nd2NzParams(*fields), dtype.size
    runs, width = field(params, "nValue", 0, 16384), size * field(params, "dValue", 0, UINT16_MAX)
    if not (runs and width and (count := field(params, "ndNum", 0, MAX_RUNS))):
        return Copy(0, 0, 0, 0), 0, 0, 0, True  # an empty tail's strides may be 0 too
    copy = Copy(
        runs,
        width,
        source_pitch=size * field(params, "srcDValue", 1, UINT16_MAX),
        block_stride=BLOCK_BYTES * field(params, "dstNzC0Stride", 1, 16384),
        target_pitch=BLOCK_BYTES * field(params, "dstNzNStride", 1, 16384),
    )
    steps = (
        field(params, name, 0, UINT16_MAX) for name in ("srcNdMatrixStride", "dstNzMatrixStride")
    )
    return copy, count, size * next(steps), size * next(steps), is_plain(dtype, params)


def copy_to_nd(dst: GlobalTensor, src: LocalTensor, intriParams: Nz2NdParamsFull) -> None:
    core, params = current_core(), as_struct(Nz2NdParamsFull, intriParams, _CALL)
    pointer_in(src, (UB,), "DataCopy from NZ to ND")
    pointer_in(dst, (GM,), "DataCopy from NZ to ND")
    target, source = ends_of(core, dst, src, _CALL)
    if source.dtype.bits not in (16, 32):
        raise KernelError(
            "bad-dtype", f"NZ to ND takes elements of 16 or 32 bits, not {source.dtype}."
        )
    count, rows = field(params, "ndNum", 0, MAX_RUNS), field(params, "nValue", 1, 8192)
    if (columns := field(params, "dValue", 1, 8192)) % FRACTAL:
        raise KernelError("bad-copy", f"dValue is {columns}; NZ to ND takes a multiple of 16.")
    block_step = FRACTAL * field(params, "srcNStride", 0, 4096)
    source_step = FRACTAL**2 * field(params, "srcNdMatrixStride", min(count - 1, 1), 512)
    target_step = field(params, "dstNdMatrixStride", min(count - 1, 1), UINT16_MAX)
    width, pitch = FRACTAL * source.dtype.size, field(params, "dstDStride", 1, UINT16_MAX)
    if core.is_cube:
        require_vector_cores(core, _CALL)
        return
    copy = Copy(rows, width, width, pitch * source.dtype.size)
    if stride := count and overlap_in_nd(count, target_step, rows, pitch, columns):
        core.launch.warn_once(
            "rows-overlap",
            f"With {stride} elements, {_CALL} puts its rows of {columns} on top of each other, and "
            "a chip may keep either. Make that stride larger.",
            topic="NZ to ND",
        )
    for matrix, block in itertools.product(range(count), range(columns // FRACTAL)):
        if stride and (matrix or block):  # that is no race between two calls
            core.issue(barrier(_CALL, "MTE3_MTE3"))
        corner = target.advanced(matrix * target_step + block * FRACTAL)
        issue_copy(
            core, _CALL, corner, source.advanced(matrix * source_step + block * block_step), copy
        )


@by_hand
def copy_slices(
    dst: GlobalTensor | LocalTensor,
    src: GlobalTensor | LocalTensor,
    dstSliceInfo: Sequence[SliceInfo],
    srcSliceInfo: Sequence[SliceInfo],
    dimValue: UInt32 = 1,
) -> None:
    core, axes = current_core(), within(dimValue, "dimValue", 1, _MAX_AXES)
    target, source = ends_of(core, dst, src, _CALL)
    if {target.buffer.space, source.buffer.space} != {GM, UB}:
        raise KernelError("bad-copy", "DataCopy takes slices only between GM and UB.")
    target_rows, target_runs = _slices(dst, dstSliceInfo, axes, "dstSliceInfo")
    source_rows, (runs, width, pitch) = _slices(src, srcSliceInfo, axes, "srcSliceInfo")
    if (len(target_rows), *target_runs[:2]) != (len(source_rows), runs, width):
        raise KernelError(
            "bad-copy",
            f"The source's slices make {len(source_rows)} x {runs} runs of {width} bytes, and the "
            f"target's {len(target_rows)} x {target_runs[0]} of {target_runs[1]}. They must agree.",
        )
    if not 8 <= source.dtype.bits <= 32:
        doubt(core, f"{_CALL}'s page lists slices of 8 to 32 bits, not {source.dtype}. Use those.")
    if len(source_rows) > _MAX_SLICED_ROWS:
        core.launch.forbid(
            "not-on-a2",
            f"The slices lie in {len(source_rows)} rows, and an A2 has room for the offsets of "
            f"{_MAX_SLICED_ROWS}. Split the call.",
        )
    if core.is_cube:
        require_vector_cores(core, _CALL)
        return
    for target_row, source_row in zip(target_rows, source_rows, strict=True):
        ends = target.advanced(target_row), source.advanced(source_row)
        for pointer in ends:
            require_aligned(pointer, _CALL)
        issue_copy(core, _CALL, *ends, Copy(runs, width, pitch, target_runs[2]))


def _slices(
    tensor: GlobalTensor | LocalTensor, given: Any, axes: int, name: str
) -> tuple[list[int], tuple[int, int, int]]:
    """The element at which each row's runs start; and their number, width and pitch in bytes."""
    if not isinstance(given, Sequence) or len(given) < axes:
        raise KernelError("bad-copy", f"{name} needs a SliceInfo for each of the {axes} axes.")
    infos, picks = [as_struct(SliceInfo, each, _CALL) for each in given[:axes]], []
    shape = [info.shapeValue for info in infos]
    if not shape[0]:
        shape = [*tensor.GetShapeInfo().shape, *[0] * axes]
    for axis, info in enumerate(infos):
        first, gap = (field(info, each, 0, _UINT32) for each in ("startIndex", "stride"))
        last = field(info, "endIndex", first, shape[axis] or (_UINT32 if axis == axes - 1 else 0))
        burst = field(info, "burstLen", 1, 1 if axis else UINT16_MAX)
        length, step = 1 if axis else burst * tensor.dtype.c0, math.prod(shape[:axis])
        count = (last - first + 1 + gap) // (length + gap)
        if 0 < (rest := (last - first + 1) % (length + gap)) < length:
            current_core().launch.warn_once(
                "copy-truncated",
                f"{name}'s endIndex of {last} lies {rest} elements into a slice of {length}, and "
                f"{_CALL} drops that slice. Give the last element of a whole one.",
            )
        picks.append(
            range(first * step, (first + count * (length + gap)) * step, (length + gap) * step)
        )
    width, pitch = BLOCK_BYTES * infos[0].burstLen, tensor.dtype.bytes_in(picks[0].step)
    if isinstance(tensor, LocalTensor) and len(picks[0]) > 1 and pitch % BLOCK_BYTES:
        raise KernelError(
            "bad-address", f"In UB, {name}'s first stride must be a multiple of {tensor.dtype.c0}."
        )
    if math.prod(len(pick) or 1 for pick in picks) * width > DEFAULT_CHIP.ub_capacity:
        raise KernelError("out-of-bounds", f"{name}'s slices hold more than UB does.")
    rows = [picks[0].start + sum(starts) for starts in itertools.product(*picks[:0:-1])]
    return rows, (len(picks[0]), width, pitch)
