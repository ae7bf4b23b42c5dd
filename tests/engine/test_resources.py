"""Threads and memory: neither changes a result, and the engine stays inside its buffers."""

import ctypes
import itertools
import mmap
import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit.engine import plan
from ascend_jit.engine.job import PANELS, Board
from tests import oracle
from tests.oracle import assert_same_bits, draw
from tests.support import gm_type, hand_tiling, raises, run_body

A, B = draw((300, 290), "float32", 1), draw((290, 520), "float32", 2)
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


@pytest.fixture(scope="module")
def expected():
    return oracle.product(A, B)


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("cores", [1, 5, 24, 48])
def test_bits_depend_on_neither_threads_nor_tiling(monkeypatch, expected, threads, cores):
    monkeypatch.setenv("ASCEND_JIT_THREADS", str(threads))
    tiling = aj.make_tiling(aj.Problem(300, 520, 290, "float32"), cores)
    assert_same_bits(aj.matmul(A, B, tiling=tiling), expected)


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("room", [0, 102_400, 307_200])
def test_panels_that_do_not_fit_are_streamed(monkeypatch, expected, room, order):
    monkeypatch.setattr(plan, "PANEL_BYTES", room)
    tiling = hand_tiling(300, 520, 290, base=(32, 48, 32), iterateOrder=order, stepM=3, stepN=3)
    assert_same_bits(aj.matmul(A, B, tiling=tiling), expected)


@pytest.mark.parametrize("room", [2**26, 2**19, 2**18])
@pytest.mark.parametrize("share", [(148, 100, 290), (64, 200, 290)])
def test_cores_share_packed_panels(monkeypatch, expected, room, share):
    monkeypatch.setattr(plan, "PANEL_BYTES", room)
    tiling = hand_tiling(300, 520, 290, share, base=(32, 48, 32))
    for scale in (1, 2):  # nothing may be left over from the call before
        assert_same_bits(aj.matmul(A * scale, B, tiling=tiling), expected * scale)


def test_one_matrix_may_be_both_operands():
    tiling = hand_tiling(300, 300, 290, (148, 148, 290), base=(32, 32, 32))
    assert_same_bits(aj.matmul(A, A, trans_b=True, tiling=tiling), oracle.product(A, A.T))


def test_scratch_stays_under_128_mib_at_any_shape():
    board = Board(*plan.lay_out([], work=2**60, threads=1))
    assert PANELS + board.room < plan.SCRATCH_LIMIT == 128 * 2**20


def test_callers_on_several_threads_do_not_disturb_each_other(expected):
    with ThreadPoolExecutor(4) as pool:
        for scale, c in enumerate(pool.map(lambda s: aj.matmul(A * 2**s, B), range(8))):
            assert_same_bits(c, expected * 2**scale)


def _exit_with_check(expected):
    sys.exit(0 if np.array_equal(aj.matmul(A, B), expected) else 1)


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_threads_of_its_own(monkeypatch, expected):
    monkeypatch.setenv("ASCEND_JIT_THREADS", "2")
    aj.matmul(A, B)
    child = multiprocessing.get_context("fork").Process(target=_exit_with_check, args=[expected])
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize("setting", ["0", "-1", "two", "1.5"])
def test_a_bad_thread_count_is_refused(monkeypatch, setting):
    monkeypatch.setenv("ASCEND_JIT_THREADS", setting)
    with raises("bad-setting", setting):
        aj.matmul(A, B)


def fenced(array, at_end):
    """A copy of `array` right next to a page that faults on any access."""
    room = oracle.up(array.nbytes, mmap.PAGESIZE)
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * mmap.PAGESIZE), np.uint8)
    for page in (0, mmap.PAGESIZE + room):
        address = ctypes.c_void_p(memory.ctypes.data + page)
        assert ctypes.CDLL(None).mprotect(address, mmap.PAGESIZE, 0) == 0
    start = mmap.PAGESIZE + (room - array.nbytes if at_end else 0)
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@posix_only
@pytest.mark.parametrize("dtype", ["float16", "float32", "int8"])
@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (3, 150, 77), (2, 41, 544), (23, 9, 131), (41, 35, 7)]
)
def test_no_byte_outside_the_buffers_is_touched(dtype, shape):
    m, n, k = shape
    sums = "int32" if dtype == "int8" else "float32"
    a, b, bias = draw((m, k), dtype, 1), draw((k, n), dtype, 2), draw(n, sums, 3)
    expected = oracle.product(a, b, bias)
    for transposed, layout, at_end in itertools.product((False, True), ("ND", "NZ"), (False, True)):
        inputs = [oracle.as_input(matrix, transposed, layout) for matrix in (a, b)]
        arrays = [fenced(array, at_end) for array in (*inputs, bias, np.zeros_like(expected))]

        def body(mm, a, b, bias, c, transposed=transposed):
            mm.SetTensorA(a, transposed)
            mm.SetTensorB(b, transposed)
            mm.SetBias(bias)
            mm.IterateAll(c, enAtomic=1)

        types = (*[gm_type(dtype, layout, transposed)] * 2, gm_type(sums))
        run_body(body, hand_tiling(m, n, k, base=(32, 128, 32), isBias=1), *arrays, types=types)
        assert_same_bits(arrays[-1], expected)
        assert_same_bits(aj.nd_to_nz(fenced(a, at_end)), oracle.to_nz(a))
