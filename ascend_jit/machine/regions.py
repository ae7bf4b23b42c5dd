"""Sets of bytes as strided ranges, and a quick way to find the ones that meet."""

from collections.abc import Collection, Hashable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ascend_jit.base.arrays import Array

_Item = TypeVar("_Item")


class Region(NamedTuple):
    """Runs of `width` bytes, `pitch` apart, from host address `start` up to `end`."""

    start: int
    end: int
    pitch: int
    width: int

    @staticmethod
    def of(start: int, runs: int, pitch: int, width: int) -> "Region":
        return Region(start, start + (runs - 1) * pitch + width, pitch or width, width)

    @staticmethod
    def contiguous(start: int, byte_count: int) -> "Region":
        return Region(start, start + byte_count, byte_count, byte_count)

    @staticmethod
    def spanning(first: "Region", last: "Region") -> "Region":
        """Everything from the start of one region to the end of a later one."""
        return Region.contiguous(first.start, last.end - first.start)

    @property
    def runs(self) -> int:
        return (self.end - self.start - self.width) // self.pitch + 1

    @property
    def has_gaps(self) -> bool:
        return self.width < self.pitch and self.width < self.end - self.start

    def moved(self, byte_count: int) -> "Region":
        return Region(self.start + byte_count, self.end + byte_count, self.pitch, self.width)

    def repeated(self, count: int, step: int) -> list["Region"]:
        """`count` copies, `step` bytes apart, in as few regions as describe them exactly."""
        if count == 1 or step == 0:
            return [self]
        if not self.has_gaps:
            return [Region.of(self.start, count, step, self.end - self.start)]
        if step <= self.width:  # side by side
            return [Region.of(self.start, self.runs, self.pitch, self.width + (count - 1) * step)]
        if step == self.runs * self.pitch:  # one below the other
            return [Region.of(self.start, count * self.runs, self.pitch, self.width)]
        return [self.moved(index * step) for index in range(count)]

    def may_overlap(self, other: "Region") -> bool:
        """Never misses an overlap, and tells apart the side-by-side blocks of one matrix."""
        if self.end <= other.start or other.end <= self.start:
            return False
        if self.pitch != other.pitch:
            return True
        shift = (other.start - self.start) % self.pitch
        return shift < self.width or shift + other.width > self.pitch

    def first_shared(self, other: "Region") -> int | None:
        """The lowest address in both regions, or None if they share no byte."""
        if not self.may_overlap(other):
            return None
        if self.runs > other.runs:
            return other.first_shared(self)
        starts = np.arange(self.start, self.end - self.width + 1, self.pitch)
        run = np.maximum((starts - other.start - other.width) // other.pitch + 1, 0)
        candidates = np.maximum(starts, other.start + run * other.pitch)
        shared = candidates[(candidates < starts + self.width) & (run < other.runs)]
        return int(shared[0]) if shared.size else None

    def contains(self, addresses: Array) -> Array:
        inside = (self.start <= addresses) & (addresses < self.end)
        return np.asarray(inside & ((addresses - self.start) % self.pitch < self.width))


class _Level(Generic[_Item]):
    """Regions of one pitch and a similar size, in a grid of cells that are at least that size.

    A region is filed by its start: by address, and then by its place within the pitch.
    """

    __slots__ = ("cells", "high", "longest", "low", "widest")

    def __init__(self, low: int) -> None:
        self.cells: dict[int, dict[int, dict[Region, dict[Hashable, _Item]]]] = {}
        self.low = self.high = low
        self.longest = self.widest = 0


class RegionIndex(Generic[_Item]):
    """Items filed by region. A search costs little more than the regions that lie nearby."""

    def __init__(self) -> None:
        self._levels: dict[tuple[int, int, int], _Level[_Item]] = {}

    def put(self, region: Region, key: Hashable, item: _Item) -> bool:
        """File an item. Returns whether it replaces one with the same region and key."""
        start, end, pitch, width = region
        if width >= pitch or width >= end - start:
            pitch = width = 1  # with no gaps, it has no place within a pitch
        shift, column_shift = (end - start - 1).bit_length(), (width - 1).bit_length()
        level = self._levels.get((shift, pitch, column_shift))
        if level is None:
            level = self._levels[shift, pitch, column_shift] = _Level(start)
        columns = level.cells.setdefault(start >> shift, {})
        cell = columns.setdefault(start % pitch >> column_shift, {})
        if (items := cell.get(region)) is None:
            items = cell[region] = {}
            if start < level.low:
                level.low = start
            if end > level.high:
                level.high = end
            if end - start > level.longest or width > level.widest:
                level.longest = max(level.longest, end - start)
                level.widest = max(level.widest, width)
        is_known = key in items
        items[key] = item
        return is_known

    def near(self, region: Region) -> list[tuple[Region, dict[Hashable, _Item]]]:
        """The regions that may overlap this one, with their items, in no repeatable order."""
        start, end, own_pitch, width = region
        found = []
        for (shift, pitch, column_shift), level in self._levels.items():
            if end <= level.low or level.high <= start:
                continue
            places = None  # within the pitch; None for all of them
            reach = level.widest - 1 + (end - start if own_pitch % pitch else width)
            if reach < pitch:
                places = _places((start - level.widest + 1) % pitch, reach, pitch, column_shift)
            rows = range((start - level.longest + 1) >> shift, ((end - 1) >> shift) + 1)
            for columns in _among(level.cells, rows):
                for cell in columns.values() if places is None else _among(columns, places):
                    for entry in cell.items():
                        if region.may_overlap(entry[0]):
                            found.append(entry)
        return found


def _places(first: int, count: int, pitch: int, shift: int) -> Collection[int]:
    """The cells of `count` bytes in a row, which may wrap around the pitch."""
    last = first + count - 1
    if last < pitch:
        return range(first >> shift, (last >> shift) + 1)
    return {*range(first >> shift, (pitch >> shift) + 1), *range(((last - pitch) >> shift) + 1)}


def _among(cells: dict[int, _Item], wanted: Collection[int]) -> list[_Item]:
    if len(wanted) <= len(cells):
        return [cells[index] for index in wanted if index in cells]
    return [cell for index, cell in cells.items() if index in wanted]
