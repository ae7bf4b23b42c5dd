"""Operator definitions and Hccl, in Ascend C's spelling, so that C++ ports line by line."""

from typing import Any

from ascend_jit.base import missing
from ascend_jit.base.enums import DataType
from ascend_jit.host.tiling_data import offsetof
from ascend_jit.mc2.call_context import OP_LOGE
from ascend_jit.mc2.cc_tiling import Mc2CcTiling, Mc2CcTilingConfig, Mc2InitTiling
from ascend_jit.mc2.enums import (
    GRAPH_FAILED,
    GRAPH_SUCCESS,
    HCCL_FAILED,
    HCCL_GROUP_ID_0,
    HCCL_GROUP_ID_1,
    HCCL_SUCCESS,
    INVALID_HANDLE_ID,
    MC2_BUFFER_LOCATION,
    CoreType,
    DependScope,
    FollowType,
    Format,
    HcclCMDType,
    HcclDataType,
    HcclReduceOp,
    HcclServerType,
    Option,
    ScalarType,
)
from ascend_jit.mc2.hccl import Hccl, HcclHandle, HcclServerConfig
from ascend_jit.mc2.operators import OP_ADD
from ascend_jit.mc2.parameters import ScalarVar
from ascend_jit.mc2.prototype import OpAICoreConfig, OpDef
from ascend_jit.mc2.rank import (
    GET_TILING_DATA,
    GET_TILING_DATA_WITH_STRUCT,
    REGISTER_TILING_DEFAULT,
    TILING_KEY_IS,
    GetHcclContext,
    SetHcclContext,
)
from ascend_jit.mc2.tiling_context import TilingContext

# C++ writes these members without their enumerations.
(OPTIONAL, REQUIRED, DYNAMIC) = Option
FORMAT_NCHW, FORMAT_NHWC = Format.FORMAT_NCHW, Format.FORMAT_NHWC
FORMAT_ND, FORMAT_FRACTAL_NZ = Format.FORMAT_ND, Format.FORMAT_FRACTAL_NZ
(
    HCCL_DATA_TYPE_INT8,
    HCCL_DATA_TYPE_INT16,
    HCCL_DATA_TYPE_INT32,
    HCCL_DATA_TYPE_FP16,
    HCCL_DATA_TYPE_FP32,
    HCCL_DATA_TYPE_INT64,
    HCCL_DATA_TYPE_UINT64,
    HCCL_DATA_TYPE_UINT8,
    HCCL_DATA_TYPE_UINT16,
    HCCL_DATA_TYPE_UINT32,
    HCCL_DATA_TYPE_FP64,
    HCCL_DATA_TYPE_BFP16,
) = HcclDataType
(HCCL_REDUCE_SUM, HCCL_REDUCE_PROD, HCCL_REDUCE_MAX, HCCL_REDUCE_MIN) = HcclReduceOp
(
    HCCL_CMD_ALLREDUCE,
    HCCL_CMD_ALLGATHER,
    HCCL_CMD_REDUCE_SCATTER,
    HCCL_CMD_ALLTOALLV,
    HCCL_CMD_ALLTOALL,
) = HcclCMDType
(HCCL_SERVER_TYPE_AICPU,) = HcclServerType
DT_FLOAT = DataType.DT_FLOAT
DT_FLOAT16 = DataType.DT_FLOAT16
DT_BF16 = DataType.DT_BF16
DT_INT4 = DataType.DT_INT4
DT_INT8 = DataType.DT_INT8
DT_INT16 = DataType.DT_INT16
DT_INT32 = DataType.DT_INT32
DT_INT64 = DataType.DT_INT64
DT_UINT8 = DataType.DT_UINT8
DT_UINT16 = DataType.DT_UINT16
DT_UINT32 = DataType.DT_UINT32
DT_UINT64 = DataType.DT_UINT64

__all__ = [
    "DT_BF16", "DT_FLOAT", "DT_FLOAT16", "DT_INT4", "DT_INT8", "DT_INT16", "DT_INT32", "DT_INT64",
    "DT_UINT8", "DT_UINT16", "DT_UINT32", "DT_UINT64", "DYNAMIC", "FORMAT_FRACTAL_NZ",
    "FORMAT_NCHW", "FORMAT_ND", "FORMAT_NHWC", "GET_TILING_DATA", "GET_TILING_DATA_WITH_STRUCT",
    "GRAPH_FAILED", "GRAPH_SUCCESS", "HCCL_CMD_ALLGATHER", "HCCL_CMD_ALLREDUCE",
    "HCCL_CMD_ALLTOALL", "HCCL_CMD_ALLTOALLV", "HCCL_CMD_REDUCE_SCATTER", "HCCL_DATA_TYPE_BFP16",
    "HCCL_DATA_TYPE_FP16", "HCCL_DATA_TYPE_FP32", "HCCL_DATA_TYPE_FP64", "HCCL_DATA_TYPE_INT8",
    "HCCL_DATA_TYPE_INT16", "HCCL_DATA_TYPE_INT32", "HCCL_DATA_TYPE_INT64", "HCCL_DATA_TYPE_UINT8",
    "HCCL_DATA_TYPE_UINT16", "HCCL_DATA_TYPE_UINT32", "HCCL_DATA_TYPE_UINT64", "HCCL_FAILED",
    "HCCL_GROUP_ID_0", "HCCL_GROUP_ID_1", "HCCL_REDUCE_MAX", "HCCL_REDUCE_MIN", "HCCL_REDUCE_PROD",
    "HCCL_REDUCE_SUM", "HCCL_SERVER_TYPE_AICPU", "HCCL_SUCCESS", "INVALID_HANDLE_ID",
    "MC2_BUFFER_LOCATION", "OPTIONAL", "OP_ADD", "OP_LOGE", "REGISTER_TILING_DEFAULT", "REQUIRED",
    "TILING_KEY_IS", "CoreType", "DataType", "DependScope", "FollowType", "Format",
    "GetHcclContext", "Hccl", "HcclCMDType", "HcclDataType", "HcclHandle", "HcclReduceOp",
    "HcclServerConfig", "HcclServerType", "Mc2CcTiling", "Mc2CcTilingConfig", "Mc2InitTiling",
    "OpAICoreConfig", "OpDef", "Option", "ScalarType", "ScalarVar", "SetHcclContext",
    "TilingContext", "offsetof",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    raise missing.missing_name("mc2", name, __all__)
