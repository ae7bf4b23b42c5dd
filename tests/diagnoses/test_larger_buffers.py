"""Matrices that are only part of their arrays: windows, pools and stacks."""

import math

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests.diagnoses.twins import HALVES, MIX, PRODUCT, A, B, twins
from tests.oracle import exact, small
from tests.support import HALF, TO_UB, copy_in_turn, hand_tiling, local, run_body, with_inputs


def own_half(mm, a, b, c, pitch=32):
    row = 16 * ac.GetBlockIdx()
    with_inputs(mm, a[row * 48], b).IterateAll(c[row * pitch])


def pooled(matrix):
    return np.append(matrix, np.ones(999, matrix.dtype))


def test_a_window_may_start_on_any_row():
    a, c = small((40, 48)), np.zeros((64, 32), np.float32)

    def body(mm, a, b, c):
        mm.SetTail(min(16, 40 - 16 * ac.GetBlockIdx()))
        own_half(mm, a, b, c[16 * 32])

    with aj.checks(strict=True):
        run_body(body, hand_tiling(40, 32, 48, (16, 32, 48)), a, B, c, blocks=3)
    np.testing.assert_array_equal(c[16:56], exact(a, B))


def test_groups_of_rows_follow_each_other():
    a, c = small((80, 48)), np.zeros((80, 32), np.float32)

    def body(mm, a, b, c):
        for top, m in ((0, 16), (16, 24), (40, 40)):
            mm.SetOrgShape(m, 32, 48)
            for row in range(top + 16 * ac.GetBlockIdx(), top + m, 32):
                mm.SetTail(min(16, top + m - row))
                with_inputs(mm, a[row * 48], b).IterateAll(c[row * 32])

    with aj.checks(strict=True):
        run_body(body, HALVES, a, B, c, blocks=2)
    np.testing.assert_array_equal(c, exact(a, B))


@twins("past-edge", "rows 16-31 of 20", "M = 4")
def test_one_core_that_loops_without_a_tail(wrong):
    a, c = small((20, 48)), np.zeros(1999, np.float32)

    def body(mm, a, b, c):
        for row in (0, 16):
            mm.SetTail(16 if wrong or not row else 4)
            with_inputs(mm, a[row * 48], b).IterateAll(c[row * 32])

    run_body(body, hand_tiling(20, 32, 48, (16, 32, 48), usedCoreNum=1), pooled(a), B, c)
    np.testing.assert_array_equal(c[:640], exact(a, B).ravel())


@twins("past-edge", "Core 2", "usedCoreNum is 2, and 3 cores")
def test_a_spare_core_that_stays_inside_the_pool(wrong):
    c = np.zeros(1999, np.float32)
    run_body(own_half, HALVES, pooled(A), B, c, blocks=2 + wrong)
    np.testing.assert_array_equal(c[:1024], PRODUCT.ravel())


def copy_tiles(width, columns):
    def body(mm, a, b, c):
        with_inputs(mm, a, b)
        tile = local(256)
        for column in columns:
            mm.Iterate()
            mm.GetTensorC(tile, 0, True)
            blocks = width(column) // 8
            copy_in_turn(c[column], tile, ac.DataCopyParams(16, blocks, 0, 3 - blocks))
        mm.End()

    a, b, c = A[:16].copy(), B[:, :24].copy(), np.zeros(999, np.float32)
    run_body(body, hand_tiling(16, 24, 48), a, b, c, types=TO_UB, **MIX)
    np.testing.assert_array_equal(c[:384], exact(a, b).ravel(), strict=False)


@twins("past-edge", "DataCopy covers columns 16-31 of the 24")
def test_a_copied_tile_that_wraps_in_a_flat_pool(wrong):
    copy_tiles(lambda column: 16 if wrong or not column else 8, (0, 16))


@twins("unwritten-output", "rows 16-31 x columns 0-31")
def test_too_few_blocks_for_a_window(wrong):
    c = np.zeros((32, 48), np.float32)

    def body(mm, a, b, c):
        mm.SetOrgShape(32, 32, 48, 48, 48)
        own_half(mm, a, b, c[8], pitch=48)

    run_body(body, HALVES, A, B, c, blocks=2 - wrong)
    np.testing.assert_array_equal(c[:, 8:40], PRODUCT)


@twins("unwritten-output", "rows 48-63 x columns 0-31", is_warning=True)
def test_round_robin_that_stops_one_share_short(wrong):
    a, c = small((64, 48)), np.zeros((64, 32), np.float32)

    def body(mm, a, b, c):
        for row in range(16 * ac.GetBlockIdx(), 64 - 16 * wrong, 32):
            with_inputs(mm, a[row * 48], b).IterateAll(c[row * 32])

    run_body(body, hand_tiling(64, 32, 48, (16, 32, 48), usedCoreNum=2), a, B, c, blocks=2)
    np.testing.assert_array_equal(c[:48], exact(a, B)[:48])


@twins("unwritten-output", "result number 1", "rows 16-31", is_warning=True)
def test_a_later_result_of_a_stack_left_unfinished(wrong):
    c = np.zeros((3, 32, 32), np.float32)

    def body(mm, a, b, c):
        for index in range(2 - (wrong and ac.GetBlockIdx())):
            own_half(mm, a, b, c[index * 1024])

    run_body(body, HALVES, A, B, c, blocks=2)
    np.testing.assert_array_equal(c[1, :16], PRODUCT[:16])


@pytest.mark.parametrize("seed", range(60))
def test_matrices_packed_in_one_flat_buffer(seed):
    """Wherever each starts, and in whatever order the cores take their shares."""
    random = np.random.default_rng(seed)
    m, n, k = map(int, random.choice([24, 40, 48, 72], 3))
    shapes, starts, end = [(m, k), (k, n), (m, n)], [0, 0, 0], 0
    for index in random.permutation(3):
        starts[index] = end + 8 * int(random.integers(3))
        end = starts[index] + math.prod(shapes[index])
    pool = small((end,), seed=seed)
    a, b, c = (pool[s : s + r * w].reshape(r, w) for s, (r, w) in zip(starts, shapes, strict=True))
    grid = random.permutation([(i, j) for i in range(0, m, 16) for j in range(0, n, 16)]).tolist()

    def body(mm, pool):
        top, left = grid[ac.GetBlockIdx()]
        mm.SetTail(min(16, m - top), min(16, n - left))
        with_inputs(mm, pool[starts[0] + top * k], pool[starts[1] + left])
        mm.IterateAll(pool[starts[2] + top * n + left])

    with aj.checks(strict=True):
        tiling = hand_tiling(m, n, k, (16, 16, k))
        run_body(body, tiling, pool, types=(HALF, HALF, HALF), blocks=len(grid))
    np.testing.assert_array_equal(c, exact(a, b))


@twins("past-edge", "B's share covers columns 32-47 of 40")
def test_a_missing_tail_in_the_second_of_two_packed_matrices(wrong):
    a, b, c = A[:16], small((48, 40)), np.zeros((16, 48), np.float32)

    def body(mm, pool, c):
        left = 16 * ac.GetBlockIdx()
        mm.SetOrgShape(16, 40, 48, 48, 48)
        mm.SetTail(16, 16 if wrong else min(16, 40 - left))
        with_inputs(mm, pool, pool[a.size + left]).IterateAll(c[left])

    run_body(body, hand_tiling(16, 40, 48, (16, 16, 48)), pooled(np.append(a, b)), c, blocks=3)
    np.testing.assert_array_equal(c[:, :40], exact(a, b))
