"""Running a round of jobs on the host threads."""

import functools
from array import array
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import Any

import numpy as np

from ascend_jit.base.integers import FRACTAL, ceil_div
from ascend_jit.engine import threads
from ascend_jit.engine.job import Batch, Board, Job, Product, Task, layout_of
from ascend_jit.engine.observer import current_observer
from ascend_jit.engine.plan import plan_round

WORK_PER_THREAD = 2**22  # multiply-adds that repay waking a thread
_LONG_WORK = 2**31  # per thread; from here on the caller only watches, and so can be interrupted
_LONG_WAIT = 2**33  # the same for one job, after which the caller has work of its own to overlap
_POLL_SECONDS = 0.1
_ALL = -1  # in place of one awaited job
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
def load_engine() -> Callable[[int, int, int, int], int]:
    """Compile the engine or load it from the cache, here rather than on a pool thread."""
    from ascend_jit.engine.tiles import run_tiles

    empty = array("q", Board(0, 0, 0, 0, tiles=0, threads=1))
    run_tiles(empty.buffer_info()[0], 0, False, _ALL)
    return run_tiles


class Round:
    """Jobs that are independent of each other, and the threads at work on them.

    `owners` hold the memory that the jobs address, and are kept alive while any thread uses it.
    """

    def __init__(self, jobs: Sequence[Job], owners: Any, max_threads: int) -> None:
        self._run_tiles, self._owners = load_engine(), owners
        tasks, self._work_until = _tasks_for(jobs)
        tiles = tasks[-1].end_tile
        self._scratch_bytes = max(task.plan.scratch_bytes for task in tasks)
        self._threads = max(1, min(max_threads, tiles, self._work_until[-1] // WORK_PER_THREAD))
        self._board = array("q", Board(0, 0, 0, 0, tiles, self._threads))
        self._board.frombytes(np.array(tasks, _TASK).tobytes())
        self._scratch: threads.Scratch | None = None  # the caller's
        self._helpers: list[Future[None]] | None = None
        self._reported = 0
        self._is_watching = False  # the caller leaves all the work to the other threads

    def start(self) -> None:
        """Set the other threads going, while the caller has other things to do."""
        self._is_watching = self._is_far_from(_ALL)
        self._start(beside_caller=not self._is_watching)

    def finish_job(self, index: int) -> bool:
        """Work until one job is done, and leave the other threads going.

        False if `finish` should follow: no job is left, or this one is too far off to wait for.
        """
        if self._is_watching or self._is_far_from(index):
            return False
        if self._helpers is None:
            self._start(beside_caller=True)
        return bool(self._take_part(index))

    def finish(self) -> int:
        """Returns the bits of what the jobs noticed."""
        try:
            if self._helpers is None:
                self.start()
            helpers = self._helpers or []
            if self._is_watching:
                while wait(helpers, _POLL_SECONDS).not_done:
                    self._report_progress()
            else:
                self._take_part(_ALL)
            for helper in helpers:
                if not helper.cancel():  # one that has yet to wake is no longer needed
                    helper.result()
        except BaseException:
            self.stop()
            raise
        if self._scratch is not None:
            self._scratch.give_back()
        self._report_progress()
        return self._board[_NOTICED]

    def stop(self) -> None:
        self._board[_STOP] = 1
        wait(self._helpers or ())

    def _is_far_from(self, index: int) -> bool:
        limit = _LONG_WORK if index == _ALL else _LONG_WAIT
        return self._work_until[index] - self._board[_WORK_DONE] >= limit * self._threads

    def _start(self, beside_caller: bool) -> list[Future[None]]:
        count = self._threads - beside_caller
        self._helpers = threads.start([self._help] * count, beside_caller) if count else []
        return self._helpers

    def _help(self) -> None:
        scratch = threads.Scratch.borrow(self._scratch_bytes)
        self._run_tiles(self._board.buffer_info()[0], scratch.address, True, _ALL)
        scratch.give_back()

    def _take_part(self, awaited: int) -> int:
        is_new = self._scratch is None
        self._scratch = self._scratch or threads.Scratch.borrow(self._scratch_bytes)
        return self._run_tiles(self._board.buffer_info()[0], self._scratch.address, is_new, awaited)

    def _report_progress(self) -> None:
        done = self._board[_WORK_DONE]
        current_observer().advanced(done - self._reported)
        self._reported = done


def _tasks_for(jobs: Sequence[Job]) -> tuple[list[Task], list[int]]:
    """The jobs with their plans, and the multiply-adds up to the end of each."""
    may_keep = all(job.batch == _NO_BATCH for job in jobs)  # a batch's operands move as it goes
    plans = plan_round(dict.fromkeys(job.product for job in jobs), may_keep)
    tasks, work_until = [], []
    tiles = work = product_id = 0
    previous = None
    for job in jobs:
        product, steps = job.product, job.end_step - job.first_step
        product_id += (product, job.batch) != previous
        previous = product, job.batch
        tiles += steps
        work += work_of(product) * steps // tile_count(product)
        tasks.append(Task(job, plans[product], product_id, tiles, steps))
        work_until.append(work)
    return tasks, work_until
