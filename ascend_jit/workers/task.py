"""What goes to a worker and what comes back, wherever it runs."""

import math
import os
import sysconfig
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ascend_jit.base.errors import AscendError, InputError, shorten
from ascend_jit.base.footprint import available_bytes
from ascend_jit.base.integers import as_bounded
from ascend_jit.base.source_lines import line_of, placed

MAX_JOBS = 1024
# An error inside NumPy is best shown at the user's line that called it.
_NOT_USERS = (
    "<",
    *(os.path.join(sysconfig.get_path(part), "") for part in ("stdlib", "purelib", "platlib")),
    os.path.join(Path(__file__).parents[1], ""),
)
_USABLE_MEMORY = 0.8  # of what is available, when no budget is given


@dataclass(frozen=True)
class Pool:
    """Where items run. The default is this process, where nothing survives a crash."""

    jobs: int = 1  # local processes
    scheduler: str | None = None  # a Dask scheduler's address, in place of local processes
    time_limit: float | None = None  # seconds for one item
    memory: int | None = None  # bytes that the items running together may take; on Dask, a worker's
    isolate: bool = False  # use a child process even for one job
    threads: int | None = None  # in each child; by default they share the CPUs

    def __post_init__(self) -> None:
        as_bounded(self.jobs, "jobs", 1, MAX_JOBS)
        for name, value in (("The time limit", self.time_limit), ("The memory", self.memory)):
            if value is not None and not (isinstance(value, int | float) and 0 < value < math.inf):
                raise InputError(
                    "bad-argument", f"{name} is {shorten(value)}; give a positive number."
                )

    def budget(self) -> float:
        return self.memory or _USABLE_MEMORY * (available_bytes() or math.inf)


class WorkItem(NamedTuple):
    position: int
    item: Any
    size: int  # bytes of memory
    time_limit: float | None = None  # its own, which the pool's overrides


class Done(NamedTuple):
    position: int  # among the items
    item: Any
    value: Any
    error: AscendError | None  # the function's own, or "exception", "crashed" or "timed-out"


def attempt(function: Callable[[Any], Any], item: Any) -> tuple[Any, AscendError | None]:
    try:
        return function(item), None
    except (Exception, SystemExit) as error:
        return None, as_coded(error)


def place_of(interrupt: KeyboardInterrupt) -> str:
    """Where the user's code was, if that is known. A C++ kernel's core comes with the interrupt."""
    if interrupt.args:
        return str(interrupt.args[0])
    line = line_of(interrupt)
    return placed("", line).removeprefix(", ") if line else ""


def as_coded(error: BaseException) -> AscendError:
    """Any exception as one of ours, which says where it arose and can cross between processes."""
    if isinstance(error, AscendError):
        return error
    if isinstance(error, MemoryError):
        return InputError("out-of-memory", "The host ran out of memory. Run fewer jobs at once.")
    frames = traceback.extract_tb(error.__traceback__)
    frames[:] = [frame for frame in frames if not frame.filename.startswith(_NOT_USERS)] or frames
    place = f" ({frames[-1].filename}:{frames[-1].lineno})" if frames else ""
    return AscendError("exception", f"{type(error).__name__}: {str(error)[:2000]}{place}")
