"""The output stage: a tile leaves L0C, is cast to C's type, and is stored or merged into C."""

from ascend_jit.base.integers import FRACTAL
from ascend_jit.engine.casts import MAGNITUDE, load_floats, narrow, overflowed, widen, with_one_nan
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.ir import F32, I1, I8, I32, I64, Emitter, Value, constant, primitive, vector
from ascend_jit.engine.job import (
    ATOMIC_ADD,
    ATOMIC_MAX,
    BFLOAT16,
    CAST_OVERFLOWED,
    ELEMENT_BYTES,
    FLOAT16,
    FLOAT32,
    INT8,
    INT32,
    LINE,
    SUM_SATURATED,
    Sink,
)
from ascend_jit.engine.memory import copy_bytes, zero_bytes

_NO_LANES = constant(vector(I1, FRACTAL), 0)


def _merged(
    emit: Emitter, atomic: Value, total: Value, is_new_larger: Value, new: Value, old: Value
) -> Value:
    """The sum, the larger or the smaller, as `atomic` says."""
    larger, smaller = emit.select(is_new_larger, new, old), emit.select(is_new_larger, old, new)
    extreme = emit.select(emit.compare(atomic, "==", ATOMIC_MAX), larger, smaller)
    return emit.select(emit.compare(atomic, "==", ATOMIC_ADD), total, extreme)


def _store_integers(
    emit: Emitter, dtype: int, atomic: Value | None, source: Value, target: Value
) -> Value:
    """Returns the lanes that saturated."""
    values = emit.load(vector(I32, FRACTAL), source)
    values = emit.lanewise("trunc", values, I8) if dtype == INT8 else values
    if atomic is None:
        emit.store(values, target)
        return _NO_LANES
    before = emit.load(values.type, target)
    total = emit.call(f"llvm.sadd.sat.v16{values.type.element}", values.type, [before, values])
    emit.store(
        _merged(emit, atomic, total, emit.compare(values, ">", before), values, before), target
    )
    saturated = emit.compare(total, "!=", emit.add(before, values))
    return emit.select(emit.compare(atomic, "==", ATOMIC_ADD), saturated, _NO_LANES)


def _in_order(emit: Emitter, values: Value) -> Value:
    """Integers that sort as the floats do, with -0 below 0."""
    bits = emit.lanewise("bitcast", values, I32)
    return emit.xor(bits, emit.and_(emit.ashr(bits, 31), MAGNITUDE))


def _store_floats(
    emit: Emitter, dtype: int, atomic: Value | None, source: Value, target: Value
) -> Value:
    """Returns the lanes whose cast overflowed."""
    values = with_one_nan(emit, emit.load(vector(F32, FRACTAL), source))
    is_cast = dtype != FLOAT32
    lost = overflowed(emit, dtype, values) if is_cast else _NO_LANES
    if atomic is not None:  # in C's own type, so a 16-bit sum is rounded both before and after
        if is_cast:
            values = widen(emit, dtype, narrow(emit, dtype, values))
        before = load_floats(emit, dtype, target, FRACTAL)
        total, has_nan = (
            emit.fadd(before, values),
            emit.builder.fcmp_unordered("uno", before, values),
        )
        is_larger = emit.compare(_in_order(emit, values), ">", _in_order(emit, before))
        merged = _merged(emit, atomic, total, is_larger, values, before)
        values = with_one_nan(emit, emit.select(has_nan, total, merged))
    emit.store(narrow(emit, dtype, values) if is_cast else values, target)
    return lost


@primitive
def _store_row(
    emit: Emitter,
    dtype: Value,
    atomic: Value,
    line: Value,
    column_bytes: Value,
    row: Value,
    block_stride: Value,
    pieces: Value,
) -> Value:
    """Store one row of L0C in pieces of 16 values. Returns whether any left its type's range."""
    out_of_range = emit.variable(I1(0))
    for kind in emit.cases(dtype, (FLOAT32, FLOAT16, BFLOAT16, INT32, INT8)):
        store = _store_integers if kind in (INT32, INT8) else _store_floats
        for merges in emit.cases(emit.select(emit.compare(atomic, "!=", 0), 1, atomic), (0, 1)):
            with emit.loop(pieces) as piece:
                source = emit.step(line, piece, column_bytes)
                target = emit.step(row, piece, block_stride)
                lanes = store(emit, kind, atomic if merges else None, source, target)
                emit.set(out_of_range, emit.or_(emit.get(out_of_range), emit.any_lane(lanes)))
    return emit.builder.zext(emit.get(out_of_range), I64)


@inner
def write_tile(
    c: Sink, top: int, left: int, height: int, width: int, l0c: int, lines: int, edge: int
) -> int:
    """Write the tile whose corner is element (top, left) of C. Returns what it noticed."""
    size, c0, column_bytes = ELEMENT_BYTES[c.dtype], c.c0, lines * LINE
    padded_width = (width + c.pad_to - 1) // c.pad_to * c.pad_to
    whole = width // FRACTAL if c0 == FRACTAL else 0  # pieces that need no staging
    piece_width, sums, stored = min(c0, FRACTAL), edge, edge + LINE
    out_of_range = 0
    for i in range(height):
        line, row = l0c + i * LINE, c.address + (top + i) * c.row_stride
        start = row + left // FRACTAL * c.block_stride
        out_of_range |= _store_row(
            c.dtype, c.atomic, line, column_bytes, start, c.block_stride, whole
        )
        for column in range(whole * FRACTAL, padded_width, piece_width):
            # Only real sums are copied: L0C's padding is arbitrary, and C's must be zero.
            real = max(min(width - column, piece_width), 0)
            zero_bytes(edge, 2 * LINE)
            copy_bytes(sums, line + (column >> 4) * column_bytes + (column & 15) * 4, 4 * real)
            target = row + (left + column) // c0 * c.block_stride + (left + column) % c0 * size
            byte_count = min(padded_width - column, piece_width) * size
            if c.atomic:
                copy_bytes(stored, target, byte_count)
            out_of_range |= _store_row(c.dtype, c.atomic, sums, 0, stored, 0, 1)
            copy_bytes(target, stored, byte_count)
    return out_of_range * (CAST_OVERFLOWED if c.dtype <= FLOAT32 else SUM_SATURATED)
