"""One launch of a kernel on a chip: its cores take turns, and share one log."""

import functools
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ascend_jit.base.diagnoses import before_change, current_policy, is_silenced, warn
from ascend_jit.base.errors import AscendError, KernelError
from ascend_jit.base.recording import open_profiles, program_profiles
from ascend_jit.base.source_lines import Line, line_at, line_of, placed
from ascend_jit.chips import Chip
from ascend_jit.engine.instructions import Copy
from ascend_jit.engine.job import CAST_OVERFLOWED, SUM_SATURATED
from ascend_jit.machine.cores import Block, Core, CoreReturned, current_core, running
from ascend_jit.machine.log import Checks, Log
from ascend_jit.machine.ordering import Signal
from ascend_jit.machine.recording import Recording
from ascend_jit.machine.scheduler import Scheduler
from ascend_jit.machine.writers import remember

_Part = TypeVar("_Part")


class Mode(NamedTuple):
    """A block's cores, and the kind that runs the code after REGIST_MATMUL_OBJ."""

    cube_only: bool
    cubes: int = 1
    vectors: int = 2
    has_flags: bool = True  # between cores. The chip leaves them off for the two ONLY types
    has_auto_sync: bool = True  # the compiler's, on a vector core


class Program(NamedTuple):
    """What a front end gives the machine to run."""

    body: Callable[[Core], None]
    mode: Mode
    locate: Callable[[], int]  # the site of the call that the running core is making
    checks: Checks
    setting: Callable[[], AbstractContextManager[object]] | None = None  # around the whole launch
    is_lenient: bool = True  # see `Launch.forbid`
    name: str = ""  # the kernel's


class Parts(dict[type, object]):
    """What the layers above keep for one launch, by its class, which is called with the launch."""

    launch: "Launch"

    def __missing__(self, kind: type) -> object:
        return self.setdefault(kind, kind(self.launch))

    if TYPE_CHECKING:

        def __getitem__(self, kind: type[_Part]) -> _Part: ...


class Launch:
    """Cores are numbered with the leading kind first: cubes in CUBE_ONLY, otherwise vectors.

    The other kind runs only once a kernel could tell the difference. A launch made `beside`
    another is on a chip of its own, and the two go to `run_together`.
    """

    names_chip = False  # with `soc=`, rather than by way of an operator, a case or a platform
    trim_copy: Callable[..., Copy] | None = None  # a front end's leniency for a copy to a result
    arguments: Sequence[object] = ()  # of the kernel; from a C++ launch, only its arrays

    def __init__(
        self, program: Program, block_dim: int, chip: Chip, beside: "Launch | None" = None
    ) -> None:
        self._body, mode, self.locate, checks, self.setting, self.is_lenient, self.name = program
        self.block_dim, self.chip, self.mode, self.cube_only = block_dim, chip, mode, mode.cube_only
        self.core_count = block_dim * (mode.cubes if mode.cube_only else mode.vectors)
        current_policy()  # a bad setting fails now, and not at the first warning
        self.scheduler: Scheduler = beside.scheduler if beside else Scheduler(self.locate)
        self.log: Log = beside.log if beside else Log(checks)
        if not beside and (listeners := (*open_profiles.get(), *program_profiles)):
            self.log.recording = Recording(self.log, self.locate, listeners)
        self.signals: dict[Hashable, Signal] = {}
        self.endings: dict[int, str] = {}  # how each finished core left, by number
        self.final_checks: list[Callable[[], None]] = []
        self.parts = Parts()
        self.parts.launch = self
        self._blocks: dict[int, Block] = {}
        self._runs_both_kinds = False
        self._warned: set[Hashable] = beside._warned if beside else set()

    def check_at_end(self) -> None:
        for check in self.final_checks:
            check()
        self.log.checks.check_at_end(self)

    def release(self) -> None:
        """The cores point back here, so the arrays would otherwise wait for the collector."""
        self.log.release()
        del self.log, self.parts, self.signals, self.final_checks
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

    def warn_once(
        self, code: str, message: str, who: str = "", line: Line = None, topic: Hashable = None
    ) -> None:
        """Warn for the first core that meets a condition; the others would only repeat it.

        It names the running core and its line, unless it is told `who`. A code that covers
        several conditions tells them apart by their `topic`.
        """
        if (code, topic) not in self._warned:
            self._warned.add((code, topic))
            if current_policy().strict:
                return self._stop(code, message, who, line)
            who, line = (who, line) if who else (current_core().name, line_at(self.locate()))
            warn(code, message, placed(who, line), line)

    def forbid(
        self, code: str, message: str, who: str = "", line: Line = None, topic: Hashable = None
    ) -> None:
        """An error, except in Python, which has accepted this before and so only warns.

        The arguments are `warn_once`'s, and the topic is the line unless it is given.
        """
        if self.is_lenient and not current_policy().strict:
            self.warn_once(code, message, who, line, topic or line or self.locate())
        else:
            self._stop(code, message, who, line)

    def _stop(self, code: str, message: str, who: str, line: Line) -> None:
        if not is_silenced(code):
            error = KernelError(code, message)
            if who:
                error.locate(placed(who, line))
                self.log.failure = error
            raise error

    def _bodies(self, of_cubes: bool) -> Iterator[Callable[[], None]]:
        per_block = self.mode.cubes if of_cubes else self.mode.vectors
        for index, number in enumerate(self.numbers(of_cubes)):
            place = index // per_block
            if place not in self._blocks:
                self._blocks[place] = Block()
                self._blocks[place].index = place
            core = Core(self, number, of_cubes, index, self._blocks[place])
            yield functools.partial(self._run_core, core)

    def _run_core(self, core: Core) -> None:
        running.set(core)  # each core has a context of its own
        core.is_running = True
        core.block.vectors_have_started |= not core.is_cube
        try:
            self._body(core)
            self.endings[core.number] = "returned"
        except CoreReturned:
            self.endings[core.number] = "returned inside REGIST_MATMUL_OBJ"
        except AscendError as error:
            if error is not core.log.failure:
                core.blame(error, line_of(error))
            raise
        except Exception as error:
            error.add_note(f"Raised on simulated {core.name.lower()} of {self.core_count}.")
            raise
        finally:  # the ledger keeps the core, which must not keep memory. Only End frees the cube
            core.objects, core.cube_user, core.sys_workspace, core.arenas = (), None, None, {}
            core.is_running, core.kept = False, Core.kept

    def _report_ranges(self) -> None:
        if self.log.noticed & CAST_OVERFLOWED:
            warn(
                "cast-overflow",
                "Some results are too large for C's 16-bit type and became infinite; a chip may "
                "store the largest finite value instead. Use a float32 C, or scale the inputs.",
            )
        if self.log.noticed & SUM_SATURATED:
            warn(
                "int32-saturated",
                "Some sums left their integer type's range and were clamped; a chip may clamp at "
                "another point of the sum. Reduce K, the bias or what is added to C.",
            )


def run_together(launches: Sequence[Launch]) -> None:
    """Run launches that share a scheduler and a log. An error in one stops them all."""
    first = launches[0]
    token = before_change.set(first.log.turn_eager)
    try:
        for launch in launches:
            first.scheduler.add(launch._bodies(launch.cube_only))
        try:
            with first.log.checks.watching(), ExitStack() as settings:
                for launch in launches:
                    if launch.setting:
                        settings.enter_context(launch.setting())
                first.scheduler.run()
        except Exception:
            if first.log.failure is None:  # an earlier operation may be the one at fault
                first.log.drain()
            raise
        first.log.drain()
        for launch in launches:
            launch.check_at_end()
        first._report_ranges()
        remember(first.log.ledger, first.log.written)
        if first.log.recording:
            first.log.recording.hand_over(launches)
    finally:
        before_change.reset(token)
        for launch in launches:
            launch.release()
