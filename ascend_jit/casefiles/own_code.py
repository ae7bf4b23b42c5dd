"""How a case names a user's code: `file.py:name`, `file.cpp:name` or an operator's folder."""

import os
import re
from pathlib import Path
from typing import Any

from ascend_jit.casefiles.entry import find_operator
from ascend_jit.casefiles.fields import PATHS, Fields
from ascend_jit.files.tables import column_key

_CXX = re.compile(r"(.+?\.(?:cpp|cc|cxx|asc|cce|h|hpp))(?:::?(.*))?", re.IGNORECASE | re.DOTALL)
_PYTHON = re.compile(r".+\.py::?\w+", re.IGNORECASE)
_COLLECTIVES = {
    "allgather": "all_gather_matmul",
    "reducescatter": "matmul_reduce_scatter",
    "allreduce": "matmul_all_reduce",
}


def cxx_parts(reference: str) -> tuple[str, str] | None:
    """The file and the kernel, which may be left out. None unless the file is C++."""
    match = _CXX.fullmatch(reference.strip())
    return (match[1], (match[2] or "").strip()) if match else None


def is_python(reference: Any) -> bool:
    return isinstance(reference, str) and bool(_PYTHON.fullmatch(reference.strip()))


def from_here(name: str, value: str) -> str:
    """A path that is typed for a field starts from the current folder, and not from a suite's."""
    if name == "include":
        return ";".join(os.path.abspath(part.strip()) for part in value.split(";") if part)
    file = (cxx_parts(value) or value.rpartition(":"))[0]
    is_path = name in PATHS and any(map(os.path.isfile, (value, file)))
    return os.path.abspath(value) if is_path or (name == "operator" and value) else value


def is_project(text: str, folder: Path) -> bool:
    """Whether `operator` plainly names a user's own. It is also an older spelling of `op`."""
    is_path = bool(re.search(r"[/\\]|^\.+$", text)) and text.lower() != "n/a"
    return is_path or is_python(text) or os.path.isdir(folder / text.partition(":")[0] / "op_host")


def is_built_in(value: Any, folder: Path) -> bool:
    return isinstance(value, str) and bool(find_operator(value)) and not is_project(value, folder)


def with_op(fields: Fields, folder: Path) -> Fields:
    """With a built-in `operator` as the `op` that it stands for."""
    if not is_built_in(fields["operator"], folder):
        return fields
    return fields | {"op": fields.get("op") or fields["operator"], "operator": None}


def implied_op(operator: Any, folder: Path) -> str | None:
    """The fused product that the name of a user's MC2 operator speaks of."""
    name = column_key(os.path.basename(os.path.abspath(folder / str(operator or "-"))))
    return next((op for collective, op in _COLLECTIVES.items() if collective in name), None)


def is_own_tiling(tiling: Any, is_long: bool) -> bool:
    """Whether it is a function or raw bytes, and so need not be a `TCubeTiling`."""
    if isinstance(tiling, dict):
        return not tiling.keys().isdisjoint(("hex", "values", "file"))
    return is_python(tiling) or (is_long and str(tiling).lower().endswith(".bin"))
