"""Running a round of jobs on the host threads."""

import functools
from array import array
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import NamedTuple

import numpy as np

from ascend_jit.base.integers import FRACTAL, ceil_div
from ascend_jit.engine import threads
from ascend_jit.engine.job import Batch, Board, Job, Product, Task, layout_of
from ascend_jit.engine.observer import current_observer
from ascend_jit.engine.plan import plan_round

WORK_PER_THREAD = 2**22  # multiply-adds that repay waking a thread
_LONG_WORK = 2**31  # per thread; from here on the caller only watches, and so can be interrupted
_POLL_SECONDS = 0.1
_NO_BATCH = Batch()
_TASK = layout_of(Task)
_WORK_DONE, _NOTICED, _STOP = map(Board._fields.index, ("work_done", "noticed", "stop"))


class PreparedJob(NamedTuple):
    """A job with blank addresses, ready to run on any operands."""

    job: Job
    work: int  # multiply-adds, as `work_of` counts them


PlacedJob = tuple[PreparedJob, int, int, int, int, int, int]  # a, b, bias, quant, c, first_step


def work_of(product: Product) -> int:
    """A product's cost in multiply-adds. Thin ones cost as much as a whole fractal."""
    return max(product.m, FRACTAL) * max(product.n, FRACTAL) * product.k


def is_worth_threads(product: Product, copies: int) -> bool:
    """Whether so many products like this one would keep more than one thread busy."""
    return work_of(product) * copies >= 2 * WORK_PER_THREAD


def tile_count(product: Product) -> int:
    return ceil_div(product.m, product.base_m) * ceil_div(product.n, product.base_n)


@functools.cache
def load_engine() -> Callable[[int, int], int]:
    """Compile the engine or load it from the cache, here rather than on a pool thread."""
    from ascend_jit.engine.tiles import run_tiles

    empty = array("q", Board(0, 0, 0, 0, tiles=0, threads=1))
    run_tiles(empty.buffer_info()[0], 0)
    return run_tiles


def prepare(job: Job) -> PreparedJob:
    """Plan a job whose addresses and first step are 0, and whose `earlier_sums` is 1 or 0."""
    return PreparedJob(job, work_of(job.product) * job.end_step // tile_count(job.product))


def run_round(jobs: Sequence[PlacedJob], max_threads: int) -> int:
    """Run independent jobs to the end, and return the bits of what they noticed.

    Each comes with the addresses of A, B, the bias (or the earlier sums), the quantisation
    parameters and C, and with its first step. On one thread, tiles run in order.
    """
    if not jobs:
        return 0
    run_tiles = load_engine()
    tasks, work = _tasks_for([_placed(*job) for job in jobs]), sum(job[0].work for job in jobs)
    count = max(1, min(max_threads, tasks[-1].end_tile, work // WORK_PER_THREAD))
    scratch_bytes = max(task.plan.scratch_bytes for task in tasks)
    board = array("q", Board(0, 0, 0, 0, tasks[-1].end_tile, count))
    board.frombytes(np.array(tasks, _TASK).tobytes())

    def take_part() -> None:
        scratch = threads.Scratch.borrow(scratch_bytes)
        run_tiles(board.buffer_info()[0], scratch.address)
        scratch.give_back()

    reported = 0
    if work < _LONG_WORK * count:
        threads.share_out([take_part] * count, count)
    else:
        helpers = threads.start([take_part] * count, beside_caller=False)
        try:
            while wait(helpers, _POLL_SECONDS).not_done:
                done = board[_WORK_DONE]
                current_observer().advanced(done - reported)
                reported = done
        finally:
            board[_STOP] = 1
            wait(helpers)
        for helper in helpers:
            helper.result()
    current_observer().advanced(board[_WORK_DONE] - reported)
    return board[_NOTICED]


def _placed(
    prepared: PreparedJob, a: int, b: int, bias: int, quant: int, c: int, first_step: int
) -> Job:
    p, sink, _, steps, batch = prepared.job
    product = p._replace(
        a=p.a._replace(address=a, end=a + p.a.end),
        b=p.b._replace(address=b, end=b + p.b.end),
        bias_address=0 if p.earlier_sums else bias,
        quant_address=quant,
        earlier_sums=bias if p.earlier_sums else 0,
    )
    return Job(product, sink._replace(address=c), first_step, first_step + steps, batch)


def _tasks_for(jobs: Sequence[Job]) -> list[Task]:
    may_keep = all(job.batch == _NO_BATCH for job in jobs)  # a batch's operands move as it goes
    plans = plan_round(dict.fromkeys(job.product for job in jobs), may_keep)
    tasks = []
    tiles = product_id = 0
    previous = None
    for job in jobs:
        product_id += (job.product, job.batch) != previous
        previous = job.product, job.batch
        tiles += job.end_step - job.first_step
        tasks.append(Task(job, plans[job.product], product_id, tiles))
    return tasks
