"""The order among one core's pipes: which of its operations a chip is sure to finish first.

Times are the serials of the log's rows. Each pipe has a clock, with the time up to which every
pipe's work is complete before its own next operation starts. Flags and barriers pass clocks on.
"""

from numba import int64

from ascend_jit.engine.compiler import inner
from ascend_jit.engine.memory import (
    copy_bytes,
    read_byte,
    read_int64,
    size_of,
    viewer,
    write_byte,
    write_int64,
)
from ascend_jit.machine.jitted.index import new_node
from ascend_jit.machine.jitted.records import (
    ADDED_FLAGS,
    ALLOCATED_IDS,
    BY_POINTER,
    CLOCKS,
    EVENT_IDS,
    FOR_THE_CUBE,
    LANES,
    MTE3,
    QUEUED,
    QUEUES_IDS,
    REPLY,
    SCALAR,
    SETS,
    UNFLUSHED,
    UNIT_FLAG,
    UNSEEN,
    VECTOR,
    WHOLE_CORE,
    Book,
    Entry,
    Flag,
    Progress,
    Row,
)
from ascend_jit.machine.jitted.spans import header_at, span_at

progress_at, _flag_at = viewer(Progress), viewer(Flag)
_FLAG_BYTES = size_of(Flag)


@inner
def clock_of(core: int, lane: int) -> int:
    return core + CLOCKS + 8 * LANES * lane


@inner
def time_in(actor: int, key: int) -> int:
    """What an actor has learnt from others of one key of their clocks, or -1."""
    clock = progress_at(actor).clock
    count = read_int64(clock) if clock else 0
    for index in range(1, count + 1):
        if read_int64(clock + 8 * index) == key:
            return read_int64(clock + 8 * (count + index))
    return -1


@inner
def _wait(core: int, waiter: int, clock: int, setter: int, time: int) -> None:
    """Hold a pipe until another, which has this clock, has done its work up to `time`.

    The scalar unit feeds all the others, so they are held with it.
    """
    for lane in range(waiter, LANES if waiter == SCALAR else waiter + 1):
        own = clock_of(core, lane)
        for at in range(0, 8 * LANES, 8):
            write_int64(own + at, max(read_int64(own + at), read_int64(clock + at)))
        write_int64(own + 8 * setter, max(read_int64(own + 8 * setter), time))


@inner
def _fence(book: Book, core: int, fences: int) -> None:
    """Each byte of `fences` is a flag that is set and waited for at once: `setter << 4 | waiter`.

    A barrier is a flag from a pipe to itself, and a setter of WHOLE_CORE stands for each in turn.
    """
    while fences:
        setter, waiter = fences >> 4 & 15, fences & 15
        lanes = range(SCALAR, LANES) if setter == WHOLE_CORE else range(setter, setter + 1)
        for lane in lanes:
            _wait(core, waiter, clock_of(core, lane), lane, book.serial)
        progress_at(core).synchronised, fences = book.serial, fences >> 8


@inner
def _is_request(row: Row) -> bool:
    """Whether a vector core asks its cube core for this, in a message that goes by PIPE_MTE3."""
    return header_at(row.operation).traits & FOR_THE_CUBE != 0 and not progress_at(row.core).is_cube


@inner
def lane_of(row: Row, number: int) -> int:
    """The pipe of one span, or 0 if an actor other than the core itself has it."""
    if row.actor != row.core or header_at(row.operation).traits & UNSEEN:
        return 0
    return MTE3 if _is_request(row) else span_at(row.operation, number).lane


@inner
def begin_row(book: Book, row: Row) -> None:
    """What the pipes wait for before it. To do this twice is harmless."""
    core = progress_at(row.core)
    if core.has_learnt:  # other cores may have told it of its own pipes
        core.has_learnt, core.learnt, scalar = 0, book.serial, int64(SCALAR)
        for lane in range(SCALAR, LANES):
            _wait(
                row.core,
                scalar,
                clock_of(row.core, scalar),
                lane,
                time_in(row.core, row.core + lane),
            )
    if row.actor == row.core:
        header = header_at(row.operation)
        _fence(book, row.core, header.request if _is_request(row) else header.before)


@inner
def end_row(book: Book, row: Row) -> None:
    header = header_at(row.operation)
    if row.actor == row.core:
        _fence(book, row.core, REPLY if _is_request(row) else header.after)
    if progress_at(row.core).is_serial:
        _fence(book, row.core, int64(WHOLE_CORE << 4 | SCALAR))
    if header.signal:
        progress_at(row.core).synchronised = book.serial
    if header.route:
        _set_or_wait(book, row)


@inner
def _set_or_wait(book: Book, row: Row) -> None:
    core, header = progress_at(row.core), header_at(row.operation)
    setter, waiter, address = header.route >> 4, header.route & 15, core.flags
    flag = _flag_at(address)
    while address and (flag.route, flag.value) != (header.route, row.operands.value):
        address = flag.next
        flag = _flag_at(address)
    if not address:
        address = new_node(book)
        flag = _flag_at(address)
        flag.route, flag.value = header.route, row.operands.value
        flag.next, core.flags = core.flags, address
    clock, change = address + _FLAG_BYTES, 1 if header.signal == SETS else -1
    if header.signal == SETS:
        copy_bytes(clock, clock_of(row.core, setter), 8 * LANES)
        flag.time, flag.site, flag.label = book.serial, row.site, header.label
    else:
        _wait(row.core, waiter, clock, setter, flag.time)
    if header.must_pair:
        book.unpaired += max(flag.count + change, 0) - max(flag.count, 0)
        flag.count += change
    _follow_id(book, row, flag)


@inner
def _follow_id(book: Book, row: Row, flag: Flag) -> None:
    """A queue takes the lowest free event ID for each set, which a SetFlag may be using too."""
    header, held = header_at(row.operation), row.core + QUEUES_IDS + flag.route
    is_set = header.signal == SETS
    if header.traits & QUEUED:
        others = read_byte(held) & ~flag.bit
        taken = others | read_byte(row.core + ALLOCATED_IDS + flag.route)
        flag.bit = ~taken & taken + 1 & 255 if is_set else 0
        write_byte(held, others | flag.bit)
    else:
        flag.bit = 1 << flag.value if is_set and flag.value < EVENT_IDS else 0
    address = progress_at(row.core).flags if flag.bit & read_byte(held) else 0
    while address:
        own = _flag_at(address)
        if own.route == flag.route and own.bit == flag.bit and own.value < EVENT_IDS:
            own.clash, book.has_clash = own.site, 1
        address = own.next


@inner
def is_in_order(book: Book, row: Row, number: int, entry: Entry) -> bool:
    """Whether an earlier access by a pipe, of this core or of one that it follows, is complete.

    If it is not, and its pair of lines has not been judged yet, the book is told of it.
    """
    if entry.actor != row.actor:
        own, whole = entry.actor + entry.lane, entry.actor + WHOLE_CORE
        if max(time_in(row.actor, own), time_in(row.actor, whole)) >= entry.done:
            return True
    elif _is_ordered_within_core(book, row, lane_of(row, number), entry):
        return True
    for address in range(book.excused, book.excused_end, 16):
        if (read_int64(address), read_int64(address + 8)) == (row.site, entry.site):
            return True
    book.span = number
    return False


@inner
def _is_ordered_within_core(book: Book, row: Row, lane: int, entry: Entry) -> bool:
    """By a flag or a barrier: the kernel's, the compiler's, or the cube's own."""
    core, traits, other = progress_at(row.core), header_at(row.operation).traits, entry.lane
    if lane == other == SCALAR or read_int64(clock_of(row.core, lane) + 8 * other) >= entry.done:
        return True
    if entry.done == UNFLUSHED:
        return False
    if other == SCALAR and (core.is_cube or (entry.is_global and not entry.mode)):
        return True  # a cube core has no flag from PIPE_S, and a load from GM holds up that pipe
    if traits & entry.traits & UNIT_FLAG and lane != other and entry.clock:
        _wait(row.core, lane, entry.clock, other, entry.done)
        return True
    is_the_compilers = lane == SCALAR or other == SCALAR or lane == other == VECTOR
    if is_the_compilers and core.has_auto_sync and not (traits | entry.traits) & BY_POINTER:
        _fence(book, row.core, other << 4 | lane)
        if book.added_flags:
            at = book.added_flags + book.serial % ADDED_FLAGS
            write_byte(at, read_byte(at) | 1 << other)
        return True
    return False
