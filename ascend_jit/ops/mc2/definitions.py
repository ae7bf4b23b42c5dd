"""The fused operators' prototypes and their one tiling function."""

import functools
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ascend_jit import mc2
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling, TilingData, make_tiling
from ascend_jit.ops.mc2.limits import Fused
from ascend_jit.schedule.ranks import Cut, cut_rows

_COMMANDS = {
    Fused.ALL_GATHER: mc2.HCCL_CMD_ALLGATHER,
    Fused.REDUCE_SCATTER: mc2.HCCL_CMD_REDUCE_SCATTER,
    Fused.ALL_REDUCE: mc2.HCCL_CMD_ALLREDUCE,
}


class FusedTiling(TilingData):
    init: mc2.Mc2InitTiling
    cc: mc2.Mc2CcTiling
    local: TCubeTiling  # AllGatherMatmul's own block
    tile: TCubeTiling  # one rank's piece of a tile
    tail: TCubeTiling
    rows: int  # in one rank's block of a message
    n: int
    k: int
    tile_rows: int
    tile_count: int
    tail_rows: int
    is_bfloat16: np.bool_
    trans_b: np.bool_
    adds_to_y: np.bool_  # y starts as x3


class FusedPlan(NamedTuple):
    """How one rank works: the cut of its rows, its cores, and a tiling for each shape."""

    rows: int
    cut: Cut
    cores: int
    tilings: dict[str, TCubeTiling]  # "local", "tile" and "tail", where they exist


@functools.lru_cache(maxsize=64)
def plan_fused(op: Fused, ranks: int, problem: Problem, cores: int | None = None) -> FusedPlan:
    """`problem` is a rank's own x1 by x2. The pieces of a tile share the cores among them."""
    m, n, k = problem.m, problem.n, problem.k
    rows = m // ranks if op is Fused.REDUCE_SCATTER else m
    cut, is_gather = cut_rows(rows, n, k), op is Fused.ALL_GATHER
    pieces = 1 if op is Fused.ALL_REDUCE else ranks - is_gather
    shapes = {
        "local": (m * is_gather, 1),
        "tile": (cut.tile_rows, pieces),
        "tail": (cut.tail_rows, pieces),
    }
    tilings, used, offered = {}, 1, cores or find_chip(problem.soc).cube_cores
    for name, (height, count) in shapes.items():
        if height:
            tilings[name] = make_tiling(replace(problem, m=height), max(offered // count, 1))
            used = max(used, min(count * tilings[name].usedCoreNum, offered))
    return FusedPlan(rows, cut, used, tilings)


def _tile(op: Fused, context: mc2.TilingContext) -> int:
    group, trans_b, adds_to_y, cores = map(context.GetAttrs().GetAttrPointer, range(4))
    ranks, soc = context.GetGroupRankSize(group), context.GetPlatformInfo()
    m, k = context.GetInputShape(0).GetStorageShape()
    n = context.GetOutputShape(0).GetStorageShape().GetDim(1)
    dtype = as_dtype(context.GetInputDesc(0).GetDataType())
    bias_dtype = "float32" if context.GetOptionalInputShape(2) else None

    tiling = context.GetTilingData(FusedTiling)
    assert tiling is not None
    config = mc2.Mc2CcTilingConfig(group, _COMMANDS[op], "")
    config.GetTiling(tiling.init)
    config.GetTiling(tiling.cc)
    fields: dict[str, Any] = {"n": n, "k": k, "trans_b": trans_b, "adds_to_y": adds_to_y}
    fields["is_bfloat16"] = dtype.name == "bfloat16"
    context.SetBlockDim(1)
    if m and (n or op is Fused.ALL_GATHER):  # with N = 0 there is still x1 to gather
        problem = Problem(m, max(n, 1), k, dtype, dtype, bias_dtype, trans_b=trans_b, soc=soc)
        plan = plan_fused(op, ranks, problem, cores or None)
        fields |= {"rows": plan.rows, **plan.cut._asdict(), **(plan.tilings if n else {})}
        context.SetBlockDim(plan.cores)
    for name, value in fields.items():
        setattr(tiling, name, value)

    is_gather_out = context.GetOutputShape(1) is not None
    staged = staged_elements(op, ranks, m, n, k, is_gather_out)
    context.GetWorkspaceSizes(1)[0] = find_chip(soc).sys_workspace_bytes + dtype.bytes_in(staged)
    return mc2.GRAPH_SUCCESS


def staged_elements(op: Fused, ranks: int, m: int, n: int, k: int, is_gather_out: bool) -> int:
    """What one rank keeps in its workspace. AllReduce works in place, in y."""
    if op is Fused.ALL_GATHER:
        return 0 if is_gather_out else ranks * m * k
    return m * n if op is Fused.REDUCE_SCATTER else 0


class _FusedMatmul(mc2.OpDef):
    op: Fused

    def __init__(self) -> None:
        halves = [mc2.DT_FLOAT16, mc2.DT_BF16]
        self.Input("x1").DataType(halves).AutoContiguous()
        self.Input("x2").DataType(halves).AutoContiguous()
        self.Input("bias").ParamType(mc2.OPTIONAL).DataType([mc2.DT_FLOAT] * 2)  # widened already
        self.Output("y").DataType(halves)
        if self.op is Fused.ALL_GATHER:
            self.Output("gather_out").ParamType(mc2.OPTIONAL).DataType(halves)
        self.Attr("group").String()
        self.Attr("is_trans_b").Bool()
        self.Attr("adds_to_y").AttrType(mc2.OPTIONAL).Bool(False)
        self.Attr("cores").AttrType(mc2.OPTIONAL).Int(0)
        self.AICore().SetTiling(functools.partial(_tile, self.op))
        self.AICore().AddConfig("ascend910b")
        self.AICore().AddConfig("ascend910_93")
        self.MC2().HcclGroup("group")


class AllGatherMatmul(_FusedMatmul):
    op = Fused.ALL_GATHER


class MatmulReduceScatter(_FusedMatmul):
    op = Fused.REDUCE_SCATTER


class MatmulAllReduce(_FusedMatmul):
    op = Fused.ALL_REDUCE
