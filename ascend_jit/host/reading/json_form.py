"""Reads tilings from JSON: ours, a bare object of fields, or a list of either."""

import json
import re
from typing import Any

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.host.cube_tiling import FIELDS, TCubeTiling
from ascend_jit.host.reading.entry import MAX_ENTRIES, TilingRecord, field_named
from ascend_jit.host.structs import unknown_field

FORMAT_NAME = "ascend-jit-tiling"
FORMAT_VERSION = 1
MAX_JSON_CHARACTERS = 8 * 2**20

# JSON opens a line with a brace, perhaps inside brackets; a log line opens with "[INFO]".
_OPENING = re.compile(r"^[ \t]*(?:\[\s{0,200}){0,8}(?:\{|\[\s{0,200}\[)", re.MULTILINE)
_MARKDOWN_FENCE = re.compile(r"^```\w*[ \t]*$", re.MULTILINE)
_NOT_SPACE = re.compile(r"\S")
_TITLE_CHARACTERS = 2000


def looks_like_json(text: str) -> bool:
    """Whether `text` opens as JSON does, allowing a few title lines above it."""
    return _OPENING.search(text.lstrip()[:_TITLE_CHARACTERS]) is not None


def read_json(text: str) -> list[TilingRecord]:
    if len(text) > MAX_JSON_CHARACTERS:
        raise InputError(
            "tiling-file-too-large",
            f"The JSON is over the limit of {MAX_JSON_CHARACTERS >> 20} MiB. One tiling takes "
            "about 1 KiB; save the one that you need on its own.",
        )
    documents = _parse(_MARKDOWN_FENCE.sub("", text))
    if not 1 <= len(documents) <= MAX_ENTRIES:
        raise _bad(f"The JSON lists {len(documents):,} items; give 1 to {MAX_ENTRIES:,} tilings.")
    return [TilingRecord(_tiling(document)) for document in documents]


def _parse(text: str) -> list[Any]:
    """The top-level objects: one, a list of them, or several in a row as in JSON Lines."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_duplicates)
    opening = _OPENING.search(text)
    position = opening.start() if opening else 0
    documents: list[Any] = []
    try:
        while start := _NOT_SPACE.search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            documents += value if isinstance(value, list) else [value]
    except json.JSONDecodeError as error:
        raise _bad(
            f"The JSON breaks at line {error.lineno}, column {error.colno}: {error.msg}. JSON "
            "takes straight double quotes, and has no comments or trailing commas."
        ) from None
    except RecursionError:
        raise _bad("The JSON is nested too deeply; a tiling is one flat object.") from None
    except InputError:
        raise
    except ValueError:
        raise _bad("The JSON holds a number with thousands of digits; fields are int32.") from None
    return documents


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for spelling, value in pairs:
        key = field_named(spelling) or spelling.strip().lower()
        if key in members:
            raise _bad(f"The key {shorten(spelling)} appears twice in one object; keep one.")
        members[key] = value
    return members


def _tiling(document: Any) -> TCubeTiling:
    if isinstance(document, dict):
        _check_format(document)
        if "tiling" in document:  # our files, and the reports of --json
            document = document["tiling"]
        else:
            document = {k: v for k, v in document.items() if k not in ("format", "version")}
    if not isinstance(document, dict) or not document:
        raise _bad(f"Expected an object of TCubeTiling's fields, not {shorten(document)}.")
    for name in document:
        if name not in FIELDS:
            raise unknown_field("TCubeTiling", name, FIELDS)
    return TCubeTiling(**{name: _integer(value, name) for name, value in document.items()})


def _check_format(document: dict[str, Any]) -> None:
    name = document.get("format", FORMAT_NAME)
    if not isinstance(name, str) or name.strip().lower() != FORMAT_NAME:
        raise _bad(f'The format is {shorten(name)}, but a tiling file has "{FORMAT_NAME}".')
    version = _integer(document.get("version", FORMAT_VERSION), "version")
    if version > FORMAT_VERSION:
        raise InputError(
            "newer-tiling-format",
            f"The format version is {shorten(version)}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade ascend-jit, or save the tiling as a .bin file.",
        )
    if version < 1:
        raise _bad(f"The format version is {shorten(version)}; versions start at 1.")


def _integer(value: Any, name: str) -> int:
    """An integer, also as other tools write one: 128.0, "128" or true."""
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    if isinstance(value, str) and re.fullmatch(r"[-+]?[0-9]{1,18}", value.strip()):
        return int(value)
    raise _bad(f"{name} is {shorten(value)}; give an integer.")


def _bad(message: str) -> InputError:
    return InputError("bad-tiling-file", message)
