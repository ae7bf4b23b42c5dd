"""Scaling a tile in L0C by its quantisation parameters, before the output stage stores it."""

from ascend_jit.base.integers import FRACTAL
from ascend_jit.base.packing import NARROWS_AT, OFFSET_AT, SCALE_MASK, SHIFT_AT, SIGNED_AT
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.ir import F32, I32, I64, Emitter, Value, primitive, vector
from ascend_jit.engine.job import INT8, LINE, Product
from ascend_jit.engine.memory import read_int64, write_int64

_LARGEST_HALF = 65504.0
_ROUNDER = 1.5 * 2.0**23  # adding it leaves no fraction bits, so the adder rounds to nearest even


@primitive
def _scale_lines(
    emit: Emitter, is_integer: Value, to_bytes: Value, parameters: Value, l0c: Value, lines: Value
) -> None:
    """Scale a column of fractals: to float32 for a half result, or to int32 for an 8-bit one."""
    words = emit.load(vector(I64, FRACTAL), parameters)

    def field(at: int, mask: int) -> Value:
        return emit.lanewise("trunc", emit.and_(emit.lshr(words, at), mask), I32)

    scale = emit.lanewise("bitcast", field(0, SCALE_MASK), F32)
    shift, narrows = emit.add(field(SHIFT_AT, 15), 1), emit.compare(field(NARROWS_AT, 1), "!=", 0)
    offset = emit.ashr(emit.shl(field(OFFSET_AT, 0x1FF), 23), 23)
    lowest = emit.mul(field(SIGNED_AT, 1), -128)
    with emit.loop(lines) as index:
        line = emit.step(l0c, index, LINE)
        sums = emit.load(vector(I32, FRACTAL), line)
        narrowed = emit.select(
            narrows, emit.clamp(emit.ashr(sums, shift), -(2**15), 2**15 - 1), sums
        )
        as_floats = emit.lanewise("sitofp", narrowed, F32), emit.lanewise("bitcast", sums, F32)
        scaled = emit.fmul(emit.select(emit.compare(is_integer, "!=", 0), *as_floats), scale)
        for is_bytes in emit.cases(to_bytes, (0, 1)):
            if not is_bytes:
                emit.store(emit.clamp(scaled, -_LARGEST_HALF, _LARGEST_HALF), line)
                continue
            numbers = emit.select(emit.builder.fcmp_unordered("uno", scaled, scaled), 0.0, scaled)
            rounded = emit.fsub(emit.fadd(emit.clamp(numbers, -256.0, 255.0), _ROUNDER), _ROUNDER)
            result = emit.add(emit.lanewise("fptosi", rounded, I32), offset)
            emit.store(emit.clamp(result, lowest, emit.add(lowest, 255)), line)


@inner
def quantise_tile(
    product: Product,
    out_dtype: int,
    left: int,
    height: int,
    width: int,
    l0c: int,
    lines: int,
    edge: int,
) -> None:
    for column in range(0, width, FRACTAL):
        for i in range(FRACTAL):
            address = product.quant_address + (left + column + i) * product.quant_step
            write_int64(edge + 8 * i, read_int64(address) if column + i < width else 0)
        is_integer, to_bytes = int(product.dtype == INT8), int(out_dtype == INT8)
        _scale_lines(is_integer, to_bytes, edge, l0c + column * lines * 4, height)
