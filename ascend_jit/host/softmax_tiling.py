"""`SoftMaxTiling`: how many rows a softmax takes at once, so that they fit its temporary buffer.

That buffer holds float32s: for each row a block of statistics, a repeat of partial results, and
the row itself if it must be widened.
"""

import math
from typing import Annotated

from ascend_jit.base.integers import BLOCK_BYTES, as_int
from ascend_jit.host.tiling_data import TilingData
from ascend_jit.host.tmp_sizes import Shape, as_type_size, extents_of

__all__ = [
    "GetLogSoftMaxMaxTmpSize", "GetLogSoftMaxMinTmpSize", "GetSoftMaxFlashV2MaxTmpSize",
    "GetSoftMaxFlashV2MinTmpSize", "GetSoftMaxMaxTmpSize", "GetSoftMaxMinTmpSize",
    "IsBasicBlockInSoftMax", "LogSoftMaxTiling", "LogSoftMaxTilingFunc", "SoftMaxFlashV2TilingFunc",
    "SoftMaxTiling", "SoftMaxTilingFunc",
]  # fmt: skip

Field = Annotated[int, "uint32"]
FLOAT_BYTES = 4
BASIC_ROWS, BASIC_COLUMNS = 8, 64  # a basic block is made of these
_BASIC_ELEMENTS = 2**14  # and has fewer elements than this


class SoftMaxTiling(TilingData):
    """An M x K source goes in `rangeM` pieces of `splitM` rows, and then one of `tailM`."""

    srcM: Field
    srcK: Field
    srcSize: Field
    outMaxM: Field
    outMaxK: Field
    outMaxSize: Field
    splitM: Field
    splitK: Field
    splitSize: Field
    reduceM: Field
    reduceK: Field
    reduceSize: Field
    rangeM: Field
    tailM: Field
    tailSplitSize: Field
    tailReduceSize: Field


class LogSoftMaxTiling(SoftMaxTiling):
    """The same fields, for LogSoftMax."""


def fill_tiling(tiling: SoftMaxTiling, m: int, k: int, block: int, rows: int, unit: int) -> None:
    """For pieces of at most `rows` rows. Unless one piece is all, they are a multiple of `unit`."""
    rows = rows - rows % unit if unit < rows < m else min(rows, m)
    tiling.rangeM, tiling.tailM = divmod(m, rows) if rows else (0, 0)
    tiling.srcM, tiling.srcK, tiling.srcSize = m, k, m * k
    tiling.outMaxM, tiling.outMaxK, tiling.outMaxSize = m, block, m * block
    tiling.splitM, tiling.splitK, tiling.splitSize = rows, k, rows * k
    tiling.reduceM, tiling.reduceK, tiling.reduceSize = rows, block, rows * block
    tiling.tailSplitSize, tiling.tailReduceSize = tiling.tailM * k, tiling.tailM * block


def is_basic(m: int, k: int) -> bool:
    return m % BASIC_ROWS == 0 and k % BASIC_COLUMNS == 0


def basic_rows(rows: int, m: int, k: int) -> int:
    """At most `rows`, and if the shape allows it so few that basic blocks divide it."""
    rows = min(rows, m)
    if rows <= BASIC_ROWS or not is_basic(m, k):
        return rows
    return _halved(max(r for r in range(BASIC_ROWS, rows + 1, BASIC_ROWS) if m % r == 0), k)


def _halved(rows: int, k: int) -> int:
    while rows * k >= _BASIC_ELEMENTS:
        rows //= 2
    return rows


def _matrix_of(shape: Shape) -> tuple[int, int]:
    *others, k = extents_of(shape)
    return math.prod(others), k


def _row_bytes(k: int, dataTypeSize: int) -> int:
    block = BLOCK_BYTES // as_type_size(dataTypeSize, "dataTypeSize")
    return FLOAT_BYTES * (block + k + BASIC_COLUMNS)


def flash_row_bytes(k: int, size: int, sum_size: int, is_basic_block: bool) -> int:
    block = BLOCK_BYTES // as_type_size(sum_size, "dataTypeSize2")
    widened = k + block * (not is_basic_block) if as_type_size(size, "dataTypeSize1") == 2 else 0
    return FLOAT_BYTES * (block + widened + BASIC_COLUMNS)


def _host_row_bytes(k: int, size: int, sum_size: int, is_basic_block: bool) -> int:
    """The host allows a second repeat for basic rows of 1024."""
    extra = FLOAT_BYTES * BASIC_COLUMNS * (is_basic_block and k == 1024)
    return flash_row_bytes(k, size, sum_size, is_basic_block) + extra


def GetSoftMaxMinTmpSize(srcShape: Shape, dataTypeSize: int, isReuseSource: bool = False) -> int:
    """The bytes for one row at a time. `dataTypeSize` is that of the sums and maxima."""
    return _row_bytes(_matrix_of(srcShape)[1], dataTypeSize)


def GetSoftMaxMaxTmpSize(srcShape: Shape, dataTypeSize: int, isReuseSource: bool = False) -> int:
    """The bytes for all rows at once."""
    m, k = _matrix_of(srcShape)
    return m * _row_bytes(k, dataTypeSize)


def SoftMaxTilingFunc(
    srcShape: Shape, dataTypeSize: int, localWorkSpaceSize: int, softmaxTiling: SoftMaxTiling
) -> None:
    """Fill the tiling of SoftMax or SimpleSoftMax, for a temporary buffer of so many bytes."""
    m, k = _matrix_of(srcShape)
    rows = as_int(localWorkSpaceSize, "localWorkSpaceSize") // _row_bytes(k, dataTypeSize)
    rows = basic_rows(rows - rows % BASIC_ROWS if BASIC_ROWS < rows < m else rows, m, k)
    fill_tiling(softmaxTiling, m, k, BLOCK_BYTES // dataTypeSize, rows, 1)


GetLogSoftMaxMinTmpSize, GetLogSoftMaxMaxTmpSize = GetSoftMaxMinTmpSize, GetSoftMaxMaxTmpSize
LogSoftMaxTilingFunc = SoftMaxTilingFunc


def GetSoftMaxFlashV2MinTmpSize(
    srcShape: Shape,
    dataTypeSize1: int,
    dataTypeSize2: int,
    isUpdate: bool,
    isBasicBlock: bool = False,
    isFlashOutputBrc: bool = False,
) -> int:
    """The least bytes for SoftmaxFlashV2. The sizes are the source's, and then the sums'."""
    m, k = _matrix_of(srcShape)
    is_basic_block = isBasicBlock and k % BASIC_COLUMNS == 0
    row_bytes = _host_row_bytes(k, dataTypeSize1, dataTypeSize2, is_basic_block)
    if isFlashOutputBrc:  # each piece's statistics fill a block
        return row_bytes * min(BLOCK_BYTES // dataTypeSize1, m)
    return row_bytes * (BASIC_ROWS if is_basic_block else 1)


def GetSoftMaxFlashV2MaxTmpSize(
    srcShape: Shape,
    dataTypeSize1: int,
    dataTypeSize2: int,
    isUpdate: bool,
    isBasicBlock: bool = False,
    isFlashOutputBrc: bool = False,
) -> int:
    """The most bytes that SoftmaxFlashV2 gains from."""
    m, k = _matrix_of(srcShape)
    is_basic_block = isBasicBlock and is_basic(m, k)
    rows = _halved(m, k) if is_basic_block else m
    return rows * _host_row_bytes(k, dataTypeSize1, dataTypeSize2, is_basic_block)


def SoftMaxFlashV2TilingFunc(
    srcShape: Shape,
    dataTypeSize1: int,
    dataTypeSize2: int,
    localWorkSpaceSize: int,
    softmaxFlashTiling: SoftMaxTiling,
    isUpdate: bool,
    isBasicBlock: bool = False,
    isFlashOutputBrc: bool = False,
) -> None:
    """Fill the tiling of SoftmaxFlashV2, for a temporary buffer of so many bytes."""
    m, k = _matrix_of(srcShape)
    is_basic_block = isBasicBlock and is_basic(m, k)
    row_bytes = _host_row_bytes(k, dataTypeSize1, dataTypeSize2, is_basic_block)
    rows = as_int(localWorkSpaceSize, "localWorkSpaceSize") // row_bytes
    rows = basic_rows(rows, m, k) if is_basic_block else rows
    unit = BLOCK_BYTES // dataTypeSize1 if isFlashOutputBrc else BASIC_ROWS
    fill_tiling(softmaxFlashTiling, m, k, BLOCK_BYTES // dataTypeSize2, rows, unit)


def IsBasicBlockInSoftMax(tiling: SoftMaxTiling, dataTypeSize: int = 2) -> bool:
    """Whether a kernel with this tiling may set `isBasicBlock`."""
    least = 256 // as_type_size(dataTypeSize, "dataTypeSize")
    return tiling.tailM == 0 and least <= tiling.srcK < 2048 and tiling.srcK % BASIC_COLUMNS == 0
