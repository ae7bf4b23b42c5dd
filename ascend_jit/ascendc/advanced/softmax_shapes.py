"""The shape of a softmax: its structs, its tiling inside a kernel, and the rules between them."""

from dataclasses import dataclass
from enum import IntEnum
from math import prod
from typing import Any, NamedTuple

from ascend_jit.ascendc.advanced.issuing import Room, bad_shape, counts_in
from ascend_jit.ascendc.system import doubt
from ascend_jit.ascendc.tensor import LocalTensor
from ascend_jit.base.calls import UInt32, by_hand, declared
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import DType
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, as_int
from ascend_jit.host.softmax_tiling import (
    BASIC_COLUMNS,
    BASIC_ROWS,
    FLOAT_BYTES,
    GetSoftMaxMaxTmpSize,
    SoftMaxTiling,
    basic_rows,
    fill_tiling,
    flash_row_bytes,
    is_basic,
)
from ascend_jit.machine.cores import current_core


class SoftmaxMode(IntEnum):
    """Whether each row's sum and maximum fill a block of 32 bytes, or are single elements."""

    SOFTMAX_NORMAL = 0
    SOFTMAX_OUTPUT_WITHOUT_BRC = 1


@dataclass
class SoftmaxConfig:
    """What a softmax knows at compile time."""

    isCheckTiling: bool = True  # whether a tiling for another shape is replaced
    oriSrcM: UInt32 = 0  # rows, if they and the columns are constants
    oriSrcK: UInt32 = 0  # columns, likewise
    mode: SoftmaxMode = SoftmaxMode.SOFTMAX_NORMAL  # only SoftmaxFlashV2 heeds it
    arities = 1, 3


@dataclass
class SoftMaxShapeInfo:
    """A softmax's source. With zeros, the shape is the tensor's own ShapeInfo."""

    srcM: UInt32 = 0  # rows, with padding
    srcK: UInt32 = 0  # elements of a row, with padding to 32 bytes
    oriSrcM: UInt32 = 0  # rows that count
    oriSrcK: UInt32 = 0  # elements of a row that count
    arities = (2,)


SOFTMAX_DEFAULT_CFG = SoftmaxConfig()


class Matrix(NamedTuple):
    """All that a softmax's operation depends on."""

    dtype: DType
    sum_dtype: DType
    m: int
    k: int
    valid: int  # the columns that the sums and maxima cover
    is_nz: bool
    copies: int  # of each row's sum or maximum, in elements; 0 for a block of them


@by_hand
@declared
def SoftMaxFlashV2TilingFunc(
    shapeInfo: SoftMaxShapeInfo,
    dataTypeSize1: UInt32,
    dataTypeSize2: UInt32,
    localWorkSpaceSize: UInt32,
    isUpdate: bool = False,
    isBasicBlock: bool = False,
    isDataFormatNZ: bool = False,
    isFlashOutputBrc: bool = False,
) -> SoftMaxTiling:
    """SoftmaxFlashV2's tiling, made in a kernel. The sizes are bytes: of an element of the source,
    of one of the sums, and of the temporary buffer. In C++ it is `constexpr`.
    """
    m, k, _, _ = counts_in(SoftMaxShapeInfo, shapeInfo, "SoftMaxFlashV2TilingFunc")
    is_basic_block = isBasicBlock and is_basic(m, k) and not isDataFormatNZ
    row_bytes = flash_row_bytes(k, dataTypeSize1, dataTypeSize2, is_basic_block)
    if isDataFormatNZ:
        row_bytes = FLOAT_BYTES * (3 * FRACTAL + k)
    rows, tiling = as_int(localWorkSpaceSize, "localWorkSpaceSize") // row_bytes, SoftMaxTiling()
    rows = basic_rows(rows, m, k) if is_basic_block else rows
    unit = BLOCK_BYTES // dataTypeSize1 if isFlashOutputBrc else BASIC_ROWS
    fill_tiling(tiling, m, k, BLOCK_BYTES // dataTypeSize2, rows, unit)
    return tiling


def matrix_of(
    call: str,
    source: LocalTensor,
    sum_dtype: DType,
    shape_info: Any,
    is_basic_block: bool,
    is_nz: bool,
    config: SoftmaxConfig,
) -> Matrix:
    m, k, rows, valid = counts_in(SoftMaxShapeInfo, shape_info or (), call)
    if not (m and k):
        info = source.GetShapeInfo()
        shape, original = info.shape, info.originalShape
        if not shape:
            rule = "Pass softmaxShapeInfo, or call SetShapeInfo on the source."
            raise bad_shape(call, f"no shape: srcM is {m} and srcK is {k}", rule)
        m, k, rows, valid = prod(shape[:-1]), shape[-1], prod(original[:-1]), original[-1]
    is_constant = config.oriSrcM and config.oriSrcK and not is_nz
    if is_constant and (config.oriSrcM, config.oriSrcK) != (rows, valid):
        fail(
            "tiling-mismatch",
            f"{call}'s config fixes the shape at {config.oriSrcM} x {config.oriSrcK}, and the call "
            f"has {rows} x {valid}. Use the default config for other shapes.",
        )
    given, unit = f"a shape of {rows} x {valid} in {m} x {k}", FRACTAL if is_nz else source.dtype.c0
    if k % unit:
        raise bad_shape(call, given, f"Pad srcK to a multiple of {unit}.")
    if not (0 < rows <= m and 0 < valid <= k):
        raise bad_shape(call, given, "oriSrcM must be 1 to srcM, and oriSrcK 1 to srcK.")
    if is_nz and m * k > current_core().launch.chip.ub_capacity:  # a plan has steps for each strip
        raise bad_shape(call, given, "UB cannot hold that. Check softmaxShapeInfo.")
    if is_basic_block and not (is_nz or is_constant):
        _check_basic_block(call, given, m, k, source.dtype)
    return Matrix(source.dtype, sum_dtype, m, k, valid, bool(is_nz), 0)


def _check_basic_block(call: str, given: str, m: int, k: int, dtype: DType) -> None:
    least = 256 // dtype.size
    rule = (
        f"isBasicBlock needs srcM in multiples of {BASIC_ROWS}, and srcK in multiples of "
        f"{BASIC_COLUMNS} from {least} to 1984. Turn it off for this shape."
    )
    if k % BASIC_COLUMNS:
        raise bad_shape(call, given, rule)
    if m % BASIC_ROWS or not least <= k < 2048:
        doubt(current_core(), f"{call} got {given}. {rule}")


def has_single_sums(call: str, config: SoftmaxConfig, is_nz: bool) -> bool:
    is_single = as_enum(SoftmaxMode, config.mode, "mode") is not SoftmaxMode.SOFTMAX_NORMAL
    if is_single and is_nz:
        raise KernelError(
            "bad-config", f"{call} has no SOFTMAX_OUTPUT_WITHOUT_BRC in NZ. Use SOFTMAX_NORMAL."
        )
    return is_single


def room_for(call: str, matrix: Matrix, tiling: Any, trusts_tiling: bool = False) -> Room:
    """A chip follows a tiling of the same shape. For another it makes its own, unless it trusts."""
    if not isinstance(tiling, SoftMaxTiling):
        raise InputError("bad-argument", f"{call} needs a SoftMaxTiling, not {shorten(tiling)}.")
    if matrix.is_nz:
        return Room(FLOAT_BYTES * (FRACTAL + matrix.k))
    row_bytes = flash_row_bytes(matrix.k, matrix.dtype.size, matrix.sum_dtype.size, True)
    most = GetSoftMaxMaxTmpSize([matrix.m, matrix.k], 2)  # halves have the larger statistics
    if (tiling.srcM, tiling.srcK) != (matrix.m, matrix.k):
        if trusts_tiling:
            fail(
                "tiling-mismatch",
                f"{call} got a tiling for {tiling.srcM} x {tiling.srcK} and a shape of {matrix.m} "
                f"x {matrix.k}, and this form or config does not check it. Make the tiling for "
                "this shape, with SoftMaxFlashV2TilingFunc.",
            )
        return Room(row_bytes, row_bytes, most=most)
    if not tiling.splitM:
        raise KernelError(
            "illegal-tiling",
            f"{call} got a tiling whose splitM is 0, so a chip computes no row. Give the tiling "
            "function at least the size that Get...MinTmpSize returns.",
        )
    widened = FLOAT_BYTES * matrix.k * (matrix.dtype.size == 2)
    return Room(tiling.splitM * row_bytes, max(tiling.splitM * widened, row_bytes), most=most)
