"""Integer overflow in a kernel's own arithmetic, where it uses NumPy's fixed-width scalars."""

import linecache
import re
import sys
import warnings
from itertools import islice
from types import FrameType

import numpy as np

from ascend_jit.diagnoses import fail
from ascend_jit.source_lines import is_users


def watching_overflow() -> np.errstate:
    return np.errstate(over="log", call=_Reporter())


class _Reporter:
    """NumPy writes here from within the operation, so the caller is still at the expression."""

    def write(self, message: str) -> None:
        frame = sys._getframe(1)
        expression = _expression_at(frame)
        names = frame.f_globals | frame.f_locals
        values = {name: names[name] for name in re.findall(r"\w+", expression) if name in names}
        # NumPy does not say which type overflowed, and a float's infinity is no mistake.
        has_floats = any(np.asarray(v).dtype.kind == "f" for v in values.values() if _is_number(v))
        has_floats |= re.search(r"float|half|\d\.|GetValue", expression) is not None
        if has_floats or "scalar" not in message or not is_users(frame):
            warnings.warn(message.removeprefix("Warning: ").strip(), RuntimeWarning, stacklevel=2)
            return
        known = ", ".join(f"{name} = {v}" for name, v in values.items() if _is_number(v))
        fail(
            "int-overflow",
            f"`{expression or 'An expression'}`{f', with {known},' if known else ''} overflows its "
            "integer type and wraps, as on a chip. Widen an operand to 64 bits first.",
        )


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | np.number)


def _expression_at(frame: FrameType) -> str:
    positions = islice(frame.f_code.co_positions(), frame.f_lasti // 2, None)
    first, last, start, end = next(positions)
    if first is None or last is None:
        return ""
    file = frame.f_code.co_filename
    lines = [linecache.getline(file, number).encode() for number in range(first, last + 1)]
    lines[-1] = lines[-1][:end]  # the columns count bytes
    lines[0] = lines[0][start:]
    return " ".join(line.decode(errors="replace").strip() for line in lines)
