"""The high-level vector calls, each of which is many instructions on a chip."""

from ascend_jit.ascendc.advanced.axes import (
    BroadCast,
    Broadcast,
    Mean,
    MeanParams,
    Pattern,
    ReduceMax,
    ReduceMean,
    ReduceMin,
    ReduceSum,
    Sum,
    SumParams,
)
from ascend_jit.ascendc.advanced.dequant import (
    AntiQuantShapeInfo,
    AscendAntiQuant,
    AscendDequant,
    DeQuantMode,
    DequantParams,
)
from ascend_jit.ascendc.advanced.elementwise import (
    ClampMax,
    ClampMin,
    Erf,
    Exp,
    FasterGelu,
    FasterGeluV2,
    Floor,
    Frac,
    GeGLU,
    Gelu,
    Log,
    Log2,
    Log10,
    ReGlu,
    Sigmoid,
    Sign,
    Silu,
    SwiGLU,
    Swish,
    Tanh,
    Trunc,
)
from ascend_jit.ascendc.advanced.quant import (
    ASCEND_QUANT_DEFAULT_CFG,
    AscendQuant,
    AscendQuantConfig,
)
from ascend_jit.ascendc.advanced.softmax import (
    AdjustSoftMaxRes,
    LogSoftMax,
    SimpleSoftMax,
    SoftMax,
    SoftmaxFlashV2,
)
from ascend_jit.ascendc.advanced.softmax_shapes import (
    SOFTMAX_DEFAULT_CFG,
    SoftmaxConfig,
    SoftMaxFlashV2TilingFunc,
    SoftmaxMode,
    SoftMaxShapeInfo,
)
from ascend_jit.host.softmax_tiling import LogSoftMaxTiling, SoftMaxTiling

__all__ = [
    "ASCEND_QUANT_DEFAULT_CFG", "SOFTMAX_DEFAULT_CFG", "AdjustSoftMaxRes", "AntiQuantShapeInfo",
    "AscendAntiQuant", "AscendDequant", "AscendQuant", "AscendQuantConfig", "BroadCast",
    "Broadcast", "ClampMax", "ClampMin", "DeQuantMode", "DequantParams", "Erf", "Exp", "FasterGelu",
    "FasterGeluV2", "Floor", "Frac", "GeGLU", "Gelu", "Log", "Log2", "Log10", "LogSoftMax",
    "LogSoftMaxTiling", "Mean", "MeanParams", "Pattern", "ReGlu", "ReduceMax", "ReduceMean",
    "ReduceMin", "ReduceSum", "Sigmoid", "Sign", "Silu", "SimpleSoftMax", "SoftMax",
    "SoftMaxFlashV2TilingFunc", "SoftMaxShapeInfo", "SoftMaxTiling", "SoftmaxConfig",
    "SoftmaxFlashV2", "SoftmaxMode", "Sum", "SumParams", "SwiGLU", "Swish", "Tanh", "Trunc",
]  # fmt: skip
