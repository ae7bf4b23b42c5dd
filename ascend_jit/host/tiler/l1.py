"""What L1 holds: as much as possible stays there, and the rest streams through along K."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ascend_jit.base.integers import ceil_div
from ascend_jit.chips import Chip
from ascend_jit.host.enums import MatrixTraverse, ScheduleType
from ascend_jit.host.rules import block_bytes
from ascend_jit.host.tiler.request import Extents, Refusal, Request

_M_FIRST, _N_FIRST = 0, 1
_PINNED_ORDERS = {MatrixTraverse.FIRSTM: _M_FIRST, MatrixTraverse.FIRSTN: _N_FIRST}


class Loads(NamedTuple):
    """How one operand enters L1, in base blocks."""

    step: int  # along M for A, along N for B
    k_step: int
    depth: int  # held at once: one load, or two when the next arrives while this one is used


class L1Plan(NamedTuple):
    a: Loads
    b: Loads
    iterate_order: int


class _Blocks(NamedTuple):
    """One operand's share, as base blocks. A panel is a row of them that spans K."""

    size: int  # bytes in one block
    panels: int
    along_k: int

    def whole(self) -> Loads:
        return Loads(self.panels, self.along_k, self.panels * self.along_k)

    def by_panel(self) -> Loads:
        return Loads(1, self.along_k, self.along_k * min(self.panels, 2))

    def one_panel(self) -> Loads:
        return Loads(1, self.along_k, self.along_k)

    def streamed(self, k_step: int) -> Loads:
        return self.by_panel() if k_step >= self.along_k else Loads(1, k_step, 2 * k_step)


def choose_l1_plan(request: Request, share: Extents, base: Extents) -> L1Plan:
    """The best plan that fits. Raises `Refusal` if there is none."""
    along_k = ceil_div(share.k, base.k)
    a = _Blocks(block_bytes(base.m, base.k, request.dtype), ceil_div(share.m, base.m), along_k)
    b = _Blocks(block_bytes(base.n, base.k, request.dtype), ceil_div(share.n, base.n), along_k)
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
        kept = _keep_both(a, b, room) or _keep_one(a, b, room)
        plans = [kept or _stream_both(request, a, b, room)]
    if request.preloaded and request.schedule is ScheduleType.INNER_PRODUCT:
        plans = [*_with_preload(request.preloaded, a, b), *plans]
    for plan in plans:
        if (needed := plan.a.depth * a.size + plan.b.depth * b.size) <= room:
            return L1Plan(plan.a, plan.b, _PINNED_ORDERS.get(request.traverse, plan.iterate_order))
    raise Refusal(
        f"With a base block of {base.m}x{base.n}x{base.k}, {request.schedule.name} needs "
        f"{needed:,} bytes of L1 for A and B, and {max(room, 0):,} are free."
    )


def _in_pairs(request: Request, a: _Blocks, b: _Blocks) -> Iterator[L1Plan]:
    """OUTER_PRODUCT takes two tiles at a time. Pairs both ways suit a kernel in either order."""
    order = _PINNED_ORDERS.get(request.traverse, _M_FIRST)
    for step_m, step_n in ((2, 2), (1, 2) if order == _M_FIRST else (2, 1)):
        for k_step, copies in ((a.along_k, 2), (a.along_k, 1), (1, 2), (1, 1)):
            of_a, of_b = (Loads(step, k_step, step * k_step * copies) for step in (step_m, step_n))
            yield L1Plan(of_a, of_b, order)


def _with_preload(name: str, a: _Blocks, b: _Blocks) -> Iterator[L1Plan]:
    """The operand `name` keeps two panels, so that the next arrives while this one is used."""
    other = b if name == "A" else a
    for loads in (other.by_panel(), other.streamed(1), Loads(1, 1, 1)):
        if name == "A":
            yield L1Plan(a.by_panel(), loads, _M_FIRST)
        else:
            yield L1Plan(loads, b.by_panel(), _N_FIRST)


def _beside_tscm(a: _Blocks, b: _Blocks, room: int) -> Iterator[L1Plan]:
    """One operand is in L1 already, so the other has all the room."""
    yield L1Plan(a.whole(), b.whole(), _M_FIRST)
    if copied := [blocks for blocks in (a, b) if blocks.size]:
        step = _longest_step(copied[0], max(room, 2 * copied[0].size))
        for loads in (copied[0].streamed(step), Loads(1, 1, 1)):
            yield (
                L1Plan(loads, b.whole(), _N_FIRST) if a.size else L1Plan(a.whole(), loads, _M_FIRST)
            )


def _keep_both(a: _Blocks, b: _Blocks, room: int) -> L1Plan | None:
    plan = L1Plan(a.whole(), b.whole(), _M_FIRST)
    return plan if plan.a.depth * a.size + plan.b.depth * b.size <= room else None


def _keep_one(a: _Blocks, b: _Blocks, room: int) -> L1Plan | None:
    """Keep a panel of one operand, and walk along the other so that the panel is reused."""
    keep_a = keep_b = None
    if passing := _stream_past(a, b, room):
        keep_a = L1Plan(a.by_panel(), passing, _N_FIRST)
    if passing := _stream_past(b, a, room):
        keep_b = L1Plan(passing, b.by_panel(), _M_FIRST)
    a_is_smaller = a.panels * a.size <= b.panels * b.size
    return (keep_a or keep_b) if a_is_smaller else (keep_b or keep_a)


def _stream_past(kept: _Blocks, passing: _Blocks, room: int) -> Loads | None:
    """The loads of `passing` that fit beside a panel of `kept`."""
    spare_blocks = (room - kept.by_panel().depth * kept.size) // passing.size
    for k_step in (4, 2, 1):
        loads = passing.streamed(k_step)
        if passing.along_k % k_step == 0 and loads.depth <= spare_blocks:
            return loads
    return Loads(1, 1, 1) if spare_blocks == 1 and kept.panels == 1 else None


def _stream_both(request: Request, a: _Blocks, b: _Blocks, room: int) -> L1Plan:
    """An operand whose rows run along K gets long loads, and the other short ones."""
    if 2 * (a.size + b.size) > room:
        return L1Plan(Loads(1, 1, 1), Loads(1, 1, 1), _M_FIRST)
    if request.b.transposed:
        b_step = _longest_step(b, room - 2 * a.size)
        a_step = _short_step(a, room - 2 * b_step * b.size, b_step)
        if request.dtype.bits != 16:
            a_step = 1
    else:
        if request.a.transposed:
            a_step = _short_step(a, room - 2 * b.size, a.along_k)
        else:
            a_step = 1 if request.dtype.is_integer else _longest_step(a, room - 2 * b.size)
        b_step = _short_step(b, room - 2 * a_step * a.size, a_step)
    return L1Plan(a.streamed(a_step), b.streamed(b_step), _M_FIRST)


def _longest_step(blocks: _Blocks, room: int) -> int:
    """The most blocks along K that fit twice and leave no shorter last load."""
    step = min(blocks.along_k, room // (2 * blocks.size))
    while blocks.along_k % step:
        step -= 1
    return step


def _short_step(blocks: _Blocks, room: int, long_step: int) -> int:
    """Two blocks along K, if they fit twice and divide `long_step`; or else one."""
    return 2 if long_step % 2 == 0 and 4 * blocks.size <= room else 1
