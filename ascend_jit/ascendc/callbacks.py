"""`MatmulCallBackFunc`: a kernel's own code for filling L1 and for emptying L0C."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascend_jit.ascendc import access, addressing
from ascend_jit.ascendc.access import Read
from ascend_jit.ascendc.addressing import Matrix
from ascend_jit.ascendc.edges import Axis
from ascend_jit.ascendc.fixpipe import QuantMode_t, quant_mode_of
from ascend_jit.ascendc.pointer import Pointer, private_pointer
from ascend_jit.ascendc.settings import Quant, Tiling
from ascend_jit.ascendc.tensor import L0C, L1, LocalTensor
from ascend_jit.ascendc.walk import Walk
from ascend_jit.base.dtypes import DType, accumulator_of, int8
from ascend_jit.base.enums import CubeFormat, TPosition
from ascend_jit.base.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, ceil_div, round_up
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.memory import GmAddress, OnChipBuffer
from ascend_jit.machine.regions import Region
from ascend_jit.matmul_api.operand_types import ONE_ROW, MatmulType

Callback = Callable[..., Any]


@dataclass(frozen=True)
class MatmulCallBackFunc:
    """Functions that replace Matmul's own copies. None keeps the usual one.

    `DataCopyOut(gm, co1Local, params, tilingPtr, dataPtr)` writes one tile out of L0C.
    `CopyA1(aMatrix, gm, row, col, height, width, tilingPtr, dataPtr)` puts the block that starts
    at base block (row, col) of the stored A into L1, as NZ. `CopyB1` does the same for B.
    """

    DataCopyOut: Callback | None = None
    CopyA1: Callback | None = None
    CopyB1: Callback | None = None

    def _check(self, a: MatmulType, b: MatmulType, c: MatmulType) -> None:
        for (name, function), kind in zip(vars(self).items(), (c, a, b), strict=True):
            if function is None:
                continue
            if not callable(function):
                raise InputError("bad-argument", f"{name} is {shorten(function)}; pass a function.")
            is_plain = kind.format not in ONE_ROW and not (kind.layout or kind.isSparse)
            if kind.position is not TPosition.GM or not is_plain:
                raise unsupported(f"The {name} callback for anything but one dense matrix in GM")


@dataclass(slots=True)
class DataCopyOutParams:
    """What `DataCopyOut` is told of its tile: the fields that Matmul would give to Fixpipe."""

    quantMode: QuantMode_t
    cBurstNum: int  # column blocks of 16
    burstLen: int  # one of them, in 32 bytes
    srcStride: int  # the gap between two in L0C, in 32 bytes
    dstStride: int  # C's pitch: elements for ND, and the gap in 32 bytes for NZ
    oriNSize: int  # the tile's width
    enUnitFlag: bool
    quantScalar: int
    cbufWorkspaceAddr: int
    curM: int  # the tile's row and column, in base blocks
    curN: int


def fetch_by_callback(
    callback: Callback, matrix: Matrix, tiling: Tiling, is_mdl: bool, user_data: list[Any]
) -> Matrix:
    """The share that a callback's blocks add up to. Each is asked for once."""
    rows, columns, dtype = matrix.rows, matrix.columns, matrix.pointer.dtype
    bases = dict(zip("MNK", tiling.base, strict=True))
    steps = tiling.steps["AB".index(matrix.name)] if is_mdl else (1, 1)
    height, width = (bases[axis.name] * steps[axis.name == "K"] for axis in (rows, columns))
    whole = np.zeros((rows.extent, dtype.bytes_in(columns.extent)), np.uint8)
    call, gm = f"The cube, after Copy{matrix.name}1,", _address_of(matrix.pointer)
    for top in range(0, rows.extent, height):
        for left in range(0, columns.extent, width):
            h, w = min(height, rows.extent - top), min(width, columns.extent - left)
            size = addressing.rows_in_l1(height, rows.name, dtype) * ceil_div(width, dtype.c0)
            block = _tensor_in(L1, f"Copy{matrix.name}1's block", size * BLOCK_BYTES)
            place = top // bases[rows.name], left // bases[columns.name]
            callback(block[0], gm, *place, h, w, *user_data)
            part = _read_block(block._target(call), h, w, rows.name, dtype, call)
            start = dtype.bytes_in(left)
            whole[top : top + h, start : start + part.shape[1]] = part
    pitch = round_up(columns.extent, 2 if dtype.bits < 8 else 1)
    axes = (
        Axis(rows.name, rows.extent, rows.extent, 0),
        Axis(columns.name, columns.extent, pitch, 0),
    )
    return Matrix(matrix.name, private_pointer("L1", whole, dtype), CubeFormat.ND, *axes)


def write_by_callback(
    callback: Callback,
    walk: Walk,
    step: int,
    c: Matrix,
    a_dtype: DType,
    quant: Quant | None,
    has_unit_flag: bool,
    user_data: list[Any],
) -> None:
    """Leave one tile's bare sums in L0C, and let a callback take them from there."""
    if walk.skips(step):
        return
    if quant is not None and quant.is_per_column:
        raise unsupported("The DataCopyOut callback with SetQuantVector", "Use SetQuantScalar.")
    p, (top, left, height, width) = walk.product, walk.tile(step)
    co1 = _tensor_in(L0C, "DataCopyOut's tile", 4 * p.base_m * p.base_n)
    walk.write_sums(co1.ReinterpretCast(accumulator_of(a_dtype))._target("Iterate"), step)
    size, pitch = c.pointer.dtype.size, c.columns.whole
    burst = height * FRACTAL * 4 // BLOCK_BYTES
    if c.format is CubeFormat.NZ:
        pitch = (c.rows.whole - height) * FRACTAL * size // BLOCK_BYTES
    elif c.format is CubeFormat.ND_ALIGN:
        pitch = round_up(pitch, c.pointer.dtype.c0)
    params = DataCopyOutParams(
        quantMode=quant_mode_of(accumulator_of(a_dtype), c.pointer.dtype),
        cBurstNum=ceil_div(width, FRACTAL),
        burstLen=burst,
        srcStride=2 * round_up(height, FRACTAL) - burst,
        dstStride=pitch,
        oriNSize=width,
        enUnitFlag=has_unit_flag,
        quantScalar=int(quant.pointer.buffer.array[0]) if quant else 0,
        cbufWorkspaceAddr=0,
        curM=top // p.base_m,
        curN=left // p.base_n,
    )
    callback(_address_of(c.pointer), co1, params, *user_data)


def _address_of(pointer: Pointer) -> GmAddress:
    if not pointer.buffer.is_global:
        raise KernelError("bad-tensor", "With a DataCopyOut callback, C's tensor must be in GM.")
    return GmAddress(pointer.buffer, pointer.address - pointer.buffer.start)


def _tensor_in(space: str, name: str, byte_count: int) -> LocalTensor:
    buffer = OnChipBuffer(name, space, byte_count)
    return LocalTensor._at(Pointer(buffer, int8, buffer.start, byte_count, buffer.start))


def _read_block(block: Pointer, h: int, w: int, row_axis: str, dtype: DType, call: str) -> Any:
    core, pitch = current_core(), addressing.rows_in_l1(h, row_axis, dtype) * BLOCK_BYTES
    region = Region.of(block.address, ceil_div(w, dtype.c0), pitch, h * BLOCK_BYTES)
    access.note_cube_read(core.launch, core, Read(block._replace(dtype=dtype), region), call)
    return addressing.rows_of_blocks(block.buffer.bytes_of(region), h)[:, : dtype.bytes_in(w)]
