"""Comparing a case's results, as they are stored, with what they should be."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.chips.problem import stored_inputs, stored_result
from ascend_jit.trial.emulating import rank_operands
from ascend_jit.trial.inputs import products_of
from ascend_jit.trial.plan import Plan
from ascend_jit.verify.compare import Comparer, Product, warn_if_unchecked
from ascend_jit.verify.data import plain
from ascend_jit.verify.outcome import StackComparison

if TYPE_CHECKING:
    from ascend_jit.verify.ranks import RankCheck


def judge(
    plan: Plan,
    inputs: list[Array],
    results: list[Array],
    gathered: list[Array] | None,
    golden: Array | None,
    measures: bool,
    advanced: Callable[[int], None],
) -> tuple[StackComparison, list["RankCheck"]]:
    case, problem, total, ranks = plan.case, plan.problem, StackComparison(), []
    if case.ranks:
        from ascend_jit.verify.ranks import compare_ranks

        goldens = None if golden is None else list(golden)
        operands = rank_operands(plan, inputs)
        ranks = compare_ranks(operands, results, gathered, goldens, case.rule, advanced).ranks
        for rank in ranks:
            total.add_next(rank.comparison, rank.rank)
    else:
        kind = as_dtype(problem.dtype), plan.result.dtype, plan.k_share
        comparer = Comparer(*kind, case.rule, plan.numerics, measures, advanced)
        layouts, stored = stored_inputs(problem), stored_result(problem)
        for index, own in enumerate(products_of(case, inputs)):
            a, b, *bias = map(plain, own, layouts)
            c, wanted = (
                None if array is None else plain(array[index] if case.batches else array, stored)
                for array in (results[0], golden)
            )
            assert c is not None
            a, b = a.T if problem.trans_a else a, b.T if problem.trans_b else b
            [one] = comparer.compare([Product(a, b, bias[0][0] if bias else None, c, wanted)])
            total.add_next(one, index)
        warn_if_unchecked([total], total.elements)
    total.passed = total.wrong_count <= case.rule.allowed_share * total.elements
    return total, ranks
