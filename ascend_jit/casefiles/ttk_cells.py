"""The cells of ops-test-kit's CSV, which are Python literals with a slot for each tensor."""

import ast
import re
import warnings
from typing import Any

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.files.tables import Row

_MAX_LITERAL = 2**14  # characters
_HUGE_NUMBER = re.compile(r"\b\d\w{1000}")  # a message could not print it
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\uff08\uff09\uff0c\u2212", "''\"\"(),-")


def literal(row: Row, column: str) -> Any:
    cell = row.text(column)
    if cell is None or re.fullmatch(r"[\w./\\-]+", cell):  # one name, typed without its quotes
        return cell
    try:
        if len(cell) > _MAX_LITERAL or _HUGE_NUMBER.search(cell):
            raise ValueError
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the backslashes of a Windows path
            return ast.literal_eval(cell.translate(_TYPOGRAPHY))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise InputError(
            "bad-cell", f"{column} is {shorten(cell)}, which is not a Python literal."
        ) from None


def slots(row: Row, column: str) -> list[Any]:
    value = literal(row, column)
    return [] if value is None else list(value) if isinstance(value, tuple | list) else [value]


def pairs(row: Row, column: str) -> list[Any]:
    """Slots that each hold numbers. Without its trailing comma, ((1, 2)) loses a level."""
    listed = slots(row, column)
    return [listed] if any(isinstance(each, int | float) for each in listed) else listed


def slot(listed: list[Any], index: int) -> Any:
    """One entry covers every tensor."""
    return listed[0] if len(listed) == 1 else listed[index] if index < len(listed) else None


def attributes_of(row: Row) -> dict[str, Any]:
    """Without those that a # turns off."""
    attributes = literal(row, "attributes") or {}
    if not isinstance(attributes, dict):
        raise InputError("bad-cell", f"attributes is {shorten(attributes)}; give a dict.")
    return {str(key): value for key, value in attributes.items() if not str(key).startswith("#")}
