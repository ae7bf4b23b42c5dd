"""Accesses to the same bytes that may overtake each other, for want of a flag or a barrier."""

import functools
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType
from ascend_jit.base.enums import FB, HardEvent, Pipe
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import Line, line_at, placed
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import READ, UNFLUSHED, WRITE, Entry
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.ledger import Ledger, region_of
from ascend_jit.machine.log import Issue
from ascend_jit.machine.memory import Buffer
from ascend_jit.machine.operations import LABELS, Span
from ascend_jit.machine.ordering import Actor
from ascend_jit.machine.pipes import PIPE_OF, event_name

_MAX_LOOKS = 64  # at a pair of lines that has always been harmless. Each holds up all threads


class _Side(NamedTuple):
    """One of the two accesses."""

    call: str
    pipe: Pipe
    is_write: bool
    region: Region
    is_exact: bool
    actor: Actor
    line: Line

    @property
    def verb(self) -> str:
        return "writes" if self.is_write else "reads"


class _Judged(Counter[tuple[int, int]]):
    """How often each pair of sites has been looked at."""

    def __init__(self, launch: Launch) -> None:
        super().__init__()
        self._ledger = launch.log.ledger
        self.excused: set[tuple[int, int]] = set()

    def excuse(self, sites: tuple[int, int]) -> None:
        self[sites] += 1
        self.excused.add(sites)
        self._ledger.excuse(self.excused)

    def look_again(self, sites: tuple[int, int]) -> None:
        if self[sites] < _MAX_LOOKS:
            self.excused.discard(sites)
            self._ledger.excuse(self.excused)


def judge_order(issue: Issue) -> Callable[[], None] | None:
    """Report the rival that the ledger has found. Where values matter, the result does that."""
    core, launch, ledger = issue.core, issue.core.launch, issue.core.log.ledger
    judged, entry = launch.parts[_Judged], ledger.rival()
    judged.excuse(sites := (issue.site, entry.site))
    span = [*issue.operation.global_spans, *issue.operation.on_chip_spans][ledger.book.span]
    later, earlier = _side_of_row(issue, span), _side_of_entry(ledger, entry)
    buffer, region = ledger.buffer_at(later.region), later.region
    where = _name_of(buffer, span.dtype, region.first_shared(earlier.region) or region.start)
    # A signal covers every scalar access before it, but a write only once it has been flushed.
    if entry.done == UNFLUSHED or (
        earlier.pipe is Pipe.PIPE_S and earlier.actor is not later.actor
    ):
        launch.forbid("stale-cache", _unflushed(later, earlier, where), core.name, issue.line)
        return None

    is_sure = _surely_meet(later, earlier)
    is_one_pipe = earlier.actor is later.actor and earlier.pipe is later.pipe
    message = _describe(later, earlier, where, buffer, is_sure)
    report = core.name, issue.line, (later.pipe, earlier.pipe)

    def compare(before: Array) -> None:
        runs, offsets = np.nonzero(buffer.bytes_of(region) != before)
        if earlier.region.contains(region.start + runs * region.pitch + offsets).any():
            launch.forbid("pipe-race", message, *report)
        else:
            launch.warn_once("pipe-race", f"{message} Here the two wrote equal values.", *report)
            judged.look_again(sites)

    if not is_sure:
        if not is_one_pipe:  # whose calls often fill each other's gaps
            launch.warn_once("pipe-race", message, *report)
        return functools.partial(judged.look_again, sites)
    if _is_the_vendors_habit(later, earlier, buffer, entry.done < core.waited_at):
        launch.warn_once("pipe-race", message, *report)
    elif is_one_pipe and span.mode == entry.mode == WRITE and not launch.is_lenient:
        return functools.partial(compare, buffer.bytes_of(region).copy())
    else:
        launch.forbid("pipe-race", message, *report)
    return None


def _is_the_vendors_habit(later: _Side, earlier: _Side, buffer: Buffer, has_waited: bool) -> bool:
    """The races on the chip that the vendor's own examples have, and so must only warn.

    With `has_waited`, for another core in between, it is that core's pace that keeps the two apart.
    """
    if buffer.is_global:
        return False
    if later.pipe is not earlier.pipe:
        return has_waited and later.is_write and not earlier.is_write
    is_one_line = later.line == earlier.line and later.pipe is Pipe.PIPE_MTE2
    return is_one_line or later.pipe is Pipe.PIPE_M or buffer.space == FB


def _side_of_row(issue: Issue, span: Span) -> _Side:
    operation, region = issue.operation, issue.region_of(span)
    is_request = operation.is_for_the_cube and not issue.core.is_cube
    pipe = Pipe.PIPE_MTE3 if is_request else operation.pipe_of(span)
    return _Side(
        operation.call, pipe, span.mode != READ, region, span.is_exact, issue.actor, issue.line
    )


def _side_of_entry(ledger: Ledger, entry: Entry) -> _Side:
    _, call, is_exact = LABELS[entry.label]
    region, actor = region_of(entry), ledger.actors[entry.actor]
    return _Side(
        call, PIPE_OF[entry.lane], entry.mode != READ, region, is_exact, actor, line_at(entry.site)
    )


def _name_of(buffer: Buffer, dtype: DType, address: int) -> str:
    if buffer.is_global:
        return buffer.element_at(address, dtype)
    offset = address - buffer.start
    place = f" (byte {buffer.place + offset} of {buffer.space})" * (buffer.name != buffer.space)
    return f"byte {offset} of `{buffer.name}`{place}"


def _surely_meet(a: _Side, b: _Side) -> bool:
    """A span that only bounds a call's bytes still starts with one of them."""
    first, second = (
        side.region if side.is_exact else Region.contiguous(side.region.start, 1) for side in (a, b)
    )
    return first.first_shared(second) is not None


def _describe(later: _Side, earlier: _Side, where: str, buffer: Buffer, is_sure: bool) -> str:
    kinds = [("read", "write")[side.is_write] for side in (later, earlier)]
    subject = f"{later.call} on {later.pipe.name}" if isinstance(later.actor, Core) else later.call
    verb = later.verb if is_sure else f"may {kinds[0]}"
    place = placed(earlier.actor.name.lower(), earlier.line)
    fix = (
        _fix_within_core(later, earlier, buffer)
        if earlier.actor is later.actor
        else _fix_between(later, earlier)
    )
    return (
        f"{subject} {verb} {where}, which {earlier.call} on {earlier.pipe.name} ({place}) "
        f"{earlier.verb}. Nothing orders this {kinds[0]} after that {kinds[1]}. {fix}"
    )


def _fix_within_core(later: _Side, earlier: _Side, buffer: Buffer) -> str:
    if earlier.call == "AsyncGetTensorC" and later.pipe is Pipe.PIPE_V:
        return "Call WaitGetTensorC first."
    fix = _flag_after(earlier, later.pipe)
    if buffer.route == (earlier.pipe, later.pipe) and earlier.pipe is not later.pipe:
        return f"Put EnQue and DeQue between the two, or {fix}."
    is_spent = earlier.pipe is not later.pipe and not earlier.is_write
    if buffer.route == (later.pipe, earlier.pipe) and is_spent:
        return f"Put FreeTensor and AllocTensor between the two, or {fix}."
    return f"Between the two, put {fix}."


def _flag_after(earlier: _Side, waiter: Pipe) -> str:
    setter, core = earlier.pipe, earlier.actor
    if setter is waiter:
        return f"PipeBarrier<{setter.name}>"
    lacks_it = waiter is Pipe.PIPE_S and isinstance(core, Core) and core.is_cube
    if lacks_it or (event := event_name(setter, waiter)) not in HardEvent.__members__:
        return "PipeBarrier<PIPE_ALL>"
    return f"SetFlag<HardEvent::{event}> and then WaitFlag<HardEvent::{event}>"


def _fix_between(later: _Side, earlier: _Side) -> str:
    """The later one follows a signal of the other's core, which came from the wrong pipe."""
    sender = earlier.actor
    assert isinstance(sender, Core)
    if (handover := sender.handovers.get(later.actor.known[sender.key])) is None:
        return f"A cross-core flag covers only its own pipe's work: set it on {earlier.pipe.name}."
    call, pipe, site = handover
    signal = f"{call} ({placed(sender.name.lower(), line_at(site))})"
    choice = f"Set it on {earlier.pipe.name}, or put" if "Flag" in call else "Put"
    return f"{signal} waits only for {pipe.name}. {choice} {_flag_after(earlier, pipe)} before it."


def _unflushed(later: _Side, earlier: _Side, where: str) -> str:
    return (
        f"{later.call} {later.verb} {where}, and what {earlier.call} "
        f"({placed(earlier.actor.name.lower(), earlier.line)}) wrote there may still be in that "
        "core's data cache. Call DataCacheCleanAndInvalid after that write"
        f"{'' if earlier.actor is later.actor else ', before the cores synchronise'}."
    )
