"""Each misuse of Hccl is diagnosed with its rank, and the same kernel put right is silent."""

import re
from contextlib import nullcontext

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from ascend_jit import host, mc2
from kernels import all_gather_matmul_custom as custom
from tests.diagnoses import twins as checks
from tests.mc2.harness import (
    A3,
    FP32,
    SUM,
    Tiling,
    fill,
    finish,
    floats,
    gathers,
    gathers_unaided,
    lists,
    run,
    scratch,
    started,
    twins,
)
from tests.support import ROOT, WORKSPACE, barrier, flush, ignoring, local, raises, warns

# Memory that a turn still uses


@twins("missing-wait", "Rank 1 core 0", "GetValue reads element 0", "AllGather's turn 0")
def test_reading_before_wait_even_if_the_data_has_come(wrong):
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 2, FP32, commit=True)
        if not (wrong and hccl.GetRankId() == 1):
            hccl.Wait(handle)
        floats(recv).GetValue(0)

    gathers(body)


@twins("missing-wait", "turn 1")
def test_reading_the_second_turn_after_one_wait(wrong):
    def body(hccl, send, recv):
        hccl.Wait(hccl.AllGather(send, recv, 1, FP32, 2, 2, commit=True))
        floats(recv).GetValue(3 if wrong else 2)

    gathers(body)


@pytest.mark.parametrize("waiter", [0, 1])
def test_one_cores_wait_does_not_serve_another(waiter):
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 2, FP32, commit=True)
        if ac.GetBlockIdx() == waiter:
            hccl.Wait(handle)
        floats(recv).GetValue(0)

    with raises("missing-wait", f"Rank 0 core {1 - waiter}"):
        run(body, cores=2)


@twins("missing-wait", "before AllGather's turn 0 receives it")
def test_reading_before_commit(wrong):
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 2, FP32)
        floats(recv if wrong else send).GetValue(0)
        hccl.Commit(handle)

    gathers(body)


@twins("missing-wait", "SetValue", "after the Commit", "sends")
def test_rewriting_what_is_being_sent(wrong):
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 2, FP32, commit=True)
        if not wrong:
            hccl.Wait(handle)
        floats(send).SetValue(0, 7)

    gathers(body)


@twins("missing-wait", "SetValue", "receives")
def test_writing_where_a_turn_receives(wrong):
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 2, FP32, commit=True)
        if not wrong:
            hccl.Wait(handle)
        floats(recv).SetValue(0, 1)

    gathers(body)


def stage_and_send(has_barrier=True, writers=2, poster=0):
    def body(send, recv, tiling):
        hccl, index = started(tiling, config=(mc2.CoreType.DEFAULT, poster)), ac.GetBlockIdx()
        handle = hccl.AllGather(scratch(), recv, 2, FP32)
        if index < writers:
            one = ac.DataCopyExtParams(1, 4, 0, 0)
            ac.DataCopyPad(own := local(8), floats(send)[index], one, ac.DataCopyPadExtParams())
            barrier()
            ac.DataCopyPad(floats(scratch())[index], own, one)
        if has_barrier:
            ac.SyncAll()
        hccl.Commit(handle)
        hccl.Finalize()

    gathers_unaided(body, cores=2)


@twins("early-commit", "Rank 0 core 1", "Commit is no barrier")
def test_committing_before_a_later_core_writes(wrong):
    stage_and_send(has_barrier=not wrong)


@twins("early-commit", "DataCopyPad (rank 0 core 0")
def test_committing_when_an_earlier_core_only_happens_to_have_written(wrong):
    stage_and_send(has_barrier=not wrong, poster=1)


@twins("early-commit", "of `workspace`, which nothing has written")
def test_committing_a_tile_with_a_hole(wrong):
    stage_and_send(writers=1 if wrong else 2)


@twins("early-commit", "element 0 of `recv`")
def test_committing_an_output_that_is_not_yet_written(wrong):
    def body(hccl, send, recv):
        handle = hccl.AllReduce(recv, recv, 1, FP32, SUM, commit=wrong)
        floats(recv).SetValue(0, 2)
        flush(floats(recv))
        hccl.Commit(handle)

    assert lists(run(body, size=1)) == [[4], [4]]


# Counting


@twins("extra-wait", "Wait number 3", "committed 2")
def test_more_waits_than_commits(wrong):
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 1, FP32, 2, 2, commit=True)
        for _ in range(2 + wrong):
            hccl.Wait(handle)

    gathers(body)


@twins("extra-wait", "core 1", "its own counts")
def test_waiting_on_a_core_that_never_committed(wrong):
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 2, FP32)
        if ac.GetBlockIdx() == 0 or not wrong:
            hccl.Commit(handle)
        hccl.Wait(handle)

    gathers(body, cores=2)


@pytest.mark.parametrize("reads", [False, True])
def test_a_spare_core_that_keeps_the_barrier_may_wait_in_vain_but_not_read(reads):
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 2, FP32)
        ac.SyncAll()
        if ac.GetBlockIdx() == 0:
            hccl.Commit(handle)
        assert hccl.Wait(handle) == -ac.GetBlockIdx()
        floats(recv if reads else send).GetValue(0)

    with warns("extra-wait"), raises("missing-wait", "core 1") if reads else nullcontext():
        gathers(body, cores=2)


def test_a_silenced_wait_fails_as_on_a_chip():
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 2, FP32)
        assert hccl.Wait(handle) == hccl.Wait(-1) == hccl.Query(5) == -1
        hccl.Commit(handle)

    with ignoring("extra-wait", "bad-handle"):
        gathers(body)


@twins("bad-handle", "handle -1")
def test_waiting_on_no_handle(wrong):
    gathers(lambda h, send, recv: h.Wait(h.AllGather(send, recv, 2, FP32, commit=True) - wrong))


@twins("extra-wait", "absent tail", is_warning=True)
def test_waiting_on_an_absent_tail(wrong):
    def body(hccl, send, recv):
        tiles, tail = (hccl.AllGather(send, recv, 2, FP32, 0, n, commit=True) for n in (1, 0))
        hccl.Wait(tail if wrong else tiles)

    gathers(body)


@twins("extra-commit", is_warning=True)
def test_an_extra_commit_is_ignored(wrong):
    gathers(lambda h, send, recv: h.Commit(h.AllGather(send, recv, 2, FP32, commit=wrong)))


@twins("wait-order", is_warning=True)
def test_waiting_out_of_order(wrong):
    def body(hccl, send, recv):
        handles = [hccl.AllGather(send + i, recv + i, 1, FP32, 2, commit=True) for i in (0, 4)]
        for handle in handles[:: -1 if wrong else 1]:
            hccl.Wait(handle)

    gathers(body)


@twins("missing-commit", "1 of its 2 turns")
def test_finalizing_with_the_last_handle_uncommitted(wrong):
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 1, FP32, 2, 2)
        for _ in range(2 - wrong):
            hccl.Commit(handle)

    gathers(body)


@twins("missing-commit", "handle 0")
def test_finalizing_with_an_earlier_handle_uncommitted(wrong):
    def body(hccl, send, recv):
        hccl.AllGather(send, recv, 1, FP32, 2, commit=not wrong)
        hccl.AllGather(send + 4, recv + 4, 1, FP32, 2, commit=True)

    gathers(body)


# Arguments


@pytest.mark.parametrize(
    ("code", "text", "change"),
    [
        ("turns-overlap", "at least 2", {"strideCount": 0}),
        ("turns-overlap", "strideCount 1", {"strideCount": 1}),
        ("bad-collective", "count 0", {"sendCount": 0}),
        ("bad-collective", "uint8", {"repeat": 256}),
        ("bad-address", "null", {"recv": None}),
        ("bad-address", "null", {"send": None}),
        ("out-of-bounds", "0 to 4 of `recv`", {"strideCount": 3}),
        ("out-of-bounds", "of `send`", {"dtype": mc2.HCCL_DATA_TYPE_FP64}),
    ],
)
def test_bad_arguments(code, text, change, monkeypatch):
    def case(wrong):
        def body(hccl, send, recv):
            right = {"send": send, "recv": recv, "sendCount": 1, "strideCount": 2, "repeat": 2}
            hccl.AllGather(**right | {"dtype": FP32} | (change if wrong else {}), commit=True)

        gathers(body)

    twins(code, text)(case)(monkeypatch)


@pytest.mark.parametrize(("dtype", "op"), [(FP32, "prod"), (mc2.HCCL_DATA_TYPE_UINT32, SUM)])
def test_reductions_that_a_chip_lacks(dtype, op):
    with raises("bad-collective", "SUM, MAX or MIN"):
        run(lambda hccl, send, recv: hccl.AllReduce(send, recv, 1, dtype, op))


@twins("reinterpreted-array", "holds float32", is_warning=True)
def test_reducing_in_another_type(wrong):
    dtype = mc2.HCCL_DATA_TYPE_INT32 if wrong else FP32
    run(lambda hccl, send, recv: hccl.AllReduce(send, recv, 2, dtype, SUM, commit=True), size=2)


@twins("in-place", is_warning=True)
def test_exchanging_in_place(wrong):
    sends = [np.array(values, np.float32) for values in ([1, 2], [3, 4])]

    def body(hccl, send, recv):
        hccl.AlltoAll(send, send if wrong else recv, 1, FP32, commit=True)

    with ignoring("unwritten-output"):
        results = run(body, sends, 2)
    assert lists(sends if wrong else results) == [[1, 3], [2, 4]]


@twins("unwritten-output", "`recv` at [1]", is_warning=True, is_located=False)
def test_forgetting_the_tail(wrong):
    run(lambda hccl, send, recv: hccl.AllGather(send, recv, 1, FP32, 2, 2 - wrong, commit=True))


@twins("bad-collective", "number 64")
def test_the_64th_prepare(wrong):
    def body(hccl, send, recv):
        for _ in range(63 + wrong):
            hccl.AllGather(send, recv, 2, FP32, commit=True)

    gathers(body)


def exchange(soc=A3, expected=1):
    def body(hccl, send, recv):
        counts = [expected if hccl.GetRankId() else 1, 1]
        hccl.AlltoAllV(send, [1, 1], [0, 1], FP32, recv, counts, [0, 1], FP32, commit=True)

    assert lists(run(body, size=2, soc=soc)) == [[1, 3], [2, 4]]


@twins("bad-collective", "Atlas A2")
def test_all_to_all_v_on_an_a2(wrong):
    exchange(soc="Ascend910B1" if wrong else A3)


@twins("rank-mismatch", "expects 0")
def test_all_to_all_v_with_unequal_counts(wrong):
    exchange(expected=0 if wrong else 1)


# Setting up


@pytest.mark.parametrize(
    ("code", "text", "start"),
    [
        ("bad-cc-tiling", "HCCL_CMD_ALLGATHER", lambda t: started(t, [])),
        ("bad-cc-tiling", "HCCL_CMD_ALLGATHER", lambda t: started(t, ["ALLREDUCE"])),
        ("bad-cc-tiling", "at byte 0", lambda t: started(t).SetCcTilingV2(0)),
        ("bad-cc-tiling", "own copy", lambda t: started(scratch())),
        ("call-order", "second Init", lambda t: started(t).InitV2(mc2.GetHcclContext(), t)),
        ("call-order", "second Init", lambda t: (started(t), started(t))),
        ("call-order", "cannot follow InitV2", lambda t: started(t).SetCcTiling(t.ALLGATHER)),
        ("call-order", "not initialised", lambda t: mc2.Hccl()),
        ("unknown-group", "got 1", lambda t: started(t, group=1)),
        ("unsupported", "sync=False", lambda t: started(t).Finalize(sync=False)),
    ],
)
def test_bad_starts(code, text, start, monkeypatch):
    def case(wrong):
        gathers_unaided(lambda send, recv, t: finish((start if wrong else started)(t), send, recv))

    twins(code, text)(case)(monkeypatch)


@twins("bad-cc-tiling", "first member")
def test_the_init_tiling_must_come_first(wrong):
    fields = {"rows": int} if wrong else {}
    struct = type("Own", (host.TilingData,), {"__annotations__": fields | Tiling.__annotations__})
    gathers_unaided(
        lambda send, recv, t: finish(started(t), send, recv), tile=lambda c: fill(c, struct=struct)
    )


@twins("unknown-group", "'group'", "'tp'")
def test_naming_the_attribute_instead_of_the_communicator(wrong):
    gathers_unaided(
        lambda send, recv, t: finish(started(t), send, recv),
        tile=lambda context: fill(context, group="group" if wrong else None),
    )


@checks.twins("direct-launch", "OP_ADD", is_located=False)
def test_launching_the_kernel_directly(wrong):
    x1, x2, y, gathered = (np.ones(shape, np.float16) for shape in ((2, 3), (3, 2), (2, 2), (2, 3)))
    if wrong:
        custom.all_gather_matmul_custom[1](x1, x2, None, y, gathered, WORKSPACE, None)
    custom.operator([x1], [x2], None, [y], [gathered], group="tp")
    assert (y == 3).all()


def test_the_manual_lists_every_code():
    sources = [*ROOT.glob("ascend_jit/mc2/*.py"), *ROOT.glob("ascend_jit/ops/mc2/*.py")]
    text = "".join(source.read_text() for source in sources)
    codes = set(re.findall(r'(?:Error|warn|warn_once|fail)\(\s*"([a-z0-9-]+)"', text))
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    assert len(codes) > 25
    assert {code for code in codes if f"`{code}`" not in manual} == set()
