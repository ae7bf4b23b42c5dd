"""The cases of a run: read from its files, given unique ids, and narrowed by filters."""

import zlib
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ascend_jit.base.errors import InputError
from ascend_jit.casefiles.fields import Fields
from ascend_jit.casefiles.opening import CaseFile, open_cases
from ascend_jit.casefiles.reader import Reader
from ascend_jit.regress.builder import RUNNING, case_of
from ascend_jit.regress.case_list import CaseList
from ascend_jit.trial.case import Case


class Origin(NamedTuple):
    """One file, and what its reader had to say."""

    path: str
    kind: str
    cases: int
    notes: list[str]


class Selection(NamedTuple):
    only: Sequence[str] = ()  # ids, or patterns with * and ?
    exclude: Sequence[str] = ()
    tags: Sequence[str] = ()
    shard: tuple[int, int] = (1, 1)

    def matches(self, case: Case) -> bool:
        return (
            (not self.only or _is_among(case.id, self.only))
            and not _is_among(case.id, self.exclude)
            and (not self.tags or any(tag in self.tags for tag in case.tags))
        )

    def is_in_shard(self, case: Case) -> bool:
        """By the id alone, so that adding a case moves no other."""
        index, count = self.shard
        return count == 1 or zlib.crc32(ascii(case.id).encode()) % count == index - 1


def _is_among(name: str, patterns: Sequence[str]) -> bool:
    """Brackets are plain text, since ids such as `ffn[1]` are common."""
    return any(fnmatchcase(name, pattern.replace("[", "[[]")) for pattern in patterns)


def load(
    paths: Sequence[str], settings: Fields, defaults: Fields | None = None
) -> tuple[CaseList, list[Origin]]:
    """`settings` replace a case's own fields, and `defaults` fill in those that it leaves out."""
    files: list[tuple[Reader, CaseFile]] = []
    expected = 0
    for path in dict.fromkeys(paths):  # all are counted before any is read, which takes longer
        reader = Reader(path, RUNNING, defaults or {}, settings)
        files.append((reader, file := open_cases(reader)))
        _require_room(expected := expected + file.size)
    cases = CaseList()
    origins = []
    uses: Counter[str] = Counter()
    for reader, file in files:
        first = len(cases.ids)
        for case in map(case_of, file.entries):
            name = _printable(case.id)
            uses[name] += 1
            if uses[name] > 1:
                note, repeated = f"An earlier case has the id {name} too.", name
                while (name := f"{repeated}#{uses[repeated]}") in uses:
                    uses[repeated] += 1
                uses[name] += 1
                case = case._replace(notes=(*case.notes, note))
            cases.append(case if name == case.id else case._replace(id=name))
            _require_room(len(cases.ids))
        origins.append(Origin(reader.path, file.kind, len(cases.ids) - first, reader.notes))
    return cases, origins


def _require_room(count: int) -> None:
    if count > RUNNING.limit:
        raise InputError(
            "bad-file", f"The files are over the limit of {RUNNING.limit:,} cases. Split the run."
        )


def _printable(name: str) -> str:
    return name if name.isprintable() else "".join(c if c.isprintable() else " " for c in name)
