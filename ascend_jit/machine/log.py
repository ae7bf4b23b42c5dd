"""The log of operations that cores have issued. It is checked and run in bulk.

A chip's scalar unit also runs ahead of its pipes. Here that lets the work of many cores run
together on the host's threads. Whatever looks at memory first has it brought up to date, so memory
always behaves as if each operation had run when it was issued.
"""

import functools
import itertools
import operator
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ascend_jit.base.arrays import Array
from ascend_jit.base.errors import AscendError
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import Line, line_at
from ascend_jit.engine import threads
from ascend_jit.engine.dispatch import Round
from ascend_jit.engine.plan import PlacedJob
from ascend_jit.machine.jitted.records import AS_TILES, CONFLICT, IN_ORDER, WRITES
from ascend_jit.machine.ledger import Access, Ledger
from ascend_jit.machine.memory import Buffer, Pointer
from ascend_jit.machine.operations import Operation, Span
from ascend_jit.machine.ordering import Actor, Clock

if TYPE_CHECKING:
    from ascend_jit.machine.cores import Core
    from ascend_jit.machine.launch import Launch
    from ascend_jit.machine.recording import Recording

ROW_WORDS = 12
ROW_BYTES = 8 * ROW_WORDS
MAX_ROWS = 2**16
_MAX_HELD_BYTES = 2**28  # of the cores' own memory, which lives until their rows have run
_MAX_NEW_OPERATIONS = 2048  # before those that the caches have let go are freed
_ROWS_PER_LOOK = 256
_ROWS_PER_THREAD = 256  # that repay waking one


class Issue(NamedTuple):
    """A row of the log, for the checks to read."""

    serial: int
    operation: Operation
    line: Line
    core: "Core"
    actor: Actor
    time: int
    addresses: Sequence[int]
    site: int

    def region_of(self, span: Span) -> Region:
        return span.region.moved(self.addresses[span.operand])


class Checks(Protocol):
    """What the machine is given to judge operations. It finds the suspects itself."""

    def inspect(
        self, core: "Core", operation: Operation, operand: int, pointer: Pointer
    ) -> Array | None:
        """Before an issue that may leave its tensor or be misaligned, or whose buffer is watched.

        For a copy that brings junk from GM, it returns the states of the source's bytes.
        """

    def judge_race(self, issue: Issue) -> Callable[[], None] | None:
        """Before a row that may race runs. Any function that it returns is called afterwards."""

    def judge_order(self, issue: Issue) -> Callable[[], None] | None:
        """Likewise before a row that may overtake another pipe's, which it must then excuse."""

    def report_junk(self, issue: Issue) -> None:
        """Before a row that reads junk. If it returns, the row runs."""

    def tolerated_states(self) -> int: ...

    def watching(self) -> AbstractContextManager[object]:
        """Around all of the cores' own code."""

    def check_at_end(self, launch: "Launch") -> None: ...


class Log:
    recording: "Recording | None" = None  # while a profile is open

    def __init__(self, checks: Checks) -> None:
        self.checks, self.ledger = checks, Ledger()
        self.rows = array("q", bytes(_ROWS_PER_LOOK * ROW_BYTES))  # with room up to `look_at`
        self.end = 0  # of the rows, in bytes
        self.serial = 0  # of the latest row
        self.look_at = min(_ROWS_PER_LOOK, MAX_ROWS)  # the serial at which `keep_up` is next due
        self.written: dict[Buffer, int] = {}  # the serial of each buffer's latest write
        self.looks = 0  # times that something has had the ledger or memory brought up to date
        self.noticed = 0  # the engine's bits
        self.failure: AscendError | None = None  # an error that names its own core and line
        self._threads = threads.thread_count()
        self._dropped = self._entered = self._ran = 0  # serials
        self._held_bytes, self._max_rows, self._max_operations = 0, MAX_ROWS, _MAX_NEW_OPERATIONS
        self._waiting_jobs: list[PlacedJob] = []  # that depend on no row which has yet to run
        self._early_round: Round | None = None

    def hold(self, byte_count: int) -> None:
        """Count new memory of a core's own, and free what earlier rows hold if that is much."""
        if self._held_bytes > _MAX_HELD_BYTES:
            self.drain()
        self._held_bytes += byte_count

    def teach(self, actor: Actor, clock: Clock) -> None:
        """From now on, `actor` comes after all that the clock's publisher did."""
        self.check()
        if self.recording:
            self.recording.receive_clock(actor, clock)
        actor.absorb(clock)

    def check(self) -> None:
        """Enter the new rows in the ledger, and judge those that may race."""
        self.looks += 1
        while self._entered < self.serial:
            rows, end = self.rows.buffer_info()[0], self.serial - self._dropped
            row = self.ledger.enter(rows, self._entered - self._dropped, end)
            self._entered = self._dropped + row
            if row < end:
                self._judge(rows, row)

    def _judge(self, rows: int, row: int) -> None:
        """Enter a row at which the ledger has stopped, and may stop again."""
        self._run()
        verdicts, judged = [], -1
        with self._blaming(row) as issue:
            while self._entered == self._dropped + row:
                if self.ledger.book.status == CONFLICT:
                    verdicts.append(self.checks.judge_race(issue))
                    judged = row
                else:
                    verdicts.append(self.checks.judge_order(issue))
                self._entered = self._dropped + self.ledger.enter(rows, row, row + 1, judged)
        for settle in filter(None, verdicts):
            self._run()
            with self._blaming(row):
                settle()

    def drain(self, thread_count: int = 0, shadow: int = 0) -> None:
        """Check and run every row. For a lone copy, `shadow` leads from GM to such states."""
        self.check()
        self._run(thread_count, shadow)
        if self.recording:
            self.recording.keep(self.rows, self.serial - self._dropped, self.ledger)
        self._dropped, self._held_bytes, self.end = self.serial, 0, 0
        self.look_at = self.serial + min(_ROWS_PER_LOOK, self._max_rows)
        for held in (self.ledger.buffers, self.written):
            for buffer in [buffer for buffer in held if not buffer.is_global]:
                del held[buffer]
        if len(self.ledger.operations) > self._max_operations:
            self.ledger.drop_unused_operations()
            self._max_operations = len(self.ledger.operations) + _MAX_NEW_OPERATIONS

    def keep_up(self) -> None:
        """Empty a full log. Short of that, give the idle threads the products that can start."""
        is_full = self.serial - self._dropped >= self._max_rows
        if is_full or len(self.ledger.operations) > self._max_operations:
            self.drain()
            return
        self.look_at = self.serial + _ROWS_PER_LOOK
        self._make_room(_ROWS_PER_LOOK * ROW_BYTES)
        self.check()
        self._waiting_jobs += map(self._job_in, self.ledger.take_free_products())
        is_idle = self._early_round is None or self._early_round.is_all_claimed
        if self._waiting_jobs and is_idle and self._threads > 1:
            self._finish_early_round()
            self._early_round, self._waiting_jobs = Round(self._waiting_jobs, self._threads), []
            self._early_round.start()

    def extend(self, rows: bytes) -> None:
        self._make_room(len(rows) + _ROWS_PER_LOOK * ROW_BYTES)
        memoryview(self.rows).cast("B")[self.end : self.end + len(rows)] = rows
        self.serial, self.end = self.serial + len(rows) // ROW_BYTES, self.end + len(rows)

    def note(self, buffers: dict[Buffer, bool], serial: int) -> None:
        """Rows up to `serial` use these buffers, and write those that are True."""
        for buffer, is_written in buffers.items():
            self.ledger.buffers[buffer] = None
            if is_written and buffer.is_global:
                self.written[buffer] = serial

    def _make_room(self, byte_count: int) -> None:
        """An array's own growth comes in steps so small that it took a third of a long launch."""
        while self.end + byte_count > 8 * len(self.rows):
            self.rows *= 2

    def turn_eager(self) -> None:
        """From now on, check and run each row as it is issued, under its own core's policy."""
        self._max_rows = 1
        self.drain()

    def release(self) -> None:
        if self._early_round:
            self._early_round.stop()
        for held in (self.ledger.actors, self.ledger.buffers, self.ledger.operations, self.written):
            held.clear()
        if self.recording:
            self.recording.release()
        self.failure = None

    def update(self, region: Region) -> None:
        """Run what is needed for these bytes of GM to hold their values."""
        if self.writes_since([region], self._ran):
            self.drain()

    def writes_since(self, regions: Sequence[Region], serial: int) -> list[Access]:
        """The later writes to the first of these regions of GM that has any."""
        for buffer in self.written:
            for region in regions if self.written[buffer] > serial else ():
                is_near = buffer.start < region.end and region.start < buffer.end
                if is_near and (writes := self.accesses(region, WRITES, serial)):
                    return writes
        return []

    def accesses(self, region: Region, modes: int, since: int = 0) -> list[Access]:
        self.check()
        return self.ledger.find(region, modes, since)

    def first_gap(self, region: Region, modes: int = WRITES) -> int:
        """The first address of a region of GM that nothing has written, or 0."""
        self.check()
        return self.ledger.first_gap(region, modes)

    def _run(self, thread_count: int = 0, shadow: int = 0) -> None:
        """Run the rows that have been entered, a wave at a time."""
        thread_count, self._ran = thread_count or self._threads, self._entered
        self._finish_early_round()
        jobs, self._waiting_jobs = self._waiting_jobs, []
        for _, units in itertools.groupby(self.ledger.take_units(), operator.itemgetter(0)):
            in_order = []
            for _, first, end, schedule in units:
                if schedule & AS_TILES:
                    jobs.append(self._job_in(first))
                if schedule & IN_ORDER:
                    in_order.append((first, end))
            if in_order:
                self._run_in_order(in_order, thread_count, shadow)
            if jobs:
                self.noticed |= Round(jobs, thread_count).finish()
                jobs = []

    def _job_in(self, row: int) -> PlacedJob:
        words = self.rows[row * ROW_WORDS : (row + 1) * ROW_WORDS]
        key, _, _, _, _, step, c, _, a, b, bias, quant = words
        return self.ledger.operations[key].prepared, a, b, bias, quant, c, step

    def _finish_early_round(self) -> None:
        if self._early_round:
            self.noticed |= self._early_round.finish()
            self._early_round = None

    def _run_in_order(self, units: list[tuple[int, int]], thread_count: int, shadow: int) -> None:
        from ascend_jit.machine.jitted.running import NOTICED_BITS, SCRATCH_BYTES, run_rows

        rows, tolerated = self.rows.buffer_info()[0], self.checks.tolerated_states()

        def run(first: int, end: int, tolerated: int = tolerated) -> int:
            scratch = threads.Scratch.borrow(SCRATCH_BYTES)
            outcome = run_rows(rows, first, end, scratch.address, tolerated, shadow)
            scratch.give_back()
            return outcome

        count = min(thread_count, sum(end - first for first, end in units) // _ROWS_PER_THREAD)
        if count > 1:
            run(0, 0)  # compile it here, rather than on a pool thread
        outcomes = threads.share_out([functools.partial(run, *u) for u in units], max(count, 1))
        for (_, end), outcome in zip(units, outcomes, strict=True):
            stop, noticed = divmod(outcome, 2**NOTICED_BITS)
            self.noticed |= noticed
            while stop < end:
                with self._blaming(stop) as issue:
                    self.checks.report_junk(issue)
                outcome = run(stop, stop + 1, -1) % 2**NOTICED_BITS | run(stop + 1, end)
                stop, noticed = divmod(outcome, 2**NOTICED_BITS)
                self.noticed |= noticed

    @contextmanager
    def _blaming(self, row: int) -> Iterator[Issue]:
        words = self.rows[row * ROW_WORDS : (row + 1) * ROW_WORDS]
        key, site, core_key, actor, time, _, _, *addresses = words
        actors, operation = self.ledger.actors, self.ledger.operations[key]
        core: Core = actors[core_key]  # type: ignore[assignment]
        serial, line = self._dropped + row + 1, line_at(site)
        try:
            yield Issue(serial, operation, line, core, actors[actor], time, addresses, site)
        except AscendError as error:
            if error is not self.failure:
                core.blame(error, line)
            self.failure = error
            raise error from None  # whatever error was being handled came later
