"""The enumerations of prototypes and of Hccl, with Ascend C's names and values."""

from enum import IntEnum
from typing import Any

import numpy as np

from ascend_jit.base import dtypes
from ascend_jit.base.dtypes import DType, as_dtype
from ascend_jit.base.enums import as_enum

GRAPH_SUCCESS, GRAPH_FAILED = 0, 0xFFFFFFFF
INVALID_HANDLE_ID = -1
HCCL_SUCCESS, HCCL_FAILED = 0, -1
HCCL_GROUP_ID_0, HCCL_GROUP_ID_1 = 0, 1


class Option(IntEnum):
    """Whether a call must give a tensor or an attribute. A DYNAMIC tensor is a list."""

    OPTIONAL = 1
    REQUIRED = 2
    DYNAMIC = 3


class FollowType(IntEnum):
    """What a tensor takes from the input that it follows."""

    ALL = 0
    DTYPE = 1
    FORMAT = 2
    SHAPE = 3


class DependScope(IntEnum):
    """Who reads a `ValueDepend` input. A single-operator call has only the tiling function."""

    ALL = 0
    TILING = 1


class ScalarType(IntEnum):
    """The type of an `InitValue`."""

    UINT64 = 0
    INT64 = 1
    UINT32 = 2
    INT32 = 3
    UINT16 = 4
    INT16 = 5
    UINT8 = 6
    INT8 = 7
    FLOAT32 = 8
    FLOAT16 = 9


class Format(IntEnum):
    """A tensor's layout in a prototype. The emulator only passes it to the tiling function."""

    FORMAT_NCHW = 0
    FORMAT_NHWC = 1
    FORMAT_ND = 2
    FORMAT_FRACTAL_NZ = 29


class HcclDataType(IntEnum):
    """The type of a collective's elements."""

    HCCL_DATA_TYPE_INT8 = 0
    HCCL_DATA_TYPE_INT16 = 1
    HCCL_DATA_TYPE_INT32 = 2
    HCCL_DATA_TYPE_FP16 = 3
    HCCL_DATA_TYPE_FP32 = 4
    HCCL_DATA_TYPE_INT64 = 5
    HCCL_DATA_TYPE_UINT64 = 6
    HCCL_DATA_TYPE_UINT8 = 7
    HCCL_DATA_TYPE_UINT16 = 8
    HCCL_DATA_TYPE_UINT32 = 9
    HCCL_DATA_TYPE_FP64 = 10
    HCCL_DATA_TYPE_BFP16 = 11


class HcclReduceOp(IntEnum):
    """How AllReduce and ReduceScatter combine the ranks' values."""

    HCCL_REDUCE_SUM = 0
    HCCL_REDUCE_PROD = 1
    HCCL_REDUCE_MAX = 2
    HCCL_REDUCE_MIN = 3


class HcclCMDType(IntEnum):
    """The kinds of collective, for `Mc2CcTilingConfig`."""

    HCCL_CMD_ALLREDUCE = 2
    HCCL_CMD_ALLGATHER = 6
    HCCL_CMD_REDUCE_SCATTER = 7
    HCCL_CMD_ALLTOALLV = 8
    HCCL_CMD_ALLTOALL = 10


class HcclServerType(IntEnum):
    """What runs the collectives. These chips have only the AI CPU."""

    HCCL_SERVER_TYPE_AICPU = 0


class CoreType(IntEnum):
    """The kind of core that posts Hccl's messages. DEFAULT is whichever kind calls."""

    DEFAULT = 0
    ON_AIV = 1
    ON_AIC = 2


_ELEMENTS = (  # by HcclDataType
    dtypes.int8, dtypes.int16, dtypes.int32, dtypes.float16, dtypes.float32, dtypes.int64,
    dtypes.uint64, dtypes.uint8, dtypes.uint16, dtypes.uint32, dtypes.float64,
    dtypes.bfloat16,
)  # fmt: skip


def element_type(value: Any) -> DType:
    """What an HcclDataType stands for. Any usual spelling of a type will do too."""
    is_number = type(value) in (HcclDataType, int) or isinstance(value, np.integer)
    if is_number or str(value).upper().startswith("HCCL_"):
        code: int = as_member(HcclDataType, "HCCL_DATA_TYPE_", value, "dtype")
        return _ELEMENTS[code]
    dtype = as_dtype(value)
    return dtype if dtype in _ELEMENTS else _ELEMENTS[as_enum(HcclDataType, dtype, "dtype")]


def as_member(kind: Any, prefix: str, value: Any, name: str) -> Any:
    """`as_enum`, for members whose names may be given without their common prefix."""
    if isinstance(value, str) and not value.strip().upper().startswith(prefix):
        value = prefix + value.strip()
    return as_enum(kind, int(value) if isinstance(value, np.integer) else value, name)


class MC2_BUFFER_LOCATION(IntEnum):
    """A tiling's word for where a collective's buffer lies. The kernel gives it its meaning."""

    MC2_BUFFER_TYPE_DEFAULT = 0
    MC2_BUFFER_TYPE_OUTPUT = 1
    MC2_BUFFER_TYPE_WINDOW_IN = 2
    MC2_BUFFER_TYPE_WINDOW_OUT = 3
    MC2_BUFFER_TYPE_WORKSPACE = 4
    MC2_BUFFER_TYPE_INPUT = 5
    MC2_BUFFER_TYPE_COMMOUT = 6
    MC2_BUFFER_TYPE_END = 7
