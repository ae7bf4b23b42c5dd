"""The structs that describe the cube's calls, with their fields in their constructors' order."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeVar

from ascend_jit.base.calls import Element, Int32, UInt8, UInt16, UInt32, UInt64, by_hand

_Kind = TypeVar("_Kind", bound=Any)


def _with_other_constructor(kind: _Kind) -> _Kind:
    """As in C++, as many arguments as the last of `arities` names go to those fields."""
    initialise, names = kind.__init__, kind.arities[-1].split()

    @functools.wraps(initialise)
    def choose(own: Any, *values: Any, **keywords: Any) -> None:
        if len(values) == len(names) and not keywords:
            initialise(own, **dict(zip(names, values, strict=True)))
        else:
            initialise(own, *values, **keywords)

    kind.__init__ = choose
    return kind


@dataclass(slots=True)
class LoadData2DParams:
    """`repeatTimes` fractals of 512 bytes."""

    startIndex: UInt16 = 0  # the source's first fractal
    repeatTimes: UInt8 = 0
    srcStride: UInt16 = 0  # fractals, from start to start
    sid: UInt8 = 0  # reserved on the chip too
    dstGap: UInt16 = 0  # fractals, from end to start
    ifTranspose: bool = False  # each fractal, of 16-bit elements from L1
    addrMode: UInt8 = 0  # 1 steps backwards, from GM to L1


LoadData2dParams = LoadData2DParams


@dataclass(slots=True)
class LoadData2dTransposeParams:
    """`repeatTimes` squares: one fractal of 16-bit elements, two of 8 or 32 bits, four of int4."""

    arities = (5,)

    startIndex: UInt16 = 0  # the source's first square
    repeatTimes: UInt8 = 0
    srcStride: UInt16 = 0  # squares, from start to start
    dstGap: UInt16 = 0  # fractals, from the end of a square's first to the start of the next's
    dstFracGap: UInt16 = 0  # fractals, between those of one square
    addrMode: UInt8 = 0  # 1 steps backwards


@by_hand
@dataclass(slots=True)
class LoadData3DParamsV2:
    """A block of a feature map's img2col matrix, which has a row for each place of the filter."""

    padList: Sequence[UInt8] = (0, 0, 0, 0)  # pixels on the left, right, top and bottom
    l1H: UInt16 = 0
    l1W: UInt16 = 0
    channelSize: UInt16 = 0
    kExtension: UInt16 = 0  # the block's columns
    mExtension: UInt16 = 0  # its rows
    kStartPt: UInt16 = 0  # its first column
    mStartPt: UInt16 = 0  # its first row
    strideW: UInt8 = 1
    strideH: UInt8 = 1
    filterW: UInt8 = 1
    filterH: UInt8 = 1
    dilationFilterW: UInt8 = 1
    dilationFilterH: UInt8 = 1
    enTranspose: bool = False  # into L0A. Into L0B it is always transposed
    enSmallK: bool = False  # no longer on the chip
    padValue: Element = 0
    filterSizeW: bool = False  # adds 256 to filterW
    filterSizeH: bool = False
    fMatrixCtrl: bool = False  # takes the map that SetFmatrix gave as FMATRIX_RIGHT


@dataclass(slots=True)
class LoadData3DParamsV2Pro:
    """The same in two words, for the map and the padding that are in the registers."""

    channelSize: UInt16 = 0
    enTranspose: bool = False
    enSmallK: bool = False
    filterSizeW: bool = False
    filterSizeH: bool = False
    fMatrixCtrl: bool = False
    extConfig: UInt64 = 0  # kExtension, mExtension, kStartPt, mStartPt: 16 bits each, lowest first
    filterConfig: UInt64 = 0x10101010101  # strideW to dilationFilterH: 8 bits each, likewise


@dataclass(frozen=True)
class IsResetLoad3dConfig:
    """Whether `LoadData` puts its own map and padding in the registers first."""

    isSetFMatrix: bool = True
    isSetPadding: bool = True


IS_RESER_LOAD3D_DEFAULT_CONFIG = IsResetLoad3dConfig()  # the vendor's spelling


@dataclass(slots=True)
class LoadDataRepeatParam:
    """Further blocks that each 3D `LoadData` joins to its first."""

    repeatStride: UInt16 = 0  # fractals, from start to start
    repeatTime: UInt8 = 1
    repeatMode: UInt8 = 0  # 0 goes down the rows, and 1 along the columns


@_with_other_constructor
@dataclass(slots=True)
class InitConstValueParams:
    """`repeatTimes` runs of blocks, which are 32 bytes in L1 and 512 in L0A and L0B.

    Two arguments are `repeatTimes` and `initValue`, as for older chips. An A2 then fills nothing.
    """

    arities = ("repeatTimes initValue",)

    repeatTimes: UInt16 = 0
    blockNum: UInt16 = 0  # in each run
    dstGap: UInt16 = 0  # blocks, from end to start
    initValue: Element = 0


@_with_other_constructor
@dataclass(slots=True)
class MmadParams:
    """C, of m x n, from A, of m x k, and B.

    Eight arguments are the older form: m, n, k, and the fields from `isBias` on.
    """

    arities = 6, "m n k isBias fmOffset enSsparse enWinogradA enWinogradB"

    m: UInt16 = 0
    n: UInt16 = 0
    k: UInt16 = 0
    unitFlag: UInt8 = 0  # 2 waits until Fixpipe has had C's place; 3 then hands C to it
    cmatrixSource: bool = False  # without cmatrixInitVal: start from the bias table, not from C
    cmatrixInitVal: bool = True  # start from zeros
    kDirectionAlign: bool = False  # a float32 A's rows are padded to 16 elements, not 8
    isBias: bool = False  # the older way to turn cmatrixInitVal off
    fmOffset: Int32 = 0  # the chip ignores this and the next three
    enSsparse: bool = False
    enWinogradA: bool = False
    enWinogradB: bool = False


class QuantMode_t(IntEnum):
    """What Fixpipe turns sums into. The modes that start with V scale each column on its own."""

    NoQuant = 0
    F322F16 = 1
    F322BF16 = 2
    DEQF16 = 3
    VDEQF16 = 4
    QF322B8_PRE = 5
    VQF322B8_PRE = 6
    REQ8 = 7
    VREQ8 = 8


class CO2Layout(IntEnum):
    """The layout that Fixpipe writes."""

    NZ = 0
    ROW_MAJOR = 1


CFG_NZ, CFG_ROW_MAJOR = CO2Layout


@dataclass(slots=True)
class FixpipeParamsV220:
    """`ndNum` matrices of `mSize` x `nSize` sums."""

    arities = 5, 11

    nSize: UInt16 = 0
    mSize: UInt16 = 0
    srcStride: UInt16 = 0  # rows between L0C's column blocks
    dstStride: UInt32 = 0  # ND: elements between rows. NZ: 32 bytes between column blocks
    reluEn: bool = False
    quantPre: QuantMode_t = QuantMode_t.NoQuant
    deqScalar: UInt64 = 0  # as `pack_quant` makes it
    ndNum: UInt16 = 1
    srcNdStride: UInt16 = 0  # in fractals of 1024 bytes
    dstNdStride: UInt16 = 0  # in elements
    unitFlag: UInt8 = 0  # 2 waits for an Mmad's unitFlag of 3; 3 then frees the sums' place
    isChannelSplit: bool = False  # float32 leaves as NZ in fractals of 16 x 8


@dataclass(slots=True)
class DataCopyCO12DstParams:
    """The same for `DataCopy`, which finds the scales and `ndNum` in the registers."""

    arities = (8,)

    nSize: UInt16 = 0
    mSize: UInt16 = 0
    dstStride: UInt32 = 0  # as in FixpipeParamsV220
    srcStride: UInt16 = 0
    quantPre: QuantMode_t = QuantMode_t.NoQuant
    reluPre: UInt8 = 0  # 1 for ReLU
    channelSplit: bool = False
    nz2ndEn: bool = False
    unitFlag: UInt8 = 0
    clipReluPre: UInt8 = 0  # only other chips have this and the next
    eltWiseOp: UInt8 = 0
    sid: UInt8 = 0  # reserved on the chip too
