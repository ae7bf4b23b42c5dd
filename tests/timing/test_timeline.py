"""Timelines, against the published rates and against what a change to a kernel does on a chip."""

import inspect
import itertools
import json
import re

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit.ascendc import HardEvent
from ascend_jit.machine import log
from ascend_jit.timing.timeline import tracks
from kernels import low_level, two_stage
from tests.support import (
    FLOAT,
    TO_UB,
    WORKSPACE,
    barrier,
    hand_tiling,
    ignoring,
    queue_of,
    raises,
    run_body,
    run_vector,
    tensor,
    whole_product,
    with_inputs,
)

MHZ = 1850
VEC, MTE2, MTE3 = (f"aiv_{pipe}_time(us)" for pipe in ("vec", "mte2", "mte3"))


def timed(launch, *arguments, cache="cold", **options):
    with ignoring("unwritten-output", "unread-input"), aj.profile(cache=cache) as seen:
        launch(*arguments, **options)
    return seen.estimate


def in_ub(address, count=8192, dtype=ac.half):
    return ac.LocalTensor(dtype, ac.TPosition.VECCALC, address, count)


def line_with(mark):
    lines = inspect.getsource(inspect.getmodule(line_with)).splitlines()
    (number,) = (n for n, text in enumerate(lines, 1) if text.endswith(f"# {mark}"))
    return f"test_timeline.py:{number}"


def vector_cycles(call, dtype=ac.half, places=(0x20000, 0, 0x10100), count=4096):
    """What `call(dst, x, y, count)` takes for that many more elements."""

    def cycles(count):
        def body():
            tensors = [in_ub(place, 2 * 4096, dtype) for place in places]
            for each in tensors[1:]:
                ac.Duplicate(each, 1, 2 * 4096)
            barrier()
            call(*tensors, count)

        return timed(run_vector, body).figures[VEC] * MHZ

    return cycles(2 * count) - cycles(count)


@pytest.mark.parametrize(
    ("call", "dtype", "per_cycle"),
    [
        (ac.Add, ac.half, 128),
        (ac.Mul, ac.float32, 64),
        (ac.Div, ac.half, 32),
        (lambda z, x, _, n: ac.Exp(z, x, n), ac.float32, 32),
        (lambda z, x, _, n: ac.LeakyRelu(z, x, 0.1, n), ac.float32, 64),
        (lambda z, x, _, n: ac.Silu(z, x, n), ac.float32, 64 / 8),  # Muls, Exp, Adds, a Div's two
    ],
)
def test_vector_calls_run_at_the_published_rates(call, dtype, per_cycle):
    assert vector_cycles(call, dtype) == pytest.approx(4096 / per_cycle, rel=1e-3)


def test_a_repeat_costs_the_same_however_few_lanes_it_has():
    def masked(z, x, y, count):
        ac.Add(z, x, y, 1, count // 128, ac.BinaryRepeatParams(1, 1, 1, 8, 8, 8))

    assert vector_cycles(masked) == pytest.approx(32, rel=1e-3)


def test_operands_in_one_group_of_banks_take_turns():
    def strided(stride):
        params = ac.UnaryRepeatParams(stride, 1, 1, 8)
        return lambda z, x, _, count: ac.Adds(z, x, 1, 128, count // 512, params)

    assert vector_cycles(ac.Add, places=(0x20000, 0, 0x10000)) == pytest.approx(64, rel=1e-3)
    assert vector_cycles(strided(16)) == pytest.approx(8 * 8, rel=1e-3)
    assert vector_cycles(strided(17)) == pytest.approx(8, rel=1e-3)


@pytest.mark.parametrize(
    ("dtype", "is_hf32", "depth"),
    [(ac.int8, False, 32), (ac.half, False, 16), (ac.float32, True, 8), (ac.float32, False, 4)],
)
def test_the_cube_runs_at_the_published_rates(dtype, is_hf32, depth):
    def mac_cycles(k):
        def body(source):
            a, b = (ac.LocalTensor(dtype, name, 0, 64 * 128) for name in ("A2", "B2"))
            for l0 in (a, b):
                ac.LoadData(l0, source, ac.LoadData2DParams(0, dtype.bytes_in(64 * 128) // 512, 1))
            barrier()
            ac.SetHF32Mode(is_hf32)
            sums = ac.LocalTensor(ac.int32 if dtype is ac.int8 else ac.float32, "CO1", 0, 64 * 64)
            ac.Mmad(sums, a, b, ac.MmadParams(64, 64, k, cmatrixInitVal=True))
            ac.SetHF32Mode(False)

        source = np.ones(64 * 128, dtype.dtype)
        return timed(run_vector, body, source, kernel_type="KERNEL_TYPE_AIC_ONLY").pipes.mac * MHZ

    assert mac_cycles(128) - mac_cycles(64) == pytest.approx(4 * 4 * 64 / depth, rel=1e-3)


def stream(buffers, passes, hint=None):
    """A kernel that takes tiles of 16 KiB through a pair of queues."""

    def body(x, y):
        pipe, inbox, outbox = ac.TPipe(), ac.TQue("VECIN", 1), ac.TQue("VECOUT", 1)
        for queue in (inbox, outbox):
            pipe.InitBuffer(queue, buffers, 16384)
        if hint is not None:
            x.SetL2CacheHint(hint)
        for start in range(0, 32 * 8192, 8192):
            tile = inbox.AllocTensor(ac.half)  # room
            ac.DataCopy(tile, x[start % 16384], 8192)  # load
            inbox.EnQue(tile)
            tile, result = inbox.DeQue(ac.half), outbox.AllocTensor(ac.half)  # arrival
            for _ in range(passes):
                ac.Exp(result, tile, 8192)  # work
            inbox.FreeTensor(tile)
            outbox.EnQue(result)
            ac.DataCopy(y[start], result := outbox.DeQue(ac.half), 8192)
            outbox.FreeTensor(result)

    return body, np.zeros(16384, np.float16), np.zeros(32 * 8192, np.float16)


def test_a_double_buffer_hides_the_copies_behind_the_vector_unit():
    single, double = (timed(run_vector, *stream(buffers, 3)) for buffers in (1, 2))
    assert single.figures[VEC] == pytest.approx(double.figures[VEC])
    assert single.aicore_us == pytest.approx(single.figures[VEC] + single.figures[MTE2], rel=0.08)
    assert double.aicore_us == pytest.approx(double.figures[VEC], rel=0.1)
    assert (double.bottleneck, double.problem, double.pipes.mac) == ("vector", None, 0)


def test_a_stall_names_the_call_its_cause_and_the_wait_between_them():
    single, double = (timed(run_vector, *stream(buffers, 3)) for buffers in (1, 2))
    stall = next(stall for stall in single.stalls if stall.pipe == "the vector unit")
    assert re.fullmatch(
        rf"The vector unit idles [0-9.]+ us before Exp \({line_with('work')}\), waiting for "
        rf"DataCopy \({line_with('load')}\) on the vector core's MTE2, at DeQue "
        rf"\({line_with('arrival')}\)\.",
        str(stall),
    )
    assert stall.total_us == pytest.approx(single.figures[MTE2], rel=0.1)
    assert str(stall) in str(single)
    assert sum(s.total_us for s in double.stalls if s.pipe == stall.pipe) < stall.total_us / 10
    lengths = [stall.total_us for stall in single.stalls]
    assert lengths == sorted(lengths, reverse=True)


def test_l2_keeps_what_was_read_unless_a_hint_passes_it_by():
    def read(hint=None, cache="cold"):
        return timed(run_vector, *stream(2, 1, hint), cache=cache).traffic.hbm_read

    assert (read(), read(cache="warm")) == (32768, 0)
    assert read(ac.CacheMode.CACHE_MODE_DISABLE) == 32 * 16384
    assert read(ac.CacheMode.CACHE_MODE_NORMAL) == 32768


def test_cores_share_hbm():
    def body(x):
        for start in range(0, 2**20, 2**15):
            ac.DataCopy(in_ub(0, 2**15), x[ac.GetBlockIdx() * 2**20 + start], 2**15)
            ac.PipeBarrier(ac.PIPE_MTE2)

    x = np.zeros(48 * 2**20, np.float16)
    one, every = (timed(run_vector, body, x, blocks=blocks).figures[MTE2] for blocks in (1, 48))
    assert 0.85 * 1.6e6 < x.nbytes / every < 1.6e6  # bytes a microsecond
    assert every > 2 * one


def test_the_compilers_flag_holds_the_scalar_unit_only_for_its_own_data():
    def kernel(reads_result):
        def body(x):
            result, other = in_ub(0), in_ub(2**15)
            other.SetValue(0, 1)
            for _ in range(100):
                ac.Duplicate(result, 1, 8192)
            (result if reads_result else other).GetValue(0)
            for _ in range(12):
                ac.DataCopy(in_ub(2**16), x, 8192)
                ac.PipeBarrier(ac.PIPE_MTE2)

        return timed(run_vector, body, np.zeros(8192, np.float16))

    held, free = kernel(True), kernel(False)
    assert held.total_us - free.total_us > 0.8 * min(free.figures[VEC], free.figures[MTE2])


def test_a_barrier_makes_every_core_wait_for_the_slowest():
    def kernel(has_barrier):
        def body():
            for phase in (0, 1):
                for _ in range(500 * (ac.GetBlockIdx() == phase)):
                    ac.Duplicate(in_ub(0), 1, 8192)
                if has_barrier:
                    ac.SyncAll()

        return timed(run_vector, body, blocks=2, kernel_type="KERNEL_TYPE_MIX_AIV_1_0")

    free, held = kernel(False), kernel(True)
    assert held.total_us - free.total_us == pytest.approx(free.figures[VEC], rel=0.05)
    assert (free.bottleneck, held.bottleneck) == ("vector", "waits")


def test_blocks_beyond_the_chips_cores_wait_their_turn():
    def body():
        for _ in range(20):
            ac.Duplicate(in_ub(0), 1, 8192)

    full, twice = (timed(run_vector, body, blocks=blocks) for blocks in (48, 96))
    assert twice.total_us - full.total_us == pytest.approx(full.figures[VEC], rel=0.01)
    assert (len(twice.cores), twice.figures["Block Dim"]) == (48, 96)
    assert not full.notes and "48 of the 96 blocks" in twice.notes[0]


TILING = hand_tiling(512, 200, 512, base=(64, 128, 64), depthA1=2, depthB1=2)
ARRAYS = np.ones((512, 512), np.float16), np.ones((512, 200), np.float16)


def product(body, **options):
    return timed(run_body, body, TILING, *ARRAYS, np.zeros((512, 200), np.float32), **options)


def test_a_products_tiles_add_up_to_the_closed_form():
    def tile_by_tile(mm, a, b, c):
        with_inputs(mm, a, b)
        while mm.Iterate():
            mm.GetTensorC(c)
        mm.End()

    closed = aj.estimate(aj.Problem(512, 200, 512), TILING, "norm")
    for timeline in (product(whole_product), product(tile_by_tile)):
        assert timeline.total_us == pytest.approx(closed.total_us)
        assert (timeline.pipes, timeline.traffic) == (pytest.approx(closed.pipes), closed.traffic)
        assert (timeline.bottleneck, timeline.error) == (closed.bottleneck, closed.error)
        drawn = {track.pipe: track.slices for track in timeline.tracks()}
        assert [len(slices) for slices in drawn.values()] == [16] * 4
        for pipe, busy in (("Cube", closed.pipes.mac), ("MTE1", closed.pipes.mte1)):
            assert sum(each.busy_us for each in drawn[pipe]) == pytest.approx(busy)
        assert drawn["Fixpipe"][-1].start_us < closed.aicore_us


def epilogue(passes, sync=True):
    def body(mm, a, b, c):
        tile = queue_of("VECIN", 64 * 128 * 4).AllocTensor(ac.float32)
        with_inputs(mm, a, b).SetWorkspace(tensor(ac.GetUserWorkspace(None), ac.float32))
        while mm.Iterate(sync=sync):
            mm.GetTensorC(tile, enSequentialWrite=True, sync=sync)
            for _ in range(passes):
                ac.Muls(tile, tile, 1, 64 * 72)
            barrier()
        mm.End()

    return product(body, types=TO_UB, cube_only=False)


def test_vector_passes_count_unless_the_cube_hides_them():
    none, one, many = (epilogue(passes) for passes in (0, 1, 200))
    assert none.total_us < one.total_us < many.total_us
    assert many.total_us - none.total_us == pytest.approx(many.figures[VEC], rel=0.05)
    assert many.bottleneck == "vector"
    hidden = epilogue(20, sync=False)
    assert hidden.total_us - epilogue(0, sync=False).total_us < hidden.figures[VEC] / 4
    assert hidden.total_us < none.total_us


@pytest.mark.parametrize("passes", [0, 40])
def test_a_deeper_pipeline_overlaps_the_cube_and_the_vector_core(passes):
    def kernel(depth):
        @ac.kernel(cube_only=True, kernel_type="KERNEL_TYPE_MIX_AIC_1_1")
        def staged(a, b, workspace):
            slots = tensor(workspace, ac.float32)
            if ac.ASCEND_IS_AIC():
                types = TO_UB[0], TO_UB[1], ac.MatmulType("GM", "ND", ac.float32)
                mm = ac.Matmul(*types)
                ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, TILING)
                with_inputs(mm, tensor(a, ac.half), tensor(b, ac.half))
                for turn in range(16 + depth):
                    if turn >= depth:
                        ac.CrossCoreWaitFlag(1)
                    if turn < 16 and mm.Iterate():
                        mm.GetTensorC(slots[turn % depth * 8192], 0, True)
                        ac.CrossCoreSetFlag(0, modeId=2, pipe=ac.PIPE_FIX)
                mm.End()
                return
            for turn in range(16):
                ac.CrossCoreWaitFlag(0)
                ac.DataCopy(tile := in_ub(0, 4608, ac.float32), slots[turn % depth * 8192], 4608)
                barrier()
                for _ in range(passes):
                    ac.Muls(tile, tile, 1, 4608)
                barrier()
                ac.CrossCoreSetFlag(1, modeId=2, pipe=ac.PIPE_MTE2)

        return timed(staged[1], *ARRAYS, WORKSPACE)

    shallow, deep = kernel(1), kernel(4)
    vector = deep.figures[VEC] + deep.figures[MTE2]
    assert shallow.total_us - deep.total_us > 0.9 * vector
    assert deep.total_us < product(whole_product).total_us + 3 + vector / 8


def test_a_double_buffer_hides_the_loads_of_a_matmuls_operands_in_l1():
    def kernel(depth):
        def body(mm, a, b, c):
            queues = [ac.TQue(position, depth) for position in ("A1", "B1")]
            for queue in queues:
                ac.GetTPipePtr().InitBuffer(queue, depth, 128 * 256 * 2)
            for turn in range(16 + depth - 1):
                for queue, source in zip(queues, (a, b), strict=True) if turn < 16 else ():
                    ac.DataCopy(tile := queue.AllocTensor(ac.half), source[turn * 2**15], 2**15)
                    queue.EnQue(tile)
                if turn >= depth - 1:
                    tiles = [queue.DeQue(ac.half) for queue in queues]
                    with_inputs(mm, *tiles).IterateAll(c[(turn - depth + 1) * 128 * 128])
                    for queue, tile in zip(queues, tiles, strict=True):
                        queue.FreeTensor(tile)
            mm.End()

        in_l1, tiling = (
            ac.MatmulType("TSCM", "NZ", ac.half),
            hand_tiling(128, 128, 256, None, (128, 128, 64)),
        )
        arrays = *[np.ones(2**19, np.float16)] * 2, np.zeros(16 * 128 * 128, np.float32)
        return timed(run_body, body, tiling, *arrays, types=(in_l1, in_l1, FLOAT))

    single, double = kernel(1), kernel(2)
    assert single.total_us - double.total_us > 0.6 * min(double.pipes.mte2, double.pipes.mac)
    assert next(s for s in single.stalls if s.pipe == "the cube").cause.call == "DataCopy"


def test_atomic_stores_cost_more_than_plain_ones():
    def adding(mm, a, b, c):
        with_inputs(mm, a, b).IterateAll(c, 1)
        mm.End()

    arrays = np.ones((512, 16), np.float16), ARRAYS[1][:16], np.zeros((512, 200), np.float32)
    tiling = hand_tiling(512, 200, 16, base=(128, 208, 16))
    plain, atomic = (timed(run_body, body, tiling, *arrays) for body in (whole_product, adding))
    assert atomic.total_us > 1.3 * plain.total_us


def test_an_input_that_the_launch_has_written_is_found_in_l2():
    def body(mm, a, b, c):
        ac.InitGlobalMemory(a, 512 * 512, 1)
        barrier()
        whole_product(mm, a, b, c)

    assert product(body, cube_only=False).traffic.hbm_read == ARRAYS[1].nbytes


def test_a_warm_l2_holds_the_part_of_a_huge_array_that_is_read():
    huge = np.zeros(2**28, np.float16)
    seen = timed(run_vector, lambda x: ac.DataCopy(in_ub(0), x, 8192), huge, cache="warm")
    assert seen.traffic.hbm_read == 0


def test_a_second_stage_starts_after_the_barrier():
    arrays = (np.ones(shape, np.float16) for shape in ((24, 96), (96, 500), (500, 200)))
    cube = next(t for t in timed(two_stage.launch, *arrays).tracks() if t.pipe == "Cube").slices
    first, second = cube[:2], cube[2:]
    assert len(first) == len(second) and second[0].start_us > first[-1].start_us + 1


@pytest.fixture(scope="module")
def operands():
    return np.ones((256, 1024), np.float16), np.ones((1024, 512), np.float16)


def test_a_low_level_kernel_is_close_to_the_closed_form_of_its_schedule(operands):
    seen, problem = timed(low_level.launch, *operands), aj.Problem(256, 512, 1024)
    fields = {"depthA1": 8, "depthB1": 8, "stepKa": 4, "stepKb": 4}
    tiling = hand_tiling(256, 512, 1024, (128, 256, 1024), (128, 256, 64), **fields)
    closed = aj.estimate(problem, tiling, "basic_api")
    working_us = [each.total_us - each.cores[0].setup_us for each in (seen, closed)]
    assert working_us[0] == pytest.approx(working_us[1], rel=0.2)
    assert seen.traffic.gm_to_l1 == closed.traffic.gm_to_l1
    assert seen.traffic[3:7] == closed.traffic[3:7]
    assert seen.cores[0].setup_us < aj.estimate(problem, tiling).cores[0].setup_us
    assert seen.cube_bound_us == pytest.approx(closed.cube_bound_us)


def test_one_buffer_in_l0_makes_the_cube_wait_for_each_load(operands, monkeypatch):
    double, hand_over = timed(low_level.launch, *operands), low_level.hand_over
    load = low_level.load

    def after_the_cube(*arguments, is_b):
        if not is_b:
            hand_over(HardEvent.M_MTE1, 2)
        load(*arguments, is_b=is_b)

    monkeypatch.setattr(low_level, "load", after_the_cube)
    single = timed(low_level.launch, *operands)
    assert single.total_us - double.total_us > 0.5 * double.pipes.mte1


def test_the_times_do_not_depend_on_when_the_log_is_drained(operands, monkeypatch):
    whole = timed(low_level.launch, *operands)
    monkeypatch.setattr(log, "MAX_ROWS", 37)
    assert timed(low_level.launch, *operands).figures == whole.figures


def test_a_trace_has_each_operations_line_and_merges_a_long_track(tmp_path):
    timeline = timed(run_vector, *stream(2, 100))
    timeline.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    loads, work = ([e for e in events if e["name"] == name] for name in ("DataCopy", "Exp"))
    assert sum(each["args"]["line"].endswith(line_with("load")) for each in loads) == 32
    assert len(work) == tracks.MOST_SLICES
    assert sum(each["args"].get("count", 1) for each in work) == 3200
    busy = sum(each["args"].get("busy_us", each["dur"]) for each in work)
    assert busy == pytest.approx(timeline.figures[VEC], rel=0.01)
    assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in itertools.pairwise(work))
    with raises("bad-argument", "block 1"):
        timeline.tracks(block=1)


def test_ranks_that_run_together_count_once_and_wait_for_their_links():
    x1, x2 = ([np.ones(shape, np.float16)] * 4 for shape in ((1024, 256), (256, 1024)))
    with aj.profile() as seen:
        aj.matmul_all_reduce(x1, x2)
    overlap = aj.timing.Overlap("matmul_all_reduce", 4)
    closed = aj.estimate(aj.Problem(1024, 1024, 256, out_dtype="float16"), overlap=overlap)
    assert (len(seen.launches), seen.estimate.bottleneck) == (4, "communication")
    assert seen.total_us == seen.estimate.total_us == pytest.approx(closed.total_us, rel=0.2)


def test_a_profile_follows_the_chip_of_its_launch():
    @ac.kernel(kernel_type="KERNEL_TYPE_AIV_ONLY")
    def filling():
        ac.Duplicate(in_ub(0), 1, 8192)

    fast, slow = (timed(filling[1], soc=soc) for soc in ("910B1", "910B4"))
    assert slow.figures[VEC] / fast.figures[VEC] == pytest.approx(1850 / 1500)
