"""Case files, recognised by their content."""

import re
from collections.abc import Iterator

from ascend_jit.base.errors import InputError
from ascend_jit.files.tables import MAX_BYTES, Table, read_table
from ascend_jit.files.text import open_text
from ascend_jit.regress.builder import Builder
from ascend_jit.regress.readers import catlass, msopst, own_table, profile, toml_suite, ttk
from ascend_jit.trial.case import Case

_HEAD_CHARACTERS = 2**16
_MAX_DOCUMENT_CHARACTERS = 2**26  # JSON and TOML are parsed whole
_JSON_START = re.compile(r'\s*(\[\s*[\[{]\s*["\'}]|\{|\[\s*\]\s*$)')
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_TOML_LINE = re.compile(r"^\s*(\[\[\s*\w+\s*\]\]|\[defaults\]|cases?\s*=\s*\[)", re.I | re.M)
_TABLES = {  # the first whose header fits
    "ops-test-kit cases": ttk,
    "CATLASS results": catlass,
    "CSV": own_table,
    "profile": profile,
}
_HEADERS = [*own_table.HEADERS, *profile.HEADERS, *ttk.HEADERS]


def read_cases(builder: Builder) -> tuple[str, Iterator[Case]]:
    """The kind of file at `builder.path`, and its cases."""
    text = open_text(builder.path, MAX_BYTES)
    head = text.read(_HEAD_CHARACTERS)
    text.seek(0)
    suffix = builder.path.lower().rpartition(".")[2]
    is_json, is_toml = _JSON_START.match(head), _TOML_LINE.search(head)
    # The name only decides whose message a damaged file gets.
    if is_json or is_toml or (suffix in ("json", "toml") and not _has_table(builder.path)):
        document = text.read(_MAX_DOCUMENT_CHARACTERS + 1)
        if len(document) > _MAX_DOCUMENT_CHARACTERS:
            raise InputError("bad-file", f"{builder.path} is over the limit of 64 MiB. Split it.")
        document = _FENCE.sub("", document.replace("\u00a0", " "))  # as pasted from a web page
        if not document.strip():
            raise InputError("bad-file", f"{builder.path} is empty. Export it again.")
        if is_json or (suffix == "json" and not is_toml):
            builder.is_foreign = True
            return "msopst cases", msopst.read(document, builder)
        return "TOML suite", toml_suite.read(document, builder)
    table = read_table(builder.path, _HEADERS, text=text)
    kind, reader = next(
        (kind, reader)
        for kind, reader in _TABLES.items()
        if any(all(name in table for name in header) for header in reader.HEADERS)
    )
    builder.is_foreign = reader is not own_table
    return kind, _with_omissions_noted(reader.read(table, builder), table, builder)


def _with_omissions_noted(cases: Iterator[Case], table: Table, builder: Builder) -> Iterator[Case]:
    yield from cases
    builder.notes += [f"Took line {line} as a row of totals." for line in table.total_lines[:10]]
    if lines := table.commented_lines:
        builder.notes.append(
            f"Took the rows that start with # as comments: {len(lines)}, from line {lines[0]}. "
            "If the # is part of an id, put quotes around it."
        )


def _has_table(path: str) -> bool:
    try:
        read_table(path, _HEADERS)
    except InputError:
        return False
    return True
