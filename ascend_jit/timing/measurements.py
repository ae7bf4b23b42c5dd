"""Tables of launches, with or without the times that a chip took for them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from ascend_jit.base.dtypes import accumulator_of, as_dtype, float16
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.chips.combinations import combination_fault
from ascend_jit.chips.problem import Problem
from ascend_jit.files.tables import Row, read_table
from ascend_jit.host import TCubeTiling
from ascend_jit.host.check import as_problem
from ascend_jit.host.cube_tiling import as_tiling
from ascend_jit.timing.cases import require_usable
from ascend_jit.timing.completion import complete_tiling
from ascend_jit.timing.model.records import TILING_FIELDS
from ascend_jit.timing.options import PLAIN, TEMPLATES, Options, choice, parse_items
from ascend_jit.timing.result import Pipes

MAX_ROWS = 200_000
OTHER_TOOL = "other-tools-table"
_OTHER_HEADERS = [("Input Shapes",), ("OP Type",), ("description", *"mnkABC")]
_LONGEST_US = 1e12
_TOTALS = ("task_us", "aicore_max_us", "aicore_us")  # the first that is given counts
_LIBRARY = "library"
_CACHES = {"msprof": "cold", "event_loop": "event_loop", "cold": "cold", "warm": "warm"}
_ALIASES = {
    **dict.fromkeys(("id", "case_id", "name"), "case"),
    **dict.fromkeys(("Task Duration(us)", "Duration(us)", "measured_us", "time_us"), "task_us"),
    **dict.fromkeys(("aicore_time(us)", "aic_time(us)"), "aicore_us"),
    **{f"aic_{pipe}_time(us)": f"{pipe}_us" for pipe in Pipes._fields},
    **dict.fromkeys(("Block Dim", "Block Num"), "usedCoreNum"),
    "aic_cube_time(us)": "mac_us",
    "dtype": "a_dtype",
    "out_dtype": "c_dtype",
    "isBias": "bias",
    "chip": "soc",
    "study": "group",
    "options": "extras",
}
# Hand-written tilings leave these unset, and a 0 then says no more than an empty cell.
_MAY_STAY_ZERO = [name for name in TILING_FIELDS if name.startswith(("step", "depth", "db"))]
_FORMATS = {"fractal_nz": "NZ", "zn": "NZ", "vector": "ND"}


@dataclass(frozen=True)
class Measurement:
    """A launch, and what a chip took for it. Without a tiling, it is the vendor's operator.

    `total_us` and `pipes`, in the order of `Pipes`, are microseconds. Measurements of one `study`
    are left out of a fit together. If `is_suspect`, only its rank in the study counts.
    """

    problem: Problem
    tiling: TCubeTiling | None = None
    template: str = "mdl"
    options: Options = PLAIN
    total_us: float | None = None
    pipes: tuple[float | None, ...] = (None,) * len(Pipes._fields)
    study: str = ""
    is_suspect: bool = False

    def __post_init__(self) -> None:
        as_problem(self.problem)
        vars(self)["template"] = choice(self.template, "template", TEMPLATES)
        if self.tiling is not None:
            as_tiling(self.tiling)
        if not isinstance(self.options, Options) or self.options.overlap:
            raise InputError("bad-argument", "A measurement takes Options, without an overlap.")
        _require_time(self.total_us, "total_us")
        for pipe, time in zip(Pipes._fields, self.pipes, strict=True):
            _require_time(time, f"The {pipe} time")


@dataclass(frozen=True)
class MeasuredRow:
    """A table's row: a measurement, or the reason why it gives none."""

    line: int
    name: str | None
    measurement: Measurement | None = None
    notes: tuple[str, ...] = ()
    error: InputError | None = None  # None for a row that is only skipped


def read_entries(path: str | os.PathLike[str], soc: str = DEFAULT_SOC) -> Iterator[MeasuredRow]:
    """Every row of a table. `soc` is the chip of those that name none."""
    try:
        table = read_table(path, needs=[("m", "n", "k")], aliases=_ALIASES)
    except InputError:
        _refuse_other_tools(path)
        raise
    if "description" in table:
        _refuse_other_tools(path)
    has_tilings = any(name in table for name in (*TILING_FIELDS[1:], "template"))
    for count, row in enumerate(table):
        if count == MAX_ROWS:
            raise InputError("bad-file", f"{path} has over {MAX_ROWS:,} rows. Split it.")
        name, notes = None, list[str]()
        try:
            name = row.text("case")
            measurement = _measurement(row, has_tilings, soc, notes)
        except InputError as error:
            if error.code == "unsupported":
                yield MeasuredRow(row.line, name, notes=(f"Skipped. {error.message}",))
                continue
            if not error.message.startswith(table.path):
                error.locate(row.place)
            yield MeasuredRow(row.line, name, error=error)
        else:
            yield MeasuredRow(row.line, name, measurement, tuple(notes))


def _refuse_other_tools(path: str | os.PathLike[str]) -> None:
    try:
        read_table(path, needs=_OTHER_HEADERS)
    except InputError:
        return
    raise InputError(
        OTHER_TOOL,
        f"{path} was written by msprof or CATLASS. The commands `ascend-jit calibrate` and "
        "`ascend-jit estimate --table` read such files.",
    )


def _measurement(row: Row, has_tilings: bool, soc: str, notes: list[str]) -> Measurement:
    problem = _problem(row, soc, notes)
    options = _options(row, notes)
    template = choice(row.text("template") or "mdl", "template", (*TEMPLATES, _LIBRARY))
    tiling = None
    if has_tilings and template != _LIBRARY:
        known = _known_fields(row)
        tiling = complete_tiling(problem, known, options)
        if unknown := [name for name in TILING_FIELDS if name not in known]:
            notes.append(f"The tiler's defaults stand in for {', '.join(unknown)}.")
    totals = [_time(row, name) for name in _TOTALS]
    return Measurement(
        problem,
        tiling,
        "mdl" if template == _LIBRARY else template,
        options,
        total_us=next(filter(None, totals), None),
        pipes=tuple(_time(row, f"{pipe}_us") for pipe in Pipes._fields),
        study=row.text("group") or row.text("source") or "",
        is_suspect=(row.text("notes") or "").lower().startswith("suspect"),
    )


def _problem(row: Row, soc: str, notes: list[str]) -> Problem:
    chip = find_chip(row.text("soc") or soc)  # first, since other chips have other types
    extents: list[Any] = [row.integer(axis) for axis in "MNK"]
    if None in extents:
        raise InputError("bad-shape", f"{'MNK'[extents.index(None)]} is empty; give M, N and K.")
    dtype = as_dtype(row.text("a_dtype") or "float16", "a_dtype")
    out = as_dtype(row.text("c_dtype") or accumulator_of(dtype), "c_dtype")
    stand_in = {16: float16, 32: accumulator_of(dtype)}.get(out.bits, out)
    if combination_fault(dtype, out, None) and not combination_fault(dtype, stand_in, None):
        notes.append(f"The cube makes no {out} from {dtype}, so C is timed as {stand_in}.")
        out = stand_in
    bias = row.text("bias_dtype") or (accumulator_of(dtype) if row.flag("bias") else None)
    formats = [row.text(f"{name}_format") or "ND" for name in "abc"]
    a_format, b_format, c_format = (_FORMATS.get(name.lower(), name) for name in formats)
    m, n, k = extents
    transposes = bool(row.flag("trans_a")), bool(row.flag("trans_b"))
    return Problem(m, n, k, dtype, out, bias, *transposes, a_format, b_format, c_format, chip.name)


def _options(row: Row, notes: list[str]) -> Options:
    given = parse_items(row.text("extras") or "")
    if unknown := [name for name in given if not hasattr(PLAIN, name)]:
        notes.append(f"The model has no strategy {shorten(', '.join(unknown))}; it is left out.")
    options = Options.of({name: value for name, value in given.items() if name not in unknown})
    if timing := row.text("timing"):
        options = replace(options, cache=_CACHES[choice(timing, "timing", tuple(_CACHES))])
    batch = row.integer("batch")
    return options if batch is None else replace(options, batch=batch)


def _known_fields(row: Row) -> dict[str, int]:
    cells = {name: row.integer(name) for name in TILING_FIELDS}
    known = {
        name: value
        for name, value in cells.items()
        if value is not None and (value or name not in _MAY_STAY_ZERO)
    }
    require_usable(known)
    return known


def _time(row: Row, column: str) -> float | None:
    time = row.number(column)
    _require_time(time, column)
    return time or None


def _require_time(time: Any, name: str) -> None:
    if time is not None and not (isinstance(time, Real) and 0 <= float(time) < _LONGEST_US):
        raise InputError("bad-value", f"{name} is {shorten(time)}; give a time in microseconds.")
