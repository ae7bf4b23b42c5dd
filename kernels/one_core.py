"""C = A x B + bias on one core, in both styles. Run it with `python kernels/one_core.py`."""

import numpy as np
from numpy.typing import NDArray

from ascend_jit import ascendc as ac
from ascend_jit import host

HALF = ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND, ac.half)
FLOAT = ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND, ac.float32)


@ac.kernel(cube_only=True)
def one_core(
    a: ac.GM_ADDR,
    b: ac.GM_ADDR,
    bias: ac.GM_ADDR,
    c: ac.GM_ADDR,
    workspace: ac.GM_ADDR,
    tiling: ac.TCubeTiling,
    tile_by_tile: bool,
) -> None:
    gm_a, gm_b = ac.GlobalTensor(ac.half), ac.GlobalTensor(ac.half)
    gm_bias, gm_c = ac.GlobalTensor(ac.float32), ac.GlobalTensor(ac.float32)
    gm_a.SetGlobalBuffer(a, tiling.M * tiling.Ka)
    gm_b.SetGlobalBuffer(b, tiling.Kb * tiling.N)
    gm_bias.SetGlobalBuffer(bias, tiling.N)
    gm_c.SetGlobalBuffer(c, tiling.M * tiling.N)

    mm = ac.Matmul(HALF, HALF, FLOAT, FLOAT)
    ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, tiling)
    mm.SetTensorA(gm_a)
    mm.SetTensorB(gm_b)
    mm.SetBias(gm_bias)
    if tile_by_tile:
        while mm.Iterate():  # one baseM x baseN tile into L0C
            mm.GetTensorC(gm_c)  # and from there to its place in C
    else:
        mm.IterateAll(gm_c)
    mm.End()


def launch(
    a: NDArray[np.float16],
    b: NDArray[np.float16],
    bias: NDArray[np.float32],
    tile_by_tile: bool = False,
) -> NDArray[np.float32]:
    (m, k), n = a.shape, b.shape[1]
    platform = host.PlatformAscendC("Ascend910B1")
    tiler = host.MatmulApiTiling(platform)
    tiler.SetAType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16)
    tiler.SetBType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16)
    tiler.SetCType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    tiler.SetBiasType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    tiler.SetBias(True)
    tiler.SetShape(m, n, k)
    tiling = host.TCubeTiling()
    if tiler.GetTiling(tiling) == -1:
        raise ValueError(tiler.last_error)

    c = np.empty((m, n), np.float32)
    workspace = np.zeros(platform.GetLibApiWorkSpaceSize(), np.uint8)
    one_core[1](a, b, bias, c, workspace, tiling, tile_by_tile)
    return c


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    a, b = rng.random((300, 200)).astype(np.float16), rng.random((200, 500)).astype(np.float16)
    bias = rng.random(500, np.float32)
    for tile_by_tile in (True, False):
        c = launch(a, b, bias, tile_by_tile)
        np.testing.assert_allclose(c, a.astype(np.float64) @ b + bias, rtol=1e-5)
    print("Iterate and IterateAll both match NumPy.")
