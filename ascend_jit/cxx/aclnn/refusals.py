"""A first stage that a chip would refuse: the caller gets a status, and may ask for the message."""

import ctypes
import sys
import threading

from ascend_jit.base.errors import AscendError, InputError
from ascend_jit.base.source_lines import placed
from ascend_jit.cxx.running import sites
from ascend_jit.cxx.running.values import flush_output

NULL_PARAMETER, INVALID_PARAMETER = 161001, 161002
_CODES = ("bad-call", "bad-dtype", "bad-array", "tiling-failed", "unknown-group")


class _Latest(threading.local):
    message = ""  # until the caller asks for it
    taken = ctypes.create_string_buffer(1)  # which the caller may still be reading
    has_refused = False


_latest = _Latest()


def is_refusal(error: AscendError) -> bool:
    return isinstance(error, InputError) and error.code in _CODES


def report(error: AscendError, function: str, status: int) -> None:
    """It is printed too, since most callers print only the number."""
    error.locate(placed("Host", sites.current_line()))
    _latest.message, _latest.has_refused = str(error), True
    flush_output()
    sys.stderr.write(f"error: {error}\nnote: {function} returns {status}.\n")
    sys.stderr.flush()


def has_refused() -> bool:
    """Whether this thread has had a call refused."""
    return _latest.has_refused


def take_message() -> int:
    """For aclGetRecentErrMsg: the address of the thread's message, or 0 once that is taken."""
    if not _latest.message:
        return 0
    text, _latest.message = _latest.message.encode(errors="replace"), ""
    _latest.taken = ctypes.create_string_buffer(text)
    return ctypes.addressof(_latest.taken)
