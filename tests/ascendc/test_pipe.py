"""TPipe's life, its pools and event IDs, and the queues' less common forms."""

import functools

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.support import copy_in_turn, raises, run_vector, warns

VALUES = np.arange(64, dtype=np.float32)
P = ac.TPosition


def result_of(body, **options):
    results = []
    run_vector(lambda: results.append(body()), **options)
    return results[0]


def address_from(dealer, size=64, position="VECCALC"):
    dealer.InitBuffer(buffer := ac.TBuf(position), size)
    return buffer.Get(ac.uint8).GetPhyAddr()


def queue(depth=1, count=1, mask=0):
    ac.GetTPipePtr().InitBuffer(made := ac.TQue("VECIN", depth, mask), count, 64)
    return made


def pool(size=256, position="VECCALC", buffers=4):
    ac.GetTPipePtr().InitBufPool(made := ac.TBufPool(position, buffers), size)
    return made


@pytest.mark.parametrize("way", ["Reset", "Init", "another"])
def test_a_pipe_that_begins_again_deals_from_address_0(way):
    def body():
        pipe, que = ac.TPipe(), ac.TQue("VECIN")
        pipe.InitBuffer(que, 2, 64)
        earlier = que.AllocTensor(ac.float32)
        ac.Duplicate(earlier, 3, 16)
        if way != "Reset":
            pipe.Destroy()
        pipe = ac.TPipe() if way == "another" else (getattr(pipe, way)() or pipe)
        pipe.InitBuffer(que, 1, 32)
        later = que.AllocTensor(ac.float32)
        return later.GetPhyAddr(), later.GetSize(), later.GetValue(7), earlier.GetValue(15)

    assert result_of(body) == (0, 8, 3, 3)


def test_a_loop_of_resets_makes_no_new_buffers():
    def body():
        pipe, buffer, seen = ac.TPipe(), ac.TBuf(), set()
        for _ in range(3):
            pipe.Reset()
            pipe.InitBuffer(buffer, 64)
            seen.add(buffer.Get(ac.half).pointer.buffer)
            seen.add(ac.LocalTensor(ac.half, "VECIN", 64, 16).pointer.buffer)
        return len(seen)

    assert result_of(body) == 2


def test_a_second_live_pipe_warns_and_follows_the_first():
    def body():
        first, second = ac.TPipe(), ac.TPipe()
        return address_from(first), address_from(ac.GetTPipePtr()), address_from(second)

    with warns("on-chip-overcommitted"):
        assert result_of(body) == (0, 64, 128)


def test_a_buffer_may_be_the_whole_of_its_memory():
    sizes = {"A1": 512, "A2": 64, "B2": 64, "C2": 1, "CO1": 128, "VECCALC": 192, "C2PIPE2GM": 7}

    def body():
        pipe = ac.TPipe()
        return [address_from(pipe, kib * 1024, position) for position, kib in sizes.items()]

    assert result_of(body) == [0] * len(sizes)


@pytest.mark.parametrize(("kind", "first"), [("AIV", 0), ("AIC", 3)])
def test_event_ids_are_the_lowest_free(kind, first):
    def body():
        pipe, event = ac.TPipe(), ac.HardEvent.M_MTE1
        ids = [pipe.FetchEventID(event), pipe.AllocEventID(event), pipe.AllocEventID(event)]
        ids += ac.GetTPipePtr().FetchEventID(event), pipe.FetchEventID("MTE1_M")
        pipe.ReleaseEventID(ids[1], event=event)
        return [*ids, pipe.AllocEventID(event)]

    expected = [first, first, first + 1, first + 2, 0, first]
    assert result_of(body, kernel_type=f"KERNEL_TYPE_{kind}_ONLY") == expected


def test_pools_nest_and_share():
    def body():
        pipe, (outer, inner, twin) = ac.TPipe(), (ac.TBufPool("VECCALC") for _ in range(3))
        addresses = [address_from(pipe)]
        pipe.InitBufPool(outer, 500)
        addresses.append(address_from(outer))
        outer.InitBufPool(inner, 128)
        outer.InitBufPool(twin, 96, inner)
        return addresses + [address_from(each) for each in (inner, inner, twin, outer, pipe)]

    assert result_of(body) == [0, 64, 128, 192, 128, 256, 576]


def test_the_stack_buffer_is_the_rest_of_ub():
    def body():
        address_from(ac.TPipe(), 1024)
        ac.PopStackBuffer(rest := ac.LocalTensor(ac.half), pos=P.LCM)
        return rest.GetPhyAddr(), rest.GetLength()

    assert result_of(body) == (1024, 191 * 1024 - 128)


def test_a_queue_takes_its_buffers_in_turn_and_its_state_comes_round():
    def body():
        que, addresses, states = ac.TQue("VECIN"), [], []
        ac.TPipe().InitBuffer(que, (512, 64), (128, 32), (1024, 64))
        for _ in range(9):
            que.EnQue(que.AllocTensor(ac.half))
            que.FreeTensor(tensor := que.DeQue(ac.half))
            addresses.append(tensor.GetPhyAddr())
            states.append(que.state)
        return addresses, len(set(states[3:]))

    assert result_of(body) == ([512, 128, 1024] * 3, 3)


def test_at_depth_0_tensors_leave_in_any_order():
    def body(source, target):
        que, tensors = queue(0, 2), [ac.LocalTensor(ac.float32) for _ in range(2)]
        for index, tensor in enumerate(tensors):
            que.AllocTensor(tensor)
            ac.DataCopy(tensor, source[16 * index], 16)
            que.EnQue(tensor)
        for index, tensor in enumerate(reversed(tensors)):
            que.DeQue(tensor)
            copy_in_turn(target[16 * index], tensor, 16)
            que.FreeTensor(tensor)

    run_vector(body, VALUES, out := np.zeros(32, np.float32))
    assert out.tolist() == [*range(16, 32), *range(16)]


def test_a_position_has_event_ids_for_eight_buffers():
    def body(count, between):
        pipe = ac.TPipe()
        for position in ["VECOUT", *["VECIN"] * count]:
            pipe.InitBuffer(que := ac.TQue(position), 1, 32)
            between(pipe, que, que.AllocTensor(ac.half))
            kept.append(que)

    def free(pipe, que, tensor):
        que.FreeTensor(tensor)

    kept = []
    run_vector(lambda: body(8, free))
    run_vector(lambda: body(8, lambda *_: None))
    run_vector(lambda: body(9, lambda pipe, que, each: (que.FreeTensor(each), que.FreeAllEvent())))
    run_vector(lambda: body(9, lambda pipe, que, each: (que.FreeTensor(each), pipe.Reset())))
    for between, kind in ((free, "freed buffers"), (lambda *_: None, "tensors that are in use")):
        with warns("on-chip-overcommitted") as caught:
            run_vector(functools.partial(body, 9, between))
        assert f"9 {kind} at VECIN" in str(caught[0].message)


def test_a_tensor_is_spilled_and_read_back():
    def body(source, spare, target):
        pipe, tensor = ac.TPipe(), queue().AllocTensor(ac.float32)
        pipe.InitSpmBuffer(spare, 128)
        ac.DataCopy(tensor, source, 16)
        pipe.WriteSpmBuffer(tensor, 16, 8)
        pipe.ReadSpmBuffer(tensor, ac.DataCopyParams(1, 1), 16)
        ac.DataCopy(target, tensor, 8)

    spare, out = np.zeros(32, np.float32), np.zeros(8, np.float32)
    run_vector(body, VALUES, spare, out)
    assert (spare[8:24] == VALUES[:16]).all() and (out == VALUES[8:16]).all()


def other_positions():
    que = queue()
    que.EnQue(que.AllocTensor(ac.half), srcUserPos=P.VECOUT, dstUserPos=P.GM)
    que.DeQue(ac.half)


def not_queued():
    (que := queue(0)).AllocTensor(tensor := ac.LocalTensor(ac.half))
    que.DeQue(tensor)


def after_a_pools_reset():
    _, second = pool(), pool()
    second.Reset()
    address_from(second)


def too_many_buffers():
    pool(buffers=1).InitBuffer(ac.TQue("VECIN"), 2, 32)


@pytest.mark.parametrize(
    ("code", "fragment", "body"),
    [
        ("deadlock", "same positions", other_positions),
        ("deadlock", "has not queued", not_queued),
        ("bad-argument", "the tensor itself", lambda: queue(0).AllocTensor(ac.half)),
        ("bad-argument", "an element type", lambda: queue().DeQue(ac.LocalTensor(ac.half))),
        ("bad-argument", "depth of 1", lambda: queue(0).FreeAllEvent()),
        ("bad-config", "says 2 of 0", lambda: queue(mask=ac.TQueConfig(bufferNumber=2))),
        ("unsupported", "scmBlockGroup", lambda: ac.TSCM("VECIN", 1, 4)),
        ("bad-argument", "multiple of 32", lambda: ac.TPipe().InitBuffer(ac.TQue("A1"), (8, 32))),
        ("call-order", "All 8", lambda: [ac.TPipe().AllocEventID("V_S") for _ in range(9)]),
        ("call-order", "again after its Reset", after_a_pools_reset),
        ("call-order", "no memory", lambda: address_from(ac.TBufPool("VECIN"))),
        ("on-chip-overflow", "bufIDSize is 1", too_many_buffers),
        ("on-chip-overflow", "which has 256", lambda: address_from(pool(), 288)),
        ("on-chip-overflow", "which has 196608", lambda: pool(193 * 1024)),
        (
            "on-chip-overflow",
            "smaller pool share",
            lambda: ac.TPipe().InitBufPool(ac.TBufPool("VECIN"), 512, pool()),
        ),
        ("bad-argument", "Put both in L1", lambda: address_from(pool(position="A1"))),
        ("bad-argument", "UB or L1", lambda: ac.TBufPool("A2")),
        (
            "call-order",
            "InitSpmBuffer",
            lambda: ac.TPipe().WriteSpmBuffer(queue().AllocTensor(ac.half), 16),
        ),
        ("unsupported", "build for a CPU", lambda: ac.TPipe().GetBaseAddr),
        ("unsupported", "The nearest name is AllocEventID.", lambda: ac.TPipe().AllocEventId),
        ("unsupported", "name is LoadData2DParams.", lambda: ac.LoadData2DParam),
        ("bad-argument", "tileSize is -16", lambda: ac.LocalMemAllocator().Alloc(ac.half, -16)),
        ("unsupported", "The nearest name is DeQue.", lambda: queue().Dequeue),
        ("unsupported", "The nearest name is DataCopy.", lambda: ac.data_copy),
    ],
)
def test_a_misuse_is_diagnosed(code, fragment, body):
    with raises(code, fragment):
        run_vector(body)
