"""Checking a tuned tiling by emulation."""

from ascend_jit.chips.problem import Problem
from ascend_jit.timing import Estimate
from ascend_jit.trial.case import Case


def bytes_needed(problem: Problem) -> int:
    return Case("", "", problem).bytes_needed()


def case_of(estimate: Estimate, seed: int = 0) -> Case:
    return Case(
        "", "", estimate.problem, tiling=estimate.tiling, template=estimate.template, seed=seed
    )
