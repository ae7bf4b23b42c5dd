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


class Case(NamedTuple):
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

    cube_cores: int
    mhz: int
    l2_bytes: int
    hbm_bytes_per_us: int

    template: int
    is_library: int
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


class Constants(NamedTuple):
    """The fitted constants. Each default is the published figure that the fit is drawn toward."""

    launch_us: float = 1.5  # task time beyond the cores' own, with every core in use
    setup_us: float = 3.5  # before the first load, with a run-time tiling
    constant_setup_us: float = 2.2  # the same with a constant one
    vector_start_us: float = 4.0  # starting every vector core too
    epilogue_us: float = 5.0  # setting up and draining a vector epilogue
    restart_cycles: float = 500.0  # MTE2 idles between two tiles, unless the next is preloaded
    request_cycles: float = 2.4  # each row of a load, for each L2 line that it touches
    core_bytes_per_cycle: float = 200.0  # what a load costs beyond its requests
    miss_cycles: float = 9.0  # more for a line of ND data that comes from HBM
    nz_miss_cycles: float = 4.0  # the same for NZ data, which is contiguous
    unaligned_bytes_per_cycle: float = 16.0  # rows that start off a 32-byte boundary
    l2_bytes_per_cycle: float = 112.0  # read by each core, when all of them read
    write_bytes_per_cycle: float = 75.0  # written by each core, when all of them write
    hbm_efficiency: float = 0.95  # of the nominal bandwidth
    l2_usable: float = 0.7  # the part of L2 that fills before lines are evicted
    same_address: float = 0.26  # slowdown when many cores read one line in step
    X1: float = 0.25
    X2: float = 3.0
    X3: float = 10.0
    X4: float = 1.0
    X5: float = 1.5
    X6: float = 60.0
    X7: float = 1.0
    X8: float = 1.0
    X9: float = 1.0


TILING_FIELDS = (
    *("usedCoreNum", "singleCoreM", "singleCoreN", "singleCoreK", "baseM", "baseN", "baseK"),
    *("depthA1", "depthB1", "stepM", "stepN", "stepKa", "stepKb", "iterateOrder"),
    *("dbL0A", "dbL0B", "dbL0C"),
)

CASE = np.dtype([(name, np.int64) for name in Case._fields])
TILING = np.dtype([(name, np.int64) for name in TILING_FIELDS])
CONSTANTS = np.dtype([(name, np.float64) for name in Constants._fields])
# Shares of one size, under the case and tiling at index `kind`.
PIECE = np.dtype([(name, np.int64) for name in ("kind", "m", "n", "k")])
SHAPES = 8  # a share is whole or a tail along each of M, N and K

# The columns of a share's work. They add up over the shares of a core. Each operand has four:
FETCHED, TRANSFERS, LOAD, MISSES = range(4)  # bytes; their count; cycles; more if all miss L2
A, B = 0, 4
(
    SHARES,
    TILES,
    STEPS,
    COLUMN_BYTES,
    L0A_BYTES,
    L0B_BYTES,
    C_BYTES,
    HBM_READ,
    HBM_WRITTEN,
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
) = range(8, 27)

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
    TIMES,
) = range(11)
