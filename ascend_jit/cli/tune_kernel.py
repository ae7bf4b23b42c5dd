"""`ascend-jit tune --kernel` and `--case`: the case that the options describe, and its ranking."""

import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from ascend_jit.base.errors import InputError
from ascend_jit.casefiles.fields import Fields, parsed
from ascend_jit.casefiles.reader import Reader
from ascend_jit.cli.pools import settings_of
from ascend_jit.cli.progress import Stage
from ascend_jit.cli.table_options import warn_of
from ascend_jit.cli.tune_subject import TilingFiles, shape_of, tilings_for
from ascend_jit.engine.observer import observed_by
from ascend_jit.host import TCubeTiling
from ascend_jit.regress.builder import RUNNING, case_of
from ascend_jit.regress.suite import Selection, load
from ascend_jit.trial.case import Case
from ascend_jit.trial.cxx_code import CxxCode
from ascend_jit.trial.user_code import Code
from ascend_jit.tuning import Ranking, words
from ascend_jit.tuning.kernel_cases import Outcome, problem_of
from ascend_jit.tuning.kernel_tuner import tune_case

_SHOWN_IDS = 5
_QUIET_SECONDS = 5


def chosen_case(
    file: Path | None,
    only: str | None,
    assignments: Sequence[str],
    shapes: Sequence[str],
    files: TilingFiles,
    defaults: Fields,
) -> Case:
    """As in `regress`, assignments replace a case's fields, and `defaults` fill in the rest."""
    settings = settings_of(assignments)
    parsed(settings)  # a bad value is the command's fault, not the case's
    if shapes or file is None:
        extents, has_bias = shape_of(shapes, files)
        defaults = {"bias": "true"} | defaults if has_bias else defaults
        settings |= {"shape": None, **dict(zip("mnk", extents, strict=True))}
    if file is None:
        case = case_of(Reader("--kernel", RUNNING, defaults, settings).entry({}, None))
    else:
        case = _one_of(file, only, settings, defaults)
    if case.verdict:
        raise InputError(case.verdict.get("code", "bad-case"), case.verdict["message"])
    warn_of(case.notes)
    return case


def _one_of(file: Path, only: str | None, settings: Fields, defaults: Fields) -> Case:
    cases, (origin,) = load([str(file)], settings, defaults)
    warn_of(f"{file}: {note}" for note in origin.notes)
    chosen = list(filter(Selection([only] if only else []).matches, cases))
    if len(chosen) != 1:
        ids = [case.id for case in chosen or cases]
        matching = f" that match {only}" if only else ""
        listed = ", ".join(ids[:_SHOWN_IDS]) + " and more" * (len(ids) > _SHOWN_IDS)
        raise InputError(
            "bad-case",
            f"{file} has {len(chosen)} cases{matching}, and a kernel is tuned on one. Pick it with "
            f"--only: {listed or 'the file has none'}.",
        )
    return chosen[0]


def files_of(case: Case) -> list[Path]:
    """Its code and its data, which no output may replace."""
    call, paths = case.call, [file.path for file in case.files.values()]
    tensors = (*call.inputs, *call.outputs) if call else ()
    paths += [file.path for tensor in tensors for file in tensor.files]
    for code in (
        case.kernel,
        case.reference,
        call and call.tiling,
        *(t.generator for t in tensors),
    ):
        if isinstance(code, Code):
            paths += [source.path for source in code.sources]
        elif isinstance(code, CxxCode):
            paths += [code.path, *code.opened]
    return [*map(Path, paths)]


def ranked_on_kernel(case: Case, top: int, files: TilingFiles, **request: Any) -> Ranking:
    p, runs = problem_of(case), _Runs()
    request["compare"] = tilings_for((p.m, p.n, p.k), files)
    with observed_by(runs), redirect_stdout(sys.stderr):  # what the kernel prints
        return tune_case(case, top, runs.ended, **request)


class _Runs(Stage):
    """Nobody knows how many there will be, so each gets a line, once they have taken a while."""

    def __init__(self) -> None:
        super().__init__("Running", 1)
        self._started = time.monotonic()

    def advanced(self, multiply_adds: int) -> None:
        pass

    def ended(self, t: TCubeTiling, outcome: Outcome) -> None:
        if time.monotonic() - self._started > _QUIET_SECONDS:
            verdict = "fails" if outcome.error else "passes"
            click.echo(f"{words.share_and_base(t).capitalize()}: {verdict}", err=True)
