"""A small C with a long K, summed by atomic adds. Run it with `python kernels/split_k.py`."""

import numpy as np
from numpy.typing import NDArray

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit import host

HALF = ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND, ac.half)
FLOAT = ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND, ac.float32)
CONFIG = ac.GetNormalConfig(intrinsicsLimit=True)  # A's rows may exceed 65535 elements


@ac.kernel(cube_only=True)
def split_k(
    a: ac.GM_ADDR, b: ac.GM_ADDR, c: ac.GM_ADDR, workspace: ac.GM_ADDR, tiling: ac.TCubeTiling
) -> None:
    gm_a, gm_b = ac.GlobalTensor(ac.half), ac.GlobalTensor(ac.half)
    gm_c = ac.GlobalTensor(ac.float32)
    gm_a.SetGlobalBuffer(a)
    gm_b.SetGlobalBuffer(b)
    gm_c.SetGlobalBuffer(c)

    m_cores, n_cores = ac.Ceil(tiling.M, tiling.singleCoreM), ac.Ceil(tiling.N, tiling.singleCoreN)
    row = ac.GetBlockIdx() % m_cores * tiling.singleCoreM
    column = ac.GetBlockIdx() // m_cores % n_cores * tiling.singleCoreN
    depth = ac.GetBlockIdx() // (m_cores * n_cores) * tiling.singleCoreK

    mm = ac.Matmul(HALF, HALF, FLOAT, config=CONFIG)
    ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, tiling)
    mm.SetTail(
        min(tiling.singleCoreM, tiling.M - row),
        min(tiling.singleCoreN, tiling.N - column),
        min(tiling.singleCoreK, tiling.Ka - depth),
    )
    mm.SetTensorA(gm_a[row * tiling.Ka + depth])
    mm.SetTensorB(gm_b[depth * tiling.N + column])
    mm.IterateAll(gm_c[row * tiling.N + column], enAtomic=1)
    mm.End()


def launch(a: NDArray[np.float16], b: NDArray[np.float16]) -> NDArray[np.float32]:
    (m, k), n = a.shape, b.shape[1]
    tiling = aj.make_tiling(aj.Problem(m, n, k), split_k=True)
    c = np.zeros((m, n), np.float32)  # the cores add to whatever is there
    workspace = np.zeros(host.PlatformAscendC("Ascend910B1").GetLibApiWorkSpaceSize(), np.uint8)
    split_k[tiling.usedCoreNum](a, b, c, workspace, tiling)
    return c


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    a, b = rng.random((16, 16384)).astype(np.float16), rng.random((16384, 576)).astype(np.float16)
    np.testing.assert_allclose(launch(a, b), a.astype(np.float64) @ b, rtol=1e-5)
    print("The cores' partial sums add up to NumPy's result.")
