import json
from collections import defaultdict
from itertools import pairwise

import pytest

import ascend_jit as aj
from ascend_jit.timing import Overlap
from tests.support import hand_tiling

CUBE = aj.Problem(8192, 8192, 8192, trans_b=True)
SMALL = aj.Problem(300, 700, 200)


def tracks_of(estimate, path):
    estimate.save_trace(path)
    events = json.loads(path.read_text())["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    tracks = defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            tracks[event["pid"] - 1, names[event["tid"]]].append(event)
    return tracks


@pytest.mark.parametrize(
    ("problem", "cores", "extras"),
    [(CUBE, 24, ""), (CUBE, 1, "unit_flag"), (SMALL, 48, "vector_epilogue;vector_nd2nz")],
)
def test_each_pipes_slices_add_up_and_never_overlap(tmp_path, problem, cores, extras):
    e = aj.estimate(problem, aj.make_tiling(problem, cores), options=extras)
    tracks = tracks_of(e, tmp_path / "trace.json")
    assert (tmp_path / "trace.json").stat().st_size < 2 * 2**20
    for core in e.cores:
        for name, busy in (("Cube", core.pipes.mac), ("MTE2: GM to L1", core.pipes.mte2)):
            slices = tracks[core.index, name]
            assert sum(s["dur"] for s in slices) == pytest.approx(busy, rel=1e-3, abs=0.01)
            assert sum(s["args"]["tiles"] for s in slices) == core.tiles
    for slices in tracks.values():
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in pairwise(slices))
        assert slices[-1]["ts"] + slices[-1]["dur"] <= e.total_us


def test_tiles_come_in_the_order_of_the_walk(tmp_path):
    e = aj.estimate(SMALL, hand_tiling(300, 700, 200, base=(160, 256, 64), stepN=2), "norm")
    names = [s["name"] for s in tracks_of(e, tmp_path / "trace.json")[0, "Cube"]]
    assert names == [f"tile {at}" for at in ("0,0", "0,1", "1,0", "1,1", "0,2", "1,2")]


def test_an_mc2_operator_shows_its_links(tmp_path):
    e = aj.estimate(CUBE, overlap=Overlap("matmul_all_reduce", cut=4))
    (links,) = (s for (_, name), s in tracks_of(e, tmp_path / "t.json").items() if name == "HCCL")
    starts = [turn.communication_start_us for turn in e.turns]
    assert [s["ts"] for s in links] == pytest.approx(starts, abs=0.001)
