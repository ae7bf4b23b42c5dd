"""A run's cases, held compressed. As objects they take over 1 KB each, and here a few bytes."""

import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from itertools import chain, compress

from ascend_jit.trial.case import Case

_BLOCK = 256  # cases


class CaseList:
    """Cases in order, which can be iterated any number of times."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._latest: list[Case] = []
        self._is_kept = bytearray()
        self.ids: list[str] = []  # of all that were appended

    def append(self, case: Case) -> None:
        self._latest.append(case)
        self._is_kept.append(True)
        self.ids.append(case.id)
        if len(self._latest) == _BLOCK:
            self._blocks.append(zlib.compress(pickle.dumps(self._latest), 1))
            self._latest = []

    def where(self, is_wanted: Callable[[Case], object]) -> "CaseList":
        """Some of the cases. The two lists share their storage, so neither may grow afterwards."""
        part, cases = copy(self), zip(self._is_kept, self._all(), strict=True)
        part._is_kept = bytearray(is_kept and bool(is_wanted(case)) for is_kept, case in cases)
        return part

    def __len__(self) -> int:
        return self._is_kept.count(True)

    def __iter__(self) -> Iterator[Case]:
        return compress(self._all(), self._is_kept)

    def _all(self) -> Iterable[Case]:
        blocks = (pickle.loads(zlib.decompress(block)) for block in self._blocks)
        return chain(chain.from_iterable(blocks), self._latest)
