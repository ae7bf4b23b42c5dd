"""Entering the log's rows in the ledger, which finds both races and what must run before what."""

from numba import int64

from ascend_jit.engine.compiler import entry_point, inner
from ascend_jit.engine.memory import size_of, viewer
from ascend_jit.machine.jitted.index import book_at, entry_at, file_access, refile, search
from ascend_jit.machine.jitted.pipes import (
    begin_row,
    end_row,
    is_in_order,
    lane_of,
    progress_at,
    time_in,
)
from ascend_jit.machine.jitted.records import (
    CACHED,
    CONFLICT,
    DONE,
    IN_ORDER,
    NEEDS_ROOM,
    READ,
    READS,
    UNFLUSHED,
    UNORDERED,
    UNSCHEDULED,
    WRITE,
    WRITES,
    Book,
    Entry,
    Row,
    Unit,
)
from ascend_jit.machine.jitted.spans import ROW_BYTES, header_at, place_of, row_at, span_at
from ascend_jit.machine.jitted.trails import (
    add_to_trail,
    find_rival,
    room_to_shorten,
    shorten_long_trail,
)

_unit_at = viewer(Unit)
_UNIT_BYTES, _ROOM_PER_SPAN = size_of(Unit), 3 * size_of(Entry)


@inner
def _schedule(book: Book, row: Row, index: int, earliest: int) -> None:
    """Put a row in the last unit or in a new one, in no wave before `earliest`.

    A core's waves never go back, so the newest of its accesses in a cell speaks for the others.
    """
    header, core = header_at(row.operation), progress_at(row.core)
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

    It stops before a row that may race, unless that is the one that has been `judged`, and
    before one that may overtake another pipe's work.
    """
    book, none = book_at(ledger), int64(0)  # a literal would compile `search` a second time
    if book.filed_count != book.bucket_count:
        refile(book)
    for index in range(first, end):
        row = row_at(rows + index * ROW_BYTES)
        header = header_at(row.operation)
        on_chip = range(header.global_spans, header.global_spans + header.on_chip_spans)
        if book.free + (on_chip.stop + 1) * _ROOM_PER_SPAN + room_to_shorten(book) > book.free_end:
            book.status = NEEDS_ROOM
            return index
        if book.long_trail:
            shorten_long_trail(book)
        begin_row(book, row)
        for number in on_chip:
            book.rival = find_rival(book, row, number)
            if book.rival:
                book.status = UNORDERED
                return index
        may_join = header.schedule == IN_ORDER and book.open_core == row.core
        earliest = book.first_wave
        for number in range(header.global_spans):
            mode = span_at(row.operation, number).mode
            modes = WRITES if mode == READ else READS | WRITES
            address = search(book, place_of(row, number), modes, none, none)
            while address:
                entry = entry_at(address)
                if entry.mode == mode and mode > WRITE:
                    pass  # equal atomic operations commute
                elif entry.actor != row.actor and time_in(row.actor, entry.actor) < entry.time:
                    if index != judged:
                        book.status = CONFLICT
                        return index
                elif entry.lane and not is_in_order(book, row, number, entry):
                    book.status, book.rival = UNORDERED, address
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
            where, lane = place_of(row, number), lane_of(row, number)
            is_known = file_access(book, where, span.mode, row.actor, lane, bias)
            book.rereads = book.rereads + 1 if is_known and span.mode == READ else 0
            entry = entry_at(book.latest)
            entry.serial, entry.label, entry.span = book.serial, span.label, number
            entry.site, entry.time = row.site, row.time + span.tick
            entry.wave, entry.traits = progress_at(row.core).wave, header.traits
            entry.learnt = progress_at(row.core).learnt
            entry.done = UNFLUSHED if header.traits & CACHED else book.serial
        for number in on_chip:
            add_to_trail(book, row, number)
        end_row(book, row)
    book.status = DONE
    return end
