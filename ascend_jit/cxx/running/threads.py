"""A program's own threads. They take turns in ACL, and one may wait there for the others."""

import functools
import os
import platform
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

from ascend_jit.base.errors import InputError, KernelError, shorten

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_LOOK_SECONDS, _PATIENCE_SECONDS = 0.1, 120
_FUTEX = {"x86_64": "202", "aarch64": "98"}.get(platform.machine())  # the system call's number

_turn = threading.Condition()
_waiting: dict[int, Callable[[], bool]] = {}  # for what, by the system's ID of each thread


class _Progress:
    at = 0.0  # when work last ran or was queued


def in_turn(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """The same function, which only one thread runs at a time, except while it waits."""

    @functools.wraps(function)
    def call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        with _turn:
            return function(*arguments, **keywords)

    return call


def note_progress() -> None:
    """Something has happened for which a thread may be waiting."""
    with _turn:
        _Progress.at = time.monotonic()
        _turn.notify_all()


def wait_until(is_met: Callable[[], bool], reason: Callable[[], str]) -> None:
    """Give the turn to other threads until `is_met()`. `reason()` says why, if that never comes."""
    if is_met():
        return
    patience, own, started = _patience(), threading.get_native_id(), time.monotonic()
    with _turn:
        _waiting[own], earlier = is_met, None
        try:
            while not _turn.wait_for(is_met, _LOOK_SECONDS):
                # A thread that only waits for the turn has run by the next look.
                if (sleepers := _sleepers()) is not None and sleepers == earlier:
                    raise KernelError(
                        "deadlock", f"{reason()} No thread can go on, so a chip hangs."
                    )
                if time.monotonic() - max(started, _Progress.at) > patience:
                    raise KernelError(
                        "deadlock",
                        f"{reason()} No rank has come for {patience:g} s. If one is only slow, "
                        "raise ASCEND_JIT_RANK_TIMEOUT.",
                    )
                earlier = sleepers
        finally:
            del _waiting[own]


def _patience() -> float:
    given = os.environ.get("ASCEND_JIT_RANK_TIMEOUT", "").strip() or str(_PATIENCE_SECONDS)
    try:
        if float(given) > 0:
            return float(given)
    except ValueError:
        pass
    raise InputError(
        "bad-setting", f"ASCEND_JIT_RANK_TIMEOUT is {shorten(given)}; give seconds, above 0."
    )


def _sleepers() -> dict[str, str] | None:
    """The other threads and how often each has run, if only another thread can wake any of them.

    Joins, mutexes, barriers and condition variables all sleep in a futex with no timeout.
    """
    if any(is_met() for is_met in _waiting.values()):
        return None
    sleepers = {"": str(_Progress.at)}
    try:
        for task in Path("/proc/self/task").iterdir():
            if int(task.name) not in _waiting:
                number, *arguments = (task / "syscall").read_text().split()
                if number != _FUTEX or int(arguments[3], 16):
                    return None
                status = (task / "status").read_text(errors="replace")
                sleepers[task.name] = status.partition("voluntary_ctxt_switches")[2]
    except OSError:  # a thread has just ended, or the system does not tell
        return None
    return sleepers
