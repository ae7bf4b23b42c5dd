"""Elementary functions on vectors of float64. They use no library, whose results differ by host."""

import math

from ascend_jit.engine.ir import F32, F64, I32, I64, Emitter, Value, constant

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10


def is_float(x: Value) -> bool:
    return x.type.element in (F32, F64)


def llvm(emit: Emitter, name: str, x: Value, *others: Value) -> Value:
    bits = 64 if x.type.element == F64 else 32
    return emit.call(f"llvm.{name}.v{x.type.count}f{bits}", x.type, [x, *others])


def holds(emit: Emitter, x: Value, relation: str, y: Value | float) -> Value:
    y = constant(x.type, y) if isinstance(y, int | float) else y
    return (emit.builder.fcmp_ordered if is_float(x) else emit.builder.icmp_signed)(relation, x, y)


def is_negative(emit: Emitter, x: Value) -> Value:
    """By the sign bit of a float32, so -0 counts."""
    return emit.compare(emit.lanewise("bitcast", x, I32), "<", 0)


def extreme(emit: Emitter, x: Value, relation: str, y: Value) -> Value:
    """Of integers or of float32. A NaN on either side wins, and -0 is less than 0."""
    wins = holds(emit, x, relation, y)
    if is_float(x):
        wins_tie = is_negative(emit, y if relation == ">" else x)
        wins = emit.or_(wins, emit.and_(holds(emit, x, "==", y), wins_tie))
        wins = emit.or_(wins, emit.builder.fcmp_unordered("uno", x, x))
    return emit.select(wins, x, y)


def power_of_two(emit: Emitter, exponent: Value) -> Value:
    return emit.lanewise("bitcast", emit.shl(emit.add(exponent, 1023), 52), F64)


def exp(emit: Emitter, x: Value) -> Value:
    safe = emit.clamp(emit.select(holds(emit, x, "==", x), x, constant(x.type, 0)), -800.0, 800.0)
    turns = llvm(emit, "rint", emit.fmul(safe, 1 / math.log(2)))
    rest = emit.fsub(emit.fsub(safe, emit.fmul(turns, _LN2_HIGH)), emit.fmul(turns, _LN2_LOW))
    total = constant(x.type, 0)
    for power in range(13, -1, -1):
        total = emit.fadd(emit.fmul(total, rest), 1 / math.factorial(power))
    whole = emit.lanewise("sext", emit.lanewise("fptosi", turns, I32), I64)
    half = emit.ashr(whole, 1)  # two steps, since one power of two may be out of range
    for exponent in (half, emit.sub(whole, half)):
        total = emit.fmul(total, power_of_two(emit, exponent))
    return emit.select(holds(emit, x, "==", x), total, x)


def ln(emit: Emitter, x: Value) -> Value:
    """x is 2^turns times a number near 1, whose logarithm is the series of 2 atanh."""
    bits = emit.lanewise("bitcast", emit.fmul(x, math.sqrt(2)), I64)
    turns = emit.sub(emit.and_(emit.lshr(bits, 52), 0x7FF), 1023)
    near_one = emit.fdiv(x, power_of_two(emit, turns))
    ratio = emit.fdiv(emit.fsub(near_one, 1.0), emit.fadd(near_one, 1.0))
    square, total = emit.fmul(ratio, ratio), constant(x.type, 0)
    for power in range(21, 0, -2):
        total = emit.fadd(emit.fmul(total, square), 2 / power)
    whole = emit.lanewise("sitofp", emit.lanewise("trunc", turns, I32), F64)
    result = emit.fadd(emit.fmul(whole, math.log(2)), emit.fmul(total, ratio))
    result = emit.select(holds(emit, x, "==", math.inf), x, result)
    result = emit.select(holds(emit, x, "==", 0), -math.inf, result)
    return emit.select(holds(emit, x, ">=", 0), result, constant(x.type, math.nan))
