"""Fuzzing cases that have named sizes: find accepted points, run them, and shrink what fails."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ascend_jit.base.errors import AscendError, InputError
from ascend_jit.casefiles.fields import Fields
from ascend_jit.regress.fuzzing.findings import BY_THE_OPERATOR, UNUSABLE, Finding, Tally
from ascend_jit.regress.fuzzing.options import Outline
from ascend_jit.regress.fuzzing.points import Point, identity
from ascend_jit.regress.fuzzing.reduce import reduced
from ascend_jit.regress.fuzzing.search import Probe, Search
from ascend_jit.regress.fuzzing.subjects import Subject, ranges_of
from ascend_jit.regress.results import Result, verdict_of
from ascend_jit.regress.runner import execute, results_of, warm_up
from ascend_jit.trial.case import Case
from ascend_jit.trial.user_code import Code
from ascend_jit.workers import Pool, Workers

_UNUSABLE = (*UNUSABLE, "bad-call", "bad-prototype")
_NO_VERDICT = (*BY_THE_OPERATOR, "no-tiling", "unsupported", "out-of-memory")
_PLACE = re.compile(r"[^\s(,]+\.\w+:\d+")
_PROBE_SECONDS = 20
_LEAST_SECONDS, _SLOWDOWN = 5, 20  # a shrinking loop gets this long, or so many times any pass
_MOST_REPEATS = 3  # of one point, each with other data
_STEPS = 200
# Each of these costs a time limit or a process, so a run meets only a few, and so does shrinking.
_ENDS_A_PROCESS = ("crashed", "crash", "bad-address", "stack-overflow")
_COSTLY = {"timed-out": 3} | dict.fromkeys(_ENDS_A_PROCESS, 12)


class _EnoughError(Exception):
    """The run has seen enough failures to stop."""


class _Failure(NamedTuple):
    number: int | None
    subject: int
    point: Point
    result: Result
    key: int | None


def _work(task: tuple[str, Case]) -> Any:
    from ascend_jit.regress.fuzzing import probing  # only workers load the emulator

    job, case = task
    return {"outline": probing.outline_of, "probe": probing.probe, "run": execute}[job](case)


class Campaign:
    """One local worker answers for the tiling function and shrinks. The pool runs the cases."""

    def __init__(self, pool: Pool, tally: Tally, fail_fast: bool) -> None:
        self._pool, self._tally, self._fail_fast = pool, tally, fail_fast
        local = replace(pool, jobs=1, scheduler=None, time_limit=None)
        self._worker = Workers(_work, local, partial(warm_up, True))
        self._firsts: dict[tuple[Any, ...], _Failure] = {}
        self._counts: Counter[tuple[Any, ...]] = Counter()
        self._codes: Counter[str] = Counter()
        self._slowest = 0.0  # seconds, of the cases that passed

    def close(self) -> None:
        self._worker.close()

    def prepare(self, subjects: list[Subject], settings: Fields, max_extent: int | None) -> None:
        self._subjects, self._sets_seed = subjects, "seed" in settings
        self._ranges = [
            ranges_of(subject, settings, max_extent, self._outline, self._tally.notes)
            for subject in subjects
        ]
        self._searches = [
            Search(ranges, partial(self._counted_probe, index), subject.elements_at)
            for index, (subject, ranges) in enumerate(zip(subjects, self._ranges, strict=True))
        ]

    def run(self, seed: int, numbers: range, progress: Callable[[str], None]) -> None:
        tally, drawn, ran = self._tally, dict[str, tuple[int, Point, Probe]](), set[int]()
        with suppress(_EnoughError):
            for search in self._searches:
                search.survey(seed)
            cases = self._cases(seed, numbers, drawn, progress)
            pool = replace(self._pool, jobs=min(self._pool.jobs, len(numbers)))
            with closing(results_of(cases, pool)) as finished:
                for case, result in finished:
                    index, point, probe = drawn.pop(case.id)
                    progress(result["status"])
                    if result["status"] != "pass" and _is_no_verdict(case, result):
                        tally.refuse(result)
                        continue
                    ran.add(index)
                    self._count(case, index, point, probe, result)
            tried = enumerate(self._subjects[: len(numbers)], numbers.start)
            dealt = {number % len(self._subjects) for number, _ in tried}
            tally.idle = [self._subjects[index].name for index in sorted(dealt - ran)]

    def findings(self, announce: Callable[[int | None, str], None]) -> Iterator[Finding]:
        for kind, first in sorted(self._firsts.items(), key=lambda item: ascii(item[0])):
            announce(first.number, first.result["code"])
            last = self._shrunk(kind, first)
            fields = self._subjects[last.subject].fields_at(last.point)
            yield Finding(self._counts[kind], first.number, fields, last.result, last.key)

    def _cases(
        self,
        seed: int,
        numbers: range,
        drawn: dict[str, tuple[int, Point, Probe]],
        progress: Callable[[str], None],
    ) -> Iterator[Case]:
        uses: Counter[tuple[int, str]] = Counter()
        for number in numbers:
            index = number % len(self._subjects)
            if not self._searches[index].has_accepted:
                continue
            point, probe = self._searches[index].find(seed, number)
            uses[index, identity(point)] += 1
            if uses[index, identity(point)] > _MOST_REPEATS:
                self._tally.repeats += 1
                progress("skip")
                continue
            point = point if self._sets_seed else point | {"seed": (seed + number) % 2**31}
            case = self._subjects[index].case_at(point)._replace(id=str(number))
            drawn[case.id] = index, point, probe
            yield case._replace(verdict=probe.failure)

    def _count(self, case: Case, index: int, point: Point, probe: Probe, result: Result) -> None:
        tally = self._tally
        tally.operators[self._subjects[index].name] += 1
        tally.keys.update([] if probe.key is None else [probe.key])
        tally.blocks.update([probe.blocks] if probe.blocks and case.operator else [])
        if result["status"] in ("pass", "skip"):
            tally.unchecked += result["status"] == "skip"
            self._slowest = max(self._slowest, result["seconds"])
            return
        tally.failed += 1
        failure = _Failure(int(case.id), index, point, probe.failure or result, probe.key)
        self._counts[self._kind(failure)] += 1
        self._record(failure, is_new=probe.failure is None)

    def _record(self, failure: _Failure, is_new: bool = True) -> None:
        kind, code = self._kind(failure), failure.result["code"]
        first = self._firsts.setdefault(kind, failure)
        if None not in (failure.number, first.number) and failure[:1] < first[:1]:
            self._firsts[kind] = failure
        elif first.number is None:
            self._firsts[kind] = first._replace(number=failure.number)
        self._codes[code] += is_new
        if self._fail_fast:
            raise _EnoughError
        if self._codes[code] == _COSTLY.get(code):
            self._tally.notes.append(f"Stopped early, after {code} came {_COSTLY[code]} times.")
            raise _EnoughError

    def _kind(self, failure: _Failure) -> tuple[Any, ...]:
        """Equal for failures of one code at one line. Wrong values have a tiling key instead."""
        fields, code = self._subjects[failure.subject].fields, failure.result["code"]
        place = _PLACE.search(failure.result["message"]) if code != "timed-out" else None
        where = failure.key if code == "mismatch" else place and place[0]
        return fields.get("operator") or fields["kernel"], code, where

    def _ask(self, job: str, case: Case, seconds: float | None) -> tuple[Any, Result | None]:
        """The worker's answer, or else the verdict on what became of it."""
        (done,) = self._worker.map([(job, case)], time_limit_of=lambda _: seconds)
        if done.error is None:
            return done.value, None
        return None, verdict_of(done.error) | {"time_limit": seconds}

    def _outline(self, case: Case) -> Outline:
        outline: Outline
        outline, fault = self._ask("outline", case, self._pool.time_limit or _PROBE_SECONDS)
        if fault:
            raise InputError(fault["code"], fault["message"])
        return outline

    def _probe(self, index: int, point: Point, seconds: float | None = None) -> Probe:
        try:
            case = self._subjects[index].case_at(point)
        except AscendError as error:
            return Probe(refusal=verdict_of(error))
        answer, fault = self._ask("probe", case, seconds or self._pool.time_limit or _PROBE_SECONDS)
        probe: Probe = answer or Probe(failure=fault)
        if (verdict := probe.refusal or probe.failure) and _is_no_verdict(case, verdict):
            return Probe(refusal=verdict)
        return probe

    def _counted_probe(self, index: int, point: Point) -> Probe:
        probe = self._probe(index, point)
        self._tally.tried += 1
        if probe.refusal:
            self._tally.refuse(probe.refusal)
        if probe.failure:
            self._record(_Failure(None, index, point, probe.failure, None))
        return probe

    def _shrunk(self, kind: tuple[Any, ...], failure: _Failure) -> _Failure:
        index, code, seconds = failure.subject, failure.result["code"], self._pool.time_limit
        if code == "timed-out":
            limit = failure.result["time_limit"] or _PROBE_SECONDS
            seconds = min(limit, max(_LEAST_SECONDS, round(_SLOWDOWN * self._slowest)))
        costs: Counter[str] = Counter()

        def fails(point: Point) -> bool:
            nonlocal failure
            if any(costs[name] >= 2 * most for name, most in _COSTLY.items()):
                return False
            probe = self._probe(index, point, seconds)
            result = probe.failure
            if probe.is_accepted and (code != "mismatch" or probe.key == failure.key):
                case = self._subjects[index].case_at(point)
                answer, fault = self._ask("run", case, seconds or case.usual_time_limit())
                result = answer or fault
            if result is None or "code" not in result:
                return False
            costs[result["code"]] += 1
            smaller = failure._replace(point=point, result=result, key=probe.key)
            failure = smaller if self._kind(smaller) == kind else failure
            return failure is smaller

        reduced(self._ranges[index], self._searches[index].units, failure.point, fails, _STEPS)
        return failure


def _is_no_verdict(case: Case, result: Result) -> bool:
    """Whether it says nothing of the code under test. What every case would meet ends the run."""
    if (code := result["code"]) in _UNUSABLE:
        raise InputError(code, result["message"])
    generators = [spec.generator for spec in case.call.inputs] if case.call else []
    helpers = _files([case.reference, *generators]) - _files([case.kernel, case.operator])
    is_helpers = code == "exception" and any(f"({path}:" in result["message"] for path in helpers)
    return code in _NO_VERDICT or is_helpers


def _files(codes: list[Any]) -> set[str]:
    return {source.path for code in codes if isinstance(code, Code) for source in code.sources}
