"""From each core's work to its times: the cores compete for memory, and the pipes overlap."""

import math

from ascend_jit.engine.compiler import inner
from ascend_jit.timing.model import rates
from ascend_jit.timing.model import records as r
from ascend_jit.timing.model.rates import blend
from ascend_jit.timing.model.records import HBM, READING, WRITING, Floats, Record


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
    hbm_rate = _hbm_rate(case, constants)
    for core in range(cubes):
        own = work[core]
        fetched = own[r.A + r.FETCHED] + own[r.B + r.FETCHED]
        demands[READING, core] = max(fetched / l2_rate, own[r.HBM_COST] / hbm_rate)
        demands[WRITING, core] = own[r.C_COST] / l2_rate
        spilling = own[r.HBM_WRITTEN] * constants.spill_cost
        demands[HBM, core] = (own[r.HBM_READ] + spilling) / hbm_rate

    in_use = (cubes - 1) / (r.MAX_CORES - 1)  # start-up grows with the cores
    waking = _start_us(case, t, constants, in_use)
    preparing = _conversion_us(case, constants)
    if t.singleCoreK < case.k:  # C must be cleared before any core adds to it
        c_bytes = float(case.m) * case.n * case.c_bytes * case.batch
        spilling = (c_bytes - case.l2_bytes) * constants.spill_cost
        clearing = max(c_bytes / l2_rate, spilling / hbm_rate)
        preparing += (clearing + 2 * rates.LATENCY_CYCLES) / (case.mhz * constants.clock)
    slowest = 0.0
    for core in range(cubes):
        twin = _first_twin(work, core)
        if twin < core:
            for column in range(r.TIMES):
                times[core, column] = times[twin, column]
        else:
            _time_core(case, t, constants, cubes, core, work[core], demands, times[core])
            _add_start(waking, preparing, times[core])
            slowest = max(slowest, times[core, r.END])
    launch = _grown(rates.ONE_CORE_LAUNCH_US, constants.launch_us, in_use)
    return float(slowest + launch + constants.event_gap_us * (case.cache == r.EVENT_LOOP))


@inner
def _hbm_rate(case: Record, constants: Record) -> float:
    """Bytes a cycle, for the whole chip."""
    return float(constants.hbm_efficiency * case.hbm_bytes_per_us / (case.mhz * constants.clock))


@inner
def _grown(for_one: float, for_all: float, in_use: float) -> float:
    return min(for_one + (for_all - for_one) * in_use, for_all)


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
    """The scalar unit's time before a core's first load."""
    # With no tiling to read, what is left is the cores' waking, which grows with their number.
    more = max(constants.constant_setup_us - constants.one_core_setup_us, 0.0)
    start = constants.one_core_setup_us + more * math.sqrt(in_use)
    if case.template == r.BASIC_API:
        start = constants.basic_setup_cycles / case.mhz
    elif not case.constant_tiling:
        start = max(constants.setup_us, start)
    if case.mix or t.usedCoreNum > case.cube_cores or case.vector_epilogue or case.converted_bytes:
        start += _grown(rates.ONE_VECTOR_START_US, constants.vector_start_us, in_use)
    return float(start / constants.clock)


@inner
def _conversion_us(case: Record, constants: Record) -> float:
    """The vector cores read unaligned ND and write NZ, before any cube can start."""
    per_byte = 1 / constants.unaligned_bytes_per_cycle + 1 / constants.l2_bytes_per_cycle
    on_cores = per_byte / case.cube_cores / (case.mhz * constants.clock)
    crowding = rates.channel_crowding(case.converted_pitch, case.bits, constants.interleave_kib)
    from_hbm = crowding * rates.ND_HBM_COST / case.hbm_bytes_per_us
    return float(case.converted_bytes * max(on_cores, from_hbm))


@inner
def _add_start(waking: float, preparing: float, times: Floats) -> None:
    """Put the start-up before a core's times, and name what it spends most on."""
    times[r.VECTOR_US] += preparing
    longest, times[r.BOTTLENECK] = waking, len(r.BOTTLENECKS) - 1
    for column in range(r.SCALAR_US, r.VECTOR_US + 1):
        if times[column] > longest:
            longest, times[r.BOTTLENECK] = times[column], column - r.SCALAR_US
    times[r.BEGIN] = waking + preparing
    times[r.END] += waking + preparing
    times[r.SCALAR_US] += waking


@inner
def _contended(alone: float, demands: Floats, cubes: int, core: int) -> float:
    """What takes `alone` cycles on an idle chip. Lighter cores finish, and leave their part."""
    own, served, cycles = demands[core], 0.0, 0.0
    if own <= 0.0:
        return alone
    while served < own:
        active, level = 0, own
        for other in range(cubes):
            if demands[other] > served:
                active += 1
                level = min(level, demands[other])
        cycles += (level - served) * blend(alone / own, float(active), rates.SOFT)
        served = level
    return cycles


@inner
def _time_core(
    case: Record,
    t: Record,
    constants: Record,
    cubes: int,
    core: int,
    work: Floats,
    demands: Floats,
    times: Floats,
) -> None:
    tiles, steps, compute = work[r.TILES], work[r.STEPS], work[r.COMPUTE]
    a_alone, b_alone = work[r.A + r.LOAD], work[r.B + r.LOAD]
    loading = _contended(a_alone + b_alone, demands[READING], cubes, core)
    storing = _contended(work[r.STORE], demands[WRITING], cubes, core)
    busy_loading = min(demands[READING, core] * cubes / max(loading, compute + storing), 1.0)
    storing *= 1.0 + rates.STORE_BEHIND_LOADS * busy_loading
    slowdown = loading / max(a_alone + b_alone, 1e-9)
    a_load, b_load = a_alone * slowdown, b_alone * slowdown
    a_loads, b_loads = max(work[r.A + r.TRANSFERS], 1.0), max(work[r.B + r.TRANSFERS], 1.0)
    if work[r.COLUMN_BYTES]:
        loading += (
            tiles * rates.TRANSFER_CYCLES + work[r.COLUMN_BYTES] / constants.core_bytes_per_cycle
        )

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
    stalls = _starved(t, a_load, a_loads, b_load, b_loads, work)
    stalls += rates.EXPOSED_MISSES * work[r.MISS_WAIT] * slowdown
    if case.diagonal:
        stalls += _burst(work[r.HBM_COST] * cubes / _hbm_rate(case, constants), work)
    by_cube = fill + compute + exposed + stalls + drain
    by_loads = loading + work[r.IDLE_LOADER] * (tiles - 1) / tiles + last_chunk + drain
    by_stores = fill + compute / tiles + storing - (storing / tiles - drain)
    by_slots = _slot_cycles(case, t, a_load, a_loads, b_load, b_loads, exposed, work) + drain
    common = min(fill + last_chunk + drain, by_cube, by_loads)
    cycles = common + blend(by_cube - common, by_loads - common, rates.SHARP)
    cycles = max(cycles, by_stores, by_slots, _contended(0.0, demands[HBM], cubes, core))
    cycles += _page_walks(case, constants, work)

    if work[r.VECTOR]:
        cycles = max(cycles + work[r.VECTOR] / tiles, fill + compute / tiles + work[r.VECTOR])
        cycles += constants.epilogue_us * case.mhz
    _note_times(case, t, case.mhz * constants.clock, cycles, loading, storing, work, times)
    times[r.FILL] = (fill + rates.FIRST_LOAD_CYCLES) / (case.mhz * constants.clock)
    times[r.DRAIN] = drain / (case.mhz * constants.clock)


@inner
def _note_times(
    case: Record,
    t: Record,
    mhz: float,
    cycles: float,
    loading: float,
    storing: float,
    work: Floats,
    times: Floats,
) -> None:
    """Each pipe's busy time, as msprof counts it."""
    mte1, waiting = work[r.MTE1], 0.0
    if min(t.depthA1, t.depthB1) > 1:
        mte1 += (work[r.A + r.FETCHED] + work[r.B + r.FETCHED]) / rates.L1_WRITE_BYTES_PER_CYCLE
    if case.unit_flag:
        lead = min(rates.FIXPIPE_LEAD_STEPS * work[r.TILES] / work[r.STEPS], 1.0)
        waiting = lead * max(cycles - loading / work[r.TILES] * lead - storing, 0.0)
    times[r.END] = (cycles + rates.FIRST_LOAD_CYCLES) / mhz
    times[r.SCALAR_US] = work[r.SCALAR] / mhz
    times[r.MTE2_US] = (loading + rates.FIRST_LOAD_CYCLES) / mhz
    times[r.MTE1_US] = min(mte1, cycles) / mhz
    times[r.MAC_US] = min(work[r.CUBE] + work[r.CUBE_RESTARTS], cycles) / mhz
    times[r.FIXPIPE_US], times[r.FIXPIPE_WAIT_US] = storing / mhz, waiting / mhz
    times[r.VECTOR_US] = work[r.VECTOR] / mhz


@inner
def _burst(from_hbm: float, work: Floats) -> float:
    """The cube's wait for HBM, which needs `from_hbm` cycles for the misses of all cores.

    Along a diagonal, the cores all start on new data at once, and later all find theirs in L2. So
    only the tiles that miss can hide HBM's time.
    """
    fetched = max(work[r.A + r.FETCHED] + work[r.B + r.FETCHED], 1.0)
    missing = min(max(rates.BURST_SPREAD * work[r.HBM_READ] / fetched, 1 / work[r.TILES]), 1.0)
    waiting = max(from_hbm - missing * work[r.COMPUTE], 0.0)
    # Where most tiles miss, the flow is even again, and the loads' own time covers it.
    return float(rates.BURST_COST * waiting * min(2 * (1.0 - missing), 1.0))


@inner
def _page_walks(case: Record, constants: Record, work: Floats) -> float:
    """If K runs down both inputs, each load pushes the other's pages out of the TLB."""
    if case.a_along_k or case.b_along_k or min(case.a_pitch, case.b_pitch) == 0:
        return 0.0
    far = min(max(case.a_pitch, case.b_pitch) * case.bits / 8 / rates.FAR_PITCH, 1.0)
    lines = (work[r.A + r.FETCHED] + work[r.B + r.FETCHED]) / r.LINE
    return float(constants.page_walk_cycles * far * lines)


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
    a_slots, b_slots = t.depthA1 // a_chunk, t.depthB1 // b_chunk
    for load, loads, slots, other_load, other_loads, other_slots in (
        (a_load, a_loads, a_slots, b_load, b_loads, b_slots),
        (b_load, b_loads, b_slots, a_load, a_loads, a_slots),
    ):
        # A slot is free as soon as its last block is in L0, a step or two before the cube is done.
        held = work[r.COMPUTE] - loads * (ahead * step - work[r.MTE1] / work[r.STEPS])
        held = max(held, work[r.MTE1]) + exposed * (1.0 - min(loads / work[r.STEPS], 1.0))
        if slots < 2 and loads > 1:
            single_loads, single_held = single_loads + load, max(single_held, held)
            if other_slots >= 2:  # it finds the other's early load half done, and waits
                single_loads += other_load * min(loads / other_loads, 1.0) / 2
        elif loads > 1:
            longest = max(longest, (load + held + loads * rates.LATENCY_CYCLES) / slots)
    return float(max(longest, single_loads + single_held))
