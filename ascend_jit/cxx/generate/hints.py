"""What C++ needs to know beyond the Python declarations."""

from typing import Any

from ascend_jit.matmul_api.config import BatchMode

# The calls and structs whose C++ is written by hand, in the header that is named.
BY_HAND = {
    **dict.fromkeys(["Ceil", "DivCeil", "AlignUp", "CeilDivision"], "kernel_operator.h"),
    **dict.fromkeys(["DataCopyPad", "DataCopyPadParams"], "copies.h"),
    **dict.fromkeys(["printf", "PRINTF"], "debug.h"),
    "ShapeInfo": "shapes.h",
    **dict.fromkeys(["GetTPipePtr", "PopStackBuffer"], "pipe.h"),
    **dict.fromkeys(["REGIST_MATMUL_OBJ", "SparseMatmulType"], "matmul.h"),
    **dict.fromkeys(["Matmul.Init", "Matmul.SetSelfDefineData"], "matmul.h"),
    **dict.fromkeys(["GetMMConfig", "GetMatmulApiTiling"], "constant_tiling.h"),
    **dict.fromkeys(["GlobalTensor.SetGlobalBuffer", "GlobalTensor.GetPhyAddr"], "tensors.h"),
    "LocalTensor.SetSize": "tensors.h",
    **dict.fromkeys(
        [
            *("MatmulApiTiling.GetTiling", "MultiCoreMatmulTiling.GetSingleShape"),
            "MultiCoreMatmulTiling.GetCoreNum",
        ],
        "tiling_api.h",
    ),
    **dict.fromkeys(
        [
            *("PlatformAscendC.GetCoreMemSize", "PlatformAscendC.GetCoreMemBw"),
            *("PlatformAscendC.GetCurNpuArch", "PlatformAscendC.ReserveLocalMemory"),
        ],
        "platform_ascendc.h",
    ),
}

# Enumerations whose members need no prefix.
UNSCOPED = frozenset(["Pipe", "QuantMode_t", "KernelMetaType", "IterateMode", "BatchOutMode"])
RENAMED = {"Pipe": "pipe_t"}

# The element type of a Matmul's tensors, by call. Other calls take C's, and None takes any.
MATMUL_ELEMENTS = {
    "SetTensorA": "SrcAT",
    "SetTensorB": "SrcBT",
    "SetBias": "BiasT",
    "SetSparseIndex": "uint8_t",
    "SetLocalWorkspace": "uint8_t",
    "SetQuantVector": "uint64_t",
    "SetWorkspace": None,
    "Iterate": None,
}

# What comes before the statement that forwards a call.
_CUBE, _VECTORS = "ascend_jit::ascend_jit_uses_cube(); ", "ascend_jit::ascend_jit_uses_vectors(); "
_PREFIXES = {
    **dict.fromkeys(["DumpTensor", "DumpAccChkPoint"], "if (ascend_jit::isDumping) "),
    **dict.fromkeys(["Fill", "InitOutput", "InitGlobalMemory"], _VECTORS),
}
_PREFIXES_BY_AREA = {"cube": _CUBE, "vector": _VECTORS, "advanced": _VECTORS}


def prefix_of(name: str, form: Any) -> str:
    """The calls that only set a register have a module of that name, and imply no kind of core."""
    _, _, area, *modules = form.__module__.split(".")
    if area in _PREFIXES_BY_AREA and modules != ["registers"]:
        return _PREFIXES_BY_AREA[area]
    return _PREFIXES.get(name, "")


# Parameters that are template parameters in C++, and those that it does not have.
AS_TEMPLATE = {"PipeBarrier": ["pipe"]}
PYTHON_ONLY = {"SetOrgShape": ["orgK"]}

# Where C++'s default is not Python's. REQUIRED means that it has none.
REQUIRED: Any = object()
DEFAULTS: dict[str, dict[str, Any]] = {
    "Nd2NzParams": {"ndNum": 0, "dstNzNStride": 0},
    "MatmulConfig": {"doNorm": False, "batchMode": BatchMode.NONE, "enableUBReuse": False},
    "PlatformInfo": dict.fromkeys(["l1Size", "l0CSize", "ubSize", "l0ASize", "l0BSize"], 0),
    "MatmulFuncParams": {"enableUBReuse": False},
    "Matmul.SetOrgShape": {"orgKa": REQUIRED},
    "Matmul.GetTensorC": {"gm": REQUIRED},
    "CrossCoreSetFlag": {"pipe": REQUIRED},
    "PipeBarrier": {"pipe": REQUIRED},
    "CrossCoreWaitFlag": {"modeId": 0, "pipe": "PIPE_S"},
}

# The numbers of arguments that a struct's constructors take, besides none and all. A kernel-side
# struct lists them itself, as its `arities`, where a string names a constructor's fields.
ARITIES = {"MatmulConfigParams": [1, 2, 3, 4]}
CONSTRUCTOR_TYPES = {"FixpipeParamsV220": {"deqScalar": "int64_t"}}  # not the field's own
OTHER_NAMES = {"DataCopyParams": {"srcStride": "srcGap", "dstStride": "dstGap"}}

# g++ wants a designated initialiser in the fields' order, which Python has grouped by meaning.
MATMUL_CONFIG_ORDER = """
    doNorm doBasicBlock doMultiDataLoad basicM basicN basicK intrinsicsCheck isNBatch enVecND2NZ
    doSpecialBasicBlock doMTE2Preload singleCoreM singleCoreN singleCoreK stepM stepN baseMN
    singleCoreMN enUnitFlag isPerTensor hasAntiQuantOffset doIBShareNorm doSpecialMDL enableInit
    batchMode enableEnd enableGetTensorC enableSetOrgShape enableSetBias enableSetTail
    enableQuantVector enableSetDefineData iterateMode enableReuse enableUBReuse enableL1CacheUB
    intraBlockPartSum iterateOrder scheduleType enableDoubleCache isBiasBatch enableStaticPadZeros
    isPartialOutput enableMixDualMaster isA2B2Shared isEnableChannelSplit enableKdimReorderLoad
    isCO1Shared sharedCO1BufferSize bmmOutMode enableL1BankConflictOptimise enableRelu
""".split()  # noqa: SIM905

# Of a constant tiling, the fields that only repeat the config. The rest need its plan.
FROM_CONFIG = ("singleCoreM", "singleCoreN", "singleCoreK", "baseM", "baseN", "baseK", "isBias")
