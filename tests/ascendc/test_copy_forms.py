"""The copies that change a layout, pad from a register, or count int4 in pairs."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests import oracle
from tests.cube.fractals import at, contents, nz, on_cube
from tests.support import (
    copy_in_turn,
    hand_tiling,
    loaded,
    local,
    raises,
    run_body,
    run_vector,
    warns,
)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_nz_in_ub_goes_to_nd(dtype):
    matrices, out = oracle.draw((2, 16, 32), dtype), np.zeros((2, 16, 40), dtype)
    source = np.array([nz(matrix, 16) for matrix in matrices])
    params = ac.Nz2NdParamsFull(2, 10, 32, 2, 16, 40, 16 * 40)
    run_vector(lambda x, y: ac.DataCopy(y, loaded(x, source.size), params), source, out)
    np.testing.assert_array_equal(out[:, :10, :32], matrices[:, :10])
    assert not out[:, 10:].any() and not out[..., 32:].any()


@pytest.mark.parametrize("has_shapes", [True, False])
def test_slices_are_gathered_and_scattered(has_shapes):
    x = oracle.draw((3, 5, 87), "float32")
    y = np.zeros_like(x)
    spread = [(16, 70, 7, 3, 87), (0, 4, 1, 1, 5), (1, 2, 0, 1, 3)]
    packed = [(0, 47, 0, 3, 48), (0, 2, 0, 1, 3), (0, 1, 0, 1, 2)]

    def body(gm_x, gm_y):
        ub, outer = local(48 * 6), spread
        if not has_shapes:
            outer = [ac.SliceInfo(*info[:4]) for info in spread]
            for gm in (gm_x, gm_y):
                gm.SetShapeInfo(ac.ShapeInfo(3, [87, 5, 3]))
        ac.DataCopy(ub, gm_x, packed, outer, 3)
        copy_in_turn(gm_y, ub, outer, packed, 3)

    run_vector(body, x, y)
    is_picked = np.zeros(x.shape, bool)
    is_picked[1:, ::2, 16:40] = is_picked[1:, ::2, 47:71] = True
    np.testing.assert_array_equal(y, np.where(is_picked, x, 0))


def test_slices_must_agree():
    with raises("bad-copy", "1 x 2 runs of 32 bytes", "1 x 1 of 32"):
        run_vector(
            lambda x: ac.DataCopy(local(64), x, [(0, 7, 0, 1, 64)], [(0, 15, 0, 1, 64)]),
            np.zeros(64, np.float32),
        )


def test_padded_runs_go_from_ub_to_nz_in_l1():
    x, found = oracle.draw((16, 32), "float16"), []

    def body(_, gm):
        l1, runs = local(512, ac.half, "TSCM"), ac.DataCopyExtParams(16, 40, 0, 8)
        ac.DataCopyPad(l1, loaded(gm, 512), runs, ac.Nd2NzParams(1, 16, 20, 0, 24, 16, 1, 0))
        found.append(contents(l1, 1024)[0].view(np.float16))

    run_body(body, hand_tiling(16, 16, 32), x, cube_only=False)
    np.testing.assert_array_equal(found[0], nz(x[:, :20], 16).ravel())


def test_the_pad_register_serves_without_is_pad():
    def body(x):
        ac.SetPadValue(9, ac.float32)
        ac.DataCopyPad(ub := local(8), x, (1, 20, 0, 0), (False, 1, 2, 5))
        copy_in_turn(x, ub, ac.DataCopyParams(1, 1), ac.DataCopyEnhancedParams(isRelu=True))

    run_vector(body, x := -np.arange(8, dtype=np.float32))
    assert x.tolist() == [9, 0, -1, -2, -3, -4, 9, 9]


def test_a_pair_of_int4_counts_as_one_element():
    x = oracle.draw((16, 40), "int8").view(np.uint8)

    def body(gm):
        source, l1 = gm.ReinterpretCast(ac.int4), at("A1", ac.int4)
        ac.DataCopy(l1, source, ac.Nd2NzParams(1, 16, 35, 0, 40, 16, 1, 0))
        ac.DataCopy(l1[2048], source, 64)
        return contents(l1, 1088)[0]

    np.testing.assert_array_equal(on_cube(body, x), np.append(nz(x[:, :35], 32), x.ravel()[:64]))


def to_nz(*fields):
    on_cube(lambda gm: ac.DataCopy(at("A1", ac.half), gm, fields), np.zeros(4096, np.float16))


@pytest.mark.parametrize("sizes", [(0, 32, 32), (1, 0, 32), (1, 32, 0)])
def test_an_empty_copy_to_nz_needs_no_strides(sizes):
    def body(gm):
        ac.DataCopy(l1 := at("A1", ac.half), gm, ac.Nd2NzParams(*sizes, 0, 0, 0, 0, 0))
        return contents(l1, 2048)[1]

    assert not on_cube(body, np.zeros(1024, np.float16)).any()


@pytest.mark.parametrize(("rows", "blocks"), [(1, 4), (4, 1), (3, 2), (4, 3)])
def test_a_copy_to_nz_warns_if_its_blocks_collide(rows, blocks):
    for across, down in np.ndindex(5, 5):
        places = {i * (down + 1) + j * (across + 1) for i, j in np.ndindex(rows, blocks)}
        with aj.checks(strict=True) if len(places) == rows * blocks else warns("rows-overlap"):
            to_nz(1, rows, 16 * blocks - 3, 0, 64, across + 1, down + 1, 0)


def test_a_slice_that_ends_early_is_dropped_with_a_warning():
    def body(x, y):
        ac.DataCopy(y, loaded(x, 16), *[[(0, 11, 0, 1, 16)]] * 2)

    with warns("copy-truncated"):
        run_vector(body, np.ones(16, np.float32), y := np.zeros(8, np.float32))
    assert y.all()


def test_elements_of_64_bits_are_padded_only_with_zeros():
    def pad_with(value):
        run_vector(
            lambda x: ac.DataCopyPad(local(4, ac.int64), x, (1, 8, 0, 0), (True, 0, 3, value)),
            np.ones(1, np.int64),
        )

    with aj.checks(strict=True):
        pad_with(0)
    with warns("not-on-a2"):
        pad_with(7)


def test_the_strides_are_also_gaps():
    params = ac.DataCopyParams(2, 1, 3)
    params.dstGap = 5
    assert (params.srcGap, params.dstStride) == (3, 5)
