"""`ascend-jit regress`: run case files, and report on them."""

import os
import re
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.casefiles.fields import parsed
from ascend_jit.cli import common, regress_report
from ascend_jit.cli.common import FILE
from ascend_jit.cli.pools import check_words, pool_options, set_option, settings_of
from ascend_jit.cli.progress import tally
from ascend_jit.cli.table_options import defaults_of, row_options, warn_of
from ascend_jit.files.encoding import named_encoding
from ascend_jit.files.text import make_folder
from ascend_jit.regress import runner, store
from ascend_jit.regress.call_builder import code_of
from ascend_jit.regress.case_list import CaseList
from ascend_jit.regress.changes import Changes
from ascend_jit.regress.junit import write_junit
from ascend_jit.regress.page import write_page
from ascend_jit.regress.profiling import Wanted
from ascend_jit.regress.suite import Origin, Selection, load
from ascend_jit.regress.summary import Summary
from ascend_jit.workers import Pool


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--out", type=FILE, metavar="DIR", help="For the results and reports.")
@click.option("--resume", is_flag=True, help="Keep the results in --out that still hold.")
@click.option("--overwrite", is_flag=True, help="Replace the results in --out.")
@click.option("--only", multiple=True, metavar="ID", help="Run these ids; * and ? are wild.")
@click.option("--exclude", multiple=True, metavar="ID", help="Leave out these ids.")
@click.option("--tag", "tags", multiple=True, help="Run the cases with this tag.")
@click.option("--shard", metavar="I/N", help="Run part I of N, counting from 1.")
@click.option("-x", "--fail-fast", is_flag=True, help="Stop at the first failure or error.")
@click.option("--list", "lists", is_flag=True, help="Show the cases as read, and run none.")
@set_option("Give every case this field, such as cores=all or kernel=my.py:launch.")
@click.option("--operator", metavar="FOLDER", help="Run every case on this operator project.")
@click.option("--kernel", metavar="FILE:NAME", help="Run every case on this C++ or Python kernel.")
@row_options
@click.option("--compare", type=FILE, metavar="DIR", help="List changes from an earlier run.")
@click.option(
    "--slower-by",
    type=click.FloatRange(0, 1e6),
    default=1.0,
    show_default=True,
    help="Percent by which a predicted time must grow for --compare to list it.",
)
@common.profile_option
@click.option(
    "--traces", type=FILE, metavar="DIR", help="Profile, and write each case's trace for Perfetto."
)
@pool_options
@common.check_options
@common.json_option
def regress(
    files: tuple[str, ...],
    out: Path | None,
    resume: bool,
    overwrite: bool,
    only: tuple[str, ...],
    exclude: tuple[str, ...],
    tags: tuple[str, ...],
    shard: str | None,
    fail_fast: bool,
    lists: bool,
    assignments: tuple[str, ...],
    operator: str | None,
    kernel: str | None,
    description: dict[str, Any],
    batch: int | None,
    cores: int | None,
    compare: Path | None,
    slower_by: float,
    profile: bool,
    traces: Path | None,
    pool: Pool,
    as_json: bool,
) -> None:
    """Run the cases in CSV files, TOML suites, profiles and other tools' case files.

    --dtype, --trans-b, --batch and the like fill in what a case leaves out. --set replaces what it
    says, and so does --soc.
    """
    started = time.perf_counter()
    if resume and (overwrite or out is None):
        raise click.UsageError("--resume continues the run in --out; it takes no --overwrite.")
    selection = Selection(only, exclude, tags, _shard(shard))
    soc = description.pop("soc")
    assignments += (f"soc={soc}",) if soc and common.is_given("soc") else ()
    if operator is not None:  # which is a path, even if it is spelled like a built-in operator
        assignments += (f"operator={os.path.join(os.curdir, os.path.expanduser(operator))}",)
    assignments += () if kernel is None else (f"kernel={kernel}",)
    defaults = defaults_of(**description, batch=batch, cores=cores)
    settings = settings_of(assignments)
    parsed(settings)  # a bad value is the command's fault, not each case's
    if "operator" in settings:
        code_of({"operator": settings["operator"]}, Path())
    cases, origins = load(files, settings, defaults)
    if as_json:  # the text report shows them itself
        warn_of(f"{origin.path}: {note}" for origin in origins for note in origin.notes)
    chosen = _chosen(cases, origins, selection)
    if lists:
        regress_report.print_cases(chosen, origins, as_json)
        return
    options = [word for assignment in assignments for word in ("--set", assignment)]
    for name, value in defaults.items():
        options.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
    options += check_words() + [f"--encoding={named_encoding()}"] * bool(named_encoding())
    summary = Summary(origins, options, Changes(compare, slower_by / 100) if compare else None)

    if pool.scheduler is not None:  # before --out is touched
        from ascend_jit.workers.cluster import require_reachable

        require_reachable(pool.scheduler)
    wanted = Wanted(profile or traces is not None, traces)
    if traces:
        make_folder(traces)
    with ExitStack() as held:
        folder = out or Path(held.enter_context(tempfile.TemporaryDirectory()))
        results = held.enter_context(store.opened(folder, resume, overwrite))
        if resume:
            runner.resume(results, cases, pool, wanted)
        summary.resumed = len(results.starts)
        due = chosen.where(lambda case: case.id not in results.starts) if resume else chosen
        with tally("Cases", len(due)) as progress:
            runner.run(
                due, results, pool, fail_fast, lambda result: progress(result["status"]), wanted
            )
        summary.not_run = summary.resumed + len(due) - len(results.starts)
        results.sort(cases.ids)
        summary.gather(store.read_results(results.path))
        if summary.changes:
            summary.changes.close(set(cases.ids))
        if out:
            write_junit(out / store.JUNIT, summary, store.read_results(results.path))
            write_page(out / store.PAGE, summary, lambda: store.read_results(results.path))

    summary.seconds = time.perf_counter() - started
    if as_json:
        common.print_json(regress_report.build(summary, out))
    else:
        regress_report.print_summary(summary, out)
    if summary.failures:
        raise click.exceptions.Exit(common.EXIT_WRONG if summary.is_wrong else common.EXIT_UNUSABLE)
    if not any(case.problem or case.call or case.expect for case in cases):
        click.echo("error: [no-cases] No case in these files can be run.", err=True)
        raise click.exceptions.Exit(common.EXIT_UNUSABLE)


def _shard(text: str | None) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", "1/1" if text is None else text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.UsageError(f"--shard is {shorten(text)}; give I/N, from 1/N to N/N.")
    return int(match[1]), int(match[2])


def _chosen(cases: CaseList, origins: list[Origin], selection: Selection) -> CaseList:
    """A shard may be empty. Files or filters that give nothing must not pass as a green run."""
    for origin in origins:
        if not origin.cases and not cases:
            raise InputError("no-cases", " ".join([f"{origin.path} has no cases.", *origin.notes]))
    if selection == Selection():
        return cases
    matching = cases.where(selection.matches)
    if not matching:
        raise InputError(
            "no-cases", f"The filters leave none of the {len(cases)} cases. --list shows their ids."
        )
    return matching.where(selection.is_in_shard)
