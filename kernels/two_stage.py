"""Y = (X x W1) x W2 with a barrier. Run it with `python kernels/two_stage.py`.

X has few rows, so the cores share out each layer's columns. Every core then needs all of the
hidden values, which the others have written to the workspace.
"""

import numpy as np
from numpy.typing import NDArray

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit import host

HALF = ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND, ac.half)
CORES = 8


@ac.kernel
def two_stage(
    x: ac.GM_ADDR,
    w1: ac.GM_ADDR,
    w2: ac.GM_ADDR,
    y: ac.GM_ADDR,
    workspace: ac.GM_ADDR,
    first: ac.TCubeTiling,
    second: ac.TCubeTiling,
) -> None:
    gm_x, gm_w1, gm_w2, gm_hidden, gm_y = (ac.GlobalTensor(ac.half) for _ in range(5))
    gm_x.SetGlobalBuffer(x)
    gm_w1.SetGlobalBuffer(w1)
    gm_w2.SetGlobalBuffer(w2)
    gm_hidden.SetGlobalBuffer(ac.GetUserWorkspace(workspace))
    gm_y.SetGlobalBuffer(y)

    up, down = ac.Matmul(HALF, HALF, HALF), ac.Matmul(HALF, HALF, HALF)
    ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), up, first, down, second)
    multiply_columns(up, first, gm_x, gm_w1, gm_hidden)
    ac.SyncAll()  # every core must come here, even one with no columns
    multiply_columns(down, second, gm_hidden, gm_w2, gm_y)


def multiply_columns(
    mm: ac.Matmul,
    tiling: ac.TCubeTiling,
    a: ac.GlobalTensor,
    b: ac.GlobalTensor,
    c: ac.GlobalTensor,
) -> None:
    column = ac.GetBlockIdx() * tiling.singleCoreN
    if column >= tiling.N:
        return
    mm.SetTail(tiling.M, min(tiling.singleCoreN, tiling.N - column))
    mm.SetTensorA(a)
    mm.SetTensorB(b[column])
    mm.IterateAll(c[column], waitIterateAll=True, sync=False)
    # The vector core is free here. A barrier orders only the work that it has waited for.
    mm.WaitIterateAll()


def tile_columns(m: int, n: int, k: int) -> ac.TCubeTiling:
    share = ac.Ceil(n, 16 * CORES) * 16
    tiling = aj.make_tiling(aj.Problem(m, share, k, out_dtype="float16"), cores=1)
    tiling.N, tiling.usedCoreNum = n, ac.Ceil(n, share)
    return tiling


def launch(
    x: NDArray[np.float16], w1: NDArray[np.float16], w2: NDArray[np.float16]
) -> NDArray[np.float16]:
    (rows, inputs), (hidden, outputs) = x.shape, w2.shape
    tilings = tile_columns(rows, hidden, inputs), tile_columns(rows, outputs, hidden)
    y = np.empty((rows, outputs), np.float16)
    system = host.PlatformAscendC("Ascend910B1").GetLibApiWorkSpaceSize()
    workspace = np.zeros(system + rows * hidden * 2, np.uint8)
    two_stage[CORES // 2](x, w1, w2, y, workspace, *tilings)
    return y


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    x, w1, w2 = (
        rng.random(shape).astype(np.float16) for shape in ((24, 96), (96, 500), (500, 200))
    )
    np.testing.assert_allclose(launch(x, w1, w2), x.astype(np.float64) @ w1 @ w2, rtol=2e-3)
    print("Both stages match NumPy.")
