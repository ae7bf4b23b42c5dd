"""`ascend-jit estimate`: predict a chip's time for a tiling, or for each row of a table."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ascend_jit import timing
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.casefiles.entry import MC2_OPERATORS
from ascend_jit.casefiles.fields import Fields
from ascend_jit.chips.problem import Problem
from ascend_jit.cli import common
from ascend_jit.cli.common import FILE, description_options, finish, json_option, parse_shape
from ascend_jit.cli.estimate_report import estimate_rows, report_table
from ascend_jit.cli.progress import reporting_compiles
from ascend_jit.cli.table_options import defaults_of
from ascend_jit.cli.tilings import extents_of, given_tiling, with_bias
from ascend_jit.files.text import require_writable
from ascend_jit.host import TCubeTiling, make_tiling
from ascend_jit.timing.options import TEMPLATES

_FOR_ONE_LAUNCH = ("shape", "tiling_file", "index", "cut", "trace", "report")


@click.command()
@click.option("--shape", metavar="MxNxK", help="The product.  [default: the tiling's]")
@description_options
@click.option("--tiling", "tiling_file", type=FILE, help="A tiling: JSON, 200 bytes or a log.")
@click.option("--index", type=int, help="Which tiling, if that file holds several.")
@click.option("--cores", type=int, help="Time the tiler's tiling for so many cores.")
@click.option("--split-k", is_flag=True, help="Time the tiler's tiling, with cores sharing K.")
@click.option(
    "--template",
    type=click.Choice(TEMPLATES, case_sensitive=False),
    help="The kernel's template.  [default: mdl, or norm if the tiling has no K steps]",
)
@click.option(
    "--extras", multiple=True, metavar="LIST", help="Strategies, as in unit_flag,swizzle=3x1."
)
@click.option("--batch", type=int, help="Products of this shape, dealt to all the cores.")
@click.option(
    "--mc2",
    type=click.Choice(MC2_OPERATORS, case_sensitive=False),
    help="Overlap the product with this operator's communication.",
)
@click.option("--ranks", type=int, help="Chips in the MC2 operator.  [default: 8]")
@click.option("--cut", help="Its number of turns, or the rows of each, as in 512,1792,1792.")
@click.option("--table", type=FILE, help="Predict every row of this case file instead.")
@click.option("--calibration", type=FILE, help="A file from `calibrate`.")
@click.option("--trace", type=FILE, help="Write a timeline for Perfetto to this JSON file.")
@click.option("--report", type=FILE, help="Write an HTML report.")
@json_option
def estimate(
    description: dict[str, Any],
    table: Path | None,
    calibration: Path | None,
    trace: Path | None,
    report: Path | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Predict a chip's time, and say what bounds it.

    With only a shape, this times the vendor's tuned operator. --template, --cores or --split-k
    time the tiler's tiling instead, and --tiling your own. With --table, the options fill in what
    a row leaves out.

    \b
      ascend-jit estimate --shape 8192x8192x8192 --trans-b
      ascend-jit estimate --tiling tiling.json --extras constant_tiling,unit_flag --trace t.json
      ascend-jit estimate --table measurements.csv --json
    """
    context = click.get_current_context()
    if table is not None:
        others = (option for option in context.command.params if option.name in _FOR_ONE_LAUNCH)
        if unused := ", ".join(o.opts[0] for o in others if common.is_given(o.name or "")):
            raise click.UsageError(f"The table's rows describe the launches; drop {unused}.")
        defaults = _row_defaults(description, given)
        with reporting_compiles():
            context.exit(report_table(table, defaults, calibration, as_json))
    for path in filter(None, (trace, report)):
        require_writable(path, inputs=[given["tiling_file"], calibration])
    if trace and report and trace.resolve() == report.resolve():
        raise click.UsageError("--trace and --report name the same file. Give each its own.")
    options = _options(**given)
    problem, tiling = _subject(description, options, **given)
    is_norm = tiling is not None and tiling.stepKa == tiling.stepKb == 0
    template = given["template"] or ("norm" if is_norm else "mdl")
    with reporting_compiles():
        result = timing.estimate(problem, tiling, template, options, calibration=calibration)
    if trace is not None:
        result.save_trace(trace)
    if report is not None:
        from ascend_jit.tuning import save_report

        save_report(result, report)
    status = "fail" if result.violations and template != "basic_api" else "pass"
    saved = [("Trace", f"{trace}; open it in Perfetto")] if trace else []
    saved += [("Report", str(report))] if report else []
    finish({"status": status} | result.to_dict(), estimate_rows(result) + saved, as_json)


def _row_defaults(description: dict[str, Any], given: dict[str, Any]) -> Fields:
    overlap = _options(**given).overlap  # which also refuses a bad option, once for all rows
    plain = {name: given[name] for name in ("batch", "cores", "split_k", "template")}
    defaults = defaults_of(**description, **plain, extras=";".join(given["extras"]))
    if overlap and (given["template"] or given["split_k"] or description["trans_a"]):
        raise click.UsageError("A table's MC2 rows take no --template, --split-k or --trans-a.")
    return defaults | ({"op": overlap.operator, "ranks": overlap.ranks} if overlap else {})


def _options(
    extras: tuple[str, ...],
    batch: int | None,
    mc2: str | None,
    ranks: int | None,
    cut: str | None,
    **_: Any,
) -> timing.Options:
    options = timing.Options.parse(";".join(extras))
    if batch is not None:
        options = replace(options, batch=batch)
    if mc2 is None:
        if ranks is not None or cut is not None:
            raise click.UsageError("--ranks and --cut describe an MC2 operator; give --mc2.")
        return options
    try:
        turns = [] if cut is None else [int(rows) for rows in cut.replace("+", ",").split(",")]
    except ValueError:
        raise InputError(
            "bad-argument", f"--cut is {shorten(cut)}; give a number of turns, or the rows of each."
        ) from None
    lengths = turns[0] if len(turns) == 1 else turns or None
    return replace(options, overlap=timing.Overlap(mc2, 8 if ranks is None else ranks, lengths))


def _subject(
    description: dict[str, Any],
    options: timing.Options,
    shape: str | None,
    tiling_file: Path | None,
    index: int | None,
    cores: int | None,
    split_k: bool,
    template: str | None,
    **_: Any,
) -> tuple[Problem, TCubeTiling | None]:
    """The problem and its tiling, or None for the vendor's operator."""
    tiling = given_tiling(tiling_file, index, cores, split_k)
    extents = parse_shape(shape) if shape is not None else tiling and extents_of(tiling)
    if not extents:
        raise click.UsageError("Give --shape MxNxK, a --tiling or a --table.")
    if tiling is not None and tiling.isBias == 1:
        description = with_bias(description)
    if options.overlap and not as_dtype(description["dtype"]).is_integer:
        # The MC2 operators return, and so send, the type of their inputs.
        description = description | {"out_dtype": description["out_dtype"] or description["dtype"]}
    problem = Problem(*extents, **description)
    if tiling is None and (template or cores is not None or split_k or options.split_k):
        if cores is None and options.batch > 1:
            cores = 1  # each core takes whole products
        tiling = make_tiling(problem, cores, split_k=split_k or options.split_k)
    return problem, tiling
