"""Our own CSV: a column for each field, and a row for each case."""

from collections.abc import Iterator
from typing import Any

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.files.tables import Row, Table, column_key
from ascend_jit.regress.builder import Builder
from ascend_jit.regress.fields import INTEGERS, NUMBERS, Fields, field_named, likely_field
from ascend_jit.trial.case import Case

HEADERS = [("m", "n", "k"), ("id", "shape"), ("shape", "dtype"), ("id", "tiling")]
_LOOSELY_NAMED = ("id", "dtype", "op", "expect")  # whose other spellings may mean something else
_SURELY_MISSPELT = 0.82


def read(table: Table, builder: Builder) -> Iterator[Case]:
    columns = _columns(table, builder)
    for row in table:
        fields: Fields = {}
        faults = []
        for name, column in columns.items():
            try:
                fields[name] = _cell(row, name, column)
            except InputError as error:
                faults.append(error)
        if str(fields.get("b")).isdigit() and "batch" not in columns:  # as in B, M, N, K
            fields["batch"] = fields.pop("b")
        if row.fault and row.cells and table.keys[0] == "id":
            fields["id"] = row.cells[0]
        if faults:
            yield builder.refused(fields, row.line, faults[0])
        else:
            yield builder.case(fields, row.line)


def _cell(row: Row, name: str, column: str) -> Any:
    if name in INTEGERS:
        return row.integer(column)
    if name in NUMBERS:
        return row.number(column)
    return row.raw(column) if name == "id" else row.text(column)


def _is_other_spelling(column: str) -> bool:
    return column_key(field_named(column) or "") != column_key(column)


def _columns(table: Table, builder: Builder) -> dict[str, str]:
    """Each field's column. Others are the user's own, unless they look like a misspelt field."""
    place, ignored = builder.place(table.line), []
    columns: dict[str, str] = {}
    # A field's own name comes first, so that `id` wins over `name`.
    for column in sorted(filter(None, table.header), key=_is_other_spelling):
        name = field_named(column)
        likely = None if name else likely_field(column, _SURELY_MISSPELT)
        if likely not in (None, "id", "note", *map(field_named, table.header)):
            raise InputError(
                "bad-file",
                f"{place}: there is no field {shorten(column)}. Write {likely}, or give a column "
                "of your own a name less like it.",
            )
        is_taken = name in columns and name in _LOOSELY_NAMED and _is_other_spelling(column)
        if name is None or is_taken:
            ignored.append(column)
        elif name in columns:
            raise InputError(
                "bad-file", f"{place}: {columns[name]} and {column} both mean {name}. Keep one."
            )
        elif name != "note":
            columns[name] = column
    if ignored:
        builder.notes.append(f"Ignored the columns {shorten(', '.join(ignored), 300)}.")
    return columns
