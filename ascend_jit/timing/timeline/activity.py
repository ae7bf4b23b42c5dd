"""What a replay's work comes to: each pipe's slices, and its stalls by their causes."""

from collections import Counter

import numpy as np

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
from ascend_jit.machine.recording import Note, Topic
from ascend_jit.timing.model.records import Records
from ascend_jit.timing.timeline.jitted.records import MULTIPLY, NOBODY
from ascend_jit.timing.timeline.replaying import Replayed
from ascend_jit.timing.timeline.result import Stall
from ascend_jit.timing.timeline.tracks import MOST_SLICES, SLICE, TILES, Activity, Source, merged
from ascend_jit.timing.timeline.units import Role

_PIPES = {
    SCALAR: "Scalar",
    MTE2: "MTE2",
    MTE1: "MTE1",
    MATRIX: "Cube",
    FIXPIPE: "Fixpipe",
    VECTOR: "Vector",
    MTE3: "MTE3",
}
_IN_WORDS = {
    SCALAR: "{} scalar unit",
    MTE2: "{} MTE2",
    MTE1: "MTE1",
    MATRIX: "the cube",
    FIXPIPE: "the fixpipe",
    VECTOR: "the vector unit",
    MTE3: "{} MTE3",
}
_STALLS_OF_A_PIPE = 3
_LEAST_STALL_US = 0.01
_MIXER = 0x9E3779B97F4A7C15 - 2**64  # spreads an integer's bits, to make one key of several


class Work:
    """A replay's records of work, with the call that each comes from."""

    def __init__(self, replay: Replayed) -> None:
        self.replay, self.records = replay, replay.board.work
        self.steps = replay.board.steps.take(self.records["step"])
        self.whats = self.steps["what"]
        self.ranks = replay.board.units["chip"][self.records["unit"]]
        keys = self.steps["site"] * _MIXER + self.whats
        _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
        # Operations that differ only in their sizes are one call.
        numbers: dict[Source, int] = {}
        found = [numbers.setdefault(self.source_of(s), len(numbers)) for s in self.steps[firsts]]
        self.sources, self.source_at = [*numbers], np.array(found, np.int32)[which]

    def source_of(self, step: np.void) -> Source:
        deed = self.replay.recording.deeds[step["what"]]
        is_receipt = isinstance(deed, Note) and deed.topic is Topic.RECEIVE
        return Source("the wait" if is_receipt else deed.call, int(step["site"]))

    def pipe_of(self, unit: int, lane: int) -> str:
        return "HCCL" if self.replay.seats[unit].role is Role.LINKS else _PIPES[lane]

    def describe_pipe(self, record: np.void) -> str:
        role = self.replay.seats[record["unit"]].role
        if role is Role.LINKS:
            return "HCCL"
        return _IN_WORDS[record["lane"]].format(f"the {role.name.lower()} core's")


def activity_of(work: Work, rank: int) -> Activity:
    replay, mhz = work.replay, work.replay.setting.mhz
    is_own, is_run = work.ranks == rank, replay.board.prices["action"][work.whats] == MULTIPLY
    chosen = np.flatnonzero(is_own & ~is_run)
    records, slices = work.records.take(chosen), np.empty(len(chosen), SLICE)
    slices["end"], slices["busy"] = records["end"] / mhz, records["busy"] / mhz
    slices["start"], slices["count"] = slices["end"] - slices["busy"], 1
    slices["track"], slices["source"] = (
        records["unit"] * LANES + records["lane"],
        work.source_at[chosen],
    )
    if len(slices) > 16 * MOST_SLICES:
        slices = merged(slices, MOST_SLICES)

    seats = {unit: seat for unit, seat in enumerate(replay.seats) if seat.rank == rank}
    return Activity(
        slices,
        _tiles(work, rank, np.flatnonzero(is_own & is_run)),
        work.sources,
        {unit: (seat.block, seat.name) for unit, seat in seats.items()},
        {unit * LANES + lane: work.pipe_of(unit, lane) for unit in seats for lane in _PIPES},
    )


def _tiles(work: Work, number: int, chosen: np.ndarray) -> Records:
    replay, tiles = work.replay, np.empty(len(chosen), TILES)
    rank, mhz = replay.ranks[number], replay.setting.mhz
    if rank.closed is None:
        return tiles
    records, indices = work.records.take(chosen), work.steps["operand"][chosen]
    runs = replay.board.runs[replay.board.units["first_run"][records["unit"]] + indices]
    for name, source in (("start", records), ("end", records), ("fill", runs), ("drain", runs)):
        tiles[name] = source[name] / mhz
    tiles["unit"], tiles["source"] = records["unit"], work.source_at[chosen]
    tiles["count"] = np.array([run.tiles for run in rank.products.runs])[indices]

    parts = np.zeros((replay.setting.chip.cube_cores, 4))
    for core in rank.closed.cores:
        _, mte2, mte1, mac, fixpipe = core.pipes
        steady = core.total_us - core.setup_us - core.fill_us - core.drain_us
        parts[core.index] = np.array([mte2, mte1, mac, fixpipe - core.fixpipe_wait_us]) / steady
    blocks = np.array([seat.block for seat in replay.seats])
    tiles["parts"] = np.minimum(parts, 1.0)[blocks[records["unit"]]]
    return tiles


def stalls_of(
    work: Work, rank: int, cores: dict[Role, int], busy: dict[Role, list[float]]
) -> tuple[Stall, ...]:
    """Idle times with the same call, cause and wait add up. `busy` has their lanes' means."""
    replay, records = work.replay, work.records
    chosen = np.flatnonzero((work.ranks == rank) & (records["stall"] > 0))
    stalled, roles = records.take(chosen), np.array([seat.role for seat in replay.seats])
    causes = np.where(stalled["cause"] == NOBODY, NOBODY, work.source_at[stalled["cause"]])
    waits = np.where(causes == NOBODY, 0, replay.board.steps["site"][stalled["wait"]])
    keys = roles[stalled["unit"]] * LANES + stalled["lane"]
    for part in (work.source_at[chosen], causes, waits):
        keys = keys * _MIXER + part
    _, firsts, which, counts = np.unique(keys, True, True, True)
    shares = [max(cores[role], 1) for role in Role]
    totals = np.bincount(which, stalled["stall"]) / np.take(shares, roles[stalled["unit"][firsts]])

    stalls, of_pipe = list[Stall](), Counter[str]()
    for group in np.argsort(-totals, kind="stable").tolist():
        record, total_us = stalled[firsts[group]], float(totals[group]) / replay.setting.mhz
        if total_us < _LEAST_STALL_US:
            break
        of_pipe[pipe := work.describe_pipe(record)] += 1
        if of_pipe[pipe] <= _STALLS_OF_A_PIPE:
            call = work.sources[work.source_at[chosen[firsts[group]]]]
            busy_us, times = busy[roles[record["unit"]]][record["lane"]], int(counts[group])
            stalls.append(Stall(total_us, times, pipe, busy_us, call, *_reason(work, record)))
    return tuple(stalls)


def _reason(work: Work, record: np.void) -> tuple[Source | None, str, Source | None]:
    if (cause := record["cause"]) == NOBODY:
        return None, "", None
    wait = work.source_of(work.replay.board.steps[record["wait"]])
    return work.sources[work.source_at[cause]], work.describe_pipe(work.records[cause]), wait
