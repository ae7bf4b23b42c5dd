"""Which of an Mmad's sums are junk: those with junk in their row of A, column of B, or bias."""

from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, FRACTAL_BYTES
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.instructions import FROM_BIAS, SHADOW, UNWRITTEN, WRITTEN, Mmad, Operands
from ascend_jit.engine.job import INT8, LINE
from ascend_jit.engine.memory import fill_bytes, read_byte, read_int64, write_byte, zero_bytes

_EIGHT_WRITTEN = WRITTEN * 0x0101010101010101
_UNKNOWN, _IS_ZERO, _IS_NOT_ZERO = range(3)
_MAX_BYTES = 4096  # along K, of integers

# An input: its address, its rows (of A) or columns (of B), and the bytes between two fractals
# across those and along K.
Side = tuple[int, int, int, int]


@inner
def _byte_of(side: Side, line: int, byte: int) -> int:
    start, _, across, along = side
    return (
        start + (line >> 4) * across + (line & 15) * BLOCK_BYTES + (byte >> 5) * along + byte % 32
    )


@inner
def _is_zero(side: Side, byte: int, memo: int) -> bool:
    """Whether one step of K has zeros, and no other real data."""
    if read_byte(memo + byte) == _UNKNOWN:
        real, bits = 0, 0
        for line in range(side[1]):
            address = _byte_of(side, line, byte)
            if read_byte(address + SHADOW) == WRITTEN:
                real, bits = real + 1, bits | read_byte(address)
        write_byte(memo + byte, _IS_ZERO if real and not bits else _IS_NOT_ZERO)
    return read_byte(memo + byte) == _IS_ZERO


@inner
def _has_junk(side: Side, line: int, width: int, other: Side, memo: int) -> bool:
    """With a `memo`, junk that meets only zeros does not count. A float's might be a NaN."""
    for first in range(0, width, 8):
        states = _byte_of(side, line, first) + SHADOW
        for byte in range(first, min(first + 8, width) * (read_int64(states) != _EIGHT_WRITTEN)):
            is_junk = read_byte(states + byte - first) != WRITTEN
            if is_junk and not (memo and _is_zero(other, byte, memo)):
                return True
    return False


@inner
def follow_junk(shape: Mmad, at: Operands, room: int) -> None:
    m, n, width = shape.m, shape.n, shape.k_bytes
    a = at.first, m, shape.a_stride, FRACTAL_BYTES if m > 1 else BLOCK_BYTES
    b = at.second, n, FRACTAL_BYTES + 0 * m, shape.b_stride
    a_memo = room if shape.dtype == INT8 and not shape.is_sparse else 0
    b_memo, b_width = a_memo and room + _MAX_BYTES, (width + shape.is_sparse) >> shape.is_sparse
    zero_bytes(room, 2 * _MAX_BYTES)
    states, column_bytes = at.target + SHADOW, (m + FRACTAL - 1) // FRACTAL * FRACTAL * LINE
    for row in range(m):
        for left in range(0, n * _has_junk(a, row, width, b, b_memo), FRACTAL):
            line = states + left // FRACTAL * column_bytes + row * LINE
            fill_bytes(line, UNWRITTEN, 4 * min(n - left, FRACTAL))
    for column in range(n):
        lacks_bias = (
            shape.start == FROM_BIAS and read_byte(at.bias + 4 * column + SHADOW) != WRITTEN
        )
        if lacks_bias or _has_junk(b, column, b_width, a, a_memo):
            first = states + column // FRACTAL * column_bytes + column % FRACTAL * 4
            for element in range(first, first + m * LINE, LINE):
                fill_bytes(element, UNWRITTEN, 4)
