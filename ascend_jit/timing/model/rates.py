"""The figures that no calibration changes. docs/timing.md names their sources."""

import math

from ascend_jit.engine.compiler import inner
from ascend_jit.timing.model.records import Record

MMAD_CYCLES, IDLE_MMAD_CYCLES = 9.0, 62.0  # overhead back to back, and after a pause
L0A_BYTES_PER_CYCLE, L0B_BYTES_PER_CYCLE, L0_LOAD_CYCLES = 256.0, 128.0, 24.0
L1_WRITE_BYTES_PER_CYCLE = 780.0  # what MTE1 loses to loads that arrive meanwhile
BIAS_BYTES_PER_CYCLE, BIAS_CYCLES = 32.0, 20.0
FIXPIPE_ELEMENTS_PER_CYCLE, FIXPIPE_BYTES_PER_CYCLE, FIXPIPE_CYCLES = 64.0, 116.0, 20.0
FIRST_LOAD_CYCLES, LATENCY_CYCLES = 780.0, 240.0  # of a small ND to NZ load, and a plain one
TRANSFER_CYCLES = 50.0  # what each of a stream of loads adds
SAME_ADDRESS = 0.26  # the slowdown when many cores read one line in step
ND_HBM_COST = 1.6 / 1.41  # cold ND rows reach only 1.41 of the nominal 1.6 TB/s
L2_ALL_EVICTED = 1.5  # data this many times L2's size never hits
FIXPIPE_LEAD_STEPS = 5.0  # under the unit flag it starts waiting so long before a tile's end

# The scalar unit's cycles: Norm's for a step of K; MDL's for a step and for each load.
NORM_STEP_CYCLES, MDL_STEP_CYCLES, MDL_LOAD_CYCLES, TILE_CYCLES = 449.0, 145.0, 275.0, 450.0
CONSTANT_TILING_SCALE, BASIC_API_SCALE = 0.67, 0.23

ONE_CORE_LAUNCH_US, ONE_VECTOR_START_US = 0.5, 1.0
CROWDED_PITCH = 32768  # bytes; the vendor's tiler avoids multiples of it
VECTOR_CYCLES_PER_ELEMENT = 0.1  # a few passes over C, from and to GM, on two cores
ROTATED_COPIES = 6  # of B, in an event loop

# These give the model its shape. They were chosen once, against the published measurements.
NZ_MISS_COST = 0.5  # of an ND line's, since NZ is contiguous
SHORT_ROW_POWER = 0.8  # a row that is part of a line costs that part, to this power, of a miss
MOST_WAITING = 6.0  # cores that read a line together drift apart, so few wait for its miss
EXPOSED_MISSES = 0.3  # misses come in bursts, which L1's slots hide only in part
DIAGONAL_IN_STEP = 0.1  # the part of a line's readers that still meet, when dealt along diagonals
BURST_SPREAD = 1.5  # the part of the tiles that miss, against that of the bytes
BURST_COST = 1.3  # of HBM's time that a burst of misses leaves uncovered
FAR_PITCH = 4096  # bytes; rows this far apart cost all of `across_cycles`
WIDEST_CROWDING = 2**19  # bytes; no longer pitch has been measured
UNALIGNED_STORE_COST = 2.5  # of an unaligned load's
STORE_BEHIND_LOADS = 0.7  # how much longer a store takes while loads keep L2 busy
SOFT, SHARP = 2, 3  # for `blend`: 19% and 9% more than either of two equal demands


@inner
def blend(first: float, second: float, sharpness: int) -> float:
    """The larger of two demands, and somewhat more if they are close: neither flows evenly."""
    larger = max(first, second)
    if larger <= 0.0:
        return 0.0
    ratio = min(first, second) / larger
    for _ in range(sharpness):
        ratio *= ratio
    excess = 1.0 + ratio
    for _ in range(sharpness):
        excess = math.sqrt(excess)
    return larger * excess


@inner
def power_of_two(pitch: int, bits: int) -> float:
    """The largest power of two that divides a pitch's bytes. Its rows agree in the bits below."""
    return (pitch & -pitch) * bits / 8


@inner
def pitch_cycles(constants: Record, pitch: int, bits: int, along_k: int) -> float:
    """What a row costs for its distance from the one before."""
    crowding = min(power_of_two(pitch, bits) / CROWDED_PITCH, 1.0)
    cycles = constants.crowded_cycles * crowding * crowding
    if not along_k:  # each load opens new pages, where one along K goes on in those of the last
        cycles += constants.across_cycles * min(pitch * bits / 8 / FAR_PITCH, 1.0)
    return float(cycles)


@inner
def channel_crowding(pitch: int, bits: int, interleave_kib: float) -> float:
    """How much longer HBM takes for rows that fall on only some of its channels."""
    return max(min(power_of_two(pitch, bits), WIDEST_CROWDING) / (1024 * interleave_kib), 1.0)


@inner
def parts(extent: int, size: int) -> int:
    return (extent + size - 1) // size
