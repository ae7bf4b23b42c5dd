"""The rules of the copies between ND and NZ, beyond their fields' ranges."""

import functools
import math

import numpy as np

from ascend_jit.ascendc.copies.params import Default, Nd2NzParams
from ascend_jit.ascendc.system import doubt
from ascend_jit.base.dtypes import DType, float32
from ascend_jit.base.enums import GM, L1, UB
from ascend_jit.base.integers import BLOCK_BYTES, ceil_div
from ascend_jit.base.regions import Region
from ascend_jit.chips import DEFAULT_CHIP
from ascend_jit.machine.cores import Core

_ROWS_AT_ONCE = 255  # that the vendor's code for UB takes


def is_plain(dtype: DType, params: Nd2NzParams) -> bool:
    """Whether a copy from GM to L1 breaks no rule."""
    return not (_left_out(params) or _fault(dtype, params) or overlap(dtype, params))


def check_to_nz(
    core: Core, call: str, path: tuple[str, str], dtype: DType, params: Nd2NzParams
) -> None:
    if path == (UB, UB):
        core.launch.forbid(
            "not-on-a2",
            f"From UB, {call} takes Nd2NzParams only into L1. Within UB, copy each column of "
            "blocks with DataCopyParams.",
        )
    if path == (UB, L1) and (params.ndNum != 1 or not (params.nValue and params.dValue)):
        core.launch.forbid(
            "not-on-a2",
            f"From UB, {call} takes one matrix that is not empty, and this is {params.ndNum} of "
            f"{params.nValue} x {params.dValue}. Call it once for each.",
        )
    if not (params.ndNum and params.nValue and params.dValue):
        return
    if fault := _left_out(params) or _fault(dtype, params):
        core.launch.forbid("not-on-a2", fault)
    if strides := overlap(dtype, params):
        core.launch.warn_once(
            "rows-overlap",
            f"With {strides}, {call} puts blocks of its {params.nValue} rows in the same place, "
            "and a chip may keep either. dstNzC0Stride is usually nValue, rounded up to 16.",
            topic=call,
        )
    if path == (GM, UB) and (feature := _unlike_its_page(dtype, params)):
        doubt(
            core,
            f"With {feature}, the vendor's code for ND to NZ in UB does not do what its page says. "
            "This follows the page. Copy each column of blocks with DataCopyPad instead.",
        )
    staged = params.nValue * params.dValue // (BLOCK_BYTES // dtype.size) * BLOCK_BYTES
    needed = ((params.nValue - 1) * params.srcDValue + params.dValue) * dtype.size
    if path == (UB, L1) and needed > staged:
        doubt(
            core,
            f"The rows end {needed} bytes into src, and the vendor's code sends only the first "
            f"{staged} on to L1. Make srcDValue equal dValue, and the matrix whole blocks.",
        )


def _left_out(params: Nd2NzParams) -> str:
    if type(params.ndNum) is Default:
        return "Nd2NzParams.ndNum is left out. On a chip it is then 0, and nothing moves. Give 1."
    if type(params.dstNzNStride) is Default:
        return "Nd2NzParams.dstNzNStride is left out. On a chip it is then 0, an error. Give 1."
    return ""


def _fault(dtype: DType, params: Nd2NzParams) -> str:
    if dtype.bits > 32:
        return f"An A2 copies no {dtype} from ND to NZ. Reinterpret both tensors as uint32."
    if params.ndNum > 1 and params.dstNzMatrixStride * dtype.size % BLOCK_BYTES:
        return (
            f"dstNzMatrixStride is {params.dstNzMatrixStride} elements, and each matrix must start "
            f"on a multiple of {BLOCK_BYTES} bytes. Round it up."
        )
    return ""


def overlap(dtype: DType, params: Nd2NzParams) -> str:
    """The strides that put two blocks in one place, if any do."""
    rows, down, across = int(params.nValue), int(params.dstNzNStride), int(params.dstNzC0Stride)
    blocks = ceil_div(int(params.dValue) * dtype.size, BLOCK_BYTES)
    if math.lcm(down, across) < min(rows * down, blocks * across):
        return f"a dstNzC0Stride of {across} and a dstNzNStride of {down}"
    step = int(params.dstNzMatrixStride) * dtype.size // BLOCK_BYTES
    if params.ndNum > 1 and _collide((int(params.ndNum), step), (rows, down), (blocks, across)):
        return f"a dstNzMatrixStride of {params.dstNzMatrixStride} elements"
    return ""


@functools.lru_cache(256)
def _collide(*axes: tuple[int, int]) -> bool:
    """Each axis is a count and a stride. More blocks than L1 has are out of bounds anyway."""
    if math.prod(count for count, _ in axes) * BLOCK_BYTES > DEFAULT_CHIP.l1_capacity:
        return True
    places = functools.reduce(np.add.outer, (np.arange(count) * step for count, step in axes))
    return np.unique(places).size < places.size


@functools.lru_cache(256)
def overlap_in_nd(count: int, step: int, rows: int, pitch: int, columns: int) -> str:
    """For a copy to ND, the stride that puts two elements in one place, if one does."""
    if rows > 1 and pitch < columns:
        return f"a dstDStride of {pitch}"
    matrix = Region.of(0, rows, pitch, columns)
    if any(matrix.first_shared(matrix.moved(step * n)) is not None for n in range(1, count)):
        return f"a dstNdMatrixStride of {step}"
    return ""


def _unlike_its_page(dtype: DType, params: Nd2NzParams) -> str:
    """An A2 has no such instruction for UB. The vendor makes it of DataCopyPad."""
    if params.ndNum > 1 or params.srcNdMatrixStride or params.dstNzMatrixStride:
        return "several matrices, or a stride between them"
    if dtype is float32:
        return "float32, whose blocks it makes 16 elements wide"
    if params.dstNzNStride != 1:
        return "a dstNzNStride other than 1"
    if params.nValue > _ROWS_AT_ONCE and params.srcDValue != params.dValue:
        return f"over {_ROWS_AT_ONCE} rows that have gaps"
    return "rows that end inside a block" if params.dValue * dtype.size % BLOCK_BYTES else ""
