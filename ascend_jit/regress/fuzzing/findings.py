"""What a fuzzing run has seen, whichever way its cases were drawn."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ascend_jit.casefiles.fields import Fields
from ascend_jit.regress.results import Result

# Every case would meet these, so they end the run.
UNUSABLE = ("bad-kernel", "unreadable-file", "compile-error", "no-compiler")
BY_THE_OPERATOR = ("tiling-failed", "inference-failed")  # its own ways to refuse a call


class Finding(NamedTuple):
    """One kind of failure, shrunk."""

    cases: int  # that failed in this way
    first: int | None  # the number of the first; None if only the search for shapes met it
    fields: Fields
    failure: Result
    tiling_key: int | None = None


@dataclass
class Tally:
    operators: Counter[str] = field(default_factory=Counter)  # the cases that ran, for each
    failed: int = 0
    unchecked: int = 0  # cases without a diagnosis that had nothing to judge their values by
    repeats: int = 0  # cases that were not run, since others had their point
    tried: int = 0  # points that were offered to the tiling function
    keys: Counter[int] = field(default_factory=Counter)  # the cases that ran with each tiling key
    blocks: set[int] = field(default_factory=set)
    reasons: dict[str, tuple[int, Result]] = field(default_factory=dict)  # how many, and the first
    idle: list[str] = field(default_factory=list)  # the subjects for which no case ran
    notes: list[str] = field(default_factory=list)

    def refuse(self, refusal: Result) -> None:
        wording = refusal["code"] + re.sub(r"\d+", "", refusal["message"])
        count, first = self.reasons.get(wording, (0, refusal))
        self.reasons[wording] = count + 1, first

    def refusals(self, by_the_operator: bool) -> list[tuple[int, Result]]:
        """The most common first. Those that are not the operator's made no valid case."""
        own = (r for r in self.reasons.values() if (r[1]["code"] in BY_THE_OPERATOR) == by_the_operator)
        return sorted(own, key=lambda reason: -reason[0])
