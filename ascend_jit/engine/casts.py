"""Vector conversions between float32 and the 16-bit floats, which travel as integers."""

from ascend_jit.engine.ir import F16, F32, I16, I32, Emitter, Value, constant, vector
from ascend_jit.engine.job import BFLOAT16, FLOAT16

MAGNITUDE = 0x7FFFFFFF
INFINITY = 0x7F800000
QUIET_NAN = 0x7FC00000
_HALF_INFINITY = 0x7C00
_HALF_QUIET_NAN = 0x7E00
_HALF_REBIAS = (127 - 15) << 23
_SMALLEST_NORMAL_HALF = (127 - 14) << 23
_ONE_HALF = 126 << 23


def load_floats(emit: Emitter, dtype: int, address: Value, lanes: int) -> Value:
    """Load values of a float type, widened exactly."""
    if dtype not in (FLOAT16, BFLOAT16):
        return emit.load(vector(F32, lanes), address)
    return widen(emit, dtype, emit.load(vector(I16, lanes), address))


def widen(emit: Emitter, dtype: int, bits: Value) -> Value:
    if dtype == BFLOAT16:
        return emit.lanewise("bitcast", emit.shl(emit.lanewise("zext", bits, I32), 16), F32)
    if emit.isa.is_accelerated:
        return emit.lanewise("fpext", emit.lanewise("bitcast", bits, F16), F32)
    bits = emit.lanewise("zext", bits, I32)
    magnitude = emit.and_(bits, 0x7FFF)
    shifted = emit.shl(magnitude, 13)
    tiny = emit.fmul(emit.lanewise("sitofp", magnitude, F32), 2.0**-24)
    wide = emit.add(shifted, _HALF_REBIAS)
    wide = emit.select(
        emit.compare(magnitude, "<", 0x400), emit.lanewise("bitcast", tiny, I32), wide
    )
    wide = emit.select(
        emit.compare(magnitude, ">=", _HALF_INFINITY), emit.or_(shifted, INFINITY), wide
    )
    return emit.lanewise("bitcast", emit.or_(wide, emit.shl(emit.and_(bits, 0x8000), 16)), F32)


def narrow(emit: Emitter, dtype: int, values: Value) -> Value:
    """Round to a 16-bit float, to nearest with ties to even. NaNs must be `QUIET_NAN`."""
    bits = emit.lanewise("bitcast", values, I32)
    if dtype == BFLOAT16:
        return emit.lanewise("trunc", _shift_to_nearest_even(emit, bits, 16), I16)
    if emit.isa.is_accelerated:
        return emit.lanewise("bitcast", emit.lanewise("fptrunc", values, F16), I16)
    magnitude = emit.and_(bits, MAGNITUDE)
    half = _shift_to_nearest_even(emit, emit.sub(magnitude, _HALF_REBIAS), 13)
    half = emit.select(emit.compare(half, ">", _HALF_INFINITY), _HALF_INFINITY, half)
    # Next to 0.5, float32's spacing is that of subnormal halves, so the adder does the rounding.
    tiny = emit.fadd(emit.lanewise("bitcast", magnitude, F32), 0.5)
    tiny = emit.sub(emit.lanewise("bitcast", tiny, I32), _ONE_HALF)
    half = emit.select(emit.compare(magnitude, "<", _SMALLEST_NORMAL_HALF), tiny, half)
    half = emit.select(emit.compare(magnitude, ">", INFINITY), _HALF_QUIET_NAN, half)
    return emit.lanewise("trunc", emit.or_(half, emit.and_(emit.lshr(bits, 16), 0x8000)), I16)


def _shift_to_nearest_even(emit: Emitter, bits: Value, shift: int) -> Value:
    odd = emit.and_(emit.lshr(bits, shift), 1)
    return emit.lshr(emit.add(emit.add(bits, (1 << (shift - 1)) - 1), odd), shift)


def with_one_nan(emit: Emitter, values: Value) -> Value:
    """Give every NaN the same bits: which payload survives a sum differs between hosts."""
    nan = emit.lanewise("bitcast", constant(vector(I32, values.type.count), QUIET_NAN), F32)
    return emit.select(emit.builder.fcmp_unordered("uno", values, values), nan, values)


def overflowed(emit: Emitter, dtype: int, values: Value) -> Value:
    """The lanes that are finite now, and infinite once narrowed to `dtype`."""
    first_too_large = 0x477FF000 if dtype == FLOAT16 else 0x7F7F8000  # half an ulp past the largest
    magnitude = emit.and_(emit.lanewise("bitcast", values, I32), MAGNITUDE)
    too_large = emit.compare(magnitude, ">=", first_too_large)
    return emit.and_(too_large, emit.compare(magnitude, "<", INFINITY))
