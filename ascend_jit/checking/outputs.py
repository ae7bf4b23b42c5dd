"""The matrices that a launch should fill or use, and the parts of them that it left out."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ascend_jit.base.diagnoses import fail, warn
from ascend_jit.base.integers import ceil_div
from ascend_jit.base.layouts import Layout
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import Line, placed
from ascend_jit.machine.jitted.records import READS, WRITES
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.ledger import Access
from ascend_jit.machine.memory import Buffer

_Box = tuple[int, int, int, int]  # top, bottom, left, right
_MAX_NAMED = 4
_ALIGNMENT = 512  # bytes, to which kernels commonly pad the matrices in a buffer


class Dealing(NamedTuple):
    """How a tiling deals a result out."""

    cores: int = 1
    share: int = 0  # elements for each
    covers_all: bool = True  # otherwise the cores loop, or the product is a block of the matrix


class Output(NamedTuple):
    layout: Layout
    dealing: Dealing = Dealing()
    is_window: bool = False  # of a wider matrix, in which it may start at any column


class Outputs:
    def __init__(self, launch: Launch) -> None:
        self._log = launch.log
        self._expected: dict[Buffer, Output | None] = {}
        self._shapes_to_copy: dict[int, Output] = {}
        self._copied_to: dict[Buffer, int] = {}
        self._copied_as_rows: dict[Buffer, Output] = {}
        self._copies_have_other_shapes = False
        self._inputs: dict[Buffer, Layout] = {}

    def expect(self, buffer: Buffer, output: Output | None) -> None:
        """A Matmul writes in place here. With None or two layouts, the intent is unknown."""
        is_agreed = buffer not in self._expected or self._expected[buffer] == output
        self._expected[buffer] = output if is_agreed else None

    def expect_copies(self, output: Output | None) -> None:
        """A Matmul hands its tiles to the kernel, which will copy them to a buffer of this size.

        With None the shape is not the tiling's, so a pitch no longer tells which result is copied.
        """
        if output is None:
            self._copies_have_other_shapes = True
        else:
            self._shapes_to_copy[output.layout.rows * output.layout.columns] = output

    def expect_input(self, buffer: Buffer, matrix: Layout) -> None:
        """The cores' shares should add up to this matrix. That is checked if it is the buffer."""
        if buffer.is_global and buffer.end - buffer.start == matrix.lines * matrix.pitch:
            self._inputs.setdefault(buffer, matrix)

    def result_at(self, pitch: int, size: int) -> Output | None:
        """The result handed to the kernel whose rows would be `pitch` bytes apart."""
        for count in self._shapes_to_copy:
            if self._shapes_to_copy[count].layout.columns * size == pitch:
                return self._shapes_to_copy[count]
        return None

    def note_copy(self, buffer: Buffer, size: int, pitch: int = 0) -> None:
        """The kernel copies elements of this size to GM: if there is a pitch, in rows."""
        self._copied_to[buffer] = size
        if pitch and (result := self.result_at(pitch, size)):
            self._copied_as_rows[buffer] = result

    def check(self) -> None:
        if self._copies_have_other_shapes:
            self._copied_as_rows.clear()
        for buffer, size in self._copied_to.items():
            count = (buffer.end - buffer.start) // size
            output = self._shapes_to_copy.get(count) or self._copied_as_rows.get(buffer)
            if output and count >= output.layout.rows * output.layout.columns:
                layout = output.layout._replace(bits=8 * size, pitch=output.layout.columns * size)
                self._expected.setdefault(buffer, output._replace(layout=layout))
        filled = [self._check(buffer, out) for buffer, out in self._expected.items() if out]
        if filled and all(filled):  # otherwise the inputs only show the same fault again
            for buffer, matrix in self._inputs.items():
                if not self._is_covered(buffer, matrix, READS):
                    self._check_input(buffer, matrix)

    def _is_covered(self, buffer: Buffer, matrix: Layout, modes: int) -> bool:
        """The usual case, in which a buffer is just the matrix and all of that was reached."""
        whole = Region.of(buffer.start, matrix.lines, matrix.pitch, matrix.line_bytes)
        is_buffer = buffer.end - buffer.start == matrix.lines * matrix.pitch > 0
        return is_buffer and not self._log.first_gap(whole, modes)

    def _writes_within(self, buffer: Buffer) -> list[Access]:
        writes = self._log.accesses(buffer.region, WRITES)
        return [write for write in writes if buffer.start <= write.region.start]

    def _check_input(self, buffer: Buffer, matrix: Layout) -> None:
        reads = self._log.accesses(buffer.region, READS)
        holes, _ = _holes(reads, buffer.start, matrix)
        if reads and holes and not self._writes_within(buffer):
            warn(
                "unread-input",
                f"{placed(reads[-1].actor.name, reads[-1].line)}: {reads[-1].call} is the last "
                f"read of `{buffer.name}`. All of the result is written, yet of this "
                f"{matrix.rows} x {matrix.columns} input nothing read {_named(matrix, holes)}. "
                "Check each core's offset into it, and SetTail's K.",
            )

    def _check(self, buffer: Buffer, output: Output) -> bool:
        """Returns whether all of it is written."""
        matrix, (cores, share, covers_all), is_window = output
        if self._is_covered(buffer, matrix, WRITES):
            return True
        writes, room = self._writes_within(buffer), buffer.end - buffer.start
        if not matrix.c0 and room < (matrix.lines - 1) * matrix.pitch + matrix.line_bytes:
            matrix = matrix._replace(rows=room // matrix.pitch)  # it was tiled for more rows
        extent = matrix.lines * matrix.pitch
        if not (writes and extent) or (matrix.c0 and room < extent):
            return False
        corner = buffer.start
        end = max(write.region.end for write in writes)
        if is_window or end > corner + extent:  # it starts further on
            corner = min(write.region.start for write in writes)
        holes, block_bytes = _holes(writes, corner, matrix)
        is_flat = buffer.row_bytes != matrix.pitch and not (matrix.c0 or is_window)
        if holes and room > extent and _is_among_other_data(writes, matrix, is_flat):
            return False
        is_a_part = block_bytes and (cores < 2 or block_bytes <= cores * share * matrix.bits // 8)
        if holes and (covers_all or not is_a_part):
            report = fail if covers_all and cores > 1 else warn
            report("unwritten-output", _message(buffer, matrix, holes, writes[-1]))
        elif not holes and end > corner + extent and not (matrix.c0 or is_window):
            if covers_all:
                _check_spare_cores(matrix, cores, writes, corner + extent)
            if buffer.array.shape[-2:] == (matrix.rows, matrix.columns) and room % extent == 0:
                _check_stack(buffer, matrix, writes)
        return not holes


def _is_among_other_data(writes: list[Access], matrix: Layout, is_flat: bool) -> bool:
    """Whether all the writes, or those of one source line, make a whole result somewhere."""
    by_line: dict[Line, list[Access]] = defaultdict(list)
    for write in writes:
        by_line[write.line].append(write)
    for own in (writes, *by_line.values()):
        if is_flat and _are_whole_matrices(own, matrix):
            return True
        corner = min(write.region.start for write in own)
        if len(own) < len(writes) and not _holes(own, corner, matrix)[0]:
            return True
    return False


def _are_whole_matrices(writes: list[Access], matrix: Layout) -> bool:
    """Whether the writes fill runs of whole rows, no fewer than the result's, with padding between.

    A share that is left out leaves parts of rows, or else a gap of whole ones. Such gaps are also
    what shorter matrices leave of their slots, but the tallest then fills its own.
    """
    regions = {write.region for write in writes}
    starts = np.concatenate([np.arange(r.start, r.end, r.pitch) for r in regions])
    ends = starts + np.concatenate([np.full(r.runs, r.width) for r in regions])
    order = starts.argsort()
    starts, ends = starts[order], np.maximum.accumulate(ends[order])
    breaks = np.flatnonzero(starts[1:] > ends[:-1])
    gaps = starts[breaks + 1] - ends[breaks]
    lengths = ends[np.append(breaks, -1)] - starts[np.append(0, breaks + 1)]
    is_padding = (gaps % matrix.pitch != 0) | (gaps < _ALIGNMENT)
    filled = lengths.sum() if is_padding.all() else lengths.max()
    return bool(filled >= matrix.rows * matrix.pitch and not (lengths % matrix.pitch).any())


def _check_spare_cores(output: Layout, cores: int, writes: list[Access], end: int) -> None:
    """Past a whole result, cores either make further whole ones or should have had no work."""
    beyond = [write for write in writes if write.region.end > end]
    inside = {write.actor.name for write in writes if write.region.start < end}
    spare = {write.actor.name for write in beyond}
    if len(inside) == cores and len(spare) % cores and inside.isdisjoint(spare):
        first = beyond[0]
        fail(
            "past-edge",
            f"{placed(first.actor.name, first.line)}: {first.call} writes "
            f"{first.element(first.region.start)}, past the end of the {output.rows} x "
            f"{output.columns} result. The tiling's usedCoreNum is {cores}, and "
            f"{cores + len(spare)} cores write: return early where GetBlockIdx() has no work.",
        )


def _check_stack(buffer: Buffer, output: Layout, writes: list[Access]) -> None:
    """In an array of several results, each one that was begun should be finished."""
    extent = output.rows * output.pitch
    groups: dict[int, list[Access]] = defaultdict(list)
    for write in writes:
        start, end, _, _ = write.region.moved(-buffer.start)
        for index in range(start // extent, (end - 1) // extent + 1):
            groups[index].append(write)
    for index, own in sorted(groups.items()):
        if holes := _holes(own, buffer.start + index * extent, output)[0]:
            warn("unwritten-output", _message(buffer, output, holes, own[-1], index))
            return


def _boxes(region: Region, pitch: int) -> Iterator[_Box]:
    """A region as rectangles of lines and bytes, in a matrix that starts at address 0."""
    top, left = divmod(region.start, pitch)
    if region.pitch == pitch and left + region.width <= pitch:
        yield top, top + region.runs, left, left + region.width
    elif region.has_gaps:
        for start in range(region.start, region.end, region.pitch):
            yield from _boxes(Region.contiguous(start, region.width), pitch)
    else:
        last, right = divmod(region.end, pitch)
        yield top, top + 1, left, right if last == top else pitch
        if last > top:
            yield top + 1, last, 0, pitch
            yield last, last + 1, 0, right


def _holes(accesses: list[Access], corner: int, matrix: Layout) -> tuple[list[_Box], int]:
    """The rectangles that no access covers, and the covered part's bytes if it is one rectangle."""
    lines, width = matrix.lines, matrix.line_bytes
    regions = {access.region.moved(-corner) for access in accesses}
    boxes = [box for region in regions for box in _boxes(region, matrix.pitch)]
    if (0, lines, 0, width) in boxes:
        return [], lines * width
    boxes = [(max(top, 0), bottom, left, right) for top, bottom, left, right in boxes if bottom > 0]
    tops = sorted({0, lines, *(edge for box in boxes for edge in box[:2] if edge < lines)})
    lefts = sorted({0, width, *(edge for box in boxes for edge in box[2:] if edge < width)})
    row_at, column_at = ({edge: i for i, edge in enumerate(edges)} for edges in (tops, lefts))
    covered = np.zeros((len(tops) - 1, len(lefts) - 1), np.bool_)
    for top, bottom, left, right in boxes:
        if top < lines and left < width:
            covered[row_at[top] : row_at.get(bottom), column_at[left] : column_at.get(right)] = True
    if covered.all():
        return [], lines * width
    rows, columns = np.nonzero(covered)
    is_one_block = rows.size and rows.size == (np.ptp(rows) + 1) * (np.ptp(columns) + 1)
    block_bytes = int(np.diff(tops)[rows] @ np.diff(lefts)[columns]) if is_one_block else 0
    holes: list[_Box] = []
    while len(holes) <= _MAX_NAMED and not covered.all():
        i, j = divmod(int(covered.argmin()), covered.shape[1])
        right = j + int(np.append(covered[i, j:], True).argmax())
        bottom = i + int(np.append(covered[i:, j:right].any(axis=1), True).argmax())
        covered[i:bottom, j:right] = True
        holes.append((tops[i], tops[bottom], lefts[j], lefts[right]))
    return holes, block_bytes


def _named(matrix: Layout, holes: list[_Box]) -> str:
    parts, c0 = [], matrix.c0
    for top, bottom, left, right in holes[:_MAX_NAMED]:
        left, right = left * 8 // matrix.bits, ceil_div(right * 8, matrix.bits)
        if c0:
            rows = left // c0, ceil_div(right, c0)
            (top, bottom), left, right = rows, top * c0, min(bottom * c0, matrix.columns)
        parts.append(f"rows {top}-{bottom - 1} x columns {left}-{right - 1}")
    return "; ".join(parts) + ("; and more" if len(holes) > _MAX_NAMED else "")


def _message(
    buffer: Buffer, matrix: Layout, holes: list[_Box], last: Access, index: int = 0
) -> str:
    number = f" number {index}" if index else ""
    return (
        f"{placed(last.actor.name, last.line)}: {last.call} is the last write to `{buffer.name}`, "
        f"and of its {matrix.rows} x {matrix.columns} result{number} nothing wrote "
        f"{_named(matrix, holes)}. Check blockDim against the tiling's "
        "usedCoreNum, each core's offset and SetTail, and that every tile is taken."
    )
