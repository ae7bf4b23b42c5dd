"""Lane functions: the vector unit's arithmetic, compiled for one function and type at first use.

Each is `function(target, first, second, count)`, where `second` is an address or a scalar's bits.
16-bit floats go by way of float32, which has the bits to round each operation the same way.
"""

import functools
import math
from collections.abc import Callable

from llvmlite import ir

from ascend_jit.base.dtypes import DType, bfloat16, float16, float32
from ascend_jit.base.enums import RoundMode
from ascend_jit.engine.casts import MAGNITUDE, narrow, widen, with_one_nan
from ascend_jit.engine.compiler import compile_function
from ascend_jit.engine.ir import F32, F64, I32, I64, Emitter, Value, constant, vector
from ascend_jit.engine.isa import host_isa
from ascend_jit.engine.job import TYPE_CODES

_LANES = 16
_FLOATS = {float16: (10, -14), bfloat16: (7, -126), float32: (23, -126)}  # fraction, least exponent
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TO_WHOLE = {
    RoundMode.CAST_FLOOR: "floor",
    RoundMode.CAST_CEIL: "ceil",
    RoundMode.CAST_TRUNC: "trunc",
    RoundMode.CAST_ROUND: "round",
}


def _is_float(x: Value) -> bool:
    return x.type.element in (F32, F64)


def _llvm(emit: Emitter, name: str, x: Value, *others: Value) -> Value:
    bits = 64 if x.type.element == F64 else 32
    return emit.call(f"llvm.{name}.v{x.type.count}f{bits}", x.type, [x, *others])


def _holds(emit: Emitter, x: Value, relation: str, y: Value | float) -> Value:
    y = constant(x.type, y) if isinstance(y, int | float) else y
    return (emit.builder.fcmp_ordered if _is_float(x) else emit.builder.icmp_signed)(relation, x, y)


def _extreme(emit: Emitter, x: Value, relation: str, y: Value) -> Value:
    """A NaN on either side wins, and of equal values the second."""
    wins = _holds(emit, x, relation, y)
    if _is_float(x):
        wins = emit.or_(wins, emit.builder.fcmp_unordered("uno", x, x))
    return emit.select(wins, x, y)


def _power_of_two(emit: Emitter, exponent: Value) -> Value:
    return emit.lanewise("bitcast", emit.shl(emit.add(exponent, 1023), 52), F64)


def _exp(emit: Emitter, x: Value) -> Value:
    """In float64, and by our own series, because libraries' results differ between hosts."""
    safe = emit.clamp(emit.select(_holds(emit, x, "==", x), x, constant(x.type, 0)), -800.0, 800.0)
    turns = _llvm(emit, "rint", emit.fmul(safe, 1 / math.log(2)))
    rest = emit.fsub(emit.fsub(safe, emit.fmul(turns, _LN2_HIGH)), emit.fmul(turns, _LN2_LOW))
    total = constant(x.type, 0)
    for power in range(13, -1, -1):
        total = emit.fadd(emit.fmul(total, rest), 1 / math.factorial(power))
    whole = emit.lanewise("sext", emit.lanewise("fptosi", turns, I32), I64)
    half = emit.ashr(whole, 1)  # two steps, since one power of two may be out of range
    for exponent in (half, emit.sub(whole, half)):
        total = emit.fmul(total, _power_of_two(emit, exponent))
    return emit.select(_holds(emit, x, "==", x), total, x)


def _gelu(emit: Emitter, x: Value) -> Value:
    """The tanh approximation, written as a sigmoid."""
    cubed = emit.fmul(emit.fmul(emit.fmul(x, 0.044715), x), x)
    exponent = emit.fmul(emit.fadd(x, cubed), -2 * math.sqrt(2 / math.pi))
    return emit.fdiv(x, emit.fadd(_exp(emit, exponent), 1.0))


def _abs(emit: Emitter, x: Value, _: Value) -> Value:
    return emit.lanewise("bitcast", emit.and_(emit.lanewise("bitcast", x, I32), MAGNITUDE), F32)


# Of an emitter and two vectors: of float32, or of the tensors' own integer type.
_FUNCTIONS: dict[str, Callable[[Emitter, Value, Value], Value]] = {
    "add": lambda e, x, y: e.fadd(x, y) if _is_float(x) else e.add(x, y),
    "sub": lambda e, x, y: e.fsub(x, y) if _is_float(x) else e.sub(x, y),
    "mul": lambda e, x, y: e.fmul(x, y) if _is_float(x) else e.mul(x, y),
    "div": lambda e, x, y: e.fdiv(x, y),
    "max": lambda e, x, y: _extreme(e, x, ">", y),
    "min": lambda e, x, y: _extreme(e, x, "<", y),
    "abs": _abs,
    "relu": lambda e, x, _: _extreme(e, x, ">", constant(x.type, 0)),
    "leaky_relu": lambda e, x, y: e.select(_holds(e, x, "<", 0), e.fmul(x, y), x),
}
_WIDE_FUNCTIONS = {"exp": _exp, "gelu": _gelu}  # of float64, and rounded once


def _whole(emit: Emitter, x: Value, mode: RoundMode) -> Value:
    if mode is not RoundMode.CAST_ODD:
        return _llvm(emit, _TO_WHOLE.get(mode, "rint"), x)
    even = emit.fmul(_llvm(emit, "trunc", emit.fmul(x, 0.5)), 2.0)
    odd = emit.fadd(even, _llvm(emit, "copysign", constant(x.type, 1), x))
    return emit.select(_holds(emit, x, "==", even), x, odd)


def _rounded(emit: Emitter, x: Value, dtype: DType, mode: RoundMode) -> Value:
    """float64 values as float32 ones that `dtype` holds exactly, or that overflow it."""
    fraction, least = _FLOATS[dtype]
    exponent = emit.sub(emit.and_(emit.lshr(emit.lanewise("bitcast", x, I64), 52), 0x7FF), 1023)
    unit = _power_of_two(emit, emit.sub(emit.clamp(exponent, least, 1023), fraction))
    result = emit.fmul(_whole(emit, emit.fdiv(x, unit), mode), unit)
    # A mode that rounds towards zero stops at the largest finite value.
    largest = (2 - 2.0**-fraction) * 2.0 ** (1 - least)
    is_inward = mode in (RoundMode.CAST_TRUNC, RoundMode.CAST_ODD)
    low = -largest if is_inward or mode is RoundMode.CAST_CEIL else -math.inf
    high = largest if is_inward or mode is RoundMode.CAST_FLOOR else math.inf
    is_finite = _holds(emit, _llvm(emit, "fabs", x), "<", math.inf)
    return emit.lanewise("fptrunc", emit.select(is_finite, emit.clamp(result, low, high), x), F32)


def _cast(emit: Emitter, x: Value, source: DType, target: DType, mode: RoundMode) -> Value:
    is_between_floats = not (source.is_integer or target.is_integer or source is target)
    if is_between_floats and (target is float32 or mode <= RoundMode.CAST_RINT):
        return x  # storing it rounds to nearest
    is_unsigned = source.name.startswith("u")
    x = emit.lanewise("fpext" if _is_float(x) else "uitofp" if is_unsigned else "sitofp", x, F64)
    if source is target:
        return emit.lanewise("fptrunc", _whole(emit, x, mode), F32)
    if not target.is_integer:
        return _rounded(emit, x, target, mode)
    low = 0 if target.name.startswith("u") else -(2 ** (target.bits - 1))
    numbers = emit.select(_holds(emit, x, "==", x), _whole(emit, x, mode), constant(x.type, 0))
    whole = emit.lanewise("fptosi", emit.clamp(numbers, low, low + 2**target.bits - 1), I32)
    return emit.lanewise("trunc", whole, ir.IntType(target.bits))


def _as_numbers(emit: Emitter, bits: Value, dtype: DType) -> Value:
    if dtype is float32:
        return emit.lanewise("bitcast", bits, F32)
    return bits if dtype.is_integer else widen(emit, TYPE_CODES[dtype.name], bits)


@functools.cache
def lane_function(
    name: str,
    target: DType,
    source: DType,
    has_scalar: bool = False,
    mode: RoundMode = RoundMode.CAST_NONE,
) -> int:
    """The address of a function's code. "fill" stores the scalar, and "cast" rounds in `mode`."""
    symbol = f"lanes_{name}_{target}_{source}_{has_scalar:d}_{mode:d}"
    module, word = ir.Module(symbol), ir.IntType(source.bits)
    function = ir.Function(module, ir.FunctionType(I64, [I64] * 4), symbol)
    emit = Emitter(ir.IRBuilder(function.append_basic_block()), host_isa())
    output, first, second, count = function.args

    def compute(index: Value, lanes: int) -> Value:
        def load(address: Value) -> Value:
            return emit.load(vector(word, lanes), emit.step(address, index, source.size))

        scalar = emit.splat(emit.builder.trunc(second, word), lanes)
        if name == "fill":
            return scalar
        x = _as_numbers(emit, load(first), source)
        if name == "cast":
            result = _cast(emit, x, source, target, mode)
        elif name in _WIDE_FUNCTIONS:
            wide = _WIDE_FUNCTIONS[name](emit, emit.lanewise("fpext", x, F64))
            result = _rounded(emit, wide, target, mode)
        else:
            y = _as_numbers(emit, scalar if has_scalar else load(second), source)
            result = _FUNCTIONS[name](emit, x, y)
        if target.is_integer or target is float32:
            return result
        return narrow(emit, TYPE_CODES[target.name], with_one_nan(emit, result))

    rest = emit.urem(count, _LANES)
    for start, turns, lanes in (
        (I64(0), emit.udiv(count, _LANES), _LANES),
        (emit.sub(count, rest), rest, 1),
    ):
        with emit.loop(turns) as turn:
            index = emit.step(start, turn, lanes)
            emit.store(compute(index, lanes), emit.step(output, index, target.size))
    emit.builder.ret(I64(0))
    return compile_function(module, symbol)
