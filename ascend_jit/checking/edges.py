"""Accesses that stay inside their buffer, yet run over the edge of the matrix in it.

A kernel never says where in a buffer a matrix starts, or how many the buffer holds. So unless the
array's shape shows the edge, only the launch's other accesses can.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import FRACTAL
from ascend_jit.base.layouts import Axis, Share
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import line_at, placed
from ascend_jit.checking.bounds import describe_overrun
from ascend_jit.checking.outputs import Outputs
from ascend_jit.machine.cores import Core
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.memory import Buffer, Pointer


@dataclass
class _Stack:
    """The shares that lie at one pitch in one buffer, in one role."""

    extents: set[int] = field(default_factory=set)  # across the lines; a tail makes a second
    starts: set[int] = field(default_factory=set)
    uncut: dict[int, tuple[Share, str, int]] = field(default_factory=dict)  # with core and site


class _Seen:
    """Where a launch has used matrices in buffers whose shapes do not show their edges."""

    def __init__(self, launch: Launch) -> None:
        self.leftmost: dict[Hashable, int] = {}  # the first address of any block, by its line
        self.fractal_starts: dict[Hashable, dict[int, int]] = defaultdict(dict)  # by their phases
        self.stacks: dict[tuple[Buffer, str, int], _Stack] = defaultdict(_Stack)
        launch.final_checks.append(self._check_stacks)

    def _check_stacks(self) -> None:
        for (buffer, _, _), stack in self.stacks.items():
            for top, (share, _, _) in stack.uncut.items():
                _check_run_from(top, share, stack, buffer)


def check_share(core: Core, pointer: Pointer, share: Share) -> None:
    """Diagnose a share in GM that wraps into the next line, or runs on below the last one."""
    buffer, launch = pointer.buffer, core.launch
    if buffer.stray:  # the access itself will say so
        return
    _, _, bits, pitch, c0 = share.layout
    matrix, per_line = share.matrix, c0 or 1
    along, across = (matrix.rows, matrix.columns) if c0 else (matrix.columns, matrix.rows)
    step_bits, offset = bits * per_line, pointer.address - buffer.start
    is_buffer = buffer.end - buffer.start == share.size
    if is_buffer or buffer.row_bytes == pitch:
        place = offset % pitch * 8 // step_bits if offset > 0 else 0
    else:
        place = _place_in_line(launch, pointer, matrix.name, pitch, across.extent > per_line)
        place = place * 8 // step_bits
    if 0 < place < along.whole and place + along.extent > pitch * 8 // step_bits:
        _stop(pointer, share.region, _past_edge(buffer, share, along, place))
    elif not is_buffer:
        _note_in_stack(core, pointer, share, across)
    elif across.is_as_tiled:
        first = offset // pitch * per_line
        if first % across.extent == 0 < across.whole - first < across.extent:
            _stop(pointer, share.region, _past_edge(buffer, share, across, first))


def check_copy(launch: Launch, pointer: Pointer, rows: Region, call: str, side: str) -> None:
    """Diagnose a strided copy in GM whose runs cross the ends of an array's own rows, or of C's.

    `side` tells a copy's source from its target, which may share a buffer.
    """
    buffer, pitch = pointer.buffer, rows.pitch
    if buffer.stray:
        return
    first = (pointer.address - buffer.start) % pitch
    if buffer.row_bytes != pitch:
        result = launch.parts[Outputs].result_at(pitch, pointer.dtype.size)
        if result is None:
            return
        if buffer.end - buffer.start != result.layout.rows * pitch:
            first = _place_in_line(launch, pointer, side, pitch, is_tall=True)
    if first and first + rows.width > pitch:
        first, end, whole = map(pointer.elements_in, (first, first + rows.width, pitch))
        _stop(
            pointer,
            rows,
            f"{call} covers columns {first}-{end - 1} of the {whole} in `{buffer.name}`, so each "
            f"row runs into the next. Check the offset, or copy only {whole - first}.",
        )


def may_start_matrix(launch: Launch, pointer: Pointer, share: Share) -> bool:
    """Whether an NZ share may be on the fractals of a matrix that starts after its tensor does."""
    buffer, address, pitch = pointer.buffer, pointer.address, share.layout.pitch
    if not buffer.is_global or buffer.end - buffer.start <= share.size:
        return False
    unit = pointer.dtype.bytes_in(FRACTAL * share.layout.c0)
    if pitch % unit:  # as in a C whose M is unaligned
        unit //= FRACTAL
    phase = (address - buffer.start) % unit
    starts = launch.parts[_Seen].fractal_starts[buffer, share.matrix.name, pitch]
    starts[phase] = min(starts.get(phase, address), address)
    is_inside_another = any(
        other != phase and 0 < address - start < pitch for other, start in starts.items()
    )
    return buffer.end - buffer.start >= (phase or unit) + share.size and not is_inside_another


def room_in_rows(launch: Launch, pointer: Pointer, rows: Region) -> tuple[int, int, int] | None:
    """Where else a copy would pass `check_copy`: a pitch, its own byte in a row, and the last.

    None if that depends on more than its address.
    """
    if not rows.has_gaps:
        return 1, 0, 0
    if pointer.buffer.row_bytes == rows.pitch:
        return rows.pitch, pointer.address - pointer.buffer.start, rows.pitch - rows.width
    return None if launch.parts[Outputs].result_at(rows.pitch, pointer.dtype.size) else (1, 0, 0)


def _place_in_line(launch: Launch, pointer: Pointer, role: str, pitch: int, is_tall: bool) -> int:
    """The bytes from an earlier block of several lines, if this one starts in its first; or 0.

    Blocks of different matrices never interleave so, and one that then wraps runs into that block.
    """
    leftmost, address = launch.parts[_Seen].leftmost, pointer.address
    key, line = (pointer.buffer, role, pitch), (address - pointer.buffer.start) // pitch
    places = [address - leftmost.get((key, each), address) for each in (line - 1, line)]
    if is_tall and places[1] <= 0:
        leftmost[key, line] = address
    return max((place for place in places if 0 < place < pitch), default=0)


def _note_in_stack(core: Core, pointer: Pointer, share: Share, across: Axis) -> None:
    key = pointer.buffer, share.matrix.name, share.layout.pitch
    stack = core.launch.parts[_Seen].stacks[key]
    stack.extents.add(across.extent)
    if core.hint:  # the tiling leaves it no work, so it shows nothing about the matrices
        return
    stack.starts.add(pointer.address)
    if across.is_as_tiled and across.whole % across.extent and pointer.address not in stack.uncut:
        stack.uncut[pointer.address] = share, core.name, core.launch.locate()


def _check_run_from(top: int, share: Share, stack: _Stack, buffer: Buffer) -> None:
    """Diagnose just as many shares as the matrix has, one below the other, with the last uncut.

    More or fewer belong to a matrix of another height.
    """
    across = share.matrix.columns if share.layout.c0 else share.matrix.rows
    step = across.extent * share.layout.pitch // (share.layout.c0 or 1)
    count = across.whole // across.extent  # of those before the last
    if top - step in stack.starts or top + (count + 1) * step in stack.starts:
        return
    has_no_tails, meets_next = len(stack.extents) == 1, top + share.size in stack.starts
    run = range(top, top + (count + 1) * step, step)
    if (has_no_tails or meets_next) and all(start in stack.uncut for start in run):
        _, who, site = stack.uncut[run[-1]]
        message = _past_edge(buffer, share, across, count * across.extent)
        fail("past-edge", f"{placed(who, line_at(site))}: {message}")


def _past_edge(buffer: Buffer, share: Share, axis: Axis, first: int) -> str:
    return (
        f"{share.matrix.name}'s share covers {'rows' if axis is share.matrix.rows else 'columns'} "
        f"{first}-{first + axis.extent - 1} of {axis.whole}, past the matrix's edge in "
        f"`{buffer.name}`. Call SetTail with {axis.name} = {axis.whole - first}, or check this "
        "core's offset."
    )


def _stop(pointer: Pointer, offsets: Region, message: str) -> None:
    region = offsets.moved(pointer.address)
    if not pointer.buffer.holds(region):
        raise KernelError("out-of-bounds", f"{message} It {describe_overrun(pointer, region)}.")
    fail("past-edge", message)
