"""Sets of bytes as strided ranges, and a quick way to find the ones that meet."""

from collections.abc import Hashable
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from ascend_jit.arrays import Array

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


class RegionIndex(Generic[_Item]):
    """Items filed by region. A search costs little more than the items that lie nearby.

    Regions of a similar span share a level, whose cells are at least that long. So a region can
    only meet those that start in its own cells, or in the one before.
    """

    def __init__(self) -> None:
        self._levels: dict[int, dict[int, dict[Hashable, _Item]]] = {}

    def put(self, region: Region, key: Hashable, item: _Item) -> bool:
        """File an item. Returns whether it replaces one with the same region and key."""
        shift = (region.end - region.start).bit_length() | 1
        cells = self._levels.setdefault(shift, {})
        cell = cells.setdefault(region.start >> shift, {})
        count = len(cell)
        cell[region, key] = item
        return len(cell) == count

    def near(self, region: Region) -> list[_Item]:
        """Every item that meets `region`, and some that do not, in no repeatable order."""
        start, end = region.start, region.end - 1
        found: list[_Item] = []
        for shift, cells in self._levels.items():
            wanted = range((start >> shift) - 1, (end >> shift) + 1)
            for cell in wanted if len(wanted) <= len(cells) else cells:
                if cell in cells and cell in wanted:
                    found += cells[cell].values()
        return found
