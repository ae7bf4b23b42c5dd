"""The vendor's MIX examples, each as a kernel of our own at its shape."""

from dataclasses import replace

import numpy as np
import pytest

from ascend_jit import ascendc as ac
from tests import oracle
from tests.examples.common import (
    MDL,
    PLAIN,
    VECTORS,
    Share,
    assert_equal,
    check_plain,
    hand_over,
    launch,
    multiply_share,
    operands,
    product,
    tile,
    workspace_with,
)
from tests.support import FLOAT, HALF, queue_of, tensor, user_workspace

TO_UB = (HALF, HALF, ac.MatmulType("VECIN", "ND", ac.float32), FLOAT)
SHARED = ac.MatmulType("GM", "ND", ac.half, ibShare=True)
SLOPE = np.float32(0.001)


def leaky_relu(x):
    return np.where(x < 0, x * SLOPE, x)


def copy_out(c, pitch, local, height, width):
    ac.DataCopy(c, local, ac.DataCopyParams(height, width // 8, 0, (pitch - width) // 8))


def through(queue, local):
    queue.EnQue(local)
    return queue.DeQue(ac.float32)


def activate(dst, src, count):
    ac.LeakyRelu(dst, src, SLOPE, count)


def run_asynchronously(shape, cores, epilogue, **options):
    """Returns the kernel's C, and the plain product."""
    a, b, bias, c = operands(*shape)
    t = tile(shape, TO_UB, cores, SetFixSplit=(32, 64))
    per_core = oracle.up(t.singleCoreM, t.baseM) * oracle.up(t.singleCoreN, t.baseN)

    def body(mm, t, a, b, bias, c):
        share, count = Share.of(t), t.baseM * t.baseN
        inbox, outbox = queue_of("VECIN", 4 * count), queue_of("VECOUT", 4 * count)
        mm.SetWorkspace(user_workspace()[ac.GetBlockIdx() * per_core])
        share.set_inputs(mm, t, a, b, bias)
        mm.Iterate(sync=False)
        for offset, height, width in share.tiles(t):
            local, result = inbox.AllocTensor(ac.float32), outbox.AllocTensor(ac.float32)
            mm.GetTensorC(local, 0, True, sync=False)
            epilogue(result, through(inbox, local), count)
            inbox.FreeTensor(local)
            copy_out(c[offset], t.N, through(outbox, result), height, width)
            outbox.FreeTensor(result)
        mm.End()

    options |= {"types": TO_UB, "cube_only": False, "user_bytes": 4 * per_core * t.usedCoreNum}
    launch(body, t, a, b, bias, c, **options)
    return c, product(a, b, bias)


def test_async_iterate():
    assert_equal(*run_asynchronously((640, 1024, 512), 2, ac.DataCopy, config=ac.CFG_MDL))


def test_async_iterate_all():
    shape = 640, 1024, 512
    a, b, bias, c = operands(*shape)

    def body(mm, t, a, b, bias, c):
        share, queue = Share.of(t), ac.TQueBind("VECIN", "VECOUT", 1)
        ac.GetTPipePtr().InitBuffer(queue, 1, 4 * t.baseM * t.baseN)
        share.set_inputs(mm, t, a, b, bias)
        product_in_gm = user_workspace()
        mm.IterateAll(product_in_gm[share.row * t.N + share.column], 0, False, True, sync=False)
        mm.WaitIterateAll()
        for offset, height, width in share.tiles(t):
            local = queue.AllocTensor(ac.float32)
            rows = ac.DataCopyParams(height, width // 8, (t.N - width) // 8, 0)
            ac.DataCopy(local, product_in_gm[offset], rows)
            copy_out(c[offset], t.N, through(queue, local), height, width)
            queue.FreeTensor(local)
        mm.End()

    options = {"types": TO_UB, "cube_only": False, "config": ac.CFG_MDL, "user_bytes": c.nbytes}
    launch(body, tile(shape, TO_UB, VECTORS), a, b, bias, c, **options)
    assert_equal(c, product(a, b, bias))


@pytest.mark.parametrize("cores", [2, VECTORS])
def test_fused(cores):
    c, plain = run_asynchronously((1024, 640, 256), cores, activate)
    assert_equal(c, leaky_relu(plain))


def test_fused_manual():
    shape, flag = (128, 128, 256), 3
    a, b, bias, c = operands(*shape)

    @ac.kernel(cube_only=True)
    def example(a, b, bias, c, workspace, t):
        pipe, c = ac.TPipe(), tensor(c, ac.float32)
        if ac.ASCEND_IS_AIC:
            mm = ac.Matmul(*PLAIN)
            ac.REGIST_MATMUL_OBJ(pipe, ac.GetSysWorkSpacePtr(), mm, t)
            inputs = tensor(a, ac.half), tensor(b, ac.half), tensor(bias, ac.float32)
            multiply_share(mm, t, *inputs, c)
            ac.CrossCoreSetFlag(flag, modeId=2, pipe=ac.PIPE_FIX)
        if ac.ASCEND_IS_AIV:
            count = t.singleCoreM * t.N // 2  # each vector core takes half of its block's rows
            own = c[ac.GetBlockIdx() * count]
            inbox, outbox = queue_of("VECIN", 4 * count), queue_of("VECOUT", 4 * count)
            local, result = inbox.AllocTensor(ac.float32), outbox.AllocTensor(ac.float32)
            ac.CrossCoreWaitFlag(flag)
            ac.DataCopy(local, own, count)
            activate(result, through(inbox, local), count)
            ac.DataCopy(own, through(outbox, result), count)

    tiling = tile(shape, cores=2, SetSingleShape=(64, 128, 256))
    example[2](a, b, bias, c, workspace_with(), tiling)
    assert_equal(c, leaky_relu(product(a, b, bias)))


@pytest.mark.parametrize("is_shared", [True, False])
def test_ibshareAB(is_shared):
    """One product that both vector cores ask for, or else a half of K from each."""
    m, n, k = shape = 128, 256, 384
    types = (SHARED, SHARED, FLOAT, FLOAT) if is_shared else PLAIN
    (a, b, _, _), c = operands(*shape), np.zeros((m, n), np.float32)

    def body(mm, t, a, b, c):
        Share.of(t, 0 if is_shared else None).set_inputs(mm, t, a, b)
        mm.IterateAll(c, enAtomic=1)
        mm.End()

    share = m, n, k if is_shared else k // 2
    tiling = tile(shape, types, 2, SetSingleShape=share, EnableMultiCoreSplitK=[not is_shared])
    launch(body, tiling, a, b, c, types=types, cube_only=False)
    assert_equal(c, product(a, b))


@pytest.mark.parametrize("cube_only", [False, True])
def test_ibshareB(cube_only):
    shape, types = (64, 256, 384), (HALF, SHARED, FLOAT, FLOAT)
    tiling = tile(shape, types, 4, SetSingleShape=(32, 128, 384))
    config = ac.CFG_NORM if cube_only else ac.CFG_IBSHARE_NORM
    check_plain(shape, tiling, types=types, cube_only=cube_only, config=config)


def test_k_reorder_load():
    shape, config = (768, 2048, 6144), replace(ac.CFG_MDL, enableKdimReorderLoad=True)
    check_plain(shape, tile(shape, cores=VECTORS), cube_only=False, config=config)


def test_partial_output():
    shape = 128, 128, 256
    a, b, _, c = operands(*shape)

    def body(mm, t, a, b, c):
        share, size = Share.of(t), 4 * t.baseM * t.baseN
        part, total = (queue_of("VECIN", size).AllocTensor(ac.float32) for _ in range(2))
        share.set_inputs(mm, t, a, b)
        for offset, height, width in share.tiles(t):
            ac.Duplicate(total, 0, height * width)
            for _ in range(ac.Ceil(share.k, t.baseK)):
                assert mm.Iterate()
                mm.GetTensorC(part, 0, True)
                ac.Add(total, total, part, height * width)
                hand_over(ac.HardEvent.V_MTE2)
            hand_over(ac.HardEvent.V_MTE3)
            copy_out(c[offset], t.N, total, height, width)
            hand_over(ac.HardEvent.MTE3_V)
        assert not mm.Iterate()
        mm.End()

    tiling = tile(shape, TO_UB, 2, SetFixSplit=(64, 64), EnableBias=[False])
    tiling.baseK, tiling.depthA1, tiling.depthB1 = 64, 2, 2
    tiling.stepM = tiling.stepN = tiling.stepKa = tiling.stepKb = 1
    config = ac.GetMMConfig(MDL, ac.MatmulFuncParams(isPartialOutput=True))
    launch(body, tiling, a, b, c, types=TO_UB, cube_only=False, config=config)
    assert_equal(c, product(a, b))


def test_tscm():
    shape, types = (64, 64, 64), (ac.MatmulType("TSCM", "NZ", ac.half), HALF, FLOAT, FLOAT)
    a, b, bias, c = operands(*shape)

    def body(mm, t, a, b, bias, c):
        queue = ac.TSCM(ac.TPosition.GM, 1)
        ac.TPipe().InitBuffer(queue, 1, 2 * t.M * t.Ka)
        local = queue.AllocTensor(ac.half)
        ac.DataCopy(local, a, t.M * t.Ka)
        queue.EnQue(local)
        local = queue.DeQue(ac.half)
        multiply_share(mm, t, local, b, bias, c)
        queue.FreeTensor(local)

    launch(body, tile(shape, types, 1), oracle.to_nz(a), b, bias, c, types=types, cube_only=False)
    assert_equal(c, product(a, b, bias))
