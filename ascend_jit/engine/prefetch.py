"""The other half of the double buffer: loading the next block while the cube works on this one.

The prefetches form a list, each an address and a stride. Every run of the micro-kernel takes
one prefetch and asks for a cache line every few steps, slowly enough never to wait for memory.
"""

from ascend_jit.base.integers import BLOCK_BYTES
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.fetch import address_of
from ascend_jit.engine.job import LINE, Source
from ascend_jit.engine.memory import write_int64

PREFETCH_BYTES = 16
STEPS_PER_LINE = 4


@inner
def source_runs(
    source: Source, size: int, first: int, extent: int, first_k: int, depth: int
) -> tuple[int, int, int, int]:
    """The bytes that `pack_block` reads for a block, as (start, runs, run stride, run bytes)."""
    row, rows, byte, width = first, extent, first_k * size, depth * size
    if not source.k_is_inner:
        row, rows, byte, width = first_k, depth, first * size, extent * size
    start = address_of(source, row, byte)
    if source.block_stride == BLOCK_BYTES:
        return start, rows, source.row_stride, width
    return start, (width + BLOCK_BYTES - 1) >> 5, source.block_stride, rows * BLOCK_BYTES


@inner
def add_prefetches(end: int, limit: int, area: tuple[int, int, int, int], steps: int) -> int:
    """Extend the list that stops at `end` to cover `area`, and return its new end."""
    start, runs, run_stride, run_bytes = area
    lines = max(steps // STEPS_PER_LINE, 1)  # that one prefetch covers
    if run_bytes >= lines * LINE:  # a prefetch goes along one run
        stride, run_step, byte_step = LINE, 1, lines * LINE
    else:  # it takes one line from each of several
        stride, run_step, byte_step = run_stride, lines, LINE
    run = 0
    while run < runs:
        byte = 0
        while byte < run_bytes + (start & (LINE - 1)) and end < limit:
            write_int64(end, start + run * run_stride + byte)
            write_int64(end + 8, stride)
            end += PREFETCH_BYTES
            byte += byte_step
        run += run_step
    return end


@inner
def close_prefetches(end: int) -> None:
    """End the list with a prefetch that loads nothing new."""
    write_int64(end, end)
    write_int64(end + 8, 0)
