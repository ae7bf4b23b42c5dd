"""The host threads that run the engine, and their scratch memory."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from ascend_jit.errors import InputError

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


def _new_pool() -> None:
    global _pool
    _pool = ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix="ascend-jit")


_pool: ThreadPoolExecutor
_new_pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)  # threads do not survive a fork


def start(function: Callable[..., None], *arguments: Any) -> Future[None]:
    """Run `function` on a pool thread."""
    return _pool.submit(function, *arguments)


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
