"""The enumerations that host code and kernels share, with Ascend C's names and values."""

from enum import IntEnum
from typing import Any, TypeVar

from ascend_jit.base.errors import InputError, shorten

_Enum = TypeVar("_Enum", bound=IntEnum)


class TPosition(IntEnum):
    """Where a tensor lives."""

    GM = 0
    A1 = 1
    A2 = 2
    B1 = 3
    B2 = 4
    C1 = 5
    C2 = 6
    CO1 = 7
    CO2 = 8
    VECIN = 9
    VECOUT = 10
    VECCALC = 11
    LCM = 11
    SPM = 12
    SHM = 12
    TSCM = 13


class CubeFormat(IntEnum):
    """How a matrix is laid out in memory."""

    ND = 0
    ROW_MAJOR = 0
    NZ = 1
    ZN = 2
    ZZ = 3
    NN = 4
    ND_ALIGN = 5
    SCALAR = 6
    VECTOR = 7
    COLUMN_MAJOR = 8


class DataType(IntEnum):
    """Element types as the host API names them."""

    DT_FLOAT = 0
    DT_FLOAT16 = 1
    DT_INT8 = 2
    DT_INT32 = 3
    DT_UINT8 = 4
    DT_INT16 = 6
    DT_UINT16 = 7
    DT_UINT32 = 8
    DT_INT64 = 9
    DT_UINT64 = 10
    DT_BF16 = 27
    DT_INT4 = 29
    DT_BFLOAT16 = 33


def as_enum(kind: type[_Enum], value: Any, name: str) -> _Enum:
    """A member of `kind`, given as itself, by its number, or by its name in any case."""
    if isinstance(value, kind):
        return value
    if isinstance(value, str):
        key = value.strip().upper().replace("-", "_").removeprefix("FRACTAL_")
        for spelling, member in kind.__members__.items():
            if spelling.upper() == key:
                return member
    elif type(value) is int and value in {member.value for member in kind}:
        return kind(value)
    choices = ", ".join(member.name for member in kind)
    raise InputError(
        "bad-argument", f"{name} is {shorten(value)}; use a {kind.__name__}: one of {choices}."
    )
