"""What the model reads and writes, as NumPy records and columns. Importing it needs no Numba."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Record = Any  # one element of a structured array, whose fields jitted code reads as attributes
Records = NDArray[np.void]
Floats = NDArray[np.float64]

NORM, MDL, BASIC_API = range(3)
COLD, WARM, EVENT_LOOP = range(3)
MAX_CORES = 24
LINE = 512  # bytes in a line of L2
LONGEST_PITCH = 65535  # elements; longer rows are loaded one by one


class ModelInput(NamedTuple):
    """Everything about a launch but its tiling."""

    m: int
    n: int
    k: int
    batch: int
    a_matrices: int
    b_matrices: int
    bits: int  # of an element of A or B
    c_bytes: int  # of an element of C
    column_bytes: int  # of bias and scale, for each column of C
    a_along_k: int  # whether stored rows run along K
    b_along_k: int
    a_pitch: int  # elements from one stored row to the next, or 0 for NZ
    b_pitch: int
    c_pitch: int
    a_in_l1: int  # whether the kernel has put the operand there itself
    b_in_l1: int
    converted_bytes: int  # that the vector cores turn into NZ first
    converted_pitch: int  # of their rows, in elements; of two, the one with more factors of 2

    cube_cores: int
    mhz: int
    l2_bytes: int
    hbm_bytes_per_us: int

    template: int
    cache: int
    mix: int
    constant_tiling: int
    unit_flag: int
    l2_split_m: int
    band: int  # of a swizzle, or 0
    bands_of_columns: int
    diagonal: int
    k_reorder: int
    preload_m: int
    preload_n: int
    block_preload: int
    a_resident: int
    ibshare_a: int
    ibshare_b: int
    nbuffer33: int
    vector_epilogue: int
    hf32: int
    # What only a profile knows.
    a_is_warm: int = 0  # whether the launch itself has written the operand
    b_is_warm: int = 0
    is_atomic: int = 0  # C's stores
    c_room: int = 2**62  # bytes; less than C, where its tiles pass through the same few slots


class Constants(NamedTuple):
    """The fitted constants. A fit from scratch is drawn toward these defaults.

    Down to `miss_cycles` they are read off published rates. The rest are first guesses.
    """

    clock: float = 1.0  # of the rated one, which an idle chip drops below
    launch_us: float = 1.5  # task time beyond the cores' own, with every core in use
    setup_us: float = 3.5  # before the first load
    constant_setup_us: float = 2.2  # the same with a constant tiling, on every core
    vector_start_us: float = 4.0  # starting every vector core too
    request_cycles: float = 3.3  # each row of a load, for each line of L2 that it touches
    core_bytes_per_cycle: float = 118.0  # that one core loads in long rows
    l2_bytes_per_cycle: float = 112.0  # that L2 serves each core when all of them ask
    unaligned_bytes_per_cycle: float = 16.0  # more time where a pitch is no multiple of 32 bytes
    miss_cycles: float = 7.0  # more time for a line that comes from HBM
    hbm_efficiency: float = 0.95  # of the nominal bandwidth
    l2_usable: float = 0.7  # the part of L2 that fills before lines are evicted
    restart_cycles: float = 500.0  # MTE2 idles between two tiles, unless the next is preloaded
    epilogue_us: float = 5.0  # setting up and draining a vector epilogue
    event_gap_us: float = 1.5  # between two launches of an event loop
    basic_setup_cycles: float = 6300.0  # in place of setup_us, in a kernel that drives the pipes
    one_core_setup_us: float = 0.2  # constant_setup_us on a single core
    across_cycles: float = 1.0  # more time for a row of a load that walks down a matrix, along K
    page_walk_cycles: float = 1.0  # the core stalls for each line, if both inputs walk so
    crowded_cycles: float = 1.0  # more time for a row at a pitch that crowds the banks of L2
    interleave_kib: float = 64.0  # rows that lie multiples of this apart share channels of HBM
    spill_cost: float = 1.0  # HBM's time for a byte that L2 writes back, against a byte read
    float32_cost: float = 1.0  # a run of float32 steps, against the cube's published rate


TILING_FIELDS = (
    *("usedCoreNum", "singleCoreM", "singleCoreN", "singleCoreK", "baseM", "baseN", "baseK"),
    *("depthA1", "depthB1", "stepM", "stepN", "stepKa", "stepKb", "iterateOrder"),
    *("dbL0A", "dbL0B", "dbL0C"),
)

CASE = np.dtype([(name, np.int64) for name in ModelInput._fields])
TILING = np.dtype([(name, np.int64) for name in TILING_FIELDS])
CONSTANTS = np.dtype([(name, np.float64) for name in Constants._fields])
# Shares of one size, under the case and tiling at index `kind`.
PIECE = np.dtype([(name, np.int64) for name in ("kind", "m", "n", "k")])
SHAPES = 8  # a share is whole or a tail along each of M, N and K

# The columns of a share's work. They add up over the shares of a core. Each operand has its
# bytes, their transfers, the cycles if all hit L2, and the lines' worth that a miss of all costs.
FETCHED, TRANSFERS, LOAD, LINES, PER_OPERAND = range(5)
A, B = 0, PER_OPERAND
(
    SHARES,
    TILES,
    STEPS,
    COLUMN_BYTES,
    L0A_BYTES,
    L0B_BYTES,
    C_BYTES,
    C_COST,  # more than C_BYTES, where they are added atomically
    HBM_READ,
    HBM_WRITTEN,
    HBM_COST,  # HBM_READ, and what ND rows waste of HBM's time
    MISS_WAIT,  # the part of the LOAD columns that is spent on misses
    CUBE,  # cycles, with instructions back to back
    CUBE_RESTARTS,  # more of them that count as busy when it idles between instructions
    MTE1,
    SCALAR,
    STORE,  # the fixpipe's cycles, on a core that has the memory to itself
    VECTOR,
    COMPUTE,  # MTE1, cube and scalar, overlapped as L0A and L0B allow
    EXPOSED_STORE,  # the part of STORE that the cube waits for
    IDLE_LOADER,  # MTE2's pauses between tiles
    COLUMNS,
) = range(8, 30)

# The columns of a core's times, in microseconds from the start of the launch or as durations.
(
    BEGIN,  # of the first load
    FILL,  # from then until the cube can start
    DRAIN,  # from the cube's end to the core's
    END,
    SCALAR_US,
    MTE2_US,
    MTE1_US,
    MAC_US,
    FIXPIPE_US,
    VECTOR_US,
    FIXPIPE_WAIT_US,  # under the unit flag, msprof counts this as busy too
    BOTTLENECK,  # an index into BOTTLENECKS
    TIMES,
) = range(13)
BOTTLENECKS = ("scalar", "mte2", "mte1", "mac", "fixpipe", "vector", "startup")

# The rows of what each core asks of the memory that all share, in cycles of the whole of it.
READING, WRITING, HBM, DEMANDS = range(4)


class Sheet(NamedTuple):
    """The model's working space, which ends up describing the last launch that it timed."""

    pieces: Records
    counts: Floats  # of each piece, on each core
    numbers: Floats  # of each piece, on all of them
    piece_work: Floats
    core_work: Floats
    demands: Floats
    times: Floats


def new_sheet(pieces: int = SHAPES) -> Sheet:
    return Sheet(
        np.zeros(pieces, PIECE),
        np.zeros((MAX_CORES, pieces)),
        np.zeros(pieces),
        np.zeros((pieces, COLUMNS)),
        np.zeros((MAX_CORES, COLUMNS)),
        np.zeros((DEMANDS, MAX_CORES)),
        np.zeros((MAX_CORES, TIMES)),
    )
