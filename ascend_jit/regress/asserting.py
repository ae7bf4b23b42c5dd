"""For users' own tests: run case files in worker processes, and assert that every case passed."""

import os
from contextlib import closing
from dataclasses import replace
from typing import Any

from ascend_jit.base.errors import InputError
from ascend_jit.casefiles.fields import Fields, parsed, require_field
from ascend_jit.casefiles.groups import flattened
from ascend_jit.casefiles.own_code import from_here
from ascend_jit.regress.results import UNCHECKED, Result, result_of
from ascend_jit.regress.runner import results_of
from ascend_jit.regress.suite import Selection, load
from ascend_jit.regress.summary import EXAMPLES
from ascend_jit.workers import Pool


def assert_cases(
    *files: str | os.PathLike[str],
    only: str | None = None,
    jobs: int = 1,
    time_limit: float | None = None,
    **fields: Any,
) -> list[Result]:
    """Run the files' cases as `ascend-jit regress` does, and return their results in order.

    It raises an AssertionError if a case fails, has an error, or has nothing to be judged by. The
    cases run in `jobs` other processes, so a kernel that crashes or loops fails only this call.
    `only` is an id, in which * and ? are wild, and `time_limit` is in seconds for each case. Any
    other keyword is a field for every case, such as `operator="folder"`.
    """
    __tracebackhide__ = True
    pool = Pool(jobs, time_limit=time_limit, isolate=True)
    cases, _ = load([os.fspath(file) for file in files], _settings(fields))
    chosen = list(filter(Selection([only] if only else []).matches, cases))
    by_id = {case.id: result_of(case, case.verdict) for case in chosen if case.verdict}
    if due := [case for case in chosen if not case.verdict]:
        with closing(results_of(due, replace(pool, jobs=min(jobs, len(due))))) as finished:
            by_id |= {case.id: result for case, result in finished}
    results = [by_id[case.id] for case in chosen]
    bad = [r for r in results if r["status"] in ("fail", "error") or r.get("code") == UNCHECKED]
    if bad:
        firsts = {result["message"]: result for result in reversed(bad)}
        shown = [result for result in bad if firsts[result["message"]] is result][:EXAMPLES]
        lines = (f"{r['id']}: {r['status']} [{r.get('code')}] {r['message']}" for r in shown)
        raise AssertionError(
            "\n".join([f"{len(bad)} of {len(results)} cases did not pass.", *lines])
        )
    if not any(result["status"] == "pass" for result in results):
        raise InputError("no-cases", f"None of these {len(cases)} cases was run. Check `only`.")
    return results


def _settings(fields: Fields) -> Fields:
    settings: Fields = {}
    for spelling, value in fields.items():
        name = require_field(spelling)
        if name == "include" and isinstance(value, list | tuple):
            value = ";".join(map(os.fspath, value))
        if isinstance(value, str | os.PathLike):
            value = from_here(name, os.fspath(value))
        settings |= flattened({name: value})
    parsed(settings)  # a bad value is the call's fault, not each case's
    return settings
