"""`ascend-jit tune`: rank the legal tilings of one shape, or find the best for each of many."""

from pathlib import Path
from typing import Any

import click

from ascend_jit import tuning
from ascend_jit.base.errors import InputError
from ascend_jit.chips.problem import Problem
from ascend_jit.cli import common
from ascend_jit.cli.common import FILE
from ascend_jit.cli.progress import reporting_compiles
from ascend_jit.cli.tilings import extents_of, with_bias
from ascend_jit.files.text import require_writable
from ascend_jit.host import TCubeTiling, load_tilings
from ascend_jit.host.explain import describe
from ascend_jit.timing import Options
from ascend_jit.timing.calibration import as_calibration
from ascend_jit.tuning import tuner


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
    type=click.Choice(tuner.TEMPLATES, case_sensitive=False),
    default="mdl",
    show_default=True,
    help="Whose times rank the list. The other template's best is shown too.",
)
@click.option("--extras", multiple=True, metavar="LIST", help="As in unit_flag,constant_tiling.")
@click.option(
    "--top", type=click.IntRange(1, tuner.MOST_TOP), help="How many.  [default: 10; 1 in a sweep]"
)
@click.option(
    "--candidates",
    type=click.IntRange(tuner.LEAST_CANDIDATES, tuner.MOST_CANDIDATES),
    default=tuner.USUAL_CANDIDATES,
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
    top: int | None,
    calibration: Path | None,
    tiling_files: tuple[Path, ...],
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
      ascend-jit tune --table shapes.csv --dtype bfloat16 --jobs 8 --out tuned.csv
    """
    outputs = [*outs, *filter(None, [report])]
    for path in outputs:
        require_writable(path, inputs=[table, calibration, *tiling_files])
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise click.UsageError("Two outputs have the same file. Give each its own.")
    request["options"] = tuner.searchable(Options.parse(";".join(extras)))
    request["calibration"] = as_calibration(calibration)

    tables = [path for path in outs if path.suffix.lower() == ".csv"]
    if table or len(shapes) > 1 or tables or jobs is not None or scheduler is not None:
        from ascend_jit.cli.tune_sweep import run_sweep

        if tiling_files or report or len(tables) < len(outs):
            raise click.UsageError(
                "Several shapes, --table, --jobs, --scheduler and a .csv output make a sweep, "
                "which writes only --out FILE.csv. For --tiling, --report and a tiling's own "
                "file, tune one shape without them."
            )
        request["top"] = top or 1
        run_sweep(shapes, table, description, request, verify, tables, jobs, scheduler, as_json)
        return

    problem, given = _subject(shapes, description, tiling_files)
    with reporting_compiles():
        ranking = tuning.tune(problem, top or 10, compare=given, **request)
    verdict = _verify(ranking[0]) if verify else None
    is_wrong = verdict is not None and not verdict["passed"]
    saved = [] if is_wrong else outs
    for path in saved:
        ranking[0].save(path)
    if report:
        ranking.save_report(report)
    if as_json:
        files = {"out": list(map(str, saved)), "report": report and str(report)}
        status = {"status": "fail" if is_wrong else "pass", "verified": verdict}
        common.print_json(status | ranking.to_dict() | files)
    else:
        searched = f"{ranking.searched:,} legal candidates"
        common.print_rows([("Problem", describe(problem)), ("Searched", searched)])
        click.echo(f"\n{ranking}")
        rows = [("Verified", _in_words(verdict))] if verdict else []
        rows += [("Saved", str(path)) for path in (*saved, report) if path]
        if rows:
            click.echo()
            common.print_rows(rows)
    if is_wrong:
        raise click.exceptions.Exit(common.EXIT_WRONG)


def _subject(
    shapes: tuple[str, ...], description: dict[str, Any], paths: tuple[Path, ...]
) -> tuple[Problem, dict[str, TCubeTiling]]:
    """The problem, and the files' distinct tilings for its shape. A log may hold others too."""
    files = {path: load_tilings(path) for path in paths}
    every = [tiling for tilings in files.values() for tiling in tilings]
    if shapes:
        extents = common.parse_shape(shapes[0])
    elif not every:
        raise click.UsageError("Give --shape MxNxK, a --tiling or a --table.")
    elif len({extents_of(tiling) for tiling in every}) > 1:
        raise InputError("bad-shape", f"The tilings are for {_listed(every)}. Pick a --shape.")
    else:
        extents = extents_of(every[0])
    given: dict[str, TCubeTiling] = {}
    for path, tilings in files.items():
        fitting: dict[bytes, int] = {}
        for index, tiling in enumerate(tilings):
            if extents_of(tiling) == extents:
                fitting.setdefault(bytes(tiling), index)
        if not fitting:
            raise InputError(
                "bad-shape",
                f"{path} has tilings for {_listed(tilings)}, but the shape is "
                f"{'x'.join(map(str, extents))}. Correct --shape, or drop the file.",
            )
        given |= {f"{path}" + f"[{i}]" * (len(tilings) > 1): tilings[i] for i in fitting.values()}
    # With nothing but tilings to go on, they say whether there is a bias.
    if not shapes and all(t.isBias == 1 for t in every):
        description = with_bias(description)
    return Problem(*extents, **description), given


def _listed(tilings: list[TCubeTiling]) -> str:
    shapes = list(dict.fromkeys("x".join(map(str, extents_of(tiling))) for tiling in tilings))
    return ", ".join(shapes[:5]) + f" and {len(shapes) - 5} more" * (len(shapes) > 5)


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
