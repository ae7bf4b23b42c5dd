"""Accesses that stay inside their buffer, yet run over the edge of the matrix in it.

A kernel never says where in a buffer a matrix starts, so that is inferred, and only from evidence.
"""

from typing import NamedTuple

from ascend_jit.ascendc.pointer import Pointer
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.errors import KernelError
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.regions import Region


class Axis(NamedTuple):
    """One axis of a stored matrix."""

    name: str  # M, N or K
    extent: int  # of this core's share
    whole: int  # of the original shape
    stride: int  # between the cores' shares, if this one has the tiling's size; otherwise 0
    is_as_tiled: bool = False  # both extents are the tiling's, so `whole` is more than a pitch


class Lines(NamedTuple):
    """A matrix as lines in memory: ND's rows, or NZ's column blocks."""

    along: Axis
    across: Axis
    pitch: int  # bytes
    step_bits: int  # for one step along a line
    per_line: int  # of `across`: 1, or C0 in NZ


def check_share(launch: Launch, name: str, pointer: Pointer, lines: Lines, region: Region) -> None:
    """Diagnose a share that wraps into the next line, or runs on below the last one."""
    along, across, pitch, step_bits, per_line = lines
    if not (pointer.buffer.is_global and pitch):
        return
    size = -(-across.whole // per_line) * pitch
    corner, is_known = _corner(launch, pointer, pitch, size)
    line, byte = divmod(pointer.address - corner, pitch)
    place, first = byte * 8 // step_bits, line * per_line
    if line < 0 or (first >= across.whole and not is_known):
        return
    names = ("columns", "rows") if per_line == 1 else ("rows", "columns")
    # From a guessed corner, only a place on the cores' grid is more than chance.
    is_placed = is_known or place % along.extent == 0
    if is_placed and 0 < place < along.whole and place + along.extent > pitch * 8 // step_bits:
        _report(name, pointer, region, along, place, names[0])
    elif across.is_as_tiled:
        # A matrix may start on any line of a larger array, so the first share seen must be on top.
        top = launch.corners.setdefault((pointer.buffer, pitch, size), line)
        is_placed = top == 0 or pointer.buffer.end - corner == size
        if is_placed and first % across.extent == 0 < across.whole - first < across.extent:
            _report(name, pointer, region, across, first, names[1])


def check_copy(launch: Launch, pointer: Pointer, region: Region, call: str) -> None:
    """Diagnose a strided copy whose runs cross the ends of an array's own rows, or of C's."""
    buffer = pointer.buffer
    if not (buffer.is_global and region.has_gaps):
        return
    corner, is_known = buffer.start, _row_bytes(pointer) == region.pitch
    if not is_known and (result := launch.outputs.result_at(region.pitch, pointer.dtype.size)):
        corner, is_known = _corner(launch, pointer, region.pitch, result.rows * region.pitch)
    first = (region.start - corner) % region.pitch
    if is_known and first + region.width > region.pitch:
        first, end, whole = map(pointer.elements_in, (first, first + region.width, region.pitch))
        _stop(
            pointer,
            region,
            f"{call} covers columns {first}-{end - 1} of the {whole} in `{buffer.name}`, so each "
            f"row runs into the next. Check the offset, or copy only {whole - first}.",
        )


def _row_bytes(pointer: Pointer) -> int:
    array = pointer.buffer.array
    return int(array.shape[-1] * array.itemsize) if array.ndim > 1 else 0


def _corner(launch: Launch, pointer: Pointer, pitch: int, size: int) -> tuple[int, bool]:
    """Where the matrix starts, and whether that is more than a guess."""
    buffer = pointer.buffer
    if buffer.end - buffer.start == size or _row_bytes(pointer) == pitch:
        return buffer.start, True
    first = launch.corners.setdefault((buffer, pitch), pointer.address)
    for corner in (pointer.origin, buffer.start):
        if corner == first and 0 <= pointer.address - corner < size:
            return corner, True
    return (buffer.start if first == pointer.address else first), False


def _report(name: str, pointer: Pointer, region: Region, axis: Axis, first: int, what: str) -> None:
    _stop(
        pointer,
        region,
        f"{name}'s share covers {what} {first}-{first + axis.extent - 1} of {axis.whole}, past the "
        f"matrix's edge in `{pointer.buffer.name}`. Call SetTail with {axis.name} = "
        f"{axis.whole - first}, or check this core's offset.",
    )


def _stop(pointer: Pointer, region: Region, message: str) -> None:
    if not pointer.buffer.holds(region):
        raise KernelError("out-of-bounds", f"{message} It {pointer.describe_overrun(region)}.")
    fail("past-edge", message)
