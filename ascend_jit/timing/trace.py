"""A prediction in Chrome's trace format: a process per core, a thread per pipe.

A timeline has its operations. An estimate has no events, so it shows its steady state: each tile
takes its part of a core's time, and within that each pipe is busy for its own part.
"""

import itertools
import json
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from ascend_jit.base.integers import ceil_div
from ascend_jit.files.text import write_bytes
from ascend_jit.schedule.walk import tile_at
from ascend_jit.timing.result import CoreTime, Estimate, Shares, Turn
from ascend_jit.timing.timeline.result import Timeline
from ascend_jit.timing.timeline.tracks import MOST_SLICES

MAX_SLICES = 96  # of a pipe on one core; beyond this, a slice stands for a run of tiles
_TRACKS = {
    "scalar": "Scalar",
    "mte2": "MTE2: GM to L1",
    "mte1": "MTE1: L1 to L0",
    "mac": "Cube",
    "fixpipe": "Fixpipe: L0C to GM",
    "vector": "Vector cores",
}
_THREADS = {pipe: number for number, pipe in enumerate(_TRACKS, 1)}
_LINKS = 1000  # the process of an MC2 operator's communication
_TRACE_VERSION = 1
_SHARED_SLICES = 30_000  # among a timeline's tracks, but for the slowest block's

Event = dict[str, Any]


class _Run(NamedTuple):
    name: str
    tiles: int
    work: float  # multiply-adds


def save_trace(estimate: Estimate, path: str | os.PathLike[str]) -> None:
    p = estimate.problem
    what = f"{p.m}x{p.n}x{p.k} {p.dtype} on {p.soc}"
    write_bytes(path, _encoded(what, estimate.total_us, _events(estimate)))


def trace_of(timeline: Timeline) -> bytes:
    return _encoded(timeline.kernel, timeline.total_us, _operations(timeline))


def _encoded(what: str, total_us: float, events: Iterator[Event]) -> bytes:
    trace = {
        "displayTimeUnit": "ns",
        "otherData": {
            "version": _TRACE_VERSION,
            "description": f"Predicted by ascend-jit: {what}",
            "total_us": total_us,
        },
        "traceEvents": list(events),
    }
    return json.dumps(trace, separators=(",", ":")).encode()


def _operations(timeline: Timeline) -> Iterator[Event]:
    """The slowest block comes first, and in the most detail."""
    others = [block for block in timeline.blocks if block != timeline.slowest_block]
    tracks = timeline.tracks(MOST_SLICES)
    most = _SHARED_SLICES // max(len(others) * len(tracks), 1)
    tracks += timeline.activity.tracks(min(most, MOST_SLICES), others)
    for process, (core, own) in enumerate(itertools.groupby(tracks, lambda track: track.core), 1):
        threads = dict(enumerate(own, 1))
        names = {thread: track.pipe for thread, track in threads.items()}
        yield from _names(process, f"{core} (predicted)", names)
        for thread, track in threads.items():
            for start, length, busy, call, line, count in track.slices:
                more: dict[str, Any] = {"line": line} if line else {}
                if count > 1:
                    more |= {"count": count, "busy_us": round(busy, 3)}
                yield _slice(process, thread, call, start, length, **more)


def _events(estimate: Estimate) -> Iterator[Event]:
    for core in estimate.cores:
        process = core.index + 1  # viewers keep 0 for themselves
        tracks = {
            _THREADS[p]: name for p, name in _TRACKS.items() if p != "vector" or core.vector_us
        }
        yield from _names(process, f"Core {core.index:02} (predicted)", tracks)
        yield _slice(process, _THREADS["scalar"], "set-up", 0.0, core.setup_us)
        if estimate.turns:
            yield from _turn_slices(core, estimate.turns)
        else:
            yield from _tile_slices(core)
    if estimate.turns:
        yield from _names(_LINKS, "Links (predicted)", {1: "HCCL"})
        for number, turn in enumerate(estimate.turns):
            if turn.communication_us:
                span = turn.communication_start_us, turn.communication_us
                yield _slice(_LINKS, 1, f"turn {number}", *span, rows=turn.rows)


def _names(process: int, name: str, tracks: dict[int, str]) -> Iterator[Event]:
    about = {"ph": "M", "pid": process}
    yield about | {"name": "process_name", "args": {"name": name}}
    yield about | {"name": "process_sort_index", "args": {"sort_index": process}}
    for thread, title in tracks.items():
        yield about | {"name": "thread_name", "tid": _tid(process, thread), "args": {"name": title}}


def _tid(process: int, thread: int) -> int:
    return 10_000 + 10 * process + thread  # Perfetto takes a thread's id to be global


def _slice(process: int, thread: int, name: str, start: float, length: float, **more: Any) -> Event:
    # Whole nanoseconds, cut short by one, so that neighbours never overlap after rounding.
    first, last = round(start * 1000), round((start + length) * 1000)
    times = {"ts": first / 1000, "dur": max(last - first - 1, 0) / 1000}
    event = {"ph": "X", "pid": process, "tid": _tid(process, thread), "name": name} | times
    return event | {"args": more} if more else event


def _busy(core: CoreTime) -> dict[str, float]:
    """Each track's time after the set-up, without the fixpipe's waiting."""
    busy = core.pipes._asdict() | {"vector": core.vector_us}
    busy["scalar"] = max(busy["scalar"] - core.setup_us, 0.0)
    busy["fixpipe"] -= core.fixpipe_wait_us
    return {pipe: time for pipe, time in busy.items() if time > 0}


def _tile_slices(core: CoreTime) -> Iterator[Event]:
    runs = [run for shares in core.shares for run in _runs(shares, core.tiles)]
    work, process = sum(run.work for run in runs), core.index + 1
    begin, end = core.setup_us, core.total_us
    for pipe, busy in _busy(core).items():
        # Loads lead the cube by the fill, and results trail it by the drain.
        first = begin + core.fill_us * (pipe not in ("scalar", "mte2"))
        last = end - core.drain_us * (pipe not in ("fixpipe", "vector"))
        if busy > last - first:
            first = max(last - busy, begin)
            last = min(first + busy, end)
        start = first
        for run in runs:
            window = (last - first) * run.work / work
            length = min(busy * run.work / work, window)
            delay = window - length if pipe in ("fixpipe", "vector") else 0.0
            yield _slice(process, _THREADS[pipe], run.name, start + delay, length, tiles=run.tiles)
            start += window


def _runs(shares: Shares, core_tiles: int) -> Iterator[_Run]:
    """The tiles of some shares in walk order, joined into runs if the core has many."""
    s = shares
    rows, columns = ceil_div(s.m, s.base_m), ceil_div(s.n, s.base_n)
    count, length = s.number * rows * columns, ceil_div(max(core_tiles, 1), MAX_SLICES)
    for first in range(0, count, length):
        share, step = divmod(first, rows * columns)
        i, j = tile_at(step, rows, columns, s.order, s.group)
        tiles = min(length, count - first)
        name = f"tile {i},{j}" if rows * columns > 1 else f"{s.m}x{s.n} share {share}"
        area = s.m * s.n / (rows * columns) * tiles
        if length == 1:
            area = min(s.base_m, s.m - i * s.base_m) * min(s.base_n, s.n - j * s.base_n)
        yield _Run(name if tiles == 1 else f"{tiles} tiles from {name}", tiles, area * s.k)


def _turn_slices(core: CoreTime, turns: tuple[Turn, ...]) -> Iterator[Event]:
    computing = sum(turn.compute_us for turn in turns)
    for pipe, busy in _busy(core).items():
        for number, turn in enumerate(turns):
            span = turn.compute_start_us, turn.compute_us * min(busy / computing, 1.0)
            yield _slice(core.index + 1, _THREADS[pipe], f"turn {number}", *span, rows=turn.rows)
