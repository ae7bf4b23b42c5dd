"""C = LeakyReLU(A x B + bias) in MIX mode. Run it with `python kernels/fused_leaky_relu.py`.

The cube hands each tile to a vector core, which applies the activation in UB and writes it out.
"""

import numpy as np
from numpy.typing import NDArray

from ascend_jit import ascendc as ac
from ascend_jit import host

PLATFORM = host.PlatformAscendC("Ascend910B1")
HALF = ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND, ac.half)
BIAS = ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND, ac.float32)
IN_UB = ac.MatmulType(ac.TPosition.VECIN, ac.CubeFormat.ND, ac.float32)
FLOAT_BYTES = 4


@ac.kernel
def fused_leaky_relu(
    a: ac.GM_ADDR,
    b: ac.GM_ADDR,
    bias: ac.GM_ADDR,
    c: ac.GM_ADDR,
    workspace: ac.GM_ADDR,
    tiling: ac.TCubeTiling,
    slope: float,
) -> None:
    gm_a, gm_b = ac.GlobalTensor(ac.half), ac.GlobalTensor(ac.half)
    gm_bias, gm_c = ac.GlobalTensor(ac.float32), ac.GlobalTensor(ac.float32)
    gm_a.SetGlobalBuffer(a)
    gm_b.SetGlobalBuffer(b)
    gm_bias.SetGlobalBuffer(bias)
    gm_c.SetGlobalBuffer(c)

    pipe, queue = ac.TPipe(), ac.TQue(ac.TPosition.VECOUT, 1)
    pipe.InitBuffer(queue, 1, tiling.baseM * tiling.baseN * FLOAT_BYTES)
    mm = ac.Matmul(HALF, HALF, IN_UB, BIAS)
    ac.REGIST_MATMUL_OBJ(pipe, ac.GetSysWorkSpacePtr(), mm, tiling)
    if ac.GetBlockIdx() >= tiling.usedCoreNum:  # an odd count leaves one vector core spare
        return

    m_cores = ac.Ceil(tiling.M, tiling.singleCoreM)
    row = ac.GetBlockIdx() % m_cores * tiling.singleCoreM
    column = ac.GetBlockIdx() // m_cores * tiling.singleCoreN
    m, n = min(tiling.singleCoreM, tiling.M - row), min(tiling.singleCoreN, tiling.N - column)
    mm.SetTail(m, n)
    mm.SetTensorA(gm_a[row * tiling.Ka])
    mm.SetTensorB(gm_b[column])
    mm.SetBias(gm_bias[column])

    for top, left in walk(m, n, tiling):
        height, width = min(tiling.baseM, m - top), min(tiling.baseN, n - left)
        tile = queue.AllocTensor(ac.float32)
        mm.Iterate()
        mm.GetTensorC(tile, enSequentialWrite=True)  # packed: its rows are `width` apart
        ac.LeakyRelu(tile, tile, slope, height * width)
        queue.EnQue(tile)

        tile = queue.DeQue(ac.float32)
        rows = ac.DataCopyParams(height, width // 8, 0, (tiling.N - width) // 8)  # in 32 bytes
        ac.DataCopy(gm_c[(row + top) * tiling.N + column + left], tile, rows)
        queue.FreeTensor(tile)
    mm.End()


def walk(m: int, n: int, tiling: ac.TCubeTiling) -> list[tuple[int, int]]:
    """The tiles' corners in ORDER_M, which sweeps stepN columns of them at a time."""
    group = tiling.stepN * tiling.baseN
    return [
        (top, left)
        for first in range(0, n, group)
        for top in range(0, m, tiling.baseM)
        for left in range(first, min(first + group, n), tiling.baseN)
    ]


def tiling_for(m: int, n: int, k: int, base: tuple[int, int] = (-1, -1)) -> host.TCubeTiling:
    """`base` pins the tiles' height and width; -1 leaves one to the tiler."""
    if n % 8:
        raise ValueError(f"N is {n}; DataCopy moves 32 bytes at a time, so use a multiple of 8.")
    tiler = host.MultiCoreMatmulTiling(PLATFORM)
    tiler.SetDim(PLATFORM.GetCoreNumAiv())  # in MIX the tiler counts vector cores
    tiler.SetAType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16)
    tiler.SetBType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT16)
    # As ND_ALIGN, so that the tiler cuts N only at multiples of 32 bytes.
    tiler.SetCType(host.TPosition.VECIN, host.CubeFormat.ND_ALIGN, host.DataType.DT_FLOAT)
    tiler.SetBiasType(host.TPosition.GM, host.CubeFormat.ND, host.DataType.DT_FLOAT)
    tiler.SetBias(True)
    tiler.SetShape(m, n, k)
    tiler.SetFixSplit(*base, -1)
    tiler.SetTraverse(host.MatrixTraverse.FIRSTM)
    tiling = host.TCubeTiling()
    if tiler.GetTiling(tiling) == -1:
        raise ValueError(tiler.last_error)
    return tiling


def launch(
    a: NDArray[np.float16],
    b: NDArray[np.float16],
    bias: NDArray[np.float32],
    slope: float = 0.01,
    base: tuple[int, int] = (-1, -1),
) -> NDArray[np.float32]:
    (m, k), n = a.shape, b.shape[1]
    tiling, c = tiling_for(m, n, k, base), np.empty((m, n), np.float32)
    workspace = np.zeros(PLATFORM.GetLibApiWorkSpaceSize(), np.uint8)
    fused_leaky_relu[ac.Ceil(tiling.usedCoreNum, 2)](a, b, bias, c, workspace, tiling, slope)
    return c


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    a, b = (rng.standard_normal(shape).astype(np.float16) for shape in ((1000, 256), (256, 648)))
    bias = rng.standard_normal(648, np.float32)
    plain = a.astype(np.float64) @ b + bias
    expected = np.where(plain < 0, 0.01 * plain, plain)
    np.testing.assert_allclose(launch(a, b, bias), expected, atol=1e-3)
    print("The fused result matches NumPy.")
