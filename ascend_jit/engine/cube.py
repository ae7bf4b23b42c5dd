"""The routines of Mmad and Fixpipe. They share Matmul's micro-kernel and output stage."""

from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL
from ascend_jit.engine.compiler import inner, routine
from ascend_jit.engine.fetch import PER_WORD
from ascend_jit.engine.fixpipe import write_tile
from ascend_jit.engine.instructions import Fixpipe, Mmad, Operands
from ascend_jit.engine.job import ELEMENT_BYTES, LINE, Product, Sink, Source
from ascend_jit.engine.memory import (
    call_routine,
    copy_bytes,
    offset_of,
    size_of,
    viewer,
    write_int64,
    zero_bytes,
)
from ascend_jit.engine.mmad import mmad
from ascend_jit.engine.pack import pack_block
from ascend_jit.engine.quantise import quantise_tile

_operands_at, _mmad_at, _fixpipe_at = viewer(Operands), viewer(Mmad), viewer(Fixpipe)
_source_at, _sink_at, _product_at = viewer(Source), viewer(Sink), viewer(Product)
_SINK, _SINK_BYTES = offset_of(Fixpipe, "sink"), size_of(Sink)
_DTYPE, _QUANT_ADDRESS = offset_of(Product, "dtype"), offset_of(Product, "quant_address")
_FRACTAL_BYTES = FRACTAL * BLOCK_BYTES

# The parts of the scratch.
_EDGE, _RECORD, _PRODUCT, _BLOCKS = 0, 1024, 2048, 4096


@inner
def _fractals(address: int, block_stride: int, scratch: int) -> Source:
    """A source whose rows run along K, 32 bytes to a fractal."""
    for index, field in enumerate((address, BLOCK_BYTES, block_stride, 1, 0, 0)):
        write_int64(scratch + _RECORD + 8 * index, field)
    return _source_at(scratch + _RECORD)


@routine
def run_mmad(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    shape, at, edge = _mmad_at(instruction), _operands_at(operands), scratch + _EDGE
    dtype, m, n, k = shape.dtype, shape.m, shape.n, shape.k
    a_strips, b_strips = (m + FRACTAL - 1) // FRACTAL, (n + FRACTAL - 1) // FRACTAL
    k_fractals = (k * ELEMENT_BYTES[dtype] + BLOCK_BYTES - 1) // BLOCK_BYTES
    steps = (k + PER_WORD[dtype] - 1) // PER_WORD[dtype]
    strip_bytes = (steps + FRACTAL + 1) * LINE  # packing works in whole squares
    a = scratch + _BLOCKS
    b = a + a_strips * strip_bytes
    for strip in range(a_strips):
        rows = _fractals(at.first + strip * k_fractals * _FRACTAL_BYTES, _FRACTAL_BYTES, scratch)
        pack_block(dtype, rows, 0, FRACTAL, 0, k, a + strip * strip_bytes, strip_bytes, edge)
    columns = _fractals(at.second, b_strips * _FRACTAL_BYTES, scratch)
    pack_block(dtype, columns, 0, n, 0, k, b, strip_bytes, edge)
    if shape.starts_from_zero:
        zero_bytes(at.target, a_strips * b_strips * FRACTAL * LINE)
    zero_bytes(edge, LINE)  # as a list of prefetches, it asks for nothing
    mmad(dtype, a, b, at.target, m, n, steps, strip_bytes, edge, edge)
    return 0


@routine
def run_fixpipe(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    fixpipe, at, edge = _fixpipe_at(instruction), _operands_at(operands), scratch + _EDGE
    m, n, sums, lines = fixpipe.m, fixpipe.n, at.first, fixpipe.source_stride // LINE
    if fixpipe.relu or fixpipe.is_scaled:  # L0C itself stays as it is
        sums, lines = scratch + _BLOCKS, m
        for block in range((n + FRACTAL - 1) // FRACTAL):
            source, target = at.first + block * fixpipe.source_stride, sums + block * m * LINE
            if fixpipe.relu:
                call_routine(fixpipe.relu, target, source, 0, m * FRACTAL)
            else:
                copy_bytes(target, source, m * LINE)
    if fixpipe.is_scaled:
        zero_bytes(scratch + _PRODUCT, _BLOCKS - _PRODUCT)
        write_int64(scratch + _PRODUCT + _DTYPE, fixpipe.input_dtype)
        write_int64(scratch + _PRODUCT + _QUANT_ADDRESS, operands)  # which starts with the value
        product = _product_at(scratch + _PRODUCT)
        quantise_tile(product, fixpipe.sink.dtype, 0, m, n, sums, lines, edge)
    copy_bytes(scratch + _RECORD, instruction + _SINK, _SINK_BYTES)
    write_int64(scratch + _RECORD, at.target)
    return write_tile(_sink_at(scratch + _RECORD), 0, 0, m, n, sums, lines, edge)
