"""Python's annotations and values, as C++ spells them."""

import dataclasses
import types
import typing
from collections.abc import Sequence
from enum import Enum
from typing import Any, NamedTuple

from ascend_jit.ascendc import GlobalTensor, LocalTensor
from ascend_jit.base.enums import DataType
from ascend_jit.cxx.generate import hints
from ascend_jit.machine.memory import GmAddress

# In place of `inline`: a compiler spends less on a template that a program does not use.
LAZY = "template <decltype(nullptr) = nullptr> "
LETTERS = {"T": "_Tp", "U": "_Up", "V": "_Vp", "W": "_Wp"}  # the element types, in their order


class Dialect(NamedTuple):
    """Where a declaration stands."""

    integer: str  # what a bare `int` is
    homes: dict[type, str]  # the namespace of each enumeration and struct, with its `::`
    prefix: str = ""  # of their names in messages

    def name_of(self, kind: type) -> str:
        return self.homes[kind] + hints.RENAMED.get(kind.__name__, kind.__name__)


def choices_in(annotation: Any) -> list[Any]:
    """The members of a union, without None."""
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    members = typing.get_args(annotation) if is_union else [annotation]
    return [member for member in members if member not in (type(None), str)]


def mark_of(annotation: Any) -> str | None:
    """The C++ type of `Annotated[int, "uint8_t"]` and its like."""
    return next(iter(getattr(annotation, "__metadata__", ())), None)


def holds_bits(annotation: Any) -> bool:
    """Whether a tensor is marked "bits", so that its type says nothing of a repeat's lanes."""
    return "bits" in getattr(annotation, "__metadata__", ())


def is_tensor(annotation: Any) -> bool:
    return getattr(annotation, "__origin__", annotation) in (GlobalTensor, LocalTensor)


def is_sequence(annotation: Any) -> bool:
    return typing.get_origin(annotation) is Sequence


def has_elements(annotation: Any) -> bool:
    """Whether its C++ type depends on an element type."""
    if dataclasses.is_dataclass(annotation):
        return any(mark_of(field.type) == "T" for field in dataclasses.fields(annotation))
    return is_tensor(annotation) or mark_of(annotation) in LETTERS


def type_of(annotation: Any, dialect: Dialect, element: str = "_Tp") -> str:
    if annotation in (None, type(None)):
        return "void"
    if is_tensor(annotation):
        return f"AscendC::{getattr(annotation, '__origin__', annotation).__name__}<{element}>"
    if mark := mark_of(annotation):
        return element if mark in LETTERS else mark
    if is_sequence(annotation):
        return f"const {type_of(typing.get_args(annotation)[0], dialect)}*"
    if annotation is Any:  # on the host, an element type
        return dialect.name_of(DataType)
    if annotation in dialect.homes:
        return dialect.name_of(annotation) + f"<{element}>" * has_elements(annotation)
    return {bool: "bool", float: "float", int: dialect.integer, GmAddress: "uint8_t*"}[annotation]


def parameter_type_of(annotation: Any, dialect: Dialect, element: str) -> str:
    if mark_of(annotation) in LETTERS and not is_tensor(annotation):
        return f"ascend_jit::Same<{element}>"  # the tensors decide it, and a number converts
    if annotation is GmAddress:
        return "const void*"
    spelled = type_of(annotation, dialect, element)
    is_large = is_tensor(annotation) or dataclasses.is_dataclass(annotation)
    return f"const {spelled}&" if is_large else spelled


def literal(value: Any, dialect: Dialect) -> str:
    if isinstance(value, Enum):
        return f"{dialect.name_of(type(value))}::{value.name}"
    return str(value).lower() if isinstance(value, bool) else str(value)
