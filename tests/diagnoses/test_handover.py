"""Cores that wait for each other in the less common ways, and what goes wrong if they do not."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests.diagnoses.twins import twins
from tests.support import flush, local, raises, run_vector


def flags():
    return np.zeros(512, np.int32)


def hand_over(send, receive, giver=2):
    """The last core writes a number, and the first doubles it."""

    def body(shared, data):
        if ac.GetBlockIdx() == giver:
            data.SetValue(0, 21)
            flush(data)
            send(shared)
        elif ac.GetBlockIdx() == 0:
            receive(shared)
            data.SetValue(1, 2 * data.GetValue(0))

    run_vector(body, flags(), data := np.zeros(2, np.int32), blocks=giver + 1)
    assert data.tolist() == [21, 42]


def ib(call, event=1):
    return lambda shared: call(shared, local(8, ac.int32), 2, event)


@twins("race", "GetValue")
def test_a_core_must_wait_for_the_flag(wrong):
    hand_over(ib(ac.IBSet), (lambda _: None) if wrong else ib(ac.IBWait))


@twins("deadlock", "IBSet with blockIdx 2 and eventID 0")
def test_both_must_name_one_flag(wrong):
    hand_over(ib(ac.IBSet), ib(ac.IBWait, 0 if wrong else 1))


@twins("deadlock", "Arrive(1)")
def test_all_of_a_group_must_arrive(wrong):
    def barrier(shared):
        return ac.GroupBarrier(shared.GetPhyAddr(), 1 + wrong, 1)

    hand_over(lambda shared: barrier(shared).Arrive(0), lambda shared: barrier(shared).Wait(0))


@twins("call-order", "does not start as 0")
def test_a_flag_must_start_clear(wrong):
    run_vector(ib(ac.IBSet), flags() + wrong)


@twins("unwritten-read", "GetValue")
def test_a_flag_spoils_its_part_of_ub(wrong):
    def body(shared):
        ac.Duplicate(own := local(16, ac.int32), 5, 16)
        ac.IBSet(shared, own, 0, 0)
        assert own.GetValue(0 if wrong else 8) == 5

    run_vector(body, flags())


@twins("deadlock", "WaitPreBlock")
def test_cores_take_their_turns_in_order(wrong):
    def body(shared, data):
        own = local(32, ac.int32)
        ac.InitDetermineComputeWorkspace(shared, own)
        for turn in range(2):
            ac.WaitPreBlock(shared, own)
            data.SetValue(0, 10 * data.GetValue(0) + ac.GetBlockIdx() + 1)
            flush(data)
            if not (wrong and turn):
                ac.NotifyNextBlock(shared, own)

    run_vector(body, flags(), data := np.zeros(1, np.int32), blocks=3)
    assert data[0] == 123123


@twins("deadlock", "MTE2_V event 1")
def test_the_spellings_of_a_flag_pair_up(wrong):
    def body():
        ac.set_flag(ac.PIPE_MTE2, ac.PIPE_V, 0 if wrong else 1)
        ac.TQueSync(ac.PIPE_MTE2, ac.PIPE_V).WaitFlag(1)
        ac.SetFlag(2, event=ac.HardEvent.V_S)
        ac.wait_flag(ac.PIPE_V, ac.PIPE_S, 2)

    run_vector(body)


@twins("assert", "Trap")
def test_a_trap_stops_the_launch(wrong):
    run_vector(ac.Trap if wrong else lambda: ac.pipe_barrier(ac.PIPE_ALL))


def test_an_event_goes_from_the_cube_to_its_vector_cores():
    def body(data):
        if ac.ASCEND_IS_AIC:
            data.SetValue(32, 7)
            flush(data)
            ac.NotifyEvent(3, pipe=ac.PIPE_FIX)
        else:
            ac.WaitEvent(3)
            data.SetValue(16 * ac.GetSubBlockIdx(), data.GetValue(32))

    run_vector(body, data := np.zeros((3, 16), np.int32), kernel_type="KERNEL_TYPE_MIX_AIC_1_2")
    assert data[:, 0].tolist() == [7, 7, 7]


@pytest.mark.parametrize(
    ("code", "body"),
    [
        ("out-of-bounds", ib(ac.IBWait, 64)),
        ("bad-argument", lambda shared: ac.GroupBarrier(shared.GetPhyAddr(1), 1, 1)),
        ("bad-argument", lambda shared: ac.GroupBarrier(shared.GetPhyAddr(), 1, 1).Arrive(1)),
        ("bad-argument", lambda _: ac.set_flag(ac.PIPE_ALL, ac.PIPE_V, 0)),
    ],
)
def test_a_flag_must_exist(code, body):
    with raises(code):
        run_vector(body, flags())
