"""Compiling the engine with Numba, each entry point on its first use."""

import functools
import inspect
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target

from ascend_jit.base.diagnoses import warn
from ascend_jit.base.errors import InputError
from ascend_jit.engine.cache import CodeFile, cache_folder, folder_for
from ascend_jit.engine.observer import current_observer
from ascend_jit.files.cache_folders import chosen_root

_Function = TypeVar("_Function", bound=Callable[..., Any])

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


def array_entry_point(
    *examples: Any, uses: Sequence[Path] = ()
) -> Callable[[_Function], _Function]:
    """Like `entry_point`, for a function outside the engine, of arrays like the `examples`.

    What it calls must lie in its own folder, in one that it `uses`, or among the engine's sources.
    """

    def decorate(function: _Function) -> _Function:
        def load() -> Any:
            signature = tuple(numba.typeof(example) for example in examples)
            folder = folder_for(Path(inspect.getfile(function)).parent, *uses)
            return _load(function, signature, folder)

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


def _load(
    function: Callable[..., Any], signature: tuple[Any, ...], folder: Path | None, **options: bool
) -> Any:
    file = None if folder is None else CodeFile(function, folder)
    dispatcher = _Dispatcher(function, _OPTIONS | options, file)
    with _interrupts_between_passes(), event.install_listener("numba:compile", _Announcer()):
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    if file and file.has_failed_to_save and chosen_root():
        warn(
            "cache-unwritable",
            f"Cannot write to ASCEND_JIT_CACHE_DIR ({chosen_root()}), so every start compiles "
            "afresh. Point it at a writable folder with room.",
        )
    return dispatcher


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    """What `numba.njit(nogil=True)` gives, with our file as its cache."""

    def __init__(
        self, function: Callable[..., Any], options: dict[str, Any], file: CodeFile | None
    ) -> None:
        options = {"nopython": True, "nogil": True, **options}
        super().__init__(function, locals={}, targetoptions=options)
        if file is not None:
            self._cache = file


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


# Setting Python's handler drops one that native code had set. Each of these puts its own back.
native_interrupt_handlers: list[Callable[[], None]] = []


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
        for restore in native_interrupt_handlers:
            restore()
    relay.on_start()
