"""Each core's data cache, through which its scalar unit reaches global memory.

Here scalars go straight to memory. These checks find where a chip's cache could give other values.
A write that never leaves the cache is found with the pipes' races.
"""

from dataclasses import dataclass

from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import line_at, placed
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import CACHED, UNFLUSHED, WRITES, Entry
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.operations import barrier
from ascend_jit.machine.ordering import Clock

LINE_BYTES = 64
_FLUSH = barrier("DataCacheCleanAndInvalid", "")
_PRELOAD = barrier("DataCachePreload", "")


@dataclass(slots=True)
class _Line:
    """One stay of a line in one core's cache."""

    core: Core
    start: int
    site: int  # of the access that fetched it
    fetched: int  # the serial then, and what the core knew of others
    known: Clock
    writer: tuple[str, int] | None = None  # the call and site that first changed it
    flushed: int = UNFLUSHED  # the serial then, and the core's own time
    flush_time: int = 0

    def holds(self, write: Entry) -> bool:
        """Whether it is sure to have what this write left in memory."""
        if write.actor == self.core.key:
            return write.serial < self.fetched or bool(write.traits & CACHED)
        return self.known.get(write.actor, -1) >= write.time

    def precedes(self, write: Entry) -> bool:
        """Whether it was written back first. Another core must have had a signal since then."""
        writer = self.core.log.ledger.actors[write.actor]
        may_know = (
            not isinstance(writer, Core) or writer is self.core or write.learnt >= self.flushed
        )
        is_later = write.serial > self.flushed
        return is_later and may_know and writer.follows(self.core, self.flush_time)


class DataCaches:
    """A launch's. An array is taken to start on a line, as a chip's allocations do."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._caches: dict[Core, dict[int, _Line]] = {}
        self._changed: list[_Line] = []
        launch.final_checks.append(self._check_write_backs)

    def note_read(self, core: Core, pointer: Pointer, size: int) -> None:
        """After its row."""
        ledger, end = core.log.ledger, pointer.address + size
        for line in self._lines(core, pointer, size):
            if pointer.buffer not in core.log.written:
                continue
            start = max(line.start, pointer.address)
            own = Region.contiguous(start, min(line.start + LINE_BYTES, end) - start)
            for write in reversed(ledger.entries(own, WRITES)):
                if write.actor == core.key and write.traits & CACHED:
                    break
                if not line.holds(write) and core.follows(ledger.actors[write.actor], write.time):
                    self._report_stale(line, write, own)

    def note_write(self, core: Core, pointer: Pointer, size: int, call: str) -> None:
        for line in self._lines(core, pointer, size):
            if line.writer is None:
                line.writer = call, core.launch.locate()
                self._changed.append(line)

    def preload(self, core: Core, pointer: Pointer) -> None:
        core.issue(_PRELOAD)
        self._lines(core, pointer, 1)

    def flush(self, core: Core, pointer: Pointer | None) -> None:
        """Write back and drop the line at `pointer`, or all of them."""
        cache = self._caches.get(core, {})
        starts = [*cache] if pointer is None else [_start_of_line(pointer)]
        lines = [cache.pop(start) for start in starts if start in cache]
        if changed := [line for line in lines if line.writer]:
            core.issue(_FLUSH)
            core.log.check()
        for line in changed:
            line.flushed, line.flush_time = core.log.serial, core.time
            for write in self._writes_to(line):
                if write.actor == core.key and write.done == UNFLUSHED:
                    write.done = line.flushed

    def _lines(self, core: Core, pointer: Pointer, size: int) -> list[_Line]:
        cache = self._caches.setdefault(core, {})
        starts = range(_start_of_line(pointer), pointer.address + size, LINE_BYTES)
        for start in starts:
            if start not in cache:
                cache[start] = _Line(core, start, core.launch.locate(), core.log.serial, core.known)
        return [cache[start] for start in starts]

    def _writes_to(self, line: _Line) -> list[Entry]:
        ledger = self._launch.log.ledger
        end = min(line.start + LINE_BYTES, ledger.buffer_at(Region.contiguous(line.start, 1)).end)
        return ledger.entries(Region.contiguous(line.start, end - line.start), WRITES)

    def _report_stale(self, line: _Line, write: Entry, read: Region) -> None:
        access = self._launch.log.ledger.access_of(write)
        self._launch.forbid(
            "stale-cache",
            f"This scalar read of {access.shared_element(read)} may miss what {access.describe()} "
            f"wrote, since its {LINE_BYTES} bytes have been in the data cache from an earlier "
            f"access ({placed(line.core.name.lower(), line_at(line.site))}). Call "
            "DataCacheCleanAndInvalid first.",
        )

    def _check_write_backs(self) -> None:
        """A line is written back whole, over whatever has come to its other bytes meanwhile."""
        ledger = self._launch.log.ledger
        for line in self._changed:
            for write in self._writes_to(line):
                if line.writer and not (line.holds(write) or line.precedes(write)):
                    access, (call, site) = ledger.access_of(write), line.writer
                    self._launch.warn_once(  # no error, since one of the vendor's examples does it
                        "stale-cache",
                        f"{call} goes through the data cache, which writes {LINE_BYTES} bytes back "
                        f"at once. So it may undo what {access.describe()} wrote to "
                        f"{access.shared_element(Region.contiguous(line.start, LINE_BYTES))}. Give "
                        f"each writer {LINE_BYTES} bytes of its own, or use DataCopyPad.",
                        line.core.name,
                        line_at(site),
                        topic="write-back",
                    )
                    return


def _start_of_line(pointer: Pointer) -> int:
    return pointer.address - (pointer.address - pointer.buffer.start) % LINE_BYTES
