"""Finding the line, and the expression, of the user's own code that led to a call or an error."""

import functools
import itertools
import linecache
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import CodeType, FrameType

from greenlet import getcurrent

_PACKAGE_DIR = str(Path(__file__).parents[1] / "_").removesuffix("_")  # with its trailing separator
_LINE_BITS = 32
_GO_BETWEENS = ("functools", "concurrent.futures._base", "concurrent.futures.thread")

Line = tuple[str, int] | None  # a file and a line in it; None inside a ready-made operator
_MAX_CALLERS = 6


class CalledLine(tuple[str, int]):
    """A line of C++, where no traceback shows how a core came to it."""

    callers: tuple[tuple[str, int], ...] = ()  # innermost first


def is_users(frame: FrameType) -> bool:
    return not frame.f_code.co_filename.startswith(_PACKAGE_DIR)


def _users_frame(frame: FrameType | None) -> FrameType | None:
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_DIR):
        frame = frame.f_back
    return frame


class _FileNumbers(dict[str, int]):
    """Each file's part of a site. This package's own files have 0."""

    def __missing__(self, filename: str) -> int:
        if filename.startswith(_PACKAGE_DIR):
            return self.setdefault(filename, 0)
        number = next(_numbers)
        _files[number] = filename
        return self.setdefault(filename, number << _LINE_BITS)


_numbers, _files, _file_numbers = itertools.count(1), dict[int, str](), _FileNumbers()
_finders: list[Callable[[], Line]] = []


def current_site() -> int:
    """The Python kernel's line that the running core is on, as one integer, or else 0."""
    frame: FrameType | None = sys._getframe(3)  # past a call of ours, and what that called
    while frame is not None:
        if file := _file_numbers[frame.f_code.co_filename]:
            return file + frame.f_lineno
        frame = frame.f_back
    return 0


def new_site(find: Callable[[], Line]) -> int:
    """A site for another language's code, whose line is looked up only if a message needs it."""
    _finders.append(functools.cache(find))
    return len(_finders)


def line_at(site: int) -> Line:
    if site >> _LINE_BITS:
        return _files[site >> _LINE_BITS], site % 2**_LINE_BITS
    return _finders[site - 1]() if site else None


def calling_frame() -> FrameType | None:
    """The nearest frame outside this package: in the kernel, or else in what launched it."""
    frame, coroutine = _users_frame(sys._getframe(1)), getcurrent().parent
    while frame is None and coroutine is not None:
        frame, coroutine = _users_frame(coroutine.gr_frame), coroutine.parent
    return frame


def line_of(error: BaseException) -> Line:
    """The innermost line of the user's own code that led to `error`."""
    if "site" in vars(error):  # it came through another language's code
        return line_at(vars(error)["site"])
    line = None
    for frame, number in traceback.walk_tb(error.__traceback__):
        if is_users(frame) and frame.f_globals.get("__name__") not in _GO_BETWEENS:
            line = frame.f_code.co_filename, number
    return line


def placed(name: str, line: Line) -> str:
    if line is None:
        return name
    place, callers = f"{name}, {line[0]}:{line[1]}", getattr(line, "callers", ())
    named = [f"{Path(file).name}:{number}" for file, number in callers]
    if len(named) > _MAX_CALLERS:
        named[_MAX_CALLERS - 1 : -1] = ["..."]
    return f"{place} (called from {', '.join(named)})" if named else place


def text_of(filename: str, names: dict[str, object]) -> str:
    """A whole file, cell or `python -c` command. Empty if Python did not keep it."""
    if filename == "<string>" and sys.argv[:1] == ["-c"]:
        return sys.orig_argv[-len(sys.argv)]
    linecache.checkcache(filename)
    return "".join(linecache.getlines(filename, names))


@functools.lru_cache(maxsize=256)
def span_of(code: CodeType, offset: int) -> tuple[int | None, ...]:
    """The first and last line, and the start and end column, of an instruction's expression."""
    return next(itertools.islice(code.co_positions(), offset // 2, None))


def expression_at(frame: FrameType) -> str:
    """The expression that a frame is evaluating, on one line. Empty without its source."""
    first, last, start, end = span_of(frame.f_code, frame.f_lasti)
    lines = text_of(frame.f_code.co_filename, frame.f_globals).encode().split(b"\n")
    if not (first and last and last <= len(lines)):
        return ""
    lines = lines[first - 1 : last]
    lines[-1] = lines[-1][:end]  # columns count bytes
    lines[0] = lines[0][start:]
    return " ".join(b" ".join(lines).decode(errors="replace").split())
