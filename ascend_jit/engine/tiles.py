"""The block loop that computes one tile, and the loop in which a host thread claims tiles."""

from collections.abc import Callable
from typing import Any

import numba

from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL
from ascend_jit.engine import memory
from ascend_jit.engine.accumulator import carry, may_overflow, start_from_bias
from ascend_jit.engine.compiler import entry_point, inner
from ascend_jit.engine.fetch import PER_WORD
from ascend_jit.engine.fixpipe import write_tile
from ascend_jit.engine.job import (
    AS_STORED,
    EDGE,
    ELEMENT_BYTES,
    FROM_INT4,
    HF32_EVEN,
    INT8,
    L0C,
    LINE,
    OWN_JOB,
    PING_PONG,
    PING_PONG_BYTES,
    PREFETCHES,
    SIDE_BYTES,
    SIDES,
    STAGING,
    WIDE_SUMS,
    Board,
    Job,
    Pairing,
    Product,
    Source,
    Task,
)
from ascend_jit.engine.memory import atomic_add, atomic_or, atomic_read, offset_of, size_of, viewer
from ascend_jit.engine.mmad import mmad
from ascend_jit.engine.narrow_inputs import expand_int4, round_to_hf32
from ascend_jit.engine.pack import pack_block
from ascend_jit.engine.panels import Panel, open_panel
from ascend_jit.engine.prefetch import PREFETCH_BYTES, add_prefetches, close_prefetches
from ascend_jit.engine.quantise import quantise_tile
from ascend_jit.engine.thin import thin_mmad
from ascend_jit.schedule import slots, walk

tile_at = inner(walk.tile_at)
step_at = inner(slots.step_at)
ping_pong_slot = inner(slots.ping_pong_slot)

# Numba compiles a function's callees again with it, so the block loop joins its caller.
_inlined: Callable[[Callable[..., None]], Callable[..., None]] = numba.njit(inline="always")

_board_at, _task_at, _job_at = viewer(Board), viewer(Task), viewer(Job)
_BOARD_BYTES, _TASK_BYTES, _JOB_BYTES = size_of(Board), size_of(Task), size_of(Job)
_NEXT_TILE, _WORK_DONE, _NOTICED, _STOP = (
    offset_of(Board, name) for name in ("next_tile", "work_done", "noticed", "stop")
)
# K steps in a pass. Shorter ones spend their time starting and stopping; longer ones leave L1.
_STEPS = 128
_THIN_STEPS = 4096  # a thin tile's time goes to reading B, in long runs unless NZ cuts them
_THIN_ROWS = 8  # up to here, reading B in place beats packing it even once for many tiles


@inner
def _block_address(panel: Panel, k_block: int, ping_pong: int) -> int:
    if panel.address:
        return panel.address + k_block * panel.block_bytes
    return ping_pong + ping_pong_slot(k_block) * panel.block_bytes


@inner
def _fetch(
    product: Product, source: Source, panel: Panel, ks: range, block: int, stride: int, scratch: int
) -> None:
    """Bring a range of a panel's K from global memory into a block, with strips `stride` apart."""
    first, extent, first_k, depth = panel.first, panel.extent, ks.start, ks.stop - ks.start
    if product.conversion == FROM_INT4:
        source = expand_int4(source, first, extent, first_k, depth, scratch + STAGING)
        first = first_k = 0
    pack_block(product.dtype, source, first, extent, first_k, depth, block, stride, scratch + EDGE)
    if product.conversion >= HF32_EVEN:
        round_to_hf32(product.conversion, block, panel.block_bytes)


@inner
def _offset(pairing: Pairing, index: int) -> int:
    return (index % pairing.modulus + index // pairing.divisor) * pairing.step


@inner
def _place(task_address: int, index: int, own: int) -> Job:
    """Make the thread's own copy of a task's job, with the addresses of its product `index`."""
    memory.copy_bytes(own, task_address, _JOB_BYTES)
    task = _task_at(task_address)
    job: Any = _job_at(own)
    product, batch = job.product, job.batch
    product.a.address, product.a.end = task.a + _offset(batch.a, index), task.a + product.a.end
    product.b.address, product.b.end = task.b + _offset(batch.b, index), task.b + product.b.end
    product.quant_address, job.c.address = task.quant, task.c + _offset(batch.c, index)
    if product.earlier_sums:
        product.earlier_sums = task.bias
    elif task.bias:
        product.bias_address = task.bias + _offset(batch.bias, index)
    return _job_at(own)


@_inlined
def _run_tile(task_address: int, tile: int, board: int, scratch: int) -> None:
    """Start L0C from the bias, add the K blocks in order, and write the result out."""
    task = _task_at(task_address)
    p = task.job.product
    dtype, per_word = p.dtype, PER_WORD[p.dtype]
    m_tiles, n_tiles = (p.m + p.base_m - 1) // p.base_m, (p.n + p.base_n - 1) // p.base_n
    step = task.first_step + task.job.end_step - (task.end_tile - tile)
    index, step = step // (m_tiles * n_tiles), step % (m_tiles * n_tiles)
    job = _place(task_address, index, scratch + OWN_JOB)
    p, grid = job.product, (m_tiles, n_tiles, p.order, p.group)
    i, j = tile_at(step, *grid)
    top, left = i * p.base_m, j * p.base_n
    height, width = min(p.base_m, p.m - top), min(p.base_n, p.n - left)

    # A panel lasts until the last job with its operand, or in a lone product until its last tile.
    last_a = _task_at(board + _BOARD_BYTES + task.last_a * _TASK_BYTES)
    last_b = _task_at(board + _BOARD_BYTES + task.last_b * _TASK_BYTES)
    a_until, b_until = last_a.end_tile - 1, last_b.end_tile - 1
    if last_a.b == task.b:
        a_until = min(a_until, tile - step + step_at(i, n_tiles - 1, *grid))
    if last_b.a == task.a:
        b_until = min(b_until, tile - step + step_at(m_tiles - 1, j, *grid))
    is_thin = p.conversion == AS_STORED and p.m <= (_THIN_ROWS if b_until > tile else FRACTAL)

    is_deep = is_thin and not (p.b.k_is_inner and p.b.block_stride != BLOCK_BYTES)
    wanted_k = (_THIN_STEPS if is_deep else _STEPS) * per_word
    k_step = p.base_k if p.first_k else wanted_k // p.base_k * p.base_k  # K starts on a whole pass
    k_step = min(k_step if k_step else wanted_k, (p.k + FRACTAL - 1) & -FRACTAL)
    k_blocks = (p.k + k_step - 1) // k_step
    # The spare line keeps the strips of a block from competing for the same cache sets.
    strip_bytes, room = (k_step // per_word + 1) * LINE, _board_at(board).room
    side = scratch + SIDES
    a = open_panel(p, p.a, side, top, height, k_step, strip_bytes, tile, a_until, scratch, room)
    b = Panel(left, width, 0, 0, False)
    if not is_thin:
        side += SIDE_BYTES
        b = open_panel(p, p.b, side, left, width, k_step, strip_bytes, tile, b_until, scratch, room)

    lines = (height + FRACTAL - 1) & -FRACTAL
    l0c, wide_sums, edge = scratch + L0C, scratch + WIDE_SUMS, scratch + EDGE
    prefetches, limit = scratch + PREFETCHES, l0c - PREFETCH_BYTES
    start_from_bias(p, left, width, l0c, lines, edge)
    is_wide = dtype == INT8 and may_overflow(p, left, width)
    if is_wide:
        memory.zero_bytes(wide_sums, 8 * height * width)

    for turn in range(k_blocks):
        k_block = (turn + p.first_k // k_step) % k_blocks
        if atomic_read(board + _STOP):
            return
        if is_wide:
            carry(l0c, lines, height, width, wide_sums, is_last=0)
        first_k = k_block * k_step
        depth = min(k_step, p.k - first_k)
        a_block = _block_address(a, k_block, scratch + PING_PONG)
        b_block = _block_address(b, k_block, scratch + PING_PONG + PING_PONG_BYTES)
        if not a.is_packed:
            _fetch(p, p.a, a, range(first_k, first_k + depth), a_block, strip_bytes, scratch)
        end, thin_width, thin_depth = prefetches, 0, depth
        if is_thin:
            done = thin_mmad(p, a_block, left, first_k, depth, height, width, scratch)
            thin_width, thin_depth = done
        elif k_block + 1 < k_blocks:
            end = add_prefetches(p, p.a, a, k_block + 1, k_step, end, limit)
            end = add_prefetches(p, p.b, b, k_block + 1, k_step, end, limit)
        close_prefetches(end)
        # B is packed: all of it, or the right and the bottom edge that a thin tile has left.
        for column, columns, k, stride in (
            (thin_width, width - thin_width, 0, strip_bytes),
            (0, thin_width, thin_depth, (FRACTAL + 1) * LINE),
        ):
            if columns == 0 or k == depth:
                continue
            if not b.is_packed:
                part = Panel(left + column, columns, 0, b.block_bytes, False)
                _fetch(p, p.b, part, range(first_k + k, first_k + depth), b_block, stride, scratch)
            a_lines, sums = a_block + k // per_word * LINE, l0c + 4 * column * lines
            steps = (depth - k + per_word - 1) // per_word
            mmad(dtype, a_lines, b_block, sums, height, columns, steps, stride, prefetches, end)

    noticed = carry(l0c, lines, height, width, wide_sums, is_last=1) if is_wide else 0
    c: Any = job.c
    if p.quant_address:
        quantise_tile(p, c.dtype, left, height, width, l0c, lines, edge)
    if c.slot_bytes:
        c.address += step * c.slot_bytes
        if c.is_nz:
            c.block_stride = lines * c.row_stride
        else:
            c.row_stride = width * ELEMENT_BYTES[c.dtype]
        top = left = 0
    noticed |= write_tile(c, top, left, height, width, l0c, lines, edge)
    if noticed:
        atomic_or(board + _NOTICED, noticed)
    atomic_add(board + _WORK_DONE, height * width * p.k)


@entry_point
def run_tiles(board: int, scratch: int) -> int:
    """Compute tiles of the round at `board`, as every thread does, until none is left to claim."""
    tiles, threads = _board_at(board).tiles, _board_at(board).threads
    task_address = board + _BOARD_BYTES
    memory.zero_bytes(scratch + SIDES, 2 * SIDE_BYTES)
    while True:
        # Long runs first, to reuse packed panels; short ones last, to finish together.
        count = max((tiles - atomic_read(board + _NEXT_TILE)) // (2 * threads), 1)
        first = atomic_add(board + _NEXT_TILE, count)
        for tile in range(first, first + count):
            if tile >= tiles or atomic_read(board + _STOP):
                return 0
            while tile >= _task_at(task_address).end_tile:
                task_address += _TASK_BYTES
            _run_tile(task_address, tile, board, scratch)


@entry_point
def linger(bell: int, sched_yield: int, turns: int) -> int:
    """Wait for a while until the word at `bell` is set, giving way to any other thread."""
    for _ in range(turns):
        if atomic_read(bell):
            break
        memory.call_routine(sched_yield, bell, bell, bell, bell)  # it takes no arguments
    return 0
