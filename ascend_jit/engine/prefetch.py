"""The other half of the double buffer: loading the next block while the cube works on this one.

The prefetches form a list, each an address and a stride. Every run of the micro-kernel takes
one prefetch and asks for a cache line every few steps, slowly enough never to wait for memory.
"""

from ascend_jit.base.integers import BLOCK_BYTES
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.fetch import PER_WORD, address_of
from ascend_jit.engine.job import ELEMENT_BYTES, FROM_INT4, LINE, Product, Source
from ascend_jit.engine.memory import write_int64
from ascend_jit.engine.panels import Panel

PREFETCH_BYTES = 16
STEPS_PER_LINE = 4


@inner
def _add_runs(
    end: int, limit: int, steps: int, start: int, runs: int, run_stride: int, run_bytes: int
) -> int:
    """Extend the list that stops at `end` to cover some runs of bytes, and return its new end."""
    lines = max(steps // STEPS_PER_LINE, 1)  # that one prefetch covers
    if run_bytes >= lines * LINE:  # a prefetch goes along one run
        stride, run_step, byte_step = LINE, 1, lines * LINE
    else:  # it takes one line from each of several
        stride, run_step, byte_step = run_stride, lines, LINE
    for run in range(0, runs, run_step):
        for byte in range(0, run_bytes + (start & (LINE - 1)), byte_step):
            if end >= limit:
                return end
            write_int64(end, start + run * run_stride + byte)
            write_int64(end + 8, stride)
            end += PREFETCH_BYTES
    return end


@inner
def add_prefetches(
    product: Product, source: Source, panel: Panel, k_block: int, k_step: int, end: int, limit: int
) -> int:
    """Extend the list to cover what a panel's block is packed from, and where it is kept."""
    steps, size = k_step // PER_WORD[product.dtype], ELEMENT_BYTES[product.dtype]
    if not panel.is_packed and product.conversion != FROM_INT4:
        row, rows, byte, width = panel.first, panel.extent, k_block * k_step * size, k_step * size
        if not source.k_is_inner:
            row, rows, byte, width = k_block * k_step, k_step, row * size, rows * size
        runs = rows, source.row_stride, width
        if source.block_stride != BLOCK_BYTES:
            runs = (width + BLOCK_BYTES - 1) >> 5, source.block_stride, rows * BLOCK_BYTES
        end = _add_runs(end, limit, steps, address_of(source, row, byte), *runs)
    kept, blocks = panel.address + k_block * panel.block_bytes, int(panel.address != 0)
    return _add_runs(end, limit, steps, kept, blocks, panel.block_bytes, panel.block_bytes)


@inner
def close_prefetches(end: int) -> None:
    """End the list with a prefetch that loads nothing new."""
    write_int64(end, end)
    write_int64(end + 8, 0)
