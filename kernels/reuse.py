"""Y = (X x W1) x W2 with one Matmul object. Run it with `python kernels/reuse.py`.

Each core takes some rows of X through both layers, keeping the hidden values in the workspace.
"""

import numpy as np
from numpy.typing import NDArray

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit import host

HALF = ac.MatmulType(ac.TPosition.GM, ac.CubeFormat.ND, ac.half)


class TwoLayerTiling(host.TilingData):
    rows: np.int32
    inputs: np.int32
    hidden: np.int32
    outputs: np.int32
    cubeTilingData: host.TCubeTiling


@ac.kernel(cube_only=True)
def two_layers(
    x: ac.GM_ADDR,
    w1: ac.GM_ADDR,
    w2: ac.GM_ADDR,
    y: ac.GM_ADDR,
    workspace: ac.GM_ADDR,
    tiling: TwoLayerTiling,
) -> None:
    gm_x, gm_w1, gm_w2, gm_hidden, gm_y = (ac.GlobalTensor(ac.half) for _ in range(5))
    gm_x.SetGlobalBuffer(x)
    gm_w1.SetGlobalBuffer(w1)
    gm_w2.SetGlobalBuffer(w2)
    gm_hidden.SetGlobalBuffer(ac.GetUserWorkspace(workspace))
    gm_y.SetGlobalBuffer(y)

    rows, share = int(tiling.rows), tiling.cubeTilingData.singleCoreM
    row = ac.GetBlockIdx() * share
    pipe, mm = ac.TPipe(), ac.Matmul(HALF, HALF, HALF)
    ac.REGIST_MATMUL_OBJ(pipe, ac.GetSysWorkSpacePtr(), mm, tiling.cubeTilingData)
    for source, weights, target, k, n in (
        (gm_x, gm_w1, gm_hidden, int(tiling.inputs), int(tiling.hidden)),
        (gm_hidden, gm_w2, gm_y, int(tiling.hidden), int(tiling.outputs)),
    ):
        mm.SetOrgShape(rows, n, k)  # the pitches
        mm.SetSingleShape(min(share, rows - row), n, k)  # this core's part
        mm.SetTensorA(source[row * k])
        mm.SetTensorB(weights)
        mm.IterateAll(target[row * n])
        # The next layer's loads must wait until this one's results are in global memory.
        stored = pipe.FetchEventID(ac.HardEvent.FIX_MTE2)
        ac.SetFlag(stored, event=ac.HardEvent.FIX_MTE2)
        ac.WaitFlag(stored, event=ac.HardEvent.FIX_MTE2)
    mm.End()


def launch(
    x: NDArray[np.float16], w1: NDArray[np.float16], w2: NDArray[np.float16]
) -> NDArray[np.float16]:
    (rows, inputs), (hidden, outputs) = x.shape, w2.shape
    platform = host.PlatformAscendC("Ascend910B1")
    share = ac.Ceil(rows, platform.GetCoreNumAic())
    # L1 is laid out once, so tile one core's share of the largest product.
    largest = aj.Problem(share, max(hidden, outputs), max(inputs, hidden), out_dtype="float16")
    cube = aj.make_tiling(largest, cores=1)
    tiling = TwoLayerTiling(
        rows=rows, inputs=inputs, hidden=hidden, outputs=outputs, cubeTilingData=cube
    )

    y = np.empty((rows, outputs), np.float16)
    workspace = np.zeros(platform.GetLibApiWorkSpaceSize() + rows * hidden * 2, np.uint8)
    two_layers[ac.Ceil(rows, cube.singleCoreM)](x, w1, w2, y, workspace, tiling)
    return y


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    x, w1, w2 = (
        rng.random(shape).astype(np.float16) for shape in ((500, 96), (96, 300), (300, 40))
    )
    expected = x.astype(np.float64) @ w1 @ w2
    np.testing.assert_allclose(launch(x, w1, w2), expected, rtol=2e-3)
    print("Both layers match NumPy.")
