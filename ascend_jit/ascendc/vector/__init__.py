"""The vector unit's own calls, on tensors in UB."""

from ascend_jit.ascendc.vector.arithmetic import (
    Abs,
    Add,
    AddRelu,
    Adds,
    And,
    Axpy,
    Div,
    Exp,
    FusedMulAdd,
    FusedMulAddRelu,
    Gelu,
    LeakyRelu,
    Ln,
    Max,
    Maxs,
    Min,
    Mins,
    Mul,
    MulAddDst,
    MulAddRelu,
    Muls,
    Not,
    Or,
    Reciprocal,
    Relu,
    Rsqrt,
    ShiftLeft,
    ShiftRight,
    Sqrt,
    Sub,
    SubRelu,
)
from ascend_jit.ascendc.vector.cast import (
    AddDeqRelu,
    AddReluCast,
    Cast,
    CastDeq,
    CastDequant,
    MulCast,
    SubReluCast,
)
from ascend_jit.ascendc.vector.compare import (
    Compare,
    Compares,
    CompareScalar,
    GetCmpMask,
    SetCmpMask,
)
from ascend_jit.ascendc.vector.fills import Copy, CreateVecIndex, Duplicate
from ascend_jit.ascendc.vector.gather import Gather, Gatherb, GatherMask
from ascend_jit.ascendc.vector.params import (
    CMPMODE,
    SELMODE,
    BinaryRepeatParams,
    BrcbRepeatParams,
    CopyRepeatParams,
    GatherMaskParams,
    GatherRepeatParams,
    MaskMode,
    ReduceOrder,
    ReduceType,
    TransDataTo5HDParams,
    TransposeParamsExt,
    TransposeType,
    UnaryRepeatParams,
)
from ascend_jit.ascendc.vector.reductions import (
    BlockReduceMax,
    BlockReduceMin,
    BlockReduceSum,
    PairReduceSum,
    ReduceDataBlock,
    ReducePairElem,
    ReduceRepeat,
    RepeatReduceSum,
    WholeReduceMax,
    WholeReduceMin,
    WholeReduceSum,
)
from ascend_jit.ascendc.vector.registers import (
    MASK_PLACEHOLDER,
    AscendCUtils,
    ResetMask,
    SetDeqScale,
    SetMaskCount,
    SetMaskNorm,
    SetVectorMask,
    VdeqInfo,
)
from ascend_jit.ascendc.vector.select import Select
from ascend_jit.ascendc.vector.sort import (
    GetMrgSortResult,
    MrgSort,
    MrgSort4Info,
    MrgSortSrcList,
    Sort32,
)
from ascend_jit.ascendc.vector.totals import (
    GetAccVal,
    GetReduceMaxMinCount,
    GetReduceRepeatMaxMinSpr,
    GetReduceRepeatSumSpr,
    ReduceMax,
    ReduceMin,
    ReduceSum,
)
from ascend_jit.ascendc.vector.transpose import Brcb, TransDataTo5HD, Transpose

__all__ = [
    "CMPMODE", "MASK_PLACEHOLDER", "SELMODE", "Abs", "Add", "AddDeqRelu", "AddRelu", "AddReluCast",
    "Adds", "And", "AscendCUtils", "Axpy", "BinaryRepeatParams", "BlockReduceMax", "BlockReduceMin",
    "BlockReduceSum", "Brcb", "BrcbRepeatParams", "Cast", "CastDeq", "CastDequant", "Compare",
    "CompareScalar", "Compares", "Copy", "CopyRepeatParams", "CreateVecIndex", "Div", "Duplicate",
    "Exp", "FusedMulAdd", "FusedMulAddRelu", "Gather", "GatherMask", "GatherMaskParams",
    "GatherRepeatParams", "Gatherb", "Gelu", "GetAccVal", "GetCmpMask", "GetMrgSortResult",
    "GetReduceMaxMinCount", "GetReduceRepeatMaxMinSpr", "GetReduceRepeatSumSpr", "LeakyRelu", "Ln",
    "MaskMode", "Max", "Maxs", "Min", "Mins", "MrgSort", "MrgSort4Info", "MrgSortSrcList", "Mul",
    "MulAddDst", "MulAddRelu", "MulCast", "Muls", "Not", "Or", "PairReduceSum", "Reciprocal",
    "ReduceDataBlock", "ReduceMax", "ReduceMin", "ReduceOrder", "ReducePairElem", "ReduceRepeat",
    "ReduceSum", "ReduceType", "Relu", "RepeatReduceSum", "ResetMask", "Rsqrt", "Select",
    "SetCmpMask", "SetDeqScale", "SetMaskCount", "SetMaskNorm", "SetVectorMask", "ShiftLeft",
    "ShiftRight", "Sort32", "Sqrt", "Sub", "SubRelu", "SubReluCast", "TransDataTo5HD",
    "TransDataTo5HDParams", "Transpose", "TransposeParamsExt", "TransposeType", "UnaryRepeatParams",
    "VdeqInfo", "WholeReduceMax", "WholeReduceMin", "WholeReduceSum",
]  # fmt: skip
