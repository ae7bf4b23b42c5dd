"""The rows that a sweep has finished, kept as they come, so that a killed sweep can resume.

The file is the sweep's table with one more column. In a problem's last row, that holds a digest of
what was asked and one of the problem's rows. Rows that are torn, edited or out of date fail to
match, and are tuned again.
"""

import csv
import hashlib
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from ascend_jit import __version__
from ascend_jit.base.diagnoses import current_policy
from ascend_jit.base.errors import InputError
from ascend_jit.files.tables import MAX_BYTES, format_rows
from ascend_jit.files.text import read_bytes, write_bytes
from ascend_jit.tuning.sweep import COLUMNS, Record, SweepItem, cells_of, record_from


class Journal:
    def __init__(
        self, path: Path, items: Sequence[SweepItem], verify: bool, request: dict[str, Any]
    ) -> None:
        self.path, self._items = path, items
        self.had_rows = False  # of any request, when this run began
        policy = current_policy()
        calibration = _digest(request["calibration"].to_dict())
        shared = __version__, verify, policy.strict, sorted(policy.ignored)
        self._keys = [
            _digest((shared, item.problem, {**request, **item.request, "calibration": calibration}))
            for item in items
        ]

    def resume(self) -> dict[int, list[Record]]:
        """The records of each position that an earlier run finished.

        The file loses its damaged rows. Those of other requests stay, as this one may be mistyped.
        """
        earlier = dict(self._sealed_rows()) if self.path.exists() else {}
        text = io.StringIO()
        csv.writer(text).writerows(chain([(*COLUMNS, "checkpoint")], *earlier.values()))
        write_bytes(self.path, text.getvalue().encode())
        self.had_rows = bool(earlier)
        return {
            position: [record_from(item, cells[:-1]) for cells in earlier[key]]
            for position, (item, key) in enumerate(zip(self._items, self._keys, strict=True))
            if key in earlier and not item.skip
        }

    def add(self, position: int, records: list[Record]) -> None:
        with self._writing(), self.path.open("ab") as stream:
            stream.write(self._text(position, records))

    def remove(self) -> None:
        with self._writing():
            self.path.unlink(missing_ok=True)

    def _text(self, position: int, records: list[Record]) -> bytes:
        rows = [[*cells_of(record), ""] for record in records]
        if records[0]["status"] == "pass":  # a fault may be the host's, so it gets another try
            written = format_rows(row[1:-1] for row in rows)
            as_read = csv.reader(io.StringIO(written, newline=""))
            rows[-1][-1] = _seal(self._keys[position], list(as_read))
        return format_rows(rows).encode(errors="replace")

    def _sealed_rows(self) -> Iterator[tuple[str, list[list[str]]]]:
        text = read_bytes(self.path, MAX_BYTES).decode(errors="replace")
        rows: list[list[str]] = []  # of one problem
        with suppress(csv.Error):
            for row in csv.reader(io.StringIO(text, newline="")):
                if len(row) != len(COLUMNS) + 1:
                    continue
                if row[COLUMNS.index("rank")] == "1":
                    rows = []
                rows.append(row)
                key = row[-1].partition("-")[0]
                if key and row[-1] == _seal(key, [cells[1:-1] for cells in rows]):
                    yield key, list(rows)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                "unwritable-file",
                f"Cannot write {self.path}: {error.strerror}. Make room, and run the command "
                "again: it keeps the finished rows.",
            ) from None


def _seal(key: str, rows: list[list[str]]) -> str:
    """The rows come without their id, so that renaming or moving a row does not tune it again."""
    return f"{key}-{_digest(rows)}"


def _digest(value: Any) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
