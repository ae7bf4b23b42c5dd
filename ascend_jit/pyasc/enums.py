"""pyasc's kernel-side enumerations. Some differ from C++'s in value, so they pass on by name."""

from enum import Enum, IntEnum
from typing import Any

from ascend_jit.base import enums
from ascend_jit.base.enums import as_enum
from ascend_jit.pyasc.errors import not_emulated


class _RefusingMembers(type(Enum)):  # type: ignore[misc]
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in cls._member_map_:
            return cls._member_map_[name]
        raise not_emulated(f"{cls.__name__}.{name}")


class PartialEnum(IntEnum, metaclass=_RefusingMembers):
    """An enumeration whose other members are refused by name."""


def numbered(name: str, members: str, **others: int) -> Any:
    """An enumeration of `members`, counted from 0, and of `others` with their own values."""
    values = {member: number for number, member in enumerate(members.split())} | others
    made: Any = PartialEnum
    return made(name, values, module="asc")


POSITIONS = "GM A1 A2 B1 B2 C1 C2 CO1 CO2 VECIN VECOUT VECCALC"
TPosition = numbered("TPosition", f"{POSITIONS} MAX")
CubeFormat = numbered("CubeFormat", "ND NZ")
LayoutMode = numbered("LayoutMode", "NONE NORMAL BSNGD SBNGD BNGS1S2")
BatchMode = numbered(
    "BatchMode", "NONE BATCH_LESS_THAN_L1 BATCH_LARGE_THAN_L1 SINGLE_LARGE_THAN_L1"
)
IterateOrder = numbered("IterateOrder", "ORDER_M ORDER_N UNDEF")
_PIPES = "S V M MTE1 MTE2 MTE3 ALL MTE4 MTE5 V2 FIX"
PipeID = numbered("PipeID", " ".join(f"PIPE_{pipe}" for pipe in _PIPES.split()))
HardEvent = numbered("HardEvent", " ".join(enums.HardEvent.__members__))
CacheLine = numbered("CacheLine", "SINGLE_CACHE_LINE ENTIRE_DATA_CACHE")
DcciDst = numbered("DcciDst", "CACHELINE_ALL CACHELINE_UB CACHELINE_OUT CACHELINE_ATOMIC")


def name_in(kind: Any, value: Any, parameter: str) -> Any:
    """The name of a member of `kind`, which `ascendc` and `host` take in place of their own."""
    return as_enum(kind, value.name if isinstance(value, Enum) else value, parameter).name
