"""Races between the pipes of a core, and flags between cores that come from the wrong pipe."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests.diagnoses.twins import MIX, PRODUCT, TILING, A, B, twins
from tests.support import HALF, TO_UB, local, queue_of, run_body, tensor, warns, with_inputs

E = ac.HardEvent
VALUES = np.arange(128, dtype=np.float32)


def race(*fragments):
    return twins("pipe-race", *fragments, is_warning=True)


def sync(event, is_dropped=False):
    if not is_dropped:
        ac.SetFlag(7, event=event)
        ac.WaitFlag(7, event=event)


def barrier(pipe, is_dropped=False):
    if not is_dropped:
        ac.PipeBarrier(pipe)


def scratch(count=128, dtype=ac.float32, position="VECCALC"):
    buffer = ac.TBuf(position)
    ac.GetTPipePtr().InitBuffer(buffer, dtype.bytes_in(count))
    return buffer.Get(dtype)


def run(body, blocks=1, kernel_type="KERNEL_TYPE_MIX_AIV_1_0", **options):
    """Launch `body(x, y)` on VALUES, and return y."""

    @ac.kernel(kernel_type=kernel_type, **options)
    def launched(x, y):
        body(tensor(x, ac.float32), tensor(y, ac.float32))

    launched[blocks](VALUES, y := np.zeros(128, np.float32))
    return y


# On a vector core


@race("Adds on PIPE_V reads", "DataCopy on PIPE_MTE2", "Put EnQue and DeQue between")
def test_a_read_after_a_write(wrong):
    def body(x, y):
        queue = queue_of("VECIN", 512)
        tile = queue.AllocTensor(ac.float32)
        ac.DataCopy(tile, x, 128)
        if not wrong:
            queue.EnQue(tile)
            tile = queue.DeQue(ac.float32)
        ac.Adds(tile, tile, 1, 128)
        sync(E.V_MTE3)
        ac.DataCopy(y, tile, 128)

    assert (run(body) == VALUES + 1).all()


@race("this write after that read", "byte 0 of `TBuf<VECCALC>`", "SetFlag<HardEvent::MTE3_MTE2>")
def test_a_write_after_a_read(wrong):
    def body(x, y):
        tile = scratch()
        for start in (0, 64):
            ac.DataCopy(tile, x[start], 64)
            sync(E.MTE2_MTE3)
            ac.DataCopy(y[start], tile, 64)
            sync(E.MTE3_MTE2, wrong)

    assert (run(body) == VALUES).all()


@race("this write after that write", "element 56 of `y`", "PipeBarrier<PIPE_MTE3>")
def test_copies_onto_each_other(wrong):
    def body(x, y):
        ac.DataCopy(tile := scratch(), x, 128)
        sync(E.MTE2_MTE3)
        ac.DataCopy(y, tile, 64)
        barrier(ac.PIPE_MTE3, wrong)
        ac.DataCopy(y[56], tile[56], 72)

    assert (run(body) == VALUES).all()


@race("DataCopy on PIPE_MTE2 reads element 0 of `y`", "SetFlag<HardEvent::MTE3_MTE2>")
def test_a_cores_own_round_trip_through_gm(wrong):
    def body(x, y):
        ac.DataCopy(tile := scratch(), x, 128)
        sync(E.MTE2_MTE3)
        ac.DataCopy(y, tile, 128)
        sync(E.MTE3_MTE2, wrong)
        ac.DataCopy(scratch(), y, 128)

    run(body)


@race("SetFlag<HardEvent::MTE2_MTE3>")
def test_flags_order_pipes_in_a_chain_but_only_in_its_order(wrong):
    def body(x, y):
        ac.DataCopy(tile := scratch(), x, 128)
        for event in (E.MTE2_V, E.V_MTE3)[:: -1 if wrong else 1]:
            sync(event)
        ac.DataCopy(y, tile, 128)

    run(body)


@race("Put FreeTensor and AllocTensor between")
def test_a_queues_buffer_that_is_filled_twice(wrong):
    def body(x, _):
        queue, total = queue_of("VECIN", 256), scratch()
        tile = queue.AllocTensor(ac.float32)
        for start in (0, 64):
            ac.DataCopy(tile, x[start], 64)
            queue.EnQue(tile)
            ac.Abs(total[start], queue.DeQue(ac.float32), 64)
            if not wrong:
                queue.FreeTensor(tile)
                tile = queue.AllocTensor(ac.float32)

    run(body)


@race("byte 32 of")
def test_only_shared_bytes_race(wrong):
    def body(x, _):
        tile = scratch()
        ac.DataCopy(tile, x, ac.DataCopyParams(4, 1, 0, 0 if wrong else 1))
        ac.Duplicate(tile[8], 0, 8)

    run(body)


@race("Between the two, put SetFlag<HardEvent::V_MTE2>")
def test_a_buffer_that_is_padded_first_must_not_be_freed(wrong):
    def body(x, _):
        ac.Duplicate(tile := queue_of("VECIN", 512).AllocTensor(ac.float32), 0, 128)
        sync(E.V_MTE2, wrong)
        ac.DataCopy(tile, x, 64)

    run(body)


@race("Abs on PIPE_V reads byte 640 of", "DataCopy on PIPE_MTE2")
def test_a_race_with_an_early_one_of_many_ranges(wrong):
    def body(x, _):
        tiles = scratch(16 * 600)
        ac.Duplicate(tiles, 0, 16 * 600)
        sync(E.V_MTE2)
        for start in range(0, 16 * 600, 16):
            ac.DataCopy(tiles[start], x, 8)
            if start == 16 * (9 if wrong else 10):
                sync(E.MTE2_V)
        ac.Abs(tiles[8 * 23], tiles[8 * 23], 8)  # between two of them
        ac.Abs(tiles[16 * 10], tiles[16 * 10], 8)

    run(body, blocks=2)


def chain_of_vector_calls(x, y, has_barrier=False):
    ac.DataCopy(tile := scratch(), x, 128)
    sync(E.MTE2_V)
    ac.Adds(tile, tile, 1, 128)
    barrier(ac.PIPE_V, not has_barrier)
    ac.Muls(tile, tile, 2, 128)


@race("Muls on PIPE_V", "PipeBarrier<PIPE_V>")
def test_vector_calls_without_the_compilers_barriers(wrong):
    run(chain_of_vector_calls)
    run(lambda x, y: chain_of_vector_calls(x, y, not wrong), auto_sync=False)


@race("GetValue on PIPE_S", "SetFlag<HardEvent::MTE2_S>")
def test_scalars_without_the_compilers_flags(wrong):
    def body(x, y):
        ac.DataCopy(tile := scratch(), x, 128)
        tile.GetValue(5)
        ac.DataCopy(y, tile, 128)  # the compiler's flag for GetValue has held this up too

    run(body, auto_sync=not wrong)


def test_a_high_level_call_does_not_race_with_itself():
    def body(x, y):
        ac.DataCopy(tile := scratch(), x, 128)
        sync(E.MTE2_V)
        ac.Gelu(result := scratch(), tile, scratch(4096, ac.uint8), 128)
        sync(E.V_MTE3)
        ac.DataCopy(y, result, 128)

    assert run(body, auto_sync=False)[-1] == 127


@race("SetFlag<HardEvent::V_MTE3>")
def test_reducesum_holds_the_scalar_unit_and_a_plain_reduction_does_not(wrong):
    def body(x, y):
        ac.DataCopy(tile := scratch(), x, 64)
        sync(E.MTE2_V)
        if wrong:
            ac.WholeReduceSum(total := scratch(), tile, 64, 1, 1, 1, 8)
        else:
            ac.ReduceSum(total := scratch(), tile, scratch(), 64)
        ac.DataCopyPad(y, total, ac.DataCopyExtParams(1, 4, 0, 0, 0))

    assert run(body)[0] == VALUES[:64].sum()


@race("Duplicate on PIPE_V", "DataCopy on PIPE_MTE3")
def test_a_pools_reset_waits_only_for_freed_buffers(wrong):
    def body(_, y):
        pipe, pool = ac.TPipe(), ac.TBufPool("VECCALC")
        for start in (0, 64):
            pipe.Reset()
            pipe.InitBufPool(pool, 256)
            pool.InitBuffer(queue := ac.TQue("VECOUT"), 1, 256)
            ac.Duplicate(tile := queue.AllocTensor(ac.float32), start, 64)
            queue.EnQue(tile)
            ac.DataCopy(y[start], queue.DeQue(ac.float32), 64)
            if not wrong:
                queue.FreeTensor(tile)
            pool.Reset()

    assert run(body)[-1] == 64


@pytest.mark.parametrize("has_pool", [False, True])
def test_a_reset_waits_for_a_queue_that_has_gone_out_of_scope(has_pool):
    def stage(owner, y, value):
        owner.InitBuffer(queue := ac.TQue("VECOUT"), 1, 256)
        ac.Duplicate(tile := queue.AllocTensor(ac.float32), value, 64)
        queue.EnQue(tile)
        ac.DataCopy(y[value], queue.DeQue(ac.float32), 64)
        queue.FreeTensor(tile)

    def body(_, y):
        pipe, pools = ac.TPipe(), [ac.TBufPool("VECCALC") for _ in range(2)]
        if has_pool:
            pipe.InitBufPool(pools[0], 256)
            pipe.InitBufPool(pools[1], 256, pools[0])
        for start, owner in zip((0, 64), pools if has_pool else [pipe] * 2, strict=True):
            stage(owner, y, start)
            owner.Reset()

    with aj.checks(strict=True):
        assert run(body)[-1] == 64


@twins("rows-overlap", "dstDStride of 16", is_warning=True)
def test_a_copy_whose_rows_overlap_does_not_race_with_itself(wrong):
    def body(x, y):
        ac.DataCopy(tile := scratch(), x, 128)
        sync(E.MTE2_MTE3)
        ac.DataCopy(y, tile, ac.Nz2NdParamsFull(1, 4, 32, 1, 4, 16 if wrong else 32, 1))

    run(body)


@twins("rows-overlap", "dstNdMatrixStride of 8", is_warning=True)
def test_a_copy_whose_matrices_overlap_does_not_race_with_itself(wrong):
    def body(_, y):
        ac.Duplicate(tile := scratch(512), 1, 512)
        sync(E.V_MTE3)
        ac.DataCopy(y, tile, ac.Nz2NdParamsFull(2, 4, 16, 1, 4, 32, 8 if wrong else 16))

    run(body)


# On a cube core


def multiply_twice(side, wrong, unit_flags=(0, 0, 0)):
    """Two Mmads into one sum, of `side` rows and columns, and a Fixpipe."""

    def body(_, y):
        a, b = (scratch(16 * side, ac.half, position) for position in ("A2", "B2"))
        for operand in (a, b):
            ac.InitConstValue(operand, ac.InitConstValueParams(1, side // 16, 0, 1))
        sync(E.MTE1_M)
        sums = scratch(side * side, position="CO1")
        for turn in range(2):
            params = ac.MmadParams(side, side, 16, unit_flags[turn], False, not turn)
            ac.Mmad(sums, a, b, params)
            barrier(ac.PIPE_M, wrong or side > 48)
        sync(E.M_FIX, any(unit_flags))
        params = ac.FixpipeParamsV220(side, side, side, side)
        params.unitFlag = unit_flags[2]
        ac.Fixpipe(y, sums, params)

    @ac.kernel(kernel_type="KERNEL_TYPE_AIC_ONLY")
    def launched(c):
        body(None, tensor(c, ac.float32))

    launched[1](c := np.zeros((side, side), np.float32))
    assert (c == 32).all()


@race("Mmad on PIPE_M", "PipeBarrier<PIPE_M>")
def test_only_small_mmads_need_a_barrier(wrong):
    multiply_twice(64, False)
    multiply_twice(48, wrong)


@race("Fixpipe on PIPE_FIX reads", "SetFlag<HardEvent::M_FIX>")
def test_unit_flags_order_the_sums_if_both_sides_have_them(wrong):
    multiply_twice(64, False, (2, 3, 0 if wrong else 3))


@race("IterateAll on PIPE_MTE2 reads", "SetFlag<HardEvent::FIX_MTE2>")
def test_a_product_of_a_cube_cores_own_result(wrong):
    def body(mm, a, b, middle, c):
        with_inputs(mm, a, b).IterateAll(middle)
        sync(E.FIX_MTE2, wrong)
        with_inputs(mm, middle, b).IterateAll(c)
        mm.End()

    results = np.zeros((32, 48), np.float16), np.zeros((32, 32), np.float16)
    run_body(body, TILING, A, B, *results, types=(HALF, HALF, HALF))


# Between a vector core and its cube core


@race("GetTensorC on PIPE_MTE2 writes", "Abs on PIPE_V")
def test_a_tile_that_arrives_while_the_last_is_in_use(wrong):
    def body(mm, a, b):
        tile, total = scratch(256), scratch(256)
        with_inputs(mm, a, b)
        while mm.Iterate():
            mm.GetTensorC(tile, 0, True)
            ac.Abs(total, tile, 256)
            sync(E.V_MTE3, wrong)  # the next request goes by PIPE_MTE3
        mm.End()

    run_body(body, TILING, A, B, types=TO_UB, **MIX)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_request_follows_copies_out_but_not_copies_in(is_async):
    def body(mm, a, b, staged, c, wrong):
        ac.DataCopy(tile := local(32 * 48, ac.half), a, 32 * 48)
        ac.DataCopy(scratch(), c, 128)
        sync(E.MTE2_MTE3)
        ac.DataCopy(staged, tile, 32 * 48)
        if wrong:
            ac.DataCopy(scratch(), c, 128)
        with_inputs(mm, staged, b).IterateAll(c, sync=not is_async, waitIterateAll=is_async)
        if is_async:
            mm.WaitIterateAll()
        mm.End()

    def launch(wrong):
        c = np.zeros((32, 32), np.float32)
        run_body(lambda *given: body(*given, wrong), TILING, A, B, 0 * A, c, **MIX)
        return c

    assert (launch(False) == PRODUCT).all()
    with warns("pipe-race") as caught:
        launch(True)
    assert "SetFlag<HardEvent::MTE2_MTE3>" in str(caught[0].message)


# Between cores


def hand_over(pipe, before=None):
    def body(x, y):
        own = 64 * ac.GetBlockIdx()
        ac.DataCopy(tile := scratch(), x[own], 64)
        sync(E.MTE2_MTE3)
        ac.DataCopy(y[own], tile, 64)
        sync(before, before is None)
        ac.CrossCoreSetFlag(3, modeId=0, pipe=pipe)
        ac.CrossCoreWaitFlag(3)
        ac.DataCopy(tile, y, 128)  # its own half, and its own tile, need the flag too

    run(body, blocks=2)


@race("PIPE_MTE3")
def test_a_cross_core_flag_covers_only_its_own_pipe(wrong):
    hand_over(ac.PIPE_V, before=E.MTE3_V)
    hand_over(ac.PIPE_V if wrong else ac.PIPE_MTE3)


@race("CrossCoreSetFlag (core 0", "waits only for PIPE_MTE2", "Set it on PIPE_MTE3")
def test_the_message_names_the_flag_of_the_other_core(wrong):
    def body(x, y):
        if ac.GetBlockIdx() == 0:
            ac.DataCopy(tile := scratch(), x, 128)
            sync(E.MTE2_MTE3)
            ac.DataCopy(y, tile, 128)
        ac.CrossCoreSetFlag(3, modeId=0, pipe=ac.PIPE_MTE2 if wrong else ac.PIPE_MTE3)
        ac.CrossCoreWaitFlag(3)
        if ac.GetBlockIdx() == 1:
            ac.DataCopy(scratch(), y, 128)

    run(body, blocks=2)


def test_a_racy_loop_is_judged_once_and_not_at_every_turn(monkeypatch):
    from ascend_jit.checking import CHECKS

    looks, judge = [], CHECKS.judge_order
    monkeypatch.setattr(CHECKS, "judge_order", lambda issue: looks.append(1) or judge(issue))

    def body(x, _):
        tile = scratch()
        for _ in range(3000):
            ac.DataCopy(tile, x, 128)
            ac.Abs(tile, tile, 128)

    with aj.checks(ignore="pipe-race"):
        run(body)
    assert 1 <= len(looks) <= 3
