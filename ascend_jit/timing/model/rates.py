"""The published figures that are used as they stand. docs/timing.md names their sources."""

import math

from ascend_jit.engine.compiler import inner

MMAD_CYCLES, IDLE_MMAD_CYCLES = 9.0, 62.0  # overhead back to back, and after a pause
L0A_BYTES_PER_CYCLE, L0B_BYTES_PER_CYCLE, L0_LOAD_CYCLES = 256.0, 128.0, 24.0
L1_WRITE_BYTES_PER_CYCLE = 780.0  # what MTE1 loses to loads that arrive meanwhile
BIAS_BYTES_PER_CYCLE, BIAS_CYCLES = 32.0, 20.0
FIXPIPE_ELEMENTS_PER_CYCLE, FIXPIPE_BYTES_PER_CYCLE, FIXPIPE_CYCLES = 64.0, 116.0, 20.0
LATENCY_CYCLES = 780.0  # of one small ND to NZ load
STORE_LATENCY_CYCLES = 240.0  # taken from one small plain load

# The scalar unit's cycles: Norm's for a step of K; MDL's for a step and for each load.
NORM_STEP_CYCLES, MDL_STEP_CYCLES, MDL_LOAD_CYCLES, TILE_CYCLES = 449.0, 145.0, 275.0, 450.0
CONSTANT_TILING_SCALE, BASIC_API_SCALE = 0.67, 0.23

ONE_CORE_LAUNCH_US, ONE_VECTOR_START_US = 0.5, 1.0
VECTOR_CYCLES_PER_ELEMENT = 0.1  # a few passes over C, from and to GM, on two cores
LONGEST_PITCH = 65535  # elements; longer rows are loaded one by one
ROTATED_COPIES = 6  # of B, in an event loop


@inner
def blend(first: float, second: float, sharpness: float) -> float:
    """The larger of two demands, and somewhat more if they are close: neither flows evenly."""
    larger, smaller = max(first, second), min(first, second)
    if smaller <= 0.0:
        return larger
    return larger * math.pow(1.0 + math.pow(smaller / larger, sharpness), 1.0 / sharpness)


@inner
def parts(extent: int, size: int) -> int:
    return (extent + size - 1) // size
