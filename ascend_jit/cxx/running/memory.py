"""The addresses that C++ has for global memory.

They are not the arrays' own. Each array gets a wide slot of a reserved range, so a pointer that
has strayed by gigabytes still names its array, and the host faults if it uses one. staging.py
has the only use of the pages there.
"""

import ctypes
import mmap
import os
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from ascend_jit.base.arrays import Array
from ascend_jit.base.errors import InputError, KernelError, unsupported
from ascend_jit.base.integers import ceil_div
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import line_at, placed
from ascend_jit.machine.memory import Buffer, GmAddress, stray_address

_SLOT_BYTES, MAX_ARRAYS = 2**34, 2048
_MARGIN = _SLOT_BYTES // 2  # on each side of an array
_NEAR_NULL = 2**20
CONTEXTS = range(2**61, 2**61 + 2**32)  # GetHcclContext's tokens, which are no process's addresses
_NO_RESERVE = 0x4000  # Linux's MAP_NORESERVE
NO_ACCESS, READ_ONLY, READ_WRITE = 0, mmap.PROT_READ, mmap.PROT_READ | mmap.PROT_WRITE

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = ctypes.c_size_t, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long
_libc.mprotect.argtypes = ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int
SLACK = 32  # the bytes that aclrtMalloc adds to any size


def protect(address: int, byte_count: int, access: int) -> None:
    if _libc.mprotect(address, byte_count, access):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def map_nothing(address: int, byte_count: int) -> int:
    """Reserve addresses: anywhere, or in place of what is at `address`."""
    fixed = 0x10 if address else 0  # MAP_FIXED
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE | fixed
    return int(_libc.mmap(address, byte_count, NO_ACCESS, flags, -1, 0))


@dataclass(eq=False)
class Allocation:
    address: int  # as C++ has it
    array: Array | None  # None once it is freed
    size: int
    site: int = 0  # of the host's call that made it, or that freed it; 0 for a Python array
    device: int = 0
    was_staged = False  # some of its pages take memory, until the launch ends
    maker, freer = "aclrtMalloc", "aclrtFree"

    @property
    def region(self) -> Region:
        """Where its bytes really are, while it is live."""
        assert self.array is not None
        return Region.contiguous(self.array.ctypes.data, self.size)

    def describe(self) -> str:
        if self.array is not None:
            return f"device memory ({placed(f'from {self.maker}', line_at(self.site))})"
        if self.site:
            return f"freed memory ({placed(self.freer, line_at(self.site))})"
        return "an address that an earlier launch had"


class AddressSpace:
    start, size = 0, _SLOT_BYTES * MAX_ARRAYS

    def __init__(self) -> None:
        self._slots: dict[int, Allocation] = {}
        self._next = 0  # slots are used in turn, so that a freed one is known for long

    def reserve(self) -> None:
        self.start = self.start or max(map_nothing(0, self.size), 0)
        if not self.start:
            raise InputError(
                "out-of-memory",
                f"C++ kernels reserve {self.size >> 40} TiB of addresses, though not of memory, "
                "and the system refused. Lift `ulimit -v`.",
            )

    def add(self, array: Array, site: int = 0) -> Allocation:
        count = ceil_div(array.nbytes + _MARGIN + 1, _SLOT_BYTES)
        for turn in range(self._next, self._next + MAX_ARRAYS):
            slots = range(turn % MAX_ARRAYS, turn % MAX_ARRAYS + count)
            if slots[-1] < MAX_ARRAYS and not any(map(self._is_taken, slots)):
                address = self.start + slots[0] * _SLOT_BYTES + _MARGIN
                allocation, self._next = Allocation(address, array, array.nbytes, site), slots.stop
                self._slots.update(dict.fromkeys(slots, allocation))
                return allocation
        raise KernelError(
            "out-of-memory",
            f"{MAX_ARRAYS} allocations of device memory are the limit at one time. Free some, or "
            "put several tensors in one.",
        )

    def at(self, number: int) -> Allocation | None:
        """The allocation whose slot holds this address, even if it is freed."""
        return self._slots.get((number - self.start) // _SLOT_BYTES)

    def start_of(self, number: int, maker: str, freer: str) -> Allocation:
        """The live allocation that `freer` is asked to free."""
        allocation = self.at(number)
        is_live = allocation is not None and allocation.array is not None
        if allocation and is_live and (allocation.address, allocation.maker) == (number, maker):
            return allocation
        is_inside = allocation and is_live and allocation.address != number
        raise KernelError(
            "bad-address",
            f"{freer} got {'an address inside ' if is_inside else ''}{self.describe(number)}. Give "
            f"it what {maker} returned, once.",
        )

    def describe(self, number: int) -> str:
        """What an address is, if it is not one of a live allocation."""
        if allocation := self.at(number):
            return allocation.describe()
        if number < _NEAR_NULL or number > 2**64 - _NEAR_NULL:
            return "a null pointer"
        return f"a wild pointer or one to the host's memory ({number:#x})"

    def _is_taken(self, slot: int) -> bool:
        return slot in self._slots and self._slots[slot].array is not None


SPACE = AddressSpace()


class LaunchMemory:
    """The buffers of one launch, and their addresses in C++."""

    def __init__(self) -> None:
        self.buffers: dict[Allocation, Buffer] = {}
        self.tensors: dict[Any, Any] = {}  # that every core would make
        self._allocations: dict[Buffer, Allocation] = {}
        self._lent: list[Allocation] = []

    def gm_address(self, number: int, name: str = "") -> GmAddress:
        """The first use of an allocation gives it its `name`."""
        allocation = SPACE.at(number)
        if allocation is None or allocation.array is None:
            if number in CONTEXTS:
                raise unsupported(
                    "Using Hccl's context as memory, such as an HcclCombineOpParam,",
                    "Call GetRankId, GetRankDim, GetWindowsInAddr or GetWindowsOutAddr.",
                )
            return stray_address(number, SPACE.describe(number))
        if allocation not in self.buffers:
            self._pair(allocation, buffer := Buffer(name or "device memory", allocation.array))
            buffer.slack = SLACK
        return GmAddress(self.buffers[allocation], number - allocation.address)

    def number_of(self, address: GmAddress | None) -> int:
        if address is None:
            return 0
        buffer = address.buffer
        if buffer.stray:
            return (buffer.start + address.offset) % 2**64
        if buffer not in self._allocations:
            self._lent.append(SPACE.add(buffer.array))
            self._pair(self._lent[-1], buffer)
        return (self._allocations[buffer].address + address.offset) % 2**64

    def close(self) -> None:
        for allocation in self.buffers:
            if allocation.was_staged:
                map_nothing(allocation.address, allocation.size)
                allocation.was_staged = False
        for allocation in self._lent:
            allocation.array = None

    def _pair(self, allocation: Allocation, buffer: Buffer) -> None:
        self.buffers[allocation], self._allocations[buffer] = buffer, allocation


launch_memory: ContextVar[LaunchMemory] = ContextVar("launch_memory")
