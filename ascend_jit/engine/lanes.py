"""Lane functions: the vector unit's arithmetic, compiled for one function and type at first use.

Each is `function(target, first, second, count)`, where `second` is an address or a scalar's bits.
Two sources find a scalar above the count's 32 bits. With int4, each lane is two elements.
16-bit floats go by way of float32, which has the bits to round each operation the same way.
"""

import functools
import math
from collections.abc import Callable

from llvmlite import ir

from ascend_jit.base.dtypes import DType, bfloat16, float16, float32, int4, uint64
from ascend_jit.base.enums import RoundMode
from ascend_jit.engine.casts import MAGNITUDE, narrow, widen, with_one_nan
from ascend_jit.engine.compiler import compile_function
from ascend_jit.engine.elementary import WIDE_FUNCTIONS, holds, is_float, llvm, power_of_two
from ascend_jit.engine.ir import F32, F64, I8, I16, I32, I64, Emitter, Value, constant, vector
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


def extreme(emit: Emitter, x: Value, relation: str, y: Value) -> Value:
    """A NaN on either side wins, and of equal values the second."""
    wins = holds(emit, x, relation, y)
    if is_float(x):
        wins = emit.or_(wins, emit.builder.fcmp_unordered("uno", x, x))
    return emit.select(wins, x, y)


def _abs(emit: Emitter, x: Value, _: Value) -> Value:
    return emit.lanewise("bitcast", emit.and_(emit.lanewise("bitcast", x, I32), MAGNITUDE), F32)


def _relu(emit: Emitter, x: Value) -> Value:
    return extreme(emit, x, ">", constant(x.type, 0))


def _shifted(name: str) -> Callable[[Emitter, Value, Value], Value]:
    """In 64 bits, since a call may shift by the whole width."""

    def shift(emit: Emitter, x: Value, y: Value) -> Value:
        element, widening = x.type.element, "zext" if name in ("shl", "lshr") else "sext"
        wide, places = emit.lanewise(widening, x, I64), emit.lanewise("zext", y, I64)
        if name == "rounded_ashr":
            wide = emit.add(wide, emit.lshr(emit.shl(constant(wide.type, 1), places), 1))
        result = getattr(emit, name.rpartition("_")[2])(wide, places)
        if name == "signed_shl":  # the sign bit stays
            sign = 1 << element.width - 1
            result = emit.or_(emit.and_(result, sign - 1), emit.and_(wide, sign))
        return emit.lanewise("trunc", result, element)

    return shift


# Of an emitter and two vectors: of float32, or of the tensors' own integer type.
_FUNCTIONS: dict[str, Callable[[Emitter, Value, Value], Value]] = {
    "add": lambda e, x, y: e.fadd(x, y) if is_float(x) else e.add(x, y),
    "sub": lambda e, x, y: e.fsub(x, y) if is_float(x) else e.sub(x, y),
    "mul": lambda e, x, y: e.fmul(x, y) if is_float(x) else e.mul(x, y),
    "div": lambda e, x, y: e.fdiv(x, y),
    "max": lambda e, x, y: extreme(e, x, ">", y),
    "min": lambda e, x, y: extreme(e, x, "<", y),
    "abs": _abs,
    "relu": lambda e, x, _: _relu(e, x),
    "add_relu": lambda e, x, y: _relu(e, _FUNCTIONS["add"](e, x, y)),
    "sub_relu": lambda e, x, y: _relu(e, _FUNCTIONS["sub"](e, x, y)),
    "sqrt": lambda e, x, _: with_one_nan(e, llvm(e, "sqrt", x)),
    "reciprocal": lambda e, x, _: e.fdiv(constant(x.type, 1), x),
    "and": lambda e, x, y: e.and_(x, y),
    "or": lambda e, x, y: e.or_(x, y),
    "not": lambda e, x, _: e.xor(x, -1),
    **{name: _shifted(name) for name in ("shl", "signed_shl", "lshr", "ashr", "rounded_ashr")},
    "leaky_relu": lambda e, x, y: e.select(holds(e, x, "<", 0), e.fmul(x, y), x),
}
# Of float64 vectors, rounded once. The third is the target's old value, or for some the scale.
_ROUNDED_ONCE: dict[str, Callable[[Emitter, Value, Value, Value], Value]] = {
    "rsqrt": lambda e, x, _, __: e.fdiv(constant(x.type, 1), llvm(e, "sqrt", x)),
    "add_product": lambda e, x, y, old: e.fadd(e.fmul(x, y), old),
    "scale_add": lambda e, x, y, old: e.fadd(e.fmul(x, old), y),
    "scale_add_relu": lambda e, x, y, old: _relu(e, e.fadd(e.fmul(x, old), y)),
    "dequantise": lambda e, x, y, _: e.fmul(x, y),
    "add_dequantise_relu": lambda e, x, y, scale: _relu(e, e.fmul(_wrapped_sum(e, x, y), scale)),
    "index": lambda e, x, y, _: e.fadd(x, y),
}
_READS_TARGET = ("add_product", "scale_add", "scale_add_relu")
_SECOND_TYPES = {"dequantise": float16, "requantise": uint64}  # where not the first source's


def _wide(emit: Emitter, x: Value, dtype: DType) -> Value:
    """As float64. An int64's lost bits leave a mark, so that a second rounding is still right."""
    if is_float(x):
        return emit.lanewise("fpext", x, F64)
    if dtype.bits == 64:
        marked = emit.and_(emit.or_(x, emit.add(emit.and_(x, 0x7FF), 0x7FF)), ~0x7FF)
        is_exact = emit.and_(emit.compare(x, "<", 2**53), emit.compare(x, ">", -(2**53)))
        x = emit.select(is_exact, x, marked)
    return emit.lanewise("uitofp" if dtype.name.startswith("u") else "sitofp", x, F64)


def _wrapped_sum(emit: Emitter, x: Value, y: Value) -> Value:
    whole = emit.add(*(emit.lanewise("fptosi", value, I32) for value in (x, y)))
    return emit.lanewise("sitofp", whole, F64)


def _whole(emit: Emitter, x: Value, mode: RoundMode) -> Value:
    if mode is not RoundMode.CAST_ODD:
        return llvm(emit, _TO_WHOLE.get(mode, "rint"), x)
    even = emit.fmul(llvm(emit, "trunc", emit.fmul(x, 0.5)), 2.0)
    odd = emit.fadd(even, llvm(emit, "copysign", constant(x.type, 1), x))
    return emit.select(holds(emit, x, "==", even), x, odd)


def _rounded(emit: Emitter, x: Value, dtype: DType, mode: RoundMode) -> Value:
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


def _converted(emit: Emitter, x: Value, dtype: DType, mode: RoundMode) -> Value:
    return (_saturated if dtype.is_integer else _rounded)(emit, x, dtype, mode)


def _cast(emit: Emitter, x: Value, source: DType, target: DType, mode: RoundMode) -> Value:
    is_between_floats = not (source.is_integer or target.is_integer or source is target)
    if is_between_floats and (target is float32 or mode <= RoundMode.CAST_RINT):
        return x  # storing it rounds to nearest
    if source is target:
        return emit.lanewise("fptrunc", _whole(emit, _wide(emit, x, source), mode), F32)
    return _converted(emit, _wide(emit, x, source), target, mode)


def _requantised(emit: Emitter, x: Value, word: Value) -> Value:
    """A word holds a scale in bits 13 to 31, an offset in 37 to 45, and the signedness in 46."""
    scale = emit.lanewise("trunc", emit.and_(word, 0xFFFFE000), I32)
    offset = emit.lanewise("trunc", emit.ashr(emit.shl(word, 18), 55), I32)
    product = emit.fmul(emit.lanewise("sitofp", x, F32), emit.lanewise("bitcast", scale, F32))
    total = emit.fadd(product, emit.lanewise("sitofp", offset, F32))
    is_signed = emit.compare(emit.and_(word, 1 << 46), "!=", 0)
    total = emit.select(is_signed, emit.clamp(total, -128, 127), emit.clamp(total, 0, 255))
    total = emit.select(holds(emit, total, "==", total), total, constant(total.type, 0))
    return emit.lanewise("trunc", emit.lanewise("fptosi", llvm(emit, "rint", total), I32), I8)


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


def _unpacked(emit: Emitter, pairs: Value) -> Value:
    low, high, count = emit.ashr(emit.shl(pairs, 4), 4), emit.ashr(pairs, 4), pairs.type.count
    return emit.shuffle(low, high, [lane // 2 + lane % 2 * count for lane in range(2 * count)])


def new_function(symbol: str) -> tuple[ir.Module, Emitter, list[Value]]:
    """A module with one function of four integers, an emitter inside it, and its arguments."""
    module = ir.Module(symbol)
    function = ir.Function(module, ir.FunctionType(I64, [I64] * 4), symbol)
    return module, Emitter(ir.IRBuilder(function.append_basic_block()), host_isa()), function.args


@functools.cache
def lane_function(
    name: str,
    target: DType,
    source: DType,
    has_scalar: bool = False,
    mode: RoundMode = RoundMode.CAST_NONE,
) -> int:
    """The address of a function's code. "fill" stores the scalar, and "cast" rounds in `mode`.

    "index" adds the scalar to each lane's number, which starts at `first`.
    """
    symbol = f"lanes_{name}_{target}_{source}_{has_scalar:d}_{mode:d}"
    module, emit, (output, first, second, last) = new_function(symbol)
    other, group = _SECOND_TYPES.get(name, source), 1 + (int4 in (target, source))

    def compute(index: Value, lanes: int) -> Value:
        def load(address: Value, dtype: DType) -> Value:
            address = emit.step(address, index, dtype.bits * group // 8)
            if dtype is int4:
                return _unpacked(emit, emit.load(vector(I8, lanes), address))
            return emit.load(vector(ir.IntType(dtype.bits), lanes * group), address)

        scalar = emit.splat(emit.builder.trunc(second, ir.IntType(8 * other.size)), lanes)
        if name in ("fill", "copy"):
            return scalar if name == "fill" else load(first, source)
        y = as_numbers(emit, scalar if has_scalar else load(second, other), other)
        if name == "index":
            start = emit.splat(emit.builder.trunc(emit.add(first, index), I32), lanes)
            x = emit.add(start, ir.Constant(start.type, list(range(lanes))))
        else:
            x = as_numbers(emit, load(first, source), source)
        if name == "cast":
            result = _cast(emit, x, source, target, mode)
        elif name == "requantise":
            result = _requantised(emit, x, y)
        elif name in WIDE_FUNCTIONS:
            wide = WIDE_FUNCTIONS[name](emit, *(emit.lanewise("fpext", v, F64) for v in (x, y)))
            result = _rounded(emit, wide, target, mode)
        elif name in _ROUNDED_ONCE:
            if name in _READS_TARGET:
                third = as_numbers(emit, load(output, target), target)
            else:
                scale = emit.splat(emit.builder.trunc(emit.lshr(last, 32), I16), lanes)
                third = as_numbers(emit, scale, float16)
            operands = _wide(emit, x, source), _wide(emit, y, other), _wide(emit, third, target)
            result = _converted(emit, _ROUNDED_ONCE[name](emit, *operands), target, mode)
        elif target is source:
            result = _FUNCTIONS[name](emit, x, y)
        else:  # in float32, and then a cast
            if source.is_integer:
                x, y = (emit.lanewise("sitofp", value, F32) for value in (x, y))
            result = _cast(emit, _FUNCTIONS[name](emit, x, y), float32, target, mode)
        return as_bits(emit, result, target)

    count = emit.and_(last, 2**32 - 1)
    rest = emit.urem(count, _LANES)
    for start, turns, lanes in (
        (I64(0), emit.udiv(count, _LANES), _LANES),
        (emit.sub(count, rest), rest, 1),
    ):
        with emit.loop(turns) as turn:
            index = emit.step(start, turn, lanes)
            emit.store(compute(index, lanes), emit.step(output, index, target.bits * group // 8))
    emit.builder.ret(I64(0))
    return compile_function(module, symbol)
