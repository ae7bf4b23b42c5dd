"""Our own CSV: a column for each field, and a row for each case."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.casefiles.entry import Entry, find_operator
from ascend_jit.casefiles.fields import (
    CALL_FIELDS,
    DESCRIPTION,
    INTEGERS,
    MODEL_FIELDS,
    NUMBERS,
    TILING_FIELDS,
    TIMES,
    Fields,
    field_named,
    likely_field,
)
from ascend_jit.casefiles.groups import group_of
from ascend_jit.casefiles.own_code import cxx_parts, is_project, is_python
from ascend_jit.casefiles.reader import Reader
from ascend_jit.casefiles.sizes import is_spelled_number, plain_number
from ascend_jit.files.paths import find_file
from ascend_jit.files.tables import Row, Table, column_key
from ascend_jit.files.text import read_bytes

HEADERS = [("m", "n", "k"), ("id", "shape"), ("shape", "dtype"), ("id", "tiling")]
# Fields whose other spellings may mean something else, beside the field's own.
_LOOSELY_NAMED = ("id", "dtype", "op", "expect", "note", *TIMES)
# If one of these is misspelt, the product stays the same.
_HARMLESS = ("id", "note", *TIMES, *MODEL_FIELDS, *CALL_FIELDS)
_ARITHMETIC = ("sizes", "scalars", "workspace")  # a cell is a number, or is written in sizes
_SURELY_MISSPELT = 0.82
_SHOW_A_TILING = {*TILING_FIELDS, "template"} - {"usedCoreNum", "isBias"}
# Tables of times often hold labels under these names. Such a column is a field if a cell fits it.
_FITS: dict[str, Callable[[str], object]] = {
    "op": find_operator,
    "dtype": re.compile(r"(int|fp|bf|float|^[fisu])\d|half|float|double", re.IGNORECASE).search,
    "shape": re.compile(r"\d\D+\d+\D+\d").search,
    "tiling": re.compile(r"\.[a-z]+$", re.IGNORECASE).search,
}
# Beside the extents, these may be a user's own too. One that another needs comes before it.
_MAY_BE_OWN = (
    *("shape", "dtype", "b_dtype", "op", "ranks", "tiling", "cores", "split_k", "hf32"),
    *("enabled", "suspect"),
)
_PLAIN_WORDS = ("format", "formats", "trans", "transpose", "transposed", "core", "scores")


def read(table: Table, reader: Reader) -> Iterator[Entry]:
    # A command's own output also holds its results, which describe no case.
    is_json = not table.line  # it has no line with a header
    is_output = "status" in table and (is_json or "outside_calibration" in table)
    columns = _columns(table, reader, is_output)
    has_tiling_columns = not _SHOW_A_TILING.isdisjoint(columns)
    may_be_own = [] if reader.purpose.runs or is_output else _MAY_BE_OWN
    doubtful = {
        name: columns[name]
        for name in may_be_own
        if name in columns and (name != "dtype" or _is_type(columns[name]))
    }
    for row in table:
        fields: Fields = {}
        faults, notes = [], []
        for name, column in columns.items():
            try:
                fields[name] = row.text(column) if name in doubtful else _cell(row, name, column)
            except InputError as error:
                if name in TIMES and reader.purpose.runs:  # the case can run without its time
                    notes.append(f"Left out a time. {error.message}")
                else:
                    faults.append(error)
        if row.fault and row.cells and field_named(table.header[0]) == "id":
            fields["id"] = row.cells[0]
        if faults:
            yield reader.refused(fields, row.line, faults[0])
            continue
        if fields.get("isBias") and not (fields.get("bias") or fields.get("bias_dtype")):
            fields["bias"] = fields["isBias"]
        if is_output and _has_no_case(row):
            fields["skip"] = row.text("message") or row.text("notes") or "true"
        if is_output and row.text("tensors"):
            fields = {"id": fields.get("id"), "skip": "Only its own suite describes its tensors."}
        entry = reader.entry(fields, row.line, notes)
        if entry.error and doubtful:
            entry = _without_labels(fields, row.line, doubtful, reader) or entry
        yield entry._replace(has_tiling_columns=has_tiling_columns)


def _has_no_case(row: Row) -> bool:
    """Whether a command skipped the row of its output, or could not read it and wrote no type."""
    is_refused = row.raw("status") == "error" or row.text("code")
    return row.raw("status") == "skip" or bool(is_refused and not row.text("dtype"))


def _without_labels(
    fields: Fields, line: int, doubtful: dict[str, str], reader: Reader
) -> Entry | None:
    """The row without those doubtful cells that spoil it; None if its fault lies elsewhere."""
    kept = {name: value for name, value in fields.items() if name not in doubtful}
    entry, notes = reader.entry(kept, line), []
    for name, column in doubtful.items():
        trial = reader.entry(kept | {name: fields[name]}, line)
        if trial.error and not entry.error:
            notes.append(f"Left out the cell of {shorten(column)}. {trial.reason}")
        else:
            entry, kept[name] = trial, fields[name]
    return None if entry.error else entry._replace(notes=(*entry.notes, *notes))


def ignoring(columns: Iterable[str]) -> str:
    return f"Ignored the columns {_listed(columns)}."


def _listed(columns: Iterable[str]) -> str:
    return ", ".join(map(shorten, columns))


def _cell(row: Row, name: str, column: str) -> Any:
    if name in INTEGERS:
        return row.integer(column)
    if name in NUMBERS:
        return row.number(column)
    if group_of(name) in _ARITHMETIC:
        cell = row.text(column)
        if row.table.mark(column) is None and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", cell or ""):
            message = f"{row.place}: {column} is {cell}. Write it with no thousands, or as {cell}0."
            raise InputError("bad-cell", message)
        return plain_number(row.number(column) or 0.0) if is_spelled_number(cell or "") else cell
    if group_of(name) != name:  # an attribute's text may well be "none"
        return row.raw(column) or None
    return row.raw(column) if name == "id" else row.text(column)


def _is_other_spelling(column: str) -> bool:
    name = field_named(column)
    return name == "operator" or column_key(name or "") != column_key(column)


def _is_type(column: str) -> bool:
    return column_key(column) == "type"


def _columns(table: Table, reader: Reader, is_output: bool) -> dict[str, str]:
    """The column of each field that the command uses. Every other is reported or refused."""
    place = f"{table.path}:{table.line}"
    used = reader.purpose.fields - {"note"} if reader.purpose.runs else reader.purpose.fields
    if is_output:
        used = used - {"aicore_us"}  # that time is a prediction there
    elif not reader.purpose.runs:
        used = used - {"version"}  # in a table of times, it is more likely the toolkit's
    ignored = [name for name in table.unread() if name not in table.header]  # those without names
    unused = []
    columns: dict[str, str] = {}
    # A field's own name comes first, so that `id` wins over `name`.
    for column in sorted(
        filter(None, table.header), key=lambda c: (_is_other_spelling(c), _is_type(c))
    ):
        name = _meaning(column, table, reader)
        may_differ = name in _LOOSELY_NAMED or not reader.purpose.runs
        if name is None or (name in columns and may_differ and _is_other_spelling(column)):
            ignored.append(column)
        elif group_of(name) not in used and name != "operator":
            unused.append(column)
        elif name in columns:
            raise InputError(
                "bad-file", f"{place}: {columns[name]} and {column} both mean {name}. Keep one."
            )
        else:
            columns[name] = column
    if ignored:
        reader.notes.append(ignoring(ignored))
    if unused:
        reader.notes.append(
            f"{reader.purpose.command} has no use for the columns {_listed(unused)}."
        )
    if not is_output:
        _check_spelling(ignored, table, reader)
    return columns


def _meaning(column: str, table: Table, reader: Reader) -> str | None:
    name = field_named(column)
    if name == "operator" and not _has_projects(column, table, reader):
        name = "op"
    if name and group_of(name) in CALL_FIELDS:
        return name if group_of(name) in _call_fields(table, reader) else None
    if name == "b" and "batch" not in map(field_named, table.header):  # as in B, M, N, K
        cells = table.sample(column)
        if cells and all(re.fullmatch(r"\d[\d.,]*", cell) for cell in cells):
            return "batch"
    may_be_label = name in _FITS and (name != "dtype" or _is_type(column))
    if name and may_be_label and not reader.purpose.runs and "m" in table:
        cells = table.sample(column)
        if cells and not any(map(_FITS[name], cells)):
            return None
    if name == "split_k" and not reader.purpose.runs:
        numbers = set(filter(str.isdecimal, table.sample(column)))
        if numbers - {"0", "1"}:
            return None  # a number of shares, where ours is a yes or a no
    return name


def _has_projects(column: str, table: Table, reader: Reader) -> bool:
    return any(is_project(cell, Path(reader.path).parent) for cell in table.sample(column))


def _call_fields(table: Table, reader: Reader) -> set[str]:
    """Those that the table's code could use. Any other column, such as `include`, is the user's."""
    columns = {field_named(column): column for column in table.header}
    kernels = table.sample(columns["kernel"]) if "kernel" in columns else set()
    has_operator = "operator" in columns and _has_projects(columns["operator"], table, reader)
    if reader.settings.keys() & {"kernel", "operator"}:
        kernels = {reader.settings["kernel"]} if "kernel" in reader.settings else set()
        has_operator = "operator" in reader.settings
    fields = {"sizes", "scalars"} if kernels else set()
    if any(_takes_workspace(kernel, Path(reader.path).parent) for kernel in kernels):
        fields.add("workspace")
    if has_operator or any(map(cxx_parts, kernels)):
        fields |= {"defines", "include", "auto_sync"}
    return fields | {"sizes", "attributes"} if has_operator else fields


def _takes_workspace(kernel: str, folder: Path) -> bool:
    """Older tables of Python kernels have a column of that name for their own use."""
    with suppress(OSError, InputError):
        source = find_file(kernel.rpartition(":")[0].removesuffix(":"), folder)
        names_it = re.search(rb"(?i)workspace|\*\*\w+\)", read_bytes(source, 2**22))
        return not is_python(kernel) or bool(names_it)
    return True


def _check_spelling(ignored: list[str], table: Table, reader: Reader) -> None:
    """Refuse a column that looks like a field which decides the result, and query the others."""
    present = set(map(field_named, table.header))
    if present & {"op", "operator"}:
        present |= {"op", "operator"}
    for column in ignored:
        likely = None if field_named(column) else likely_field(column, _SURELY_MISSPELT)
        if likely is None or likely in present or likely not in reader.purpose.fields:
            continue
        if likely in CALL_FIELDS and likely not in _call_fields(table, reader):
            continue
        if reader.purpose.runs:
            is_grave = likely not in _HARMLESS
        else:
            is_grave = likely in (*DESCRIPTION, "cores") and column_key(column) not in _PLAIN_WORDS
        if is_grave and reader.purpose.refuses_misspelt:
            raise InputError(
                "bad-file",
                f"{table.path}:{table.line}: there is no field {shorten(column)}. Write {likely}, "
                "or give a column of your own a name less like it.",
            )
        reader.notes.append(f"If {shorten(column)} means the field {likely}, write that.")
