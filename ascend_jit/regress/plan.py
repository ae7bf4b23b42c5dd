"""How a matmul or a batch will run: its tiling, cores and arithmetic."""

from typing import Any, NamedTuple

from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling
from ascend_jit.ops.batched import BatchPlan, plan_batch
from ascend_jit.ops.numerics import Numerics, numerics_for
from ascend_jit.ops.tiled import operator_for, require_legal
from ascend_jit.regress.inputs import scale_of
from ascend_jit.regress.tilings import tiling_for
from ascend_jit.trial.case import Case


class CasePlan(NamedTuple):
    problem: Problem
    tiling: TCubeTiling
    scale: Any
    numerics: Numerics
    batch: BatchPlan | None  # None also for a batch that runs as a loop of single products

    @property
    def is_plain(self) -> bool:
        return self.numerics.quant is None and self.numerics.hf32 is None

    @property
    def k_share(self) -> int:
        return self.problem.k if self.batch else self.tiling.singleCoreK


def plan_of(case: Case) -> CasePlan:
    problem = case.problem
    assert problem is not None
    operator_for(problem)  # refuses what a chip cannot do, before any file is read
    scale, cubes = scale_of(case, problem), find_chip(problem.soc).cube_cores
    numerics = numerics_for(problem, scale, case.offset, case.hf32)
    cores = cubes if case.cores is None else case.cores
    if case.batches and not case.constrains_tiling and 1 <= cores <= cubes:
        is_nd = problem.a_format == problem.b_format == problem.c_format == "ND"
        if is_nd and scale is None and case.hf32 is None and problem.dtype != "int4":
            batch = plan_batch(problem, case.batches, case.shared_bias, cores)
            return CasePlan(problem, batch.tiling, scale, numerics, batch)
    tiling = tiling_for(problem, case.tiling, cores, case.split_k)
    # A user's kernel may read a tiling in its own way, and the emulator checks what it registers.
    if case.template or (case.tiling and not case.kernel):
        require_legal(problem, tiling, case.template)
    return CasePlan(problem, tiling, scale, numerics, None)
