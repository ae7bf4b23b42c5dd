"""The buffers that a kernel can reach: its launch's arrays, and its cores' on-chip memory."""

from typing import Any

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.integers import as_int
from ascend_jit.machine.regions import Region

# What a byte of on-chip memory holds. A result is as good as the worst of its inputs.
UNWRITTEN, AWAITED, WRITTEN = range(3)


class Buffer:
    """One array argument of a launch. The kernel reads and writes it in place."""

    __slots__ = (
        "_bytes",
        "array",
        "end",
        "is_global",
        "is_ub",
        "is_workspace",
        "name",
        "space",
        "start",
    )

    def __init__(self, name: str, array: Array, is_global: bool = True) -> None:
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
        self._bytes: Array | None = None
        self.is_global = is_global  # other cores can reach it too
        self.space = "GM"
        self.is_ub = False  # the cube cannot reach it, so its queue need not be asked
        self.is_workspace = False  # its contents at the start mean nothing
        self.start: int = array.ctypes.data
        self.end: int = self.start + array.nbytes

    @property
    def region(self) -> Region:
        return Region.contiguous(self.start, self.end - self.start)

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
        if self._bytes is None:
            self._bytes = self.array.reshape(-1).view(np.uint8)
        return np.ndarray(shape, dtype, self._bytes, address - self.start, strides)

    def bytes_of(self, region: Region) -> Array:
        """A region's bytes, with a row for each run."""
        start, end, pitch, width = region
        return self.view(start, ((end - start - width) // pitch + 1, width), (pitch, 1), np.uint8)


class OnChipBuffer(Buffer):
    """A part of one core's UB, L1 or L0, which remembers the bytes that hold real data.

    While those are just its first `_filled` bytes, as they mostly are, it needs no map of them.
    """

    __slots__ = ("_filled", "_states")

    def __init__(self, name: str, space: str, byte_count: int) -> None:
        super().__init__(name, np.zeros(byte_count, np.uint8), is_global=False)
        self.space, self.is_ub = space, space == "UB"
        self._filled = 0
        self._states: Array | None = None

    @property
    def states(self) -> Array:
        """The state of each byte, to read or to change."""
        if self._states is None:
            self._states = np.zeros(self.end - self.start, np.uint8)
            self._states[: self._filled] = WRITTEN
        return self._states

    def states_of(self, region: Region) -> Array:
        shape, strides = (region.runs, region.width), (region.pitch, 1)
        return np.ndarray(shape, np.uint8, self.states, region.start - self.start, strides)

    def is_written(self, region: Region) -> bool:
        if self._states is None:
            return region.end <= self.start + self._filled
        return bool(self.states_of(region).min() == WRITTEN)

    def mark_written(self, region: Region) -> None:
        if self._states is None and region.start <= self.start + self._filled:
            if not region.has_gaps:
                self._filled = max(self._filled, region.end - self.start)
            if region.end <= self.start + self._filled:
                return
        self.states_of(region)[...] = WRITTEN

    def mark_unwritten(self, region: Region) -> None:
        if region == self.region:
            self._states, self._filled = None, 0
        else:
            self.states_of(region)[...] = UNWRITTEN


class GmAddress:
    """What a kernel receives for an array: C++'s `GM_ADDR`. Adding to it counts bytes."""

    __slots__ = ("buffer", "offset")

    def __init__(self, buffer: Buffer, offset: int = 0) -> None:
        self.buffer = buffer
        self.offset = offset

    def __add__(self, byte_count: int) -> "GmAddress":
        return GmAddress(self.buffer, self.offset + as_int(byte_count, "An address offset"))

    __radd__ = __add__

    def __sub__(self, byte_count: int) -> "GmAddress":
        return self + -as_int(byte_count, "An address offset")

    def __repr__(self) -> str:
        return f"<GM address: `{self.buffer.name}` + {self.offset} bytes>"
