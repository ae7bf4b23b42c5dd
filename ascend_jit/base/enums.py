"""The enumerations that host code and kernels share, with Ascend C's names and values."""

from enum import IntEnum
from typing import Any, TypeVar

from ascend_jit.base.errors import InputError, shorten

_Enum = TypeVar("_Enum", bound=IntEnum)


class TPosition(IntEnum):
    """Where a tensor lives.

    VECIN, VECOUT and VECCALC are in UB, and A1, B1, C1 and TSCM in L1. A2 is L0A, B2 is L0B, CO1 is
    L0C, C2 is the bias table, and C2PIPE2GM holds Fixpipe's scales. CO2 is no on-chip memory of
    an A2's.
    """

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
    C2PIPE2GM = 14
    C2PIPE2LOCAL = 15  # reserved on the chip too
    MAX = 16  # no position


# The memories. HOST is the emulator's own, which stands in for a Matmul object's.
GM, UB, L1, L0A, L0B, L0C, HOST = "GM", "UB", "L1", "L0A", "L0B", "L0C", "host"
BT, FB = "BT", "FB"  # the bias table, and Fixpipe's buffer of scales
SPACES = {
    TPosition.GM: GM,
    **dict.fromkeys((TPosition.VECIN, TPosition.VECOUT, TPosition.VECCALC, TPosition.CO2), UB),
    **dict.fromkeys((TPosition.TSCM, TPosition.A1, TPosition.B1, TPosition.C1), L1),
    TPosition.A2: L0A,
    TPosition.B2: L0B,
    TPosition.CO1: L0C,
    TPosition.C2: BT,
    TPosition.C2PIPE2GM: FB,
}


class Hardware(IntEnum):
    """A physical memory. BIAS is the bias table, and FIXBUF holds Fixpipe's scales."""

    GM = 0
    UB = 1
    L1 = 2
    L0A = 3
    L0B = 4
    L0C = 5
    BIAS = 6
    FIXBUF = 7
    MAX = 8


class CacheMode(IntEnum):
    """Whether a tensor's data should pass through L2."""

    CACHE_MODE_DISABLE = 0
    CACHE_MODE_NORMAL = 1
    CACHE_MODE_LAST = 2
    CACHE_MODE_PERSISTENT = 4


class CacheRwMode(IntEnum):
    """The accesses that a `CacheMode` is for."""

    READ = 1
    WRITE = 2
    RW = 3


class Pipe(IntEnum):
    """A core's instruction queues."""

    PIPE_S = 0
    PIPE_V = 1
    PIPE_M = 2
    PIPE_MTE1 = 3
    PIPE_MTE2 = 4
    PIPE_MTE3 = 5
    PIPE_ALL = 6
    PIPE_FIX = 10


HardEvent = IntEnum(
    "HardEvent",
    "MTE2_MTE1 MTE1_MTE2 MTE1_M M_MTE1 MTE2_V V_MTE2 MTE3_V V_MTE3 M_V V_M V_V MTE3_MTE1 MTE1_MTE3 "
    "MTE1_V MTE2_M M_MTE2 V_MTE1 M_FIX FIX_M MTE3_MTE2 MTE2_MTE3 S_V V_S S_MTE2 MTE2_S S_MTE3 "
    "MTE3_S MTE2_FIX FIX_MTE2 FIX_S M_S FIX_MTE3 MTE1_FIX FIX_MTE1 FIX_FIX",
    start=0,
)
HardEvent.__doc__ = (
    "A flag between two pipes of one core: the one that sets it, then the one that waits."
)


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


class RoundMode(IntEnum):
    """How `Cast` rounds."""

    CAST_NONE = 0  # as CAST_RINT, where precision is lost
    CAST_RINT = 1  # to nearest, ties to even
    CAST_FLOOR = 2
    CAST_CEIL = 3
    CAST_ROUND = 4  # to nearest, ties away from zero
    CAST_TRUNC = 5
    CAST_ODD = 6  # to the neighbour whose last bit is 1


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
