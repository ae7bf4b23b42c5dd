"""Who goes first when the model cannot tell two tilings apart."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ascend_jit.timing import Estimate, Timeline
from ascend_jit.tuning.strategies import kind_of_order, part_counts


class Entrant(NamedTuple):
    """A timed tiling, before it has a rank."""

    estimate: Estimate
    unsupported: tuple[str, ...] = ()  # its choices that no measurement has
    plain_us: float | None = None  # if it adds options to the request's: its time without them
    timelines: tuple[Timeline, ...] = ()  # of the user's kernel, for each launch
    failure: str | None = None  # of the user's kernel

    @property
    def total_us(self) -> float:
        return float(sum(launch.total_us for launch in self.timelines or [self.estimate]))

    @property
    def error(self) -> float:
        return float(max(launch.error for launch in self.timelines or [self.estimate]))

    @property
    def handicap(self) -> tuple[bool, bool]:
        """The lower wins a tie: first what is supported, and then what needs no new kernel."""
        return bool(self.unsupported), self.plain_us is not None


def is_tie(first: Entrant, second: Entrant) -> bool:
    shorter, longer = sorted((first.total_us, second.total_us))
    return longer <= shorter * (1 + max(first.error, second.error))


def in_order(
    entrants: Iterable[Entrant], vendor: Entrant, default: Entrant | None
) -> list[Entrant]:
    """The best first. A tie goes to the lower handicap, and equal handicaps go by their times."""
    fastest_first = sorted(entrants, key=lambda one: one.total_us)

    def of_handicap(*handicap: bool) -> list[Entrant]:
        return [one for one in fastest_first if one.handicap == handicap]

    def better(first: Entrant, second: Entrant) -> Entrant:
        faster, slower = sorted((first, second), key=lambda one: (one.total_us, one.handicap))
        if slower.handicap >= faster.handicap or not is_tie(faster, slower):
            return faster
        # A tie must not put the winner behind the default, nor clearly behind the operator.
        limits = [vendor.total_us * (1 + min(slower.error, vendor.error))]
        limits += [default.total_us] if default else []
        return faster if any(faster.total_us <= at < slower.total_us for at in limits) else slower

    plain = _merged(of_handicap(False, False), of_handicap(True, False), better)
    demanding = _merged(of_handicap(False, True), of_handicap(True, True), better)
    return _merged(plain, demanding, better)


def shortlist(ordered: list[Entrant], top: int) -> list[Entrant]:
    """The winner and its runners-up, by their times. Whatever lost a tie to it is left out.

    Each tiling comes once. A family's lesser members come in only if there are too few families.
    """
    heads, lesser, families, tilings = list[Entrant](), list[Entrant](), set(), set()
    for one in ordered:
        own, tiling = one.estimate, (one.estimate.template, bytes(one.estimate.tiling))
        if one.total_us < ordered[0].total_us or tiling in tilings:
            continue
        tile = own.tiling.baseM, own.tiling.baseN
        family = own.template, kind_of_order(own.options), part_counts(own), tile
        (lesser if family in families else heads).append(one)
        families.add(family)
        tilings.add(tiling)
    return sorted([*heads, *lesser][:top], key=lambda one: one.total_us)


def _merged(
    first: list[Entrant], second: list[Entrant], better: Callable[[Entrant, Entrant], Entrant]
) -> list[Entrant]:
    merged, left, right = [], deque(first), deque(second)
    while left and right:
        is_left = better(left[0], right[0]) is left[0]
        merged.append(left.popleft() if is_left else right.popleft())
    return [*merged, *left, *right]
