"""Running a round of jobs on the host threads."""

import functools
from array import array
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from ascend_jit.engine.job import PANELS, Board
from ascend_jit.engine.observer import current_observer
from ascend_jit.engine.plan import PlacedJob, lay_out
from ascend_jit.engine.threads import Scratch, share_out

WORK_PER_THREAD = 2**22  # multiply-adds that repay waking a thread
_LONG_WORK = 2**31  # per thread; from here on the caller only watches, and so can be interrupted
_POLL_SECONDS = 0.1
_WORK_DONE, _NOTICED, _STOP, _THREADS, _ROOM = map(
    Board._fields.index, ("work_done", "noticed", "stop", "threads", "room")
)


@functools.cache
def load_engine() -> Callable[[int, int], int]:
    """Compile the engine or load it from the cache, here rather than on a pool thread."""
    from ascend_jit.engine.tiles import run_tiles

    empty, scratch = array("q", Board(0, 0, 0, 0, tiles=0, threads=1, room=0)), Scratch(PANELS)
    run_tiles(empty.buffer_info()[0], scratch.address)
    return run_tiles


def run_round(jobs: Sequence[PlacedJob], max_threads: int) -> int:
    """Run independent jobs to the end, and return the bits of what they noticed.

    Each comes with the addresses of A, B, the bias (or the earlier sums), the quantisation
    parameters and C, and with its first step. On one thread, tiles run in order.
    """
    if not jobs:
        return 0
    run_tiles, work = load_engine(), sum([job[0].work for job in jobs])
    board = lay_out(jobs, work, max(1, min(max_threads, work // WORK_PER_THREAD)))
    count = board[_THREADS]

    def take_part() -> None:
        scratch = Scratch.borrow(PANELS + board[_ROOM])
        run_tiles(board.buffer_info()[0], scratch.address)
        scratch.give_back()

    reported = 0
    if work < _LONG_WORK * count:
        share_out([take_part] * count, count)
    else:
        reported = _run_watched(board, take_part, count)
    current_observer().advanced(board[_WORK_DONE] - reported)
    return board[_NOTICED]


def _run_watched(board: "array[int]", take_part: Callable[[], None], count: int) -> int:
    """Leave the work to pool threads, and report it as it goes. Returns how much was reported."""
    finished: SimpleQueue[int] = SimpleQueue()

    def work() -> int:
        try:
            take_part()
        finally:
            finished.put(1)
        return 0

    def watch() -> int:
        reported, running = 0, count
        try:
            while running:
                with suppress(Empty):
                    running -= finished.get(timeout=_POLL_SECONDS)
                done = board[_WORK_DONE]
                current_observer().advanced(done - reported)
                reported = done
        finally:
            board[_STOP] = 1
        return reported

    return share_out([watch] + [work] * count, count + 1)[0]
