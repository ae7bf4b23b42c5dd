"""Reading users' files, and writing them whole or not at all."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from ascend_jit.base.errors import InputError
from ascend_jit.files.encoding import as_text

_CHUNK = 2**20
_NOT_TEXT = {
    b"PK\x03\x04": "an Excel workbook or another ZIP file. Save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save it as CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
}


def open_text(path: str | os.PathLike[str], limit: int) -> TextIO:
    """A file of up to `limit` bytes in Unicode, GBK or Windows-1252, as text with LF line ends."""
    data = read_bytes(path, limit)
    for mark, kind in _NOT_TEXT.items():
        if data.startswith(mark):
            raise InputError("bad-file", f"{path} is {kind}.")
    return as_text(data, str(path))


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[io.BufferedReader]:
    """Open a file, and report any failure to read it as an `InputError`."""
    try:
        with open(path, "rb") as stream:
            yield stream
    except InputError:
        raise
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            "unreadable-file", f"Cannot read {path}: {cause}. Check the path."
        ) from None


def read_bytes(path: str | os.PathLike[str], limit: int) -> bytes:
    with reading(path) as stream:
        size, held = os.fstat(stream.fileno()).st_size, io.BytesIO()
        # A pipe does not know its size.
        while size <= limit and (chunk := stream.read(_CHUNK)):
            held.write(chunk)
            size = max(size, held.tell())
    if size > limit:
        raise InputError("bad-file", f"{path} is over the limit of {limit >> 20} MiB. Split it.")
    return held.getvalue()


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


def write_bytes(path: str | os.PathLike[str], data: bytes) -> None:
    with replacing(path) as stream:
        stream.write(data)


def append_bytes(path: Path, data: bytes) -> None:
    try:
        with path.open("ab") as stream:
            stream.write(data)
    except OSError as error:
        raise _unwritable(path, error.strerror or str(error)) from None


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            "unwritable-file", f"Cannot make the folder {path}: {error.strerror}. Name another."
        ) from None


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
