"""The log and the ledger as they lie in memory. Every field is an int64."""

from ascend_jit.engine.instructions import Operands

# How an access uses its bytes. An atomic write is WRITE plus the engine's atomic mode.
READ, WRITE = 0, 1
READS, WRITES = 1 << READ, 0b1111 << WRITE  # as sets of modes
ON_CHIP = 8  # the mode under which the ledger's index files a trail's entries

# How much junk an operation may read from on-chip memory without a look from `report_junk`.
# NO_JUNK: none. SOME_JUNK: any among real data, unless it leaves a core that `has_doubt`.
# PADDING_JUNK, for vector calls: also junk alone, once the core `has_padding` or `has_doubt`.
NO_JUNK, SOME_JUNK, PADDING_JUNK, ANY_JUNK = range(4)

# Where an operation runs: nowhere, in order with its core's others, or as tiles on any thread.
UNSCHEDULED, IN_ORDER, AS_TILES = range(3)  # bits: a product with on-chip operands has both

OWN_STATES = -1  # in place of the state that an operation leaves: its routine sets them
DONE, NEEDS_ROOM, CONFLICT, UNORDERED = range(4)  # the last two: between cores, and between pipes

# A pipe's *lane* is its place in a clock. Lane 0 is for an actor that has no pipes. Between cores,
# a pipe's key is its core's plus its lane, and WHOLE_CORE's time holds for all of them.
SCALAR, VECTOR, MATRIX, MTE1, MTE2, MTE3, FIXPIPE, WHOLE_CORE = range(1, 9)
LANES = 8
SETS, WAITS = 1, 2
UNFLUSHED = 2**62  # the time of a scalar write that is still in the data cache
TABLE_SLOTS = 1024
ADDED_FLAGS = 2**18  # bytes, well above the rows that a log holds
SUMS_SPACE = 0  # L0C, among the memories

REPLY = MTE3 << 4 | SCALAR  # a vector core's PIPE_S awaits the answer to a request

# An operation's traits. UNIT_FLAG: the cube orders it against others that have one. CACHED: it
# writes GM through the data cache. BY_POINTER: the compiler adds no flag for it. FOR_THE_CUBE: a
# vector core cannot do it itself. QUEUED: it is a queue's flag, whose value is a buffer's address.
# UNSEEN: it is the emulator's own doing, and no pipe's.
UNIT_FLAG, CACHED, BY_POINTER, FOR_THE_CUBE, QUEUED, UNSEEN = (1 << bit for bit in range(6))


class Row:
    """One issue of an operation."""

    operation: int  # the address of its Header
    site: int
    core: int  # the address of its Progress
    actor: int  # likewise
    time: int  # the actor's
    operands: Operands


class Header:
    """A decoded operation. Its spans in global memory follow, and then those on the chip."""

    schedule: int
    global_spans: int
    on_chip_spans: int
    reads_own: int  # memory that only its core can reach
    writes_own: int
    routine: int
    instruction: int
    junk: int
    leaves: int  # the state of the on-chip bytes that it writes
    keeps_junk: int  # whether UNWRITTEN ones stay so
    reads_first: int  # whether it must not see its own writes
    adds_bias: int  # to one share of a sum
    traits: int
    before: int  # the flags and barriers that the call itself has, a byte for each
    after: int
    request: int  # in place of `before`, where a vector core asks for it
    signal: int  # SETS or WAITS, if it is a flag
    route: int  # of a flag within the core: its setter and its waiter
    must_pair: int  # whether that flag must not outlast the kernel
    label: int


class SpanRecord:
    operand: int
    mode: int
    tick: int
    label: int  # its place in `operations.LABELS`
    lane: int
    space: int  # on the chip, its place in `pipes.MEMORIES`
    start: int
    end: int
    pitch: int
    width: int


class Progress:
    """An actor's clock, and a core's place among the waves. A core's tables follow."""

    clock: int  # the address of a count, so many actors, and the time known of each
    wave: int  # of its latest unit
    own_wave: int  # of the latest that wrote its own memory
    has_padding: int  # whether a vector call has read junk among real data
    has_doubt: int  # whether one read junk alone before any did so: then no junk counts as padding
    has_learnt: int  # whether its clock has changed since its last row
    learnt: int  # the time at which it last did
    is_cube: int
    has_auto_sync: int
    is_serial: int  # whether its front end adds all the flags that it needs
    synchronised: int  # the time of its latest flag or barrier
    flags: int
    trails: int


ARENAS = 8 * len(Progress.__annotations__)  # the address of each of its memories, or 0
CLOCKS = ARENAS + 8 * 8  # one for each lane
# For each route, a byte with a bit for each event ID: those of AllocEventID, and those of queues.
ALLOCATED_IDS = CLOCKS + 8 * LANES * LANES
QUEUES_IDS = ALLOCATED_IDS + 16 * LANES
CORE_BYTES = QUEUES_IDS + 16 * LANES
EVENT_IDS = 8  # of each route


class Flag:
    """A flag between two pipes of a core. The clock of its latest set follows."""

    next: int
    route: int
    value: int  # its event ID, or its buffer's address
    count: int  # the sets that nothing has waited for
    time: int
    site: int
    label: int
    bit: int  # of the event ID that it has while it is set
    clash: int  # the site of a SetFlag whose ID a queue had at the same time


class Trail:
    """One pipe's reads of one of its core's memories, or its writes."""

    next: int
    space: int
    lane: int
    mode: int
    low: int
    high: int
    entries: int
    count: int
    limit: int  # of that count, before those that repeat others are dropped
    filed: int  # the time of its newest entry in the ledger's index, or 0
    shift: int  # of its addresses there


class Unit:
    """Rows that one thread runs in order, or one product. The units of a wave are independent."""

    wave: int
    first: int
    end: int
    schedule: int


class Book:
    """The head of the ledger."""

    status: int
    serial: int  # rows entered so far
    rereads: int  # in a row, with no write and no read of anything new between them
    latest: int  # entry
    first_wave: int  # those before it have run
    last_wave: int
    units: int
    unit_count: int
    open_core: int  # whose rows may join the last unit
    open_serial: int  # of that unit's first row
    free: int  # room for nodes
    free_end: int
    spare: int  # entries to use again
    buckets: int
    bucket_count: int
    filed_count: int  # the number of buckets in which the cells now are
    cell_count: int
    levels: int
    level_count: int
    search: int  # counts them
    span: int  # at UNORDERED, the row's span and the entry that it may overtake
    rival: int
    excused: int  # pairs of sites, a row's and an entry's, that have been judged
    excused_end: int
    unpaired: int  # the flags that are set, and must be waited for
    has_clash: int  # whether any flag has one
    table: int  # TABLE_SLOTS words of scratch
    long_trail: int  # one that is over its limit, or 0
    filed_trails: int  # counts those with entries in the index
    added_flags: int  # for a profile, a byte for each row: the pipes that the compiler awaits


class Level:
    """Accesses of one mode and pitch and of a similar size, in a grid of cells at least as large.

    An access is filed by its start: by address, and then by its place within the pitch.
    """

    next: int
    mode: int
    pitch: int  # 1 for regions with no gaps
    shift: int
    column_shift: int
    cells: int
    cell_count: int
    low: int
    high: int
    longest: int
    widest: int


class Cell:
    """One pipe's accesses in one cell, the newest first, and their bounds."""

    next: int  # in its bucket
    next_in_level: int
    level: int
    row: int
    column: int
    actor: int  # plus the lane
    entries: int
    low: int
    high: int
    left: int
    right: int
    search: int  # the latest to visit it


class Entry:
    older: int
    next_found: int
    serial: int
    label: int  # not its operation, which may be freed first
    span: int  # its index
    site: int
    actor: int
    time: int
    bias: int
    start: int
    end: int
    pitch: int
    width: int
    mode: int
    wave: int
    replaces: int  # whether it took the place of an earlier entry
    lane: int
    done: int  # the time from which a flag on its pipe covers it
    traits: int
    is_global: int
    learnt: int  # its core's, then
    clock: int  # on the chip and with a unit flag, a copy of its pipe's
