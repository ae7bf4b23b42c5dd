"""Reading a `Timeline` off a replay, for each of the launches that ran together."""

from collections import Counter
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from ascend_jit.base.enums import GM, L0A, L0B, L1
from ascend_jit.machine.jitted.records import (
    FIXPIPE,
    LANES,
    MATRIX,
    MTE1,
    MTE2,
    MTE3,
    SCALAR,
    VECTOR,
)
from ascend_jit.machine.operations import Kind, Operation
from ascend_jit.machine.recording import Recording
from ascend_jit.timing.model import rates as model_rates
from ascend_jit.timing.options import Options
from ascend_jit.timing.overlap import COMMUNICATION_ERROR
from ascend_jit.timing.result import CoreTime, Estimate, Pipes, Traffic
from ascend_jit.timing.timeline.activity import Work, activity_of, stalls_of
from ascend_jit.timing.timeline.jitted import records as r
from ascend_jit.timing.timeline.prices import LINK_LANE, bytes_to_cube
from ascend_jit.timing.timeline.products import Setting
from ascend_jit.timing.timeline.rates import FUSED_ERROR, OWN_WORK_ERROR
from ascend_jit.timing.timeline.replaying import Rank, Replayed, replayed
from ascend_jit.timing.timeline.result import Timeline
from ascend_jit.timing.timeline.units import Role, Seat, resident_blocks

_CUBE_LANES = dict(zip(Pipes._fields, (SCALAR, MTE2, MTE1, MATRIX, FIXPIPE), strict=True))
_COLUMNS = {  # of msprof's
    Role.CUBE: ("aic", "aicore", _CUBE_LANES),
    Role.VECTOR: ("aiv", "aiv", {"vec": VECTOR, "scalar": SCALAR, "mte2": MTE2, "mte3": MTE3}),
}
_SERIAL_NOTE = (
    "pyasc adds this kernel's flags, and which it adds is not emulated. Each operation is taken to "
    "wait for all before it, so the time is an upper bound."
)
_TURNS_NOTE = (
    "The chip runs {} of the {} blocks at once, and the others in turn. If they wait for each "
    "other, it hangs."
)
_LINKS_NOTE = (
    "Communication is scaled from the vendor's fit for an AllReduce on 8 Atlas A2 chips, and is "
    "taken not to slow the cores."
)


class _Load(NamedTuple):
    """What one unit did."""

    seat: Seat
    end_us: float
    busy_us: list[float]  # by lane: its own operations, its start-up and its products
    closed: CoreTime | None  # of those products


def timelines_of(recording: Recording, setting: Setting) -> list[Timeline]:
    replay = replayed(recording, setting)
    work = Work(replay)
    timelines = [_timeline(replay, work, rank) for rank in range(len(replay.ranks))]
    slowest = max(timelines, key=lambda timeline: timeline.total_us)
    return [each if each is slowest else replace(each, is_slowest_rank=False) for each in timelines]


def _timeline(replay: Replayed, work: Work, number: int) -> Timeline:
    rank, loads = replay.ranks[number], _loads(replay, number)
    of_role = {role: [load for load in loads if load.seat.role is role] for role in Role}
    busy = {role: _mean_busy(own) for role, own in of_role.items()}
    cores = _cores(of_role[Role.CUBE] + of_role[Role.VECTOR], rank)
    slowest = max(cores, key=lambda core: core.total_us).index
    total_us = max([rank.setup_us] * (not loads) + [load.end_us for load in loads]) + rank.launch_us

    figures = {"Task Duration(us)": total_us, "Block Dim": rank.launch.block_dim}
    for role, (prefix, name, lanes) in _COLUMNS.items():
        mean = sum(load.end_us for load in of_role[role]) / max(len(of_role[role]), 1)
        figures[f"{name}_time(us)"] = mean
        for pipe, lane in lanes.items():
            figures[f"{prefix}_{pipe}_time(us)"] = busy[role][lane]
            figures[f"{prefix}_{pipe}_ratio"] = min(busy[role][lane] / mean, 1.0) if mean else 0.0

    counts = np.bincount(work.whats[work.ranks == number], minlength=len(replay.board.prices))
    actions = set(replay.board.prices["action"][counts > 0].tolist())
    notes = [_SERIAL_NOTE] * bool(replay.board.units["is_serial"].any())
    notes += [_LINKS_NOTE] * (r.COLLECTIVE in actions)
    described, own_error = _described(rank, replay), FUSED_ERROR if rank.closed else OWN_WORK_ERROR
    if r.COLLECTIVE in actions:
        own_error = COMMUNICATION_ERROR
    if rank.launch.block_dim > (most := resident_blocks(rank.launch, replay.setting.chip)):
        notes.append(_TURNS_NOTE.format(most, rank.launch.block_dim))
    has_own_work = actions != {r.MULTIPLY}
    busiest_us, bottleneck = _busiest(loads, slowest, rank)
    described |= {
        "total_us": total_us,
        "aicore_us": sum(core.total_us for core in cores) / len(cores),
        "bottleneck": "waits"
        if has_own_work and busiest_us < total_us / 2 and bottleneck != "startup"
        else bottleneck,
        "pipes": Pipes(*(busy[Role.CUBE][lane] for lane in _CUBE_LANES.values())),
        "cores": cores,
        "error": max(described["error"], own_error * has_own_work),
        "outside_calibration": described["outside_calibration"] or bool(notes),
        "notes": (*described["notes"], *notes),
    }
    _add_own_work(described, replay, counts, replay.board.memories[number])
    return Timeline(
        **described,
        kernel=rank.launch.name,
        figures=figures,
        stalls=stalls_of(work, number, {role: len(own) for role, own in of_role.items()}, busy),
        slowest_block=slowest,
        activity=activity_of(work, number),
    )


def _loads(replay: Replayed, number: int) -> list[_Load]:
    """Of one launch's units, but for those that only stand by."""
    rank, units, mhz = replay.ranks[number], replay.board.units, replay.setting.mhz
    products = {core.index: core for core in rank.closed.cores} if rank.closed else {}
    ends = np.maximum(units["done"], units["held"]).max(axis=1) / mhz
    has_steps, loads = np.diff(units["end"], prepend=0) > 0, []
    for seat, end, busy, is_used in zip(
        replay.seats, ends.tolist(), (units["busy"] / mhz).tolist(), has_steps, strict=True
    ):
        closed = products.get(seat.index) if seat.role is Role.CUBE else None
        if seat.rank == number and (is_used or closed):
            pipes = closed.pipes if closed else Pipes(rank.setup_us, 0, 0, 0, 0)
            for lane, time in zip(_CUBE_LANES.values(), pipes, strict=True):
                busy[lane] += time
            loads.append(_Load(seat, end, busy, closed))
    return loads


def _mean_busy(loads: list[_Load]) -> list[float]:
    lanes = zip(*(load.busy_us for load in loads), strict=True)
    return [sum(times) / len(loads) for times in lanes] or [0.0] * LANES


def _cores(loads: list[_Load], rank: Rank) -> tuple[CoreTime, ...]:
    """One for each block, with its cube's pipes and the end of its last core."""
    blank = CoreTime(0, rank.setup_us, Pipes(0, 0, 0, 0, 0), 0, (), rank.setup_us, 0, 0, 0, 0)
    cores: dict[int, CoreTime] = {}
    for seat, end, busy, closed in loads:
        if core := cores.get(seat.block):
            end, pipes = max(end, core.total_us), core.pipes
        else:
            core, is_cube = closed or blank, seat.role is Role.CUBE
            pipes = Pipes(*(busy[lane] * is_cube for lane in _CUBE_LANES.values()))
        vector_us = max(core.vector_us, busy[VECTOR])
        cores[seat.block] = core._replace(
            index=seat.block, total_us=end, pipes=pipes, vector_us=vector_us
        )
    return tuple(cores[block] for block in sorted(cores)) or (blank,)


def _busiest(loads: list[_Load], block: int, rank: Rank) -> tuple[float, str]:
    """The busiest pipe of a block's cores, or the links."""
    times = [(rank.setup_us, "startup")]
    for seat, _, busy, closed in loads:
        if seat.role is Role.LINKS:
            times.append((busy[LINK_LANE], "communication"))
        elif seat.block == block:
            idle = {SCALAR: rank.setup_us, FIXPIPE: closed.fixpipe_wait_us if closed else 0.0}
            lanes = _CUBE_LANES | {"vector": VECTOR, "mte3": MTE3}
            times += ((busy[lane] - idle.get(lane, 0.0), pipe) for pipe, lane in lanes.items())
    return max(times)


def _described(rank: Rank, replay: Replayed) -> dict[str, Any]:
    """What an `Estimate` says of the launch's products, or else that it has none."""
    if rank.closed:
        return {field.name: getattr(rank.closed, field.name) for field in fields(Estimate)}
    return {
        "traffic": Traffic(*[0] * len(Traffic._fields)),
        "buffers": {},
        "cube_bound_us": 0.0,
        "hbm_bound_us": 0.0,
        "error": 0.0,
        "outside_calibration": False,
        "notes": (),
        "violations": (),
        "problem": None,
        "tiling": None,
        "template": "basic_api",
        "options": Options(cache=replay.setting.cache),
    }


def _add_own_work(
    described: dict[str, Any], replay: Replayed, counts: np.ndarray, memory: Any
) -> None:
    """Add the kernel's own copies and Mmads to the traffic and the rooflines of its products."""
    moved, cycles, chip = Counter[str](), 0.0, replay.setting.chip
    for what in np.flatnonzero(counts).tolist():
        if isinstance(deed := replay.recording.deeds[what], Operation):
            moved.update({to: size * counts[what] for to, size in bytes_to_cube(deed).items()})
            if deed.kind is Kind.MMAD:
                each = replay.board.prices[what]["cycles"] - model_rates.MMAD_CYCLES
                cycles += each * counts[what]
    hbm = memory["read_bytes"], memory["written_bytes"]
    own = Traffic(moved[L1], 0, 0, moved[L0A], moved[L0B], moved[GM], *hbm)
    described["traffic"] = Traffic(
        *(round(sum(each)) for each in zip(described["traffic"], own, strict=True))
    )
    described["cube_bound_us"] += float(cycles) / chip.cube_cores / chip.freq_mhz
