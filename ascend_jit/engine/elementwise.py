"""The routine of the element-wise calls, which carries each byte's state along with its value."""

from ascend_jit.engine.compiler import inner, routine
from ascend_jit.engine.instructions import SHADOW, WRITTEN, Operands
from ascend_jit.engine.memory import (
    call_routine,
    copy_bytes,
    fill_bytes,
    read_byte,
    size_of,
    viewer,
    write_byte,
)
from ascend_jit.engine.vector_records import Elementwise, LaneRun

_operands_at, _record_at, _piece_at = viewer(Operands), viewer(Elementwise), viewer(LaneRun)
_RECORD_BYTES, _PIECE_BYTES = size_of(Elementwise), size_of(LaneRun)


@inner
def _worsen(states: int, size: int, source: int, source_size: int, lanes: int) -> None:
    """Lower each lane's states to those of a source's lane."""
    source += SHADOW
    if size == source_size:
        for byte in range(lanes * size):
            write_byte(states + byte, min(read_byte(states + byte), read_byte(source + byte)))
        return
    for lane in range(lanes):
        start = source + lane * source_size
        state = min(read_byte(start), read_byte(start + source_size - 1))
        if state < read_byte(states + lane * size):
            fill_bytes(states + lane * size, state, size)


@routine
def run_elementwise(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    call, at = _record_at(instruction), _operands_at(operands)
    size, pieces = call.target_size, instruction + _RECORD_BYTES
    states = scratch + SHADOW // 2  # apart from the target's, since that may be a source too
    for repeat in range(call.repeats):
        start = at.target + repeat * call.target_stride
        end = call.last_lanes if repeat == call.repeats - 1 else SHADOW
        for index in range(call.pieces):
            piece = _piece_at(pieces + index * _PIECE_BYTES)
            lanes = max(min(piece.lanes, end - piece.lane), 0)
            target = scratch + piece.lane * size if call.is_chained else start + piece.target
            first = at.first + repeat * call.first_stride + piece.first
            second = at.second + repeat * call.second_stride + piece.second
            if call.sources == 2:
                call_routine(call.function, target, first, second, at.value << 32 | lanes)
            else:
                call_routine(call.function, target, first, at.value, lanes)
            if not to_states:
                fill_bytes(target + SHADOW, WRITTEN, lanes * size)
                continue
            fill_bytes(states, WRITTEN, lanes * size)
            _worsen(states, size, first, call.first_size, lanes)
            _worsen(states, size, second, call.second_size, lanes * (call.sources == 2))
            _worsen(states, size, target, size, lanes * call.reads_target)
            copy_bytes(target + SHADOW, states, lanes * size)
        for index in range(call.pieces if call.is_chained else 0):
            piece = _piece_at(pieces + index * _PIECE_BYTES)
            lanes = max(min(piece.lanes, end - piece.lane), 0)
            for side in (0, SHADOW):
                result = scratch + piece.lane * size + side
                copy_bytes(start + piece.target + side, result, lanes * size)
    return 0
