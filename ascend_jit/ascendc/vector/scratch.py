"""Bytes that a chip's call overwrites on its way, and that no routine here needs."""

import functools

from ascend_jit.base.dtypes import uint8
from ascend_jit.base.enums import UB, Pipe
from ascend_jit.base.regions import Region
from ascend_jit.engine.instructions import UNWRITTEN
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import OWN_STATES, WRITE
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import TARGET, Kind, Operation, Span
from ascend_jit.machine.pipes import fences


def work_in(
    core: Core,
    call: str,
    pointer: Pointer,
    region: Region,
    is_exact: bool = True,
    leaves_junk: bool = True,
    pipe: Pipe = Pipe.PIPE_V,
) -> None:
    """Issue a write that keeps the values. In C++, the bytes of an exact region become junk.

    Python programs have been free to keep data there.
    """
    if region.end > (size := pointer.buffer.end - pointer.address):
        core.launch.forbid(
            "not-on-a2",
            f"On a chip, {call} works in {region.end} bytes of its tensor in "
            f"`{pointer.buffer.name}`, which has {size}. Make that larger.",
        )
        return
    is_junk = is_exact and leaves_junk and not core.launch.is_lenient
    core.issue(_working(call, region, is_exact, is_junk, pipe), pointer)


@functools.lru_cache(DECODED)
def _working(call: str, region: Region, is_exact: bool, is_junk: bool, pipe: Pipe) -> Operation:
    spans = [Span(TARGET, WRITE, UB, uint8, region, is_exact=is_exact)]
    leaves, barrier = UNWRITTEN if is_junk else OWN_STATES, fences("V_V" * (pipe is Pipe.PIPE_V))
    # It is part of a call, so it does not race with that call's other operations.
    return Operation(call, Kind.VECTOR, pipe, spans, leaves=leaves, before=barrier, after=barrier)


def overlap(first: Pointer, first_bytes: int, second: Pointer, second_bytes: int) -> bool:
    return -first_bytes < first.address - second.address < second_bytes
