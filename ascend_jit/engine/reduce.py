"""Reducing the ranks' 16-bit floats, with every partial result rounded to that type."""

from ascend_jit.engine.casts import load_floats, narrow, overflowed, with_one_nan
from ascend_jit.engine.compiler import entry_point
from ascend_jit.engine.ir import I1, I64, Emitter, Value, constant, primitive, vector
from ascend_jit.engine.job import ATOMIC_ADD, ATOMIC_MAX, ATOMIC_MIN, BFLOAT16, FLOAT16
from ascend_jit.engine.memory import copy_bytes, read_int64, zero_bytes

SLOT_BYTES = 4096  # of scratch for each part, so that all of them stay in the cache
_LANES = 16
_VECTOR_BYTES = 2 * _LANES


@primitive
def _combine(
    emit: Emitter, dtype: Value, op: Value, into: Value, other: Value, vectors: Value
) -> Value:
    """into = op(into, other). Returns whether a finite sum became infinite."""
    builder, too_large = emit.builder, emit.variable(constant(vector(I1, _LANES), 0))
    for kind in emit.cases(dtype, (FLOAT16, BFLOAT16)):
        for merge in emit.cases(op, (ATOMIC_ADD, ATOMIC_MAX, ATOMIC_MIN)):
            with emit.loop(vectors) as index:
                target = emit.step(into, index, _VECTOR_BYTES)
                left = load_floats(emit, kind, target, _LANES)
                right = load_floats(emit, kind, emit.step(other, index, _VECTOR_BYTES), _LANES)
                if merge == ATOMIC_ADD:
                    # float32 has over twice the digits, so rounding twice is as good as once.
                    result = emit.fadd(left, right)
                    lanes = overflowed(emit, kind, result)
                    emit.set(too_large, emit.or_(emit.get(too_large), lanes))
                else:
                    wins = builder.fcmp_ordered(">" if merge == ATOMIC_MAX else "<", left, right)
                    is_nan = builder.fcmp_unordered("uno", left, left)
                    result = emit.select(emit.or_(wins, is_nan), left, right)
                emit.store(narrow(emit, kind, with_one_nan(emit, result)), target)
    return builder.zext(emit.any_lane(emit.get(too_large)), I64)


@entry_point
def reduce_halves(
    table: int, parts: int, targets: int, byte_count: int, dtype: int, op: int, scratch: int
) -> int:
    """Fold the upper half of the parts onto the lower until one is left, and store that.

    `table` lists the addresses of the parts and then of the targets, which may be the same.
    Returns whether any sum overflowed.
    """
    overflows = 0
    for first in range(0, byte_count, SLOT_BYTES):
        size = min(SLOT_BYTES, byte_count - first)
        vectors = (size + _VECTOR_BYTES - 1) // _VECTOR_BYTES
        if size < SLOT_BYTES:
            zero_bytes(scratch, parts * SLOT_BYTES)
        for part in range(parts):
            copy_bytes(scratch + part * SLOT_BYTES, read_int64(table + 8 * part) + first, size)
        left = parts
        while left > 1:
            kept = (left + 1) // 2
            for part in range(left - kept):
                into = scratch + part * SLOT_BYTES
                overflows |= _combine(dtype, op, into, into + kept * SLOT_BYTES, vectors)
            left = kept
        for target in range(parts, parts + targets):
            copy_bytes(read_int64(table + 8 * target) + first, scratch, size)
    return overflows
