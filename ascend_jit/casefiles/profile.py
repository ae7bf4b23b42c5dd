"""Profiles: msprof's op_summary and torch_npu's kernel_details. Equal calls become one case."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

from ascend_jit.base.errors import AscendError, InputError, shorten
from ascend_jit.casefiles.entry import Entry, Measured
from ascend_jit.casefiles.fields import Fields
from ascend_jit.casefiles.reader import Reader
from ascend_jit.casefiles.tensors import TensorRecord, fields_of, is_matmul
from ascend_jit.files.cells import is_nothing
from ascend_jit.files.tables import Row, Table

HEADERS = [
    ("OP Type", "Input Shapes"),
    ("Type", "Input Shapes"),
    ("OP Type", "Task Duration(us)"),
    ("Type", "Duration(us)"),
    ("OP Type", "Total Time(us)"),
    ("OP Type", "Count"),
]
_SIDES = ("Shapes", "Data Types", "Formats")
_COLUMNS = [f"{side} {what}" for side in ("Input", "Output") for what in _SIDES]
_MICROSECONDS = {
    f"{name}({unit})": factor
    for unit, factor in (("us", 1), ("ms", 1e3), ("ns", 1e-3))
    for name in ("Task Duration", "Duration")
}
_QUOTES = "\"'\u201c\u201d \t"
_LISTED_TYPES = 8


@dataclass
class _Calls:
    line: int  # of the first
    operator: str
    fields: Fields = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    fault: AscendError | None = None
    count: int = 0
    timed: int = 0
    total_us: float = 0.0


def distinct_calls(table: Table, most: int) -> int:
    """How many matmuls with different tensors there are, counting to just over `most`."""
    places = [table.index(name) for name in (_type_column(table), *_COLUMNS)]
    known = [place for place in places if place is not None]
    seen = set()
    for row in table:
        cells = tuple(row.cells[place] for place in known if place < len(row.cells))
        if cells and is_matmul(cells[0]):
            seen.add(hash(cells))
        if len(seen) > most:
            break
    return len(seen)


def _type_column(table: Table) -> str:
    return "OP Type" if "OP Type" in table else "Type"


def read(table: Table, reader: Reader) -> Iterator[Entry]:
    if missing := [name for name in _COLUMNS if name not in table and "Formats" not in name]:
        raise InputError(
            "bad-file",
            f"{table.path} is a profile without shapes: it has no column {missing[0]}. "
            "op_statistic.csv never has them. Give op_summary_*.csv or kernel_details.csv, "
            "recorded at level 1 or above, with shapes.",
        )
    type_column = _type_column(table)
    time_column = next((name for name in _MICROSECONDS if name in table), None)
    if "measured_us" not in reader.purpose.fields:
        time_column = None
    by_cells: dict[tuple[str, ...], _Calls] = {}
    by_fields: dict[str, _Calls] = {}
    others: Counter[str] = Counter()
    for row in table:
        try:
            operator = row.raw(type_column)
            if len(row.cells) <= (table.index("Input Shapes") or 0) and not operator:
                raise InputError("bad-row", "The row is cut off. Remove it.")
            if not is_matmul(operator):
                others[operator or "no type"] += 1
                continue
            cells = (operator, *map(row.raw, (*_COLUMNS, "HF32 Eligible")))
            if cells not in by_cells:
                calls = _read_call(row, operator, reader.defaults)
                key = repr(cells if calls.fault or not calls.fields else calls.fields)
                by_cells[cells] = by_fields.setdefault(key, calls)
            duration = row.number(time_column) if time_column else None
        except InputError as error:
            yield reader.refused({}, row.line, error)
            continue
        calls = by_cells[cells]
        calls.count += 1
        if time_column and duration is not None and duration > 0:
            calls.timed += 1
            calls.total_us += duration * _MICROSECONDS[time_column]
    if reader.purpose.runs:
        reader.notes.append(
            "A profile records no data and no tilings: the data is drawn, the tilings are our "
            "tiler's, and the predicted times are for the vendor's operator."
        )
    yield from (_entry(calls, reader) for calls in by_fields.values() if calls.count)
    if others:
        listed = ", ".join(f"{name} ({count})" for name, count in others.most_common(_LISTED_TYPES))
        more = " and others" * (len(others) > _LISTED_TYPES)
        reader.notes.append(f"Skipped {others.total()} tasks that are not matmuls: {listed}{more}.")


def _read_call(row: Row, operator: str, defaults: Fields) -> _Calls:
    calls = _Calls(row.line, operator)
    try:
        inputs, outputs = _tensors(row, "Input"), _tensors(row, "Output")
        if any(inputs):
            is_hf32 = row.raw("HF32 Eligible").lower() in ("yes", "true", "1")
            stated = {"hf32": True} if is_hf32 else {}
            calls.fields = fields_of(operator, inputs, outputs[0], stated, calls.notes, defaults)
            if calls.fields.get("hf32"):
                calls.notes.append("The task was eligible for HF32; assumed that it used it.")
    except AscendError as error:
        calls.fault = error
    return calls


def _tensors(row: Row, side: str) -> list[TensorRecord | None]:
    """Absent optional inputs keep their places."""
    cells = (row.raw(f"{side} {what}").replace("\uff1b", ";") for what in _SIDES)
    lists = [[slot.strip(_QUOTES) for slot in cell.split(";")] for cell in cells]
    tensors: list[TensorRecord | None] = []
    for shape, dtype, layout in zip_longest(*lists, fillvalue=""):
        if is_nothing(shape) or dtype.upper().endswith("UNDEFINED"):
            tensors.append(None)
            continue
        extents = re.split(r"\s*[,\uff0c]\s*", shape.strip("[](), "))
        if not all(re.fullmatch(r"-?[0-9]{1,18}", extent) for extent in extents):
            raise InputError("bad-cell", f"{side} Shapes has {shorten(shape)}, which is no shape.")
        if not dtype:
            raise InputError("bad-cell", f"{side} Data Types has no type for the shape {shape}.")
        if any(extent.startswith("-") for extent in extents):  # a dynamic extent: nothing known
            return [None]
        layout = "ND" if is_nothing(layout) else layout
        tensors.append(TensorRecord(tuple(map(int, extents)), dtype, layout))
    return tensors


def _entry(calls: _Calls, reader: Reader) -> Entry:
    name = f"{calls.operator}-line{calls.line}"
    if calls.fault:
        return reader.refused({"id": name}, calls.line, calls.fault)
    if not calls.fields:
        count = "This call has" if calls.count == 1 else f"{calls.count} calls have"
        reason = f"{count} no recorded shapes. Profile at level 1 or above, with shapes."
        return reader.refused({"id": name}, calls.line, InputError("unsupported", reason))
    mean = round(calls.total_us / calls.timed, 6) if calls.timed else None
    fields = calls.fields | {"measured_us": mean, "calls": calls.count}
    return reader.entry(fields, calls.line, calls.notes)._replace(measured_on=Measured())
