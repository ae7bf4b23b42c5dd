"""L0C's first value, the bias, and the 64-bit sums that keep long integer products exact."""

from ascend_jit.base.integers import FRACTAL, INT32_MAX
from ascend_jit.engine.casts import load_floats
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.ir import Emitter, Value, primitive
from ascend_jit.engine.job import FLOAT16, FLOAT32, LINE, SUM_SATURATED, Product
from ascend_jit.engine.memory import (
    copy_bytes,
    read_int32,
    read_int64,
    write_int32,
    write_int64,
    zero_bytes,
)

_LARGEST_INT8_PRODUCT = 128 * 128


@primitive
def _fill_lines(emit: Emitter, dtype: Value, source: Value, target: Value, lines: Value) -> None:
    """Repeat 16 values down a column of fractals. int32 moves as float32's bits do."""
    for kind in emit.cases(dtype, (FLOAT16, FLOAT32)):
        values = load_floats(emit, kind, source, FRACTAL)
        with emit.loop(lines) as line:
            emit.store(values, emit.step(target, line, LINE))


@inner
def start_from_bias(
    product: Product, first: int, width: int, l0c: int, lines: int, edge: int
) -> None:
    """Set each of L0C's `lines` rows to the bias from column `first` on, or to zero."""
    if product.earlier_sums:
        copy_bytes(l0c, product.earlier_sums, lines * ((width + FRACTAL - 1) // FRACTAL) * LINE)
        return
    is_half = product.bias_dtype == FLOAT16
    size = 2 if is_half else 4
    for column in range(0, width, FRACTAL):
        zero_bytes(edge, LINE)
        if product.bias_address:
            count = min(width - column, FRACTAL)
            copy_bytes(edge, product.bias_address + (first + column) * size, count * size)
        _fill_lines(FLOAT16 if is_half else FLOAT32, edge, l0c + column * lines * 4, lines)


@inner
def may_overflow(product: Product, first: int, width: int) -> bool:
    """Whether an int8 product could leave int32's range in these columns."""
    room = INT32_MAX - product.k * _LARGEST_INT8_PRODUCT
    if product.bias_address:
        for column in range(first, first + width):
            if abs(read_int32(product.bias_address + 4 * column)) > room:
                return True
    return room < 0 or product.earlier_sums != 0


@inner
def carry(l0c: int, lines: int, height: int, width: int, wide_sums: int, is_last: int) -> int:
    """Move L0C into the wide sums. The last time, move those back, saturated to int32."""
    noticed = 0
    for row in range(height):
        for column in range(width):
            narrow = l0c + ((column >> 4) * lines + row) * LINE + (column & 15) * 4
            wide = wide_sums + 8 * (row * width + column)
            total = read_int64(wide) + read_int32(narrow)
            write_int64(wide, total)
            clamped = max(-INT32_MAX - 1, min(total, INT32_MAX))
            write_int32(narrow, clamped if is_last else 0)
            if clamped != total:
                noticed = SUM_SATURATED
    return noticed
