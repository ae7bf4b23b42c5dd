"""Entering the log's rows in the ledger, which finds both races and what must run before what."""

from numba import int64

from ascend_jit.engine.compiler import entry_point, inner
from ascend_jit.engine.memory import read_int64, size_of, viewer
from ascend_jit.machine.jitted.index import book_at, entry_at, file_access, refile, search
from ascend_jit.machine.jitted.records import (
    CONFLICT,
    DONE,
    IN_ORDER,
    NEEDS_ROOM,
    READ,
    READS,
    UNSCHEDULED,
    WRITE,
    WRITES,
    Book,
    Entry,
    Progress,
    Row,
    Unit,
)
from ascend_jit.machine.jitted.spans import ROW_BYTES, header_at, place_of, row_at, span_at

_progress_at, _unit_at = viewer(Progress), viewer(Unit)
_UNIT_BYTES, _ROOM_PER_SPAN = size_of(Unit), 3 * size_of(Entry)


@inner
def _may_race(row: Row, mode: int, entry: Entry) -> bool:
    """Whether nothing makes an earlier access come first on a chip."""
    if entry.actor == row.actor or (entry.mode == mode and mode > WRITE):  # equal atomics commute
        return False
    clock = _progress_at(row.actor).clock
    count = read_int64(clock) if clock else 0
    for index in range(1, count + 1):
        if read_int64(clock + 8 * index) == entry.actor:
            return read_int64(clock + 8 * (count + index)) < entry.time
    return True


@inner
def _schedule(book: Book, row: Row, index: int, earliest: int) -> None:
    """Put a row in the last unit or in a new one, in no wave before `earliest`.

    A core's waves never go back, so the newest of its accesses in a cell speaks for the others.
    """
    header, core = header_at(row.operation), _progress_at(row.core)
    if header.schedule == IN_ORDER and book.open_core == row.core and earliest <= core.wave:
        _unit_at(book.units + (book.unit_count - 1) * _UNIT_BYTES).end = index + 1
        return
    is_alone = header.schedule == IN_ORDER or header.writes_own != 0
    wave = max(earliest, core.wave + 1 if is_alone else core.wave)
    core.wave = max(wave, core.own_wave + 1) if header.reads_own else wave
    if is_alone:
        core.own_wave = core.wave
    unit = _unit_at(book.units + book.unit_count * _UNIT_BYTES)
    unit.wave, unit.first, unit.end, unit.schedule = core.wave, index, index + 1, header.schedule
    book.unit_count += 1
    book.last_wave = max(book.last_wave, core.wave)
    book.open_core = row.core if header.schedule == IN_ORDER else 0
    book.open_serial = book.serial


@entry_point
def enter_rows(ledger: int, rows: int, first: int, end: int, judged: int) -> int:
    """Returns the row at which it stopped, with the reason in the book's status.

    It stops before a row that may race, unless that is the one that has been `judged`.
    """
    book, none = book_at(ledger), int64(0)  # a literal would compile `search` a second time
    if book.filed_count != book.bucket_count:
        refile(book)
    for index in range(first, end):
        row = row_at(rows + index * ROW_BYTES)
        header = header_at(row.operation)
        if book.free + header.global_spans * _ROOM_PER_SPAN > book.free_end:
            book.status = NEEDS_ROOM
            return index
        may_join = header.schedule == IN_ORDER and book.open_core == row.core
        earliest = book.first_wave
        for number in range(header.global_spans):
            mode = span_at(row.operation, number).mode
            modes = WRITES if mode == READ else READS | WRITES
            address = search(book, place_of(row, number), modes, none, none)
            while address:
                entry = entry_at(address)
                if index != judged and _may_race(row, mode, entry):
                    book.status = CONFLICT
                    return index
                if not (may_join and entry.actor == row.actor and entry.serial >= book.open_serial):
                    earliest = max(earliest, entry.wave + 1)
                address = entry.next_found
        book.serial += 1
        if header.schedule != UNSCHEDULED:
            _schedule(book, row, index, earliest)
        elif book.open_core != row.core:
            book.open_core = 0  # a unit holds one core's rows
        for number in range(header.global_spans):
            span = span_at(row.operation, number)
            bias = row.operands.bias if header.adds_bias and span.mode != READ else 0
            is_known = file_access(book, place_of(row, number), span.mode, row.actor, bias)
            book.rereads = book.rereads + 1 if is_known and span.mode == READ else 0
            entry = entry_at(book.latest)
            entry.serial, entry.label, entry.span = book.serial, span.label, number
            entry.site, entry.time = row.site, row.time + span.tick
            entry.wave = _progress_at(row.core).wave
    book.status = DONE
    return end
