"""`ascend-jit fuzz`: draw legal cases, run them, and save each kind of failure as a small case."""

import itertools
import os
import re
import shlex
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from ascend_jit.base.errors import InputError
from ascend_jit.casefiles.fields import Fields, field_named
from ascend_jit.cli.common import check_options, finish, json_option, labelled
from ascend_jit.cli.pools import check_words, pool_options, set_option, settings_of
from ascend_jit.cli.progress import tally as progress_through
from ascend_jit.regress.fuzzing import campaign
from ascend_jit.regress.fuzzing.asking import Asker
from ascend_jit.regress.fuzzing.findings import Failure, Messages, Tally
from ascend_jit.regress.fuzzing.products import ProductSpace
from ascend_jit.regress.fuzzing.saving import save
from ascend_jit.regress.fuzzing.sized import SizedSpace
from ascend_jit.regress.fuzzing.space import FuzzSpace
from ascend_jit.regress.fuzzing.subjects import ranges_of, subjects_of
from ascend_jit.regress.results import VERSION
from ascend_jit.workers import Pool

_COUNT = click.IntRange(1, 2**31 - 1)
_USUAL_EXTENT = 300  # of a product with drawn tilings
_UNSHOWN = ("operator", "inputs.", "outputs.")  # the saved file has them


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--cases", "count", type=_COUNT, default=200, show_default=True, help="How many.")
@click.option("--seed", type=int, default=0, show_default=True, help="Fixes every case.")
@click.option("--start", type=click.IntRange(min=0), default=0, help="The first case's number.")
@click.option("--operator", metavar="FOLDER", help="Your operator project.")
@click.option("--kernel", metavar="FILE:NAME", help="Your C++ or Python kernel.")
@click.option("--reference", metavar="FILE.py:NAME", help="The function for the expected values.")
@click.option("--only", multiple=True, metavar="ID", help="Vary these cases; * and ? are wild.")
@set_option("Draw this field from these values, such as dtype=fp16,bf16 or n=8:512:8.")
@click.option(
    "--max-extent",
    type=_COUNT,
    help=f"Of each size.  [default: {_USUAL_EXTENT}; for an operator or a file, mostly up to 4096]",
)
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
    files: tuple[str, ...],
    count: int,
    seed: int,
    start: int,
    operator: str | None,
    kernel: str | None,
    reference: str | None,
    only: tuple[str, ...],
    assignments: tuple[str, ...],
    max_extent: int | None,
    tiler_only: bool,
    fail_fast: bool,
    out: Path,
    pool: Pool,
    as_json: bool,
) -> None:
    """Test an operator or a kernel on random shapes and types, and shrink what fails.

    With case files, vary their cases' named sizes. With no file, --operator or --kernel, test the
    built-in operators.
    """
    started = time.perf_counter()
    if operator is not None:  # which is a path, even if it is spelled like a built-in operator
        operator = os.path.join(os.curdir, os.path.expanduser(operator))
    code = {"operator": operator, "kernel": kernel, "reference": reference}
    named = [f"{name}={value}" for name, value in code.items() if value]
    settings = settings_of([*map(_as_size if files else str, assignments), *named])
    is_sized = bool(files) or "operator" in settings
    if only and not files:
        raise click.UsageError("--only chooses among the cases of a file; name one.")
    if tiler_only and is_sized:
        raise click.UsageError(
            "An operator or a file's case is tiled its own way; drop --tiler-only."
        )

    tally, numbers = Tally(fail_fast), range(start, start + count)
    with closing(Asker(pool.time_limit)) as asker:
        spaces: Sequence[campaign.Space]
        if is_sized:
            spaces = [
                SizedSpace(
                    subject,
                    ranges_of(subject, settings, max_extent, asker.outline, tally.notes),
                    asker,
                    tally,
                )
                for subject in subjects_of(files, only, settings, tally.notes)
            ]
        else:
            drawn = FuzzSpace.of(settings, max_extent or _USUAL_EXTENT, not tiler_only)
            spaces = [ProductSpace(drawn)]
        with progress_through("Cases", count) as progress:
            campaign.run(spaces, seed, numbers, pool, tally, progress)
        if is_sized and not tally.failed:
            _require_exercised([spaces[n % len(spaces)] for n in numbers[: len(spaces)]], tally)
        found = [
            {"code": kind[0], "cases": tally.failed[kind]} | _saved(first, seed, out, asker)
            for kind, first in sorted(tally.firsts.items())
        ]
    report = {
        "version": VERSION,
        "status": "fail" if found else "pass",
        "seed": seed,
        "cases": tally.ran.total(),
        "failed": tally.failed.total(),
        "operators": dict(tally.ran.most_common()),
        "failures": found,
        "refused": tally.refused.total(),
        "refusals": _listed(tally.refused),
        "invalid": _listed(tally.invalid),
        "tiling_keys": {str(key): cases for key, cases in sorted(tally.keys.items())},
        "unchecked": tally.unchecked,
        "warnings": _listed(tally.warnings),
        "notes": _notes(tally, count),
        "seconds": round(time.perf_counter() - started, 3),
    }
    finish(report, _rows(report), as_json)


def _as_size(assignment: str) -> str:
    """A suite gives a size by its bare name, and so may --set."""
    name, _, values = map(str.strip, assignment.partition("="))
    is_size = re.fullmatch(r"[\d,: ]+", values) and name.isidentifier() and not field_named(name)
    return f"sizes.{name}={values}" if is_size else assignment


def _require_exercised(spaces: Sequence[campaign.Space], tally: Tally) -> None:
    """An operator that refuses everything has not passed."""
    if idle := [str(space.name) for space in spaces if space.name not in tally.ran]:
        reasons = _counted("Refused", _listed(tally.refused))
        reasons += _counted("No case", _listed(tally.invalid))
        start = (
            f"No shape was found that {', '.join(idle)} accepts, so that was not tested. Name some "
            "with --set, as in --set m=256,512, or start from a suite with a case that runs."
        )
        lines = (f"{label:9}{text}" for label, text in reasons)
        raise InputError("no-cases", "\n  ".join([start, *lines]))


def _saved(first: Failure, seed: int, out: Path, asker: Asker) -> dict[str, Any]:
    number, code = first.number, first.result["code"]
    subject = "a failure before the launch" if number is None else f"case {number}"
    click.echo(f"Shrinking {subject} ({code}).", err=True)
    space, _, point, result = campaign.shrunk(first, asker)
    fields = space.fields_at(point)
    path = _new_file(out, f"fuzz-{seed}-{'tiling' if number is None else number}")
    save(fields, result, path)
    seconds = result.get("time_limit") if code == "timed-out" else None
    limit = ["--time-limit", f"{seconds:g}"] if seconds else []
    command = shlex.join(["ascend-jit", "regress", str(path), *limit, *check_words()])
    return {
        "first": number,
        "shrunk": fields,
        "message": result["message"],
        "saved": str(path),
        "command": command,
    }


def _new_file(folder: Path, stem: str) -> Path:
    """A name that no earlier run's saved case has."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError("unwritable-file", f"Cannot make {folder}: {error.strerror}.") from None
    names = itertools.chain([stem], (f"{stem}-{copy}" for copy in itertools.count(2)))
    return next(path for name in names if not (path := folder / f"{name}.toml").exists())


def _listed(messages: Messages) -> list[dict[str, Any]]:
    return [{"count": count, "message": message} for message, count in messages.commonest()]


def _notes(tally: Tally, count: int) -> list[str]:
    notes, ran = [*dict.fromkeys(tally.notes)], tally.ran.total()
    if ran < count and not tally.failed:
        notes.append(f"Only {ran} of {count} cases ran, since few shapes were accepted.")
    if tally.unchecked:
        notes.append(f"Nothing checked the values of {tally.unchecked} cases. Give --reference.")
    return notes


def _counted(label: str, messages: list[dict[str, Any]]) -> list[tuple[str, str]]:
    return labelled(label, (f"{each['count']} x {each['message']}" for each in messages))


def _shown(fields: Fields) -> str:
    plain = (name for name in fields if fields[name] is False or not name.startswith(_UNSHOWN))
    return ", ".join(f"{name.removeprefix('sizes.')}={fields[name]}" for name in plain)


def _rows(report: dict[str, Any]) -> list[tuple[str, str]]:
    kinds = ", ".join(f"{count} {op}" for op, count in report["operators"].items())
    rows = [("Cases", f"{report['cases']} from seed {report['seed']}: {kinds or 'none ran'}")]
    if keys := report["tiling_keys"]:
        rows.append(
            ("Keys", ", ".join(f"{cases} with tiling key {key}" for key, cases in keys.items()))
        )
    if report["refused"]:
        reasons = (text for _, text in _counted("", report["refusals"]))
        rows += labelled("Refused", [f"{report['refused']} calls, which are no failures", *reasons])
    rows += _counted("No case", report["invalid"]) + _counted("Warning", report["warnings"])
    for failure in report["failures"]:
        first = (
            "before the launch" if failure["first"] is None else f"first case {failure['first']}"
        )
        count = f"{failure['cases']} with {failure['code']}, {first}"
        shrunk = f"shrunk to {_shown(failure['shrunk'])}"
        rows += labelled("Failure", (count, shrunk, failure["message"], failure["command"]))
    rows += labelled("Note", report["notes"])
    verdict = f"FAIL: {report['failed']} failed" if report["failed"] else "PASS: none failed"
    return [*rows, ("Result", f"{verdict}, in {report['seconds']:.1f} s")]
