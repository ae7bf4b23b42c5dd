"""GmAlloc's memory: global memory that the host may touch, between launches.

Its pages are mapped a second time, at the addresses that C++ has. A launch takes that view away,
so that a kernel's raw accesses are staged and checked as they are for any other memory.
"""

import ctypes
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import numpy as np

from ascend_jit.base.errors import KernelError
from ascend_jit.cxx.running.memory import SPACE, Allocation, map_nothing

_MOVE_TO_FIXED = 3  # Linux's MREMAP_MAYMOVE | MREMAP_FIXED

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mremap.restype = ctypes.c_ssize_t
_libc.mremap.argtypes = *[ctypes.c_size_t] * 3, ctypes.c_int, ctypes.c_size_t

_live: set[Allocation] = set()


def allocate(size: int, site: int) -> Allocation:
    pages = mmap.mmap(-1, max(size, 1), mmap.MAP_SHARED)
    allocation = SPACE.add(np.frombuffer(pages, np.uint8, size), site)
    allocation.maker, allocation.freer = "GmAlloc", "GmFree"
    _live.add(allocation)
    _show(allocation)
    return allocation


def free(allocation: Allocation, site: int) -> None:
    _live.remove(allocation)
    map_nothing(allocation.address, allocation.size)
    allocation.array, allocation.site = None, site


def refuse_touch(allocation: Allocation, address: int, verb: str, size: int) -> NoReturn:
    """The host has left the memory, or uses it after GmFree."""
    if allocation.array is None:
        raise KernelError("bad-address", f"The host {verb} {allocation.describe()}.")
    first = address - allocation.address
    raise KernelError(
        "out-of-bounds",
        f"The host {verb} bytes {first} to {first + size - 1} of {allocation.describe()}, which "
        f"has {allocation.size}. Check the size and the offset.",
    )


@contextmanager
def hidden_from_host() -> Iterator[None]:
    for allocation in [*_live]:
        map_nothing(allocation.address, allocation.size)
    try:
        yield
    finally:
        for allocation in [*_live]:
            _show(allocation)


def _show(allocation: Allocation) -> None:
    """With an old size of 0, mremap adds a view of shared pages."""
    if allocation.array is None or not allocation.size:
        return
    start = allocation.array.ctypes.data
    if _libc.mremap(start, 0, allocation.size, _MOVE_TO_FIXED, allocation.address) == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
