"""`ascend-jit tiling`: make or read a tiling, check it and explain it."""

import copy
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import click

from ascend_jit.base.errors import InputError
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.cli import common
from ascend_jit.cli.common import is_given, labelled
from ascend_jit.cli.tilings import extents_of, summary_rows, with_bias
from ascend_jit.files.text import require_writable
from ascend_jit.host import TCubeTiling, Violation, check_tiling, make_tiling, save_tiling
from ascend_jit.host.check import TEMPLATES
from ascend_jit.host.explain import buffer_use, core_grid, describe, last_share
from ascend_jit.host.reading.entry import TilingRecord
from ascend_jit.host.tiling_files import pick_entry, read_entries

_Shape = tuple[int, int, int]
_TILER_OPTIONS = ("cores", "split_k", "base_m", "base_n", "traverse")


@dataclass
class _Verdict:
    """A tiling, the problem that it was checked against, and what came of that."""

    tiling: TCubeTiling
    problem: Problem
    violations: list[Violation]
    assumed: list[str] = field(default_factory=list)


@click.command()
@click.argument("file", required=False)
@click.option("--tiling", "file_option", metavar="FILE", help="The same as FILE.")
@click.option("--index", type=int, help="Which of the file's tilings to take, from 0.")
@click.option("--shape", metavar="MxNxK", help="The product.  [default: the file's own]")
@common.description_options
@click.option(
    "--cores", type=int, help="Cores on offer; above the cube count means MIX.  [default: all cube]"
)
@click.option("--split-k", is_flag=True, help="Let cores share K.")
@click.option("--base-m", type=int, help="Pin baseM.")
@click.option("--base-n", type=int, help="Pin baseN.")
@click.option(
    "--traverse",
    type=click.Choice(["noset", "firstm", "firstn"], case_sensitive=False),
    default="noset",
    help="Pin the axis along which Iterate advances first.",
)
@click.option(
    "--template",
    type=click.Choice(TEMPLATES, case_sensitive=False),
    default="mdl",
    show_default=True,
    help="The kernel template whose rules apply.",
)
@click.option("--out", metavar="FILE", help="Save the tiling: 200 bytes if .bin, or else JSON.")
@common.json_option
def tiling(
    file: str | None,
    file_option: str | None,
    index: int | None,
    shape: str | None,
    description: dict[str, Any],
    template: str,
    out: str | None,
    as_json: bool,
    **tiler_options: Any,
) -> None:
    """Make a tiling or read one, check it and explain it.

    FILE is JSON, the vendor's 200 bytes, or a log with tilings in it.

    \b
      ascend-jit tiling --shape 4096x4096x4096 --bias-dtype float32 --out tiling.json
      ascend-jit tiling plog.log --dtype bfloat16
    """
    if file is not None and file_option is not None:
        raise click.UsageError("Give the file once: as FILE or with --tiling.")
    path = file if file is not None else file_option
    extents = None if shape is None else common.parse_shape(shape)
    if out is not None:
        require_writable(Path(out), inputs=[None if path is None else Path(path)])
    if path is None:
        verdict = _make(extents, description, template, tiler_options)
    else:
        if unused := [f"--{name.replace('_', '-')}" for name in _TILER_OPTIONS if is_given(name)]:
            raise click.UsageError(f"Drop {', '.join(unused)}, or drop the file to make a tiling.")
        entries, judge = read_entries(path), partial(_judge, extents, description, template)
        if len(entries) > 1 and index is None and out is None:
            _report_several(entries, judge, as_json)
            return
        entry = pick_entry(entries, index, path)
        if entry.tiling is None:
            raise InputError("incomplete-tiling", f"{path}: {entry.fault}")
        verdict = judge(entry)
    if out is not None:
        save_tiling(verdict.tiling, out)
    saved = [] if out is None else [out]
    report = _as_json(verdict) | ({"out": out} if saved else {})
    common.finish(report, _as_rows(verdict) + labelled("Saved", saved), as_json)


def _make(
    extents: _Shape | None, description: dict[str, Any], template: str, options: dict[str, Any]
) -> _Verdict:
    if extents is None:
        raise click.UsageError("Give --shape MxNxK to make a tiling, or a FILE to read one.")
    if is_given("index"):
        raise click.UsageError("--index picks a tiling in a file; give a FILE, or drop it.")
    problem = Problem(*extents, **description)
    made = make_tiling(problem, **options)
    return _Verdict(made, problem, check_tiling(problem, made, template=template))


def _judge(
    extents: _Shape | None, description: dict[str, Any], template: str, entry: TilingRecord
) -> _Verdict:
    """Check a file's tiling, taking from it whatever the options leave open."""
    assert entry.tiling is not None
    tiling, assumed = entry.tiling, [entry.assumed] if entry.assumed else []
    if not is_given("dtype"):
        assumed.append(f"The inputs are {description['dtype']}; a tiling does not say (--dtype).")
    if tiling.isBias == 1 and description["bias_dtype"] is None:
        description = with_bias(description)
        assumed.append(f"The bias is {description['bias_dtype']} (--bias-dtype).")
    checked = copy.copy(tiling)
    if extents is None:
        extents = extents_of(tiling)
        k = min(tiling.Ka, tiling.Kb)
        if tiling.Ka != tiling.Kb and k > 0:
            checked.Ka = checked.Kb = k
            assumed.append(f"K is {k}, the smaller of Ka and Kb; the larger is only a stride.")
    problem = Problem(*extents, **description)
    violations = check_tiling(problem, checked, template=template)
    if violations and not is_given("dtype"):
        for dtype in ("float32", "int8", "int4"):
            other = Problem(*extents, dtype, soc=problem.soc)
            if not check_tiling(other, checked, template=template):
                assumed.append(f"The tiling would be legal with --dtype {dtype}.")
                break
    return _Verdict(tiling, problem, violations, assumed)


def _report_several(
    entries: list[TilingRecord], judge: Callable[[TilingRecord], _Verdict], as_json: bool
) -> None:
    """Report each entry of a file, and exit with the worst status among them."""
    tilings: list[dict[str, Any]] = []
    failures: list[dict[str, Any]] = []
    sections: list[list[tuple[str, str]]] = []
    for entry in entries:
        if entry.is_failure:
            failures.append({"line": entry.line, "message": entry.fault})
            sections.append([("Failure", entry.fault)])
            continue
        rows = [("Index", f"{len(tilings)}: {entry.describe()}")]
        report = {"index": len(tilings), "line": entry.line}
        if entry.tiling is None:
            tilings.append(report | {"status": "error", "message": entry.fault})
            sections.append([*rows, ("Unusable", entry.fault)])
        else:
            verdict = judge(entry)
            tilings.append(report | _as_json(verdict))
            sections.append(rows + _as_rows(verdict))
    statuses = {report["status"] for report in tilings}
    status = "error" if "error" in statuses or not tilings else min(statuses)  # "fail" < "pass"
    if as_json:
        common.print_json({"status": status, "tilings": tilings, "failures": failures})
    else:
        for position, section in enumerate(sections):
            click.echo("\n" if position else "", nl=False)
            common.print_rows(section)
    if status != "pass":
        raise click.exceptions.Exit(common.EXIT_WRONG if status == "fail" else common.EXIT_UNUSABLE)


def _as_json(verdict: _Verdict) -> dict[str, Any]:
    buffers = buffer_use(verdict.problem, verdict.tiling)
    return {
        "status": "fail" if verdict.violations else "pass",
        "problem": asdict(verdict.problem),
        "tiling": verdict.tiling.to_dict(),
        "grid": core_grid(verdict.tiling),
        "last_share": last_share(verdict.tiling),
        "buffers": {name: use._asdict() for name, use in buffers.items()},
        "violations": [asdict(violation) for violation in verdict.violations],
        "assumed": verdict.assumed,
    }


def _as_rows(verdict: _Verdict) -> list[tuple[str, str]]:
    problem, tiling = verdict.problem, verdict.tiling
    buffers = [
        f"{name:<4}{use.used / use.capacity:>5.0%}  {use.used:,} of {use.capacity:,} bytes"
        for name, use in buffer_use(problem, tiling).items()
    ]
    return [
        ("Problem", describe(problem)),
        *labelled("Assumed", verdict.assumed),
        *summary_rows(tiling),
        *labelled("Launch", _launch(problem, tiling)),
        *labelled("Tails", _tails(tiling)),
        *labelled("Buffers", buffers),
        ("Check", "illegal" if verdict.violations else "legal"),
        *(("", str(violation)) for violation in verdict.violations),
    ]


def _launch(problem: Problem, tiling: TCubeTiling) -> list[str]:
    chip = find_chip(problem.soc)
    if not chip.cube_cores < tiling.usedCoreNum <= chip.vector_cores:
        return []
    return [f"MIX only: {(tiling.usedCoreNum + 1) // 2} blocks of two vector cores"]


def _tails(tiling: TCubeTiling) -> list[str]:
    last = last_share(tiling)
    if last is None:
        return []
    shares = (tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK)
    short = [
        f"{tail} of {share} along {axis}"
        for axis, tail, share in zip("MNK", last, shares, strict=True)
        if tail != share
    ]
    return [f"the last share has {', '.join(short)}: call SetTail" if short else "none"]
