"""The first release's ledger, which judged each access as it came, by plain sets of bytes."""

from typing import NamedTuple


class Race(Exception):
    pass


class Access(NamedTuple):
    places: frozenset
    mode: str  # read, write, or an atomic mode
    core: int
    barriers: int  # that the core had passed


class EagerLedger:
    def __init__(self):
        self.accesses = []

    def enter(self, access):
        """Returns the plain writes that it overwrites, for which the values decide."""
        rivals = [
            other
            for other in self.accesses
            if other.core != access.core
            and other.barriers == access.barriers
            and other.places & access.places
            and (other.mode != access.mode or access.mode == "write")
        ]
        if any(rival.mode != access.mode for rival in rivals):
            raise Race
        self.accesses.append(access)
        return rivals
