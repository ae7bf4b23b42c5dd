"""Work waits in the log, yet memory must look as if each operation had run when it was issued."""

import time
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ascend_jit import ascendc as ac
from ascend_jit.base.regions import Region
from ascend_jit.engine.dispatch import Round
from tests.oracle import exact, small
from tests.support import (
    FLOAT,
    barrier,
    flush,
    hand_tiling,
    ignoring,
    run_body,
    tensor,
    warns,
    whole_product,
)

N = 224  # large enough for jobs to wait
TILING = hand_tiling(N, N, N, base=(64, 64, 32))
TYPES = (FLOAT, FLOAT, FLOAT)
regions = st.tuples(st.integers(0, 40), st.integers(1, 4), st.integers(7, 8), st.integers(1, 9))


def matrices(count):
    return [small((N, N), "float32", seed) for seed in range(count)]


@given(regions, regions)
def test_no_overlap_is_missed(first, second):
    def covered(start, runs, pitch, width):
        return {start + run * pitch + byte for run in range(runs) for byte in range(width)}

    if covered(*first) & covered(*second):
        assert Region.of(*first).may_overlap(Region.of(*second))


def test_side_by_side_blocks_do_not_overlap():
    assert not Region.of(0, 4, 10, 6).may_overlap(Region.of(6, 4, 10, 4))


def test_a_product_sees_the_result_of_the_one_before():
    a, b, middle, c = matrices(4)

    def body(mm, a, b, middle, c):
        whole_product(mm, a, b, middle)
        barrier()
        whole_product(mm, middle, b, c)

    run_body(body, TILING, a, b, middle, c, types=TYPES)
    np.testing.assert_array_equal(c, exact(exact(a, b), b))


def test_a_product_does_not_see_what_a_later_one_writes():
    a, b, c = matrices(3)
    expected = exact(a, b)

    def body(mm, a, b, c):
        whole_product(mm, a, b, c)
        whole_product(mm, b, b, a)

    run_body(body, TILING, a, b, c, types=TYPES)
    np.testing.assert_array_equal(c, expected)
    np.testing.assert_array_equal(a, exact(b, b))


def test_scalar_reads_and_writes_keep_their_place_in_the_order():
    a, b, c, d = matrices(4)
    first = exact(a, b)
    seen = []

    def body(mm, a, b, c, d):
        whole_product(mm, a, b, c)
        barrier()
        a.SetValue(0, 100)
        flush(a)
        whole_product(mm, a, b, d)
        barrier()
        seen.append(d.GetValue(1))

    run_body(body, TILING, a, b, c, d, types=TYPES)
    np.testing.assert_array_equal(c, first)
    assert a[0, 0] == 100
    assert seen == [exact(a, b)[0, 1]]


@ignoring("race")
def test_the_last_core_to_write_wins_on_any_number_of_threads(monkeypatch):
    monkeypatch.setenv("ASCEND_JIT_THREADS", "4")
    a, b, c = small((4, N, N), "float32"), *matrices(2)

    def body(mm, a, b, c):
        whole_product(mm, a[ac.GetBlockIdx() * N * N], b, c)

    run_body(body, TILING, a, b, c, types=TYPES, blocks=4)
    np.testing.assert_array_equal(c, exact(a[3], b))


def test_a_waiting_job_keeps_an_earlier_launchs_array_alive():
    b, c = matrices(2)
    addresses, a = [], np.ones((N, N), np.float32)
    ac.kernel(cube_only=True)(lambda a: addresses.append(a))[1](a)
    alive = weakref.ref(a)
    del a

    def body(mm, b, c):
        whole_product(mm, tensor(addresses.pop(), ac.float32), b, c)
        mm.SetTensorA(b)
        assert alive() is not None

    run_body(body, TILING, b, c, types=TYPES)
    np.testing.assert_array_equal(c, exact(np.ones((N, N)), b))


def test_a_result_over_its_own_input_warns():
    a, b = matrices(2)
    with warns("in-place"):
        run_body(lambda mm, a, b: whole_product(mm, a, b, a), TILING, a, b, types=TYPES)


@pytest.fixture
def early_rounds(monkeypatch):
    """The rounds that started while a kernel was still issuing."""
    rounds, start = [], Round.start
    monkeypatch.setenv("ASCEND_JIT_THREADS", "3")
    monkeypatch.setattr(Round, "start", lambda self: (rounds.append(self), start(self)))
    return rounds


def dawdle():
    for _ in range(300):
        ac.PipeBarrier(pipe=ac.PIPE_ALL)


def test_products_that_start_early_keep_their_order(early_rounds):
    a, b, middle, c, d = matrices(5)
    first, old_a = exact(a, b), a.copy()

    def body(mm, a, b, middle, c, d):
        for step in ((a, b, middle), (middle, b, c), (b, a, d), (b, b, a)):
            whole_product(mm, *step)
            dawdle()
        assert middle.GetValue(N * N - 1) == first[-1, -1]

    run_body(body, TILING, a, b, middle, c, d, types=TYPES)
    assert early_rounds
    for result, expected in ((c, exact(first, b)), (d, exact(b, old_a)), (a, exact(b, b))):
        np.testing.assert_array_equal(result, expected)


def test_an_interrupt_leaves_no_early_round_running(early_rounds):
    size = 2048
    a, c = np.ones((size, size), np.float32), np.zeros((size, size), np.float32)

    def body(mm, a, c):
        whole_product(mm, a, a, c)
        dawdle()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_body(body, hand_tiling(size, size, size, base=(64, 64, 32)), a, c, types=TYPES)
    left = c.copy()
    time.sleep(0.05)
    assert early_rounds
    np.testing.assert_array_equal(c, left)
