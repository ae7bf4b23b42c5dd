"""Finding the line of the user's own code that led to a call or an error."""

import sys
import traceback
from pathlib import Path
from types import FrameType

from greenlet import getcurrent

_PACKAGE_DIR = str(Path(__file__).parent / "_").removesuffix("_")  # with its trailing separator

Line = tuple[str, int] | None  # a file and a line in it; None inside a ready-made operator


def is_users(frame: FrameType) -> bool:
    return not frame.f_code.co_filename.startswith(_PACKAGE_DIR)


def _users_frame(frame: FrameType | None) -> FrameType | None:
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE_DIR):
        frame = frame.f_back
    return frame


def current_line() -> Line:
    """The kernel's line that the running core is on."""
    frame = _users_frame(sys._getframe(1))
    return None if frame is None else (frame.f_code.co_filename, frame.f_lineno)


def calling_frame() -> FrameType | None:
    """The nearest frame outside this package: in the kernel, or else in what launched it."""
    frame, coroutine = _users_frame(sys._getframe(1)), getcurrent().parent
    while frame is None and coroutine is not None:
        frame, coroutine = _users_frame(coroutine.gr_frame), coroutine.parent
    return frame


def line_of(error: BaseException) -> Line:
    """The innermost line of the user's own code that led to `error`."""
    line = None
    for frame, number in traceback.walk_tb(error.__traceback__):
        if is_users(frame):
            line = frame.f_code.co_filename, number
    return line


def placed(name: str, line: Line) -> str:
    return name if line is None else f"{name}, {line[0]}:{line[1]}"
