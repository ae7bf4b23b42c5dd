"""A fuzzing run: draw the cases, run them, and shrink the first failure of each kind."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Protocol

from ascend_jit.casefiles.fields import Fields
from ascend_jit.regress.fuzzing.asking import Asker, Probe
from ascend_jit.regress.fuzzing.findings import (
    COSTS,
    EnoughError,
    Failure,
    Tally,
    is_no_verdict,
    require_usable,
)
from ascend_jit.regress.fuzzing.points import Point, identity
from ascend_jit.regress.fuzzing.space import built_case
from ascend_jit.regress.results import Result
from ascend_jit.regress.runner import results_of
from ascend_jit.trial.case import Case
from ascend_jit.workers import Pool

_MOST_ATTEMPTS, _MOST_COST = 1500, 12  # in shrinking one failure
_LOOP_SECONDS, _ATTEMPT_SECONDS = 3, 30  # for an attempt, in place of a case's usual limit


class Space(Protocol):
    """The points that a run may draw. Each depends only on the seed and the case's number."""

    @property
    def name(self) -> str | None:
        """None where each case goes by its `op`."""

    def draw(self, seed: int, number: int) -> tuple[Point, Probe] | None:
        """None if it has nothing more to offer."""

    def probe(self, point: Point, seconds: float | None) -> Probe:
        """Whether the point makes a case that is accepted, without running its kernel."""

    def fields_at(self, point: Point) -> Fields: ...

    def simpler(self, point: Point) -> Iterator[Point]:
        """Each is smaller in some way, so shrinking ends. The boldest steps come first."""


def run(
    spaces: Sequence[Space],
    seed: int,
    numbers: range,
    pool: Pool,
    tally: Tally,
    progress: Callable[[str], None],
) -> None:
    """The spaces take turns."""
    drawn: dict[str, tuple[Space, Point, Probe]] = {}

    def cases() -> Iterator[Case]:
        for number in numbers:
            space = spaces[number % len(spaces)]
            if (found := space.draw(seed, number)) is None:
                progress("skip")
                continue
            drawn[str(number)] = space, *found
            yield built_case(space.fields_at(found[0]))._replace(id=str(number))

    finished = results_of(cases(), replace(pool, jobs=min(pool.jobs, len(numbers))))
    with suppress(EnoughError), closing(finished):
        for case, result in finished:
            space, point, probe = drawn.pop(case.id)
            require_usable(result)
            # Our own operators and tiler must take every case that is drawn for them.
            if space.name and is_no_verdict(result):
                progress("skip")
                tally.set_aside(result)
                continue
            progress(result["status"])
            tally.ran[space.name or case.op] += 1
            tally.keys += Counter([] if probe.key is None else [probe.key])
            tally.unchecked += result["status"] == "skip"
            for warning in result.get("warnings", ()) if case.call or case.cxx else ():
                tally.warnings.add(warning)
            if result["status"] in ("fail", "error"):
                failure = Failure(space, int(case.id), point, result)
                tally.fail(failure, may_stop=case.usual_time_limit() is not None)


def shrunk(failure: Failure, asker: Asker) -> Failure:
    """The simplest point found that fails with the same code."""
    space, code = failure.space, failure.result["code"]
    seconds, cost = asker.time_limit, 0.0
    if seconds is None and built_case(space.fields_at(failure.point)).usual_time_limit():
        seconds = _LOOP_SECONDS if code == "timed-out" else _ATTEMPT_SECONDS

    def attempt(point: Point) -> Result:
        probe = space.probe(point, seconds)
        if probe.is_accepted and failure.number is not None:
            return asker.run(built_case(space.fields_at(point)), seconds)
        return probe.failure or {}

    tried = {identity(failure.point)}
    candidates = space.simpler(failure.point)
    while len(tried) < _MOST_ATTEMPTS and cost < _MOST_COST and (point := next(candidates, None)):
        if identity(point) not in tried:
            tried.add(identity(point))
            result = attempt(point)
            cost += COSTS.get(result.get("code", ""), 0)
            if result.get("code") == code:
                failure = failure._replace(point=point, result=result)
                candidates = space.simpler(point)
    return failure
