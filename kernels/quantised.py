"""int8 x int8 to half, with a scale per column. Run it with `python kernels/quantised.py`.

C is ND_ALIGN, so each of its rows is padded to 32 bytes.
"""

import numpy as np
from numpy.typing import NDArray

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit import host

GM = ac.TPosition.GM
INT8 = ac.MatmulType(GM, ac.CubeFormat.ND, ac.int8)
ALIGNED_HALF = ac.MatmulType(GM, ac.CubeFormat.ND_ALIGN, ac.half)


@ac.kernel(cube_only=True)
def quantised(
    a: ac.GM_ADDR,
    b: ac.GM_ADDR,
    scales: ac.GM_ADDR,
    c: ac.GM_ADDR,
    workspace: ac.GM_ADDR,
    tiling: ac.TCubeTiling,
) -> None:
    gm_a, gm_b = ac.GlobalTensor(ac.int8), ac.GlobalTensor(ac.int8)
    gm_scales, gm_c = ac.GlobalTensor(ac.uint64), ac.GlobalTensor(ac.half)
    gm_a.SetGlobalBuffer(a)
    gm_b.SetGlobalBuffer(b)
    gm_scales.SetGlobalBuffer(scales)
    gm_c.SetGlobalBuffer(c)

    mm = ac.Matmul(INT8, INT8, ALIGNED_HALF)
    ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, tiling)
    mm.SetQuantVector(gm_scales)  # applied as each tile leaves L0C
    mm.SetTensorA(gm_a)
    mm.SetTensorB(gm_b)
    mm.IterateAll(gm_c)
    mm.End()


def launch(
    a: NDArray[np.int8], b: NDArray[np.int8], scales: NDArray[np.float32]
) -> NDArray[np.float16]:
    (m, k), n = a.shape, b.shape[1]
    platform = host.PlatformAscendC("Ascend910B1")
    tiler = host.MatmulApiTiling(platform)
    tiler.SetAType(GM, host.CubeFormat.ND, host.DataType.DT_INT8)
    tiler.SetBType(GM, host.CubeFormat.ND, host.DataType.DT_INT8)
    tiler.SetCType(GM, host.CubeFormat.ND_ALIGN, host.DataType.DT_FLOAT16)
    tiler.SetDequantType(host.DequantType.TENSOR)
    tiler.SetShape(m, n, k)
    tiling = host.TCubeTiling()
    if tiler.GetTiling(tiling) == -1:
        raise ValueError(tiler.last_error)

    c = np.empty((m, ac.Ceil(n, 16) * 16), np.float16)
    workspace = np.zeros(platform.GetLibApiWorkSpaceSize(), np.uint8)
    quantised[1](a, b, aj.pack_quant(scales), c, workspace, tiling)
    return c[:, :n]


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-128, 128, shape, np.int8) for shape in ((128, 1024), (1024, 1023)))
    scales = rng.uniform(0.001, 0.01, 1023).astype(np.float32)
    # The chip keeps 10 fraction bits of a scale, and the result has as many.
    np.testing.assert_allclose(launch(a, b, scales), a.astype(np.float64) @ b * scales, rtol=2e-3)
    print("The scaled result matches NumPy.")
