"""MMAD for tiles of up to 16 rows, straight from B in global memory.

Such a tile uses each value of B too few times to repay packing it. The sums run in the same order
as in `mmad`, so the two give the same bits.
"""

from itertools import product

from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.fetch import INPUT_TYPES, PER_WORD, SQUARE, along_row, turned, words_across_k
from ascend_jit.engine.ir import F32, I32, I64, Emitter, Value, primitive, vector
from ascend_jit.engine.job import ELEMENT_BYTES, INT8, L0C, LINE, STAGING, THIN_COLUMNS, Product
from ascend_jit.engine.memory import copy_bytes
from ascend_jit.engine.mmad import multiply_add

_ROWS_AHEAD = 16  # how far prefetching leads
_CHAINS = 4  # independent sums that hide the latency of a multiply-add


def _accumulate(
    emit: Emitter, dtype: int, a: list[Value], b: list[list[Value]], c: Value, height: Value
) -> None:
    """Add some K steps onto each row. `a` has their addresses, and `b` their words by strip."""
    word, lanes = I32 if dtype == INT8 else F32, b[0][0].type.count
    together = _CHAINS // len(b)
    grouped = emit.and_(height, -together)
    for first, end, rows in ((I64(0), grouped, together), (grouped, height, 1)):
        with emit.loop(emit.udiv(emit.sub(end, first), rows)) as index:
            top = emit.step(first, index, rows)
            lines, places = emit.step(c, top, LINE), list(product(range(rows), range(len(b))))
            offsets = [(strip * FRACTAL + row) * LINE for row, strip in places]
            totals = [emit.load(vector(word, lanes), lines, offset) for offset in offsets]
            for step, (i, (row, strip)) in product(range(len(a)), enumerate(places)):
                a_word = emit.splat(emit.load(word, emit.step(a[step], top, 4), 4 * row), lanes)
                b_words = emit.lanewise("bitcast", b[strip][step], word)
                totals[i] = multiply_add(emit, dtype, totals[i], a_word, b_words)
            for total, offset in zip(totals, offsets, strict=True):
                emit.store(total, lines, offset)


def _column_of(emit: Emitter, l0c: Value, column: Value) -> Value:
    return emit.step(emit.step(l0c, emit.lshr(column, 4), FRACTAL * LINE), emit.and_(column, 15), 4)


def _sweep_across_k(emit: Emitter, dtype: Value, *operands: Value) -> None:
    """Eight K steps at a time over the whole width, from stored rows that each have one K."""
    a, b, first_byte, row_stride, block_stride, squares, width, l0c, height = operands
    lanes, strips = max(emit.isa.lanes, SQUARE), emit.isa.fractals_wide
    for kind in emit.cases(dtype, INPUT_TYPES):
        size, rows = ELEMENT_BYTES[kind], SQUARE * PER_WORD[kind]
        share = min(rows * lanes * strips * size // LINE, rows)  # pieces in one line take turns
        with emit.loop(squares) as square, emit.loop(emit.udiv(width, lanes * strips)) as piece:
            column = emit.mul(piece, lanes * strips)
            top, byte = emit.step(b, emit.mul(square, rows), row_stride), emit.mul(column, size)
            turn, words = emit.and_(emit.mul(piece, share), rows - 1), []
            for offset in range(0, strips * lanes * size, lanes * size):
                start = emit.add(emit.add(first_byte, byte), offset)
                corner = along_row(emit, top, start, block_stride)
                for i in range(0 if offset % LINE else share):
                    emit.prefetch(emit.step(corner, emit.add(turn, _ROWS_AHEAD + i), row_stride))
                sources = [emit.step(corner, k, row_stride) for k in range(0, rows, rows // SQUARE)]
                strides = row_stride, block_stride
                words.append([words_across_k(emit, kind, s, *strides, lanes) for s in sources])
            lines = [emit.step(emit.add(a, i * LINE), square, SQUARE * LINE) for i in range(SQUARE)]
            _accumulate(emit, kind, lines, words, _column_of(emit, l0c, column), height)


def _sweep_along_k(emit: Emitter, dtype: Value, staging: Value, *operands: Value) -> None:
    """A register's columns at a time over the whole depth, from stored rows that run along K.

    Runs of the rows are first copied together: at a power-of-two pitch they overfill a cache set.
    """
    a, b, first_byte, row_stride, block_stride, blocks, width, l0c, height = operands
    lanes, b = max(emit.isa.lanes, SQUARE), along_row(emit, b, first_byte, block_stride)
    block_bytes, runs = lanes * BLOCK_BYTES, emit.udiv(emit.add(blocks, lanes - 1), lanes)
    offsets = [(i % SQUARE * (lanes // SQUARE) + i // SQUARE) * BLOCK_BYTES for i in range(lanes)]
    with emit.loop(emit.udiv(width, lanes)) as index, emit.loop(runs) as run:
        column, first = emit.mul(index, lanes), emit.mul(run, lanes)
        corner = emit.step(emit.step(b, column, row_stride), first, block_stride)
        count = emit.call("llvm.smin.i64", I64, [emit.sub(blocks, first), I64(lanes)])
        for top in range(0, lanes, 4):
            with emit.loop(count) as block:
                source = emit.step(corner, block, block_stride)
                for i in range(top, top + 4):
                    data = emit.load(vector(I32, SQUARE), emit.step(source, i, row_stride))
                    emit.store(data, emit.step(staging, block, block_bytes), offsets[i])
        for kind in emit.cases(dtype, INPUT_TYPES):
            with emit.loop(count) as block:
                ahead = emit.step(corner, emit.add(block, _ROWS_AHEAD), row_stride)
                for i in range(0, lanes, 2):  # in NZ, two rows share each line
                    emit.prefetch(emit.step(ahead, emit.add(emit.and_(block, 1), i), block_stride))
                staged = emit.step(staging, block, block_bytes)
                words = turned(emit, kind, [emit.add(staged, at) for at in offsets], BLOCK_BYTES)
                step, a_stride = emit.mul(emit.add(first, block), len(words)), emit.mul(height, 4)
                lines = [emit.step(a, emit.add(step, i), a_stride) for i in range(len(words))]
                _accumulate(emit, kind, lines, [words], _column_of(emit, l0c, column), height)


@primitive
def _sweep(
    emit: Emitter,
    dtype: Value,
    staging: Value,
    a: Value,
    b: Value,
    first_byte: Value,
    row_stride: Value,
    block_stride: Value,
    count: Value,
    width: Value,
    l0c: Value,
    height: Value,
) -> None:
    """Along K if there is a `staging` area, and otherwise across."""
    operands = a, b, first_byte, row_stride, block_stride, count, width, l0c, height
    with emit.builder.if_else(emit.compare(staging, "!=", 0)) as (along, across):
        with along:
            _sweep_along_k(emit, dtype, staging, *operands)
        with across:
            _sweep_across_k(emit, dtype, *operands)


@inner
def thin_mmad(
    p: Product, a: int, left: int, first_k: int, depth: int, height: int, width: int, scratch: int
) -> tuple[int, int]:
    """Add one K block to L0C, except for its ragged edges. Returns the width and depth done."""
    b, size, width = p.b, ELEMENT_BYTES[p.dtype], width & -THIN_COLUMNS
    row, byte, unit, staging = first_k, left * size, SQUARE * PER_WORD[p.dtype], 0
    if b.k_is_inner:
        row, byte, unit, staging = left, first_k * size, BLOCK_BYTES // size, scratch + STAGING
        # Without its spare rows, a low A leaves more of the cache to B.
        packed_a, a = a, staging + FRACTAL * FRACTAL * BLOCK_BYTES
        for step in range(depth // PER_WORD[p.dtype] if width else 0):
            copy_bytes(a + 4 * height * step, packed_a + step * LINE, LINE)
    top, count, l0c = b.address + row * b.row_stride, depth // unit, scratch + L0C
    _sweep(p.dtype, staging, a, top, byte, b.row_stride, b.block_stride, count, width, l0c, height)
    return width, count * unit
