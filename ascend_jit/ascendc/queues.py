"""Queues: buffers that pass from the pipe that fills them to the pipe that empties them."""

import functools
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakSet, ref

from ascend_jit.ascendc.reservations import Lease, Part, Reservation
from ascend_jit.ascendc.tensor import LocalTensor, pointer_in
from ascend_jit.base.calls import Int32, Template, UInt32, by_hand, with_declared_calls
from ascend_jit.base.enums import (
    BT,
    FB,
    GM,
    L0A,
    L0B,
    L0C,
    L1,
    SPACES,
    UB,
    Pipe,
    TPosition,
    as_enum,
)
from ascend_jit.base.errors import InputError, KernelError, unsupported
from ascend_jit.base.integers import BLOCK_BYTES, as_int, round_up
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import EVENT_IDS, QUEUED
from ascend_jit.machine.operations import Kind, Operation, altered, signal

Route = tuple[Pipe, Pipe]  # the pipe that fills a buffer, and the one that empties it
# All that the four calls change: a bit for each buffer that is held, and for each that has been
# since FreeAllEvent; the queued buffers' indices and routes, oldest first; and the next index.
QueueState = tuple[int, int, tuple[tuple[int, Route], ...], int]

_EMPTY: QueueState = 0, 0, (), 0
_ROUTES_INTO = {
    UB: (Pipe.PIPE_MTE2, Pipe.PIPE_V),
    L1: (Pipe.PIPE_MTE2, Pipe.PIPE_MTE1),
    L0A: (Pipe.PIPE_MTE1, Pipe.PIPE_M),
    L0B: (Pipe.PIPE_MTE1, Pipe.PIPE_M),
    BT: (Pipe.PIPE_MTE1, Pipe.PIPE_M),
    FB: (Pipe.PIPE_FIX, Pipe.PIPE_FIX),
    L0C: (Pipe.PIPE_M, Pipe.PIPE_FIX),
}
_ROUTES_BETWEEN = {
    (GM, UB): _ROUTES_INTO[UB],
    (UB, GM): (Pipe.PIPE_V, Pipe.PIPE_MTE3),
    (UB, UB): (Pipe.PIPE_MTE2, Pipe.PIPE_MTE3),
    (UB, L1): (Pipe.PIPE_MTE3, Pipe.PIPE_MTE1),
    (GM, L0A): (Pipe.PIPE_MTE2, Pipe.PIPE_M),
    (GM, L0B): (Pipe.PIPE_MTE2, Pipe.PIPE_M),
}
_SHARED_TSCM = 4  # a mask's bit. Its others are for chips that convert formats in a queue


def _flags(filler: Pipe, emptier: Pipe) -> dict[str, Operation]:
    """What each of a queue's calls comes down to."""
    flags = [
        signal("AllocTensor", Kind.WAIT, filler, emptier),
        signal("EnQue", Kind.SET, filler, emptier, must_pair=True),
        signal("DeQue", Kind.WAIT, emptier, filler, must_pair=True),
        signal("FreeTensor", Kind.SET, emptier, filler),
    ]
    return {flag.call: altered(flag, traits=QUEUED) for flag in flags}


_FLAGS = {route: _flags(*route) for route in (*_ROUTES_INTO.values(), *_ROUTES_BETWEEN.values())}


@by_hand
@dataclass(frozen=True)
class TQueConfig:
    """A queue's mask, as a struct."""

    nd2nz: bool = False  # the A2 ignores it
    nz2nd: bool = False  # the A2 ignores it
    scmBlockGroup: bool = False  # a TSCM that a block's vector cores share: refused
    bufferLen: UInt32 = 0  # bytes; if not 0, InitBuffer must agree
    bufferNumber: UInt32 = 0  # if not 0, InitBuffer must agree
    consumerSize: UInt32 = 0  # reserved on the chip too
    consumer: Sequence[TPosition] = ()  # reserved on the chip too
    enableStaticEvtId: bool = False  # reserved on the chip too
    enableLoopQueue: bool = False  # refused


@with_declared_calls
class TQue(Reservation):
    """`TQue<position, depth, mask>`: buffers that pass from stage to stage, first in, first out."""

    def __init__(self, position: TPosition, depth: Int32 = 1, mask: Int32 | TQueConfig = 0) -> None:
        """`depth` is how many tensors may wait between `EnQue` and `DeQue`.

        At depth 0 any number may, and `AllocTensor` and `DeQue` take a tensor in place of a type.

        Its calls are flags between two pipes: from PIPE_V to PIPE_MTE3 at VECOUT, from PIPE_MTE2 to
        PIPE_V elsewhere in UB, from PIPE_MTE2 to PIPE_MTE1 in L1, from PIPE_MTE1 to PIPE_M in L0A,
        L0B and C2, and from PIPE_M to PIPE_FIX in L0C.
        """
        super().__init__(position)
        self._depth = as_int(depth, "The queue's depth")
        if self._depth < 0:
            raise InputError("bad-argument", f"The queue's depth is {self._depth}; use 0 or more.")
        self._config = mask if isinstance(mask, TQueConfig) else _config_of(as_int(mask, "mask"))
        if self._config.enableLoopQueue:
            raise unsupported("enableLoopQueue, which the vendor reserves,", "Leave it false.")
        if self._config.scmBlockGroup and self.position is TPosition.TSCM:
            raise unsupported(
                "A TSCM that a block's vector cores share (scmBlockGroup, or bit 2 of its mask)",
                "Give each core its own.",
            )
        is_outbound = self.position is TPosition.VECOUT
        self._route = _ROUTES_BETWEEN[UB, GM] if is_outbound else _ROUTES_INTO[self.space]
        self.state: QueueState = _EMPTY
        self._count = 0
        self._rivals: Collection[TQue] = ()  # for event IDs, if there may be too few

    def reserve(self, core: Core, parts: Sequence[Part], lease: Lease) -> None:
        """For a pipe or a pool: take these buffers, all of them free."""
        count, size = self._config.bufferNumber, round_up(self._config.bufferLen, BLOCK_BYTES)
        if count not in (0, len(parts)) or (size and parts[0].size not in (0, size)):
            raise KernelError(
                "bad-config",
                f"InitBuffer gives the {self.name} {len(parts)} buffers of {parts[0].size} bytes, "
                f"and its TQueConfig says {count} of {size}. Make them agree, or put 0 there.",
            )
        self.state, self._count = _EMPTY, len(parts)
        super().reserve(core, parts, lease)
        self._rivals = ()
        if self.position is not TPosition.TSCM:  # whose flags may pass between cores instead
            queues = lease.queues.setdefault((self.position, self._route), WeakSet())
            queues.add(self)
            core.kept |= {self}  # its flags stay set after its stage's function has returned
            for each in queues if sum(each._count for each in queues) > EVENT_IDS else ():
                each._rivals = queues

    @by_hand
    def AllocTensor(self, dtype: Template | LocalTensor) -> LocalTensor:
        """The next free buffer, which holds whatever it held before."""
        if not (self.parts and self.core.is_running):
            raise self.unsized("AllocTensor")
        is_in_place = type(dtype) is LocalTensor
        if is_in_place != (not self._depth):
            raise self._wrong_form("AllocTensor")
        (held, used, queued, first), count = self.state, self._count
        for turn in range(first, first + count):
            if not held >> (index := turn % count) & 1:
                break
        else:
            raise KernelError(
                "deadlock",
                f"AllocTensor waits for a free buffer, and this core holds all {count} of the "
                f"{self.name}. Call FreeTensor first, or give InitBuffer more buffers.",
            )
        pointer = self.whole(index, dtype.dtype if is_in_place else dtype, "AllocTensor")
        buffer = pointer.buffer
        buffer.route, buffer.queue = self._route, ref(self)
        buffer.is_freed = buffer.is_watched = False
        if used >> index & 1:
            self.core.issue(_FLAGS[self._route]["AllocTensor"], value=pointer.address)
        self.state = held | 1 << index, used | 1 << index, queued, (index + 1) % count
        if self._rivals and not self.lease.has_ended:
            self._check_held_tensors()
        if is_in_place:
            dtype.pointer = pointer
        return LocalTensor.at(pointer)

    @by_hand
    def EnQue(
        self,
        tensor: LocalTensor,
        *,
        srcUserPos: TPosition | None = None,
        dstUserPos: TPosition | None = None,
    ) -> bool:
        """Pass an allocated tensor on to the next stage, once the pipe that fills it is done.

        The two positions name that stage, for a buffer that goes from GM to VECIN and then from
        VECOUT to GM. `DeQue` must name the same.
        """
        index, (held, used, queued, first) = self._own(tensor, "EnQue"), self.state
        if queued and len(queued) == self._depth:
            raise KernelError(
                "call-order",
                f"EnQue finds the {self.name} full at its depth of {self._depth}, and a chip "
                "would drop the tensor. Call DeQue first, or raise the depth.",
            )
        is_plain = srcUserPos is None and dstUserPos is None
        route = self._route if is_plain else _route_between(srcUserPos, dstUserPos)
        self.state = held, used, (*queued, (index, route)), first
        self.core.issue(_FLAGS[route]["EnQue"], value=self.buffers[index].start)
        return True

    @by_hand
    def DeQue(
        self,
        dtype: Template | LocalTensor,
        *,
        srcUserPos: TPosition | None = None,
        dstUserPos: TPosition | None = None,
    ) -> LocalTensor:
        """Take the tensor that has waited longest or, at depth 0, the one that is given."""
        if not (self.parts and self.core.is_running):
            raise self.unsized("DeQue")
        is_in_place = type(dtype) is LocalTensor
        if is_in_place != (not self._depth):
            raise self._wrong_form("DeQue")
        held, used, queued, first = self.state
        turn = self._turn_of(dtype) if is_in_place else 0
        if not queued[turn:]:
            cause = "has not queued this one" if is_in_place else "is empty"
            raise KernelError(
                "deadlock", f"DeQue waits for a tensor, and the {self.name} {cause}. EnQue first."
            )
        index, route = queued[turn]
        is_plain = srcUserPos is None and dstUserPos is None
        if route != (own := self._route if is_plain else _route_between(srcUserPos, dstUserPos)):
            raise KernelError(
                "deadlock",
                f"DeQue waits for a flag from {own[0].name} to {own[1].name}, and EnQue set one "
                f"from {route[0].name} to {route[1].name}. Give both the same positions.",
            )
        self.state = held, used, queued[:turn] + queued[turn + 1 :], first
        self.core.issue(_FLAGS[route]["DeQue"], value=self.buffers[index].start)
        return LocalTensor.at(self.whole(index, dtype.dtype if is_in_place else dtype, "DeQue"))

    def FreeTensor(self, tensor: LocalTensor) -> None:
        """Give a tensor's buffer back, for a later `AllocTensor`.

        Until then it holds an event ID, of which a position has 8. To need more warns.
        """
        index, (held, used, queued, first) = self._own(tensor, "FreeTensor"), self.state
        self.state = held & ~(1 << index), used, queued, first
        buffer = self.buffers[index]
        buffer.is_freed = buffer.is_watched = True
        self.core.issue(_FLAGS[self._route]["FreeTensor"], value=buffer.start)
        if self._rivals and not self.lease.has_ended:
            self._check_event_ids()

    def HasTensorInQue(self) -> bool:
        """Whether `DeQue` would find a tensor."""
        return self.GetTensorCountInQue() > 0

    def GetTensorCountInQue(self) -> Int32:
        """How many tensors wait for `DeQue`."""
        self._require_depth("A count of the queued tensors")
        return len(self.state[2])

    def VacantInQue(self) -> bool:
        """Whether `EnQue` would find room."""
        return self.GetTensorCountInQue() < self._depth

    def HasIdleBuffer(self) -> bool:
        """Whether `AllocTensor` would find a buffer."""
        self._require_depth("HasIdleBuffer")
        return self.state[0].bit_count() < self._count

    def FreeAllEvent(self) -> None:
        """Wait for the buffers that have been freed, and give their event IDs back."""
        self._require_depth("FreeAllEvent")
        self.await_freed()

    def await_freed(self) -> None:
        """For a pipe or a pool: the same, at any depth."""
        held, used, queued, first = self.state
        for index, buffer in self.buffers.items():
            if (used & ~held) >> index & 1:
                self.core.issue(_FLAGS[self._route]["AllocTensor"], value=buffer.start)
        self.state = held, held, queued, first

    def resume(self, state: QueueState) -> None:
        """For a front end that has repeated its calls."""
        self.state = state
        for index, buffer in self.buffers.items():
            buffer.is_freed = buffer.is_watched = not state[0] >> index & 1

    def _check_held_tensors(self) -> None:
        if (count := sum(each.state[0].bit_count() for each in self._rivals)) > EVENT_IDS:
            self.core.launch.warn_once(
                "on-chip-overcommitted",
                f"AllocTensor makes {count} tensors that are in use at {self.position.name}, and a "
                f"chip allows {EVENT_IDS}, one for each event ID. Free some first, or use a TBuf.",
                topic="event IDs",
            )

    def _check_event_ids(self) -> None:
        states = (each.state for each in self._rivals)
        if (count := sum((used & ~held).bit_count() for held, used, _, _ in states)) > EVENT_IDS:
            self.core.launch.warn_once(
                "on-chip-overcommitted",
                f"FreeTensor leaves {count} freed buffers at {self.position.name}. Each holds an "
                f"event ID until its next AllocTensor, and a chip has {EVENT_IDS}, so it may hang. "
                "Use fewer buffers there, or call FreeAllEvent on a queue that is done.",
                topic="event IDs",
            )

    def _require_depth(self, feature: str) -> None:
        if not self._depth:
            raise InputError(
                "bad-argument", f"{feature} needs a depth of 1 or more, and the {self.name} has 0."
            )

    def _wrong_form(self, call: str) -> InputError:
        takes = "an element type" if self._depth else "the tensor itself"
        return InputError(
            "bad-argument", f"On a {self.name} of depth {self._depth}, {call} takes {takes}."
        )

    def _turn_of(self, tensor: LocalTensor) -> int:
        """Its place in the queue, or the queue's length."""
        index = self.indices.get(pointer_in(tensor, (self.space,), "DeQue").buffer)
        return [*(each for each, _ in self.state[2]), index].index(index)

    def _own(self, tensor: LocalTensor, call: str) -> int:
        if not (self.parts and self.core.is_running):
            raise self.unsized(call)
        buffer, (held, _, queued, _) = pointer_in(tensor, (self.space,), call).buffer, self.state
        is_held = buffer in self.indices and held >> (index := self.indices[buffer]) & 1
        if is_held and not (queued and index in dict(queued)):
            return index
        raise KernelError(
            "call-order",
            f"{call} gives the {self.name} a tensor that "
            f"{'is still queued' if is_held else 'it has not handed out'}. The order is "
            "AllocTensor, EnQue, DeQue and FreeTensor, once each and all on one queue.",
        )


class TQueBind(TQue):
    """`TQueBind<src, dst, depth, mask>`: a queue between two positions, with `TQue`'s calls."""

    def __init__(
        self, src: TPosition, dst: TPosition, depth: Int32 = 1, mask: Int32 | TQueConfig = 0
    ) -> None:
        """Its buffers lie at `dst`, unless they go to GM or come from CO1."""
        source, target = as_enum(TPosition, src, "src"), as_enum(TPosition, dst, "dst")
        is_outbound = target is TPosition.GM or source is TPosition.CO1
        super().__init__(source if is_outbound else target, depth, mask)
        if source is not TPosition.CO2 and target is not TPosition.TSCM:
            spaces = SPACES.get(source, GM), SPACES.get(target, GM)
            self._route = _ROUTES_BETWEEN.get(spaces, self._route)


class TSCM(TQue):
    """`TSCM<position, depth, mask>`: a queue in L1, with `TQue`'s calls."""

    def __init__(
        self, position: TPosition = TPosition.GM, depth: Int32 = 1, mask: Int32 | TQueConfig = 0
    ) -> None:
        """`position` is where its data comes from."""
        as_enum(TPosition, position, "The position")
        super().__init__(TPosition.TSCM, depth, mask)


@functools.cache
def _config_of(mask: int) -> TQueConfig:
    return TQueConfig(scmBlockGroup=bool(mask & _SHARED_TSCM))


def _route_between(src: Any, dst: Any) -> Route:
    source, target = as_enum(TPosition, src, "srcUserPos"), as_enum(TPosition, dst, "dstUserPos")
    spaces = SPACES.get(source, ""), SPACES.get(target, "")
    if UB not in spaces or not set(spaces) <= {GM, UB}:
        raise InputError(
            "bad-argument",
            f"A tensor cannot be queued from {source.name} to {target.name}. Use GM and a position "
            "in UB, or two of those.",
        )
    return _ROUTES_BETWEEN[spaces]
