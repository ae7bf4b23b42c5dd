"""Compiling the engine with Numba, and keeping the result on disk.

Numba's own cache notices edits only to an entry point's file, and its index is not safe against
two writers with different keys. So each combination of sources, versions and CPU gets a folder of
its own, in which every entry point has one signature: rival writers then write the same thing.
"""

import functools
import hashlib
import inspect
import os
import signal
import stat
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from ascend_jit.base.diagnoses import warn
from ascend_jit.base.errors import InputError
from ascend_jit.engine.isa import host_isa, target
from ascend_jit.engine.observer import current_observer

_Function = TypeVar("_Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parents[1]
_JITTED_SOURCES = (
    "engine/*.py",
    "schedule/*.py",
    "machine/jitted/*.py",
    "base/integers.py",
    "base/packing.py",
)
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}  # no checks for division by zero
_loading = threading.Lock()
_libraries: list[Any] = []  # their code must outlive every operation that points to it

if numba.config.DISABLE_JIT:
    raise InputError(
        "bad-setting", "The engine is vector code with no Python form. Unset NUMBA_DISABLE_JIT."
    )


def inner(function: _Function) -> _Function:
    """Jit a function that only other jitted functions call."""
    return cast(_Function, numba.njit(function, no_cpython_wrapper=True, **_OPTIONS))


def entry_point(function: _Function) -> _Function:
    """Jit a function of integers that Python calls without the GIL, on first use."""
    signature = (numba.int64,) * len(inspect.signature(function).parameters)
    return _on_first_use(function, lambda: _load(function, signature, cache_folder()))


def routine(function: Callable[[int, int, int, int], int]) -> Callable[[], int]:
    """Jit a function of four integers for `call_routine`. The result gives its address."""
    signature = (numba.int64,) * 4

    @functools.cache
    def load() -> tuple[int, Any]:
        with _loading:
            dispatcher = _load(function, signature, cache_folder(), no_cfunc_wrapper=False)
        compiled = dispatcher.overloads[signature]
        name = compiled.fndesc.llvm_cfunc_wrapper_name
        return compiled.library.get_pointer_to_function(name), dispatcher

    return lambda: load()[0]


def compile_function(module: Any, name: str) -> int:
    """The address of a function in a module of LLVM IR, which is too small to be worth a file."""
    with _interrupts_between_passes(), global_compiler_lock:
        library = cpu_target.target_context.codegen().create_library(name)
        library.add_ir_module(module)
        _libraries.append(library)
        return int(library.get_pointer_to_function(name))


def array_entry_point(*examples: Any) -> Callable[[_Function], _Function]:
    """Like `entry_point`, for a function outside the engine, of arrays like the `examples`.

    What it calls must lie in its own folder or among the engine's sources.
    """

    def decorate(function: _Function) -> _Function:
        def load() -> Any:
            signature = tuple(numba.typeof(example) for example in examples)
            return _load(function, signature, _folder_for(Path(inspect.getfile(function)).parent))

        return _on_first_use(function, load)

    return decorate


def _on_first_use(function: _Function, load: Callable[[], Any]) -> _Function:
    compiled: list[Any] = []

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if not compiled:
            with _loading:
                if not compiled:
                    compiled.append(load())
        return compiled[0](*arguments)

    return cast(_Function, call)


def _folder_for(sources: Path) -> Path | None:
    """A cache of its own, so that editing these sources does not recompile the engine."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources.glob("*.py"))))
    engine = cache_folder()
    return engine and engine / f"{sources.name}-{digest.hexdigest()[:20]}"


def _load(
    function: Callable[..., Any], signature: tuple[Any, ...], folder: Path | None, **options: bool
) -> Any:
    dispatcher = numba.njit(function, nogil=True, **_OPTIONS | options)
    if folder is not None:
        setting, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = setting
    announcer = _Announcer()
    with _interrupts_between_passes(), event.install_listener("numba:compile", announcer):
        try:
            dispatcher.compile(signature)
        except Exception:
            if not announcer.has_started:  # the cached files are damaged: start them afresh
                dispatcher.recompile()
                dispatcher.compile(signature)
            elif not dispatcher.signatures:  # otherwise only saving failed, as on a full disk
                raise
    dispatcher.disable_compile()
    return dispatcher


class _Announcer(event.Listener):  # type: ignore[misc]
    """Tells the observer when Numba really compiles, as opposed to loading from the cache."""

    has_started = False

    def on_start(self, _: Any) -> None:
        if not self.has_started:
            self.has_started = True
            current_observer().compiling()

    def on_end(self, _: Any) -> None:
        pass


class _InterruptRelay(event.Listener):  # type: ignore[misc]
    """Holds Ctrl-C until Numba's next pass starts."""

    def __init__(self, handler: Callable[..., Any]) -> None:
        self._handler = handler
        self._held: tuple[Any, ...] = ()

    def hold(self, *signal_and_frame: Any) -> None:
        self._held = signal_and_frame

    def on_start(self, _: Any = None) -> None:
        if self._held and threading.current_thread() is threading.main_thread():
            held, self._held = self._held, ()
            self._handler(*held)

    def on_end(self, _: Any) -> None:
        pass


@contextmanager
def _interrupts_between_passes() -> Iterator[None]:
    """LLVM calls back into Python, where a KeyboardInterrupt would be printed and then lost."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    relay = _InterruptRelay(handler)
    signal.signal(signal.SIGINT, relay.hold)
    try:
        with event.install_listener("numba:run_pass", relay):
            yield
    finally:
        signal.signal(signal.SIGINT, handler)
    relay.on_start()


def _fingerprint() -> str:
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    versions = (sys.version, numba.__version__, llvmlite.__version__)
    digest = hashlib.sha256(repr((versions, target(), settings)).encode())
    for pattern in _JITTED_SOURCES:
        for source in sorted(_PACKAGE.glob(pattern)):
            digest.update(source.read_bytes())
    return f"{host_isa().name}-{digest.hexdigest()[:20]}"


def _cache_roots() -> Iterator[Path]:
    """Places for compiled code, best first."""
    if chosen := os.environ.get("ASCEND_JIT_CACHE_DIR"):
        yield Path(os.path.expanduser(chosen)).absolute()
        warn(
            "cache-unwritable",
            f"Cannot write to ASCEND_JIT_CACHE_DIR ({chosen}), so every start compiles afresh. "
            "Point it at a writable folder.",
        )
        return
    with suppress(RuntimeError):  # no home folder
        base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
        yield Path(base or Path.home() / ".cache") / "ascend-jit"
    if hasattr(os, "getuid"):
        with suppress(OSError):
            # Cached code gets run, so a folder that another user could have filled will not do.
            private = Path(tempfile.gettempdir()) / f"ascend-jit-{os.getuid()}"
            private.mkdir(mode=0o700, exist_ok=True)
            status = private.lstat()
            if status.st_uid == os.getuid() and status.st_mode == stat.S_IFDIR | 0o700:
                yield private


@functools.cache
def cache_folder() -> Path | None:
    """The folder for this engine's compiled code, or None if nowhere is writable."""
    name = _fingerprint()
    for root in _cache_roots():
        with suppress(OSError):
            (root / name).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=root / name).close()
            return root / name
    return None
