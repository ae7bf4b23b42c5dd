"""Running a round of jobs on the host threads."""

import functools
from array import array
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import Any

import numpy as np

from ascend_jit.engine import threads
from ascend_jit.engine.job import Batch, Board, Job, Product, Task, layout_of
from ascend_jit.engine.observer import current_observer
from ascend_jit.engine.plan import plan_round
from ascend_jit.integers import FRACTAL, ceil_div

WORK_PER_THREAD = 2**22  # multiply-adds that repay waking a thread
_LONG_WORK = 2**31  # per thread; from here on the caller only watches, and so can be interrupted
_POLL_SECONDS = 0.1
_NO_BATCH = Batch()
_TASK = layout_of(Task)
_WORK_DONE, _NOTICED, _STOP = map(Board._fields.index, ("work_done", "noticed", "stop"))


def work_of(product: Product) -> int:
    """A product's cost in multiply-adds. Thin ones cost as much as a whole fractal."""
    return max(product.m, FRACTAL) * max(product.n, FRACTAL) * product.k


def is_worth_threads(product: Product, copies: int) -> bool:
    """Whether so many products like this one would keep more than one thread busy."""
    return work_of(product) * copies >= 2 * WORK_PER_THREAD


def tile_count(product: Product) -> int:
    return ceil_div(product.m, product.base_m) * ceil_div(product.n, product.base_n)


@functools.cache
def load_engine() -> Callable[[int, int], None]:
    """Compile the engine or load it from the cache, here rather than on a pool thread."""
    from ascend_jit.engine.tiles import run_tiles

    empty = array("q", Board(0, 0, 0, 0, tiles=0, threads=1))
    run_tiles(empty.buffer_info()[0], 0)
    return run_tiles


def run_jobs(jobs: Sequence[Job], owners: Any, max_threads: int) -> int:
    """Run jobs that are independent of each other. Returns the bits of what they noticed.

    `owners` hold the memory that the jobs address, and are kept alive while any thread uses it.
    """
    run_tiles = load_engine()
    may_keep = all(job.batch == _NO_BATCH for job in jobs)  # a batch's operands move as it goes
    plans = plan_round(dict.fromkeys(job.product for job in jobs), may_keep)
    tasks = []
    tiles = work = product_id = 0
    previous = None
    for job in jobs:
        product, steps = job.product, job.end_step - job.first_step
        product_id += (product, job.batch) != previous
        previous = product, job.batch
        tiles += steps
        work += work_of(product) * steps // tile_count(product)
        tasks.append(Task(job, plans[product], product_id, tiles))
    scratch_bytes = max(plan.scratch_bytes for plan in plans.values())
    count = max(1, min(max_threads, tiles, work // WORK_PER_THREAD))
    board = array("q", Board(0, 0, 0, 0, tiles, count))
    board.frombytes(np.array(tasks, _TASK).tobytes())

    def work_through(_kept_alive: Any = owners) -> None:
        scratch = threads.Scratch.borrow(scratch_bytes)
        run_tiles(board.buffer_info()[0], scratch.address)
        scratch.give_back()

    observer = current_observer()
    takes_part = work < _LONG_WORK * count
    helpers = []
    reported = 0
    try:
        if count > takes_part:
            helpers = threads.start([work_through] * (count - takes_part), takes_part)
        if takes_part:
            work_through()
        else:
            while wait(helpers, _POLL_SECONDS).not_done:
                done = board[_WORK_DONE]
                observer.advanced(done - reported)
                reported = done
        for helper in helpers:
            if not helper.cancel():  # one that has yet to wake is no longer needed
                helper.result()
    except BaseException:
        board[_STOP] = 1
        wait(helpers)
        raise
    observer.advanced(board[_WORK_DONE] - reported)
    return board[_NOTICED]
