"""Fields that hold named members, such as `attributes`.

Each member becomes a field of its own, `attributes.alpha`. So defaults, variants, columns and
`--set` all replace one member and keep the others.
"""

import json
import shlex
from contextlib import suppress
from typing import Any

from ascend_jit.base.errors import InputError, shorten

TENSOR_GROUPS = ("inputs", "outputs")
GROUPS = frozenset((*TENSOR_GROUPS, "sizes", "scalars", "attributes", "defines"))


def group_of(name: str) -> str:
    """The group of a member, and any other field's own name."""
    return name.partition(".")[0]


def members(fields: dict[str, Any], group: str) -> dict[str, Any]:
    start = f"{group}."
    return {name.removeprefix(start): v for name, v in fields.items() if name.startswith(start)}


def lists_tensors(fields: dict[str, Any]) -> bool:
    """Whether a case is in the long form, and so describes no product."""
    return any(name.startswith(TENSOR_GROUPS) for name in fields)


def flattened(fields: dict[str, Any]) -> dict[str, Any]:
    if GROUPS.isdisjoint(fields):
        return fields
    flat = {}
    for name, value in fields.items():
        if name not in GROUPS:
            flat[name] = value
        elif value is not None:
            flat |= {f"{name}.{member}": each for member, each in _table(value, name).items()}
    return flat


def _table(value: Any, group: str) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if group in TENSOR_GROUPS:
        return _tensors(value, group)
    with suppress(ValueError, RecursionError):
        if isinstance(value, str) and value.lstrip().startswith("{"):
            return dict(json.loads(value))
        words = shlex.split(value) if isinstance(value, str) else value
        if isinstance(words, list) and all(isinstance(word, str) for word in words):
            pairs = (word.rstrip(",;").removeprefix("-D").partition("=") for word in words)
            return {name: text if equals else True for name, equals, text in pairs}
    raise InputError(
        "bad-case", f"{group} is {shorten(value)}; give a table, or words such as `NAME=1 OTHER=2`."
    )


def _tensors(value: Any, group: str) -> dict[str, Any]:
    if isinstance(value, list) and all(isinstance(t, dict) and "name" in t for t in value):
        named = {str(t["name"]): {key: t[key] for key in t if key != "name"} for t in value}
        if len(named) == len(value):
            return named
    raise InputError(
        "bad-case",
        f"{group} is {shorten(value)}. In a TOML suite, give each tensor a name of its own, as in "
        f'{group}.x = {{ shape = ["m", 64], dtype = "float16" }}.',
    )
