"""Dealing a suite's cases to workers, and storing each result as it arrives."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial

from ascend_jit.chips.problem import Problem
from ascend_jit.regress.case_list import CaseList
from ascend_jit.regress.profiling import NOTHING_MORE, Wanted
from ascend_jit.regress.results import Result, packed, result_of, verdict_of
from ascend_jit.regress.store import Store
from ascend_jit.trial.case import Case
from ascend_jit.workers import Pool, map_items

_OF_THE_MACHINE = ("no-compiler", "compile-error")  # which another compiler may put right


def execute(case: Case, wanted: Wanted = NOTHING_MORE) -> Result:
    from ascend_jit.regress.execute import run_case  # only workers load the emulator

    return case.verdict or run_case(case, wanted)


def warm_up(is_thorough: bool, wanted: Wanted = NOTHING_MORE) -> None:
    """Load or compile the jitted code: thoroughly, if it could otherwise use up a time limit."""
    execute(Case("", "", Problem(96, 96, 96)), wanted)  # on several cores, as most cases are
    if is_thorough:
        from ascend_jit.machine.loading import load_machine

        load_machine(with_copies=True)
        problem = Problem(16, 16, 16, "bfloat16", "bfloat16")
        execute(Case("", "", problem, "matmul_all_reduce", ranks=2))


def results_of(
    cases: Iterable[Case], pool: Pool, wanted: Wanted = NOTHING_MORE
) -> Generator[tuple[Case, Result], None, None]:
    """Each case with its result, in the order of finishing."""
    items = map(packed, cases) if pool.scheduler is not None else cases
    prepare = partial(warm_up, pool.time_limit is not None, wanted)
    finished = map_items(
        partial(execute, wanted=wanted),
        items,
        pool,
        prepare=prepare,
        bytes_of=Case.bytes_needed,
        time_limit_of=Case.usual_time_limit,
    )
    with closing(finished):
        for done in finished:
            outcome = done.value if done.error is None else verdict_of(done.error)
            if outcome.get("code") == "timed-out":
                outcome["time_limit"] = pool.time_limit
            yield done.item, wanted.saved(result_of(done.item, outcome))


def resume(store: Store, cases: Iterable[Case], pool: Pool, wanted: Wanted) -> None:
    definitions = {case.id: case.definition() for case in cases}

    def is_current(result: Result) -> bool:
        is_same = definitions.get(result["id"], "") == result.get("definition")
        if result.get("code") in _OF_THE_MACHINE or not wanted.is_in(result):
            return False
        return is_same and result.get("time_limit", pool.time_limit) == pool.time_limit

    store.keep(is_current)


def run(
    cases: CaseList,
    store: Store,
    pool: Pool,
    fail_fast: bool,
    on_result: Callable[[Result], None],
    wanted: Wanted,
) -> None:
    """Run the cases in order. With `fail_fast`, stop at the first that fails or has an error."""

    first_with: dict[str, str] = {}  # the first case to have each of the compiler's messages

    def stops_at(case: Case, result: Result) -> bool:
        if (result["status"], result.get("code")) == ("error", "compile-error"):
            first = first_with.setdefault(result["message"], case.id)
            if first != case.id:
                headline = result["message"].partition("\n")[0]
                result |= {"message": f"{headline} See the case {first}.", "same_as": first}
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
        if are_small:
            pool = replace(pool, threads=1)
        runnable = (case for case in cases if not case.verdict)
        with closing(results_of(runnable, pool, wanted)) as finished:
            for case, result in finished:
                if stops_at(case, result):
                    return
