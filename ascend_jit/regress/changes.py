"""What differs from an earlier run."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from ascend_jit.base.errors import InputError
from ascend_jit.regress.results import Result
from ascend_jit.regress.store import RESULTS, read_results

KINDS = {
    "new_failures": "New failures",
    "changed_hashes": "Changed outputs",
    "slower": "Slower predicted times",
    "fixed": "Fixed",
    "missing": "No longer run",
}
_BAD = ("fail", "error")


class _Earlier(NamedTuple):
    status: str
    hash: Any
    predicted_us: Any
    definition: Any
    profile: Any


class Changes:
    """Takes each of this run's results, and sorts it by how it differs."""

    def __init__(self, earlier: Path, slower_by: float) -> None:
        self.path = earlier / RESULTS if os.path.isdir(earlier) else earlier
        self._slower_by = slower_by
        self._earlier = {
            result["id"]: _Earlier(*map(result.get, _Earlier._fields))  # type: ignore[arg-type]
            for result in read_results(self.path)
        }
        if not self._earlier:
            raise InputError(
                "bad-file", f"{self.path} holds no results. Give an earlier run's --out folder."
            )
        self.found: dict[str, list[dict[str, str]]] = {kind: [] for kind in KINDS}

    def add(self, result: Result) -> None:
        before, status = self._earlier.pop(result["id"], None), result["status"]

        def note(kind: str, change: str) -> None:
            if before and before.definition != result.get("definition"):
                change += "; its definition changed"
            self.found[kind].append({"id": result["id"], "change": change})

        if status in _BAD and (before is None or before.status not in _BAD):
            note("new_failures", f"{before.status if before else 'absent'} to {status}")
        if before is None:
            return
        if status == "pass" and before.status in _BAD:
            note("fixed", f"{before.status} to pass")
        if before.hash and result.get("hash") and before.hash != result["hash"]:
            note("changed_hashes", f"{before.hash} to {result['hash']}")
        was, now = before.predicted_us, result.get("predicted_us")
        if isinstance(before.profile, dict) and "profile" in result:  # of the kernel itself
            was, now = before.profile.get("total_us"), result["profile"]["total_us"]
        if isinstance(was, int | float) and was > 0 and now and now > was * (1 + self._slower_by):
            note("slower", f"{was:.4g} to {now:.4g} us, {now / was - 1:+.1%}")

    def close(self, known: set[str]) -> None:
        """`known` holds the suite's ids, so that a filter makes nothing count as missing."""
        gone = [name for name in self._earlier if name not in known]
        self.found["missing"] = [{"id": name, "change": "not in the suite"} for name in gone]
