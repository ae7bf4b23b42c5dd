"""`ascend-jit tune` on many shapes: showing progress, and writing the rows as they finish."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import ceil_div
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.cli.common import EXIT_UNUSABLE, EXIT_WRONG, parse_shape, print_json, print_rows
from ascend_jit.cli.pools import warn_of_idle_jobs
from ascend_jit.cli.progress import reporting_compiles, tally
from ascend_jit.cli.table_options import defaults_of, warn_of
from ascend_jit.engine.threads import thread_count
from ascend_jit.files.tables import format_rows, write_table
from ascend_jit.files.text import require_writable
from ascend_jit.host import make_tiling
from ascend_jit.tuning.journal import Journal
from ascend_jit.tuning.sweep import (
    COLUMNS,
    SWEEP_VERSION,
    Record,
    SweepItem,
    cells_of,
    load_model,
    sweep,
)
from ascend_jit.tuning.sweep_rows import read_items
from ascend_jit.workers import Pool

_SHAPES_PER_JOB = 12  # fewer do not repay starting a process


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
    items = _items(shapes, table, description, request)
    warn_of_idle_jobs(jobs, scheduler)
    _require_usable(items, request["cores"], jobs, scheduler)  # before any file is touched
    finished: dict[int, list[Record]] = {}
    journal = None
    if outs:  # under another name, so that nobody takes part of a sweep for all of it
        journal = Journal(outs[0].with_suffix(".partial.csv"), items, verify, request)
        require_writable(journal.path, inputs=[table])
        if journal.path.resolve() in map(Path.resolve, outs):
            raise click.UsageError(
                f"{journal.path} holds the unfinished sweep. Name another --out."
            )
        if finished := journal.resume():
            warn_of([f"Kept {len(finished)} finished shapes from {journal.path}."])
    due = {position: item for position, item in enumerate(items) if position not in finished}
    if jobs is None:
        jobs = max(min(thread_count(), ceil_div(len(due), _SHAPES_PER_JOB)), 1)
    if scheduler is None:
        with reporting_compiles():
            load_model()  # once, and not in every process at the same time

    printed = 0
    # Taken now, since a progress bar diverts standard output to the terminal.
    stdout = click.open_file("-", "w", errors=None)
    try:
        results = sweep(due, Pool(jobs, scheduler), verify, **request)
        with tally("Tuning", len(due)) as count, closing(results):
            for position, records in results:
                finished[position] = records
                if journal:
                    journal.add(position, records)
                while not (outs or as_json) and printed in finished:  # in the input's order
                    rows = [COLUMNS] if printed == 0 else []
                    text = format_rows([*rows, *map(cells_of, finished[printed])])
                    click.echo(text.replace("\r\n", "\n"), stdout, nl=False)
                    printed += 1
                count(records[0]["status"])
    except (KeyboardInterrupt, InputError):
        if journal and finished:
            click.echo(f"The finished shapes are in {journal.path}. Run again to go on.", err=True)
        raise
    records = [record for position in sorted(finished) for record in finished[position]]
    statuses = {record["status"] for record in records}
    # Then an option is the likely fault, and earlier work is worth more than these rows.
    is_void = "error" in statuses and not any(record["rank"] for record in records)
    spared = [path for path in outs if is_void and path.is_file()]
    warn_of(f"No shape was tuned, so {path} is left as it was." for path in spared)
    saved = [path for path in outs if path not in spared]
    for path in saved:
        write_table(path, COLUMNS, map(cells_of, records))
    if journal and not (is_void and journal.had_rows):
        journal.remove()
    _report(records, len(items), saved, as_json)


def _require_usable(
    items: list[SweepItem], cores: int | None, jobs: int | None, scheduler: str | None
) -> None:
    Pool(1 if jobs is None else jobs)
    if cores is not None and (socs := {item.problem.soc for item in items if item.problem}):
        largest = max(sorted(socs), key=lambda soc: find_chip(soc).vector_cores)
        make_tiling(Problem(1, 1, 1, soc=largest), cores)
    if scheduler is not None:
        from ascend_jit.workers.cluster import require_reachable

        require_reachable(scheduler)


def _items(
    shapes: Sequence[str], table: Path | None, description: dict[str, Any], request: dict[str, Any]
) -> list[SweepItem]:
    items = []
    for shape in shapes:
        m, n, k = parse_shape(shape)
        items.append(SweepItem(f"{m}x{n}x{k}", Problem(m, n, k, **description)))
    if table:
        defaults = defaults_of(
            **description, batch=request["options"].batch, extras=str(request["options"])
        )
        rows, notes = read_items(str(table), defaults)
        warn_of(notes)
        items += rows
    if not items:
        raise click.UsageError("Give --shape MxNxK or a --table.")
    return items


def _against_the_operator(winners: list[Record]) -> str:
    gains = [record["vendor_speedup"] for record in winners if not record["ties_vendor"]]
    ahead = sum(gain > 1 for gain in gains)
    return (
        f"{ahead} are predicted to beat the vendor's operator, {len(winners) - len(gains)} to tie "
        f"with it, and {len(gains) - ahead} to lose"
    )


def _report(records: list[Record], shapes: int, outs: Sequence[Path], as_json: bool) -> None:
    winners = [record for record in records if record["rank"] == 1]
    faulty = [record for record in records if record["status"] in ("error", "fail")]
    status = min((record["status"] for record in faulty), default="pass")  # "error" < "fail"
    for record in records:
        if record["status"] != "pass":
            text = f"{record['status']}: {shorten(record['id'])}: {record['message']}"
            click.echo(text, err=True)
    if as_json:
        files = list(map(str, outs))
        print_json({"status": status, "version": SWEEP_VERSION, "results": records, "out": files})
    elif outs:
        gains = [record["speedup"] for record in winners if not record["ties_default"]]
        most = f", by up to {max(gains):.2f}x" if gains else ""
        rows = [
            ("Tuned", f"{len(winners)} of {shapes} shapes"),
            ("Faster", f"{len(gains)} are predicted to beat the default beyond the error{most}"),
            ("Vendor", _against_the_operator(winners)),
        ]
        if demanding := sum(bool(record["plain_us"]) for record in winners):
            needs = "need a change to the kernel: see kernel_needs, or give --no-strategies"
            rows.append(("Kernel", f"{demanding} {needs}"))
        print_rows(rows + [("Saved", str(path)) for path in outs])
    if faulty:
        raise click.exceptions.Exit(EXIT_WRONG if status == "fail" else EXIT_UNUSABLE)
