"""UB's banks. Each of 16 groups serves one read and one write of 32 bytes in a cycle."""

from ascend_jit.base.integers import BLOCK_BYTES, REPEAT_BYTES
from ascend_jit.engine.compiler import inner
from ascend_jit.machine.recording import PLACE_BITS
from ascend_jit.timing.model.records import Record
from ascend_jit.timing.timeline.rates import SHARED_BANK_CYCLES

_GROUPS, _BLOCKS_PER_REPEAT = 16, REPEAT_BYTES // BLOCK_BYTES
_BANK_BYTES = 2**16  # a group's three banks lie so far apart


@inner
def vector_cycles(price: Record, places: int) -> float:
    """The cycles of an instruction's repeats. `places` are its operands' addresses in UB."""
    period = 1  # after so many repeats, each operand is back in the same groups
    for operand in range(price.operands):
        while price.repeat_strides[operand] * period % _GROUPS:
            period *= 2
    period, cycles = min(period, price.repeats), 0.0
    for repeat in range(period):
        cycles += _cycles_of(price, places, repeat)
    return float(cycles * price.repeats / period)


@inner
def _cycles_of(price: Record, places: int, repeat: int) -> float:
    """A repeat reads its sources while the one before it writes."""
    written, depth = _groups(price, places, 0, repeat - 1)
    cycles, earlier, earlier_depth = max(price.repeat_cycles, depth), 0, 0
    for source in range(1, price.operands):
        if source == 2 and _place(places, 1) == _place(places, 2):
            break  # one read serves both
        groups, depth = _groups(price, places, source, repeat)
        turns = depth + (earlier_depth if groups & earlier else 0)
        cycles = max(cycles, turns * price.repeat_cycles)
        is_in_bank = _place(places, source) // _BANK_BYTES == _place(places, 0) // _BANK_BYTES
        if is_in_bank and groups & written:  # a bank cannot be read and written at once
            cycles = max(cycles, SHARED_BANK_CYCLES)
        earlier, earlier_depth = groups, depth
    return float(cycles)


@inner
def _groups(price: Record, places: int, operand: int, repeat: int) -> tuple[int, int]:
    """A bit for each group that a repeat of an operand uses, and the blocks that it has in each."""
    first = _place(places, operand) // BLOCK_BYTES + repeat * price.repeat_strides[operand]
    stride, groups, count = price.block_strides[operand], 0, 0
    for block in range(_BLOCKS_PER_REPEAT):
        bit = 1 << (first + block * stride) % _GROUPS
        groups, count = groups | bit, count + (groups & bit == 0)
    return groups, _BLOCKS_PER_REPEAT // count if stride else 1


@inner
def _place(places: int, operand: int) -> int:
    return places >> PLACE_BITS * operand & (1 << PLACE_BITS) - 1
