"""The vendor's CUBE_ONLY examples, each as a kernel of our own at its shape."""

from dataclasses import replace

import numpy as np
import pytest

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit import host
from tests import oracle
from tests.examples.common import (
    CUBES,
    MDL,
    NORM,
    PLAIN,
    Share,
    assert_equal,
    check_plain,
    launch,
    multiply_share,
    operands,
    product,
    tile,
    workspace_with,
)
from tests.support import FLOAT, HALF, gm_type, queue_of, tensor

INT8, INT32 = gm_type("int8"), gm_type("int32")


def test_matmul():
    check_plain((128, 2048, 1024))


def test_a2b2_share():
    shape = 7680, 480, 320
    a, b, bias, c = operands(*shape)
    other_a, other_c = np.ascontiguousarray(a[::-1]), c.copy()
    config = ac.GetMMConfig(NORM, ac.MatmulFuncParams(isA2B2Shared=True))

    @ac.kernel(cube_only=True)
    def example(a, other_a, b, bias, c, other_c, workspace, tiling):
        first, second = ac.Matmul(*PLAIN, config), ac.Matmul(*PLAIN, config)
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), first, tiling, second, tiling)
        shared = tensor(b, ac.half), tensor(bias, ac.float32)
        multiply_share(first, tiling, tensor(a, ac.half), *shared, tensor(c, ac.float32))
        multiply_share(
            second, tiling, tensor(other_a, ac.half), *shared, tensor(other_c, ac.float32)
        )

    tiling = tile(shape)
    example[tiling.usedCoreNum](a, other_a, b, bias, c, other_c, workspace_with(), tiling)
    assert_equal(c, product(a, b, bias))
    assert_equal(other_c, c[::-1])


def test_callback():
    shape = 2560, 128, 512
    a, b, bias, c = operands(*shape)

    def copy_a1(block, gm, row, col, height, width, t, distance):
        start = distance + row * t.baseM * t.Ka + col * t.baseK
        params = ac.Nd2NzParams(1, height, width, 0, t.Ka, oracle.up(height, 16), 1, 0)
        ac.DataCopy(block.ReinterpretCast(ac.half), tensor(gm, ac.half)[start], params)

    def body(mm, t, *tensors):
        mm.SetUserDefInfo(t)
        mm.SetSelfDefineData(a.size)
        multiply_share(mm, t, *tensors)

    # The real A lies behind a decoy, so only the callback's blocks give the right answer.
    callbacks = ac.MatmulCallBackFunc(CopyA1=copy_a1)
    launch(body, tile(shape), np.stack([-a, a]), b, bias, c, callbacks=callbacks)
    assert_equal(c, product(a, b, bias))


def test_channelsplit_output():
    shape, types = (64, 7680, 64), (HALF, HALF, gm_type("float32", "NZ"), FLOAT)
    a, b, bias, c = operands(*shape)

    def body(mm, t, a, b, bias, c):
        share = Share.of(t)
        share.set_inputs(mm, t, a, b, bias)
        mm.IterateAll(c[share.column * t.M + share.row * 8])
        mm.End()

    config = ac.GetMMConfig(NORM, ac.MatmulFuncParams(isEnableChannelSplit=True))
    launch(body, tile(shape, types), a, b, bias, c.ravel(), types=types, config=config)
    assert_equal(c.ravel(), oracle.to_nz(product(a, b, bias), 8).ravel())


def test_co1_output():
    shape, types = (32, 256, 128), (HALF, HALF, ac.MatmulType("CO1", "NZ", ac.float32), FLOAT)
    a, b, bias, c = operands(*shape)

    def body(mm, t, a, b, bias, c):
        share, queue = Share.of(t), queue_of(ac.TPosition.CO1, 4 * t.baseM * t.baseN)
        share.set_inputs(mm, t, a, b, bias)
        for offset, height, width in share.tiles(t):
            sums = queue.AllocTensor(ac.float32)
            assert mm.Iterate(False, sums)
            queue.EnQue(sums)
            sums = queue.DeQue(ac.float32)
            ac.Fixpipe(c[offset], sums, ac.FixpipeParamsV220(width, height, height, t.N))
            queue.FreeTensor(sums)
        mm.End()

    launch(body, tile(shape, types, cores=2), a, b, bias, c, types=types)
    assert_equal(c, product(a, b, bias))


def test_constant_tiling():
    shape, share = (128, 30720, 64), (128, 1280, 64)
    config = ac.GetMMConfig(MDL, ac.MatmulShapeParams(*share, 128, 256, 64))
    constant = ac.GetMatmulApiTiling(*PLAIN, config)
    check_plain(shape, tile(shape, SetSingleShape=share), config=constant)


def test_format_gemv():
    shape, types = (1, 32, 256), (gm_type("float16", "VECTOR"), HALF, FLOAT, FLOAT)
    check_plain(shape, tile(shape, types), types=types)


def test_format_nd_align():
    shape, types = (128, 7679, 128), (HALF, HALF, gm_type("float32", "ND_ALIGN"), FLOAT)
    (a, b, bias, _), c = operands(*shape), np.full((128, 7680), np.nan, np.float32)

    def body(mm, t, a, b, bias, c):
        share = Share.of(t)
        share.set_inputs(mm, t, a, b, bias)
        mm.IterateAll(c[share.row * 7680 + share.column])
        mm.End()

    launch(body, tile(shape, types), a, b, bias, c, types=types)
    assert_equal(c, oracle.to_nd_align(product(a, b, bias)))


def test_int4():
    shape, types = (256, 7680, 128), (gm_type("int4"), gm_type("int4"), INT32, INT32)
    a, b, bias, c = operands(*shape, "int8")

    def body(mm, t, a, b, bias, c):
        multiply_share(mm, t, *(tensor(x.GetPhyAddr(), ac.int4) for x in (a, b)), bias, c)

    packed = aj.pack_int4(a), aj.pack_int4(b)
    launch(body, tile(shape, types), *packed, bias, c, types=types, config=ac.CFG_MDL)
    assert_equal(c, product(a, b, bias))


def test_l0cache():
    shape, share = (2560, 2048, 128), (128, 2048, 128)
    config = ac.GetMMConfig(NORM, ac.MatmulShapeParams(*share, 128, 128, 128))
    tiling = tile(shape, cores=20, SetSingleShape=share)
    check_plain(shape, tiling, config=ac.GetMatmulApiTiling(*PLAIN, config))


def test_l2cache():
    m, n, k = shape = 30720, 1024, 4096
    rows, b, bias, _ = operands(251, n, k)
    picks = np.random.default_rng(0).integers(251, size=m)  # few distinct rows, for a quick check
    c = np.zeros((m, n), np.float32)

    def body(mm, t, a, b, bias, c):
        for index in range(ac.GetBlockIdx(), m // t.singleCoreM * n // t.singleCoreN, CUBES):
            share = Share.of(t, index)
            share.set_inputs(mm, t, a, b, bias)
            mm.IterateAll(c[share.row * n + share.column])
        mm.End()

    tiling = tile(shape, SetSingleShape=(640, 512, k))
    launch(body, tiling, rows[picks], b, bias, c, config=ac.CFG_MDL)
    assert_equal(c, product(rows, b, bias)[picks])


def test_mixdualmaster():
    check_plain((12288, 256, 128), config=ac.GetNormalConfig(enableMixDualMaster=True))


@pytest.mark.parametrize(("order", "traverse"), [("ORDER_M", "FIRSTM"), ("ORDER_N", "FIRSTN")])
def test_mn_double_buffer(order, traverse):
    shape, outer = (128, 7680, 16), ac.ScheduleType.OUTER_PRODUCT
    config = ac.GetMMConfig(MDL, ac.MatmulFuncParams(iterateOrder=order, scheduleType=outer))
    tiling = tile(shape, SetMatmulConfigParams=(1, False, outer, traverse))
    check_plain(shape, tiling, config=config)


def test_multi_core_unaligned():
    shape = 1000, 700, 500
    tiling = tile(shape)
    assert tiling.M % tiling.singleCoreM or tiling.N % tiling.singleCoreN
    check_plain(shape, tiling)


def test_nbuffer33():
    shape, schedule = (256, 512, 192), ac.ScheduleType.N_BUFFER_33
    tiling = tile(shape, SetMatmulConfigParams=(1, False, schedule))
    check_plain(shape, tiling, config=ac.CFG_MDL, policy=ac.MatmulPolicy.NBuffer33)


def test_preload():
    shape = 128, 24576, 512
    tiling = tile(shape, SetFixSplit=(128, 128))
    tiling.stepKb, tiling.depthB1 = 4, 8  # as in the example, the host keeps all of K for B
    check_plain(shape, tiling, config=ac.GetMDLConfig(doMTE2Preload=2))


@pytest.mark.parametrize("kind", host.DequantType)
def test_quant(kind):
    shape, types = (1024, 1024, 1024), (INT8, INT8, HALF, INT32)
    (a, b, bias, _), c = operands(*shape, "int8"), np.zeros(shape[:2], np.float16)
    is_per_column = kind is host.DequantType.TENSOR
    scales = np.float32(np.arange(1, 1025) / 512 if is_per_column else [0.375])

    def body(mm, t, a, b, bias, parameters, c):
        if is_per_column:
            mm.SetQuantVector(parameters[Share.of(t).column])
        else:
            mm.SetQuantScalar(parameters.GetValue(0))
        multiply_share(mm, t, a, b, bias, c)

    tiling = tile(shape, types, SetDequantType=[kind])
    launch(body, tiling, a, b, bias, aj.pack_quant(scales), c, types=types, config=ac.CFG_MDL)
    assert_equal(c, (product(a, b, bias) * scales).astype(np.float16))


def test_sparse():
    _, n, k = shape = 128, 7680, 64
    types = INT8, ac.SparseMatmulType("GM", "GM", "ND", ac.int8, True), INT32, INT32
    a, b, bias, c = operands(*shape, "int8")
    is_kept = np.random.default_rng(0).random((n, k // 4, 4)).argsort() < 2
    b = np.ascontiguousarray(b.T * is_kept.reshape(n, k))

    def body(mm, t, a, values, index, bias, c):
        share = Share.of(t)
        mm.SetTail(share.m, share.n)
        mm.SetTensorA(a[share.row * k])
        mm.SetTensorB(values[share.column * k // 2], True)
        mm.SetSparseIndex(index[share.column * 8])
        mm.SetBias(bias[share.column])
        mm.IterateAll(c[share.row * n + share.column])
        mm.End()

    tiling = tile(shape, types, SetSparse=[True])
    launch(body, tiling, a, *aj.pack_sparse(b), bias, c, types=types, config=ac.CFG_MDL)
    assert_equal(c, product(a, b.T, bias))


def test_splitk():
    shape = 16, 16, 1024
    (a, b, bias, _), c = operands(*shape), np.zeros((16, 16), np.float32)

    def body(mm, t, a, b, bias, c):
        share = Share.of(t)
        share.set_inputs(mm, t, a, b, None if share.depth else bias)
        mm.IterateAll(c[share.row * t.N + share.column], enAtomic=1)
        mm.End()

    tiling = tile(shape, EnableMultiCoreSplitK=[True])
    assert tiling.singleCoreK < 1024
    launch(body, tiling, a, b, bias, c)
    assert_equal(c, product(a, b, bias))


@pytest.mark.parametrize(
    ("policy", "is_computed"), [("TrianUpper", np.less_equal), ("TrianLower", np.greater_equal)]
)
def test_triangle(policy, is_computed):
    m, n, _ = shape = 2558, 2045, 128
    (a, b, bias, c), t = operands(*shape), tile(shape, SetFixSplit=(80, 64))
    i, j = np.arange(m)[:, None] % t.singleCoreM // 80, np.arange(n) % t.singleCoreN // 64
    expected = np.where(is_computed(i, j), product(a, b, bias), c)
    launch(multiply_share, t, a, b, bias, c, policy=ac.MatmulPolicy[policy])
    assert_equal(c, expected)


def test_unitflag():
    check_plain((1024, 4096, 1024), config=replace(ac.CFG_MDL, enUnitFlag=True))
