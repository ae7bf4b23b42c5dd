"""`ascend-jit fuzz`: draw legal cases, run them, and save each kind of failure as a small case."""

import itertools
import shlex
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ascend_jit.base.errors import InputError
from ascend_jit.cli.common import check_options, finish, json_option, labelled
from ascend_jit.cli.pools import check_words, pool_options, set_option, settings_of
from ascend_jit.cli.progress import tally
from ascend_jit.regress.fuzzing.shrink import save, shrunk
from ascend_jit.regress.fuzzing.space import FuzzSpace, legal_case
from ascend_jit.regress.results import VERSION, Result
from ascend_jit.regress.runner import results_of
from ascend_jit.workers import Pool

_COUNT = click.IntRange(1, 2**31 - 1)
_UNUSABLE = ("bad-kernel", "unreadable-file")  # every case would meet these


@click.command()
@click.option("--cases", "count", type=_COUNT, default=200, show_default=True, help="How many.")
@click.option("--seed", type=int, default=0, show_default=True, help="Fixes every case.")
@click.option("--start", type=click.IntRange(min=0), default=0, help="The first case's number.")
@click.option("--kernel", metavar="PATH.py:NAME", help="Your own.  [default: the built-in ones]")
@set_option("Draw this field from these values, such as dtype=fp16,bf16 or n=8:512:8.")
@click.option("--max-extent", type=_COUNT, default=300, show_default=True, help="Of M, N and K.")
@click.option("--tiler-only", is_flag=True, help="Use the tiler's tilings, and draw none.")
@click.option("-x", "--fail-fast", is_flag=True, help="Stop at the first failure.")
@click.option(
    "--out",
    type=click.Path(path_type=Path, file_okay=False),
    default="fuzz-failures",
    show_default=True,
    help="The folder for saved cases.",
)
@pool_options
@check_options
@json_option
def fuzz(
    count: int,
    seed: int,
    start: int,
    kernel: str | None,
    assignments: tuple[str, ...],
    max_extent: int,
    tiler_only: bool,
    fail_fast: bool,
    out: Path,
    pool: Pool,
    as_json: bool,
) -> None:
    """Test an operator on random legal shapes, types, formats and tilings."""
    started = time.perf_counter()
    settings = settings_of([*assignments, *[f"kernel={kernel}"] * bool(kernel)])
    space = FuzzSpace.of(settings, max_extent, not tiler_only)
    numbers = range(start, start + count)
    cases = (legal_case(space.draw(seed, number))._replace(id=str(number)) for number in numbers)
    operators: Counter[str] = Counter()
    failures: Counter[str] = Counter()
    firsts: dict[str, tuple[int, Result]] = {}  # by code
    finished = results_of(cases, replace(pool, jobs=min(pool.jobs, count)))
    with tally("Cases", count) as progress, closing(finished):
        for case, result in finished:
            progress(result["status"])
            operators[case.op] += 1
            if result["status"] == "pass":
                continue
            if (code := result["code"]) in _UNUSABLE:
                raise InputError(code, result["message"])
            failures[code] += 1
            if code not in firsts or int(case.id) < firsts[code][0]:
                firsts[code] = int(case.id), result
            if fail_fast:
                break

    found = []
    for code, (number, result) in sorted(firsts.items()):
        click.echo(f"Shrinking case {number} ({code}).", err=True)
        fields, failure = shrunk(space, space.draw(seed, number), result, pool)
        path = _new_file(out, f"fuzz-{seed}-{number}")
        save(fields, failure, path)
        limit = ["--time-limit", f"{pool.time_limit:g}"] if code == "timed-out" else []
        command = shlex.join(["ascend-jit", "regress", str(path), *limit, *check_words()])
        found.append(
            {"code": code, "cases": failures[code], "first": number, "shrunk": fields}
            | {"message": failure["message"], "saved": str(path), "command": command}
        )
    report = {
        "version": VERSION,
        "status": "fail" if found else "pass",
        "seed": seed,
        "cases": operators.total(),
        "failed": failures.total(),
        "operators": dict(operators.most_common()),
        "failures": found,
        "seconds": round(time.perf_counter() - started, 3),
    }
    finish(report, _rows(report), as_json)


def _new_file(folder: Path, stem: str) -> Path:
    """A name that no earlier run's saved case has."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError("unwritable-file", f"Cannot make {folder}: {error.strerror}.") from None
    names = itertools.chain([stem], (f"{stem}-{copy}" for copy in itertools.count(2)))
    return next(path for name in names if not (path := folder / f"{name}.toml").exists())


def _rows(report: dict[str, Any]) -> list[tuple[str, str]]:
    kinds = ", ".join(f"{count} {op}" for op, count in report["operators"].items())
    rows = [("Cases", f"{report['cases']} from seed {report['seed']}: {kinds}")]
    for failure in report["failures"]:
        fields = ", ".join(f"{name}={value}" for name, value in failure["shrunk"].items())
        count = f"{failure['cases']} with {failure['code']}, first case {failure['first']}"
        lines = count, f"shrunk to {fields}", failure["message"], failure["command"]
        rows += labelled("Failure", lines)
    verdict = f"FAIL: {report['failed']} failed" if report["failed"] else "PASS: none failed"
    return [*rows, ("Result", f"{verdict}, in {report['seconds']:.1f} s")]
