"""A program for each of the vendor's, at its shape and with the rules that it breaks."""

import warnings
from contextlib import contextmanager

import asc
import numpy as np
import pytest

from tests.oracle import exact, small
from tests.pyasc.programs import matmuls
from tests.pyasc.programs.matmuls import WORKSPACE, tiler_for, tiling_of
from tests.support import raises


@contextmanager
def warnings_are(*codes):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    assert {w.message.code for w in caught} == set(codes)
    assert all(w.filename.endswith("matmuls.py") for w in caught)


def operands(m, n, k, dtype="float16", batch=()):
    a, b = small((*batch, m, k), dtype, seed=1), small((*batch, k, n), dtype, seed=2)
    return a, b, np.zeros((*batch, m, n), np.float32)


def summary(t):
    return t.used_core_num, (t.single_core_m, t.single_core_n), (t.base_m, t.base_n, t.base_k)


def leaky(x):
    return np.where(x < 0, x / 4, x)


@pytest.mark.parametrize("blocks", [22, 24])
def test_mix(blocks):
    tiling = tiling_of(tiler_for(512, 1024, 512, 48, c_position="GM"))
    assert summary(tiling) == (44, (47, 256), (48, 256, 64))
    a, b, c = operands(512, 1024, 512)
    assert matmuls.mix_kernel[blocks](a, b, c, tiling, WORKSPACE) is None
    np.testing.assert_array_equal(c, exact(a, b))


def test_cube_only():
    tiling = tiling_of(tiler_for(128, 30720, 64, 24, c_position="GM"))
    assert summary(tiling) == (24, (128, 1280), (128, 256, 64))
    (a, b, c), before = operands(128, 30720, 64), tiling.pack()
    matmuls.cube_kernel[24](a, b, c, np.zeros(1, np.float32), tiling, WORKSPACE)
    np.testing.assert_array_equal(c, exact(a, b))
    assert tiling.pack() == before


def test_leaky_relu_tiling():
    """The program itself is the example, which test_command.py runs."""
    tiler = tiler_for(1024, 640, 256, 2, has_bias=True)
    tiler.set_fix_split(256, 128, -1)
    tiling = tiling_of(tiler)
    assert summary(tiling) == (2, (512, 640), (256, 128, 64))
    assert tiling.step_n == 1  # or the tiles would not come down one column at a time


@pytest.mark.parametrize("by_tile", [False, True])
def test_hand_tiling_on_twice_the_cores(by_tile):
    a, b, c = operands(256, 256, 256, "float32")
    with warnings_are("equal-writes"):
        matmuls.wrapped_kernel[16](a, b, c, matmuls.hand_tiling(), WORKSPACE, by_tile)
    np.testing.assert_array_equal(c, exact(a, b))


def test_float32_is_not_rounded_to_hf32():
    a, b = np.random.default_rng(0).uniform(-5, 5, (2, 256, 256)).astype(np.float32)
    c = np.zeros_like(a)
    with warnings_are("equal-writes"):
        matmuls.queueless_kernel[16](a, b, c, matmuls.hand_tiling(), WORKSPACE)
    np.testing.assert_allclose(c, a.astype(np.float64) @ b, rtol=0, atol=1e-3)


@pytest.mark.parametrize("queues", [1, 2])
def test_overcommitted_ub(queues):
    tiling = tiling_of(tiler_for(1024, 512, 256, 16, "DT_FLOAT", has_bias=True))
    assert summary(tiling) == (16, (128, 256), (128, 256, 32))
    (a, b, c), bias = operands(1024, 512, 256, "float32"), small(512, "float32")
    with warnings_are("equal-writes", "on-chip-overcommitted"):
        matmuls.queued_kernel[16](a, b, bias, c, 0.25, tiling, WORKSPACE, queues)
    np.testing.assert_array_equal(c, leaky(exact(a, b, bias)))


def test_iterate_all_with_c_declared_in_ub():
    tiling = tiling_of(tiler_for(256, 128, 64, 16))
    assert summary(tiling) == (16, (128, 16), (128, 16, 64))
    a, b, c = operands(256, 128, 64)
    with warnings_are("equal-writes"):
        matmuls.wrapped_kernel[16](a=a, b=b, c=c, workspace=WORKSPACE, tiling=tiling)
    np.testing.assert_array_equal(c, exact(a, b))


@pytest.mark.parametrize("layout", [asc.LayoutMode.NORMAL, asc.LayoutMode.BNGS1S2])
@pytest.mark.parametrize(("size", "dtype"), [(64, "float32"), (32, "float16")])
def test_batch(size, dtype, layout):
    tiler = tiler_for(size, size, size, 16, "DT_FLOAT16" if size == 32 else "DT_FLOAT")
    for set_layout in (tiler.set_a_layout, tiler.set_b_layout, tiler.set_c_layout):
        set_layout(2, size, 1, 1, size)
    tiler.set_batch_num(2)
    tiling = tiling_of(tiler)
    assert summary(tiling) == (1, (size, size), (size, size, size))
    a, b, c = operands(size, size, size, dtype, batch=(2,))
    with warnings_are("equal-writes"):
        matmuls.batch_kernel[1](a, b, c, tiling, WORKSPACE, layout)
    np.testing.assert_array_equal(c, [exact(a[0], b[0]), exact(a[1], b[1])])


def test_a_dropped_tail_is_diagnosed_at_the_users_line_and_in_pyascs_words():
    tiling = tiling_of(tiler_for(512, 1024, 512, 48, c_position="GM"))
    with raises("out-of-bounds", "Core 10, ", "matmuls.py:", "SetTail is set_tail"):
        matmuls.wrapped_kernel[22](*operands(512, 1024, 512), tiling, WORKSPACE)


def test_an_unfilled_tiling_is_diagnosed():
    with raises("illegal-tiling", "never filled"):
        matmuls.mix_kernel[1](*operands(16, 16, 16), asc.adv.TCubeTiling(), WORKSPACE)
