"""The cube's MMAD: packed strips of A and B multiplied onto 16x16 fractals of L0C.

Every output adds its products in ascending K, so its bits do not depend on the blocking.
"""

from ascend_jit.base.integers import FRACTAL
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.ir import F32, I16, I32, I64, Emitter, Value, primitive, vector
from ascend_jit.engine.isa import host_isa
from ascend_jit.engine.job import FLOAT16, FLOAT32, INT8, LINE
from ascend_jit.engine.prefetch import PREFETCH_BYTES, STEPS_PER_LINE

_ISA = host_isa()
_FRACTALS_WIDE = _ISA.fractals_wide
_TALL, _SHORT = _ISA.row_groups[0], _ISA.row_groups[-1]


def multiply_add(emit: Emitter, dtype: int, total: Value, a: Value, b: Value) -> Value:
    """One K step on vectors of words."""
    lanes, isa = total.type.count, emit.isa
    if dtype == FLOAT16 and not isa.is_accelerated:  # the product is exact, so fusing is no gain
        return emit.fadd(total, emit.fmul(a, b))
    if dtype != INT8:
        return emit.call(f"llvm.fma.v{lanes}f32", total.type, [a, b, total])
    instruction = isa.pair_dot(lanes)
    if "vpdpwssd" in instruction:
        return emit.call(instruction, total.type, [total, a, b])
    a, b = (emit.builder.bitcast(words, vector(I16, 2 * lanes)) for words in (a, b))
    if "pmadd" in instruction:
        return emit.opaque(emit.add(total, emit.call(instruction, total.type, [a, b])), "v")
    products = emit.mul(a, b)  # int8 x int8 fits in int16
    if instruction:
        return emit.opaque(emit.add(total, emit.call(instruction, total.type, [products])), "w")
    products = emit.lanewise("sext", products, I32)
    even, odd = (emit.shuffle(products, products, range(i, 2 * lanes, 2)) for i in (0, 1))
    return emit.add(total, emit.add(even, odd))


def emit_micro_kernel(
    emit: Emitter, dtype: int, rows: int, fractals: int, *operands: Value
) -> None:
    """Accumulate `rows` rows of `fractals` neighbouring fractals in registers, over `steps`."""
    a, b, c, steps, b_stride, c_stride, prefetch = operands
    lanes = emit.isa.lanes
    word = I32 if dtype == INT8 else F32
    register = vector(word, lanes)
    columns = [(side, byte) for side in range(fractals) for byte in range(0, LINE, 4 * lanes)]
    places = [
        [(emit.step(c, side, c_stride), row * LINE + byte) for side, byte in columns]
        for row in range(rows)
    ]
    totals = [[emit.variable(emit.load(register, *place)) for place in row] for row in places]

    def accumulate(first_step: Value, count: int) -> None:
        a_lines = emit.step(a, first_step, LINE)
        b_lines = [emit.step(emit.step(b, i, b_stride), first_step, LINE) for i in range(fractals)]
        for line in range(0, count * LINE, LINE):
            b_words = [emit.load(register, b_lines[side], line + byte) for side, byte in columns]
            for row, row_totals in enumerate(totals):
                a_word = emit.splat(emit.load(word, a_lines, line + 4 * row), lanes)
                for total, b_word in zip(row_totals, b_words, strict=True):
                    emit.set(total, multiply_add(emit, dtype, emit.get(total), a_word, b_word))

    wanted, wanted_stride = emit.load(I64, prefetch), emit.load(I64, prefetch, 8)
    with emit.loop(emit.udiv(steps, STEPS_PER_LINE)) as trip:
        emit.prefetch(emit.step(wanted, trip, wanted_stride))
        accumulate(emit.mul(trip, STEPS_PER_LINE), STEPS_PER_LINE)
    left = emit.urem(steps, STEPS_PER_LINE)
    with emit.loop(left) as step:
        accumulate(emit.add(emit.sub(steps, left), step), 1)

    for row_places, row_totals in zip(places, totals, strict=True):
        for place, total in zip(row_places, row_totals, strict=True):
            emit.store(emit.get(total), *place)


@primitive
def _micro_kernel(
    emit: Emitter,
    dtype: Value,
    rows: Value,
    fractals: Value,
    a: Value,
    b: Value,
    c: Value,
    steps: Value,
    b_stride: Value,
    c_stride: Value,
    prefetch: Value,
) -> None:
    # Packed, the float types differ only where fused multiply-add is slow.
    kinds = (INT8, FLOAT32) if emit.isa.is_accelerated else (INT8, FLOAT32, FLOAT16)
    arithmetic = dtype.type(FLOAT32)
    for kind in kinds:
        arithmetic = emit.select(emit.compare(dtype, "==", kind), kind, arithmetic)
    operands = a, b, c, steps, b_stride, c_stride, prefetch
    for kind in emit.cases(arithmetic, kinds):
        for height in emit.cases(rows, sorted({1, *emit.isa.row_groups})):
            for width in emit.cases(fractals, range(1, emit.isa.fractals_wide + 1)):
                emit_micro_kernel(emit, kind, height, width, *operands)


@inner
def mmad(
    dtype: int,
    a: int,
    b: int,
    l0c: int,
    height: int,
    width: int,
    steps: int,
    strip_bytes: int,
    prefetches: int,
    last_prefetch: int,
) -> None:
    """Add the product of two packed blocks to L0C, and run the prefetches on the way.

    L0C is in the chip's order: columns of fractals, each `height` rounded up to 16 lines long.
    """
    b_strips = (width + FRACTAL - 1) // FRACTAL
    c_stride = (height + FRACTAL - 1) // FRACTAL * FRACTAL * LINE
    for column in range(0, b_strips, _FRACTALS_WIDE):
        fractals = min(b_strips - column, _FRACTALS_WIDE)
        row = 0
        while row < height:
            rows = 1 if row == height - 1 else _TALL if row & 15 == 0 else _SHORT
            a_rows = a + (row >> 4) * strip_bytes + (row & 15) * 4
            b_strip, c = b + column * strip_bytes, l0c + column * c_stride + row * LINE
            _micro_kernel(
                dtype, rows, fractals, a_rows, b_strip, c, steps, strip_bytes, c_stride, prefetches
            )
            prefetches = min(prefetches + PREFETCH_BYTES, last_prefetch)
            row += rows
