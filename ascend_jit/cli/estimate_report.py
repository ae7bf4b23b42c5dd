"""What `ascend-jit estimate` prints."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from typing import Any

import click

from ascend_jit.base.errors import AscendError, InputError
from ascend_jit.casefiles.fields import LIBRARY, Fields
from ascend_jit.chips import find_chip
from ascend_jit.cli.common import EXIT_UNUSABLE, labelled, print_json
from ascend_jit.cli.table_options import warn_of
from ascend_jit.cli.tilings import summary_rows
from ascend_jit.timing import TILING_FIELDS, Calibration, Estimate, estimate
from ascend_jit.timing.calibration import as_calibration
from ascend_jit.timing.launches import ESTIMATING, MeasuredRow, read_launches

_BOTTLENECKS = {
    "scalar": "the scalar unit, which issues the steps. Use larger blocks or a constant tiling",
    "mte2": "MTE2, which loads L1. Use longer and double-buffered loads, or fewer of them",
    "mte1": "MTE1, which loads L0. Use a larger baseM",
    "mac": "the cube",
    "fixpipe": "the fixpipe, which stores C. Use a narrower type, or align its rows",
    "vector": "the vector cores",
    "startup": "start-up, since the product is small",
    "communication": "communication between the chips",
}
_BAR = 20


def estimate_rows(e: Estimate) -> list[tuple[str, str]]:
    p, moved, times = e.problem, e.traffic, [core.total_us for core in e.cores]
    batch = f"{e.options.batch} of " if e.options.batch > 1 else ""
    trust = f"the model is typically within {e.error:.0%}"
    if e.outside_calibration:
        trust = f"outside the calibrated range, so allow {e.error:.0%} or more"
    sections = {
        "Problem": [f"{batch}{p.m}x{p.n}x{p.k}, {p.dtype} to {p.out_dtype}, {p.soc}"],
        "Tiling": [text for _, text in summary_rows(e.tiling)],
        "Kernel": [", ".join(filter(None, [e.template, *str(e.options).split(";")]))],
        "Predicted": [
            f"{e.total_us:,.1f} us; {trust}",
            f"{e.cube_utilisation:.0%} of the cube's peak. Rooflines: cube "
            f"{e.cube_bound_us:,.1f} us, HBM {e.hbm_bound_us:,.1f} us",
        ],
        "Bottleneck": [_BOTTLENECKS[e.bottleneck]],
        "Cores": [
            f"{len(times)} of {find_chip(p.soc).cube_cores} cubes, from {min(times):,.1f} to "
            f"{max(times):,.1f} us; aicore_time {e.aicore_us:,.1f} us"
        ],
        "Pipes": [
            f"{name:<22}{time:>12,.1f} {time / e.aicore_us:>5.0%}  "
            + "#" * round(_BAR * time / e.aicore_us)
            for name, time in e.pipes.as_msprof().items()
        ],
        "Traffic": [
            f"HBM     {_size(moved.hbm_read)} read, {_size(moved.hbm_written)} written",
            f"to L1   {_size(moved.a_to_l1)} of A, {_size(moved.b_to_l1)} of B",
            f"to L0   {_size(moved.l1_to_l0a)} of A, {_size(moved.l1_to_l0b)} of B",
            f"to GM   {_size(moved.l0c_to_gm)} of C",
        ],
        "Buffers": [
            ", ".join(f"{n} {use.used / use.capacity:.0%}" for n, use in e.buffers.items())
        ],
        "Turns": [
            f"{t.rows:>6} rows: multiplied from {t.compute_start_us:,.0f} us for "
            f"{t.compute_us:,.0f}, sent from {t.communication_start_us:,.0f} us for "
            f"{t.communication_us:,.0f}"
            for t in e.turns
        ],
        "Notes": list(e.notes),
    }
    return [row for label, lines in sections.items() for row in labelled(label, lines)]


def _size(count: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if count < 1024:
            return f"{count:.4g} {unit}"
        count /= 1024
    return f"{count:,.2f} GiB"


def report_table(path: Path, defaults: Fields, calibration: Path | None, as_json: bool) -> int:
    """Print a prediction for every row, and return the exit status."""
    fitted = as_calibration(calibration)
    rows = list(read_launches([str(path)], ESTIMATING, defaults, warn_of))
    if not rows:
        raise InputError("bad-file", f"{path} has a header but no rows.")
    reports = [_row_report(row, fitted) for row in rows]
    if as_json:
        print_json(reports)
    else:
        _print_table(reports)
    faulty = [report for report in reports if report["status"] == "error"]
    for report in faulty:
        click.echo(f"error: [{report['code']}] {report['notes'][0]}", err=True)
    return EXIT_UNUSABLE if faulty else 0


def _row_report(row: MeasuredRow, calibration: Calibration) -> dict[str, Any]:
    entry, m, fault = row.entry, row.measurement, row.error
    name = entry.name if entry.is_foreign or entry.suffix else entry.id or None
    report: dict[str, Any] = {"total_us": None, "line": entry.line or 0, "case": name}
    if row.skip:
        return report | {"status": "skip", "notes": [f"Skipped. {row.skip}"]}
    if m is not None:
        try:
            options = replace(m.options, overlap=row.overlap)
            e = estimate(m.problem, m.tiling, m.template, options, calibration=calibration)
        except AscendError as error:
            fault = entry.refused(error).error
    if fault:
        return report | {"status": "error", "code": fault.code, "notes": [fault.message]}
    assert m is not None and entry.problem is not None
    return report | {
        "total_us": e.total_us,
        "status": "pass",
        "shape": [entry.problem.m, entry.problem.n, entry.problem.k],
        "measured_us": m.total_us,
        "suspect": m.is_suspect,
        "aicore_us": e.aicore_us,
        "bottleneck": e.bottleneck,
        "pipes": e.pipes.as_msprof(),
        "error": e.error,
        "outside_calibration": e.outside_calibration,
        "notes": [*row.notes, *e.notes],
        **_as_fields(row),
    }


def _as_fields(row: MeasuredRow) -> Fields:
    """What was timed, so that every command can read the report as a table."""
    entry, m = row.entry, row.measurement
    assert m is not None
    fields = vars(entry.problem) | {"extras": str(m.options), "hf32": entry.hf32}
    if entry.ranks:
        return fields | {"op": entry.op, "ranks": entry.ranks, "cores": entry.cores}
    if entry.batches:
        fields |= {"batch_a": entry.batches[0], "batch_b": entry.batches[1]}
    if m.tiling is None:
        return fields | {"template": LIBRARY}
    tiling = {name: getattr(m.tiling, name) for name in TILING_FIELDS}
    return fields | {"template": m.template} | tiling


def _print_table(reports: list[dict[str, Any]]) -> None:
    names = [
        "".join(filter(str.isprintable, r["case"] or ""))[:60]
        or "x".join(map(str, r.get("shape", [])))
        for r in reports
    ]
    width, errors = max(4, *map(len, names)), []
    heading = f"{'Line':>5}  {'Case':<{width}}  Predicted us   Measured us   Error  Bottleneck"
    click.secho(heading, bold=True)
    for name, r in zip(names, reports, strict=True):
        start = f"{r['line']:>5}  {name:<{width}}  "
        if r["total_us"] is None:
            why = "unusable" if r["status"] == "error" else r["notes"][0].split(" Use")[0]
            click.echo(start + why)
            continue
        compared = " " * 22
        if measured := r["measured_us"]:
            error = r["total_us"] / measured - 1
            compared = f"{measured:>14,.1f}{error:>+8.0%}"
            errors += [] if r["suspect"] else [abs(error)]
        marks = ["suspect"] * r["suspect"] + ["outside calibration"] * r["outside_calibration"]
        limit = ", ".join([r["bottleneck"], *marks])
        click.echo(f"{start}{r['total_us']:>12,.1f}{compared}  {limit}")
    if errors:
        click.echo(
            f"\nError on {len(errors)} measured rows that are not suspect: median "
            f"{median(errors):.1%}, mean {fmean(errors):.1%}. --json gives each row's notes."
        )
