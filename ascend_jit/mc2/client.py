"""One core's side of a communicator: its settings, its counts of turns, and its waits."""

import functools
from collections import Counter
from typing import Any, NamedTuple

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.errors import KernelError, shorten
from ascend_jit.base.integers import as_int
from ascend_jit.base.source_lines import Line, line_at, placed
from ascend_jit.host import TilingData
from ascend_jit.host.tiling_data import size_of
from ascend_jit.machine.cores import Core
from ascend_jit.mc2.cc_tiling import (
    CC_MARK,
    IN_WINDOW,
    INIT_MARK,
    SILENT,
    Mc2CcTiling,
    Mc2InitTiling,
    encoded,
)
from ascend_jit.mc2.enums import HCCL_FAILED, HCCL_SUCCESS, INVALID_HANDLE_ID, CoreType, HcclCMDType
from ascend_jit.mc2.server import Server

_FILL = "In the tiling function, pass it to Mc2CcTilingConfig.GetTiling, and check for 0."
# After so many Query calls with no Commit, by all cores and by this one, a loop counts as a wait.
_IDLE_POLLS, _OWN_IDLE_POLLS = 20_000, 100
_FUTILE_POLLS = 50_000  # by one core with no Commit, whose answer can no longer change


class Shortcuts(NamedTuple):
    """The copies that one kind of collective leaves out."""

    skips_own_block: bool = False
    sends_from_window: bool = False


class Client:
    """It begins with `init_call`. The core of this type and index posts to the server.

    With the default config, that is the one whose kind goes on to prepare or finalise.
    """

    def __init__(
        self, core: Core, server: Server, init_call: str, core_type: CoreType, block_id: int
    ) -> None:
        self.core, self.server, self.init_call = core, server, init_call
        self.shortcuts: dict[HcclCMDType, Shortcuts] = {}  # for the kinds that have a tiling
        self.repeats: list[int] = []  # by handle
        self.has_absent_handle = False  # from a repeat of 0
        self.is_finalized = False
        self._commits: Counter[int] = Counter()  # by handle: this core's own counts
        self._waits: Counter[int] = Counter()
        self._polls = self._futile_polls = 0
        launch, is_default = core.launch, core_type is CoreType.DEFAULT
        if core_type is CoreType.ON_AIV or not (launch.cube_only or core.objects):
            launch.run_both_kinds()
        is_of_kind = is_default or core.is_cube == (core_type is CoreType.ON_AIC)
        self._may_post = is_of_kind and core.index == block_id
        if self._may_post and server.poster is None:
            server.poster = core
        server.clients.add(core)

    def take_post(self, call: str) -> bool:
        """Whether this core is the one that posts `call`'s message."""
        server = self.server
        if self._may_post and server.poster is not self.core:
            assert server.poster is not None
            if server.has_messages:
                raise KernelError(
                    "two-posters",
                    f"{call} makes this core post Hccl's messages, and so does "
                    f"{server.poster.name.lower()}. Call Hccl from one kind of core, as under `if "
                    "ASCEND_IS_AIC`, or give every core one config with ON_AIC or ON_AIV.",
                )
            server.poster = self.core
        return self._may_post

    def line(self) -> Line:
        return line_at(self.core.launch.locate())

    def read_init_tiling(self, data: bytes) -> None:
        tiling = _filled(Mc2InitTiling, INIT_MARK, data)
        if tiling is None:
            raise KernelError(
                "bad-cc-tiling",
                f"{self.init_call} finds no filled Mc2InitTiling at the start of the tiling data. "
                f"Make it the struct's first member. {_FILL}",
            )
        if tiling.queueNum:
            self.server.launch.warn_once(
                "unconfirmed-on-a2",
                f"SetQueueNum({tiling.queueNum}) is documented to affect only an A3's BatchWrite, "
                "but with it the vendor's Commit and Wait do nothing. Drop the call.",
            )
        if tiling.debugMode == SILENT:
            self.server.is_silent = True
            self.server.launch.warn_once(
                "communication-off", "SetDebugMode(1) is on, so no data moves between the ranks."
            )

    def read_cc_tiling(self, data: bytes, place: str) -> int:
        tiling, name = _filled(Mc2CcTiling, CC_MARK, data), self.server.communicator.name
        if tiling is None:
            raise KernelError(
                "bad-cc-tiling",
                f"SetCcTiling finds no filled Mc2CcTiling {place}. Take its place from offsetof. "
                f"{_FILL} The Mc2InitTiling goes first.",
            )
        group = tiling.groupName.tobytes().rstrip(b"\0")
        if group != encoded(name, "group"):
            raise KernelError(
                "unknown-group",
                f"The Mc2CcTiling is for the group {group.decode(errors='replace')!r}, and this "
                f"context is {name!r}. Give Mc2CcTilingConfig the HcclGroup attribute's value.",
            )
        if tiling.isRefused:
            self.server.launch.forbid(
                "not-on-a2",
                f"GetTiling returned 1 for the Mc2CcTiling {place}, and the vendor's then leaves "
                "it unfilled. Give Mc2CcTilingConfig a reduceType and data types that exist.",
            )
        is_a2 = self.core.launch.chip.family == "Atlas A2"  # an A3 ignores both settings
        self.shortcuts[HcclCMDType(tiling.opType)] = Shortcuts(
            is_a2 and bool(tiling.skipLocalRankCopy),
            is_a2 and tiling.skipBufferWindowCopy == IN_WINDOW,
        )
        return HCCL_SUCCESS

    def commit(self, handleId: int) -> None:
        server, handle = self.server, self._handle(handleId, "Commit")
        if handle == INVALID_HANDLE_ID:
            return
        if self._commits[handle] == self.repeats[handle]:
            server.launch.warn_once(
                "extra-commit",
                f"Commit finds all {self.repeats[handle]} turns of handle {handle} committed, and "
                "a chip ignores it. Check repeat; commit=True has released every turn already.",
            )
            return
        self._commits[handle] += 1
        self._polls = self._futile_polls = 0
        if self.core is server.poster:
            server.commit(self.core, handle)

    def wait(self, handleId: int) -> int:
        server, handle = self.server, self._handle(handleId, "Wait")
        if handle == INVALID_HANDLE_ID:
            return HCCL_FAILED
        turns = self._waits[handle] + 1
        if turns > self._commits[handle]:
            fail(
                "extra-wait",
                f"This is Wait number {turns} on handle {handle}, and this core has committed "
                f"{self._commits[handle]} of its {self.repeats[handle]} turns, so a chip returns "
                "-1 at once and goes on with stale data. Each core keeps its own counts: call "
                "Commit before each Wait, on every core that waits.",
            )
            return HCCL_FAILED
        if self._follows_finalize():
            raise KernelError(
                "deadlock",
                f"Wait on handle {handle} comes after the posting core's Finalize, which zeroed "
                "the count that it waits for, so a chip hangs. Finalize last, after a barrier.",
            )
        if (latest := max(self._waits, default=0)) > handle:
            server.launch.warn_once(
                "wait-order",
                f"Wait on handle {handle} follows a Wait on handle {latest}. The vendor asks for "
                "the order of the Prepares, in which the server works.",
            )
        self._waits[handle] = turns
        self._await("Wait", handle, turns)
        return HCCL_SUCCESS

    def query(self, handleId: int) -> int:
        server, handle = self.server, self._handle(handleId, "Query")
        if handle == INVALID_HANDLE_ID:
            self._count_futile_poll(handle, HCCL_FAILED)
            return HCCL_FAILED
        is_zeroed = self._follows_finalize()
        if is_zeroed or server.turns_done(handle) < self.repeats[handle]:
            self._let_others_run(handle, is_zeroed)
        else:
            self._count_futile_poll(handle, self.repeats[handle])
        turns = 0 if is_zeroed else server.turns_done(handle)
        if turns:
            self._observe(handle, turns)
        return turns

    def _count_futile_poll(self, handle: int, answer: int) -> None:
        self._futile_polls += 1
        if self._futile_polls >= _FUTILE_POLLS:
            raise KernelError(
                "deadlock",
                f"Query polls handle {handle} for ever: its answer is {answer}, and cannot change. "
                "It counts one handle's turns up to its repeat, and is -1 if that was 0. Correct "
                "the loop's condition.",
            )

    def _let_others_run(self, handle: int, is_zeroed: bool) -> None:
        server, core = self.server, self.core
        polls, scheduler = server.communicator.polls, core.launch.scheduler
        polls.idle += 1
        self._polls += 1
        if polls.idle < _IDLE_POLLS or self._polls < _OWN_IDLE_POLLS:
            scheduler.pause()
            return

        def reason() -> str:
            if is_zeroed:
                return f"Query polls handle {handle} for ever, since Finalize has zeroed its count."
            return self._delay("An endless loop of Query waits", handle, server.turns_done(handle))

        scheduler.wait(core.name, lambda: polls.idle < _IDLE_POLLS, reason)

    def _handle(self, handleId: int, call: str) -> int:
        """A valid handle, or INVALID_HANDLE_ID after a diagnosis."""
        handle = as_int(handleId, f"{call}'s handleId")
        if 0 <= handle < len(self.repeats):
            return handle
        if handle == INVALID_HANDLE_ID and self.has_absent_handle:
            if call == "Wait":
                self.server.launch.warn_once(
                    "extra-wait",
                    "Wait got the handle -1 of a Prepare with repeat 0, and returns -1 at once. "
                    "That is harmless for an absent tail.",
                )
        else:
            fail(
                "bad-handle",
                f"{call} got the handle {shorten(handle)}, and this core has prepared "
                f"{len(self.repeats)}, counted from 0. A chip returns at once and does nothing. "
                "Pass what a collective returned on this core.",
            )
        return INVALID_HANDLE_ID

    def finalize(self) -> None:
        server, core = self.server, self.core
        if self.take_post("Finalize"):
            server.close()
            if self.repeats:
                self._await("Finalize", len(self.repeats) - 1, self.repeats[-1])
            server.finalized = core.time, self.line()
            for other, (time, line) in server.waits.items():
                if not core.follows(other, time):
                    self._report_finalize_race(other, line)
                    break
        self.is_finalized = True

    def _await(self, call: str, handle: int, turns: int) -> None:
        server, core = self.server, self.core
        core.launch.scheduler.wait(
            core.name,
            lambda: server.turns_done(handle) >= turns,
            lambda: self._delay(f"{call} waits", handle, turns - 1),
        )
        self._observe(handle, turns)

    def _delay(self, action: str, handle: int, turn: int) -> str:
        return f"{action} for turn {turn} of handle {handle}, {self.server.delay(handle, turn)}"

    def _observe(self, handle: int, turns: int) -> None:
        """This core has read the server's count of finished turns, which Finalize zeroes."""
        server, core = self.server, self.core
        core.learn(server.clock_after(handle, turns))
        if core is server.poster:
            return
        server.waits[core] = core.time, self.line()
        if server.finalized:
            self._report_finalize_race(core, self.line())

    def _follows_finalize(self) -> bool:
        poster, finalized = self.server.poster, self.server.finalized
        return bool(poster and finalized and self.core.follows(poster, finalized[0]))

    def _report_finalize_race(self, waiter: Core, line: Line) -> None:
        server = self.server
        assert server.poster and server.finalized
        server.launch.warn_once(  # no error, since the vendor's own sample must pass
            "finalize-race",
            f"Finalize ({placed(server.poster.name.lower(), server.finalized[1])}) zeroes the "
            f"count that a wait reads ({placed(waiter.name.lower(), line)}), and no barrier lies "
            "between them. A chip hangs if Finalize comes first. Put SyncAll or a cross-core flag "
            "before it, as the vendor's built-in kernels do. Its AllGather sample has none.",
        )


def _filled(struct: type[TilingData], mark: int, data: bytes) -> Any:
    """The struct at the start of `data`, or None if GetTiling has put none there."""
    head = data[: size_of(struct)]
    is_there = len(head) == size_of(struct) and int.from_bytes(head[:4], "little") == mark
    return _parsed(struct, head) if is_there else None


@functools.lru_cache(maxsize=64)
def _parsed(struct: type[TilingData], data: bytes) -> TilingData:
    return struct.from_bytes(data)
