"""The routine of copies, which carries each byte's state along with its value."""

from ascend_jit.base.integers import BLOCK_BYTES
from ascend_jit.engine.compiler import inner, routine
from ascend_jit.engine.instructions import SHADOW, WRITTEN, Copy, Operands
from ascend_jit.engine.memory import (
    call_routine,
    copy_bytes,
    fill_bytes,
    read_byte,
    viewer,
    write_int64,
)

_operands_at = viewer(Operands)
_copy_at = viewer(Copy)


@inner
def _repeat_element(target: int, element: int, size: int, byte_count: int) -> None:
    copy_bytes(target, element, size)
    while size < byte_count:
        copy_bytes(target + size, target, min(size, byte_count - size))
        size *= 2


@inner
def _copy_to_blocks(copy: Copy, target: int, source: int, to_states: int) -> None:
    """One row of a matrix, into NZ. Zeros fill its last block."""
    for done in range(0, copy.width, BLOCK_BYTES):
        count = min(copy.width - done, BLOCK_BYTES)
        fill_bytes(target + SHADOW, WRITTEN, BLOCK_BYTES)
        if count == BLOCK_BYTES:  # a constant count compiles to one vector move
            copy_bytes(target, source + done, BLOCK_BYTES)
        else:
            fill_bytes(target, 0, BLOCK_BYTES)
            copy_bytes(target, source + done, count)
        if to_states:
            copy_bytes(target + SHADOW, source + done + to_states, count)
        target += copy.block_stride


@routine
def run_copy(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    """`to_states` leads from the source to its bytes' states. It is 0 if all are written."""
    copy, at = _copy_at(instruction), _operands_at(operands)
    write_int64(scratch, at.value)
    for run in range(copy.runs):
        target, source = at.target + run * copy.target_pitch, at.first + run * copy.source_pitch
        if copy.block_stride:
            _copy_to_blocks(copy, target, source, to_states)
            continue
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
