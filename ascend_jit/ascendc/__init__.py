"""The kernel side of Ascend C, with its spelling, so that C++ kernels port line by line."""

from typing import Any

from ascend_jit.ascendc.constant_tiling import GetMatmulApiTiling, MatmulApiStaticTiling
from ascend_jit.ascendc.kernel import kernel
from ascend_jit.ascendc.matmul import Matmul
from ascend_jit.ascendc.missing import missing_name
from ascend_jit.ascendc.operand_types import LayoutMode, MatmulType, SparseMatmulType
from ascend_jit.ascendc.presets import (
    CFG_IBSHARE_NORM,
    CFG_MDL,
    CFG_NORM,
    MM_CFG_BB,
    BatchMode,
    GetBasicConfig,
    GetIBShareNormConfig,
    GetMDLConfig,
    GetMMConfig,
    GetNormalConfig,
    GetSpecialBasicConfig,
    GetSpecialMDLConfig,
    IterateMode,
    IterateOrder,
    MatmulBatchParams,
    MatmulBiasParams,
    MatmulConfig,
    MatmulConfigMode,
    MatmulFuncParams,
    MatmulPolicy,
    MatmulQuantParams,
    MatmulShapeParams,
)
from ascend_jit.ascendc.registration import REGIST_MATMUL_OBJ, TPipe
from ascend_jit.ascendc.system import (
    GetBlockIdx,
    GetBlockNum,
    GetSubBlockIdx,
    GetSysWorkSpacePtr,
    GetTaskRatio,
    GetUserWorkspace,
    SetSysWorkSpace,
    SetSysWorkspace,
)
from ascend_jit.ascendc.tensor import GlobalTensor
from ascend_jit.device.memory import GmAddress as GM_ADDR
from ascend_jit.dtypes import (
    bfloat16,
    float16,
    float32,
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
from ascend_jit.enums import CubeFormat, TPosition
from ascend_jit.host import ScheduleType, TCubeTiling
from ascend_jit.integers import ceil_div as Ceil

half = float16

__all__ = [
    "CFG_IBSHARE_NORM",
    "CFG_MDL",
    "CFG_NORM",
    "GM_ADDR",
    "MM_CFG_BB",
    "REGIST_MATMUL_OBJ",
    "BatchMode",
    "Ceil",
    "CubeFormat",
    "GetBasicConfig",
    "GetBlockIdx",
    "GetBlockNum",
    "GetIBShareNormConfig",
    "GetMDLConfig",
    "GetMMConfig",
    "GetMatmulApiTiling",
    "GetNormalConfig",
    "GetSpecialBasicConfig",
    "GetSpecialMDLConfig",
    "GetSubBlockIdx",
    "GetSysWorkSpacePtr",
    "GetTaskRatio",
    "GetUserWorkspace",
    "GlobalTensor",
    "IterateMode",
    "IterateOrder",
    "LayoutMode",
    "Matmul",
    "MatmulApiStaticTiling",
    "MatmulBatchParams",
    "MatmulBiasParams",
    "MatmulConfig",
    "MatmulConfigMode",
    "MatmulFuncParams",
    "MatmulPolicy",
    "MatmulQuantParams",
    "MatmulShapeParams",
    "MatmulType",
    "ScheduleType",
    "SetSysWorkSpace",
    "SetSysWorkspace",
    "SparseMatmulType",
    "TCubeTiling",
    "TPipe",
    "TPosition",
    "bfloat16",
    "float16",
    "float32",
    "half",
    "int4",
    "int8",
    "int16",
    "int32",
    "int64",
    "kernel",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]


def __getattr__(name: str) -> Any:
    raise missing_name("ascendc", name)
