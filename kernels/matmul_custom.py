"""An ordinary operator, c = a x b + bias. Run it with `python kernels/matmul_custom.py`.

The call checks its arguments against the prototype, runs the tiling function, allocates the
workspace and launches the kernel.
"""

import numpy as np

from ascend_jit import ascendc as ac
from ascend_jit import host, mc2

GM, ND = ac.TPosition.GM, ac.CubeFormat.ND
HALF_KEY, BFLOAT16_KEY = 1, 2


class MatmulCustomTilingData(host.TilingData):
    cubeTilingData: host.TCubeTiling


def MatmulCustomTilingFunc(context: mc2.TilingContext) -> int:
    a, b = (context.GetInputShape(index).GetStorageShape() for index in (0, 1))
    bias, c = context.GetOptionalInputShape(2), context.GetOutputShape(0).GetStorageShape()
    if not (a.GetDimNum() == b.GetDimNum() == 2 and a[1] == b[0] and c == (a[0], b[1])):
        mc2.OP_LOGE(context.GetNodeName(), f"a {a} times b {b} does not give c {c}.")
        return mc2.GRAPH_FAILED
    if bias is not None and bias.GetStorageShape() != c[1:]:
        mc2.OP_LOGE(context.GetNodeName(), f"bias is {bias.GetStorageShape()}, not {c[1:]}.")
        return mc2.GRAPH_FAILED

    platform = host.PlatformAscendC(context.GetPlatformInfo())
    dtype = context.GetInputDesc(0).GetDataType()
    tiler, tiling = host.MultiCoreMatmulTiling(platform), MatmulCustomTilingData()
    tiler.SetDim(platform.GetCoreNumAiv())  # in MIX the tiler counts vector cores
    for set_type, kind in (
        (tiler.SetAType, dtype),
        (tiler.SetBType, dtype),
        (tiler.SetCType, mc2.DT_FLOAT),
        (tiler.SetBiasType, mc2.DT_FLOAT),
    ):
        set_type(GM, ND, kind)
    tiler.SetBias(bias is not None)
    tiler.SetShape(a.GetDim(0), b.GetDim(1), a.GetDim(1))
    if tiler.GetTiling(tiling.cubeTilingData) == -1:
        mc2.OP_LOGE(context.GetNodeName(), tiler.last_error)
        return mc2.GRAPH_FAILED

    raw = context.GetRawTilingData()
    tiling.SaveToBuffer(raw.GetData(), raw.GetCapacity())
    raw.SetDataSize(tiling.GetDataSize())
    context.SetTilingKey(BFLOAT16_KEY if dtype == mc2.DT_BF16 else HALF_KEY)
    context.SetBlockDim(ac.Ceil(tiling.cubeTilingData.usedCoreNum, 2))
    context.GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize()
    return mc2.GRAPH_SUCCESS


@ac.kernel
def matmul_custom(
    a: ac.GM_ADDR,
    b: ac.GM_ADDR,
    bias: ac.GM_ADDR | None,
    c: ac.GM_ADDR,
    workspace: ac.GM_ADDR,
    tiling: MatmulCustomTilingData,
) -> None:
    t, dtype = tiling.cubeTilingData, ac.half if mc2.TILING_KEY_IS(HALF_KEY) else ac.bfloat16
    narrow, wide = ac.MatmulType(GM, ND, dtype), ac.MatmulType(GM, ND, ac.float32)
    mm = ac.Matmul(narrow, narrow, wide, wide, ac.GetNormalConfig(intrinsicsLimit=True))
    ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), mm, t)
    if ac.GetBlockIdx() >= t.usedCoreNum:  # an odd count leaves one vector core spare
        return

    gm_a, gm_b, gm_bias, gm_c = map(ac.GlobalTensor, (dtype, dtype, ac.float32, ac.float32))
    gm_a.SetGlobalBuffer(a, t.M * t.Ka)
    gm_b.SetGlobalBuffer(b, t.Kb * t.N)
    gm_c.SetGlobalBuffer(c, t.M * t.N)
    across, down = divmod(ac.GetBlockIdx(), ac.Ceil(t.M, t.singleCoreM))
    row, column = down * t.singleCoreM, across * t.singleCoreN
    mm.SetTail(min(t.singleCoreM, t.M - row), min(t.singleCoreN, t.N - column))
    mm.SetTensorA(gm_a[row * t.Ka])
    mm.SetTensorB(gm_b[column])
    if bias is not None:
        gm_bias.SetGlobalBuffer(bias, t.N)
        mm.SetBias(gm_bias[column])
    mm.IterateAll(gm_c[row * t.N + column])
    mm.End()


class MatmulCustom(mc2.OpDef):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        # Two columns: both inputs are float16, or both are bfloat16.
        narrow, wide, nd = [mc2.DT_FLOAT16, mc2.DT_BF16], [mc2.DT_FLOAT] * 2, [mc2.FORMAT_ND] * 2
        self.Input("a").ParamType(mc2.REQUIRED).DataType(narrow).Format(nd)
        self.Input("b").ParamType(mc2.REQUIRED).DataType(narrow).Format(nd)
        self.Input("bias").ParamType(mc2.OPTIONAL).DataType(wide).Format(nd)
        self.Output("c").ParamType(mc2.REQUIRED).DataType(wide).Format(nd)
        self.AICore().SetTiling(MatmulCustomTilingFunc)
        self.AICore().AddConfig("ascend910b")
        self.AICore().AddConfig("ascend910_93")


operator = mc2.OP_ADD(MatmulCustom)

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    a, b = rng.random((1024, 256)).astype(np.float16), rng.random((256, 640)).astype(np.float16)
    bias, c = rng.random(640, np.float32), np.empty((1024, 640), np.float32)
    operator(a, b, bias, c)
    np.testing.assert_allclose(c, a.astype(np.float64) @ b + bias, rtol=1e-5)
    print("MatmulCustom matches NumPy.")
