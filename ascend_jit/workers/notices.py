"""What an item may tell the parent of its process while it runs. In any other process, nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

# A reply is a pickle, which starts with none of these.
PAUSE, RESUME, RETIRE, STOPPED_AT = b"pause", b"resume", b"retire", b"stopped at "

listeners: list[Callable[[bytes], None]] = []


@contextmanager
def untimed() -> Iterator[None]:
    """The time limit stands still, as for a build that later items will share."""
    _tell(PAUSE)
    try:
        yield
    finally:
        _tell(RESUME)


def retire() -> None:
    """This process is not to be trusted with another item."""
    _tell(RETIRE)


def _tell(notice: bytes) -> None:
    for listener in listeners:
        listener(notice)
