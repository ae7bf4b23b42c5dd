"""What the Matmul object does when it is used properly."""

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests import oracle
from tests.oracle import exact, small
from tests.support import (
    FLOAT,
    HALF,
    WORKSPACE,
    barrier,
    flush,
    gm_type,
    hand_tiling,
    ignoring,
    run_body,
    tensor,
    warns,
    whole_product,
)

M, N, K = 40, 70, 50
A, B, BIAS = small((M, K), seed=1), small((K, N), seed=2), small(N, "float32", 3)
EXPECTED = exact(A, B)
TILING = hand_tiling(M, N, K, isBias=1)


def blank(*shape):
    return np.full(shape or (M, N), np.nan, np.float32)


def tile_of(matrix, i, j, side=16):
    return matrix[i * side : (i + 1) * side, j * side : (j + 1) * side]


@pytest.mark.parametrize("scale", [1, 8])  # the larger one waits in the queue
@pytest.mark.parametrize("layout", ["ND", "NZ"])
@pytest.mark.parametrize(
    ("order", "step_m", "step_n"), [(0, 1, 1), (0, 1, 2), (1, 1, 1), (1, 2, 3)]
)
def test_sequential_writes_pack_each_tile_in_walk_order(order, step_m, step_n, layout, scale):
    m, n, k, side = M * scale - 1, N * scale - 1, K * scale, 16 * scale
    a, b, slots = small((m, k), seed=1), small((k, n), seed=2), blank(15, side * side)

    def body(mm, a, b, c):
        mm.SetTensorA(a)
        mm.SetTensorB(b)
        while mm.Iterate():
            mm.GetTensorC(c, 0, True)
            c = c[side * side]

    fields = {"iterateOrder": order, "stepM": step_m, "stepN": step_n}
    tiling = hand_tiling(m, n, k, base=(side, side, 32), **fields)
    run_body(body, tiling, a, b, slots, types=(HALF, HALF, gm_type("float32", layout)))
    for slot, (i, j) in zip(slots, oracle.walk(3, 5, order, step_m, step_n), strict=True):
        tile = tile_of(exact(a, b), i, j, side)
        if layout == "NZ":  # only the real rows are written
            is_real = oracle.to_nz(np.ones((len(tile), oracle.up(tile.shape[1], 16))), 16) == 1
            tile = np.where(is_real, oracle.to_nz(tile, 16), np.nan)
        np.testing.assert_array_equal(slot[: tile.size], tile.ravel())
        assert np.isnan(slot[tile.size :]).all()


@pytest.mark.parametrize("scale", [1, 8])
@ignoring("unwritten-output")
def test_a_loop_cut_short_writes_only_its_tiles(scale):
    m, n, k, side = M * scale, N * scale, K * scale, 16 * scale
    a, b, c = small((m, k), seed=1), small((k, n), seed=2), blank(m, n)

    def body(mm, a, b, c):
        mm.SetTensorA(a)
        mm.SetTensorB(b)
        for _ in range(5):
            assert mm.Iterate()
            mm.GetTensorC(c)

    run_body(body, hand_tiling(m, n, k, base=(side, side, 32), stepN=2), a, b, c)
    expected = blank(m, n)
    for i, j in oracle.walk(3, 5, 0, 1, 2)[:5]:
        tile_of(expected, i, j, side)[:] = tile_of(exact(a, b), i, j, side)
    np.testing.assert_array_equal(c, expected)


def test_iterate_all_finishes_a_walk_and_iterate_then_stays_false():
    c = blank()

    def body(mm, a, b, c):
        mm.SetTensorA(a)
        mm.SetTensorB(b)
        mm.Iterate()
        mm.GetTensorC(c, enAtomic=0)
        barrier()
        c.SetValue(0, 999)
        flush(c)
        mm.IterateAll(c, enSequentialWrite=True)  # which CUBE_ONLY ignores
        mm.End()
        assert not mm.Iterate()

    run_body(body, TILING, A, B, c)
    assert c[0, 0] == 999
    np.testing.assert_array_equal(c.ravel()[1:], EXPECTED.ravel()[1:])


@ignoring("unwritten-output")
def test_the_next_tensor_may_be_set_before_the_tile_is_taken():
    c = blank()

    def body(mm, a, b, c):
        mm.SetTensorA(a)
        mm.SetTensorB(b)
        mm.Iterate()
        mm.SetTensorA(a[1])
        mm.GetTensorC(c)

    run_body(body, TILING, A, B, c)
    np.testing.assert_array_equal(tile_of(c, 0, 0), tile_of(EXPECTED, 0, 0))


def test_org_shape_gives_each_matrix_its_own_pitch():
    c = blank(M, 33)

    def body(mm, a, b, c):
        mm.SetOrgShape(M, N, K, K, 33)
        mm.SetSingleShape(10, 20, 30)
        mm.SetTail(-1, 21)
        whole_product(mm, a[2 * K + 3], b[4 * N + 5], c[33 + 6])

    run_body(body, TILING, A, B, c)
    expected = blank(M, 33)
    expected[1:11, 6:27] = exact(A[2:12, 3:33], B[4:34, 5:26])
    np.testing.assert_array_equal(c, expected)


@ignoring("past-edge", "unwritten-output")
def test_a_wrong_offset_gives_the_wrong_answer_that_a_chip_would():
    c = blank()

    def body(mm, a, b, c):
        mm.SetTail(M - 1)
        whole_product(mm, a[1], b, c)

    run_body(body, TILING, A, B, c)
    np.testing.assert_array_equal(c[:-1], exact(A.ravel()[1 : 1 + (M - 1) * K].reshape(-1, K), B))


def test_settings_capture_a_tensor_as_it_was():
    c = blank()

    def body(mm, a, b, c):
        mm.SetTensorA(a)
        mm.SetTensorB(b)
        a.SetGlobalBuffer(b.GetPhyAddr())
        mm.IterateAll(c)

    run_body(body, TILING, A, B, c)
    np.testing.assert_array_equal(c, EXPECTED)


@pytest.mark.parametrize("cube_only", [True, False])
def test_a_bias_outlives_its_product_only_in_cube_only(cube_only):
    c = blank(3, M, N)

    def body(mm, a, b, bias, c):
        mm.SetBias(bias)
        whole_product(mm, a, b, c)
        whole_product(mm, a, b, c[M * N])
        mm.DisableBias()
        whole_product(mm, a, b, c[2 * M * N])

    run_body(body, TILING, A, B, BIAS, c, cube_only=cube_only)
    np.testing.assert_array_equal(c, [EXPECTED + BIAS, EXPECTED + BIAS * cube_only, EXPECTED])


def test_set_bias_alone_restarts_the_walk_in_cube_only():
    c = blank()

    def body(mm, a, b, bias, c):
        whole_product(mm, a, b, c)
        mm.SetBias(bias)
        mm.IterateAll(c, enAtomic=1)

    run_body(body, TILING, A, B, BIAS, c)
    np.testing.assert_array_equal(c, 2 * EXPECTED + BIAS)


@pytest.mark.parametrize(("cube_only", "rows"), [(True, 5), (False, M)])
@ignoring("unwritten-output")
def test_two_tails_merge_only_in_cube_only(cube_only, rows):
    c = blank()

    def body(mm, a, b, c):
        mm.SetTail(5)
        mm.SetTail(-1, 7)
        whole_product(mm, a, b, c)

    run_body(body, TILING, A, B, c, cube_only=cube_only)
    np.testing.assert_array_equal(c[:rows, :7], EXPECTED[:rows, :7])
    assert np.isfinite(c).sum() == rows * 7


def test_mix_iterate_all_packs_tiles_into_whole_slots():
    slots = blank(15, 256)

    def body(mm, a, b, c):
        mm.SetTensorA(a)
        mm.SetTensorB(b)
        mm.IterateAll(c, 0, True)

    run_body(body, TILING, A, B, slots, cube_only=False)
    for slot, (i, j) in zip(slots, oracle.walk(3, 5, 0, 1, 1), strict=True):
        tile = tile_of(EXPECTED, i, j)
        np.testing.assert_array_equal(slot[: tile.size], tile.ravel())


def test_an_nz_result_steps_by_the_unrounded_m():
    c = blank(5, M, 16)
    with warns("nz-result-unaligned"):
        run_body(whole_product, TILING, A, B, c, types=(HALF, HALF, gm_type("float32", "NZ")))
    np.testing.assert_array_equal(c, oracle.to_nz(EXPECTED, 16).reshape(5, 48, 16)[:, :M])


def test_two_objects_take_turns_and_a_lone_one_can_be_tiled_late():
    c, d, e = blank(), blank(5, N), blank()

    @ac.kernel(cube_only=True)
    def kernel(a, b, c, d, e, workspace):
        a, b = tensor(a, ac.half), tensor(b, ac.half)
        first, second, late = (ac.Matmul(HALF, HALF, FLOAT) for _ in range(3))
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), workspace, first, TILING, second, hand_tiling(5, N, K))
        whole_product(first, a, b, tensor(c, ac.float32))
        whole_product(second, a, b, tensor(d, ac.float32))
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), workspace, late)
        late.Init(TILING)
        whole_product(late, a, b, tensor(e, ac.float32))

    kernel[1](A, B, c, d, e, WORKSPACE)
    np.testing.assert_array_equal(
        np.vstack([c, d, e]), np.vstack([EXPECTED, EXPECTED[:5], EXPECTED])
    )
