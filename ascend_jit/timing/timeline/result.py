"""`Timeline`: a launch's predicted time, what each pipe did, and what it waited for."""

import itertools
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import as_int
from ascend_jit.base.source_lines import line_at
from ascend_jit.files.text import write_bytes
from ascend_jit.timing.result import Estimate
from ascend_jit.timing.timeline.tracks import MOST_SLICES, Activity, Source, Track

_SHOWN_STALLS = 6
_UNITS = {
    "Cube cores": ("aic", "aicore_time(us)", ("mac", "mte2", "mte1", "fixpipe", "scalar")),
    "Vector cores": ("aiv", "aiv_time(us)", ("vec", "mte2", "mte3", "scalar")),
}


class Stall(NamedTuple):
    """A pipe's idle time before one call of the kernel, for one reason."""

    total_us: float  # the mean over the cores of its kind
    times: int  # on all of them
    pipe: str  # such as "the vector core's MTE2"
    busy_us: float  # of that pipe. The busier it is, the more its stalls cost
    call: Source
    cause: Source | None  # None if the scalar unit had yet to issue the call
    cause_pipe: str
    wait: Source | None  # the flag or barrier that tied the two

    def __str__(self) -> str:
        text = f"{self.pipe} idles {self.total_us:,.2f} us before {_named(self.call)}, waiting for "
        if self.cause is None:
            return f"{text[0].upper()}{text[1:]}the scalar unit."
        text += f"{_named(self.cause)} on {self.cause_pipe}"
        if self.wait is not None and self.wait.site not in (self.call.site, self.cause.site):
            text += f", at {_named(self.wait)}"
        return f"{text[0].upper()}{text[1:]}."

    def to_dict(self) -> dict[str, Any]:
        """For JSON, with each call as its name and its line."""
        sources = {"call": self.call, "cause": self.cause, "wait": self.wait}
        named = {key: at and {"call": at.call, "line": at.line} for key, at in sources.items()}
        return self._asdict() | named


def _named(source: Source) -> str:
    """With its caller, if it has one, since a helper's line may serve several places."""
    if (line := line_at(source.site)) is None:
        return source.call
    places = (line, *getattr(line, "callers", ())[:1])
    return f"{source.call} ({' from '.join(f'{Path(file).name}:{at}' for file, at in places)})"


@dataclass(frozen=True)
class Timeline(Estimate):
    """An `Estimate` from the replay of a launch. Without a Matmul, `problem` and `tiling` are None.

    kernel    its name
    figures   msprof's columns, by their names in `op_summary`: means over the cores
    stalls    the longest first
    """

    kernel: str = ""
    figures: dict[str, float] = field(default_factory=dict)
    stalls: tuple[Stall, ...] = field(default=(), repr=False, compare=False)
    slowest_block: int = 0
    is_slowest_rank: bool = field(default=True, repr=False)  # of those that ran together
    activity: Activity = field(kw_only=True, repr=False, compare=False)

    @property
    def blocks(self) -> list[int]:
        """The indices of the blocks that have a core of their own."""
        return sorted({block for block, _ in self.activity.cores.values()} or {0})

    def tracks(self, most: int = 200, block: int | None = None) -> list[Track]:
        """Each busy pipe of one block's cores, by default the slowest's, in `most` slices."""
        most, block = as_int(most, "most"), self.slowest_block if block is None else block
        if not 1 <= most <= MOST_SLICES or block not in self.blocks:
            raise InputError(
                "bad-argument",
                f"most is {most} and block {block}; use 1 to {MOST_SLICES} slices, and a block "
                f"from 0 to {self.blocks[-1]}.",
            )
        return self.activity.tracks(most, [block])

    def save_trace(self, path: str | os.PathLike[str]) -> None:
        """Write every core's operations, with their lines, in Chrome's format for Perfetto."""
        from ascend_jit.timing.trace import trace_of

        write_bytes(path, trace_of(self))

    def to_dict(self) -> dict[str, Any]:
        """An estimate's keys, with `kernel`, `figures` and `stalls`."""
        own = {"kernel": self.kernel, "figures": self.figures}
        return super().to_dict() | own | {"stalls": [stall.to_dict() for stall in self.stalls]}

    @property
    def costliest_stalls(self) -> list[Stall]:
        """The longest of the busiest pipes, since one with little to do always idles long."""
        by_pipe = itertools.groupby(sorted(self.stalls, key=lambda s: -s.busy_us), lambda s: s.pipe)
        return [stall for _, own in by_pipe for stall in [*own][:2]][:_SHOWN_STALLS]

    def __str__(self) -> str:
        lines = [
            f"{self.kernel}: predicted {self.total_us:,.1f} us (typical error {self.error:.0%}), "
            f"bound by {self.bottleneck}"
        ]
        for cores, (prefix, total, pipes) in _UNITS.items():
            if self.figures[total]:
                busy = (
                    f"{pipe} {self.figures[f'{prefix}_{pipe}_time(us)']:,.1f} "
                    f"({self.figures[f'{prefix}_{pipe}_ratio']:.0%})"
                    for pipe in pipes
                )
                lines.append(f"  {cores}: {self.figures[total]:,.1f} us; busy {', '.join(busy)}")
        if self.stalls:
            lines.append("  The longest stalls of the busiest pipes, as means over the cores:")
            lines += (f"    {stall}" for stall in self.costliest_stalls)
        return "\n".join([*lines, *(f"  Note: {note}" for note in self.notes)])
