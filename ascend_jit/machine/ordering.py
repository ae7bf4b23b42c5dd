"""Which events a chip is sure to run before which: vector clocks, and flags that pass them on."""

from array import array
from collections import deque
from collections.abc import Iterable, Sequence

from ascend_jit.machine.jitted.records import Progress

Clock = dict[int, int]  # how far each actor's work is known to be complete, by its `key`
_NO_PROGRESS = (0,) * len(Progress.__annotations__)


class Actor:
    """Something whose accesses happen in order: a core, or the asynchronous work it started."""

    starter: "Actor | None" = None
    time = 0

    name: str
    _known: Clock = {}  # noqa: RUF012  # it is replaced, and never changed

    def __init__(self, actors: dict[int, "Actor"]) -> None:
        self._progress = array("q", _NO_PROGRESS)
        self.key: int = self._progress.buffer_info()[0]
        actors[self.key] = self

    def publish(self) -> Clock:
        """A clock whose reader comes after everything that this actor has done or seen."""
        self.time += 1
        return {**self._known, self.key: self.time - 1}

    def absorb(self, clock: Clock) -> None:
        """For the machine, which first checks the rows that were issued under the old clock."""
        known = self._known = merged((self._known, clock))
        self._packed = array("q", [len(known), *known, *known.values()])
        self._progress[0] = self._packed.buffer_info()[0]

    def follows(self, other: "Actor", time: int) -> bool:
        return other is self or self._known.get(other.key, -1) >= time


def merged(clocks: Iterable[Clock]) -> Clock:
    first, *others = clocks
    result = first.copy()
    for clock in others:
        for actor, time in clock.items():
            if actor not in result or result[actor] < time:
                result[actor] = time
    return result


class Signal:
    """A counting flag. Once every sender has set it, each receiver may take it once."""

    def __init__(self, senders: Sequence[int], receivers: Sequence[int]) -> None:
        self._sent: dict[int, deque[Clock]] = {sender: deque() for sender in senders}
        self.delivered: dict[int, deque[Clock]] = {receiver: deque() for receiver in receivers}

    def set(self, sender: int, clock: Clock) -> None:
        self._sent[sender].append(clock)
        if all(self._sent.values()):
            clock = merged(clocks.popleft() for clocks in self._sent.values())
            for inbox in self.delivered.values():
                inbox.append(clock)

    def was_set_by(self, sender: int) -> bool:
        """Whether this core has set the flag, and is still owed its turn to take it."""
        return bool(self._sent[sender])

    def missing_senders(self) -> list[int]:
        return [sender for sender, clocks in self._sent.items() if not clocks]
