"""Arithmetic on a case's named sizes, such as `m * ranks`. It is parsed, and never run as code."""

import ast
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import ceil_div, round_up
from ascend_jit.files.cells import to_float

_MAX_CHARACTERS = 200
_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?")
_DIGITS = re.compile(r"-?[1-9]\d*")  # of which a float would lose the last
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda left, right: left / right if left % right else left // right,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ceil_div": ceil_div,
    "round_up": round_up,
    "ceil": math.ceil,
    "min": min,
    "max": max,
}


def number_of(value: Any, sizes: Mapping[str, int], what: str) -> int | float:
    """A number as it is, or the value of a text."""
    if isinstance(value, int | float):
        return value
    if isinstance(value, str) and len(value) <= _MAX_CHARACTERS:
        if is_spelled_number(value):
            return plain_number(to_float(value, what, None))
        try:
            text = unicodedata.normalize("NFKC", value).strip()
            number: int | float = _value(ast.parse(text, mode="eval").body, sizes)
            return number
        except KeyError as error:
            raise InputError(
                "bad-case",
                f"{what} is {shorten(value)}, but the case has no size named {error.args[0]}. Its "
                f"sizes are: {', '.join(sizes) or 'none'}. Add `{error.args[0]} = 16` to it.",
            ) from None
        except (SyntaxError, ValueError, TypeError, ArithmeticError):
            pass
    raise InputError(
        "bad-case",
        f"{what} is {shorten(value)}, which has no value. Give a number, or up to "
        f"{_MAX_CHARACTERS} characters of sizes, + - * / // %, and {', '.join(_FUNCTIONS)}.",
    )


def is_spelled_number(text: str) -> bool:
    """Whether it is one number as a spreadsheet may write it, and not plain digits."""
    text = unicodedata.normalize("NFKC", text).strip()
    return bool(_NUMBER.fullmatch(text)) and not _DIGITS.fullmatch(text)


def plain_number(number: float) -> int | float:
    """A spreadsheet writes 12 as 12.0, which no integer parameter would take."""
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def count_of(value: Any, sizes: Mapping[str, int], what: str) -> int:
    """The same for an extent, or for a number of bytes or of blocks."""
    number = number_of(value, sizes, what)
    if isinstance(number, bool) or not 0 <= number < 2**63 or number % 1:
        computed = f", which is {shorten(number)}" * isinstance(value, str)
        raise InputError(
            "bad-case", f"{what} has {shorten(value)}{computed}; give a whole number from 0."
        )
    return int(number)


def _value(node: ast.expr, sizes: Mapping[str, int]) -> Any:
    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.Name(name):
            return sizes[name.lower() if name not in sizes and name.lower() in sizes else name]
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(operand, sizes))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_value(left, sizes), _value(right, sizes))
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*(_value(each, sizes) for each in arguments))
    raise ValueError
