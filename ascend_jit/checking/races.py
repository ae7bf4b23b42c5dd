"""Accesses to the same bytes that nothing puts in order, and reads that wait for ever."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.errors import KernelError
from ascend_jit.base.regions import Region
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import READ, READS, WRITE, WRITES
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.ledger import Access
from ascend_jit.machine.log import Issue
from ascend_jit.machine.ordering import Actor

_SYNC = "Give each core its own part, or order the two with SyncAll or a cross-core flag."
_VERBS = ("reads", "writes", "adds to", "takes the maximum with", "takes the minimum with")
_REREADS_PER_TURN, _MAX_REREADS = 2**10, 2**17


class SelfJudging(Actor, ABC):
    """An actor that diagnoses its own races."""

    @abstractmethod
    def judge(
        self, later: Access, verb: str, earlier: Access, its_verb: str, where: str
    ) -> None: ...


class _Duplicates(set[int]):
    """The serials of the writes that met another core's, and changed nothing."""

    def __init__(self, _: Launch) -> None:
        super().__init__()


def judge_race(issue: Issue) -> Callable[[], None] | None:
    """Report a row's races. Where cores only repeat each other's writes, the values decide."""
    launch, actor, operation = issue.core.launch, issue.actor, issue.operation
    ledger, overwrites, has_other_writes = launch.log.ledger, [], False
    for span in operation.global_spans:
        region = issue.region_of(span)
        what = ledger.buffer_at(region), span.dtype, operation.call, span.mode, 0
        access = Access(issue.serial, region, *what, actor, issue.time + span.tick, issue.line)
        modes = WRITES if span.mode == READ else READS | WRITES
        if span.mode > WRITE:  # equal atomic operations commute
            modes -= 1 << span.mode
        rivals = [a for a in ledger.find(region, modes) if not actor.follows(a.actor, a.time)]
        for rival in sorted(rivals, key=lambda rival: rival.mode != READ):
            if _is_certain(launch, access, rival):
                _report(access, rival)
                has_other_writes = True
                break
        else:
            if rivals and span.mode != READ:
                overwrites.append((access, rivals, access.buffer.bytes_of(region).copy()))
            else:
                has_other_writes |= span.mode != READ
    return functools.partial(_compare, launch, overwrites, has_other_writes) if overwrites else None


def _is_certain(launch: Launch, access: Access, rival: Access) -> bool:
    """Whether the two race, whatever values `access` writes."""
    is_judged = isinstance(access.actor, SelfJudging) or isinstance(rival.actor, SelfJudging)
    if is_judged or _core_of(rival) is _core_of(access):
        return True
    if {access.mode, rival.mode} == {READ, WRITE}:
        return not _have_one_value(launch, access, rival)
    return access.mode != rival.mode


def _have_one_value(launch: Launch, access: Access, rival: Access) -> bool:
    """Of a read and a write: whether the bytes that they share hold one value in any order.

    They do if one of their writes is sure to precede the read, and all but the first were
    duplicates.
    """
    read, write = (access, rival) if access.mode == READ else (rival, access)
    writes = launch.log.ledger.find(read.region, WRITES)
    if read is access:
        before = {w for w in writes if read.actor.follows(w.actor, w.time)}
    else:  # an earlier read has been judged against the writes before it
        before = {w for w in writes if w.serial < read.serial}
    if not before:
        return False
    smaller, larger = sorted((read.region, write.region), key=lambda r: r.runs * r.width)
    shared = smaller.addresses()
    shared = shared[larger.contains(shared)]
    is_written, values = np.zeros(shared.size, bool), np.zeros(shared.size, np.int32)
    for other in writes:
        is_one_write = other.mode == WRITE and not other.replaces
        is_duplicate = is_one_write and other.serial in launch.parts[_Duplicates]
        if not is_duplicate or (other in before and not is_written.all()):
            is_hit = other.region.contains(shared)
            values[is_hit] += 0 if is_duplicate else 1 if is_one_write else 2  # 2 for "several"
            is_written |= is_hit & (other in before)
    return bool(is_written.all() and (values <= 1).all())


def _compare(
    launch: Launch, overwrites: list[tuple[Access, list[Access], Array]], has_other_writes: bool
) -> None:
    is_duplicate = not has_other_writes
    for access, rivals, before in overwrites:
        region = access.region
        runs, offsets = np.nonzero(access.buffer.bytes_of(region) != before)
        changed = region.start + runs * region.pitch + offsets
        is_duplicate &= not changed.size
        # Reads first; then the latest write, whose values are the ones in memory.
        for rival in sorted(rivals, key=lambda rival: (rival.mode != READ, -rival.serial)):
            if (lost := changed[rival.region.contains(changed)]).size:
                if rival.mode == READ:
                    _report(access, rival)
                    break
                fail(
                    "race",
                    f"{access.call} writes {access.element(int(lost[0]))}, and {rival.describe()} "
                    f"writes another value there, with no synchronisation between them. {_SYNC}",
                )
                break
        else:
            _warn_of_waste(launch, access, min(rivals, key=lambda rival: rival.mode == READ))
    if is_duplicate:
        launch.parts[_Duplicates].add(overwrites[0][0].serial)


def _warn_of_waste(launch: Launch, access: Access, rival: Access) -> None:
    if rival.mode == READ:  # it only writes back what that core has read
        _report(access, rival)
        return
    launch.warn_once(
        "equal-writes",
        f"{access.call} writes {access.shared_element(rival.region)}, and so does "
        f"{rival.describe()}. The values are equal, so the work is only wasted. Let "
        "one core write each part.",
        access.actor.name,
        access.line,
    )


def _core_of(access: Access) -> Actor:
    return access.actor.starter or access.actor


def _report(access: Access, other: Access) -> None:
    verb, others_verb = _VERBS[access.mode], _VERBS[other.mode]
    element = access.shared_element(other.region)
    start = f"{access.call} {verb} {element}"
    for actor in (access.actor, other.actor):
        if isinstance(actor, SelfJudging):
            actor.judge(access, verb, other, others_verb, element)
            return
    if _core_of(other) is _core_of(access):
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


def require_no_open_tile(core: Core, write: Region, call: str) -> None:
    if any(write.first_shared(read) is not None for read in core.tile_inputs):
        raise KernelError(
            "call-order",
            f"{call} changes an input between Iterate and GetTensorC, while the cube may still be "
            "reading it. Take the tile first.",
        )


class Polling:
    """A core that polls global memory lets the others run, unless they all wait or poll too."""

    def __init__(self, launch: Launch) -> None:
        self._launch, self._turn = launch, 0

    def notice(self, is_stuck: bool = True) -> None:
        """After a scalar read, which is all that a kernel's loop can depend on.

        A front end may know that the loop is not stuck, since its variables change.
        """
        ledger, earlier = self._launch.log.ledger, self._turn
        self._turn = ledger.book.rereads // _REREADS_PER_TURN
        if is_stuck and ledger.book.rereads >= _MAX_REREADS:
            read = ledger.latest()
            raise KernelError(
                "deadlock",
                f"{read.call} polls {read.element(read.region.start)}, and no other core is going "
                f"to change it: the last {_MAX_REREADS} accesses of the launch were all reads of "
                "unchanged values. Have a core write it, or wait with SyncAll or a flag.",
            )
        if self._turn > earlier:
            self._launch.scheduler.pause()
