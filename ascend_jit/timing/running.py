"""Calling the jitted model, which loads on first use."""

from typing import NamedTuple

import numpy as np

from ascend_jit.chips.problem import Problem
from ascend_jit.timing.cases import case_of
from ascend_jit.timing.library import library_plans
from ascend_jit.timing.model import records as r
from ascend_jit.timing.model.records import Floats, ModelInput, Records, Sheet, new_sheet
from ascend_jit.timing.options import Options


class Choice(NamedTuple):
    """What the vendor's operator is taken to do."""

    total_us: float
    options: Options
    row: np.ndarray


def run_model(
    cases: ModelInput | np.ndarray,
    rows: np.ndarray,
    constants: Records,
    sheet: Sheet | None = None,
    is_dealt: bool = False,
) -> Floats:
    """The microseconds of each of the tilings in `rows`, under one case or under one each.

    With `is_dealt`, they make up a single launch, whose pieces and counts are on the sheet.
    """
    from ascend_jit.timing.model.launch import time_launches

    totals = np.empty(1 if is_dealt else len(rows))
    records = np.asarray(cases, np.int64).view(r.CASE).reshape(-1)
    tilings = rows.view(r.TILING).reshape(-1)
    time_launches(records, tilings, constants, totals, is_dealt, *(sheet or new_sheet()))
    return totals


def library_choice(problem: Problem, options: Options, constants: Records) -> Choice:
    """The fastest of the tilings and options that the operator might use."""
    choices = []
    for variant, rows in library_plans(problem, options):
        totals = run_model(case_of(problem, "mdl", variant), rows, constants)
        choices.append(Choice(totals.min(), variant, rows[totals.argmin()]))
    return min(choices, key=lambda choice: choice.total_us)
