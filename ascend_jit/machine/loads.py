"""Decoding the loads of whole fractals, as lists of runs to copy and of squares to transpose."""

from collections.abc import Sequence

from ascend_jit.base.dtypes import DType
from ascend_jit.base.enums import GM, L1, Pipe
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL_BYTES
from ascend_jit.base.regions import Region
from ascend_jit.engine.instructions import JUNK, Load, Run, Square
from ascend_jit.machine.jitted.records import ANY_JUNK, OWN_STATES, READ, WRITE
from ascend_jit.machine.operations import FIRST, TARGET, Code, Kind, Operation, Span

FRACTALS_PER_SQUARE = {4: 4, 8: 2, 16: 1, 32: 2}  # by an element's bits
_MAX_SPANS = 16  # of one operand. Each costs time at every issue
_FIX = "Check the offset, the start, the strides and the repeats against the tensor's size."


def load_operation(
    call: str,
    dtype: DType,
    source: str,
    target: str,
    runs: Sequence[Run] = (),
    squares: Sequence[Square] = (),
    written: Sequence[Region] = (),
) -> Operation:
    """With both, the runs fill a stage, which the squares come from. Those say what is `written`.

    A tail's fractals may be junk as a whole, so junk is judged only where it is multiplied.
    """
    fractals = FRACTALS_PER_SQUARE[dtype.bits]
    reads = [(run.source, run.width) for run in runs if run.source >= 0]
    if not runs:
        reads = [(square.source, fractals * FRACTAL_BYTES) for square in squares]
    regions = _regions_of(reads)
    if not (is_exact := len(regions) <= _MAX_SPANS):
        regions = [Region.spanning(regions[0], regions[-1])]
    writes = written or _regions_of([(run.target, run.width) for run in runs])
    spans = [Span(FIRST, READ, source, dtype, each, 0, 0, _explain, is_exact) for each in regions]
    spans += [Span(TARGET, WRITE, target, dtype, region, 0, 0, _explain) for region in writes]

    def code() -> Code:
        from ascend_jit.engine.loads import run_load

        has_junk = any(run.source == JUNK for run in runs)
        load = Load(len(runs), len(squares), dtype.bits, fractals, has_junk)
        return run_load(), [word for record in (load, *runs, *squares) for word in record]

    pipe = Pipe.PIPE_MTE2 if source == GM else Pipe.PIPE_MTE1
    alignments = {
        TARGET: BLOCK_BYTES if target == L1 else FRACTAL_BYTES,
        FIRST: 1 if source == GM else BLOCK_BYTES,
    }
    return Operation(
        call, Kind.COPY, pipe, spans, code, None, ANY_JUNK, OWN_STATES, alignments=alignments
    )


def _regions_of(pieces: list[tuple[int, int]]) -> list[Region]:
    """The bytes of these starts and widths, in order. Those that repeat evenly share a region."""
    joined: list[list[int]] = []
    for start, width in sorted(pieces):
        if joined and start <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], start + width)
        else:
            joined.append([start, start + width])
    regions: list[Region] = []
    for start, end in joined:
        if regions and (last := regions[-1]).width == end - start:
            step = end - last.end
            if step == last.pitch or not last.has_gaps:
                regions[-1] = Region(last.start, end, step, last.width)
                continue
        regions.append(Region.contiguous(start, end - start))
    return regions


def _explain(call: str) -> tuple[str, str]:
    return call, _FIX
