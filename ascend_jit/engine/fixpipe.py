"""The output stage: a tile leaves L0C, is cast to C's type, and is stored or merged into C."""

from ascend_jit.base.integers import FRACTAL
from ascend_jit.engine.casts import MAGNITUDE, load_floats, narrow, overflowed, widen, with_one_nan
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.fetch import SQUARE
from ascend_jit.engine.ir import (
    F32,
    I1,
    I8,
    I16,
    I32,
    I64,
    Emitter,
    Value,
    constant,
    primitive,
    vector,
)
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
from ascend_jit.engine.memory import copy_bytes

_NO_LANES = constant(vector(I1, FRACTAL), 0)


def _merged(
    emit: Emitter, atomic: Value, total: Value, is_new_larger: Value, new: Value, old: Value
) -> Value:
    """The sum, the larger or the smaller, as `atomic` says."""
    larger, smaller = emit.select(is_new_larger, new, old), emit.select(is_new_larger, old, new)
    extreme = emit.select(emit.compare(atomic, "==", ATOMIC_MAX), larger, smaller)
    return emit.select(emit.compare(atomic, "==", ATOMIC_ADD), total, extreme)


def _store_integers(
    emit: Emitter, dtype: int, atomic: Value | None, values: Value, target: Value
) -> Value:
    """Returns the lanes that saturated."""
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
    emit: Emitter, dtype: int, atomic: Value | None, values: Value, target: Value
) -> Value:
    """Returns the lanes whose cast overflowed."""
    values = with_one_nan(emit, emit.lanewise("bitcast", values, F32))
    is_cast = dtype != FLOAT32
    lost = overflowed(emit, dtype, values) if is_cast else _NO_LANES
    if atomic is not None:  # in C's own type, so a 16-bit sum is rounded both before and after
        if is_cast:
            values = widen(emit, dtype, narrow(emit, dtype, values))
        before = load_floats(emit, dtype, target, FRACTAL)
        total = emit.fadd(before, values)
        has_nan = emit.builder.fcmp_unordered("uno", before, values)
        is_larger = emit.compare(_in_order(emit, values), ">", _in_order(emit, before))
        merged = _merged(emit, atomic, total, is_larger, values, before)
        values = with_one_nan(emit, emit.select(has_nan, total, merged))
    emit.store(narrow(emit, dtype, values) if is_cast else values, target)
    return lost


@primitive
def _store_pieces(
    emit: Emitter,
    dtype: Value,
    atomic: Value,
    source: Value,
    source_stride: Value,
    target: Value,
    target_stride: Value,
    pieces: Value,
    lane_bits: Value,
) -> Value:
    """Store lines of L0C, with zeros outside `lane_bits`. Returns whether any left its range."""
    is_real = emit.builder.bitcast(emit.builder.trunc(lane_bits, I16), _NO_LANES.type)
    mask = emit.lanewise("sext", is_real, I32)
    out_of_range = emit.variable(I1(0))
    for kind in emit.cases(dtype, (FLOAT32, FLOAT16, BFLOAT16, INT32, INT8)):
        store = _store_integers if kind in (INT32, INT8) else _store_floats
        for merges in emit.cases(emit.select(emit.compare(atomic, "!=", 0), 1, atomic), (0, 1)):
            with emit.loop(pieces) as piece:
                line = emit.load(mask.type, emit.step(source, piece, source_stride))
                place = emit.step(target, piece, target_stride)
                lanes = store(emit, kind, atomic if merges else None, emit.and_(line, mask), place)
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
    piece_width, corner = min(c0, FRACTAL), c.address + top * c.row_stride
    out_of_range = 0
    for i in range(height):
        row = corner + i * c.row_stride + left // FRACTAL * c.block_stride
        out_of_range |= _store_pieces(
            c.dtype, c.atomic, l0c + i * LINE, column_bytes, row, c.block_stride, whole, -1
        )
    for column in range(whole * FRACTAL, padded_width, piece_width):
        # Only real sums are stored: L0C's padding is arbitrary, and C's must be zero.
        real, lane = max(min(width - column, piece_width), 0), column & 15
        lane_bits, staged = ((1 << real) - 1) << lane, edge + lane * size
        sums = l0c + (min(column, width - 1) >> 4) * column_bytes
        target = corner + (left + column) // c0 * c.block_stride + (left + column) % c0 * size
        byte_count = min(padded_width - column, piece_width) * size
        for first in range(0, height, SQUARE):
            rows = min(height - first, SQUARE)
            for i in range(rows if c.atomic else 0):
                copy_bytes(staged + i * LINE, target + (first + i) * c.row_stride, byte_count)
            out_of_range |= _store_pieces(
                c.dtype, c.atomic, sums + first * LINE, LINE, edge, LINE, rows, lane_bits
            )
            for i in range(rows):
                copy_bytes(target + (first + i) * c.row_stride, staged + i * LINE, byte_count)
    return out_of_range * (CAST_OVERFLOWED if c.dtype <= FLOAT32 else SUM_SATURATED)
