"""The matrices that a launch should fill or use, and the parts of them that it left out."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ascend_jit.base.diagnoses import fail, warn
from ascend_jit.base.source_lines import placed
from ascend_jit.machine.ledger import Access, Ledger
from ascend_jit.machine.memory import Buffer
from ascend_jit.machine.regions import Region

_Box = tuple[int, int, int, int]  # top, bottom, left, right
_MAX_NAMED = 4


class Dealing(NamedTuple):
    """How a tiling deals a result out."""

    cores: int = 1
    share: int = 0  # elements for each
    covers_all: bool = True  # otherwise the cores loop, or the product is a block of the matrix


class Output(NamedTuple):
    """A result, or an input. In NZ, each column block of `c0` elements is stored as one line."""

    rows: int
    columns: int
    size: int  # of an element
    pitch: int  # bytes between two lines
    c0: int = 0  # 0 outside NZ
    dealing: Dealing = Dealing()
    is_window: bool = False  # of a wider matrix, in which it may start at any column

    @property
    def is_promised(self) -> bool:
        return self.dealing.covers_all and self.dealing.cores > 1

    @property
    def lines(self) -> int:
        return -(-self.columns // self.c0) if self.c0 else self.rows

    @property
    def line_bytes(self) -> int:
        return self.size * (self.rows * self.c0 if self.c0 else self.columns)

    def name_box(self, box: _Box) -> str:
        top, bottom, left, right = box
        left, right = left // self.size, -(-right // self.size)
        if self.c0:
            rows = left // self.c0, -(-right // self.c0)
            (top, bottom), left, right = rows, top * self.c0, min(bottom * self.c0, self.columns)
        return f"rows {top}-{bottom - 1} x columns {left}-{right - 1}"


class Outputs:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._expected: dict[Buffer, Output | None] = {}
        self._shapes_to_copy: dict[int, Output] = {}
        self._copied_to: dict[Buffer, int] = {}
        self._copied_as_rows: dict[Buffer, Output] = {}
        self._inputs: dict[Buffer, Output] = {}

    def expect(self, buffer: Buffer, output: Output | None) -> None:
        """A Matmul writes in place here. With None or two layouts, the intent is unknown."""
        if self._expected.setdefault(buffer, output) != output:
            self._expected[buffer] = None

    def expect_copies(self, output: Output) -> None:
        """A Matmul hands its tiles to the kernel, which will copy them to a buffer of this size."""
        self._shapes_to_copy[output.rows * output.columns] = output

    def expect_input(self, buffer: Buffer, matrix: Output) -> None:
        """The cores' shares should add up to this matrix. That is checked if it is the buffer."""
        if buffer.is_global and buffer.end - buffer.start == matrix.lines * matrix.pitch:
            self._inputs.setdefault(buffer, matrix)

    def result_at(self, pitch: int, size: int) -> Output | None:
        """The result handed to the kernel whose rows would be `pitch` bytes apart."""
        return next((c for c in self._shapes_to_copy.values() if c.columns * size == pitch), None)

    def note_copy(self, buffer: Buffer, size: int, region: Region | None) -> None:
        self._copied_to[buffer] = size
        if region and region.has_gaps and (result := self.result_at(region.pitch, size)):
            self._copied_as_rows[buffer] = result

    def check(self) -> None:
        for buffer, size in self._copied_to.items():
            count = (buffer.end - buffer.start) // size
            output = self._shapes_to_copy.get(count) or self._copied_as_rows.get(buffer)
            if output and count >= output.rows * output.columns:
                stored = output._replace(size=size, pitch=output.columns * size)
                self._expected.setdefault(buffer, stored)
        filled = [self._check(buffer, out) for buffer, out in self._expected.items() if out]
        if filled and all(filled):  # otherwise the inputs only show the same fault again
            for buffer, matrix in self._inputs.items():
                self._check_input(buffer, matrix)

    def _check_input(self, buffer: Buffer, matrix: Output) -> None:
        reads = self._ledger.reads_of(buffer.region)
        regions = {read.region.moved(-buffer.start) for read in reads}
        boxes = [box for region in regions for box in _boxes(region, matrix.pitch)]
        holes, _ = _holes(boxes, matrix.lines, matrix.line_bytes)
        if reads and holes and not self._ledger.writes_within(buffer.region):
            warn(
                "unread-input",
                f"{placed(reads[-1].actor.name, reads[-1].line)}: {reads[-1].call} is the last "
                f"read of `{buffer.name}`. All of the result is written, yet of this "
                f"{matrix.rows} x {matrix.columns} input nothing read {_named(matrix, holes)}. "
                "Check each core's offset into it, and SetTail's K.",
            )

    def _check(self, buffer: Buffer, output: Output) -> bool:
        """Returns whether all of it is written."""
        writes, room = self._ledger.writes_within(buffer.region), buffer.end - buffer.start
        if not output.c0 and room < (output.lines - 1) * output.pitch + output.line_bytes:
            # It was tiled for more rows than there are.
            output = output._replace(rows=room // output.pitch)
        extent = output.lines * output.pitch
        if not (writes and extent) or (output.c0 and room < extent):
            return False
        corner = buffer.start
        end = max(write.region.end for write in writes)
        if output.is_window or end > corner + extent:  # it starts further on
            corner = min(write.region.start for write in writes)
        boxes = [box for w in writes for box in _boxes(w.region.moved(-corner), output.pitch)]
        holes, block_bytes = _holes(boxes, output.lines, output.line_bytes)
        cores, share, covers_all = output.dealing
        is_a_part = block_bytes and (cores < 2 or block_bytes <= cores * share * output.size)
        if holes and (covers_all or not is_a_part):
            _report(buffer, output, holes, writes[-1])
        elif not holes and end > corner + extent and not (output.c0 or output.is_window):
            if covers_all:
                _check_spare_cores(output, writes, corner + extent)
            if buffer.array.shape[-2:] == (output.rows, output.columns) and room % extent == 0:
                _check_stack(buffer, output, writes)
        return not holes


def _check_spare_cores(output: Output, writes: list[Access], end: int) -> None:
    """Past a whole result, cores either make further whole ones or should have had no work."""
    beyond = [write for write in writes if write.region.end > end]
    inside = {write.actor.name for write in writes if write.region.start < end}
    spare, cores = {write.actor.name for write in beyond}, output.dealing.cores
    if len(inside) == cores and len(spare) % cores and inside.isdisjoint(spare):
        first = beyond[0]
        fail(
            "past-edge",
            f"{placed(first.actor.name, first.line)}: {first.call} writes "
            f"{first.element(first.region.start)}, past the end of the {output.rows} x "
            f"{output.columns} result. The tiling's usedCoreNum is {cores}, and "
            f"{cores + len(spare)} cores write: return early where GetBlockIdx() has no work.",
        )


def _check_stack(buffer: Buffer, output: Output, writes: list[Access]) -> None:
    """In an array of several results, each one that was begun should be finished."""
    extent = output.rows * output.pitch
    groups: dict[int, list[Access]] = defaultdict(list)
    for write in writes:
        start, end, _, _ = write.region.moved(-buffer.start)
        for index in range(start // extent, (end - 1) // extent + 1):
            groups[index].append(write)
    for index, own in sorted(groups.items()):
        corner = buffer.start + index * extent
        boxes = [box for w in own for box in _boxes(w.region.moved(-corner), output.pitch)]
        if holes := _holes(boxes, output.lines, output.line_bytes)[0]:
            _report(buffer, output._replace(dealing=Dealing()), holes, own[-1], index)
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


def _holes(boxes: list[_Box], lines: int, width: int) -> tuple[list[_Box], int]:
    """The rectangles that no box covers, and the covered part's bytes if it is one rectangle."""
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


def _named(matrix: Output, holes: list[_Box]) -> str:
    parts = [matrix.name_box(hole) for hole in holes[:_MAX_NAMED]]
    return "; ".join(parts + ["and more"] * (len(holes) > _MAX_NAMED))


def _report(
    buffer: Buffer, output: Output, holes: list[_Box], last: Access, index: int = 0
) -> None:
    number = f" number {index}" if index else ""
    message = (
        f"{placed(last.actor.name, last.line)}: {last.call} is the last write to `{buffer.name}`, "
        f"and of its {output.rows} x {output.columns} result{number} nothing wrote "
        f"{_named(output, holes)}. Check blockDim against the tiling's "
        "usedCoreNum, each core's offset and SetTail, and that every tile is taken."
    )
    if output.is_promised:
        fail("unwritten-output", message)
    else:
        warn("unwritten-output", message)
