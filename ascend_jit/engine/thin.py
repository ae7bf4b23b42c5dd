"""MMAD for tiles of up to 16 rows, straight from B in global memory.

Such a tile uses each value of B too few times to repay packing it. The sums run in the same order
as in `mmad`, so the two give the same bits.
"""

from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.fetch import INPUT_TYPES, PER_WORD, SQUARE, along_row, turned, words_across_k
from ascend_jit.engine.ir import F32, I32, Emitter, Value, primitive, vector
from ascend_jit.engine.job import ELEMENT_BYTES, INT8, LINE, THIN_COLUMNS, Source
from ascend_jit.engine.mmad import multiply_add

_ROWS_AHEAD = 16  # how far prefetching leads
_CHAINS = 4  # independent sums that hide the latency of a multiply-add


def _accumulate(
    emit: Emitter, dtype: int, b: list[list[Value]], a: Value, c: Value, height: Value
) -> None:
    """Add some K steps onto each row. `b` has those steps for each of some neighbouring strips."""
    word, lanes = I32 if dtype == INT8 else F32, b[0][0].type.count
    together = _CHAINS // len(b)
    grouped = emit.and_(height, -together)

    def add_to_rows(top: Value, rows: int) -> None:
        a_words, lines = emit.step(a, top, 4), emit.step(c, top, LINE)
        places = [(row, side) for row in range(rows) for side in range(len(b))]
        totals = [
            emit.load(vector(word, lanes), lines, (s * FRACTAL + r) * LINE) for r, s in places
        ]
        for step in range(len(b[0])):
            for i, (row, side) in enumerate(places):
                a_word = emit.splat(emit.load(word, a_words, step * LINE + 4 * row), lanes)
                b_words = emit.lanewise("bitcast", b[side][step], word)
                totals[i] = multiply_add(emit, dtype, totals[i], a_word, b_words)
        for total, (row, side) in zip(totals, places, strict=True):
            emit.store(total, lines, (side * FRACTAL + row) * LINE)

    with emit.loop(emit.udiv(height, together)) as group:
        add_to_rows(emit.mul(group, together), together)
    with emit.loop(emit.sub(height, grouped)) as row:
        add_to_rows(emit.add(grouped, row), 1)


def _column_of(emit: Emitter, l0c: Value, column: Value) -> Value:
    return emit.step(emit.step(l0c, emit.lshr(column, 4), FRACTAL * LINE), emit.and_(column, 15), 4)


def _prefetch_share(
    emit: Emitter, corner: Value, row_stride: Value, index: Value, rows: int, width: int
) -> None:
    """Prefetch for a piece of `rows` by `width` bytes. Pieces in one cache line take turns."""
    share = min(rows * width // LINE, rows)
    turn = emit.and_(emit.mul(index, share), rows - 1)
    for i in range(share):
        row = emit.step(corner, emit.add(turn, _ROWS_AHEAD + i), row_stride)
        for byte in range(0, width, LINE):
            emit.prefetch(emit.add(row, byte))


@primitive
def _sweep_across_k(
    emit: Emitter,
    dtype: Value,
    a: Value,
    row: Value,
    first_byte: Value,
    row_stride: Value,
    block_stride: Value,
    width: Value,
    l0c: Value,
    height: Value,
) -> None:
    """Eight K steps over the whole width, from stored rows that each have one K."""
    lanes, sides = max(emit.isa.lanes, SQUARE), emit.isa.fractals_wide
    for kind in emit.cases(dtype, INPUT_TYPES):
        size, per_word = ELEMENT_BYTES[kind], PER_WORD[kind]
        with emit.loop(emit.udiv(width, lanes * sides)) as index:
            column = emit.mul(index, lanes * sides)
            byte = emit.step(first_byte, column, size)
            corners = [
                along_row(emit, row, emit.add(byte, side * lanes * size), block_stride)
                for side in range(sides)
            ]
            piece = SQUARE * per_word, lanes * sides * size
            _prefetch_share(emit, corners[0], row_stride, index, *piece)
            b = [
                [
                    words_across_k(
                        emit,
                        kind,
                        emit.step(corner, k, row_stride),
                        row_stride,
                        block_stride,
                        lanes,
                    )
                    for k in range(0, SQUARE * per_word, per_word)
                ]
                for corner in corners
            ]
            _accumulate(emit, kind, b, a, _column_of(emit, l0c, column), height)


@primitive
def _sweep_along_k(
    emit: Emitter,
    dtype: Value,
    a: Value,
    row: Value,
    row_stride: Value,
    block_stride: Value,
    blocks: Value,
    width: Value,
    l0c: Value,
    height: Value,
) -> None:
    """A register's columns at a time over the whole depth, from stored rows that run along K."""
    lanes = max(emit.isa.lanes, SQUARE)
    for kind in emit.cases(dtype, INPUT_TYPES):
        with emit.loop(emit.udiv(width, lanes)) as index, emit.loop(blocks) as block:
            column = emit.mul(index, lanes)
            corner = emit.step(emit.step(row, column, row_stride), block, block_stride)
            _prefetch_share(emit, corner, row_stride, block, lanes, BLOCK_BYTES)
            rows = [emit.step(corner, i, row_stride) for i in range(lanes)]
            b = turned(emit, kind, rows, BLOCK_BYTES)
            a_lines = emit.step(a, block, len(b) * LINE)
            _accumulate(emit, kind, [b], a_lines, _column_of(emit, l0c, column), height)


@inner
def thin_mmad(
    dtype: int,
    a: int,
    b: Source,
    left: int,
    first_k: int,
    depth: int,
    l0c: int,
    height: int,
    width: int,
) -> tuple[int, int]:
    """Add one K block to L0C, except for its ragged edges. Returns the width and depth done."""
    size, width = ELEMENT_BYTES[dtype], width & -THIN_COLUMNS
    if b.k_is_inner:
        row, blocks = b.address + left * b.row_stride, depth * size >> 5
        row += (first_k * size >> 5) * b.block_stride
        _sweep_along_k(dtype, a, row, b.row_stride, b.block_stride, blocks, width, l0c, height)
        return width, blocks * BLOCK_BYTES // size
    square_k = SQUARE * PER_WORD[dtype]
    for square in range(depth // square_k):
        row = b.address + (first_k + square * square_k) * b.row_stride
        a_lines = a + square * SQUARE * LINE
        _sweep_across_k(
            dtype, a_lines, row, left * size, b.row_stride, b.block_stride, width, l0c, height
        )
    return width, depth & -square_k
