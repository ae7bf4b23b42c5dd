"""Calls that every rank of a communicator makes, and that run together once all have come.

A rank's nth call on a communicator meets the other ranks' nth.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ascend_jit.base.errors import KernelError, unsupported
from ascend_jit.base.source_lines import line_at, placed
from ascend_jit.cxx.aclnn.communicators import Group, Member
from ascend_jit.cxx.running.streams import Job, Work, streams

_AGREE = "Every rank must make the same calls on a communicator in the same order"


@dataclass(eq=False)
class _Part:
    """One rank's call."""

    what: str  # on which the ranks must agree
    share: Any
    job: Job
    seats: list[tuple[Member, int]]  # in each of its communicators, with the call's number there


_counts = Counter[Member]()  # of each rank's calls
_meetings = defaultdict[tuple[Group, int], dict[int, _Part]](dict)  # the parts, by rank


def attend(
    members: Sequence[Member],
    stream: int,
    work: Work,
    what: str,
    share: Any,
    run: Callable[[list[Any]], None],
) -> None:
    """Put a rank's call on its stream. `run` gets every rank's `share`, in the ranks' order."""

    def start() -> list[Job]:
        party = _party_of(part)
        if any(_late_rank(each) for each in party):
            return []
        run([each.share for each in _in_order(party)])
        for member, number in (seat for each in party for seat in each.seats):
            _meetings.pop((member.group, number), None)
        return [each.job for each in party]

    part = _Part(what, share, Job(work, start, lambda: _delay(part)), [])
    for member in members:
        _require_usable(member, stream, work.call)
        parts = _meetings[member.group, _counts[member]]
        for rank, other in parts.items():
            if other.what != what:
                there = placed("on the host", line_at(other.job.work.site))
                raise KernelError(
                    "rank-mismatch",
                    f"Rank {member.rank} calls {what}, and rank {rank} ({there}) calls "
                    f"{other.what}. {_AGREE}, or a chip hangs.",
                )
        parts[member.rank] = part
        part.seats.append((member, _counts[member]))
        _counts[member] += 1
    streams.submit(part.job, stream)


def _require_usable(member: Member, stream: int, call: str) -> None:
    group, rank = member
    if rank in group.left:
        raise KernelError(
            "unknown-group",
            f"{call} uses {group.name}, which rank {rank} has left "
            f"({placed('HcclCommDestroy', line_at(group.left[rank]))}). Destroy it last.",
        )
    if (device := streams.device_of(stream)) != group.devices[rank]:
        raise KernelError(
            "wrong-device",
            f"{call} has rank {rank}'s communicator, on device {group.devices[rank]}, and a stream "
            f"of device {device}. Create the stream after aclrtSetDevice({group.devices[rank]}).",
        )


def _party_of(first: _Part) -> list[_Part]:
    """The calls that must run with this one, as far as they are made."""
    party = [first]
    for part in party:
        for member, number in part.seats:
            party += [p for p in _meetings[member.group, number].values() if p not in party]
    return party


def _late_rank(part: _Part) -> tuple[Member, int] | None:
    """A rank in one of the call's communicators whose own call has not started, and its number."""
    for (group, _), number in part.seats:
        parts = _meetings[group, number]
        for rank in range(group.size):
            if rank not in parts or not parts[rank].job.has_started:
                return Member(group, rank), number
    return None


def _delay(waiting: _Part) -> str:
    (group, rank), number = next(filter(None, map(_late_rank, _party_of(waiting))))
    if rank in _meetings[group, number]:
        state = "whose call is behind other work that waits"
    elif rank in group.left:
        state = f"which has left ({placed('HcclCommDestroy', line_at(group.left[rank]))})"
    else:
        state = "which has not called it"
        if _counts[waiting.seats[0][0]] > 1 and not _counts[Member(group, rank)]:
            state += " (a call has the rank of its stream's device, so check aclrtSetDevice)"
    call = f"{waiting.what} ({placed('on the host', line_at(waiting.job.work.site))})"
    return (
        f"Rank {waiting.seats[0][0].rank}'s {call} waits for rank {rank} of {group.name}, {state}. "
        f"{_AGREE}, and a thread with several ranks must launch on all before it waits for one."
    )


def _in_order(party: list[_Part]) -> list[_Part]:
    """One order in which each communicator has its ranks from 0 up."""
    ordered = sorted(party, key=lambda part: [member.rank for member, _ in reversed(part.seats)])
    seen = Counter[Group]()
    for (group, rank), _ in (seat for part in ordered for seat in part.seats):
        if rank != seen[group]:
            raise unsupported(
                "An operator whose two communicators do not form a grid of ranks",
                "Number the ranks of all the communicators in one order of devices.",
            )
        seen[group] += 1
    return ordered
