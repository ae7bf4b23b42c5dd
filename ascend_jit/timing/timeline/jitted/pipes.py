"""One core's pipes: when each may start, what holds it, and the record of what it does."""

from ascend_jit.engine.compiler import inner
from ascend_jit.machine.jitted.records import LANES, MATRIX, SCALAR, WHOLE_CORE
from ascend_jit.timing.model.records import Record
from ascend_jit.timing.timeline.jitted.records import FLAG_SLOTS, NOBODY


@inner
def reached(unit: Record, lane: int) -> tuple[float, int]:
    """When a pipe comes to a flag that is issued now, and the work that decides that."""
    time, cause = unit.held[SCALAR], unit.cause[SCALAR]
    for own in range(SCALAR, LANES) if lane == WHOLE_CORE else range(lane, lane + 1):
        if unit.held[own] > time:
            time, cause = unit.held[own], unit.cause[own]
        if unit.done[own] >= time:
            time, cause = unit.done[own], unit.latest[own]
    return time, cause


@inner
def hold(unit: Record, lane: int, time: float, cause: int, step: int) -> None:
    if time > unit.held[lane]:
        unit.held[lane], unit.cause[lane], unit.wait[lane] = time, cause, step
        if lane == SCALAR:
            unit.free[SCALAR] = time  # the end of its latest wait


@inner
def fence(unit: Record, fences: int, step: int) -> None:
    """Each byte is a flag that is set and waited for at once: `setter << 4 | waiter`."""
    while fences:
        setter, waiter = fences >> 4 & 15, fences & 15
        if not setter == waiter == MATRIX:  # the cube keeps its own order
            time, cause = reached(unit, setter)
            hold(unit, waiter, time, cause, step)
        fences >>= 8


@inner
def flag_slot(unit: Record, route: int, value: int) -> int:
    """A core has far fewer flags than slots. Should they fill up, an old one gives way."""
    key = value << 8 | route
    slot = (value + (value >> 9) + 37 * route) % FLAG_SLOTS
    for _ in range(FLAG_SLOTS):
        if unit.flags[slot] in (0, key):
            break
        slot = (slot + 1) % FLAG_SLOTS
    if unit.flags[slot] != key:
        unit.flags[slot], unit.flag_times[slot] = key, 0.0
    return slot


@inner
def earliest(unit: Record, lane: int) -> float:
    return float(max(unit.free[lane], unit.held[lane], unit.held[SCALAR]))


@inner
def blame(unit: Record, lane: int, idle_since: float, work: Record) -> None:
    """Name what kept a pipe idle until its `work` started."""
    work.cause = work.wait = NOBODY
    holder = lane if unit.held[lane] >= unit.held[SCALAR] else SCALAR
    if holder != SCALAR or unit.free[SCALAR] > idle_since:
        work.cause, work.wait = unit.cause[holder], unit.wait[holder]


@inner
def occupy(unit: Record, lane: int, free: float, index: int, work: Record) -> None:
    """Keep a pipe until `free` with the `work` at this index, whose times are filled in."""
    idle_since = unit.done[lane]
    work.end = max(work.end, idle_since)
    work.lane, work.busy = lane, work.end - max(work.start, idle_since)
    is_starting = unit.latest[lane] == work.cause == NOBODY  # which is no stall
    work.stall = 0.0 if is_starting else max(work.start - idle_since, 0.0)
    unit.busy[lane] += work.busy
    unit.done[lane], unit.latest[lane] = work.end, index
    if lane == SCALAR:
        unit.held[SCALAR] = work.end
    else:
        unit.free[lane] = free
