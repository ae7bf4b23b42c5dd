"""Putting one question after another to a user's code, in a process that may crash or hang."""

from functools import partial
from typing import Any, NamedTuple, cast

from ascend_jit.base.errors import InputError
from ascend_jit.regress.fuzzing.options import Outline
from ascend_jit.regress.results import Result, verdict_of
from ascend_jit.regress.runner import warm_up
from ascend_jit.trial.case import Case
from ascend_jit.workers.single import Worker

_TILING_SECONDS = 10


class Probe(NamedTuple):
    """What the tiling function made of a case."""

    refusal: Result | None = None  # the operator's, or ours if there is no such case
    failure: Result | None = None
    key: int | None = None
    blocks: int | None = None
    numbers: tuple[int, ...] = ()  # in the tiling data, where the sizes of blocks and shares are

    @property
    def is_accepted(self) -> bool:
        return self.refusal is None and self.failure is None


def _answer(question: tuple[str, Case]) -> Any:
    from ascend_jit.regress.fuzzing.probing import answer  # only the worker loads the user's code

    return answer(*question)


class Asker:
    def __init__(self, time_limit: float | None) -> None:
        self.time_limit = time_limit  # the user's
        self._worker = Worker(_answer, partial(warm_up, True))

    def close(self) -> None:
        self._worker.close()

    def outline(self, case: Case) -> Outline:
        outline, fault = self._ask("outline", case, self.time_limit or case.usual_time_limit())
        if fault:
            raise InputError(fault["code"], fault["message"])
        return cast(Outline, outline)

    def probe(self, case: Case, seconds: float | None) -> Probe:
        probe, fault = self._ask("probe", case, seconds or self.time_limit or _TILING_SECONDS)
        return probe or Probe(failure=fault)

    def run(self, case: Case, seconds: float | None) -> Result:
        result, fault = self._ask("run", case, seconds)
        return result or fault

    def _ask(self, job: str, case: Case, seconds: float | None) -> tuple[Any, Result]:
        """The worker's answer, or else the verdict on what became of it."""
        done = self._worker.run((job, case), seconds)
        return done.value, verdict_of(done.error) | {"time_limit": seconds} if done.error else {}
