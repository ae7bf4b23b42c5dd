"""Replaying a launch: an operation starts when its pipe is free and its waits are met.

Within a core, all that a step waits for was issued before it, so one pass in order times them.
Cores meet only in messages, at the cube that serves them, and in memory. They advance together, up
to a *horizon*, so that those are asked for in the order of time.
"""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numba import int64

from ascend_jit.engine.compiler import array_entry_point, inner
from ascend_jit.machine.jitted.records import (
    FIXPIPE,
    LANES,
    MATRIX,
    MTE1,
    MTE2,
    MTE3,
    SCALAR,
    WHOLE_CORE,
)
from ascend_jit.machine.recording import STEP
from ascend_jit.timing.model import rates as model_rates
from ascend_jit.timing.model.records import LINE, Record
from ascend_jit.timing.timeline import rates
from ascend_jit.timing.timeline.jitted import records as r
from ascend_jit.timing.timeline.jitted.banks import vector_cycles
from ascend_jit.timing.timeline.jitted.memory import array_at, touch, transfer
from ascend_jit.timing.timeline.jitted.pipes import (
    blame,
    earliest,
    fence,
    flag_slot,
    hold,
    occupy,
    reached,
)
from ascend_jit.timing.timeline.jitted.records import NOBODY, Board

_STRIDE = 256.0  # of the horizon
_RESTART_CYCLES = model_rates.IDLE_MMAD_CYCLES - model_rates.MMAD_CYCLES
_EXAMPLES = [np.zeros(1, kind) for kind in (STEP, r.PRICE, r.REGION, r.ARRAY, r.RUN, float)]
_EXAMPLES += [np.zeros(1, kind) for kind in (r.UNIT, r.MESSAGE, int, r.MEMORY, r.LINE_STATE)]


@array_entry_point(
    Board(*_EXAMPLES, np.zeros((1, 1), np.uint8), np.zeros(1, r.WORK)),  # type: ignore[call-arg]
    uses=[Path(module.__file__).parent for module in (rates, model_rates)],  # type: ignore[arg-type]
)
def replay(board: Board) -> int:
    """Run every unit's steps. Returns how many records of `work` that has filled."""
    steps, prices, units = board.steps, board.prices, board.units
    count, first, horizon, is_stuck = 0, 0, 0.0, False
    while True:
        soonest, has_moved, has_steps = math.inf, False, False
        first += 1  # so that no core always asks first
        for turn in range(len(units)):
            index = (first + turn) % len(units)
            unit = units[index]
            while unit.next < unit.end:
                step = steps[unit.next]
                price = prices[step.what]
                if price.action == r.RECEIVE or price.action >= r.TRANSFER:
                    due = _due(board, index, price, step)
                    if due > horizon and not is_stuck:
                        soonest, has_steps = min(soonest, due), True
                        break
                    is_stuck = False
                if unit.is_in_callback and price.action != r.CALLBACK:
                    pass  # the closed form has timed the loads and stores that these stand for
                elif price.action <= r.WAIT:
                    _synchronise(unit, price, step)
                elif price.action < r.FIXED:
                    _take_note(board, index, price, step)
                else:
                    board.work[count].step, board.work[count].unit = unit.next, index
                    if price.action == r.MULTIPLY:
                        _multiply(board, index, price, step, count)
                    else:
                        _operate(board, index, price, step, count)
                    count += 1
                unit.next, has_moved = unit.next + 1, True
        if not has_steps:
            return count
        # The emulator found an order that ends. If this one does not, a wait gives way.
        is_stuck = soonest == math.inf and not has_moved
        if soonest < math.inf:
            horizon = soonest + _STRIDE


@inner
def _due(board: Board, index: int, price: Record, step: Record) -> float:
    """When a step needs what other units share, or infinity if that depends on them."""
    unit = board.units[index]
    if price.action == r.RECEIVE:
        for message in _bundle_at(board.bundles, step.operand):
            if not board.messages[message].is_sent:
                return math.inf
        return 0.0
    if price.action == r.TRANSFER:
        return earliest(unit, price.lane)
    client = board.units[unit.cube].client
    if client not in (NOBODY, index) and board.units[client].next < board.units[client].end:
        return math.inf
    return _request(unit, index)[0]


@inner
def _bundle_at(bundles: np.ndarray, start: int) -> Iterable[int]:
    return bundles[start + 1 : start + 1 + bundles[start]]


@inner
def _issue(unit: Record, price: Record) -> None:
    unit.held[SCALAR] += price.issue
    unit.busy[SCALAR] += price.issue
    fence(unit, price.before, unit.next)


@inner
def _synchronise(unit: Record, price: Record, step: Record) -> None:
    _issue(unit, price)
    if price.action != r.NOTHING:
        slot = flag_slot(unit, price.route, step.operand)
        if price.action == r.SET:
            unit.flag_times[slot], unit.flag_causes[slot] = reached(unit, price.route >> 4)
        else:
            hold(unit, price.route & 15, unit.flag_times[slot], unit.flag_causes[slot], unit.next)
    fence(unit, price.after, unit.next)


@inner
def _take_note(board: Board, index: int, price: Record, step: Record) -> None:
    unit = board.units[index]
    if price.action == r.SEND:
        message = board.messages[step.operand]
        time, message.cause = reached(unit, price.lane)
        message.time, message.is_sent = time + price.latency, True
    elif price.action == r.RECEIVE:
        for at in _bundle_at(board.bundles, step.operand):
            message = board.messages[at]
            hold(unit, int64(SCALAR), message.time, int64(message.cause), unit.next)
    elif price.action == r.STORE:
        _store(board, index)
    elif price.action == r.RELEASE:
        if board.units[unit.cube].client == index:
            board.units[unit.cube].client = NOBODY
    elif price.action == r.CALLBACK:
        unit.is_in_callback = step.operand != 0
    elif price.action == r.L2_HINT:
        board.hints[index, array_at(board.arrays, step.operand)] = price.detail
    else:
        offset = _offset_of(board.arrays[array_at(board.arrays, step.operand)], step.operand)
        touch(price, board.regions, offset, board.memories[unit.chip], board.lines)


@inner
def _offset_of(array: Record, address: int) -> int:
    """An address among the lines of all arrays, each of which starts on one, as on a chip."""
    return int(array.first_line * LINE + address - array.start)


@inner
def _operate(board: Board, index: int, price: Record, step: Record, count: int) -> None:
    unit, work, lane = board.units[index], board.work[count], price.lane
    unit.done[SCALAR] = unit.held[SCALAR]  # its earlier waits are the other pipes' stalls
    _issue(unit, price)
    for setter in range(SCALAR, LANES if step.added else SCALAR):  # the compiler's flags
        if step.added >> setter & 1:
            fence(unit, setter << 4 | lane, unit.next)
    rival = NOBODY
    if price.has_unit_flag:  # the two pass L0C on piece by piece
        rival, unit.flagged[lane] = unit.flagged[FIXPIPE if lane == MATRIX else MATRIX], count
        if rival != NOBODY:
            hold(unit, lane, board.work[rival].start, rival, unit.next)

    work.start = earliest(unit, lane)
    free = work.start + price.cycles
    if price.action == r.TRANSFER:
        free = _copy(board, index, price, step, work.start)
    elif price.action == r.BANKED:
        free += vector_cycles(price, step.operand)
    elif price.action == r.COLLECTIVE:
        free += board.link_cycles[step.operand]
    elif price.action == r.CACHED_ACCESS:
        line = step.operand // r.CACHE_LINE_BYTES
        free += model_rates.LATENCY_CYCLES * (unit.cached[line % r.CACHE_LINES] != line)
        unit.cached[line % r.CACHE_LINES] = line
    elif lane == MATRIX and work.start > unit.free[MATRIX]:
        free += _RESTART_CYCLES
    if rival != NOBODY:
        free = max(free, board.work[rival].end - model_rates.LATENCY_CYCLES * (lane == MATRIX))

    work.end = free + price.latency
    blame(unit, lane, unit.done[lane], work)
    occupy(unit, lane, free, count, work)
    fence(unit, WHOLE_CORE << 4 | SCALAR if unit.is_serial else price.after, unit.next)


@inner
def _copy(board: Board, index: int, price: Record, step: Record, start: float) -> float:
    unit, at = board.units[index], array_at(board.arrays, step.operand)
    offset, memory = _offset_of(board.arrays[at], step.operand), board.memories[unit.chip]
    passes_by = board.hints[index, at] & price.access != 0
    moved = step.operand - unit.copied[at % r.COPY_SLOTS]
    unit.copied[at % r.COPY_SLOTS] = step.operand
    return transfer(
        price, board.regions, offset, passes_by, moved, index + 1, start, memory, board.lines
    )


@inner
def _request(unit: Record, index: int) -> tuple[float, int]:
    """When the cube hears of a Matmul's call, and why no sooner."""
    if unit.cube == index or not unit.is_core:
        return unit.held[SCALAR], unit.cause[SCALAR]
    time, cause = reached(unit, int64(MTE3))  # a vector core's messages follow its stores
    return time + rates.MESSAGE_CYCLES, cause


@inner
def _multiply(board: Board, index: int, price: Record, step: Record, count: int) -> None:
    """A run of tiles takes the cube for its steady state, and MTE2 a little earlier."""
    unit, work = board.units[index], board.work[count]
    cube, run = board.units[unit.cube], board.runs[unit.first_run + step.operand]
    asked, work.cause = _request(unit, index)
    work.wait, work.unit = unit.next, unit.cube
    loads_from = asked
    if run.loading and cube.held[MTE2] > loads_from:
        loads_from, work.cause, work.wait = cube.held[MTE2], cube.cause[MTE2], cube.wait[MTE2]
    if run.loading and cube.free[MTE2] > loads_from:
        loads_from, work.cause = cube.free[MTE2], cube.latest[MTE2]
    work.start = loads_from + run.fill
    for lane in (MTE1, MATRIX):
        if cube.held[lane] > work.start:
            work.start, work.cause, work.wait = cube.held[lane], cube.cause[lane], cube.wait[lane]
        work.start = max(work.start, cube.done[lane])
    work.end = work.start + run.steady
    occupy(cube, int64(MATRIX), work.end, count, work)
    cube.busy[MATRIX] -= work.busy  # the closed form has each pipe's part
    cube.free[MTE1], cube.done[MTE1], cube.latest[MTE1] = work.end, work.end, count
    soonest, latest = work.end - run.queued, work.end - run.fill  # that the last load can be
    if run.loading:
        cube.free[MTE2], cube.latest[MTE2] = (
            min(max(loads_from + run.loading, soonest), latest),
            count,
        )
        cube.done[MTE2] = max(cube.done[MTE2], cube.free[MTE2])
    if unit.cube == index:
        hold(unit, int64(SCALAR), min(max(asked + run.issuing, soonest), latest), count, unit.next)
    if price.detail:
        cube.client = index
    unit.product, unit.drain = count, run.drain


@inner
def _store(board: Board, index: int) -> None:
    unit = board.units[index]
    cube = board.units[unit.cube]
    if unit.product == NOBODY:
        return
    start = max(board.work[unit.product].end, _request(unit, index)[0], cube.held[FIXPIPE])
    end = max(start + unit.drain, cube.done[FIXPIPE])
    cube.free[FIXPIPE], cube.done[FIXPIPE], cube.latest[FIXPIPE] = end, end, unit.product
    if not unit.is_core:  # whoever waits for an asynchronous call waits for this
        unit.done[FIXPIPE], unit.latest[FIXPIPE] = end, unit.product
    elif unit.cube != index:
        hold(unit, int64(SCALAR), end + rates.FLAG_CYCLES, unit.product, unit.next)
