"""How the cores share out the product: a grid along M and N, and along K if that is allowed."""

from collections.abc import Iterator
from functools import lru_cache
from math import isqrt, lcm

from ascend_jit.base.integers import FRACTAL, INT32_MAX, ceil_div, round_up
from ascend_jit.host.rules import ACCUMULATOR_BYTES, block_bytes
from ascend_jit.host.tiler.base_block import USUAL_BASE_M, USUAL_BASE_N
from ascend_jit.host.tiler.request import Extents, Request

Grid = tuple[int, int]  # the numbers of shares along M and N

_LARGEST_ONE_CORE_EXTENT = 80
_LONG_ROW = 256  # a run of elements in memory that is long enough to load at full speed


def choose_share(request: Request, cores: int) -> Extents:
    """One core's share, when `cores` are on offer."""
    if max(request.m, request.n, request.k) <= _LARGEST_ONE_CORE_EXTENT:
        grid, k_parts = (1, 1), 1
    elif request.split_k and max(request.m, request.n) <= FRACTAL:
        grid, k_parts = _grid_with_k_split(request, cores)  # there is nothing else to share
    elif not request.b.transposed and request.n < _LONG_ROW:
        # B's rows are short anyway, so N goes first, down to single fractals.
        along_n = _parts(request.n, cores)
        grid, k_parts = (_parts(request.m, cores // along_n), along_n), 1
    elif request.split_k:
        grid, k_parts = _grid_with_k_split(request, cores)
    else:
        grid, k_parts = _grid_with_least_traffic(request, cores), 1
    return _share_of(request, grid, k_parts)


def every_share(request: Request, cores: int) -> Iterator[Extents]:
    """The share from each way to factor `cores`, for when the best one breaks some limit."""
    for k_parts in _divisors(cores) if request.split_k else (1,):
        for along_m in _divisors(cores // k_parts):
            along_n = cores // k_parts // along_m
            grid = _parts(request.m, along_m), _parts(request.n, along_n)
            yield _share_of(request, grid, k_parts)


def _share_of(request: Request, grid: Grid, k_parts: int) -> Extents:
    steps, align_n = request.fractal_steps(), request.align_n if request.b.in_tscm else 1
    return Extents(
        _share_on_steps(request.m, grid[0], steps.m),
        _share_on_steps(request.n, grid[1], lcm(steps.n, align_n)),
        _k_share(request, k_parts, steps.k) if request.split_k else request.k,
    )


def _grid_with_least_traffic(request: Request, cores: int) -> Grid:
    """The grid whose cores each load the least. Ties go to more cores, then to cutting M."""

    def rank(grid: Grid) -> tuple[float, int, int]:
        m, n = _share(request.m, grid[0]), _share(request.n, grid[1])
        used = grid[0] * grid[1]
        return round(_loads_per_product(request, cores, m, n) / used, 12), -used, -grid[0]

    return min(_grids(request, cores), key=rank)


def _loads_per_product(request: Request, cores: int, m: int, n: int) -> float:
    """Elements of A and B that a core with an m x n share loads, for each multiplication."""
    base_m = USUAL_BASE_M
    if request.b.transposed and n < USUAL_BASE_N and request.n < USUAL_BASE_N * cores:
        # A transposed B can be cut narrow for free, which leaves L0C room for taller blocks.
        base_m = USUAL_BASE_M * USUAL_BASE_N // round_up(n, FRACTAL) // FRACTAL * FRACTAL
    into_l0 = ceil_div(m, base_m) / m + ceil_div(n, USUAL_BASE_N) / n
    stays_in_l1 = block_bytes(m + n, request.k, request.dtype) <= request.budget.l1_bytes
    into_l1 = 1 / m + 1 / n if stays_in_l1 else into_l0
    return into_l1 + into_l0


def _grid_with_k_split(request: Request, cores: int) -> tuple[Grid, int]:
    """The split that moves the fewest bytes per core, counting the atomic adds into C."""

    def bytes_moved(split: tuple[Grid, int]) -> int:
        (along_m, along_n), k_parts = split
        m, n = _share(request.m, along_m), _share(request.n, along_n)
        k = _k_share(request, k_parts, 1)
        return block_bytes(m + n, k, request.dtype) + m * n * ACCUMULATOR_BYTES

    splits = [
        (_grid_with_least_traffic(request, cores // k_parts), k_parts)
        for k_parts in _divisors(cores)
    ]
    return min(splits, key=bytes_moved)


def _grids(request: Request, cores: int) -> set[Grid]:
    """The ways to factor `cores`, each cut back to as many shares as its axes can bear."""
    # Where only one operand's rows run along M or N, its shares keep those rows long.
    a_transposed, b_transposed = request.a.transposed, request.b.transposed
    most_m = _most_long_rows(request.m) if a_transposed and b_transposed else cores
    most_n = _most_long_rows(request.n) if not a_transposed and not b_transposed else cores
    grids = set()
    for factor in _divisors(cores):
        along_n = min(factor, most_n)
        along_m = min(cores // along_n, most_m)
        grids.add((_parts(request.m, along_m), _parts(request.n, along_n)))
    return grids


def _most_long_rows(extent: int) -> int:
    """The most shares that still hold a long row each, once padded to whole fractals."""
    return max(1, (extent - 1) // (_LONG_ROW - FRACTAL))


def _parts(extent: int, cores: int) -> int:
    """How many of `cores` get work when the fractals of `extent` are dealt out evenly."""
    fractals = ceil_div(extent, FRACTAL)
    return ceil_div(fractals, ceil_div(fractals, cores))


def _share(extent: int, parts: int) -> int:
    return ceil_div(round_up(extent, FRACTAL), parts)


def _share_on_steps(extent: int, parts: int, step: int) -> int:
    return min(round_up(_share(extent, parts), step), round_up(extent, FRACTAL), INT32_MAX)


def _k_share(request: Request, parts: int, step: int) -> int:
    c0 = request.dtype.c0
    share = min(round_up(ceil_div(request.k, parts), max(step, c0)), round_up(request.k, c0))
    return share if share <= INT32_MAX else request.k


@lru_cache(maxsize=64)
def _divisors(number: int) -> tuple[int, ...]:
    small = [factor for factor in range(1, isqrt(number) + 1) if number % factor == 0]
    return tuple(sorted({*small, *(number // factor for factor in small)}))
