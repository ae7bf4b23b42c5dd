"""What the engine is asked to do, as plain integers. Addresses and strides count bytes."""

from typing import Any, NamedTuple

import numpy as np

# Element types. A 32-bit "word" of a packed operand is one float32, or two int8 widened to int16.
FLOAT16, BFLOAT16, FLOAT32, INT8, INT32 = range(5)
TYPE_CODES = {
    "float16": FLOAT16,
    "bfloat16": BFLOAT16,
    "float32": FLOAT32,
    "int8": INT8,
    "int32": INT32,
    "int4": INT8,  # widened on its way in
}
ELEMENT_BYTES = (2, 2, 4, 1, 4)  # by type code

# What else happens to the inputs on their way to the cube.
AS_STORED, FROM_INT4, HF32_EVEN, HF32_AWAY = range(4)

ATOMIC_ADD, ATOMIC_MAX, ATOMIC_MIN = 1, 2, 3

LINE = 64  # bytes in 16 words: one K step of a packed strip, or one row of an L0C fractal
THIN_COLUMNS = 32  # that a thin tile reads from B at a time

# What the output stage noticed, as bits.
CAST_OVERFLOWED, SUM_SATURATED = 1, 2


class Source(NamedTuple):
    """A or B. Byte c of stored row r is at r * row_stride + c // 32 * block_stride + c % 32."""

    address: int
    row_stride: int
    block_stride: int  # 32 for ND
    k_is_inner: int  # whether stored rows run along K
    end: int  # of the share. Up to here, reading past a tile's edge is safe and saves a copy
    nibble: int = 0  # 1 if int4 data starts in the upper half of its first byte


class Product(NamedTuple):
    """One core's share of a product, and the walk over its tiles."""

    dtype: int
    m: int
    n: int
    k: int
    base_m: int
    base_n: int
    base_k: int
    order: int
    group: int
    conversion: int
    first_k: int  # where K starts, to wrap around at its end; a multiple of base_k
    a: Source
    b: Source
    bias_address: int  # 0 for no bias
    bias_dtype: int
    quant_address: int = 0  # of the 64-bit parameters, or 0 for none
    quant_step: int = 0  # between two columns' parameters
    earlier_sums: int = 0  # if not 0, a copy of L0C to start from instead of the bias


class Sink(NamedTuple):
    """C. Element (r, c) is at r * row_stride + c // c0 * block_stride + c % c0 * its size."""

    address: int
    row_stride: int
    block_stride: int
    dtype: int
    pad_to: int  # rows are written to a multiple of this many columns, with zeros
    atomic: int
    c0: int
    slot_bytes: int = 0  # if not 0, the tile at step t is packed on its own, t slots further on
    is_nz: int = 0  # the layout within such a slot


class Pairing(NamedTuple):
    """Product i finds its operand (i % modulus + i // divisor) * step bytes further on."""

    modulus: int = 1
    divisor: int = 1
    step: int = 0


class Batch(NamedTuple):
    a: Pairing = Pairing()
    b: Pairing = Pairing()
    bias: Pairing = Pairing()
    c: Pairing = Pairing()


class Job(NamedTuple):
    """The tiles that a product's walk reaches from `first_step` up to `end_step`.

    Steps past the end of the walk start it again, for the next product of a batch.
    """

    product: Product
    c: Sink
    first_step: int
    end_step: int
    batch: Batch = Batch()


class Task(NamedTuple):
    """A job in a round, and what fills its blanks."""

    job: Job
    a: int
    b: int
    bias: int
    quant: int
    c: int
    first_step: int
    end_tile: int  # tiles in the round up to the end of this job
    last_a: int  # the number of the round's last task with this A
    last_b: int


class Board(NamedTuple):
    """The head of a round of independent jobs, shared by its threads. Its tasks follow it."""

    next_tile: int
    work_done: int  # multiply-adds
    noticed: int
    stop: int
    tiles: int
    threads: int
    room: int  # for the panels in each thread's scratch


def layout_of(record: type) -> np.dtype[Any]:
    """A record as it lies in memory: its integers in order, 8 bytes each."""
    fields = record.__annotations__.items()
    return np.dtype([(name, np.int64 if kind is int else layout_of(kind)) for name, kind in fields])


# The fixed start of a thread's scratch.
L0C_BYTES = 128 * 1024
EDGE = 0  # room to zero-pad one partial piece of an operand or a result
OWN_JOB = EDGE + 1024  # a copy of the job, with the addresses of its current product
PREFETCHES = OWN_JOB + 1024  # the list of lines to prefetch
L0C = PREFETCHES + 16 * 1024
WIDE_SUMS = L0C + L0C_BYTES  # int64 sums, for products that could overflow int32
STAGING = WIDE_SUMS + 2 * L0C_BYTES  # a thin tile's operands, or 2048 x 256 of int4 as int8
BUCKETS = 1024
SIDES = STAGING + 2048 * 256 + 4096  # where to find A's panels, and B's
SIDE_BYTES = LINE + 8 * BUCKETS
PING_PONG = SIDES + 2 * SIDE_BYTES  # a double buffer for A, and one for B
PING_PONG_BYTES = 2 * 128 * 129 * LINE  # a block is at most 128 strips of 128 steps
PANELS = PING_PONG + 2 * PING_PONG_BYTES
