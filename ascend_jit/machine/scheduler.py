"""Cores as coroutines on the caller's thread. One runs at a time, in a repeatable order."""

import contextvars
import functools
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from greenlet import getcurrent, greenlet

from ascend_jit.base.errors import KernelError
from ascend_jit.base.source_lines import Line, line_at, placed
from ascend_jit.machine.cores import current_core

Body = Callable[[], None]
_MAX_PAUSED = 256  # each keeps its on-chip memory, and a launch may have 65535 blocks
_MAX_GROUPS_NAMED = 6


class _Waiter(NamedTuple):
    coroutine: greenlet
    is_met: Callable[[], object]
    name: str
    site: int
    reason: Callable[[], str]


class Scheduler:
    """Runs each core until it ends or waits. With only waiting cores left, there is a deadlock."""

    def __init__(self, locate: Callable[[], int]) -> None:
        self._locate = locate
        self._unstarted: deque[Iterator[Body]] = deque()
        self._ready: deque[greenlet] = deque()
        self._paused: list[greenlet] = []
        self._waiting: list[_Waiter] = []

    def add(self, bodies: Iterator[Body]) -> None:
        self._unstarted.append(bodies)

    def run(self) -> None:
        try:
            while (coroutine := self._next()) is not None:
                coroutine.switch()
        finally:  # after an error, unwind the other cores now rather than at some later collection
            for coroutine in (*self._ready, *self._paused, *(w.coroutine for w in self._waiting)):
                coroutine.throw()

    def wait(self, name: str, is_met: Callable[[], object], reason: Callable[[], str]) -> None:
        """Hold the running core until `is_met()`. `reason()` says why, if that never comes."""
        while not is_met():
            coroutine = getcurrent()
            self._waiting.append(_Waiter(coroutine, is_met, name, self._locate(), reason))
            _switch_from(coroutine)

    def pause(self) -> None:
        """Let the other cores run as far as they can first."""
        coroutine = getcurrent()
        self._paused.append(coroutine)
        _switch_from(coroutine)

    def _next(self) -> greenlet | None:
        self._wake()
        if not self._ready and (body := self._next_body()):
            return greenlet(functools.partial(self._run_bodies, body, contextvars.copy_context()))
        if not self._ready:
            self._ready.extend(self._paused)
            self._paused.clear()
        if self._waiting and not self._ready:
            raise self._deadlock()
        return self._ready.popleft() if self._ready else None

    def _next_body(self) -> Body | None:
        while self._unstarted and not (self._paused and len(self._paused) >= _MAX_PAUSED):
            if body := next(self._unstarted[0], None):
                return body
            self._unstarted.popleft()
        return None

    def _run_bodies(self, body: Body | None, context: contextvars.Context) -> None:
        """A new coroutine costs as much as a short core, so one runs many while none waits."""
        while body is not None:
            context.copy().run(body)
            body = None if self._ready or self._waiting else self._next_body()

    def _wake(self) -> None:
        if self._ready:
            return
        waiters, self._waiting = self._waiting, []
        for waiter in waiters:
            if waiter.is_met():
                self._ready.append(waiter.coroutine)
            else:
                self._waiting.append(waiter)

    def _deadlock(self) -> KernelError:
        groups: dict[tuple[Line, str], list[str]] = {}
        for waiter in self._waiting:
            groups.setdefault((line_at(waiter.site), waiter.reason()), []).append(waiter.name)
        parts = [
            f"{placed(listed(names), line)}: {reason}" for (line, reason), names in groups.items()
        ]
        if len(parts) > _MAX_GROUPS_NAMED:
            parts[_MAX_GROUPS_NAMED:] = [f"{len(parts) - _MAX_GROUPS_NAMED} more groups wait too."]
        return KernelError("deadlock", " ".join([*parts, "No core can go on, so a chip hangs."]))


def _switch_from(coroutine: greenlet) -> None:
    core = current_core()
    core.is_running = False
    try:
        coroutine.parent.switch()
    finally:
        core.is_running = True


def listed(names: list[str], limit: int = 4) -> str:
    """Several cores' names, as a phrase."""
    first, *others = (names[0], *map(str.lower, names[1:limit]))
    if len(names) > limit:
        others.append(f"{len(names) - limit} more")
    return " and ".join(filter(None, (", ".join([first, *others[:-1]]), *others[-1:])))
