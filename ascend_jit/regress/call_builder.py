"""From an entry's fields to the user's code that a case runs, and the `Call` that it makes."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.casefiles.entry import Entry
from ascend_jit.casefiles.fields import DESCRIPTION, Fields
from ascend_jit.casefiles.groups import group_of, members
from ascend_jit.casefiles.own_code import cxx_parts, is_python
from ascend_jit.casefiles.sizes import count_of, number_of
from ascend_jit.chips import find_chip
from ascend_jit.files.cells import to_flag
from ascend_jit.files.paths import find_file
from ascend_jit.regress.tensor_builder import TensorReader, tiling_bytes
from ascend_jit.trial.attachments import Attachment, attach, inline
from ascend_jit.trial.call import Call
from ascend_jit.trial.cxx_code import BuildOptions, CxxCode, collect_cxx
from ascend_jit.trial.user_code import Code, collect

_FOR_CXX = ("defines", "include", "auto_sync")
_FOR_KERNELS = ("scalars", "workspace", "own_tiling")


def code_of(given: Fields, folder: Path) -> tuple[Code | CxxCode | None, Code | CxxCode | None]:
    """The case's kernel, and its operator."""
    if "kernel" in given and "operator" in given:
        raise _bad("The case has both a kernel and an operator; give one.")
    kernel = _kernel(given, folder) if "kernel" in given else None
    operator = _operator(given, folder) if "operator" in given else None
    present = set(map(group_of, given))
    for fields, code, needed in (
        (_FOR_CXX, isinstance(kernel or operator, CxxCode), "a C++ kernel or operator"),
        (_FOR_KERNELS, kernel, "a kernel"),
        (("attributes",), operator, "an operator"),
        (("inputs", "outputs", "sizes"), kernel or operator, "a kernel or an operator"),
    ):
        if not code and (idle := [name for name in fields if name in present]):
            name = idle[0].replace("own_tiling", "Such a tiling")
            raise _bad(f"{name} is for {needed}, and the case has none.")
    return kernel, operator


def _kernel(given: Fields, folder: Path) -> Code | CxxCode:
    if parts := cxx_parts(given["kernel"]):
        return collect_cxx(find_file(parts[0], folder), parts[1], _options(given, folder))
    if os.path.isdir(folder / given["kernel"]):
        raise _bad(f"kernel is the folder {given['kernel']}. Give a project as `operator`.")
    return collect(given["kernel"], folder)


def _operator(given: Fields, folder: Path) -> Code | CxxCode:
    if is_python(text := given["operator"]):
        return collect(text, folder)
    if text.lower().endswith(".py"):
        raise _bad(f"operator is {shorten(text)}; add its name, as in file.py:name.")
    path, _, name = text.rpartition(":")
    if not (name.isidentifier() and path):
        path, name = text, ""
    return collect_cxx(_folder_named(path, folder, "operator"), name, _options(given, folder))


def _folder_named(name: str, folder: Path, field: str) -> Path:
    path = folder / os.path.expanduser(name.replace("\\", "/"))
    if not os.path.isdir(path):
        raise InputError(
            "unreadable-file",
            f"{field} is {shorten(name)}, and there is no folder {str(path)[:300]}. A suite's "
            "paths start from its own folder.",
        )
    return path


def _options(given: Fields, folder: Path) -> BuildOptions:
    defines = []
    for name, value in members(given, "defines").items():
        if not isinstance(value, str | int | float):
            raise _bad(f"The macro {name} is {shorten(value)}; give a text or a number.")
        defines.append((name, str(int(value) if isinstance(value, bool) else value)))
    include = (_folder_named(name, folder, "include") for name in given.get("include", ()))
    folders = tuple(map(os.path.abspath, include))
    return BuildOptions(tuple(defines), folders, given.get("auto_sync", True))


def call_of(entry: Entry, folder: Path) -> Call | None:
    """None if the case needs none, so that it keeps the definition which it has always had."""
    given, sizes = entry.fields, sizes_of(entry)
    if not any(
        group_of(name) in ("operator", "inputs", "outputs", *_FOR_KERNELS) for name in given
    ):
        return None
    stated = {name: given[name] for name in DESCRIPTION if name in given}
    if "soc" in stated:
        find_chip(stated["soc"])
    tensors = TensorReader(given, sizes, folder)
    return Call(
        tensors.specs("inputs"),
        tensors.specs("outputs"),
        sizes,
        stated,
        {name: _scalar(v, sizes, name) for name, v in members(given, "scalars").items()},
        members(given, "attributes"),
        _bytes(given.get("workspace", 0), sizes),
        _tiling(given.get("own_tiling"), sizes, folder),
        entry.msopst_ops,
    )


def sizes_of(entry: Entry) -> dict[str, int]:
    """A size may be written in those before it."""
    given = entry.fields
    sizes = dict(zip("mnk", given.get("shape", ()), strict=False))
    sizes |= {name: given[name] for name in ("m", "n", "k", "batch", "ranks") if name in given}
    if problem := entry.problem:
        sizes |= {"m": problem.m, "n": problem.n, "k": problem.k}
    for name, value in members(given, "sizes").items():
        if name in sizes:
            raise _bad(f"The case gives {name}, and its `sizes` give it again; keep one.")
        sizes[name] = count_of(value, sizes, f"The size {name}")
    return sizes


def _scalar(value: Any, sizes: Mapping[str, int], name: str) -> Any:
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return to_flag(value, name)
    return number_of(value, sizes, f"The scalar {name}")


def _bytes(value: Any, sizes: Mapping[str, int]) -> int:
    if match := re.fullmatch(r"\s*([0-9]{1,9})\s*([kmg])i?b?\s*", str(value).lower()):
        return int(match[1]) << 10 * ("kmg".index(match[2]) + 1)
    return count_of(value, sizes, "workspace")


def _tiling(given: Any, sizes: Mapping[str, int], folder: Path) -> Code | Attachment | None:
    if given is None:
        return None
    if isinstance(given, str):
        return collect(given, folder) if is_python(given) else attach(given, folder)
    if set(given) == {"hex"}:
        with suppress(ValueError, TypeError):
            return inline("the tiling", bytes.fromhex(given["hex"]))
        raise _bad(f"The tiling's hex is {shorten(given['hex'])}; give two digits for each byte.")
    if set(given) == {"file"}:
        return attach(str(given["file"]), folder)
    return inline("the tiling", tiling_bytes(given, sizes))


def _bad(message: str) -> InputError:
    return InputError("bad-case", message)
