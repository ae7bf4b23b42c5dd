"""A case's predicted time on the chip."""

import copy
from dataclasses import replace

from ascend_jit.base.errors import AscendError
from ascend_jit.base.integers import ceil_div
from ascend_jit.chips import find_chip
from ascend_jit.host import TCubeTiling
from ascend_jit.regress.results import Result
from ascend_jit.timing import Options, Overlap, estimate, score
from ascend_jit.timing.options import PLAIN, batched
from ascend_jit.trial.case import Case


def predicted(case: Case, tiling: TCubeTiling | None) -> Result:
    """A case that the model cannot time still has its verdict."""
    try:
        return {"predicted_us": round(_total_us(case, tiling), 3)}
    except AscendError as error:
        return {"notes": [f"No time was predicted: {error}"]}


def _total_us(case: Case, tiling: TCubeTiling | None) -> float:
    problem, theirs = case.problem, case.measured_on
    assert problem is not None
    options = Options.parse(theirs.options) if theirs else PLAIN
    if case.batches:
        options = batched(options, case.batches)
    if case.ranks and case.ranks > 1:
        options = replace(options, overlap=Overlap(case.op, case.ranks))
        if case.op == "all_gather_matmul":
            problem = replace(problem, m=problem.m * case.ranks)
    if tiling is None or (theirs and theirs.share is None):
        return estimate(problem, None, options=options).total_us
    template = case.template or ("mdl" if tiling.stepKa and not case.batches else "norm")
    if theirs and theirs.share:
        template, tiling = theirs.template, copy.copy(tiling)
        tiling.singleCoreM, tiling.singleCoreN = theirs.share
        shares = ceil_div(problem.m, theirs.share[0]) * ceil_div(problem.n, theirs.share[1])
        tiling.usedCoreNum = min(shares, find_chip(problem.soc).cube_cores)
    return float(score(problem, [tiling], template, options)[0])
