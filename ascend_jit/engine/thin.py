"""MMAD for tiles of a few rows, straight from B in global memory.

Such a tile uses each value of B too few times to repay packing it. The sums run in the same order
as in `mmad`, so the two give the same bits.
"""

from ascend_jit.base.integers import FRACTAL
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.fetch import (
    INPUT_TYPES,
    PER_WORD,
    SQUARE,
    address_of,
    along_row,
    turned_square,
    words_across_k,
)
from ascend_jit.engine.ir import F32, I32, Emitter, Value, primitive, vector
from ascend_jit.engine.job import ELEMENT_BYTES, FLOAT32, INT8, LINE, Source
from ascend_jit.engine.mmad import multiply_add

_ROWS_AHEAD = 16  # how far prefetching leads
_LAG = 8  # squares between a strip's halves: 16 rows at a power-of-two pitch overfill a cache set


def _accumulate(
    emit: Emitter, dtype: int, square: list[Value], a: Value, c: Value, height: Value
) -> None:
    """Add eight K steps onto eight columns of each row."""
    word = I32 if dtype == INT8 else F32
    with emit.loop(height) as row:
        a_words, line = emit.step(a, row, 4), emit.step(c, row, LINE)
        total = emit.load(vector(word, SQUARE), line)
        for step, b_words in enumerate(square):
            a_word = emit.splat(emit.load(word, a_words, step * LINE), SQUARE)
            total = multiply_add(
                emit, dtype, total, a_word, emit.lanewise("bitcast", b_words, word)
            )
        emit.store(total, line)


def _prefetch_share(
    emit: Emitter, corner: Value, row_stride: Value, index: Value, rows: int, width: int
) -> None:
    """Prefetch for a piece of `rows` by `width` bytes. Pieces in one cache line take turns."""
    share = rows * width // LINE
    turn = emit.and_(emit.mul(index, share), rows - 1)
    for i in range(share):
        emit.prefetch(emit.step(corner, emit.add(turn, _ROWS_AHEAD + i), row_stride))


@primitive
def _sweep_across_k(
    emit: Emitter,
    dtype: Value,
    a: Value,
    row: Value,
    first_byte: Value,
    row_stride: Value,
    block_stride: Value,
    strips: Value,
    l0c: Value,
    height: Value,
) -> None:
    """Eight K steps over the whole width, from stored rows that each have one K."""
    for kind in emit.cases(dtype, INPUT_TYPES):
        size, rows = ELEMENT_BYTES[kind], SQUARE * PER_WORD[kind]
        with emit.loop(emit.mul(strips, 2)) as half:
            byte = emit.step(first_byte, half, SQUARE * size)
            corner = along_row(emit, row, byte, block_stride)
            _prefetch_share(emit, corner, row_stride, half, rows, SQUARE * size)
            sources = [emit.step(corner, i, row_stride) for i in range(0, rows, rows // SQUARE)]
            square = [words_across_k(emit, kind, source, row_stride) for source in sources]
            c = emit.step(
                emit.step(l0c, emit.lshr(half, 1), FRACTAL * LINE), emit.and_(half, 1), 32
            )
            _accumulate(emit, kind, square, a, c, height)


@primitive
def _sweep_along_k(
    emit: Emitter,
    dtype: Value,
    a: Value,
    row: Value,
    first_byte: Value,
    row_stride: Value,
    block_stride: Value,
    squares: Value,
    c: Value,
    height: Value,
) -> None:
    """One strip over the whole depth, from stored rows that run along K."""
    for kind in emit.cases(dtype, INPUT_TYPES):
        square_bytes = 32 if kind == FLOAT32 else 16
        with emit.loop(emit.mul(emit.add(squares, _LAG), 2)) as index:
            # The strip's two halves alternate, so that their chains of sums overlap.
            half = emit.and_(index, 1)
            square = emit.step(emit.lshr(index, 1), half, -_LAG)
            with emit.builder.if_then(
                emit.builder.icmp_unsigned("<", square, squares), likely=True
            ):
                byte = emit.step(first_byte, square, square_bytes)
                top = emit.step(row, emit.mul(half, SQUARE), row_stride)
                corner = along_row(emit, top, byte, block_stride)
                _prefetch_share(emit, corner, row_stride, square, SQUARE, square_bytes)
                words = turned_square(
                    emit, kind, [emit.step(corner, i, row_stride) for i in range(SQUARE)]
                )
                a_lines = emit.step(a, square, SQUARE * LINE)
                _accumulate(emit, kind, words, a_lines, emit.step(c, half, LINE // 2), height)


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
) -> bool:
    """Add one K block to L0C. Returns False, having done nothing, if the block has ragged edges."""
    size, square_k = ELEMENT_BYTES[dtype], SQUARE * PER_WORD[dtype]
    squares, strips = depth // square_k, (width + FRACTAL - 1) // FRACTAL
    right, end_k = left + strips * FRACTAL, first_k + depth
    rows, columns = (right, end_k) if b.k_is_inner else (end_k, right)
    if squares * square_k < depth or address_of(b, rows - 1, columns * size - 1) >= b.end:
        return False
    if b.k_is_inner:
        for strip in range(strips):
            row, c = (
                b.address + (left + strip * FRACTAL) * b.row_stride,
                l0c + strip * FRACTAL * LINE,
            )
            _sweep_along_k(
                dtype, a, row, first_k * size, b.row_stride, b.block_stride, squares, c, height
            )
    else:
        for square in range(squares):
            row, a_lines = (
                b.address + (first_k + square * square_k) * b.row_stride,
                a + square * SQUARE * LINE,
            )
            _sweep_across_k(
                dtype, a_lines, row, left * size, b.row_stride, b.block_stride, strips, l0c, height
            )
    return True
