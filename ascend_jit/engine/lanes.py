"""Lane functions: the vector unit's arithmetic, compiled for one function and type at first use.

Each is `function(target, first, second, count)`, where `second` is an address or a scalar's bits.
Two sources find a scalar above the count's 32 bits. With int4, each lane is two elements.
"""

import functools
from collections.abc import Callable

from llvmlite import ir

from ascend_jit.base.dtypes import DType, float16, float32, int4, uint64
from ascend_jit.base.enums import RoundMode
from ascend_jit.base.integers import BLOCK_BYTES, REPEAT_BYTES
from ascend_jit.engine.casts import with_one_nan
from ascend_jit.engine.compiler import compile_function
from ascend_jit.engine.elementary import extreme, holds, is_float, is_negative, llvm
from ascend_jit.engine.formulas import FORMULAS, Number
from ascend_jit.engine.ir import F32, I8, I16, I32, I64, Emitter, Value, constant, vector
from ascend_jit.engine.isa import host_isa
from ascend_jit.engine.rounding import as_bits, as_numbers, as_wide, cast, converted, held_in

_LANES = 16
_LARGEST_HALF = 65504.0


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
    "abs": lambda e, x, _: llvm(e, "fabs", x),
    "relu": lambda e, x, _: _relu(e, x),
    "add_relu": lambda e, x, y: _relu(e, _FUNCTIONS["add"](e, x, y)),
    "sub_relu": lambda e, x, y: _relu(e, _FUNCTIONS["sub"](e, x, y)),
    "sqrt": lambda e, x, _: with_one_nan(e, llvm(e, "sqrt", x)),
    "reciprocal": lambda e, x, _: e.fdiv(constant(x.type, 1), x),
    "and": lambda e, x, y: e.and_(x, y),
    "or": lambda e, x, y: e.or_(x, y),
    "not": lambda e, x, _: e.xor(x, -1),
    **{name: _shifted(name) for name in ("shl", "signed_shl", "lshr", "ashr", "rounded_ashr")},
    "leaky_relu": lambda e, x, y: e.select(is_negative(e, x), e.fmul(x, y), x),
}
# Of float64 vectors, rounded once.
_ROUNDED_ONCE: dict[str, Callable[[Emitter, Value, Value], Value]] = {
    "rsqrt": lambda e, x, _: e.fdiv(constant(x.type, 1), llvm(e, "sqrt", x)),
    "dequantise": lambda e, x, y: e.fmul(x, y),
}
# Of two sources and the target's old value. A chip rounds the product to the target's type.
_WITH_TARGET: dict[str, Callable[[Number, Number, Number], Number]] = {
    "add_product": lambda x, y, old: x * y + old,
    "scale_add": lambda x, y, old: x * old + y,
    "scale_add_relu": lambda x, y, old: (x * old + y).at_least(0),
}
_SECOND_TYPES = {"dequantise": float16, "requantise": uint64}  # where not the first source's


def _narrowed(emit: Emitter, x: Value, source: DType, target: DType) -> Value:
    """The result of arithmetic in the source's type, for a narrower target."""
    if target is not float16:
        x = x if source.is_integer else held_in(emit, x, source)
        return cast(emit, x, float32, target, RoundMode.CAST_NONE)
    # Unlike a Cast, these saturate a finite value and turn a NaN into 0.
    is_finite = holds(emit, llvm(emit, "fabs", x), "<", float("inf"))
    x = emit.select(is_finite, emit.clamp(x, -_LARGEST_HALF, _LARGEST_HALF), x)
    return emit.select(holds(emit, x, "==", x), x, constant(x.type, 0))


def _indices(emit: Emitter, start: Value, first: Value, dtype: DType, by_block: bool) -> Value:
    """Lanes are numbered from `start`. A chip adds its way up, so a float rounds at every step."""
    lanes = first.type.count
    numbers = emit.splat(emit.builder.trunc(start, I32), lanes)
    numbers = emit.add(numbers, ir.Constant(numbers.type, list(range(lanes))))
    if dtype.is_integer:
        return emit.add(first, emit.lanewise("trunc", numbers, first.type.element))
    per_repeat = REPEAT_BYTES // dtype.size
    unit = BLOCK_BYTES // dtype.size if by_block else per_repeat
    in_repeat = emit.urem(numbers, per_repeat)
    offsets = emit.lanewise("sitofp", emit.urem(numbers, unit), F32)
    result = emit.variable(held_in(emit, emit.fadd(first, offsets), dtype))
    for size, steps, most in (
        (unit, emit.udiv(in_repeat, unit), I64(per_repeat // unit - 1)),
        (per_repeat, emit.udiv(numbers, per_repeat), emit.udiv(emit.add(start, lanes), per_repeat)),
    ):
        with emit.loop(most) as turn:
            goes_on = emit.compare(steps, ">", emit.splat(emit.builder.trunc(turn, I32), lanes))
            further = held_in(emit, emit.fadd(emit.get(result), size), dtype)
            emit.set(result, emit.select(goes_on, further, emit.get(result)))
    return emit.get(result)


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

    "index" adds the scalar to each lane's number, which starts at `first`. "index_by_block" does
    so a block at a time. "add_pairs" reads two neighbours in `first` for each lane.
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
        if name == "add_pairs":
            pairs = emit.load(
                vector(ir.IntType(source.bits), 2 * lanes), emit.step(first, index, 2 * source.size)
            )
            sides = (emit.shuffle(pairs, pairs, range(side, 2 * lanes, 2)) for side in (0, 1))
            return as_bits(emit, emit.fadd(*(as_numbers(emit, at, source) for at in sides)), target)
        y = as_numbers(emit, scalar if has_scalar else load(second, other), other)
        if name.startswith("index"):
            result = _indices(emit, emit.add(first, index), y, target, name != "index")
            return as_bits(emit, result, target)
        x = as_numbers(emit, load(first, source), source)
        if name == "cast":
            result = cast(emit, x, source, target, mode)
        elif name == "requantise":
            result = _requantised(emit, x, y)
        elif name == "add_dequantise_relu":
            bits = emit.splat(emit.builder.trunc(emit.lshr(last, 32), I16), lanes)
            total = emit.lanewise("sitofp", emit.add(x, y), F32)
            result = _relu(emit, emit.fmul(total, as_numbers(emit, bits, float16)))
        elif name in FORMULAS:
            result = FORMULAS[name](Number(emit, x, source), Number(emit, y, source)).value
        elif name in _WITH_TARGET:
            old = as_numbers(emit, load(output, target), target)
            result = _WITH_TARGET[name](*(Number(emit, each, target) for each in (x, y, old))).value
        elif name in _ROUNDED_ONCE:
            wide = _ROUNDED_ONCE[name](emit, as_wide(emit, x, source), as_wide(emit, y, other))
            result = converted(emit, wide, target, mode)
        elif target is source:
            result = _FUNCTIONS[name](emit, x, y)
        else:
            if source.is_integer:
                x, y = (emit.lanewise("sitofp", value, F32) for value in (x, y))
            result = _narrowed(emit, _FUNCTIONS[name](emit, x, y), source, target)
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
