"""TOML and JSON, within limits that keep their parsers quick and small."""

import json
import re
import tomllib
from typing import Any

from ascend_jit.base.errors import InputError
from ascend_jit.casefiles.reader import Reader

MAX_DEPTH = 20  # of nested lists and tables
_MAX_KEY_PARTS = 6  # a case needs at most 4
_MAX_KEYS = 1000  # different ones, in TOML. There are far fewer fields
_MAX_CONTAINERS = 2_000_000  # lists and objects, in JSON
_MAX_DIGITS = 1000  # Python refuses to print a number that is a few times longer
# A missing closing quote is let through here, so that the scans stay linear. The parser names it.
_STRING = r'"(?:[^"\\\n]++|\\.)*+"?+'
_WORD = rf"(?:[\w-]++|{_STRING}|'[^'\n]*+'?+)"
_PART = rf"(?:{_WORD}[ \t]*+\.[ \t]*+)"
_KEY = rf"{_PART}{{0,{_MAX_KEY_PARTS - 1}}}+{_WORD}[ \t]*+"
_TOML_TOKEN = re.compile(
    r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"{0,5}'
    r"|'''(?:[^']|'(?!''))*+'{0,5}"
    rf"|#.*|(?P<key>{_KEY}=|^[ \t]*+\[\[?+[ \t]*+{_KEY}\]\]?+(?=[ \t]*+(?:#|$)))"
    rf"|(?P<dotted>{_PART}{{{_MAX_KEY_PARTS}}})|(?P<huge>-?\d\w{{{_MAX_DIGITS}}})|{_WORD}"
    r"|(?P<open>[\[{])|(?P<close>[\]}])|(?P<comma>,)",
    re.MULTILINE,
)
_JSON_BRACKET = re.compile(rf'(?:[^"\[\]{{}}]++|{_STRING})*+(.?)')
_TOO_DEEP = f"a key or a value is nested too deeply. The limit is {MAX_DEPTH} levels"
_TOO_LONG = f"a number is over the limit of {_MAX_DIGITS:,} digits"
_TOML_FAULTS = {
    "open": _TOO_DEEP,
    "dotted": f"a key or a value is nested too deeply. The limit is {_MAX_KEY_PARTS} dotted parts",
    "key": f"the file is over the limit of {_MAX_KEYS:,} different keys",
    "huge": _TOO_LONG,
}


def load_toml(text: str, reader: Reader) -> dict[str, Any]:
    """The text is scanned first, as `tomllib` needs time and memory as a key's depth squared."""
    commas = [0]  # so far, in each bracket that is open
    keys: set[str] = set()
    for token in _TOML_TOKEN.finditer(text):
        if token.lastgroup is None:
            continue
        if token.lastgroup == "comma":
            commas[-1] += 1
            reader.require_room(commas[-1])  # every item of a list makes a case
        elif token.lastgroup == "close":
            commas = commas[:-1] or [0]
        elif token.lastgroup == "open" and len(commas) <= MAX_DEPTH:
            commas.append(0)
        elif token.lastgroup == "key" and len(keys) < _MAX_KEYS:
            keys.add(token[0])
        else:
            line = text.count("\n", 0, token.start()) + 1
            raise _excessive(f"{reader.path}:{line}", _TOML_FAULTS[token.lastgroup])
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError("bad-file", f"{reader.path} is not valid TOML: {error}.") from None


def load_json(text: str, reader: Reader) -> list[Any]:
    """The items of a list, or one object, or one from each line."""

    def integer(digits: str) -> int:
        if len(digits) > _MAX_DIGITS:
            raise _excessive(reader.path, _TOO_LONG)
        return int(digits)

    _scan_json(text, reader)
    if re.match(r"\s*\{[^\n]*\}[ \t]*\n\s*\{", text):  # as in results.jsonl
        text = "[" + text.strip().replace("\n{", "\n,{") + "]"
    try:
        document = json.loads(text, parse_int=integer)
    except json.JSONDecodeError as error:
        raise InputError(
            "bad-file",
            f"{reader.path} is not valid JSON: {error}. "
            "JSON has no comments, and no comma before a bracket.",
        ) from None
    return document if isinstance(document, list) else [document]


def _scan_json(text: str, reader: Reader) -> None:
    """Count before parsing, since parsed rows take ten times the room of their text."""
    objects = [0]  # so far, in each bracket that is open
    containers = 0
    for token in _JSON_BRACKET.finditer(text):
        if (bracket := token[1]) not in ("[", "{"):
            objects = objects[:-1] or [0]
            continue
        if bracket == "{":
            objects[-1] += 1
            reader.require_room(objects[-1])
        objects.append(0)
        if len(objects) > MAX_DEPTH + 1:
            raise _excessive(reader.path, _TOO_DEEP)
        if (containers := containers + 1) > _MAX_CONTAINERS:
            raise InputError(
                "bad-file",
                f"{reader.path} is over the limit of {_MAX_CONTAINERS:,} lists and objects. "
                "Split it.",
            )


def _excessive(place: str, fault: str) -> InputError:
    return InputError("bad-file", f"{place}: {fault}, and no case needs so many. Remove it.")
