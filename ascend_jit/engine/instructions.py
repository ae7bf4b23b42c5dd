"""What the engine needs to know of a copy, a load, an Mmad or a Fixpipe, as integers.

Each kind has a *routine*, `routine(instruction, operands, has_junk, scratch)`. It gets the
addresses of its record and of an `Operands`, and returns what it noticed. Strides count bytes.
"""

from typing import NamedTuple

from ascend_jit.engine.job import Sink

# Each byte of on-chip memory has a state, SHADOW bytes further on. The odd part of that distance
# keeps the two in different cache sets. A result is as good as the worst of its inputs.
SHADOW = 512 * 1024 + 2112
UNWRITTEN, AWAITED, WRITTEN = range(3)
ROUTINE_SCRATCH = 1024 * 1024
# So far after the operands of an issue that reads junk: whether its core computed on junk alone.
IN_DOUBT = 128
PADDING, JUNK = -1, -2  # in place of a run's source
BAD_SCALE = 4  # a bit of what a routine noticed, beside those of the output stage
FROM_ZEROS, FROM_BIAS, FROM_L0C = range(3)  # what an Mmad's sums start from


class Operands:
    """Where one issue of an instruction works."""

    value: int  # a scalar's bits, or a product's first step
    origin: int  # the corner of a product's C
    target: int
    first: int
    second: int
    bias: int
    quant: int


class Copy(NamedTuple):
    """Runs of bytes. With a `width` of 0 it only pads, which fills the target with the value."""

    runs: int
    width: int
    source_pitch: int
    target_pitch: int
    is_on_chip: int = 0  # the target
    block_stride: int = 0  # if not 0, a run's blocks of 32 bytes land so far apart, as in NZ
    padded: int = 0  # if not 0, the width of a run with its padding
    left: int = 0  # the padding before a run
    pad_state: int = WRITTEN
    pads_with_first: int = 0  # each run's first element, in place of the value
    size: int = 1  # of an element
    merge: int = 0  # for an atomic copy, the lane function of the old and the new values
    widen: int = 0  # if not 0, the lane function that takes the source from float16 to float32


class Load(NamedTuple):
    """So many runs, and then so many squares, whose records follow this one."""

    runs: int
    squares: int  # if there are runs too, those fill a stage that these come from
    bits: int  # of an element
    fractals: int  # in a square
    has_junk: int  # among its runs


class Run(NamedTuple):
    target: int
    source: int  # or PADDING or JUNK
    width: int


class Square(NamedTuple):
    """Neighbouring fractals that are transposed as one."""

    target: int
    source: int
    stride: int  # between its fractals in the target, or 0 to drop the second


class Mmad(NamedTuple):
    """L0C (m x n, in NZ) from L0A (m x k, in ZZ) and L0B (k x n, in ZN), all in whole fractals."""

    dtype: int
    m: int
    n: int
    k: int
    k_bytes: int
    a_stride: int  # between rows of fractals
    b_stride: int
    start: int
    conversion: int
    is_sparse: int  # B has half of K, and its indices are where the scales would be


class Fixpipe(NamedTuple):
    """m x n sums, from L0C to a sink whose address is the target's.

    The value is the scale, unless an operand has one for each column.
    """

    m: int
    n: int
    source_stride: int  # between column blocks
    relu: int  # its lane function, or 0
    is_scaled: int
    input_dtype: int
    is_on_chip: int  # the sink
    sink: Sink
