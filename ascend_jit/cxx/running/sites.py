"""From the return addresses of C++ calls to the user's own lines."""

import ctypes
import functools
import os
import re
import shutil
from array import array
from contextvars import ContextVar

from ascend_jit.base.source_lines import CalledLine, Line, line_at, new_site
from ascend_jit.cxx.building.toolchain import run

_PLACE = re.compile(r"(.+):([1-9]\d*)(?: \(discriminator \d+\))?")
_NOT_THE_USERS = re.compile(
    r"^/usr/(include|lib)/|/include/c\+\+/|/ascend_jit/cxx/(include|runtime)/"
)
_SYSTEM_LIBRARIES = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")

# The runtime sets this before each message. Each core has a context of its own.
trace: ContextVar[bytes] = ContextVar("trace", default=b"")


class _Sites(dict[bytes, int]):
    def __missing__(self, addresses: bytes) -> int:
        return self.setdefault(addresses, new_site(functools.partial(_line_of, addresses)))


_sites = _Sites()


def current_site() -> int:
    """That of the C++ call which is under way."""
    return _sites[trace.get()]


def current_line() -> Line:
    return line_at(current_site())


class _Symbol(ctypes.Structure):
    """What `dladdr` fills in."""

    _fields_ = (
        ("library", ctypes.c_char_p),
        ("base", ctypes.c_size_t),
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_size_t),
    )


def library_at(address: int) -> tuple[str, int]:
    """The path of the library that holds an address, and where it starts; or else "" and 0."""
    symbol = _Symbol()
    _libc.dladdr(ctypes.c_size_t(address), ctypes.byref(symbol))
    return os.fsdecode(symbol.library or b""), symbol.base


_libc = ctypes.PyDLL(None)
_places: dict[int, list[tuple[str, int]]] = {}  # of each address, with any inlined callers


def _line_of(addresses: bytes) -> Line:
    frames = array("Q", addresses)
    if any(frame not in _places for frame in frames):  # a profile will ask for the others too
        _look_up(
            {frame for known in [addresses, *_sites] for frame in array("Q", known)} - {*_places}
        )
    places = [place for frame in frames for place in _places[frame]]
    if not places:
        return None
    line = CalledLine(places[0])
    line.callers = tuple(dict.fromkeys(places))[1:]  # a recursion repeats its lines
    return line


def _look_up(frames: set[int]) -> None:
    by_library: dict[str, dict[int, int]] = {}
    for frame in frames:
        _places[frame], (library, base) = [], library_at(frame)
        if library:
            # A return address is that of the instruction after the call.
            by_library.setdefault(library, {})[frame - 1 - base] = frame
    for library, offsets in by_library.items():
        if library.startswith(_SYSTEM_LIBRARIES) or not shutil.which("addr2line"):
            continue
        path, frame = library.replace("/proc/self/", f"/proc/{os.getpid()}/"), 0
        answer = run("addr2line", "-a", "-i", "-e", path, *map(hex, offsets)).stdout
        for text in answer.splitlines():
            if re.fullmatch(r"0x[0-9a-f]+", text):
                frame = offsets[int(text, 16)]
            elif (place := _PLACE.fullmatch(text)) and not _NOT_THE_USERS.search(place[1]):
                _places[frame].append((os.path.normpath(place[1]), int(place[2])))
