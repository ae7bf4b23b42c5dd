"""The vendor's batch examples, each as a MIX kernel of our own at its shape."""

import numpy as np

from ascend_jit import ascendc as ac
from ascend_jit import host
from tests.examples.common import NORM, assert_equal, launch, product, tile
from tests.oracle import small
from tests.support import FLOAT

M, N, K = SHAPE = 32, 256, 64
CALLS, BATCH = 2, 3


def types_in(layout, is_b_transposed):
    a, b = (ac.MatmulType("GM", "ND", ac.half, flag, layout) for flag in (False, is_b_transposed))
    return a, b, ac.MatmulType("GM", "ND", ac.float32, False, layout), FLOAT


def batch_config(isNBatch=False, isBiasBatch=True):
    params = ac.MatmulBatchParams(isNBatch, ac.BatchMode.BATCH_LESS_THAN_L1, isBiasBatch)
    return ac.GetMMConfig(NORM, params)


def check_bsngd(body, config):
    types = types_in(ac.LayoutMode.BSNGD, True)
    layouts = {
        f"Set{name}Layout": (CALLS, rows, 1, BATCH, columns)
        for name, rows, columns in (("A", M, K), ("B", N, K), ("C", M, N))
    }
    tiling = tile(SHAPE, types, tiler_class=host.BatchMatmulTiling, SetBatchNum=[BATCH], **layouts)
    a, b = small((CALLS, M, BATCH, K), seed=1), small((CALLS, N, BATCH, K), seed=2)
    bias, c = small((CALLS, 1, BATCH, N), "float32"), np.zeros((CALLS, M, BATCH, N), np.float32)
    launch(body, tiling, a, b, bias, c, types=types, cube_only=False, config=config)
    assert_equal(c, np.einsum("bmgk,bngk->bmgn", a, b, dtype=np.float32) + bias)


def test_batch_matmul():
    def body(mm, t, a, b, bias, c):
        for call in range(CALLS):
            mm.SetTensorA(a[call * M * BATCH * K])
            mm.SetTensorB(b[call * N * BATCH * K], True)
            mm.SetBias(bias[call * BATCH * N])
            mm.IterateBatch(c[call * M * BATCH * N], BATCH, BATCH, False)

    check_bsngd(body, batch_config())


def test_batch_matmul_bias_reuse():
    types = types_in(ac.LayoutMode.NORMAL, False)
    setters = {"SetBatchInfoForNormal": (BATCH, BATCH, *SHAPE), "SetBatchNum": [BATCH]}
    tiling = tile(SHAPE, types, tiler_class=host.BatchMatmulTiling, **setters)
    a, b = small((BATCH, M, K), seed=1), small((BATCH, K, N), seed=2)
    bias, c = small(N, "float32"), np.zeros((BATCH, M, N), np.float32)

    def body(mm, t, a, b, bias, c):
        mm.SetTensorA(a)
        mm.SetTensorB(b)
        mm.SetBias(bias)
        mm.IterateBatch(c, BATCH, BATCH, False)

    config = batch_config(isBiasBatch=False)
    launch(body, tiling, a, b, bias, c, types=types, cube_only=False, config=config)
    assert_equal(c, product(a, b, bias))


def test_batch_matmul_iterate_n_batch():
    def body(mm, t, a, b, bias, c):
        mm.SetWorkspace(c)
        mm.SetTensorA(a)
        mm.SetTensorB(b, True)
        mm.SetBias(bias)
        mm.IterateNBatch(CALLS, BATCH, BATCH, False)

    check_bsngd(body, batch_config(isNBatch=True))
