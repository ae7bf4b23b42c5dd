"""The enumerations that only host code uses, with Ascend C's names and values."""

from enum import IntEnum


class SocVersion(IntEnum):
    """Chip generations. Atlas A2 and A3 parts are all ASCEND910B."""

    ASCEND910 = 0
    ASCEND910B = 1
    ASCEND310P = 2
    ASCEND310B = 3
    ASCEND950 = 4
    ASCEND910_95 = 4  # the 950's earlier name
    ASCEND910_93 = 11  # never returned, not even on an A3
    RESERVED_VERSION = 99999


class CoreMemType(IntEnum):
    """The memories whose sizes a platform reports."""

    L0_A = 0
    L0_B = 1
    L0_C = 2
    L1 = 3
    L2 = 4
    UB = 5
    HBM = 6
    FB = 7
    BT = 8


class MatrixTraverse(IntEnum):
    """The axis along which `Iterate` advances first."""

    NOSET = 0
    FIRSTM = 1
    FIRSTN = 2


class DequantType(IntEnum):
    """Whether a quantised result has one scale, or one per column."""

    SCALAR = 0
    TENSOR = 1


class MatrixMadType(IntEnum):
    """The cube's arithmetic mode."""

    NORMAL = 0
    HF32 = 1
    MXMODE = 2


class ScheduleType(IntEnum):
    """The nesting of the loops over base blocks."""

    INNER_PRODUCT = 0
    OUTER_PRODUCT = 1
    N_BUFFER_33 = 2
