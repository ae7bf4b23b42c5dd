"""`MatmulCallBackFunc`: a kernel's own code for filling L1 and for emptying L0C."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascend_jit.ascendc.cube.fixpipe import quant_mode_of
from ascend_jit.ascendc.cube.params import QuantMode_t
from ascend_jit.ascendc.tensor import LocalTensor
from ascend_jit.base.calls import Int32, UInt16, UInt32, UInt64
from ascend_jit.base.dtypes import DType, accumulator_of, int8
from ascend_jit.base.enums import L0C, L1, CubeFormat, TPosition
from ascend_jit.base.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, ceil_div, round_up
from ascend_jit.base.layouts import Matrix
from ascend_jit.base.regions import Region
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import NO_JUNK
from ascend_jit.machine.memory import GmAddress, Pointer, host_pointer, pointer_to
from ascend_jit.machine.moves import CUBE, read
from ascend_jit.machine.recording import Note, Topic
from ascend_jit.matmul_api.instance import Instance
from ascend_jit.matmul_api.operand_types import ONE_ROW, MatmulType
from ascend_jit.matmul_api.shares import rows_in_l1, rows_of_blocks
from ascend_jit.matmul_api.walk import Walk

Callback = Callable[..., Any]


@dataclass(frozen=True)
class MatmulCallBackFunc:
    """Functions that replace Matmul's own copies. None keeps the usual one.

    `DataCopyOut(gm, co1Local, params, tilingPtr, dataPtr)` writes one tile out of L0C. `gm` is
    the tile's own place in C, and `enAtomic` is in force.
    `CopyA1(aMatrix, gm, row, col, useM, useK, tilingPtr, dataPtr)` puts the block that starts at
    base block (row, col) along M and K into L1, as NZ. `CopyB1` does the same along K and N. A
    transposed operand is asked for in the same terms, and goes into L1 the way that it is stored.
    """

    DataCopyOut: Callback | None = None
    CopyA1: Callback | None = None
    CopyB1: Callback | None = None


@dataclass(slots=True)
class DataCopyOutParams:
    """What `DataCopyOut` is told of its tile: the fields that Matmul would give to Fixpipe."""

    quantMode: QuantMode_t  # NoQuant unless there is a scale, even for a cast
    cBurstNum: UInt16  # column blocks of 16
    burstLen: UInt16  # one of them, in 32 bytes
    srcStride: UInt16  # always 0
    dstStride: UInt32  # C's pitch: elements for ND; for NZ, 32 bytes between column blocks' starts
    oriNSize: UInt16  # the tile's width; 0 for NZ
    enUnitFlag: bool
    quantScalar: UInt64
    cbufWorkspaceAddr: UInt64
    curM: Int32  # the tile's row and column, in base blocks
    curN: Int32


class KernelCopies:
    """A `MatmulCallBackFunc`, as the library calls it."""

    def __init__(self, functions: MatmulCallBackFunc) -> None:
        self._functions, self.DataCopyOut = functions, functions.DataCopyOut
        self.fetches = functions.CopyA1 is not None, functions.CopyB1 is not None

    def check(self, a: MatmulType, b: MatmulType, c: MatmulType) -> None:
        for (name, function), kind in zip(vars(self._functions).items(), (c, a, b), strict=True):
            if function is None:
                continue
            if not callable(function):
                raise InputError("bad-argument", f"{name} is {shorten(function)}; pass a function.")
            is_plain = kind.format not in ONE_ROW and not (kind.layout or kind.isSparse)
            if kind.position is not TPosition.GM or not is_plain:
                raise unsupported(f"The {name} callback for anything but one dense matrix in GM")

    def fetch(self, mm: Instance, matrix: Matrix, pointer: Pointer) -> Pointer:
        """The share that a callback's blocks add up to. Each is asked for once."""
        name, dtype, _, _, rows, columns, _ = matrix
        callback, t = getattr(self._functions, f"Copy{name}1"), mm.spec.tiling
        bases = dict(zip("MNK", mm.spec.base, strict=True))
        steps = {"M": t.stepM, "N": t.stepN, "K": t.stepKa if name == "A" else t.stepKb}
        is_transposed = (rows.name == "K") == (name == "A")
        height, width = (
            bases[axis.name] * (steps[axis.name] if mm.spec.config.is_mdl else 1)
            for axis in (rows, columns)
        )
        whole = np.zeros((rows.extent, dtype.bytes_in(columns.extent)), np.uint8)
        size = rows_in_l1(height, rows.name, dtype) * ceil_div(width, dtype.c0) * BLOCK_BYTES
        for top in range(0, rows.extent, height):
            for left in range(0, columns.extent, width):
                h, w = min(height, rows.extent - top), min(width, columns.extent - left)
                block = mm.core.spare_buffer(f"Copy{name}1's block", L1, size)
                tensor = LocalTensor.at(pointer_to(block, int8, 0, size))
                place = top // bases[rows.name], left // bases[columns.name]
                asked = (*place[::-1], w, h) if is_transposed else (*place, h, w)
                with _standing_in(mm.core):
                    callback(tensor, _address_of(pointer), *asked, *_user_data(mm))
                pitch = rows_in_l1(h, rows.name, dtype) * BLOCK_BYTES
                region = Region.of(0, ceil_div(w, dtype.c0), pitch, h * BLOCK_BYTES)
                call = f"The cube, after Copy{name}1,"
                blocks = read(
                    mm.core, pointer_to(block, dtype), region, call, CUBE._replace(junk=NO_JUNK)
                )
                start, count = dtype.bytes_in(left), dtype.bytes_in(w)
                whole[top : top + h, start : start + count] = rows_of_blocks(blocks, h)[:, :count]
        return host_pointer("L1", whole, dtype)

    def write(
        self, mm: Instance, walk: Walk, step: int, c: Pointer, atomic: int, is_packed: bool
    ) -> None:
        """Leave one tile's bare sums in L0C, and let the callback take them from there."""
        if walk.plan.skips(step):
            return
        scales, is_per_column = mm.settings.quant or (None, False)
        if is_per_column:
            raise unsupported("The DataCopyOut callback with SetQuantVector", "Use SetQuantScalar.")
        (base_m, base_n, _), (top, left, height, width) = mm.spec.base, walk.plan.tile(step)
        sums, size = accumulator_of(mm.spec.a.dtype), 4 * base_m * base_n
        co1 = mm.core.spare_buffer("DataCopyOut's tile", L0C, size)
        walk.write_sums(pointer_to(co1, sums), step)
        offset, pitch = _place_of(mm, (top, left, height, width), is_packed)
        params = DataCopyOutParams(
            quantMode=quant_mode_of(sums, c.dtype) if scales else QuantMode_t.NoQuant,
            cBurstNum=ceil_div(width, FRACTAL),
            burstLen=height * FRACTAL * sums.size // BLOCK_BYTES,
            srcStride=0,
            dstStride=pitch,
            oriNSize=0 if mm.spec.c.format is CubeFormat.NZ else width,
            enUnitFlag=mm.spec.config.enUnitFlag,
            quantScalar=int(scales.buffer.array[0]) if scales else 0,
            cbufWorkspaceAddr=0,
            curM=top // base_m,
            curN=left // base_n,
        )
        assert self.DataCopyOut is not None
        tensor = LocalTensor.at(pointer_to(co1, int8, 0, size))
        with _standing_in(mm.core, atomic, c.dtype):
            self.DataCopyOut(_address_of(c.advanced(offset)), tensor, params, *_user_data(mm))


def _user_data(mm: Instance) -> tuple[Any, Any]:
    return mm.settings.tiling_pointer, mm.settings.data_pointer


def _place_of(mm: Instance, tile: tuple[int, int, int, int], is_packed: bool) -> tuple[int, int]:
    """A tile's offset in C, in elements, and its `dstStride`. NZ counts as 16 wide for any type."""
    (top, left, height, width), kind, org = tile, mm.spec.c, mm.settings.org
    if kind.format is CubeFormat.NZ:
        rows = round_up(height, FRACTAL) if is_packed else org.m
        offset, pitch = left * rows + top * FRACTAL, rows * FRACTAL * kind.dtype.size // BLOCK_BYTES
    else:
        unit = kind.dtype.c0 if kind.format is CubeFormat.ND_ALIGN else 1
        pitch = width if is_packed else round_up(org.c_width, unit)
        offset = top * pitch + left
    return 0 if is_packed else offset, pitch


@contextmanager
def _standing_in(core: Core, atomic: int = 0, dtype: DType | None = None) -> Iterator[None]:
    """On a chip the cube core runs a callback, even for a vector core's Matmul."""
    own_mode = core.atomic, core.atomic_dtype
    is_other_mode = atomic or not core.is_cube
    if is_other_mode:
        core.atomic, core.atomic_dtype = atomic, dtype
    core.is_standing_in = True
    if core.recording:
        core.recording.note(core, Note(Topic.CALLBACK), 1)
    try:
        yield
    finally:
        core.is_standing_in = False
        if core.recording:
            core.recording.note(core, Note(Topic.CALLBACK), 0)
        if is_other_mode:
            core.atomic, core.atomic_dtype = own_mode


def _address_of(pointer: Pointer) -> GmAddress:
    if not pointer.buffer.is_global:
        raise KernelError("bad-tensor", "With a DataCopyOut callback, C's tensor must be in GM.")
    return GmAddress(pointer.buffer, pointer.address - pointer.buffer.start)
