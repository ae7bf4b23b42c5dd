"""Writing a case as a suite of its own, which `regress` runs as it stands."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ascend_jit.casefiles.fields import PATHS, Fields
from ascend_jit.casefiles.groups import TENSOR_GROUPS
from ascend_jit.files.tables import column_key
from ascend_jit.files.text import write_bytes
from ascend_jit.regress.results import VERSION, Result

_PATH_KEYS = ("file", "golden", "generator", "gen", "generate")  # in a tensor's or a tiling's table


def save(fields: Fields, failure: Result, path: Path) -> None:
    """Its paths start from its own folder, so that it can be committed."""
    folder = path.parent.resolve()
    moved = with_paths(fields, lambda p: os.path.relpath(p, folder) if os.path.isabs(p) else p)
    lines = [f"# {failure['code']}: {ascii(failure['message'])[1:-1]}", f"version = {VERSION}"]
    lines += ["", "[[case]]"]
    for name, value in ({"id": path.stem} | moved).items():
        lines.append(f"{'.'.join(map(_key, name.split('.', 1)))} = {_toml(value)}")
    write_bytes(path, ("\n".join(lines) + "\n").encode(errors="replace"))


def with_paths(fields: Fields, change: Callable[[str], str]) -> Fields:
    """With `change` applied to each text that may name a file or a folder."""

    def changed(value: Any, is_path: bool) -> Any:
        if isinstance(value, dict):
            return {k: changed(v, column_key(k) in _PATH_KEYS) for k, v in value.items()}
        if isinstance(value, list | tuple):
            return [changed(each, is_path) for each in value]
        return change(value) if is_path and isinstance(value, str) else value

    return {
        name: changed(value, name in (*PATHS, "operator", "include"))
        if name.startswith((*PATHS, "operator", "include", *TENSOR_GROUPS))
        else value
        for name, value in fields.items()
    }


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _toml(name)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(k)} = {_toml(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)
