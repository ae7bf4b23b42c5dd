"""Hccl in C++: each call, each misuse with its line, and each rank's own variables."""

import numpy as np
import pytest

from ascend_jit import cxx
from tests.cxx.building import SOURCES, line
from tests.mc2.harness import A3, GATHERED, lists
from tests.support import ignoring, raises, warns

pytestmark = pytest.mark.usefixtures("any_compiler")
KERNEL, HOST = "collectives/op_kernel/collectives.cpp", "collectives/op_host/collectives.cpp"


def play(scene, sends=([1, 2], [3, 4]), size=4, **attributes):
    """Each rank's `recv`, which starts as all 99."""
    sends = [np.asarray(send, getattr(send, "dtype", np.float32)) for send in sends]
    recvs = [np.full(size, 99, send.dtype) for send in sends]
    cxx.load_operator(SOURCES / "collectives")(sends, recvs, group="tp", scene=scene, **attributes)
    return lists(recvs)


def drawn(ranks, size):
    return np.random.default_rng(ranks).integers(-99, 99, (ranks, size)).astype(np.float32)


@pytest.mark.parametrize("ranks", [1, 3, 8])
def test_each_collective(ranks):
    pairs, blocks = drawn(ranks, 2), drawn(ranks, 2 * ranks)
    assert play("gather", pairs, 2 * ranks) == [pairs.ravel().tolist()] * ranks
    assert play("reduce", pairs, 2) == [pairs.max(0).tolist()] * ranks
    assert play("scatter", blocks, 2) == blocks.sum(0).reshape(ranks, 2).tolist()
    exchanged = blocks.reshape(ranks, ranks, 2).swapaxes(0, 1).reshape(ranks, -1)
    assert play("exchange", blocks, 2 * ranks) == exchanged.tolist()


def test_an_a3_exchanges_uneven_blocks():
    with ignoring("unwritten-output"):
        assert play("uneven", [[1, 2, 3], [10, 20, 0]], 3, soc=A3) == [[1, 99, 10], [2, 3, 20]]


@pytest.mark.parametrize(
    ("scene", "attributes"),
    [
        ("second core", {"blocks": 2}),
        ("init", {}),
        ("bare", {"setting": "message"}),
        ("bare", {"setting": "version 2"}),
    ],
)
def test_other_ways_to_start(scene, attributes):
    assert play(scene, **attributes) == GATHERED


@pytest.mark.parametrize(
    ("scene", "setting"), [("gather", "without own block"), ("bare", "message without own block")]
)
def test_a_tiling_can_leave_out_the_own_block(scene, setting):
    assert play(scene, setting=setting) == [[99, 99, 3, 4], [1, 2, 99, 99]]


def test_the_tiling_function_can_ask_for_the_number_of_ranks():
    assert play("reduce", [[1, 2]] * 3, 2, setting="three ranks") == [[1, 2]] * 3
    with raises("tiling-failed"):
        play("gather", setting="three ranks")
    with raises("unknown-group", "'ep'", line(HOST, "asks")):
        play("gather", setting="asks another group")


def test_raw_pointers_reach_every_ranks_window():
    sends = drawn(8, 1)
    wanted = [*np.tile(sends.ravel(), 2) + sends.sum(), sends.sum()]
    assert play("window", sends, 17, setting="from window") == [wanted] * 8


def test_repeated_calls_keep_to_their_rank():
    sends = drawn(8, 320)
    wanted = [[*sends.ravel(), *sends[(rank + 1) % 8]] for rank in range(8)]
    assert play("stream", sends, 9 * 320) == wanted
    with raises("missing-wait", "turn 39", line(KERNEL, "stream")):
        play("stream too early", sends, 9 * 320)


def test_each_rank_has_its_own_variables_key_and_variant():
    kinds = [np.float32, np.int32, np.float32, np.float32, np.int32]
    sends, settings = [np.ones(1, kind) for kind in kinds], ["", "key", "", "", "key"]
    first, second = (
        np.reshape(play("variables", sends, 32, blocks=2, setting=settings), (5, 2, 16))
        for _ in range(2)
    )
    for rank, core in np.ndindex(5, 2):
        variant = [kinds[rank] is np.int32, settings[rank] == "key"]
        assert [*first[rank, core, :7]] == [rank, 1, 10 + core, -1, 100 * rank + core, *variant]
    assert (second - first)[..., :5].reshape(-1, 5).tolist() == [[0, 1, 2, 0, 0]] * 10


@pytest.mark.parametrize(
    ("scene", "code", "text"),
    [
        ("raw read", "missing-wait", "`*pointer` reads element 1 of `recv`"),
        ("unwritten", "early-commit", "which nothing has written"),
        ("extra wait", "extra-wait", "committed 0"),
        ("bad handle", "bad-handle", "handle 3"),
        ("uncommitted", "missing-commit", "only 0 of its 1 turns"),
        ("mismatch", "rank-mismatch", "Rank 1"),
        ("stuck", "deadlock", "rank 1 core 0, which posts, returned"),
        ("overlap", "turns-overlap", "at least 2"),
        ("too long", "out-of-bounds", "of `recv`"),
        ("null", "bad-address", "null"),
        ("stack", "bad-address", "send buffer"),
        ("product", "bad-collective", "HCCL_REDUCE_PROD"),
        ("uneven", "bad-collective", "Atlas A2"),
        ("small float", "bad-argument", "HcclDataType is 14"),
        ("batch", "unsupported", "BatchWrite"),
        ("barrier", "unsupported", "QueueBarrier"),
        ("queues", "unsupported", "GetQueueNum"),
        ("steps", "unsupported", "Iterate"),
        ("no sync", "unsupported", "Finalize"),
        ("fields", "unsupported", "HcclCombineOpParam"),
        ("old setter", "call-order", "cannot follow InitV2"),
        ("no init", "call-order", "not initialised"),
        ("bad offset", "bad-cc-tiling", "at byte 8"),
        ("v2 in gm", "bad-cc-tiling", "an address in GM"),
        ("v2 null", "bad-cc-tiling", "a null pointer"),
        ("v2 elsewhere", "bad-cc-tiling", "does not lead to"),
        ("v1 on stack", "bad-cc-tiling", "the core's own memory"),
        ("only the head", "bad-cc-tiling", "the whole tiling struct"),
        ("no context", "unknown-group", "`send`"),
        ("second group", "unknown-group", "got 1"),
        ("ccu", "bad-argument", "HCCL_SERVER_TYPE_AICPU"),
        ("crash", "crash", "Rank 1 core 0"),
    ],
)
def test_a_misuse_names_its_line(scene, code, text):
    with raises(code, text, line(KERNEL, scene)):
        play(scene)
    assert play("gather") == GATHERED


@pytest.mark.parametrize(
    ("scene", "attributes", "code", "place"),
    [
        ("no finalize", {}, "no-finalize", "Rank 0 core 0"),
        ("gather", {"setting": "another group"}, "unknown-group", line(KERNEL, "set")),
        ("gather", {"setting": "bad reduceType"}, "not-on-a2", line(KERNEL, "set")),
        ("gather", {"setting": "message"}, "bad-cc-tiling", line(KERNEL, "start")),
        ("gather", {"setting": "reduce type"}, "unsupported", line(HOST, "reduce type")),
        ("bare", {"setting": "message", "soc": A3}, "bad-cc-tiling", line(KERNEL, "bare")),
        ("bare reduce", {"setting": "message from window"}, "bad-collective", "window"),
    ],
)
def test_a_tiling_that_does_not_suit_the_kernel(scene, attributes, code, place):
    with raises(code, place):
        play(scene, **attributes)


@pytest.mark.parametrize(
    ("scene", "setting", "code", "mark"),
    [
        ("extra commit", "", "extra-commit", "extra commit"),
        ("bare", "", "unconfirmed-on-a2", "bare"),
        ("gather", "silent", "communication-off", "start"),
    ],
)
def test_a_warning_names_its_line(scene, setting, code, mark):
    with warns(code) as caught:
        assert (play(scene, setting=setting) == GATHERED) == (setting != "silent")
    assert line(KERNEL, mark) in str(caught[0].message)
