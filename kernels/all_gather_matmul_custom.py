"""An MC2 operator from its prototype to its kernel: y = AllGather(x1) x x2 + bias on every rank.

Run it with `python kernels/all_gather_matmul_custom.py`. docs/mc2.md explains the attributes.
"""

from typing import Any

import numpy as np

import ascend_jit as aj
from ascend_jit import ascendc as ac
from ascend_jit import host, mc2

GM, ND = ac.TPosition.GM, ac.CubeFormat.ND
ELEMENT_BYTES, FLOAT_BYTES = 2, 4
TILE_ROWS, MAX_TILES = 448, 16  # when commTurn leaves the choice to us
MAX_TURNS = 255  # `repeat` is a uint8
BIAS_CHUNK = 8192  # elements that a vector core widens at a time
BARRIER_FLAG = 8


class AllGatherMatmulCustomTilingData(host.TilingData):
    mc2InitTiling: mc2.Mc2InitTiling  # must come first
    mc2CcTiling: mc2.Mc2CcTiling
    localTiling: host.TCubeTiling  # one rank's whole block
    tileTiling: host.TCubeTiling  # one rank's piece of a tile
    tailTiling: host.TCubeTiling
    m: int  # m, n and k describe one rank's x1 times its x2
    n: int
    k: int
    rows: int  # of the gathered operand, as it is stored on one rank
    width: int
    tileRows: int
    tileNum: int
    tailRows: int
    biasBytes: int  # of workspace, for a bfloat16 bias widened to float32
    isBf16: bool
    isTransA: bool
    isTransB: bool
    gathersX2: bool
    rowsAreK: bool  # then no product can start before the last slice arrives
    isGatherOut: bool


def AllGatherMatmulCustomTilingFunc(context: mc2.TilingContext) -> int:
    attrs, tiling = context.GetAttrs(), context.GetTilingData(AllGatherMatmulCustomTilingData)
    assert tiling is not None
    group, turns = attrs.GetAttrPointer(0, str), attrs.GetAttrPointer(4, int)
    ranks = context.GetGroupRankSize(group)
    if fault := check_attributes(attrs, ranks) or read_shapes(context, tiling, ranks):
        mc2.OP_LOGE(context.GetNodeName(), fault)
        return mc2.GRAPH_FAILED

    if tiling.rows * tiling.width:
        if turns:
            tiling.tileRows = max(tiling.rows // turns, 1)
            tiling.tileNum = min(turns, tiling.rows) - (tiling.rows > tiling.tileRows * turns)
        else:
            tiling.tileRows = min(max(TILE_ROWS, ac.Ceil(tiling.rows, MAX_TILES)), tiling.rows)
            tiling.tileNum = tiling.rows // tiling.tileRows
        tiling.tailRows = tiling.rows - tiling.tileNum * tiling.tileRows

    # The other ranks' pieces of a tile share the cores among them.
    platform = host.PlatformAscendC(context.GetPlatformInfo())
    cores = platform.GetCoreNumAic()
    per_piece = max(cores // max(ranks - 1, 1), 1)
    for cube, rows, dim in (
        (tiling.localTiling, tiling.rows, cores),
        (tiling.tileTiling, tiling.tileRows, per_piece),
        (tiling.tailTiling, tiling.tailRows, per_piece),
    ):
        if rows and tiling.m and tiling.n:
            tiler = matmul_tiler(context, tiling, rows, dim)
            if tiler.GetTiling(cube) == -1:
                mc2.OP_LOGE(context.GetNodeName(), tiler.last_error)
                return mc2.GRAPH_FAILED

    config = mc2.Mc2CcTilingConfig(group, mc2.HCCL_CMD_ALLGATHER, "AllGather=level0:doublering")
    config.GetTiling(tiling.mc2InitTiling)
    config.GetTiling(tiling.mc2CcTiling)
    user_bytes = tiling.biasBytes
    if not tiling.isGatherOut:
        user_bytes += ranks * tiling.rows * tiling.width * ELEMENT_BYTES
    context.GetWorkspaceSizes(1)[0] = platform.GetLibApiWorkSpaceSize() + user_bytes
    context.SetBlockDim(cores)
    return mc2.GRAPH_SUCCESS


def check_attributes(attrs: Any, ranks: int) -> str:
    gather_index, turns, rank_size = (attrs.GetAttrPointer(index, int) for index in (3, 4, 5))
    if gather_index not in (0, 1):
        return f"gatherIndex is {gather_index}; use 0 to gather x1, or 1 to gather x2."
    if not 0 <= turns <= MAX_TURNS:
        return f"commTurn is {turns}; use 1 to {MAX_TURNS} slices, or 0 to leave the choice."
    if rank_size not in (0, 8, ranks):  # the default cannot be told from an 8 that was passed
        return f"rank_size is {rank_size}, and the communicator has {ranks} ranks. Use that, or 0."
    return ""


def read_shapes(context: mc2.TilingContext, t: AllGatherMatmulCustomTilingData, ranks: int) -> str:
    """Fill in the extents and the flags. Returns what is wrong with the call, if anything."""
    attrs, bias = context.GetAttrs(), context.GetOptionalInputShape(2)
    x1, x2 = (context.GetInputShape(index).GetStorageShape() for index in (0, 1))
    if x1.GetDimNum() != 2 or x2.GetDimNum() != 2:
        return f"x1 is stored as {x1} and x2 as {x2}; pass matrices, of which x2 may be a `.T`."
    t.isTransA = attrs.GetAttrPointer(1, bool)
    t.isTransB = attrs.GetAttrPointer(2, bool) or context.InputIsView(1)
    t.gathersX2 = attrs.GetAttrPointer(3, int) == 1
    t.isGatherOut = attrs.GetAttrPointer(6, bool)
    t.isBf16 = context.GetInputDesc(0).GetDataType() == mc2.DT_BF16
    t.m, t.k = x1[::-1] if t.isTransA else x1
    k, t.n = x2[::-1] if t.isTransB else x2
    if k != t.k or not k:
        return f"K is {t.k} in x1 {x1} and {k} in x2 {x2}. Check isTransA and isTransB."
    t.rows, t.width = x2 if t.gathersX2 else x1
    t.rowsAreK = not t.isTransB if t.gathersX2 else t.isTransA

    y = (t.m, ranks * t.n) if t.gathersX2 else (ranks * t.m, t.n)
    gathered = (ranks * t.rows, t.width) if t.isGatherOut else (0,)
    for name, given, wanted in (
        ("y", context.GetOutputShape(0), y),
        ("gather_out", context.GetOutputShape(1), gathered),
        ("bias", bias, y[1:]),
    ):
        if given is not None and given.GetStorageShape() != wanted:
            return f"{name} has shape {given.GetStorageShape()}; {ranks} ranks need {wanted}."
    if bias is not None and t.isBf16:
        t.biasBytes = y[1] * FLOAT_BYTES
    return ""


def matmul_tiler(
    context: mc2.TilingContext, t: AllGatherMatmulCustomTilingData, rows: int, cores: int
) -> host.MultiCoreMatmulTiling:
    """For the product that `rows` stored rows of the gathered operand take part in."""
    dtype = context.GetInputDesc(0).GetDataType()
    tiler = host.MultiCoreMatmulTiling(host.PlatformAscendC(context.GetPlatformInfo()))
    tiler.SetAType(GM, ND, dtype, t.isTransA)
    tiler.SetBType(GM, ND, dtype, t.isTransB)
    tiler.SetCType(GM, ND, dtype)
    if context.GetOptionalInputShape(2) is not None:
        tiler.SetBiasType(GM, ND, mc2.DT_FLOAT if t.isBf16 else dtype)
        tiler.SetBias(True)
    m, n = (t.m, t.n) if t.rowsAreK else (t.m, rows) if t.gathersX2 else (rows, t.n)
    tiler.SetShape(m, n, t.k)
    tiler.SetDim(cores)
    return tiler


@ac.kernel(cube_only=True)
def all_gather_matmul_custom(
    x1: ac.GM_ADDR,
    x2: ac.GM_ADDR,
    bias: ac.GM_ADDR | None,
    y: ac.GM_ADDR,
    gather_out: ac.GM_ADDR,
    workspace: ac.GM_ADDR,
    tiling: AllGatherMatmulCustomTilingData,
) -> None:
    t, scratch = tiling, ac.GetUserWorkspace(workspace)
    if bias is not None and t.biasBytes:  # the cube takes no bfloat16 bias
        if ac.ASCEND_IS_AIV:
            widen(bias, scratch, t.biasBytes // FLOAT_BYTES)
        ac.SyncAll(isAIVOnly=False)
        bias = scratch
        if ac.ASCEND_IS_AIV:
            return

    product = Product(x1, x2, bias, y, t)  # only cube cores come out of this
    hccl = mc2.Hccl()
    hccl.InitV2(mc2.GetHcclContext(mc2.HCCL_GROUP_ID_0), tiling)
    hccl.SetCcTilingV2(mc2.offsetof(AllGatherMatmulCustomTilingData, "mc2CcTiling"))
    own, ranks = hccl.GetRankId(), hccl.GetRankDim()
    others = [rank for rank in range(ranks) if rank != own]

    # The input is ready, so every turn can be committed at once. A repeat of 0 prepares nothing.
    send = x2 if t.gathersX2 else x1
    recv = gather_out if t.isGatherOut else scratch + t.biasBytes
    dtype = mc2.HCCL_DATA_TYPE_BFP16 if t.isBf16 else mc2.HCCL_DATA_TYPE_FP16
    block, tail_row = t.rows * t.width, t.tileNum * t.tileRows
    tail_at, tail_num = tail_row * t.width * ELEMENT_BYTES, min(t.tailRows, 1)
    tiles = hccl.AllGather(send, recv, t.tileRows * t.width, dtype, block, t.tileNum, commit=True)
    tail = hccl.AllGather(
        send + tail_at, recv + tail_at, t.tailRows * t.width, dtype, block, tail_num, commit=True
    )

    product.multiply(t.localTiling, ranks, {own: send}, 0)  # while the first tile travels
    blocks = {rank: recv + rank * block * ELEMENT_BYTES for rank in others}
    turns = [(tiles, t.tileTiling, turn * t.tileRows) for turn in range(t.tileNum)]
    turns += [(tail, t.tailTiling, tail_row)] * tail_num
    for turn, (handle, cube, row) in enumerate(turns):
        hccl.Wait(handle)
        if not t.rowsAreK:
            product.multiply(cube, ranks, blocks, row)
        elif turn == len(turns) - 1:
            product.multiply(cube, ranks, blocks, 0)

    # Finalize zeroes the counts that Wait reads, so every core must be past its last Wait.
    ac.CrossCoreSetFlag(BARRIER_FLAG, modeId=0, pipe=ac.PIPE_FIX)
    ac.CrossCoreWaitFlag(BARRIER_FLAG)
    hccl.Finalize()


class Product:
    """One Matmul object, which serves the local block, the tiles and the tail in turn."""

    def __init__(
        self,
        x1: ac.GM_ADDR,
        x2: ac.GM_ADDR,
        bias: ac.GM_ADDR | None,
        y: ac.GM_ADDR,
        t: AllGatherMatmulCustomTilingData,
    ) -> None:
        self.x1, self.x2, self.bias, self.y, self.t = x1, x2, bias, y, t
        self.dtype = ac.bfloat16 if t.isBf16 else ac.half
        self.bias_dtype = ac.float32 if t.isBf16 else ac.half
        a, b, c = (ac.MatmulType(GM, ND, self.dtype, f) for f in (t.isTransA, t.isTransB, False))
        config = ac.GetNormalConfig(intrinsicsLimit=True)  # for rows of 65535 elements or more
        self.mm = ac.Matmul(a, b, c, ac.MatmulType(GM, ND, self.bias_dtype), config)
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), self.mm)

    def multiply(
        self, cube: ac.TCubeTiling, ranks: int, blocks: dict[int, ac.GM_ADDR], first: int
    ) -> None:
        """This core's shares of the pieces that start at row `first` of some ranks' blocks."""
        t, mm, pieces = self.t, self.mm, list(blocks.items())
        y_width = ranks * t.n if t.gathersX2 else t.n
        for index in range(ac.GetBlockIdx(), len(pieces) * cube.usedCoreNum, ac.GetBlockNum()):
            piece, share = divmod(index, cube.usedCoreNum)
            across, down = divmod(share, ac.Ceil(cube.M, cube.singleCoreM))
            row, column = down * cube.singleCoreM, across * cube.singleCoreN
            mm.Init(cube)
            mm.SetOrgShape(t.m, t.n, t.k, t.k, y_width)
            mm.SetTail(min(cube.singleCoreM, cube.M - row), min(cube.singleCoreN, cube.N - column))

            rank, block = pieces[piece]
            if t.gathersX2:
                a, b, column = self.x1, block, column + first
                y_row, y_column = row, rank * t.n + column
            else:
                a, b, row = block, self.x2, row + first
                y_row, y_column = rank * t.m + row, column
            mm.SetTensorA(tensor(a, self.dtype)[row if t.isTransA else row * t.k], t.isTransA)
            mm.SetTensorB(tensor(b, self.dtype)[column * t.k if t.isTransB else column], t.isTransB)
            if self.bias is not None:
                mm.SetBias(tensor(self.bias, self.bias_dtype)[y_column])
            mm.IterateAll(tensor(self.y, self.dtype)[y_row * y_width + y_column])
            mm.End()


def tensor(address: ac.GM_ADDR, dtype: Any) -> ac.GlobalTensor:
    result = ac.GlobalTensor(dtype)
    result.SetGlobalBuffer(address)
    return result


def widen(source: ac.GM_ADDR, target: ac.GM_ADDR, count: int) -> None:
    """bfloat16 to float32, with the chunks dealt out among the vector cores."""
    vector_cores = ac.GetBlockNum() * ac.GetTaskRatio()
    starts = range(ac.GetBlockIdx() * BIAS_CHUNK, count, vector_cores * BIAS_CHUNK)
    if not starts:
        return
    pipe, inbox, outbox = ac.TPipe(), ac.TQue(ac.TPosition.VECIN), ac.TQue(ac.TPosition.VECOUT)
    pipe.InitBuffer(inbox, 1, BIAS_CHUNK * ELEMENT_BYTES)
    pipe.InitBuffer(outbox, 1, BIAS_CHUNK * FLOAT_BYTES)
    for start in starts:
        length = min(BIAS_CHUNK, count - start)
        narrow = inbox.AllocTensor(ac.bfloat16)
        run = ac.DataCopyExtParams(1, length * ELEMENT_BYTES, 0, 0)
        ac.DataCopyPad(narrow, tensor(source, ac.bfloat16)[start], run, ac.DataCopyPadExtParams())
        inbox.EnQue(narrow)
        narrow, wide = inbox.DeQue(ac.bfloat16), outbox.AllocTensor(ac.float32)
        ac.Cast(wide, narrow, ac.RoundMode.CAST_NONE, length)
        inbox.FreeTensor(narrow)
        outbox.EnQue(wide)
        wide = outbox.DeQue(ac.float32)
        run = ac.DataCopyExtParams(1, length * FLOAT_BYTES, 0, 0)
        ac.DataCopyPad(tensor(target, ac.float32)[start], wide, run)
        outbox.FreeTensor(wide)


class AllGatherMatmulCustom(mc2.OpDef):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        types, formats = [mc2.DT_FLOAT16, mc2.DT_BF16], [mc2.FORMAT_ND, mc2.FORMAT_ND]
        for declared in (
            self.Input("x1").ParamType(mc2.REQUIRED),
            self.Input("x2").ParamType(mc2.REQUIRED).IgnoreContiguous(),
            self.Input("bias").ParamType(mc2.OPTIONAL),
            self.Output("y").ParamType(mc2.REQUIRED),
            self.Output("gather_out").ParamType(mc2.REQUIRED),
        ):
            declared.DataType(types).Format(formats).UnknownShapeFormat(formats)
        self.Attr("group").AttrType(mc2.REQUIRED).String()
        self.Attr("isTransA").AttrType(mc2.OPTIONAL).Bool(False)
        self.Attr("isTransB").AttrType(mc2.OPTIONAL).Bool(False)
        self.Attr("gatherIndex").AttrType(mc2.OPTIONAL).Int(0)
        self.Attr("commTurn").AttrType(mc2.OPTIONAL).Int(0)
        self.Attr("rank_size").AttrType(mc2.OPTIONAL).Int(8)
        self.Attr("is_gather_out").AttrType(mc2.OPTIONAL).Bool(True)
        self.AICore().SetTiling(AllGatherMatmulCustomTilingFunc)
        self.AICore().AddConfig("ascend910b")
        self.AICore().AddConfig("ascend910_93")
        self.MC2().HcclGroup("group")


operator = mc2.OP_ADD(AllGatherMatmulCustom)

if __name__ == "__main__":
    ranks, m, k, n = 8, 512, 256, 64
    rng = np.random.default_rng(0)
    x1s = [rng.uniform(-1, 1, (m, k)).astype(np.float16) for _ in range(ranks)]
    x2s = [rng.uniform(-1, 1, (k, n)).astype(np.float16) for _ in range(ranks)]
    ys = [np.empty((ranks * m, n), np.float16) for _ in range(ranks)]
    gathered = [np.empty((ranks * m, k), np.float16) for _ in range(ranks)]
    operator(x1s, x2s, None, ys, gathered, group="tp")
    check = aj.check_ranks("all_gather_matmul", ys, x1s, x2s, gathered=gathered)
    assert check, check
    print(f"All {ranks} ranks match NumPy's unsharded product.")
