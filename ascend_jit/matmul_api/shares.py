"""From pitches and a share's shape to the bytes that a product touches.

Every stride that the engine gets is worked out and checked here, once for each shape. Only
`check_places` looks at where a tensor points.
"""

import functools

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType, int4
from ascend_jit.base.enums import GM, HOST, L1, SPACES, UB, CubeFormat
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, ceil_div, round_up
from ascend_jit.base.layouts import Axis, Layout, Matrix, Share
from ascend_jit.base.packing import unpack_int4
from ascend_jit.base.regions import Region
from ascend_jit.checking import edges
from ascend_jit.checking.bounds import check_bounds
from ascend_jit.engine.instructions import WRITTEN
from ascend_jit.engine.job import TYPE_CODES, Sink, Source
from ascend_jit.machine.cores import Core
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.moves import peek
from ascend_jit.matmul_api.operand_types import ONE_ROW
from ascend_jit.matmul_api.spec import K, M, MatmulSpec, N, OrgShape, Shape

PLANS = 1024  # that each cache keeps
_MAX_PITCH = 65535  # the copy instruction's pitch has 16 bits
_FIX = (
    "Check this core's offset, that SetTail trims its share at the matrix's edge, and the "
    "tiling's M, N and K against the array's size."
)


def input_matrices(
    spec: MatmulSpec, shape: Shape, org: OrgShape, trans_a: bool, trans_b: bool
) -> tuple[Matrix, Matrix]:
    """A core's shares of A and B, as stored."""
    m, a_k = spec.axis(M, shape, org.m), spec.axis(K, shape, org.ka)
    b_k, n = spec.axis(K, shape, org.kb), spec.axis(N, shape, org.n)
    a_format, a_space = spec.a.format, SPACES[spec.a.position]
    if a_format in ONE_ROW:
        if shape[M] != 1:
            raise KernelError(
                "bad-shape",
                f"A is {a_format.name}, so M must be 1, not {shape[M]}. Call SetTail(1).",
            )
        a_space = HOST if a_format is CubeFormat.SCALAR else a_space
        a_format, a_k = CubeFormat.ND, a_k._replace(whole=0)  # no pitch
    a_axes, b_axes = (a_k, m) if trans_a else (m, a_k), (n, b_k) if trans_b else (b_k, n)
    a = Matrix("A", spec.a.dtype, a_space, a_format, *a_axes)
    b = Matrix("B", spec.b.dtype, SPACES[spec.b.position], spec.b.format, *b_axes)
    return a if a.space == GM else _on_chip(spec, a), b if b.space == GM else _on_chip(spec, b)


def _on_chip(spec: MatmulSpec, matrix: Matrix) -> Matrix:
    """In UB and L1 a share is stored on its own, so the original shape does not count."""
    rows, columns = matrix.rows, matrix.columns
    if not (matrix.space == L1 and spec.config.is_mdl and spec.is_constant):
        rows, columns = (Axis(axis.name, axis.extent, axis.extent) for axis in (rows, columns))
    if matrix.space == L1:
        rows = rows._replace(whole=rows_in_l1(rows.whole, rows.name, matrix.dtype))
    return matrix._replace(rows=rows, columns=columns)


@functools.lru_cache(PLANS)
def result_matrix(spec: MatmulSpec, shape: Shape, org: OrgShape, space: str) -> Matrix:
    axes = spec.axis(M, shape, org.m), spec.axis(N, shape, org.c_width)
    if space == L1:  # stored on its own, to be the next product's input
        axes = Axis("M", shape[M], round_up(shape[M], FRACTAL)), Axis("N", shape[N], shape[N])
    return Matrix("C", spec.c.dtype, space, spec.c.format, *axes, spec.result_c0)


def pitches(spec: MatmulSpec, org: OrgShape, trans_a: bool, trans_b: bool) -> list[int]:
    """The extents of `org` that decide where the elements of A, B and C lie."""
    sides = (
        (spec.a, *((org.ka, org.m) if trans_a else (org.m, org.ka))),
        (spec.b, *((org.n, org.kb) if trans_b else (org.kb, org.n))),
        (spec.c, org.m, org.c_width),
    )
    return [
        rows if kind.format is CubeFormat.NZ else columns
        for kind, rows, columns in sides
        if SPACES[kind.position] == GM and kind.format not in ONE_ROW
    ]


def rows_in_l1(rows: int, axis: str, dtype: DType) -> int:
    """The height of a block in L1. Integers that run along K are padded to squares."""
    return round_up(rows, dtype.c0 if axis == "K" and dtype.is_integer else FRACTAL)


def rows_of_blocks(blocks: Array, rows: int) -> Array:
    """Plain rows, from an array with a line for each of NZ's column blocks."""
    return blocks.reshape(len(blocks), rows, -1).transpose(1, 0, 2).reshape(rows, -1)


def input_share(matrix: Matrix, allows_long_rows: bool, nibble: int = 0) -> Share:
    name, dtype, space, _, rows, columns, _ = matrix
    if matrix.format is CubeFormat.NZ:
        pitch = round_up(rows.whole, FRACTAL) * BLOCK_BYTES
        _require_whole_fractals(matrix, dtype.c0)
        layout = Layout(rows.whole, columns.whole, dtype.bits, pitch, dtype.c0)
        reach = layout.block(round_up(rows.extent, FRACTAL), columns.extent).end
        region = layout.block(rows.extent, columns.extent)
        share = Share(matrix, layout, region, reach, layout.lines * pitch)
        if rows.extent > round_up(rows.whole, FRACTAL) and columns.extent > dtype.c0:
            share.warn(
                "rows-overlap",
                f"{matrix} is taller than the {rows.whole} rows of the original shape, so each "
                "column block runs into the next. Trim it with SetTail, or call SetOrgShape.",
            )
        return share
    if columns.whole > _MAX_PITCH and space == GM and not allows_long_rows:
        raise KernelError(
            "pitch-too-long",
            f"{name}'s rows are {columns.whole} elements apart, and a chip wraps a pitch above "
            f"{_MAX_PITCH}. Make the Matmul with GetNormalConfig(intrinsicsLimit=True).",
        )
    if dtype is int4 and columns.whole % 2:
        raise KernelError(
            "bad-shape",
            f"{name} is int4 with rows of {columns.whole}, and a chip needs an even "
            f"length. Pad {columns.name}.",
        )
    layout = Layout(rows.whole, columns.whole, dtype.bits, dtype.bytes_in(columns.whole))
    region = layout.block(rows.extent, nibble + columns.extent)
    share = Share(matrix, layout, region, region.end, rows.whole * layout.pitch)
    if columns.extent > columns.whole and rows.extent > 1:
        share.warn(
            "rows-overlap",
            f"{matrix} is wider than its pitch of {columns.whole}, so each row runs "
            "into the next. Trim it with SetTail, or call SetOrgShape.",
        )
    if nibble or (dtype is int4 and columns.extent % 2 and space != HOST):
        share.warn(
            "int4-mid-byte",
            f"{matrix} starts or ends in the middle of a byte. It is read so here, but a chip "
            f"copies whole bytes. Make singleCore{columns.name} even.",
        )
    return share


@functools.lru_cache(PLANS)
def result_share(c: Matrix) -> Share:
    """For tiles that each land at their place in the matrix."""
    rows, columns = c.rows, c.columns
    if c.format is CubeFormat.NZ:
        # Only with channel split does the chip round M up here.
        block_rows = round_up(rows.whole, FRACTAL) if c.c0 < FRACTAL else rows.whole
        _require_whole_fractals(c, c.c0)
        share = _result(c, block_rows, rows.extent, columns.extent)
        if block_rows % FRACTAL and columns.whole > c.c0:
            share.warn(
                "nz-result-unaligned",
                f"C is NZ and M = {rows.whole} is no multiple of 16, so a chip leaves out the "
                f"usual padding rows. Pad M to {round_up(rows.whole, FRACTAL)}.",
            )
        has_lines, line = columns.extent > c.c0, rows
    else:
        pitch = round_up(columns.whole, c.dtype.c0 if c.format is CubeFormat.ND_ALIGN else 1)
        share = _result(c, pitch, rows.extent, columns.extent)
        if columns.stride % share.pad_to:
            raise KernelError(
                "padding-overlaps",
                f"C is ND_ALIGN and singleCoreN is {columns.stride}, so this core's padding "
                f"overwrites the next core's columns. Make it a multiple of {share.pad_to}.",
            )
        has_lines, line = rows.extent > 1, Axis("N", columns.extent, pitch)
    if has_lines and line.extent > line.whole:
        raise KernelError(
            "out-of-bounds",
            f"{c} has {line.name} = {line.extent}, more than the {line.whole} of the "
            "original shape, so it overwrites itself. Trim it with SetTail, or call SetOrgShape.",
        )
    return share


@functools.lru_cache(PLANS)
def packed_tile(c: Matrix, height: int, width: int) -> Share:
    """For a tile that is stored on its own."""
    tile = _result(
        c, round_up(height, FRACTAL) if c.format is CubeFormat.NZ else width, height, width
    )
    if width % tile.pad_to:
        tile.warn(
            "packed-rows-overlap",
            f"A sequential ND_ALIGN write {width} columns wide pads each row into the next. The "
            "next row wins here; on a chip the order is unknown. Use ND for this write.",
        )
    return tile


def _result(c: Matrix, line: int, height: int, width: int) -> Share:
    """`line` counts an NZ column block's rows, or else a row's elements."""
    c0 = c.c0 if c.format is CubeFormat.NZ else 0
    pad_to = c.dtype.c0 if c.format is CubeFormat.ND_ALIGN else 1
    pitch = line * (c0 or 1) * c.dtype.size
    layout = Layout(c.rows.whole, c.columns.whole, c.dtype.bits, pitch, c0)
    region = layout.block(height, round_up(width, pad_to))
    return Share(c, layout, region, region.end, layout.lines * pitch, pad_to)


def source_of(share: Share, nibble: int = 0) -> Source:
    k_is_inner, pitch = share.matrix.columns.name == "K", share.layout.pitch
    strides = (BLOCK_BYTES, pitch) if share.layout.c0 else (pitch, BLOCK_BYTES)
    return Source(0, *strides, k_is_inner, share.reach, nibble)


def sink_of(share: Share, atomic: int, slot_bytes: int = 0) -> Sink:
    dtype, pitch, c0 = share.matrix.dtype, share.layout.pitch, share.layout.c0
    code = TYPE_CODES[dtype.name]
    if c0:
        return Sink(0, c0 * dtype.size, pitch, code, min(c0, FRACTAL), atomic, c0, slot_bytes, 1)
    return Sink(0, pitch, FRACTAL * dtype.size, code, share.pad_to, atomic, FRACTAL, slot_bytes)


def explain(matrix: Matrix, call: str) -> tuple[str, str]:
    """How to name a share that leaves its buffer, and the fix."""
    if matrix.name.startswith("C"):
        padding = f"Allocate {matrix.format.name}'s padding too. " if matrix.format else ""
        return f"{call} of {matrix}", padding + _FIX
    if matrix.format is CubeFormat.NZ:
        return str(matrix), f"An NZ buffer must hold whole padded fractals. {_FIX}"
    return f"{matrix} at pitch {matrix.columns.whole}", _FIX


def check_places(core: Core, *places: tuple[Pointer, Share]) -> None:
    """What depends on where shares start, other than their bounds."""
    for pointer, share in places:
        for code, message in share.warnings:
            core.launch.warn_once(code, message)
        if share.layout.c0:
            _require_fractal_start(core, pointer, share)
        if pointer.buffer.is_global and share.size:
            edges.check_share(core, pointer, share)
        elif pointer.buffer.space == UB and share.matrix.name in ("A", "B"):
            _check_rows_are_packed(core, pointer, share)
        if share.layout.c0 and not share.matrix.name.startswith("C"):
            _check_k_padding(core, pointer, share)


def check_inside(core: Core, pointer: Pointer, share: Share) -> None:
    """Its bounds too, where they cannot wait for its operation."""
    reach = Region.contiguous(pointer.address, share.reach)
    check_bounds(core, pointer, reach, "", functools.partial(explain, share.matrix))


def _require_whole_fractals(matrix: Matrix, c0: int) -> None:
    for axis, multiple in ((matrix.rows, FRACTAL), (matrix.columns, c0)):
        if axis.stride % multiple:
            raise KernelError(
                "nz-mid-fractal",
                f"{matrix.name} is NZ and singleCore{axis.name} is {axis.stride}, so the next "
                f"core's share starts in the middle of a fractal. Make it a multiple of "
                f"{multiple}, such as {round_up(axis.stride, multiple)}, or use ND.",
            )


def _require_fractal_start(core: Core, pointer: Pointer, share: Share) -> None:
    pitch, c0 = share.layout.pitch, share.layout.c0
    offset, row = pointer.address - pointer.origin, pointer.dtype.bytes_in(c0)
    is_on_fractal = offset % pitch % (FRACTAL * row) == 0
    is_packed = edges.may_start_matrix(core.launch, pointer, share)
    if pointer.nibble or not (is_on_fractal or is_packed):
        raise KernelError(
            "nz-mid-fractal",
            f"{share.matrix.name} is NZ, and its offset of "
            f"{pointer.elements_in(offset) + pointer.nibble} elements from SetGlobalBuffer's "
            "address is in the middle of a fractal. The share at (row, column) starts at "
            f"column * {pitch // row} + row * {c0}, with the row a multiple of 16 and the column "
            f"of {c0}.",
        )


def _check_rows_are_packed(core: Core, pointer: Pointer, share: Share) -> None:
    """DataCopyPad starts each row in UB on a block, and an A2 reads an ND input with no gaps."""
    name, dtype, _, _, rows, _, _ = share.matrix
    width = share.layout.pitch
    pitch = round_up(width, BLOCK_BYTES)
    padded = Region.of(0, rows.extent, pitch, pitch)
    placed = padded.moved(pointer.address)
    if width == pitch or rows.extent == 1 or not pointer.buffer.holds(placed):
        return
    raw = peek(core, pointer, padded).view(f"u{dtype.size}")
    is_written = pointer.buffer.states_of(placed)[:, :: dtype.size] == WRITTEN
    length = width // dtype.size
    padding = raw[:, length:]
    # The forms of padding: left alone, each row's first element, or one value throughout.
    is_padding = (padding == raw[:, :1]).all() or (padding == padding[0, 0]).all()
    is_padding = is_padding or not is_written[:, length:].any()
    data = np.where(is_written, raw, 0)
    data[:, length:] = 0
    runs_on = data.ravel()[rows.extent * length :].any()  # beyond where packed rows end
    is_misread = (raw.ravel()[: rows.extent * length] != raw[:, :length].ravel()).any()
    if is_written[:, :length].all() and is_padding and runs_on and is_misread:
        core.launch.warn_once(
            "padded-rows",
            f"{name} in `{pointer.buffer.name}` seems to have its rows of {width} bytes padded to "
            f"{pitch}, and this chip reads them with no gaps. Copy it in as one run of "
            f"{rows.extent * width} bytes, or make the rows a multiple of {BLOCK_BYTES} bytes.",
        )


def _check_k_padding(core: Core, pointer: Pointer, share: Share) -> None:
    """The cube reads whole fractals, so what follows an unaligned K had better be zero."""
    name, dtype, space, _, rows, columns, _ = share.matrix
    k_axis, multiple = (columns, dtype.c0) if columns.name == "K" else (rows, FRACTAL)
    if k_axis.extent % multiple == 0:
        return
    check_inside(core, pointer, share)
    shape = ceil_div(columns.extent, dtype.c0), round_up(rows.extent, FRACTAL), BLOCK_BYTES
    padded = share.layout.block(shape[1], columns.extent)
    raw = peek(core, pointer, padded)
    if space != GM:  # what nothing wrote may be anything
        states = pointer.buffer.states_of(padded.moved(pointer.address))
        raw = np.where(states == WRITTEN, raw, np.uint8(0xFF))
    blocks = (
        unpack_int4(raw.reshape(shape)) if dtype is int4 else raw.reshape(shape).view(dtype.dtype)
    )
    if k_axis is columns:
        padding = [blocks[-1, : rows.extent, columns.extent % dtype.c0 :]]
    else:
        whole, rest = divmod(columns.extent, dtype.c0)
        padding = [blocks[:whole, rows.extent :], blocks[whole:, rows.extent :, :rest]]
    if any(np.any(part != 0) for part in padding):
        core.launch.warn_once(
            "nz-dirty-padding",
            f"{name} is NZ with K = {k_axis.extent}, and the padding after K in its last fractals "
            "is not zero. It is skipped here, but a chip may add it in. Zero the padding.",
        )
