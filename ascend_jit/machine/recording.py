"""What a profile keeps of a launch: a few words of each row of the log, and the notes between them.

A *note* is something that takes or orders time and has no row, such as a clock that one actor hands
to another, or the tiles that a `Matmul` call stands for.
"""

from array import array
from collections.abc import Callable, Hashable, Iterable, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.enums import UB, Pipe
from ascend_jit.base.recording import Listener
from ascend_jit.machine.jitted.records import ADDED_FLAGS, ARENAS
from ascend_jit.machine.log import ROW_WORDS, Log
from ascend_jit.machine.memory import Buffer
from ascend_jit.machine.operations import Operation
from ascend_jit.machine.pipes import MEMORIES

if TYPE_CHECKING:
    from ascend_jit.machine.launch import Launch
    from ascend_jit.machine.ledger import Ledger
    from ascend_jit.machine.ordering import Actor, Clock

PLACE_BITS = 18  # of an address in UB
_OPERATION, _SITE, _CORE, _ACTOR, _TIME, _VALUE, _ORIGIN, _TARGET = range(8)  # a row's words

# `operand` is an address in GM, a flag's value, or the places in UB of the first three operands.
# `added` has a bit for each pipe that the compiler makes it wait for.
STEP = np.dtype(
    [("site", "i8"), ("operand", "i8"), ("what", "i4"), ("actor", "i4"), ("added", "u1")]
)


class Topic(IntEnum):
    """What a note says, and what its operand is."""

    SEND = 0  # a message, once the pipe is done
    RECEIVE = 1  # the place in `bundles` of the messages that it waits for
    MULTIPLY = 2  # a run of a Matmul's tiles
    STORE = 3  # of the latest run
    RELEASE = 4  # of the cube, by End
    CALLBACK = 5  # 1 as a Matmul's callback starts, and 0 as it ends
    L2_HINT = 6  # an address in the array that it is for
    COLLECTIVE = 7  # a turn of Hccl: its bytes


class Note(NamedTuple):
    topic: Topic
    call: str = ""
    pipe: Pipe = Pipe.PIPE_ALL
    detail: int = 0  # of a hint, the CacheRwMode that passes L2 by; of a turn, the ranks


class Recording:
    """A step's `what` is an index into `deeds`, and its `actor` one into `actors`."""

    def __init__(self, log: Log, locate: Callable[[], int], listeners: Sequence[Listener]):
        self._log, self._locate, self._listeners = log, locate, listeners
        self.launches: Sequence[Launch] = ()
        self.actors: list[tuple[Actor, Launch]] = []
        self.deeds: list[Operation | Note] = []
        self.arrays: dict[Buffer, None] = {}  # in GM
        self.messages: dict[Hashable, int] = {}
        self.bundles = array("q")  # each is a count, and so many messages
        self._latest: tuple[Clock, int] = {}, 0  # a barrier's cores all receive the same clock
        self._chunks: list[Array] = []
        self._actor_at: dict[int, int] = {}  # by key
        self._deed_at: dict[int | Note, int] = {}  # an operation's is under its record's address
        self._notes: list[tuple[int, int, int, int, int]] = []
        self._note_serials: list[int] = []  # of the row before each
        self._kept = 0  # a serial
        self._added = np.zeros(ADDED_FLAGS, np.uint8)
        log.ledger.book.added_flags = self._added.ctypes.data

    def admit(self, actor: "Actor", launch: "Launch") -> None:
        actor.recording, self._actor_at[actor.key] = self, len(self.actors)
        self.actors.append((actor, launch))

    def note(self, actor: "Actor", note: Note, operand: int = 0) -> None:
        if (what := self._deed_at.setdefault(note, len(self.deeds))) == len(self.deeds):
            self.deeds.append(note)
        self._notes.append((self._locate(), operand, what, self._actor_at[actor.key], 0))
        self._note_serials.append(self._log.serial)

    def send(self, actor: "Actor", message: Hashable, pipe: Pipe = Pipe.PIPE_ALL) -> None:
        self.note(actor, Note(Topic.SEND, "", pipe), self._number_of(message))

    def receive(self, actor: "Actor", messages: Iterable[Hashable]) -> None:
        self.note(actor, Note(Topic.RECEIVE), self._bundle_of(messages))

    def receive_clock(self, actor: "Actor", clock: "Clock") -> None:
        """Each time in a clock was published once, as the message `(key, time)`."""
        if clock is not self._latest[0]:
            messages = (entry for entry in clock.items() if entry[0] in self._actor_at)
            self._latest = clock, self._bundle_of(messages)
        self.note(actor, Note(Topic.RECEIVE), self._latest[1])

    def _bundle_of(self, messages: Iterable[Hashable]) -> int:
        numbers, start = [*map(self._number_of, messages)], len(self.bundles)
        self.bundles.extend([len(numbers), *numbers])
        return start

    def _number_of(self, message: Hashable) -> int:
        return self.messages.setdefault(message, len(self.messages))

    def keep(self, words: "array[int]", count: int, ledger: "Ledger") -> None:
        """Take the log's rows before it drops them, and put the notes in their places."""
        self.arrays.update((buffer, None) for buffer in ledger.buffers if buffer.is_global)
        steps = np.empty(count, STEP)
        if count:
            rows = np.frombuffer(words, np.int64, ROW_WORDS * count).reshape(-1, ROW_WORDS)
            self._fill(steps, rows, ledger)
        if self._notes:
            places = np.array(self._note_serials) - self._kept
            steps = np.insert(steps, places, np.array(self._notes, STEP))
        self._chunks.append(steps)
        self._notes, self._note_serials, self._kept = [], [], self._kept + count

    def _fill(self, steps: Array, rows: Array, ledger: "Ledger") -> None:
        addresses, which = np.unique(rows[:, _OPERATION], return_inverse=True)
        known = [self._facts_of(ledger.operations[address]) for address in addresses.tolist()]
        whats, words = np.array(known).T
        keys, whose = np.unique(rows[:, _ACTOR], return_inverse=True)
        actors = [self._actor_at[key] for key in keys.tolist()]
        steps["site"], steps["what"] = rows[:, _SITE], whats[which]
        steps["actor"] = np.array(actors)[whose]
        operands = rows[np.arange(len(rows)), words[which]]
        if len(in_ub := np.flatnonzero(words[which] == _OPERATION)):
            starts = np.array([_ub_of(self.actors[actor][0]) for actor in actors])
            places = rows[in_ub, _TARGET : _TARGET + 3] - starts[whose[in_ub], None]
            operands[in_ub] = ((places % 2**PLACE_BITS) << PLACE_BITS * np.arange(3)).sum(axis=1)
        slots = np.arange(self._kept, self._kept + len(rows)) % ADDED_FLAGS
        steps["operand"], steps["added"] = operands, self._added[slots]
        self._added[slots] = 0

    def _facts_of(self, operation: Operation) -> tuple[int, int]:
        """Its index, and the word of a row that has its operand."""
        if operation.address not in self._deed_at:
            self._deed_at[operation.address] = len(self.deeds)
            self.deeds.append(operation)  # which keeps that address from being used again
        word = _OPERATION if operation.passes else _VALUE
        if operation.global_spans:
            word = _TARGET + operation.global_spans[-1].operand
        return self._deed_at[operation.address], word

    def steps(self) -> Array:
        """All of them, in the order in which they were issued."""
        if len(self._chunks) > 1:
            self._chunks = [np.concatenate(self._chunks)]
        return self._chunks[0]

    def hand_over(self, launches: Sequence["Launch"]) -> None:
        self.launches = launches
        for listener in self._listeners:
            listener(self)

    def release(self) -> None:
        """Its actors point back here, and must not keep the steps or the arrays."""
        for held in (self._chunks, self.actors, self.arrays, self.deeds):
            held.clear()


def _ub_of(actor: "Actor") -> int:
    """Where its UB starts, on the host."""
    word = ARENAS // 8 + MEMORIES.index(UB)
    return actor.progress[word] if word < len(actor.progress) else 0
