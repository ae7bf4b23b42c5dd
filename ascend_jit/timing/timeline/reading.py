"""Reading a `Timeline` off a replay, for each of the launches that ran together."""

from collections import Counter
from dataclasses import fields, replace
from typing import Any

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
from ascend_jit.timing.model.records import Records
from ascend_jit.timing.options import Options
from ascend_jit.timing.result import CoreTime, Estimate, Pipes, Traffic
from ascend_jit.timing.timeline.activity import Work, activity_of, stalls_of
from ascend_jit.timing.timeline.jitted import records as r
from ascend_jit.timing.timeline.prices import bytes_to_cube
from ascend_jit.timing.timeline.products import Setting
from ascend_jit.timing.timeline.rates import OWN_WORK_ERROR
from ascend_jit.timing.timeline.replaying import Rank, Replayed, replayed
from ascend_jit.timing.timeline.result import Timeline
from ascend_jit.timing.timeline.units import Role, Seat

_CUBE_LANES = dict(zip(Pipes._fields, (SCALAR, MTE2, MTE1, MATRIX, FIXPIPE), strict=True))
_VECTOR_LANES = {"vec": VECTOR, "scalar": SCALAR, "mte2": MTE2, "mte3": MTE3}
_SERIAL_NOTE = (
    "pyasc adds this kernel's flags, and which it adds is not emulated. Each operation is taken to "
    "wait for all before it, so the time is an upper bound."
)
_LINKS_NOTE = (
    "Communication is scaled from the vendor's fit for an AllReduce on 8 Atlas A2 chips, and is "
    "taken not to slow the cores."
)


def timelines_of(recording: Recording, setting: Setting) -> list[Timeline]:
    replay = replayed(recording, setting)
    work = Work(replay)
    timelines = [_timeline(replay, work, rank) for rank in range(len(replay.ranks))]
    slowest = max(timelines, key=lambda timeline: timeline.total_us)
    return [each if each is slowest else replace(each, is_slowest_rank=False) for each in timelines]


def _timeline(replay: Replayed, work: Work, number: int) -> Timeline:
    rank, mhz = replay.ranks[number], replay.setting.mhz
    own = [unit for unit, seat in enumerate(replay.seats) if seat.rank == number]
    seats, units = [replay.seats[unit] for unit in own], replay.board.units[own[0] : own[-1] + 1]
    roles = np.array([seat.role for seat in seats])
    ends = np.maximum(units["done"].max(axis=1), units["held"].max(axis=1)) / mhz
    busy, cubes = _busy_us(units, seats, rank, mhz), np.flatnonzero(roles == Role.CUBE)
    is_counted = (roles <= Role.VECTOR) & (busy[:, VECTOR:].any(axis=1) | (units["end"] > 0))
    is_counted[cubes] &= busy[cubes, VECTOR:].any(axis=1)  # those that only stand by are left out

    total_us = float(ends.max()) + rank.launch_us
    figures = {"Task Duration(us)": total_us, "Block Dim": rank.launch.block_dim}
    for role, prefix, name, lanes in (
        (Role.CUBE, "aic", "aicore", _CUBE_LANES),
        (Role.VECTOR, "aiv", "aiv", _VECTOR_LANES),
    ):
        counted = is_counted & (roles == role)
        figures |= _figures(prefix, name, lanes, ends[counted], busy[counted])
    cores = _cores(seats, ends, busy, is_counted, rank)
    slowest = seats[int(np.where(roles <= Role.VECTOR, ends, 0).argmax())].block

    counts = np.bincount(work.whats[work.ranks == number], minlength=len(replay.board.prices))
    actions = replay.board.prices["action"][counts > 0]
    notes = [_SERIAL_NOTE] * bool(units["is_serial"].any())
    notes += [_LINKS_NOTE] * (r.COLLECTIVE in actions)
    described = _described(rank, replay)
    described |= {
        "total_us": total_us,
        "aicore_us": sum(core.total_us for core in cores) / len(cores),
        "bottleneck": _bottleneck(seats, busy, slowest, rank),
        "pipes": Pipes(*(figures[f"aic_{pipe}_time(us)"] for pipe in Pipes._fields)),
        "cores": cores,
        "error": max(described["error"], OWN_WORK_ERROR * (actions != r.MULTIPLY).any()),
        "outside_calibration": described["outside_calibration"] or bool(notes),
        "notes": (*described["notes"], *notes),
    }
    _add_own_work(described, replay, counts, replay.board.memories[number])
    return Timeline(
        **described,
        kernel=rank.launch.name,
        figures=figures,
        stalls=stalls_of(work, number, Counter(roles[is_counted].tolist())),
        slowest_block=slowest,
        activity=activity_of(work, number),
    )


def _busy_us(units: Records, seats: list[Seat], rank: Rank, mhz: float) -> np.ndarray:
    """Each unit's lanes: its own operations, its start-up, and the closed form's products."""
    busy: np.ndarray = units["busy"] / mhz
    closed = {core.index: core.pipes for core in rank.closed.cores} if rank.closed else {}
    for own, seat in zip(busy, seats, strict=True):
        if seat.role is Role.CUBE and seat.index in closed:
            own[[*_CUBE_LANES.values()]] += closed[seat.index]
        else:
            own[SCALAR] += rank.setup_us
    return busy


def _figures(
    prefix: str, name: str, lanes: dict[str, int], ends: np.ndarray, busy: np.ndarray
) -> dict[str, float]:
    count = max(len(ends), 1)
    total, means = float(ends.sum()) / count, (busy.sum(axis=0) / count).tolist()
    figures = {f"{name}_time(us)": total}
    for pipe, lane in lanes.items():
        figures[f"{prefix}_{pipe}_time(us)"] = means[lane]
        figures[f"{prefix}_{pipe}_ratio"] = min(means[lane] / total, 1.0) if total else 0.0
    return figures


def _cores(
    seats: list[Seat], ends: np.ndarray, busy: np.ndarray, is_counted: np.ndarray, rank: Rank
) -> tuple[CoreTime, ...]:
    """One for each block that does anything, with its cube's pipes and its cores' last end."""
    closed = {core.index: core for core in rank.closed.cores} if rank.closed else {}
    blank = CoreTime(0, rank.setup_us, Pipes(0, 0, 0, 0, 0), 0, (), rank.setup_us, 0, 0, 0, 0)
    cores: dict[int, CoreTime] = {}
    for seat, end, own, counts in zip(seats, ends.tolist(), busy.tolist(), is_counted, strict=True):
        if counts and (
            own[VECTOR:] != [0.0] * (LANES - VECTOR) or seat.block in cores or not closed
        ):
            core = (
                cores.get(seat.block) or closed.get(seat.block) or blank._replace(index=seat.block)
            )
            core = core._replace(total_us=max(end, core.total_us if seat.block in cores else 0))
            if seat.role is Role.CUBE:
                core = core._replace(pipes=Pipes(*(own[lane] for lane in _CUBE_LANES.values())))
            cores[seat.block] = core._replace(vector_us=max(core.vector_us, own[VECTOR]))
    return tuple(cores.values()) or (blank,)


def _bottleneck(seats: list[Seat], busy: np.ndarray, block: int, rank: Rank) -> str:
    """The busiest pipe of a block's cores, or of the links."""
    times = {"startup": rank.setup_us}
    closed = {core.index: core for core in rank.closed.cores} if rank.closed else {}
    for seat, own in zip(seats, busy.tolist(), strict=True):
        own[SCALAR] -= rank.setup_us
        if seat.role is Role.LINKS:
            times["communication"] = max(own[VECTOR:])
        elif seat.block == block:
            if seat.role is Role.CUBE and block in closed:
                own[FIXPIPE] -= closed[block].fixpipe_wait_us
            for pipe, lane in (_CUBE_LANES | {"vector": VECTOR, "mte3": MTE3}).items():
                times[pipe] = max(times.get(pipe, 0.0), own[lane])
    return max(times, key=times.__getitem__)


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
                cycles += (replay.board.prices[what]["cycles"] - model_rates.MMAD_CYCLES) * counts[
                    what
                ]
    hbm = memory["read_bytes"], memory["written_bytes"]
    own = Traffic(moved[L1], 0, 0, moved[L0A], moved[L0B], moved[GM], *hbm)
    described["traffic"] = Traffic(
        *(round(sum(each)) for each in zip(described["traffic"], own, strict=True))
    )
    described["cube_bound_us"] += float(cycles) / chip.cube_cores / chip.freq_mhz
