"""Which events a chip is sure to run before which: vector clocks, and flags that pass them on."""

from array import array
from collections import deque
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ascend_jit.base.enums import Pipe
from ascend_jit.machine.jitted.records import ARENAS, Progress

if TYPE_CHECKING:
    from ascend_jit.machine.recording import Recording

Clock = dict[int, int]  # how far each actor has come, by its `key`; and each pipe, see `LANES`
WORD_OF = {name: index for index, name in enumerate(Progress.__annotations__)}


class Actor:
    """Something whose accesses happen in order: a core, or the asynchronous work it started."""

    starter: "Actor | None" = None
    recording: "Recording | None" = None  # that has admitted it
    time = 0

    name: str
    known: Clock = {}  # noqa: RUF012  # it is replaced, and never changed

    def __init__(self, actors: dict[int, "Actor"], record: bytes = bytes(ARENAS)) -> None:
        self.progress = array("q", record)
        self.key: int = self.progress.buffer_info()[0]
        actors[self.key] = self

    def publish(self, pipe: Pipe = Pipe.PIPE_ALL) -> Clock:
        """A clock whose reader comes after everything that this actor has done or seen."""
        if self.recording:
            self.recording.send(self, (self.key, self.time), pipe)
        self.time += 1
        return {**self.known, self.key: self.time - 1}

    def absorb(self, clock: Clock) -> None:
        """For the machine, which first checks the rows that were issued under the old clock."""
        known = self.known = merged((self.known, clock))
        self._packed = array("q", [len(known), *known, *known.values()])
        self.progress[WORD_OF["clock"]] = self._packed.buffer_info()[0]
        self.progress[WORD_OF["has_learnt"]] = 1

    def follows(self, other: "Actor", time: int) -> bool:
        return other is self or self.known.get(other.key, -1) >= time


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

    def set(self, sender: int, clock: Clock) -> Clock | None:
        """Returns what the receivers get, if this sender was the last."""
        self._sent[sender].append(clock)
        if not all(self._sent.values()):
            return None
        clock = merged(clocks.popleft() for clocks in self._sent.values())
        for inbox in self.delivered.values():
            inbox.append(clock)
        return clock

    def was_set_by(self, sender: int) -> bool:
        """Whether this core has set the flag, and is still owed its turn to take it."""
        return bool(self._sent[sender])

    def missing_senders(self) -> list[int]:
        return [sender for sender, clocks in self._sent.items() if not clocks]
