"""Rounding and validation of the integers that shapes and tilings are made of."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

from ascend_jit.base.errors import InputError, shorten

UINT16_MAX, INT32_MAX = 2**16 - 1, 2**31 - 1
FRACTAL = 16  # rows of a fractal, and the side of the cube's result fractal
BLOCK_BYTES = 32  # the chip's unit of alignment, and the width of an input fractal
REPEAT_BYTES = 8 * BLOCK_BYTES  # that a vector call takes at once
FRACTAL_BYTES = FRACTAL * BLOCK_BYTES  # of an input fractal


def ceil_div(value: int, divisor: int) -> int:
    """`value` over `divisor`, rounded up."""
    return -(-value // divisor)


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def as_int(value: Any, name: str) -> int:
    """`value` as a Python int. NumPy integers pass; floats and strings do not."""
    try:
        return operator.index(value)
    except TypeError:
        raise InputError(
            "bad-argument",
            f"{name} must be an integer, not {shorten(value)} ({type(value).__name__}).",
        ) from None


def as_ints(values: Sequence[Any], names: Iterable[str]) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        return tuple(map(as_int, values, names))


def as_bounded(value: Any, name: str, least: int, most: int) -> int:
    """`value` as a Python int from `least` to `most`, both included."""
    if not least <= (number := int(as_int(value, name))) <= most:
        raise InputError("bad-argument", f"{name} is {shorten(number)}; use {least} to {most:d}.")
    return number


def as_flag(value: Any, name: str) -> bool:
    """`value` as a bool. Only True, False, 0 and 1 pass, so that "false" cannot read as true."""
    if value is True or value is False:
        return value
    if getattr(value, "ndim", 0) == 0 and value in (0, 1):
        return bool(value)
    raise InputError("bad-argument", f"{name} must be True or False, not {shorten(value)}.")
