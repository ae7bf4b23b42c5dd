"""Arenas, sites, the chip of a launch, and the cube's own operations."""

import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit.ascendc.copies import issuing
from ascend_jit.base.enums import UB
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.jitted.records import WRITES
from ascend_jit.machine.memory import pointer_to
from ascend_jit.machine.operations import Kind
from tests.support import (
    HALF,
    copy_in_turn,
    ignoring,
    loaded,
    local,
    queue_of,
    raises,
    run_vector,
    user_workspace,
)


def test_buffers_at_one_address_share_their_values_and_states():
    def body(x):
        first, second = local(8), local(8)
        over_both = ac.LocalTensor.at(pointer_to(current_core().buffer("", UB, 0, 64), ac.float32))
        ac.Duplicate(over_both[8], 5, 8)
        copy_in_turn(x, second, 8)
        ac.DataCopy(x[8], first, 8)

    x = np.zeros(16, np.float32)
    with raises("unwritten-read"):
        run_vector(body, x)
    assert x.tolist() == [5] * 8 + [0] * 8


@pytest.mark.parametrize("position", ["A2", "B2"])
def test_l0a_and_l0b_have_their_capacities(position):
    run_vector(lambda: queue_of(position, 2**15, 2).AllocTensor(ac.half))
    with raises("on-chip-overflow", f"L0{position[0]}", "65536"):
        run_vector(lambda: queue_of(position, 2**16 + 32))


def test_each_call_is_an_operation_on_its_pipe():
    seen = []

    def body(x):
        queue = queue_of("VECIN", 32)
        ac.DataCopy(tile := queue.AllocTensor(ac.float32), x, 8)
        queue.EnQue(tile)
        ac.Abs(tile, queue.DeQue(ac.float32), 8)
        ac.SetFlag(0, event="V_MTE3")
        ac.WaitFlag(0, event="V_MTE3")
        ac.DataCopy(x, tile, 8)
        log = current_core().log
        operations = [
            log.ledger.operations[key]
            for key in log.rows[: log.end // 8 : log.end // 8 // log.serial]
        ]
        seen.extend((each.kind, each.pipe.name.removeprefix("PIPE_")) for each in operations)

    run_vector(body, np.zeros(8, np.float32))
    copy, vector, set_, wait = Kind.COPY, Kind.VECTOR, Kind.SET, Kind.WAIT
    assert seen == [
        *[(copy, "MTE2"), (set_, "MTE2"), (wait, "V"), (vector, "V")],
        *[(set_, "V"), (wait, "MTE3"), (copy, "MTE3")],
    ]


def test_a_fault_that_is_found_later_names_its_own_core_and_line_and_comes_first():
    def body(x):
        if ac.GetBlockIdx() == 0:
            ac.DataCopy(x, local(8), 8)
        else:
            raise ValueError("a later mistake")

    line = body.__code__.co_firstlineno + 2
    with raises("unwritten-read", f"Core 0, {__file__}:{line}:"):
        run_vector(body, np.zeros(8, np.float32), blocks=2)


def test_a_masked_write_marks_only_its_lanes_and_minds_its_bounds():
    def body(x, repeats=1):
        ac.Duplicate(tile := local(16), 1, [0b0101_1111_1111, 0], repeats, 1, 1)
        copy_in_turn(x, tile, 16)

    with raises("unwritten-read", "element 9 of", "nothing wrote 6 of the 16"):
        run_vector(body, np.zeros(16, np.float32))
    with raises("out-of-bounds", "Duplicate"):
        run_vector(lambda x: body(x, 2), np.zeros(16, np.float32))


def test_junk_in_a_workspace_travels_with_a_copy():
    def body(x, count):
        copy_in_turn(user_workspace(), loaded(x, 8), 8)
        ac.DataCopy(x[8], loaded(user_workspace(), 16), count)

    x = np.arange(24, dtype=np.float32)
    run_vector(lambda x: body(x, 8), x)
    assert x[8:16].tolist() == list(range(8))
    with raises("unwritten-read", "puts junk in element 16"):
        run_vector(lambda x: body(x, 16), x)
    with ignoring("unwritten-read"):
        run_vector(lambda x: body(x, 16), x)


def test_an_overlapping_source_is_read_before_it_is_written():
    def body(x):
        tile = loaded(x, 128)
        ac.Adds(tile[8], tile, 1, 120)
        copy_in_turn(x, tile, 128)

    x = np.arange(128, dtype=np.float32)
    with ignoring("not-on-a2"):
        run_vector(body, x)
    assert x.tolist() == [*range(8), *range(1, 121)]


def test_the_chip_is_named_on_the_kernel_or_the_launch():
    def barrier():
        ac.SyncAll()

    ac.kernel(barrier)[24]()
    ac.kernel(barrier, soc="910B3")[20]()
    ac.kernel(barrier, soc="910B3")[24](soc="Ascend910B2")
    with raises("deadlock", "Ascend910B3", "at most 20"):
        ac.kernel(soc="Ascend910B3")(barrier)[21]()
    with raises("deadlock", "Ascend910B4", "at most 20"):
        ac.kernel(barrier)[21](soc="910b4")
    with raises("unsupported", "950"):
        ac.kernel(barrier)[1](soc="Ascend950PR")


def test_a_kernels_own_soc_parameter_stays_its_own():
    seen = []
    ac.kernel(lambda soc: seen.append(soc), cube_only=True)[1](soc="anything")
    assert seen == ["anything"]


def test_launches_on_several_threads_share_decoded_operations():
    meeting, counts = threading.Barrier(4, timeout=60), range(1, 1500)

    def body(x):
        tile = loaded(x, 2048)
        meeting.wait()
        for count in counts:
            ac.Adds(tile, tile, 1, count)
        copy_in_turn(x, tile, 2048)

    arrays, interval = np.zeros((4, 2048), np.int32), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda x: run_vector(body, x), arrays))
    finally:
        sys.setswitchinterval(interval)
    assert (arrays == np.maximum(len(counts) - np.arange(2048), 0)).all()


@pytest.mark.parametrize("code", ["unwritten-read", "race"])
def test_a_checks_block_in_a_kernel_covers_its_own_calls(code):
    def body(x):
        with aj.checks(ignore=[code, "equal-writes"]):
            if code == "race":
                ac.InitOutput(x, 8, ac.GetBlockIdx())
            else:
                ac.DataCopy(x, local(8), 8)

    x = np.full(8, -1, np.float32)
    run_vector(body, x, blocks=2)
    assert x[0] == (code == "race")


@pytest.mark.parametrize("guilty", [0, 1])
def test_a_checks_block_hides_no_other_cores_fault(guilty):
    def body(x):
        if ac.GetBlockIdx() == guilty:
            ac.DataCopy(x, local(8), 8)
            ac.SyncAll()
        else:
            with aj.checks(ignore="unwritten-read"):
                ac.SyncAll()
                local(8).GetValue(0)

    with raises("unwritten-read", f"Core {guilty}", "DataCopy"):
        run_vector(body, np.zeros(8, np.float32), blocks=2, kernel_type="KERNEL_TYPE_MIX_AIV_1_0")


def test_a_buffer_that_outlives_its_launch_keeps_no_earlier_arenas():
    buffer, arenas = ac.TBuf(), []

    def body():
        ac.TPipe().InitBuffer(buffer, 64)
        arenas.append(weakref.ref(buffer.Get(ac.float32).pointer.buffer.array.base))

    run_vector(body, blocks=4)
    assert [arena() is None for arena in arenas[:3]] == [True] * 3


def test_gelu_takes_a_buffer_in_its_masked_form():
    def body(x):
        tile = loaded(x, 64)
        ac.Gelu(tile, tile, local(64, ac.uint8), 32, 1, ac.UnaryRepeatParams())
        copy_in_turn(x, tile, 64)

    x = np.ones(64, np.float32)
    run_vector(body, x)
    np.testing.assert_allclose(x, [0.841192] * 32 + [1] * 32, atol=1e-6)


def test_misused_calls_get_their_own_errors():
    ac.Matmul(HALF, HALF, HALF)
    with raises("bad-argument"):
        ac.Matmul(*np.zeros((3, 4)))
    with raises("unsupported", "GetSize", "takes nothing"):
        run_vector(lambda x: x.GetSize(1), np.zeros(8, np.float32))
    with raises("outside-kernel"):
        ac.TPipe().InitBuffer(ac.TBuf(), 32)
    with raises("unsupported", "dav-3510"):
        ac.kernel(lambda: None, soc="dav-3510")


def test_operations_that_the_caches_have_let_go_are_freed(monkeypatch):
    monkeypatch.setattr("ascend_jit.machine.log._MAX_NEW_OPERATIONS", 100)
    monkeypatch.setattr(issuing, "copy_operation", issuing.copy_operation.__wrapped__)

    def body(x, y):
        tile = loaded(x, 8)
        for place in range(0, 16000, 8):
            ac.DataCopy(y[place], tile, 8)
            assert len(current_core().log.ledger.operations) < 400
        first, *_ = current_core().log.accesses(y.pointer.buffer.region, WRITES)
        assert (first.call, first.dtype) == ("DataCopy", ac.float32)

    run_vector(body, x := np.arange(8, dtype=np.float32), y := np.zeros((2000, 8), np.float32))
    assert (y == x).all()
