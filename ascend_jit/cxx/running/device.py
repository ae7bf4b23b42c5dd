"""The chip as a host program sees it: ACL's memory and copies. runtime/acl.cpp calls this."""

import ctypes
import functools
import mmap
import struct
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ascend_jit.base.diagnoses import is_silenced, warn
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import round_up
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import line_at, placed
from ascend_jit.chips import DEFAULT_CHIP, find_chip
from ascend_jit.cxx.running import acl_contexts, crossing, shared_memory, sites
from ascend_jit.cxx.running.memory import NO_ACCESS, READ_ONLY, READ_WRITE, SPACE, protect
from ascend_jit.cxx.running.streams import plain_job, streams, work_on
from ascend_jit.host import PlatformAscendC, PlatformAscendCManager

_KINDS = ("HOST_TO_HOST", "HOST_TO_DEVICE", "DEVICE_TO_HOST", "DEVICE_TO_DEVICE")


class _Pinned(NamedTuple):
    """Memory from aclrtMallocHost, which an asynchronous copy uses after its call has returned."""

    pages: mmap.mmap
    region: Region


class _Lock(NamedTuple):
    """Bytes that the host must leave alone, or leave unchanged, until it has waited for a copy."""

    region: Region
    pages: Region | None  # the whole ones among them, which the system can guard
    access: int
    stream: int
    time: int
    site: int

    def guard(self, access: int) -> None:
        if self.pages:
            protect(self.pages.start, self.pages.width, access)


class Device:
    chip = DEFAULT_CHIP
    is_chosen = False  # by a setting, which outranks the compiler's --npu-soc

    def __init__(self) -> None:
        self._pinned: dict[int, _Pinned] = {}
        self._locks: list[_Lock] = []
        self._unguarded: list[_Lock] = []  # for our own copies' sake
        self._copies = 0  # that threads are making now
        self._has_platform = False
        streams.after_waiting = self._unlock

    def built_for(self, soc: bytes) -> None:
        if not self.is_chosen:
            self.chip = find_chip(soc.decode())

    def chip_name(self) -> bytes:
        return self.chip.name.encode()

    def count_cores(self, of_vectors: bool) -> int:
        return self.chip.vector_cores if of_vectors else self.chip.cube_cores

    def platform(self, name: bytes) -> PlatformAscendC:
        usual = None if self._has_platform else self.chip.name
        self._has_platform = True
        return PlatformAscendCManager.GetInstance(name.decode(errors="replace") or usual)

    def require_room(self, call: str, size: int) -> None:
        if size > (self.chip.memory_bytes or DEFAULT_CHIP.memory_bytes or 0):
            raise KernelError(
                "out-of-memory",
                f"{call} asks for {size} bytes, more than {self.chip.name} has. Look for a "
                "negative or overflowed size.",
            )

    def allocate(self, size: int) -> int:
        """It starts as zeros, which the vendor's programs count on and ACL does not promise."""
        self.require_room("aclrtMalloc", size)
        allocation = SPACE.add(np.zeros(size, np.uint8), sites.current_site())
        allocation.device = acl_contexts.current_device()
        return allocation.address

    def free(self, number: int) -> None:
        allocation = SPACE.start_of(number, "aclrtMalloc", "aclrtFree")
        # The vendor's programs free an input before they synchronise.
        streams.wait_to_free(allocation.region, allocation.device)
        allocation.array, allocation.site = None, sites.current_site()

    def allocate_on_host(self, size: int) -> int:
        try:
            pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        except (OSError, OverflowError):
            raise KernelError(
                "out-of-memory", f"aclrtMallocHost cannot have {size} bytes. Check that size."
            ) from None
        address = ctypes.addressof(ctypes.c_char.from_buffer(pages))
        self._pinned[address] = _Pinned(pages, Region.contiguous(address, size))
        return address

    def free_on_host(self, number: int) -> bool:
        """ACL only returns an error, and some of the vendor's programs ignore it."""
        if number not in self._pinned:
            line = sites.current_line()
            warn(
                "bad-free",
                "aclrtFreeHost got memory that is freed, or is not from aclrtMallocHost. Give it "
                "what that returned, once.",
                placed("Host", line),
                line,
            )
            return False
        streams.wait_to_free(self._pinned[number].region, acl_contexts.current_device())
        self._pinned.pop(number).pages.close()
        return True

    def start_copy(
        self, target: int, room: int, source: int, size: int, kind: int, stream: int | None
    ) -> bytes:
        """Check a copy, and return the true addresses of its ends. `end_copy` must follow.

        They are null if the stream holds the copy, which is then made here.
        """
        call = "aclrtMemcpy" if stream is None else "aclrtMemcpyAsync"
        real = 2 * bool(SPACE.at(source)) + bool(SPACE.at(target))
        ends = self._start(call, {True: target, False: source}, room, size, stream, ctypes.memmove)
        if kind < len(_KINDS) and kind != real:
            warn(
                "copy-direction",
                f"{call} says ACL_MEMCPY_{_KINDS[kind]}, and its addresses go {_KINDS[real]}. "
                "The addresses decide here; make the two agree.",
                placed("Host", sites.current_line()),
                sites.current_line(),
            )
        return ends

    def start_fill(self, target: int, room: int, byte: int, size: int, stream: int | None) -> bytes:
        call = "aclrtMemset" if stream is None else "aclrtMemsetAsync"
        return self._start(
            call, {True: target}, room, size, stream, lambda at, n: ctypes.memset(at, byte, n)
        )

    def end_copy(self) -> None:
        self._copies -= 1
        self._guard()

    def refuse_touch(self, address: int, verb: str = "uses", size: int = 1) -> None:
        """Raise the error, if the host has no right to this address."""
        if (allocation := SPACE.at(address)) and allocation.maker == "GmAlloc":
            shared_memory.refuse_touch(allocation, address, verb, size)
        if allocation:
            raise KernelError(
                "host-access",
                f"The host {verb} byte {address - allocation.address} of {allocation.describe()}, "
                "which only kernels can reach. Use aclrtMemcpy to copy it, and aclrtFree to "
                "free it.",
            )
        for lock in self._locks:
            if lock.region.start - size < address < lock.region.end:
                copy = placed("aclrtMemcpyAsync", line_at(lock.site))
                raise KernelError(
                    "missing-sync",
                    f"The host {verb} memory that {copy} may still be copying. Call "
                    "aclrtSynchronizeStream first.",
                )

    def _start(
        self,
        call: str,
        ends: dict[bool, int],
        room: int,
        size: int,
        stream: int | None,
        move: Callable[..., object],
    ) -> bytes:
        """`ends` has the written address under True. `move` takes the true ones, and the size."""
        if size > room:
            raise KernelError(
                "out-of-bounds",
                f"{call} is given {size} bytes and room for {room}, so a chip refuses it and "
                "copies nothing. Check both sizes.",
            )
        regions = {side: self._region(call, number, size) for side, number in ends.items()}
        pinned = {side: self._pinned_at(number) for side, number in ends.items()}
        names = {side: {regions[side]: _name_of(number)} for side, number in ends.items()}
        work = work_on(call, sites.current_site(), names.get(False, {}), names[True])
        starts = [region.start for region in regions.values()]
        stream = None if stream is None else streams.key_of(stream)
        if stream is not None and not all(pinned[side] or SPACE.at(ends[side]) for side in ends):
            streams.wait(stream)  # with ordinary host memory, the call returns only when it is done
            stream = None
        if stream is not None and streams.is_held(stream):
            late = functools.partial(self._move_late, move, [*regions.values()])
            time, starts = streams.submit(plain_job(work, late), stream), [0]
        else:
            time = streams.add(work, stream)
        self._unguard(regions.values())
        for side, whole in pinned.items():
            if whole and stream is not None and not is_silenced("missing-sync"):
                self._lock(regions[side], whole, NO_ACCESS if side else READ_ONLY, stream, time)
        return struct.pack(f"{len(starts)}Q", *starts)

    def _move_late(self, move: Callable[..., object], regions: list[Region]) -> None:
        self._unguard(regions)
        move(*(region.start for region in regions), regions[0].width)
        self.end_copy()

    def _region(self, call: str, number: int, size: int) -> Region:
        allocation, whole = SPACE.at(number), self._pinned_at(number)
        if allocation and allocation.array is not None:
            whole = allocation.region
            start = whole.start + number - allocation.address
        elif allocation or not number:
            raise KernelError(
                "bad-address", f"{call} uses {SPACE.describe(number)}. Allocate the memory first."
            )
        else:
            start = number
        if whole and not whole.start <= start <= whole.end - size:
            raise KernelError(
                "out-of-bounds",
                f"{call} reaches bytes {start - whole.start} to {start - whole.start + size - 1} "
                f"of {_name_of(number)}, which has {whole.width}. Check the size and the offset.",
            )
        return Region.contiguous(start, size)

    def _pinned_at(self, number: int) -> Region | None:
        if number in self._pinned:
            return self._pinned[number].region
        regions = (pinned.region for pinned in self._pinned.values())
        return next((region for region in regions if region.start <= number < region.end), None)

    def _lock(self, region: Region, whole: Region, access: int, stream: int, time: int) -> None:
        """The host may be using the rest of a page, so only the hooks can watch all of a region."""
        start = round_up(region.start, mmap.PAGESIZE)
        end = round_up(region.end, mmap.PAGESIZE) if region.end == whole.end else region.end
        size = end - end % mmap.PAGESIZE - start
        pages = Region.contiguous(start, size) if size > 0 else None
        latest = _Lock(region, pages, access, stream, time, sites.current_site())
        others = [lock for lock in self._locks if lock.region != region or lock[:4] != latest[:4]]
        if len(others) == len(self._locks):  # or else it takes an earlier one's place
            crossing.watch_host(region, with_reads=access == NO_ACCESS)
        self._locks = [*others, latest]
        self._unguarded.append(latest)

    def _unguard(self, regions: Iterable[Region]) -> None:
        """A copy starts."""
        self._copies += 1
        for region in regions:
            start, end = region.start - mmap.PAGESIZE, region.end + mmap.PAGESIZE
            for lock in self._locks:
                if lock.region.start < end and start < lock.region.end:
                    lock.guard(READ_WRITE)
                    self._unguarded.append(lock)

    def _guard(self) -> None:
        if not self._copies:
            for lock in sorted(self._unguarded, key=lambda lock: -lock.access):
                lock.guard(lock.access)
            self._unguarded = []

    def _unlock(self) -> None:
        for lock in self._locks:
            lock.guard(READ_WRITE)
        self._locks = [lock for lock in self._locks if not streams.is_done(lock.stream, lock.time)]
        crossing.unwatch_host()
        for lock in self._locks:
            crossing.watch_host(lock.region, with_reads=lock.access == NO_ACCESS)
        self._unguarded = self._locks.copy()
        self._guard()


def _name_of(number: int) -> str:
    return "device memory" if SPACE.at(number) else "host memory"


device = Device()
