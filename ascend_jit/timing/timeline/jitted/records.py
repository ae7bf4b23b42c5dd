"""What the replay reads and writes, as NumPy records. Importing it needs no Numba."""

from typing import NamedTuple

import numpy as np

from ascend_jit.machine.jitted.records import LANES
from ascend_jit.timing.model.records import CONSTANTS, Records

# What a step does. Those from FIXED on keep a pipe busy, and leave a WORK record.
(
    NOTHING,  # beyond the flags and barriers inside it
    SET,
    WAIT,
    TOUCH,  # a Matmul's results arrive in L2
    SEND,
    RECEIVE,
    STORE,
    RELEASE,
    CALLBACK,
    L2_HINT,
    FIXED,  # its cycles are known beforehand
    BANKED,  # a vector instruction, which conflicts in UB may slow
    CACHED_ACCESS,  # the scalar unit's, to GM
    COLLECTIVE,
    TRANSFER,  # between a core and GM
    MULTIPLY,
) = range(16)

NOBODY = -1  # in place of an index
FLAG_SLOTS, COPY_SLOTS = 256, 16
CACHE_LINES, CACHE_LINE_BYTES = 256, 64
BINS, BIN_CYCLES = 4096, 128.0
HBM, L2 = range(2)
READS, WRITES = 1, 2  # as bits of a CacheRwMode


class Price(NamedTuple):
    """What an operation or a note costs, wherever it is issued."""

    action: int = NOTHING
    lane: int = 0
    issue: float = 0.0  # the scalar unit's cycles
    cycles: float = 0.0  # until its pipe can start the next, before any conflict or miss
    latency: float = 0.0  # from then until it is complete
    before: int = 0  # flags and barriers, packed as in the log
    after: int = 0
    route: int = 0  # of a flag
    detail: int = 0  # of a note
    has_unit_flag: bool = False

    # Of a transfer.
    first_region: int = 0
    end_region: int = 0
    access: int = 0  # READS, WRITES, or both if it is atomic
    bytes_per_cycle: float = 1.0
    unaligned_cycles: float = 0.0  # more for each byte, where rows are off a 32-byte boundary
    is_to_cube: bool = False  # which turns rows into fractals on the way

    # Of a vector instruction. The strides count blocks, for the target and then each source.
    repeats: int = 0
    repeat_cycles: float = 0.0
    operands: int = 0
    block_strides: tuple[int, ...] = (0, 0, 0)
    repeat_strides: tuple[int, ...] = (0, 0, 0)


PRICE = np.dtype(
    [
        (name, "i8", 3) if isinstance(default, tuple) else (name, type(default))
        for name, default in Price()._asdict().items()
    ],
    align=True,
)
REGION = np.dtype([(name, "i8") for name in ("start", "end", "pitch", "width")])
ARRAY = np.dtype([(name, "i8") for name in ("start", "end", "first_line")])
RUN = np.dtype(  # of a Matmul's tiles
    [
        ("fill", "f8"),  # its first loads
        ("steady", "f8"),
        ("drain", "f8"),  # its last store
        ("loading", "f8"),  # what MTE2 and the scalar unit need for it, if nothing holds them back
        ("issuing", "f8"),
        ("queued", "f8"),  # the most by which those two finish before the cube
    ]
)
MESSAGE = np.dtype([("time", "f8"), ("cause", "i4"), ("is_sent", "?")], align=True)

# A core, a vector core's asynchronous calls, or a chip's links. A *cause* is an index of WORK.
UNIT = np.dtype(
    [
        ("next", "i8"),  # of its steps
        ("end", "i8"),
        ("chip", "i8"),
        ("cube", "i8"),  # the unit that runs its Matmul
        ("first_run", "i8"),
        ("is_core", "?"),
        ("is_serial", "?"),  # each operation waits for all before it
        ("is_in_callback", "?"),
        ("client", "i8"),  # the unit whose Iterate loop holds this cube
        ("product", "i8"),  # the WORK of its latest run
        ("drain", "f8"),  # of that run
        ("flagged", "i8", LANES),  # each pipe's latest WORK with a unit flag
        ("free", "f8", LANES),  # when each pipe can start another operation
        ("done", "f8", LANES),  # when all that it has started is complete
        ("latest", "i8", LANES),  # its WORK
        ("held", "f8", LANES),  # until when its waits hold it. For PIPE_S, this is the clock
        ("cause", "i8", LANES),  # of that
        ("wait", "i8", LANES),  # the step that waits for that cause
        ("busy", "f8", LANES),
        ("flags", "i8", FLAG_SLOTS),  # each a route and a value, or 0
        ("flag_times", "f8", FLAG_SLOTS),
        ("flag_causes", "i8", FLAG_SLOTS),
        ("cached", "i8", CACHE_LINES),  # the scalar unit's data cache
        ("copied", "i8", COPY_SLOTS),  # where its latest copy was, in each array
    ],
    align=True,
)

# One chip's L2 and HBM. Their time is handed out in bins, since cores ask a little out of order.
MEMORY = np.dtype(
    [
        ("bytes_per_cycle", "f8", 2),
        ("constants", CONSTANTS),
        ("kept", "f8"),  # the lines that pass through L2 before any is evicted
        ("lost", "f8"),  # and before all are
        ("unseen_miss", "f8"),  # the chance that a line's first use misses
        ("allocated", "f8"),  # lines so far, which is L2's clock
        ("dirtied", "f8"),  # those of them that were written
        ("read_bytes", "f8"),  # from HBM
        ("written_bytes", "f8"),
        ("bins", "i8", (2, BINS)),  # which bin each slot now stands for
        ("used", "f8", (2, BINS)),  # of its cycles
    ],
    align=True,
)
# A line of GM, as its latest use left it.
LINE_STATE = np.dtype([("age", "f4"), ("time", "f4"), ("miss", "f4"), ("user", "i4")])

WORK = np.dtype(
    [
        ("start", "f8"),
        ("end", "f8"),
        ("busy", "f4"),  # the part of that which no earlier work of its pipe covers
        ("stall", "f4"),  # how long the pipe was idle before it
        ("step", "i4"),
        ("unit", "i4"),
        ("lane", "i4"),
        ("cause", "i4"),  # of the stall; NOBODY if the scalar unit was late
        ("wait", "i4"),
    ],
    align=True,
)


class Board(NamedTuple):
    """All that a replay works on."""

    steps: Records  # unit by unit
    prices: Records
    regions: Records
    arrays: Records  # in order of address
    runs: Records
    link_cycles: np.ndarray  # of each collective
    units: Records
    messages: Records
    bundles: np.ndarray  # a RECEIVE's operand leads here: to a count, and so many messages
    memories: Records
    lines: Records
    hints: np.ndarray  # for each unit and array, the accesses that pass L2 by
    work: Records
