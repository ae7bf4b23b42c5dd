"""What L2 holds: which loads go on to HBM, and what that costs the cores."""

from ascend_jit.engine.compiler import inner
from ascend_jit.schedule.walk import ORDER_M
from ascend_jit.timing.model import rates
from ascend_jit.timing.model import records as r
from ascend_jit.timing.model.dealing import Grid
from ascend_jit.timing.model.rates import parts
from ascend_jit.timing.model.records import Floats, Record, Records
from ascend_jit.timing.model.share import holds_a, holds_b


@inner
def add_misses(
    case: Record,
    t: Record,
    constants: Record,
    grid: Grid,
    kind: int,
    pieces: Records,
    numbers: Floats,
    work: Floats,
) -> None:
    """Correct the `work` of one kind of piece for what other shares leave in L1 and in L2."""
    size = case.bits / 8
    a_bytes = float(case.m) * case.k * size * case.a_matrices
    b_bytes = float(case.n) * case.k * size * case.b_matrices
    c_bytes = float(case.m) * case.n * case.c_bytes * case.batch
    c_kept = min(case.c_room / c_bytes, 1.0)  # the part of C that later tiles do not overwrite
    in_loop = case.cache == r.EVENT_LOOP
    footprint = a_bytes + b_bytes * (rates.ROTATED_COPIES if in_loop else 1) + c_bytes * c_kept
    evicted = _evicted(case, constants, footprint)
    # In a single launch, only what exceeds L2 must be written back before the end.
    spilled = max(0.0, 1.0 - constants.l2_usable * case.l2_bytes / footprint)
    if case.cache != r.COLD:
        spilled = max(spilled, evicted)

    for operand in (r.A, r.B):
        is_a = operand == r.A
        kept = _fraction_loaded(case, t, grid, is_a)
        fetched = 0.0
        for i in range(len(pieces)):
            if pieces[i].kind == kind and numbers[i]:
                for column in range(operand, operand + r.PER_OPERAND):
                    work[i, column] *= kept
                fetched += numbers[i] * work[i, operand + r.FETCHED]
        if not fetched:
            continue
        stored = a_bytes if is_a else b_bytes
        is_nd = (case.a_pitch if is_a else case.b_pitch) > 0
        is_warm = case.cache != r.COLD or (case.converted_bytes > 0 and not is_nd)
        is_warm |= (case.a_is_warm if is_a else case.b_is_warm) != 0
        again, readers = _read_again(case, t, constants, grid, is_a, fetched / stored)
        missed = min(((evicted if is_warm else 1.0) + again) * stored / fetched, 1.0)
        # Cores that read a line in step queue for it, and several of them wait if it misses.
        meeting = 0.0 if case.k_reorder else rates.DIAGONAL_IN_STEP if case.diagonal else 1.0
        in_step = 1.0 + (readers - 1.0) * meeting
        queueing = 1.0 + rates.SAME_ADDRESS * (1.0 - 1.0 / in_step)
        waited = min(missed * readers / (1.0 + (readers - 1.0) / rates.MOST_WAITING), 1.0)
        wait = waited * constants.miss_cycles * (1.0 if is_nd else rates.NZ_MISS_COST)
        cost = missed * r.LINE * (rates.ND_HBM_COST if is_nd else 1.0)
        for i in range(len(pieces)):
            if pieces[i].kind == kind and numbers[i]:
                lines = work[i, operand + r.LINES]
                work[i, operand + r.LOAD] = work[i, operand + r.LOAD] * queueing + wait * lines
                work[i, r.MISS_WAIT] += wait * lines
                work[i, r.HBM_READ] += missed * work[i, operand + r.FETCHED]
                work[i, r.HBM_COST] += cost * lines
    for i in range(len(pieces)):
        if pieces[i].kind == kind and numbers[i]:
            work[i, r.HBM_WRITTEN] = spilled * c_kept * work[i, r.C_BYTES] / grid.layers


@inner
def _evicted(case: Record, constants: Record, between: float) -> float:
    """The part of some data that L2 has lost after `between` bytes have passed through."""
    start = constants.l2_usable
    lost = (between / case.l2_bytes - start) / (rates.L2_ALL_EVICTED - start)
    return float(min(max(lost, 0.0), 1.0))


@inner
def _fraction_loaded(case: Record, t: Record, grid: Grid, is_a: bool) -> float:
    """The part of the shares that load an operand, when the others find it in L1."""
    if not (holds_a(case, t) if is_a else holds_b(case, t)):
        return 1.0
    shares = float(grid.rows) * grid.columns * grid.layers * case.batch
    matrices = case.a_matrices if is_a else case.b_matrices
    distinct = float(grid.rows if is_a else grid.columns) * grid.layers * matrices
    loads = shares
    if (is_a and case.a_resident) or matrices < case.batch:
        loads = float(parts(grid.workers, grid.per_cube))
    elif grid.per_cube == 2 and (case.ibshare_a if is_a else case.ibshare_b):
        loads = (shares + 1) // 2
    return float(max(loads, distinct) / shares)


@inner
def _read_again(
    case: Record, t: Record, constants: Record, grid: Grid, is_a: bool, passes: float
) -> tuple[float, float]:
    """How often more an operand comes from HBM, and how many cores read a line of it at once.

    Data returns at three distances: within a share, from wave to wave of shares in a band, and
    from band to band. Each return misses as far as the bytes in between overflow L2.
    """
    cubes = float(parts(grid.workers, grid.per_cube))
    along = grid.rows if grid.bands_of_columns else grid.columns
    across = grid.columns if grid.bands_of_columns else grid.rows
    at_once = min(float(grid.workers), float(grid.rows) * grid.columns)
    wave_across = min(max(float(grid.band), at_once / along), at_once)
    wave_along = at_once / wave_across
    rows, columns = (
        (wave_along, wave_across) if grid.bands_of_columns else (wave_across, wave_along)
    )
    panel = float(grid.k) * case.bits / 8 * grid.workers / at_once  # a row of A, in every layer
    m, n = min(rows * grid.m, float(case.m)), min(columns * grid.n, float(case.n))

    # Within a share, the swept operand returns after a whole sweep and the other at the next tile.
    tile_m = min(rows * t.baseM * t.stepM, m)
    tile_n = min(columns * t.baseN * t.stepN, n)
    if is_a and t.iterateOrder == ORDER_M:
        tile_m = m
    elif not is_a and t.iterateOrder != ORDER_M:
        tile_n = n
    in_share = (tile_m + tile_n) * panel + tile_m * tile_n * case.c_bytes
    matrices = case.a_matrices if is_a else case.b_matrices
    uses = float(grid.columns if is_a else grid.rows) * case.batch / matrices
    again = max(passes / uses - 1.0, 0.0) * _evicted(case, constants, in_share)

    band = max(float(grid.band), wave_across)
    width = band * (grid.n if grid.bands_of_columns else grid.m)
    if is_a != grid.bands_of_columns:
        visits, length = along / wave_along, m if grid.bands_of_columns else n
    else:
        visits, length = across / band, float(case.m if grid.bands_of_columns else case.n)
    between = (width + length) * panel + width * length * case.c_bytes
    again = again * visits + max(visits - 1.0, 0.0) * _evicted(case, constants, between)
    return again, max(min(columns if is_a else rows, cubes), 1.0)
