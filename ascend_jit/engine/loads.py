"""The routine of `LoadData`: runs of bytes into fractals, and squares of fractals turned over."""

from llvmlite import ir

from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, FRACTAL_BYTES
from ascend_jit.engine.compiler import inner, routine
from ascend_jit.engine.instructions import (
    JUNK,
    PADDING,
    SHADOW,
    UNWRITTEN,
    WRITTEN,
    Load,
    Operands,
    Run,
    Square,
)
from ascend_jit.engine.ir import Emitter, Value, primitive, vector
from ascend_jit.engine.memory import (
    copy_bytes,
    fill_bytes,
    read_byte,
    size_of,
    viewer,
    write_byte,
    write_int32,
)

_operands_at, _load_at = viewer(Operands), viewer(Load)
_run_at, _square_at = viewer(Run), viewer(Square)
_LOAD_BYTES, _RUN_BYTES, _SQUARE_BYTES = map(size_of, (Load, Run, Square))
_SPARE, _STAGE = 0, 1024  # the parts of the scratch
_INT4_SIDE = 64


def _transposed(emit: Emitter, rows: list[Value]) -> list[Value]:
    """Interleaving the upper rows with the lower ones, once for each halving, turns a square."""
    side = len(rows)
    lanes = [lane // 2 + lane % 2 * side for lane in range(2 * side)]
    for _ in range(side.bit_length() - 1):
        pairs = zip(rows[: side // 2], rows[side // 2 :], strict=True)
        rows = [
            emit.shuffle(*pair, part) for pair in pairs for part in (lanes[:side], lanes[side:])
        ]
    return rows


@primitive
def _turn_square(emit: Emitter, bits: Value, source: Value, target: Value, stride: Value) -> None:
    """A square's fractals follow one another in the source, and are `stride` apart in the target.

    Those of 8 bits lie one below the other, and those of 32 bits side by side.
    """
    for width in emit.cases(bits, (8, 16, 32)):
        size = width // 8
        c0, side = BLOCK_BYTES // size, 8 if size == 4 else 16 // size
        row_type = vector(ir.IntType(width), side)

        def place(
            start: Value, step: Value | int, row: Value, column: Value, c0: int = c0
        ) -> Value:
            fractal = emit.add(emit.udiv(row, FRACTAL), emit.udiv(column, c0))
            line = emit.step(emit.step(start, fractal, step), emit.urem(row, FRACTAL), BLOCK_BYTES)
            return emit.step(line, emit.urem(column, c0), BLOCK_BYTES // c0)

        with emit.loop(bits.type(4)) as quarter:
            top, left = emit.mul(emit.udiv(quarter, 2), side), emit.mul(emit.urem(quarter, 2), side)
            start, end = place(source, FRACTAL_BYTES, top, left), place(target, stride, left, top)
            rows = [emit.load(row_type, start, row * BLOCK_BYTES) for row in range(side)]
            for index, row in enumerate(_transposed(emit, rows)):
                emit.store(row, end, index * BLOCK_BYTES)


@inner
def _turn_int4(source: int, target: int, stride: int, is_states: bool) -> None:
    for row in range(_INT4_SIDE):
        line, shift = target + row // FRACTAL * stride + row % FRACTAL * BLOCK_BYTES, row % 2 * 4
        for byte in range(BLOCK_BYTES):
            upper = source + 2 * byte * BLOCK_BYTES + row // 2
            low, high = read_byte(upper), read_byte(upper + BLOCK_BYTES)
            pair = low >> shift & 15 | (high >> shift & 15) << 4
            write_byte(line + byte, min(low, high) if is_states else pair)


@inner
def _turn(bits: int, source: int, target: int, stride: int, is_states: bool) -> None:
    if bits == 4:
        _turn_int4(source, target, stride, is_states)
    else:
        _turn_square(bits, source, target, stride)


@inner
def _move(run: Run, target: int, source: int, padding: int, to_states: int) -> None:
    if run.source == JUNK:
        fill_bytes(target, 0, run.width)
    elif run.source == PADDING:
        for byte in range(0, run.width, 4):
            write_int32(target + byte, padding)
    elif run.width == FRACTAL_BYTES:  # a constant count compiles to vector moves
        copy_bytes(target, source, FRACTAL_BYTES)
    else:
        copy_bytes(target, source, run.width)
    if to_states and run.source >= 0:
        copy_bytes(target + SHADOW, source + to_states, run.width)
    else:
        fill_bytes(target + SHADOW, UNWRITTEN if run.source == JUNK else WRITTEN, run.width)


@routine
def run_load(instruction: int, operands: int, to_states: int, scratch: int) -> int:
    """The value has the padding's bits, repeated to 4 bytes."""
    load, at = _load_at(instruction), _operands_at(operands)
    start = scratch + _STAGE if load.squares else at.target
    for index in range(load.runs):
        run = _run_at(instruction + _LOAD_BYTES + index * _RUN_BYTES)
        _move(run, start + run.target, at.first + run.source, at.value, to_states)
    squares, source = instruction + _LOAD_BYTES + load.runs * _RUN_BYTES, at.first
    if load.runs:
        source, to_states = start, SHADOW if to_states or load.has_junk else 0
    for index in range(load.squares):
        square = _square_at(squares + index * _SQUARE_BYTES)
        target = at.target + square.target
        stride = square.stride or scratch + _SPARE - target
        _turn(load.bits, source + square.source, target, stride, False)
        if to_states:
            _turn(load.bits, source + square.source + to_states, target + SHADOW, stride, True)
        for fractal in range(0 if to_states else load.fractals):
            fill_bytes(target + fractal * stride + SHADOW, WRITTEN, FRACTAL_BYTES)
    return 0
