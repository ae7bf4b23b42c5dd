"""An operator project's folder: the host's files, each kernel's file, and their flags."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ascend_jit.base.errors import InputError
from ascend_jit.cxx.building.compiling import MAX_SOURCE_BYTES, Options
from ascend_jit.cxx.building.flags import include_flags
from ascend_jit.cxx.operators.cmake_lists import commands_in, host_flags, kernel_flags, warn_of
from ascend_jit.files.text import read_bytes
from ascend_jit.mc2.declaring import bad_prototype
from ascend_jit.mc2.prototype import CONFIG_NAMES

_SOURCES, _HEADERS = (".cpp", ".cc", ".cxx", ".asc"), (".h", ".hpp", ".hh", ".inc")
# These hold a hand-written aclnn layer, tests or a build's results.
_PASSED_OVER = re.compile(r"op_api|tests?|build|build_out|\..*")
_MAX_FILES = 10_000
_COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")
_INCLUDED = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n\0]+)[">]', re.MULTILINE)
_DECLARES = re.compile(r"\b(OP_ADD|IMPL_OP\w*|REGISTER_OP_AICORE_CONFIG)\s*\(|\bTilingContext\b")


class Project:
    """It has `op_host/` and `op_kernel/`, or else the sources of both in the folder itself."""

    def __init__(self, folder: Path, flags: list[str]) -> None:
        """`flags` are the user's own for the preprocessor, on both sides."""
        self.folder, self._flags = Path(os.path.abspath(folder)), flags
        host, kernel = self.folder / "op_host", self.folder / "op_kernel"
        self._is_flat = not (host.is_dir() or kernel.is_dir())
        self._host, self._kernel = (self.folder,) * 2 if self._is_flat else (host, kernel)
        self._folders = [*dict.fromkeys([self._kernel, self._host, self.folder])]
        self.host_sources = [
            path
            for path in self._files_in(self._host, _SOURCES)
            if not path.name.startswith("aclnn_")
            and not (self._is_flat and not _DECLARES.search(_code_of(path)))
        ]
        if self.folder.name in ("op_host", "op_kernel") and self._is_flat:
            message = f"{self.folder} is one half of a project. Name {self.folder.parent}."
            raise InputError("bad-project", message)
        if not (self.host_sources and self._kernel.is_dir()):
            raise InputError("bad-project", f"{self._what_is_missing()}{self._nearby()}")
        lists = (folder / "CMakeLists.txt" for folder in reversed(self._folders))
        self._lists = [path for path in lists if path.is_file()]
        self._commands = commands_in(self._lists, self.folder)
        self._lists += (command.file for command in self._commands)
        on_host = [c for c in self._commands if self._is_flat or kernel not in c.file.parents]
        self._host_flags, self._unread_on_host = host_flags(on_host)

    def _what_is_missing(self) -> str:
        if not os.path.isdir(self.folder):
            return f"{self.folder} is no folder. Name the one that holds op_host/ and op_kernel/."
        lacking = "op_kernel/" if self.host_sources else "op_host/ with a .cpp file"
        return (
            f"{self.folder} has no {lacking}. Name the folder that holds op_host/ and op_kernel/."
        )

    def _nearby(self) -> str:
        found = sorted(path.parent.name for path in self.folder.glob("*/op_host"))
        return f" These inside it do: {', '.join(found)}." if found else ""

    def _files_in(self, top: Path, suffixes: tuple[str, ...]) -> list[Path]:
        found: list[Path] = []
        for folder, inner, names in os.walk(top):
            inner[:] = (n for n in inner if not (self._is_flat or _PASSED_OVER.fullmatch(n)))
            found += (Path(folder, n) for n in names if n.endswith(suffixes) and n[0] != ".")
            if len(found) > _MAX_FILES:
                raise InputError("bad-project", f"{top} has more than {_MAX_FILES} C++ files.")
        return sorted(found)

    def host_options(self) -> Options:
        """Unoptimised, so that a crash is on its own line."""
        folders = include_flags([self._host, self._kernel, self.folder])
        flags = "-DASCEND_JIT_OPERATOR_HOST", *folders, *self._host_flags, *self._flags
        warn_of(self._unread_on_host)
        return Options(flags, is_host=True, overrides=("-O0",))

    def kernel_flags(self, operator: str, family: str) -> list[str]:
        flags, unread = kernel_flags(self._commands, operator, family)
        warn_of(unread)
        return [*include_flags([self._kernel]), *flags, *self._flags]

    def kernel_source(self, operator: str, family: str, stem: str, function: str) -> Path:
        """The file that CMake names, or `stem`.cpp, or else the one that defines `function`."""
        sources = [p for p in self._files_in(self._kernel, _SOURCES) if p not in self.host_sources]
        for command in self._commands:
            if command.name == "npu_op_kernel_sources" and command.is_for(operator, family):
                folder = command.words.get("KERNEL_DIR") or [""]
                name = command.words.get("KERNEL_FILE") or [f"{stem}.cpp"]
                if (path := self._kernel / folder[0] / name[0]).is_file():
                    return Path(os.path.abspath(path))
        if named := [path for path in sources if path.stem == stem]:
            return min(named, key=lambda path: len(path.parts))
        head = re.compile(rf"__global__[^;{{}}]*\b{re.escape(function)}\s*\(")
        defining = [path for path in sources if head.search(_code_of(path))]
        if len(defining) == 1:
            return defining[0]
        others = ", ".join(path.name for path in defining) or "no other file"
        raise bad_prototype(
            f"{self._kernel} has no {stem}.cpp, and the kernel {function} is in {others}. Give "
            f"{operator}'s file that name, or name it with npu_op_kernel_sources."
        )

    def sources(self) -> list[Path]:
        """Every file that a build may read, but for the system's and ours. Nothing is compiled."""
        own = (self._files_in(top, _SOURCES + _HEADERS) for top in (self._host, self._kernel))
        new = {path for files in own for path in files}
        reached, folders = set[Path](), self.header_folders()
        while new:
            reached |= new
            new = {other for path in new for other in _included_by(path, folders)} - reached
        return sorted(reached.union(self._lists))

    def header_folders(self) -> list[Path]:
        """Every folder in which a build may look for headers."""
        flags = [*self._flags, *self._host_flags]
        for operator in {command.operator for command in self._commands}:
            for family in CONFIG_NAMES.values():
                flags += kernel_flags(self._commands, operator, family)[0]
        named = (Path(flag[2:]) for flag in dict.fromkeys(flags) if flag.startswith("-I"))
        return [*self._folders, *named]


def _code_of(path: Path) -> str:
    return _COMMENT.sub("", os.fsdecode(read_bytes(path, MAX_SOURCE_BYTES)))


def _included_by(path: Path, folders: list[Path]) -> Iterator[Path]:
    """Under any condition, and from any folder that has the name."""
    for name in _INCLUDED.findall(os.fsdecode(read_bytes(path, MAX_SOURCE_BYTES))):
        for folder in (path.parent, *folders):
            if os.path.isfile(other := os.path.abspath(folder / name)):
                yield Path(other)
