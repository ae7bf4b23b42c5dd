"""From each core's work to its times: the cores compete for memory, and the pipes overlap."""

from ascend_jit.engine.compiler import inner
from ascend_jit.timing.model import rates
from ascend_jit.timing.model import records as r
from ascend_jit.timing.model.rates import blend
from ascend_jit.timing.model.records import Floats, Record

# The columns of what a core asks of the memory that all share, in cycles of the whole of it.
READING, WRITING, HBM, DEMANDS = range(4)


@inner
def time_cores(
    case: Record,
    t: Record,
    constants: Record,
    cubes: int,
    work: Floats,
    demands: Floats,
    times: Floats,
) -> float:
    """Fill in the `times` of the first `cubes` cores from their `work`. Returns the task's."""
    l2_rate = constants.l2_bytes_per_cycle * case.cube_cores
    write_rate = constants.write_bytes_per_cycle * case.cube_cores
    hbm_rate = constants.hbm_efficiency * case.hbm_bytes_per_us / case.mhz
    for core in range(cubes):
        own = work[core]
        fetched = own[r.A + r.FETCHED] + own[r.B + r.FETCHED]
        demands[core, READING] = max(fetched / l2_rate, own[r.HBM_READ] / hbm_rate)
        demands[core, WRITING] = own[r.C_BYTES] / write_rate
        demands[core, HBM] = (own[r.HBM_READ] + own[r.HBM_WRITTEN]) / hbm_rate

    in_use = (cubes - 1) / (r.MAX_CORES - 1)
    begin = _start_us(case, t, constants, in_use)
    slowest = 0.0
    for core in range(cubes):
        twin = _first_twin(work, core)
        if twin < core:
            for column in range(r.TIMES):
                times[core, column] = times[twin, column]
        else:
            _time_core(case, t, constants, cubes, core, begin, work[core], demands, times[core])
            slowest = max(slowest, times[core, r.END])
    least = rates.ONE_CORE_LAUNCH_US
    return float(slowest + least + (constants.launch_us - least) * in_use)


@inner
def _first_twin(work: Floats, core: int) -> int:
    """The first core with the same work as `core`."""
    for other in range(core):
        column = r.COLUMNS - 1
        while column >= 0 and work[other, column] == work[core, column]:
            column -= 1
        if column < 0:
            return other
    return core


@inner
def _start_us(case: Record, t: Record, constants: Record, in_use: float) -> float:
    """The time before a core's first load."""
    is_constant = case.constant_tiling or case.template == r.BASIC_API
    start = constants.constant_setup_us if is_constant else constants.setup_us
    if case.is_library:
        start *= constants.X9
    if case.mix or t.usedCoreNum > case.cube_cores or case.vector_epilogue or case.converted_bytes:
        least = rates.ONE_VECTOR_START_US
        start += least + (constants.vector_start_us - least) * in_use
    per_core = case.converted_bytes / case.cube_cores
    cycles = per_core / constants.unaligned_bytes_per_cycle
    return float(start + (cycles + per_core / constants.write_bytes_per_cycle) / case.mhz)


@inner
def _contended(
    alone: float, demands: Floats, column: int, cubes: int, core: int, sharpness: float
) -> float:
    """What takes `alone` cycles on an idle chip. Lighter cores finish, and leave their part."""
    own, served, cycles = demands[core, column], 0.0, 0.0
    if own <= 0.0:
        return alone
    while served < own:
        active, level = 0, own
        for other in range(cubes):
            if demands[other, column] > served:
                active += 1
                level = min(level, demands[other, column])
        cycles += (level - served) * blend(alone / own, float(active), sharpness)
        served = level
    return cycles


@inner
def _time_core(
    case: Record,
    t: Record,
    constants: Record,
    cubes: int,
    core: int,
    begin: float,
    work: Floats,
    demands: Floats,
    times: Floats,
) -> None:
    tiles, steps, compute = work[r.TILES], work[r.STEPS], work[r.COMPUTE]
    a_alone, b_alone = work[r.A + r.LOAD], work[r.B + r.LOAD]
    loading = _contended(a_alone + b_alone, demands, READING, cubes, core, constants.X2)
    storing = _contended(work[r.STORE], demands, WRITING, cubes, core, constants.X2)
    slowdown = loading / max(a_alone + b_alone, 1e-9)
    a_load, b_load = a_alone * slowdown, b_alone * slowdown
    a_loads, b_loads = max(work[r.A + r.TRANSFERS], 1.0), max(work[r.B + r.TRANSFERS], 1.0)
    if work[r.COLUMN_BYTES]:
        loading += tiles * constants.X6 + work[r.COLUMN_BYTES] / constants.core_bytes_per_cycle

    # Nothing overlaps the first loads, nor the last store.
    first_a = a_load / a_loads
    if case.nbuffer33:
        first_a /= t.stepM * t.stepKa
    fill = first_a + b_load / b_loads + work[r.MTE1] / steps
    drain = storing / tiles
    if case.unit_flag:  # it starts during the last step
        drain = max(drain - work[r.CUBE] / steps, 0.0)
    exposed = work[r.EXPOSED_STORE] * storing / work[r.STORE] * (tiles - 1) / tiles

    # The longest chains of waiting: through the cube, MTE2, the fixpipe and the slots of L1.
    last_chunk = compute / max(a_loads, b_loads)
    by_cube = fill + compute + exposed + _starved(t, a_load, a_loads, b_load, b_loads, work) + drain
    by_loads = loading + work[r.IDLE_LOADER] * (tiles - 1) / tiles + last_chunk + drain
    by_stores = fill + compute / tiles + storing - (storing / tiles - drain)
    by_slots = _slot_cycles(case, t, a_load, a_loads, b_load, b_loads, exposed, work) + drain
    common = min(fill + last_chunk + drain, by_cube, by_loads)
    cycles = common + blend(by_cube - common, by_loads - common, constants.X3)
    cycles = max(cycles, by_stores, by_slots, _contended(0.0, demands, HBM, cubes, core, 1.0))

    end = begin
    if work[r.VECTOR]:
        cycles = max(cycles + work[r.VECTOR] / tiles, fill + compute / tiles + work[r.VECTOR])
        end += constants.epilogue_us
    cycles += rates.LATENCY_CYCLES

    mte1 = work[r.MTE1]
    if min(t.depthA1, t.depthB1) > 1:
        mte1 += (work[r.A + r.FETCHED] + work[r.B + r.FETCHED]) / rates.L1_WRITE_BYTES_PER_CYCLE
    mhz = case.mhz
    times[r.BEGIN], times[r.END] = begin, end + cycles / mhz
    times[r.FILL], times[r.DRAIN] = (fill + rates.LATENCY_CYCLES) / mhz, drain / mhz
    setup = constants.constant_setup_us if case.constant_tiling else constants.setup_us
    times[r.SCALAR_US] = min(setup, begin) + work[r.SCALAR] / mhz
    times[r.MTE2_US] = (loading + rates.LATENCY_CYCLES) / mhz
    times[r.MTE1_US] = min(mte1, cycles) / mhz
    times[r.MAC_US] = min(work[r.CUBE] + work[r.CUBE_RESTARTS], cycles) / mhz
    times[r.FIXPIPE_US], times[r.VECTOR_US] = storing / mhz, work[r.VECTOR] / mhz


@inner
def _starved(
    t: Record, a_load: float, a_loads: float, b_load: float, b_loads: float, work: Floats
) -> float:
    """MTE2 works in order, so one operand's slots run dry behind the other's longer loads."""
    step = work[r.COMPUTE] / work[r.STEPS]
    if a_loads < b_loads:
        return float(max(a_load / a_loads - step * t.depthB1 / t.stepN, 0.0) * (a_loads - 1))
    if b_loads < a_loads:
        return float(max(b_load / b_loads - step * t.depthA1 / t.stepM, 0.0) * (b_loads - 1))
    return 0.0


@inner
def _slot_cycles(
    case: Record,
    t: Record,
    a_load: float,
    a_loads: float,
    b_load: float,
    b_loads: float,
    exposed: float,
    work: Floats,
) -> float:
    """A slot of L1 is loaded, then read into L0, and only then loaded again."""
    a_chunk, b_chunk = t.stepM * t.stepKa, t.stepN * t.stepKb
    if case.template == r.NORM:
        a_chunk = b_chunk = 1
    step, ahead = work[r.COMPUTE] / work[r.STEPS], 2 if t.dbL0A == 2 and t.dbL0B == 2 else 1
    single_loads, single_held, longest = 0.0, 0.0, 0.0
    for load, loads, slots in (
        (a_load, a_loads, t.depthA1 // a_chunk),
        (b_load, b_loads, t.depthB1 // b_chunk),
    ):
        # A slot is free as soon as its last block is in L0, a step or two before the cube is done.
        held = work[r.COMPUTE] - loads * (ahead * step - work[r.MTE1] / work[r.STEPS])
        held = max(held, work[r.MTE1]) + exposed * (1.0 - min(loads / work[r.STEPS], 1.0))
        if slots < 2 and loads > 1:
            single_loads, single_held = single_loads + load, max(single_held, held)
        elif loads > 1:
            longest = max(longest, (load + held + loads * rates.LATENCY_CYCLES) / slots)
    return float(max(longest, single_loads + single_held))
