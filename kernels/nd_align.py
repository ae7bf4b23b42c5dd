"""A result whose rows are padded to 32 bytes. Run it with `python kernels/nd_align.py`.

The vector unit and DataCopy work in blocks of 32 bytes, so the next operator can take such rows
whole, whatever N is.
"""

import numpy as np
from numpy.typing import NDArray

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit import host

HALF = ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND, ac.half)
ALIGNED = ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND_ALIGN, ac.float32)
FLOATS_PER_BLOCK = 8


@ac.kernel(cube_only=True)
def nd_align(
    a: ac.GM_ADDR, b: ac.GM_ADDR, c: ac.GM_ADDR, workspace: ac.GM_ADDR, tiling: ac.TCubeTiling
) -> None:
    gm_a, gm_b = ac.GlobalTensor(ac.half), ac.GlobalTensor(ac.half)
    gm_c = ac.GlobalTensor(ac.float32)
    gm_a.SetGlobalBuffer(a)
    gm_b.SetGlobalBuffer(b)
    gm_c.SetGlobalBuffer(c)

    m_cores = ac.Ceil(tiling.M, tiling.singleCoreM)
    row = ac.GetBlockIdx() % m_cores * tiling.singleCoreM
    column = ac.GetBlockIdx() // m_cores * tiling.singleCoreN

    mm = ac.Matmul(HALF, HALF, ALIGNED)
    ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, tiling)
    mm.SetTail(min(tiling.singleCoreM, tiling.M - row), min(tiling.singleCoreN, tiling.N - column))
    mm.SetTensorA(gm_a[row * tiling.Ka])
    mm.SetTensorB(gm_b[column])
    mm.IterateAll(gm_c[row * pitch_of(tiling.N) + column])  # C's pitch is not B's
    mm.End()


def pitch_of(n: int) -> int:
    return ac.Ceil(n, FLOATS_PER_BLOCK) * FLOATS_PER_BLOCK


def launch(a: NDArray[np.float16], b: NDArray[np.float16]) -> NDArray[np.float32]:
    """C with its padding columns, which are zero."""
    (m, k), n = a.shape, b.shape[1]
    # Told of the format, the tiler cuts N only at multiples of 32 bytes.
    tiling = aj.make_tiling(aj.Problem(m, n, k, c_format="ND_ALIGN"))
    c = np.empty((m, pitch_of(n)), np.float32)
    workspace = np.zeros(host.PlatformAscendC("Ascend910B1").GetLibApiWorkSpaceSize(), np.uint8)
    nd_align[tiling.usedCoreNum](a, b, c, workspace, tiling)
    return c


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    a, b = rng.random((500, 128)).astype(np.float16), rng.random((128, 1021)).astype(np.float16)
    padded = np.pad(a.astype(np.float64) @ b, ((0, 0), (0, 3)))
    np.testing.assert_allclose(launch(a, b), padded, rtol=1e-5)
    print("The rows match NumPy, and their padding is zero.")
