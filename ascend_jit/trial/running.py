"""The one function that draws a case's data, emulates it and judges the result."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ascend_jit.base.arrays import Array
from ascend_jit.base.footprint import require_memory
from ascend_jit.trial.emulating import emulate, users_reference
from ascend_jit.trial.inputs import golden_of, inputs_of
from ascend_jit.trial.judging import judge
from ascend_jit.trial.plan import Plan
from ascend_jit.verify.outcome import StackComparison

if TYPE_CHECKING:
    from ascend_jit.verify.ranks import RankCheck

# Opens a named stage of a run, and gives a function that hears of the multiply-adds covered.
Stages = Callable[[str], AbstractContextManager[Callable[[int], None]]]


def _unseen(stage: str) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda _: None)


@dataclass
class Trial:
    plan: Plan
    results: list[Array]  # C as stored, or each rank's y
    is_emulated: bool = True  # otherwise the result was given
    comparison: StackComparison = field(default_factory=StackComparison)
    ranks: list["RankCheck"] = field(default_factory=list)
    seconds: tuple[float, float] = (0, 0)  # of emulating, and of checking

    @property
    def passed(self) -> bool:
        return self.comparison.passed and not any(rank.wrong_gathered for rank in self.ranks)


def run_trial(
    plan: Plan,
    given: Mapping[str, Any] = {},
    *,
    judges: bool = True,
    measures: bool = True,
    stages: Stages = _unseen,
) -> Trial:
    """`given` may hold the "inputs", the "golden", the "result", and the kernel's "arguments".

    Whatever it lacks comes from the case. Without `measures`, a pass has no figures to report.
    """
    case = plan.case
    if "inputs" not in given:
        require_memory(case.bytes_needed(), "This case")
    golden = given.get("golden") if "inputs" in given else golden_of(case, plan.result)
    inputs = given.get("inputs") or inputs_of(case, plan.inputs)

    with stages("Emulating"):
        started = time.perf_counter()
        if "result" in given:
            results, gathered = [given["result"]], None
        else:
            results, gathered = emulate(plan, inputs, given.get("arguments"))
        emulated = time.perf_counter()
    if not judges:
        return Trial(plan, results)

    if case.reference:
        golden = users_reference(plan, inputs)
    with stages("Checking") as advanced:
        comparison, ranks = judge(plan, inputs, results, gathered, golden, measures, advanced)
    seconds = emulated - started, time.perf_counter() - emulated
    return Trial(plan, results, "result" not in given, comparison, ranks, seconds)
