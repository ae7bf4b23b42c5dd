"""The fused operators' kernels, written against `ascendc` and `mc2` as a user's would be."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ascend_jit import ascendc as ac
from ascend_jit import mc2
from ascend_jit.base.integers import ceil_div
from ascend_jit.ops.mc2 import definitions
from ascend_jit.ops.mc2.definitions import FusedTiling
from ascend_jit.ops.mc2.limits import Fused
from ascend_jit.ops.tiled import tensor_at

_CONFIG = ac.GetNormalConfig(intrinsicsLimit=True)
_SIZE = 2  # bytes in an element
_cube_kernel = ac.kernel(cube_only=True, kernel_type=ac.KernelMetaType.KERNEL_TYPE_MIX_AIC_1_0)
Address = ac.GM_ADDR


class _Turn(NamedTuple):
    handle: int
    row: int  # its first, within a rank's block
    tiling: ac.TCubeTiling


class _Core:
    """What the three kernels share: one Hccl, and one Matmul that multiplies rows by x2."""

    def __init__(self, x2: Address, bias: Address | None, tiling: FusedTiling) -> None:
        self.dtype = ac.bfloat16 if tiling.is_bfloat16 else ac.half
        self.hccl = mc2.Hccl()
        self.hccl.InitV2(mc2.GetHcclContext(0), tiling)
        self.hccl.SetCcTilingV2(mc2.offsetof(FusedTiling, "cc"))
        self._x2, self._bias, self._tiling = x2, bias, tiling
        gm, nd = ac.TPosition.GM, ac.CubeFormat.ND
        plain, b = (ac.MatmulType(gm, nd, self.dtype, bool(t)) for t in (False, tiling.trans_b))
        self._matmul = ac.Matmul(plain, b, plain, ac.MatmulType(gm, nd, ac.float32), _CONFIG)
        self._adopted: ac.TCubeTiling | None = None
        ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), self._matmul)

    def prepare(self, collective: Callable[[int, int, int], int], width: int) -> list[_Turn]:
        """Prepare the tiles and the tail, as `collective(byte offset, count, repeat)`."""
        t, turns, row = self._tiling, [], 0
        parts = (t.tile_rows, t.tile_count, t.tile), (t.tail_rows, min(t.tail_rows, 1), t.tail)
        for rows, repeat, tiling in parts:
            handle = collective(row * width * _SIZE, rows * width, repeat)
            turns += [_Turn(handle, row + turn * rows, tiling) for turn in range(repeat)]
            row += repeat * rows
        return turns

    def multiply(
        self, a: Address, c: Address, pieces: list[tuple[int, int]], t: ac.TCubeTiling
    ) -> None:
        """For each piece's first rows in A and in C, compute the shares that fall to this core."""
        matmul, dtype, trans_b = self._matmul, self.dtype, bool(self._tiling.trans_b)
        for (a_row, c_row), row, column in _own_shares(pieces, t):
            if self._adopted is not t:
                matmul.Init(t)
                self._adopted = t
            matmul.SetTail(min(t.singleCoreM, t.M - row), min(t.singleCoreN, t.N - column))
            matmul.SetTensorA(tensor_at(a, dtype, (a_row + row) * t.Ka))
            b_start = column * (t.Kb if trans_b else 1)
            matmul.SetTensorB(tensor_at(self._x2, dtype, b_start), trans_b)
            if self._bias is not None:
                matmul.SetBias(tensor_at(self._bias, ac.float32, column))
            result = tensor_at(c, dtype, (c_row + row) * t.N + column)
            matmul.IterateAll(result, enAtomic=int(self._tiling.adds_to_y))
            matmul.End()

    def multiply_and_send(
        self, x1: Address, partial: Address, turns: list[_Turn], blocks: Iterable[int]
    ) -> None:
        """Commit each tile once all cores have written it, and go on while it travels."""
        for handle, row, tiling in turns:
            self.multiply(x1, partial, [(first + row, first + row) for first in blocks], tiling)
            ac.SyncAll()
            self.hccl.Commit(handle)
        self.hccl.Finalize()  # it waits for every turn


def _own_shares(
    pieces: list[tuple[int, int]], t: ac.TCubeTiling
) -> Iterator[tuple[tuple[int, int], int, int]]:
    """The pieces' shares are dealt out in turn. Yields a piece, and a share's corner in it."""
    for index in range(ac.GetBlockIdx(), len(pieces) * t.usedCoreNum, ac.GetBlockNum()):
        piece, share = divmod(index, t.usedCoreNum)
        across, down = divmod(share, ceil_div(t.M, t.singleCoreM))
        yield pieces[piece], down * t.singleCoreM, across * t.singleCoreN


@_cube_kernel
def all_gather_matmul(
    x1: Address,
    x2: Address,
    bias: Address | None,
    y: Address,
    gather_out: Address | None,
    workspace: Address,
    tiling: FusedTiling,
) -> None:
    core, m, k = _Core(x2, bias, tiling), tiling.rows, tiling.k
    hccl, gathered = core.hccl, gather_out or ac.GetUserWorkspace(workspace)
    turns = core.prepare(
        lambda at, count, repeat: hccl.AllGather(
            x1 + at, gathered + at, count, core.dtype, m * k, repeat, commit=True
        ),
        k,
    )
    own = hccl.GetRankId()
    core.multiply(x1, y, [(0, own * m)], tiling.local)  # while the first tile travels
    for handle, row, piece_tiling in turns:
        hccl.Wait(handle)
        rows = [rank * m + row for rank in range(hccl.GetRankDim()) if rank != own]
        core.multiply(gathered, y, [(first, first) for first in rows], piece_tiling)
    ac.SyncAll()  # no core may still be in Wait
    hccl.Finalize()


@_cube_kernel
def matmul_reduce_scatter(
    x1: Address,
    x2: Address,
    bias: Address | None,
    y: Address,
    workspace: Address,
    tiling: FusedTiling,
) -> None:
    core, rows, n = _Core(x2, bias, tiling), tiling.rows, tiling.n
    hccl, partial = core.hccl, ac.GetUserWorkspace(workspace)
    turns = core.prepare(
        lambda at, count, repeat: hccl.ReduceScatter(
            partial + at, y + at, count, core.dtype, mc2.HCCL_REDUCE_SUM, rows * n, repeat
        ),
        n,
    )
    core.multiply_and_send(x1, partial, turns, [rank * rows for rank in range(hccl.GetRankDim())])


@_cube_kernel
def matmul_all_reduce(
    x1: Address,
    x2: Address,
    bias: Address | None,
    y: Address,
    workspace: Address,
    tiling: FusedTiling,
) -> None:
    core = _Core(x2, bias, tiling)
    turns = core.prepare(
        lambda at, count, repeat: core.hccl.AllReduce(
            y + at, y + at, count, core.dtype, mc2.HCCL_REDUCE_SUM, repeat
        ),
        tiling.n,
    )
    core.multiply_and_send(x1, y, turns, [0])


OPERATORS = {
    Fused.ALL_GATHER: mc2.OP_ADD(definitions.AllGatherMatmul),
    Fused.REDUCE_SCATTER: mc2.OP_ADD(definitions.MatmulReduceScatter),
    Fused.ALL_REDUCE: mc2.OP_ADD(definitions.MatmulAllReduce),
}
