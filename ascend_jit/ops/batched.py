"""Running a batch of products, with an ordinary kernel written against `ascendc`."""

import functools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ascend_jit import ascendc as ac
from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import is_quantised
from ascend_jit.base.errors import InputError, unsupported
from ascend_jit.base.integers import ceil_div
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling, make_tiling
from ascend_jit.matmul_api.batch_rules import l1_bytes, roomiest_mode
from ascend_jit.ops.tiled import WORKSPACE, TemplatedProblem, operator_for, tensor_at


class BatchPlan(NamedTuple):
    """How a batch is dealt to the cores: each takes a run of products, in one IterateBatch."""

    op: TemplatedProblem
    batches: tuple[int, int]  # matrices of A and of B
    per_core: int
    config: ac.MatmulConfig
    tiling: TCubeTiling

    @property
    def products(self) -> int:
        return max(self.batches)

    @property
    def cores(self) -> int:
        return ceil_div(self.products, self.per_core)


@functools.lru_cache(maxsize=256)
def plan_batch(
    problem: Problem, batches: tuple[int, int], shares_bias: bool, cores: int
) -> BatchPlan:
    """Pick the cores' runs and the batch mode. One batch size must divide the other."""
    op = operator_for(problem)
    if formats := {problem.a_format, problem.b_format, problem.c_format} - {"ND"}:
        raise unsupported(f"A ready-made batch in {min(formats)}", "Use ND, or write the kernel.")
    if op.a.dtype is ac.int4 or is_quantised(op.a.dtype, op.c.dtype):
        raise InputError(
            "bad-dtype",
            f"A chip has no batch of {problem.dtype} to {problem.out_dtype}; loop over matmul.",
        )
    products, groups = max(batches), min(batches)
    # Products that share a matrix stay on one core, unless all of them share it.
    unit = products // groups if groups > 1 else 1
    per_core = unit * ceil_div(products // unit, cores)
    sizes = [
        l1_bytes(op.a.rows, op.a.columns, op.a.dtype, problem.trans_a),
        l1_bytes(op.b.rows, op.b.columns, op.b.dtype, not problem.trans_b),
    ]
    bias_bytes = problem.n * op.types[3].dtype.size if problem.bias_dtype else 0
    held = sum(
        size * _matrices(per_core, batch, products)
        for size, batch in zip(sizes, batches, strict=True)
    )
    mode = roomiest_mode(held + bias_bytes, sum(sizes) + bias_bytes, find_chip(problem.soc))
    reuses_bias = shares_bias and mode is not ac.BatchMode.SINGLE_LARGE_THAN_L1
    config = replace(
        ac.GetNormalConfig(intrinsicsLimit=True, bmmMode=mode), isBiasBatch=not reuses_bias
    )
    tiling = make_tiling(problem, cores=1)
    tiling.singleCoreM, tiling.singleCoreN, tiling.BatchNum = problem.m, problem.n, per_core
    a, b, c, bias = op.types
    a, b, c = (replace(kind, layout=ac.LayoutMode.NORMAL) for kind in (a, b, c))
    return BatchPlan(op._replace(types=(a, b, c, bias)), batches, per_core, config, tiling)


def _matrices(run: int, batch: int, products: int) -> int:
    """How many of an operand's `batch` matrices a run of products takes."""
    return max(run * batch // products, 1)


@ac.kernel(cube_only=True)
def _batch_kernel(
    a: ac.GM_ADDR,
    b: ac.GM_ADDR,
    bias: ac.GM_ADDR | None,
    c: ac.GM_ADDR,
    workspace: ac.GM_ADDR,
    plan: BatchPlan,
) -> None:
    op, (batch_a, batch_b), products = plan.op, plan.batches, plan.products
    first = ac.GetBlockIdx() * plan.per_core
    run = min(plan.per_core, products - first)

    matmul = ac.Matmul(*op.types, plan.config)
    ac.REGIST_MATMUL_OBJ(ac.TPipe(), ac.GetSysWorkSpacePtr(), matmul, plan.tiling)
    a_start = first * batch_a // products * math.prod(op.a.shape)
    b_start = first * batch_b // products * math.prod(op.b.shape)
    matmul.SetTensorA(tensor_at(a, op.types[0].dtype, a_start), op.problem.trans_a)
    matmul.SetTensorB(tensor_at(b, op.types[1].dtype, b_start), op.problem.trans_b)
    if bias is not None:
        matmul.SetBias(
            tensor_at(bias, op.types[3].dtype, first * op.problem.n * plan.config.isBiasBatch)
        )
    matmul.SetBatchNum(_matrices(run, batch_a, products), _matrices(run, batch_b, products))
    matmul.IterateBatch(
        tensor_at(c, op.types[2].dtype, first * math.prod(op.c.shape)), False, 0, False
    )
    matmul.End()


def run_batched(plan: BatchPlan, a: Array, b: Array, bias: Array | None = None) -> Array:
    """Every C, from inputs as stored. The bias is one row, or a row per product."""
    if bias is not None and plan.config.isBiasBatch:  # a shared row repeats where reuse is illegal
        rows = bias.reshape(-1, plan.op.problem.n)
        bias = np.ascontiguousarray(np.broadcast_to(rows, (plan.products, rows.shape[1])))
    c = np.empty((plan.products, *plan.op.c.shape), plan.op.c.dtype.dtype)
    _batch_kernel.launcher(plan.cores, find_chip(plan.op.problem.soc))(
        a, b, bias, c, WORKSPACE, plan
    )
    return c
