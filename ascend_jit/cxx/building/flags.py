"""Folders and macros, as users give them, turned into the preprocessor's flags."""

import re
from collections.abc import Iterable
from pathlib import Path

from ascend_jit.base.errors import InputError, shorten

_MACRO = re.compile(r"[A-Za-z_]\w*(\([\w, .]*\))?(=[^\n\0]*)?")


def include_flags(folders: Iterable[str | Path]) -> list[str]:
    """Like a compiler, it allows a folder that does not exist."""
    return [f"-I{Path(folder).absolute()}" for folder in folders]


def auto_sync_flag(is_on: bool) -> str:
    """For --cce-auto-sync, which kernel_operator.h passes on."""
    return f"-{'U' if is_on else 'D'}ASCEND_JIT_NO_AUTO_SYNC"


def define_flags(macros: Iterable[str]) -> list[str]:
    """Each is NAME or NAME=VALUE."""
    flags = []
    for macro in macros:
        if not _MACRO.fullmatch(macro):
            raise InputError(
                "bad-argument",
                f"{shorten(macro)} defines no macro. Give a name, and a value of one line if any.",
            )
        flags.append(f"-D{macro}")
    return flags
