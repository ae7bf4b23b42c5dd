"""Running one core's rows in order, while following which on-chip bytes hold real data."""

from ascend_jit.engine.compiler import entry_point, inner
from ascend_jit.engine.instructions import (
    AWAITED,
    IN_DOUBT,
    ROUTINE_SCRATCH,
    SHADOW,
    UNWRITTEN,
    WRITTEN,
    Operands,
)
from ascend_jit.engine.ir import I8, I64, Emitter, Value, constant, primitive, vector
from ascend_jit.engine.memory import (
    call_routine,
    copy_bytes,
    fill_bytes,
    offset_of,
    read_byte,
    size_of,
    viewer,
    write_byte,
    write_int64,
)
from ascend_jit.machine.jitted.records import (
    ANY_JUNK,
    NO_JUNK,
    OWN_STATES,
    PADDING_JUNK,
    READ,
    Progress,
    Row,
)
from ascend_jit.machine.jitted.spans import ROW_BYTES, header_at, place_of, row_at, span_at

_progress_at = viewer(Progress)
_OPERANDS, _OPERAND_BYTES = offset_of(Row, "operands"), size_of(Operands)
_TARGET = offset_of(Operands, "target")
_STAGE_BYTES = SHADOW + 256 * 1024  # for a source in UB, and its states
SCRATCH_BYTES = ROUTINE_SCRATCH + 4096 + 2 * _STAGE_BYTES
NOTICED_BITS = 8
_PIECE = 128


@primitive
def _states_in(emit: Emitter, address: Value, count: Value) -> Value:
    """The states of some bytes, as a set of bits."""
    states, rest = I64(0), emit.and_(count, 31)
    tail = emit.add(address, emit.sub(count, rest))
    for start, turns, lanes in ((address, emit.lshr(count, 5), 32), (tail, rest, 1)):
        seen = [
            emit.variable(constant(vector(I8, lanes), 0)) for _ in (UNWRITTEN, AWAITED, WRITTEN)
        ]
        with emit.loop(turns) as turn:
            values = emit.load(vector(I8, lanes), emit.step(start, turn, lanes))
            for state, flags in enumerate(seen):
                is_so = emit.lanewise("sext", emit.compare(values, "==", state), I8)
                emit.set(flags, emit.or_(emit.get(flags), is_so))
        for state, flags in enumerate(seen):
            is_seen = emit.any_lane(emit.compare(emit.get(flags), "!=", 0))
            states = emit.or_(states, emit.shl(emit.builder.zext(is_seen, I64), state))
    return states


@primitive
def _all_written(emit: Emitter, address: Value, count: Value) -> Value:
    """The usual case, in whole pieces of 128 bytes. Each Mmad asks it of all its sums."""
    others = emit.variable(constant(vector(I8, _PIECE), 0))
    with emit.loop(emit.udiv(count, _PIECE)) as turn:
        states = emit.load(vector(I8, _PIECE), emit.step(address, turn, _PIECE))
        emit.set(others, emit.or_(emit.get(others), emit.xor(states, WRITTEN)))
    words = emit.builder.bitcast(emit.get(others), vector(I64, _PIECE // 8))
    return emit.builder.zext(emit.builder.not_(emit.any_lane(emit.compare(words, "!=", 0))), I64)


@inner
def _leave(row: Row, number: int) -> None:
    header, (start, end, pitch, width) = header_at(row.operation), place_of(row, number)
    for run in range(start + SHADOW, end + SHADOW, pitch):
        if not header.keeps_junk:
            fill_bytes(run, header.leaves, width)
            continue
        for byte in range(run, run + width):
            write_byte(byte, header.leaves if read_byte(byte) != UNWRITTEN else UNWRITTEN)


@entry_point
def run_rows(rows: int, first: int, end: int, scratch: int, tolerated: int, shadow: int) -> int:
    """Returns what the rows noticed, and above that the first row that it did not run.

    It stops before a row that reads junk, other than in the `tolerated` states. If `shadow` is
    not 0, the rows' source is in GM, and its states lie so much further on.
    """
    noticed, operands = 0, scratch + ROUTINE_SCRATCH
    for index in range(first, end):
        row = row_at(rows + index * ROW_BYTES)
        header = header_at(row.operation)
        spans = range(header.global_spans, header.global_spans + header.on_chip_spans)
        copy_bytes(operands, rows + index * ROW_BYTES + _OPERANDS, _OPERAND_BYTES)
        to_states = shadow
        for number in spans:
            span = span_at(row.operation, number)
            start, stop, pitch, width = place_of(row, number)
            if span.mode != READ:
                continue
            states = 0
            for run in range(start + SHADOW, stop + SHADOW, pitch):
                is_usual = width % _PIECE == 0 and _all_written(run, width)
                states |= 1 << WRITTEN if is_usual else _states_in(run, width)
            if states != 1 << WRITTEN:
                to_states, faults = SHADOW, states & 1 << AWAITED
                core, is_all_junk = _progress_at(row.core), states == 1 << UNWRITTEN
                if header.junk == PADDING_JUNK:
                    core.has_padding |= not is_all_junk
                    is_all_junk = is_all_junk and not (core.has_padding or core.has_doubt)
                    core.has_doubt |= is_all_junk and not tolerated & 1 << UNWRITTEN
                leaves_in_doubt = core.has_doubt and not header.writes_own
                if not faults and (header.junk == NO_JUNK or is_all_junk or leaves_in_doubt):
                    faults = 1 << UNWRITTEN
                if faults & ~tolerated and header.junk != ANY_JUNK:
                    return index << NOTICED_BITS | noticed
            if header.reads_first:
                target, target_end, _, _ = place_of(row, spans.stop - 1)
                if start < target_end and target < stop:
                    stage = operands + 4096 + (span.operand - 1) * _STAGE_BYTES
                    copy_bytes(stage, start, stop - start)
                    copy_bytes(stage + SHADOW, start + SHADOW, stop - start)
                    write_int64(operands + _TARGET + 8 * span.operand, stage - span.start)
        if to_states:
            write_int64(operands + IN_DOUBT, _progress_at(row.core).has_doubt)
        if header.routine:
            noticed |= call_routine(
                header.routine, header.instruction, operands, to_states, scratch
            )
        for number in spans:
            if header.leaves != OWN_STATES and span_at(row.operation, number).mode != READ:
                _leave(row, number)
    return end << NOTICED_BITS | noticed
