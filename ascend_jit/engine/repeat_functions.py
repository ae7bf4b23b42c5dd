"""Functions of one whole repeat, compiled for one type at first use.

Each takes four addresses. A source is 256 bytes side by side, and a mask has a bit for each lane.
"""

import functools
import math

from llvmlite import ir

from ascend_jit.base.dtypes import DType
from ascend_jit.base.integers import REPEAT_BYTES
from ascend_jit.engine.compiler import compile_function
from ascend_jit.engine.elementary import extreme, holds, is_negative
from ascend_jit.engine.ir import I1, I64, Emitter, Value, constant, vector
from ascend_jit.engine.lanes import new_function
from ascend_jit.engine.rounding import as_bits, as_numbers, held_in

_RELATIONS = {"LT": "<", "GT": ">", "EQ": "==", "LE": "<=", "GE": ">=", "NE": "!="}
_NEUTRAL = {"add": -0.0, "max": -math.inf, "min": math.inf}


def _repeat(emit: Emitter, address: Value, size: int) -> Value:
    return emit.load(vector(ir.IntType(8 * size), REPEAT_BYTES // size), address)


def _mask(emit: Emitter, address: Value, size: int) -> Value:
    lanes = REPEAT_BYTES // size
    return emit.builder.bitcast(emit.load(ir.IntType(lanes), address), vector(I1, lanes))


def _word(emit: Emitter, flags: Value) -> Value:
    return emit.builder.bitcast(flags, ir.IntType(flags.type.count))


@functools.cache
def blend_function(size: int) -> int:
    """`(target, first, second, mask)`: the first's lanes where a bit is set, else the second's."""
    module, emit, (target, first, second, mask) = new_function(f"blend_{size}")
    sources = (_repeat(emit, source, size) for source in (first, second))
    emit.store(emit.builder.select(_mask(emit, mask, size), *sources), target)
    emit.builder.ret(I64(0))
    return compile_function(module, module.name)


@functools.cache
def compare_function(relation: str, dtype: DType) -> int:
    """`(bits, first, second, mask)`. No relation holds with a NaN: on a chip, not even NE."""
    module, emit, (bits, first, second, mask) = new_function(f"compare_{relation}_{dtype}")
    x, y = (as_numbers(emit, _repeat(emit, at, dtype.size), dtype) for at in (first, second))
    flags = holds(emit, x, _RELATIONS[relation], y)
    emit.store(_word(emit, emit.and_(flags, _mask(emit, mask, dtype.size))), bits)
    emit.builder.ret(I64(0))
    return compile_function(module, module.name)


@functools.cache
def fold_function(name: str, dtype: DType, group: int) -> int:
    """`(results, source, mask, 0)`: a tree over each group of lanes, rounded at each level.

    For an extreme of the whole repeat, it returns the first lane that has it.
    """
    module, emit, (results, source, mask, _) = new_function(f"fold_{name}_{dtype}_{group}")
    picked = _mask(emit, mask, dtype.size)
    numbers = as_numbers(emit, _repeat(emit, source, dtype.size), dtype)
    level = emit.builder.select(picked, numbers, constant(numbers.type, _NEUTRAL[name]))
    while (count := level.type.count) * group > numbers.type.count:
        even, odd = (emit.shuffle(level, level, range(side, count, 2)) for side in (0, 1))
        if name == "add":
            level = held_in(emit, emit.fadd(even, odd), dtype)
        else:
            level = extreme(emit, odd, ">" if name == "max" else "<", even)
    emit.store(as_bits(emit, level, dtype), results)
    lane = I64(0)
    if name != "add" and count == 1:
        best = emit.shuffle(level, level, [0] * group)
        is_nan = emit.builder.fcmp_unordered("uno", numbers, numbers)
        signs = emit.builder.icmp_signed("==", is_negative(emit, numbers), is_negative(emit, best))
        is_best = emit.and_(holds(emit, numbers, "==", best), signs)
        hits = _word(emit, emit.and_(emit.or_(is_best, is_nan), picked))
        lane = emit.builder.trunc(emit.builder.cttz(hits, I1(0)), I64)
    emit.builder.ret(lane)
    return compile_function(module, module.name)
