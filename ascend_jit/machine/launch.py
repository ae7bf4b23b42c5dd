"""One launch of a kernel: its cores take turns, and share one queue of cube work and one ledger."""

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from ascend_jit.base.diagnoses import current_policy, warn
from ascend_jit.base.errors import AscendError
from ascend_jit.base.source_lines import current_line, line_of, placed
from ascend_jit.engine.job import CAST_OVERFLOWED, SUM_SATURATED
from ascend_jit.engine.threads import thread_count
from ascend_jit.machine.cores import Block, Core, CoreReturned, current_core, running
from ascend_jit.machine.ledger import Ledger
from ascend_jit.machine.ordering import Signal
from ascend_jit.machine.outputs import Outputs
from ascend_jit.machine.overflow import watching_overflow
from ascend_jit.machine.queue import CubeQueue
from ascend_jit.machine.regions import Region
from ascend_jit.machine.scheduler import Scheduler

_MISPLACED = ("bad-tail", "out-of-bounds", "past-edge", "race")


class Mode(NamedTuple):
    """A block's cores, and the kind that runs the code after REGIST_MATMUL_OBJ."""

    cube_only: bool
    cubes: int = 1
    vectors: int = 2


class Launch:
    """Cores are numbered with the leading kind first: cubes in CUBE_ONLY, otherwise vectors.

    The other kind runs only once a kernel could tell the difference. A launch made `beside`
    another is on a chip of its own, and the two go to `run_together`.
    """

    def __init__(
        self,
        block_dim: int,
        mode: Mode,
        body: Callable[[Core], None],
        beside: "Launch | None" = None,
    ) -> None:
        self.block_dim, self.mode, self.cube_only = block_dim, mode, mode.cube_only
        self.core_count = block_dim * (mode.cubes if mode.cube_only else mode.vectors)
        current_policy()  # a bad setting fails now, and not at the first warning
        self.scheduler: Scheduler = beside.scheduler if beside else Scheduler()
        self.queue: CubeQueue = beside.queue if beside else CubeQueue(thread_count())
        self.ledger = Ledger(self.queue, self.warn_once)
        self.outputs = Outputs(self.ledger)
        self.signals: dict[Hashable, Signal] = {}
        self.corners: dict[Hashable, int] = {}  # the first address seen of each matrix
        self.endings: dict[int, str] = {}  # how each finished core left, by number
        self.final_checks: list[Callable[[], None]] = []
        self._body = body
        self._blocks: dict[int, Block] = {}
        self._runs_both_kinds = False
        self._warned: set[str] = beside._warned if beside else set()

    def run(self) -> None:
        run_together([self])

    def check_at_end(self) -> None:
        for check in self.final_checks:
            check()
        self.outputs.check()

    def release(self) -> None:
        """The cores point back here, so the arrays would otherwise wait for the collector."""
        del self.ledger, self.outputs, self.signals, self.corners, self.final_checks
        del self._blocks, self._body, self.scheduler

    def run_both_kinds(self) -> None:
        if not self._runs_both_kinds:
            self._runs_both_kinds = True
            self.scheduler.add(self._bodies(not self.cube_only))

    def numbers(self, of_cubes: bool, block: int | None = None) -> range:
        """The numbers of one kind's cores, in the whole launch or in one block."""
        per_block = self.mode.cubes if of_cubes else self.mode.vectors
        first = 0 if of_cubes == self.cube_only else self.core_count
        if block is None:
            return range(first, first + self.block_dim * per_block)
        return range(first + block * per_block, first + (block + 1) * per_block)

    def name_of(self, number: int) -> str:
        if number < self.core_count:
            return f"Core {number}"
        return f"{'Vector' if self.cube_only else 'Cube'} core {number - self.core_count}"

    def await_cube(self, region: Region) -> None:
        """Have `region` computed. Other cores issue their work first, to keep every thread busy."""
        if self.queue.is_waiting_for(region):
            self.scheduler.pause()
        self.queue.before_read(region)

    def warn_once(self, code: str, message: str, place: str = "") -> None:
        """Warn for the first core that meets a condition; the others would only repeat it."""
        if code not in self._warned:
            self._warned.add(code)
            warn(code, message, place or placed(current_core().name, current_line()))

    def _bodies(self, of_cubes: bool) -> Iterator[Callable[[], None]]:
        numbers = self.numbers(of_cubes)
        for index, number in enumerate(numbers):
            place = index * self.block_dim // len(numbers)
            block = self._blocks.get(place) or self._blocks.setdefault(place, Block(place))
            yield functools.partial(self._run_core, Core(self, number, of_cubes, index, block))

    def _run_core(self, core: Core) -> None:
        running.set(core)  # each core has a context of its own
        core.block.vectors_have_started |= not core.is_cube
        try:
            self._body(core)
            self.endings[core.number] = "returned"
        except CoreReturned:
            self.endings[core.number] = "returned inside REGIST_MATMUL_OBJ"
        except AscendError as error:
            if core.hint and error.code in _MISPLACED:
                error.message += f" {core.hint}"
            error.locate(placed(core.name, line_of(error)))
            raise
        except Exception as error:
            error.add_note(f"Raised on simulated {core.name.lower()} of {self.core_count}.")
            raise
        finally:
            core.release()

    def _report_ranges(self) -> None:
        if self.queue.noticed & CAST_OVERFLOWED:
            warn(
                "cast-overflow",
                "Some results are too large for C's 16-bit type and became infinite; a chip may "
                "store the largest finite value instead. Use a float32 C, or scale the inputs.",
            )
        if self.queue.noticed & SUM_SATURATED:
            warn(
                "int32-saturated",
                "Some sums left their integer type's range and were clamped; a chip may clamp at "
                "another point of the sum. Reduce K, the bias or what is added to C.",
            )


def run_together(launches: Sequence[Launch]) -> None:
    """Run launches that share a scheduler and a queue. An error in one stops them all."""
    first = launches[0]
    try:
        for launch in launches:
            first.scheduler.add(launch._bodies(launch.cube_only))
        with watching_overflow():
            first.scheduler.run()
        first.queue.drain()
        for launch in launches:
            launch.check_at_end()
        first._report_ranges()
    finally:
        first.queue.abandon()
        for launch in launches:
            launch.release()
