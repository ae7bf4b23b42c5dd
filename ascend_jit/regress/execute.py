"""Running a case and judging it. This is what a worker does."""

import time
import warnings
from functools import partial
from typing import Any

import numpy as np

from ascend_jit.base.arrays import Array, as_array
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError
from ascend_jit.base.footprint import require_memory
from ascend_jit.base.layouts import Stored
from ascend_jit.ops.batched import run_batched
from ascend_jit.ops.tiled import run_tiled
from ascend_jit.regress import launching
from ascend_jit.regress.inputs import golden_of, inputs_of, layouts_of, products_of
from ascend_jit.regress.judge import check, hash_of, judged
from ascend_jit.regress.plan import CasePlan, plan_of
from ascend_jit.regress.prediction import predicted
from ascend_jit.regress.results import Result, verdict_of
from ascend_jit.trial.case import MC2_OPERATORS, Case
from ascend_jit.trial.user_code import loaded
from ascend_jit.workers.task import attempt

_KEPT_WARNINGS = 10


def run_case(case: Case) -> Result:
    outcome: Result = {"status": "pass"}
    started = time.perf_counter()
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        if error := attempt(partial(_run, case), outcome)[1]:
            outcome |= verdict_of(error)
    if warned:
        outcome["warnings"] = list(dict.fromkeys(str(w.message) for w in warned))[:_KEPT_WARNINGS]
    return outcome | {"seconds": round(time.perf_counter() - started, 6)}


def _run(case: Case, outcome: Result) -> None:
    """`outcome` is filled step by step, so that it keeps what was known before an error."""
    require_memory(case.bytes_needed() // 2, "This case")
    if case.op in MC2_OPERATORS:
        from ascend_jit.regress.execute_mc2 import run_mc2

        run_mc2(case, outcome)
        return
    plan = plan_of(case)
    layouts, stored = layouts_of(case, plan.problem)
    has_own_tiling = case.kernel is not None and not _takes_tiling(case)
    if not has_own_tiling:
        outcome["cores"] = plan.batch.cores if plan.batch else plan.tiling.usedCoreNum
        outcome["base"] = [plan.tiling.baseM, plan.tiling.baseN, plan.tiling.baseK]
        outcome |= predicted(case, plan.tiling)
    golden, inputs = golden_of(case, stored), inputs_of(case, layouts)
    result = emulate(case, plan, inputs, stored)
    outcome["hash"] = hash_of([result])
    if case.reference:
        golden = _users_reference(case, plan, inputs, stored)
    if mismatch := check(case, plan, inputs, result, golden):
        tiling = None if has_own_tiling or plan.batch else plan.tiling
        out, is_quantised = as_dtype(plan.problem.out_dtype), plan.numerics.quant is not None
        tolerance = case.rule.describe(out, plan.problem.k, is_quantised)
        elements = (stored.batch or 1) * plan.problem.m * plan.problem.n
        stack = "product" if case.batches else ""
        outcome |= judged(case, mismatch, elements, tolerance, tiling, stack)


def _takes_tiling(case: Case) -> bool:
    assert case.kernel is not None
    with loaded(case.kernel) as target:
        takes_it = "tiling" in launching.roles_of(target)
    if not takes_it and (case.tiling or case.cores is not None):
        raise InputError(
            "bad-kernel",
            f"{case.kernel.name} has no parameter named tiling, so it cannot use the case's tiling "
            "or cores. Add the parameter, or drop those fields.",
        )
    return takes_it


def emulate(case: Case, plan: CasePlan, inputs: list[Array], stored: Stored) -> Array:
    problem, tiling = plan.problem, plan.tiling
    if case.kernel is not None:
        values = launching.named_values(problem, inputs, **_extras(case, plan))
        adds_to_c = case.split_k or tiling.singleCoreK < problem.k
        with loaded(case.kernel) as target:
            return launching.launched(target, values, stored, tiling, case.block_dim, adds_to_c)
    if plan.batch is not None:
        return run_batched(plan.batch, *inputs)
    one = partial(run_tiled, problem, tiling, numerics=plan.numerics)
    if case.batches is None:
        return one(*inputs)
    return np.stack([one(*own) for own in products_of(case, inputs)])


def _extras(case: Case, plan: CasePlan) -> dict[str, Any]:
    scale = plan.scale
    if scale is not None:
        row = np.broadcast_to(scale, (1, plan.problem.n))[0]
        scale = row.astype(np.uint64 if row.dtype == np.uint64 else np.float32)
    return {"scale": scale, "offset": case.offset, "batch": max(case.batches or (1,))}


def _users_reference(case: Case, plan: CasePlan, inputs: list[Array], stored: Stored) -> Array:
    assert case.reference is not None
    with loaded(case.reference) as function:
        values = launching.named_values(plan.problem, inputs, **_extras(case, plan))
        golden = as_array(launching.call(function, function, values), "The reference's result")
    if golden.shape != stored.shape:
        raise InputError(
            "bad-kernel", f"{case.reference} returned shape {golden.shape}, but C is {stored}."
        )
    return golden
