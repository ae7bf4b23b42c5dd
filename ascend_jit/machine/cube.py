"""Decoding the cube's own operations, which work on L0A, L0B and L0C."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from ascend_jit.base.dtypes import DType, accumulator_of, int4, uint8, uint64
from ascend_jit.base.enums import BT, GM, L0A, L0B, L0C, Pipe
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, FRACTAL_BYTES, ceil_div, round_up
from ascend_jit.base.regions import Region
from ascend_jit.engine.instructions import FROM_BIAS, FROM_L0C, Fixpipe, Mmad
from ascend_jit.engine.job import AS_STORED, FLOAT32, FROM_INT4, INT8, LINE, TYPE_CODES, Sink
from ascend_jit.machine.jitted.records import NO_JUNK, OWN_STATES, READ, SOME_JUNK, WRITE
from ascend_jit.machine.moves import DECODED, UNITS
from ascend_jit.machine.operations import (
    BIAS,
    FIRST,
    QUANT,
    SECOND,
    TARGET,
    Code,
    Kind,
    Operation,
    Span,
)

SUMS_BYTES = FRACTAL * LINE  # in one fractal of L0C


@functools.lru_cache(DECODED)
def mmad_operation(
    dtype: DType,
    shape: tuple[int, int, int],
    start: int,
    conversion: int = AS_STORED,
    pads_k: bool = False,
    is_sparse: bool = False,
) -> Operation:
    """Multiply L0A by L0B. With `pads_k`, A's rows of fractals are a multiple of 16 steps long."""
    (m, n, k), sums = shape, accumulator_of(dtype)
    rows, columns, depth = ceil_div(m, FRACTAL), ceil_div(n, FRACTAL), ceil_div(k, dtype.c0)
    a_stride = FRACTAL_BYTES * (round_up(depth, 2) if pads_k else depth)
    a = Region.of(0, rows, a_stride, depth * FRACTAL_BYTES)
    if m == 1:  # GEMV, whose A is a plain vector
        a = Region.contiguous(0, depth * BLOCK_BYTES)
    b_stride = columns * FRACTAL_BYTES
    b_bytes = b_stride * (ceil_div(depth, 2) if is_sparse else depth)
    spans = [
        Span(FIRST, READ, L0A, dtype, a),
        Span(SECOND, READ, L0B, dtype, Region.contiguous(0, b_bytes)),
    ]
    alignments = {TARGET: SUMS_BYTES, FIRST: FRACTAL_BYTES, SECOND: FRACTAL_BYTES, BIAS: LINE}
    if is_sparse:
        spans.append(Span(QUANT, READ, L0B, uint8, Region.contiguous(0, b_bytes // 4)))
    if start == FROM_BIAS:
        spans.append(Span(BIAS, READ, BT, sums, Region.contiguous(0, 4 * n)))
    c = Region.contiguous(0, rows * columns * SUMS_BYTES)
    spans += [Span(TARGET, mode, L0C, sums, c) for mode in (READ, WRITE)[start != FROM_L0C :]]

    def code() -> Code:
        from ascend_jit.engine.cube import run_mmad

        widening = FROM_INT4 if dtype is int4 else conversion
        layout = dtype.bytes_in(k), a_stride, b_stride
        return run_mmad(), Mmad(
            TYPE_CODES[dtype.name], m, n, k, *layout, start, widening, is_sparse
        )

    call = "MmadWithSparse" if is_sparse else "Mmad"
    return Operation(
        call,
        Kind.MMAD,
        Pipe.PIPE_M,
        spans,
        code,
        None,
        SOME_JUNK,
        OWN_STATES,
        alignments=alignments,
    )


class Unloading(NamedTuple):
    """One matrix of sums on its way out of L0C."""

    call: str
    sums: DType
    result: DType
    space: str
    m: int
    n: int
    source_stride: int  # in bytes, between column blocks
    target_stride: int  # in bytes, between column blocks or, if `c0` is 0, rows
    c0: int
    has_relu: bool
    is_scaled: bool
    scale_space: str = ""  # that has a scale for each column. Otherwise the scale is the value


@functools.lru_cache(DECODED)
def fixpipe_operation(
    unloading: Unloading, atomic: int, is_result: bool, explain: Callable[[str], tuple[str, str]]
) -> Operation:
    call, sums, result, space, m, n, pitch, stride, c0, has_relu, is_scaled, scales = unloading
    whole, rest = divmod(n, FRACTAL)
    parts = [Region.of(0, whole, pitch, m * LINE)] if whole else []
    parts += [Region.of(whole * pitch, m, LINE, 4 * rest)] if rest else []
    is_exact = is_result or len(parts) == 1
    if not is_exact:  # junk may be a whole part, but not all that it reads
        parts = [Region.of(0, whole + 1, pitch, m * LINE)]
    spans = [Span(FIRST, READ, L0C, sums, part, 0, 0, explain, is_exact) for part in parts]
    alignments = {FIRST: BLOCK_BYTES, TARGET: 1 if space == GM else BLOCK_BYTES}
    if scales:
        spans.append(Span(QUANT, READ, scales, uint64, Region.contiguous(0, 8 * n)))
        alignments[QUANT] = UNITS[scales]
    size, kind = result.size, INT8 if result is uint8 else TYPE_CODES[result.name]
    sink = Sink(0, stride, FRACTAL * size, kind, 1, atomic, FRACTAL)
    written = Region.of(0, m, stride, n * size)
    if c0:
        sink = Sink(0, c0 * size, stride, kind, min(c0, FRACTAL), atomic, c0)
        written = Region.of(0, ceil_div(n, c0), stride, m * c0 * size)
    spans.append(Span(TARGET, WRITE + atomic, space, result, written, 0, 0, explain))

    def code() -> Code:
        from ascend_jit.engine.lanes import lane_function
        from ascend_jit.engine.unloading import run_fixpipe

        relu = lane_function("relu", sums, sums, True) if has_relu else 0
        source = INT8 if sums.is_integer else FLOAT32
        fixpipe = Fixpipe(m, n, pitch, relu, is_scaled, source, space != GM, sink)
        return run_fixpipe(), (*fixpipe[:-1], *sink)

    junk = NO_JUNK if is_result else SOME_JUNK
    return Operation(
        call,
        Kind.FIXPIPE,
        Pipe.PIPE_FIX,
        spans,
        code,
        None,
        junk,
        OWN_STATES,
        alignments=alignments,
    )
