"""Turns a file's bytes into plain lines, whichever system and terminal wrote them."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from ascend_jit.files.encoding import UNICODE, encoding_of, wrong_encoding

_SAMPLE_BYTES = 4096
_LONGEST_LINE = 2**16  # of a longer line, only the tail waits for the next chunk
_CARRIED_TAIL = 1024
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_CONTROL_CHARACTER = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")


def is_binary(head: bytes) -> bool:
    """Whether a file that starts with `head` holds numbers rather than text."""
    sample = head[:_SAMPLE_BYTES].decode(_encoding(head), errors="replace")
    if "tiling" in sample.lower():  # a crash can leave a run of zero bytes in a log
        return False
    return len(_CONTROL_CHARACTER.findall(sample)) * 20 > len(sample)


def decode(head: bytes, rest: Iterator[bytes]) -> Iterator[str]:
    """The text in pieces of whole lines, with LF line ends and without colour codes."""
    decoder = codecs.getincrementaldecoder(_encoding(head))(errors="replace")
    held, chunk = "", head
    for following in chain(rest, [b""]):
        try:
            text = held + decoder.decode(chunk, final=not following)
        except UnicodeError as error:  # "utf-16" was named, and there is no byte-order mark
            raise wrong_encoding("The file", error) from None
        cut = _end_of_lines(text) if following else len(text)
        text, held, chunk = text[:cut], text[cut:], following
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        text = text.replace("\u00a0", " ")  # text copied from a web page has no-break spaces
        yield _COLOUR_CODE.sub("", text) if "\x1b" in text else text


def _end_of_lines(text: str) -> int:
    """Where the last whole line ends. A final CR may be half of a CRLF, so it does not count."""
    end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
    return end if len(text) - end <= _LONGEST_LINE else len(text) - _CARRIED_TAIL


def _encoding(head: bytes) -> str:
    # All that is read is ASCII, so GBK and other 8-bit encodings need no decoder of their own.
    # A log may hold binary debris between its lines.
    return encoding_of(head, UNICODE) or "utf-8"
