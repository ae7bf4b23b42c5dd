"""A batch of products that share one bias row. Run it with `python kernels/batch_bias_reuse.py`."""

import numpy as np
from numpy.typing import NDArray

from ascend_jit import ascendc as ac
from ascend_jit import host

HALF = ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND, ac.half, False, ac.LayoutMode.NORMAL)
FLOAT = ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND, ac.float32, False, ac.LayoutMode.NORMAL)
CONFIG = ac.GetMMConfig(
    ac.MatmulConfigMode.CONFIG_NORM,
    ac.MatmulBatchParams(batchMode=ac.BatchMode.BATCH_LESS_THAN_L1, isBiasBatch=False),
)


@ac.kernel  # MIX, so two vector cores run this
def batch_bias_reuse(
    a: ac.GM_ADDR,
    b: ac.GM_ADDR,
    bias: ac.GM_ADDR,
    c: ac.GM_ADDR,
    workspace: ac.GM_ADDR,
    tiling: ac.TCubeTiling,
) -> None:
    gm_a, gm_b = ac.GlobalTensor(ac.half), ac.GlobalTensor(ac.half)
    gm_bias, gm_c = ac.GlobalTensor(ac.float32), ac.GlobalTensor(ac.float32)
    gm_a.SetGlobalBuffer(a)
    gm_b.SetGlobalBuffer(b)
    gm_bias.SetGlobalBuffer(bias)
    gm_c.SetGlobalBuffer(c)

    mm = ac.Matmul(HALF, HALF, FLOAT, FLOAT, CONFIG)
    ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, tiling)
    if ac.GetBlockIdx() >= tiling.usedCoreNum:
        return
    mm.SetTensorA(gm_a)
    mm.SetTensorB(gm_b)
    mm.SetBias(gm_bias)  # N values, where the default would read batch x N
    mm.IterateBatch(gm_c, tiling.ALayoutInfoB, tiling.BLayoutInfoB, False)


def launch(
    a: NDArray[np.float16], b: NDArray[np.float16], bias: NDArray[np.float32]
) -> NDArray[np.float32]:
    (batch, m, k), n = a.shape, b.shape[2]
    platform = host.PlatformAscendC("Ascend910B1")
    tiler = host.BatchMatmulTiling(platform)
    tiler.SetAType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16)
    tiler.SetBType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16)
    tiler.SetCType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    tiler.SetBiasType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    tiler.SetBias(True)
    tiler.SetShape(m, n, k)
    tiler.SetBatchInfoForNormal(batch, batch, m, n, k)
    tiler.SetBatchNum(batch)  # which the line above leaves at 0
    tiling = host.TCubeTiling()
    if tiler.GetTiling(tiling) == -1:
        raise ValueError(tiler.last_error)

    c = np.empty((batch, m, n), np.float32)
    workspace = np.zeros(platform.GetLibApiWorkSpaceSize(), np.uint8)
    batch_bias_reuse[1](a, b, bias, c, workspace, tiling)
    return c


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    a, b = rng.random((3, 32, 64)).astype(np.float16), rng.random((3, 64, 256)).astype(np.float16)
    bias = rng.random(256, np.float32)
    np.testing.assert_allclose(launch(a, b, bias), a.astype(np.float64) @ b + bias, rtol=1e-5)
    print("Every product matches NumPy.")
