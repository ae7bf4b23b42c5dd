"""The block loop that computes one tile, and the loop in which a host thread claims tiles."""

from typing import NamedTuple

from ascend_jit.base.integers import FRACTAL
from ascend_jit.engine.accumulator import carry, may_overflow, start_from_bias
from ascend_jit.engine.compiler import entry_point, inner
from ascend_jit.engine.fetch import PER_WORD
from ascend_jit.engine.fixpipe import write_tile
from ascend_jit.engine.job import (
    EDGE,
    ELEMENT_BYTES,
    EXPANDED,
    FROM_INT4,
    HF32_EVEN,
    INT8,
    KEPT_TAGS,
    L0C,
    OWN_TASK,
    PREFETCHES,
    TAGS,
    WIDE_SUMS,
    Board,
    Pairing,
    Source,
    Staging,
    Task,
)
from ascend_jit.engine.memory import (
    atomic_add,
    atomic_or,
    atomic_read,
    copy_bytes,
    offset_of,
    read_int64,
    size_of,
    viewer,
    write_int64,
    zero_bytes,
)
from ascend_jit.engine.mmad import mmad
from ascend_jit.engine.narrow_inputs import expand_int4, round_to_hf32
from ascend_jit.engine.pack import pack_block
from ascend_jit.engine.prefetch import PREFETCH_BYTES, add_prefetches, close_prefetches, source_runs
from ascend_jit.engine.quantise import quantise_tile
from ascend_jit.engine.thin import thin_mmad
from ascend_jit.schedule import slots, walk
from ascend_jit.schedule.slots import STREAMED

tile_at = inner(walk.tile_at)
resident_slot = inner(slots.resident_slot)
ping_pong_slot = inner(slots.ping_pong_slot)

_board_at, _task_at = viewer(Board), viewer(Task)
_BOARD_BYTES, _TASK_BYTES = size_of(Board), size_of(Task)
_NEXT_TILE, _WORK_DONE, _NOTICED, _STOP = (
    offset_of(Board, name) for name in ("next_tile", "work_done", "noticed", "stop")
)
_A, _B, _BIAS, _C = (
    offset_of(Task, f"job.{path}")
    for path in ("product.a.address", "product.b.address", "product.bias_address", "c.address")
)
_ROW_STRIDE, _BLOCK_STRIDE = (
    offset_of(Task, f"job.c.{name}") for name in ("row_stride", "block_stride")
)


class Panel(NamedTuple):
    """One tile's rows of A or columns of B, over all of K."""

    first: int
    extent: int
    address: int  # of its packed blocks, or of the double buffer that they stream through
    block_bytes: int
    is_resident: bool
    is_packed: bool  # by an earlier tile


@inner
def _open_panel(
    staging: Staging, index: int, base: int, share: int, k_blocks: int, scratch: int
) -> Panel:
    first, block_bytes = index * base, staging.block_bytes
    extent = min(base, share - first)
    slot = resident_slot(index, staging.period, staging.slots)
    if slot == STREAMED:
        return Panel(first, extent, scratch + staging.ping_pong, block_bytes, False, False)
    tag = scratch + staging.tags + 8 * slot
    is_packed = read_int64(tag) == index + 1
    write_int64(tag, index + 1)
    address = scratch + staging.panels + slot * k_blocks * block_bytes
    return Panel(first, extent, address, block_bytes, True, is_packed)


@inner
def _block_address(panel: Panel, k_block: int) -> int:
    slot = k_block if panel.is_resident else ping_pong_slot(k_block)
    return panel.address + slot * panel.block_bytes


@inner
def _order_block(
    task: Task, source: Source, panel: Panel, k_block: int, end: int, limit: int
) -> int:
    """Add the prefetches that bring one of a panel's blocks into the cache."""
    product, k_step = task.job.product, task.plan.k_step
    steps = k_step // PER_WORD[product.dtype]
    if not panel.is_packed and product.conversion != FROM_INT4:
        size, first_k = ELEMENT_BYTES[product.dtype], k_block * k_step
        area = source_runs(source, size, panel.first, panel.extent, first_k, k_step)
        end = add_prefetches(end, limit, area, steps)
    if panel.is_resident:
        area = (_block_address(panel, k_block), 1, 0, panel.block_bytes)
        end = add_prefetches(end, limit, area, steps)
    return end


@inner
def _fetch(
    task: Task, source: Source, panel: Panel, k_block: int, depth: int, scratch: int
) -> None:
    """Bring one of a panel's blocks from global memory into its slot."""
    product, plan = task.job.product, task.plan
    first, first_k, block = panel.first, k_block * plan.k_step, _block_address(panel, k_block)
    if product.conversion == FROM_INT4:
        source = expand_int4(source, first, panel.extent, first_k, depth, scratch + EXPANDED)
        first = first_k = 0
    pack_block(
        product.dtype,
        source,
        first,
        panel.extent,
        first_k,
        depth,
        block,
        plan.strip_bytes,
        scratch + EDGE,
    )
    if product.conversion >= HF32_EVEN:
        round_to_hf32(product.conversion, block, panel.block_bytes)


@inner
def _aim_at_slot(own: int, step: int, lines: int, width: int) -> None:
    """Point the thread's own copy of a task at the slot in which this tile is packed."""
    c = _task_at(own).job.c
    write_int64(own + _C, c.address + step * c.slot_bytes)
    if c.is_nz:
        write_int64(own + _BLOCK_STRIDE, lines * c.row_stride)
    else:
        write_int64(own + _ROW_STRIDE, width * ELEMENT_BYTES[c.dtype])


@inner
def _run_tile(task: Task, step: int, board: int, scratch: int) -> None:
    """Start L0C from the bias, add the K blocks in order, and write the result out."""
    product, plan = task.job.product, task.plan
    dtype, base_m, base_n = product.dtype, product.base_m, product.base_n
    m_tiles, n_tiles = (product.m + base_m - 1) // base_m, (product.n + base_n - 1) // base_n
    k_blocks = (product.k + plan.k_step - 1) // plan.k_step
    i, j = tile_at(step, m_tiles, n_tiles, product.order, product.group)
    a = _open_panel(plan.a, i, base_m, product.m, k_blocks, scratch)
    b = _open_panel(plan.b, j, base_n, product.n, k_blocks, scratch)
    top, height, left, width = a.first, a.extent, b.first, b.extent
    lines = (height + FRACTAL - 1) // FRACTAL * FRACTAL
    l0c, wide_sums, edge = scratch + L0C, scratch + WIDE_SUMS, scratch + EDGE
    prefetches, prefetch_limit, strip_bytes = (
        scratch + PREFETCHES,
        l0c - PREFETCH_BYTES,
        plan.strip_bytes,
    )

    start_from_bias(product, left, width, l0c, lines, edge)
    is_wide = dtype == INT8 and may_overflow(product, left, width)
    if is_wide:
        zero_bytes(wide_sums, 8 * height * width)

    for turn in range(k_blocks):
        k_block = (turn + product.first_k // plan.k_step) % k_blocks
        if atomic_read(board + _STOP):
            return
        if is_wide:
            carry(l0c, lines, height, width, wide_sums, is_last=0)
        first_k = k_block * plan.k_step
        depth = min(plan.k_step, product.k - first_k)
        a_block, b_block = _block_address(a, k_block), _block_address(b, k_block)
        if not a.is_packed:
            _fetch(task, product.a, a, k_block, depth, scratch)
        if plan.is_thin and thin_mmad(
            dtype, a_block, product.b, left, first_k, depth, l0c, height, width
        ):
            continue
        if not b.is_packed:
            _fetch(task, product.b, b, k_block, depth, scratch)
        end = prefetches
        if k_block + 1 < k_blocks:
            end = _order_block(task, product.a, a, k_block + 1, end, prefetch_limit)
            end = _order_block(task, product.b, b, k_block + 1, end, prefetch_limit)
        close_prefetches(end)
        steps = (depth + PER_WORD[dtype] - 1) // PER_WORD[dtype]
        mmad(dtype, a_block, b_block, l0c, height, width, steps, strip_bytes, prefetches, end)

    noticed = carry(l0c, lines, height, width, wide_sums, is_last=1) if is_wide else 0
    if product.quant_address:
        quantise_tile(product, task.job.c.dtype, left, height, width, l0c, lines, edge)
    if task.job.c.slot_bytes:
        _aim_at_slot(scratch + OWN_TASK, step, lines, width)
        top = left = 0
    noticed |= write_tile(task.job.c, top, left, height, width, l0c, lines, edge)
    if noticed:
        atomic_or(board + _NOTICED, noticed)
    atomic_add(board + _WORK_DONE, height * width * product.k)


@inner
def _move_on(field: int, pairing: Pairing, index: int) -> None:
    matrix = index % pairing.modulus + index // pairing.divisor
    write_int64(field, read_int64(field) + matrix * pairing.step)


@inner
def _stage_product(task_address: int, index: int, scratch: int) -> None:
    """Make the thread's own copy of a task, with the addresses of its product `index`."""
    task, own = _task_at(task_address), scratch + OWN_TASK
    copy_bytes(own, task_address, _TASK_BYTES)
    _move_on(own + _A, task.job.batch.a, index)
    _move_on(own + _B, task.job.batch.b, index)
    _move_on(own + _C, task.job.batch.c, index)
    if task.job.product.bias_address:
        _move_on(own + _BIAS, task.job.batch.bias, index)


@entry_point
def run_tiles(board: int, scratch: int) -> int:
    """Compute tiles of the round at `board`, as every thread does, until none is left to claim."""
    tiles, threads = _board_at(board).tiles, _board_at(board).threads
    task_address = board + _BOARD_BYTES
    staged = (-1, 0)  # the product whose panels are in the scratch
    zero_bytes(scratch + KEPT_TAGS, TAGS - KEPT_TAGS if tiles else 0)
    while True:
        # Long runs first, to reuse packed panels; short ones last, to finish together.
        count = max((tiles - atomic_read(board + _NEXT_TILE)) // (2 * threads), 1)
        first = atomic_add(board + _NEXT_TILE, count)
        for tile in range(first, first + count):
            if tile >= tiles or atomic_read(board + _STOP):
                return 0
            while tile >= _task_at(task_address).end_tile:
                task_address += _TASK_BYTES
            task = _task_at(task_address)
            p = task.job.product
            walk_length = ((p.m + p.base_m - 1) // p.base_m) * ((p.n + p.base_n - 1) // p.base_n)
            step = task.job.end_step - (task.end_tile - tile)
            index = step // walk_length
            if (task.product_id, index) != staged:
                zero_bytes(scratch + TAGS, task.plan.tag_bytes)
                staged = task.product_id, index
            _stage_product(task_address, index, scratch)
            _run_tile(_task_at(scratch + OWN_TASK), step % walk_length, board, scratch)
