"""C = A x B + bias on every cube core, with tails. Run it with `python kernels/multi_core.py`."""

import numpy as np
from numpy.typing import NDArray

from ascend_jit import ascendc as ac
from ascend_jit import host

PLATFORM = host.PlatformAscendC("Ascend910B1")
HALF = ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND, ac.half)
FLOAT = ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND, ac.float32)


@ac.kernel(cube_only=True)
def multi_core(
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

    # Matmul knows nothing of the other cores: the kernel finds its own share.
    m_cores = ac.Ceil(tiling.M, tiling.singleCoreM)
    row = ac.GetBlockIdx() % m_cores * tiling.singleCoreM
    column = ac.GetBlockIdx() // m_cores * tiling.singleCoreN

    mm = ac.Matmul(HALF, HALF, FLOAT, FLOAT)
    ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, tiling)
    mm.SetTail(min(tiling.singleCoreM, tiling.M - row), min(tiling.singleCoreN, tiling.N - column))
    mm.SetTensorA(gm_a[row * tiling.Ka])
    mm.SetTensorB(gm_b[column])
    mm.SetBias(gm_bias[column])
    mm.IterateAll(gm_c[row * tiling.N + column])
    mm.End()


def tiling_for(m: int, n: int, k: int) -> host.TCubeTiling:
    tiler = host.MultiCoreMatmulTiling(PLATFORM)
    tiler.SetDim(PLATFORM.GetCoreNumAic())
    tiler.SetAType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16)
    tiler.SetBType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16)
    tiler.SetCType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    tiler.SetBiasType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    tiler.SetBias(True)
    tiler.SetShape(m, n, k)
    tiling = host.TCubeTiling()
    if tiler.GetTiling(tiling) == -1:
        raise ValueError(tiler.last_error)
    return tiling


def launch(
    a: NDArray[np.float16], b: NDArray[np.float16], bias: NDArray[np.float32]
) -> NDArray[np.float32]:
    (m, k), n = a.shape, b.shape[1]
    tiling, c = tiling_for(m, n, k), np.empty((m, n), np.float32)
    workspace = np.zeros(PLATFORM.GetLibApiWorkSpaceSize(), np.uint8)
    multi_core[tiling.usedCoreNum](a, b, bias, c, workspace, tiling)  # may be fewer than SetDim
    return c


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    a, b = rng.random((1000, 500)).astype(np.float16), rng.random((500, 700)).astype(np.float16)
    bias = rng.random(700, np.float32)
    np.testing.assert_allclose(launch(a, b, bias), a.astype(np.float64) @ b + bias, rtol=1e-5)
    print("Every core's share matches NumPy.")
