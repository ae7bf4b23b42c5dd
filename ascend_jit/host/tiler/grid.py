"""The grid of cores: how many shares lie along M and N, and along K if that is allowed.

Sizes here count fractals.
"""

from math import ceil, prod, sqrt

from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, ceil_div
from ascend_jit.host.rules import ACCUMULATOR_BYTES
from ascend_jit.host.tiler.counts import divisors, in_fractals, round_count, workable_share
from ascend_jit.host.tiler.request import Extents, Request

Grid = tuple[int, int, int]  # the numbers of shares along M, N and K

_FRACTAL_BYTES = FRACTAL * BLOCK_BYTES
_TILE_BYTES = FRACTAL * FRACTAL * ACCUMULATOR_BYTES  # a fractal of C
_LONG_ROW = 16  # a run in memory that is long enough to load at full speed
_SHORT_K = 32  # a small product keeps so much of K on one core
_MOST_CORES = 1024  # a count of cores, far above any chip's: it bounds the search
_IN_L0C, _IN_L0A = 128, 64  # the most in a block; L0B is like L0A


def choose_grid(request: Request, cores: int) -> Grid:
    """The grid for `cores`, of which some may stay idle."""
    cores = min(cores, _MOST_CORES)
    size = in_fractals(Extents(request.m, request.n, request.k), request.dtype.c0)
    if _is_small(request, size, cores):
        return 1, 1, _even_k_parts(size.k, cores) if request.split_k else 1
    # A narrow B is cut along N first, unless C is a single fractal.
    is_n_first = not request.b.transposed and size.n < _LONG_ROW and size.m * size.n > 1
    if request.counts_atomics and not is_n_first:
        return _grid_with_fewest_bytes(request, size, cores)
    grids = _by_row_length(request, size, _grids(size, cores, request.split_k))
    along_m, along_n, along_k = _fastest(request, size, grids)
    if request.split_k:
        return without_idle_cores(size, (along_m, along_n, along_k))
    m, n = workable_share(size.m, along_m), workable_share(size.n, along_n)
    return ceil_div(size.m, m), ceil_div(size.n, n), 1


def without_idle_cores(size: Extents, grid: Grid) -> Grid:
    """The cores that get work when whole fractals are dealt out to `grid`."""
    m, n, k = map(ceil_div, size, map(ceil_div, size, grid))
    return m, n, k


def _is_small(request: Request, size: Extents, cores: int) -> bool:
    """C has no more fractals than there are cores, and each operand fits its L0 buffer whole."""
    return (
        size.m * size.n <= cores
        and max(size.m, size.n) * size.k * _FRACTAL_BYTES <= request.budget.l0a_bytes
        and size.m * size.n * _TILE_BYTES <= request.budget.l0c_bytes
    )


def _even_k_parts(k: int, cores: int) -> int:
    """The fewest equal parts of a long K. Kernels for small products often have no K tail."""
    return divisors(k)[1] if k > _SHORT_K and divisors(k)[1] <= cores else 1


def _grid_with_fewest_bytes(request: Request, size: Extents, cores: int) -> Grid:
    """The split of K for which a core moves the least, counting its atomic adds into C."""

    def bytes_moved(grid: Grid) -> int:
        m, n, k = map(ceil_div, size, grid)
        return (m + n) * k * _FRACTAL_BYTES + m * n * _TILE_BYTES

    unsplit = request._replace(split_k=False, counts_atomics=False)
    grids = [(*choose_grid(unsplit, cores // parts)[:2], parts) for parts in divisors(cores)]
    return without_idle_cores(size, min(grids, key=bytes_moved))


def _grids(size: Extents, cores: int, split_k: bool) -> list[Grid]:
    """The grids worth a look, ordered by how finely they cut N, then M, then K."""

    def even_cuts(count: int, most: int) -> set[int]:
        wholes = (count, cores) if split_k else (count, cores, round_count(count))
        return {parts for whole in wholes for parts in divisors(whole) if parts <= most}

    # Beside the even cuts, those on either side of the grid whose shares would be square.
    square_m = sqrt(size.m / size.n * cores)
    above_m, above_n = ceil(square_m), ceil(cores / square_m)
    cuts_m = sorted(even_cuts(size.m, size.m) | {above_m, cores // above_n})
    cuts_n = sorted(even_cuts(size.n, size.n) | {above_n, cores // above_m})
    cuts_k = sorted(even_cuts(size.k, cores)) if split_k else [1]
    faces = [(m, n) for n in cuts_n for m in cuts_m if 0 < m * n <= cores]
    return [(m, n, k) for m, n in faces for k in cuts_k if m * n * k <= cores]


def _by_row_length(request: Request, size: Extents, grids: list[Grid]) -> list[Grid]:
    """Narrows the choice where rows in memory run along M or N, so that a cut shortens them."""
    axes = [0] * request.a.transposed + [1] * (not request.b.transposed)
    long_axes = [axis for axis in axes if size[axis] >= _LONG_ROW]
    sparing = grids
    for axis in long_axes:
        most_parts = (size[axis] - 1) // (_LONG_ROW - 1)
        sparing = [grid for grid in sparing if grid[axis] <= most_parts]
    if long_axes != axes:  # some rows are short however they are cut, so the finest cuts win
        return grids[grids.index(sparing[-1]) :]
    return (sparing[1:] or grids) if axes else grids  # the first grid is a single core


def _fastest(request: Request, size: Extents, grids: list[Grid]) -> Grid:
    """A finer grid wins if its cores need fewer instructions, or if as many cores load less.

    The two tests can disagree, so the order of `grids` matters.
    """
    best, best_rank = grids[0], _rank(size, grids[0])
    for grid in grids[1:]:
        rank = _rank(size, grid)
        if rank < best_rank or (
            prod(grid) == prod(best) and _loads(request, size, grid) < _loads(request, size, best)
        ):
            best, best_rank = grid, rank
    return best


def _share(size: Extents, grid: Grid) -> tuple[int, int, int]:
    """K rounds down, as in the vendor's ranking, which therefore favours cutting it."""
    return ceil_div(size.m, grid[0]), ceil_div(size.n, grid[1]), size.k // grid[2]


def _rank(size: Extents, grid: Grid) -> tuple[int, int]:
    """How many of the largest blocks cover one share. Ties go to more cores."""
    m, n, k = _share(size, grid)
    block_m = min(m, _IN_L0C // min(n, _LONG_ROW), _IN_L0A)
    block_n = min(n, _IN_L0C // block_m, _IN_L0A)
    block_k = _IN_L0A // max(block_m, block_n)
    return ceil_div(m, block_m) * ceil_div(n, block_n) * ceil_div(k, block_k), -prod(grid)


def _loads(request: Request, size: Extents, grid: Grid) -> tuple[int, int]:
    """What all the cores read from GM, weighted by a share's depth. Ties keep K whole.

    A panel is a block's rows of A, or its columns of B, over the share's K.
    """
    m, n, k = _share(size, grid)
    panel_n = min(n, _LONG_ROW)
    panel_m = min(m, _IN_L0C // panel_n, _LONG_ROW)
    room = request.budget.l1_bytes // (max(k, 1) * _FRACTAL_BYTES)  # for rows and columns
    a_once, b_once = size.m * grid[1], size.n * grid[0]  # if each core reads its share once
    if min(m + n, m + 2 * panel_n, n + 2 * panel_m) <= room:
        return (a_once + b_once) * k, grid[2]
    a_again, b_again = size.m * ceil_div(size.n, panel_n), size.n * ceil_div(size.m, panel_m)
    loads = [a_again + b_again]
    if 2 * panel_m <= room:  # panels of A stay in L1 while B passes them
        kept = max(ceil_div(room - 2 * panel_n, 2 * panel_m), 1) * panel_m
        loads.append(a_once + size.n * ceil_div(size.m, kept))
    if 2 * panel_n <= room:
        kept = max(ceil_div(room - 2 * panel_m, 2 * panel_n), 1) * panel_n
        loads.append(b_once + size.m * ceil_div(size.n, kept))
    return min(loads[1:] or loads) * k, grid[2]
