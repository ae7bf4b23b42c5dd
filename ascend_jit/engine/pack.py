"""Fetching a block of A or B: any type, format and transposition becomes one packed layout.

A packed block is a row of strips, each 16 rows of A or 16 columns of B. A strip holds one line of
16 words per K step. Words past the edge of a tile are arbitrary, and never reach C.
"""

from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.fetch import (
    INPUT_TYPES,
    PER_WORD,
    SQUARE,
    address_of,
    along_row,
    turned,
    words_across_k,
)
from ascend_jit.engine.ir import Emitter, Value, primitive
from ascend_jit.engine.job import ELEMENT_BYTES, FLOAT32, LINE, Source
from ascend_jit.engine.memory import copy_bytes, zero_bytes


@primitive
def _spread_row(
    emit: Emitter,
    dtype: Value,
    row: Value,
    first_byte: Value,
    row_stride: Value,
    block_stride: Value,
    strips: Value,
    line: Value,
    strip_bytes: Value,
) -> None:
    """Turn one K step of a source whose rows run across K into one line of each strip."""
    lanes = max(emit.isa.lanes, SQUARE)
    for kind in emit.cases(dtype, INPUT_TYPES):
        size = ELEMENT_BYTES[kind]
        with emit.loop(strips) as strip:
            for column in range(0, FRACTAL, lanes):
                byte = emit.step(emit.add(first_byte, column * size), strip, FRACTAL * size)
                start = along_row(emit, row, byte, block_stride)
                words = words_across_k(emit, kind, start, row_stride, block_stride, lanes)
                emit.store(words, emit.step(line, strip, strip_bytes), 4 * column)


@primitive
def _turn_rows(
    emit: Emitter,
    dtype: Value,
    row: Value,
    rows: Value,
    first_byte: Value,
    row_stride: Value,
    block_stride: Value,
    squares: Value,
    half_line: Value,
) -> None:
    """Turn up to eight rows that run along K into one half of a strip's lines."""
    starts = [
        emit.select(emit.compare(rows, ">", i), emit.step(row, i, row_stride), row)
        for i in range(SQUARE)
    ]
    for kind in emit.cases(dtype, INPUT_TYPES):
        width = 32 if kind == FLOAT32 else 16
        with emit.loop(squares) as square:
            byte = emit.step(first_byte, square, width)
            sources = [along_row(emit, start, byte, block_stride) for start in starts]
            target = emit.step(half_line, square, SQUARE * LINE)
            for step, words in enumerate(turned(emit, kind, sources, width)):
                emit.store(words, target, step * LINE)


@inner
def _pad_edge(source: Source, row: int, rows: int, byte: int, width: int, edge: int) -> None:
    """Copy a partial piece into lines of zeros, so that no load leaves the buffer."""
    zero_bytes(edge, SQUARE * LINE)
    for done in range(0, width, BLOCK_BYTES):
        for i in range(rows):
            start = address_of(source, row + i, byte + done)
            copy_bytes(edge + i * LINE + done, start, min(width - done, BLOCK_BYTES))


@inner
def pack_block(
    dtype: int,
    source: Source,
    first: int,
    extent: int,
    first_k: int,
    depth: int,
    block: int,
    strip_bytes: int,
    edge: int,
) -> None:
    """Pack `extent` rows of A or columns of B from `first`, over `depth` of K from `first_k`."""
    size, step_k = ELEMENT_BYTES[dtype], PER_WORD[dtype]
    row_stride, block_stride = source.row_stride, source.block_stride
    strips = (extent + FRACTAL - 1) // FRACTAL
    if source.k_is_inner:
        squares = depth // (SQUARE * step_k)
        tail_k = squares * SQUARE * step_k
        # Spare rows repeat real ones: left as they were, they might be slow subnormals.
        for half in range(2 * strips):
            top = min(half * SQUARE, extent - 1)
            rows = min(extent - top, SQUARE)
            row = source.address + (first + top) * row_stride
            target = block + half // 2 * strip_bytes + half % 2 * (LINE // 2)
            _turn_rows(dtype, row, rows, first_k * size, row_stride, block_stride, squares, target)
            if tail_k < depth:
                byte, width = (first_k + tail_k) * size, (depth - tail_k) * size
                _pad_edge(source, first + top, rows, byte, width, edge)
                target += squares * SQUARE * LINE
                _turn_rows(dtype, edge, rows, 0, LINE, BLOCK_BYTES, 1, target)
        return
    last_byte = (first + strips * FRACTAL) * size - 1
    line = block
    for k in range(first_k, first_k + depth, step_k):
        rows = min(first_k + depth - k, step_k)
        may_overread = address_of(source, k + rows - 1, last_byte) < source.end
        whole = 0 if rows < step_k else strips if may_overread else extent // FRACTAL
        row = source.address + k * row_stride
        _spread_row(dtype, row, first * size, row_stride, block_stride, whole, line, strip_bytes)
        for strip in range(whole, strips):
            width = min(extent - strip * FRACTAL, FRACTAL) * size
            _pad_edge(source, k, rows, (first + strip * FRACTAL) * size, width, edge)
            _spread_row(dtype, edge, 0, LINE, BLOCK_BYTES, 1, line + strip * strip_bytes, 0)
        line += LINE
