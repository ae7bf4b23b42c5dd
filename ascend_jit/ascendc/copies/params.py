"""The structs that describe a copy, with C++'s fields in C++'s order."""

from dataclasses import dataclass
from typing import Any

from ascend_jit.base.calls import Element, UInt8, UInt16, UInt32
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import as_int


@dataclass(slots=True)
class DataCopyParams:
    """Runs of `blockLen` blocks of 32 bytes. A stride is the gap between runs, in such blocks."""

    blockCount: UInt16 = 1
    blockLen: UInt16 = 0
    srcStride: UInt16 = 0
    dstStride: UInt16 = 0


@dataclass(slots=True)
class DataCopyExtParams:
    """For DataCopyPad. `blockLen` and a gap in GM count bytes; a gap in UB counts 32 bytes."""

    blockCount: UInt16 = 1
    blockLen: UInt32 = 0
    srcStride: UInt32 = 0
    dstStride: UInt32 = 0
    rsv: UInt32 = 0  # reserved on the chip too


@dataclass(slots=True)
class DataCopyPadExtParams:
    """Elements to add before and after each run. Without `isPad` they hold junk."""

    isPad: bool = False
    leftPadding: UInt8 = 0
    rightPadding: UInt8 = 0
    paddingValue: Element = 0


DataCopyPadParams = DataCopyPadExtParams


@dataclass(slots=True)
class Nd2NzParams:
    """`ndNum` matrices of `nValue` rows by `dValue` columns, from ND to NZ."""

    ndNum: UInt16 = 1
    nValue: UInt16 = 0
    dValue: UInt16 = 0
    srcNdMatrixStride: UInt16 = 0  # elements
    srcDValue: UInt16 = 0  # the source's pitch, in elements
    dstNzC0Stride: UInt16 = 0  # between column blocks, in 32 bytes
    dstNzNStride: UInt16 = 1  # between rows, in 32 bytes
    dstNzMatrixStride: UInt16 = 0  # elements


def field(params: Any, name: str, low: int, high: int) -> int:
    """A field's value, which must fit the instruction."""
    value = as_int(getattr(params, name), name)
    if not low <= value <= high:
        raise KernelError(
            "bad-copy",
            f"{type(params).__name__}.{name} is {value}, and the instruction takes {low} to "
            f"{high}. Check its unit, or split the copy.",
        )
    return value
