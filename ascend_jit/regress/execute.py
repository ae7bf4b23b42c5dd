"""Running a case's trial, and wording its result. This is what a worker does."""

import hashlib
import time
import warnings
from functools import partial

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.errors import KernelError
from ascend_jit.regress.prediction import predicted
from ascend_jit.regress.results import Result, verdict_of
from ascend_jit.trial.case import Case
from ascend_jit.trial.mismatch import explain, map_of
from ascend_jit.trial.plan import plan_of
from ascend_jit.trial.running import run_trial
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
    plan = plan_of(case)
    if not plan.has_own_tiling:
        if tiling := plan.tiling:
            outcome["cores"] = plan.batch.cores if plan.batch else tiling.usedCoreNum
            outcome["base"] = [tiling.baseM, tiling.baseN, tiling.baseK]
        outcome |= predicted(case, tiling)
    trial = run_trial(plan, measures=False)
    outcome["hash"] = hash_of(trial.results)
    for rank in trial.ranks:
        if rank.wrong_gathered:
            raise KernelError("mismatch", str(rank))
    if count := trial.comparison.wrong_count:
        outcome["mismatches"] = count
        if trial.passed:
            outcome["notes"] = [f"Passed, although {explain(trial)}"]
        else:
            outcome |= {"status": "fail", "code": "mismatch", "message": explain(trial)}
            outcome["map"] = map_of(trial.comparison.wrong)
    elif not trial.comparison.has_finite:
        outcome["notes"] = ["No element of the result is finite, so nothing was checked."]


def hash_of(arrays: list[Array]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).view(np.uint8).data)
    return digest.hexdigest()[:16]
