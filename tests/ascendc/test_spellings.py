"""The forms that a kernel ported from the vendor's documents may use, and float16's quick path."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests.oracle import exact, small
from tests.support import (
    FLOAT,
    HALF,
    copy_in_turn,
    hand_tiling,
    loaded,
    local,
    raises,
    run_body,
    run_vector,
    tensor,
)


def test_parameters_go_by_the_documents_names_too():
    a, b, c = small((16, 32)), small((24, 32), seed=1), np.zeros((16, 24), np.float32)

    def body(mm, a, b, c):
        mm.SetOrgShape(M=16, N=24, K=32)
        mm.SetHF32(enable=False)
        mm.SetTail(n=24)
        mm.SetTensorA(a, isTranspose=False)
        mm.SetTensorB(b, isTranspose=True)
        while mm.Iterate():
            mm.GetTensorC(dst=c)

    types = HALF, ac.MatmulType("GM", "ND", TYPE=ac.half, ISTRANS=True), FLOAT
    run_body(body, hand_tiling(16, 24, 32, (16, 32, 32)), a, b, c, types=types, cfg=ac.CFG_NORM)
    np.testing.assert_array_equal(c, exact(a, b.T))


@pytest.mark.parametrize(
    ("call", "fragment"),
    [
        (lambda mm: mm.SetTail(rows=1), "It takes tailM, tailN, tailK"),
        (lambda mm: mm.SetTail(tailM=1, m=2), "Matmul.SetTail"),
        (lambda mm: mm.IterateAll(), "Matmul.IterateAll"),
        (lambda mm: ac.TQue("VECIN").AllocTensor(), "It takes dtype"),
        (lambda mm: ac.CrossCoreSetFlag(2, ac.PIPE_FIX, 8), "It takes flagId, modeId, pipe"),
    ],
)
def test_another_form_is_refused_by_name(call, fragment):
    with raises("unsupported", fragment, "Core 0"):
        run_body(call, hand_tiling(16, 16, 16))


def test_quantisation_parameters_may_come_as_int64():
    seen = []
    with aj.checks(strict=True):
        run_vector(
            lambda x: seen.append(tensor(x.GetPhyAddr(), ac.uint64).GetValue(0)), np.int64([7])
        )
    assert seen == [7]


def test_an_event_from_the_pipe():
    def body(x):
        event = ac.GetTPipePtr().FetchEventID(ac.HardEvent.MTE2_V)
        ac.SetFlag(event, event=ac.HardEvent.MTE2_V)
        ac.WaitFlag(event, event=ac.HardEvent.MTE2_V)
        ac.WaitFlag(event, event=ac.HardEvent.MTE2_V)

    with raises("deadlock", "MTE2_V"):
        run_vector(body, np.zeros(1, np.float32))


SLOPE = np.float16(0.01)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda z, x, y, n: ac.Add(z, x, y, n), np.add),
        (lambda z, x, y, n: ac.Mul(z, x, y, n), np.multiply),
        (lambda z, x, y, n: ac.Div(z, x, y, n), np.divide),
        (
            lambda z, x, y, n: ac.LeakyRelu(z, x, 0.01, n),
            lambda x, _: np.where(x < 0, x * SLOPE, x),
        ),
    ],
)
def test_long_runs_of_halves_round_as_short_ones(call, expected):
    every = np.random.default_rng(0).permutation(2**16).astype(np.uint16).view(np.float16)
    x, y = every.reshape(2, -1)
    z, count = np.zeros_like(x), x.size - 5

    def body(x_gm, y_gm, z_gm):
        first = loaded(x_gm, x.size)
        call(first, first, loaded(y_gm, x.size), count)
        copy_in_turn(z_gm, first, x.size)

    run_vector(body, x, y, z)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(z, np.append(expected(x, y)[:count], x[count:]))


def test_a_long_cast_to_halves_and_back():
    rng = np.random.default_rng(0)
    x = (rng.standard_normal(8192) * 2.0 ** rng.integers(-28, 18, 8192)).astype(np.float32)
    with np.errstate(over="ignore"):
        expected = x.astype(np.float16).astype(np.float32)

    def body(gm):
        floats, halves = loaded(gm, x.size), local(x.size, ac.half)
        ac.Cast(halves, floats, ac.RoundMode.CAST_RINT, x.size)
        ac.Cast(floats, halves, ac.RoundMode.CAST_NONE, x.size)
        copy_in_turn(gm, floats, x.size)

    run_vector(body, x)
    np.testing.assert_array_equal(x, expected)
