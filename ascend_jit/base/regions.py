"""Sets of bytes as strided ranges."""

from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array


class Region(NamedTuple):
    """Runs of `width` bytes, `pitch` apart, from `start` up to `end`: addresses or offsets."""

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

    def simplified(self) -> tuple[int, int, int, int]:
        """The same bytes, as one run if they have no gaps."""
        start, end, pitch, width = self
        length = end - start
        return self if width < pitch and width < length else (start, end, length, length)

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

    def addresses(self) -> Array:
        """Of each of its bytes."""
        starts = np.arange(self.start, self.end - self.width + 1, self.pitch)
        return (starts[:, None] + np.arange(self.width)).ravel()

    def contains(self, addresses: Array) -> Array:
        inside = (self.start <= addresses) & (addresses < self.end)
        return np.asarray(inside & ((addresses - self.start) % self.pitch < self.width))
