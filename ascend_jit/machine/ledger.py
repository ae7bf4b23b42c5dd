"""Every access to global memory as a range, and the races between them."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import DType
from ascend_jit.base.source_lines import Line, current_line, placed
from ascend_jit.machine.memory import Buffer
from ascend_jit.machine.ordering import Actor
from ascend_jit.machine.queue import CubeQueue
from ascend_jit.machine.regions import Region, RegionIndex

_SYNC = "Give each core its own part, or order the two with SyncAll or a cross-core flag."


class Access(NamedTuple):
    serial: int  # in the order in which the emulator met them
    region: Region
    buffer: Buffer
    dtype: DType
    call: str
    atomic: int
    bias: int  # the address of a bias that a share of a split K adds, or 0
    actor: Actor
    time: int
    line: Line

    def describe(self) -> str:
        return f"{self.call} ({placed(self.actor.name.lower(), self.line)})"

    def element(self, address: int) -> str:
        """An element by its flat index, and by its array's own indices where those apply."""
        array, index = self.buffer.array, (address - self.buffer.start) * 8 // self.dtype.bits
        place = ""
        if array.ndim > 1 and array.itemsize * 8 == self.dtype.bits:
            place = f", at {[int(i) for i in np.unravel_index(index, array.shape)]}"
        return f"element {index} of `{self.buffer.name}`{place}"


class Overwrite(NamedTuple):
    """A write over other cores' unordered ones. The values decide whether that is an error."""

    access: Access
    rivals: list[Access]
    before: Array


class Ledger:
    def __init__(self, queue: CubeQueue, warn: Callable[[str, str], None]) -> None:
        self.serial = 0
        self.rereads = 0  # in a row, with no write and no read of anything new between them
        self._queue, self._warn = queue, warn
        self._reads: RegionIndex[Access] = RegionIndex()
        self._writes: dict[int, RegionIndex[Access]] = {}  # by atomic mode

    def read(
        self,
        actor: Actor,
        buffer: Buffer,
        dtype: DType,
        region: Region,
        call: str,
        line: Line = None,
    ) -> None:
        """A caller with several accesses to enter may look its `line` up once."""
        self.serial, line = self.serial + 1, line or current_line()
        access = Access(self.serial, region, buffer, dtype, call, 0, 0, actor, actor.time, line)
        if rivals := _unordered(access, self._writes.values()):
            _report(access, "reads", rivals[0], "writes")
        self.rereads = self.rereads + 1 if self._reads.put(region, actor, access) else 0

    def write(
        self,
        actor: Actor,
        buffer: Buffer,
        dtype: DType,
        region: Region,
        call: str,
        atomic: int = 0,
        bias: int = 0,
        line: Line = None,
    ) -> Overwrite | None:
        """Enter a write that is about to be made. Pass any result to `settle` afterwards."""
        self.serial, line, time = self.serial + 1, line or current_line(), actor.time
        access = Access(self.serial, region, buffer, dtype, call, atomic, bias, actor, time, line)
        self.rereads = 0
        if readers := _unordered(access, (self._reads,)):
            _report(access, "writes", readers[0], "reads")
        others: Iterable[RegionIndex[Access]] = self._writes.values()
        if atomic:  # equal atomic operations commute
            others = [index for mode, index in self._writes.items() if mode != atomic]
        rivals = _unordered(access, others)
        if bias:
            self._require_one_bias(access)
        if atomic not in self._writes:
            self._writes[atomic] = RegionIndex()
        self._writes[atomic].put(region, (actor, bias), access)
        for rival in rivals:
            is_judged = actor.judge or rival.actor.judge
            if is_judged or rival.atomic != atomic or _starter(rival.actor) is _starter(actor):
                _report(access, _verb(access), rival, _verb(rival))
                return None
        if not rivals:
            return None
        self._queue.before_read(region)
        return Overwrite(access, rivals, buffer.bytes_of(region).copy())

    def settle(self, overwrite: Overwrite) -> None:
        access, rivals, before = overwrite
        region = access.region
        self._queue.before_read(region)
        runs, offsets = np.nonzero(access.buffer.bytes_of(region) != before)
        changed = region.start + runs * region.pitch + offsets
        for rival in reversed(rivals):  # the latest one's values are the ones in memory
            if (lost := changed[rival.region.contains(changed)]).size:
                fail(
                    "race",
                    f"{access.call} writes {access.element(int(lost[0]))}, and {rival.describe()} "
                    f"writes another value there, with no synchronisation between them. {_SYNC}",
                )
                return
        self._warn(
            "equal-writes",
            f"{access.call} writes {access.element(_shared(access, rivals[0]))}, and so does "
            f"{rivals[0].describe()}. The values are equal, so the work is only wasted. Let one "
            "core write each part.",
        )

    def writes_to(self, region: Region, since: int = 0) -> list[Access]:
        """The writes that share a byte with `region` and came after serial `since`, in order."""
        if since >= self.serial:
            return []
        return [write for write in _meeting(region, self._writes.values()) if write.serial > since]

    def reads_of(self, region: Region) -> list[Access]:
        return _meeting(region, (self._reads,))

    def writes_within(self, span: Region) -> list[Access]:
        return [write for write in self.writes_to(span) if span.start <= write.region.start]

    def written_mask(self, region: Region) -> Array | None:
        """Which of a region's bytes this launch has written, or None if it wrote them all."""
        writes = [write for index in self._writes.values() for write, _ in index.near(region)]
        if any(_covers(write, region) for write in writes):
            return None
        if not writes:
            return np.broadcast_to(np.False_, (region.runs, region.width))
        span = np.zeros(region.end - region.start, np.bool_)
        for write in writes:
            _mark(span, write.moved(-region.start))
        mask: Array = np.ndarray((region.runs, region.width), np.bool_, span, 0, (region.pitch, 1))
        return None if mask.all() else mask

    def _require_one_bias(self, access: Access) -> None:
        for earlier in reversed(self.writes_to(access.region)):
            if earlier.bias == access.bias:
                fail(
                    "bias-repeated",
                    f"{access.call} adds a share of K with the bias to "
                    f"{access.element(_shared(access, earlier))}, and so does "
                    f"{earlier.describe()}, so the sum holds the bias twice. Call SetBias only "
                    "for the first share of K.",
                )
            if not earlier.atomic:
                return


def _unordered(access: Access, indexes: Iterable[RegionIndex[Access]]) -> list[Access]:
    """The accesses that share a byte with this one, and that a chip may run at the same time."""
    region, actor = access.region, access.actor
    rivals: list[Access] = []
    for index in indexes:
        for place, accesses in index.near(region):
            others = [o for o in accesses.values() if not actor.follows(o.actor, o.time)]
            if others and _meet(region, place):
                rivals += others
    rivals.sort()
    return rivals


def _meeting(region: Region, indexes: Iterable[RegionIndex[Access]]) -> list[Access]:
    near = (entry for index in indexes for entry in index.near(region))
    return sorted(a for place, accesses in near if _meet(region, place) for a in accesses.values())


def _meet(one: Region, other: Region) -> bool:
    return one.start <= other.start < one.start + one.width or one.first_shared(other) is not None


def _covers(write: Region, region: Region) -> bool:
    if not write.start <= region.start or not region.end <= write.end:
        return False
    reach = (region.start - write.start) % write.pitch + region.width
    is_in_step = region.pitch % write.pitch == 0 or region.runs == 1
    return not write.has_gaps or (is_in_step and reach <= write.width)


def _mark(span: Array, write: Region) -> None:
    """Set the flags of the bytes that `write` covers. It may reach past either end."""
    if not write.has_gaps:
        span[max(write.start, 0) : write.end] = True
        return
    skipped = max((-write.start - write.width) // write.pitch + 1, 0)
    for start in range(write.start + skipped * write.pitch, min(write.end, span.size), write.pitch):
        span[max(start, 0) : start + write.width] = True


def _shared(access: Access, other: Access) -> int:
    address = access.region.first_shared(other.region)
    assert address is not None
    return address


def _starter(actor: Actor) -> Actor:
    return actor.starter or actor


def _verb(write: Access) -> str:
    return ("writes", "adds to", "takes the maximum with", "takes the minimum with")[write.atomic]


def _report(access: Access, verb: str, other: Access, others_verb: str) -> None:
    element = access.element(_shared(access, other))
    start = f"{access.call} {verb} {element}"
    if judge := access.actor.judge or other.actor.judge:
        judge(access, verb, other, others_verb, element)
    elif _starter(other.actor) is _starter(access.actor):
        fail(
            "missing-wait",
            f"{start}, which the asynchronous {other.describe()} still {others_verb}. Wait for "
            "it first: with WaitIterateAll, WaitIterateBatch, or GetTensorC for a tile.",
        )
    else:
        waits = " That call is asynchronous, so its core must wait for it first."
        fail(
            "race",
            f"{start}, which {other.describe()} {others_verb}, with no synchronisation between "
            f"them. {_SYNC}{waits if other.actor.starter else ''}",
        )
