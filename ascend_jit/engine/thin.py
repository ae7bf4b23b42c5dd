"""MMAD for tiles of up to 16 rows, straight from B in global memory.

Such a tile uses each value of B too few times to repay packing it. The sums run in the same order
as in `mmad`, so the two give the same bits.
"""

from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.fetch import INPUT_TYPES, PER_WORD, SQUARE, along_row, turned, words_across_k
from ascend_jit.engine.ir import F32, I32, Emitter, Value, primitive, vector
from ascend_jit.engine.job import ELEMENT_BYTES, INT8, LINE, THIN_COLUMNS, Source
from ascend_jit.engine.memory import copy_bytes
from ascend_jit.engine.mmad import multiply_add

_ROWS_AHEAD = 16  # how far prefetching leads
_CHAINS = 4  # independent sums that hide the latency of a multiply-add


def _accumulate(
    emit: Emitter, dtype: int, b: list[list[Value]], a: list[Value], c: Value, height: Value
) -> None:
    """Add some K steps onto each row. `a` has their addresses, and `b` their words by strip."""
    word, lanes = I32 if dtype == INT8 else F32, b[0][0].type.count
    together = _CHAINS // len(b)
    grouped = emit.and_(height, -together)

    def add_to_rows(top: Value, rows: int) -> None:
        lines = emit.step(c, top, LINE)
        places = [(row, side) for row in range(rows) for side in range(len(b))]
        totals = [
            emit.load(vector(word, lanes), lines, (s * FRACTAL + r) * LINE) for r, s in places
        ]
        for step, a_words in enumerate(a):
            for i, (row, side) in enumerate(places):
                a_word = emit.splat(emit.load(word, emit.step(a_words, top, 4), 4 * row), lanes)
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
            a_lines = [emit.add(a, step * LINE) for step in range(SQUARE)]
            _accumulate(emit, kind, b, a_lines, _column_of(emit, l0c, column), height)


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
    staging: Value,
) -> None:
    """A register's columns at a time over the whole depth, from stored rows that run along K.

    Runs of the rows are first copied together: at a power-of-two pitch they overfill a cache set.
    """
    lanes = max(emit.isa.lanes, SQUARE)
    a_stride = emit.mul(height, 4)
    block_bytes, runs = lanes * BLOCK_BYTES, emit.udiv(emit.add(blocks, lanes - 1), lanes)
    offsets = [(i % SQUARE * (lanes // SQUARE) + i // SQUARE) * BLOCK_BYTES for i in range(lanes)]
    with emit.loop(emit.udiv(width, lanes)) as index, emit.loop(runs) as run:
        column, first = emit.mul(index, lanes), emit.mul(run, lanes)
        corner = emit.step(emit.step(row, column, row_stride), first, block_stride)
        count = emit.sub(blocks, first)
        count = emit.select(emit.compare(count, ">", lanes), lanes, count)
        for top in range(0, lanes, 4):
            with emit.loop(count) as block:
                source = emit.step(corner, block, block_stride)
                for i in range(top, top + 4):
                    data = emit.load(vector(I32, SQUARE), emit.step(source, i, row_stride))
                    emit.store(data, emit.step(staging, block, block_bytes), offsets[i])
        for kind in emit.cases(dtype, INPUT_TYPES):
            with emit.loop(count) as block:
                ahead = emit.step(corner, emit.add(block, _ROWS_AHEAD), row_stride)
                ahead = emit.step(ahead, emit.and_(block, 1), block_stride)
                for i in range(0, lanes, 2):
                    emit.prefetch(emit.step(ahead, i, block_stride))
                staged = emit.step(staging, block, block_bytes)
                b = turned(emit, kind, [emit.add(staged, at) for at in offsets], BLOCK_BYTES)
                start = emit.step(a, emit.mul(emit.add(first, block), len(b)), a_stride)
                a_lines = [emit.step(start, step, a_stride) for step in range(len(b))]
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
    staging: int,
) -> tuple[int, int]:
    """Add one K block to L0C, except for its ragged edges. Returns the width and depth done."""
    size, width = ELEMENT_BYTES[dtype], width & -THIN_COLUMNS
    if b.k_is_inner:
        row, blocks = b.address + left * b.row_stride, depth * size >> 5
        row += (first_k * size >> 5) * b.block_stride
        # Without its spare rows, a low A stays in the first-level cache.
        dense_a = staging + FRACTAL * FRACTAL * BLOCK_BYTES
        for step in range(depth // PER_WORD[dtype] if width else 0):
            copy_bytes(dense_a + 4 * height * step, a + step * LINE, LINE)
        _sweep_along_k(
            dtype, dense_a, row, b.row_stride, b.block_stride, blocks, width, l0c, height, staging
        )
        return width, blocks * BLOCK_BYTES // size
    square_k = SQUARE * PER_WORD[dtype]
    for square in range(depth // square_k):
        row = b.address + (first_k + square * square_k) * b.row_stride
        a_lines = a + square * SQUARE * LINE
        _sweep_across_k(
            dtype, a_lines, row, left * size, b.row_stride, b.block_stride, width, l0c, height
        )
    return width, depth & -square_k
