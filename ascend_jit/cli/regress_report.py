"""What `ascend-jit regress` prints, as JSON and as text."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from ascend_jit.cli.common import print_json
from ascend_jit.regress.changes import KINDS
from ascend_jit.regress.profiling import profile_text
from ascend_jit.regress.results import VERSION, Result, result_of
from ascend_jit.regress.store import JUNIT, PAGE, RESULTS
from ascend_jit.regress.suite import Origin
from ascend_jit.regress.summary import EXAMPLES, Summary, described
from ascend_jit.trial.case import Case

_COLOURS = {"pass": "green", "fail": "red", "error": "red", "skip": "yellow"}
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def build(summary: Summary, out: Path | None) -> dict[str, Any]:
    def brief(result: Result) -> Result:
        return {name: result.get(name) for name in ("id", "status", "code", "message", "source")}

    return {
        "version": VERSION,
        "status": "fail" if summary.is_wrong else "error" if summary.failures else "pass",
        "counts": summary.counts,
        "resumed": summary.resumed,
        "not_run": summary.not_run,
        "files": [origin._asdict() for origin in summary.origins],
        "failures": [
            brief(result) | {"command": summary.command_for(result)} for result in summary.failures
        ],
        "skipped": [brief(result) for result in summary.skips],
        "notes": [
            {"note": remark, "cases": count, "first": summary.first_with[remark]}
            for remark, count in summary.remarks.items()
        ],
        "profiles": [{"id": result["id"], **result["profile"]} for result in summary.profiled],
        "changes": summary.changes and summary.changes.found,
        "seconds": round(summary.seconds, 3),
        "out": str(out) if out else None,
    }


def print_summary(summary: Summary, out: Path | None) -> None:
    _print_origins(summary.origins)
    for remark, count in summary.remarks.items():
        others = f" and {count - 1} more" if count > 1 else ""
        _line("note", f"{summary.first_with[remark]}{others}: {remark}")
    _more(summary.other_remarks, "notes")
    for result in summary.skips:
        _line("skip", f"{result['id']} ({result['source']}): {result['message']}")
    _more(summary.counts["skip"] - len(summary.skips), "skipped")
    for result in summary.profiled:
        _line("time", f"{result['id']}: {profile_text(result['profile'])}")
    _more(summary.profile_count - len(summary.profiled), "profiles")
    _print_times(summary.measured)
    for result in summary.failures:
        click.echo()
        _line(result["status"], f"{result['id']} ({result['source']}) {described(result)}")
        message = result["message"].removeprefix(f"{result['source']}: ")
        _line("", f"[{result.get('code')}] {message}")
        if described(result):
            _line("", summary.command_for(result))
    _more(summary.counts["fail"] + summary.counts["error"] - len(summary.failures), "failures")
    if summary.changes:
        _print_changes(summary.changes.path, summary.changes.found)
    resumed = f", {summary.resumed} kept from the earlier run" if summary.resumed else ""
    colour = "red" if summary.failures else "green"
    click.secho(f"\n{summary.headline} in {summary.seconds:.1f} s{resumed}", fg=colour, bold=True)
    if out:
        click.echo(f"Wrote {RESULTS}, {JUNIT} and {PAGE} in {out}")


def print_cases(cases: Iterable[Case], origins: list[Origin], as_json: bool) -> None:
    results = [
        result_of(case._replace(expect=None), case.verdict or {"status": None}) for case in cases
    ]
    if as_json:
        print_json({"version": VERSION, "files": [o._asdict() for o in origins], "cases": results})
        return
    _print_origins(origins)
    for result in results:
        said = " ".join([result.get("message", ""), *result.get("notes", ())]).strip()
        parts = [described(result), said]
        _line(result["status"] or "case", f"{result['id']}: {'; '.join(filter(None, parts))}")


def _print_origins(origins: list[Origin]) -> None:
    for path, kind, cases, notes in origins:
        _line("read", f"{path} ({kind}): {cases} case{'s' * (cases != 1)}")
        for note in notes:
            _line("", note)


def _print_times(results: list[Result]) -> None:
    if results:
        click.secho(f"\n{'Measured us':>12}{'Predicted us':>14}{'Calls':>8}  Case", bold=True)
    for result in results:
        predicted = f"{result['predicted_us']:.1f}" if "predicted_us" in result else "-"
        times = f"{result['measured_us']:12.1f}{predicted:>14}{result.get('calls', 1):8}"
        click.echo(f"{times}  {result['id']}")


def _print_changes(path: Path, found: dict[str, list[dict[str, str]]]) -> None:
    click.secho(f"\nCompared with {path}", bold=True)
    if not any(found.values()):
        click.echo("No new failure, changed output or slower predicted time.")
    for kind, title in KINDS.items():
        if found[kind]:
            click.echo(f"{title} ({len(found[kind])})")
        for entry in found[kind][:EXAMPLES]:
            _line("", f"{entry['id']}: {entry['change']}")
        _more(len(found[kind]) - EXAMPLES, "cases")


def _line(label: str, text: str) -> None:
    styled = click.style(label.upper().ljust(7), fg=_COLOURS.get(label), bold=True)
    click.echo(styled + _CONTROLS.sub("?", text).rstrip().replace("\n", "\n" + " " * 7))


def _more(count: int, what: str) -> None:
    if count > 0:
        _line("", f"and {count} more {what}; see the reports that --out writes")
