"""Whole runs of float16 to float32 and back, for vector code. NumPy converts them one by one."""

from ascend_jit.engine.casts import load_floats, narrow, with_one_nan
from ascend_jit.engine.compiler import entry_point
from ascend_jit.engine.ir import F32, Emitter, Value, primitive, vector
from ascend_jit.engine.job import FLOAT16

LANES = 16


@primitive
def _widen(emit: Emitter, target: Value, source: Value) -> None:
    emit.store(load_floats(emit, FLOAT16, source, LANES), target)


@primitive
def _narrow(emit: Emitter, target: Value, source: Value) -> None:
    values = with_one_nan(emit, emit.load(vector(F32, LANES), source))
    emit.store(narrow(emit, FLOAT16, values), target)


@entry_point
def convert_halves(halves: int, floats: int, count: int, widens: int) -> None:
    """Convert `count` values, at least LANES. The last vector may overlap the one before."""
    for start in range(0, count, LANES):
        first = min(start, count - LANES)
        if widens:
            _widen(floats + 4 * first, halves + 2 * first)
        else:
            _narrow(halves + 2 * first, floats + 4 * first)
