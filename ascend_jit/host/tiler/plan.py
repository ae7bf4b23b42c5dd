"""From a request to the fields of its tiling."""

from ascend_jit.host.rules import ACCUMULATOR_BYTES, block_bytes
from ascend_jit.host.tiler.base_block import choose_base_block
from ascend_jit.host.tiler.l1 import choose_l1_plan
from ascend_jit.host.tiler.request import UNSET, Extents, Refusal, Request
from ascend_jit.host.tiler.shares import choose_share
from ascend_jit.integers import ceil_div


def plan(request: Request) -> dict[str, int]:
    """The fields that the tiler chooses, by name. Raises `Refusal` when it finds no tiling."""
    share, cores = _share_and_cores(request)
    base = choose_base_block(request, share)
    l1 = choose_l1_plan(request, share, base)
    l1_rows = base.m * l1.a.depth + base.n * l1.b.depth
    return {
        "usedCoreNum": cores,
        "singleCoreM": share.m,
        "singleCoreN": share.n,
        "singleCoreK": share.k,
        "baseM": base.m,
        "baseN": base.n,
        "baseK": base.k,
        "depthA1": l1.a.depth,
        "depthB1": l1.b.depth,
        "stepM": l1.a.step,
        "stepN": l1.b.step,
        "stepKa": l1.a.k_step,
        "stepKb": l1.b.k_step,
        "isBias": int(request.bias is not None),
        "iterateOrder": l1.iterate_order,
        "shareL1Size": block_bytes(l1_rows, base.k, request.dtype)
        + base.n * request.l1_bytes_per_column,
        "shareL0CSize": base.m * base.n * ACCUMULATOR_BYTES,
        "batchM": 1,
        "batchN": 1,
        "singleBatchM": 1,
        "singleBatchN": 1,
        "dbL0A": 2,
        "dbL0B": 2,
        "dbL0C": 1,
    }


def _share_and_cores(request: Request) -> tuple[Extents, int]:
    whole = Extents(request.m, request.n, request.k)
    if request.cores is None:
        return whole, 1
    if request.cores < 1:
        raise Refusal(f"SetDim offers {request.cores} cores, and a tiling needs at least one.")
    if request.share is not None:
        pins = zip(request.share, whole, strict=True)
        share = Extents(*(extent if pin == UNSET else pin for pin, extent in pins))
        if min(share) < 1:
            raise Refusal(f"SetSingleShape{request.share} leaves a core without work.")
        return share, request.cores
    share = choose_share(request, request.cores)
    along_m, along_n, along_k = map(ceil_div, whole, share)
    return share, along_m * along_n * along_k
