"""Preprocessed C++ as tokens, and the brackets among them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

RAW_STRING = r'R"(?P<fence>[^(\s"]*)\((?s:.*?)\)(?P=fence)"'
_TOKEN = re.compile(
    rf"""^[ \t]*\#.*                               # a line marker or a pragma
    | (?P<token>
        (?:u8|[uUL])?{RAW_STRING}
      | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*'
      | \d(?:'?\w|\.)* | \w+ | :: | -> | \.\.\. | \S
    )""",
    re.MULTILINE | re.VERBOSE,
)
_MARKER = re.compile(r'^# \d+ "(?P<file>.*)"(?P<flags>[ 1-4]*)$', re.MULTILINE)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Token(NamedTuple):
    text: str
    start: int
    end: int


def tokens_of(text: str) -> list[Token]:
    matches = _TOKEN.finditer(text)
    return [Token(each["token"], each.start(), each.end()) for each in matches if each["token"]]


def users_tokens(text: str, signs: Sequence[str]) -> list[Token]:
    """All but those of the headers that hold none of the `signs`, which are most of the text."""
    return [
        Token(match["token"], match.start(), match.end())
        for start, end in users_parts(text, signs, with_systems=True)
        for match in _TOKEN.finditer(text, start, end)
        if match["token"]
    ]


def users_parts(text: str, signs: Sequence[str], with_systems: bool) -> Iterator[tuple[int, int]]:
    """Where they start and end. A project may bring its own kernels in as system headers."""
    markers = [*_MARKER.finditer(text)]
    ends = [*(marker.start() for marker in markers[1:]), len(text)]
    parts = [*zip(markers, ends, strict=True)]
    marked = {
        marker["file"]
        for marker, end in parts
        if any(text.find(sign, marker.end(), end) >= 0 for sign in signs)
    }
    for marker, end in parts:
        is_systems = "3" in marker["flags"]
        is_header = is_systems or marker["file"].endswith((".h", ".hpp"))
        if (marker["file"] in marked or not is_header) and (with_systems or not is_systems):
            yield marker.end(), end


def closer_of(tokens: list[Token], opener: int) -> int | None:
    """The index of the bracket that closes the one at `opener`."""
    kind, depth = tokens[opener].text, 0
    for index in range(opener, len(tokens)):
        depth += (tokens[index].text == kind) - (tokens[index].text == _CLOSERS[kind])
        if not depth:
            return index
    return None


def outermost(tokens: list[Token]) -> Iterator[int]:
    """In a declaration, the indices of the tokens that no bracket encloses, angle ones included."""
    depth = angles = 0
    for index, token in enumerate(tokens):
        depth -= token.text in _CLOSERS.values()
        angles -= not depth and angles > 0 and token.text == ">"
        if not (depth or angles):
            yield index
        angles += not depth and token.text == "<"
        depth += token.text in _CLOSERS


def on_one_line(text: str, tokens: list[Token]) -> str:
    """The tokens' text, spaced where it was."""
    words = (" " * text[token.start - 1].isspace() + token.text for token in tokens)
    return "".join(words).strip()


def marker_at(text: str, position: int) -> str:
    """A line marker after which the text goes on in the file and on the line that it has here."""
    *_, marker = _MARKER.finditer(text, 0, position)
    line = int(marker[0].split()[1]) + text.count("\n", marker.end() + 1, position)
    return f'# {line} "{marker["file"]}"' + " 3" * ("3" in marker["flags"])
