"""Attention scores, Q x K^T for every head. Run it with `python kernels/batch_bsngd.py`.

Q and K are BSNGD, with the heads side by side in each row. Each core takes one b.
"""

import numpy as np
from numpy.typing import NDArray

from ascend_jit import ascendc as ac
from ascend_jit import host

GM, ND = ac.TPosition.GM, ac.CubeFormat.ND
QUERIES = ac.MatmulType(GM, ND, ac.half, False, ac.LayoutMode.BSNGD)
KEYS = ac.MatmulType(GM, ND, ac.half, True, ac.LayoutMode.BSNGD)
SCORES = ac.MatmulType(GM, ND, ac.float32, False, ac.LayoutMode.BNGS1S2)


@ac.kernel(cube_only=True)
def batch_bsngd(
    q: ac.GM_ADDR, k: ac.GM_ADDR, scores: ac.GM_ADDR, workspace: ac.GM_ADDR, tiling: ac.TCubeTiling
) -> None:
    gm_q, gm_k, gm_scores = (ac.GlobalTensor(kind.dtype) for kind in (QUERIES, KEYS, SCORES))
    gm_q.SetGlobalBuffer(q)
    gm_k.SetGlobalBuffer(k)
    gm_scores.SetGlobalBuffer(scores)

    mm = ac.Matmul(QUERIES, KEYS, SCORES)
    ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, tiling)
    b, heads = ac.GetBlockIdx(), tiling.BatchNum
    mm.SetTensorA(gm_q[b * tiling.M * heads * tiling.Ka])
    mm.SetTensorB(gm_k[b * tiling.N * heads * tiling.Kb], True)
    mm.SetBatchNum(heads, heads)
    mm.IterateBatch(gm_scores[b * heads * tiling.M * tiling.N], False, 0, False)
    mm.End()


def launch(q: NDArray[np.float16], k: NDArray[np.float16]) -> NDArray[np.float32]:
    """From (batch, positions, heads, depth) twice, to (batch, heads, queries, keys)."""
    (batch, queries, heads, depth), keys = q.shape, k.shape[1]
    platform = host.PlatformAscendC("Ascend910B1")
    tiler = host.BatchMatmulTiling(platform)
    tiler.SetAType(GM, ND, host.DataType.DT_FLOAT16)
    tiler.SetBType(GM, ND, host.DataType.DT_FLOAT16, True)
    tiler.SetCType(GM, ND, host.DataType.DT_FLOAT)
    tiler.SetShape(queries, keys, depth)
    tiler.SetALayout(batch, queries, heads, 1, depth)
    tiler.SetBLayout(batch, keys, heads, 1, depth)
    tiler.SetCLayout(batch, queries, heads, 1, keys)
    tiler.SetBatchNum(heads)
    tiling = host.TCubeTiling()
    if tiler.GetTiling(tiling) == -1:
        raise ValueError(tiler.last_error)

    scores = np.empty((batch, heads, queries, keys), np.float32)
    workspace = np.zeros(platform.GetLibApiWorkSpaceSize(), np.uint8)
    batch_bsngd[batch](q, k, scores, workspace, tiling)
    return scores


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    q, k = (rng.random((2, positions, 3, 64)).astype(np.float16) for positions in (32, 256))
    np.testing.assert_allclose(
        launch(q, k), np.einsum("bqhd,bkhd->bhqk", q, k, dtype=float), rtol=1e-5
    )
    print("Every head's scores match NumPy.")
