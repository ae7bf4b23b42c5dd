"""The cases of a run: read from its files, given unique ids, and narrowed by filters."""

import zlib
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ascend_jit.base.errors import InputError
from ascend_jit.regress.builder import Builder
from ascend_jit.regress.case_list import CaseList
from ascend_jit.regress.fields import Fields
from ascend_jit.regress.readers import read_cases
from ascend_jit.regress.results import MAX_CASES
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


def load(paths: Sequence[str], settings: Fields) -> tuple[CaseList, list[Origin]]:
    cases = CaseList()
    origins = []
    uses: Counter[str] = Counter()
    for path in dict.fromkeys(paths):
        builder, first = Builder(path, settings), len(cases)
        kind, read = read_cases(builder)
        for case in read:
            name = _printable(case.id)
            uses[name] += 1
            if uses[name] > 1:
                note, repeated = f"An earlier case has the id {name} too.", name
                while (name := f"{repeated}#{uses[repeated]}") in uses:
                    uses[repeated] += 1
                uses[name] += 1
                case = case._replace(notes=(*case.notes, note))
            cases.append(case if name == case.id else case._replace(id=name))
            if len(uses) > MAX_CASES:
                raise InputError("bad-file", f"A run takes up to {MAX_CASES:,} cases. Split it.")
        origins.append(Origin(path, kind, len(cases) - first, builder.notes))
    return cases, origins


def _printable(name: str) -> str:
    return name if name.isprintable() else "".join(c if c.isprintable() else " " for c in name)
