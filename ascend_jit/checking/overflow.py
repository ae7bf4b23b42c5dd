"""Integer overflow in a kernel's own arithmetic, where it uses NumPy's fixed-width scalars."""

import re
import sys
import warnings

import numpy as np

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.source_lines import expression_at, is_users


def watching_overflow() -> np.errstate:
    return np.errstate(over="log", call=_Reporter())


class _Reporter:
    """NumPy writes here from within the operation, so the caller is still at the expression."""

    def write(self, message: str) -> None:
        frame = sys._getframe(1)
        expression = expression_at(frame)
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
