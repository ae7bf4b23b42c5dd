"""Checking a tuned tiling by emulation."""

from collections.abc import Callable

from ascend_jit.base.footprint import require_memory
from ascend_jit.chips.problem import Problem, stored_inputs, stored_result
from ascend_jit.ops.numerics import numerics_for
from ascend_jit.ops.tiled import operator_for, require_legal, run_tiled
from ascend_jit.timing import Estimate
from ascend_jit.verify.compare import WORKING_BYTES, Comparison, compare
from ascend_jit.verify.data import seeded, usual_scale
from ascend_jit.verify.tolerance import Rule


def bytes_needed(problem: Problem) -> int:
    """The arrays, a plain or unpacked copy of each, a flag for each result, and working memory."""
    held = sum(stored.byte_count for stored in (*stored_inputs(problem), stored_result(problem)))
    copies = 12 if problem.dtype == "int4" else 2
    return copies * held + problem.m * problem.n + min(WORKING_BYTES, 16 * held)


def emulate_and_compare(
    estimate: Estimate, seed: int = 0, advanced: Callable[[int], None] = lambda _: None
) -> Comparison:
    problem, tiling = estimate.problem, estimate.tiling
    require_legal(problem, tiling, estimate.template)
    operator_for(problem)
    require_memory(bytes_needed(problem), "Verifying this product")
    numerics = numerics_for(problem, usual_scale(problem), None, False)
    inputs = [seeded(stored, seed) for stored in stored_inputs(problem)]
    bias = inputs[2] if problem.bias_dtype else None
    result = run_tiled(problem, tiling, inputs[0], inputs[1], bias, numerics)
    return compare(problem, inputs, result, None, Rule(), tiling.singleCoreK, advanced, numerics)
