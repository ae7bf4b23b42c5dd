"""Fitting packed operands into a thread's scratch memory."""

import functools
from collections.abc import Collection
from typing import Any

from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.engine.job import (
    AS_STORED,
    INT8,
    KEPT_TAGS,
    L0C_BYTES,
    LINE,
    MAX_SLOTS,
    PANELS,
    TAGS,
    Plan,
    Product,
    Source,
    Staging,
)
from ascend_jit.schedule.walk import ORDER_M

SCRATCH_LIMIT = 128 * 2**20  # per thread, whatever the shape
PANEL_BYTES = 96 * 2**20  # panels beyond this are packed again at every use
_THIN_ROWS = 8  # up to here, reading B in place measured faster than packing it
# K steps in a pass. Shorter ones spend their time starting and stopping; longer ones leave L1.
_STEPS, _THIN_STEPS = 128, 256
_WORTH_KEEPING = 2**26  # multiply-adds in a product, below which planning costs more than it saves


def plan_round(products: Collection[Product], may_keep: bool) -> dict[Product, Plan]:
    """Plans for distinct products. Operands that cores share are packed once, if they fit."""
    first = next(iter(products))
    if may_keep and len(products) > 1 and first.m * first.n * first.k >= _WORTH_KEEPING:
        shares_a = len({product.a for product in products}) < len(products)
        shares_b = len({product.b for product in products}) < len(products)
        for keeps in ((shares_a, shares_b), (shares_a, False), (False, shares_b)):
            if any(keeps) and (plans := _keeping(products, *keeps)):
                return plans
    return {product: _plan(*product.geometry) for product in products}


def _keeping(
    products: Collection[Product], keeps_a: bool, keeps_b: bool
) -> dict[Product, Plan] | None:
    """Plans in which every panel of A, of B or of both has a slot for the whole round."""
    plans = {product: _plan(*product.geometry, keeps_a, keeps_b) for product in products}
    free, slots = max(plan.scratch_bytes for plan in plans.values()), 0
    kept: dict[Any, Staging] = {}

    def keep(p: Product, source: Source, extent: int, base: int, block_bytes: int) -> Staging:
        nonlocal free, slots
        plan = plans[p]
        contents = source, extent, base, p.k, p.dtype, p.conversion, plan.k_step
        if contents not in kept:
            count = ceil_div(extent, base)
            kept[contents] = Staging(block_bytes, 0, free, KEPT_TAGS + 8 * slots, count, count)
            free += count * ceil_div(p.k, plan.k_step) * block_bytes
            slots += count
        return kept[contents]

    for p, plan in plans.items():
        a = keep(p, p.a, p.m, p.base_m, plan.a.block_bytes) if keeps_a else plan.a
        # A thin product does not pack B, so it must not mark B's slots as filled.
        b = (
            keep(p, p.b, p.n, p.base_n, plan.b.block_bytes)
            if keeps_b and not plan.is_thin
            else plan.b
        )
        if free > PANEL_BYTES or slots > MAX_SLOTS:
            return None
        plans[p] = plan._replace(a=a, b=b, scratch_bytes=free)
    return plans


@functools.lru_cache(maxsize=1024)
def _plan(
    dtype: int,
    m: int,
    n: int,
    k: int,
    base_m: int,
    base_n: int,
    base_k: int,
    order: int,
    group: int,
    conversion: int,
    first_k: int,
    is_a_kept: bool = False,
    is_b_kept: bool = False,
) -> Plan:
    """The plan for one product, with slots for the panels that its own walk returns to."""
    assert 4 * base_m * base_n <= L0C_BYTES, "the tiling rules keep a tile within L0C"
    per_word = 2 if dtype == INT8 else 1
    is_thin = m <= _THIN_ROWS and conversion == AS_STORED
    wanted_k = (_THIN_STEPS if is_thin else _STEPS) * per_word
    base_blocks = 1 if first_k else max(wanted_k // base_k, 1)  # K must start on a whole pass
    k_step = min(base_blocks * base_k, round_up(k, FRACTAL))
    # The spare line keeps the strips of a block from competing for the same cache sets.
    strip_bytes = (k_step // per_word + 1) * LINE
    m_tiles, n_tiles = ceil_div(m, base_m), ceil_div(n, base_n)
    reuses_a = n_tiles > 1 and not is_a_kept
    reuses_b = m_tiles > 1 and not is_b_kept
    tags, free, budget = TAGS, PANELS, PANEL_BYTES

    def stage(extent: int, period: int, is_reused: bool) -> Staging:
        nonlocal tags, free, budget
        block_bytes = ceil_div(extent, FRACTAL) * strip_bytes
        panel_bytes = ceil_div(k, k_step) * block_bytes
        slots = min(period, budget // panel_bytes, MAX_SLOTS) if is_reused else 0
        staging = Staging(block_bytes, free, free + 2 * block_bytes, tags, slots, period)
        tags += 8 * slots
        free += 2 * block_bytes + slots * panel_bytes
        budget -= slots * panel_bytes
        return staging

    # The grouped operand's few panels are reused soonest, so they claim their room first.
    if order == ORDER_M:
        b = stage(min(base_n, n), min(group, n_tiles), reuses_b)
        a = stage(min(base_m, m), m_tiles, reuses_a)
    else:
        a = stage(min(base_m, m), min(group, m_tiles), reuses_a)
        b = stage(min(base_n, n), n_tiles, reuses_b)
    return Plan(is_thin, k_step, strip_bytes, a, b, tags - TAGS, free)
