"""Reading users' text files, and writing their files whole or not at all."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

from ascend_jit.base.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16's mark, with which it begins
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_SAMPLE_BYTES = 4096
_CHUNK = 2**20
# What two-byte UTF-8 is really used for: Latin-1, accents within a word, Greek symbols, Cyrillic.
_LIKELY_LETTERS = re.compile(
    "[\u0100-\u017f]+(?=[a-z])|(?<=[a-z])[\u0100-\u017f]+|[\u0410-\u044f][\u0430-\u044f]+"
    "|[\x00-\xff\u03b1-\u03c9]+"
)
_NOT_TEXT = {
    b"PK\x03\x04": "an Excel workbook or another ZIP file. Save it as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save it as CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
}


def evident_encoding(head: bytes) -> str | None:
    """The encoding that a file's first bytes give away, if they do."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows as ASCII with a zero byte after or before each character.
    even, odd = head[0:_SAMPLE_BYTES:2], head[1:_SAMPLE_BYTES:2]
    for encoding, low, high in (("utf-16-le", even, odd), ("utf-16-be", odd, even)):
        if high.count(0) > len(high) / 2 and low.count(0) < len(low) / 20:
            return encoding
    return None


def open_text(path: str | os.PathLike[str], limit: int) -> TextIO:
    """A file of up to `limit` bytes in Unicode, GBK or Windows-1252, as text with LF line ends."""
    data = read_bytes(path, limit)
    for mark, kind in _NOT_TEXT.items():
        if data.startswith(mark):
            raise InputError("bad-file", f"{path} is {kind}.")
    fitting = (name for name in ("utf-8", "gb18030") if _decodes(data, name))
    encoding = evident_encoding(data) or next(fitting, "cp1252")
    if encoding == "utf-8" and _is_gbk_in_disguise(data):
        encoding = "gb18030"
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace")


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


def _is_gbk_in_disguise(data: bytes) -> bool:
    """A few Chinese words in GBK can be valid UTF-8 too, of stray letters from other scripts."""
    if data.isascii() or re.search(rb"[\xe0-\xff]", data) or not _decodes(data, "gb2312"):
        return False
    return bool(_LIKELY_LETTERS.sub("", data.decode(errors="ignore")))


def _decodes(data: bytes, encoding: str) -> bool:
    """A character cut off by the end of the file does not count against an encoding."""
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        for start in range(0, len(data), _CHUNK):
            decoder.decode(data[start : start + _CHUNK])
    except UnicodeDecodeError:
        return False
    return True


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
