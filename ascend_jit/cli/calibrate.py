"""`ascend-jit calibrate`: fit the timing model to measured times."""

from pathlib import Path
from typing import Any

import click

from ascend_jit import timing
from ascend_jit.cli.common import FILE, finish, json_option, labelled
from ascend_jit.cli.progress import reporting_compiles
from ascend_jit.cli.table_options import defaults_of, row_options, warn_of
from ascend_jit.files.text import require_writable
from ascend_jit.timing.calibration import as_calibration
from ascend_jit.timing.launches import CALIBRATING, read_launches

_STAGES = {"before": "before the fit", "fitted": "after it", "held_out": "held out of it"}


@click.command()
@click.argument("files", nargs=-1, type=FILE)
@click.option("--table", "tables", multiple=True, type=FILE, help="The same as FILES.")
@click.option("--out", type=FILE, help="Save the calibration as this JSON file.")
@click.option("--start", type=FILE, help="The calibration to refine.  [default: the built-in]")
@click.option("--from-scratch", is_flag=True, help="Start from the published rates instead.")
@row_options
@json_option
def calibrate(
    files: tuple[Path, ...],
    tables: tuple[Path, ...],
    out: Path | None,
    start: Path | None,
    from_scratch: bool,
    description: dict[str, Any],
    as_json: bool,
    **counts: int | None,
) -> None:
    """Fit the timing model to times measured on a chip.

    FILES are tables as for `estimate --table`, with microseconds in a column task_us, or
    msprof's op_summary_*.csv, or the results of CATLASS's tuner. --dtype, --soc and
    the like fill in what a row leaves out.

    \b
      ascend-jit calibrate measurements.csv --out mine.json
      ascend-jit estimate --shape 4096x4096x4096 --calibration mine.json
    """
    paths = [*files, *tables]
    if not paths:
        raise click.UsageError("Give at least one table of measurements.")
    if start and from_scratch:
        raise click.UsageError("Give --start or --from-scratch, not both.")
    if out is not None:
        require_writable(out, inputs=paths)
    base = timing.Calibration() if from_scratch else as_calibration(start)
    defaults = defaults_of(**description, **counts)
    entries = read_launches(list(map(str, paths)), CALIBRATING, defaults, warn_of)
    with reporting_compiles():
        fitted = timing.calibrate(entries, start=base, out=out)
    rows = []
    for kind, stages in fitted.accuracy.items():
        rows.append((kind.capitalize(), f"{stages['fitted'].rows} measurements"))
        for stage, f in stages.items():
            errors = f"median error {f.median:>6.1%}, mean {f.mean:>6.1%}"
            rows.append(("", f"{_STAGES[stage]:<16}{errors}"))
    changes = zip(fitted.constants._fields, base.constants, fitted.constants, strict=True)
    rows += labelled("Constants", (f"{n:<27}{old:>8.4g} -> {new:.4g}" for n, old, new in changes))
    rows += labelled("Notes", fitted.notes)
    rows.append(("Saved", str(out) if out else "nothing; give --out FILE to keep the calibration"))
    extra = {"notes": list(fitted.notes), "out": out and str(out)}
    finish({"status": "pass"} | fitted.to_dict() | extra, rows, as_json)
