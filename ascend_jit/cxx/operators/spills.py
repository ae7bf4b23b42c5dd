"""Junk that a kernel copies past the end of an output, as two of the vendor's samples do.

MatmulLeakyreluCustom copies a whole tile out where the last core's share is a few rows shorter.
SubCustom copies a whole last block of 32 bytes. Any other overrun stays `out-of-bounds`, and so do
these if a byte of real data is among the spare ones.
"""

from ascend_jit.base.enums import UB
from ascend_jit.base.integers import ceil_div
from ascend_jit.base.regions import Region
from ascend_jit.checking.outputs import Outputs
from ascend_jit.engine.instructions import WRITTEN, Copy
from ascend_jit.machine.cores import Core
from ascend_jit.machine.memory import Pointer

_FRACTAL_ROWS = 16


def without_spill(core: Core, call: str, target: Pointer, source: Pointer, copy: Copy) -> Copy:
    """The copy without its spill, or else as it is."""
    room = target.buffer.end - target.address
    excess = (copy.runs - 1) * copy.target_pitch + copy.width - room
    if excess <= 0 or room <= 0 or source.buffer.space != UB:
        return copy
    if copy.runs == 1 and excess < target.buffer.slack:
        kept, spare = copy._replace(width=room), Region.contiguous(source.address + room, excess)
        amount, effect = (
            f"{excess} bytes",
            "only aclrtMalloc's padding makes them harmless",
        )
    elif copy.runs > 1 and core.launch.parts[Outputs].result_at(
        copy.target_pitch, target.dtype.size
    ):
        kept = copy._replace(runs=ceil_div(room, copy.target_pitch))
        if not 0 < (rows := copy.runs - kept.runs) < _FRACTAL_ROWS:
            return copy
        start = source.address + kept.runs * copy.source_pitch
        spare = Region.of(start, rows, copy.source_pitch, copy.width)
        amount, effect = f"{rows} rows", "they overwrite whatever lies there"
    else:
        return copy
    core.log.drain()
    if not source.buffer.holds(spare) or (source.buffer.states_of(spare) == WRITTEN).any():
        return copy
    core.launch.warn_once(
        "write-past-end",
        f"{call} writes {amount} of junk after the end of `{target.buffer.name}`. They are dropped "
        f"here, but on a chip {effect}. Copy only the tail's real part.",
    )
    return kept
