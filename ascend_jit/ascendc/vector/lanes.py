"""Which elements a vector call touches: the first `count`, or a mask repeated at strides."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ascend_jit.ascendc.system import require_vector_cores
from ascend_jit.base.calls import UInt8, UInt16, UInt64
from ascend_jit.base.dtypes import DType
from ascend_jit.base.enums import UB, Pipe, RoundMode
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import BLOCK_BYTES, as_int
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import require_aligned
from ascend_jit.engine.instructions import Piece, Vector
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.jitted.records import OWN_STATES, READ, SOME_JUNK, WRITE
from ascend_jit.machine.memory import NOWHERE, Pointer
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import Code, Kind, Operation, Span

Mask = UInt64 | Sequence[UInt64]  # a repeat's first so many lanes, or a bit for each lane
_REPEAT_BYTES = 256
_MAX_REPEATS = 255
_Strides = tuple[tuple[int, int], ...]  # of each operand: between blocks, and between repeats


@dataclass
class UnaryRepeatParams:
    """Strides in blocks of 32 bytes: between the blocks of a repeat, and between repeats."""

    dstBlkStride: UInt16 = 1
    srcBlkStride: UInt16 = 1
    dstRepStride: UInt8 = 8
    srcRepStride: UInt8 = 8


@dataclass
class BinaryRepeatParams:
    """The same for two sources."""

    dstBlkStride: UInt8 = 1
    src0BlkStride: UInt8 = 1
    src1BlkStride: UInt8 = 1
    dstRepStride: UInt8 = 8
    src0RepStride: UInt8 = 8
    src1RepStride: UInt8 = 8


class Function(NamedTuple):
    """What a call does to each lane."""

    call: str
    name: str  # in the engine
    sources: int
    mode: RoundMode = RoundMode.CAST_NONE


def apply(
    function: Function, pointers: list[Pointer], extent: tuple[Any, ...], value: int = 0
) -> None:
    """Issue a call on a target and its sources. `extent` is the call's last arguments."""
    core, call = current_core(), function.call
    for pointer in pointers:
        if (pointer.address - pointer.buffer.start) % BLOCK_BYTES:
            require_aligned(pointer, call)
    if core.is_cube:
        require_vector_cores(core, call)
        return
    dtypes, operation = (pointers[0].dtype, pointers[-1].dtype), None
    if extent[1:]:
        mask, repeatTime, params = extent
        repeats = as_int(repeatTime, "repeatTime")
        if not 0 <= repeats <= _MAX_REPEATS:
            raise KernelError(
                "bad-shape",
                f"{call} got repeatTime = {repeats}, and the field holds 0 to {_MAX_REPEATS}. "
                "Split the call, or pass a count.",
            )
        bits = _bits(mask, _REPEAT_BYTES // max(dtype.size for dtype in dtypes), call)
        strides = _strides(params, function.sources, call)
        if repeats and bits:
            operation = _repeated(function, dtypes, bits, repeats, strides)
    else:
        count = extent[0] if type(extent[0]) is int else as_int(extent[0], f"{call}'s count")
        if count < 0:
            raise KernelError("bad-shape", f"{call} got a count of {count}; use 0 or more.")
        if count:
            operation = _counted(function, dtypes, count)
    if operation:
        target, first, second = (*pointers, NOWHERE, NOWHERE)[:3]
        core.issue(operation, target, first, second, value=value)


@functools.lru_cache(DECODED)
def _counted(function: Function, dtypes: tuple[DType, DType], count: int) -> Operation:
    return _operation(function, dtypes, [Piece(count, 0, 0, 0)], 1, [0, 0, 0], True)


@functools.lru_cache(DECODED)
def _repeated(
    function: Function, dtypes: tuple[DType, DType], bits: int, repeats: int, strides: _Strides
) -> Operation:
    sizes = dtypes[0].size, dtypes[1].size, dtypes[1].size
    pieces: list[Piece] = []
    targets, following = [], None
    for lane in (lane for lane in range(bits.bit_length()) if bits >> lane & 1):
        offsets = [
            lane * size // BLOCK_BYTES * block_stride * BLOCK_BYTES + lane * size % BLOCK_BYTES
            for size, (block_stride, _) in zip(sizes, strides, strict=True)
        ]
        if offsets == following:
            pieces[-1] = pieces[-1]._replace(lanes=pieces[-1].lanes + 1)
        else:
            pieces.append(Piece(1, *offsets))
        following = [offset + size for offset, size in zip(offsets, sizes, strict=True)]
        targets.append(offsets[0])
    steps = [repeat_stride * BLOCK_BYTES for _, repeat_stride in strides]
    # Repeats that return to the same place see what earlier ones wrote: so a kernel sums rows.
    places = {target + repeat * steps[0] for repeat in range(repeats) for target in targets}
    return _operation(
        function, dtypes, pieces, repeats, steps, len(places) == repeats * len(targets)
    )


def _operation(
    function: Function,
    dtypes: tuple[DType, DType],
    pieces: list[Piece],
    repeats: int,
    steps: list[int],
    reads_first: bool,
) -> Operation:
    call, name, sources, mode = function
    spans = []
    for operand in (*range(1, sources + 1), 0):
        dtype = dtypes[1] if operand else dtypes[0]
        end = max(piece[1 + operand] + piece.lanes * dtype.size for piece in pieces)
        region = Region.contiguous(0, end + (repeats - 1) * steps[operand])
        spans.append(Span(operand, READ if operand else WRITE, UB, dtype, region))

    def code() -> Code:
        from ascend_jit.engine.copies import run_vector
        from ascend_jit.engine.lanes import lane_function

        address = lane_function(name, *dtypes, sources < 2, mode)
        sizes = dtypes[0].size, dtypes[1].size
        vector = Vector(
            address,
            sources,
            *sizes,
            repeats,
            steps[0],
            steps[1],
            steps[2],
            not reads_first,
            len(pieces),
        )
        return run_vector(), [*vector, *(word for piece in pieces for word in piece)]

    return Operation(
        call, Kind.VECTOR, Pipe.PIPE_V, spans, code, None, SOME_JUNK, OWN_STATES, reads_first
    )


def _bits(mask: Any, limit: int, call: str) -> int:
    """The lanes of one repeat that a mask picks: its first ones, or one for each set bit."""
    if isinstance(mask, Sequence) and len(mask) in (1, 2):
        bits = sum(as_int(word, "mask") % 2**64 << 64 * i for i, word in enumerate(mask))
        if bits >> limit == 0:
            return bits
    elif 0 <= (count := as_int(mask, "mask")) <= limit:
        return (1 << count) - 1
    raise KernelError(
        "bad-shape",
        f"{call} got the mask {shorten(mask)}, and one repeat has {limit} lanes of this type.",
    )


def _strides(params: Any, sources: int, call: str) -> _Strides:
    kind = BinaryRepeatParams if sources == 2 else UnaryRepeatParams
    if isinstance(params, list | tuple) and len(params) <= len(vars(kind())):  # C++'s braces
        params = kind(*params)
    if not isinstance(params, kind):
        raise InputError("bad-argument", f"{call} needs {kind.__name__}, not {shorten(params)}.")
    strides = [as_int(stride, name) for name, stride in vars(params).items()]
    blocks, repeats = strides[: len(strides) // 2], strides[len(strides) // 2 :]
    if min(strides) < 0 or max(repeats) > _MAX_REPEATS or max(blocks) >= 2**16:
        raise KernelError(
            "bad-shape",
            f"{call} got {params}. Strides count blocks of {BLOCK_BYTES} bytes, and a repeat's "
            f"holds 0 to {_MAX_REPEATS}.",
        )
    pairs = list(zip(blocks, repeats, strict=True))
    return tuple(pairs[min(operand, sources)] for operand in range(3))
