"""The fields that a case file may give: their names, other spellings and kinds of value."""

import json
import math
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.casefiles.groups import GROUPS, flattened, group_of
from ascend_jit.files.cells import is_nothing, to_flag, to_float, to_int
from ascend_jit.files.tables import column_key
from ascend_jit.host.cube_tiling import FIELDS

Fields = dict[str, Any]

VERSION = 1  # of case files
PER_CHANNEL = "per-channel"  # a scale that is drawn for each column
LIBRARY = "library"  # the template that stands for the vendor's own operator
DESCRIPTION = (
    *("dtype", "out_dtype", "bias_dtype", "trans_a", "trans_b"),
    *("a_format", "b_format", "c_format", "soc"),
)
FILES = ("a", "b", "bias", "golden")
PATHS = (*FILES, "tiling", "kernel", "reference", "scale")  # all that may name a file
CALL_FIELDS = GROUPS | {"include", "auto_sync", "workspace"}  # for a user's kernel or operator
TILING_FIELDS = tuple(name for name in FIELDS if name not in ("M", "N", "Ka", "Kb"))
INTEGERS = (
    *("version", "m", "n", "k", "batch", "batch_a", "batch_b", "ranks", "tiling_index"),
    *("block_dim", "seed", "offset", "calls"),
    *(name for name in TILING_FIELDS if name != "isBias"),
)
TIMES = ("measured_us", "aicore_max_us", "aicore_us")
NUMBERS = ("rtol", "atol", "max_mismatch", *TIMES, "mte2_us")
_FLAGS = (
    *("trans_a", "trans_b", "shared_bias", "split_k", "vendor_rule", "enabled", "expect_fail"),
    *("suspect", "auto_sync", "deals_shares"),
)
RANGES = ("range", "a_range", "b_range", "bias_range")
_WORDS = (
    *("op", "dtype", "out_dtype", "bias_dtype", "a_format", "b_format", "c_format", "soc"),
    *("distribution", "expect", "cores", "hf32", "b_dtype", "extras", "timing"),
)
_SPELLINGS = {
    "id": "name, case, case_id, case_name, test, test_name, 用例, 用例名, 用例名称, 用例编号, 名称",
    "op": "operation, op_type, 算子",
    "inputs": "input",
    "outputs": "output",
    "attributes": "attribute, attrs, attr",
    "defines": "define",
    "include": "includes, include_dirs",
    "workspace": "workspace_size, workspace_bytes",
    "dtype": "type, data_type, in_dtype, input_dtype, a_dtype, 数据类型",
    "out_dtype": "output_dtype, c_dtype, 输出类型",
    "trans_a": "transpose_a, transpose_x1, is_trans_a, a_trans",
    "trans_b": "transpose_b, transpose_x2, is_trans_b, b_trans",
    "a_format": "format_a",
    "b_format": "format_b",
    "c_format": "format_c, out_format",
    "soc": "chip, soc_version",
    "batch": "batch_size",
    "ranks": "rank_size, world_size",
    "block_dim": "block_num",
    "hf32": "enable_hf32",
    "extras": "options",
    "measured_us": "task_us, time_us, Task Duration(us), Duration(us)",
    "aicore_us": "aicore_time(us), aic_time(us)",
    "mte2_us": "aic_mte2_time(us)",
    "study": "group",
    "expect": "expected",
    "expect_fail": "xfail, expect_failure, expected_failure",
    "enabled": "is_enabled",
    "tags": "tag",
    "note": "notes, comment, comments, remark, remarks, description, 备注, 说明",
}
_ALIASES = {other: name for name, others in _SPELLINGS.items() for other in others.split(", ")}


def _integer(value: Any, name: str) -> int:
    return value if type(value) is int and abs(value) < 2**64 else to_int(_text(value, name), name)


def _number(value: Any, name: str) -> float:
    return to_float(_text(value, name), name)


def _flag(value: Any, name: str) -> bool:
    return value if isinstance(value, bool) else to_flag(_text(value, name), name)


def _integer_or_flag(value: Any, name: str) -> int:
    with suppress(InputError):
        return int(_flag(value, name))
    return _integer(value, name)


def _text(value: Any, name: str) -> str:
    if isinstance(value, list | tuple | dict) or (type(value) is int and abs(value) >= 2**64):
        raise InputError("bad-case", f"{name} is {shorten(value)}; give one plain value.")
    return str(value).strip()


def _word(value: Any, name: str) -> str:
    return unicodedata.normalize("NFKC", _text(value, name))  # a Chinese keyboard's wide letters


def _template(value: Any, name: str) -> str:
    key = column_key(_text(value, name))
    return "basic_api" if key == "basicapi" else key


def _parts(value: Any, name: str, separators: str) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    text = _word(value, name).strip("()[] ")
    return [part for part in re.split(rf"(?:{separators}|[,;\s])+", text) if part]


def _shape(value: Any, name: str) -> tuple[int, ...]:
    parts = _parts(value, name, r"[xX*\u00d7]")
    if len(parts) != 3:
        raise InputError("bad-case", f"shape is {shorten(value)}; give MxNxK, such as 128x256x64.")
    return tuple(_integer(part, name) for part in parts)


def _range(value: Any, name: str) -> tuple[float, float]:
    if isinstance(value, str) and ".." in value:  # the one form that can hold decimal commas
        value = value.split("..")
    ends = [_number(part, name) for part in _parts(value, name, "~")]
    if len(ends) != 2 or not 0 <= ends[1] - ends[0] < math.inf:
        raise InputError("bad-case", f"{name} is {shorten(value)}; give low..high, such as -1..1.")
    return ends[0], ends[1]


def _tags(value: Any, name: str) -> tuple[str, ...]:
    return tuple(_text(part, name) for part in _parts(value, name, r"\|"))


def _file(value: Any, name: str) -> str | bytes:
    """A path, or the values themselves."""
    return value if isinstance(value, bytes) else _text(value, name)


def _tiling(value: Any, name: str) -> str | dict[str, Any]:
    return value if isinstance(value, dict) else _text(value, name)


def _folders(value: Any, name: str) -> tuple[str, ...]:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value) if value.startswith("[") else value
    parts = value if isinstance(value, list | tuple) else _text(value, name).split(";")
    return tuple(filter(None, (_text(part, name) for part in parts)))


def _as_it_is(value: Any, name: str) -> Any:
    """For what only the case's sizes can give a value."""
    return value


_PARSERS: dict[str, Callable[[Any, str], Any]] = {
    **dict.fromkeys(INTEGERS, _integer),
    **dict.fromkeys(NUMBERS, _number),
    **dict.fromkeys(_FLAGS, _flag),
    **dict.fromkeys(_WORDS, _word),
    **dict.fromkeys(
        ("id", "kernel", "reference", "scale", "skip", "note", "study", "source"), _text
    ),
    **dict.fromkeys(RANGES, _range),
    **dict.fromkeys(FILES, _file),
    **dict.fromkeys((*sorted(GROUPS), "workspace"), _as_it_is),
    "operator": _text,
    "include": _folders,
    "isBias": _integer_or_flag,
    "template": _template,
    "shape": _shape,
    "tags": _tags,
    "tiling": _tiling,
}
ALL_FIELDS = frozenset(_PARSERS)
# What every command needs to know of a row.
PRODUCT_FIELDS = frozenset(
    (
        *("id", "m", "n", "k", "shape", *DESCRIPTION, "b_dtype", "bias", "isBias", "op", "ranks"),
        *("batch", "batch_a", "batch_b", "cores", "split_k", "template", "hf32", "skip", "enabled"),
        "version",
    )
)
# What only the timing model has a use for.
MODEL_FIELDS = frozenset(("extras", "timing", "mte2_us", "study", "source", "suspect"))
_BY_KEY = {column_key(name): name for name in _PARSERS}
_BY_KEY |= {column_key(other): name for other, name in _ALIASES.items()}


def field_named(spelling: str) -> str | None:
    """A group's member keeps its own spelling: `Attrs.isTransB` is `attributes.isTransB`."""
    start, _, member = spelling.partition(".")
    if member.strip() and (group := _BY_KEY.get(column_key(start))) in GROUPS:
        return f"{group}.{member.strip()}"
    return _BY_KEY.get(column_key(spelling))


def likely_field(spelling: str, cutoff: float = 0.7) -> str | None:
    """The field that a misspelling probably means."""
    close = get_close_matches(column_key(spelling)[:100], _BY_KEY, 1, cutoff)
    return _BY_KEY[close[0]] if close else None


def require_field(spelling: str) -> str:
    if name := field_named(spelling):
        return name
    likely = likely_field(spelling)
    fix = f"Did you mean {likely}?" if likely else "docs/cases.md lists the fields."
    if spelling.isidentifier():
        fix += f" A size of your own is written sizes.{spelling[:40]}."
    raise InputError("bad-case", f"There is no field {shorten(spelling)}. {fix}")


def parsed(fields: Fields) -> Fields:
    """Each value in its own type, without those that say "none"."""
    return {
        name: _PARSERS.get(name, _as_it_is)(value, name)
        for name, value in flattened(fields).items()
        if value is not None
        and not (isinstance(value, str) and is_nothing(value.strip()) and group_of(name) == name)
    }
