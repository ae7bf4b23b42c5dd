"""Running cases and judging them. This is what a worker does."""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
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
from ascend_jit.regress.case import MC2_OPERATORS, Case, Result, verdict_of
from ascend_jit.regress.inputs import golden_of, inputs_of, layouts_of, products_of
from ascend_jit.regress.judge import check, hash_of, judged
from ascend_jit.regress.plan import CasePlan, plan_of
from ascend_jit.regress.prediction import predicted
from ascend_jit.regress.user_code import loaded
from ascend_jit.workers.task import as_coded

_KEPT_WARNINGS = 10


def run_cases(cases: Sequence[Case]) -> list[Result]:
    """Each case's outcome. They take each step together, while its code is in the CPU's caches."""
    outcomes: list[Result] = [{"status": "pass"} for _ in cases]
    running = {at: _steps(case, outcomes[at]) for at, case in enumerate(cases)}
    seconds = [0.0] * len(cases)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        while running:
            for at, steps in list(running.items()):
                outcome, started = outcomes[at], time.perf_counter()
                try:
                    next(steps)
                except StopIteration:
                    del running[at]
                except (Exception, SystemExit) as error:
                    outcome |= verdict_of(as_coded(error))
                    del running[at]
                seconds[at] += time.perf_counter() - started
                if warned:
                    texts = [*outcome.get("warnings", ()), *(str(w.message) for w in warned)]
                    outcome["warnings"] = list(dict.fromkeys(texts))[:_KEPT_WARNINGS]
                    warned.clear()
    return [each | {"seconds": round(own, 6)} for each, own in zip(outcomes, seconds, strict=True)]


def _steps(case: Case, outcome: Result) -> Iterator[None]:
    """`outcome` is filled step by step, so that it keeps what was known before an error."""
    require_memory(case.bytes_needed() // 2, "This case")
    if case.op in MC2_OPERATORS:
        from ascend_jit.regress.execute_mc2 import run_mc2

        run_mc2(case, outcome)
        return
    plan = plan_of(case)
    layouts, stored = layouts_of(case, plan.problem)
    yield
    has_own_tiling = case.kernel is not None and not _takes_tiling(case)
    if not has_own_tiling:
        outcome["cores"] = plan.batch.cores if plan.batch else plan.tiling.usedCoreNum
        outcome["base"] = [plan.tiling.baseM, plan.tiling.baseN, plan.tiling.baseK]
        outcome |= predicted(case, plan.timed)
    yield
    golden, inputs = golden_of(case, stored), inputs_of(case, layouts)
    yield
    result = emulate(case, plan, inputs, stored)
    yield
    outcome["hash"] = hash_of([result])
    if case.reference:
        golden = _users_reference(case, plan, inputs, stored)
    if mismatch := check(case, plan, inputs, result, golden):
        tiling = None if has_own_tiling or plan.batch else plan.tiling
        out, is_quantised = as_dtype(plan.problem.out_dtype), plan.numerics.quant is not None
        tolerance = case.rule.describe(out, plan.problem.k, is_quantised)
        elements = (stored.batch or 1) * plan.problem.m * plan.problem.n
        outcome |= judged(
            case, mismatch, elements, tolerance, tiling, "product" * bool(case.batches)
        )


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
    one: Callable[..., Array] = partial(run_tiled, problem, tiling, numerics=plan.numerics)
    if case.batches is None:
        return one(*inputs)
    return np.stack([one(*own) for own in products_of(case, inputs)])


def _extras(case: Case, plan: CasePlan) -> dict[str, Any]:
    scale = (
        None
        if plan.scale is None
        else np.array(np.broadcast_to(plan.scale, (1, plan.problem.n))[0])
    )
    if scale is not None and scale.dtype != np.uint64:
        scale = scale.astype(np.float32)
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
