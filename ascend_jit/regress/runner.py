"""Dealing a suite's cases to workers, and storing each result as it arrives."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial

from ascend_jit.chips.problem import Problem
from ascend_jit.regress.case import Case, Result, result_of, verdict_of
from ascend_jit.regress.case_list import CaseList
from ascend_jit.regress.store import Store
from ascend_jit.workers import Pool, map_items

_BUNDLE = 12  # light cases that travel and run together, which saves a third of their time
_LIGHT_BYTES = 2**21  # of a case's arrays
_RAMP = 4  # cases for each step in the bundles' size, so that a short suite is still spread out


def execute(case: Case) -> Result:
    return case.verdict or execute_bundle([case])[0]


def execute_bundle(cases: list[Case]) -> list[Result]:
    from ascend_jit.regress.execute import run_cases  # only workers load the emulator

    outcomes = iter(run_cases([case for case in cases if not case.verdict]))
    return [case.verdict or next(outcomes) for case in cases]


def warm_up(is_thorough: bool) -> None:
    """Load or compile the jitted code: thoroughly, if it could otherwise use up a time limit."""
    execute(Case("", "", Problem(16, 16, 16)))
    if is_thorough:
        problem = Problem(16, 16, 16, "bfloat16", "bfloat16")
        execute(Case("", "", problem, "matmul_all_reduce", ranks=2))


def results_of(cases: Iterable[Case], pool: Pool) -> Generator[tuple[Case, Result], None, None]:
    """Each case with its result, in the order of finishing."""
    items = map(Case.packed, cases) if pool.scheduler is not None else cases
    prepare = partial(warm_up, pool.time_limit is not None)
    bundles: Iterable[list[Case]] = _bundled(items, _BUNDLE if pool.time_limit is None else 1)
    while bundles:
        finished = map_items(execute_bundle, bundles, pool, prepare=prepare, bytes_of=_bytes_of)
        bundles = []
        with closing(finished):
            for done in finished:
                if done.error is not None and len(done.item) > 1:
                    bundles += [[case] for case in done.item]  # to learn which was at fault
                    continue
                outcomes = done.value if done.error is None else [verdict_of(done.error)]
                for case, outcome in zip(done.item, outcomes, strict=True):
                    if outcome.get("code") == "timed-out":
                        outcome["time_limit"] = pool.time_limit
                    yield case, result_of(case, outcome)


def _bundled(cases: Iterable[Case], most: int) -> Iterator[list[Case]]:
    """In order. A case that is slow, large or runs a user's code goes alone."""
    bundle: list[Case] = []
    for index, case in enumerate(cases):
        is_light = case.is_small and not case.reference and case.footprint()[0] <= _LIGHT_BYTES
        if bundle and not is_light:
            yield bundle
            bundle = []
        bundle.append(case)
        if not is_light or len(bundle) >= min(most, 1 + index // _RAMP):
            yield bundle
            bundle = []
    if bundle:
        yield bundle


def _bytes_of(bundle: list[Case]) -> int:
    arrays, checks = zip(*map(Case.footprint, bundle), strict=True)
    return int(sum(arrays) + max(checks))


def resume(store: Store, cases: Iterable[Case], pool: Pool) -> None:
    definitions = {case.id: case.definition() for case in cases}

    def is_current(result: Result) -> bool:
        is_same = definitions.get(result["id"], "") == result.get("definition")
        return is_same and result.get("time_limit", pool.time_limit) == pool.time_limit

    store.keep(is_current)


def run(
    cases: CaseList,
    store: Store,
    pool: Pool,
    fail_fast: bool,
    on_result: Callable[[Result], None],
) -> None:
    """Run the cases in order. With `fail_fast`, stop at the first that fails or has an error."""

    def stops_at(case: Case, result: Result) -> bool:
        store.add(result | {"definition": case.definition()})
        on_result(result)
        return fail_fast and result["status"] in ("fail", "error")

    count, are_small = 0, True
    for case in cases:
        if not case.verdict:
            count, are_small = count + 1, are_small and case.is_small
        elif stops_at(case, result_of(case, case.verdict)):
            return
    if count:
        pool = replace(pool, jobs=min(pool.jobs, count), isolate=True)
        if are_small:  # waking more threads would only cost time
            pool = replace(pool, threads=1)
        runnable = (case for case in cases if not case.verdict)
        with closing(results_of(runnable, pool)) as finished:
            for case, result in finished:
                if stops_at(case, result):
                    return
