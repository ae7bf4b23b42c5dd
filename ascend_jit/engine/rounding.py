"""The lanes of a vector as numbers of a tensor's type, in each of the chip's rounding modes.

16-bit floats travel as float32, which has the bits to round each operation the same way.
"""

import math

from llvmlite import ir

from ascend_jit.base.dtypes import DType, bfloat16, float16, float32, int4
from ascend_jit.base.enums import RoundMode
from ascend_jit.engine.casts import narrow, widen, with_one_nan
from ascend_jit.engine.elementary import holds, is_float, llvm, power_of_two
from ascend_jit.engine.ir import F32, F64, I32, I64, Emitter, Value, constant
from ascend_jit.engine.job import TYPE_CODES

_FLOATS = {float16: (10, -14), bfloat16: (7, -126), float32: (23, -126)}  # fraction, least exponent
_TO_WHOLE = {
    RoundMode.CAST_FLOOR: "floor",
    RoundMode.CAST_CEIL: "ceil",
    RoundMode.CAST_TRUNC: "trunc",
    RoundMode.CAST_ROUND: "round",
}


def as_numbers(emit: Emitter, bits: Value, dtype: DType) -> Value:
    if dtype is float32:
        return emit.lanewise("bitcast", bits, F32)
    return bits if dtype.is_integer else widen(emit, TYPE_CODES[dtype.name], bits)


def as_bits(emit: Emitter, numbers: Value, dtype: DType) -> Value:
    """The reverse of `as_numbers`. A float32 rounds to nearest."""
    if dtype is float32:
        return emit.lanewise("bitcast", numbers, I32)
    if dtype is int4:
        halves = (range(side, numbers.type.count, 2) for side in (0, 1))
        low, high = (emit.shuffle(numbers, numbers, half) for half in halves)
        return emit.or_(emit.and_(low, 15), emit.shl(high, 4))
    if dtype.is_integer:
        return numbers
    return narrow(emit, TYPE_CODES[dtype.name], with_one_nan(emit, numbers))


def held_in(emit: Emitter, x: Value, dtype: DType) -> Value:
    """float32 values as they are after a stay in a tensor of this float type."""
    return as_numbers(emit, as_bits(emit, x, dtype), dtype)


def as_wide(emit: Emitter, x: Value, dtype: DType) -> Value:
    """As float64. An int64's lost bits leave a mark, so that a second rounding is still right."""
    if is_float(x):
        return emit.lanewise("fpext", x, F64)
    if dtype.bits == 64:
        marked = emit.and_(emit.or_(x, emit.add(emit.and_(x, 0x7FF), 0x7FF)), ~0x7FF)
        is_exact = emit.and_(emit.compare(x, "<", 2**53), emit.compare(x, ">", -(2**53)))
        x = emit.select(is_exact, x, marked)
    return emit.lanewise("uitofp" if dtype.name.startswith("u") else "sitofp", x, F64)


def _whole(emit: Emitter, x: Value, mode: RoundMode) -> Value:
    if mode is not RoundMode.CAST_ODD:
        return llvm(emit, _TO_WHOLE.get(mode, "rint"), x)
    even = emit.fmul(llvm(emit, "trunc", emit.fmul(x, 0.5)), 2.0)
    odd = emit.fadd(even, llvm(emit, "copysign", constant(x.type, 1), x))
    return emit.select(holds(emit, x, "==", even), x, odd)


def rounded(emit: Emitter, x: Value, dtype: DType, mode: RoundMode) -> Value:
    """float64 values as float32 ones that `dtype` holds exactly, or that overflow it."""
    if dtype is float32 and mode <= RoundMode.CAST_RINT:
        return emit.lanewise("fptrunc", x, F32)
    fraction, least = _FLOATS[dtype]
    exponent = emit.sub(emit.and_(emit.lshr(emit.lanewise("bitcast", x, I64), 52), 0x7FF), 1023)
    unit = power_of_two(emit, emit.sub(emit.clamp(exponent, least, 1023), fraction))
    result = emit.fmul(_whole(emit, emit.fdiv(x, unit), mode), unit)
    # A mode that rounds towards zero stops at the largest finite value.
    largest = (2 - 2.0**-fraction) * 2.0 ** (1 - least)
    is_inward = mode in (RoundMode.CAST_TRUNC, RoundMode.CAST_ODD)
    low = -largest if is_inward or mode is RoundMode.CAST_CEIL else -math.inf
    high = largest if is_inward or mode is RoundMode.CAST_FLOOR else math.inf
    is_finite = holds(emit, llvm(emit, "fabs", x), "<", math.inf)
    return emit.lanewise("fptrunc", emit.select(is_finite, emit.clamp(result, low, high), x), F32)


def _saturated(emit: Emitter, x: Value, dtype: DType, mode: RoundMode) -> Value:
    """float64 values as integers of `dtype`, and a NaN as 0. An int4 takes a byte."""
    low = 0 if dtype.name.startswith("u") else -(2 ** (dtype.bits - 1))
    high = low + 2**dtype.bits - 1
    numbers = emit.select(holds(emit, x, "==", x), _whole(emit, x, mode), constant(x.type, 0))
    if dtype.bits == 64:  # no float64 is the largest int64
        whole = emit.lanewise("fptosi", emit.clamp(numbers, low, 2.0**63 - 1024), I64)
        return emit.select(holds(emit, numbers, ">=", 2.0**63), high, whole)
    whole = emit.lanewise("fptosi", emit.clamp(numbers, low, high), I32)
    return emit.lanewise("trunc", whole, ir.IntType(8 * dtype.size))


def converted(emit: Emitter, x: Value, dtype: DType, mode: RoundMode) -> Value:
    return (_saturated if dtype.is_integer else rounded)(emit, x, dtype, mode)


def cast(emit: Emitter, x: Value, source: DType, target: DType, mode: RoundMode) -> Value:
    is_between_floats = not (source.is_integer or target.is_integer or source is target)
    if is_between_floats and (target is float32 or mode <= RoundMode.CAST_RINT):
        return x  # storing it rounds to nearest
    if source is target:  # a chip turns -0 into 0 here, and so does the sum
        whole = _whole(emit, as_wide(emit, emit.fadd(x, 0.0), source), mode)
        return emit.lanewise("fptrunc", whole, F32)
    return converted(emit, as_wide(emit, x, source), target, mode)
