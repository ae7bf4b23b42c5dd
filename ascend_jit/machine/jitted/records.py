"""The log and the ledger as they lie in memory. Every field is an int64."""

from ascend_jit.engine.instructions import Operands

# How an access uses its bytes. An atomic write is WRITE plus the engine's atomic mode.
READ, WRITE = 0, 1
READS, WRITES = 1 << READ, 0b1111 << WRITE  # as sets of modes

# How much junk an operation may read from on-chip memory without a look from `report_junk`.
# NO_JUNK: none. SOME_JUNK: any among real data, unless it leaves a core that `has_doubt`.
# PADDING_JUNK, for vector calls: also junk alone, once the core `has_padding` or `has_doubt`.
NO_JUNK, SOME_JUNK, PADDING_JUNK, ANY_JUNK = range(4)

# Where an operation runs: nowhere, in order with its core's others, or as tiles on any thread.
UNSCHEDULED, IN_ORDER, AS_TILES = range(3)  # bits: a product with on-chip operands has both

OWN_STATES = -1  # in place of the state that an operation leaves: its routine sets them
DONE, NEEDS_ROOM, CONFLICT = range(3)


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


class SpanRecord:
    operand: int
    mode: int
    tick: int
    label: int  # its place in `operations.LABELS`
    start: int
    end: int
    pitch: int
    width: int


class Progress:
    """An actor's clock, and a core's place among the waves."""

    clock: int  # the address of a count, so many actors, and the time known of each
    wave: int  # of its latest unit
    own_wave: int  # of the latest that wrote its own memory
    has_padding: int  # whether a vector call has read junk among real data
    has_doubt: int  # whether one read junk alone before any did so: then no junk counts as padding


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
    """One actor's accesses in one cell, the newest first, and their bounds."""

    next: int  # in its bucket
    next_in_level: int
    level: int
    row: int
    column: int
    actor: int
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
