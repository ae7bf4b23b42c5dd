"""The block that one cube instruction multiplies: the best of a few that cut the share evenly."""

from collections.abc import Iterator
from functools import lru_cache, reduce
from typing import NamedTuple

from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, ceil_div, round_up
from ascend_jit.host.enums import ScheduleType
from ascend_jit.host.rules import ACCUMULATOR_BYTES, NBUFFER_BLOCKS, block_bytes
from ascend_jit.host.tiler.counts import divisors, in_fractals, power_of_two_within, workable_share
from ascend_jit.host.tiler.request import UNSET, Extents, Refusal, Request

USUAL_BASE_M, USUAL_BASE_N = 128, 256  # this block fills L0C

_L0_COPIES = 2  # L0A and L0B are double-buffered
_INTEGER_COLUMNS = 32  # blocks of integers are padded to a multiple of this many columns
_SQUARE_SIDE = 11  # fractals along the largest square tile in L0C
# The cube takes a cycle for each product of two fractals. These are the cycles to feed it.
_A_FRACTAL_CYCLES, _B_FRACTAL_CYCLES, _SHORTEST_LOAD_CYCLES = 2, 4, 6


class _Merit(NamedTuple):
    block: Extents
    starves_cube: bool  # loading it takes longer than multiplying it
    loads: int  # into L0, for the whole share
    volume: int  # products of two fractals
    tile: int  # fractals of C
    instructions: int


def choose_base_block(request: Request, share: Extents) -> Extents:
    """baseM, baseN and baseK for `share`. Raises `Refusal` if the pins or budgets allow none."""
    steps, size = request.fractal_steps(), _size_to_cut(request, share)
    widest = round_up(size.n * FRACTAL, _INTEGER_COLUMNS if request.dtype.is_integer else 1)
    if request.cuts_pins:
        request = request._replace(
            base_m=min(request.base_m, round_up(share.m, FRACTAL)),
            base_n=min(request.base_n, round_up(share.n, FRACTAL)),
        )
    _check_pin("M", request.base_m, request.m, share.m, size.m * FRACTAL, steps.m)
    _check_pin("N", request.base_n, request.n, share.n, widest, steps.n)
    units = Extents(*map(_unit, share, (FRACTAL, FRACTAL, request.dtype.c0), steps))
    least_m, least_k = _least_for_schedule(request, share, units.m, units.k)
    m = least_m if request.base_m == UNSET else request.base_m
    n = units.n if request.base_n == UNSET else request.base_n
    if overflow := _overflow(request, m, n, least_k):
        is_plain = request.schedule is ScheduleType.INNER_PRODUCT
        by = "" if is_plain else f" by {request.schedule.name}"
        raise Refusal(
            f"A base block of {m}x{n}x{least_k} is the smallest allowed{by}, and {overflow}."
        )
    least = Extents(m, n, least_k)
    blocks = [each for each in _blocks(request, size, least, units) if _fits_padded(request, each)]
    merits = [_merit(request, size, block) for block in blocks]
    return reduce(_better, merits).block if merits else least


def load_instructions(block: Extents) -> int:
    """How many instructions bring a block of so many fractals from L1 into L0A and L0B."""
    return (block.m if block.k > 1 else 1) + (block.k if block.n > 1 else 1)


def _size_to_cut(request: Request, share: Extents) -> Extents:
    """The fractals that blocks should divide: the share's, or a few more if those divide better."""
    m, n, k = in_fractals(share, request.dtype.c0)
    if request.cores in (None, 1) or request.share is not None:
        return Extents(workable_share(m, 1), workable_share(n, 1), workable_share(k, 1))
    if not request.split_k:
        m = workable_share(ceil_div(request.m, FRACTAL), ceil_div(request.m, share.m))
        n = workable_share(ceil_div(request.n, FRACTAL), ceil_div(request.n, share.n))
    return Extents(m, n, k)


def _blocks(request: Request, size: Extents, least: Extents, units: Extents) -> Iterator[Extents]:
    """The candidates, the widest first. All fit the buffers, given that `least` does."""
    for n in _widths(request, size.n, least, units.n) if request.base_n == UNSET else [least.n]:
        heights = _sides(size.m, FRACTAL, least.m, _tallest(request, n, least.k), units.m)
        for m in heights if request.base_m == UNSET else [least.m]:
            for k in _sides(size.k, request.dtype.c0, least.k, _deepest(request, m, n), units.k):
                yield Extents(m, n, k)


@lru_cache(maxsize=1024)
def _sides(count: int, fractal: int, least: int, most: int, unit: int) -> tuple[int, ...]:
    """The longest sides up to `most` elements that divide `count` fractals, or are powers of 2."""
    sides = set()
    for whole in (count, power_of_two_within(count)):
        fitting = [round_up(side * fractal, unit) for side in divisors(whole)]
        sides.update([max(side, least) for side in fitting if side <= most][-2:])
    return tuple(sorted(sides, reverse=True)) or (least,)


def _widths(request: Request, count: int, least: Extents, unit: int) -> list[int]:
    """Like `_sides`, but on either side of a square tile's width, and long rows if possible."""
    most = _widest(request, least.m, least.k)
    if request.dtype.is_integer and most >= _INTEGER_COLUMNS:
        count, unit = round_up(count, 2), max(unit, _INTEGER_COLUMNS)
    widths = set()
    for whole in (count, power_of_two_within(count)):
        fitting = [side for side in divisors(whole) if round_up(side * FRACTAL, unit) <= most]
        below = [side for side in fitting if side <= _SQUARE_SIDE]
        nearest = fitting[: len(below) + 1][-2:]
        widths.update([round_up(side * FRACTAL, unit) for side in nearest])
    long_row = USUAL_BASE_N // 2 if request.dtype.bits == 32 else USUAL_BASE_N
    long_rows = {width for width in widths if width >= long_row}
    return sorted(long_rows or widths, reverse=True) or [least.n]


def _fits_padded(request: Request, block: Extents) -> bool:
    """An operand whose rows do not run along K is turned in L0, by whole squares of elements."""
    (m, n, k), dtype, budget = block, request.dtype, request.budget
    square = min(max(dtype.c0, FRACTAL), _INTEGER_COLUMNS)
    a = (round_up(m, square), round_up(k, square)) if request.a.transposed else (m, k)
    b = (n, k) if request.b.transposed else (round_up(n, square), round_up(k, square))
    return (
        block_bytes(*a, dtype) * _L0_COPIES <= budget.l0a_bytes
        and block_bytes(*b, dtype) * _L0_COPIES <= budget.l0b_bytes
    )


def _merit(request: Request, size: Extents, block: Extents) -> _Merit:
    m, n, k = fractals = in_fractals(block, request.dtype.c0)
    feeding = max(m * k * _A_FRACTAL_CYCLES, _SHORTEST_LOAD_CYCLES)
    feeding += max(n * k * _B_FRACTAL_CYCLES, _SHORTEST_LOAD_CYCLES)
    a_again, b_again = size.m * ceil_div(size.n, n), size.n * ceil_div(size.m, m)
    if min(size.m, size.n) * size.k * FRACTAL * BLOCK_BYTES <= request.budget.l0a_bytes:
        loads = size.m + size.n  # one operand stays in L0, and the other passes it once
    elif k >= size.k:
        loads = min(size.m + b_again, size.n + a_again)  # a block of one stays
    else:
        loads = a_again + b_again
    volume = m * n * k
    return _Merit(block, feeding >= volume, loads, volume, m * n, load_instructions(fractals))


def _better(first: _Merit, second: _Merit) -> _Merit:
    """The block that keeps the cube busy, or loads less, or is larger. Ties go to the first."""
    if first.starves_cube != second.starves_cube:
        wins = first.starves_cube
    elif first.loads != second.loads:
        wins = second.loads < first.loads
    elif first.volume == second.volume:
        wins = second.instructions < first.instructions
    else:  # a gain in volume must make up for any loss of tile
        gains = second.volume * second.tile >= first.volume * first.tile
        wins = gains and second.volume > first.volume
    return second if wins else first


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


def _check_pin(axis: str, pin: int, extent: int, share: int, longest: int, step: int) -> None:
    if pin > max(longest, round_up(extent, FRACTAL)):
        raise Refusal(f"base{axis} is pinned to {pin}, but {axis} is only {extent}.")
    if pin > max(longest, round_up(share, FRACTAL)):
        raise Refusal(
            f"base{axis} is pinned to {pin}, but each core's share of {axis} is only {share}; "
            "the cores share out the work before the base block is looked at."
        )
    if pin != UNSET and pin < share and pin % step:
        raise Refusal(
            f"base{axis} is pinned to {pin}, but the operands' formats only allow cuts at "
            f"multiples of {step} along {axis}."
        )


def _deepest(request: Request, m: int, n: int) -> int:
    """The largest baseK that fits beside `m` and `n`."""
    budget, bits = request.budget, request.dtype.bits
    return min(
        budget.l0a_bytes // _L0_COPIES * 8 // (m * bits),
        budget.l0b_bytes // _L0_COPIES * 8 // (n * bits),
        (budget.l1_bytes - n * request.l1_bytes_per_column) * 8 // ((m + n) * bits),
    )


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
