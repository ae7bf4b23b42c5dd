"""The enumerations of prototypes and of Hccl, with Ascend C's names and values."""

from enum import IntEnum
from typing import Any

import numpy as np

from ascend_jit.base import dtypes
from ascend_jit.base.dtypes import DType, as_dtype
from ascend_jit.base.enums import DataType, as_enum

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
    FORMAT_NC1HWC0 = 3
    FORMAT_FRACTAL_Z = 4
    FORMAT_NC1C0HWPAD = 5
    FORMAT_NHWC1C0 = 6
    FORMAT_FSR_NCHW = 7
    FORMAT_FRACTAL_DECONV = 8
    FORMAT_C1HWNC0 = 9
    FORMAT_FRACTAL_DECONV_TRANSPOSE = 10
    FORMAT_FRACTAL_DECONV_SP_STRIDE_TRANS = 11
    FORMAT_NC1HWC0_C04 = 12
    FORMAT_FRACTAL_Z_C04 = 13
    FORMAT_CHWN = 14
    FORMAT_FRACTAL_DECONV_SP_STRIDE8_TRANS = 15
    FORMAT_HWCN = 16
    FORMAT_NC1KHKWHWC0 = 17
    FORMAT_BN_WEIGHT = 18
    FORMAT_FILTER_HWCK = 19
    FORMAT_HASHTABLE_LOOKUP_LOOKUPS = 20
    FORMAT_HASHTABLE_LOOKUP_KEYS = 21
    FORMAT_HASHTABLE_LOOKUP_VALUE = 22
    FORMAT_HASHTABLE_LOOKUP_OUTPUT = 23
    FORMAT_HASHTABLE_LOOKUP_HITS = 24
    FORMAT_C1HWNCoC0 = 25
    FORMAT_MD = 26
    FORMAT_NDHWC = 27
    FORMAT_FRACTAL_ZZ = 28
    FORMAT_FRACTAL_NZ = 29
    FORMAT_NCDHW = 30
    FORMAT_DHWCN = 31
    FORMAT_NDC1HWC0 = 32
    FORMAT_FRACTAL_Z_3D = 33
    FORMAT_CN = 34
    FORMAT_NC = 35
    FORMAT_DHWNC = 36
    FORMAT_FRACTAL_Z_3D_TRANSPOSE = 37
    FORMAT_FRACTAL_ZN_LSTM = 38
    FORMAT_FRACTAL_Z_G = 39
    FORMAT_RESERVED = 40
    FORMAT_ALL = 41
    FORMAT_NULL = 42
    FORMAT_ND_RNN_BIAS = 43
    FORMAT_FRACTAL_ZN_RNN = 44
    FORMAT_NYUV = 45
    FORMAT_NYUV_A = 46
    FORMAT_NCL = 47
    FORMAT_FRACTAL_Z_WINO = 48
    FORMAT_C1HWC0 = 49
    FORMAT_FRACTAL_NZ_C0_16 = 50
    FORMAT_FRACTAL_NZ_C0_32 = 51
    FORMAT_FRACTAL_NZ_C0_2 = 52
    FORMAT_FRACTAL_NZ_C0_4 = 53
    FORMAT_FRACTAL_NZ_C0_8 = 54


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
_TYPE_NAMES = {dtypes.float32: "DT_FLOAT", dtypes.bfloat16: "DT_BF16"}


def data_type_of(dtype: DType) -> DataType:
    return DataType[_TYPE_NAMES.get(dtype, f"DT_{dtype.name.upper()}")]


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
