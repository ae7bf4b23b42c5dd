"""Which lanes a vector call works on, and where each operand keeps them."""

import math
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ascend_jit.base.dtypes import DType
from ascend_jit.base.enums import UB, Pipe
from ascend_jit.base.integers import BLOCK_BYTES, ceil_div
from ascend_jit.base.regions import Region
from ascend_jit.engine.vector_records import Repeats, Strides
from ascend_jit.machine.jitted.records import OWN_STATES, SOME_JUNK
from ascend_jit.machine.operations import Code, Kind, Operation, Pass, Span

Runs = tuple[tuple[int, int], ...]  # each an offset and a width, in bytes


class Lanes(NamedTuple):
    """A bit for each lane of a repeat. The last repeat may have fewer."""

    bits: int
    repeats: int
    last: int

    @staticmethod
    def counting(count: int, per_repeat: int) -> "Lanes":
        repeats = ceil_div(count, per_repeat)
        last = (1 << count - (repeats - 1) * per_repeat) - 1
        return Lanes((1 << per_repeat) - 1 if repeats > 1 else last, repeats, last)

    def record(self) -> Repeats:
        words = (bits >> shift for bits in (self.bits, self.last) for shift in (0, 64))
        low, high, last_low, last_high = ((word + 2**63) % 2**64 - 2**63 for word in words)
        return Repeats(low, high, last_low, last_high, self.repeats)


class Walk(NamedTuple):
    """Where an operand has each lane, in bytes."""

    size: int
    per_block: int
    block_stride: int
    repeat_stride: int
    start: int = 0

    @staticmethod
    def of(size: int, block_stride: int, repeat_stride: int) -> "Walk":
        """From strides in blocks, as the calls give them."""
        return Walk(
            size, BLOCK_BYTES // size, block_stride * BLOCK_BYTES, repeat_stride * BLOCK_BYTES
        )

    @property
    def strides(self) -> Strides:
        return Strides(self.block_stride, self.repeat_stride)

    def at(self, lane: int) -> int:
        block, rest = divmod(lane, self.per_block)
        return self.start + block * self.block_stride + rest * self.size

    def trail(self, lanes: Lanes) -> "Trail":
        return Trail(
            self._runs(lanes.bits), lanes.repeats, self.repeat_stride, self._runs(lanes.last)
        )

    def _runs(self, bits: int) -> Runs:
        return tuple((self.at(lane), count * self.size) for lane, count in runs_of(bits, [self]))


class Trail(NamedTuple):
    """The bytes that a call touches in one operand: the same runs in each repeat, `step` apart."""

    runs: Runs
    repeats: int
    step: int
    last: Runs = ()  # of the last repeat, if it has fewer

    def runs_in(self, repeat: int) -> Runs:
        runs = self.last if self.last and repeat == self.repeats - 1 else self.runs
        return tuple((offset + repeat * self.step, width) for offset, width in runs)

    def region(self) -> Region:
        """A small one that holds them all.

        It is one region, since junk is a fault when it fills a region, and not when it pads one.
        """
        starts, last = sorted({offset for offset, _ in self.runs}), self.repeats - 1
        end = max(map(sum, self.runs_in(last) + self.runs_in(max(last - 1, 0))))
        start, step = starts[0], self.step * (last > 0)
        gap = starts[1] - start if starts[1:] else 0
        regions = [Region.contiguous(start, end - start)]
        for pitch in {step, gap, math.gcd(step, gap)} - {0}:
            width = max((offset - start) % pitch + length for offset, length in self.runs)
            width += last * (step % pitch)
            if width < pitch and (end - start - width) % pitch == 0:
                regions.append(Region(start, end, pitch, width))
        return min(regions, key=lambda region: region.runs * region.width)

    def byte_count(self) -> int:
        """A byte that several runs share counts once."""
        last = self.runs_in(self.repeats - 1)
        if not self.runs[1:] and self.step >= self.runs[0][1]:
            return (self.repeats - 1) * self.runs[0][1] + last[0][1]
        earlier = np.array(self.runs) + np.arange(self.repeats - 1)[:, None, None] * (self.step, 0)
        runs = np.concatenate([earlier.reshape(-1, 2), last])
        starts, widths = runs[runs[:, 0].argsort()].T
        ends = np.maximum.accumulate(starts + widths)
        return int((np.minimum(ends, np.append(starts[1:], ends[-1])) - starts).sum())


def groups_of(bits: int, group: int, width: int) -> Runs:
    """The runs of an operand that has `width` bytes for each `group` lanes, if any is in `bits`."""
    firsts, ones = range(0, bits.bit_length(), group), (1 << group) - 1
    flags = "".join("01"[bits >> lane & ones > 0] for lane in firsts)
    return tuple((run.start() * width, len(run[0]) * width) for run in re.finditer("1+", flags))


def runs_of(bits: int, walks: Sequence[Walk]) -> list[tuple[int, int]]:
    """The first lane and the length of each run of set bits that is unbroken in every walk."""
    broken = [walk.per_block for walk in walks if walk.block_stride != walk.per_block * walk.size]
    unit, runs = min(broken, default=bits.bit_length()), []
    for ones in re.finditer("1+", f"{bits:b}"[::-1]):
        lane, end = ones.span()
        while lane < end:
            runs.append((lane, min(end, lane - lane % unit + unit) - lane))
            lane += runs[-1][1]
    return runs


def span(operand: int, mode: int, dtype: DType, where: Trail | Region | int) -> Span:
    """In UB. A number stands for so many bytes from the operand's start."""
    if isinstance(where, Trail):
        region = where.region()
        is_exact = where.byte_count() == region.runs * region.width
        return Span(operand, mode, UB, dtype, region, is_exact=is_exact)
    region = where if isinstance(where, Region) else Region.contiguous(0, where)
    return Span(operand, mode, UB, dtype, region)


def operation(
    call: str,
    spans: Sequence[Span],
    code: Callable[[], Code],
    reads_first: bool = False,
    passes: Sequence[Pass] = (),
) -> Operation:
    """On PIPE_V, with a routine that carries the states along."""
    return Operation(
        call, Kind.VECTOR, Pipe.PIPE_V, spans, code, None, SOME_JUNK, OWN_STATES, reads_first,
        passes=passes,
    )  # fmt: skip
