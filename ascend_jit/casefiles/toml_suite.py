"""TOML suites: defaults, and cases whose lists are the axes of a grid."""

import itertools
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.casefiles.documents import load_toml
from ascend_jit.casefiles.entry import Entry, bias_flag
from ascend_jit.casefiles.fields import FILES, RANGES, VERSION, Fields, field_named, require_field
from ascend_jit.casefiles.groups import GROUPS, TENSOR_GROUPS, flattened, group_of
from ascend_jit.casefiles.own_code import is_built_in
from ascend_jit.casefiles.reader import Reader

_CASE_HEADER = re.compile(r"^[^\S\n]*\[\[\s*cases?\s*\]\]", re.IGNORECASE | re.MULTILINE)
_ABOUT = ("name", "title", "description")

_NEVER_AXES = (*TENSOR_GROUPS, "attributes", "include", "tags")  # whose lists are single values
_WRITTEN_IN_SIZES = {*GROUPS, "workspace", "block_dim", "tiling"} - {"defines"}

_Axis = list[tuple[str, Fields]]  # each choice's part of the id, and the fields that it sets


def read(text: str, reader: Reader) -> tuple[int, Iterator[Entry]]:
    """How many cases the suite has, and the cases."""
    reader.require_room(sum(1 for _ in _CASE_HEADER.finditer(text)))  # before the slow parser
    defaults, tables = _suite(load_toml(text, reader), reader.path)
    lines = [at for at, line in enumerate(text.split("\n"), 1) if _CASE_HEADER.match(line)]
    places = lines if len(lines) == len(tables) else [None] * len(tables)
    count = 0
    for table in tables:
        size = 1
        with suppress(InputError):  # it becomes one case, with that error
            size = math.prod(map(len, _grid(defaults, table, reader)[1]))
        count += size
        reader.require_room(count)
    grids = zip(tables, places, strict=True)
    return count, (one for table, line in grids for one in _entries(defaults, table, line, reader))


def _entries(defaults: Fields, table: Fields, line: int | None, reader: Reader) -> Iterator[Entry]:
    try:
        fixed, axes = _grid(defaults, table, reader)
    except InputError as error:
        yield reader.refused({"id": table.get("id")}, line, error)
        return
    for choices in itertools.product(*axes):
        varied: Fields = {}
        for _, chosen in choices:
            varied |= chosen
        fields = _merged(fixed, varied)
        # The number 1 only sets the tiling's field, and stored hashes rest on that.
        if fields.get("isBias") is True and "bias_dtype" not in fields:
            fields.setdefault("bias", True)
        if axes and fields.get("id"):
            labels = [str(fields["id"]), *(label for label, _ in choices)]
            fields["id"] = "/".join(labels)
        entry = reader.entry(fields, line)
        covered = set(vars(entry.problem)) if entry.problem else set()  # by a made-up id
        others = (f"/{label}" for label, chosen in choices if set(chosen) - covered)
        yield entry._replace(suffix="".join(others))


def _merged(general: Fields, own: Fields) -> Fields:
    """A case that names its bias's type has a bias, though the defaults say that none has."""
    merged = general | own
    if "bias_dtype" in own and "bias" not in own and bias_flag(general.get("bias")) is False:
        del merged["bias"]
    return merged


def _suite(document: Fields, path: str) -> tuple[Fields, list[Fields]]:
    document = {key.lower(): value for key, value in document.items()}
    if (version := document.pop("version", VERSION)) not in (VERSION, str(VERSION)):
        raise InputError(
            "bad-file",
            f"{path} has version {shorten(version)}, but this ascend-jit reads version {VERSION}.",
        )
    defaults = document.pop("defaults", {})
    tables = document.pop("case") if "case" in document else document.pop("cases", [])
    tables = [tables] if isinstance(tables, dict) else tables
    is_shaped = isinstance(tables, list) and all(isinstance(t, dict) for t in [defaults, *tables])
    unknown = [key for key in document if key not in _ABOUT]
    if unknown or not is_shaped:
        found = f" has {shorten(unknown[0])}, but" if unknown else ":"
        raise InputError(
            "bad-file",
            f"{path}{found} a suite holds only version, a [defaults] table and [[case]] tables.",
        )
    return defaults, tables


def _grid(defaults: Fields, table: Fields, reader: Reader) -> tuple[Fields, list[_Axis]]:
    named = partial(_named, sizes=_size_names([defaults, table]), folder=Path(reader.path).parent)
    merged = _merged(named(defaults), named(table))
    fixed, axes = {}, []
    for name, value in merged.items():
        if name == "variants":
            if not (isinstance(value, list) and all(isinstance(each, dict) for each in value)):
                raise InputError(
                    "bad-case", "variants is a list of tables, as in [{m = 1, n = 2}]."
                )
            axes.append([_variant(named(each), index) for index, each in enumerate(value, 1)])
        elif _is_axis(name, value):
            axes.append([(_setting(name, v, i), {name: v}) for i, v in enumerate(value, 1)])
        else:
            fixed[name] = value
        if value == [] and group_of(name) not in _NEVER_AXES:
            raise InputError("bad-case", f"{name} is an empty list, so the grid has no cases.")
    return fixed, axes


def _named(table: Fields, sizes: set[str], folder: Path) -> Fields:
    """By each field's own name, with a `grid` table's lists among the rest."""
    named: Fields = {}
    for key, value in table.items():
        choices = value if isinstance(value, list) else [value]
        if key.lower() == "grid" and isinstance(value, dict):
            named |= _named(value, sizes, folder)
        elif key.lower() == "variants":
            named["variants"] = value
        elif key in sizes and field_named(key) in (None, *FILES):
            named[f"sizes.{key}"] = value
        elif (name := require_field(key)) == "operator":
            named["op" if all(is_built_in(each, folder) for each in choices) else name] = value
        else:
            named |= flattened({name: value})
    return named


def _size_names(value: Any, is_arithmetic: bool = False) -> set[str]:
    """The names that a case's shapes and counts are written in. Each may be a key of the case."""
    if isinstance(value, str):
        return set(re.findall(r"[^\W\d]\w*", value)) if is_arithmetic else set()
    if isinstance(value, list):
        return set().union(*(_size_names(each, is_arithmetic) for each in value))
    names: set[str] = set()
    for key, each in value.items() if isinstance(value, dict) else ():
        if is_arithmetic:
            names |= _size_names(each, key not in ("dtype", "file", "golden", "generator"))
        elif isinstance(each, list | dict) or key in ("workspace", "block_dim"):
            names |= _size_names(each, field_named(key) in _WRITTEN_IN_SIZES)
    return names


def _is_axis(name: str, value: Any) -> bool:
    if not isinstance(value, list) or group_of(name) in _NEVER_AXES:
        return False
    is_one_value = name in (*RANGES, "shape") and all(isinstance(v, int | float) for v in value)
    return not is_one_value


def _variant(fields: Fields, index: int) -> tuple[str, Fields]:
    if "variants" in fields:
        raise InputError("bad-case", "A variant cannot have variants; use another [[case]].")
    name = fields.pop("id", None)
    spelled = ",".join(_setting(key, value, index) for key, value in fields.items())
    return str(name or spelled or "plain"), fields


def _setting(name: str, value: Any, index: int) -> str:
    return f"{name.partition('.')[2] or name}={_label(value, index)}"


def _label(value: Any, index: int) -> str:
    if isinstance(value, list):
        return "x".join(_label(each, index) for each in value)
    if isinstance(value, dict):
        return str(index)
    return value if isinstance(value, str) else shorten(value).lower()
