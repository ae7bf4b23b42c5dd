"""Operator definitions and Hccl, in Ascend C's spelling, so that C++ ports line by line."""

import inspect
import typing

from ascend_jit.base import missing
from ascend_jit.base.enums import DataType as DataType
from ascend_jit.host.tiling_data import offsetof as offsetof
from ascend_jit.mc2.cc_tiling import Mc2CcTiling as Mc2CcTiling
from ascend_jit.mc2.cc_tiling import Mc2CcTilingConfig as Mc2CcTilingConfig
from ascend_jit.mc2.cc_tiling import Mc2InitTiling as Mc2InitTiling
from ascend_jit.mc2.enums import GRAPH_FAILED as GRAPH_FAILED
from ascend_jit.mc2.enums import GRAPH_SUCCESS as GRAPH_SUCCESS
from ascend_jit.mc2.enums import HCCL_FAILED as HCCL_FAILED
from ascend_jit.mc2.enums import HCCL_GROUP_ID_0 as HCCL_GROUP_ID_0
from ascend_jit.mc2.enums import HCCL_GROUP_ID_1 as HCCL_GROUP_ID_1
from ascend_jit.mc2.enums import HCCL_SUCCESS as HCCL_SUCCESS
from ascend_jit.mc2.enums import INVALID_HANDLE_ID as INVALID_HANDLE_ID
from ascend_jit.mc2.enums import CoreType as CoreType
from ascend_jit.mc2.enums import Format as Format
from ascend_jit.mc2.enums import HcclCMDType as HcclCMDType
from ascend_jit.mc2.enums import HcclDataType as HcclDataType
from ascend_jit.mc2.enums import HcclReduceOp as HcclReduceOp
from ascend_jit.mc2.enums import HcclServerType as HcclServerType
from ascend_jit.mc2.enums import Option as Option
from ascend_jit.mc2.hccl import Hccl as Hccl
from ascend_jit.mc2.hccl import HcclServerConfig as HcclServerConfig
from ascend_jit.mc2.operators import OP_ADD as OP_ADD
from ascend_jit.mc2.prototype import OpAICoreConfig as OpAICoreConfig
from ascend_jit.mc2.prototype import OpDef as OpDef
from ascend_jit.mc2.rank import GET_TILING_DATA as GET_TILING_DATA
from ascend_jit.mc2.rank import GET_TILING_DATA_WITH_STRUCT as GET_TILING_DATA_WITH_STRUCT
from ascend_jit.mc2.rank import REGISTER_TILING_DEFAULT as REGISTER_TILING_DEFAULT
from ascend_jit.mc2.rank import TILING_KEY_IS as TILING_KEY_IS
from ascend_jit.mc2.rank import GetHcclContext as GetHcclContext
from ascend_jit.mc2.tiling_context import OP_LOGE as OP_LOGE
from ascend_jit.mc2.tiling_context import TilingContext as TilingContext

# C++ writes these members without their enumerations.
(OPTIONAL, REQUIRED, DYNAMIC) = Option
(FORMAT_NCHW, FORMAT_NHWC, FORMAT_ND, FORMAT_FRACTAL_NZ) = Format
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

# Every name above is public, but for modules. Type checkers go by the `as` of each import.
if not typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if name[0] != "_" and not inspect.ismodule(globals()[name])]


def __getattr__(name: str) -> typing.Any:
    raise missing.missing_name("mc2", name)
