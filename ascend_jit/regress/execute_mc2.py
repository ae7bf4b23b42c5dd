"""Running and judging a case of a fused operator. A file holds the ranks' arrays in order."""

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.chips.problem import Problem, stored_inputs, stored_result
from ascend_jit.ops.mc2 import run_fused
from ascend_jit.ops.mc2.limits import Fused, require_supported
from ascend_jit.ops.mc2.operands import read_operands
from ascend_jit.regress.inputs import golden_of, inputs_of
from ascend_jit.regress.judge import hash_of, judged, merged
from ascend_jit.regress.prediction import predicted
from ascend_jit.regress.results import Result
from ascend_jit.trial.case import Case
from ascend_jit.verify.ranks import compare_ranks


def require_fusable(op: Fused, p: Problem, ranks: int) -> None:
    require_supported(op, ranks, p.m, p.n, p.k, p.dtype, p.soc)
    if p.out_dtype != p.dtype:
        raise InputError("bad-dtype", f"{op} returns {p.dtype}, not {p.out_dtype}; drop out_dtype.")
    if {p.a_format, p.b_format, p.c_format} != {"ND"}:
        raise InputError("bad-format", f"{op} takes only ND tensors; drop the formats.")


def run_mc2(case: Case, outcome: Result) -> None:
    problem, ranks, op = case.problem, case.ranks, Fused(case.op)
    assert problem is not None and ranks is not None
    require_fusable(op, problem, ranks)
    dtype, rows = as_dtype(problem.dtype), op.result_rows(problem.m, ranks)
    layouts = [stored._replace(batch=ranks, dtype=dtype) for stored in stored_inputs(problem)]
    goldens = golden_of(case, stored_result(problem)._replace(batch=ranks, rows=rows))
    x1s, x2s, *biases = inputs_of(case, layouts)
    rank_biases = list(biases[0][:, 0]) if biases else None
    operands = read_operands(op, list(x1s), list(x2s), rank_biases, problem.trans_b)
    outcome |= predicted(case, None)
    ys, gathered = run_fused(operands, problem.soc, case.cores)
    outcome["hash"] = hash_of(ys)

    mismatch, wanted = None, None if goldens is None else list(goldens)
    for check in compare_ranks(operands, ys, gathered, wanted, case.rule).ranks:
        if check.wrong_gathered:
            raise KernelError("mismatch", str(check))
        mismatch = merged(mismatch, check.comparison, check.rank)
    if mismatch:
        tolerance = case.rule.describe(dtype, problem.k, False)
        outcome |= judged(case, mismatch, ranks * rows * problem.n, tolerance, None, "rank")
