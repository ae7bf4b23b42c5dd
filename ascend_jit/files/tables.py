"""Users' tables, as people and spreadsheets really save them.

    table = read_table(path, needs=[("m", "n", "k")], aliases={"data type": "dtype"})
    for row in table:  # a fault is raised by the row that has it, so the loop can go on
        m, dtype, time = row.integer("m"), row.text("dtype"), row.number("Duration(us)")

Column names match whatever their letter case, spacing and punctuation.
"""

import csv
import functools
import io
import os
import re
import unicodedata
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO, TypeVar

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.files.cells import decimal_mark, is_nothing, to_flag, to_float, to_int
from ascend_jit.files.text import open_text, write_bytes

MAX_BYTES = 2**30
MAX_LINE = 2**20  # characters
MAX_TITLE_LINES = 200
_MAX_CELL_LINES = 50
_SAMPLED_ROWS = 1000  # that are searched for a column's decimal mark
_SEPARATORS = ",;\t|\uff0c\uff1b"
_COMMENT = re.compile(r"\s*#(?!\d|N/A)")  # "#12" is more likely an id
_RULE = re.compile(r"[-+=:| ]*|```\w*")  # as in and around a Markdown table
_TOTALS = ("total", "totals", "grandtotal", "subtotal", "合计", "总计", "小计", "汇总")
_NUMERIC = re.compile(r"[-+.,\d\seE%]*")
_DEBRIS = re.compile(r"\x1b\[[0-9;]*m|[\x00\ufeff\u200b]")  # colour codes and invisible marks
_GUARDED_STARTS = ("=", "+", "-", "@", "\t", "\r", "#")  # of a formula, or of a comment

_Value = TypeVar("_Value")


@functools.lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """A column's name without its letter case, spacing and punctuation."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("\u03bc", "u")
    return "".join(filter(str.isalnum, plain))


class Row(NamedTuple):
    """One row. A getter gives None where the column is absent, or the cell is empty or N/A."""

    table: "Table"
    line: int
    cells: list[str]  # as split, so there may be fewer than the header has
    fault: str = ""  # why the cells cannot be trusted

    @property
    def place(self) -> str:
        return f"{self.table.path}:{self.line}"

    def raw(self, column: str) -> str:
        """The cell without its padding, even if it says N/A."""
        if self.fault:
            raise InputError("bad-row", f"{self.place}: {self.fault}")
        index = self.table.index(column)
        return "" if index is None or index >= len(self.cells) else _unwrapped(self.cells[index])

    def text(self, column: str) -> str | None:
        cell = self.raw(column)
        return None if is_nothing(cell) else cell

    def integer(self, column: str) -> int | None:
        return self._parsed(column, lambda cell: to_int(cell, column, self.table.mark(column)))

    def number(self, column: str) -> float | None:
        # Failing other evidence, 14.500 has decimals, and so has 14,500 between semicolons.
        usual = "," if self.table.separator == ";" and "," in self.raw(column) else None
        return self._parsed(
            column, lambda cell: to_float(cell, column, self.table.mark(column) or usual)
        )

    def flag(self, column: str) -> bool | None:
        return self._parsed(column, lambda cell: to_flag(cell, column))

    def _parsed(self, column: str, parse: Callable[[str], _Value]) -> _Value | None:
        cell = self.text(column)
        try:
            return None if cell is None else parse(cell)
        except InputError as error:
            error.locate(self.place)
            raise


class Table:
    """A header, and the rows under it, which can be iterated once."""

    def __init__(
        self,
        path: str,
        line: int,
        header: list[str],
        separator: str,
        aliases: Mapping[str, str],
        lines: Iterator[tuple[int, str]],
    ) -> None:
        self.path, self.line, self.separator = path, line, separator
        self.header = [_unwrapped(name) for name in header]
        self.keys = _keys(self.header, aliases)
        self._indices = {key: index for index, key in enumerate(self.keys)}
        self._repeated = {key for index, key in enumerate(self.keys) if self._indices[key] != index}
        self._asked: set[str] = set()
        self._marks: dict[str, str | None] = {}
        self.total_lines: list[int] = []  # of the rows of totals, which are left out
        self.commented_lines: list[int] = []  # of the comments that look like rows
        self._rest = self._rows(lines)
        self._sample = list(islice(self._rest, _SAMPLED_ROWS))

    def __iter__(self) -> Iterator[Row]:
        return chain(self._sample, self._rest)

    def __contains__(self, column: str) -> bool:
        return column_key(column) in self._indices

    def index(self, column: str) -> int | None:
        key = column_key(column)
        self._asked.add(key)
        if key in self._repeated:
            raise InputError(
                "bad-file", f"{self.path}:{self.line}: two columns mean {column}. Keep one."
            )
        return self._indices.get(key)

    def sample(self, column: str) -> set[str]:
        """The column's cells in the first rows, without the empty ones."""
        cells = {row.raw(column) for row in self._sample if not row.fault}
        return {cell for cell in cells if not is_nothing(cell)}

    def unread(self) -> list[str]:
        """The columns that nobody has asked for, by name, or by number if they have only cells."""
        return [
            name or f"number {index + 1}"
            for index, (name, key) in enumerate(zip(self.header, self.keys, strict=True))
            if not key or key not in self._asked
            if name or any("".join(row.cells[index : index + 1]).strip() for row in self._sample)
        ]

    def mark(self, column: str) -> str | None:
        """The column's decimal mark, if its numbers or the separator give that away."""
        if column not in self._marks:
            usual = "." if self.separator == "," else None
            self._marks[column] = decimal_mark(sorted(self.sample(column))) or usual
        return self._marks[column]

    def _rows(self, lines: Iterator[tuple[int, str]]) -> Iterator[Row]:
        ahead: deque[tuple[int, str]] = deque()
        width, first_keys = len(self.header), _keys(self.header[:3], {})
        while entry := ahead.popleft() if ahead else next(lines, None):
            number, line = entry
            if _COMMENT.match(line) or _RULE.fullmatch(line):
                if _COMMENT.match(line) and line.count(self.separator) >= max(width - 1, 1):
                    self.commented_lines.append(number)
                continue
            cells = _split(line, self.separator)
            if cells is None:  # a cell of several lines, or else a stray quote
                ahead.extend(islice(lines, _MAX_CELL_LINES - len(ahead)))
                cells = self._continued(line, ahead)
            if cells is None:
                yield Row(self, number, [], "a quote is never closed. Close it, or remove it.")
            elif "".join(cells[width:]).strip():
                fault = (
                    f"the row has {len(cells)} cells and the header {width}. Put quotes around a "
                    f"cell that holds {self.separator!r}."
                )
                yield Row(self, number, cells, fault)
            elif column_key(cells[0]) in _TOTALS and all(map(_NUMERIC.fullmatch, cells[1:])):
                self.total_lines.append(number)
            elif any(map(str.strip, cells)) and not (  # joined files repeat their header
                len(cells) >= width and all(map(_is_named, cells, first_keys))
            ):
                yield Row(self, number, cells)

    def _continued(self, text: str, ahead: deque[tuple[int, str]]) -> list[str] | None:
        for count, (_, line) in enumerate(ahead, 1):
            text += "\n" + line
            if text.count('"') % 2 == 0:
                cells = _split(text, self.separator, is_strict=True)
                if cells is not None:
                    for _ in range(count):
                        ahead.popleft()
                return cells
        return None


def read_table(
    path: str | os.PathLike[str],
    needs: Sequence[Sequence[str]],
    aliases: Mapping[str, str] | None = None,
    text: TextIO | None = None,
) -> Table:
    """The table under the first line that has every column of one of the sets in `needs`.

    `aliases` maps other spellings to the names that the caller uses. `text` is the file, if the
    caller has already opened it.
    """
    renames = {column_key(old): column_key(new) for old, new in (aliases or {}).items()}
    lines = _lines(str(path), text or open_text(path, MAX_BYTES))
    separators, closest, number = _SEPARATORS, (0, ""), 0
    for number, line in islice(lines, MAX_TITLE_LINES):
        if stated := re.match(r'"?sep=(.)', line, re.IGNORECASE):
            separators = stated[1] + _SEPARATORS
            continue
        for separator in separators:
            header = _split(line, separator) or []
            keys = set(_keys(header, renames))
            for columns in needs:
                missing = [name for name in columns if column_key(name) not in keys]
                if not missing:
                    return Table(str(path), number, header, separator, renames, lines)
                if len(columns) - len(missing) > closest[0]:
                    lack = f" Line {number} lacks {', '.join(missing)}: {shorten(line)}."
                    closest = len(columns) - len(missing), lack
    wanted = "; or ".join(", ".join(columns) for columns in needs)
    if not number:
        raise InputError("bad-file", f"{path} is empty, so it has no header. Export it again.")
    raise InputError("bad-file", f"{path} has no header with the columns {wanted}.{closest[1]}")


def format_rows(rows: Iterable[Sequence[Any]]) -> str:
    """CSV in which no text can run as a spreadsheet's formula. `read_table` undoes the guard."""
    out = io.StringIO()
    csv.writer(out).writerows([_guarded(cell) for cell in row] for row in rows)
    return out.getvalue()


def write_table(
    path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    text = format_rows(chain([header], rows))
    # Excel takes UTF-8 for the local encoding unless it is marked.
    write_bytes(path, text.encode("utf-8" if text.isascii() else "utf-8-sig", errors="replace"))


def _guarded(cell: Any) -> Any:
    return "'" + cell if isinstance(cell, str) and cell.startswith(_GUARDED_STARTS) else cell


def _unwrapped(cell: str) -> str:
    """Without padding, and without the marks that make a spreadsheet keep a cell as text."""
    cell = (cell if cell.isprintable() else _DEBRIS.sub("", cell)).strip()
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1]
    is_guarded = cell.startswith("'") and not cell.endswith("'")
    return cell[1:] if is_guarded else cell


def _keys(header: list[str], renames: Mapping[str, str]) -> list[str]:
    return [renames.get(key, key) for key in map(column_key, header)]


def _is_named(cell: str, key: str) -> bool:
    return column_key(cell) == key


def _lines(path: str, text: TextIO) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise InputError(
                "bad-file", f"{path}:{number}: a table's line has at most {MAX_LINE} characters."
            )
        if line := line.rstrip("\n\x00\x1a"):
            yield number, line


def _split(text: str, separator: str, is_strict: bool = False) -> list[str] | None:
    """The cells, or None if a quote stays open."""
    if '"' not in text:
        return text.split(separator)
    # Only an open quote makes the reader take a second line.
    reader = csv.reader([text, ""], delimiter=separator, skipinitialspace=True, strict=is_strict)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    return cells if reader.line_num == 1 else None
