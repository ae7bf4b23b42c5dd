"""The accesses that a core's pipes have made to its own memories, newest first.

A new access looks back along each trail only as far as its pipe's clock, which in a kernel with
all its flags is a few entries. So that no look is long, a trail with many different ranges moves
them to the ledger's index.
"""

from numba import int64

from ascend_jit.engine.compiler import inner
from ascend_jit.engine.instructions import SHADOW
from ascend_jit.engine.memory import (
    copy_bytes,
    read_int64,
    size_of,
    viewer,
    write_int64,
    zero_bytes,
)
from ascend_jit.machine.jitted.index import (
    Range,
    contains,
    entry_at,
    file_access,
    meets,
    new_node,
    search,
)
from ascend_jit.machine.jitted.pipes import clock_of, is_in_order, lane_of, progress_at
from ascend_jit.machine.jitted.records import (
    ARENAS,
    LANES,
    ON_CHIP,
    READ,
    SCALAR,
    SUMS_SPACE,
    TABLE_SLOTS,
    UNIT_FLAG,
    VECTOR,
    Book,
    Entry,
    Row,
    Trail,
)
from ascend_jit.machine.jitted.spans import header_at, place_of, span_at

_trail_at, _NODE_BYTES = viewer(Trail), size_of(Entry)
_SHORTEST_LIMIT, _MOST_RANGES = 32, 128


@inner
def _followed_lane(row: Row, number: int) -> int:
    """A span's pipe, or 0 if it lies in a library's stand-in memory or in another core's."""
    arena = read_int64(row.core + ARENAS + 8 * span_at(row.operation, number).space)
    return lane_of(row, number) if arena <= place_of(row, number)[0] < arena + SHADOW else 0


@inner
def find_rival(book: Book, row: Row, number: int) -> int:
    """An earlier access to some of a span's bytes that may still be under way, or 0."""
    core, lane, where = progress_at(row.core), _followed_lane(row, number), place_of(row, number)
    is_read = span_at(row.operation, number).mode == READ
    keeps_own_order = lane == SCALAR or (lane == VECTOR and core.has_auto_sync != 0)
    address = core.trails if lane else 0
    while address:
        trail = _trail_at(address)
        is_harmless = (is_read and trail.mode == READ) or (keeps_own_order and trail.lane == lane)
        is_near = trail.low < where[1] and where[0] < trail.high
        older, known = trail.entries, clock_of(row.core, lane) + 8 * trail.lane
        while is_near and not is_harmless and older and entry_at(older).done > read_int64(known):
            entry = entry_at(older)
            is_shared = meets((entry.start, entry.end, entry.pitch, entry.width), where)
            if is_shared and not is_in_order(book, row, number, entry):
                return older
            older = entry.older
        if is_near and not is_harmless and trail.filed > read_int64(known):
            older = _find_filed_rival(book, row, number, trail, read_int64(known))
            if older:
                return older
        address = trail.next
    return 0


@inner
def _moved(where: Range, shift: int) -> Range:
    return where[0] + shift, where[1] + shift, where[2], where[3]


@inner
def _find_filed_rival(book: Book, row: Row, number: int, trail: Trail, since: int) -> int:
    """The result is a copy, at the access's real address."""
    where = _moved(place_of(row, number), trail.shift)
    address = search(book, where, int64(1 << ON_CHIP), since, int64(0))
    while address and is_in_order(book, row, number, entry_at(address)):
        address = entry_at(address).next_found
    if not address:
        return 0
    copy_bytes(book.table, address, _NODE_BYTES)
    rival = entry_at(book.table)
    rival.start, rival.end = rival.start - trail.shift, rival.end - trail.shift
    return book.table


@inner
def add_to_trail(book: Book, row: Row, number: int) -> None:
    core, span, lane = (
        progress_at(row.core),
        span_at(row.operation, number),
        _followed_lane(row, number),
    )
    if not lane:
        return
    address, where = core.trails, place_of(row, number)
    trail = _trail_at(address)
    while address and (trail.space, trail.lane, trail.mode) != (span.space, lane, span.mode):
        address = trail.next
        trail = _trail_at(address)
    if not address:
        address = new_node(book)
        trail = _trail_at(address)
        trail.space, trail.lane, trail.mode, trail.low = span.space, lane, span.mode, where[0]
        trail.next, core.trails = core.trails, address
    trail.low, trail.high = min(trail.low, where[0]), max(trail.high, where[1])
    entry = entry_at(trail.entries)
    if trail.entries and entry.end == where[0] and entry.site == row.site:
        # A loop that works its way along, with no flag between its turns, needs one entry.
        has_gaps = entry.pitch != entry.width or where[2] != where[3]
        if entry.done > core.synchronised and not has_gaps:
            length = where[1] - entry.start
            where = entry.start, where[1], length, length
    if not (trail.entries and contains(where, (entry.start, entry.end, entry.pitch, entry.width))):
        older, trail.entries = trail.entries, new_node(book)
        entry = entry_at(trail.entries)
        entry.older = older
        trail.count += 1
    entry.start, entry.end, entry.pitch, entry.width = where
    entry.mode, entry.actor, entry.lane, entry.done = span.mode, row.core, lane, book.serial
    entry.site, entry.label, entry.traits = row.site, span.label, header_at(row.operation).traits
    if entry.traits & UNIT_FLAG and span.space == SUMS_SPACE:
        entry.clock = entry.clock or new_node(book)
        copy_bytes(entry.clock, clock_of(row.core, lane), 8 * LANES)
    if trail.count > trail.limit + _SHORTEST_LIMIT:
        book.long_trail = address


@inner
def room_to_shorten(book: Book) -> int:
    """In bytes: each entry may need a cell and a level."""
    return 2 * _NODE_BYTES * _trail_at(book.long_trail).count if book.long_trail else 0


@inner
def shorten_long_trail(book: Book) -> None:
    trail, book.long_trail = _trail_at(book.long_trail), 0
    _drop_repeats(book, trail)
    if trail.count > _MOST_RANGES and trail.space != SUMS_SPACE:  # whose entries own clocks
        _file_entries(book, trail)
    trail.limit = 2 * trail.count


@inner
def _file_entries(book: Book, trail: Trail) -> None:
    """Each trail gets addresses of its own there, since a core's memory may later be another's."""
    if not trail.filed:
        book.filed_trails += 1
        trail.shift = book.filed_trails * 4 * SHADOW - trail.low
    trail.filed, trail.count, address = entry_at(trail.entries).done, 0, int64(0)
    while trail.entries:  # the oldest must go first
        entry = entry_at(trail.entries)
        entry.next_found, address, trail.entries = address, trail.entries, entry.older
    while address:
        entry = entry_at(address)
        where = _moved((entry.start, entry.end, entry.pitch, entry.width), trail.shift)
        file_access(book, where, int64(ON_CHIP), entry.actor, entry.lane, int64(0))
        filed = entry_at(book.latest)
        filed.mode, filed.serial, filed.done, filed.is_global = (
            entry.mode,
            entry.done,
            entry.done,
            0,
        )
        filed.site, filed.label, filed.traits = entry.site, entry.label, entry.traits
        entry.older, book.spare, address = book.spare, address, entry.next_found


@inner
def _drop_repeats(book: Book, trail: Trail) -> None:
    """Of the accesses to one range, the newest speaks for the others."""
    zero_bytes(book.table, 8 * TABLE_SLOTS)
    address, last = trail.entries, entry_at(trail.entries)
    while address:
        entry = entry_at(address)
        where, older = (entry.start, entry.end, entry.pitch, entry.width), entry.older
        slot = book.table + 8 * (
            (entry.start * 0x9E3779B1 + entry.end) * 0x2545F491 >> 32 & TABLE_SLOTS - 1
        )
        twin = read_int64(slot)
        newer = entry_at(twin)
        while twin and (newer.start, newer.end, newer.pitch, newer.width) != where:
            twin = newer.next_found
            newer = entry_at(twin)
        if twin:
            last.older, entry.older, book.spare = older, book.spare, address
            if entry.clock:
                entry_at(entry.clock).older, book.spare = book.spare, entry.clock
            trail.count -= 1
        else:
            entry.next_found, last = read_int64(slot), entry
            write_int64(slot, address)
        address = older
