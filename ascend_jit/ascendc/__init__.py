"""The kernel side of Ascend C, with its spelling, so that C++ kernels port line by line."""

from typing import Any

from ascend_jit.ascendc.kernel import kernel
from ascend_jit.ascendc.matmul import Matmul
from ascend_jit.ascendc.missing import missing_name
from ascend_jit.ascendc.operand_types import LayoutMode, MatmulType
from ascend_jit.ascendc.presets import (
    CFG_MDL,
    CFG_NORM,
    BatchMode,
    GetMDLConfig,
    GetMMConfig,
    GetNormalConfig,
    IterateOrder,
    MatmulBatchParams,
    MatmulConfig,
    MatmulConfigMode,
    MatmulFuncParams,
    MatmulPolicy,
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
from ascend_jit.host import TCubeTiling
from ascend_jit.integers import ceil_div as Ceil

half = float16

__all__ = [
    "CFG_MDL",
    "CFG_NORM",
    "GM_ADDR",
    "REGIST_MATMUL_OBJ",
    "BatchMode",
    "Ceil",
    "CubeFormat",
    "GetBlockIdx",
    "GetBlockNum",
    "GetMDLConfig",
    "GetMMConfig",
    "GetNormalConfig",
    "GetSubBlockIdx",
    "GetSysWorkSpacePtr",
    "GetTaskRatio",
    "GetUserWorkspace",
    "GlobalTensor",
    "IterateOrder",
    "LayoutMode",
    "Matmul",
    "MatmulBatchParams",
    "MatmulConfig",
    "MatmulConfigMode",
    "MatmulFuncParams",
    "MatmulPolicy",
    "MatmulType",
    "SetSysWorkSpace",
    "SetSysWorkspace",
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
