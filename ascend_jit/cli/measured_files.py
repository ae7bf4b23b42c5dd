"""The launches in a file: one of our tables, a profile from msprof, or CATLASS's tuning results."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ascend_jit.base.errors import InputError
from ascend_jit.timing import Measurement, Options
from ascend_jit.timing.completion import complete_tiling
from ascend_jit.timing.measurements import OTHER_TOOL, MeasuredRow, read_entries
from ascend_jit.timing.options import batched

if TYPE_CHECKING:
    from ascend_jit.trial.case import Case


def entries_in(path: Path, soc: str) -> list[MeasuredRow]:
    try:
        return list(read_entries(path, soc))
    except InputError as error:
        if error.code != OTHER_TOOL:
            raise
    from ascend_jit.regress.builder import Builder
    from ascend_jit.regress.readers import read_cases

    _, cases = read_cases(Builder(str(path), {"soc": soc}))
    return [_entry_of(case) for case in cases]


def _entry_of(case: "Case") -> MeasuredRow:
    line = case.place.rpartition(":")[2]
    entry = MeasuredRow(int(line) if line.isdecimal() else 0, case.id)
    if case.verdict and case.verdict["status"] != "skip":
        return replace(entry, error=InputError(case.verdict["code"], case.verdict["message"]))
    kernel = case.measured_on
    if case.verdict or case.problem is None or kernel is None or case.hf32 or case.ranks:
        why = case.verdict["message"] if case.verdict else "The model cannot describe its kernel."
        return replace(entry, notes=(f"Skipped. {why}",))
    options, tiling = Options.parse(kernel.options), None
    if case.batches:
        options = batched(options, case.batches)
    if kernel.share:
        share = {"singleCoreM": kernel.share[0], "singleCoreN": kernel.share[1]}
        tiling = complete_tiling(case.problem, {**(case.tiling or {}), **share}, options)
    timed = Measurement(case.problem, tiling, kernel.template, options, case.measured_us)
    return replace(entry, measurement=timed, notes=case.notes)
