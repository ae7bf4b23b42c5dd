"""The work of one core on one share of C: its bytes, and each pipe's cycles."""

from ascend_jit.engine.compiler import inner
from ascend_jit.schedule import fetches
from ascend_jit.schedule.walk import ORDER_M
from ascend_jit.timing.model import rates
from ascend_jit.timing.model import records as r
from ascend_jit.timing.model.rates import parts
from ascend_jit.timing.model.records import LINE, Floats, Record

_pinned_slots = inner(fetches.pinned_slots)
_norm_swept = inner(fetches.norm_swept)
_norm_grouped = inner(fetches.norm_grouped)
_mdl_swept_passes = inner(fetches.mdl_swept_passes)
_mdl_grouped_passes = inner(fetches.mdl_grouped_passes)


@inner
def price_share(
    case: Record, t: Record, constants: Record, m: int, n: int, k: int, work: Floats
) -> None:
    """Fill `work` for an m x n x k share, as if every load hit L2."""
    for column in range(r.COLUMNS):
        work[column] = 0.0
    work[r.SHARES] = 1.0
    work[r.TILES] = float(parts(m, t.baseM)) * parts(n, t.baseN)
    work[r.STEPS] = work[r.TILES] * parts(k, t.baseK)
    for operand in (r.A, r.B):
        if not (case.a_in_l1 if operand == r.A else case.b_in_l1):
            _fetch(case, t, constants, operand, m, n, k, work)
    _store(case, t, constants, m, n, k, work)
    _compute(case, t, constants, m, n, k, work)


@inner
def holds_a(case: Record, t: Record) -> bool:
    """Whether A's slots in L1 have room for all of a share."""
    blocks = parts(min(t.singleCoreM, case.m), t.baseM) * parts(min(t.singleCoreK, case.k), t.baseK)
    return bool(blocks <= t.depthA1)


@inner
def holds_b(case: Record, t: Record) -> bool:
    blocks = parts(min(t.singleCoreN, case.n), t.baseN) * parts(min(t.singleCoreK, case.k), t.baseK)
    return bool(blocks <= t.depthB1)


@inner
def _fetch(
    case: Record, t: Record, constants: Record, operand: int, m: int, n: int, k: int, work: Floats
) -> None:
    """One operand's way from GM to L1."""
    if operand == r.A:
        extent, base, step, k_step, depth = m, t.baseM, t.stepM, t.stepKa, t.depthA1
        other_tiles, other_step, is_swept = parts(n, t.baseN), t.stepN, t.iterateOrder == ORDER_M
        along_k, pitch, share, whole = case.a_along_k, case.a_pitch, t.singleCoreM, case.m
    else:
        extent, base, step, k_step, depth = n, t.baseN, t.stepN, t.stepKb, t.depthB1
        other_tiles, other_step, is_swept = parts(m, t.baseM), t.stepM, t.iterateOrder != ORDER_M
        along_k, pitch, share, whole = case.b_along_k, case.b_pitch, t.singleCoreN, case.n
    tiles, k_blocks = parts(extent, base), parts(k, t.baseK)
    if pitch == 0:  # NZ moves in whole fractals
        c0 = 256 // case.bits
        unit, k_unit = (16, c0) if along_k else (c0, 16)
        extent, k = parts(extent, unit) * unit, parts(k, k_unit) * k_unit

    if case.template == r.NORM:
        # Init sizes the pins from the tiling, whatever tail comes later.
        pins = _pinned_slots(depth, step, parts(t.singleCoreK, t.baseK))
        one = tiles // tiles  # typed as any integer, so that each formula compiles once
        if is_swept:
            elements = _norm_swept(extent, k, t.baseK, pins, other_tiles, other_step)
            transfers = _norm_swept(tiles, k_blocks, one, pins, other_tiles, other_step)
        else:
            elements = _norm_grouped(extent, base, k, t.baseK, pins, other_tiles, step)
            transfers = _norm_grouped(tiles, one, k_blocks, one, pins, other_tiles, step)
        step = k_step = 1
    else:
        if is_swept:
            passes = _mdl_swept_passes(k_step >= k_blocks, step, tiles, other_tiles, other_step)
        else:
            passes = _mdl_grouped_passes(k_step >= k_blocks, other_tiles)
        elements = float(passes) * extent * k
        transfers = float(passes) * parts(tiles, step) * parts(k_blocks, k_step)
    if operand == r.A and case.a_resident and holds_a(case, t):
        elements, transfers = float(extent) * k, float(parts(tiles, step) * parts(k_blocks, k_step))

    size = elements * case.bits / 8
    cycles, lines = size / constants.core_bytes_per_cycle, size / LINE
    if pitch:
        if along_k:
            row, grain = _rows(k, k_step * t.baseK, t.singleCoreK, case.k, pitch, case.bits)
        else:
            row, grain = _rows(extent, step * base, share, whole, pitch, case.bits)
        requests = size / row * _lines_touched(row, grain)
        cycles = rates.blend(requests * constants.request_cycles, cycles, rates.SOFT)
        cycles += size / row * rates.pitch_cycles(constants, pitch, case.bits, along_k)
        if pitch * case.bits % 256 or pitch > r.LONGEST_PITCH:
            # Such rows move in units of an element, or of two bytes if that is more.
            cycles += size / constants.unaligned_bytes_per_cycle * 16 / max(case.bits, 16)
        elif grain < 32:  # unmeasured; this gives about the half rate of a copy at an odd stride
            cycles += size / constants.core_bytes_per_cycle
        # A line that the next row or the next load goes on with is missed only once.
        if not along_k and row * 8 < pitch * case.bits:
            lines = requests * min(1.0, row / LINE) ** rates.SHORT_ROW_POWER
        lines *= rates.channel_crowding(pitch, case.bits, constants.interleave_kib)
    work[operand + r.FETCHED], work[operand + r.TRANSFERS] = size, transfers
    work[operand + r.LOAD] = cycles + transfers * rates.TRANSFER_CYCLES
    work[operand + r.LINES] = lines


@inner
def _rows(
    extent: int, piece: int, share: int, whole: int, pitch: int, bits: int
) -> tuple[float, int]:
    """The mean bytes in a row of a transfer, and the power of two that every row starts on."""
    pieces = parts(extent, piece)
    starts = pitch | (piece if pieces > 1 else 0) | (share if share < whole else 0)
    return extent / pieces * bits / 8, max(min((starts & -starts) * bits // 8, LINE), 1)


@inner
def _lines_touched(row: float, grain: int) -> float:
    return 1.0 + max(row - grain, 0.0) / LINE


@inner
def _store(
    case: Record, t: Record, constants: Record, m: int, n: int, k: int, work: Floats
) -> None:
    """C's way from L0C to GM."""
    columns = n if case.c_pitch else parts(n, 16) * 16
    elements = float(m) * columns
    size = elements * case.c_bytes
    cycles = max(size / rates.FIXPIPE_BYTES_PER_CYCLE, elements / rates.FIXPIPE_ELEMENTS_PER_CYCLE)
    if case.c_pitch:
        row, grain = _rows(n, t.baseN, t.singleCoreN, case.n, case.c_pitch, 8 * case.c_bytes)
        requests = size / row * _lines_touched(row, grain)
        cycles = max(cycles, requests * constants.request_cycles)
        if grain < 32:
            cycles += size / constants.unaligned_bytes_per_cycle * rates.UNALIGNED_STORE_COST
    work[r.C_BYTES] = work[r.C_COST] = size
    if t.singleCoreK < case.k or case.is_atomic:
        # An atomic add reads what it writes, in step with the other cores that share K.
        cost = 2 * (1 + rates.SAME_ADDRESS * (1 - 1 / parts(case.k, t.singleCoreK)))
        cycles, work[r.C_COST] = cycles * cost, size * cost
        work[r.EXPOSED_STORE] = cycles  # no measurement shows that the cube can hide them
    work[r.STORE] = cycles + work[r.TILES] * rates.FIXPIPE_CYCLES
    if not case.unit_flag and t.dbL0C != 2:
        work[r.EXPOSED_STORE] = work[r.STORE] + work[r.TILES] * rates.LATENCY_CYCLES
    if case.vector_epilogue:
        work[r.VECTOR] = float(m) * n * rates.VECTOR_CYCLES_PER_ELEMENT


@inner
def _compute(
    case: Record, t: Record, constants: Record, m: int, n: int, k: int, work: Floats
) -> None:
    """MTE1, the cube and the scalar unit, which all take whole fractals."""
    tiles, steps, c0 = work[r.TILES], work[r.STEPS], 256 // case.bits
    m_tiles, n_tiles = parts(m, t.baseM), parts(n, t.baseN)
    rows, columns = _padded(m, t.baseM, 16), _padded(n, t.baseN, 16)
    depth = _padded(k, t.baseK, c0)
    a_stays = case.constant_tiling and m <= t.baseM and k <= t.baseK
    work[r.L0A_BYTES] = rows * depth * case.bits / 8 * (1 if a_stays else n_tiles)
    work[r.L0B_BYTES] = columns * depth * case.bits / 8 * m_tiles
    work[r.COLUMN_BYTES] = float(m_tiles) * n * case.column_bytes
    work[r.MTE1] = (
        work[r.L0A_BYTES] / rates.L0A_BYTES_PER_CYCLE
        + work[r.L0B_BYTES] / rates.L0B_BYTES_PER_CYCLE
        + steps * 2 * rates.L0_LOAD_CYCLES
    )
    if case.column_bytes:
        work[r.MTE1] += work[r.COLUMN_BYTES] / rates.BIAS_BYTES_PER_CYCLE
        work[r.MTE1] += tiles * rates.BIAS_CYCLES

    k_per_cycle = 4 if case.bits == 32 and not case.hf32 else c0
    work[r.CUBE] = rows * columns * depth / (256 * k_per_cycle) + steps * rates.MMAD_CYCLES
    cube = work[r.CUBE] * (constants.float32_cost if case.bits == 32 else 1.0)  # as sustained

    scale = rates.CONSTANT_TILING_SCALE if case.constant_tiling else 1.0
    if case.template == r.BASIC_API:
        scale = rates.BASIC_API_SCALE
    if case.template == r.NORM:
        issuing = steps * rates.NORM_STEP_CYCLES
    else:
        loads = work[r.A + r.TRANSFERS] + work[r.B + r.TRANSFERS]
        issuing = steps * rates.MDL_STEP_CYCLES + loads * rates.MDL_LOAD_CYCLES
    work[r.SCALAR] = scale * (issuing + tiles * rates.TILE_CYCLES)

    restarts = steps * (rates.IDLE_MMAD_CYCLES - rates.MMAD_CYCLES)
    if t.dbL0A == 2 and t.dbL0B == 2:
        feeding = max(work[r.MTE1], work[r.SCALAR])
        work[r.COMPUTE] = max(cube, feeding)
        if feeding > cube or min(t.depthA1, t.depthB1) == 1:
            work[r.CUBE_RESTARTS] = restarts
    else:
        work[r.COMPUTE] = max(cube + restarts + work[r.MTE1], work[r.SCALAR])
        work[r.CUBE_RESTARTS] = restarts

    k_blocks = parts(k, t.baseK)
    is_preloaded = (
        case.block_preload
        or (case.preload_m and t.stepKa >= k_blocks and t.depthA1 >= 2 * t.stepM * k_blocks)
        or (case.preload_n and t.stepKb >= k_blocks and t.depthB1 >= 2 * t.stepN * k_blocks)
    )
    if not is_preloaded:
        work[r.IDLE_LOADER] = tiles * constants.restart_cycles * scale


@inner
def _padded(extent: int, base: int, unit: int) -> float:
    """An extent once each of its blocks is rounded up to whole fractals."""
    blocks, tail = divmod(extent, base)
    return float((blocks * parts(base, unit) + parts(tail, unit)) * unit)
