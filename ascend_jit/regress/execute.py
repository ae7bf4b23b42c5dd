"""Running a case's trial, and wording its result. This is what a worker does."""

import hashlib
import json
import time
import warnings
from functools import cache, partial

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.diagnoses import current_policy, is_silenced
from ascend_jit.base.errors import AscendError, KernelError
from ascend_jit.machine.loading import load_machine
from ascend_jit.regress.prediction import predicted
from ascend_jit.regress.profiling import NOTHING_MORE, Wanted, profiled
from ascend_jit.regress.results import CXX_CRASHES, UNCHECKED, Result, tensors_of, verdict_of
from ascend_jit.trial.call import OTHER_OPERATOR
from ascend_jit.trial.case import Case
from ascend_jit.trial.mismatch import explain, map_of
from ascend_jit.trial.plan import plan_of
from ascend_jit.trial.running import run_trial
from ascend_jit.workers.notices import retire, untimed
from ascend_jit.workers.task import attempt, place_of

_KEPT_WARNINGS = 10


def run_case(case: Case, wanted: Wanted = NOTHING_MORE) -> Result:
    """C++ that has travelled is built from copies, and the messages name the originals."""
    root = case.cxx.root() if case.cxx else ""
    try:
        outcome = _outcome(case, wanted)
    except KeyboardInterrupt as interrupt:
        if root:
            interrupt.args = (place_of(interrupt).replace(root, ""),)
        raise
    if root and "message" in outcome:
        outcome["message"] = outcome["message"].replace(root, "")
    if root and "warnings" in outcome:
        outcome["warnings"] = [warning.replace(root, "") for warning in outcome["warnings"]]
    if root and "profile" in outcome:
        outcome["profile"] = json.loads(json.dumps(outcome["profile"]).replace(root, ""))
    return outcome


def _outcome(case: Case, wanted: Wanted) -> Result:
    outcome: Result = {"status": "pass"}
    if case.usual_time_limit():
        _load_machine()
    started = time.perf_counter()
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        run = _run_tensors if case.lists_tensors else _run
        if error := attempt(partial(run, case, wanted), outcome)[1]:
            outcome |= verdict_for(case, error)
    if warned:
        outcome["warnings"] = list(dict.fromkeys(str(w.message) for w in warned))[:_KEPT_WARNINGS]
    if outcome.get("notes") == []:
        del outcome["notes"]
    return outcome | {"seconds": round(time.perf_counter() - started, 6)}


@cache
def _load_machine() -> None:
    with untimed():
        load_machine(with_copies=True)


def verdict_for(case: Case, error: AscendError) -> Result:
    if error.code == OTHER_OPERATOR:
        return {"status": "skip", "message": error.message}
    if case.cxx and error.code in CXX_CRASHES:
        if error.code != "division-by-zero":
            retire()  # it may have overwritten anything on its way
        return verdict_of(error) | {"status": "error"}
    return verdict_of(error)


def _run_tensors(case: Case, wanted: Wanted, outcome: Result) -> None:
    from ascend_jit.trial.tensor_trial import run_tensors

    notes = outcome["notes"] = list[str]()
    trial = run_tensors(
        case, notes, lambda settled: outcome.update(tensors_of(settled)), profiled(wanted, outcome)
    )
    outcome["hash"] = hash_of(trial.results)
    failures = [finding for finding in trial.findings if not finding.passed]
    notes += [f"Passed, although {each.message}" for each in trial.findings if each.passed]
    if trial.findings:
        outcome["mismatches"] = sum(finding.wrong_count for finding in trial.findings)
    if failures:
        message = "\n".join(finding.message for finding in failures)
        outcome |= {"status": "fail", "code": "mismatch", "message": message}
        outcome["map"] = map_of(failures[0].wrong) | {"output": failures[0].name}
    elif not (trial.checked or is_silenced(UNCHECKED)):
        message = (
            "It ran without a diagnosis, but no value was checked. Give the case a reference, or "
            "its outputs golden files, with finite values."
        )
        if current_policy().strict:
            raise KernelError(UNCHECKED, message)
        outcome |= {"status": "skip", "code": UNCHECKED, "message": message}
    elif trial.unchecked:
        notes.append(f"Nothing checked the values of {', '.join(trial.unchecked)}.")


def _run(case: Case, wanted: Wanted, outcome: Result) -> None:
    """`outcome` is filled step by step, so that it keeps what was known before an error."""
    plan = plan_of(case)
    if plan.match:
        outcome |= {"out_dtype": plan.problem.out_dtype, "notes": [*plan.match.notes]}
    if not plan.has_own_tiling:
        if tiling := plan.tiling:
            outcome["cores"] = plan.batch.cores if plan.batch else tiling.usedCoreNum
            outcome["base"] = [tiling.baseM, tiling.baseN, tiling.baseK]
        outcome |= predicted(case, tiling)
    trial = run_trial(plan, measures=False, stages=partial(profiled, wanted, outcome))
    outcome["hash"] = hash_of(trial.results)
    for rank in trial.ranks:
        if rank.wrong_gathered:
            raise KernelError("mismatch", str(rank))
    if count := trial.comparison.wrong_count:
        outcome["mismatches"] = count
        if trial.passed:
            outcome.setdefault("notes", []).append(f"Passed, although {explain(trial)}")
        else:
            outcome |= {"status": "fail", "code": "mismatch", "message": explain(trial)}
            has_own_judge = case.reference or "golden" in case.files
            if case.operator and not has_own_judge and 4 * count > trial.comparison.elements:
                outcome["message"] += (
                    " If it is to compute more than A x B + bias, give a reference."
                )
            outcome["map"] = map_of(trial.comparison.wrong)
    elif not trial.comparison.has_finite:
        note = "No element of the result is finite, so nothing was checked."
        outcome.setdefault("notes", []).append(note)


def hash_of(arrays: list[Array]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:16]
