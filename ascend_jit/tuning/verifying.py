"""Checking a tuned tiling by emulation."""

from ascend_jit.chips.problem import Problem
from ascend_jit.timing import Estimate, Options
from ascend_jit.trial.case import Case
from ascend_jit.tuning.strategies import batches_of, dealing_of


def bytes_needed(problem: Problem, options: Options) -> int:
    return Case("", "", problem, batches=batches_of(options)).bytes_needed()


def case_of(estimate: Estimate, seed: int = 0) -> Case:
    """Our own kernel then deals out C as the prediction assumes."""
    return Case(
        "",
        "",
        estimate.problem,
        batches=batches_of(estimate.options),
        shared_bias=True,
        tiling=estimate.tiling,
        template=estimate.template,
        seed=seed,
        hf32="even" if estimate.options.hf32 and estimate.problem.dtype == "float32" else None,
        dealing=dealing_of(estimate),
    )
