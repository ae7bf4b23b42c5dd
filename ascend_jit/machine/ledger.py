"""Every access to global memory, as a strided range with its actor, site and time."""

import ctypes
import functools
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from ascend_jit.base.dtypes import DType
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import Line, line_at, placed
from ascend_jit.machine.jitted.records import (
    AS_TILES,
    NEEDS_ROOM,
    TABLE_SLOTS,
    UNSCHEDULED,
    Book,
    Entry,
    Flag,
    Unit,
)
from ascend_jit.machine.memory import Buffer
from ascend_jit.machine.operations import LABELS, Operation
from ascend_jit.machine.ordering import WORD_OF, Actor


def _struct_for(record: type) -> Any:
    fields = [(name, ctypes.c_int64) for name in record.__annotations__]
    return type(record.__name__, (ctypes.Structure,), {"_fields_": fields})


_BOOK, _ENTRY, _FLAG = _struct_for(Book), _struct_for(Entry), _struct_for(Flag)
_NODE_BYTES, _UNIT_WORDS = ctypes.sizeof(_ENTRY), len(Unit.__annotations__)
_FIRST_NODES = 256


class Access(NamedTuple):
    serial: int  # of its operation, in the order of issue
    region: Region
    buffer: Buffer
    dtype: DType
    call: str
    mode: int
    bias: int  # the address of a bias that a share of a split K adds, or 0
    actor: Actor
    time: int
    line: Line
    replaces: bool = False  # it stands for earlier accesses of its actor too

    def describe(self) -> str:
        return f"{self.call} ({placed(self.actor.name.lower(), self.line)})"

    def element(self, address: int) -> str:
        return self.buffer.element_at(address, self.dtype)

    def shared_element(self, other: Region) -> str:
        """The first that lies in `other` too."""
        return self.element(self.region.first_shared(other) or self.region.start)


def region_of(entry: Entry) -> Region:
    return Region(entry.start, entry.end, entry.pitch, entry.width)


@functools.cache
def _jitted() -> tuple[Callable[..., int], ...]:
    from ascend_jit.machine.jitted.entering import enter_rows
    from ascend_jit.machine.jitted.index import find, first_gap

    return enter_rows, find, first_gap


class Ledger:
    """Rows and entries are integers. The three dicts give back the objects behind those."""

    def __init__(self) -> None:
        self.operations: dict[int, Operation] = {}
        self.actors: dict[int, Actor] = {}
        self.buffers: dict[Buffer, None] = {}
        self.book: Book = _BOOK(first_wave=1)
        self._address = ctypes.addressof(self.book)
        self._units, self._units_seen = array("q"), 0
        self._nodes: list[Any] = []
        self._node_count = _FIRST_NODES // 2
        self._table, self._excused = array("q", bytes(8 * TABLE_SLOTS)), array("q")
        self.book.table = self._table.buffer_info()[0]

    def enter(self, rows: int, first: int, end: int, judged: int = -1) -> int:
        """Enter rows of the log. Returns the first that may race, or else `end`."""
        book, units = self.book, self._units
        if (missing := (book.unit_count + end - first) * _UNIT_WORDS - len(units)) > 0:
            units.frombytes(bytes(8 * missing))
            book.units = units.buffer_info()[0]
        if not self._nodes:
            self._grow()
        while True:
            first = _jitted()[0](self._address, rows, first, end, judged)
            if book.status != NEEDS_ROOM:
                return first
            self._grow()

    def take_units(self) -> list[tuple[int, ...]]:
        """What has been entered and has yet to run: each unit's fields, wave by wave."""
        book = self.book
        words = iter(self._units[: book.unit_count * _UNIT_WORDS])
        book.unit_count = book.open_core = self._units_seen = 0
        book.first_wave = book.last_wave + 1
        return sorted(zip(*[words] * _UNIT_WORDS, strict=True))

    def take_free_products(self) -> list[int]:
        """The rows of the newly entered products that need wait for nothing."""
        rows, units, end = [], self._units, self.book.unit_count * _UNIT_WORDS
        for start in range(self._units_seen, end, _UNIT_WORDS):
            wave, row, _, schedule = units[start : start + _UNIT_WORDS]
            if wave == self.book.first_wave and schedule == AS_TILES:
                rows.append(row)
                units[start + _UNIT_WORDS - 1] = UNSCHEDULED
        self._units_seen = end
        return rows

    def find(self, region: Region, modes: int, since: int = 0) -> list[Access]:
        """The accesses that share a byte with `region` and came after serial `since`, in order."""
        return [self.access_of(entry) for entry in self.entries(region, modes, since)]

    def entries(self, region: Region, modes: int, since: int = 0) -> list[Entry]:
        """The same as integers, which outlast the launch."""
        if not self._nodes or region.end <= region.start:
            return []
        address, found = _jitted()[1](self._address, *region.simplified(), modes, since), []
        while address:
            found.append(entry := _ENTRY.from_address(address))
            address = entry.next_found
        return sorted(found, key=lambda entry: (entry.serial, entry.span))

    def first_gap(self, region: Region, modes: int) -> int:
        """The first address of `region` that no access covers, or 0."""
        return _jitted()[2](self._address, *region, modes) if self._nodes else region.start

    def latest(self) -> Access:
        return self.access_of(_ENTRY.from_address(self.book.latest))

    def rival(self) -> Entry:
        """The access that the row at which `enter` stopped may overtake."""
        entry: Entry = _ENTRY.from_address(self.book.rival)
        return entry

    def excuse(self, sites: Iterable[tuple[int, int]]) -> None:
        """From now on, a row from the first of such a pair may overtake one from the second."""
        self._excused = array("q", [site for pair in sites for site in pair])
        self.book.excused = self._excused.buffer_info()[0]
        self.book.excused_end = self.book.excused + 8 * len(self._excused)

    def flags_of(self, core: Actor) -> Iterator[Flag]:
        """Those between its pipes."""
        address = core.progress[WORD_OF["flags"]]
        while address:
            yield (flag := _FLAG.from_address(address))
            address = flag.next

    def buffer_at(self, region: Region) -> Buffer:
        """Where arrays overlap, the smallest one that holds the region."""
        holders = [buffer for buffer in self.buffers if buffer.holds(region)]
        return min(holders, key=lambda buffer: buffer.end - buffer.start)

    def drop_unused_operations(self) -> None:
        """With no row left to run. Those that a cache or a repeat holds may come again."""
        held = weakref.WeakValueDictionary(self.operations)
        self.operations.clear()
        self.operations.update(held)

    def access_of(self, entry: Entry) -> Access:
        region = region_of(entry)
        what = self.buffer_at(region), *LABELS[entry.label][:2]
        when = self.actors[entry.actor], entry.time, line_at(entry.site)
        return Access(
            entry.serial, region, *what, entry.mode, entry.bias, *when, bool(entry.replaces)
        )

    def _grow(self) -> None:
        book = self.book
        self._node_count *= 2
        nodes = array("q", bytes(self._node_count * _NODE_BYTES))
        self._buckets = array("q", bytes(8 * self._node_count))
        self._nodes.append(nodes)  # the earlier ones stay where they are
        book.free, book.buckets = nodes.buffer_info()[0], self._buckets.buffer_info()[0]
        book.free_end = book.free + self._node_count * _NODE_BYTES
        book.bucket_count = self._node_count
