"""`ascend-jit tune` on many shapes: reading them, showing progress and writing the table."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import ceil_div
from ascend_jit.chips.problem import Problem
from ascend_jit.cli.common import EXIT_UNUSABLE, EXIT_WRONG, parse_shape, print_json, print_rows
from ascend_jit.cli.pools import warn_of_idle_jobs
from ascend_jit.cli.progress import reporting_compiles, tally
from ascend_jit.engine.threads import thread_count
from ascend_jit.files.tables import Row, Table, format_table, read_table, write_table
from ascend_jit.regress.fields import ALIASES, field_named, likely_field
from ascend_jit.tuning.sweep import COLUMNS, SWEEP_VERSION, Record, SweepItem, load_model, sweep
from ascend_jit.workers import Pool

MOST_SHAPES = 100_000
_SHAPES_PER_JOB = 12  # fewer do not repay starting a process
_FLAGS = ("trans_a", "trans_b")
_SURELY_MISSPELT = 0.82
# A row with one of these above 1 is no single product, and would be tuned as something else.
_COUNTS = ("batch", "ranks")


def run_sweep(
    shapes: Sequence[str],
    table: Path | None,
    description: dict[str, Any],
    request: dict[str, Any],
    verify: bool,
    outs: Sequence[Path],
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    entries = []
    for shape in shapes:
        m, n, k = parse_shape(shape)
        entries.append(SweepItem(f"{m}x{n}x{k}", Problem(m, n, k, **description)))
    if table:
        entries += _read(table, description)
    if not entries:
        raise click.UsageError("Give --shape MxNxK or a --table.")
    warn_of_idle_jobs(jobs, scheduler)
    if jobs is None:
        jobs = min(thread_count(), ceil_div(len(entries), _SHAPES_PER_JOB))
    pool = Pool(jobs, scheduler)
    if scheduler is None:
        with reporting_compiles():
            load_model()  # once, and not in every process at the same time

    finished: dict[int, list[Record]] = {}
    try:
        results = sweep(entries, pool, verify, **request)
        with tally("Tuning", len(entries)) as count, closing(results):
            for position, own in results:
                finished[position] = own
                count(own[0]["status"])
    except (KeyboardInterrupt, InputError):
        _keep_unfinished(finished, outs)
        raise
    for path in outs:
        write_table(path, COLUMNS, _cells(finished))
    _report(finished, outs, as_json)


def _read(path: Path, description: dict[str, Any]) -> list[SweepItem]:
    """The options describe whatever a row leaves out."""
    table = read_table(path, [("m", "n", "k"), ("shape",)], _aliases())
    _refuse_misspelt(table, description)
    entries: list[SweepItem] = []
    for row in table:
        if len(entries) == MOST_SHAPES:
            raise InputError("bad-file", f"{path} has over {MOST_SHAPES:,} shapes. Split it.")
        name = f"line {row.line}"
        try:
            name = row.raw("id") or row.raw("name") or name
            entries.append(SweepItem(name, _problem(row, description), row.integer("cores")))
        except InputError as error:
            if not error.message.startswith(row.place):
                error.locate(row.place)
            entries.append(SweepItem(name, error))
    if not entries:
        raise InputError("bad-file", f"{path} has a header and no rows. Add a row for each shape.")
    return entries


def _aliases() -> dict[str, str]:
    """Those of case files. A table may have both an id and a name."""
    kept = {other: name for other, name in ALIASES.items() if other != "name"}
    return kept | {"a_dtype": "dtype"}


def _refuse_misspelt(table: Table, description: dict[str, Any]) -> None:
    for column in table.header:
        likely = None if field_named(column) else likely_field(column, _SURELY_MISSPELT)
        if likely in (*description, "cores") and likely not in table and column in table:
            raise InputError(
                "bad-file",
                f"{table.path}:{table.line}: there is no field {shorten(column)}. Write {likely}, "
                "or give a column of your own a name less like it.",
            )


def _problem(row: Row, description: dict[str, Any]) -> Problem:
    extents = [row.integer(axis) for axis in "mnk"]
    if extents == [None] * 3 and (shape := row.text("shape")):
        extents = [*parse_shape(shape, "shape")]
    m, n, k = extents
    if m is None or n is None or k is None:
        raise InputError("bad-shape", f"{'MNK'[extents.index(None)]} is empty. Fill it in.")
    for name in _COUNTS:
        if (row.integer(name) or 1) > 1:
            raise InputError(
                "bad-argument",
                f"{name} is {row.integer(name)}, but the tuner takes one product. Drop the column.",
            )
    own = {name: row.flag(name) if name in _FLAGS else row.text(name) for name in description}
    description = description | {name: cell for name, cell in own.items() if cell is not None}
    return Problem(m, n, k, **description)


def _in_order(finished: dict[int, list[Record]]) -> list[Record]:
    return [record for position in sorted(finished) for record in finished[position]]


def _cells(finished: dict[int, list[Record]]) -> Iterator[list[Any]]:
    for record in _in_order(finished):
        yield [int(cell) if isinstance(cell, bool) else cell for cell in record.values()]


def _keep_unfinished(finished: dict[int, list[Record]], outs: Sequence[Path]) -> None:
    """Under another name, so that nobody takes part of a sweep for all of it."""
    if finished and outs:
        path = outs[0].with_suffix(".partial.csv")
        write_table(path, COLUMNS, _cells(finished))
        click.echo(f"The {len(finished)} finished shapes are in {path}.", err=True)


def _report(finished: dict[int, list[Record]], outs: Sequence[Path], as_json: bool) -> None:
    records = _in_order(finished)
    winners = [record for record in records if record["rank"] == 1]
    faulty = [record for record in records if record["status"] != "pass"]
    status = min((record["status"] for record in faulty), default="pass")  # "error" < "fail"
    for record in faulty:
        click.echo(f"{record['status']}: {shorten(record['id'])}: {record['message']}", err=True)
    if as_json:
        files = list(map(str, outs))
        print_json({"status": status, "version": SWEEP_VERSION, "results": records, "out": files})
    elif outs:
        gains = [record["speedup"] for record in winners if not record["ties_default"]]
        most = f", by up to {max(gains):.2f}x" if gains else ""
        rows = [
            ("Tuned", f"{len(winners)} of {len(finished)} shapes"),
            ("Faster", f"{len(gains)} are predicted to beat the default beyond the error{most}"),
        ]
        print_rows(rows + [("Saved", str(path)) for path in outs])
    else:
        click.echo(format_table(COLUMNS, _cells(finished)).replace("\r\n", "\n"), nl=False)
    if faulty:
        raise click.exceptions.Exit(EXIT_WRONG if status == "fail" else EXIT_UNUSABLE)
