"""Running a trial from the command line, with its progress and its warnings."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ascend_jit.base.errors import AscendWarning
from ascend_jit.cli.progress import stage
from ascend_jit.engine.threads import release_scratch
from ascend_jit.machine.loading import load_machine
from ascend_jit.trial.plan import Plan
from ascend_jit.trial.running import Trial, run_trial


def shown_trial(plan: Plan) -> Trial:
    @contextmanager
    def stages(label: str) -> Iterator[Callable[[int], None]]:
        with stage(label, plan.multiply_adds) as shown:
            load_machine()  # before the clock starts
            yield shown.advanced
            release_scratch()  # the check can use its pages

    return run_trial(plan, stages=stages)


@contextmanager
def recorded_warnings() -> Iterator[list[dict[str, str]]]:
    """Keep our warnings for the report, while still showing them as they come."""
    recorded: list[dict[str, str]] = []
    show = warnings.showwarning

    def record(message: Any, *details: Any) -> None:
        if isinstance(message, AscendWarning):
            recorded.append({"code": message.code, "message": message.message})
        show(message, *details)

    with warnings.catch_warnings():
        warnings.showwarning = record  # type: ignore[assignment]
        yield recorded
