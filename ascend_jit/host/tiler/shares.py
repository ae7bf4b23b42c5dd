"""How the cores share out the product."""

from ascend_jit.host.tiler.request import Extents, Request
from ascend_jit.integers import FRACTAL, ceil_div, round_up


def choose_share(request: Request, cores: int) -> Extents:
    steps = request.fractal_steps()
    shares = []
    for along_m in range(1, min(cores, 64) + 1):
        m = _share(request.m, along_m, max(steps.m, FRACTAL))
        n = _share(request.n, cores // along_m, max(steps.n, FRACTAL))
        shares.append(Extents(m, n, request.k))
    return min(shares, key=lambda s: (ceil_div(s.m, 128) * ceil_div(s.n, 256), s.m + s.n))


def _share(extent: int, parts: int, step: int) -> int:
    return min(round_up(ceil_div(extent, parts), step), round_up(extent, FRACTAL))
