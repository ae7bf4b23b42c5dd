"""What the collectives compute, and the forms that a correct kernel may take."""

import gc
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit import host, mc2
from tests.mc2.harness import (
    A3,
    FP32,
    SUM,
    Tiling,
    fill,
    floats,
    in_sheet_order,
    launch,
    lists,
    run,
    scratch,
    started,
)
from tests.oracle import TYPES, assert_same_bits, draw
from tests.support import flush, ignoring, raises, tensor, warns

_ = 99  # untouched
WIDE = [[1, 2, 3, 4], [10, 20, 30, 40]]
GATHERED = [[1, 2, 3, 4]] * 2
MIX = ac.KernelMetaType.KERNEL_TYPE_MIX_AIC_1_2


@pytest.mark.parametrize(
    ("call", "arguments", "sends", "after_first", "after_second"),
    [
        ("AllGather", (2,), [[1, 2], [3, 4]], [[1, _, 3, _]] * 2, GATHERED),
        ("ReduceScatter", (SUM, 2), WIDE, [[11, _], [33, _]], [[11, 22], [33, 44]]),
        ("AllReduce", (SUM,), [[1, 2], [10, 20]], [[11, _]] * 2, [[11, 22]] * 2),
        ("AlltoAll", (2,), WIDE, [[1, _, 10, _], [3, _, 30, _]], [[1, 2, 10, 20], [3, 4, 30, 40]]),
    ],
)
def test_two_turns_of_one_element(call, arguments, sends, after_first, after_second):
    size, seen = len(after_first[0]), {}

    def body(hccl, send, recv):
        handle = getattr(hccl, call)(send, recv, 1, FP32, *arguments, 2)
        for turn in range(2):
            assert (handle, hccl.Query(handle)) == (0, turn)
            hccl.Commit(handle)
            assert hccl.Wait(handle) == 0
            flush(floats(recv))
            seen[turn, hccl.GetRankId()] = [floats(recv).GetValue(i) for i in range(size)]

    with ignoring("missing-wait"):  # it looks at what the second turn has yet to receive
        assert lists(run(body, sends, size)) == after_second
    assert [seen[0, 0], seen[0, 1]] == after_first


def test_all_to_all_v_on_an_a3():
    def body(hccl, send, recv):
        sent, got = [([1, 2], [1, 1]), ([1, 1], [2, 1])][hccl.GetRankId()]
        hccl.AlltoAllV(send, sent, [0, 1], FP32, recv, got, [0, got[0]], FP32, commit=True)

    with ignoring("unwritten-output"):
        assert lists(run(body, [[1, 2, 3], [10, 20]], 3, soc=A3)) == [[1, 10, _], [2, 3, 20]]


@settings(max_examples=40)
@given(
    st.sampled_from(["AllGather", "ReduceScatter", "AllReduce", "AlltoAll"]),
    st.integers(1, 8),
    st.integers(1, 5),
    st.integers(1, 3),
    st.integers(0, 3),
)
def test_addressing_follows_the_formulas(call, ranks, count, repeat, gap):
    stride = repeat * count + gap
    sends = [np.arange(ranks * stride, dtype=np.int32) + 1000 * j for j in range(ranks)]
    expected = np.full((ranks, ranks * stride), _)
    for r, j, o in np.ndindex(ranks, ranks, repeat * count):
        if call in ("AllGather", "AlltoAll"):
            expected[r, j * stride + o] = sends[j][o + r * stride * (call == "AlltoAll")]
        else:
            expected[r, o] = sum(send[o + r * stride * (call != "AllReduce")] for send in sends)
    middle = [SUM] * ("Reduce" in call) + [stride] * (call != "AllReduce")

    def body(hccl, send, recv):
        getattr(hccl, call)(send, recv, count, ac.int32, *middle, repeat, commit=True)

    with ignoring("unwritten-output"):
        np.testing.assert_array_equal(run(body, sends, ranks * stride), expected)


def all_reduce(parts, op=SUM):
    def body(hccl, send, recv):
        hccl.AllReduce(send, recv, parts[0].size, parts[0].dtype, op, commit=True)

    return run(body, parts, parts[0].size)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("ranks", [1, 2, 3, 4, 8])
def test_sums_round_at_each_step_in_the_deterministic_order(dtype, ranks):
    parts = [draw(4099, dtype, seed) for seed in range(ranks)]
    for result in all_reduce(parts):
        assert_same_bits(result, in_sheet_order(parts))
    if ranks == 8:  # the data can tell this order from the obvious one
        assert (in_sheet_order(parts) != sum(parts[1:], parts[0])).any()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize(("op", "merge"), [("sum", np.add), ("max", np.maximum), (3, np.minimum)])
def test_every_16_bit_pattern_reduces(dtype, op, merge):
    patterns = np.arange(2**16, dtype=np.uint16)
    parts = [
        p.view(TYPES[dtype]) for p in (patterns, np.random.default_rng(0).permutation(patterns))
    ]
    with ignoring("cast-overflow"):
        assert_same_bits(all_reduce(parts, op)[1], in_sheet_order(parts, merge))


@pytest.mark.parametrize("threads", ["1", "3"])
def test_a_long_reduction_is_the_same_on_any_threads(threads, monkeypatch):
    monkeypatch.setenv("ASCEND_JIT_THREADS", threads)
    parts = [np.resize(draw(9973, "float16", seed), 2**20 + 5) for seed in range(2)]
    assert_same_bits(all_reduce(parts)[0], parts[0] + parts[1])


def test_a_sum_that_overflows_warns():
    with warns("cast-overflow"):
        assert np.isinf(all_reduce([np.full(3, 40000, np.float16)] * 2)).all()


def test_an_overflow_names_the_rank_that_receives_it():
    def body(hccl, send, recv):
        hccl.ReduceScatter(send, recv, 1, ac.half, SUM, commit=True)

    with pytest.warns(aj.AscendWarning, match="Rank 1, .*ReduceScatter's turn 0"):
        assert lists(run(body, [np.float16([1, 40000])] * 2, 1)) == [[2], [np.inf]]


def test_the_vendors_parameter_names_and_a_numpy_type_code():
    def body(hccl, send, recv):
        hccl.AllGather(sendBuf=send, recvBuf=recv, sendCount=2, dataType=np.uint8(4), commit=True)

    assert lists(run(body)) == GATHERED
    with raises("unsupported", "Rank 0", "Hccl.AllReduce", "'op'"):
        run(lambda hccl, send, recv: hccl.AllReduce(send, recv, 2, FP32))


@pytest.mark.parametrize("dtype", mc2.HcclDataType, ids=lambda dtype: dtype.name)
def test_copies_take_every_type(dtype):
    size = int("".join(filter(str.isdigit, dtype.name))) // 8
    sends = [np.arange(size, dtype=np.uint8) + 10 * rank for rank in range(2)]
    results = run(
        lambda h, send, recv: h.AllGather(send, recv, 1, dtype, commit=True), sends, 2 * size
    )
    np.testing.assert_array_equal(results, [np.concatenate(sends)] * 2)


def test_the_vendors_liberties_pass_in_silence():
    """An absent tail takes no handle, and Finalize drains the turns that nothing waited for."""

    def body(hccl, send, recv):
        assert hccl.AllGather(send + 8, recv + 8, 0, FP32, 2, 0, commit=True) == -1
        hccl.Commit(-1)
        assert hccl.AllGather(floats(send), floats(recv), 1, FP32, 2, 2, commit=True) == 0
        hccl.Wait(0)

    assert lists(run(body, cores=3)) == GATHERED


def test_polling_orders_the_reads_after_it():
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 2, FP32, commit=True)
        while hccl.Query(handle) < 1:
            pass
        assert floats(recv).GetValue(3) == 4

    assert lists(run(body, cores=3)) == GATHERED


def test_hundreds_of_polling_cores_do_not_starve_the_last_rank():
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 1, FP32)
        if ac.GetBlockIdx() == 0:
            assert hccl.Query(handle) == 0
        hccl.Commit(handle)
        while not hccl.Query(handle):
            pass

    assert lists(run(body, [[rank] for rank in range(8)], 8, cores=40))[3] == list(range(8))


def test_a_barrier_passes_one_cores_wait_on():
    def body(hccl, send, recv):
        handle = hccl.AllGather(send, recv, 2, FP32, commit=True)
        if ac.GetBlockIdx() == 1:
            hccl.Wait(handle)
        ac.SyncAll()
        assert floats(recv).GetValue(3) == 4

    run(body, cores=3)


def test_the_server_runs_handles_in_order():
    """So one may send what an earlier one receives, with no Wait and with either Commit first."""

    def body(hccl, send, recv):
        first = hccl.ReduceScatter(send, scratch(), 2, FP32, SUM)
        hccl.AllGather(scratch(), recv, 2, FP32, commit=True)
        hccl.Commit(first)

    assert lists(run(body, WIDE)) == [[11, 22, 33, 44]] * 2


def test_gathering_in_place():
    def body(hccl, send, recv):
        own = hccl.GetRankId()
        floats(recv).SetValue(own, 5 + own)
        flush(floats(recv))
        hccl.AllGather(recv + 4 * own, recv, 1, FP32, commit=True)

    assert lists(run(body, size=2)) == [[5, 6]] * 2


def gather(hccl, send, recv):
    hccl.Wait(hccl.AllGather(send, recv, 2, FP32, commit=True))


def test_skipping_the_local_copy():
    results = run(gather, tile=lambda c: fill(c, lambda config: config.SetSkipLocalRankCopy(1)))
    assert lists(results) == [[_, _, 3, 4], [1, 2, _, _]]


def test_debug_mode_moves_nothing():
    with warns("communication-off"):
        results = run(gather, tile=lambda c: fill(c, lambda config: config.SetDebugMode(1)))
    assert lists(results) == [[_] * 4] * 2


@pytest.mark.parametrize("has_tiling", [False, True])
def test_the_deprecated_init(has_tiling):
    def body(send, recv, tiling):
        hccl = mc2.Hccl()
        hccl.Init(mc2.GetHcclContext(), tiling.init if has_tiling else None)
        if has_tiling:
            hccl.SetCcTiling(tiling.ALLGATHER)
        gather(hccl, send, recv)
        hccl.Finalize()

    assert lists(launch(body, [[1, 2], [3, 4]], 4)) == GATHERED


@pytest.mark.parametrize("kind", [mc2.CoreType.ON_AIC, mc2.CoreType.ON_AIV])
def test_a_config_lets_both_kinds_of_core_call(kind):
    def body(send, recv, tiling):
        hccl = started(tiling, config=mc2.HcclServerConfig(kind, 1))
        gather(hccl, send, recv)
        assert floats(recv).GetValue(2) == 3
        ac.SyncAll(isAIVOnly=False)
        hccl.Finalize()

    assert lists(launch(body, [[1, 2], [3, 4]], 4, cores=2, kernel_type=MIX)) == GATHERED


def test_two_communicators_cut_the_ranks_two_ways():
    class Both(host.TilingData):
        init: mc2.Mc2InitTiling
        rows: mc2.Mc2CcTiling
        columns: mc2.Mc2CcTiling

    def tile(context):
        attrs, tiling = context.GetAttrs(), context.GetTilingData(Both)
        assert context.GetGroupRankSize(attrs.GetStr(1)) == 2
        config = mc2.Mc2CcTilingConfig(attrs.GetStr(0), mc2.HCCL_CMD_ALLREDUCE, "")
        config.GetTiling(tiling.init)
        config.GetTiling(tiling.rows)
        config.SetGroupName(attrs.GetStr(1))
        config.SetOpType(mc2.HCCL_CMD_ALLGATHER)
        config.GetTiling(tiling.columns)

    def body(send, recv, tiling):
        rows, columns = started(tiling, ["rows"]), started(tiling, ["columns"], group=1)
        rows.Wait(rows.AllReduce(send, scratch(), 1, FP32, SUM, commit=True))
        columns.AllGather(scratch(), recv, 1, FP32, commit=True)
        rows.Finalize()
        columns.Finalize()

    groups = {"tp": list("aabb"), "ep": list("cdcd")}
    assert lists(launch(body, [[1], [2], [30], [40]], 2, tile=tile, groups=groups)) == [[3, 70]] * 4


def test_a_failing_rank_stops_the_others():
    passed = []

    def body(hccl, send, recv):
        if hccl.GetRankId() == 1:
            raise RuntimeError("broken")
        gather(hccl, send, recv)
        passed.append(hccl.GetRankId())

    with pytest.raises(RuntimeError, match="rank 1 core 0"):
        run(body, [[1, 2]] * 4, 8)
    assert passed == []
    assert lists(run(gather)) == GATHERED  # and nothing is left over


def test_a_call_keeps_no_array_alive():
    gc.disable()
    try:
        result = weakref.ref(run(gather, cores=2)[0])
        assert result() is None
    finally:
        gc.enable()


def test_filling_the_tiling_in_the_wrong_order_fails():
    config, tiling = mc2.Mc2CcTilingConfig("tp", 6, "AllGather=level0:doublering"), Tiling()
    assert config.GetTiling(tiling.ALLGATHER) != 0
    assert config.GetTiling(tiling.init) == 0
    assert [config.GetTiling(tiling.ALLGATHER) for _ in range(9)] == [0] * 8 + [1]
    assert "at most 8" in config.last_error


@pytest.mark.parametrize(
    ("call", "value"),
    [
        ("SetReduceType", 0),
        ("SetStepSize", 1),
        ("SetCommEngine", 3),
        ("SetQueueNum", 41),
        ("SetOpType", 18),
        ("SetOpType", 5),
    ],
)
def test_other_settings_are_refused(call, value):
    with pytest.raises(aj.InputError):
        getattr(mc2.Mc2CcTilingConfig("tp", 6, ""), call)(value)


def through_the_windows(send, recv, tiling, fills=True):
    hccl = started(tiling)
    own = hccl.GetWindowsInAddr(hccl.GetRankId())
    assert hccl.GetWindowsOutAddr(hccl.GetRankDim()) is None
    for index in range(2 * fills):
        tensor(own, ac.float32).SetValue(index, tensor(send, ac.float32).GetValue(index))
    flush(floats(own))
    hccl.Wait(hccl.AllReduce(own, recv, 2, FP32, SUM, commit=True))
    peers = tensor(hccl.GetWindowsInAddr(1 - hccl.GetRankId()), ac.float32)
    tensor(recv, ac.float32).SetValue(2, peers.GetValue(0))
    hccl.Finalize()


def test_each_rank_reaches_every_window():
    assert lists(launch(through_the_windows, [[1, 2], [3, 4]], 3)) == [[4, 6, 3], [4, 6, 1]]


def test_a_window_starts_as_junk():
    with pytest.raises(aj.KernelError, match="windowsIn"):
        launch(lambda *given: through_the_windows(*given, fills=False), [[1, 2], [3, 4]], 3)
