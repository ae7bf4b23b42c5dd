"""Turning users' bytes into text. chardet finds the encoding, unless the user has named it."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import TextIO

from ascend_jit.base.errors import InputError, shorten

UNICODE = (
    *("utf-32", "utf-32-le", "utf-32-be", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-8-sig", "utf-8"),
)
_USUAL = (*UNICODE, "gb18030", "cp1252")  # GB18030 includes GBK

_HEAD_BYTES = 4096
_MOST_WORDS = 100_000
# Bytes beyond ASCII, with the ASCII ones that may complete their last character in GB18030.
_WORD = re.compile(rb"[\x80-\xff][\x80-\xff]*(?:[0-9][\x80-\xff][0-9]|[@-~])?")

_named: ContextVar[str | None] = ContextVar("encoding", default=None)


@contextmanager
def text_encoding(name: str | None) -> Iterator[None]:
    """Read text files in this encoding during the block. With None, each file's is detected."""
    token = _named.set(None if name is None else _codec_named(name))
    try:
        yield
    finally:
        _named.reset(token)


def named_encoding() -> str | None:
    """The encoding that `text_encoding` has set, under Python's name for it."""
    return _named.get()


def _codec_named(name: str) -> str:
    try:
        b"text".decode(name, errors="replace")  # refuses codecs that are not for text, as base64
    except (LookupError, ValueError):
        raise InputError(
            "bad-argument",
            f"--encoding is {shorten(name)}, which is not a text encoding. Use a name such as "
            "utf-8, gbk, windows-1252 or utf-16-le.",
        ) from None
    codec = codecs.lookup(name).name
    return "utf-8-sig" if codec == "utf-8" else codec  # which reads it with a mark or without


def encoding_of(data: bytes, candidates: Sequence[str] = _USUAL) -> str | None:
    """The named encoding, or the likeliest candidate; the last if none fits. None for binary."""
    if named := named_encoding():
        return named
    import chardet  # most commands read no text

    return chardet.detect(
        _excerpt(data),
        include_encodings=candidates,
        no_match_encoding=candidates[-1],
        compat_names=False,
    )["encoding"]


def _excerpt(data: bytes) -> bytes:
    """Each word beyond ASCII, once. chardet expects prose, and a table's repeats mislead it."""
    if data.startswith(codecs.BOM_UTF8):  # which holds even if a later word breaks it
        return codecs.BOM_UTF8
    # UTF-16 and UTF-32, which are full of zeros, cannot be cut into words byte by byte.
    head = data[:_HEAD_BYTES].replace(bytes(8), b"")
    if 5 * head.count(0) > len(head) or head.startswith((codecs.BOM_LE, codecs.BOM_BE)):
        return head
    words = (match[0] for match in islice(_WORD.finditer(data), _MOST_WORDS))
    return b" ".join(dict.fromkeys(words))


def as_text(data: bytes, path: str) -> TextIO:
    """The content of the file at `path`, with LF line ends."""
    encoding = encoding_of(data)
    if encoding is None:
        raise InputError(
            "bad-file",
            f"{path} is not text in Unicode, GBK or Windows-1252. Save it as UTF-8, or name its "
            "encoding with --encoding.",
        )
    if named_encoding():  # a wrong name must not garble the text in silence
        try:
            codecs.getincrementaldecoder(encoding)().decode(data)
        except UnicodeError as error:
            raise wrong_encoding(path, error) from None
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors="replace")


def wrong_encoding(path: str, error: UnicodeError) -> InputError:
    return InputError(
        "bad-file",
        f"{path} is not in the encoding that --encoding names ({error}). Name another, or leave "
        "the option out to have it detected.",
    )
