"""Accesses that stay inside their buffer, yet run over the edge of the matrix in it.

A kernel never says where in a buffer a matrix starts, so that is inferred, and only from evidence.
"""

from collections.abc import Hashable

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.errors import KernelError
from ascend_jit.base.layouts import Axis, Share
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import describe_overrun
from ascend_jit.checking.outputs import Outputs
from ascend_jit.machine.cores import Core
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.memory import Pointer


class _FirstSeen(dict[Hashable, int]):
    """The first address, or line, at which a launch used each matrix."""

    def __init__(self, _: Launch) -> None:
        super().__init__()


def check_share(core: Core, pointer: Pointer, share: Share) -> None:
    """Diagnose a share in GM that wraps into the next line, or runs on below the last one."""
    buffer, matrix, size = pointer.buffer, share.matrix, share.size
    if buffer.stray:  # the access itself will say so
        return
    _, _, bits, pitch, c0 = share.layout
    along, across = (matrix.rows, matrix.columns) if c0 else (matrix.columns, matrix.rows)
    per_line = c0 or 1
    is_buffer = buffer.end - buffer.start == size
    corner, is_known = buffer.start, True
    if not is_buffer:
        corner, is_known = _corner(core.launch, pointer, matrix.name, pitch, size)
    offset, step_bits = pointer.address - corner, bits * per_line
    line, place = offset // pitch, offset % pitch * 8 // step_bits
    first = line * per_line
    if line < 0 or (first >= across.whole and not is_known):
        return
    # From a guessed corner, only a place on the cores' grid is more than chance.
    is_placed = is_known or place % along.extent == 0 == first % across.extent
    if is_placed and 0 < place < along.whole and place + along.extent > pitch * 8 // step_bits:
        _report(pointer, share, along, place, "rows" if c0 else "columns")
    elif across.is_as_tiled:
        # A matrix may start on any line of a larger array, so the first share seen must be on top.
        top = line if is_known else (pointer.address - buffer.start) // pitch
        is_placed = (
            is_buffer
            or core.launch.parts[_FirstSeen].setdefault(
                (buffer, pitch, size, matrix.name, corner), top
            )
            == 0
            or buffer.end - corner == size
        )
        if is_placed and first % across.extent == 0 < across.whole - first < across.extent:
            _report(pointer, share, across, first, "columns" if c0 else "rows")


def check_copy(launch: Launch, pointer: Pointer, rows: Region, call: str, side: str) -> None:
    """Diagnose a strided copy in GM whose runs cross the ends of an array's own rows, or of C's.

    `side` tells a copy's source from its target, which may share a buffer.
    """
    buffer, pitch = pointer.buffer, rows.pitch
    if buffer.stray:
        return
    corner, is_known = buffer.start, buffer.row_bytes == pitch
    if not is_known and (result := launch.parts[Outputs].result_at(pitch, pointer.dtype.size)):
        corner, is_known = _corner(launch, pointer, side, pitch, result.layout.rows * pitch)
    first = (pointer.address - corner) % pitch
    if is_known and first + rows.width > pitch:
        first, end, whole = map(pointer.elements_in, (first, first + rows.width, pitch))
        _stop(
            pointer,
            rows,
            f"{call} covers columns {first}-{end - 1} of the {whole} in `{buffer.name}`, so each "
            f"row runs into the next. Check the offset, or copy only {whole - first}.",
        )


def room_in_rows(launch: Launch, pointer: Pointer, rows: Region) -> tuple[int, int, int] | None:
    """Where else a copy would pass `check_copy`: a pitch, its own byte in a row, and the last.

    None if that depends on more than its address.
    """
    if not rows.has_gaps:
        return 1, 0, 0
    if pointer.buffer.row_bytes == rows.pitch:
        return rows.pitch, pointer.address - pointer.buffer.start, rows.pitch - rows.width
    return None if launch.parts[Outputs].result_at(rows.pitch, pointer.dtype.size) else (1, 0, 0)


def _corner(launch: Launch, pointer: Pointer, role: str, pitch: int, size: int) -> tuple[int, bool]:
    """Where the matrix starts, and whether that is more than a guess.

    A flat buffer may hold several, so the guess is the first share seen in this role and shape.
    """
    buffer = pointer.buffer
    if buffer.end - buffer.start == size or buffer.row_bytes == pitch:
        return buffer.start, True
    first = launch.parts[_FirstSeen].setdefault((buffer, role, pitch, size), pointer.address)
    for corner in (pointer.origin, buffer.start):
        if corner == first and 0 <= pointer.address - corner < size:
            return corner, True
    return first, False


def _report(pointer: Pointer, share: Share, axis: Axis, first: int, what: str) -> None:
    _stop(
        pointer,
        share.region,
        f"{share.matrix.name}'s share covers {what} {first}-{first + axis.extent - 1} of "
        f"{axis.whole}, past the matrix's edge in `{pointer.buffer.name}`. Call SetTail with "
        f"{axis.name} = {axis.whole - first}, or check this core's offset.",
    )


def _stop(pointer: Pointer, offsets: Region, message: str) -> None:
    region = offsets.moved(pointer.address)
    if not pointer.buffer.holds(region):
        raise KernelError("out-of-bounds", f"{message} It {describe_overrun(pointer, region)}.")
    fail("past-edge", message)
