"""`Mc2CcTilingConfig`'s settings, and a kernel's contexts."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from ascend_jit import mc2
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
    started,
    twins,
)
from tests.support import loaded, raises

EIGHTS = [np.full(8, rank + 1, np.float32) for rank in range(2)]


def setting(call, value):
    return lambda context: fill(context, lambda config: getattr(config, call)(value))


def gather(hccl, send, recv):
    hccl.AllGather(send, recv, 2, FP32, commit=True)


@pytest.mark.parametrize(
    ("call", "value", "status"),
    [
        *[("SetDebugMode", mode, 0) for mode in (2, 3, 4)],
        ("SetStepSize", 0, 0),
        ("SetSkipBufferWindowCopy", 1, 0),
        ("SetCommEngine", 2, 0),
        ("SetCommBlockNum", 8, 0),
        ("SetQueueNum", 0, 0),
        *[("SetDebugMode", mode, 1) for mode in (0, 5)],
        *[("SetOpType", kind, 1) for kind in (0, 21)],
        ("SetSkipLocalRankCopy", 2, 1),
        ("SetSkipBufferWindowCopy", 3, 1),
        ("SetGroupName", "x" * 129, 1),
        ("SetAlgConfig", "x" * 129, 1),
    ],
)
def test_harmless_and_rejected_settings_change_no_value(call, value, status):
    config = mc2.Mc2CcTilingConfig("tp", 6, "")
    assert getattr(config, call)(value) == status == bool(config.last_error)
    gathers(gather, tile=setting(call, value))


@pytest.mark.parametrize(
    ("kind", "types", "statuses"),
    [(2, (3, 17, 17), [0, 0]), (2, (4,), [1, 1]), (6, (4,), [0, 1]), (6, (0, 0, 18), [0, 1])],
)
def test_the_unused_types_must_be_in_range(kind, types, statuses):
    config, tiling = mc2.Mc2CcTilingConfig("tp", kind, "", *types), Tiling()
    assert [config.GetTiling(tiling.init), config.GetTiling(tiling.ALLGATHER)] == statuses


@twins("not-on-a2", "GetTiling returned 1", is_warning=True)
def test_going_on_after_a_refused_type(wrong):
    def tile(context):
        fill(context)
        tiling, config = (
            context.GetTilingData(Tiling),
            mc2.Mc2CcTilingConfig("tp", 6, "", 3 + wrong),
        )
        config.GetTiling(tiling.init)
        config.GetTiling(tiling.ALLGATHER)

    gathers(gather, tile=tile)


@twins("not-on-a2", "only AllGather and AlltoAll", is_warning=True)
def test_skipping_the_own_block_of_a_sum(wrong):
    def body(hccl, send, recv):
        hccl.AllReduce(send, recv, 8, FP32, SUM, commit=True)

    results = run(body, EIGHTS, 8, tile=setting("SetSkipLocalRankCopy", int(wrong)))
    assert lists(results) == [[3] * 8] * 2


def test_the_structs_have_the_vendors_sizes():
    assert (mc2.Mc2InitTiling().GetDataSize(), mc2.Mc2CcTiling().GetDataSize()) == (64, 280)


@pytest.mark.parametrize("call", ["SetSkipLocalRankCopy", "SetSkipBufferWindowCopy"])
def test_an_a3_skips_no_copy(call):
    gathers(gather, tile=setting(call, 1 + ("Window" in call)), soc=A3)


@checks.twins("unconfirmed-on-a2", "128 bytes", is_warning=True, is_located=False)
def test_a_name_with_no_room_for_its_nul(wrong):
    assert mc2.Mc2CcTilingConfig("tp", 6, "").SetGroupName("x" * (127 + wrong)) == 0


@twins("unconfirmed-on-a2", "SetQueueNum(1)", is_warning=True)
def test_queues_without_a_batch_write(wrong):
    gathers(gather, tile=setting("SetQueueNum", int(wrong)))


@twins("bad-collective", "GetWindowsInAddr")
def test_an_input_that_should_be_in_the_window(wrong):
    def body(hccl, send, recv):
        window = hccl.GetWindowsInAddr(hccl.GetRankId())
        ac.TPipe()
        values = loaded(floats(send), 8)
        ac.PipeBarrier(ac.PIPE_ALL)
        ac.DataCopy(floats(window), values, 8)
        ac.PipeBarrier(ac.PIPE_ALL)
        hccl.AllReduce(send if wrong else window, recv, 8, FP32, SUM, commit=True)

    assert lists(run(body, EIGHTS, 8, tile=setting("SetSkipBufferWindowCopy", 2))) == [[3] * 8] * 2


@twins("bad-collective", "only AllReduce and AlltoAll")
def test_a_gather_from_the_window(wrong):
    gathers(gather, tile=setting("SetSkipBufferWindowCopy", 1 + wrong))


@twins("not-on-a2", "with and without", is_warning=True)
def test_mixing_the_forms_of_init(wrong):
    def body(send, recv, tiling):
        hccl, is_bare = mc2.Hccl(), not (wrong and ac.GetBlockIdx())
        hccl.Init(mc2.GetHcclContext(), None if is_bare else tiling.init)
        if is_bare:
            finish(hccl, send, recv)

    gathers_unaided(body, cores=2)


def test_a_core_may_set_a_context():
    def body(send, recv, tiling, index=1):
        mc2.SetHcclContext(mc2.GetHcclContext(0), index)
        finish(started(tiling, group=1), send, recv)

    gathers_unaided(body)
    with raises("unknown-group", "0 or 1"):
        gathers_unaided(lambda *arguments: body(*arguments, 2))


def test_an_a3_has_up_to_128_ranks():
    def body(hccl, send, recv):
        hccl.AlltoAll(send, recv, 1, FP32, commit=True)

    results = run(body, [[rank] * 40 for rank in range(40)], 40, soc=A3)
    assert lists(results) == [[*range(40)]] * 40
    with raises("bad-rank-count", "at most 128"):
        run(body, [[0]] * 129, 1, soc=A3)
