"""Laying out a recording for the jitted replay, and running that."""

from typing import NamedTuple

import numpy as np

from ascend_jit.base.integers import ceil_div
from ascend_jit.chips.problem import Problem
from ascend_jit.machine.jitted.records import SCALAR
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.recording import Note, Recording, Topic
from ascend_jit.timing.cases import tiling_from
from ascend_jit.timing.estimating import estimate
from ascend_jit.timing.model.rates import L2_ALL_EVICTED, ROTATED_COPIES
from ascend_jit.timing.model.records import LINE, TILING_FIELDS, Records
from ascend_jit.timing.options import Options
from ascend_jit.timing.overlap import all_reduce_us
from ascend_jit.timing.result import Estimate
from ascend_jit.timing.timeline import rates
from ascend_jit.timing.timeline.jitted import records as r
from ascend_jit.timing.timeline.jitted.records import Board
from ascend_jit.timing.timeline.prices import price_list
from ascend_jit.timing.timeline.products import Products, Setting, time_products
from ascend_jit.timing.timeline.units import Role, Seat, seat_units


class Rank(NamedTuple):
    """One of the launches that ran together."""

    launch: Launch
    products: Products
    closed: Estimate | None  # of its products, if it has any
    setup_us: float  # before a core's first operation
    launch_us: float  # beyond the cores' own time


class Replayed(NamedTuple):
    recording: Recording
    setting: Setting
    ranks: list[Rank]
    seats: list[Seat]
    board: Board  # with only the work that was done


def replayed(recording: Recording, setting: Setting) -> Replayed:
    from ascend_jit.timing.timeline.jitted.replay import replay

    seats, units, steps = seat_units(recording, setting.chip)
    roles = {
        seat.role
        for seat, is_used in zip(seats, units["next"] < units["end"], strict=True)
        if is_used
    }
    timed = (_rank_of(launch, setting, roles) for launch in recording.launches)
    ranks, runs = zip(*timed, strict=True)
    units["first_run"] = np.cumsum([0, *map(len, runs)])[units["chip"]]
    units["held"][:, SCALAR] = np.take([_start_of(rank, setting) for rank in ranks], units["chip"])
    units["done"] = units["held"][:, SCALAR, None]  # no pipe is idle before its core starts

    prices, regions = price_list(recording.deeds, setting.calibration.constants)
    actions, arrays = prices["action"][steps["what"]], _arrays_of(recording)
    line_count = int(arrays["first_line"][-1])
    board = Board(
        steps=steps,
        prices=prices,
        regions=regions,
        arrays=arrays,
        runs=np.concatenate(runs),
        link_cycles=_time_collectives(steps, actions, recording, setting),
        units=units,
        messages=np.zeros(len(recording.messages), r.MESSAGE),
        bundles=np.array(recording.bundles, int),
        memories=_memories(
            len(ranks), min(line_count, _lines_moved(steps, prices, regions)), setting
        ),
        lines=np.zeros(line_count, r.LINE_STATE),
        hints=np.zeros((len(units), len(arrays)), np.uint8),
        work=np.empty(np.count_nonzero(actions >= r.FIXED), r.WORK),
    )
    board = board._replace(work=board.work[: replay(board)])
    return Replayed(recording, setting, [*ranks], seats, board)


def _rank_of(launch: Launch, setting: Setting, roles: set[Role]) -> tuple[Rank, Records]:
    """`roles` are those of the cores that do anything."""
    products, closed, runs = launch.parts[Products], None, np.zeros(0, r.RUN)
    if products.runs:
        closed, runs = time_products(products, setting)
    is_mix, models = {Role.CUBE, Role.VECTOR} <= roles, [closed] if closed else []
    if not closed or (is_mix and not closed.options.mix):
        models.append(_bare_launch(launch, setting, is_mix))
    model = max(models, key=lambda model: model.cores[0].setup_us)
    launch_us = model.total_us - max(core.total_us for core in model.cores)
    return Rank(launch, products, closed, model.cores[0].setup_us, launch_us), runs


def _bare_launch(launch: Launch, setting: Setting, is_mix: bool) -> Estimate:
    """With no tiling to read, a kernel starts and ends as a Matmul with a constant one does."""
    chip = setting.chip
    blocks = launch.block_dim if launch.mode.cubes else ceil_div(launch.block_dim, 2)
    tiling = tiling_from(Problem(1, 1, 1), np.ones(len(TILING_FIELDS), int))
    tiling.M = tiling.usedCoreNum = min(blocks, chip.cube_cores) * (1 + is_mix)
    options = Options(mix=is_mix, constant_tiling=True, cache=setting.cache)
    problem = Problem(tiling.M, 1, 1, soc=chip.name)
    return estimate(problem, tiling, "mdl", options, calibration=setting.calibration)


def _start_of(rank: Rank, setting: Setting) -> float:
    """The closed form's set-up in MIX includes one request to the cube, and its answer."""
    is_asking = rank.closed is not None and rank.closed.options.mix
    round_trip = (rates.MESSAGE_CYCLES + rates.FLAG_CYCLES) * is_asking
    return max(rank.setup_us * setting.mhz - round_trip, 0.0)


def _arrays_of(recording: Recording) -> Records:
    """Those that overlap count as one. The last is empty, and tells how many lines they have."""
    ranges: list[list[int]] = []
    for start, end in sorted((buffer.start, buffer.end) for buffer in recording.arrays):
        if ranges and start < ranges[-1][1]:
            ranges[-1][1] = max(ranges[-1][1], end)
        elif end > start:
            ranges.append([start, end])
    arrays = np.array([(start, end, 0) for start, end in ranges] + [(2**62, 2**62, 0)], r.ARRAY)
    arrays["first_line"][1:] = np.cumsum((arrays["end"] - arrays["start"])[:-1] // LINE + 1)
    return arrays


def _time_collectives(
    steps: Records, actions: np.ndarray, recording: Recording, setting: Setting
) -> np.ndarray:
    """Each turn's cycles. Its step's operand becomes its index among them."""
    turns, cycles = np.flatnonzero(actions == r.COLLECTIVE), []
    for what, size in steps[["what", "operand"]][turns].tolist():
        note = recording.deeds[what]
        assert isinstance(note, Note) and note.topic is Topic.COLLECTIVE
        part = 1.0 if note.call == "AllReduce" else 0.5  # which is a ReduceScatter and an AllGather
        cycles.append(part * all_reduce_us(size, note.detail) * setting.mhz)
    steps["operand"][turns] = np.arange(len(turns))
    return np.array(cycles, float)


def _lines_moved(steps: Records, prices: Records, regions: Records) -> int:
    """By all of the steps together, which bounds those that they touch."""
    rows = (regions["end"] - regions["start"] - regions["width"]) // regions["pitch"] + 1
    totals = np.cumsum([0, *(rows * -(-regions["width"] // LINE))])
    each = totals[prices["end_region"]] - totals[prices["first_region"]]
    return int(each @ np.bincount(steps["what"], minlength=len(prices)))


def _memories(count: int, lines: int, setting: Setting) -> Records:
    chip, constants = setting.chip, setting.calibration.constants
    memories, capacity = np.zeros(count, r.MEMORY), chip.l2_bytes / LINE
    hbm = constants.hbm_efficiency * chip.hbm_bytes_per_us / setting.mhz
    memories["bytes_per_cycle"] = hbm, constants.l2_bytes_per_cycle * chip.cube_cores
    memories["constants"] = setting.calibration.record
    kept, lost = constants.l2_usable * capacity, L2_ALL_EVICTED * capacity
    memories["kept"], memories["lost"], memories["unseen_miss"] = kept, lost, 1.0
    if setting.cache != "cold":  # the same launch came before, or one of a loop's copies
        footprint = lines / count * (ROTATED_COPIES if setting.cache == "event_loop" else 1)
        memories["unseen_miss"] = np.interp(footprint, (kept, lost), (0.0, 1.0))
    return memories
