"""Each rank's own copy of a kernel's global and static variables, as each chip has its own.

A library is loaded once. runtime/crossing.cpp puts a rank's copy in place before any of its cores
runs, and saves the one that was there. A copy lasts from call to call, as a chip's variables do.
"""

import ctypes
import functools
import struct

from ascend_jit.cxx.running import sites
from ascend_jit.machine.launch import Launch
from ascend_jit.mc2.rank import OperatorLaunch

# The parts of a 64-bit ELF file that are needed here.
_FILE_HEADER = struct.Struct("32xQ16xH")  # where the segments' headers are, and how many
_SEGMENT = struct.Struct("II8xQ16xQ8x")  # its type, flags, address and size
_LOADED, _READ_ONLY_ONCE_LOADED, _IS_WRITABLE = 1, 0x6474E552, 2


def variables_of(launch: Launch, body: int) -> int:
    """The address of runtime.h's Variables for the kernel at `body`, or 0 outside a rank."""
    if not (isinstance(launch, OperatorLaunch) and launch.rank):
        return 0
    return ctypes.addressof(_copy_for(_library_of(body), launch.rank))


@functools.cache
def _library_of(body: int) -> int:
    return sites.library_at(body)[1]


@functools.cache
def _copy_for(library: int, rank: str) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(_as_loaded(library))


@functools.cache
def _as_loaded(library: int) -> bytes:
    """The place and the size of a library's variables, and their values before any rank ran."""
    first, count = _FILE_HEADER.unpack(ctypes.string_at(library, _FILE_HEADER.size))
    headers = ctypes.string_at(library + first, count * _SEGMENT.size)
    start = end = 0
    for kind, flags, address, size in _SEGMENT.iter_unpack(headers):
        if kind == _LOADED and flags & _IS_WRITABLE:
            start, end = max(start, address), max(end, address + size)
        elif kind == _READ_ONLY_ONCE_LOADED:  # the writable segment starts with it
            start = max(start, address + size)
    size = max(end - start, 0)
    return struct.pack("QQ", library + start, size) + ctypes.string_at(library + start, size)
