"""`regress --profile`: the timelines of a case's launches, as part of its result."""

import hashlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ascend_jit.files.text import write_bytes
from ascend_jit.regress.results import Result

if TYPE_CHECKING:
    from ascend_jit.timing import Profile

_KEPT_LAUNCHES = 4
_TRACE = "trace"  # its text, on their way from a worker that may share no disk


class Wanted(NamedTuple):
    """What a run is to say of each case's time, beyond the closed form."""

    profiles: bool = False
    traces: Path | None = None

    def is_in(self, result: Result) -> bool:
        """Whether an earlier run's result has all that."""
        if not self.profiles or "hash" not in result:  # nothing ran to its end
            return True
        has_trace = not self.traces or self._path_of(result).is_file()
        return "profile" in result and (has_trace or not result["profile"]["launches"])

    def saved(self, result: Result) -> Result:
        """Move a result's trace to its file."""
        if self.traces and (trace := result.get("profile", {}).pop(_TRACE, None)):
            write_bytes(self._path_of(result), trace.encode())
            result["profile"][_TRACE] = str(self._path_of(result))
        return result

    def _path_of(self, result: Result) -> Path:
        """An id that is no plain name gets a digest too, so that two never share a file."""
        assert self.traces is not None
        name = re.sub(r"[^a-z0-9_-]+", "_", result["id"].lower())[:80]
        if name != result["id"]:
            name += "." + hashlib.sha256(ascii(result["id"]).encode()).hexdigest()[:8]
        return self.traces / f"{name}.json"


NOTHING_MORE = Wanted()


@contextmanager
def profiled(
    wanted: Wanted, outcome: Result, stage: str = "Emulating"
) -> Iterator[Callable[[int], None]]:
    """As a stage of a trial. It leaves out the checking, whose reference may launch kernels too."""
    if not wanted.profiles or stage != "Emulating":
        yield lambda _: None
        return
    from ascend_jit.timing import profile

    with profile() as seen:
        yield lambda _: None
    outcome["profile"] = described(seen)
    if wanted.traces and seen.calls:
        from ascend_jit.timing.trace import trace_of

        outcome["profile"][_TRACE] = trace_of(seen.longest).decode()


def described(seen: "Profile") -> Result:
    """The sum of its launches, and the longest few."""
    longest = sorted(seen.calls, key=lambda call: -call.total_us)[:_KEPT_LAUNCHES]
    keys = "kernel", "total_us", "error", "bottleneck", "figures", "stalls", "notes"
    launches = [
        {key: whole[key] for key in keys} | {"report": str(call)}
        for call, whole in zip(longest, (call.to_dict() for call in longest), strict=True)
    ]
    return {"total_us": round(seen.total_us, 3), "count": len(seen.calls), "launches": launches}


def profile_text(profile: Result) -> str:
    """What `described` gives, in words."""
    lines = [launch["report"] for launch in profile["launches"]]
    if profile["count"] != 1:
        lines.insert(
            0, f"{profile['count']} launches, predicted {profile['total_us']:,.1f} us in all"
        )
    return "\n".join(lines + [f"  Wrote {profile.get(_TRACE)}"] * (_TRACE in profile))
