"""Decoding the operations that move bytes: copies, fills, and the reads that Python makes."""

import functools
from typing import NamedTuple

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType, float16
from ascend_jit.base.enums import BT, FB, GM, HOST, L1, UB, Pipe
from ascend_jit.base.integers import BLOCK_BYTES, ceil_div
from ascend_jit.base.regions import Region
from ascend_jit.engine.instructions import Copy
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import OWN_STATES, READ, SOME_JUNK, WRITE
from ascend_jit.machine.memory import NOWHERE, Pointer
from ascend_jit.machine.operations import FIRST, TARGET, Code, Kind, Operation, Span

UNITS = {GM: BLOCK_BYTES, UB: BLOCK_BYTES, L1: BLOCK_BYTES, BT: 64, FB: 128}  # of a copy, by target
DECODED = 2**14  # operations that each cache keeps
_MERGES = ("", "add", "max", "min")  # by atomic mode
_PIPES = {GM: Pipe.PIPE_MTE2, HOST: Pipe.PIPE_MTE2, UB: Pipe.PIPE_MTE3, L1: Pipe.PIPE_MTE3}
_PIPES_TO = {BT: Pipe.PIPE_MTE1, FB: Pipe.PIPE_FIX}


@functools.lru_cache(DECODED)
def copy_operation(
    call: str,
    dtype: DType,
    source: str,
    target: str,
    copy: Copy,
    atomic: int = 0,
    junk: int = SOME_JUNK,
    pipe: Pipe | None = None,
) -> Operation:
    """A copy from one space to another. It may take `junk` along, but never as a result."""
    width = copy.padded or copy.width * (2 if copy.widen else 1)
    written = [Region.of(0, copy.runs, copy.target_pitch, width)]
    if copy.block_stride:
        block = Region.of(0, copy.runs, copy.target_pitch, BLOCK_BYTES)
        written = block.repeated(ceil_div(copy.width, BLOCK_BYTES), copy.block_stride)
    spans = [Span(TARGET, WRITE + atomic, target, dtype, region) for region in written]
    if copy.width:
        region = Region.of(0, copy.runs, copy.source_pitch, copy.width)
        spans.insert(0, Span(FIRST, READ, source, float16 if copy.widen else dtype, region))

    def code() -> Code:
        from ascend_jit.engine.copies import run_copy
        from ascend_jit.engine.lanes import lane_function

        merge = lane_function(_MERGES[atomic], dtype, dtype) if atomic else 0
        widen = lane_function("cast", dtype, float16, True) if copy.widen else 0
        return run_copy(), copy._replace(
            is_on_chip=target not in (GM, HOST), size=dtype.size, merge=merge, widen=widen
        )

    if pipe is None:
        pipe = Pipe.PIPE_V if source == target == UB else _PIPES_TO.get(target) or _PIPES[source]
    return Operation(
        call, Kind.COPY, pipe, spans, code, None, junk, OWN_STATES, source == target == UB
    )


@functools.lru_cache(DECODED)
def marking(
    call: str, kind: Kind, dtype: DType, byte_count: int, state: int, pipe: Pipe = Pipe.PIPE_MTE2
) -> Operation:
    """Bytes of UB get another state and keep their values. Under a flag, junk stays junk."""
    span = Span(TARGET, WRITE, UB, dtype, Region.contiguous(0, byte_count))
    return Operation(call, kind, pipe, [span], leaves=state)


class Reader(NamedTuple):
    """Who makes a read whose values Python needs."""

    kind: Kind
    pipe: Pipe
    junk: int = SOME_JUNK
    traits: int = 0


SCALAR_UNIT, CUBE = Reader(Kind.COPY, Pipe.PIPE_S), Reader(Kind.PRODUCT, Pipe.PIPE_M)


@functools.lru_cache(DECODED)
def _reading(call: str, dtype: DType, space: str, region: Region, reader: Reader) -> Operation:
    kind, pipe, junk, traits = reader
    spans = [Span(FIRST, READ, space, dtype, region)]
    return Operation(call, kind, pipe, spans, junk=junk, traits=traits)


def read(core: Core, pointer: Pointer, offsets: Region, call: str, reader: Reader = CUBE) -> Array:
    """A view of some bytes, with a row for each run."""
    operation = _reading(call, pointer.dtype, pointer.buffer.space, offsets, reader)
    core.issue(operation, NOWHERE, pointer)
    core.log.check()
    return peek(core, pointer, offsets)


def peek(core: Core, pointer: Pointer, offsets: Region) -> Array:
    """The same for a check, which is no part of the kernel and must mind the bounds itself."""
    region = offsets.moved(pointer.address)
    if pointer.buffer.is_global:
        core.log.update(region)
    elif pointer.buffer.space != HOST:
        core.log.drain()
    return pointer.buffer.bytes_of(region)
