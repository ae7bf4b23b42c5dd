"""The routines that move elements with their states: shuffles, gathers and sorts."""

from ascend_jit.base.integers import BLOCK_BYTES
from ascend_jit.engine.compiler import inner, routine
from ascend_jit.engine.instructions import SHADOW, UNWRITTEN, WRITTEN, Operands
from ascend_jit.engine.memory import (
    copy_bytes,
    fill_bytes,
    read_byte,
    read_int32,
    read_int64,
    size_of,
    viewer,
    write_int64,
)
from ascend_jit.engine.repeatwise import REPEATS_BYTES, bit_at, mask_of, rank_of, repeats_at
from ascend_jit.engine.vector_records import (
    PAIR_BYTES,
    SORTED_AT_ONCE,
    Compaction,
    Gathering,
    Merge,
    Shuffle,
)

_operands_at, _shuffle_at, _merge_at = viewer(Operands), viewer(Shuffle), viewer(Merge)
_gathering_at, _compaction_at = viewer(Gathering), viewer(Compaction)
_SHUFFLE_BYTES, _MERGE_BYTES = size_of(Shuffle), size_of(Merge)
_QUEUES = 4


@inner
def _move(target: int, source: int, size: int) -> None:
    """A constant size compiles to one instruction."""
    for side in (0, SHADOW):
        if size == 2:
            copy_bytes(target + side, source + side, 2)
        elif size == 4:
            copy_bytes(target + side, source + side, 4)
        else:
            copy_bytes(target + side, source + side, size)


@routine
def run_shuffle(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    call, at = _shuffle_at(instruction), _operands_at(operands)
    size, moves = call.size, instruction + _SHUFFLE_BYTES
    for outer in range(call.outer.turns):
        for turn in range(call.inner.turns):
            target = at.target + outer * call.outer.target_step + turn * call.inner.target_step
            source = at.first + outer * call.outer.source_step + turn * call.inner.source_step
            for move in range(moves, moves + 16 * call.moves, 16):
                _move(target + read_int64(move), source + read_int64(move + 8), size)
    return 0


@routine
def run_gathering(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    """An offset that is junk is not followed, and gives junk."""
    call, at = _gathering_at(instruction + REPEATS_BYTES), _operands_at(operands)
    for repeat in range(repeats_at(instruction).repeats):
        mask = mask_of(instruction, repeat)
        for lane in range(call.lanes):
            target = at.target + repeat * call.target_stride + lane * call.lane_stride
            offset = at.second + 4 * (repeat * call.lanes + lane)
            if not bit_at(mask, lane):
                continue
            if read_int32(offset + SHADOW) == WRITTEN * 0x01010101:
                _move(target, at.first + at.value + read_int32(offset), call.size)
            else:
                fill_bytes(target + SHADOW, UNWRITTEN, call.size)
    return 0


@routine
def run_compaction(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    call, at = _compaction_at(instruction), _operands_at(operands)
    target = at.target
    for repeat in range(call.repeats):
        start, bits = at.first + repeat * call.source.repeat, at.second + repeat * call.bits_stride
        for lane in range(call.lanes):
            if call.pattern >> (lane & 7) & 1 if call.pattern else bit_at(bits, lane):
                block, byte = divmod(lane * call.size, BLOCK_BYTES)
                _move(target, start + block * call.source.block + byte, call.size)
                target += call.size
    return 0


@routine
def run_sort(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    """The instruction is a score's size and the repeats. One junk score spoils its whole repeat."""
    size, at = read_int64(instruction), _operands_at(operands)
    for repeat in range(read_int64(instruction + 8)):
        scores, worst = at.first + repeat * SORTED_AT_ONCE * size, WRITTEN
        target = at.target + repeat * SORTED_AT_ONCE * PAIR_BYTES
        fill_bytes(target, 0, SORTED_AT_ONCE * PAIR_BYTES)
        fill_bytes(target + SHADOW, WRITTEN, SORTED_AT_ONCE * PAIR_BYTES)
        for lane in range(SORTED_AT_ONCE):  # of equal scores, the earlier comes first
            write_int64(scratch + 8 * lane, rank_of(scores + lane * size, size) * 64 - lane)
            worst = min(worst, read_byte(scores + SHADOW + lane * size))
        for lane in range(SORTED_AT_ONCE):
            place = target
            for other in range(SORTED_AT_ONCE):
                is_ahead = read_int64(scratch + 8 * other) > read_int64(scratch + 8 * lane)
                place += PAIR_BYTES * is_ahead
            _move(place, scores + lane * size, size)
            _move(place + 4, at.second + 4 * (repeat * SORTED_AT_ONCE + lane), 4)
        if worst != WRITTEN:
            fill_bytes(target + SHADOW, worst, SORTED_AT_ONCE * PAIR_BYTES)
    return 0


@routine
def run_merge(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    """Once a junk score has been compared, all that follows is junk."""
    call, at = _merge_at(instruction), _operands_at(operands)
    queues, lengths = (at.first, at.second, at.bias, at.quant), instruction + _MERGE_BYTES
    for start in range(0, call.repeats * call.stride, call.stride):
        fill_bytes(scratch, 0, 8 * _QUEUES)  # how many it has taken of each
        worst, end = WRITTEN, at.target + start + call.stride
        for target in range(at.target + start, end, PAIR_BYTES):
            best, source = 0, 0
            for queue in range(_QUEUES):
                taken = read_int64(scratch + 8 * queue)
                if taken < read_int64(lengths + 8 * queue):
                    head = queues[queue] + start + taken * PAIR_BYTES
                    worst = min(worst, read_byte(head + SHADOW))
                    if not source or rank_of(head, call.size) > rank_of(source, call.size):
                        best, source = queue, head
            _move(target, source, PAIR_BYTES)
            if worst != WRITTEN:
                fill_bytes(target + SHADOW, worst, PAIR_BYTES)
            taken = read_int64(scratch + 8 * best) + 1
            write_int64(scratch + 8 * best, taken)
            if call.stops_early and taken == read_int64(lengths + 8 * best):
                if worst != WRITTEN:  # so is the place where it stops
                    fill_bytes(target + SHADOW, worst, end - target)
                copy_bytes(at.value, scratch, 8 * _QUEUES)
                write_int64(at.value + 8 * _QUEUES, worst)
                break
    return 0
