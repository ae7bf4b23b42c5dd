"""The temporary buffers of the high-level vector calls, in bytes, as the A2's library sizes them.

Where C++ answers through two parameters, Python returns the pair.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from ascend_jit.base.diagnoses import warn
from ascend_jit.base.dtypes import as_dtype, float16
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import BLOCK_BYTES, REPEAT_BYTES, as_int, ceil_div, round_up

__all__ = [
    "GetAscendAntiQuantMaxMinTmpSize", "GetAscendAntiQuantMaxTmpSize",
    "GetAscendAntiQuantMinTmpSize", "GetAscendAntiQuantTmpBufferFactorSize",
    "GetAscendDequantMaxMinTmpSize", "GetAscendDequantTmpBufferFactorSize",
    "GetAscendQuantMaxMinTmpSize", "GetAscendQuantTmpBufferFactorSize", "GetClampMaxMinTmpSize",
    "GetClampTmpBufferFactorSize", "GetErfMaxMinTmpSize", "GetErfTmpBufferFactorSize",
    "GetExpMaxMinTmpSize", "GetExpTmpBufferFactorSize", "GetFloorMaxMinTmpSize",
    "GetFloorTmpBufferFactorSize", "GetFracMaxMinTmpSize", "GetFracTmpBufferFactorSize",
    "GetGeGLUMaxMinTmpSize", "GetGeGLUTmpBufferFactorSize", "GetGeluMaxMinTmpSize",
    "GetGeluMaxTmpSize", "GetGeluMinTmpSize", "GetLog2MaxMinTmpSize", "GetLog2TmpBufferFactorSize",
    "GetLog10MaxMinTmpSize", "GetLog10TmpBufferFactorSize", "GetLogMaxMinTmpSize",
    "GetLogTmpBufferFactorSize", "GetReGluMaxMinTmpSize", "GetSigmoidMaxMinTmpSize",
    "GetSignMaxMinTmpSize", "GetSignTmpBufferFactorSize", "GetSiluTmpSize",
    "GetSwiGLUMaxMinTmpSize", "GetSwiGLUTmpBufferFactorSize", "GetSwishTmpSize",
    "GetTanhMaxMinTmpSize", "GetTanhTmpBufferFactorSize", "GetTruncMaxMinTmpSize",
    "GetTruncTmpBufferFactorSize",
]  # fmt: skip

Shape = Sequence[int]
_Function = TypeVar("_Function", bound=Callable[..., Any])


class Sizes(NamedTuple):
    """The most that a call gains from, and the least that it needs."""

    maxValue: int
    minValue: int


class Factors(NamedTuple):
    """The most is `maxLiveNodeCount` times the source's bytes, plus `extraBuf`."""

    maxLiveNodeCount: int
    extraBuf: int = 0


class Need(NamedTuple):
    """Of an element-wise call."""

    per_element: int = 0
    least: int = 0


# For 16-bit elements, and for float32.
_NEEDS = {
    "Gelu": (Need(12, 768), Need(12, 768)),
    "Sigmoid": (Need(2, 256), Need(4, 256)),
    "SwiGLU": (Need(12, 1536), Need()),
    "GeGLU": (Need(8, 1024), Need()),
    "ReGlu": (Need(12, 1536), Need(0, 256)),
    "Tanh": (Need(8, 1024), Need(4, 256)),
    "Erf": (Need(16, 2048), Need(12, 768)),
    "Exp": (Need(16, 1024), Need(12, 768)),
    "Log2": (Need(4, 256), Need()),
    "Clamp": (Need(1, 128), Need(1, 64)),
    "Floor": (Need(4, 512), Need()),
    "Trunc": (Need(4, 512), Need(4, 256)),
    "Frac": (Need(8, 1024), Need()),
    "Sign": (Need(6, 768), Need(12, 768)),
    **dict.fromkeys(["Silu", "Swish", "Log", "Log10"], (Need(), Need())),
}


def extents_of(shape: Shape, name: str = "srcShape", ranks: Sequence[int] = ()) -> list[int]:
    """A shape as positive integers, of which there are one of `ranks` if those are given."""
    extents = [as_int(extent, name) for extent in shape] if hasattr(shape, "__len__") else []
    if not extents or min(extents) < 1 or (ranks and len(extents) not in ranks):
        count = " or ".join(map(str, ranks)) or "one or more"
        raise InputError("bad-shape", f"{name} is {shorten(shape)}; use {count} positive extents.")
    return extents


def as_type_size(value: int, name: str = "typeSize", sizes: Sequence[int] = (2, 4)) -> int:
    if (size := as_int(value, name)) not in sizes:
        choices = " or ".join(map(str, sizes))
        raise InputError("bad-argument", f"{name} is {size}; use {choices}, an element's bytes.")
    return size


def require_answer(is_answered: bool, call: str, rule: str) -> None:
    """For arguments with which the vendor's function only logs an error.

    So this only warns, in C++ too: the vendor's ReduceMax example gives such arguments.
    """
    if not is_answered:
        warn("not-on-a2", f"On an A2, {call} {rule}. The vendor's leaves both sizes unwritten.")


def need_of(family: str, size: int, reuses_source: bool = False) -> Need:
    if family == "Exp" and size == 4 and reuses_source:
        return Need(8, 512)
    return _NEEDS[family][size == 4]


def named(function: _Function, name: str, text: str) -> _Function:
    function.__name__, function.__qualname__, function.__doc__ = name, name, text
    return function


def _sizes(family: str, name: str = "") -> Callable[..., Sizes]:
    def sizes(srcShape: Shape, typeSize: int, isReuseSource: bool = False) -> Sizes:
        need = need_of(family, as_type_size(typeSize), isReuseSource)
        if family == "ReGlu":
            require_answer(not isReuseSource, sizes.__name__, "needs isReuseSource to be false")
        return Sizes(
            max(need.per_element * math.prod(extents_of(srcShape)), need.least), need.least
        )

    text = f"The most and the least bytes of {family}'s temporary buffer."
    return named(sizes, name or f"Get{family}MaxMinTmpSize", text)


def _factors(family: str) -> Callable[[int], Factors]:
    def factors(typeSize: int) -> Factors:
        return Factors(ceil_div(need_of(family, as_type_size(typeSize)).per_element, typeSize))

    text = f"{family}'s largest temporary buffer, as a multiple of its source and extra bytes."
    return named(factors, f"Get{family}TmpBufferFactorSize", text)


GetGeluMaxMinTmpSize = _sizes("Gelu")
GetSigmoidMaxMinTmpSize = _sizes("Sigmoid")
GetReGluMaxMinTmpSize = _sizes("ReGlu")
GetSiluTmpSize = _sizes("Silu", "GetSiluTmpSize")
GetSwishTmpSize = _sizes("Swish", "GetSwishTmpSize")
GetSwiGLUMaxMinTmpSize, GetSwiGLUTmpBufferFactorSize = _sizes("SwiGLU"), _factors("SwiGLU")
GetGeGLUMaxMinTmpSize, GetGeGLUTmpBufferFactorSize = _sizes("GeGLU"), _factors("GeGLU")
GetTanhMaxMinTmpSize, GetTanhTmpBufferFactorSize = _sizes("Tanh"), _factors("Tanh")
GetErfMaxMinTmpSize, GetErfTmpBufferFactorSize = _sizes("Erf"), _factors("Erf")
GetExpMaxMinTmpSize, GetExpTmpBufferFactorSize = _sizes("Exp"), _factors("Exp")
GetLogMaxMinTmpSize, GetLogTmpBufferFactorSize = _sizes("Log"), _factors("Log")
GetLog2MaxMinTmpSize, GetLog2TmpBufferFactorSize = _sizes("Log2"), _factors("Log2")
GetLog10MaxMinTmpSize, GetLog10TmpBufferFactorSize = _sizes("Log10"), _factors("Log10")
GetClampMaxMinTmpSize, GetClampTmpBufferFactorSize = _sizes("Clamp"), _factors("Clamp")
GetFloorMaxMinTmpSize, GetFloorTmpBufferFactorSize = _sizes("Floor"), _factors("Floor")
GetTruncMaxMinTmpSize, GetTruncTmpBufferFactorSize = _sizes("Trunc"), _factors("Trunc")
GetFracMaxMinTmpSize, GetFracTmpBufferFactorSize = _sizes("Frac"), _factors("Frac")
GetSignMaxMinTmpSize, GetSignTmpBufferFactorSize = _sizes("Sign"), _factors("Sign")


def GetGeluMaxTmpSize(srcShape: Shape, typeSize: int) -> int:
    """The most bytes that Gelu, FasterGelu and FasterGeluV2 gain from."""
    return GetGeluMaxMinTmpSize(srcShape, typeSize).maxValue


def GetGeluMinTmpSize(srcShape: Shape, typeSize: int) -> int:
    """The least bytes that they need."""
    return GetGeluMaxMinTmpSize(srcShape, typeSize).minValue


def GetAscendQuantMaxMinTmpSize(srcShape: Shape, typeSize: int) -> Sizes:
    """The most and the least bytes of AscendQuant's temporary buffer."""
    as_type_size(typeSize)
    return Sizes(round_up(max(2 * math.prod(extents_of(srcShape)), 512), BLOCK_BYTES), 512)


def GetAscendQuantTmpBufferFactorSize() -> Factors:
    """AscendQuant's largest temporary buffer, as a multiple of its source."""
    return Factors(2)


def GetAscendDequantMaxMinTmpSize(srcShape: Shape, typeSize: int) -> Sizes:
    """AscendDequant holds its scales as float32, and from one to all of its rows."""
    as_type_size(typeSize, sizes=[4])
    m, n = [1, *extents_of(srcShape, ranks=(1, 2))][-2:]
    return Sizes(4 * (72 + n + m * n), 4 * (72 + 2 * n))


def GetAscendDequantTmpBufferFactorSize(srcShape: Shape) -> Factors:
    """AscendDequant's largest temporary buffer, as a multiple of its source and an extra."""
    *rows, n = extents_of(srcShape, ranks=(1, 2))
    return Factors(1, 72 + n) if rows else Factors(2, 72)


def GetAscendAntiQuantTmpBufferFactorSize(
    srcShape: Shape, scaleShape: Shape, isTranspose: bool, inputDataType: Any, outputDataType: Any
) -> Factors:
    """AscendAntiQuant's largest temporary buffer, as a multiple of its source and extra bytes."""
    rows, scales = extents_of(srcShape)[0], math.prod(extents_of(scaleShape, "scaleShape"))
    as_dtype(inputDataType, "inputDataType")
    if as_dtype(outputDataType, "outputDataType") is float16:
        return Factors(0)
    if scales == 1:
        return Factors(1)
    return Factors(0, 320 * scales if isTranspose else 8 * scales + REPEAT_BYTES * rows)


def GetAscendAntiQuantMaxMinTmpSize(
    srcShape: Shape, scaleShape: Shape, isTranspose: bool, inputDataType: Any, outputDataType: Any
) -> Sizes:
    """The most and the least bytes of AscendAntiQuant's temporary buffer: none for float16."""
    is_per_tensor, extra = GetAscendAntiQuantTmpBufferFactorSize(
        srcShape, scaleShape, isTranspose, inputDataType, outputDataType
    )
    return Sizes(4 * math.prod(srcShape), 1024) if is_per_tensor else Sizes(extra, extra)


def GetAscendAntiQuantMaxTmpSize(
    srcShape: Shape, scaleShape: Shape, isTranspose: bool, inputDataType: Any, outputDataType: Any
) -> int:
    """The first of those two."""
    types = inputDataType, outputDataType
    return GetAscendAntiQuantMaxMinTmpSize(srcShape, scaleShape, isTranspose, *types).maxValue


def GetAscendAntiQuantMinTmpSize(
    srcShape: Shape, scaleShape: Shape, isTranspose: bool, inputDataType: Any, outputDataType: Any
) -> int:
    """The second of those two."""
    types = inputDataType, outputDataType
    return GetAscendAntiQuantMaxMinTmpSize(srcShape, scaleShape, isTranspose, *types).minValue
