"""Decoding the cube's own operations, which work on L0A, L0B and L0C."""

import functools
from collections.abc import Callable

from ascend_jit.base.dtypes import DType, accumulator_of
from ascend_jit.base.enums import L0A, L0B, L0C, Pipe
from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.base.layouts import Matrix, Share
from ascend_jit.base.regions import Region
from ascend_jit.engine.instructions import Fixpipe, Mmad
from ascend_jit.engine.job import FLOAT32, INT8, LINE, TYPE_CODES, Sink
from ascend_jit.machine.jitted.records import READ, WRITE
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import FIRST, SECOND, TARGET, Code, Kind, Operation, Span


@functools.lru_cache(DECODED)
def mmad_operation(dtype: DType, m: int, n: int, k: int, starts_from_zero: bool) -> Operation:
    """Multiply L0A by L0B, onto L0C or onto zeros. Its operands are whole fractals."""
    rows, columns, depth = round_up(m, FRACTAL), round_up(n, FRACTAL), round_up(k, dtype.c0)
    sums = Region.contiguous(0, 4 * rows * columns)
    spans = [
        Span(FIRST, READ, L0A, dtype, Region.contiguous(0, dtype.bytes_in(rows * depth))),
        Span(SECOND, READ, L0B, dtype, Region.contiguous(0, dtype.bytes_in(depth * columns))),
    ]
    modes = (WRITE,) if starts_from_zero else (READ, WRITE)
    spans += [Span(TARGET, mode, L0C, accumulator_of(dtype), sums) for mode in modes]

    def code() -> Code:
        from ascend_jit.engine.cube import run_mmad

        return run_mmad(), Mmad(TYPE_CODES[dtype.name], m, n, k, starts_from_zero)

    return Operation("Mmad", Kind.MMAD, Pipe.PIPE_M, spans, code)


@functools.lru_cache(DECODED)
def fixpipe_operation(
    sums: DType,
    pitch: int,
    c: Share,
    sink: Sink,
    has_relu: bool,
    is_scaled: bool,
    explain: Callable[[Matrix, str], tuple[str, str]],
) -> Operation:
    """From column blocks of L0C that are `pitch` bytes apart, to `c`. The value is the scale."""
    _, dtype, space, _, (_, m, *_), (_, n, *_), _ = c.matrix
    spans = [
        Span(FIRST, READ, L0C, sums, Region.of(0, ceil_div(n, FRACTAL), pitch, m * LINE)),
        Span(
            TARGET,
            WRITE + sink.atomic,
            space,
            dtype,
            c.region,
            0,
            0,
            functools.partial(explain, c.matrix),
        ),
    ]

    def code() -> Code:
        from ascend_jit.engine.cube import run_fixpipe
        from ascend_jit.engine.lanes import lane_function

        relu = lane_function("relu", sums, sums, True) if has_relu else 0
        fixpipe = Fixpipe(m, n, pitch, relu, is_scaled, INT8 if sums.is_integer else FLOAT32, sink)
        return run_fixpipe(), (*fixpipe[:-1], *sink)

    return Operation("Fixpipe", Kind.FIXPIPE, Pipe.PIPE_FIX, spans, code)
