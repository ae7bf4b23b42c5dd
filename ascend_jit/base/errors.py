"""The errors and warnings that users see. Each has a stable code and says how to fix its cause."""

from typing import Any


class _Coded(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"[{self.code}] {self.message}"


class AscendError(_Coded):
    """Base of every error raised here. `code` is stable; the message is for people."""

    def locate(self, place: str) -> None:
        """Start the message with the place where the error arose."""
        self.message = f"{place}: {self.message}"
        self.args = (self.code, self.message)


class InputError(AscendError, ValueError):
    """An argument, a file or a setting is unusable."""


class KernelError(AscendError):
    """A kernel or its tiling would hang, fault or compute wrong values on a chip."""


class AscendWarning(_Coded, UserWarning):
    """Something that runs, but may not behave the same on a chip."""


def unsupported(feature: str, instead: str = "") -> InputError:
    """The error for a part of Ascend C that exists on a chip but is not emulated."""
    return InputError("unsupported", f"{feature} is not emulated. {instead}".strip())


def shorten(value: Any, limit: int = 60) -> str:
    """A value's repr, cut to fit in a message."""
    try:
        text = repr(value)
    except ValueError:  # Python refuses to print an integer of thousands of digits
        text = f"a huge {type(value).__name__}"
    return text if len(text) <= limit else text[: limit - 3] + "..."
