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


def judge_race(issue: Issue) -> Callable[[], None] | None:
    """Report a row's races. Where cores only write over each other, the values decide."""
    ledger, actor, operation = issue.core.log.ledger, issue.actor, issue.operation
    overwrites = []
    for span in operation.global_spans:
        region = issue.region_of(span)
        what = ledger.buffer_at(region), span.dtype, operation.call, span.mode, 0
        access = Access(issue.serial, region, *what, actor, issue.time + span.tick, issue.line)
        modes = WRITES if span.mode == READ else READS | WRITES
        if span.mode > WRITE:  # equal atomic operations commute
            modes -= 1 << span.mode
        rivals = [a for a in ledger.find(region, modes) if not actor.follows(a.actor, a.time)]
        certain = [rival for rival in rivals if rival.mode == READ]
        if certain := certain or [rival for rival in rivals if _is_certain(access, rival)]:
            _report(access, certain[0])
        elif rivals:
            overwrites.append((access, rivals, access.buffer.bytes_of(region).copy()))
    return functools.partial(_compare, issue.core.launch, overwrites) if overwrites else None


def _is_certain(access: Access, write: Access) -> bool:
    is_judged = isinstance(access.actor, SelfJudging) or isinstance(write.actor, SelfJudging)
    return is_judged or write.mode != access.mode or _core_of(write) is _core_of(access)


def _compare(launch: Launch, overwrites: list[tuple[Access, list[Access], Array]]) -> None:
    for access, rivals, before in overwrites:
        region = access.region
        runs, offsets = np.nonzero(access.buffer.bytes_of(region) != before)
        changed = region.start + runs * region.pitch + offsets
        for rival in reversed(rivals):  # the latest one's values are the ones in memory
            if (lost := changed[rival.region.contains(changed)]).size:
                fail(
                    "race",
                    f"{access.call} writes {access.element(int(lost[0]))}, and {rival.describe()} "
                    f"writes another value there, with no synchronisation between them. {_SYNC}",
                )
                break
        else:
            launch.warn_once(
                "equal-writes",
                f"{access.call} writes {access.shared_element(rivals[0].region)}, and so does "
                f"{rivals[0].describe()}. The values are equal, so the work is only wasted. Let "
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

    def notice(self) -> None:
        """After a scalar read, which is all that a kernel's loop can depend on."""
        ledger, earlier = self._launch.log.ledger, self._turn
        self._turn = ledger.book.rereads // _REREADS_PER_TURN
        if ledger.book.rereads >= _MAX_REREADS:
            read = ledger.latest()
            raise KernelError(
                "deadlock",
                f"{read.call} polls {read.element(read.region.start)}, and no other core is going "
                f"to change it: the last {_MAX_REREADS} accesses of the launch were all reads of "
                "unchanged values. Have a core write it, or wait with SyncAll or a flag.",
            )
        if self._turn > earlier:
            self._launch.scheduler.pause()
