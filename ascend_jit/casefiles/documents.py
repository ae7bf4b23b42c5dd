"""TOML and JSON, within limits that keep their parsers quick and small."""

import json
import re
import tomllib
from typing import Any

from ascend_jit.base.errors import InputError
from ascend_jit.casefiles.reader import Reader

MAX_DEPTH = 20  # of nested lists and tables, and of the parts of a dotted key
# A missing closing quote is let through here, so that the scan stays linear. The parser names it.
_WORD = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"?+|'[^'\n]*+'?+)"""
_TOML_TOKEN = re.compile(
    r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"{0,5}'
    r"|'''(?:[^']|'(?!''))*+'{0,5}"
    rf"|#.*|(?P<deep>(?:{_WORD}[ \t]*+\.[ \t]*+){{{MAX_DEPTH}}})|{_WORD}"
    r"|(?P<open>[\[{])|(?P<close>[\]}])|(?P<comma>,)"
)


def load_toml(text: str, reader: Reader) -> dict[str, Any]:
    """The text is scanned first, as `tomllib` needs time and memory as a key's depth squared."""
    commas = [0]  # so far, in each bracket that is open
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
        else:
            line = text.count("\n", 0, token.start()) + 1
            raise _too_deep(f"{reader.path}:{line}")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise InputError("bad-file", f"{reader.path} is not valid TOML: {error}.") from None


def load_json(text: str, path: str) -> list[Any]:
    """The items of a list, or one object, or one from each line."""
    if re.match(r"\s*\{[^\n]*\}[ \t]*\n\s*\{", text):  # as in results.jsonl
        text = "[" + re.sub(r"\n(?=\{)", "\n,", text.strip()) + "]"
    try:
        document = json.loads(text)
    except RecursionError:
        raise _too_deep(path) from None
    except ValueError as error:
        raise InputError(
            "bad-file",
            f"{path} is not valid JSON: {error}. "
            "JSON has no comments, and no comma before a bracket.",
        ) from None
    items = document if isinstance(document, list) else [document]
    level: list[Any] = [items]
    for _ in range(MAX_DEPTH):
        contents = (each.values() if isinstance(each, dict) else each for each in level)
        level = [inner for each in contents for inner in each if isinstance(inner, list | dict)]
    if level:
        raise _too_deep(path)
    return items


def _too_deep(place: str) -> InputError:
    return InputError(
        "bad-file",
        f"{place}: a key or a value is nested too deeply. The limit is {MAX_DEPTH} levels, and no "
        "case needs so many. Remove it.",
    )
