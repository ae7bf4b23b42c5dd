"""The routine of `Fixpipe`, which shares Matmul's output stage."""

from typing import Any

from ascend_jit.base.integers import FRACTAL
from ascend_jit.base.packing import SCALE_MASK
from ascend_jit.engine.compiler import inner, routine
from ascend_jit.engine.fixpipe import write_tile
from ascend_jit.engine.instructions import BAD_SCALE, SHADOW, WRITTEN, Fixpipe, Operands
from ascend_jit.engine.job import ELEMENT_BYTES, LINE, Product, Sink
from ascend_jit.engine.memory import (
    call_routine,
    copy_bytes,
    fill_bytes,
    offset_of,
    read_byte,
    read_int64,
    size_of,
    viewer,
    write_int64,
)
from ascend_jit.engine.quantise import quantise_tile

_operands_at, _fixpipe_at = viewer(Operands), viewer(Fixpipe)
_sink_at, _product_at = viewer(Sink), viewer(Product)
_SINK, _SINK_BYTES = offset_of(Fixpipe, "sink"), size_of(Sink)
_EDGE, _RECORD, _PRODUCT, _SUMS = 0, 1024, 2048, 4096  # the parts of the scratch


@inner
def _carry_states(fixpipe: Fixpipe, at: Operands, has_junk: int) -> None:
    sink, size = fixpipe.sink, ELEMENT_BYTES[fixpipe.sink.dtype]
    for left in range(0, fixpipe.n, sink.pad_to):
        target = at.target + left // sink.c0 * sink.block_stride + left % sink.c0 * size + SHADOW
        source = at.first + left // FRACTAL * fixpipe.source_stride + left % FRACTAL * 4 + SHADOW
        for row in range(fixpipe.m):
            line = target + row * sink.row_stride
            fill_bytes(line, WRITTEN, sink.pad_to * size)
            for column in range(min(fixpipe.n - left, sink.pad_to) if has_junk else 0):
                fill_bytes(line + column * size, read_byte(source + row * LINE + 4 * column), size)


@inner
def _notice_scales(scales: int, count: int) -> int:
    for address in range(scales, scales + 8 * count, 8):
        bits = read_int64(address) & SCALE_MASK & 0x7FFFFFFF
        if (0 < bits < 0x800000 or bits >= 0x7F800000) and read_byte(address + SHADOW) == WRITTEN:
            return BAD_SCALE
    return 0


@routine
def run_fixpipe(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    fixpipe, at, edge = _fixpipe_at(instruction), _operands_at(operands), scratch + _EDGE
    m, n, sums, lines = fixpipe.m, fixpipe.n, at.first, fixpipe.source_stride // LINE
    if fixpipe.relu or fixpipe.is_scaled:  # L0C itself stays as it is
        sums, lines = scratch + _SUMS, m
        for block in range((n + FRACTAL - 1) // FRACTAL):
            source, target = at.first + block * fixpipe.source_stride, sums + block * m * LINE
            if fixpipe.relu:
                call_routine(fixpipe.relu, target, source, 0, m * FRACTAL)
            else:
                copy_bytes(target, source, m * LINE)
    if fixpipe.is_scaled:
        product: Any = _product_at(scratch + _PRODUCT)
        product.dtype, product.quant_step = fixpipe.input_dtype, 8 if at.quant else 0
        product.quant_address = at.quant or operands  # which starts with the value
        quantise_tile(product, fixpipe.sink.dtype, 0, m, n, sums, lines, edge)
    if fixpipe.is_on_chip:
        _carry_states(fixpipe, at, to_states)
    copy_bytes(scratch + _RECORD, instruction + _SINK, _SINK_BYTES)
    write_int64(scratch + _RECORD, at.target)
    noticed = _notice_scales(at.quant, n) if at.quant else 0
    return noticed | write_tile(_sink_at(scratch + _RECORD), 0, 0, m, n, sums, lines, edge)
