"""Running a round of jobs on the host threads."""

import functools
from array import array
from collections.abc import Callable, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread

from ascend_jit.engine.job import PANELS, Board
from ascend_jit.engine.observer import current_observer
from ascend_jit.engine.plan import PlacedJob, lay_out
from ascend_jit.engine.threads import Scratch, share_out, stay_awake_with

WORK_PER_THREAD = 2**22  # multiply-adds that repay waking a thread
_LONG_WORK = 2**31  # per thread; from here on the caller only watches, and so can be interrupted
_POLL_SECONDS = 0.1
_NEXT_TILE, _WORK_DONE, _NOTICED, _STOP, _TILES, _THREADS, _ROOM = range(len(Board._fields))


@functools.cache
def load_engine() -> Callable[[int, int], int]:
    """Compile the engine or load it from the cache, here rather than on a pool thread."""
    from ascend_jit.engine.tiles import linger, run_tiles

    empty, scratch = array("q", Board(0, 0, 0, 0, tiles=0, threads=1, room=0)), Scratch(PANELS)
    run_tiles(empty.buffer_info()[0], scratch.address)
    stay_awake_with(linger)
    return run_tiles


class Round:
    """Independent jobs, whose tiles the threads claim. On one thread, tiles run in order.

    Each job comes with the addresses of A, B, the bias (or the earlier sums), the quantisation
    parameters and C, and with its first step.
    """

    def __init__(self, jobs: Sequence[PlacedJob], max_threads: int) -> None:
        self._run_tiles, self._work = load_engine(), sum([job[0].work for job in jobs])
        threads = max(1, min(max_threads, self._work // WORK_PER_THREAD))
        self._board = lay_out(jobs, self._work, threads)
        self._head_start: Thread | None = None

    def start(self) -> None:
        """Let the other threads begin while the caller goes on. `finish` or `stop` must follow."""
        count = max(self._board[_THREADS] - 1, 1)
        steps = [self._take_part] * count
        self._head_start = Thread(target=share_out, args=(steps, count), name="ascend-jit")
        self._head_start.start()

    @property
    def is_all_claimed(self) -> bool:
        return self._board[_NEXT_TILE] >= self._board[_TILES]

    def finish(self) -> int:
        """Run the jobs to their end, and return the bits of what they noticed."""
        board, reported = self._board, 0
        count = 1 if self._head_start else board[_THREADS]
        if self._work < _LONG_WORK * board[_THREADS]:
            share_out([self._take_part] * count, count)
        else:
            reported = self._run_watched(count)
        if self._head_start:
            self._head_start.join()
        current_observer().advanced(board[_WORK_DONE] - reported)
        return board[_NOTICED]

    def stop(self) -> None:
        """Give up a round that has started. Afterwards no thread touches its operands."""
        self._board[_STOP] = 1
        while self._head_start and self._head_start.is_alive():
            with suppress(KeyboardInterrupt):
                self._head_start.join()

    def _take_part(self) -> None:
        scratch = Scratch.borrow(PANELS + self._board[_ROOM])
        self._run_tiles(self._board.buffer_info()[0], scratch.address)
        scratch.give_back()

    def _run_watched(self, count: int) -> int:
        """Leave the work to pool threads, and report it as it goes. Returns the amount reported."""
        board, finished = self._board, SimpleQueue[int]()

        def work() -> int:
            try:
                self._take_part()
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
            except BaseException:
                board[_STOP] = 1
                raise
            return reported

        return share_out([watch] + [work] * count, count + 1)[0]
