"""The routine of copies, which carries each byte's state along with its value."""

from ascend_jit.base.integers import BLOCK_BYTES
from ascend_jit.engine.compiler import inner, routine
from ascend_jit.engine.instructions import SHADOW, WRITTEN, Copy, Operands
from ascend_jit.engine.memory import (
    call_routine,
    copy_bytes,
    fill_bytes,
    prefetch,
    read_byte,
    viewer,
    write_int64,
)

_operands_at = viewer(Operands)
_copy_at = viewer(Copy)
_ROWS_TOGETHER, _ROWS_AHEAD = 4, 8


@inner
def _repeat_element(target: int, element: int, size: int, byte_count: int) -> None:
    copy_bytes(target, element, size)
    while size < byte_count:
        copy_bytes(target + size, target, min(size, byte_count - size))
        size *= 2


@inner
def _copy_to_blocks(copy: Copy, target: int, source: int) -> None:
    """A matrix into NZ, a few rows at a time so that each line of the cache is filled at once."""
    whole, rest = copy.width - copy.width % BLOCK_BYTES, copy.width % BLOCK_BYTES
    for top in range(0, copy.runs, _ROWS_TOGETHER):
        rows, block = min(copy.runs - top, _ROWS_TOGETHER), target + top * copy.target_pitch
        start = source + top * copy.source_pitch
        for first in range(start, start + whole, BLOCK_BYTES):
            for row in range(rows):
                piece = first + row * copy.source_pitch
                prefetch(piece + _ROWS_AHEAD * copy.source_pitch)
                copy_bytes(block + row * copy.target_pitch, piece, BLOCK_BYTES)
            block += copy.block_stride
        for row in range(rows if rest else 0):  # zeros fill the last block
            fill_bytes(block + row * copy.target_pitch, 0, BLOCK_BYTES)
            copy_bytes(
                block + row * copy.target_pitch, start + whole + row * copy.source_pitch, rest
            )


@inner
def _copy_states_to_blocks(copy: Copy, states: int, source: int, to_states: int) -> None:
    is_column = copy.target_pitch == BLOCK_BYTES
    for done in range(0, copy.width, BLOCK_BYTES):
        fill_bytes(states, WRITTEN, BLOCK_BYTES * copy.runs * is_column)
        for row in range(copy.runs if to_states or not is_column else 0):
            block, first = states + row * copy.target_pitch, source + row * copy.source_pitch + done
            fill_bytes(block, WRITTEN, BLOCK_BYTES)
            if to_states:
                copy_bytes(block, first + to_states, min(copy.width - done, BLOCK_BYTES))
        states += copy.block_stride
    rest, last = copy.width % BLOCK_BYTES, states - copy.block_stride
    for row in range(copy.runs if rest and copy.pad_state != WRITTEN else 0):
        fill_bytes(last + row * copy.target_pitch + rest, copy.pad_state, BLOCK_BYTES - rest)


@routine
def run_copy(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    """`to_states` leads from the source to its bytes' states. It is 0 if all are written."""
    copy, at = _copy_at(instruction), _operands_at(operands)
    if copy.block_stride:
        _copy_to_blocks(copy, at.target, at.first)
        _copy_states_to_blocks(copy, at.target + SHADOW, at.first, to_states)
        return 0
    write_int64(scratch, at.value)
    for run in range(copy.runs):
        target, source = at.target + run * copy.target_pitch, at.first + run * copy.source_pitch
        if copy.merge:
            call_routine(copy.merge, target, target, source, copy.width // copy.size)
            continue
        if copy.widen:
            call_routine(copy.widen, target, source, 0, copy.width // 2)
            for byte in range(copy.width):
                state = read_byte(source + to_states + byte) if to_states else WRITTEN
                fill_bytes(target + SHADOW + 2 * byte, state, 2)
            continue
        if copy.padded:
            _repeat_element(
                target, source if copy.pads_with_first else scratch, copy.size, copy.padded
            )
            if copy.is_on_chip:
                fill_bytes(target + SHADOW, copy.pad_state, copy.padded)
            target += copy.left
        copy_bytes(target, source, copy.width)
        if copy.is_on_chip and to_states:
            copy_bytes(target + SHADOW, source + to_states, copy.width)
        elif copy.is_on_chip:
            fill_bytes(target + SHADOW, WRITTEN, copy.width)
    return 0
