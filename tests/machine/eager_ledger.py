"""A ledger that judges each access as it comes, against all earlier ones, as plain sets."""

from typing import NamedTuple


class Race(Exception):
    pass


class Access(NamedTuple):
    places: frozenset
    mode: str  # read, write, or an atomic mode
    core: int
    phase: int


class EagerLedger:
    def __init__(self, endings):
        """Each phase ends with a barrier among "all" cores, or flags within each "pair"."""
        self.accesses, self.endings = [], endings

    def is_ordered(self, earlier, later):
        between = self.endings[earlier.phase : later.phase]
        is_pair = earlier.core // 2 == later.core // 2
        return earlier.core == later.core or "all" in between or (is_pair and "pair" in between)

    def enter(self, access):
        """Returns the plain writes that it overwrites, for which the values decide."""
        rivals = [
            other
            for other in self.accesses
            if not self.is_ordered(other, access)
            and other.places & access.places
            and (other.mode != access.mode or access.mode == "write")
        ]
        if any(rival.mode != access.mode for rival in rivals):
            raise Race
        self.accesses.append(access)
        return rivals
