"""The routines that take a whole repeat at a time: comparisons, selections and reductions."""

from ascend_jit.base.integers import BLOCK_BYTES, REPEAT_BYTES
from ascend_jit.engine.compiler import inner, routine
from ascend_jit.engine.instructions import IN_DOUBT, SHADOW, UNWRITTEN, WRITTEN, Operands
from ascend_jit.engine.memory import (
    call_routine,
    copy_bytes,
    fill_bytes,
    read_byte,
    read_int32,
    read_int64,
    size_of,
    viewer,
    write_byte,
    write_int32,
    write_int64,
)
from ascend_jit.engine.vector_records import Choice, Reduction, Repeats, Strides

_operands_at, repeats_at = viewer(Operands), viewer(Repeats)
_choice_at, _reduction_at = viewer(Choice), viewer(Reduction)
REPEATS_BYTES = size_of(Repeats)
_BLOCKS = REPEAT_BYTES // BLOCK_BYTES
_NO_LANE = -1  # in place of a state
# Places in the scratch memory. Like the chip's, each has its states SHADOW further on.
_FIRST, _SECOND, _OLD, _RESULT, _ALL_LANES, _SUMS = range(0, 6 * REPEAT_BYTES, REPEAT_BYTES)


@inner
def mask_of(instruction: int, repeat: int) -> int:
    """The address of a repeat's bits."""
    return instruction + 16 * (repeat == repeats_at(instruction).repeats - 1)


@inner
def bit_at(bits: int, lane: int) -> int:
    return read_byte(bits + (lane >> 3)) >> (lane & 7) & 1


@inner
def rank_of(address: int, size: int) -> int:
    """An integer that is in the same order as the float here."""
    bits = read_int32(address) << (64 - 8 * size) >> 32
    return -(bits & 0x7FFFFFFF) if bits < 0 else bits


@inner
def _has_lanes(mask: int, block: int, size: int) -> int:
    if size == 4:
        return read_byte(mask + block)
    return read_byte(mask + 2 * block) | read_byte(mask + 2 * block + 1)


@inner
def _packed(start: int, strides: Strides, repeat: int, mask: int, size: int, room: int) -> int:
    """Where a repeat's blocks lie side by side. Those that the mask leaves out are not touched."""
    start += repeat * strides.repeat
    if strides.block == BLOCK_BYTES:
        return start
    for block in range(_BLOCKS):
        if _has_lanes(mask, block, size):
            source, place = start + block * strides.block, room + block * BLOCK_BYTES
            copy_bytes(place, source, BLOCK_BYTES)
            copy_bytes(place + SHADOW, source + SHADOW, BLOCK_BYTES)
    return room


@inner
def _spread(room: int, value: int, size: int) -> None:
    word = value * (0x0001000100010001 if size == 2 else 0x0000000100000001)
    for offset in range(0, REPEAT_BYTES, 8):
        write_int64(room + offset, word)
    fill_bytes(room + SHADOW, WRITTEN, REPEAT_BYTES)


@routine
def run_comparison(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    """Eight lanes share a byte and its state. It is junk if all are, or in doubt if any is."""
    call, at = _choice_at(instruction + REPEATS_BYTES), _operands_at(operands)
    size, second, result = call.size, scratch + _SECOND, scratch + _RESULT
    _spread(second, at.value, size)
    for repeat in range(repeats_at(instruction).repeats):
        mask = mask_of(instruction, repeat)
        first = _packed(at.first, call.first, repeat, mask, size, scratch + _FIRST)
        if not call.has_scalar:
            second = _packed(at.second, call.second, repeat, mask, size, scratch + _SECOND)
        fill_bytes(result, 0, call.bits_stride)
        fill_bytes(result + SHADOW, WRITTEN, call.bits_stride)
        call_routine(call.function, result, first, second, mask)
        for byte in range(BLOCK_BYTES // size if to_states else 0):
            best, worst = UNWRITTEN if read_byte(mask + byte) else WRITTEN, WRITTEN
            for lane in range(8 * byte, 8 * byte + 8):
                if bit_at(mask, lane):
                    place = SHADOW + lane * size
                    state = min(read_byte(first + place), read_byte(second + place))
                    best, worst = max(best, state), min(worst, state)
            write_byte(result + SHADOW + byte, worst if read_int64(operands + IN_DOUBT) else best)
        for side in (0, SHADOW):
            target = at.target + repeat * call.bits_stride + side
            copy_bytes(target, result + side, call.bits_stride)
    return 0


@routine
def run_selection(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    """The `bias` operand has the bits."""
    call, at = _choice_at(instruction + REPEATS_BYTES), _operands_at(operands)
    size, second, result = call.size, scratch + _SECOND, scratch + _RESULT
    _spread(second, at.value, size)
    for repeat in range(repeats_at(instruction).repeats):
        mask, bits = mask_of(instruction, repeat), at.bias + repeat * call.bits_stride
        first = _packed(at.first, call.first, repeat, mask, size, scratch + _FIRST)
        if not call.has_scalar:
            second = _packed(at.second, call.second, repeat, mask, size, scratch + _SECOND)
        old = _packed(at.target, call.target, repeat, mask, size, scratch + _OLD)
        for side in (0, SHADOW):
            call_routine(call.function, result + side, first + side, second + side, bits)
        for byte in range(BLOCK_BYTES // size):
            if read_byte(bits + SHADOW + byte) != WRITTEN:
                fill_bytes(result + SHADOW + 8 * byte * size, UNWRITTEN, 8 * size)
        for side in (0, SHADOW):
            call_routine(call.function, result + side, result + side, old + side, mask)
        for block in range(_BLOCKS):
            if _has_lanes(mask, block, size):
                target = at.target + repeat * call.target.repeat + block * call.target.block
                copy_bytes(target, result + block * BLOCK_BYTES, BLOCK_BYTES)
                copy_bytes(target + SHADOW, result + block * BLOCK_BYTES + SHADOW, BLOCK_BYTES)
    return 0


@inner
def _worst_state(call: Reduction, source: int, mask: int, group: int, to_states: int) -> int:
    worst = _NO_LANE
    for lane in range(group * call.group, (group + 1) * call.group):
        if bit_at(mask, lane):
            worst = read_byte(source + SHADOW + lane * call.size)
            if worst != WRITTEN or not to_states:
                break
    return worst


@inner
def _keep_extreme(call: Reduction, kept: int, result: int, repeat: int, lane: int) -> None:
    """The register holds the extreme of all the repeats, and then its place. A NaN wins."""
    infinity = 0x7C000000 if call.size == 2 else 0x7F800000
    new, old = call.sign * rank_of(result, call.size), call.sign * rank_of(kept, call.size)
    if new == old == 0:  # -0 is less than 0
        new -= call.sign * (read_byte(result + call.size - 1) >> 7)
        old -= call.sign * (read_byte(kept + call.size - 1) >> 7)
    if repeat == 0 or (abs(old) <= infinity and (new > old or abs(new) > infinity)):
        copy_bytes(kept, result, 4)
        write_int32(kept + 4, repeat * call.source.repeat // call.size + lane)


@inner
def _store(call: Reduction, target: int, value: int, index: int, state: int) -> None:
    for offset, source, size in (
        (call.value_at, value, call.size),
        (call.index_at, index, call.index_size),
    ):
        if offset >= 0:
            copy_bytes(target + offset, source, size)
            fill_bytes(target + offset + SHADOW, state, size)


@routine
def run_reduction(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    call, at = _reduction_at(instruction + REPEATS_BYTES), _operands_at(operands)
    size, result, index, worst = call.size, scratch + _RESULT, scratch + _OLD, WRITTEN
    groups = REPEAT_BYTES // size // call.group
    for repeat in range(repeats_at(instruction).repeats):
        mask = mask_of(instruction, repeat)
        source = _packed(at.first, call.source, repeat, mask, size, scratch + _FIRST)
        lane = call_routine(call.function, result, source, mask, 0)
        write_int32(index, lane)
        for group in range(groups):
            state = _worst_state(call, source, mask, group, to_states)
            if state != _NO_LANE:
                target = at.target + repeat * call.target_stride + group * size
                _store(call, target, result + group * size, index, state)
                worst = min(worst, state)
        if call.sign and groups == 1:
            _keep_extreme(call, at.quant, result, repeat, lane)
            write_byte(at.quant + SHADOW, worst)
    return 0


@routine
def run_total(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    """One result for all the repeats."""
    call, at = _reduction_at(instruction + REPEATS_BYTES), _operands_at(operands)
    size, result, sums, worst = call.size, scratch + _RESULT, scratch + _SUMS, WRITTEN
    count = repeats_at(instruction).repeats
    for repeat in range(count):
        mask, source = mask_of(instruction, repeat), at.first + repeat * call.source.repeat
        lane = call_routine(call.function, result, source, mask, 0)
        worst = min(worst, _worst_state(call, source, mask, 0, to_states))
        if call.sign:
            _keep_extreme(call, at.quant, result, repeat, lane)
        elif call.add and repeat:
            call_routine(call.add, sums, sums, result, 1)
        else:
            copy_bytes(sums + repeat * size, result, size)
    fill_bytes(scratch + _ALL_LANES, 255, 16)
    while count > 1 and not call.sign and not call.add:
        _spread(sums + count * size, 1 << 8 * size - 1, size)  # -0, which changes no sum
        count = -(-count // call.group)
        for turn in range(count):
            source = sums + turn * REPEAT_BYTES
            call_routine(call.function, sums + turn * size, source, scratch + _ALL_LANES, 0)
    if not call.sign:
        copy_bytes(at.quant, sums, size)
    write_byte(at.quant + SHADOW, worst)
    fill_bytes(at.second + SHADOW, UNWRITTEN, call.spoiled)
    _store(call, at.target, at.quant, at.quant + 4, worst)
    return 0
