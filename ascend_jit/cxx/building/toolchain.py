"""Finding the system's compiler and binutils, and running them."""

import functools
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from ascend_jit.base.errors import InputError, shorten

PACKAGE = Path(__file__).parents[1]
INCLUDE = PACKAGE / "include"


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    identity: str  # which changes with an upgrade, and is known without running it

    @functools.cached_property
    def is_clang(self) -> bool:
        return "clang" in self.run("--version").stdout

    def run(self, *arguments: str | Path) -> "subprocess.CompletedProcess[str]":
        return run(*self.command, *arguments)


def find_compiler(chosen: str = "") -> Compiler:
    """The `chosen` one or `CXX`, or else clang, or else g++."""
    if sys.platform != "linux":
        raise InputError("no-compiler", "C++ kernels run only on Linux. On Windows, use WSL.")
    chosen = (chosen or os.environ.get("CXX", "")).strip()
    if os.path.basename(chosen) == "bisheng":  # which is us
        chosen = ""
    for name in [chosen] if chosen else ["clang++", "g++"]:
        first, *rest = _words_of(name)
        if path := shutil.which(first):
            programs = [path, *filter(None, map(shutil.which, rest))]  # as in `ccache g++`
            stamps = [(os.path.realpath(p), os.stat(p).st_mtime_ns) for p in programs]
            return _compiler((os.path.abspath(path), *rest), repr((stamps, rest)))
    if chosen:
        raise InputError(
            "no-compiler",
            f"CXX is {shorten(chosen)}, which is no program. Set it to clang++ or g++.",
        )
    raise InputError(
        "no-compiler", "C++ kernels need a compiler: install clang or g++ (`apt install clang`)."
    )


_compiler = functools.cache(Compiler)


def _words_of(command: str) -> list[str]:
    try:
        return [command] if shutil.which(command) else shlex.split(command)
    except ValueError:
        return [command]


def binutil(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise InputError("no-compiler", f"C++ kernels need `{name}`: install binutils.")


def run(*command: str | Path) -> "subprocess.CompletedProcess[str]":
    """Its messages are in English, since `errors.py` reads them."""
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"LC_ALL": "C"},
        check=False,
    )
