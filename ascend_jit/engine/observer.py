"""How a front end hears that the engine is compiling, and how far it has come."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Observer:
    """Ignores everything; override what matters. Calls arrive on the thread that launched."""

    def compiling(self) -> None:
        """No cached code fits, and compiling has begun."""

    def advanced(self, multiply_adds: int) -> None:
        """This much more work is done."""


_SILENT = Observer()
_current: ContextVar[Observer] = ContextVar("observer")


def current_observer() -> Observer:
    return _current.get(_SILENT)


@contextmanager
def observed_by(observer: Observer) -> Iterator[None]:
    token = _current.set(observer)
    try:
        yield
    finally:
        _current.reset(token)
