"""What a fuzzing run has seen, whichever way its cases were drawn."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from ascend_jit.base.errors import InputError
from ascend_jit.regress.fuzzing.points import Point
from ascend_jit.regress.results import Result

if TYPE_CHECKING:
    from ascend_jit.regress.fuzzing.campaign import Space

_BY_THE_OPERATOR = ("tiling-failed", "inference-failed")  # its own ways to refuse a call
_NO_VERDICT = (*_BY_THE_OPERATOR, "no-tiling", "unsupported", "out-of-memory")
# Every case would meet these, so they end the run.
_UNUSABLE = (
    *("bad-kernel", "unreadable-file", "compile-error", "no-compiler"),
    *("bad-call", "bad-project", "bad-prototype"),
)
# What a failure costs in time: a new process, and perhaps a whole time limit.
COSTS = {"timed-out": 1.5} | dict.fromkeys(("crashed", "crash", "bad-address", "stack-overflow"), 1)
_MOST_CRASHES = 5


class EnoughError(Exception):
    """The run has seen enough failures to stop."""


class Failure(NamedTuple):
    space: "Space"
    number: int | None  # of the case; None if the tiling function failed, so that none ran
    point: Point
    result: Result


class Messages:
    """Counts messages, of which those that differ only in their numbers are one."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._firsts: dict[str, str] = {}

    def add(self, message: str) -> None:
        self._counts[self._firsts.setdefault(re.sub(r"\d+", "", message), message)] += 1

    def total(self) -> int:
        return self._counts.total()

    def commonest(self, count: int = 5) -> list[tuple[str, int]]:
        return self._counts.most_common(count)


@dataclass
class Tally:
    fail_fast: bool
    ran: Counter[str] = field(default_factory=Counter)  # the cases of each operator or subject
    keys: Counter[int] = field(default_factory=Counter)  # the cases with each tiling key
    unchecked: int = 0  # cases that had nothing to judge their values by
    refused: Messages = field(default_factory=Messages)  # by the operator
    invalid: Messages = field(default_factory=Messages)  # points that make no case for us
    warnings: Messages = field(default_factory=Messages)
    notes: list[str] = field(default_factory=list)
    failed: Counter[tuple[str, ...]] = field(default_factory=Counter)  # for each kind
    firsts: dict[tuple[str, ...], Failure] = field(default_factory=dict)
    _crashes: int = 0

    def set_aside(self, verdict: Result) -> None:
        messages = self.refused if verdict["code"] in _BY_THE_OPERATOR else self.invalid
        messages.add(verdict["message"])

    def fail(self, failure: Failure, may_stop: bool) -> None:
        """`may_stop` lets failures that each take a long time end the run."""
        fields, code = failure.space.fields_at(failure.point), failure.result["code"]
        stage = "tiling" if failure.number is None else "run"
        kind = code, fields.get("operator") or fields.get("kernel", ""), stage
        self.failed[kind] += 1
        if (failure.number or 0) < (self.firsts.setdefault(kind, failure).number or 0):
            self.firsts[kind] = failure
        self._crashes += code in COSTS
        if self.fail_fast:
            raise EnoughError
        if may_stop and (code == "timed-out" or self._crashes == _MOST_CRASHES):
            cause = "a time-out" if code == "timed-out" else f"{_MOST_CRASHES} crashes"
            self.notes.append(f"Stopped early, after {cause}.")
            raise EnoughError


def require_usable(verdict: Result) -> None:
    if verdict.get("code") in _UNUSABLE:
        raise InputError(verdict["code"], verdict["message"])


def is_no_verdict(result: Result) -> bool:
    """Whether a case ended in a way that says nothing against the code under test."""
    return result.get("code") in _NO_VERDICT
