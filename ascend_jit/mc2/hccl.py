"""`Hccl`: a kernel's client of the communication server."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import DType
from ascend_jit.base.errors import KernelError, shorten
from ascend_jit.base.integers import as_flag, as_int
from ascend_jit.base.missing import partly_emulated
from ascend_jit.base.source_lines import current_line
from ascend_jit.machine.cores import current_core
from ascend_jit.mc2.collectives import (
    ALL_GATHER,
    ALL_REDUCE,
    ALL_TO_ALL,
    ALL_TO_ALL_V,
    CALLS,
    REDUCE_SCATTER,
    Collective,
    address_of,
    reduction,
    require_apart,
    side_at,
)
from ascend_jit.mc2.enums import (
    HCCL_FAILED,
    HCCL_SUCCESS,
    INVALID_HANDLE_ID,
    HcclCMDType,
    HcclReduceOp,
    element_type,
)
from ascend_jit.mc2.rank import operator_launch
from ascend_jit.mc2.session import HcclSession

_MAX_HANDLES, _MAX_REPEAT = 63, 255
# After so many Query calls with no Commit, by all cores and by this one, a loop counts as a wait.
_IDLE_POLLS, _OWN_IDLE_POLLS = 20_000, 100
_FUTILE_POLLS = 50_000  # by one core with no Commit, whose answer can no longer change


class Hccl(HcclSession):
    """`Hccl<serverType, config>`. Counts and strides are in elements.

    Each collective prepares `repeat` turns and returns their handle. Turn t is `count` * t elements
    further on in both buffers, and the ranks' blocks are `strideCount` apart, or `count` if that
    is 0. With `commit=True` all the turns are released at once.
    """

    def _start(self, call: str, context: Any) -> None:
        super()._start(call, context)
        self._commits: Counter[int] = Counter()  # by handle: this core's own counts
        self._waits: Counter[int] = Counter()
        self._polls = self._futile_polls = 0
        self._has_absent_handle = False  # from a repeat of 0

    @partly_emulated
    def AllGather(
        self,
        send: Any,
        recv: Any,
        sendCount: int,
        dtype: Any,
        strideCount: int = 0,
        repeat: int = 1,
        *,
        commit: bool = False,
    ) -> int:
        """Block j of every rank's `recv` gets rank j's `send`."""
        arguments = send, recv, sendCount, dtype, None, strideCount
        return self._prepare(ALL_GATHER, *arguments, repeat, commit)

    @partly_emulated
    def ReduceScatter(
        self,
        send: Any,
        recv: Any,
        recvCount: int,
        dtype: Any,
        op: Any,
        strideCount: int = 0,
        repeat: int = 1,
        *,
        commit: bool = False,
    ) -> int:
        """Rank r's `recv` gets the reduction of block r of every rank's `send`."""
        arguments = send, recv, recvCount, dtype, op, strideCount
        return self._prepare(REDUCE_SCATTER, *arguments, repeat, commit)

    @partly_emulated
    def AllReduce(
        self,
        send: Any,
        recv: Any,
        count: int,
        dtype: Any,
        op: Any,
        repeat: int = 1,
        *,
        commit: bool = False,
    ) -> int:
        """Every rank's `recv`, which may be its `send`, gets the reduction of all the `send`s."""
        return self._prepare(ALL_REDUCE, send, recv, count, dtype, op, 0, repeat, commit)

    @partly_emulated
    def AlltoAll(
        self,
        send: Any,
        recv: Any,
        dataCount: int,
        dtype: Any,
        strideCount: int = 0,
        repeat: int = 1,
        *,
        commit: bool = False,
    ) -> int:
        """Block j of rank r's `recv` gets block r of rank j's `send`."""
        arguments = send, recv, dataCount, dtype, None, strideCount
        return self._prepare(ALL_TO_ALL, *arguments, repeat, commit)

    @partly_emulated
    def AlltoAllV(
        self,
        send: Any,
        sendCounts: Sequence[int],
        sdispls: Sequence[int],
        sendType: Any,
        recv: Any,
        recvCounts: Sequence[int],
        rdispls: Sequence[int],
        recvType: Any,
        repeat: int = 1,
        *,
        commit: bool = False,
    ) -> int:
        """AlltoAll with a count and a place for each peer. Only an A3 has it."""
        call, ranks, chip = "AlltoAllV", self.GetRankDim(), operator_launch("AlltoAllV").chip
        if chip.family == "Atlas A2":
            raise _bad(f"{chip.name} is an Atlas A2, which has no {call}. Use AlltoAll, or an A3.")
        if not self._turns(ALL_TO_ALL_V, repeat):
            return INVALID_HANDLE_ID
        dtype, other = element_type(sendType), element_type(recvType)
        if dtype is not other:
            raise _bad(f"{call} sends {dtype} and receives {other}. Use one type.")
        sent = _per_peer(sdispls, "sdispls", ranks), _per_peer(sendCounts, "sendCounts", ranks)
        got = _per_peer(rdispls, "rdispls", ranks), _per_peer(recvCounts, "recvCounts", ranks)
        spans = sorted((at, at + repeat * count) for at, count in zip(*got, strict=True) if count)
        if any(end > start for (_, end), (start, _) in pairwise(spans)):
            raise KernelError(
                "turns-overlap",
                f"{call} receives {repeat} turns of {got[1]} elements at {got[0]}, and they "
                "overlap. Leave each peer room for repeat times its count.",
            )
        return self._post(ALL_TO_ALL_V, dtype, None, 0, repeat, (send, sent), (recv, got), commit)

    @partly_emulated
    def Commit(self, handleId: int) -> None:
        """Release the handle's next turn. It is no barrier: every core's writes must be done."""
        server, handle = self._ready("Commit"), self._handle(handleId, "Commit")
        if handle == INVALID_HANDLE_ID:
            return
        if self._commits[handle] == self._repeats[handle]:
            server.launch.warn_once(
                "extra-commit",
                f"Commit finds all {self._repeats[handle]} turns of handle {handle} committed, and "
                "a chip ignores it. Check repeat; commit=True has released every turn already.",
            )
            return
        self._commits[handle] += 1
        self._polls = self._futile_polls = 0
        if (core := current_core()) is server.poster:
            server.commit(core, handle)

    @partly_emulated
    def Wait(self, handleId: int) -> int:
        """This core's i-th call blocks until i of the handle's turns are done."""
        server, handle = self._ready("Wait"), self._handle(handleId, "Wait")
        if handle == INVALID_HANDLE_ID:
            return HCCL_FAILED
        turns = self._waits[handle] + 1
        if turns > self._commits[handle]:
            fail(
                "extra-wait",
                f"This is Wait number {turns} on handle {handle}, and this core has committed "
                f"{self._commits[handle]} of its {self._repeats[handle]} turns, so a chip returns "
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

    @partly_emulated
    def Query(self, handleId: int) -> int:
        """How many of the handle's turns are done. This core may then use their buffers."""
        server, handle = self._ready("Query"), self._handle(handleId, "Query")
        if handle == INVALID_HANDLE_ID:
            self._count_futile_poll(handle, HCCL_FAILED)
            return HCCL_FAILED
        is_zeroed = self._follows_finalize()
        if is_zeroed or server.turns_done(handle) < self._repeats[handle]:
            self._let_others_run(handle, is_zeroed)
        else:
            self._count_futile_poll(handle, self._repeats[handle])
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
        server, core = self._server, current_core()
        polls, scheduler = server.communicator.polls, core.launch.scheduler
        polls.idle += 1
        self._polls += 1
        if polls.idle < _IDLE_POLLS or self._polls < _OWN_IDLE_POLLS:
            scheduler.pause()
            return

        def reason() -> str:
            if is_zeroed:
                return f"Query polls handle {handle} for ever, since Finalize has zeroed its count."
            return self._holdup("An endless loop of Query waits", handle, server.turns_done(handle))

        scheduler.wait(core.name, lambda: polls.idle < _IDLE_POLLS, reason)

    def _handle(self, handleId: int, call: str) -> int:
        """A valid handle, or INVALID_HANDLE_ID after a diagnosis."""
        handle = as_int(handleId, f"{call}'s handleId")
        if 0 <= handle < len(self._repeats):
            return handle
        if handle == INVALID_HANDLE_ID and self._has_absent_handle:
            if call == "Wait":
                self._server.launch.warn_once(
                    "extra-wait",
                    "Wait got the handle -1 of a Prepare with repeat 0, and returns -1 at once. "
                    "That is harmless for an absent tail.",
                )
        else:
            fail(
                "bad-handle",
                f"{call} got the handle {shorten(handle)}, and this core has prepared "
                f"{len(self._repeats)}, counted from 0. A chip returns at once and does nothing. "
                "Pass what a collective returned on this core.",
            )
        return INVALID_HANDLE_ID

    def _turns(self, kind: HcclCMDType, repeat: int) -> int:
        """The checks that every Prepare starts with. Returns `repeat`."""
        call = CALLS[kind]
        self._ready(call)
        if not 0 <= (turns := as_int(repeat, "repeat")) <= _MAX_REPEAT:
            raise _bad(f"{call}'s repeat is {turns}, and a uint8. Use 1 to {_MAX_REPEAT}.")
        if not turns:
            self._has_absent_handle = True
        elif kind not in self._skips_local_copy:
            raise KernelError(
                "bad-cc-tiling",
                f"{call} has no Mc2CcTiling. Fill one with the opType {kind.name}, which is "
                f"{kind.value}, and pass its offset to SetCcTilingV2 first.",
            )
        elif len(self._repeats) == _MAX_HANDLES:
            raise _bad(
                f"{call} is Prepare number {_MAX_HANDLES + 1}, and a communicator takes at most "
                f"{_MAX_HANDLES} in one launch. Let one Prepare cover equal tiles with `repeat`."
            )
        return turns

    def _prepare(
        self,
        kind: HcclCMDType,
        send: Any,
        recv: Any,
        count: int,
        dtype: Any,
        op: Any,
        stride: int,
        repeat: int,
        commit: bool,
    ) -> int:
        if not (repeat := self._turns(kind, repeat)):
            return INVALID_HANDLE_ID
        call, dtype, ranks = CALLS[kind], element_type(dtype), self.GetRankDim()
        count, stride = as_int(count, f"{call}'s count"), as_int(stride, "strideCount")
        if count < 1 or stride < 0:
            raise _bad(
                f"{call} got the count {count} and the stride {stride}. The count must be at least "
                "1, and the stride at least 0. For an absent tile, pass repeat 0."
            )
        op = reduction(op, dtype, call) if kind in (REDUCE_SCATTER, ALL_REDUCE) else None
        if kind is not ALL_REDUCE and ranks > 1:
            require_apart(call, count, stride, repeat)
        step, counts = stride or count, [count] * ranks
        one, spread = ([0] * ranks, counts), (range(0, ranks * step, step), counts)
        sent = spread if kind in (REDUCE_SCATTER, ALL_TO_ALL) else one
        got = spread if kind in (ALL_GATHER, ALL_TO_ALL) else one
        return self._post(kind, dtype, op, count, repeat, (send, sent), (recv, got), commit)

    def _post(
        self,
        kind: HcclCMDType,
        dtype: DType,
        op: HcclReduceOp | None,
        count: int,
        repeat: int,
        send: tuple[Any, Any],
        recv: tuple[Any, Any],
        commit: bool,
    ) -> int:
        """`send` and `recv` are each a buffer, and its peers' offsets and counts."""
        server, handle, call = self._server, len(self._repeats), CALLS[kind]
        source, target = address_of(send[0], "send", call), address_of(recv[0], "receive", call)
        if current_core() is server.poster:
            skips = self._skips_local_copy[kind] and kind in (ALL_GATHER, ALL_TO_ALL)
            sides = side_at(source, dtype, *send[1]), side_at(target, dtype, *recv[1])
            skipped = server.rank_id if skips else None
            server.post(Collective(kind, dtype, op, count, repeat, *sides, skipped, current_line()))
        self._repeats.append(repeat)
        for _ in range(repeat if as_flag(commit, "commit") else 0):
            self.Commit(handle)
        return handle


def _bad(message: str) -> KernelError:
    return KernelError("bad-collective", message)


def _per_peer(values: Any, name: str, ranks: int) -> list[int]:
    numbers = [as_int(value, name) for value in values] if hasattr(values, "__len__") else []
    if len(numbers) < ranks or min(numbers) < 0:
        raise _bad(
            f"{name} is {shorten(values)}; give {ranks} numbers from 0 up, one for each rank."
        )
    return numbers[:ranks]
