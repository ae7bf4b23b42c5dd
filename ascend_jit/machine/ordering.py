"""Which events a chip is sure to run before which: vector clocks, and flags that pass them on."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence

Clock = dict["Actor", int]  # how far each actor's work is known to be complete


class Actor:
    """Something whose accesses happen in order: a core, or the asynchronous work it started."""

    __slots__ = ("known", "name", "starter", "time")

    # If set, it diagnoses this actor's races: it gets the later access and its verb, the earlier
    # one and its verb, and the element that they share.
    judge: Callable[..., None] | None = None

    def __init__(self, name: str, starter: "Actor | None" = None) -> None:
        self.name = name
        self.starter = starter
        self.time = 0
        self.known: Clock = {}

    def publish(self) -> Clock:
        """A clock whose reader comes after everything that this actor has done or seen."""
        self.time += 1
        return {**self.known, self: self.time - 1}

    def learn(self, clock: Clock) -> None:
        _merge(self.known, clock)

    def follows(self, other: "Actor", time: int) -> bool:
        return other is self or self.known.get(other, -1) >= time


def _merge(target: Clock, clock: Clock) -> None:
    for actor, time in clock.items():
        if target.get(actor, -1) < time:
            target[actor] = time


def merged(clocks: Iterable[Clock]) -> Clock:
    result: Clock = {}
    for clock in clocks:
        _merge(result, clock)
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
