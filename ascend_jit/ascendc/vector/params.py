"""The vector calls' enumerations, and their structs of strides. A block is 32 bytes."""

from dataclasses import dataclass
from enum import IntEnum

from ascend_jit.base.calls import UInt8, UInt16

# Members that a C++ program may set, and that the chip ignores.
_MODES = (
    "uint32_t blockNumber = 8",
    "bool repeatStrideMode = false",
    "bool strideSizeMode = false",
)
_SOURCES = tuple(
    f"uint8_t src{source}{stride}"
    for stride in ("BlkStride = 1", "RepStride = 8")
    for source in "01"
)


class MaskMode(IntEnum):
    """What the mask register holds: a bit for each lane, or the count of all the elements."""

    NORMAL = 0
    COUNTER = 1


class CMPMODE(IntEnum):
    """A comparison."""

    LT = 0
    GT = 1
    EQ = 2
    LE = 3
    GE = 4
    NE = 5


class SELMODE(IntEnum):
    """What `Select` chooses between, and whether each repeat has bits of its own."""

    VSEL_CMPMASK_SPR = 0  # two tensors, with the same bits for every repeat
    VSEL_TENSOR_SCALAR_MODE = 1
    VSEL_TENSOR_TENSOR_MODE = 2


class ReduceType(IntEnum):
    """What a reduction computes."""

    SUM = 0
    MAX = 1
    MIN = 2


class ReduceOrder(IntEnum):
    """What a repeat's maximum or minimum leaves in dst."""

    ORDER_VALUE_INDEX = 0
    ORDER_INDEX_VALUE = 1
    ORDER_ONLY_VALUE = 2
    ORDER_ONLY_INDEX = 3


class TransposeType(IntEnum):
    """A change of layout. `Transpose` takes the first, which does nothing, and the last three."""

    TRANSPOSE_TYPE_NONE = 0
    TRANSPOSE_NZ2ND_0213 = 1
    TRANSPOSE_NZ2NZ_0213 = 2
    TRANSPOSE_NZ2NZ_012_WITH_N = 3
    TRANSPOSE_NZ2ND_012_WITH_N = 4
    TRANSPOSE_NZ2ND_012_WITHOUT_N = 5
    TRANSPOSE_NZ2NZ_012_WITHOUT_N = 6
    TRANSPOSE_ND2ND_ONLY = 7
    TRANSPOSE_ND_UB_GM = 8
    TRANSPOSE_GRAD_ND_UB_GM = 9
    TRANSPOSE_ND2ND_B16 = 10
    TRANSPOSE_NCHW2NHWC = 11
    TRANSPOSE_NHWC2NCHW = 12


@dataclass
class UnaryRepeatParams:
    """Strides in blocks of 32 bytes: between the blocks of a repeat, and between repeats."""

    dstBlkStride: UInt16 = 1
    srcBlkStride: UInt16 = 1
    dstRepStride: UInt8 = 8
    srcRepStride: UInt8 = 8
    halfBlock: bool = False  # the chip ignores it

    arities = (4,)
    reserved = _MODES


@dataclass
class BinaryRepeatParams:
    """The same for two sources."""

    dstBlkStride: UInt8 = 1
    src0BlkStride: UInt8 = 1
    src1BlkStride: UInt8 = 1
    dstRepStride: UInt8 = 8
    src0RepStride: UInt8 = 8
    src1RepStride: UInt8 = 8

    reserved = _MODES


@dataclass
class CopyRepeatParams:
    """The strides of a `Copy`."""

    dstStride: UInt16 = 0  # blocks, between the blocks of a repeat
    srcStride: UInt16 = 0  # likewise
    dstRepeatSize: UInt16 = 8  # blocks, between repeats: up to 4095
    srcRepeatSize: UInt16 = 8  # likewise


@dataclass
class BrcbRepeatParams:
    """Where `Brcb` puts its blocks."""

    dstBlkStride: UInt16 = 1  # blocks, between the blocks of a repeat
    dstRepStride: UInt16 = 8  # blocks, between repeats

    reserved = _MODES + _SOURCES


@dataclass
class GatherRepeatParams:
    """Where `Gatherb` puts its blocks."""

    dstBlkStride: UInt8 = 1  # blocks, between the blocks of a repeat; 0 means 1
    dstRepStride: UInt16 = 8  # blocks, between repeats

    reserved = _MODES + _SOURCES


@dataclass
class GatherMaskParams:
    """The repeats of a `GatherMask`."""

    src0BlockStride: UInt8 = 1  # blocks, between the blocks of a repeat
    repeatTimes: UInt16 = 0
    src0RepeatStride: UInt16 = 8  # blocks, between repeats
    src1RepeatStride: UInt8 = 8  # blocks, between two repeats' bits


@dataclass
class TransDataTo5HDParams:
    """The repeats of a `TransDataTo5HD`. A lone repeat starts one stride on, so give it zeros."""

    dstHighHalf: bool = False  # for 8-bit types, which half of each block
    srcHighHalf: bool = False  # likewise
    repeatTimes: UInt8 = 1
    dstRepStride: UInt16 = 0  # blocks
    srcRepStride: UInt16 = 0  # blocks


@dataclass
class TransposeParamsExt:
    """The axes of a `Transpose`, in elements."""

    nSize: UInt16 = 0
    cSize: UInt16 = 0  # up to 4095
    hSize: UInt16 = 0  # times wSize: up to 4095, and whole blocks
    wSize: UInt16 = 0
    transposeType: TransposeType = TransposeType.TRANSPOSE_ND2ND_B16
