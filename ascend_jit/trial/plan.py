"""How a case will run: its arrays' layouts, its tiling, its cores and its arithmetic."""

from typing import TYPE_CHECKING, Any, NamedTuple

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError
from ascend_jit.base.layouts import Stored
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem, stored_inputs, stored_result
from ascend_jit.host import TCubeTiling
from ascend_jit.ops.batched import BatchPlan, plan_batch
from ascend_jit.ops.numerics import PLAIN, Numerics, numerics_for
from ascend_jit.ops.tiled import operator_for, require_legal
from ascend_jit.trial import launching
from ascend_jit.trial.case import Case
from ascend_jit.trial.cxx_code import CxxCode
from ascend_jit.trial.inputs import scale_of
from ascend_jit.trial.loading import resolved
from ascend_jit.trial.tilings import tiling_for
from ascend_jit.trial.user_code import Code

if TYPE_CHECKING:
    from ascend_jit.trial.product_operator import Match


class Plan(NamedTuple):
    case: Case
    problem: Problem
    inputs: list[Stored]
    result: Stored  # with a batch axis for a batch's products, or for the ranks
    tiling: TCubeTiling | None = None  # a fused operator has several, and so none here
    scale: Any = None
    numerics: Numerics = PLAIN
    batch: BatchPlan | None = None  # None also for a batch that runs as a loop of single products
    has_own_tiling: bool = False  # the user's kernel makes one, and does not take `tiling`
    match: "Match | None" = None  # of a user's operator

    @property
    def k_share(self) -> int:
        return self.tiling.singleCoreK if self.tiling and not self.batch else self.problem.k

    @property
    def multiply_adds(self) -> int:
        rows = max(self.result.rows, self.problem.m)
        return (self.result.batch or 1) * rows * self.problem.n * self.problem.k

    @property
    def tolerance(self) -> str:
        is_summed = self.case.ranks and self.case.op != "all_gather_matmul"
        k = self.problem.k * (self.result.batch if is_summed else 1)
        return self.case.rule.describe(self.result.dtype, k, self.numerics.quant is not None)


def plan_of(case: Case) -> Plan:
    """Refuses what a chip cannot do, before any matrix is read or drawn."""
    problem = case.problem
    assert problem is not None
    if case.operator:
        return _operator_plan(case)
    if case.ranks:
        return _fused_plan(case, problem)
    operator_for(problem)
    scale, cubes = scale_of(case, problem), find_chip(problem.soc).cube_cores
    numerics = numerics_for(problem, scale, case.offset, case.hf32)
    plan = Plan(case, problem, *_layouts(case, problem), None, scale, numerics)
    cores = cubes if case.cores is None else case.cores
    if case.batches and not case.constrains_tiling and 1 <= cores <= cubes:
        is_nd = problem.a_format == problem.b_format == problem.c_format == "ND"
        if is_nd and scale is None and case.hf32 is None and problem.dtype != "int4":
            batch = plan_batch(problem, case.batches, case.shared_bias, cores)
            return plan._replace(tiling=batch.tiling, batch=batch)
    tiling = tiling_for(problem, case.tiling, cores, case.split_k)
    # A user's kernel may read a tiling in its own way, and the emulator checks what it registers.
    if case.template or (case.tiling and not case.kernel):
        require_legal(problem, tiling, case.template, deals_shares=case.dealing is not None)
    return plan._replace(tiling=tiling, has_own_tiling=_has_own_tiling(case))


def _layouts(case: Case, problem: Problem) -> tuple[list[Stored], Stored]:
    inputs, result = stored_inputs(problem), stored_result(problem)
    if case.batches is None:
        return inputs, result
    products = max(case.batches)
    counts = (*case.batches, 0 if case.shared_bias else products)
    stacks = [stored._replace(batch=count) for stored, count in zip(inputs, counts, strict=False)]
    return stacks, result._replace(batch=products)


def _has_own_tiling(case: Case) -> bool:
    if case.kernel is None:
        return False
    with resolved(case.kernel) as target:
        if "tiling" in launching.roles_of(target):
            return False
    is_tiled = case.tiling or case.cores is not None or (case.call and case.call.tiling)
    if isinstance(case.kernel, Code | CxxCode) and is_tiled:
        raise InputError(
            "bad-kernel",
            f"{case.kernel.name or case.kernel} has no parameter named tiling, so it cannot use "
            "the case's tiling or cores. Add the parameter, or drop those fields.",
        )
    return True


def _operator_plan(case: Case) -> Plan:
    """The operator's own tiling function decides what it refuses."""
    from ascend_jit.trial.product_operator import match_of

    match = match_of(case)
    problem = match.problem
    case = case._replace(problem=problem)
    if case.ranks:
        plan = Plan(case, problem, *_rank_layouts(case, problem))
    else:
        scale = scale_of(case, problem)
        numerics = numerics_for(problem, scale, case.offset, case.hf32)
        plan = Plan(case, problem, *_layouts(case, problem), None, scale, numerics)
    if problem.bias_dtype:
        plan.inputs[2] = plan.inputs[2]._replace(dtype=as_dtype(match.types["bias"]))
    return plan._replace(has_own_tiling=True, match=match)


def _fused_plan(case: Case, p: Problem) -> Plan:
    # A plain product need not import the MC2 layers.
    from ascend_jit.ops.mc2 import require_cores
    from ascend_jit.ops.mc2.limits import Fused, require_supported

    op, ranks = Fused(case.op), case.ranks
    assert ranks is not None
    require_supported(op, ranks, p.m, p.n, p.k, p.dtype, p.soc)
    require_cores(case.cores, p.soc)
    if p.out_dtype != p.dtype:
        raise InputError("bad-dtype", f"{op} returns {p.dtype}, not {p.out_dtype}; drop out_dtype.")
    return Plan(case, p, *_rank_layouts(case, p))


def _rank_layouts(case: Case, p: Problem) -> tuple[list[Stored], Stored]:
    from ascend_jit.ops.mc2.limits import Fused

    op, ranks, dtype = Fused(case.op), case.ranks, as_dtype(p.dtype)
    assert ranks is not None
    if p.trans_a or {p.a_format, p.b_format, p.c_format} != {"ND"}:
        raise InputError(
            "bad-format", f"{op} takes ND tensors, and no transposed A. Drop those options."
        )
    counts = ranks, ranks, 0 if case.shared_bias else ranks
    pairs = zip(stored_inputs(p), counts, strict=False)
    inputs = [stored._replace(dtype=dtype, batch=count) for stored, count in pairs]
    rows = op.result_rows(p.m, ranks)
    return inputs, Stored("y", rows, p.n, as_dtype(p.out_dtype), "ND", 1, ranks)
