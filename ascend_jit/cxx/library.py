"""`load`: a C++ file's kernels, as Python launches them."""

import functools
import json
import os
import re
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import as_flag
from ascend_jit.base.missing import MissingName
from ascend_jit.cxx.building.compiling import Options
from ascend_jit.cxx.building.flags import auto_sync_flag, define_flags, include_flags
from ascend_jit.cxx.building.linking import build
from ascend_jit.cxx.building.toolchain import find_compiler
from ascend_jit.cxx.running import crossing, kernels, launches, names
from ascend_jit.cxx.running.kernels import CxxKernel

_INSTANCE = re.compile(r"[\w:]+\s*(<[^\n;{}#\"]*>)?")
loading = threading.Lock()  # libraries tell of their contents through shared lists


class Library:
    """The kernels of one file, as attributes. `library["name<half, 128>"]` is a template's."""

    def __init__(self, path: Path, options: Options) -> None:
        self._path, self._options = path, options
        self._kernels, _ = _build(path, options, "")
        self._named: dict[str, CxxKernel] = {}

    def __getattr__(self, name: str) -> CxxKernel:
        if name.startswith("_") and name not in dir(self):
            raise AttributeError(name)
        found = [kernel for kernel in self._kernels if kernel.name == name]
        if len(found) == 1:
            return found[0]
        cause = f"has {len(found)} kernels named" if found else "has no kernel"
        raise MissingName(
            "no-kernel",
            f"{self._path.name} {cause} {shorten(name)}. Its kernels are: "
            f"{', '.join(dir(self)) or 'none'}. For a template, or one in a namespace, write "
            f'library["{name}<arguments>"] or library["space::{name}"].',
        )

    def __getitem__(self, name: str) -> CxxKernel:
        if not (isinstance(name, str) and _INSTANCE.fullmatch(name)):
            raise InputError(
                "bad-argument",
                f'{shorten(name)} names no kernel. Write it as in C++: "name<half>".',
            )
        if name not in self._named:
            is_plain = [kernel.name for kernel in self._kernels].count(name) == 1
            self._named[name] = (
                getattr(self, name) if is_plain else build_instance(self._path, self._options, name)
            )
        return self._named[name]

    def __dir__(self) -> list[str]:
        return sorted({kernel.name for kernel in vars(self).get("_kernels", ())})

    def __repr__(self) -> str:
        return f"<C++ kernels of {self._path}: {', '.join(dir(self)) or 'none'}>"


def build_instance(path: Path, options: Options, name: str) -> CxxKernel:
    """The kernel that C++ knows as `name`. It is built now, from the file as it is now."""
    ending = (
        f'\n# 1 "<the kernel that was asked for>"\nstatic const bool ascendJitInstance = '
        f"::ascend_jit::nameInstance({json.dumps(name)}, &{name});\n"
    )
    return _build(path, options, ending)[1][name]


def _build(
    path: Path, options: Options, ending: str
) -> tuple[list[CxxKernel], dict[str, CxxKernel]]:
    built = build(find_compiler(), [path], options, "kernels", ending)
    with loading:
        names.attach(str(built.runtime))
        return _opened(built.library)


@functools.cache
def _opened(path: Path) -> tuple[list[CxxKernel], dict[str, CxxKernel]]:
    kernels.latest.clear()
    launches.instances.clear()
    crossing.open_library(str(path))
    return [*kernels.latest], launches.instances.copy()


def load(
    path: str | os.PathLike[str],
    defines: Mapping[str, Any] | None = None,
    include: Iterable[str | os.PathLike[str]] = (),
    auto_sync: bool = True,
) -> Library:
    """Build a C++ file, and return an object whose attributes are its kernels.

    Launch one as `library.name[blockDim](arguments)`. An array or a tiling serves for a pointer,
    and None is a null one. `defines` gives macros their values; with None, a macro is 1. `include`
    lists folders of headers. `auto_sync=False` is the compiler's `--cce-auto-sync=off`. A file that
    does not compile raises an `InputError`.
    """
    flags = users_flags("load", path, defines, include, auto_sync)
    return Library(Path(path).absolute(), Options((*flags,)))


def users_flags(call: str, path: Any, defines: Any, include: Any, auto_sync: bool) -> list[str]:
    """The preprocessor's, for the arguments of `load`. It refuses a `path` that is none."""
    folders = [include] if isinstance(include, str | os.PathLike) else include
    try:
        macros = [_macro(name, value) for name, value in (defines or {}).items()]
        _, flags = Path(path), include_flags(map(Path, folders))
    except (TypeError, AttributeError):
        raise InputError(
            "bad-argument",
            f"{call} got {shorten(path)}, {shorten(defines)} and {shorten(include)}. It takes a "
            "path, a dict of macros and a list of folders.",
        ) from None
    if not as_flag(auto_sync, "auto_sync"):
        flags.append(auto_sync_flag(False))
    return [*flags, *define_flags(macros)]


def _macro(name: str, value: Any) -> str:
    return name if value is None else f"{name}={int(value) if isinstance(value, bool) else value}"
