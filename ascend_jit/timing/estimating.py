"""`estimate` and `score`: the time of one tiling with its reasons, and the times of many."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling, Violation
from ascend_jit.host.check import as_problem
from ascend_jit.host.cube_tiling import as_tiling
from ascend_jit.timing.calibration import Calibration, CalibrationLike, as_calibration
from ascend_jit.timing.cases import case_of, dealt_rows, fields_of, tiling_from, usable_rows
from ascend_jit.timing.model.records import NORM, TILING_FIELDS, Floats, new_sheet
from ascend_jit.timing.notes import broken_rules, idle_options
from ascend_jit.timing.options import PLAIN, TEMPLATES, Options, choice, require_known
from ascend_jit.timing.overlap import overlapped
from ascend_jit.timing.reading import TimedLaunch, read_estimate
from ascend_jit.timing.result import Estimate
from ascend_jit.timing.running import library_choice, run_model

_LIBRARY_NOTE = "This is the vendor's operator, with the tiling that its published rules lead to."


def estimate(
    problem: Problem,
    tiling: TCubeTiling | None = None,
    template: str = "mdl",
    options: Options | str | None = None,
    *,
    calibration: CalibrationLike = None,
    **more_options: Any,
) -> Estimate:
    """Predict a chip's time for `problem` under `tiling`, or in the vendor's tuned operator.

    `template` is "norm", "mdl" or "basic_api", a kernel that drives the pipes itself. The fields of
    `Options` may also be given as keywords. A tiling that breaks a rule is timed, with a note.

    `options` may be text, as for `Options.parse`. `calibration` is a `Calibration` or its file; the
    default is the file in ASCEND_JIT_CALIBRATION, or else the built-in one.
    """
    problem, template = as_problem(problem), choice(template, "template", TEMPLATES)
    options, fitted = as_options(options, more_options), as_calibration(calibration)
    if tiling is not None:
        tiling = copy.copy(as_tiling(tiling))
    elif template != "mdl":
        raise InputError(
            "bad-argument",
            f"template is {template}, but without a tiling the vendor's operator is timed. Give a "
            "tiling, such as make_tiling(problem).",
        )
    if options.overlap is None:
        return _estimate(problem, tiling, template, options, fitted)

    def time_rows(rows: int) -> Estimate:
        turn = replace(problem, m=rows)
        cut = None if tiling is None else _for_rows(turn, tiling)
        return _estimate(turn, cut, template, replace(options, overlap=None), fitted)

    return overlapped(problem, options, options.overlap, time_rows)


def _estimate(
    problem: Problem, tiling: TCubeTiling | None, template: str, options: Options, fit: Calibration
) -> Estimate:
    is_library, sheet = tiling is None, new_sheet()
    if tiling is None:
        _, options, row = library_choice(problem, options, fit.record)
        tiling, rows = tiling_from(problem, row), row[None]
        violations, notes = tuple[Violation, ...](), [_LIBRARY_NOTE]
    else:
        rows = usable_rows(np.array([fields_of(tiling)]), TEMPLATES.index(template))
        rows = dealt_rows(problem, rows, options)
        violations = broken_rules(problem, tiling, template, options)
        notes = [f"The tiling breaks a rule of TCubeTiling. {broken}" for broken in violations]
    notes += idle_options(problem, tiling, template, options)
    (total,) = run_model(case_of(problem, template, options), rows, fit.record, sheet)
    launch = TimedLaunch(problem, tiling, template, options)
    return read_estimate(sheet, total, [launch], fit, notes, violations, is_library)


def _for_rows(turn: Problem, tiling: TCubeTiling) -> TCubeTiling:
    """A tiling's grid and blocks, on the rows of one turn of an MC2 operator."""
    usable_rows(np.array([fields_of(tiling)]), NORM)
    cut, grid_rows = copy.copy(tiling), ceil_div(max(tiling.M, 1), tiling.singleCoreM)
    columns = ceil_div(turn.n, cut.singleCoreN) * ceil_div(turn.k, cut.singleCoreK)
    if turn.m != tiling.M and grid_rows * columns <= tiling.usedCoreNum:
        cut.singleCoreM = min(round_up(ceil_div(turn.m, grid_rows), FRACTAL), turn.m)
        cut.usedCoreNum = ceil_div(turn.m, cut.singleCoreM) * columns
    cut.M = turn.m
    return cut


def score(
    problem: Problem,
    candidates: Any,
    template: str = "mdl",
    options: Options | str | None = None,
    *,
    calibration: CalibrationLike = None,
    **more_options: Any,
) -> Floats:
    """The `total_us` that `estimate` gives each of many tilings, in microseconds of work each.

    `candidates` is an integer array with a column for each of `TILING_FIELDS`, or a list of
    tilings. Whether they are legal is not checked.

    The other parameters are those of `estimate`, without an overlap.
    """
    problem, template = as_problem(problem), choice(template, "template", TEMPLATES)
    options = as_options(options, more_options)
    if options.overlap:
        raise InputError("bad-argument", "score times one product. For an overlap, use estimate.")
    case = case_of(problem, template, options)
    rows = dealt_rows(problem, usable_rows(_as_rows(candidates), case.template), options)
    return run_model(case, rows, as_calibration(calibration).record)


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
