"""The misuses of Hccl that would hang a chip, each beside the same kernel put right."""

import pytest

from ascend_jit import ascendc as ac
from ascend_jit import mc2
from tests.mc2.harness import (
    FP32,
    SUM,
    finish,
    gathers,
    gathers_unaided,
    run,
    started,
    twins,
)
from tests.support import ignoring, raises

# Finalize


def wait_and_finalize(barrier_at, poster=0):
    def body(send, recv, tiling):
        hccl = started(tiling, config=(mc2.CoreType.DEFAULT, poster))
        handle, posts = hccl.AllGather(send, recv, 2, FP32, commit=True), ac.GetBlockIdx() == poster
        steps = [hccl.Finalize if posts else lambda: hccl.Wait(handle)]
        if barrier_at:
            steps.insert(posts == (barrier_at == "after Finalize"), ac.SyncAll)
        for step in steps:
            step()

    gathers_unaided(body, cores=2)


@twins("finalize-race", "core 0", "core 1", is_warning=True)
def test_finalizing_while_another_core_may_still_wait(wrong):
    wait_and_finalize(None if wrong else "before Finalize")


@twins("finalize-race", is_warning=True)
def test_the_missing_barrier_is_found_whichever_core_runs_first(wrong):
    wait_and_finalize(None if wrong else "before Finalize", poster=1)


@twins("deadlock", "after the posting core's Finalize")
def test_waiting_after_the_counts_are_zeroed(wrong):
    wait_and_finalize("after Finalize" if wrong else "before Finalize")


@twins("no-finalize", "Rank 1 core 0", "'tp'", is_located=False)
def test_no_finalize(wrong):
    def body(send, recv, tiling):
        hccl = started(tiling)
        hccl.AllGather(send, recv, 2, FP32, commit=True)
        if not (wrong and hccl.GetRankId()):
            hccl.Finalize()

    gathers_unaided(body)


@twins("call-order", "after Finalize")
def test_a_finalized_object_is_dead(wrong):
    def body(send, recv, tiling):
        finish(hccl := started(tiling), send, recv)
        if wrong:
            hccl.Wait(0)

    gathers_unaided(body)


# Ranks that disagree


@pytest.mark.parametrize(
    ("call", "arguments", "text"),
    [
        ("AllReduce", (1, FP32, SUM), "of 1 x float32"),
        ("AllReduce", (2, mc2.HCCL_DATA_TYPE_INT32, SUM), "int32"),
        ("AllReduce", (2, FP32, mc2.HCCL_REDUCE_MAX), "MAX"),
        ("AllReduce", (2, FP32, SUM, 2), "repeat 2"),
        ("AllGather", (2, FP32), "AllGather"),
    ],
)
def test_ranks_that_disagree(call, arguments, text, monkeypatch):
    def case(wrong):
        def body(hccl, send, recv):
            if wrong and hccl.GetRankId() == 1:
                getattr(hccl, call)(send, recv, *arguments, commit=True)
            else:
                hccl.AllReduce(send, recv, 2, FP32, SUM, commit=True)

        with ignoring("unwritten-output"):
            assert run(body, [[1, 2, 3, 4]] * 2)[0][1] == 4

    twins("rank-mismatch", "Rank 1", "rank 0", text)(case)(monkeypatch)


@pytest.mark.parametrize("rank", [0, 1])
def test_one_rank_prepares_more(rank):
    def body(hccl, send, recv):
        for _ in range(1 + (hccl.GetRankId() == rank)):
            hccl.AllGather(send, recv, 2, FP32, commit=True)

    with raises("rank-mismatch", f"on rank {rank}", "Finalize without it"):
        run(body)


@twins("deadlock", "Finalize waits for turn 0", "rank 1 has not prepared handle 0", "returned")
def test_a_rank_returns_early(wrong):
    def body(send, recv, tiling):
        hccl = started(tiling)
        if not (wrong and hccl.GetRankId()):
            finish(hccl, send, recv)

    gathers_unaided(body)


@twins("deadlock", "Wait waits for turn 0 of handle 1", "not committed turn 0 of handle 0")
def test_waiting_behind_an_uncommitted_handle(wrong):
    def body(hccl, send, recv):
        first = hccl.AllGather(send, recv, 1, FP32, 2, commit=not wrong)
        hccl.Wait(hccl.AllGather(send + 4, recv + 4, 1, FP32, 2, commit=True))
        assert hccl.Query(first) == 1

    gathers(body)


@twins("deadlock", "endless loop of Query")
def test_polling_for_what_never_comes(wrong):
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 2, FP32, commit=not wrong)
        while not hccl.Query(handle):
            pass

    gathers(body, cores=2)


@twins("deadlock", "no core there")
def test_no_core_posts(wrong):
    def body(send, recv, tiling):
        hccl = started(tiling, config=(mc2.CoreType.DEFAULT, 5 * wrong))
        hccl.Wait(hccl.AllGather(send, recv, 2, FP32, commit=True))
        hccl.Finalize()

    gathers_unaided(body)


@twins("two-posters", "cube core 0", "ASCEND_IS_AIC")
def test_calling_from_both_kinds_of_core(wrong):
    def body(send, recv, tiling):
        if wrong or ac.ASCEND_IS_AIV:
            finish(started(tiling), send, recv)

    gathers_unaided(body, kernel_type=ac.KernelMetaType.KERNEL_TYPE_MIX_AIC_1_2)


@pytest.mark.parametrize("on_cube", [False, True])
def test_both_kinds_of_core_may_initialise_if_one_goes_on(on_cube):
    def body(send, recv, tiling):
        hccl = started(tiling)
        if bool(ac.ASCEND_IS_AIC) == on_cube:
            finish(hccl, send, recv)

    gathers_unaided(body, kernel_type=ac.KernelMetaType.KERNEL_TYPE_MIX_AIC_1_2)


@twins("two-posters", "Finalize makes")
def test_finalising_on_the_other_kind_of_core_too(wrong):
    def body(send, recv, tiling):
        hccl = started(tiling)
        if ac.ASCEND_IS_AIV:
            finish(hccl, send, recv)
        elif wrong:
            hccl.Finalize()

    gathers_unaided(body, kernel_type=ac.KernelMetaType.KERNEL_TYPE_MIX_AIC_1_2)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("ascend_jit.mc2.client._FUTILE_POLLS", 100)


@pytest.mark.usefixtures("impatient")
@twins("deadlock", "Query polls handle 0", "answer is 1")
def test_polling_for_more_turns_than_there_are(wrong):
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 2, FP32, commit=True)
        while hccl.Query(handle) < 1 + wrong:
            pass

    gathers(body)


@pytest.mark.usefixtures("impatient")
@twins("deadlock", "Query polls handle -1")
def test_polling_an_absent_tail(wrong):
    def body(hccl, send, recv):
        hccl.AllGather(send, recv, 2, FP32, commit=True)
        tail = hccl.AllGather(send, recv, 0, FP32, 2, 0, commit=True)
        while hccl.Query(tail) < (1 if wrong else -1):
            pass

    gathers(body)
