"""The memory that a kernel can reach: its launch's arrays, and its cores' arenas."""

from dataclasses import dataclass
from typing import Any
from weakref import ref

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType, as_dtype, uint8
from ascend_jit.base.enums import GM, HOST, Pipe
from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import as_int
from ascend_jit.base.regions import Region
from ascend_jit.engine.instructions import SHADOW

_ALIGNMENT = 1024  # the most that any operation asks of an on-chip address


class Buffer:
    """A named run of bytes, which accesses must stay in: an array, or a part of an arena."""

    stray = ""  # if it is no memory at all, what an address in it is: "a null pointer"
    slack = 0  # bytes after its end that exist on a chip, and hold junk
    place = 0  # on the chip, its address in its memory
    lacks_user_part = False  # of a workspace whose kernel was handed the system's part instead
    has_init_value = False  # of an operator's output, whose prototype says what it starts as
    route: tuple[Pipe, Pipe] | None = None  # of a queue's: the pipes that fill it and empty it
    queue: ref[Any] | None = None  # that has handed it out
    is_freed = False  # of a queue's, between FreeTensor and AllocTensor

    def __init__(self, name: str, array: Array, space: str = GM) -> None:
        dtype, flags = array.dtype, array.flags
        if not flags.c_contiguous or not dtype.isnative or dtype.hasobject:
            raise InputError(
                "bad-array",
                f"The argument `{name}` (shape {array.shape}, strides {array.strides}, dtype "
                f"{dtype}) is not one run of plain numbers, as global memory is. Pass "
                "np.ascontiguousarray(...) of it, in a numeric type and the host's byte order.",
            )
        self.name, self.array, self.space = name, array, space
        self.is_global = space == GM  # other cores can reach it too
        self.is_workspace = False  # its contents at the start mean nothing
        self.is_watched = not flags.writeable  # each access needs a closer look than its bounds
        self.start: int = array.ctypes.data
        self.end: int = self.start + array.nbytes
        self.row_bytes: int = array.shape[-1] * array.itemsize if array.ndim > 1 else 0

    @property
    def region(self) -> Region:
        return Region.contiguous(self.start, self.end - self.start)

    def holds(self, region: Region) -> bool:
        return self.start <= region.start and region.end <= self.end

    def element_at(self, address: int, dtype: DType) -> str:
        """For messages: by its flat index, and by its array's own indices where those apply."""
        array, index, place = self.array, (address - self.start) * 8 // dtype.bits, ""
        if array.ndim > 1 and array.itemsize * 8 == dtype.bits:
            place = f", at {[int(i) for i in np.unravel_index(index, array.shape)]}"
        return f"element {index} of `{self.name}`{place}"

    def use_as_workspace(self) -> None:
        self.is_workspace = self.is_watched = True

    def bytes_of(self, region: Region) -> Array:
        """A region's bytes, with a row for each run. NumPy refuses one that reaches outside."""
        return _runs_of(self.array.reshape(-1).view(np.uint8), self.start, region)

    def states_of(self, region: Region) -> Array:
        """In an arena, the states of those bytes."""
        arena: Any = self.array.base
        return _runs_of(arena, arena.ctypes.data, region.moved(SHADOW))


def _runs_of(memory: Array, address: int, region: Region) -> Array:
    shape, strides = (region.runs, region.width), (region.pitch, 1)
    return np.ndarray(shape, np.uint8, memory, region.start - address, strides)


class Arena:
    """One on-chip memory of one core, with the state of each byte. Its buffers may overlap."""

    BYTES = 2 * SHADOW

    def __init__(self, space: str) -> None:
        # An address is then as well aligned on the host as on the chip.
        memory = np.empty(self.BYTES + _ALIGNMENT, np.uint8)
        self._space, self._memory = space, memory[-memory.ctypes.data % _ALIGNMENT :]
        self.start: int = self._memory.ctypes.data
        self._cleared = 0  # pages beyond this are never touched

    def buffer(self, name: str, address: int, byte_count: int) -> Buffer:
        end = address + byte_count
        assert 0 <= address <= end <= SHADOW, "no chip has so much"
        for start in (0, SHADOW) if end > self._cleared else ():
            self._memory[start + self._cleared : start + end] = 0
        self._cleared = max(self._cleared, end)
        buffer = Buffer(name, self._memory[address:end], self._space)
        buffer.place = address
        return buffer


@dataclass(slots=True)
class Pointer:
    """A tensor's value at one moment. It may point anywhere; only an access is checked."""

    buffer: Buffer
    dtype: DType
    origin: int  # the host address that SetGlobalBuffer was given
    declared: int | None  # the element count that it was given
    limit: int  # the end of those elements, or of the buffer if that comes first
    address: int
    nibble: int = 0  # 1 in the upper half of a byte of int4

    def advanced(self, elements: int) -> "Pointer":
        nibbles = self.nibble + elements * self.dtype.bits // 4
        address = self.address + (nibbles >> 1)
        return Pointer(
            self.buffer, self.dtype, self.origin, self.declared, self.limit, address, nibbles & 1
        )

    def moved(self, byte_count: int) -> "Pointer":
        return self.advanced(self.elements_in(byte_count))

    @property
    def place(self) -> int:
        """On the chip, its address in its memory."""
        return self.buffer.place + self.address - self.buffer.start

    def as_address(self) -> "GmAddress":
        return GmAddress(self.buffer, self.address - self.buffer.start)

    def elements_in(self, byte_count: int) -> int:
        return byte_count * 8 // self.dtype.bits


def pointer_to(buffer: Buffer, dtype: DType, offset: int = 0, count: int | None = None) -> Pointer:
    """A tensor that starts `offset` bytes into a buffer, declared with `count` elements."""
    address = buffer.start + offset
    limit = buffer.end if count is None else min(buffer.end, address + dtype.bytes_in(count))
    return Pointer(buffer, dtype, address, count, limit, address)


def host_pointer(name: str, array: Array, dtype: DType | None = None) -> Pointer:
    return pointer_to(Buffer(name, array, HOST), dtype or as_dtype(array.dtype))


NOWHERE = Pointer(Buffer("nothing", np.empty(0, np.uint8), HOST), uint8, 0, None, 0, 0)


class GmAddress:
    """What a kernel receives for an array: C++'s `GM_ADDR`. Adding to it counts bytes."""

    __slots__ = ("buffer", "offset", "pointers")

    def __init__(self, buffer: Buffer, offset: int = 0) -> None:
        self.buffer, self.offset = buffer, offset
        self.pointers: dict[tuple[DType, int | None], Pointer] = {}  # that every core would make

    def pointer_for(self, dtype: DType, count: int | None) -> Pointer:
        """This address as a pointer to `count` elements, which is kept for the next core."""
        pointer = self.pointers[dtype, count] = pointer_to(self.buffer, dtype, self.offset, count)
        return pointer

    def __add__(self, byte_count: int) -> "GmAddress":
        return GmAddress(self.buffer, self.offset + as_int(byte_count, "An address offset"))

    __radd__ = __add__

    def __sub__(self, byte_count: int) -> "GmAddress":
        return self + -as_int(byte_count, "An address offset")

    def __int__(self) -> int:
        """As C++'s cast to uint64_t. A kernel may use that number as an address again."""
        return self.buffer.start + self.offset

    def __repr__(self) -> str:
        return f"<GM address: `{self.buffer.name}` + {self.offset} bytes>"


def stray_address(number: int, what: str) -> GmAddress:
    """An address in no buffer. It may be kept and offset; a use is an error that says `what`."""
    buffer = Buffer(what, np.empty(0, np.uint8))
    buffer.start = buffer.end = number
    buffer.stray = what
    return GmAddress(buffer)
