"""One core's share of the product, from the grid of cores."""

from collections.abc import Iterator
from math import lcm

from ascend_jit.base.integers import FRACTAL, INT32_MAX, ceil_div, round_up
from ascend_jit.host.enums import ScheduleType
from ascend_jit.host.rules import NBUFFER_BLOCKS
from ascend_jit.host.tiler.base_block import USUAL_BASE_M, USUAL_BASE_N
from ascend_jit.host.tiler.counts import divisors, in_fractals
from ascend_jit.host.tiler.grid import Grid, choose_grid, without_idle_cores
from ascend_jit.host.tiler.request import UNSET, Extents, Request

_BURST_BITS = 256 * 8  # copies are fastest in multiples of 256 bytes


def choose_share(request: Request, cores: int) -> Extents:
    """One core's share, when `cores` are on offer."""
    if cores == 1:  # unpadded, because a kernel for one core needs no tails
        return Extents(request.m, request.n, request.k)
    if request.schedule is ScheduleType.N_BUFFER_33:
        return _share_of(request, _nbuffer_grid(request, cores))
    return _share_of(request, choose_grid(request, cores))


def every_share(request: Request, cores: int) -> Iterator[Extents]:
    """The share from each way to factor `cores`, for when the best one breaks some limit."""
    size = in_fractals(Extents(request.m, request.n, request.k), request.dtype.c0)
    for along_k in divisors(cores) if request.split_k else (1,):
        for along_m in divisors(cores // along_k):
            grid = along_m, cores // along_k // along_m, along_k
            yield _share_of(request, without_idle_cores(size, grid))


def _nbuffer_grid(request: Request, cores: int) -> Grid:
    """Shares of A that are 3 x 3 usual blocks. The cores left over take whole blocks of N."""
    base_m = USUAL_BASE_M if request.base_m == UNSET else request.base_m
    base_n = USUAL_BASE_N if request.base_n == UNSET else request.base_n
    along_m = min(ceil_div(request.m, NBUFFER_BLOCKS * base_m), cores)
    along_k = ceil_div(request.k, NBUFFER_BLOCKS * 4 * request.dtype.c0) if request.split_k else 1
    along_k = min(along_k, cores // along_m)
    return along_m, max(min(request.n // base_n, cores // (along_m * along_k)), 1), along_k


def _share_of(request: Request, grid: Grid) -> Extents:
    """The extents, padded to fractals, in equal parts; then grown to where they may be cut."""
    padded_m, padded_n = round_up(request.m, FRACTAL), round_up(request.n, FRACTAL)
    m, n = ceil_div(padded_m, grid[0]), ceil_div(padded_n, grid[1])
    steps, align_n = request.fractal_steps(), request.align_n if request.b.in_tscm else 1
    k = _k_share(request, grid[2], steps.k) if request.split_k else request.k
    bursts_m, bursts_n = _wants_bursts(request, Extents(m, n, k))
    burst = _BURST_BITS // request.dtype.bits
    if bursts_m:
        m = _in_bursts(m, padded_m, grid[0], burst)
    if bursts_n:
        n = _in_bursts(n, padded_n, grid[1], burst)
    return Extents(
        min(round_up(m, steps.m), padded_m, INT32_MAX),
        min(round_up(n, lcm(steps.n, align_n)), padded_n, INT32_MAX),
        k,
    )


def _wants_bursts(request: Request, share: Extents) -> tuple[bool, bool]:
    """Whether shares along M, and along N, should be whole bursts. Only NZ formats ask for it."""
    if request.c.is_nz:
        return True, True
    if not (request.a.is_nz or request.b.is_nz):
        return False, False
    written = share.m * share.n * request.c.dtype.bits
    read = (share.m + share.n) * share.k * request.dtype.bits
    return request.a.transposed, not request.b.transposed or 2 * written > read


def _in_bursts(share: int, extent: int, parts: int, burst: int) -> int:
    """`share` rounded up to whole bursts, unless that would leave the last core idle."""
    rounded = round_up(share, burst)
    return rounded if parts > 1 and rounded * (parts - 1) < extent else share


def _k_share(request: Request, parts: int, step: int) -> int:
    c0 = request.dtype.c0
    share = min(round_up(ceil_div(request.k, parts), max(step, c0)), round_up(request.k, c0))
    return share if share <= INT32_MAX else request.k
