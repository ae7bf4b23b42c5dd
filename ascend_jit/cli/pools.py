"""The options that `regress` and `fuzz` share: where cases run, and fields for all of them."""

import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from ascend_jit.base.diagnoses import current_policy
from ascend_jit.base.errors import shorten
from ascend_jit.casefiles.fields import MODEL_FIELDS, Fields, require_field
from ascend_jit.casefiles.groups import flattened
from ascend_jit.casefiles.own_code import from_here, is_built_in
from ascend_jit.engine.threads import thread_count
from ascend_jit.workers import Pool

_POOL_OPTIONS = (
    click.option("-j", "--jobs", type=int, help="Local processes.  [default: one for each CPU]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers."),
    click.option("--time-limit", "--timeout", type=float, metavar="SECONDS", help="For each case."),
    click.option(
        "--memory",
        metavar="SIZE",
        help="What cases running together may take, such as 8G.  [default: 80% of what is free]",
    ),
)


def pool_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for where cases run, passed as `pool`."""

    @functools.wraps(command)
    def gathered(
        jobs: int | None,
        scheduler: str | None,
        time_limit: float | None,
        memory: str | None,
        **options: Any,
    ) -> None:
        warn_of_idle_jobs(jobs, scheduler)
        budget = None if memory is None else _bytes(memory)
        pool = Pool(thread_count() if jobs is None else jobs, scheduler, time_limit, budget, True)
        command(pool=pool, **options)

    return functools.reduce(lambda f, option: option(f), reversed(_POOL_OPTIONS), gathered)


def warn_of_idle_jobs(jobs: int | None, scheduler: str | None) -> None:
    if scheduler is not None and jobs is not None:
        text = "warning: --jobs counts local processes; Dask's workers set their own."
        click.echo(text, err=True)


def _bytes(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]{1,9})?)\s*([kmgt])i?b?", text.strip().lower())
    if not match:
        raise click.UsageError(f"--memory is {shorten(text)}; give a size such as 512M or 8G.")
    return int(float(match[1]) * 1024 ** ("kmgt".index(match[2]) + 1))


def check_words() -> list[str]:
    """The options that repeat this run's checks, even if the environment chose them."""
    policy = current_policy()
    return ["--strict"] * policy.strict + [f"--ignore={code}" for code in sorted(policy.ignored)]


def set_option(text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--set", "assignments", multiple=True, metavar="FIELD=VALUE", help=text)


def settings_of(assignments: Sequence[str]) -> Fields:
    settings: Fields = {}
    for assignment in assignments:
        spelling, equals, value = map(str.strip, assignment.partition("="))
        name = require_field(spelling)
        if not equals or name == "id":
            raise click.UsageError(f"--set is {shorten(assignment)}; give FIELD=VALUE, but no id.")
        if name in MODEL_FIELDS:
            raise click.UsageError(f"{name} is for estimate and calibrate; drop --set {spelling}.")
        if name == "operator" and all(is_built_in(op, Path()) for op in value.split(",")):
            name = "op"
        settings |= flattened({name: from_here(name, value)})
    return settings
