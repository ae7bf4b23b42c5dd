"""Global memory: the buffers that a launch was given, addresses in them, and extent checks."""

from typing import Any, NamedTuple

import numpy as np

from ascend_jit.arrays import Array
from ascend_jit.errors import InputError, KernelError
from ascend_jit.integers import as_int


class Region(NamedTuple):
    """Runs of `width` bytes, `pitch` apart, from host address `start` up to `end`."""

    start: int
    end: int
    pitch: int
    width: int

    @staticmethod
    def of(start: int, runs: int, pitch: int, width: int) -> "Region":
        return Region(start, start + (runs - 1) * pitch + width, pitch, width)

    @staticmethod
    def contiguous(start: int, byte_count: int) -> "Region":
        return Region(start, start + byte_count, byte_count, byte_count)

    @staticmethod
    def spanning(first: "Region", last: "Region") -> "Region":
        """Everything from the start of one region to the end of a later one."""
        return Region.contiguous(first.start, last.end - first.start)

    def may_overlap(self, other: "Region") -> bool:
        """Never misses an overlap, and tells apart the side-by-side blocks of one matrix."""
        if self.end <= other.start or other.end <= self.start:
            return False
        if self.pitch != other.pitch:
            return True
        shift = (other.start - self.start) % self.pitch
        return shift < self.width or shift + other.width > self.pitch


class Buffer:
    """One array argument of a launch. The kernel reads and writes it in place."""

    __slots__ = ("array", "end", "name", "start")

    def __init__(self, name: str, array: Array) -> None:
        dtype = array.dtype
        if not array.flags.c_contiguous or not dtype.isnative or dtype.hasobject:
            raise InputError(
                "bad-array",
                f"The argument `{name}` (shape {array.shape}, strides {array.strides}, dtype "
                f"{dtype}) is not one run of plain numbers, as global memory is. Pass "
                "np.ascontiguousarray(...) of it, in a numeric type and the host's byte order.",
            )
        self.name = name
        self.array = array
        self.start: int = array.ctypes.data
        self.end: int = self.start + array.nbytes

    def holds(self, region: Region) -> bool:
        return self.start <= region.start and region.end <= self.end

    def require_writable(self, what: str) -> None:
        if not self.array.flags.writeable:
            raise KernelError(
                "read-only",
                f"{what} writes to `{self.name}`, a read-only array. Pass a writable copy.",
            )

    def view(self, address: int, shape: tuple[int, ...], strides: Any, dtype: Any) -> Array:
        """Part of the buffer as an array. NumPy refuses one that reaches outside."""
        raw = self.array.reshape(-1).view(np.uint8)
        return np.ndarray(shape, dtype, raw, address - self.start, strides)


class GmAddress:
    """What a kernel receives for an array: C++'s `GM_ADDR`. Adding to it counts bytes."""

    __slots__ = ("_buffer", "_offset")

    def __init__(self, buffer: Buffer, offset: int = 0) -> None:
        self._buffer = buffer
        self._offset = offset

    def __add__(self, byte_count: int) -> "GmAddress":
        return GmAddress(self._buffer, self._offset + as_int(byte_count, "An address offset"))

    __radd__ = __add__

    def __sub__(self, byte_count: int) -> "GmAddress":
        return self + -as_int(byte_count, "An address offset")

    def __repr__(self) -> str:
        return f"<GM address: `{self._buffer.name}` + {self._offset} bytes>"
