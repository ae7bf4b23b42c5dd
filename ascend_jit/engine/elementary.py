"""Elementary functions on vectors of float64. They use no library, whose results differ by host."""

import math
from collections.abc import Callable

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


def power_of_two(emit: Emitter, exponent: Value) -> Value:
    return emit.lanewise("bitcast", emit.shl(emit.add(exponent, 1023), 52), F64)


def _exp(emit: Emitter, x: Value) -> Value:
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


def _taylor_exp(emit: Emitter, x: Value, degree: Value) -> Value:
    """e to the whole part of x, times the series of the rest up to `degree`."""
    whole, total = llvm(emit, "floor", x), constant(x.type, 1)
    rest = emit.select(holds(emit, x, "==", whole), 0.0, emit.fsub(x, whole))  # 0 for an infinity
    for power in range(16, 0, -1):  # later terms are below 2^-48
        longer = emit.fadd(emit.fmul(emit.fmul(total, rest), 1 / power), 1.0)
        total = emit.select(holds(emit, degree, ">=", power), longer, total)
    return emit.fmul(_exp(emit, whole), total)


def _gated(emit: Emitter, x: Value, exponent: Value) -> Value:
    """x / (1 + e^exponent), of which the sigmoid and its relatives are made."""
    return emit.fdiv(x, emit.fadd(_exp(emit, exponent), 1.0))


def _gelu(emit: Emitter, x: Value) -> Value:
    """The tanh approximation, written as a sigmoid."""
    cubed = emit.fmul(emit.fmul(emit.fmul(x, 0.044715), x), x)
    return _gated(emit, x, emit.fmul(emit.fadd(x, cubed), -2 * math.sqrt(2 / math.pi)))


def _clipped_gelu(emit: Emitter, x: Value) -> Value:
    """GELU with a clipped parabola in place of the error function."""
    gap = emit.fsub(emit.clamp(llvm(emit, "fabs", emit.fmul(x, 0.7071)), 0.0, 1.769), 1.769)
    curve = emit.fadd(emit.fmul(emit.fmul(gap, gap), -0.1444), 0.5)
    return emit.fmul(x, emit.fadd(emit.fmul(_sign(emit, x), curve), 0.5))


def _sign(emit: Emitter, x: Value) -> Value:
    positive = emit.select(holds(emit, x, ">", 0), 1.0, constant(x.type, 0))
    return emit.select(holds(emit, x, "<", 0), -1.0, positive)


def _tanh(emit: Emitter, x: Value) -> Value:
    size = llvm(emit, "fabs", x)
    power = _exp(emit, emit.fmul(size, -2.0))
    result = llvm(emit, "copysign", emit.fdiv(emit.fsub(power, 1.0), emit.fadd(power, 1.0)), x)
    return emit.select(holds(emit, size, "<", 2.0**-16), x, result)  # where the quotient cancels


def _erf(emit: Emitter, x: Value) -> Value:
    """The series whose terms all have one sign. From 4 on, the result is 1 in float32."""
    x = emit.clamp(x, -4.0, 4.0)
    square, total = emit.fmul(x, x), constant(x.type, 0)
    for power in range(56, -1, -1):
        total = emit.fadd(
            emit.fmul(total, square), 2**power / math.prod(range(1, 2 * power + 2, 2))
        )
    bell = emit.fmul(_exp(emit, emit.fmul(square, -1.0)), 2 / math.sqrt(math.pi))
    return emit.fmul(emit.fmul(total, x), bell)


def _ln(emit: Emitter, x: Value) -> Value:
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


# Of an emitter and two vectors. The second is the call's other source or its scalar, if it has one.
# A lane function rounds the result once, to the target's type.
WIDE_FUNCTIONS: dict[str, Callable[[Emitter, Value, Value], Value]] = {
    "exp": lambda e, x, _: _exp(e, x),
    "ln": lambda e, x, _: _ln(e, x),
    "log2": lambda e, x, _: e.fmul(_ln(e, x), 1 / 0.6931471805599453),
    "log10": lambda e, x, _: e.fmul(_ln(e, x), 1 / 2.302585092994046),
    "taylor_exp": _taylor_exp,
    "gelu": lambda e, x, _: _gelu(e, x),
    "sigmoid_gelu": lambda e, x, _: _gated(e, x, e.fmul(x, -1.702)),
    "clipped_gelu": lambda e, x, _: _clipped_gelu(e, x),
    "sigmoid": lambda e, x, _: _gated(e, constant(x.type, 1), e.fmul(x, -1.0)),
    "silu": lambda e, x, _: _gated(e, x, e.fmul(x, -1.0)),
    "swish": lambda e, x, beta: _gated(e, x, e.fmul(e.fmul(x, beta), -1.0)),
    "tanh": lambda e, x, _: _tanh(e, x),
    "erf": lambda e, x, _: _erf(e, x),
    "floor": lambda e, x, _: llvm(e, "floor", x),
    "trunc": lambda e, x, _: llvm(e, "trunc", x),
    "frac": lambda e, x, _: e.fsub(x, llvm(e, "trunc", x)),
    "sign": lambda e, x, _: _sign(e, x),
}
