"""The kernel side of Ascend C, with its spelling, so that C++ kernels port line by line."""

from typing import Any

from ascend_jit.ascendc import advanced, copies, cube, vector
from ascend_jit.ascendc.advanced import *  # noqa: F403
from ascend_jit.ascendc.allocator import LocalMemAllocator
from ascend_jit.ascendc.callbacks import DataCopyOutParams, MatmulCallBackFunc
from ascend_jit.ascendc.copies import *  # noqa: F403
from ascend_jit.ascendc.cube import *  # type: ignore[assignment]  # noqa: F403
from ascend_jit.ascendc.debug import PRINTF, DumpAccChkPoint, DumpTensor, Trap, printf
from ascend_jit.ascendc.events import (
    SetFlag,
    TQueSync,
    WaitFlag,
    pipe_barrier,
    set_flag,
    wait_flag,
)
from ascend_jit.ascendc.handover import (
    GroupBarrier,
    IBSet,
    IBWait,
    InitDetermineComputeWorkspace,
    NotifyNextBlock,
    PipeMode,
    WaitPreBlock,
)
from ascend_jit.ascendc.kernel import KernelMetaType, kernel
from ascend_jit.ascendc.matmul import Matmul, MatmulImpl
from ascend_jit.ascendc.pipe import GetTPipePtr, PopStackBuffer, TPipe
from ascend_jit.ascendc.places import (
    ASC_BT_SIZE,
    ASC_L0A_SIZE,
    ASC_L0B_SIZE,
    ASC_L0C_SIZE,
    ASC_L1_SIZE,
    ASC_UB_SIZE,
    TBuffAddr,
)
from ascend_jit.ascendc.pools import TBufPool
from ascend_jit.ascendc.presets import (
    CFG_IBSHARE_NORM,
    CFG_MDL,
    CFG_NORM,
    MM_CFG_BB,
    GetBasicConfig,
    GetIBShareNormConfig,
    GetMDLConfig,
    GetMMConfig,
    GetNormalConfig,
    GetSpecialBasicConfig,
    GetSpecialMDLConfig,
    MatmulBatchParams,
    MatmulBiasParams,
    MatmulConfigMode,
    MatmulFuncParams,
    MatmulQuantParams,
    MatmulShapeParams,
)
from ascend_jit.ascendc.queues import TSCM, TQue, TQueBind, TQueConfig
from ascend_jit.ascendc.registration import REGIST_MATMUL_OBJ
from ascend_jit.ascendc.reservations import TBuf
from ascend_jit.ascendc.scalars import (
    CountBitsCntSameAsSignBit,
    CountLeadingZero,
    GetBitCount,
    GetSFFValue,
    ReadGmByPassDCache,
    ScalarCast,
    ScalarCountLeadingZero,
    ScalarGetCountOfValue,
    ScalarGetSFFValue,
    ToBfloat16,
    ToFloat,
    WriteGmByPassDCache,
)
from ascend_jit.ascendc.shapes import DataFormat, GetShapeSize, ShapeInfo
from ascend_jit.ascendc.startup import InitSocState
from ascend_jit.ascendc.sync import (
    PIPE_ALL,
    PIPE_FIX,
    PIPE_M,
    PIPE_MTE1,
    PIPE_MTE2,
    PIPE_MTE3,
    PIPE_S,
    PIPE_V,
    CrossCoreSetFlag,
    CrossCoreWaitFlag,
    NotifyEvent,
    PipeBarrier,
    SyncAll,
    WaitEvent,
)
from ascend_jit.ascendc.system import (
    ASCEND_IS_AIC,
    ASCEND_IS_AIV,
    AlignUp,
    Ceil,
    CeilAlign,
    CeilDiv,
    CeilDivision,
    DivCeil,
    GetArchVersion,
    GetBlockIdx,
    GetBlockNum,
    GetDataBlockSizeInBytes,
    GetSubBlockIdx,
    GetSubBlockNum,
    GetSystemCycle,
    GetTaskRatio,
    GetTaskRation,
)
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor
from ascend_jit.ascendc.tensor_list import ListTensorDesc, TensorDesc
from ascend_jit.ascendc.tuning_aids import (
    CacheLine,
    DataCacheCleanAndInvalid,
    DataCachePreload,
    DataSyncBarrier,
    DcciDst,
    GetICachePreloadStatus,
    ICachePreLoad,
    InitDump,
    MemDsbT,
    MetricsProfStart,
    MetricsProfStop,
    OOMCheckAddrRange,
    PrintTimeStamp,
    SetNextTaskStart,
    SetSyncBaseAddr,
    WaitPreTaskEnd,
)
from ascend_jit.ascendc.vector import *  # noqa: F403
from ascend_jit.ascendc.workspace import (
    GetSysWorkSpacePtr,
    GetUserWorkspace,
    SetSysWorkSpace,
    SetSysWorkspace,
)
from ascend_jit.base import missing
from ascend_jit.base.calls import joined
from ascend_jit.base.dtypes import (
    bfloat16,
    float16,
    float32,
    float64,
    int4,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)
from ascend_jit.base.enums import (
    CacheMode,
    CacheRwMode,
    CubeFormat,
    HardEvent,
    Hardware,
    RoundMode,
    TPosition,
)
from ascend_jit.host import ScheduleType, TCubeTiling
from ascend_jit.machine import memory
from ascend_jit.matmul_api.config import (
    BatchMode,
    BatchOutMode,
    IterateMode,
    IterateOrder,
    MatmulConfig,
    MatmulPolicy,
)
from ascend_jit.matmul_api.constant_tiling import GetMatmulApiTiling, MatmulApiStaticTiling
from ascend_jit.matmul_api.operand_types import LayoutMode, MatmulType, SparseMatmulType

# The names that have forms in several areas.
DataCopy = joined(copies.DataCopy, cube.DataCopy)
Fill = joined(copies.Fill, cube.Fill)
Exp = joined(vector.Exp, advanced.Exp)
Gelu = joined(vector.Gelu, advanced.Gelu)
ReduceMax = joined(vector.ReduceMax, advanced.ReduceMax)
ReduceMin = joined(vector.ReduceMin, advanced.ReduceMin)
ReduceSum = joined(vector.ReduceSum, advanced.ReduceSum)

GM_ADDR = memory.GmAddress
half = float16
QuePosition = TPosition
set_mask_norm, set_mask_count = vector.SetMaskNorm, vector.SetMaskCount

__all__ = [
    "ASCEND_IS_AIC", "ASCEND_IS_AIV", "ASC_BT_SIZE", "ASC_L0A_SIZE", "ASC_L0B_SIZE", "ASC_L0C_SIZE",
    "ASC_L1_SIZE", "ASC_UB_SIZE", "CFG_IBSHARE_NORM", "CFG_MDL", "CFG_NORM", "GM_ADDR", "MM_CFG_BB",
    "PIPE_ALL", "PIPE_FIX", "PIPE_M", "PIPE_MTE1", "PIPE_MTE2", "PIPE_MTE3", "PIPE_S", "PIPE_V",
    "PRINTF", "REGIST_MATMUL_OBJ", "TSCM", "AlignUp", "BatchMode", "BatchOutMode", "CacheLine",
    "CacheMode", "CacheRwMode", "Ceil", "CeilAlign", "CeilDiv", "CeilDivision",
    "CountBitsCntSameAsSignBit", "CountLeadingZero", "CrossCoreSetFlag", "CrossCoreWaitFlag",
    "CubeFormat", "DataCacheCleanAndInvalid", "DataCachePreload", "DataCopyOutParams", "DataFormat",
    "DataSyncBarrier", "DcciDst", "DivCeil", "DumpAccChkPoint", "DumpTensor", "GetArchVersion",
    "GetBasicConfig", "GetBitCount", "GetBlockIdx", "GetBlockNum", "GetDataBlockSizeInBytes",
    "GetIBShareNormConfig", "GetICachePreloadStatus", "GetMDLConfig", "GetMMConfig",
    "GetMatmulApiTiling", "GetNormalConfig", "GetSFFValue", "GetShapeSize", "GetSpecialBasicConfig",
    "GetSpecialMDLConfig", "GetSubBlockIdx", "GetSubBlockNum", "GetSysWorkSpacePtr",
    "GetSystemCycle", "GetTPipePtr", "GetTaskRatio", "GetTaskRation", "GetUserWorkspace",
    "GlobalTensor", "GroupBarrier", "HardEvent", "Hardware", "IBSet", "IBWait", "ICachePreLoad",
    "InitDetermineComputeWorkspace", "InitDump", "InitSocState", "IterateMode", "IterateOrder",
    "KernelMetaType", "LayoutMode", "ListTensorDesc", "LocalMemAllocator", "LocalTensor", "Matmul",
    "MatmulApiStaticTiling", "MatmulBatchParams", "MatmulBiasParams", "MatmulCallBackFunc",
    "MatmulConfig", "MatmulConfigMode", "MatmulFuncParams", "MatmulImpl", "MatmulPolicy",
    "MatmulQuantParams", "MatmulShapeParams", "MatmulType", "MemDsbT", "MetricsProfStart",
    "MetricsProfStop", "NotifyEvent", "NotifyNextBlock", "OOMCheckAddrRange", "PipeBarrier",
    "PipeMode", "PopStackBuffer", "PrintTimeStamp", "QuePosition", "ReadGmByPassDCache",
    "RoundMode", "ScalarCast", "ScalarCountLeadingZero", "ScalarGetCountOfValue",
    "ScalarGetSFFValue", "ScheduleType", "SetFlag", "SetNextTaskStart", "SetSyncBaseAddr",
    "SetSysWorkSpace", "SetSysWorkspace", "ShapeInfo", "SparseMatmulType", "SyncAll", "TBuf",
    "TBufPool", "TBuffAddr", "TCubeTiling", "TPipe", "TPosition", "TQue", "TQueBind", "TQueConfig",
    "TQueSync", "TensorDesc", "ToBfloat16", "ToFloat", "Trap", "WaitEvent", "WaitFlag",
    "WaitPreBlock", "WaitPreTaskEnd", "WriteGmByPassDCache", "bfloat16", "float16", "float32",
    "float64", "half", "int4", "int8", "int16", "int32", "int64", "kernel", "pipe_barrier",
    "printf", "set_flag", "set_mask_count", "set_mask_norm", "uint8", "uint16", "uint32", "uint64",
    "wait_flag",
]  # fmt: skip
__all__ += advanced.__all__
__all__ += copies.__all__
__all__ += cube.__all__
__all__ += vector.__all__
__all__ = [*dict.fromkeys(__all__)]


def __getattr__(name: str) -> Any:
    raise missing.missing_name("ascendc", name, __all__)
