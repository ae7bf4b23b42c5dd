"""`ascend-jit tune`: rank the legal tilings of one shape, or find the best for each of many."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ascend_jit import tuning
from ascend_jit.base.integers import INT32_MAX
from ascend_jit.cli import common
from ascend_jit.cli.common import FILE
from ascend_jit.cli.pools import set_option
from ascend_jit.cli.progress import reporting_compiles
from ascend_jit.cli.table_options import defaults_of
from ascend_jit.cli.tune_subject import subject
from ascend_jit.files.text import require_writable
from ascend_jit.host import load_tilings
from ascend_jit.host.explain import describe
from ascend_jit.timing import Options
from ascend_jit.timing.calibration import as_calibration
from ascend_jit.tuning import words
from ascend_jit.tuning.request import (
    LEAST_CANDIDATES,
    MOST_CANDIDATES,
    MOST_TOP,
    TEMPLATES,
    USUAL_CANDIDATES,
)
from ascend_jit.tuning.strategies import searchable

_MUCH = 1.05
_NEEDS_ITS_KERNEL = (
    "warning: The saved tiling needs a change to the kernel. Without that it is predicted to take "
    "{} us, where --no-strategies finds {} us."
)


@click.command()
@click.option("--shape", "shapes", multiple=True, metavar="MxNxK", help="Repeat it for a sweep.")
@click.option("--table", "--shapes", type=FILE, help="Sweep the rows of this case file.")
@common.description_options
@click.option(
    "--cores",
    type=int,
    help="Cores on offer; above the cube count allows MIX.  [default: all cube]",
)
@click.option(
    "--split-k/--no-split-k",
    default=None,
    help="Let cores share K.  [default: if C is float32 or int32, without bias]",
)
@click.option(
    "--template",
    type=click.Choice(TEMPLATES, case_sensitive=False),
    help="Whose times rank the list. The other template's best is shown too.  [default: mdl]",
)
@click.option("--extras", multiple=True, metavar="LIST", help="As in unit_flag,constant_tiling.")
@click.option(
    "--strategies/--no-strategies",
    default=True,
    help="Also try what needs a change to the kernel, such as dealing out tiles.  [default: on]",
)
@click.option("--batch", type=click.IntRange(1, INT32_MAX), help="Products of this shape.")
@click.option(
    "--top", type=click.IntRange(1, MOST_TOP), help="How many.  [default: 10; 1 in a sweep]"
)
@click.option(
    "--candidates",
    type=click.IntRange(LEAST_CANDIDATES, MOST_CANDIDATES),
    default=USUAL_CANDIDATES,
    show_default=True,
    help="How many tilings to time.",
)
@click.option("--calibration", type=FILE, help="A file from `calibrate`.")
@click.option(
    "--tiling",
    "--compare",
    "tiling_files",
    multiple=True,
    type=FILE,
    help="Your tilings, to compare: JSON, 200 bytes or a log. Repeatable.",
)
@click.option(
    "--kernel", metavar="FILE:NAME", help="Rank by the timelines of this C++ or Python kernel."
)
@click.option("--reference", metavar="FILE:NAME", help="Returns the C that the kernel should give.")
@set_option("Give the kernel's case a field, such as scalars.slope=0.1 or defines.FAST=1.")
@click.option(
    "--case", "case_file", type=FILE, help="Take the kernel and its product from a case file."
)
@click.option("--only", metavar="ID", help="Which case, if that file has several.")
@click.option("--verify", is_flag=True, help="Emulate the winner and check its result.")
@common.check_options
@click.option(
    "--out",
    "outs",
    multiple=True,
    type=FILE,
    help="Save the winner as .json, .bin or .cpp, or the table as .csv. Repeatable.",
)
@click.option("--report", type=FILE, help="Write an HTML report.")
@click.option("-j", "--jobs", type=int, help="Local processes for a sweep.  [default: as it needs]")
@click.option("--scheduler", metavar="ADDRESS", help="Sweep on this Dask scheduler's workers.")
@common.json_option
def tune(
    shapes: tuple[str, ...],
    table: Path | None,
    description: dict[str, Any],
    extras: tuple[str, ...],
    batch: int | None,
    top: int | None,
    calibration: Path | None,
    tiling_files: tuple[Path, ...],
    kernel: str | None,
    reference: str | None,
    assignments: tuple[str, ...],
    case_file: Path | None,
    only: str | None,
    verify: bool,
    outs: tuple[Path, ...],
    report: Path | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    **request: Any,
) -> None:
    """Search the legal tilings, and rank them by predicted time.

    \b
      ascend-jit tune --shape 8192x8192x8192 --trans-b --report report.html
      ascend-jit tune --tiling mine.json --verify --out best.json --out best.h
      ascend-jit tune --shape 2048x4096x1024 --bias-dtype float32 --kernel mine.asc:matmul
      ascend-jit tune --table shapes.csv --dtype bfloat16 --jobs 8 --out tuned.csv
    """
    outputs = [*outs, *filter(None, [report])]
    for path in outputs:
        require_writable(path, inputs=[table, calibration, case_file, *tiling_files])
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise click.UsageError("Two outputs have the same file. Give each its own.")
    request["options"] = searchable(Options.parse(";".join(extras)))
    if batch is not None:
        request["options"] = replace(request["options"], batch=batch)
    request["calibration"] = as_calibration(calibration)
    has_kernel = kernel is not None or case_file is not None
    if (only and not case_file) or ((reference or assignments) and not has_kernel):
        raise click.UsageError(
            "--reference and --set go with --kernel or --case, and --only with --case."
        )

    tables = [path for path in outs if path.suffix.lower() == ".csv"]
    if table or len(shapes) > 1 or tables or jobs is not None or scheduler is not None:
        from ascend_jit.cli.tune_sweep import run_sweep

        if has_kernel or tiling_files or report or len(tables) < len(outs):
            raise click.UsageError(
                "Several shapes, --table, --jobs, --scheduler and a .csv output make a sweep, "
                "which writes only --out FILE.csv. For --kernel, --case, --tiling, --report and a "
                "tiling's own file, tune one shape without them."
            )
        request["top"] = top or 1
        run_sweep(shapes, table, description, request, verify, tables, jobs, scheduler, as_json)
        return

    tilings = {path: load_tilings(path) for path in tiling_files}
    if has_kernel:
        from ascend_jit.cli.tune_kernel import chosen_case, files_of, ranked_on_kernel

        named = {"kernel": kernel, "reference": reference}
        named["soc"] = description["soc"] if common.is_given("soc") else None
        assignments += tuple(f"{name}={code}" for name, code in named.items() if code is not None)
        defaults = defaults_of(**description, batch=batch)
        case = chosen_case(case_file, only, assignments, shapes, tilings, defaults)
        for path in outputs:
            require_writable(path, files_of(case))
        ranking = ranked_on_kernel(case, top or 10, tilings, **request)
    else:
        problem, given = subject(shapes, description, tilings)
        with reporting_compiles():
            ranking = tuning.tune(problem, top or 10, compare=given, **request)
    verdict = _verify(ranking[0]) if verify else None
    saved = [] if verdict and not verdict["passed"] else outs
    is_wrong = (verdict and not verdict["passed"]) or any(one.failure for one in ranking.given)
    for path in saved:
        ranking[0].save(path)
    if saved and ranking.plain and (ranking[0].plain_us or 0) > _MUCH * ranking.plain.total_us:
        times = (
            words.microseconds(ranking[0].plain_us or 0),
            words.microseconds(ranking.plain.total_us),
        )
        click.echo(_NEEDS_ITS_KERNEL.format(*times), err=True)
    if report:
        ranking.save_report(report)
    if as_json:
        files = {"out": list(map(str, saved)), "report": report and str(report)}
        status = {"status": "fail" if is_wrong else "pass", "verified": verdict}
        common.print_json(status | ranking.to_dict() | files)
    else:
        searched = f"{ranking.searched:,} legal candidates"
        common.print_rows([("Problem", describe(ranking.problem)), ("Searched", searched)])
        click.echo(f"\n{ranking}")
        rows = [("Verified", _in_words(verdict))] if verdict else []
        if verdict and ranking[0].options.workspace_split_k > 1:
            rows.append(("", "That is with the tiling's own shares, and without the split of K."))
        rows += [("Saved", str(path)) for path in (*saved, report) if path]
        if rows:
            click.echo()
            common.print_rows(rows)
    if is_wrong:
        raise click.exceptions.Exit(common.EXIT_WRONG)


def _verify(winner: tuning.Candidate) -> dict[str, Any]:
    from ascend_jit.cli.trials import shown_trial  # these bring in the whole emulator
    from ascend_jit.trial.plan import plan_of
    from ascend_jit.tuning.verifying import case_of

    outcome = shown_trial(plan_of(case_of(winner.estimate))).comparison
    return {
        "passed": bool(outcome.passed),
        "elements": outcome.elements,
        "wrong": outcome.wrong_count,
        "largest_error": outcome.largest_error,
    }


def _in_words(verdict: dict[str, Any]) -> str:
    if not verdict["passed"]:
        return "FAIL: {wrong:,} of {elements:,} emulated results are wrong".format(**verdict)
    return (
        "pass: all {elements:,} emulated results match a float64 reference; the largest error is "
        "{largest_error:.3g}".format(**verdict)
    )
