"""The errors for names and arguments that the facade lacks."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

from ascend_jit.base.errors import InputError, unsupported

_Callable = TypeVar("_Callable", bound=Callable[..., Any])
_Class = TypeVar("_Class", bound=type)

# Parts of the names of the 950's small floats, and of the scales of its MX types.
_MARKS_OF_950 = ("fp8", "float8", "fp4", "float4", "withscale", "tensorscale", "mxmatmul")
_SPELLINGS = [
    group.split()
    for group in (
        "gm tensor leftMatrix rightMatrix ubCmatrix co2Local dst c",
        "isTransposeA isTranspose",
        "isTransposeB isTranspose",
        "biasGlobal bias inputBias",
        "tailM singleM m",
        "tailN singleN n",
        "tailK singleK k",
        "orgM M",
        "orgN N",
        "orgKa Ka K",
        "orgKb Kb",
        "orgKc Kc",
        "enableHF32 enable",
        "localCmatrix co1",
        "workspace addr",
        "config cfg mmCfg MM_CFG",
        "a aType A_TYPE",
        "b bType B_TYPE",
        "c cType C_TYPE",
        "bias biasType BIAS_TYPE",
        "dtype type T dataType",
        "send sendBuf",
        "recv recvBuf",
        "position pos",
        "tiling cubeTiling",
        "pipe tpipe",
        "bufferSize size",
        "count calCount repeatParams intriParams",
        "dst dstLocal dstGlobal",
        "src srcLocal srcGlobal",
        "scalarValue scalar",
    )
]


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
    """Take the other names of a call's parameters, and refuse any other form of it by name."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except TypeError:
            if not binding_fault(function, *arguments, **keywords):
                raise
        known = [*inspect.signature(function).parameters]
        keywords = respelled(keywords, known)
        if fault := binding_fault(function, *arguments, **keywords):
            name = function.__name__
            if known[:1] == ["self"]:
                name = f"{type(arguments[0]).__name__}.{name}".removesuffix(".__init__")
            takes = ", ".join(parameter for parameter in known if parameter != "self")
            message = (
                f"This form of {name} is not emulated: {fault}. It takes {takes or 'nothing'}."
            )
            raise InputError("unsupported", message)
        return function(*arguments, **keywords)

    return cast(_Callable, call)


def respelled(keywords: dict[str, Any], known: Sequence[str]) -> dict[str, Any]:
    """Keywords under the names in `known`. The vendor's headers and documents differ in them."""
    by_spelling = {name.lower(): name for name in known}
    for group in _SPELLINGS:
        for name in set(group).intersection(known):
            by_spelling = dict.fromkeys(map(str.lower, group), name) | by_spelling
    renamed = {by_spelling.get(name.lower(), name): value for name, value in keywords.items()}
    return renamed if len(renamed) == len(keywords) else keywords


def with_checked_calls(owner: _Class) -> _Class:
    """Make each public method that a class defines or inherits `partly_emulated`."""
    for name, method in inspect.getmembers(owner, inspect.isfunction):
        if (name[0].isupper() or name == "__init__") and not hasattr(method, "__wrapped__"):
            setattr(owner, name, partly_emulated(method))
    return owner


def partly_emulated_fields(struct: _Class) -> _Class:
    """The same for a dataclass."""
    struct.__init__ = partly_emulated(struct.__init__)  # type: ignore[misc]
    return struct
