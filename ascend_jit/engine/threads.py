"""The host threads that run the engine, and their scratch memory."""

import ctypes
import os
import sys
from collections import deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import TypeVar

import numpy as np

from ascend_jit.base.errors import InputError

_Result = TypeVar("_Result")
_MAX_THREADS = 256
_PAGE = 4096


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
    """Run the steps on the caller and pool threads, and return their results in order.

    After an error or Ctrl-C, steps that have begun are waited for and the rest are dropped.
    """
    if thread_count <= 1 or len(steps) <= 1:
        return [step() for step in steps]
    left = deque(enumerate(steps))
    results: dict[int, _Result] = {}

    def work() -> None:
        try:
            while True:
                try:
                    index, step = left.popleft()
                except IndexError:
                    return
                results[index] = step()
        finally:
            left.clear()

    helpers = start([work] * (min(thread_count, len(steps)) - 1), beside_caller=True)
    try:
        work()
    finally:
        helpers = [helper for helper in helpers if not helper.cancel()]
        wait(helpers)
    for helper in helpers:
        helper.result()
    return [results[index] for index in range(len(steps))]


def start(functions: Sequence[Callable[[], None]], beside_caller: bool) -> list[Future[None]]:
    """Run each function on a thread of its own, while the caller works too or only waits."""
    allowed = os.sched_getaffinity(0) if _current_cpu else set()
    free = sorted(allowed - {_current_cpu()} if _current_cpu and beside_caller else allowed)
    futures: list[Future[None]] = [Future() for _ in functions]
    for index, (function, future) in enumerate(zip(functions, futures, strict=True)):
        try:
            worker = _idle.pop()
        except IndexError:
            worker = _Worker()
        worker.keep_to(free[index :: len(functions)] or allowed)
        worker.inbox.put((function, future, allowed))
    return futures


class _Worker:
    """A pool thread that can be told where to wake.

    After a NumPy product, BLAS's threads spin for a while. No CPU then looks idle, and Linux would
    wake our threads on the caller's CPU and leave them there, which halves their speed.
    """

    def __init__(self) -> None:
        self.inbox: SimpleQueue[tuple[Callable[[], None], Future[None], set[int]]] = SimpleQueue()
        self._thread = Thread(target=self._serve, name="ascend-jit", daemon=True)
        self._thread.start()

    def keep_to(self, cpus: Collection[int]) -> None:
        if cpus:
            with suppress(OSError):
                os.sched_setaffinity(self._thread.native_id or 0, cpus)

    def _serve(self) -> None:
        while True:
            self._run(*self.inbox.get())

    def _run(self, function: Callable[[], None], future: Future[None], allowed: set[int]) -> None:
        self.keep_to(allowed)  # awake now, and free to move
        if not future.set_running_or_notify_cancel():
            _idle.append(self)
            return
        try:
            function()
        except BaseException as error:
            _idle.append(self)
            future.set_exception(error)
        else:
            _idle.append(self)
            future.set_result(None)


_idle: list[_Worker] = []
_current_cpu = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else None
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
