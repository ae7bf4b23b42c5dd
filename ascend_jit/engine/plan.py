"""Preparing jobs, and laying a round of them out for the threads."""

import struct
from array import array
from collections.abc import Sequence
from typing import NamedTuple

from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, ceil_div, round_up
from ascend_jit.engine.job import (
    ELEMENT_BYTES,
    L0C_BYTES,
    LINE,
    THIN_COLUMNS,
    Batch,
    Board,
    Job,
    Product,
    Task,
    layout_of,
)
from ascend_jit.schedule.walk import ORDER_M

SCRATCH_LIMIT = 128 * 2**20  # per thread, whatever the shape
PANEL_BYTES = 112 * 2**20  # panels beyond this are packed again at every use
_WORTH_JOINING = 2**16  # elements of B in a short job
_SHORT, _TALL = 64, 128  # the most rows of a job that is worth stacking, and of a stack's tiles
# A tile's columns, by whether B is transposed and is NZ: wide where memory runs along N.
_WIDEST = {(False, False): 2048, (True, False): 256, (False, True): 64, (True, True): 2048}
_pack_job = struct.Struct(f"{layout_of(Job).itemsize // 8}q").pack
_pack_place = struct.Struct(f"{len(Task._fields) - 1}q").pack
_NO_BATCH = Batch()


class PreparedJob(NamedTuple):
    """A job with blank addresses, ready to run on any operands."""

    job: Job
    work: int  # multiply-adds, as `work_of` counts them
    record: bytes  # the job as the engine reads it
    may_join: bool  # whether it is a whole short product, whose tiles the engine may cut anew


PlacedJob = tuple[PreparedJob, int, int, int, int, int, int]  # a, b, bias, quant, c, first_step


def work_of(product: Product) -> int:
    """A product's cost in multiply-adds. Thin ones cost as much as a whole fractal."""
    m, n = product.m, product.n
    return (m if m > FRACTAL else FRACTAL) * (n if n > FRACTAL else FRACTAL) * product.k


def tile_count(product: Product) -> int:
    return ceil_div(product.m, product.base_m) * ceil_div(product.n, product.base_n)


def prepare(job: Job) -> PreparedJob:
    """Plan a job whose addresses and first step are 0, and whose `earlier_sums` is 1 or 0."""
    p, c, _, steps, batch = job
    assert 4 * p.base_m * p.base_n <= L0C_BYTES, "the tiling rules keep a tile within L0C"
    a, b, bias, results = batch
    record = _pack_job(*p[:11], *p.a, *p.b, *p[13:], *c, 0, steps, *a, *b, *bias, *results)
    tiles = tile_count(p)
    may_join = p.m <= _SHORT and p.n * p.k >= _WORTH_JOINING and steps == tiles
    may_join &= not (p.conversion or p.earlier_sums or c.slot_bytes) and batch == _NO_BATCH
    return PreparedJob(job, work_of(p) * steps // tiles, record, may_join)


def lay_out(jobs: Sequence[PlacedJob], work: int, threads: int) -> "array[int]":
    """A round's board, followed by its tasks."""
    if any(job[0].may_join for job in jobs):
        jobs = _with_wide_tiles(_with_tall_tiles(jobs), threads)
    last_b = {job[2]: index for index, job in enumerate(jobs)}
    last_a = {job[1]: index for index, job in enumerate(jobs)}
    parts, tiles = list[bytes](), 0
    for (job, _, record, _), a, b, bias, quant, c, first_step in jobs:
        tiles += job.end_step
        parts += record, _pack_place(a, b, bias, quant, c, first_step, tiles, last_a[a], last_b[b])
    room = min(work // LINE * LINE, PANEL_BYTES)  # small rounds make do with a small scratch
    board = array("q", Board(0, 0, 0, 0, tiles, min(threads, tiles), room))
    board.frombytes(b"".join(parts))
    return board


def _with_tall_tiles(jobs: Sequence[PlacedJob]) -> list[PlacedJob]:
    """Join short jobs that lie one below another, since each tile reads all of its B."""
    short = (index for index, job in enumerate(jobs) if job[0].may_join and job[6] == 0)
    stacks: list[list[int]] = []
    for index in sorted(short, key=lambda index: (jobs[index][2], jobs[index][5])):
        if stacks and _lies_above(jobs[stacks[-1][-1]], jobs[index]):
            stacks[-1].append(index)
        else:
            stacks.append([index])
    kept = dict(enumerate(jobs))
    for stack in stacks:
        if len(stack) > 1:
            kept[stack[0]] = _stacked([jobs[index] for index in stack])
            for index in stack[1:]:
                del kept[index]
    return [*kept.values()]


def _lies_above(upper: PlacedJob, lower: PlacedJob) -> bool:
    """Whether `lower` computes the rows that would come next if `upper` were taller."""
    prepared, a, b, bias, quant, c, _ = upper
    (p, sink, *_), (q, next_sink, *_) = prepared.job, lower[0].job
    if lower[1:6] != (a + p.m * p.a.row_stride, b, bias, quant, c + p.m * sink.row_stride):
        return False
    return bool(p.a.k_is_inner) and sink == next_sink and _arithmetic_of(p) == _arithmetic_of(q)


def _arithmetic_of(p: Product) -> tuple[object, ...]:
    """All that decides a row of results. The walk does not, nor do the blocks."""
    return p.dtype, p.n, p.k, p.first_k and (p.first_k, p.base_k), p.a[:4], p.b, p[13:]


def _stacked(stack: list[PlacedJob]) -> PlacedJob:
    first, last = stack[0], stack[-1]
    p, sink, *_ = first[0].job
    m = sum(job[0].job.product.m for job in stack)
    a = p.a._replace(end=last[1] + last[0].job.product.a.end - first[1])
    fitting = L0C_BYTES // (4 * round_up(p.base_n, FRACTAL)) // FRACTAL * FRACTAL
    base_m, across = min(round_up(m, FRACTAL), fitting, _TALL), ceil_div(p.n, p.base_n)
    p = p._replace(m=m, base_m=base_m, order=ORDER_M, group=across, a=a)
    return prepare(Job(p, sink, 0, tile_count(p))), *first[1:]


def _with_wide_tiles(jobs: Sequence[PlacedJob], threads: int) -> list[PlacedJob]:
    """Join thin jobs that lie side by side, since memory is quickest along long rows of B."""
    last_b = {job[2]: index for index, job in enumerate(jobs)}
    runs: list[tuple[bool, list[PlacedJob]]] = []
    for index, job in enumerate(jobs):
        # A B that another job needs too is better packed.
        is_thin = job[0].may_join and job[0].job.product.m <= FRACTAL
        may_widen = is_thin and job[6] == 0 and last_b[job[2]] == index
        if may_widen and runs and runs[-1][0] and _adjoins(runs[-1][1][-1], job):
            runs[-1][1].append(job)
        else:
            runs.append((may_widen, [job]))
    threads = ceil_div(threads, len(runs))
    return [_joined(run, threads) if may_widen else run[0] for may_widen, run in runs]


def _adjoins(left: PlacedJob, right: PlacedJob) -> bool:
    """Whether `right` computes the columns that would come next if `left` were wider."""
    prepared, a, b, bias, quant, c, _ = left
    (p, sink, *_), (q, next_sink, *_) = prepared.job, right[0].job
    if p != q and q != p._replace(n=q.n, b=p.b._replace(end=q.b.end)):
        return False
    blocks, bytes_left = divmod(p.n * ELEMENT_BYTES[p.dtype], BLOCK_BYTES)
    b += p.n * p.b.row_stride if p.b.k_is_inner else blocks * p.b.block_stride + bytes_left
    splits_b = bytes_left and not p.b.k_is_inner and p.b.block_stride != BLOCK_BYTES
    size = ELEMENT_BYTES[sink.dtype]
    blocks, columns_left = divmod(p.n, sink.c0)
    c += blocks * sink.block_stride + columns_left * size
    splits_c = columns_left and sink.block_stride != sink.c0 * size
    if splits_b or splits_c or p.n % sink.pad_to or sink != next_sink:
        return False
    bias += p.n * ELEMENT_BYTES[p.bias_dtype] if bias else 0
    quant += p.n * p.quant_step if quant else 0
    return right[1:6] == (a, b, bias, quant, c)


def _joined(run: list[PlacedJob], threads: int) -> PlacedJob:
    first, last = run[0], run[-1]
    p, sink, *_ = first[0].job
    n = sum(job[0].job.product.n for job in run)
    widest = _WIDEST[bool(p.b.k_is_inner), p.b.block_stride != BLOCK_BYTES]
    if len(run) == 1 and n <= min(p.base_n, widest):
        return first
    tiles = round_up(ceil_div(n, widest), threads)
    b = p.b._replace(end=last[2] + last[0].job.product.b.end - first[2])
    base_n = round_up(max(ceil_div(n, tiles), min(p.base_n, p.n, widest)), THIN_COLUMNS)
    p = p._replace(n=n, base_m=FRACTAL, base_n=base_n, b=b)
    return prepare(Job(p, sink, 0, tile_count(p))), *first[1:]
