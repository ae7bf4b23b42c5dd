"""The structs that describe a copy, with C++'s fields in C++'s order."""

import operator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeVar

from ascend_jit.base.calls import Element, UInt8, UInt16, UInt32, UInt64, binding_fault
from ascend_jit.base.dtypes import DType
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import as_int

MAX_RUNS = 4095
_Struct = TypeVar("_Struct")


def _other_name(name: str) -> Any:
    def put(own: Any, value: int) -> None:
        setattr(own, name, value)

    return property(operator.attrgetter(name), put, doc=f"The newer name for `{name}`.")


@dataclass(slots=True)
class DataCopyParams:
    """Runs of `blockLen` blocks of 32 bytes. A stride is the gap between runs, in such blocks.

    The strides may also be read and set as `srcGap` and `dstGap`.
    """

    blockCount: UInt16 = 1
    blockLen: UInt16 = 0
    srcStride: UInt16 = 0
    dstStride: UInt16 = 0

    srcGap, dstGap = _other_name("srcStride"), _other_name("dstStride")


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


@dataclass(slots=True)
class DataCopyPadParams(DataCopyPadExtParams):
    """The older form, which goes with `DataCopyParams`."""

    paddingValue: UInt64 = 0  # an element's bits: 0x3C00 is a float16 of 1


class Default(int):
    """What a field holds in Python if it is left out, where C++'s is 0."""


_ONE = Default(1)


@dataclass(slots=True)
class Nd2NzParams:
    """`ndNum` matrices of `nValue` rows by `dValue` columns, from ND to NZ.

    A pair of int4 counts as one element. In C++, `ndNum` and `dstNzNStride` start at 0; a Python
    kernel that leaves them out gets a warning.
    """

    ndNum: UInt16 = _ONE
    nValue: UInt16 = 0
    dValue: UInt16 = 0
    srcNdMatrixStride: UInt16 = 0  # elements
    srcDValue: UInt16 = 0  # the source's pitch, in elements
    dstNzC0Stride: UInt16 = 0  # between column blocks, in 32 bytes
    dstNzNStride: UInt16 = _ONE  # between rows, in 32 bytes
    dstNzMatrixStride: UInt16 = 0  # elements


@dataclass(slots=True)
class Nz2NdParamsFull:
    """`ndNum` matrices of `nValue` rows by `dValue` columns, from NZ in UB to ND in GM."""

    ndNum: UInt16 = 1
    nValue: UInt16 = 0
    dValue: UInt16 = 0  # a multiple of 16
    srcNdMatrixStride: UInt16 = 1  # in 256 elements
    srcNStride: UInt16 = 0  # between column blocks, in 16 elements
    dstDStride: UInt16 = 0  # the target's pitch, in elements
    dstNdMatrixStride: UInt16 = 1  # elements


@dataclass(slots=True)
class SliceInfo:
    """The slices along one axis of a tensor. The innermost axis comes first."""

    arities = (4,)

    startIndex: UInt32 = 0
    endIndex: UInt32 = 31  # the last element, inclusive
    stride: UInt32 = 0  # elements between two slices
    burstLen: UInt32 = 32  # on the first axis, a slice's blocks of 32 bytes; otherwise 1
    shapeValue: UInt32 = 0  # the axis's length, or 0 for that in the tensor's ShapeInfo


class BlockMode(IntEnum):
    """For `DataCopyEnhancedParams`."""

    BLOCK_MODE_NORMAL = 0
    BLOCK_MODE_MATRIX = 1
    BLOCK_MODE_VECTOR = 2
    BLOCK_MODE_SMALL_CHANNEL = 3
    BLOCK_MODE_DEPTHWISE = 4


class DeqScale(IntEnum):
    """For `DataCopyEnhancedParams`."""

    DEQ_NONE = 0
    DEQ = 1
    VDEQ = 2
    DEQ8 = 3
    VDEQ8 = 4
    DEQ16 = 5
    VDEQ16 = 6


class pad_t(IntEnum):
    """For `DataCopyEnhancedParams`."""

    PAD_NONE = 0


@dataclass(slots=True)
class DataCopyEnhancedParams:
    """For older chips' paths between UB and L0C. On the paths that it has, an A2 ignores them."""

    arities = (7,)

    blockMode: BlockMode = BlockMode.BLOCK_MODE_NORMAL
    deqScale: DeqScale = DeqScale.DEQ_NONE
    deqValue: UInt64 = 0
    sidStoreMode: UInt8 = 0
    isRelu: bool = False
    padMode: pad_t = pad_t.PAD_NONE
    padValue: UInt64 = 0
    deqTensorAddr: UInt64 = 0


def as_struct(kind: type[_Struct], value: Any, call: str) -> _Struct:
    """A list or a tuple stands for C++'s braces."""
    if isinstance(value, kind):
        return value
    if isinstance(value, list | tuple) and not binding_fault(kind, *value):
        return kind(*value)
    raise InputError("bad-argument", f"{call} needs {kind.__name__}, not {shorten(value)}.")


def field(params: Any, name: str, low: int, high: int, code: str = "bad-copy") -> int:
    """A field's value, which must fit the instruction."""
    value = getattr(params, name)
    if type(value) is int and low <= value <= high:
        return value
    return within(as_int(value, name), f"{type(params).__name__}.{name}", low, high, code)


def within(value: Any, name: str, low: int, high: int, code: str = "bad-copy") -> int:
    if not low <= (number := as_int(value, name)) <= high:
        raise KernelError(
            code,
            f"{name} is {number}, and the instruction takes {low} to {high}. Check its unit, or "
            "split the call.",
        )
    return number


def require_one_type(call: str, target: DType, source: DType) -> None:
    if target is not source:
        raise KernelError(
            "type-mismatch",
            f"{call} copies {source} to {target}, and converts nothing. Use Cast, or "
            "ReinterpretCast for the bare bytes.",
        )
