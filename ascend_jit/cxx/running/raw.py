"""A kernel's reads and writes through plain pointers, as operations of its scalar unit.

The runtime tells of each before it happens. A read's bytes are staged then, and a write's are
collected when the core next has something to say.
"""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from ascend_jit.ascendc.scalar_access import load, store
from ascend_jit.base.dtypes import DType, as_dtype, uint8, uint16, uint32, uint64
from ascend_jit.base.errors import InputError
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import check_bounds, require_writable
from ascend_jit.checking.races import Polling
from ascend_jit.cxx.running import sites
from ascend_jit.cxx.running.crossing import scope
from ascend_jit.cxx.running.faults import refuse_on_chip_address
from ascend_jit.cxx.running.memory import launch_memory
from ascend_jit.cxx.running.staging import Staging
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.jitted.records import BY_POINTER, CACHED
from ascend_jit.machine.memory import Pointer, pointer_to

_CALL = "`*pointer`"  # as messages name it
_TRAITS = CACHED | BY_POINTER
_READ_AHEAD = 4096
_STATES_KEPT, _REPEATS_IF_STUCK = 64, 4096
_WORDS = {2: uint16, 4: uint32, 8: uint64}


class _Access(NamedTuple):
    number: int  # its address in C++
    pointer: Pointer
    trace: bytes
    before: bytes = b""  # what a write's place held


class _Pending:
    reads: _Access | None = None  # the start of those that go on without a message
    write: _Access | None = None

    def __init__(self) -> None:
        self._states: set[int] = set()
        self._repeats = 0

    def is_stuck(self, checksum: int) -> bool:
        """Whether the core's local variables have long gone round the same few values."""
        self._repeats = self._repeats + 1 if checksum in self._states else 0
        if len(self._states) > _STATES_KEPT:
            self._states.clear()
        self._states.add(checksum)
        return self._repeats > _REPEATS_IF_STUCK


def raw_read(reads_end: int, number: int, size: int, checksum: int) -> int:
    """Returns the address up to which the same instruction may read on, unannounced."""
    core, pending = current_core(), _pending()
    _end_reads(pending, reads_end)
    if write := pending.write:
        # g++ announces both ends of a struct's copy first, so a write may be yet to come.
        is_apart = not write.number - size < number < write.number + len(write.before)
        if not (is_apart and ctypes.string_at(write.number, len(write.before)) == write.before):
            _end_write(pending)
    pointer = _pointer_at(number, size)
    load(core, pointer, _size_within(pointer, number, size), _CALL, _TRAITS)
    core.launch.parts[Polling].notice(pending.is_stuck(checksum))
    if write := pending.write:  # another core may have run, and closed its pages
        _staging().stage(write.number, len(write.before))
    ahead = min(pointer.limit - pointer.address, _READ_AHEAD)
    if ahead > size:  # nothing else runs before this core's next message
        pending.reads = _Access(number + size, pointer.moved(size), sites.trace.get())
        size = ahead
    _staging().stage(number, size)
    return number + size


def raw_write(reads_end: int, number: int, size: int) -> None:
    pending, pointer = _pending(), _pointer_at(number, size)
    _end_reads(pending, reads_end)
    _end_write(pending)
    check_bounds(current_core(), pointer, Region.contiguous(pointer.address, size), _CALL)
    require_writable(pointer.buffer, _CALL)
    pending.write = _Access(number, pointer, sites.trace.get(), _staging().stage(number, size))


def raw_settle(reads_end: int) -> None:
    pending = _pending()
    _end_reads(pending, reads_end)
    _end_write(pending)
    _staging().close()


def _staging() -> Staging:
    return current_core().launch.parts[Staging]


def _pending() -> _Pending:
    own = scope.get()
    pending: _Pending = own.raw or _Pending()
    own.raw = pending
    return pending


def _pointer_at(number: int, size: int) -> Pointer:
    refuse_on_chip_address(number)
    address = launch_memory.get().gm_address(number)
    dtype: DType = _WORDS.get(size, uint8)
    if address.buffer.array.itemsize == size > 1:
        with suppress(InputError):  # for messages, the array's own type if the chip has it
            dtype = as_dtype(address.buffer.array.dtype)
    return pointer_to(address.buffer, dtype, address.offset)


def _size_within(pointer: Pointer, number: int, size: int) -> int:
    """The vendor's programs copy arrays in whole words, of which the last may reach over."""
    room = pointer.limit - pointer.address
    if not (0 < room < size and size in _WORDS and number % size == 0):
        return size
    current_core().launch.warn_once(
        "read-past-end",
        f"{_CALL} reads {size} bytes, of which the last {size - room} lie after the end of "
        f"`{pointer.buffer.name}`. Leave those unused, or allocate whole words.",
    )
    return room


def _end_reads(pending: _Pending, end: int) -> None:
    reads, pending.reads = pending.reads, None
    if reads and end > reads.number:
        _end_write(pending)  # it came before them
        with _at_its_line(reads):
            load(current_core(), reads.pointer, end - reads.number, _CALL, _TRAITS)


def _end_write(pending: _Pending) -> None:
    write, pending.write = pending.write, None
    if write is None:
        return
    core = current_core()
    values = _staging().collect(write.number, len(write.before))
    source = core.scratch("a pointer's value", len(values), uint8)
    source.buffer.array[:] = values
    with _at_its_line(write):
        store(core, write.pointer, source, _CALL, _TRAITS)


@contextmanager
def _at_its_line(access: _Access) -> Iterator[None]:
    now = sites.trace.get()
    sites.trace.set(access.trace)
    yield
    sites.trace.set(now)  # not after an error, which is the access's
