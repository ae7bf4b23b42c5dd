"""Checking a tuned tiling by emulation."""

import math
from collections.abc import Callable

from ascend_jit.base.dtypes import as_dtype, is_quantised
from ascend_jit.base.footprint import require_memory
from ascend_jit.chips.problem import Problem, stored_inputs, stored_result
from ascend_jit.ops.numerics import numerics_for
from ascend_jit.ops.tiled import operator_for, require_legal, run_tiled
from ascend_jit.timing import Estimate
from ascend_jit.verify.compare import WORKING_BYTES, Comparison, compare
from ascend_jit.verify.data import seeded
from ascend_jit.verify.tolerance import Rule


def bytes_needed(problem: Problem) -> int:
    """The arrays, a plain or unpacked copy of each, a flag for each result, and working memory."""
    held = sum(stored.byte_count for stored in (*stored_inputs(problem), stored_result(problem)))
    copies = 12 if problem.dtype == "int4" else 2
    return copies * held + problem.m * problem.n + min(WORKING_BYTES, 16 * held)


def require_runnable(problem: Problem) -> None:
    operator_for(problem)
    require_memory(bytes_needed(problem), "Verifying this product")


def emulate_and_compare(
    estimate: Estimate, seed: int = 0, advanced: Callable[[int], None] = lambda _: None
) -> Comparison:
    problem, tiling = estimate.problem, estimate.tiling
    require_legal(problem, tiling, estimate.template)
    require_runnable(problem)
    numerics = numerics_for(problem, _scale(problem), None, False)
    inputs = [seeded(stored, seed) for stored in stored_inputs(problem)]
    bias = inputs[2] if problem.bias_dtype else None
    result = run_tiled(problem, tiling, inputs[0], inputs[1], bias, numerics)
    return compare(problem, inputs, result, None, Rule(), tiling.singleCoreK, advanced, numerics)


def _scale(problem: Problem) -> float | None:
    """For a quantised C, one that spreads the seeded sums over int8's range without clipping."""
    dtype = as_dtype(problem.dtype)
    if not is_quantised(dtype, as_dtype(problem.out_dtype)):
        return None
    largest_product = 4 ** (dtype.bits - 1) if dtype.is_integer else 1
    return 64 / (largest_product * math.sqrt(problem.k))
