"""What a chip keeps beside its memory: events, flags' counters, modes and the data cache."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.diagnoses.test_pipes import E, run, scratch, sync
from tests.diagnoses.twins import twins
from tests.support import flush, queue_of, tensor, warns

BOTH_KINDS = {"kernel_type": "KERNEL_TYPE_MIX_AIC_1_2"}


def warned(code, *fragments):
    return twins(code, *fragments, is_warning=True)


# Events


@warned("unpaired-flag", "MTE2_V event 0 again", "one bit")
def test_an_event_that_is_set_twice(wrong):
    def body(*_):
        for call in (ac.SetFlag, ac.WaitFlag):
            for number in (0, 0 if wrong else 1):
                call(number, event=E.MTE2_V)

    run(body)


@warned("unpaired-flag", "V_MTE2 event 1", "the kernel ends")
def test_an_event_that_outlasts_its_loop(wrong):
    def body(*_):
        ac.SetFlag(1, event=E.V_MTE2)
        for _ in range(3):
            ac.WaitFlag(1, event=E.V_MTE2)
            ac.SetFlag(1, event=E.V_MTE2)
        if not wrong:
            ac.WaitFlag(1, event=E.V_MTE2)

    run(body)


@warned("unpaired-flag", "Give every EnQue its DeQue")
def test_a_tensor_that_stays_queued(wrong):
    def body(*_):
        queue = queue_of("VECIN", 32)
        queue.EnQue(queue.AllocTensor(ac.float32))
        if not wrong:
            queue.DeQue(ac.float32)

    run(body)


@warned("unpaired-flag", "M_MTE1 event 0 again", "TPipe keeps")
def test_a_cube_cores_pipe_has_three_events_set(wrong):
    def body(*_):
        pipe = ac.TPipe()
        if not wrong:
            pipe.Destroy()
        ac.SetFlag(0, event=E.M_MTE1)
        ac.WaitFlag(0, event=E.M_MTE1)

    run(body, kernel_type="KERNEL_TYPE_AIC_ONLY")


@warned("unpaired-flag", "MTE3_V event 0 while a queue", "FetchEventID")
def test_an_event_id_that_a_queue_has(wrong):
    def body(*_):
        queue = queue_of("VECOUT", 32)
        queue.FreeTensor(queue.AllocTensor(ac.float32))
        free = ac.GetTPipePtr().FetchEventID(E.MTE3_V)
        assert free == 1
        ac.SetFlag(0 if wrong else free, event=E.MTE3_V)
        ac.WaitFlag(0 if wrong else free, event=E.MTE3_V)

    run(body)


@warned("unconfirmed-on-a2", "AllocEventID has not handed out")
def test_releasing_an_id_that_was_only_fetched(wrong):
    def body(*_):
        pipe = ac.TPipe()
        number = (pipe.FetchEventID if wrong else pipe.AllocEventID)(E.V_S)
        pipe.ReleaseEventID(number, event=E.V_S)

    run(body)


@warned("not-on-a2", "PipeBarrier<PIPE_S>")
def test_a_barrier_on_the_scalar_pipe(wrong):
    run(lambda *_: ac.PipeBarrier(ac.PIPE_S if wrong else ac.PIPE_V))


# Queues and buffers


@warned("use-after-free", "DataCopy uses a tensor of `TQue<VECOUT>` after its FreeTensor")
def test_a_tensor_that_is_used_after_it_is_freed(wrong):
    def body(_, y):
        queue = queue_of("VECOUT", 512)
        for _ in range(2):
            ac.Duplicate(tile := queue.AllocTensor(ac.float32), 1, 128)
            queue.EnQue(tile)
            queue.DeQue(ac.float32)
            if wrong:
                queue.FreeTensor(tile)
            ac.DataCopy(y, tile, 128)
            ac.PipeBarrier(ac.PIPE_ALL)
            if not wrong:
                queue.FreeTensor(tile)

    run(body)


@warned("on-chip-overcommitted", "65 buffers")
def test_more_buffers_than_a_pipe_keeps(wrong):
    run(lambda *_: [scratch(8) for _ in range(64 + wrong)])


@warned("not-on-a2", "bufOffset of 16")
def test_an_unaligned_offset_into_a_tbuf(wrong):
    def body(*_):
        ac.TPipe().InitBuffer(buffer := ac.TBuf(), 128)
        buffer.GetWithOffset(ac.float32, 8, 16 if wrong else 32)

    run(body)


# Flags between cores


def signal(flag, mode=2):
    ac.CrossCoreSetFlag(flag, modeId=mode, pipe=ac.PIPE_FIX if ac.ASCEND_IS_AIC else ac.PIPE_MTE3)


@pytest.mark.parametrize("cube_only", [False, True], ids=["vectors first", "cube first"])
@pytest.mark.parametrize("from_cube", [False, True])
def test_a_counter_overflows_whichever_core_runs_first(cube_only, from_cube):
    def launch(window):
        def body(*_):
            sends = bool(ac.ASCEND_IS_AIC) == from_cube
            for turn in range(1, 3 * window + 1):
                (signal if sends else ac.CrossCoreWaitFlag)(4)
                if turn % window == 0:
                    (ac.CrossCoreWaitFlag if sends else signal)(5)

        run(body, cube_only=cube_only, **BOTH_KINDS)

    launch(15)
    with warns("flag-overflow"):
        launch(16)


@warned("flag-overflow", "flag 2 to 16")
def test_a_core_that_sets_16_times_before_it_waits(wrong):
    def body(*_):
        for call in (lambda: signal(2, mode=0), lambda: ac.CrossCoreWaitFlag(2)):
            for _ in range(15 + wrong):
                call()

    run(body, blocks=2)


@warned("unpaired-flag", "sets flag 4", "never waits")
def test_a_cross_core_flag_that_nobody_takes(wrong):
    def body(*_):
        if ac.ASCEND_IS_AIC:
            signal(4)
        elif not (wrong and ac.GetSubBlockIdx()):
            ac.CrossCoreWaitFlag(4)

    run(body, **BOTH_KINDS)


@warned("unpaired-flag", "core 1 sets it less often")
def test_a_cross_core_flag_that_one_vector_core_sets_more_often(wrong):
    def body(*_):
        if ac.ASCEND_IS_AIC:
            ac.CrossCoreWaitFlag(4)
        else:
            for _ in range(1 + (wrong and not ac.GetSubBlockIdx())):
                signal(4)

    run(body, **BOTH_KINDS)


@warned("reserved-flag", "flag 14", "SyncAll")
def test_a_flag_that_syncall_would_take(wrong):
    def body(*_):
        ac.SyncAll()
        signal(14, mode=0)
        if wrong:
            ac.SyncAll()
        ac.CrossCoreWaitFlag(14)

    run(body, blocks=2)


@warned("reserved-flag", "in mode 1", "mode 0")
def test_one_flag_in_two_modes_at_once(wrong):
    def body(*_):
        if ac.ASCEND_IS_AIV:
            signal(4, mode=0)
            signal(other := 4 if wrong else 5, mode=1)
            ac.CrossCoreWaitFlag(4)
            ac.CrossCoreWaitFlag(other)

    run(body, **BOTH_KINDS)


@pytest.mark.parametrize("cube_only", [False, True], ids=["vectors first", "cube first"])
def test_a_flag_from_the_cube_that_the_vector_cores_use_among_themselves(cube_only):
    def launch(is_in_turn):
        def body(*_):
            if ac.ASCEND_IS_AIC:
                is_in_turn and ac.CrossCoreWaitFlag(5)
                signal(4)
            else:
                signal(4, mode=1)
                ac.CrossCoreWaitFlag(4)
                is_in_turn and signal(5)
                ac.CrossCoreWaitFlag(4)

        run(body, cube_only=cube_only, **BOTH_KINDS)

    launch(True)
    with warns("reserved-flag"):
        launch(False)


@warned("not-on-a2", "KERNEL_TYPE_MIX_AIV_1_0")
def test_a_barrier_in_a_kernel_type_without_flags(wrong):
    run(lambda *_: ac.SyncAll(), 2, f"KERNEL_TYPE_{'AIV_ONLY' if wrong else 'MIX_AIV_1_0'}")


@warned("not-on-a2", "SyncAll<false>")
def test_a_barrier_for_a_kind_of_core_that_is_absent(wrong):
    run(lambda *_: ac.SyncAll(isAIVOnly=not wrong), 2)


@warned("not-on-a2", "cannot go on PIPE_ALL")
def test_a_cross_core_flag_with_no_pipe(wrong):
    def body(*_):
        ac.CrossCoreSetFlag(0, modeId=0, pipe=None if wrong else ac.PIPE_V)
        ac.CrossCoreWaitFlag(0)

    run(body, blocks=2)


@warned("not-on-a2", "signals the block's cube core")
def test_a_flag_for_a_cube_core_that_is_absent(wrong):
    def body(*_):
        signal(3, mode=2 if wrong else 0)
        wrong or ac.CrossCoreWaitFlag(3)

    run(body)


def software_barrier(counts):
    @ac.kernel(kernel_type="KERNEL_TYPE_AIV_ONLY")
    def launched(counts):
        ac.SyncAll(tensor(counts, ac.int32), scratch(16, ac.int32))

    launched[2](counts)


@warned("not-on-a2", "does not start as 0")
def test_a_software_barrier_on_stale_counts(wrong):
    software_barrier(np.full(16, wrong, np.int32))


@pytest.mark.parametrize("clearer", [0, 1])
def test_a_software_barrier_that_one_core_clears_for_all(clearer):
    @ac.kernel(kernel_type="KERNEL_TYPE_MIX_AIV_1_0")
    def launched(counts, is_ordered):
        if ac.GetBlockIdx() == clearer:
            ac.Fill(tensor(counts, ac.int32), 16, 0)
        if is_ordered:
            ac.SyncAll()
        ac.SyncAll(tensor(counts, ac.int32), scratch(16, ac.int32))

    launched[2](np.ones(16, np.int32), True)
    with warns("not-on-a2"):
        launched[2](np.zeros(16, np.int32), False)


@warned("not-on-a2", "needs 64 bytes of `counts`")
def test_a_software_barrier_with_too_little_room(wrong):
    software_barrier(np.zeros(8 if wrong else 16, np.int32))


# Modes


def left_on(turn_on, turn_off, **options):
    def case(wrong):
        run(lambda *_: (turn_on(), wrong or turn_off()), **options)

    return case


test_an_atomic_mode_left_on = warned("mode-left-on", "SetAtomicMax", "SetAtomicNone")(
    left_on(lambda: ac.SetAtomicMax(ac.float32), ac.SetAtomicNone)
)
test_count_mode_left_on = warned("mode-left-on", "SetMaskCount", "SetMaskNorm")(
    left_on(ac.SetMaskCount, ac.SetMaskNorm)
)
test_a_mask_left_on = warned("mode-left-on", "SetVectorMask", "ResetMask")(
    left_on(lambda: ac.SetVectorMask(ac.float32, 8), ac.ResetMask)
)
test_hf32_left_on = warned("mode-left-on", "SetHF32Mode", "float32 inputs")(
    left_on(
        lambda: ac.SetHF32Mode(True),
        lambda: ac.SetHF32Mode(False),
        kernel_type="KERNEL_TYPE_AIC_ONLY",
    )
)


@warned("mode-left-on", "SetMaskCount")
def test_a_later_stages_pipe_resets_the_modes(wrong):
    def body(*_):
        (pipe := ac.TPipe()).InitBuffer(ac.TBuf(), 32)
        ac.SetMaskCount()
        pipe.Destroy()
        wrong or ac.TPipe()

    run(body)


# The data cache


@pytest.mark.parametrize("writer", [0, 1])
@pytest.mark.parametrize("fault", ["no write-back", "no refetch"])
def test_a_scalar_between_cores_needs_a_flush_on_both(writer, fault):
    def launch(fault):
        def body(_, y):
            is_writer = ac.GetBlockIdx() == writer
            if is_writer:
                y.SetValue(0, 5)
                fault == "no write-back" or flush(y)
            else:
                y.GetValue(1)  # which fetches its neighbours too
            ac.SyncAll()
            if not is_writer:
                fault == "no refetch" or flush(y)
                assert y.GetValue(0) == 5

        run(body, blocks=2)

    launch(None)
    with warns("stale-cache"):
        launch(fault)


@pytest.mark.parametrize("writer", [0, 1])
def test_a_flush_after_the_barrier_is_too_late(writer):
    def body(_, y):
        is_writer = ac.GetBlockIdx() == writer
        is_writer and y.SetValue(0, 5)
        ac.SyncAll()
        flush(y)
        is_writer or y.GetValue(0)

    with warns("stale-cache") as caught:
        run(body, blocks=2)
    assert "before the cores synchronise" in str(caught[0].message)


@pytest.mark.parametrize("writer", [0, 1])
def test_a_write_back_over_another_cores_copy(writer):
    def launch(is_ordered):
        def body(_, y):
            if ac.GetBlockIdx() == writer:
                y.SetValue(0, 5)
                flush(y)
            is_ordered and ac.SyncAll()
            if ac.GetBlockIdx() != writer:
                ac.Fill(y[8], 8, 1)
            ac.SyncAll()

        run(body, blocks=2)

    launch(True)
    with warns("stale-cache"):
        launch(False)


@warned("stale-cache", "may miss what Fill")
def test_a_preloaded_line_goes_stale(wrong):
    def body(_, y):
        words = y.ReinterpretCast(ac.uint64)
        wrong and ac.DataCachePreload(words, 64)
        ac.Fill(y, 128, 3)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCachePreload(words, 64)
        assert y.GetValue(16) == 3

    run(body)


@warned("stale-cache", "DataCopy reads element 17", "may still be in that core's data cache")
def test_flushing_one_line_of_two(wrong):
    def body(_, y):
        for index in (1, 17):
            y.SetValue(index, 1)
        for index in (0, 8 if wrong else 16):
            ac.DataCacheCleanAndInvalid(y[index], entireType=ac.CacheLine.SINGLE_CACHE_LINE)
        ac.DataCopy(scratch(), y, 128)

    run(body)


@warned("stale-cache", "may miss what DataCopy")
def test_a_scalar_read_of_the_cores_own_later_copy(wrong):
    def body(_, y):
        y.GetValue(0)
        ac.Duplicate(tile := scratch(), 3, 128)
        sync(E.V_MTE3)
        ac.DataCopy(y, tile, 128)
        wrong or flush(y)
        assert y.GetValue(0) == 3

    run(body)


@warned("stale-cache", "writes 64 bytes back at once", "core 1")
def test_two_cores_that_write_scalars_into_one_line(wrong):
    def body(_, y):
        y.SetValue(ac.GetBlockIdx() * (15 if wrong else 16), 1)
        flush(y)

    run(body, blocks=2)


def test_cores_may_share_a_line_in_turn_or_past_the_cache():
    def in_turn(_, y):
        for turn in range(2):
            if ac.GetBlockIdx() != turn:
                y.SetValue(turn, 1)
                flush(y)
            ac.SyncAll()

    def past_the_cache(_, y):
        ac.WriteGmByPassDCache(y.GetPhyAddr(ac.GetBlockIdx()), 0x3F800000, ac.uint32)

    for body in (in_turn, past_the_cache):
        assert run(body, blocks=2)[:3].tolist() == [1, 1, 0]
