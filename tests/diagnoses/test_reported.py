"""Mistakes that people have reported from real chips."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit import host
from tests import oracle
from tests.diagnoses.twins import check, twins
from tests.oracle import exact, small
from tests.support import (
    FLOAT,
    HALF,
    WORKSPACE,
    gm_type,
    hand_tiling,
    raises,
    run_body,
    tensor,
    whole_product,
)

INTEGERS = gm_type("int8"), gm_type("int8"), gm_type("int32")


def share_of(t, has_tail=True):
    def body(mm, a, b, c):
        column, row = divmod(ac.GetBlockIdx(), ac.Ceil(t.M, t.singleCoreM))
        row, column = row * t.singleCoreM, column * t.singleCoreN
        if has_tail:
            mm.SetTail(min(t.singleCoreM, t.M - row), min(t.singleCoreN, t.N - column))
        whole_product(mm, a[row * t.Ka], b[column], c[row * t.N + column])

    return body


def check_int8(t, blocks):
    a, b, c = small((128, 512), "int8"), small((512, 512), "int8"), np.zeros((128, 512), np.int32)
    options = {"types": INTEGERS, "cube_only": False, "both_vectors": True}
    run_body(share_of(t), t, a, b, c, blocks=blocks, **options)
    np.testing.assert_array_equal(c, exact(a, b))


@twins("illegal-tiling", "never filled", "GetTiling")
def test_ignoring_minus_one_from_get_tiling(wrong):
    t = ac.TCubeTiling() if wrong else hand_tiling(128, 512, 512, (16, 256, 512), (16, 32, 32))
    check_int8(t, 8)


@twins("bad-tail", "Core 16", "N = 0", "usedCoreNum is 16", "32 cores", "8 blocks")
def test_assuming_that_set_dim_yields_that_many_cores(wrong):
    check_int8(hand_tiling(128, 512, 512, (16, 256, 512), (16, 32, 32)), 16 if wrong else 8)


def without_tail(wrong, spare, shape):
    """The arrays have `spare` more elements than their matrices."""
    t, a, b = hand_tiling(16, 40, 16, (16, 32, 16)), small((16, 16)), small((16, 40), seed=1)
    c = np.zeros(640 + spare, np.float32)
    stored = np.append(b, np.zeros(spare, np.float16))
    run_body(share_of(t, not wrong), t, a, stored.reshape(shape), c.reshape(shape), blocks=2)
    np.testing.assert_array_equal(c[:640], exact(a, b).ravel())


TAIL = "Core 1", "columns 32-63 of 40", "SetTail with N = 8"
test_no_tail = twins("out-of-bounds", *TAIL)(lambda wrong: without_tail(wrong, 0, (-1, 40)))
test_no_tail_in_spare_rows = twins("past-edge", *TAIL)(lambda w: without_tail(w, 80, (-1, 40)))
test_no_tail_in_a_flat_pool = twins("past-edge", *TAIL)(lambda w: without_tail(w, 999, -1))


@twins("past-edge", "Core 1", "rows 16-31 of 20", "M = 4")
def test_no_tail_along_m_in_a_flat_pool(wrong):
    t, a, b = hand_tiling(20, 16, 16, (16, 16, 16)), small(999), small((16, 16), seed=1)
    c = np.zeros(999, np.float32)
    run_body(share_of(t, not wrong), t, a, b, c, blocks=2)
    np.testing.assert_array_equal(c[:320], exact(a[:320].reshape(20, 16), b).ravel())


@twins("transpose-mismatch", "isTranspose = True", "isTrans = False", is_warning=True)
def test_transposing_without_is_trans(wrong):
    a, b, c = small((16, 16)), small((16, 16), seed=1), np.zeros((16, 16), np.float32)

    def body(mm, a, b, c):
        mm.SetTensorA(a)
        mm.SetTensorB(b, True)
        mm.IterateAll(c)

    types = HALF, gm_type("float16", transposed=not wrong), FLOAT
    run_body(body, hand_tiling(16, 16, 16), a, b, c, types=types)
    np.testing.assert_array_equal(c, exact(a, b.T))


@twins("nz-dirty-padding", "K = 200", is_warning=True)
def test_stale_data_in_the_k_padding(wrong):
    a, b = small((64, 200)), small((200, 128), seed=1)
    stored, c = (
        oracle.to_nz(np.pad(a, ((0, 0), (0, 8)), constant_values=wrong)),
        np.zeros((64, 128), "f4"),
    )
    types = gm_type("float16", "NZ"), HALF, FLOAT
    run_body(
        whole_product, hand_tiling(64, 128, 200, base=(64, 128, 128)), stored, b, c, types=types
    )
    np.testing.assert_array_equal(c, exact(a, b))


def test_nd_inputs_ignore_what_lies_beyond_k():
    a, b = np.full((64, 256), np.nan, np.float16), np.full((256, 128), np.nan, np.float16)
    a[:, :200], b[:200], c = small((64, 200)), small((200, 128)), np.zeros((64, 128), np.float32)
    t = hand_tiling(64, 128, 256, (64, 128, 200), (64, 128, 128), usedCoreNum=1)
    run_body(whole_product, t, a, b, c)
    np.testing.assert_array_equal(c, exact(a[:, :200], b[:200]))


@twins("illegal-tiling", "131,072 bytes", "65,536, halved", "baseN that fits is 128")
def test_a_base_tile_too_large_for_l0(wrong):
    check(tiling=hand_tiling(32, 32, 48, base=(64, 512 if wrong else 128, 128)))


PER_BLOCK = 147_456


@twins("int-overflow", "ac.GetBlockIdx() * per_block", "per_block = 147456000")
def test_an_offset_that_wraps_in_32_bits(wrong):
    offsets = []

    @ac.kernel(cube_only=True)
    def offset(per_block):
        offsets.append(ac.GetBlockIdx() * per_block)

    offset[24]((np.int32 if wrong else np.int64)(1000 * PER_BLOCK))
    assert offsets[-1] == 23_000 * PER_BLOCK


def test_a_floats_overflow_is_left_to_numpy():
    @ac.kernel(cube_only=True)
    def square(x):
        assert x * x == np.inf

    with pytest.warns(RuntimeWarning, match="overflow"):
        square[1](np.float16(300))


def test_a_workspace_whose_size_wrapped_in_32_bits():
    @ac.kernel(cube_only=True)
    def mark(workspace):
        own = tensor(ac.GetUserWorkspace(workspace) + ac.GetBlockIdx() * PER_BLOCK, ac.int8)
        own.SetValue(0, 1)

    system, blocks = 16 * 2**20, 29_128
    needed, given = system + blocks * PER_BLOCK, system + blocks * PER_BLOCK % 2**32
    with raises("out-of-bounds", f"has {given}", f"{blocks} cores need {needed}", "32 bits"):
        mark[blocks](np.zeros(given, np.uint8))


def register_with(workspace, have_workspace=True):
    @ac.kernel(have_workspace=have_workspace)
    def register(workspace):
        mm = ac.Matmul(HALF, HALF, FLOAT)
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, hand_tiling(16, 16, 16))

    register[1](workspace)


@twins("no-workspace", "16777216", "SetSysWorkspace")
def test_no_system_workspace(wrong):
    register_with(WORKSPACE, have_workspace=not wrong)


@twins("short-workspace", "needs 16777216", "gives it 16777215")
def test_a_short_system_workspace(wrong):
    register_with(WORKSPACE[: host.PlatformAscendC("Ascend910B1").GetLibApiWorkSpaceSize() - wrong])


def test_a_slow_core_is_not_a_stuck_one():
    """One core waits at a barrier for as long as the other works."""
    a, c = small((512, 512)), np.zeros((512, 512), np.float32)

    def body(mm, a, c):
        for _ in range(0 if ac.GetBlockIdx() else 40):
            whole_product(mm, a, a, c)
        ac.SyncAll()

    tiling = aj.make_tiling(aj.Problem(512, 512, 512), cores=1)
    run_body(body, tiling, a, c, cube_only=False, both_vectors=True)
    np.testing.assert_array_equal(c, exact(a, a))
