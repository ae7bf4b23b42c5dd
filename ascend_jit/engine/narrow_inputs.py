"""The two input types that take a step besides packing: int4 before it, and HF32 after."""

from typing import Any

from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL
from ascend_jit.engine.casts import INFINITY, MAGNITUDE
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.ir import I8, I32, I64, Emitter, Value, primitive, vector
from ascend_jit.engine.job import HF32_EVEN, LINE, Source
from ascend_jit.engine.memory import viewer

_DROPPED_BITS = 12  # HF32 keeps 11 of float32's 23 fraction bits
_source_at = viewer(Source)


@primitive
def round_to_hf32(emit: Emitter, mode: Value, block: Value, byte_count: Value) -> None:
    """Round a packed block to nearest, with ties to even or away from zero."""
    is_even = emit.compare(mode, "==", HF32_EVEN)
    with emit.loop(emit.udiv(byte_count, LINE)) as index:
        line = emit.step(block, index, LINE)
        bits = emit.load(vector(I32, FRACTAL), line)
        raised = emit.add(bits, 1 << (_DROPPED_BITS - 1))
        kept_is_even = emit.xor(emit.and_(emit.lshr(bits, _DROPPED_BITS), 1), 1)
        raised = emit.select(is_even, emit.sub(raised, kept_is_even), raised)
        is_nan = emit.compare(emit.and_(bits, MAGNITUDE), ">", INFINITY)
        emit.store(emit.select(is_nan, bits, emit.and_(raised, -(1 << _DROPPED_BITS))), line)


@primitive
def _expand_row(
    emit: Emitter, row: Value, first: Value, count: Value, block_stride: Value, target: Value
) -> None:
    with emit.loop(count) as index:
        nibble = emit.add(first, index)
        byte = emit.add(
            emit.step(row, emit.lshr(nibble, 6), block_stride), emit.and_(emit.lshr(nibble, 1), 31)
        )
        wide = emit.builder.zext(emit.load(I8, byte), I64)
        at_top = emit.shl(wide, emit.step(I64(60), emit.and_(nibble, 1), -4))
        emit.store(emit.builder.trunc(emit.ashr(at_top, 60), I8), emit.add(target, index))


@inner
def expand_int4(
    source: Source, first: int, extent: int, first_k: int, depth: int, room: int
) -> Source:
    """Widen one block to int8 in `room`, and return it as a source that starts at its corner."""
    row, rows, column, columns = first, extent, first_k, depth
    if not source.k_is_inner:
        row, rows, column, columns = first_k, depth, first, extent
    data = room + LINE
    for i in range(rows):
        start = source.address + (row + i) * source.row_stride
        _expand_row(start, source.nibble + column, columns, source.block_stride, data + i * columns)
    wide: Any = _source_at(room)
    wide.address, wide.row_stride, wide.block_stride = data, columns, BLOCK_BYTES
    wide.k_is_inner, wide.end = source.k_is_inner, data + rows * columns
    return _source_at(room)
