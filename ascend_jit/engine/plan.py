"""Fitting a product's packed operands into a thread's scratch memory."""

import functools

from ascend_jit.engine.job import INT8, L0C_BYTES, LINE, TAGS, Plan, Product, Staging
from ascend_jit.integers import FRACTAL, ceil_div, round_up
from ascend_jit.schedule.walk import ORDER_M

SCRATCH_LIMIT = 128 * 2**20  # per thread, whatever the shape
PANEL_BYTES = 96 * 2**20  # panels beyond this are packed again at every use
_MAX_SLOTS = 4096
_THIN_ROWS = 8  # up to here, reading B in place measured faster than packing it
# K steps in a pass. Shorter ones spend their time starting and stopping; longer ones leave L1.
_STEPS, _THIN_STEPS = 128, 256


def plan_for(product: Product) -> Plan:
    return _plan(*product[:9])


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
) -> Plan:
    assert 4 * base_m * base_n <= L0C_BYTES, "the tiling rules keep a tile within L0C"
    per_word = 2 if dtype == INT8 else 1
    is_thin = m <= _THIN_ROWS
    wanted_k = (_THIN_STEPS if is_thin else _STEPS) * per_word
    k_step = min(max(wanted_k // base_k, 1) * base_k, round_up(k, FRACTAL))
    # The spare line keeps the strips of a block from competing for the same cache sets.
    strip_bytes = (k_step // per_word + 1) * LINE
    k_blocks = ceil_div(k, k_step)
    m_tiles, n_tiles = ceil_div(m, base_m), ceil_div(n, base_n)

    tags = TAGS
    free = TAGS + 2 * 8 * _MAX_SLOTS
    budget = PANEL_BYTES

    def stage(extent: int, period: int, is_reused: bool) -> Staging:
        nonlocal tags, free, budget
        block_bytes = ceil_div(extent, FRACTAL) * strip_bytes
        panel_bytes = k_blocks * block_bytes
        slots = min(period, budget // panel_bytes, _MAX_SLOTS) if is_reused else 0
        staging = Staging(block_bytes, free, free + 2 * block_bytes, tags, slots, period)
        tags += 8 * slots
        free += 2 * block_bytes + slots * panel_bytes
        budget -= slots * panel_bytes
        return staging

    # The grouped operand's few panels are reused soonest, so they claim their room first.
    if order == ORDER_M:
        b = stage(min(base_n, n), min(group, n_tiles), m_tiles > 1)
        a = stage(min(base_m, m), m_tiles, n_tiles > 1)
    else:
        a = stage(min(base_m, m), min(group, m_tiles), n_tiles > 1)
        b = stage(min(base_n, n), n_tiles, m_tiles > 1)
    return Plan(is_thin, k_step, strip_bytes, a, b, tags - TAGS, free)
