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
from ascend_jit.engine.elementary import WIDE_FUNCTIONS, holds, is_float, llvm, power_of_two
from ascend_jit.engine.ir import F32, F64, I32, I64, Emitter, Value, constant, vector
from ascend_jit.engine.isa import host_isa
from ascend_jit.engine.job import TYPE_CODES

_LANES = 16
_FLOATS = {float16: (10, -14), bfloat16: (7, -126), float32: (23, -126)}  # fraction, least exponent
_TO_WHOLE = {
    RoundMode.CAST_FLOOR: "floor",
    RoundMode.CAST_CEIL: "ceil",
    RoundMode.CAST_TRUNC: "trunc",
    RoundMode.CAST_ROUND: "round",
}


def _extreme(emit: Emitter, x: Value, relation: str, y: Value) -> Value:
    """A NaN on either side wins, and of equal values the second."""
    wins = holds(emit, x, relation, y)
    if is_float(x):
        wins = emit.or_(wins, emit.builder.fcmp_unordered("uno", x, x))
    return emit.select(wins, x, y)


def _abs(emit: Emitter, x: Value, _: Value) -> Value:
    return emit.lanewise("bitcast", emit.and_(emit.lanewise("bitcast", x, I32), MAGNITUDE), F32)


# Of an emitter and two vectors: of float32, or of the tensors' own integer type.
_FUNCTIONS: dict[str, Callable[[Emitter, Value, Value], Value]] = {
    "add": lambda e, x, y: e.fadd(x, y) if is_float(x) else e.add(x, y),
    "sub": lambda e, x, y: e.fsub(x, y) if is_float(x) else e.sub(x, y),
    "mul": lambda e, x, y: e.fmul(x, y) if is_float(x) else e.mul(x, y),
    "div": lambda e, x, y: e.fdiv(x, y),
    "max": lambda e, x, y: _extreme(e, x, ">", y),
    "min": lambda e, x, y: _extreme(e, x, "<", y),
    "abs": _abs,
    "relu": lambda e, x, _: _extreme(e, x, ">", constant(x.type, 0)),
    "leaky_relu": lambda e, x, y: e.select(holds(e, x, "<", 0), e.fmul(x, y), x),
}


def _whole(emit: Emitter, x: Value, mode: RoundMode) -> Value:
    if mode is not RoundMode.CAST_ODD:
        return llvm(emit, _TO_WHOLE.get(mode, "rint"), x)
    even = emit.fmul(llvm(emit, "trunc", emit.fmul(x, 0.5)), 2.0)
    odd = emit.fadd(even, llvm(emit, "copysign", constant(x.type, 1), x))
    return emit.select(holds(emit, x, "==", even), x, odd)


def _rounded(emit: Emitter, x: Value, dtype: DType, mode: RoundMode) -> Value:
    """float64 values as float32 ones that `dtype` holds exactly, or that overflow it."""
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


def _cast(emit: Emitter, x: Value, source: DType, target: DType, mode: RoundMode) -> Value:
    is_between_floats = not (source.is_integer or target.is_integer or source is target)
    if is_between_floats and (target is float32 or mode <= RoundMode.CAST_RINT):
        return x  # storing it rounds to nearest
    is_unsigned = source.name.startswith("u")
    x = emit.lanewise("fpext" if is_float(x) else "uitofp" if is_unsigned else "sitofp", x, F64)
    if source is target:
        return emit.lanewise("fptrunc", _whole(emit, x, mode), F32)
    if not target.is_integer:
        return _rounded(emit, x, target, mode)
    low = 0 if target.name.startswith("u") else -(2 ** (target.bits - 1))
    numbers = emit.select(holds(emit, x, "==", x), _whole(emit, x, mode), constant(x.type, 0))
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
        y = _as_numbers(emit, scalar if has_scalar else load(second), source)
        if name == "cast":
            result = _cast(emit, x, source, target, mode)
        elif name in WIDE_FUNCTIONS:
            wide = WIDE_FUNCTIONS[name](emit, *(emit.lanewise("fpext", v, F64) for v in (x, y)))
            result = _rounded(emit, wide, target, mode)
        else:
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
