"""Loading the runtime, and calling into C++. runtime/crossing.cpp is the other half."""

import ctypes
import itertools
import signal
import struct
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, NoReturn

from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import round_up
from ascend_jit.base.regions import Region
from ascend_jit.cxx.running import sites
from ascend_jit.cxx.running.memory import SPACE
from ascend_jit.engine.compiler import native_interrupt_handlers

_POINTER, _SIZE = ctypes.c_void_p, ctypes.c_size_t
_serials = itertools.count(1)
_turn = threading.RLock()  # a library's variables and the signal handlers are the process's


class _Runtime:
    """A process has one, whichever compiler built it."""

    library: Any = None
    watchers = 0


class Parameter(NamedTuple):
    kind: str  # pointer, struct, or a number's type
    size: int
    element: str  # the type that a pointer points to, if a tensor could have it


class Function(NamedTuple):
    """A C++ function, and the one that takes its arguments out of a block of bytes."""

    runner: int
    address: int
    parameters: tuple[Parameter, ...] = ()


class Scope:
    """What C++ holds by a key: the host's objects, or those of one run of a kernel's body."""

    def __init__(self, block_locals: tuple[int, bytes] | None = None, variables: int = 0) -> None:
        self.kept: dict[int, Any] = {}
        self.keys: dict[Any, int] = {}  # of the values that are kept only once
        self.core: Any = None  # runtime.h's Core
        self.has_returned = False  # inside REGIST_MATMUL_OBJ
        self.raw: Any = None
        self.repeats: Any = None
        if block_locals is not None:
            address, initial = block_locals
            head = struct.pack("7Q", next(_serials), 0, address, len(initial), 0, 0, variables)
            self.core = ctypes.create_string_buffer(head + initial)

    def keep(self, value: Any) -> int:
        key = next(_serials)
        self.kept[key] = value
        return key


scope: ContextVar[Scope] = ContextVar("scope", default=Scope())  # noqa: B039  # the host's


def attach(path: str, names: dict[int, Any], abandon: Callable[[BaseException], NoReturn]) -> None:
    """Load the runtime, unless one is loaded. `abandon` gets an error that cannot be raised."""
    with _turn:
        if _Runtime.library is not None:
            return
        SPACE.reserve()
        library = open_library(path)
        library.ascend_jit_enter.argtypes = _POINTER, _POINTER, ctypes.c_char_p, _SIZE, _POINTER
        library.ascend_jit_enter.restype = None
        library.kept_alive = objects = names, sites.trace.set, abandon
        library.ascend_jit_attach(*map(ctypes.py_object, objects))
        library.ascend_jit_set_device_memory(_SIZE(SPACE.start), _SIZE(SPACE.size))
        native_interrupt_handlers.append(library.ascend_jit_retake_interrupt)
        _Runtime.library = library


def open_library(path: str) -> Any:
    try:
        with _turn:
            return ctypes.PyDLL(path)
    except OSError as error:
        raise InputError("bad-program", f"Cannot load the built code: {error}.") from None


def address_of(library: Any, name: str) -> int:
    return ctypes.cast(library[name], _POINTER).value or 0


def main_of(library: Any) -> Function:
    return Function(
        address_of(_Runtime.library, "ascend_jit_run_main"), address_of(library, "main")
    )


def watch_host(region: Region, with_reads: bool) -> None:
    """Hear of the host's writes to this memory."""
    _Runtime.library.ascend_jit_watch_host(_SIZE(region.start), _SIZE(region.width), with_reads)


def unwatch_host() -> None:
    _Runtime.library.ascend_jit_unwatch_host()


def block_of(arguments: Sequence[bytes]) -> bytes:
    """As launch.h unpacks it."""
    return b"".join(each.ljust(round_up(len(each), 16), b"\0") for each in arguments)


def enter(function: Function, block: bytes) -> None:
    """Call a function, on the running core or on the host. An error gets the C++ line's site."""
    try:
        _Runtime.library.ascend_jit_enter(
            function.runner, function.address, block, len(block), scope.get().core
        )
    except BaseException as error:
        vars(error).setdefault("site", sites.current_site())
        raise


@contextmanager
def watching_signals() -> Iterator[None]:
    """Around any C++ that runs. Ctrl-C is taken only where it would raise KeyboardInterrupt."""
    with _turn:
        is_main = threading.current_thread() is threading.main_thread()
        if not _Runtime.watchers:
            _Runtime.library.ascend_jit_watch_signals(
                is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler
            )
        _Runtime.watchers += 1
        try:
            yield
        finally:
            _Runtime.watchers -= 1
            if not _Runtime.watchers:
                _Runtime.library.ascend_jit_unwatch_signals()


def watch_signals_for_good() -> None:
    """For a program, whose threads take turns only for their launches."""
    _Runtime.watchers += 1
    _Runtime.library.ascend_jit_watch_signals(
        signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
