"""From tensors, pitches and a share's shape to the bytes that a product touches.

Every address that the engine gets is worked out and checked here.
"""

from typing import NamedTuple

import numpy as np

from ascend_jit.ascendc import edges
from ascend_jit.ascendc.access import Read
from ascend_jit.ascendc.edges import Axis, Lines
from ascend_jit.ascendc.pointer import Pointer
from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType, int4
from ascend_jit.base.enums import CubeFormat
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, ceil_div, round_up
from ascend_jit.base.packing import unpack_int4
from ascend_jit.engine.job import TYPE_CODES, Sink, Source
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.memory import WRITTEN, OnChipBuffer
from ascend_jit.machine.regions import Region

_MAX_PITCH = 65535  # the copy instruction's pitch has 16 bits
_FIX = (
    "Check this core's offset, that SetTail trims its share at the matrix's edge, and the "
    "tiling's M, N and K against the array's size."
)


class Matrix(NamedTuple):
    """A core's share of A, B or C, as stored."""

    name: str
    pointer: Pointer
    format: CubeFormat
    rows: Axis
    columns: Axis
    c0: int = FRACTAL  # the width of an NZ result's fractals

    def describe(self) -> str:
        return f"{self.name}'s {self.rows.extent} x {self.columns.extent} {self.format.name} share"


def read_input(launch: Launch, matrix: Matrix, allows_long_rows: bool) -> tuple[Source, Read]:
    name, pointer, layout, rows, columns, _ = matrix
    address, dtype = pointer.address, pointer.dtype
    k_is_inner = columns.name == "K"
    if layout is CubeFormat.NZ:
        block_stride = round_up(rows.whole, FRACTAL) * BLOCK_BYTES
        _require_whole_fractals(matrix, dtype.c0, block_stride)
        source = Source(address, BLOCK_BYTES, block_stride, k_is_inner, pointer.buffer.end)
        blocks, block_rows = ceil_div(columns.extent, dtype.c0), round_up(rows.extent, FRACTAL)
        region = Region.of(address, blocks, block_stride, block_rows * BLOCK_BYTES)
        fix = f"An NZ buffer must hold whole padded fractals. {_FIX}"
        real = Region.of(address, blocks, block_stride, rows.extent * BLOCK_BYTES)
        lines = Lines(rows, columns, block_stride, 8 * BLOCK_BYTES, dtype.c0)
        edges.check_share(launch, name, pointer, lines, real)
        pointer.check(launch, region, matrix.describe(), fix)
        _check_k_padding(launch, matrix, region)
        return source, Read(pointer, real)
    if columns.whole > _MAX_PITCH and not allows_long_rows:
        raise KernelError(
            "pitch-too-long",
            f"{name}'s rows are {columns.whole} elements apart, and a chip wraps a pitch above "
            f"{_MAX_PITCH}. Make the Matmul with GetNormalConfig(intrinsicsLimit=True).",
        )
    if columns.extent > columns.whole and rows.extent > 1:
        launch.warn_once(
            "rows-overlap",
            f"{matrix.describe()} is wider than its pitch of {columns.whole}, so each row runs "
            "into the next. Trim it with SetTail, or call SetOrgShape.",
        )
    if dtype is int4:
        _check_nibbles(launch, matrix)
    pitch, nibble = dtype.bytes_in(columns.whole), pointer.nibble
    region = Region.of(address, rows.extent, pitch, dtype.bytes_in(nibble + columns.extent))
    edges.check_share(launch, name, pointer, Lines(columns, rows, pitch, dtype.bits, 1), region)
    if not pointer.is_plainly_inside(region):
        pointer.check(launch, region, f"{matrix.describe()} at pitch {columns.whole}", _FIX)
    source = Source(address, pitch, BLOCK_BYTES, k_is_inner, pointer.buffer.end, nibble)
    return source, Read(pointer, region)


def rows_in_l1(rows: int, axis: str, dtype: DType) -> int:
    """The height of a block in L1. Integers that run along K are padded to squares."""
    return round_up(rows, dtype.c0 if axis == "K" and dtype.is_integer else FRACTAL)


def rows_of_blocks(blocks: Array, rows: int) -> Array:
    """Plain rows, from an array with a line for each of NZ's column blocks."""
    return blocks.reshape(len(blocks), rows, -1).transpose(1, 0, 2).reshape(rows, -1)


def _check_nibbles(launch: Launch, matrix: Matrix) -> None:
    if matrix.columns.whole % 2:
        raise KernelError(
            "bad-shape",
            f"{matrix.name} is int4 with rows of {matrix.columns.whole}, and a chip needs an even "
            f"length. Pad {matrix.columns.name}.",
        )
    if matrix.pointer.nibble:
        launch.warn_once(
            "int4-mid-byte",
            f"{matrix.describe()} starts at an odd int4 offset. It is read from there, but a chip "
            f"addresses whole bytes. Make singleCore{matrix.columns.name} even.",
        )


def read_bias(launch: Launch, bias: Pointer, width: int, rows: int = 1) -> Read:
    region = Region.contiguous(bias.address, rows * width * bias.dtype.size)
    fix = "Check the bias offset, and that SetTail trims N at the matrix's edge."
    if rows > 1:
        fix = "Give each product a row, or share one with isBiasBatch=False."
    bias.check(launch, region, f"The bias of {rows} x {width}", fix)
    return Read(bias, region)


def place_share(launch: Launch, c: Matrix, atomic: int) -> Sink:
    """Where C's elements go when each tile lands at its place in the matrix."""
    rows, columns, dtype = c.rows, c.columns, c.pointer.dtype
    if c.format is CubeFormat.NZ:
        # Only with channel split does the chip round M up here.
        block_rows = round_up(rows.whole, FRACTAL) if c.c0 < FRACTAL else rows.whole
        sink = _sink(c, block_rows, atomic)
        _require_whole_fractals(c, c.c0, sink.block_stride)
        if block_rows % FRACTAL and columns.whole > c.c0:
            launch.warn_once(
                "nz-result-unaligned",
                f"C is NZ and M = {rows.whole} is no multiple of 16, so a chip leaves out the "
                f"usual padding rows. Pad M to {round_up(rows.whole, FRACTAL)}.",
            )
        runs, run = columns.extent > c.c0, rows
        lines = Lines(rows, columns, sink.block_stride, 8 * sink.row_stride, c.c0)
    else:
        pitch = round_up(columns.whole, dtype.c0 if c.format is CubeFormat.ND_ALIGN else 1)
        sink = _sink(c, pitch, atomic)
        if sink.pad_to > 1 and columns.stride % sink.pad_to:
            raise KernelError(
                "padding-overlaps",
                f"C is ND_ALIGN and singleCoreN is {columns.stride}, so this core's padding "
                f"overwrites the next core's columns. Make it a multiple of {sink.pad_to}.",
            )
        runs, run = rows.extent > 1, columns._replace(whole=pitch)
        lines = Lines(columns, rows, sink.row_stride, dtype.bits, 1)
    if runs and run.extent > run.whole:
        raise KernelError(
            "out-of-bounds",
            f"{c.describe()} has {run.name} = {run.extent}, more than the {run.whole} of the "
            "original shape, so it overwrites itself. Trim it with SetTail, or call SetOrgShape.",
        )
    region = written_region(c, sink, 0, 0, rows.extent, columns.extent)
    edges.check_share(launch, c.name, c.pointer, lines, region)
    return sink


def place_packed_tile(
    launch: Launch, c: Matrix, top: int, left: int, height: int, width: int, atomic: int
) -> Sink:
    """Where C's elements go when the tile at (top, left) is packed at the tensor's start."""
    sink = _sink(c, round_up(height, FRACTAL) if c.format is CubeFormat.NZ else width, atomic)
    if c.format is CubeFormat.ND_ALIGN and width % sink.pad_to:
        launch.warn_once(
            "packed-rows-overlap",
            f"A sequential ND_ALIGN write {width} columns wide pads each row into the next. The "
            "next row wins here; on a chip the order is unknown. Use ND for this write.",
        )
    corner = top * sink.row_stride + left // sink.c0 * sink.block_stride
    return sink._replace(address=sink.address - corner)


def place_slots(c: Matrix, first_step: int, slot_bytes: int, atomic: int) -> Sink:
    """The same for a run of tiles, with the one at `first_step` in the tensor's first slot."""
    address, is_nz = c.pointer.address - first_step * slot_bytes, c.format is CubeFormat.NZ
    return _sink(c, 0, atomic)._replace(address=address, slot_bytes=slot_bytes, is_nz=is_nz)


def packed_region(launch: Launch, c: Matrix, height: int, width: int) -> Region:
    return written_region(
        c, place_packed_tile(launch, c, 0, 0, height, width, 0), 0, 0, height, width
    )


def written_region(c: Matrix, sink: Sink, top: int, left: int, height: int, width: int) -> Region:
    start = sink.address + top * sink.row_stride + left // sink.c0 * sink.block_stride
    if c.format is CubeFormat.NZ:
        return Region.of(
            start, ceil_div(width, sink.c0), sink.block_stride, height * sink.row_stride
        )
    row_bytes = round_up(width, sink.pad_to) * c.pointer.dtype.size
    return Region.of(start, height, sink.row_stride, row_bytes)


def check_write(launch: Launch, c: Matrix, region: Region, call: str) -> None:
    c.pointer.buffer.require_writable(call)
    if not c.pointer.is_plainly_inside(region):
        padding = "" if c.format is CubeFormat.ND else f"Allocate {c.format.name}'s padding too. "
        c.pointer.check(launch, region, f"{call} of {c.describe()}", padding + _FIX)


def _sink(c: Matrix, pitch: int, atomic: int) -> Sink:
    """`pitch` counts an NZ column block's rows, or else a row's elements."""
    dtype = c.pointer.dtype
    address, code = c.pointer.address, TYPE_CODES[dtype.name]
    if c.format is CubeFormat.NZ:
        row = c.c0 * dtype.size
        return Sink(address, row, pitch * row, code, min(c.c0, FRACTAL), atomic, c.c0)
    pad_to = dtype.c0 if c.format is CubeFormat.ND_ALIGN else 1
    return Sink(address, pitch * dtype.size, FRACTAL * dtype.size, code, pad_to, atomic, FRACTAL)


def _require_whole_fractals(matrix: Matrix, c0: int, block_stride: int) -> None:
    name, pointer, _, rows, columns, _ = matrix
    for axis, multiple in ((rows, FRACTAL), (columns, c0)):
        if axis.stride % multiple:
            raise KernelError(
                "nz-mid-fractal",
                f"{name} is NZ and singleCore{axis.name} is {axis.stride}, so the next core's "
                f"share starts in the middle of a fractal. Make it a multiple of {multiple}, such "
                f"as {round_up(axis.stride, multiple)}, or use ND.",
            )
    offset, row = pointer.address - pointer.origin, pointer.dtype.bytes_in(c0)
    if offset % block_stride % (FRACTAL * row) or pointer.nibble:
        raise KernelError(
            "nz-mid-fractal",
            f"{name} is NZ, and its offset of {pointer.elements_in(offset) + pointer.nibble} "
            "elements from SetGlobalBuffer's address is in the middle of a fractal. The share at "
            f"(row, column) starts at column * {block_stride // row} + row * {c0}, with the row a "
            f"multiple of 16 and the column of {c0}.",
        )


def _check_k_padding(launch: Launch, matrix: Matrix, region: Region) -> None:
    """The cube reads whole fractals, so what follows an unaligned K had better be zero."""
    name, pointer, _, rows, columns, _ = matrix
    c0 = pointer.dtype.c0
    k_axis, multiple = (columns, c0) if columns.name == "K" else (rows, FRACTAL)
    if k_axis.extent % multiple == 0:
        return
    launch.queue.before_read(region)
    shape = (ceil_div(columns.extent, c0), round_up(rows.extent, FRACTAL), BLOCK_BYTES)
    raw = pointer.buffer.view(pointer.address, shape, (region.pitch, BLOCK_BYTES, 1), np.uint8)
    if isinstance(pointer.buffer, OnChipBuffer):  # what nothing wrote may be anything
        raw = np.where(pointer.buffer.states_of(region).reshape(shape) == WRITTEN, raw, 0xFF)
    blocks = unpack_int4(raw) if pointer.dtype is int4 else raw.view(pointer.dtype.dtype)
    if k_axis is columns:
        padding = [blocks[-1, : rows.extent, columns.extent % c0 :]]
    else:
        whole, rest = divmod(columns.extent, c0)
        padding = [blocks[:whole, rows.extent :], blocks[whole:, rows.extent :, :rest]]
    if any(np.any(part != 0) for part in padding):
        launch.warn_once(
            "nz-dirty-padding",
            f"{name} is NZ with K = {k_axis.extent}, and the padding after K in its last fractals "
            "is not zero. It is skipped here, but a chip may add it in. Zero the padding.",
        )
