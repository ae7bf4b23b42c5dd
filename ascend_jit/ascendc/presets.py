"""The functions that build a `MatmulConfig`, with C++'s parameters and defaults."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from enum import IntEnum
from typing import Any, ParamSpec

from ascend_jit.base.calls import with_declared_calls
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.host import ScheduleType
from ascend_jit.matmul_api.config import (
    BatchMode,
    BatchOutMode,
    IterateOrder,
    MatmulConfig,
    read_only,
)

# The parameters that are not named after the field they set.
FIELD_OF = {
    "intrinsicsLimit": "intrinsicsCheck",
    "batchLoop": "isNBatch",
    "isVecND2NZ": "enVecND2NZ",
    "bmmMode": "batchMode",
    "isMsgReuse": "enableReuse",
    "isDoubleCache": "enableDoubleCache",
}
_Parameters = ParamSpec("_Parameters")


def _preset(build: Callable[_Parameters, MatmulConfig]) -> Callable[_Parameters, MatmulConfig]:
    """Report a call that does not fit the parameters as an `InputError`."""
    call, known = build.__name__, inspect.signature(build).parameters

    @functools.wraps(build)
    def checked(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> MatmulConfig:
        if len(arguments) > len(known) or not keywords.keys() <= set([*known][len(arguments) :]):
            raise InputError("bad-argument", f"{call} takes {', '.join(known)}, each at most once.")
        given = {name: each.default for name, each in known.items() if each.default != each.empty}
        given |= dict(zip(known, arguments, strict=False)) | keywords
        if missing := [name for name in known if given.get(name) is None]:
            raise InputError("bad-argument", f"{call} needs a value for {', '.join(missing)}.")
        return build(*arguments, **keywords)

    return checked


def _config(template: str, arguments: dict[str, Any]) -> MatmulConfig:
    fields: dict[str, Any] = {"doNorm": False, "enUnitFlag": False, "batchMode": BatchMode.NONE}
    fields |= {FIELD_OF.get(name, name): value for name, value in arguments.items()}
    fields[template] = True
    return MatmulConfig(**fields)


# fmt: off
@_preset
def GetNormalConfig(
    intrinsicsLimit: bool = False, batchLoop: bool = False, isVecND2NZ: bool = False,
    bmmMode: BatchMode = BatchMode.BATCH_LESS_THAN_L1, isMsgReuse: bool = True,
    iterateOrder: IterateOrder = IterateOrder.UNDEF,
    scheduleType: ScheduleType = ScheduleType.INNER_PRODUCT, enUnitFlag: bool = True,
    enableMixDualMaster: bool = False, bmmOutMode: BatchOutMode = BatchOutMode.SINGLE_BATCH,
) -> MatmulConfig:
    """The Norm template, which fills L1 one base block at a time.

    `intrinsicsLimit` allows ND inputs whose rows exceed 65535 elements. `batchLoop` allows
    `IterateNBatch`. `bmmMode` says how much of a batch L1 holds. With `isMsgReuse`,
    `SetSelfDefineData` takes a value and not a GM address. `isVecND2NZ` is for other chips, and
    has no effect. The rest set the `MatmulConfig` fields of their names.
    """
    return _config("doNorm", locals())


@_preset
def GetMDLConfig(
    intrinsicsLimit: bool = False, batchLoop: bool = False, doMTE2Preload: int = 0,
    isVecND2NZ: bool = False, isPerTensor: bool = False, hasAntiQuantOffset: bool = False,
    enUnitFlag: bool = False, isMsgReuse: bool = True, enableUBReuse: bool = True,
    enableL1CacheUB: bool = False, enableMixDualMaster: bool = False,
    enableKdimReorderLoad: bool = False, enableL1BankConflictOptimise: bool = False,
) -> MatmulConfig:
    """The MDL template, which fills L1 by chunks of several base blocks.

    `doMTE2Preload` loads the next blocks early: 1 of A, along M; 2 of B, along N. With
    `enableKdimReorderLoad`, each core starts K at another chunk. `isPerTensor`,
    `hasAntiQuantOffset`, `enableL1CacheUB` and `enableL1BankConflictOptimise` are for other chips,
    and must stay off. The rest are as in `GetNormalConfig`.
    """
    return _config("doMultiDataLoad", locals())


@_preset
def GetSpecialMDLConfig(
    intrinsicsLimit: bool = False, batchLoop: bool = False, doMTE2Preload: int = 0,
    isVecND2NZ: bool = False, isPerTensor: bool = False, hasAntiQuantOffset: bool = False,
) -> MatmulConfig:
    """MDL that allows a stepN of 2 when L1 holds only part of K. See `GetMDLConfig`."""
    return _config("doSpecialMDL", locals())


@_preset
def GetIBShareNormConfig(
    intrinsicsLimit: bool = False, batchLoop: bool = False, isVecND2NZ: bool = False,
    bmmMode: BatchMode = BatchMode.BATCH_LESS_THAN_L1, isDoubleCache: bool = False,
    enUnitFlag: bool = True,
) -> MatmulConfig:
    """Norm in which a block's two vector cores share one operand in L1.

    With `isDoubleCache`, L1 holds two of that operand. The rest are as in `GetNormalConfig`.
    """
    return _config("doIBShareNorm", locals())


@_preset
def GetBasicConfig(
    basicM: int, basicN: int, basicK: int, intrinsicsLimit: bool = False, batchLoop: bool = False,
    bmmMode: BatchMode = BatchMode.BATCH_LESS_THAN_L1,
) -> MatmulConfig:
    """The BasicBlock template: a fixed base block, and no tails along M or N.

    `basicM`, `basicN` and `basicK` count elements, and must equal the tiling's baseM, baseN and
    baseK. The rest are as in `GetNormalConfig`.
    """
    return _config("doBasicBlock", locals())


@_preset
def GetSpecialBasicConfig(
    basicM: int, basicN: int, basicK: int, singleCoreM: int, singleCoreN: int, singleCoreK: int,
    stepM: int, stepN: int, intrinsicsLimit: bool = False, batchLoop: bool = False,
    bmmMode: BatchMode = BatchMode.BATCH_LESS_THAN_L1,
) -> MatmulConfig:
    """BasicBlock with the core's share, in elements, and stepM and stepN, in blocks, fixed too.

    Each must equal the tiling's field of its name. The rest are as in `GetBasicConfig`.
    """
    config = _config("doSpecialBasicBlock", locals())
    tile, share = config.basicM * config.basicN, config.singleCoreM * config.singleCoreN
    return replace(config, baseMN=tile, singleCoreMN=share)
# fmt: on


CFG_NORM = GetNormalConfig()
CFG_MDL = GetMDLConfig()
CFG_IBSHARE_NORM = GetIBShareNormConfig()
MM_CFG_BB = GetBasicConfig(128, 128, 128)


class MatmulConfigMode(IntEnum):
    """The template that `GetMMConfig` starts from."""

    CONFIG_NORM = 0
    CONFIG_MDL = 1
    CONFIG_SPECIALMDL = 2
    CONFIG_IBSHARE = 3


_PRESET_OF_MODE = (CFG_NORM, CFG_MDL, GetSpecialMDLConfig(), CFG_IBSHARE_NORM)


@read_only
@with_declared_calls
@dataclass(frozen=True)
class MatmulShapeParams:
    """For `GetMMConfig`: the shapes that `GetMatmulApiTiling` makes constant. 0 is unknown."""

    singleCoreM: int = 0
    singleCoreN: int = 0
    singleCoreK: int = 0
    basicM: int = 0
    basicN: int = 0
    basicK: int = 0


@read_only
@with_declared_calls
@dataclass(frozen=True)
class MatmulQuantParams:
    """For `GetMMConfig`. Both switches are for other chips, and must stay off."""

    isPerTensor: bool = False
    hasAntiQuantOffset: bool = False


@read_only
@with_declared_calls
@dataclass(frozen=True)
class MatmulBatchParams:
    """For `GetMMConfig`. As in C++, a batchMode left out is NONE, which has no batch loop."""

    isNBatch: bool = False
    batchMode: BatchMode = BatchMode.NONE
    isBiasBatch: bool = True
    bmmOutMode: BatchOutMode = BatchOutMode.SINGLE_BATCH


@read_only
@with_declared_calls
@dataclass(frozen=True)
class MatmulBiasParams:
    """For `GetMMConfig`. False compiles the bias out."""

    enableSetBias: bool = True


@read_only
@with_declared_calls
@dataclass(frozen=True)
class MatmulFuncParams:
    """For `GetMMConfig`. As in C++, an iterateOrder left out is ORDER_M."""

    intrinsicsCheck: bool = False
    enVecND2NZ: bool = False
    enableDoubleCache: bool = False
    enableL1CacheUB: bool = False
    doMTE2Preload: int = 0
    iterateOrder: IterateOrder = IterateOrder.ORDER_M
    scheduleType: ScheduleType = ScheduleType.INNER_PRODUCT
    enableReuse: bool = True
    enableUBReuse: bool = True
    isPartialOutput: bool = False
    isA2B2Shared: bool = False
    isEnableChannelSplit: bool = False
    enableKdimReorderLoad: bool = False
    _: KW_ONLY
    enableL1BankConflictOptimise: bool = False
    enableRelu: bool = False


_Params = (
    MatmulShapeParams | MatmulQuantParams | MatmulBatchParams | MatmulBiasParams | MatmulFuncParams
)


def GetMMConfig(configMode: MatmulConfigMode, *params: _Params) -> MatmulConfig:
    """A template's preset, with every field of each of `params` laid over it.

    `params` are any of MatmulShapeParams, MatmulQuantParams, MatmulBatchParams, MatmulBiasParams
    and MatmulFuncParams, whose fields are those of `MatmulConfig`.
    """
    config = _PRESET_OF_MODE[as_enum(MatmulConfigMode, configMode, "configMode")]
    changes: dict[str, Any] = {}
    for overlay in params:
        if not isinstance(overlay, _Params):
            raise InputError(
                "bad-argument",
                "GetMMConfig takes Shape, Quant, Batch, Bias and Func params, not "
                f"{shorten(overlay)}.",
            )
        changes |= vars(overlay)
    return replace(config, **changes) if changes else config
