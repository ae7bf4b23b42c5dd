"""Writing users' files whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ascend_jit.errors import InputError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a new file that takes the place of `path` only if the block finishes."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
            with target.open("wb") as stream:
                yield stream
            return
        target = target.resolve()  # write through a link, not over it
        partial = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.partial")
        try:
            with partial.open("xb") as stream:
                yield stream
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error.strerror or str(error)) from None


def require_writable(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse now an output that would fail after the work, or that is one of the `inputs`."""
    if os.path.isdir(path):
        raise _unwritable(path, "it is a folder")
    if not os.path.isdir(path.parent):
        raise _unwritable(path, f"there is no folder {path.parent}")
    for other in inputs:
        if other and os.path.isfile(other) and os.path.isfile(path) and path.samefile(other):
            raise InputError(
                "unwritable-file", f"{path} is also an input, and would be lost. Name another file."
            )


def _unwritable(path: str | os.PathLike[str], cause: str) -> InputError:
    return InputError(
        "unwritable-file",
        f"Cannot write {path}: {cause}. Choose a file in a folder that exists, is writable and "
        "has room.",
    )
