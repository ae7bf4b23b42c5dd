"""The functions that build a `MatmulConfig`, with C++'s parameters and defaults."""

from dataclasses import KW_ONLY, dataclass, replace
from enum import IntEnum
from typing import Any

from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.missing import partly_emulated_fields
from ascend_jit.host import ScheduleType
from ascend_jit.matmul_api.config import BatchMode as BatchMode
from ascend_jit.matmul_api.config import IterateMode as IterateMode
from ascend_jit.matmul_api.config import IterateOrder as IterateOrder
from ascend_jit.matmul_api.config import MatmulConfig as MatmulConfig
from ascend_jit.matmul_api.config import MatmulPolicy as MatmulPolicy

# Each preset's parameters in C++'s order, with their defaults. None marks a required one.
_Parameters = dict[str, int | None]
_NORMAL: _Parameters = {
    "intrinsicsLimit": 0, "batchLoop": 0, "isVecND2NZ": 0, "bmmMode": 1, "isMsgReuse": 1,
    "iterateOrder": 2, "scheduleType": 0, "enUnitFlag": 1, "enableMixDualMaster": 0,
    "bmmOutMode": 0,
}  # fmt: skip
_SPECIAL_MDL: _Parameters = {
    "intrinsicsLimit": 0, "batchLoop": 0, "doMTE2Preload": 0, "isVecND2NZ": 0, "isPerTensor": 0,
    "hasAntiQuantOffset": 0,
}  # fmt: skip
_MDL: _Parameters = {
    **_SPECIAL_MDL, "enUnitFlag": 0, "isMsgReuse": 1, "enableUBReuse": 1, "enableL1CacheUB": 0,
    "enableMixDualMaster": 0, "enableKdimReorderLoad": 0, "enableL1BankConflictOptimise": 0,
}  # fmt: skip
_IBSHARE: _Parameters = {
    "intrinsicsLimit": 0, "batchLoop": 0, "isVecND2NZ": 0, "bmmMode": 1, "isDoubleCache": 0,
    "enUnitFlag": 1,
}  # fmt: skip
_BASIC: _Parameters = {
    "basicM": None, "basicN": None, "basicK": None, "intrinsicsLimit": 0, "batchLoop": 0,
    "bmmMode": 1,
}  # fmt: skip
_SPECIAL_BASIC: _Parameters = {
    "basicM": None, "basicN": None, "basicK": None, "singleCoreM": None, "singleCoreN": None,
    "singleCoreK": None, "stepM": None, "stepN": None, "intrinsicsLimit": 0, "batchLoop": 0,
    "bmmMode": 1,
}  # fmt: skip

# The parameters that are not named after the field they set.
_FIELD_OF = {
    "intrinsicsLimit": "intrinsicsCheck",
    "batchLoop": "isNBatch",
    "isVecND2NZ": "enVecND2NZ",
    "bmmMode": "batchMode",
    "isMsgReuse": "enableReuse",
    "isDoubleCache": "enableDoubleCache",
}


def GetNormalConfig(*arguments: int, **keywords: int) -> MatmulConfig:
    """The Norm template, which fills L1 one base block at a time."""
    return _preset("GetNormalConfig", "doNorm", _NORMAL, arguments, keywords)


def GetMDLConfig(*arguments: int, **keywords: int) -> MatmulConfig:
    """The MDL template, which fills L1 by chunks of several base blocks."""
    return _preset("GetMDLConfig", "doMultiDataLoad", _MDL, arguments, keywords)


def GetSpecialMDLConfig(*arguments: int, **keywords: int) -> MatmulConfig:
    """MDL that allows a stepN of 2 when L1 holds only part of K."""
    return _preset("GetSpecialMDLConfig", "doSpecialMDL", _SPECIAL_MDL, arguments, keywords)


def GetIBShareNormConfig(*arguments: int, **keywords: int) -> MatmulConfig:
    """Norm in which a block's two vector cores share one operand in L1."""
    return _preset("GetIBShareNormConfig", "doIBShareNorm", _IBSHARE, arguments, keywords)


def GetBasicConfig(*arguments: int, **keywords: int) -> MatmulConfig:
    """The BasicBlock template: a fixed base block, and no tails along M or N."""
    return _preset("GetBasicConfig", "doBasicBlock", _BASIC, arguments, keywords)


def GetSpecialBasicConfig(*arguments: int, **keywords: int) -> MatmulConfig:
    """BasicBlock with the core's share, stepM and stepN fixed too."""
    call = "GetSpecialBasicConfig"
    config = _preset(call, "doSpecialBasicBlock", _SPECIAL_BASIC, arguments, keywords)
    return replace(
        config,
        baseMN=config.basicM * config.basicN,
        singleCoreMN=config.singleCoreM * config.singleCoreN,
    )


def _preset(
    call: str,
    template: str,
    defaults: _Parameters,
    arguments: tuple[int, ...],
    keywords: dict[str, int],
) -> MatmulConfig:
    if len(arguments) > len(defaults) or not keywords.keys() <= set([*defaults][len(arguments) :]):
        raise InputError("bad-argument", f"{call} takes {', '.join(defaults)}, each at most once.")
    given = {**defaults, **dict(zip(defaults, arguments, strict=False)), **keywords}
    if missing := [name for name, value in given.items() if value is None]:
        raise InputError("bad-argument", f"{call} needs a value for {', '.join(missing)}.")
    fields: dict[str, Any] = {"doNorm": False, "enUnitFlag": False, "batchMode": BatchMode.NONE}
    fields[template] = True
    fields.update((_FIELD_OF.get(name, name), value) for name, value in given.items())
    return MatmulConfig(**fields)


CFG_NORM = GetNormalConfig()
CFG_MDL = GetMDLConfig()
CFG_IBSHARE_NORM = GetIBShareNormConfig()
MM_CFG_BB = GetBasicConfig(128, 128, 128)


class MatmulConfigMode(IntEnum):
    CONFIG_NORM = 0
    CONFIG_MDL = 1
    CONFIG_SPECIALMDL = 2
    CONFIG_IBSHARE = 3


_PRESET_OF_MODE = (CFG_NORM, CFG_MDL, GetSpecialMDLConfig(), CFG_IBSHARE_NORM)


@partly_emulated_fields
@dataclass(frozen=True)
class MatmulShapeParams:
    """For `GetMMConfig`: the shapes that `GetMatmulApiTiling` makes constant. 0 is unknown."""

    singleCoreM: int = 0
    singleCoreN: int = 0
    singleCoreK: int = 0
    basicM: int = 0
    basicN: int = 0
    basicK: int = 0


@partly_emulated_fields
@dataclass(frozen=True)
class MatmulQuantParams:
    """For `GetMMConfig`. Both switches are for other chips, and must stay off."""

    isPerTensor: bool = False
    hasAntiQuantOffset: bool = False


@partly_emulated_fields
@dataclass(frozen=True)
class MatmulBatchParams:
    """For `GetMMConfig`. As in C++, a batchMode left out is NONE, which has no batch loop."""

    isNBatch: bool = False
    batchMode: BatchMode = BatchMode.NONE
    isBiasBatch: bool = True
    bmmOutMode: int = 0  # reserved on the chip too


@partly_emulated_fields
@dataclass(frozen=True)
class MatmulBiasParams:
    """For `GetMMConfig`. False compiles the bias out."""

    enableSetBias: bool = True


@partly_emulated_fields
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
    """A template's preset, with every field of each of `params` laid over it."""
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
