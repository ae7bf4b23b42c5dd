"""The routine of the high-level vector calls, which runs their steps and carries states along."""

from ascend_jit.engine.compiler import inner, routine
from ascend_jit.engine.instructions import SHADOW, WRITTEN, Operands
from ascend_jit.engine.memory import (
    call_routine,
    copy_bytes,
    fill_bytes,
    offset_of,
    read_byte,
    read_int64,
    size_of,
    viewer,
    write_byte,
)
from ascend_jit.engine.step_records import (
    MAP,
    MAP_SCALAR,
    MOVE,
    SCRATCH,
    UNPACK,
    VALUE_BYTES,
    Place,
    Step,
)

_step_at, _STEP_BYTES = viewer(Step), size_of(Step)
_TARGET, _VALUE = offset_of(Operands, "target"), offset_of(Operands, "value")


@inner
def _start_of(place: Place, operands: int, scratch: int) -> int:
    base = scratch if place.base == SCRATCH else read_int64(operands + _TARGET + 8 * place.base)
    return base + place.offset


@inner
def _move(target: int, source: int, lanes: int, size: int, stride: int) -> None:
    if stride == size:
        copy_bytes(target, source, lanes * size)
        return
    for lane in range(lanes):
        if size == 4:  # a constant count compiles to one move
            copy_bytes(target + 4 * lane, source + lane * stride, 4)
        else:
            copy_bytes(target + size * lane, source + lane * stride, size)


@inner
def _carry_states(step: Step, target: int, first: int, second: int) -> None:
    size = step.target.stride
    for lane in range(step.lanes):
        if step.kind == UNPACK:
            state = read_byte(first + lane // 2)
        else:
            state = read_byte(first + lane * step.first.stride)
            state = min(state, read_byte(second + lane * step.second.stride))
        for byte in range(target + lane * size, target + (lane + 1) * size):
            write_byte(byte, state)


@routine
def run_steps(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    """`to_states` is 0 if the operands hold no junk, and then the scratch needs no states."""
    copy_bytes(scratch, operands + _VALUE, VALUE_BYTES)
    fill_bytes(scratch + SHADOW, WRITTEN, VALUE_BYTES)
    for index in range(read_int64(instruction)):
        step = _step_at(instruction + 8 + index * _STEP_BYTES)
        target = _start_of(step.target, operands, scratch)
        first = _start_of(step.first, operands, scratch)
        second = _start_of(step.second, operands, scratch)
        for _ in range(step.rows):
            if step.kind == MAP:
                call_routine(step.function, target, first, second, step.lanes)
            elif step.kind == MAP_SCALAR:
                call_routine(step.function, target, first, read_int64(second), step.lanes)
            elif step.kind == MOVE:
                _move(target, first, step.lanes, step.target.stride, step.first.stride)
            else:
                call_routine(step.function, target, first, 0, step.lanes // 2)
            if to_states:
                _carry_states(step, target + SHADOW, first + SHADOW, second + SHADOW)
            elif step.target.base != SCRATCH:
                fill_bytes(target + SHADOW, WRITTEN, step.lanes * step.target.stride)
            target += step.target.pitch
            first += step.first.pitch
            second += step.second.pitch
    return 0
