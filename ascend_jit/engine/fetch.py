"""Reading operands from global memory as words, in squares of 8 K steps by 8 rows or columns."""

from ascend_jit.engine.casts import widen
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


def words_across_k(
    emit: Emitter, dtype: int, address: Value, row_stride: Value, block_stride: Value, lanes: int
) -> Value:
    """One K step of 8 or 16 neighbours, from a source whose stored rows each have one K."""
    if dtype == INT8:
        even, odd = (
            emit.load(vector(I8, lanes), emit.step(address, i, row_stride)) for i in (0, 1)
        )
        pairs = emit.shuffle(even, odd, [i // 2 + i % 2 * lanes for i in range(2 * lanes)])
        return _widened(emit, dtype, emit.builder.bitcast(pairs, vector(I16, lanes)))
    if dtype != FLOAT32:
        return _widened(emit, dtype, emit.load(vector(I16, lanes), address))
    blocks = [emit.step(address, i, block_stride) for i in range(lanes // SQUARE)]
    return _joined(emit, blocks, SQUARE)


def turned(emit: Emitter, dtype: int, rows: list[Value], width: int) -> list[Value]:
    """The K steps in `width` bytes of some stored rows that run along K, a lane for each row.

    They are turned as they are stored, 32 bits at a time, and only then widened.
    """
    count, lanes = width // 4, len(rows)
    words = [_joined(emit, rows[i::count], count) for i in range(count)]
    for bit in (1, 2, 4)[: count.bit_length() - 1]:  # swap a bit between row and column index
        low = [lanes + (lane ^ bit) if lane & bit else lane for lane in range(lanes)]
        high = [lanes + lane if lane & bit else lane ^ bit for lane in range(lanes)]
        words = [
            emit.shuffle(words[i & ~bit], words[i | bit], high if i & bit else low)
            for i in range(count)
        ]
    if dtype == FLOAT32:
        return words
    halves = [emit.lshr(word, shift) for word in words for shift in (0, 16)]
    return [_widened(emit, dtype, emit.lanewise("trunc", half, I16)) for half in halves]


def _joined(emit: Emitter, addresses: list[Value], count: int) -> Value:
    """`count` times 32 bits from each address."""
    if len(addresses) == 1:
        return emit.load(vector(I32, count), addresses[0])
    half = len(addresses) // 2
    low, high = _joined(emit, addresses[:half], count), _joined(emit, addresses[half:], count)
    return emit.shuffle(low, high, range(2 * half * count))


def _widened(emit: Emitter, dtype: int, bits: Value) -> Value:
    """Words from 16 bits each: a float, or two int8."""
    lanes = bits.type.count
    if dtype == INT8:
        pairs = emit.lanewise("sext", emit.builder.bitcast(bits, vector(I8, 2 * lanes)), I16)
        return emit.builder.bitcast(pairs, vector(I32, lanes))
    return emit.lanewise("bitcast", widen(emit, dtype, bits), I32)
