"""Rows in JSON, as the commands' own reports and results.jsonl hold them."""

import json
from typing import Any

from ascend_jit.casefiles.fields import CALL_FIELDS
from ascend_jit.files.tables import Table, format_rows

_MAX_COLUMNS = 1000


def unwrapped(items: list[Any]) -> list[Any]:
    """The rows, where a report holds them under a key."""
    if len(items) == 1 and isinstance(items[0], dict) and "version" in items[0]:
        for key in ("results", "cases"):
            if isinstance(rows := items[0].get(key), list):
                return rows
    return items


def as_table(items: list[Any], path: str) -> Table | None:
    """The objects as a table, whose lines count them; None unless they describe products."""
    if not all(isinstance(item, dict) for item in items):
        return None
    header = list(dict.fromkeys(key for item in items for key in item))
    keys = set(map(str.lower, header))
    if not keys & {"m", "shape"} or "input_desc" in keys or len(header) > _MAX_COLUMNS:
        return None
    lines = (
        format_rows([[_cell(key, item.get(key)) for key in header]]).rstrip() for item in items
    )
    return Table(path, 0, header, ",", {}, enumerate(lines, 1))


def _cell(key: str, value: Any) -> str:
    if key in CALL_FIELDS and isinstance(value, list | dict):
        return json.dumps(value)
    parts = value if isinstance(value, list) else [] if value is None else [value]
    return " ".join(map(str, parts)).replace("\n", " ").replace("\r", " ")
