"""The kernel side of Ascend C, with its spelling, so that C++ kernels port line by line."""

import inspect
import typing

from ascend_jit.ascendc.callbacks import DataCopyOutParams as DataCopyOutParams
from ascend_jit.ascendc.callbacks import MatmulCallBackFunc as MatmulCallBackFunc
from ascend_jit.ascendc.copies import DataCopy as DataCopy
from ascend_jit.ascendc.copies import DataCopyPad as DataCopyPad
from ascend_jit.ascendc.copies import InitGlobalMemory as InitGlobalMemory
from ascend_jit.ascendc.copies import SetAtomicAdd as SetAtomicAdd
from ascend_jit.ascendc.copies import SetAtomicMax as SetAtomicMax
from ascend_jit.ascendc.copies import SetAtomicMin as SetAtomicMin
from ascend_jit.ascendc.copies import SetAtomicNone as SetAtomicNone
from ascend_jit.ascendc.copy_params import DataCopyExtParams as DataCopyExtParams
from ascend_jit.ascendc.copy_params import DataCopyPadExtParams as DataCopyPadExtParams
from ascend_jit.ascendc.copy_params import DataCopyPadParams as DataCopyPadParams
from ascend_jit.ascendc.copy_params import DataCopyParams as DataCopyParams
from ascend_jit.ascendc.copy_params import Nd2NzParams as Nd2NzParams
from ascend_jit.ascendc.fixpipe import CFG_NZ as CFG_NZ
from ascend_jit.ascendc.fixpipe import CFG_ROW_MAJOR as CFG_ROW_MAJOR
from ascend_jit.ascendc.fixpipe import Fixpipe as Fixpipe
from ascend_jit.ascendc.fixpipe import FixpipeParamsV220 as FixpipeParamsV220
from ascend_jit.ascendc.fixpipe import QuantMode_t as QuantMode_t
from ascend_jit.ascendc.kernel import KernelMetaType as KernelMetaType
from ascend_jit.ascendc.kernel import kernel as kernel
from ascend_jit.ascendc.matmul import Matmul as Matmul
from ascend_jit.ascendc.pipe import TSCM as TSCM
from ascend_jit.ascendc.pipe import GetTPipePtr as GetTPipePtr
from ascend_jit.ascendc.pipe import TBuf as TBuf
from ascend_jit.ascendc.pipe import TPipe as TPipe
from ascend_jit.ascendc.pipe import TQue as TQue
from ascend_jit.ascendc.pipe import TQueBind as TQueBind
from ascend_jit.ascendc.presets import CFG_IBSHARE_NORM as CFG_IBSHARE_NORM
from ascend_jit.ascendc.presets import CFG_MDL as CFG_MDL
from ascend_jit.ascendc.presets import CFG_NORM as CFG_NORM
from ascend_jit.ascendc.presets import MM_CFG_BB as MM_CFG_BB
from ascend_jit.ascendc.presets import GetBasicConfig as GetBasicConfig
from ascend_jit.ascendc.presets import GetIBShareNormConfig as GetIBShareNormConfig
from ascend_jit.ascendc.presets import GetMDLConfig as GetMDLConfig
from ascend_jit.ascendc.presets import GetMMConfig as GetMMConfig
from ascend_jit.ascendc.presets import GetNormalConfig as GetNormalConfig
from ascend_jit.ascendc.presets import GetSpecialBasicConfig as GetSpecialBasicConfig
from ascend_jit.ascendc.presets import GetSpecialMDLConfig as GetSpecialMDLConfig
from ascend_jit.ascendc.presets import MatmulBatchParams as MatmulBatchParams
from ascend_jit.ascendc.presets import MatmulBiasParams as MatmulBiasParams
from ascend_jit.ascendc.presets import MatmulConfigMode as MatmulConfigMode
from ascend_jit.ascendc.presets import MatmulFuncParams as MatmulFuncParams
from ascend_jit.ascendc.presets import MatmulQuantParams as MatmulQuantParams
from ascend_jit.ascendc.presets import MatmulShapeParams as MatmulShapeParams
from ascend_jit.ascendc.registration import REGIST_MATMUL_OBJ as REGIST_MATMUL_OBJ
from ascend_jit.ascendc.sync import PIPE_ALL as PIPE_ALL
from ascend_jit.ascendc.sync import PIPE_FIX as PIPE_FIX
from ascend_jit.ascendc.sync import PIPE_M as PIPE_M
from ascend_jit.ascendc.sync import PIPE_MTE1 as PIPE_MTE1
from ascend_jit.ascendc.sync import PIPE_MTE2 as PIPE_MTE2
from ascend_jit.ascendc.sync import PIPE_MTE3 as PIPE_MTE3
from ascend_jit.ascendc.sync import PIPE_S as PIPE_S
from ascend_jit.ascendc.sync import PIPE_V as PIPE_V
from ascend_jit.ascendc.sync import CrossCoreSetFlag as CrossCoreSetFlag
from ascend_jit.ascendc.sync import CrossCoreWaitFlag as CrossCoreWaitFlag
from ascend_jit.ascendc.sync import HardEvent as HardEvent
from ascend_jit.ascendc.sync import PipeBarrier as PipeBarrier
from ascend_jit.ascendc.sync import SetFlag as SetFlag
from ascend_jit.ascendc.sync import SyncAll as SyncAll
from ascend_jit.ascendc.sync import WaitFlag as WaitFlag
from ascend_jit.ascendc.system import ASCEND_IS_AIC as ASCEND_IS_AIC
from ascend_jit.ascendc.system import ASCEND_IS_AIV as ASCEND_IS_AIV
from ascend_jit.ascendc.system import Ceil as Ceil
from ascend_jit.ascendc.system import GetBlockIdx as GetBlockIdx
from ascend_jit.ascendc.system import GetBlockNum as GetBlockNum
from ascend_jit.ascendc.system import GetSubBlockIdx as GetSubBlockIdx
from ascend_jit.ascendc.system import GetSysWorkSpacePtr as GetSysWorkSpacePtr
from ascend_jit.ascendc.system import GetTaskRatio as GetTaskRatio
from ascend_jit.ascendc.system import GetUserWorkspace as GetUserWorkspace
from ascend_jit.ascendc.system import SetSysWorkSpace as SetSysWorkSpace
from ascend_jit.ascendc.system import SetSysWorkspace as SetSysWorkspace
from ascend_jit.ascendc.tensor import GlobalTensor as GlobalTensor
from ascend_jit.ascendc.tensor import LocalTensor as LocalTensor
from ascend_jit.ascendc.vector.arithmetic import Abs as Abs
from ascend_jit.ascendc.vector.arithmetic import Add as Add
from ascend_jit.ascendc.vector.arithmetic import Adds as Adds
from ascend_jit.ascendc.vector.arithmetic import Div as Div
from ascend_jit.ascendc.vector.arithmetic import Duplicate as Duplicate
from ascend_jit.ascendc.vector.arithmetic import Exp as Exp
from ascend_jit.ascendc.vector.arithmetic import Gelu as Gelu
from ascend_jit.ascendc.vector.arithmetic import LeakyRelu as LeakyRelu
from ascend_jit.ascendc.vector.arithmetic import Max as Max
from ascend_jit.ascendc.vector.arithmetic import Maxs as Maxs
from ascend_jit.ascendc.vector.arithmetic import Min as Min
from ascend_jit.ascendc.vector.arithmetic import Mins as Mins
from ascend_jit.ascendc.vector.arithmetic import Mul as Mul
from ascend_jit.ascendc.vector.arithmetic import Muls as Muls
from ascend_jit.ascendc.vector.arithmetic import Relu as Relu
from ascend_jit.ascendc.vector.arithmetic import Sub as Sub
from ascend_jit.ascendc.vector.cast import Cast as Cast
from ascend_jit.ascendc.vector.lanes import BinaryRepeatParams as BinaryRepeatParams
from ascend_jit.ascendc.vector.lanes import UnaryRepeatParams as UnaryRepeatParams
from ascend_jit.base import missing
from ascend_jit.base.dtypes import bfloat16 as bfloat16
from ascend_jit.base.dtypes import float16 as float16
from ascend_jit.base.dtypes import float32 as float32
from ascend_jit.base.dtypes import int4 as int4
from ascend_jit.base.dtypes import int8 as int8
from ascend_jit.base.dtypes import int16 as int16
from ascend_jit.base.dtypes import int32 as int32
from ascend_jit.base.dtypes import int64 as int64
from ascend_jit.base.dtypes import uint8 as uint8
from ascend_jit.base.dtypes import uint16 as uint16
from ascend_jit.base.dtypes import uint32 as uint32
from ascend_jit.base.dtypes import uint64 as uint64
from ascend_jit.base.enums import CubeFormat as CubeFormat
from ascend_jit.base.enums import RoundMode as RoundMode
from ascend_jit.base.enums import TPosition as TPosition
from ascend_jit.host import ScheduleType as ScheduleType
from ascend_jit.host import TCubeTiling as TCubeTiling
from ascend_jit.machine import memory
from ascend_jit.matmul_api.config import BatchMode as BatchMode
from ascend_jit.matmul_api.config import IterateMode as IterateMode
from ascend_jit.matmul_api.config import IterateOrder as IterateOrder
from ascend_jit.matmul_api.config import MatmulConfig as MatmulConfig
from ascend_jit.matmul_api.config import MatmulPolicy as MatmulPolicy
from ascend_jit.matmul_api.constant_tiling import GetMatmulApiTiling as GetMatmulApiTiling
from ascend_jit.matmul_api.constant_tiling import MatmulApiStaticTiling as MatmulApiStaticTiling
from ascend_jit.matmul_api.operand_types import LayoutMode as LayoutMode
from ascend_jit.matmul_api.operand_types import MatmulType as MatmulType
from ascend_jit.matmul_api.operand_types import SparseMatmulType as SparseMatmulType

GM_ADDR = memory.GmAddress
half = float16
QuePosition = TPosition

# Every name above is public, but for modules. Type checkers go by the `as` of each import.
if not typing.TYPE_CHECKING:
    __all__ = [name for name in dir() if name[0] != "_" and not inspect.ismodule(globals()[name])]


def __getattr__(name: str) -> typing.Any:
    raise missing.missing_name("ascendc", name)
