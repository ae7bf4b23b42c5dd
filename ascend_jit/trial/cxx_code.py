"""A user's C++ kernel or operator project: listed where the suite is read, and built in a worker.

Its files are found by reading `#include` lines, whatever `#if` they stand under. So the list covers
every variant of an operator, and the command that deals out the cases needs no compiler.
"""

import functools
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ascend_jit.base.errors import InputError
from ascend_jit.files.cache_folders import cache_folder_named, is_writable
from ascend_jit.files.text import read_bytes
from ascend_jit.trial.attachments import Attachment, attach

_MAX_FILES = 5000
_MAX_SOURCE_BYTES = 2**26
_DIRECTIVE = rb"#(?:[ \t]|/\*.*?\*/|\\\r?\n)*include(?:_next)?(?:[ \t]|/\*.*?\*/|\\\r?\n)*"
_INCLUDE = re.compile(rb"(%b|__has_include\s*\(\s*)[\"<]([^\">\n\0]+)" % _DIRECTIVE)
_COMPUTED_INCLUDE = re.compile(rb"^[ \t]*%b[A-Za-z_]" % _DIRECTIVE, re.MULTILINE)
_QUOTED = re.compile(rb"[\"<(]([^\"<>()\n\0]+\.\w+)[\">)]")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".def", ".tpp")
_SEARCH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")


class BuildOptions(NamedTuple):
    defines: tuple[tuple[str, str], ...] = ()
    include: tuple[str, ...] = ()  # absolute
    auto_sync: bool = True


class CxxCode(NamedTuple):
    path: str  # of the kernel's file, or of the project's folder
    name: str  # of the kernel or the operator; it may be empty if there is only one
    options: BuildOptions
    files: tuple[Attachment, ...]
    digest: str
    searched: tuple[str, ...]  # folders of headers that CMakeLists.txt or the environment add
    opened: tuple[str, ...]  # the path that opens each file, which may pass through a link

    def __repr__(self) -> str:
        return f"{self.digest}:{self.name}"

    def __str__(self) -> str:
        return f"{self.path}:{self.name}" if self.name else self.path

    @property
    def is_project(self) -> bool:
        return self.path != self.files[0].path

    def packed(self) -> "CxxCode":
        """With the contents of its files, for a machine that has none of its folders."""
        options = self.options._replace(include=(*self.options.include, *self.searched))
        return self._replace(files=_packed(self.files, self.opened), options=options)

    def root(self) -> str:
        """What comes before each of its paths on this machine: nothing, unless it has travelled."""
        return "" if self.files[0].data is None else _unpacked(self.files, self.options.include)


# A grid names one many times.
_collected: dict[tuple[Path, str, BuildOptions], tuple[CxxCode, list[int]]] = {}


def collect_cxx(path: Path, name: str, options: BuildOptions) -> CxxCode:
    """`path` is a source file, or an operator's folder."""
    key = Path(os.path.abspath(path)), name, options
    code, stamps = _collected.get(key, (None, None))
    if code is None or stamps != _stamps(code):
        code = _collect(*key)
        _collected[key] = code, _stamps(code)
    return code


def _stamps(code: CxxCode) -> list[int]:
    """A folder's changes with a new file in it, which may be found in a header's place."""
    files = [file.path for file in code.files]
    paths = dict.fromkeys([*files, *map(os.path.dirname, files), *code.options.include])
    return [os.stat(path).st_mtime_ns if os.path.exists(path) else 0 for path in paths]


def _collect(path: Path, name: str, options: BuildOptions) -> CxxCode:
    sources, own_folders = _project(path) if path.is_dir() else ([path], [])
    outer = (os.path.abspath(each) for each in own_folders if path not in (each, each.parent))
    searched = (*outer, *_searched_anyway())
    folders = [*map(str, own_folders), *options.include, *searched]
    found = _with_headers(map(str, sources), folders, repr(options.defines).encode())
    files = tuple(attach(real, Path())._replace(path=plain) for plain, real in found.items())
    contents = [(os.path.relpath(file.path, path), file.digest) for file in files]
    include = [os.path.relpath(folder, path) for folder in options.include]
    text = ascii((contents, options.defines, include, options.auto_sync))
    digest = hashlib.sha256(text.encode()).hexdigest()
    return CxxCode(str(path), name, options, files, digest, searched, (*found.values(),))


def _project(folder: Path) -> tuple[list[Path], list[Path]]:
    """An operator's own files, and the folders in which its build looks for headers."""
    from ascend_jit.cxx.operators.project import Project  # a run without one need not load it

    project = Project(folder, [])
    return project.sources(), project.header_folders()


def _searched_anyway() -> list[str]:
    given = (os.environ.get(name, "").split(os.pathsep) for name in _SEARCH_VARIABLES)
    return [os.path.abspath(folder) for folders in given for folder in folders if folder]


def _with_headers(sources: Iterable[str], folders: list[str], macros: bytes) -> dict[str, str]:
    """Each file's path without `..`, and the path that opens it, which a link may make another."""
    found = {source: source for source in sources}
    unread, quoted, computing = list(found.values()), set(_QUOTED.findall(macros)), set[str]()

    def add(paths: Iterable[str]) -> None:
        for path in paths:
            if os.path.normpath(path) not in found and os.path.isfile(path):
                found[os.path.normpath(path)] = path
                unread.append(path)
            if len(found) > _MAX_FILES:
                raise InputError(
                    "bad-case",
                    f"The build of {next(iter(found))} may read over {_MAX_FILES} files. Name "
                    "narrower folders in `include`.",
                )

    while unread:
        path = unread.pop()
        text, here = read_bytes(path, _MAX_SOURCE_BYTES), os.path.dirname(path)
        add(_candidates([name for _, name in _INCLUDE.findall(text)], [here, *folders]))
        quoted.update(*map(_QUOTED.findall, re.findall(rb"#[ \t]*define\b.*", text)))
        if _COMPUTED_INCLUDE.search(text):
            computing.add(here)
        if computing and not unread:  # a macro names a header, so it may be any within reach
            reach = [*sorted(computing), *folders]
            add(_candidates(sorted(quoted), reach))
            add(header for folder in reach for header in _headers_under(folder))
    return found


def _candidates(names: list[bytes], folders: list[str]) -> Iterator[str]:
    return (os.path.join(folder, os.fsdecode(name)) for name in names for folder in folders)


def _headers_under(folder: str) -> Iterator[str]:
    for parent, children, names in islice(os.walk(folder), _MAX_FILES):
        children[:] = sorted(child for child in children if not child.startswith("."))
        yield from (os.path.join(parent, name) for name in sorted(names) if name.endswith(_HEADERS))


@functools.lru_cache(maxsize=16)
def _packed(files: tuple[Attachment, ...], opened: tuple[str, ...]) -> tuple[Attachment, ...]:
    sent = (file._replace(path=path).packed() for file, path in zip(files, opened, strict=True))
    return tuple(file._replace(data=own.data) for file, own in zip(files, sent, strict=True))


@functools.lru_cache(maxsize=16)
def _unpacked(files: tuple[Attachment, ...], include: tuple[str, ...]) -> str:
    """A folder with each file under its whole path. All of a machine's workers choose the same."""
    shelf = cache_folder_named("sources")
    if shelf is None or not is_writable(shelf):
        shelf = Path(_temporary_folder().name)
    contents = ascii([(file.path, file.data) for file in files] + [*include])
    root = os.path.realpath(shelf / hashlib.sha256(contents.encode()).hexdigest()[:32])
    if os.path.isdir(root):
        return root

    def moved(match: re.Match[bytes]) -> bytes:
        is_sent = os.path.normpath(os.fsdecode(match[2])) in paths
        return match[0].removesuffix(match[2]) + os.fsencode(root) * is_sent + match[2]

    draft, paths = tempfile.mkdtemp(dir=shelf), {file.path for file in files}
    try:
        for folder in {*include, *map(os.path.dirname, paths)}:
            os.makedirs(draft + folder, exist_ok=True)
        for file in files:
            Path(draft + file.path).write_bytes(_INCLUDE.sub(moved, file.data or b""))
        os.rename(draft, root)
    except OSError as error:
        shutil.rmtree(draft, ignore_errors=True)
        if not os.path.isdir(root):  # or else another worker was quicker
            raise InputError(
                "unwritable-file", f"A worker cannot write sources to {shelf}: {error.strerror}."
            ) from None
    return root


_temporary_folder = functools.cache(tempfile.TemporaryDirectory)
