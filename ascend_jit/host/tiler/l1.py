"""What L1 holds, and the order of the tiles, under each schedule."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ascend_jit.base.integers import FRACTAL
from ascend_jit.chips import Chip
from ascend_jit.host.enums import MatrixTraverse, ScheduleType
from ascend_jit.host.rules import block_bytes
from ascend_jit.host.tiler.loads import Blocks, Loads, blocks_of, favours_a, least_traffic
from ascend_jit.host.tiler.request import Extents, Refusal, Request

_M_FIRST, _N_FIRST = 0, 1
_PINNED_ORDERS = {MatrixTraverse.FIRSTM: _M_FIRST, MatrixTraverse.FIRSTN: _N_FIRST}


class L1Plan(NamedTuple):
    a: Loads
    b: Loads
    iterate_order: int


def choose_l1_plan(request: Request, share: Extents, base: Extents) -> L1Plan:
    """The best plan that fits. Raises `Refusal` if there is none."""
    a, b = blocks_of(request, share, base)
    room = request.budget.l1_bytes - base.n * request.l1_bytes_per_column
    # An operand in TSCM is outside the budget, but the other must still fit L1 beside it.
    resident_rows = share.m * request.a.in_tscm + share.n * request.b.in_tscm
    resident = block_bytes(resident_rows, share.k, request.dtype)
    a = a._replace(size=0) if request.a.in_tscm else a
    b = b._replace(size=0) if request.b.in_tscm else b
    if resident:
        beside = Chip.l1_bytes - resident - base.n * request.l1_bytes_per_column
        room = min(room, max(beside, a.size + b.size))
    plans: Iterable[L1Plan]
    if request.schedule is ScheduleType.OUTER_PRODUCT:
        plans = _in_pairs(request, a, b)
    elif request.schedule is ScheduleType.N_BUFFER_33:
        plans = (L1Plan(a.whole(), loads, _M_FIRST) for loads in (b.by_panel(), b.one_panel()))
    elif resident:
        plans = _beside_tscm(a, b, room)
    else:
        of_a, of_b = least_traffic(a, b, room)
        order = _order(a, of_a, b, of_b)
        if base.k < FRACTAL and of_b.k_step > 1:  # float32: half fractals of B enter one by one
            of_b = Loads(1, 1, of_b.depth // (of_b.step * of_b.k_step))
        plans = [L1Plan(of_a, of_b, order)]
    if request.preloaded and request.schedule is ScheduleType.INNER_PRODUCT:
        plans = [*_with_preload(request.preloaded, a, b), *plans]
    for plan in plans:
        if (needed := plan.a.depth * a.size + plan.b.depth * b.size) <= room:
            return L1Plan(plan.a, plan.b, _PINNED_ORDERS.get(request.traverse, plan.iterate_order))
    raise Refusal(
        f"With a base block of {base.m}x{base.n}x{base.k}, {request.schedule.name} needs "
        f"{needed:,} bytes of L1 for A and B, and {max(room, 0):,} are free."
    )


def _order(a: Blocks, of_a: Loads, b: Blocks, of_b: Loads) -> int:
    """Along N only if that reuses loads of A which span K, and saves more than along M would."""
    if of_a.k_step < a.along_k:
        return _M_FIRST
    return _N_FIRST if of_b.k_step < b.along_k or favours_a(a, of_a, b, of_b) else _M_FIRST


def _in_pairs(request: Request, a: Blocks, b: Blocks) -> Iterator[L1Plan]:
    """OUTER_PRODUCT takes two tiles at a time. Pairs both ways suit a kernel in either order."""
    order = _PINNED_ORDERS.get(request.traverse, _M_FIRST)
    for step_m, step_n in ((2, 2), (1, 2) if order == _M_FIRST else (2, 1)):
        for k_step, copies in ((a.along_k, 2), (a.along_k, 1), (1, 2), (1, 1)):
            of_a, of_b = (Loads(step, k_step, step * k_step * copies) for step in (step_m, step_n))
            yield L1Plan(of_a, of_b, order)


def _with_preload(name: str, a: Blocks, b: Blocks) -> Iterator[L1Plan]:
    """The operand `name` keeps two panels, so that the next arrives while this one is used."""
    other = b if name == "A" else a
    for loads in (other.by_panel(), other.streamed(1), Loads(1, 1, 1)):
        if name == "A":
            yield L1Plan(a.by_panel(), loads, _M_FIRST)
        else:
            yield L1Plan(loads, b.by_panel(), _N_FIRST)


def _beside_tscm(a: Blocks, b: Blocks, room: int) -> Iterator[L1Plan]:
    """One operand is in L1 already, so the other has all the room."""
    yield L1Plan(a.whole(), b.whole(), _M_FIRST)
    if copied := [blocks for blocks in (a, b) if blocks.size]:
        step = copied[0].longest_step(room)
        for loads in (copied[0].streamed(step), Loads(1, 1, 1)):
            yield (
                L1Plan(loads, b.whole(), _N_FIRST) if a.size else L1Plan(a.whole(), loads, _M_FIRST)
            )
