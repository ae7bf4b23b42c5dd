"""The calls that move elements in a fixed pattern: `Brcb`, `Transpose` and `TransDataTo5HD`."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from ascend_jit.ascendc.system import doubt
from ascend_jit.ascendc.tensor import LocalBytes, LocalTensor
from ascend_jit.ascendc.vector.operands import (
    MAX_REPEATS,
    MOVABLE,
    NUMBERS,
    at_address,
    fetched,
    field,
    fields_of,
    pointers_of,
    vector_core,
)
from ascend_jit.ascendc.vector.overlap import Trails, require_apart, require_in_order
from ascend_jit.ascendc.vector.params import (
    BrcbRepeatParams,
    TransDataTo5HDParams,
    TransposeParamsExt,
    TransposeType,
)
from ascend_jit.ascendc.vector.registers import set_mask
from ascend_jit.ascendc.vector.scratch import work_in
from ascend_jit.ascendc.vector.walks import Trail, operation, span
from ascend_jit.base.calls import Template, UInt8, UInt64, by_hand, declared, overloaded
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import (
    DType,
    as_dtype,
    float16,
    int8,
    int16,
    uint8,
    uint16,
    uint32,
    uint64,
)
from ascend_jit.base.enums import Pipe, as_enum
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.integers import BLOCK_BYTES, as_ints
from ascend_jit.base.regions import Region
from ascend_jit.engine.instructions import UNWRITTEN
from ascend_jit.engine.vector_records import Loop, Shuffle, flattened
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import NO_JUNK, READ, WRITE
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import FIRST, TARGET, Code, Kind, Operation, Span, altered

_SIDE = 16  # of the square that one repeat turns over
_HALVES = (float16, int16, uint16)
_ANY_WIDTH = (*NUMBERS, int8, uint8, uint16, uint32)
_TO_5HD = "TransDataTo5HD"
_Addresses = Annotated[LocalTensor, "uint64_t"]


def _shuffle(
    call: str, dtype: DType, moves: list[tuple[int, int]], inner: Loop, outer: Loop
) -> tuple[Operation, Trails]:
    """Each move is a target's offset and a source's. The trails are those of the inner loop."""
    trails: list[Trail] = []
    spans: list[Span] = []
    for operand, mode in ((TARGET, WRITE), (FIRST, READ)):
        runs: list[tuple[int, int]] = []
        for offset in sorted({move[operand] for move in moves}):
            start = runs.pop()[0] if runs and sum(runs[-1]) == offset else offset
            runs.append((start, offset + dtype.size - start))
        trails.append(Trail(tuple(runs), inner.turns, inner[1 + operand]))
        # Only whole matrices, which lie side by side, have an outer loop.
        where = trails[-1] if outer.turns == 1 else outer.turns * outer[1 + operand]
        spans.insert(0, span(operand, mode, dtype, where))

    def code() -> Code:
        from ascend_jit.engine.rearranging import run_shuffle

        return run_shuffle(), flattened(Shuffle(dtype.size, len(moves), inner, outer), *moves)

    return operation(call, spans, code, reads_first=True), tuple(trails)


@functools.lru_cache(DECODED)
def _broadcasting(dtype: DType, repeats: int, block: int, step: int) -> tuple[Operation, Trails]:
    moves = [
        (lane * block * BLOCK_BYTES + offset, lane * dtype.size)
        for lane in range(8)
        for offset in range(0, BLOCK_BYTES, dtype.size)
    ]
    loop = Loop(repeats, step * BLOCK_BYTES, 8 * dtype.size)
    return _shuffle("Brcb", dtype, moves, loop, Loop())


@declared
def Brcb(
    dst: LocalTensor, src: LocalTensor, repeatTime: UInt8, repeatParams: BrcbRepeatParams
) -> None:
    """Each repeat fills eight blocks of dst, each with the next element of src.

    It runs on PIPE_V, in any type of 16 or 32 bits, and resets the mask.
    """
    target, source = pointers_of("Brcb", MOVABLE, dst, src)
    block, step = fields_of(repeatParams, BrcbRepeatParams, "Brcb")
    if not (core := vector_core("Brcb")):
        return
    set_mask(core)
    require_apart("Brcb", target, source, BLOCK_BYTES)
    if not block:
        fail("not-on-a2", "Brcb's dstBlkStride is 0, which is undefined on a chip. Use 1.")
    if repeats := field("Brcb", "repeatTime", repeatTime, MAX_REPEATS):
        shuffle, trails = _broadcasting(source.dtype, repeats, block or 1, step)
        core.issue(shuffle, target, source)
        require_in_order(shuffle, trails, target, source)


@functools.lru_cache(DECODED)
def _transposing(dtype: DType, count: int, rows: int, columns: int) -> Operation:
    size, whole = dtype.size, rows * columns * dtype.size
    moves = [(column * rows * size, column * size) for column in range(columns)]
    loops = Loop(rows, size, columns * size), Loop(count, whole, whole)
    return _shuffle("Transpose", dtype, moves, *loops)[0]


@functools.lru_cache(DECODED)
def _spoiling(byte_count: int) -> Operation:
    def explain(call: str) -> tuple[str, str]:
        return f"{call}'s sharedTmpBuffer", f"Give it {byte_count} bytes."

    spans = [span(TARGET, WRITE, uint8, byte_count)._replace(explain=explain)]
    return Operation("Transpose", Kind.VECTOR, Pipe.PIPE_V, spans, leaves=UNWRITTEN)


def _square(dst: LocalTensor, src: LocalTensor) -> None:
    target, source = pointers_of("Transpose", _HALVES, dst, src)
    if core := vector_core("Transpose"):
        core.issue(_transposing(source.dtype, 1, _SIDE, _SIDE), target, source)


def _by_axes(
    dst: LocalTensor,
    src: LocalTensor,
    sharedTmpBuffer: LocalBytes,
    transposeParams: TransposeParamsExt,
) -> None:
    call = "Transpose"
    count, channels, height, width, number = fields_of(transposeParams, TransposeParamsExt, call)
    kind, area = as_enum(TransposeType, number, "transposeType"), height * width
    if kind is TransposeType.TRANSPOSE_ND2ND_B16:
        for name, side in (("hSize", height), ("wSize", width)):
            field(call, name, side, _SIDE, _SIDE)
        _square(dst, src)
        if src.dtype is not uint16 and (core := vector_core(call)):
            doubt(
                core,
                f"The vendor lists {kind.name} only for uint16, not {src.dtype}. Reinterpret both "
                "tensors, or call Transpose(dst, src).",
            )
    elif kind > TransposeType.TRANSPOSE_ND2ND_B16:
        target, source = pointers_of(call, _ANY_WIDTH, dst, src)
        (room,) = pointers_of(call, [uint8], sharedTmpBuffer)
        if field(call, "hSize * wSize", area, 4095) % source.dtype.c0:
            raise KernelError(
                "bad-shape",
                f"Transpose got hSize * wSize = {area}. Pad it to a multiple of {source.dtype.c0}.",
            )
        if (core := vector_core(call)) and count * channels * area:
            is_to_nhwc = kind is TransposeType.TRANSPOSE_NCHW2NHWC
            rows, columns = (channels, area) if is_to_nhwc else (area, channels)
            squares = channels + 2 if is_to_nhwc else 2 * channels + 1
            require_apart(call, target, source, count * channels * area * source.dtype.size)
            spoiling = _spoiling(squares * source.dtype.result_c0 * BLOCK_BYTES)
            core.issue(altered(spoiling, after="V_V"), room)
            core.issue(_transposing(source.dtype, count, rows, columns), target, source)
    elif kind is not TransposeType.TRANSPOSE_TYPE_NONE:
        raise InputError(
            "bad-argument",
            f"Transpose has no {kind.name}. Use TRANSPOSE_ND2ND_B16, TRANSPOSE_NCHW2NHWC or "
            "TRANSPOSE_NHWC2NCHW.",
        )


Transpose = overloaded(
    "Transpose",
    """Turn over 16 x 16 elements of 16 bits, or go between NCHW and NHWC, on PIPE_V.

Those take types of 8, 16 or 32 bits, and leave junk in sharedTmpBuffer. It holds cSize + 2 squares
to NHWC and 2 * cSize + 1 to NCHW, each of 512 bytes, or 1024 for 8 bits.""",
    [_square, _by_axes],
)


@functools.lru_cache(DECODED)
def _to_5hd(
    dtype: DType, targets: tuple[int, ...], sources: tuple[int, ...], params: tuple[int, ...]
) -> tuple[Operation, Trails]:
    is_target_high, is_source_high, repeats, target_step, source_step = params
    size, moves = dtype.size, []
    # A lone repeat starts one stride on.
    target, source = (step * BLOCK_BYTES * (repeats == 1) for step in (target_step, source_step))
    if size == 1:
        target, source = target + _SIDE * is_target_high, source + _SIDE * is_source_high
    for row in range(_SIDE):
        for column in range(min(_SIDE, dtype.c0)):
            block, lane = divmod(column * _SIDE + row, min(_SIDE, dtype.c0))
            moves.append(
                (target + targets[block] + lane * size, source + sources[row] + column * size)
            )
    loop = Loop(repeats, target_step * BLOCK_BYTES, source_step * BLOCK_BYTES)
    return _shuffle(_TO_5HD, dtype, moves, loop, Loop())


def _turn_over(core: Core, starts: list[Pointer], lists: list[Sequence[int]], params: Any) -> None:
    """`starts` point at the lowest address of each list."""
    fields = fields_of(params, TransDataTo5HDParams, _TO_5HD)
    targets, sources = (
        tuple(address - start.place for address in addresses)
        for start, addresses in zip(starts, lists, strict=True)
    )
    if fields[2]:
        shuffle, trails = _to_5hd(starts[0].dtype, targets, sources, fields)
        core.issue(shuffle, starts[0], starts[1])
        require_in_order(shuffle, trails, starts[0], starts[1])


def _require_lists(*lists: Sequence[Any]) -> None:
    if any(len(each) != _SIDE for each in lists):
        raise InputError("bad-argument", f"Give each list of {_TO_5HD} {_SIDE} entries.")


@by_hand
def _of_tensors(
    dstList: Sequence[LocalTensor],
    srcList: Sequence[LocalTensor],
    nchwconvParams: TransDataTo5HDParams,
) -> None:
    _require_lists(dstList, srcList)
    pointers, starts = pointers_of(_TO_5HD, _ANY_WIDTH, *dstList, *srcList), []
    if not (core := vector_core(_TO_5HD)):
        return
    sides = pointers[:_SIDE], pointers[_SIDE:]
    for side in sides:
        start = min(side, key=lambda pointer: pointer.address)
        if all(pointer.buffer is start.buffer for pointer in side):
            starts.append(dataclasses.replace(start, limit=start.buffer.end))
        else:
            starts.append(at_address(core, start.place, start.dtype, _TO_5HD))
    _turn_over(core, starts, [[each.place for each in side] for side in sides], nchwconvParams)


@by_hand
def _of_addresses(
    dtype: Template,
    dstList: Sequence[UInt64],
    srcList: Sequence[UInt64],
    nchwconvParams: TransDataTo5HDParams,
) -> None:
    _require_lists(dstList, srcList)
    if (kind := as_dtype(dtype)) not in _ANY_WIDTH:
        raise KernelError(
            "bad-dtype", f"{_TO_5HD} has no {kind}. Name an integer type of 8, 16 or 32 bits."
        )
    if core := vector_core(_TO_5HD):
        lists: list[Sequence[int]] = [
            as_ints(each, ["An address"] * _SIDE) for each in (dstList, srcList)
        ]
        for address in (*lists[0], *lists[1]):
            if address % BLOCK_BYTES:
                at_address(core, address, kind, _TO_5HD)  # for its error
        starts = [at_address(core, min(each), kind, _TO_5HD) for each in lists]
        _turn_over(core, starts, lists, nchwconvParams)


def _of_addresses_in_ub(
    dtype: Template, dst: _Addresses, src: _Addresses, nchwconvParams: TransDataTo5HDParams
) -> None:
    """A chip's scalar unit reads the two tables, and packs each into its own first block."""
    tables, whole = pointers_of(_TO_5HD, [uint64], dst, src), span(FIRST, READ, uint64, 8 * _SIDE)
    if core := vector_core(_TO_5HD):
        targets, sources = (
            fetched(core, table, whole, _TO_5HD, NO_JUNK, Pipe.PIPE_S).view(np.uint64)[0].tolist()
            for table in tables
        )
        for table in tables:
            work_in(core, _TO_5HD, table, Region.contiguous(0, BLOCK_BYTES), pipe=Pipe.PIPE_S)
        _of_addresses(dtype, targets, sources, nchwconvParams)


TransDataTo5HD = overloaded(
    _TO_5HD,
    """Each repeat turns over the 16 blocks that srcList names into dstList's, on PIPE_V.

The lists hold tensors, or addresses from GetPhyAddr. A column of the source's blocks fills half a
block in a type of 8 bits, one block in 16 bits, and two in 32. Lists that lie in UB are read on
PIPE_S, and overwritten.""",
    [_of_tensors, _of_addresses, _of_addresses_in_ub],
)
