"""The block that one cube instruction multiplies: as large as L0A, L0B and L0C allow."""

from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, ceil_div, round_up
from ascend_jit.host.enums import ScheduleType
from ascend_jit.host.rules import ACCUMULATOR_BYTES, NBUFFER_BLOCKS, block_bytes
from ascend_jit.host.tiler.request import UNSET, Extents, Refusal, Request

USUAL_BASE_M, USUAL_BASE_N = 128, 256  # this block fills L0C

_L0_COPIES = 2  # L0A and L0B are double-buffered
_INTEGER_COLUMNS = 32  # blocks of integers are padded to a multiple of this many columns


def choose_base_block(request: Request, share: Extents) -> Extents:
    """baseM, baseN and baseK for `share`. Raises `Refusal` if the pins or budgets allow none."""
    steps = request.fractal_steps()
    _check_pin("M", request.base_m, request.m, share.m, steps.m)
    _check_pin("N", request.base_n, request.n, share.n, steps.n)
    # The smallest block that could be chosen. Each side then grows while the buffers allow.
    k_unit = _unit(share.k, request.dtype.c0, steps.k)
    m_unit, n_unit = _unit(share.m, FRACTAL, steps.m), _unit(share.n, FRACTAL, steps.n)
    least_m, least_k = _least_for_schedule(request, share, m_unit, k_unit)
    m = least_m if request.base_m == UNSET else request.base_m
    n = n_unit if request.base_n == UNSET else request.base_n
    if overflow := _overflow(request, m, n, least_k):
        is_plain = request.schedule is ScheduleType.INNER_PRODUCT
        by = "" if is_plain else f" by {request.schedule.name}"
        raise Refusal(
            f"A base block of {m}x{n}x{least_k} is the smallest allowed{by}, and {overflow}."
        )
    if request.base_n == UNSET:
        widest = min(_wanted_n(request, share, n_unit), _widest(request, m, least_k))
        n = max(n, widest // n_unit * n_unit)
    if request.base_m == UNSET:
        tallest = min(_wanted_m(request, share, n, m_unit), _tallest(request, n, least_k))
        m = max(m, tallest // m_unit * m_unit)
    base_k = _base_k(request, share.k, m, n)
    return Extents(m, n, base_k if base_k >= share.k else max(base_k, least_k))


def _least_for_schedule(
    request: Request, share: Extents, m_unit: int, k_unit: int
) -> tuple[int, int]:
    """The smallest baseM and baseK, where the schedule limits the number of blocks."""
    if request.schedule is ScheduleType.N_BUFFER_33:
        least_m = round_up(ceil_div(share.m, NBUFFER_BLOCKS), m_unit)
        if request.base_m != UNSET and request.base_m * NBUFFER_BLOCKS < share.m:
            raise Refusal(
                f"baseM is pinned to {request.base_m}, but N_BUFFER_33 must cover a share of "
                f"{share.m} rows with {NBUFFER_BLOCKS} blocks."
            )
        return least_m, round_up(ceil_div(share.k, NBUFFER_BLOCKS), k_unit)
    if request.schedule is ScheduleType.OUTER_PRODUCT and (request.is_mdl or request.is_batch):
        return m_unit, round_up(share.k, request.dtype.c0)
    return m_unit, k_unit


def _unit(share: int, least: int, step: int) -> int:
    """What a block's side is a multiple of. `step` only matters if there is a second block."""
    return max(least, step) if share > least else least


def _check_pin(axis: str, pin: int, extent: int, share: int, step: int) -> None:
    if pin > round_up(extent, FRACTAL):
        raise Refusal(f"base{axis} is pinned to {pin}, but {axis} is only {extent}.")
    if pin > round_up(share, FRACTAL):
        raise Refusal(
            f"base{axis} is pinned to {pin}, but each core's share of {axis} is only {share}; "
            "the cores share out the work before the base block is looked at."
        )
    if pin != UNSET and pin < share and pin % step:
        raise Refusal(
            f"base{axis} is pinned to {pin}, but the operands' formats only allow cuts at "
            f"multiples of {step} along {axis}."
        )


def _wanted_n(request: Request, share: Extents, unit: int) -> int:
    step = max(unit, _INTEGER_COLUMNS) if request.dtype.is_integer else unit
    # On one core, an M that two usual blocks would leave part empty goes into one tall block.
    one_tall_block = request.cores is None and USUAL_BASE_M < share.m <= USUAL_BASE_N - FRACTAL
    widest = USUAL_BASE_M if one_tall_block and share.n > USUAL_BASE_N else USUAL_BASE_N
    return min(round_up(share.n, step), widest)


def _wanted_m(request: Request, share: Extents, n: int, unit: int) -> int:
    if request.cores is not None and share.n <= FRACTAL:
        # Beside a single column of fractals, A's block is all that matters.
        tallest = request.budget.l0a_bytes // _L0_COPIES // BLOCK_BYTES
    elif n <= USUAL_BASE_M:
        tallest = USUAL_BASE_N  # the usual block, on its side
    else:
        tallest = USUAL_BASE_M
    return max(unit, min(round_up(share.m, unit), tallest))


def _base_k(request: Request, share_k: int, m: int, n: int) -> int:
    """All of K if that fits, or else the largest power of two, which every K unit divides."""
    budget, bits = request.budget, request.dtype.bits
    deepest = min(
        budget.l0a_bytes // _L0_COPIES * 8 // (m * bits),
        budget.l0b_bytes // _L0_COPIES * 8 // (n * bits),
        (budget.l1_bytes - n * request.l1_bytes_per_column) * 8 // ((m + n) * bits),
    )
    whole = round_up(share_k, request.dtype.c0)
    return whole if whole <= deepest else 1 << (deepest.bit_length() - 1)


def _tile_elements(request: Request) -> int:
    """How large a tile of C may grow. OUTER_PRODUCT works on two at a time."""
    tiles = 2 if request.schedule is ScheduleType.OUTER_PRODUCT else 1
    in_l0c = request.budget.l0c_bytes // ACCUMULATOR_BYTES // tiles
    in_ub = request.budget.ub_bytes // request.c.dtype.size
    return min(in_l0c, in_ub) if request.c.in_ub else in_l0c


def _tallest(request: Request, n: int, k: int) -> int:
    """The largest baseM that fits beside `n` and `k`."""
    budget, row = request.budget, block_bytes(1, k, request.dtype)
    return min(
        budget.l0a_bytes // _L0_COPIES // row,
        _tile_elements(request) // n,
        (budget.l1_bytes - n * (row + request.l1_bytes_per_column)) // row,
    )


def _widest(request: Request, m: int, k: int) -> int:
    """The largest baseN that fits beside `m` and `k`."""
    budget, row = request.budget, block_bytes(1, k, request.dtype)
    widest = min(
        budget.l0b_bytes // _L0_COPIES // row,
        _tile_elements(request) // m,
        (budget.l1_bytes - m * row) // (row + request.l1_bytes_per_column),
    )
    return min(widest, budget.bias_table_bytes // ACCUMULATOR_BYTES) if request.bias else widest


def _overflow(request: Request, m: int, n: int, k: int) -> str | None:
    """Which buffer is too small for one block of this size, if any."""
    budget, row = request.budget, block_bytes(1, k, request.dtype)
    bias_bytes = n * ACCUMULATOR_BYTES if request.bias else 0
    for buffer, needed, room in (
        ("L0C", m * n * ACCUMULATOR_BYTES, budget.l0c_bytes),
        ("UB", m * n * request.c.dtype.size * request.c.in_ub, budget.ub_bytes),
        ("the bias table", bias_bytes, budget.bias_table_bytes),
        ("L0A, double-buffered,", m * row * _L0_COPIES, budget.l0a_bytes),
        ("L0B, double-buffered,", n * row * _L0_COPIES, budget.l0b_bytes),
        ("L1", (m + n) * row + n * request.l1_bytes_per_column, budget.l1_bytes),
    ):
        if needed > room:
            return f"{buffer} would need {needed:,} bytes but has {room:,}"
    return None
