"""A brute-force oracle for the order of a chip's pipes, which shares no code with the package.

Each operation's start and its completion are nodes of a graph, and each node holds the set of all
that precede it. Two accesses race if they share a byte, one writes, and neither's completion
precedes the other's start. Steps must be added in an order in which a chip could run them.

It takes these readings where the vendor's pages are silent. The compiler puts its flag just before
the later of two operations. What PIPE_S has waited for precedes all later work. A scalar read of GM
is complete at once, as is any scalar access on a cube core. Equal atomic operations commute.
"""

import functools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

READ, WRITE = "read", "write"  # any other mode names an atomic operation
GM = "GM"  # the one memory that cores share


class Bytes(NamedTuple):
    """`count` runs of `width` bytes, which start `pitch` apart."""

    first: int
    width: int
    count: int = 1
    pitch: int = 0

    def meets(self, other: "Bytes") -> bool:
        low, high = sorted((self, other))
        if high.first >= low.first + (low.count - 1) * low.pitch + low.width:
            return False
        return bool(_as_set(*low[1:]) >> high.first - low.first & _as_set(*high[1:]))


@functools.lru_cache(1024)
def _as_set(width: int, count: int, pitch: int) -> int:
    """A bit for each byte."""
    if count == 1:
        return (1 << width) - 1
    half = count // 2
    return _as_set(width, half, pitch) | _as_set(width, count - half, pitch) << half * pitch


class Access(NamedTuple):
    memory: Hashable
    bytes: Bytes
    mode: str


class Work(NamedTuple):
    """One operation."""

    label: Hashable
    core: "Core"
    pipe: str
    accesses: Sequence[Access]
    has_unit_flag: bool = False


class Entry(NamedTuple):
    """An operation's nodes."""

    work: Work
    start: int
    end: int
    idle: int  # when it and all earlier work of its pipe are complete


class Chip:
    """The graph, and what is wrong in it. A set of nodes is an integer, with a bit for each.

    Three points can be read in two ways, and a generous chip orders more in each. Its compiler also
    adds a flag that another of its flags makes needless. Its unit flags order whole operations, and
    not just each block of L0C. And a flag for another core follows earlier scalar accesses.
    """

    def __init__(self, is_generous: bool) -> None:
        self.is_generous = is_generous
        self.races: list[tuple[Work, Work]] = []  # the earlier one first
        self._before = [1]  # of each node: itself, and all that precede it. Node 0 is the launch
        self._entries: dict[int, Entry] = {}  # by `end`
        self._users: dict[tuple[Hashable, bool], int] = defaultdict(int)  # readers and writers

    def node(self, *causes: int) -> int:
        """A new moment, which comes after these."""
        before = 1 << len(self._before)
        for cause in causes:
            before |= self._before[cause]
        self._before.append(before)
        return len(self._before) - 1

    def conflicts(self, work: Work, *causes: int) -> Iterator[Entry]:
        """The earlier work that conflicts with it, and may outlast all of `causes`."""
        suspects = 0
        for access in work.accesses:
            memory = _place(work, access)
            suspects |= self._users[memory, True] | self._users[memory, False] * _writes(access)
        for cause in causes:
            suspects &= ~self._before[cause]
        while suspects:
            suspects ^= 1 << (end := suspects.bit_length() - 1)
            earlier = self._entries[end].work
            if any(_clash(earlier, a, work, b) for a in earlier.accesses for b in work.accesses):
                yield self._entries[end]

    def enter(self, entry: Entry) -> None:
        self._entries[entry.end] = entry
        for access in entry.work.accesses:
            self._users[_place(entry.work, access), _writes(access)] |= 1 << entry.end

    def precedes(self, earlier: int, later: int) -> bool:
        return bool(self._before[later] >> earlier & 1)


def _writes(access: Access) -> bool:
    return access.mode != READ


def _place(work: Work, access: Access) -> Hashable:
    return access.memory if access.memory == GM else (work.core.owner, access.memory)


def _clash(one: Work, a: Access, other: Work, b: Access) -> bool:
    commute = a.mode == b.mode != WRITE  # two reads, or equal atomic operations
    return not commute and _place(one, a) == _place(other, b) and a.bytes.meets(b.bytes)


class Core:
    """Pipes go by the names in a HardEvent. `owner` is the core whose on-chip memory it uses."""

    def __init__(
        self, chip: Chip, is_cube: bool, auto_sync: bool = True, owner: "Core | None" = None
    ) -> None:
        self.chip, self.is_cube, self.owner = chip, is_cube, owner or self
        self.auto_sync = auto_sync and not is_cube
        self.flags: dict[tuple[str, str, Hashable], int] = {}  # those that are set
        self.set_twice: list[tuple[str, str, Hashable]] = []
        self._gate: dict[str, int] = defaultdict(int)  # what each pipe's next work must follow
        self._idle: dict[str, int] = defaultdict(int)  # when all of its work so far is complete

    def run(self, work: Work) -> None:
        chip, pipe = self.chip, work.pipe
        self._add_compilers_flags(work)
        handed = [each for each in self._conflicts(work) if _share_unit_flags(each.work, work)]
        for earlier in handed:
            if chip.is_generous:
                self.hold(pipe, earlier.idle)
            elif pipe == "FIX":
                self.hold(pipe, earlier.start)
        chip.races += [(earlier, work) for earlier in self.rivals(work)]
        start = self._gate[pipe] = chip.node(*self._gates(pipe))
        end = chip.node(start, *(earlier.end for earlier in handed))
        self._idle[pipe] = chip.node(self._idle[pipe], end)
        chip.enter(Entry(work, start, end, self._idle[pipe]))
        reads_gm = all((each.memory, each.mode) == (GM, READ) for each in work.accesses)
        if pipe == "S" and (self.is_cube or reads_gm):
            self._gate[pipe] = end

    def rivals(self, work: Work) -> list[Work]:
        """What it would race with if it came next, and the compiler added nothing."""
        return [
            earlier
            for earlier, *_ in self._conflicts(work)
            if not (earlier.core is self and earlier.pipe == work.pipe == "S")
            and not _share_unit_flags(earlier, work)
        ]

    def is_mended(self, earlier: Work, later: Work) -> bool:
        """Whether the compiler orders the two by itself."""
        pipes = {earlier.pipe, later.pipe}
        return self.auto_sync and earlier.core is self and ("S" in pipes or pipes == {"V"})

    def signal(self, pipe: str) -> int:
        """The moment at which a flag that is issued now on this pipe, or on "ALL", goes up."""
        pipes = {*self._gate, *self._idle} if pipe == "ALL" else [pipe]
        return self.chip.node(*(n for p in pipes for n in (self._idle[p], *self._gates(p))))

    def publish(self, pipe: str) -> int:
        """The same for a flag to another core."""
        return self.chip.node(self.signal(pipe), self.signal("S") if self.chip.is_generous else 0)

    def hold(self, pipe: str, *moments: int) -> None:
        """The pipe starts nothing more until then. PIPE_S issues all work, so it holds them all."""
        pipe = "S" if pipe == "ALL" else pipe
        self._gate[pipe] = self.chip.node(self._gate[pipe], *moments)

    def fence(self, setter: str, waiter: str) -> None:
        """A flag that is set and waited for at once. From a pipe to itself, it is a barrier."""
        self.hold(waiter, self.signal(setter))

    def set_flag(self, setter: str, waiter: str, name: Hashable) -> None:
        if (setter, waiter, name) in self.flags:
            self.set_twice.append((setter, waiter, name))
        self.flags[setter, waiter, name] = self.signal(setter)

    def wait_flag(self, setter: str, waiter: str, name: Hashable) -> None:
        """Raises KeyError where a chip would hang."""
        self.hold(waiter, self.flags.pop((setter, waiter, name)))

    def _add_compilers_flags(self, work: Work) -> None:
        entries = [
            each
            for each in self._conflicts(work)
            if self.is_mended(each.work, work) and not each.work.pipe == work.pipe == "S"
        ]
        signals = {each.work.pipe: self.signal(each.work.pipe) for each in entries}
        for each in entries:
            is_alone = sum(self.chip.precedes(each.end, flag) for flag in signals.values()) == 1
            is_added = is_alone or self.chip.is_generous
            self.hold(work.pipe, signals[each.work.pipe] if is_added else each.end)

    def _gates(self, pipe: str) -> tuple[int, int]:
        return self._gate[pipe], self._gate["S"]

    def _conflicts(self, work: Work) -> Iterator[Entry]:
        return self.chip.conflicts(work, *self._gates(work.pipe))


def _share_unit_flags(earlier: Work, later: Work) -> bool:
    is_pair = earlier.core is later.core and {earlier.pipe, later.pipe} == {"M", "FIX"}
    return is_pair and earlier.has_unit_flag and later.has_unit_flag
