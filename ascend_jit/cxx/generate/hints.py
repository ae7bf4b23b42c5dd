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
    **dict.fromkeys(["Hccl.InitV2", "Hccl.SetCcTilingV2", "Hccl.AlltoAllV"], "hccl.h"),
    **dict.fromkeys(["Hccl.Init", "Hccl.SetCcTiling", "Hccl.QueueBarrier"], "hccl.h"),
    **{
        f"Mc2CcTilingConfig.{name}": "hccl_tiling.h"
        for name in ("GetTiling", "SetGroupName", "SetAlgConfig")
    },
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
UNSCOPED = {"Pipe", "QuantMode_t", "KernelMetaType", "IterateMode", "BatchOutMode"}
UNSCOPED |= {"HcclDataType", "HcclReduceOp", "HcclServerType"}
RENAMED = {"Pipe": "pipe_t"}
NARROW = {"CoreType": "uint8_t"}  # the others are of int32_t

# Members that these chips have no use for. C++ may name them, and Python refuses their values.
UNUSED_MEMBERS = {
    "HcclDataType": """
        HCCL_DATA_TYPE_INT128=12 HCCL_DATA_TYPE_HIF8=14 HCCL_DATA_TYPE_FP8E4M3=15
        HCCL_DATA_TYPE_FP8E5M2=16 HCCL_DATA_TYPE_FP8E8M0=17 HCCL_DATA_TYPE_RESERVED=18""",
    "HcclReduceOp": "HCCL_REDUCE_RESERVED=4",
    "HcclServerType": "HCCL_SERVER_TYPE_CCU=1 HCCL_SERVER_TYPE_END=2",
    "HcclCMDType": """
        HCCL_CMD_INVALID=0 HCCL_CMD_BROADCAST=1 HCCL_CMD_REDUCE=3 HCCL_CMD_SEND=4 HCCL_CMD_RECEIVE=5
        HCCL_CMD_ALLTOALLVC=9 HCCL_CMD_GATHER=11 HCCL_CMD_SCATTER=12 HCCL_CMD_BATCH_SEND_RECV=13
        HCCL_CMD_BATCH_PUT=14 HCCL_CMD_BATCH_GET=15 HCCL_CMD_ALLGATHER_V=16
        HCCL_CMD_REDUCE_SCATTER_V=17 HCCL_CMD_BATCH_WRITE=18 HCCL_CMD_HALF_ALLTOALLV=20
        HCCL_CMD_ALL=21""",
}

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
AS_TEMPLATE = {"PipeBarrier": ["pipe"], "Finalize": ["sync"]}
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
