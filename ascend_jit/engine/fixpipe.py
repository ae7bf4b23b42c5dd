"""The output stage: a tile leaves L0C, is cast to C's type, and is stored or added."""

from ascend_jit.engine.casts import load_floats, narrow, overflowed, widen, with_one_nan
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.ir import F32, I1, I32, I64, Emitter, Value, constant, primitive, vector
from ascend_jit.engine.job import (
    BFLOAT16,
    CAST_OVERFLOWED,
    FLOAT16,
    FLOAT32,
    INT32,
    LINE,
    SUM_SATURATED,
    Sink,
)
from ascend_jit.engine.memory import copy_bytes, zero_bytes
from ascend_jit.integers import FRACTAL


def _store_integers(emit: Emitter, adds: int, source: Value, target: Value) -> Value:
    """Returns the lanes that saturated."""
    values = emit.load(vector(I32, FRACTAL), source)
    if not adds:
        emit.store(values, target)
        return constant(vector(I1, FRACTAL), 0)
    before = emit.load(values.type, target)
    total = emit.call("llvm.sadd.sat.v16i32", values.type, [before, values])
    emit.store(total, target)
    return emit.compare(total, "!=", emit.add(before, values))


def _store_floats(emit: Emitter, dtype: int, adds: int, source: Value, target: Value) -> Value:
    """Returns the lanes whose cast overflowed."""
    values = with_one_nan(emit, emit.load(vector(F32, FRACTAL), source))
    is_cast = dtype != FLOAT32
    lost = overflowed(emit, dtype, values) if is_cast else constant(vector(I1, FRACTAL), 0)
    if adds:  # in C's own type, so a 16-bit result is rounded both before and after
        if is_cast:
            values = widen(emit, dtype, narrow(emit, dtype, values))
        values = with_one_nan(emit, emit.fadd(load_floats(emit, dtype, target, FRACTAL), values))
    emit.store(narrow(emit, dtype, values) if is_cast else values, target)
    return lost


@primitive
def _store_row(
    emit: Emitter,
    dtype: Value,
    atomic_add: Value,
    line: Value,
    column_bytes: Value,
    row: Value,
    block_stride: Value,
    pieces: Value,
) -> Value:
    """Store one row of L0C in pieces of 16 values. Returns whether any left its type's range."""
    out_of_range = emit.variable(I1(0))
    for kind in emit.cases(dtype, (FLOAT32, FLOAT16, BFLOAT16, INT32)):
        for adds in emit.cases(atomic_add, (0, 1)):
            with emit.loop(pieces) as piece:
                source = emit.step(line, piece, column_bytes)
                target = emit.step(row, piece, block_stride)
                if kind == INT32:
                    lanes = _store_integers(emit, adds, source, target)
                else:
                    lanes = _store_floats(emit, kind, adds, source, target)
                emit.set(out_of_range, emit.or_(emit.get(out_of_range), emit.any_lane(lanes)))
    return emit.builder.zext(emit.get(out_of_range), I64)


@inner
def write_tile(
    c: Sink, top: int, left: int, height: int, width: int, l0c: int, lines: int, edge: int
) -> int:
    """Write the tile whose corner is element (top, left) of C. Returns what it noticed."""
    size = 2 if c.dtype <= BFLOAT16 else 4
    column_bytes = lines * LINE
    whole, rest = width // FRACTAL, width % FRACTAL
    rest_bytes = (rest + c.pad_to - 1) // c.pad_to * c.pad_to * size
    out_of_range = 0
    for i in range(height):
        line = l0c + i * LINE
        row = c.address + (top + i) * c.row_stride + left // FRACTAL * c.block_stride
        out_of_range |= _store_row(
            c.dtype, c.atomic_add, line, column_bytes, row, c.block_stride, whole
        )
        if rest:
            line, row = line + whole * column_bytes, row + whole * c.block_stride
            zero_bytes(line + 4 * rest, LINE - 4 * rest)  # padding times infinity was NaN
            if c.atomic_add:
                zero_bytes(edge, LINE)
                copy_bytes(edge, row, rest_bytes)
            out_of_range |= _store_row(c.dtype, c.atomic_add, line, 0, edge, 0, 1)
            copy_bytes(row, edge, rest_bytes)
    return out_of_range * (SUM_SATURATED if c.dtype == INT32 else CAST_OVERFLOWED)
