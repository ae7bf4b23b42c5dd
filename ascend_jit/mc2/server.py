"""A communicator, and the server that carries out its collectives on each rank.

A server takes its turns in the order of their Prepares. A turn is *open* on a rank once that rank
has committed it and all earlier ones: from then on a chip may touch its buffers at any moment, so
they enter the rank's ledger. It is *done*, and its data moves, when it is open on every rank.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.enums import GM, Pipe
from ascend_jit.base.errors import KernelError
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import Line, line_at, placed
from ascend_jit.checking.races import SelfJudging
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import READ, READS, WRITE, WRITES
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.ledger import Access
from ascend_jit.machine.memory import Buffer, pointer_to
from ascend_jit.machine.operations import TARGET, Kind, Operation, Span
from ascend_jit.machine.ordering import Clock, merged
from ascend_jit.machine.recording import Note, Recording, Topic
from ascend_jit.mc2 import hazards
from ascend_jit.mc2.collectives import Collective
from ascend_jit.mc2.transfer import run_turn

_WINDOW_BYTES = 200 * 2**20  # HCCL_BUFFSIZE's default
_AGREE = "Every rank must prepare the same collectives in the same order, or a chip hangs."


@dataclass
class Polls:
    """The Query calls of a whole operator call, since any rank last committed."""

    idle: int = 0


class Communicator:
    def __init__(self, name: str, polls: Polls) -> None:
        self.name, self.polls = name, polls
        self.servers: list[Server] = []  # by rank id
        self.turns_done = 0

    def advance(self) -> None:
        self.polls.idle = 0
        first = self.servers[0]
        while all(len(server.opened) > self.turns_done for server in self.servers):
            handle, turn, _, _ = first.opened[self.turns_done]
            if not any(server.is_silent for server in self.servers):
                posted = [server.posted[handle] for server in self.servers]
                first.launch.log.drain()
                for rank in run_turn(posted, turn)[:1]:
                    server = self.servers[rank]
                    hazards.report_overflow(server.launch, server.name, posted[rank], turn)
            self.turns_done += 1


class OpenTurn(NamedTuple):
    handle: int
    turn: int
    committed_at: int  # the posting core's time
    clock: Clock  # what a core learns by waiting for it


class Server(SelfJudging):
    """A rank's AI CPU. Its time counts the turns that it has opened."""

    def __init__(
        self, communicator: Communicator, launch: Launch, rank: str, outputs: Collection[Buffer]
    ) -> None:
        super().__init__(launch.log.ledger.actors)
        self.name = rank
        self.communicator, self.launch = communicator, launch
        self.rank_id = len(communicator.servers)
        communicator.servers.append(self)
        self.clients: set[Core] = set()  # those that have called Init
        self.poster: Core | None = None
        self.is_silent = False
        self.posted: list[Collective] = []
        self.opened: list[OpenTurn] = []
        self.finalized: tuple[int, Line] | None = None  # the poster's time, and its line
        self.waits: dict[Core, tuple[int, Line]] = {}  # likewise, each other core's latest
        self._closing = ""  # where Finalize was called, which may still be waiting
        self._outputs = outputs  # like a workspace, they start as junk
        self._commits: list[list[Clock]] = []  # by handle and turn
        self._first_turns = [0]  # of each handle, among all the turns
        self._next = 0, 0  # the handle and the turn to open
        self._windows: dict[str, Buffer] = {}
        if launch.log.recording:
            launch.log.recording.admit(self, launch)

    @property
    def has_messages(self) -> bool:
        return bool(self.posted or self._closing)

    def window(self, name: str) -> Buffer:
        """Memory of this rank's that the others can reach too. Untouched pages cost nothing."""
        if name not in self._windows:
            memory = np.zeros(_WINDOW_BYTES, np.uint8)
            self._windows[name] = Buffer(f"{name}[{self.rank_id}]", memory)
            self._windows[name].use_as_workspace()
        return self._windows[name]

    def post(self, collective: Collective) -> None:
        hazards.check_buffers(self.launch, collective, self.rank_id)
        handle = len(self.posted)
        self.posted.append(collective)
        self._commits.append([])
        self._first_turns.append(self._first_turns[-1] + collective.repeat)
        for peer in self.communicator.servers:
            if handle < len(peer.posted):
                self._require_agreement(handle, peer)
            elif peer._closing:
                raise self._unmatched(handle, peer)

    def commit(self, core: Core, handle: int) -> None:
        self._commits[handle].append(core.publish(Pipe.PIPE_S, "Commit"))
        handle, turn = self._next
        while handle < len(self.posted) and turn < len(self._commits[handle]):
            self._open(core, handle, turn)
            is_last = turn + 1 == self.posted[handle].repeat
            handle, turn = self._next = (handle + 1, 0) if is_last else (handle, turn + 1)
        self.communicator.advance()
        self.launch.log.keep_up()  # the earlier ranks' products can start while this one issues

    def turns_done(self, handle: int) -> int:
        if handle >= len(self.posted):
            return 0
        done = self.communicator.turns_done - self._first_turns[handle]
        return max(0, min(done, self.posted[handle].repeat))

    def clock_after(self, handle: int, turns: int) -> Clock:
        clock = self.opened[self._first_turns[handle] + turns - 1].clock
        peers = self.communicator.servers
        if not any(peer._windows for peer in peers):  # through which alone ranks share memory
            return clock
        return merged([clock, *(peer._commits[handle][turns - 1] for peer in peers)])

    def close(self) -> None:
        """The posting core has reached Finalize, so no more turns will come."""
        self._closing = placed(self.name.lower(), line_at(self.launch.locate()))
        handle, turn = self._next
        if handle < len(self.posted):
            collective = self.posted[handle]
            raise KernelError(
                "missing-commit",
                f"Finalize waits for handle {handle} ({placed(collective.call, collective.line)}), "
                f"and only {turn} of its {collective.repeat} turns are committed, so a chip hangs. "
                "Call Commit once for each turn, on the posting core too.",
            )
        for peer in self.communicator.servers:
            if len(peer.posted) > len(self.posted):
                raise peer._unmatched(len(self.posted), self)

    def check_at_end(self) -> None:
        if self.finalized:
            return
        who = f"{self.name} has no core that posts, and"
        if self.poster:
            who = f"{self.poster.name}, which posts,"
        fail(
            "no-finalize",
            f"{who} ended without Finalize on the communicator {self.communicator.name!r}, so its "
            "server never stops and a chip hangs. The core that the config's blockId names, 0 by "
            "default, must call InitV2 and Finalize on every path.",
        )

    def delay(self, handle: int, turn: int) -> str:
        """Why a turn is not done."""
        late = [
            server
            for server in self.communicator.servers
            if server._next <= (handle, turn) or len(server.posted) <= handle
        ]
        if not late:
            return "which is done"
        first, others = late[0], f" Nor have {len(late) - 1} other ranks." * (len(late) > 1)
        if first.poster is None:
            state = "no core there that could post has called InitV2"
        else:
            ending = first.launch.endings.get(first.poster.number, "is waiting too")
            state = f"{first.poster.name.lower()}, which posts, {ending}"
        blocker, its_turn = first._next
        step = f"committed turn {its_turn} of" if blocker < len(first.posted) else "prepared"
        return f"and {first.name.lower()} has not {step} handle {blocker}: {state}.{others}"

    def release(self) -> None:
        """Drop the cycles that would keep the ranks' arrays alive."""
        self.posted, self._outputs, self.communicator.servers = [], (), []

    def _open(self, core: Core, handle: int, turn: int) -> None:
        launch, collective = self.launch, self.posted[handle]
        send, recv = collective.send, collective.recv
        label, clock = f"{collective.call}'s turn {turn}", self._commits[handle][turn]
        sent, received = (side.blocks(turn, collective.skipped) for side in (send, recv))

        def issue(buffer: Buffer, blocks: list[Region], mode: int) -> None:
            dtype, start = collective.dtype, buffer.start
            spans = [Span(TARGET, mode, GM, dtype, block.moved(-start)) for block in blocks]
            operation = Operation(label, Kind.COLLECTIVE, Pipe.PIPE_S, spans)
            core.issue(operation, pointer_to(buffer, dtype), actor=self)
            launch.log.check()

        launch.log.teach(self, clock)
        issue(send.buffer, sent, READ)
        for block in sent:
            self._require_written(collective, block, label)
        for block in received:
            self._require_unread(recv.buffer, block, label)
        issue(recv.buffer, received, WRITE)
        if self.recording:
            size = max(sum(block.runs * block.width for block in side) for side in (sent, received))
            self._record_turn(self.recording, collective.call, size)
        self.opened.append(OpenTurn(handle, turn, clock[core.key], self.publish()))

    def _record_turn(self, recording: Recording, call: str, size: int) -> None:
        """A turn starts once every rank has committed it."""
        turn, ranks = len(self.opened), len(self.communicator.servers)
        recording.send(self, (self.communicator, turn, self.rank_id))
        recording.receive(self, [(self.communicator, turn, rank) for rank in range(ranks)])
        recording.note(self, Note(Topic.COLLECTIVE, call, detail=ranks), size)

    def _require_written(self, collective: Collective, block: Region, label: str) -> None:
        buffer, log = collective.send.buffer, self.launch.log
        if (buffer.is_workspace or buffer in self._outputs) and (address := log.first_gap(block)):
            self.launch.scheduler.pause()  # if another core writes it, the race names that one
            hazards.report_unwritten(collective, label, address)
        if collective.op is not None:
            hazards.check_element_type(self.launch, collective, log.accesses(block, WRITES))

    def _require_unread(self, buffer: Buffer, block: Region, label: str) -> None:
        """A core that reads an output before anything is in it has come too early."""
        log = self.launch.log
        if buffer in self._outputs and not log.accesses(block, WRITES):
            for read in log.accesses(block, READS):
                if read.actor is not self:
                    element = read.shared_element(block)
                    fail(
                        "missing-wait",
                        f"{read.describe()} reads {element} before {label} receives it. Call "
                        "Commit and Wait first.",
                    )

    def judge(self, later: Access, verb: str, earlier: Access, its_verb: str, where: str) -> None:
        if later.actor is self:
            hazards.report_race(earlier.describe(), its_verb, later, verb == "reads", where, False)
            return
        assert self.poster is not None
        is_after_commit = earlier.time < len(self.opened) and later.actor.follows(
            self.poster, self.opened[earlier.time].committed_at
        )
        hazards.report_race(later.call, verb, earlier, its_verb == "reads", where, is_after_commit)

    def _require_agreement(self, handle: int, peer: "Server") -> None:
        own, other = self.posted[handle], peer.posted[handle]
        ours, theirs = own.describe(), other.describe()
        if ours == theirs and not own.elements:  # AlltoAllV's counts go by pairs
            me, it, size = self.rank_id, peer.rank_id, own.dtype.size
            counts = own.send.sizes[it] // size, own.recv.sizes[it] // size
            mirrored = other.recv.sizes[me] // size, other.send.sizes[me] // size
            if counts != mirrored:
                ours += f" that sends rank {it} {counts[0]} and expects {counts[1]}"
                theirs += f" that expects {mirrored[0]} and sends {mirrored[1]}"
        if ours != theirs:
            raise KernelError(
                "rank-mismatch",
                f"Handle {handle} is {ours} here, and {theirs} on "
                f"{placed(peer.name.lower(), other.line)}. {_AGREE}",
            )

    def _unmatched(self, handle: int, peer: "Server") -> KernelError:
        return KernelError(
            "rank-mismatch",
            f"Handle {handle} is {self.posted[handle].describe()} on "
            f"{placed(self.name.lower(), self.posted[handle].line)}, and "
            f"{peer._closing} calls Finalize without it. {_AGREE}",
        )
