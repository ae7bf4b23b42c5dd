"""`estimate` and `score`: the time of one tiling with its reasons, and the times of many."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_jit.errors import InputError, shorten
from ascend_jit.host import TCubeTiling
from ascend_jit.host.check import as_problem
from ascend_jit.host.cube_tiling import as_tiling
from ascend_jit.problem import Problem
from ascend_jit.timing.calibration import Calibration, as_calibration
from ascend_jit.timing.cases import case_of, fields_of, tiling_from, usable_rows
from ascend_jit.timing.library import library_candidates, library_options
from ascend_jit.timing.model.launch import Sheet, new_sheet, time_launches
from ascend_jit.timing.model.records import CASE, TILING, TILING_FIELDS, Case, Floats
from ascend_jit.timing.options import PLAIN, TEMPLATES, Options, choice, require_known
from ascend_jit.timing.reading import read_estimate
from ascend_jit.timing.result import Estimate


def estimate(
    problem: Problem,
    tiling: TCubeTiling | None = None,
    template: str = "mdl",
    options: Options | str | None = None,
    *,
    calibration: Calibration | None = None,
    **more_options: Any,
) -> Estimate:
    """Predict a chip's time for `problem` under `tiling`, or in the vendor's tuned operator.

    `template` is "norm", "mdl" or "basic_api", a kernel that drives the pipes itself. The fields of
    `Options` may also be given as keywords. A tiling that breaks a rule is timed, with a note.
    """
    problem, template = as_problem(problem), choice(template, "template", TEMPLATES)
    options, fitted = as_options(options, more_options), as_calibration(calibration)
    if tiling is None:
        options = library_options(options)
        case, rows = case_of(problem, template, options, True), library_candidates(problem)
        row = rows[_run(case, rows, fitted, new_sheet()).argmin()]
        tiling = tiling_from(problem, row)
    else:
        case, tiling = case_of(problem, template, options), copy.copy(as_tiling(tiling))
    sheet = new_sheet()
    total = _run(case, usable_rows(np.array([fields_of(tiling)]), case.template), fitted, sheet)
    return read_estimate(
        sheet, float(total[0]), problem, [tiling], template, options, fitted.error, [], []
    )


def score(
    problem: Problem,
    candidates: Any,
    template: str = "mdl",
    options: Options | str | None = None,
    *,
    calibration: Calibration | None = None,
    **more_options: Any,
) -> Floats:
    """The `total_us` that `estimate` gives each of many tilings, in microseconds of work each.

    `candidates` is an integer array with a column for each of `TILING_FIELDS`, or a list of
    tilings. Whether they are legal is not checked.
    """
    problem, template = as_problem(problem), choice(template, "template", TEMPLATES)
    options = as_options(options, more_options)
    if options.overlap:
        raise InputError("bad-argument", "score times one product. For an overlap, use estimate.")
    case = case_of(problem, template, options)
    rows = usable_rows(_as_rows(candidates), case.template)
    return _run(case, rows, as_calibration(calibration), new_sheet())


def as_options(options: Options | str | None, more: dict[str, Any]) -> Options:
    if isinstance(options, str):
        options = Options.parse(options)
    elif not isinstance(options, Options | None):
        raise InputError("bad-argument", f"options is {shorten(options)}; give a timing.Options.")
    require_known(more)
    return replace(options or PLAIN, **more) if more else options or PLAIN


def _as_rows(candidates: Any) -> np.ndarray:
    width = len(TILING_FIELDS)
    if isinstance(candidates, list | tuple):
        candidates = [fields_of(c) if isinstance(c, TCubeTiling) else c for c in candidates]
    try:
        rows = np.asarray(candidates) if len(candidates) else np.zeros((0, width), int)
    except (TypeError, ValueError):
        rows = np.zeros(0)
    if rows.dtype.kind not in "iu" or rows.shape[1:] != (width,):
        raise InputError(
            "bad-argument",
            f"candidates must be tilings, or integers with a column for each of the {width} "
            f"TILING_FIELDS, not {shorten(candidates)}.",
        )
    return rows


def _run(case: Case, rows: np.ndarray, calibration: Calibration, sheet: Sheet) -> Floats:
    totals = np.empty(len(rows))
    cases = np.array(case, np.int64).view(CASE)
    time_launches(cases, rows.view(TILING)[:, 0], calibration.record, totals, False, *sheet)
    return totals
