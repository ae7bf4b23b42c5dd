"""Reading operands from global memory as words, in squares of 8 K steps by 8 rows or columns."""

from ascend_jit.engine.casts import load_floats
from ascend_jit.engine.compiler import inner
from ascend_jit.engine.ir import I8, I16, I32, Emitter, Value, vector
from ascend_jit.engine.job import BFLOAT16, FLOAT16, FLOAT32, INT8, Source

INPUT_TYPES = (FLOAT16, BFLOAT16, FLOAT32, INT8)
PER_WORD = (1, 1, 1, 2)  # K values in a word, by type code
SQUARE = 8


@inner
def address_of(source: Source, row: int, byte: int) -> int:
    return (
        source.address + row * source.row_stride + (byte >> 5) * source.block_stride + (byte & 31)
    )


def along_row(emit: Emitter, row: Value, byte: Value, block_stride: Value) -> Value:
    """The address of a byte in the stored row that starts at `row`."""
    return emit.add(emit.step(row, emit.lshr(byte, 5), block_stride), emit.and_(byte, 31))


def words_across_k(emit: Emitter, dtype: int, address: Value, row_stride: Value) -> Value:
    """One K step of eight neighbours, from a source whose stored rows each have one K."""
    if dtype != INT8:
        return words_along_k(emit, dtype, address)
    even, odd = (emit.load(vector(I8, 8), emit.step(address, i, row_stride)) for i in (0, 1))
    return _paired(emit, emit.shuffle(even, odd, [i // 2 + i % 2 * 8 for i in range(16)]))


def words_along_k(emit: Emitter, dtype: int, address: Value) -> Value:
    """Eight words from consecutive elements."""
    if dtype == INT8:
        return _paired(emit, emit.load(vector(I8, 16), address))
    return emit.lanewise("bitcast", load_floats(emit, dtype, address, SQUARE), I32)


def turned_square(emit: Emitter, dtype: int, rows: list[Value]) -> list[Value]:
    """Eight K steps of eight neighbours, from stored rows that run along K."""
    square = [words_along_k(emit, dtype, row) for row in rows]
    for bit in (1, 2, 4):  # each round swaps one bit between the row and the column index
        low = [8 + (lane ^ bit) if lane & bit else lane for lane in range(8)]
        high = [8 + lane if lane & bit else lane ^ bit for lane in range(8)]
        square = [
            emit.shuffle(square[i & ~bit], square[i | bit], high if i & bit else low)
            for i in range(SQUARE)
        ]
    return square


def _paired(emit: Emitter, values: Value) -> Value:
    return emit.builder.bitcast(emit.lanewise("sext", values, I16), vector(I32, SQUARE))
