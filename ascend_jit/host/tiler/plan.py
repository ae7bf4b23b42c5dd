"""From a request to the fields of its tiling."""

import functools
import math
from collections.abc import Mapping

from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.chips import Chip
from ascend_jit.host.cube_tiling import USUAL_BUFFERS
from ascend_jit.host.enums import ScheduleType
from ascend_jit.host.rules import ACCUMULATOR_BYTES, block_bytes
from ascend_jit.host.tiler.base_block import choose_base_block
from ascend_jit.host.tiler.l1 import L1Plan, choose_l1_plan
from ascend_jit.host.tiler.request import UNSET, Extents, Refusal, Request, Unsplittable
from ascend_jit.host.tiler.shares import choose_share, every_share


@functools.lru_cache(maxsize=64)
def plan(request: Request) -> Mapping[str, int]:
    """The fields that the tiler chooses, by name. Raises `Refusal` when it finds no tiling."""
    refusals = []
    for share in _shares(request):
        try:
            return _fields(request, share)
        except Refusal as refusal:
            refusals.append(refusal)
    raise refusals[0]


def block_fields(base: Extents, l1: L1Plan) -> dict[str, int]:
    """The fields that a base block and its loads decide, with the usual buffering of L0."""
    return {
        "baseM": base.m,
        "baseN": base.n,
        "baseK": base.k,
        "depthA1": l1.a.depth,
        "depthB1": l1.b.depth,
        "stepM": l1.a.step,
        "stepN": l1.b.step,
        "stepKa": l1.a.k_step,
        "stepKb": l1.b.k_step,
        "iterateOrder": l1.iterate_order,
        **USUAL_BUFFERS,
    }


def _fields(request: Request, share: Extents) -> dict[str, int]:
    base = choose_base_block(request, share)
    l1 = choose_l1_plan(request, share, base)
    l1_rows = 0 if request.a.in_tscm else base.m * l1.a.depth
    l1_rows += 0 if request.b.in_tscm else base.n * l1.b.depth
    tile_bytes = base.m * base.n * ACCUMULATOR_BYTES
    bias_bytes = base.n * request.bias.size if request.bias else 0  # the scales are not recorded
    is_paired = request.schedule is ScheduleType.OUTER_PRODUCT
    return {
        "usedCoreNum": _cores_used(request, share),
        "singleCoreM": share.m,
        "singleCoreN": share.n,
        "singleCoreK": share.k,
        **block_fields(base, l1),
        "isBias": int(request.bias is not None),
        "shareL1Size": block_bytes(l1_rows, base.k, request.dtype) + bias_bytes,
        "shareL0CSize": tile_bytes,
        "batchM": 1,
        "batchN": 1,
        "singleBatchM": 1,
        "singleBatchN": 1,
        "dbL0C": 2 if is_paired and 2 * tile_bytes <= request.budget.l0c_bytes else 1,
    }


def _shares(request: Request) -> list[Extents]:
    """The shares to try, the best first."""
    whole = Extents(request.m, request.n, request.k)
    if request.cores is None:
        return [whole]
    if request.cores < 1:
        raise Refusal(f"SetDim offers {request.cores} cores, and a tiling needs at least one.")
    if request.share is not None:
        pins = zip(request.share, whole, strict=True)
        return [Extents(*(extent if pin == UNSET else pin for pin, extent in pins))]
    shares = [choose_share(request, request.cores)]
    splits_tscm = request.b.in_tscm and request.cores > 1
    if splits_tscm or request.schedule is not ScheduleType.INNER_PRODUCT:
        shares += every_share(request, request.cores)
    return _with_b_in_l1(request, shares) if splits_tscm else shares


def _with_b_in_l1(request: Request, shares: list[Extents]) -> list[Extents]:
    """The shares whose part of B fits L1, as it must in TSCM. The budget does not cover it."""
    c0 = request.dtype.c0
    sizes = [
        block_bytes(round_up(n, FRACTAL), round_up(k, c0), request.dtype) for _, n, k in shares
    ]
    if min(sizes) > Chip.l1_bytes:
        raise Unsplittable(
            f"B is in TSCM, but on {request.cores} cores its smallest share takes {min(sizes):,} "
            f"bytes, and L1 has {Chip.l1_bytes:,}. Offer more cores, or keep B in GM."
        )
    return [share for share, size in zip(shares, sizes, strict=True) if size <= Chip.l1_bytes]


def _cores_used(request: Request, share: Extents) -> int:
    if request.share is not None and request.cores is not None:
        return request.cores
    return math.prod(map(ceil_div, (request.m, request.n, request.k), share))
