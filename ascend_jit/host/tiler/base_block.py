"""The block that one cube instruction multiplies."""

from ascend_jit.host.tiler.request import UNSET, Extents, Request
from ascend_jit.integers import round_up


def choose_base_block(request: Request, share: Extents) -> Extents:
    steps = request.fractal_steps()
    m = min(128, round_up(share.m, max(16, steps.m))) if request.base_m == UNSET else request.base_m
    n = min(256, round_up(share.n, max(16, steps.n))) if request.base_n == UNSET else request.base_n
    return Extents(m, n, min(4 * request.dtype.c0, round_up(share.k, request.dtype.c0)))
