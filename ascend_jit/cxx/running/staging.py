"""The pages behind C++'s addresses of global memory, through which a raw access passes.

They open for an access that the compiler has announced, and close at the kernel's next call. An
access that it has not announced therefore faults, or reads right values, or shows as a change.
"""

import ctypes
from mmap import PAGESIZE

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import uint8
from ascend_jit.base.errors import InputError, unsupported
from ascend_jit.base.regions import Region
from ascend_jit.cxx.running.memory import NO_ACCESS, READ_WRITE, SPACE, launch_memory, protect
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.memory import Buffer, pointer_to
from ascend_jit.machine.moves import peek

_MAX_OPEN_PAGES = 4096  # the system limits a process's mappings


def unannounced(access: str) -> InputError:
    return unsupported(
        f"{access}, which this compiler does not report,",
        "g++ hides a struct that goes straight between a __gm__ pointer and a function's argument "
        "or result: copy it through a local variable, or use clang. Bit fields and the C library's "
        "string functions may be hidden too.",
    )


class Staging:
    def __init__(self, launch: Launch) -> None:
        self._open: set[int] = set()
        self._latest = range(0)  # the pages of the access before, which may be a copy's other end
        self._expected: dict[Buffer, Array] = {}  # what each one's open pages should hold

    def stage(self, number: int, size: int) -> bytes:
        """Put memory's bytes where C++ is about to read them or to write over them."""
        if len(self._open) > _MAX_OPEN_PAGES:
            self.close(but=self._latest)
        self._latest = range(number - number % PAGESIZE, number + size, PAGESIZE)
        for page in self._latest:
            if page not in self._open:
                protect(page, PAGESIZE, READ_WRITE)
                self._open.add(page)
                self._fill(page, PAGESIZE)
        self._require_unchanged(number, size)
        return self._fill(number, size)

    def collect(self, number: int, size: int) -> Array:
        """The bytes that an announced write has left."""
        _, _, expected = self._place(number, size)
        expected[:] = np.frombuffer(ctypes.string_at(number, size), np.uint8)
        return expected

    def close(self, but: range = range(0)) -> None:
        for page in [page for page in self._open if page not in but]:
            self._require_unchanged(page, PAGESIZE)
            protect(page, PAGESIZE, NO_ACCESS)
            self._open.remove(page)

    def _place(self, number: int, size: int) -> tuple[Buffer, int, Array]:
        """The buffer, the offset in it, and what is expected there, up to its end."""
        allocation = SPACE.at(number)
        assert allocation is not None
        buffer, offset = launch_memory.get().buffers[allocation], number - allocation.address
        if buffer not in self._expected:
            self._expected[buffer] = np.empty(allocation.size, np.uint8)
            allocation.was_staged = True
        return buffer, offset, self._expected[buffer][offset : offset + size]

    def _fill(self, number: int, size: int) -> bytes:
        buffer, offset, expected = self._place(number, size)
        offsets = Region.contiguous(offset, len(expected))
        expected[:] = peek(current_core(), pointer_to(buffer, uint8), offsets)
        ctypes.memmove(number, values := expected.tobytes(), len(values))
        return values

    def _require_unchanged(self, number: int, size: int) -> None:
        buffer, _, expected = self._place(number, size)
        if ctypes.string_at(number, len(expected)) != expected.tobytes():
            raise unannounced(f"A write to `{buffer.name}` on or before this line")
