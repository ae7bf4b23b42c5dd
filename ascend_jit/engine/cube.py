"""The routine of `Mmad`, which shares Matmul's packing and micro-kernel."""

from typing import Any

from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, FRACTAL_BYTES, INT32_MAX
from ascend_jit.engine.compiler import inner, routine
from ascend_jit.engine.cube_junk import follow_junk
from ascend_jit.engine.fetch import PER_WORD
from ascend_jit.engine.instructions import FROM_BIAS, FROM_L0C, SHADOW, WRITTEN, Mmad, Operands
from ascend_jit.engine.ir import I1, I32, I64, Emitter, Value, primitive, vector
from ascend_jit.engine.job import FROM_INT4, HF32_EVEN, INT8, LINE, SUM_SATURATED, Source
from ascend_jit.engine.memory import (
    copy_bytes,
    fill_bytes,
    read_byte,
    read_int32,
    viewer,
    write_byte,
    write_int32,
    zero_bytes,
)
from ascend_jit.engine.mmad import mmad
from ascend_jit.engine.narrow_inputs import expand_int4, round_to_hf32
from ascend_jit.engine.pack import pack_block

_operands_at, _mmad_at, _source_at = viewer(Operands), viewer(Mmad), viewer(Source)
_LARGEST_STEP = 4095 * 128 * 128  # that one Mmad adds to an integer sum

# The parts of the scratch. The room takes a widened input, or sums.
_EDGE, _RECORD, _ROOM = 0, 1024, 2048
_BLOCKS = _ROOM + 136 * 1024


@inner
def _rows_at(address: int, row_stride: int, block_stride: int, scratch: int) -> Source:
    """A source whose rows run along K."""
    source: Any = _source_at(scratch + _RECORD)
    source.address, source.row_stride, source.block_stride = address, row_stride, block_stride
    source.k_is_inner, source.end, source.nibble = 1, 0, 0
    return _source_at(scratch + _RECORD)


@inner
def _spread_sparse(shape: Mmad, values: int, indices: int, scratch: int) -> Source:
    """Each pair of B's values goes to the two places in four that its indices name."""
    pitch, dense = (shape.k + 3) // 4 * 4, scratch + _ROOM
    zero_bytes(dense, shape.n * pitch)
    for column in range(shape.n):
        for step in range(pitch // 2):
            offset = column * BLOCK_BYTES + (step >> 5) * shape.b_stride + (step & 31)
            choice = (read_byte(indices + offset // 4) >> offset % 4 * 2 & 3) + step % 2
            place = dense + column * pitch + step // 2 * 4 + min(choice, 3)
            write_byte(place, read_byte(place) + read_byte(values + offset))
    return _rows_at(dense, pitch, BLOCK_BYTES, scratch)


@inner
def _pack(
    shape: Mmad, rows: Source, count: int, block: int, strip_bytes: int, scratch: int
) -> None:
    """The rows that fill the last fractal count as zeros, so that its padding is the same."""
    if shape.conversion == FROM_INT4:
        rows = expand_int4(rows, 0, count, 0, shape.k, scratch + _ROOM)
    pack_block(shape.dtype, rows, 0, count, 0, shape.k, block, strip_bytes, scratch + _EDGE)
    last, real = block + count // FRACTAL * strip_bytes, count % FRACTAL
    for line in range(last, last + strip_bytes if real else last, LINE):
        zero_bytes(line + 4 * real, LINE - 4 * real)
    if shape.conversion >= HF32_EVEN:
        round_to_hf32(shape.conversion, block, (count + FRACTAL - 1) // FRACTAL * strip_bytes)


@primitive
def _is_near_limit(emit: Emitter, sums: Value, lines: Value) -> Value:
    is_near, limit = emit.variable(I1(0)), INT32_MAX - _LARGEST_STEP
    with emit.loop(lines) as index:
        line = emit.load(vector(I32, FRACTAL), emit.step(sums, index, LINE))
        outside = emit.or_(emit.compare(line, ">", limit), emit.compare(line, "<", -limit))
        emit.set(is_near, emit.or_(emit.get(is_near), emit.any_lane(outside)))
    return emit.builder.zext(emit.get(is_near), I64)


@inner
def _add_saturating(sums: int, part: int, byte_count: int) -> int:
    noticed = 0
    for byte in range(0, byte_count, 4):
        total = read_int32(sums + byte) + read_int32(part + byte)
        clamped = max(-INT32_MAX - 1, min(total, INT32_MAX))
        write_int32(sums + byte, clamped)
        noticed |= SUM_SATURATED if clamped != total else 0
    return noticed


@routine
def run_mmad(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    shape, at, edge = _mmad_at(instruction), _operands_at(operands), scratch + _EDGE
    dtype, m, n = shape.dtype, shape.m, shape.n
    a_strips, b_strips = (m + FRACTAL - 1) // FRACTAL, (n + FRACTAL - 1) // FRACTAL
    steps = (shape.k + PER_WORD[dtype] - 1) // PER_WORD[dtype]
    strip_bytes = (steps + FRACTAL + 1) * LINE  # packing works in whole squares
    a, column_bytes = scratch + _BLOCKS, a_strips * FRACTAL * LINE
    b, sum_bytes = a + a_strips * strip_bytes, b_strips * column_bytes
    for strip in range(a_strips):
        start, count = at.first + strip * shape.a_stride, min(m - strip * FRACTAL, FRACTAL)
        rows = _rows_at(start, BLOCK_BYTES, FRACTAL_BYTES if m > 1 else BLOCK_BYTES, scratch)
        _pack(shape, rows, count, a + strip * strip_bytes, strip_bytes, scratch)
    if shape.is_sparse:
        columns = _spread_sparse(shape, at.second, at.quant, scratch)
    else:
        columns = _rows_at(at.second, BLOCK_BYTES, shape.b_stride, scratch)
    _pack(shape, columns, n, b, strip_bytes, scratch)

    if shape.start != FROM_L0C:
        zero_bytes(at.target, sum_bytes)
        fill_bytes(at.target + SHADOW, WRITTEN, sum_bytes)
    for column in range(0, n if shape.start == FROM_BIAS else 0, FRACTAL):
        first, width = at.target + column // FRACTAL * column_bytes, 4 * min(n - column, FRACTAL)
        for line in range(first, first + m * LINE, LINE):
            copy_bytes(line, at.bias + 4 * column, width)
    if to_states:
        follow_junk(shape, at, scratch + _ROOM)

    sums = at.target
    if dtype == INT8 and _is_near_limit(sums, sum_bytes // LINE):
        sums = scratch + _ROOM
        zero_bytes(sums, sum_bytes)
    zero_bytes(edge, LINE)  # as a list of prefetches, it asks for nothing
    mmad(dtype, a, b, sums, m, n, steps, strip_bytes, edge, edge)
    return 0 if sums == at.target else _add_saturating(at.target, sums, sum_bytes)
