"""The accesses that a core's pipes have made to its own memories, newest first.

A new access looks back along each trail only as far as its pipe's clock, which in a kernel with
all its flags is a few entries.
"""

from ascend_jit.engine.compiler import inner
from ascend_jit.engine.instructions import SHADOW
from ascend_jit.engine.memory import copy_bytes, read_int64, viewer, write_int64, zero_bytes
from ascend_jit.machine.jitted.index import contains, entry_at, meets, new_node
from ascend_jit.machine.jitted.pipes import clock_of, is_in_order, lane_of, progress_at
from ascend_jit.machine.jitted.records import (
    ARENAS,
    LANES,
    READ,
    SCALAR,
    SUMS_SPACE,
    TABLE_SLOTS,
    UNIT_FLAG,
    VECTOR,
    Book,
    Row,
    Trail,
)
from ascend_jit.machine.jitted.spans import header_at, place_of, span_at

_trail_at = viewer(Trail)
_SHORTEST_LIMIT = 32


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
        address = trail.next
    return 0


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
        _drop_repeats(book, trail)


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
    trail.limit = 2 * trail.count
