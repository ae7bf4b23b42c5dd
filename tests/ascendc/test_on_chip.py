"""Matmul with operands and results outside global memory, and cores that cooperate."""

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from tests import oracle
from tests.oracle import assert_same_bits, draw, exact, small
from tests.support import (
    FLOAT,
    HALF,
    TO_UB,
    WORKSPACE,
    barrier,
    copy_in_turn,
    flush,
    gm_type,
    hand_tiling,
    loaded,
    local,
    raises,
    run_body,
    run_vector,
    tensor,
    user_workspace,
    warns,
    whole_product,
    with_inputs,
)

A, B, BIAS = small((32, 48), seed=1), small((48, 32), seed=2), small(32, "float32")
TILING, ONE_TILE = (hand_tiling(32, 32, 48, base=(s, s, 16), isBias=1) for s in (16, 32))
MIX = {"cube_only": False}


def stored_in(position, matrix, transposed):
    layout = "NZ" if position == "TSCM" else "ND"
    kind = ac.MatmulType(position, layout, ac.half, transposed)
    return kind, oracle.as_input(matrix, transposed, layout)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("b_position", ["GM", "VECOUT", "TSCM"])
@pytest.mark.parametrize("a_position", ["GM", "VECOUT", "TSCM"])
def test_inputs_and_a_bias_from_any_position(a_position, b_position, transposed):
    (a_type, a), (b_type, b) = (
        stored_in(a_position, A, transposed),
        stored_in(b_position, B, transposed),
    )

    def body(mm, a, b, bias, c):
        mm.SetTensorA(a if a_position == "GM" else loaded(a, A.size, a_position), transposed)
        mm.SetTensorB(b if b_position == "GM" else loaded(b, B.size, b_position), transposed)
        mm.SetBias(loaded(bias, 32, "VECOUT"))
        mm.IterateAll(c)

    c, types = (
        np.zeros((32, 32), "f4"),
        (a_type, b_type, FLOAT, ac.MatmulType("VECOUT", "ND", "f32")),
    )
    run_body(body, TILING, a, b, BIAS, c, types=types, **MIX)
    np.testing.assert_array_equal(c, exact(A, B, BIAS))


def test_an_input_in_ub_is_taken_as_it_was_and_ignores_the_original_shape():
    def body(mm, a, b, c):
        mm.SetOrgShape(32, 32, 999, 48)
        with_inputs(mm, copy := loaded(a, A.size, "VECOUT"), b)
        barrier()
        ac.Duplicate(copy, 0, A.size)
        mm.IterateAll(c)

    c, types = np.zeros((32, 32), "f4"), (ac.MatmulType("VECOUT", "ND", ac.half), HALF, FLOAT)
    run_body(body, TILING, A, B, c, types=types, **MIX)
    np.testing.assert_array_equal(c, exact(A, B))


@pytest.mark.parametrize("sync", [True, False])
@pytest.mark.parametrize("layout", ["ND", "NZ"])
@pytest.mark.parametrize(("order", "step"), [(0, 1), (0, 2), (1, 2)])
def test_tiles_reach_ub_packed_and_in_the_walks_order(order, step, layout, sync):
    (a, b), tiles = (draw(shape, "float16") for shape in ((48, 40), (40, 80))), []
    t = hand_tiling(48, 80, 40, base=(32, 32, 16), iterateOrder=order, stepM=step, stepN=step)
    places = oracle.walk(2, 3, order, step, step)
    whole = oracle.product(a, b)
    expected = [oracle.as_result(whole[32 * i :, 32 * j :][:32, :32], layout) for i, j in places]

    def body(mm, a, b):
        tile = local(1024)
        mm.SetWorkspace(user_workspace())
        with_inputs(mm, a, b)
        while mm.Iterate(sync=sync):
            mm.GetTensorC(tile, 0, True, sync=sync)
            tiles.append([tile.GetValue(i) for i in range(0, expected[len(tiles)].size, 7)])

    run_body(body, t, a, b, types=(HALF, HALF, ac.MatmulType("VECIN", layout, ac.float32)), **MIX)
    assert tiles == [tile.ravel()[::7].tolist() for tile in expected]


def test_an_asynchronous_tile_can_be_read_in_its_slot():
    def body(mm, a, b, c):
        mm.SetWorkspace(user_workspace())
        with_inputs(mm, a, b).Iterate(sync=False)
        for step in range(4):
            ac.DataCopy(c[256 * step], loaded(mm.GetTensorC(sync=False), 256), 256)

    c = np.zeros((2, 2, 16, 16), np.float32)
    run_body(body, TILING, A, B, c, types=TO_UB, **MIX)
    np.testing.assert_array_equal(c.transpose(1, 2, 0, 3).reshape(32, 32), exact(A, B))


@pytest.mark.parametrize("dtype", [ac.float32, ac.half])
@pytest.mark.parametrize("form", ["sequential", "in place", "all at once"])
def test_nd_align_rows_are_padded_with_zeros_in_ub(form, dtype):
    def body(mm, a, b, c):
        ac.Duplicate(rows := local(1024, dtype), 9, 1024)
        barrier()
        with_inputs(mm, a, b)
        if form == "all at once":
            mm.IterateAll(rows)
        while form != "all at once" and mm.Iterate():
            mm.GetTensorC(rows, 0, form == "sequential")
        copy_in_turn(c, rows, 1024)

    b, c = B[:, :27].copy(), np.ones((32, 32), dtype.name)
    types = HALF, HALF, ac.MatmulType("VECIN", "ND_ALIGN", dtype)
    with aj.checks(ignore="unconfirmed-on-a2"):
        run_body(body, hand_tiling(32, 27, 48, base=(32, 32, 16)), A, b, c, types=types, **MIX)
    np.testing.assert_array_equal(c, np.pad(exact(A, b), ((0, 0), (0, 5))))


def test_a_tile_goes_to_both_gm_and_ub():
    def body(mm, a, b, c, copy):
        with_inputs(mm, a, b).Iterate()
        mm.GetTensorC(c, tile := local(1024))
        copy_in_turn(copy, tile, 1024)

    results = np.zeros((2, 32, 32), np.float32)
    run_body(body, ONE_TILE, A, B, *results, types=TO_UB, **MIX)
    np.testing.assert_array_equal(results, [exact(A, B)] * 2)


def test_a_result_in_l1_feeds_the_next_product():
    in_l1, c = ac.MatmulType("TSCM", "NZ", ac.half), np.zeros((32, 32), np.float32)

    @ac.kernel
    def chain(a, b, c, workspace):
        first, second = ac.Matmul(HALF, HALF, in_l1), ac.Matmul(in_l1, HALF, FLOAT)
        tilings = hand_tiling(32, 32, 48), hand_tiling(32, 32, 32)
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), workspace, first, tilings[0], second, tilings[1])
        if ac.GetBlockIdx() == 0:
            hidden, b = local(1024, ac.half, "TSCM"), tensor(b, ac.half)
            whole_product(first, tensor(a, ac.half), b, hidden)
            whole_product(second, hidden, b, tensor(c, ac.float32))

    chain[1](A, B, c, WORKSPACE)
    np.testing.assert_array_equal(c, exact(exact(A, B), B[:32]))


@pytest.mark.parametrize("cube_only", [True, False])
def test_a_partial_sum_goes_on_from_a_tile_that_was_taken(cube_only):
    a, b = draw((32, 96), "float16"), draw((96, 32), "float16", 1)

    def body(mm, a, b, c, changes=False):
        for part in range(2):
            with_inputs(mm, a[48 * part], b[48 * 32 * part]).Iterate(part > 0)
            mm.GetTensorC(c[1024 * part])
            if changes:
                barrier()
                a.SetValue(0, 1)
                flush(a)

    c, t = np.zeros((2, 32, 32), np.float32), hand_tiling(32, 32, 96, (32, 32, 48), (32, 32, 16))
    run_body(body, t, a, b, c, cube_only=cube_only)
    assert_same_bits(c, np.stack([oracle.product(a[:, :48], b[:48]), oracle.product(a, b)]))
    with raises("unsupported", "have changed"):
        run_body(lambda *tensors: body(*tensors, True), t, a, b, c, cube_only=cube_only)
    with raises("call-order", "no sums in L0C"):
        run_body(lambda mm, a, b: with_inputs(mm, a, b).Iterate(True), t, a, b, cube_only=cube_only)


@pytest.mark.parametrize(
    ("dtype", "out_dtype", "params", "finish"),
    [
        ("float16", "float32", {"reluEn": True}, lambda x: np.maximum(x, 0)),
        ("float16", "float16", {"quantPre": "F322F16"}, lambda x: x),
        (
            "int8",
            "float16",
            {"quantPre": "DEQF16", "deqScalar": aj.pack_quant(0.25)},
            lambda x: x / 4,
        ),
    ],
)
def test_fixpipe_writes_sums_that_stayed_in_l0c(dtype, out_dtype, params, finish):
    sums = ac.int32 if dtype == "int8" else ac.float32

    def body(mm, a, b, c):
        co1 = local(1024, sums, "CO1")
        for is_later in (False, True):
            assert with_inputs(mm, a, b).Iterate(is_later, co1)
        barrier()
        ac.Fixpipe(c, co1, ac.FixpipeParamsV220(32, 32, 32, 32, **params))
        ac.Fixpipe(c, co1, ac.FixpipeParamsV220(32, 32, 32, 1, ndNum=0))  # does nothing

    c, types = (
        np.zeros((32, 32), out_dtype),
        (*[gm_type(dtype)] * 2, ac.MatmulType("CO1", "NZ", sums)),
    )
    t = hand_tiling(32, 32, 48, base=(32, 32, 32))
    run_body(body, t, A.astype(dtype), B.astype(dtype), c, types=types)
    np.testing.assert_array_equal(c, finish(2 * exact(A, B)))


def test_callbacks_fill_l1_and_empty_l0c():
    """The one reads B from a second array, and the other writes the tiles in reverse order."""

    def copy_b1(block, gm, row, col, height, width, other, _):
        params = ac.Nd2NzParams(1, height, width, 0, 32, oracle.up(height, 16), 1, 0)
        ac.DataCopy(block.ReinterpretCast(ac.half), other[row * 16 * 32 + col * 16], params)

    def copy_out(gm, co1, tile, *_):
        start = (1 - 2 * tile.curM) * 16 * 32 + (1 - 2 * tile.curN) * 16  # from the tile's place
        params = ac.FixpipeParamsV220(tile.oriNSize, tile.burstLen // 2, 16, tile.dstStride)
        ac.Fixpipe(tensor(gm, ac.float32)[start], co1.ReinterpretCast(ac.float32), params)

    def body(mm, a, b, other, c):
        mm.SetUserDefInfo(other)
        whole_product(mm, a, b, c)

    c, callbacks = np.zeros((2, 16, 2, 16), "f4"), ac.MatmulCallBackFunc(copy_out, None, copy_b1)
    run_body(body, TILING, A, B, -B, c, callbacks=callbacks)
    np.testing.assert_array_equal(c[::-1, :, ::-1].reshape(32, 32), -exact(A, B))


def test_a_batch_goes_from_ub_to_ub():
    a, b, c = small((3, 16, 32)), small((3, 32, 16), seed=1), np.zeros((3, 16, 16), np.float32)
    places = zip(("VECOUT", "VECOUT", "VECIN"), (a, b, c), strict=True)
    types = [ac.MatmulType(position, "ND", x.dtype, False, "NORMAL") for position, x in places]

    def body(mm, a, b, c):
        with_inputs(mm, loaded(a, 1536, "VECOUT"), loaded(b, 1536, "VECOUT"))
        mm.IterateBatch(results := local(768), 3, 3, True)
        copy_in_turn(c, results, 768)

    run_body(body, hand_tiling(16, 16, 32, BatchNum=3), a, b, c, types=types, **MIX)
    np.testing.assert_array_equal(c, exact(a, b))


def test_dual_master_runs_the_product_once_and_both_kinds_see_it():
    seen = []

    @ac.kernel(kernel_type=ac.KernelMetaType.KERNEL_TYPE_MIX_AIC_1_1)
    def both(a, b, c, workspace):
        mm = ac.Matmul(HALF, HALF, FLOAT, config=ac.GetNormalConfig(enableMixDualMaster=True))
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), workspace, mm, TILING)
        c = tensor(c, ac.float32)
        with_inputs(mm, tensor(a, ac.half), tensor(b, ac.half)).IterateAll(c, 1)
        barrier()
        seen.append((bool(ac.ASCEND_IS_AIC), c.GetValue(1)))

    both[1](A, B, np.zeros((32, 32), np.float32), WORKSPACE)
    assert sorted(seen) == [(is_cube, exact(A, B)[0, 1]) for is_cube in (False, True)]


@pytest.mark.parametrize("kernel_type", ["KERNEL_TYPE_MIX_AIV_1_0", "KERNEL_TYPE_MIX_AIC_1_2"])
@pytest.mark.parametrize("way", ["SyncAll", "software", "flag"])
def test_a_barrier_lets_each_core_read_its_neighbours_value(way, kernel_type):
    def body(x, counts):
        index, count = ac.GetBlockIdx(), ac.GetBlockNum() * ac.GetTaskRatio()
        x.SetValue(16 * index, index + 10)  # in a cache line of its own
        flush(x)
        if way == "flag":
            ac.CrossCoreSetFlag(8, modeId=0, pipe=ac.PIPE_MTE3)
            ac.CrossCoreWaitFlag(8)
        else:
            ac.SyncAll(*(counts, local(64, ac.int32)) * (way == "software"))
        x.SetValue(16 * (4 + index), x.GetValue((index + 1) % count * 16))

    x, blocks = np.zeros(128, np.int32), 4 if "AIV" in kernel_type else 2
    run_vector(body, x, np.zeros(64, np.int32), blocks=blocks, kernel_type=kernel_type)
    assert x[64::16].tolist() == [11, 12, 13, 10]


def test_the_cube_waits_for_both_of_its_vector_cores():
    def body(x):
        if ac.ASCEND_IS_AIV:
            x.SetValue(16 * ac.GetSubBlockIdx(), 3 + ac.GetSubBlockIdx())
            flush(x)
            ac.CrossCoreSetFlag(6, modeId=2, pipe=ac.PIPE_MTE3)
        else:
            ac.CrossCoreWaitFlag(6)
            x.SetValue(32, x.GetValue(0) * x.GetValue(16))

    run_vector(body, x := np.zeros(33, np.int32), kernel_type="KERNEL_TYPE_MIX_AIC_1_2")
    assert x[32] == 12


def test_a_bias_set_alone_is_lost_in_mix():
    def body(mm, a, b, bias, c):
        with_inputs(mm, a, b).Iterate()
        mm.GetTensorC(c)
        mm.SetBias(bias)
        mm.IterateAll(c)

    with warns("settings-lost"):
        run_body(body, TILING, A, B, BIAS, c := np.zeros((32, 32), np.float32), **MIX)
    np.testing.assert_array_equal(c, exact(A, B))
