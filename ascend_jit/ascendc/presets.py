"""`MatmulConfig`, and the functions that build one."""

from dataclasses import KW_ONLY, asdict, dataclass, replace
from enum import IntEnum

from ascend_jit.ascendc.missing import partly_emulated_fields
from ascend_jit.enums import as_enum
from ascend_jit.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.integers import as_flag


class MatmulConfigMode(IntEnum):
    CONFIG_NORM = 0
    CONFIG_MDL = 1
    CONFIG_SPECIALMDL = 2
    CONFIG_IBSHARE = 3


class IterateOrder(IntEnum):
    ORDER_M = 0
    ORDER_N = 1
    UNDEF = 2  # the tiling decides


class MatmulPolicy(IntEnum):
    """Which of a core's tiles are computed. C keeps its old values at the others."""

    Default = 0
    TrianUpper = 1
    TrianLower = 2
    NBuffer33 = 3  # not emulated


class BatchMode(IntEnum):
    """How much of a batch L1 holds: all of it, one product, or not even that."""

    NONE = 0
    BATCH_LESS_THAN_L1 = 1
    BATCH_LARGE_THAN_L1 = 2
    SINGLE_LARGE_THAN_L1 = 3


@partly_emulated_fields
@dataclass(frozen=True, kw_only=True)
class MatmulConfig:
    """A template and its switches. Start from a preset, or from `GetMMConfig`."""

    doNorm: bool = True
    doMultiDataLoad: bool = False
    intrinsicsCheck: bool = False  # allows ND inputs whose rows exceed 65535 elements
    enUnitFlag: bool = True  # overlaps the cube and the output stage, one GetTensorC per Iterate
    isNBatch: bool = False  # allows IterateNBatch
    batchMode: BatchMode = BatchMode.BATCH_LESS_THAN_L1
    isBiasBatch: bool = True  # False: one bias row serves every product
    bmmOutMode: int = 0  # reserved on the chip too
    iterateOrder: IterateOrder = IterateOrder.UNDEF
    isEnableChannelSplit: bool = False  # a float32 NZ result gets an input's C0 of 8
    enableKdimReorderLoad: bool = False  # each core starts K at another chunk

    def __post_init__(self) -> None:
        vars(self)["batchMode"] = as_enum(BatchMode, self.batchMode, "batchMode")
        vars(self)["iterateOrder"] = as_enum(IterateOrder, self.iterateOrder, "iterateOrder")
        if self.enableKdimReorderLoad and not self.doMultiDataLoad:
            raise KernelError("bad-config", "enableKdimReorderLoad needs MDL; use CONFIG_MDL.")
        if self.doNorm == self.doMultiDataLoad:
            raise KernelError(
                "bad-config",
                f"doNorm and doMultiDataLoad are both {self.doNorm}; set exactly one of them.",
            )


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
class MatmulFuncParams:
    """For `GetMMConfig`. As in C++, an iterateOrder left out is ORDER_M."""

    intrinsicsCheck: bool = False
    _: KW_ONLY
    iterateOrder: IterateOrder = IterateOrder.ORDER_M
    isEnableChannelSplit: bool = False
    enableKdimReorderLoad: bool = False


# The presets' parameters in C++'s order, with their defaults.
_NORMAL = {
    "intrinsicsLimit": 0, "batchLoop": 0, "isVecND2NZ": 0, "bmmMode": 1, "isMsgReuse": 1,
    "iterateOrder": 2, "scheduleType": 0, "enUnitFlag": 1, "enableMixDualMaster": 0,
    "bmmOutMode": 0,
}  # fmt: skip
_MDL = {
    "intrinsicsLimit": 0, "batchLoop": 0, "doMTE2Preload": 0, "isVecND2NZ": 0, "isPerTensor": 0,
    "hasAntiQuantOffset": 0, "enUnitFlag": 0, "isMsgReuse": 1, "enableUBReuse": 1,
    "enableL1CacheUB": 0, "enableMixDualMaster": 0, "enableKdimReorderLoad": 0,
    "enableL1BankConflictOptimise": 0,
}  # fmt: skip


def GetNormalConfig(*arguments: int, **keywords: int) -> MatmulConfig:
    """The Norm template. A parameter that `MatmulConfig` lacks must keep its default."""
    return _preset("GetNormalConfig", _NORMAL, arguments, keywords)


def GetMDLConfig(*arguments: int, **keywords: int) -> MatmulConfig:
    """The MDL template. A parameter that `MatmulConfig` lacks must keep its default."""
    return _preset("GetMDLConfig", _MDL, arguments, keywords)


def _preset(
    call: str, defaults: dict[str, int], arguments: tuple[int, ...], keywords: dict[str, int]
) -> MatmulConfig:
    if len(arguments) > len(defaults) or not keywords.keys() <= set([*defaults][len(arguments) :]):
        raise InputError("bad-argument", f"{call} takes {', '.join(defaults)}, each at most once.")
    given = defaults | dict(zip(defaults, arguments, strict=False)) | keywords
    config = MatmulConfig(
        doNorm=defaults is _NORMAL,
        doMultiDataLoad=defaults is _MDL,
        intrinsicsCheck=as_flag(given.pop("intrinsicsLimit"), "intrinsicsLimit"),
        enUnitFlag=as_flag(given.pop("enUnitFlag"), "enUnitFlag"),
        isNBatch=as_flag(given.pop("batchLoop"), "batchLoop"),
        batchMode=as_enum(BatchMode, given.pop("bmmMode", BatchMode.NONE), "bmmMode"),
        iterateOrder=as_enum(IterateOrder, given.pop("iterateOrder", 2), "iterateOrder"),
        enableKdimReorderLoad=bool(given.pop("enableKdimReorderLoad", False)),
    )
    for name, value in given.items():
        if value != defaults[name]:
            raise unsupported(f"{call} with {name} = {value}")
    return config


CFG_NORM = GetNormalConfig()
CFG_MDL = GetMDLConfig()


def GetMMConfig(
    configMode: MatmulConfigMode, *params: MatmulBatchParams | MatmulFuncParams
) -> MatmulConfig:
    """A template's preset, with every field of each of `params` laid over it."""
    mode = as_enum(MatmulConfigMode, configMode, "configMode")
    if mode > MatmulConfigMode.CONFIG_MDL:
        raise unsupported(f"The template {mode.name}", "Use CONFIG_NORM or CONFIG_MDL.")
    config = CFG_MDL if mode is MatmulConfigMode.CONFIG_MDL else CFG_NORM
    for overlay in params:
        if not isinstance(overlay, MatmulBatchParams | MatmulFuncParams):
            raise InputError(
                "bad-argument", f"GetMMConfig takes Batch and Func params, not {shorten(overlay)}."
            )
        config = replace(config, **asdict(overlay))
    return config
