"""The host threads that run the engine, and their scratch memory."""

import ctypes
import os
import sys
from array import array
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from queue import SimpleQueue
from threading import Lock, Thread
from typing import TypeVar

import numpy as np

from ascend_jit.base.errors import InputError

_Result = TypeVar("_Result")
_MAX_THREADS = 256
_PAGE = 4096
_LINGER_TURNS = 10_000


def thread_count() -> int:
    """`ASCEND_JIT_THREADS`, or else the CPUs that this process may use."""
    setting = os.environ.get("ASCEND_JIT_THREADS", "").strip()
    if not setting:
        cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cpus or 1, _MAX_THREADS)
    if not (setting.isdecimal() and len(setting) < 10 and int(setting) > 0):
        raise InputError(
            "bad-setting",
            f"ASCEND_JIT_THREADS is {setting!r}; set it to a positive integer, or unset it.",
        )
    return min(int(setting), _MAX_THREADS)


def share_out(steps: Sequence[Callable[[], _Result]], thread_count: int) -> list[_Result]:
    """Run the steps on the caller, which takes the first, and on pool threads; results in order.

    After an error or Ctrl-C, steps that have begun are waited for and the rest are dropped.
    """
    if thread_count <= 1 or len(steps) <= 1:
        return [step() for step in steps]
    left = deque(range(1, len(steps)))
    results: dict[int, _Result] = {}
    errors: list[BaseException] = []

    def work() -> None:
        try:
            while (index := _next_of(left)) is not None:
                results[index] = steps[index]()
        except BaseException as error:
            left.clear()
            errors.append(error)

    helpers = [_next_of(_idle) or _Worker() for _ in range(min(thread_count, len(steps)) - 1)]
    allowed = os.sched_getaffinity(0) if sys.platform == "linux" else set()
    free = sorted(allowed - {_current_cpu()} if len(helpers) < len(allowed) else allowed)
    try:
        for index, helper in enumerate(helpers):
            helper.keep_to(free[index :: len(helpers)] or allowed)
            helper.inbox.put((work, allowed))
            helper.bell[0] = 1
        results[0] = steps[0]()
        work()
    finally:
        left.clear()  # so a helper that has yet to wake need not be waited for
        _wait_for(helpers)
        _idle.extend(helpers)
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(steps))]


def _next_of(items: deque[_Result]) -> _Result | None:
    try:
        return items.popleft()
    except IndexError:
        return None


class _Worker:
    """A pool thread that can be told where to wake.

    After a NumPy product, BLAS's threads spin for a while. No CPU then looks idle, and Linux would
    wake our threads on the caller's CPU and leave them there, which halves their speed.
    """

    def __init__(self) -> None:
        self.inbox: SimpleQueue[tuple[Callable[[], None], set[int]]] = SimpleQueue()
        self.bell, self.busy = array("q", [0]), Lock()
        self._thread = Thread(target=self._serve, name="ascend-jit", daemon=True)
        self._thread.start()

    def keep_to(self, cpus: Collection[int]) -> None:
        if cpus:
            with suppress(OSError):
                os.sched_setaffinity(self._thread.native_id or 0, cpus)

    def _serve(self) -> None:
        while True:
            work, allowed = self.inbox.get()
            self.keep_to(allowed)  # awake now, and free to move
            with self.busy:
                work()
                del work  # it holds the caller's arrays
            self.bell[0] = 0
            if _linger and self.inbox.empty():
                _linger(self.bell.buffer_info()[0], _SCHED_YIELD, _LINGER_TURNS)


def stay_awake_with(linger: Callable[[int, int, int], int]) -> None:
    """From now on, a thread that has finished polls for a few milliseconds before it sleeps.

    A virtual machine's idle CPU can take longer to wake than a small product takes to run.
    """
    global _linger
    if _SCHED_YIELD:
        linger(0, 0, 0)  # compile it here, rather than on a pool thread
        _linger = linger


def _wait_for(helpers: list[_Worker]) -> None:
    try:
        for helper in helpers:
            with helper.busy:
                pass
    except KeyboardInterrupt:
        _wait_for(helpers)
        raise


_idle: deque[_Worker] = deque()
_linger: Callable[[int, int, int], int] | None = None
_LIBC = ctypes.PyDLL(None) if sys.platform == "linux" else None
_current_cpu = _LIBC.sched_getcpu if _LIBC else int
_SCHED_YIELD = ctypes.cast(_LIBC.sched_yield if _LIBC else 0, ctypes.c_void_p).value or 0
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # threads do not survive a fork


class Scratch:
    """Working memory for one thread. It is kept between calls, because fresh pages are slow."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._memory = np.empty(size + _PAGE, np.uint8)
        self.address = (self._memory.ctypes.data + _PAGE - 1) // _PAGE * _PAGE

    @staticmethod
    def borrow(size: int) -> "Scratch":
        try:
            scratch = _spare.pop()
        except IndexError:
            return Scratch(size)
        if scratch.size >= size:
            return scratch
        del scratch  # freed first, so that the two never exist together
        return Scratch(size)

    def give_back(self) -> None:
        _spare.append(self)


_spare: list[Scratch] = []


def release_scratch() -> None:
    """For a process that has no more to emulate."""
    _spare.clear()
