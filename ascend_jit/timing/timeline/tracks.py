"""A timeline's operations as slices on tracks, of which neighbours merge to keep it small."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ascend_jit.base.source_lines import line_at, placed
from ascend_jit.machine.jitted.records import FIXPIPE, LANES, MATRIX, MTE1, MTE2
from ascend_jit.timing.model.records import Records

MOST_SLICES = 2000  # of a track
# `track` is a unit times LANES, plus a lane. `source` is an index of calls and their sites.
SLICE = np.dtype(
    [
        *((name, "f8") for name in ("start", "end", "busy")),
        *((name, "i4") for name in ("track", "source", "count")),
    ]
)
# A run of a Matmul's tiles on a cube, and the part of its time for which each pipe is busy.
TILES = np.dtype(
    [
        *((name, "f8") for name in ("start", "end", "fill", "drain")),
        *((name, "i4") for name in ("unit", "source", "count")),
        ("parts", "f8", 4),
    ]
)
TILE_LANES = MTE2, MTE1, MATRIX, FIXPIPE


class Slice(NamedTuple):
    """An operation, or `count` of them in a row, of which it names the longest."""

    start_us: float
    duration_us: float
    busy_us: float  # less than the duration, if there are gaps between those
    call: str
    line: str  # "file:number" and its callers; empty in a ready-made operator
    count: int  # type: ignore[assignment]


class Track(NamedTuple):
    """One pipe of one core."""

    core: str
    pipe: str
    slices: list[Slice]


class Source(NamedTuple):
    """A call in a kernel. Its line is looked up only when someone asks."""

    call: str
    site: int

    @property
    def line(self) -> str:
        """Its file and number, and its callers, or nothing in a ready-made operator."""
        return placed("", line_at(self.site)).removeprefix(", ")


@dataclass(frozen=True)
class Activity:
    """What every pipe did, in microseconds."""

    slices: Records
    tiles: Records  # which become slices only when they are drawn
    sources: Sequence[Source]
    cores: dict[int, tuple[int, str]]  # each unit's block and name
    pipes: dict[int, str]  # each track's name

    def tracks(self, most: int, blocks: Sequence[int]) -> list[Track]:
        units = [unit for unit, (block, _) in self.cores.items() if block in blocks]
        own = self.slices[np.isin(self.slices["track"] // LANES, units)]
        tiles = _expanded(self.tiles[np.isin(self.tiles["unit"], units)], most)
        slices, tracks = merged(np.concatenate([own, tiles]), most), dict[int, Track]()
        named = {at: (self.sources[at].call, self.sources[at].line) for at in {*slices["source"]}}
        for start, end, busy, track, source, count in slices.tolist():
            if track not in tracks:
                tracks[track] = Track(self.cores[track // LANES][1], self.pipes[track], [])
            tracks[track].slices.append(Slice(start, end - start, busy, *named[source], count))
        return [*tracks.values()]


def merged(slices: Records, most: int) -> Records:
    """At most so many on each track. The first half stay single, to show the kernel's rhythm."""
    if not len(slices):
        return slices
    slices = slices.take(np.lexsort((slices["start"], slices["track"])))
    counts = np.bincount(slices["track"])
    place = np.arange(len(slices)) - (counts.cumsum() - counts)[slices["track"]]
    single, rest = most // 2, np.maximum(counts, most)[slices["track"]] - most // 2
    group = np.where(place < single, place, single + (place - single) * (most - single) // rest)
    firsts = np.flatnonzero((place == 0) | (group != np.roll(group, 1)))

    joined = slices.take(firsts)
    joined["end"] = np.maximum.reduceat(slices["end"], firsts)
    for name in ("busy", "count"):
        joined[name] = np.add.reduceat(slices[name], firsts)
    each = (slices["busy"] / slices["count"]).astype(np.float32).view(np.int32)  # sorts as it does
    joined["source"] = (
        np.maximum.reduceat(each.astype(int) << 32 | slices["source"], firsts) % 2**32
    )
    # A Matmul's slices are spread evenly over its time, so the kernel's own may reach into them.
    is_followed = joined["track"][:-1] == joined["track"][1:]
    limit = np.where(is_followed, joined["start"][1:], np.inf)
    joined["end"][:-1] = np.minimum(joined["end"][:-1], limit)
    return joined


def _expanded(runs: Records, most: int) -> Records:
    """A slice on each of the cube's pipes for each tile, or for several if there are too many."""
    if not len(runs):
        return np.zeros(0, SLICE)
    totals = np.bincount(runs["unit"], runs["count"])[runs["unit"]]
    pieces = np.maximum(runs["count"] * np.minimum(most / totals, 1.0), 1).astype(int)
    run, number = runs.repeat(pieces), pieces.repeat(pieces)
    place = np.arange(len(run)) - (pieces.cumsum() - pieces).repeat(pieces)
    first, end = (run["count"].astype(int) * at // number for at in (place, place + 1))
    per_tile = (run["end"] - run["start"]) / run["count"]

    slices = np.zeros((len(TILE_LANES), len(run)), SLICE)
    slices["source"], slices["count"] = run["source"], end - first
    for own, lane, part in zip(slices, TILE_LANES, run["parts"].T, strict=True):
        own["track"], own["busy"] = run["unit"] * LANES + lane, (end - first) * per_tile * part
        own["start"] = run["start"] + first * per_tile - run["fill"] * (lane == MTE2)
        if lane == FIXPIPE:  # results trail the cube, as loads lead it
            own["start"] = run["start"] + end * per_tile + run["drain"] - own["busy"]
        own["end"] = own["start"] + own["busy"]
    return slices[slices["busy"] > 0]
