"""The errors for names and arguments that the facade lacks."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

from ascend_jit.errors import InputError, unsupported

_Callable = TypeVar("_Callable", bound=Callable[..., Any])
_Class = TypeVar("_Class", bound=type)

# Parts of the names of the 950's small floats, and of the scales of its MX types.
_MARKS_OF_950 = ("fp8", "float8", "fp4", "float4", "withscale", "tensorscale", "mxmatmul")


class MissingName(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` works."""


def only_on_950(feature: str, instead: str = "") -> InputError:
    return unsupported(f"{feature}, a feature of the Ascend 950,", instead)


def missing_name(owner: str, name: str) -> MissingName:
    if owner == "ascendc" and any(mark in name.lower() for mark in ("hccl", "tiling_")):
        return MissingName(
            "unsupported", f"Look for {name} in ascend_jit.mc2, which docs/mc2.md describes."
        )
    if any(mark in name.lower() for mark in _MARKS_OF_950):
        return MissingName("unsupported", only_on_950(f"{owner}.{name}").message)
    return MissingName(
        "unsupported",
        f"{owner}.{name} is not emulated, or is misspelled. docs/porting.md lists what is.",
    )


def binding_fault(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> str | None:
    """Why `function` cannot be called with these arguments, or None if it can."""
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError as error:
        return str(error)
    return None


def partly_emulated(function: _Callable) -> _Callable:
    """Mark a call that has more arguments in C++, so that those are refused by name."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except TypeError:
            if fault := binding_fault(function, *arguments, **keywords):
                name = type(arguments[0]).__name__ + f".{function.__name__}".replace(
                    ".__init__", ""
                )
                known = ", ".join([*inspect.signature(function).parameters][1:])
                message = f"This form of {name} is not emulated: {fault}. It takes {known}."
                raise InputError("unsupported", message) from None
            raise

    return cast(_Callable, call)


def partly_emulated_fields(struct: _Class) -> _Class:
    """The same for a dataclass."""
    struct.__init__ = partly_emulated(struct.__init__)  # type: ignore[misc]
    return struct
