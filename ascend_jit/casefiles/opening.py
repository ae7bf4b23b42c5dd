"""Opening a case file, whose kind is recognised by its content."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, TextIO

from ascend_jit.base.errors import InputError
from ascend_jit.casefiles import catlass, msopst, own_table, profile, records, toml_suite, ttk
from ascend_jit.casefiles.documents import load_json
from ascend_jit.casefiles.entry import Entry
from ascend_jit.casefiles.reader import Reader
from ascend_jit.files.tables import MAX_BYTES, Table, read_table
from ascend_jit.files.text import open_text

_HEAD_CHARACTERS = 2**16
_MAX_DOCUMENT_CHARACTERS = 2**26  # JSON and TOML are parsed whole
_JSON_START = re.compile(r'(?:\s*(?:```|//).*\n)*\s*(\[\s*[\[{]\s*["\'}]|\{|\[\s*\]\s*$)')
_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_TOML_LINE = re.compile(
    r"^[^\S\n]*(\[\[\s*\w+\s*\]\]|\[defaults\]|cases?\s*=\s*\[)", re.IGNORECASE | re.MULTILINE
)
_TABLES = {  # the first whose header fits
    "ops-test-kit cases": ttk,
    "CATLASS results": catlass,
    "CSV": own_table,
    "profile": profile,
}
_HEADERS = [*own_table.HEADERS, *profile.HEADERS, *ttk.HEADERS]


class CaseFile(NamedTuple):
    kind: str
    size: int  # how many cases it has, which is known before any is read
    entries: Iterator[Entry]  # the reader's notes are complete once these are used up


def open_cases(reader: Reader) -> CaseFile:
    """The file at `reader.path`. One with too many cases is refused here, before any is read."""
    text = open_text(reader.path, MAX_BYTES)
    head = text.read(_HEAD_CHARACTERS)
    suffix = reader.path.lower().rpartition(".")[2]
    is_json, is_toml = _JSON_START.match(head), _TOML_LINE.search(head)
    # The name only decides whose message a damaged file gets.
    if not (is_json or is_toml) and (suffix not in ("json", "toml") or _has_table(reader, text)):
        file = _table_file(reader, text)
    elif is_json or (suffix == "json" and not is_toml):
        file = _json_file(reader, _document(reader, text))
    else:
        file = CaseFile("TOML suite", *toml_suite.read(_document(reader, text), reader))
    return file._replace(entries=_with_unused_noted(file.entries, reader))


def _document(reader: Reader, text: TextIO) -> str:
    text.seek(0)
    document = text.read(_MAX_DOCUMENT_CHARACTERS + 1)
    if len(document) > _MAX_DOCUMENT_CHARACTERS:
        raise InputError("bad-file", f"{reader.path} is over the limit of 64 MiB. Split it.")
    document = _FENCE.sub("", document.replace("\u00a0", " "))  # as pasted from a web page
    if not document.strip():
        raise InputError("bad-file", f"{reader.path} is empty. Export it again.")
    return document


def _json_file(reader: Reader, document: str) -> CaseFile:
    items = records.unwrapped(load_json(document, reader))
    reader.require_room(len(items))
    if table := records.as_table(items, reader.path):
        entries = _with_omissions_noted(own_table.read(table, reader), table, reader)
        return CaseFile("JSON rows", len(items), entries)
    reader.is_foreign = True
    return CaseFile("msopst cases", *msopst.read(items, document, reader))


def _table_file(reader: Reader, text: TextIO) -> CaseFile:
    table = _table(reader, text)
    kind = next(
        (
            kind
            for kind, module in _TABLES.items()
            if any(all(name in table for name in header) for header in module.HEADERS)
        ),
        "CSV",
    )
    module, limit = _TABLES[kind], reader.purpose.limit
    reader.is_foreign = module is not own_table
    if module is profile:  # whose rows are tasks, of which equal ones make one case
        size = profile.distinct_calls(table, limit)
    else:
        size = sum(1 for _ in islice(table, limit + 1))
    reader.require_room(size)
    table = _table(reader, text)
    return CaseFile(kind, size, _with_omissions_noted(module.read(table, reader), table, reader))


def _table(reader: Reader, text: TextIO) -> Table:
    text.seek(0)
    try:
        return read_table(reader.path, _HEADERS, text=text)
    except InputError as error:
        text.seek(0)
        try:  # only now, since a title may be one such word too
            return read_table(reader.path, [("shape",), ("tiling",)], text=text)
        except InputError:
            raise error from None


def _has_table(reader: Reader, text: TextIO) -> bool:
    try:
        _table(reader, text)
    except InputError:
        return False
    return True


def _with_omissions_noted(
    entries: Iterator[Entry], table: Table, reader: Reader
) -> Iterator[Entry]:
    has_cases = False
    for entry in entries:
        has_cases = True
        yield entry
    if has_cases and reader.is_foreign and (unread := table.unread()):
        reader.notes.insert(0, own_table.ignoring(unread))
    reader.notes += [f"Took line {line} as a row of totals." for line in table.total_lines[:10]]
    if lines := table.commented_lines:
        reader.notes.append(
            f"Took the rows that start with # as comments: {len(lines)}, from line {lines[0]}. "
            "If the # is part of an id, put quotes around it."
        )


def _with_unused_noted(entries: Iterator[Entry], reader: Reader) -> Iterator[Entry]:
    yield from entries
    reader.note_unused()
