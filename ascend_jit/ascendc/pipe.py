"""A core's on-chip memory: `TPipe` deals it out to queues and plain buffers."""

import functools
from typing import Any

from ascend_jit.ascendc.places import LocalBuffer
from ascend_jit.ascendc.sync import HardEvent
from ascend_jit.ascendc.tensor import LocalTensor, pointer_in
from ascend_jit.base.calls import Int32, Template, UInt8, UInt32, with_declared_calls
from ascend_jit.base.dtypes import DType, as_dtype, uint8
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
from ascend_jit.base.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.base.integers import BLOCK_BYTES, as_int, round_up
from ascend_jit.base.missing import missing_name
from ascend_jit.machine.cores import NO_CORE, Core, current_core, require_kernel
from ascend_jit.machine.memory import Buffer, Pointer, pointer_to
from ascend_jit.machine.operations import Kind, Operation, signal

_MAX_BUFFERS = 64
# The pipe that fills a queue's buffers, and the one that empties them.
_PIPES = {
    UB: (Pipe.PIPE_MTE2, Pipe.PIPE_V),
    L1: (Pipe.PIPE_MTE2, Pipe.PIPE_MTE1),
    L0A: (Pipe.PIPE_MTE1, Pipe.PIPE_M),
    L0B: (Pipe.PIPE_MTE1, Pipe.PIPE_M),
    BT: (Pipe.PIPE_MTE1, Pipe.PIPE_M),
    FB: (Pipe.PIPE_FIX, Pipe.PIPE_FIX),
    L0C: (Pipe.PIPE_M, Pipe.PIPE_FIX),
}


@functools.cache
def _flags(filler: Pipe, emptier: Pipe) -> dict[str, Operation]:
    """What each of a queue's calls comes down to."""
    return {
        "AllocTensor": signal("AllocTensor", Kind.WAIT, filler, emptier),
        "EnQue": signal("EnQue", Kind.SET, filler, emptier),
        "DeQue": signal("DeQue", Kind.WAIT, emptier, filler),
        "FreeTensor": signal("FreeTensor", Kind.SET, emptier, filler),
    }


class _Reservation:
    """Equal buffers at one position, which `InitBuffer` sizes."""

    def __init__(self, position: TPosition) -> None:
        self._position = as_enum(TPosition, position, "The position")
        self._space = SPACES.get(self._position, GM)
        self.name = f"{type(self).__name__}<{self._position.name}>"
        if self._space == GM:
            raise unsupported(f"A {self.name}", "Use a position in UB, L1 or L0.")
        self._core = NO_CORE
        self._buffers: dict[int, Buffer] = {}
        self._wholes: dict[tuple[Buffer, DType], Pointer] = {}
        self._start = self._count = self._size = 0

    def _reserve(self, core: Core, count: int, size: int) -> None:
        require_kernel()
        if self._core is core:
            raise KernelError(
                "call-order", f"InitBuffer has sized this {self.name} already. Call it once."
            )
        self._core, self._count, self._size = core, count, size
        self._buffers, self._wholes = {}, {}
        self._start = core.on_chip_used.get(self._space, 0)
        core.on_chip_used[self._space] = self._start + count * size
        if fault := self._overflow(0):
            raise KernelError("on-chip-overflow", f"InitBuffer: {fault}")
        if count > 1 and (fault := self._overflow(count - 1)):
            core.launch.warn_once(
                "on-chip-overcommitted", f"InitBuffer: {fault} Using that buffer is an error."
            )

    def _overflow(self, index: int) -> str | None:
        before, capacity = self._start, self._core.launch.chip.buffer_bytes[self._space]
        if self._space == L1:  # Matmul objects overlay each other, and the kernel's buffers follow
            before += max((user.l1_bytes for user in self._core.objects), default=0)
        needed = before + (index + 1) * self._size
        if needed <= capacity:
            return None
        return (
            f"buffer {index + 1} of this {self.name}, of {self._size} bytes each after {before} "
            f"already taken, needs {needed} bytes of {self._space}, which has {capacity}. Use "
            "fewer or smaller buffers."
        )

    def _unsized(self, call: str) -> KernelError:
        require_kernel()
        return KernelError(
            "call-order",
            f"{call} uses a {self.name} that has no memory on this core. Call "
            "pipe.InitBuffer on it first.",
        )

    def _place(self, index: int, call: str) -> None:
        """Give a buffer its address, at its first use."""
        if fault := self._overflow(index):
            raise KernelError("on-chip-overflow", f"{call}: {fault}")
        address = self._start + index * self._size
        self._buffers[index] = LocalBuffer(
            self._core, self.name, self._position, address, self._size
        )

    def _whole(self, buffer: Buffer, dtype: Any) -> LocalTensor:
        kind = dtype if type(dtype) is DType else as_dtype(dtype, "The tensor's type")
        if (buffer, kind) not in self._wholes:
            self._wholes[buffer, kind] = pointer_to(buffer, kind, 0, self._size * 8 // kind.bits)
        return LocalTensor.at(self._wholes[buffer, kind])

    def __getattr__(self, name: str) -> Any:
        raise missing_name(type(self).__name__, name)


@with_declared_calls
class TQue(_Reservation):
    """`TQue<position, depth>`: buffers that pass from stage to stage, first in, first out."""

    def __init__(self, position: TPosition, depth: Int32 = 1) -> None:
        """`depth` is how many tensors may wait between `EnQue` and `DeQue`."""
        super().__init__(position)
        self._depth = as_int(depth, "The queue's depth")
        if self._depth < 1:
            raise unsupported(f"A TQue of depth {self._depth}", "Use a depth of 1 or more.")
        is_outbound = self._position is TPosition.VECOUT
        self._flags = _flags(*(Pipe.PIPE_V, Pipe.PIPE_MTE3) if is_outbound else _PIPES[self._space])
        self._held: dict[Buffer, None] = {}
        self._queued: list[Buffer] = []
        self._next = 0

    def AllocTensor(self, dtype: Template) -> LocalTensor:
        """The next free buffer, which holds whatever it held before."""
        if not (self._count and self._core.is_running):
            raise self._unsized("AllocTensor")
        for turn in range(self._next, self._next + self._count):
            index = turn % self._count
            if index not in self._buffers:
                self._place(index, "AllocTensor")
            elif self._buffers[index] in self._held:
                continue
            else:
                self._core.issue(self._flags["AllocTensor"], value=self._buffers[index].start)
            buffer, self._next = self._buffers[index], index + 1
            self._held[buffer] = None
            return self._whole(buffer, dtype)
        raise KernelError(
            "deadlock",
            f"AllocTensor waits for a free buffer, and this core holds all {self._count} of the "
            f"{self.name}. Call FreeTensor first, or give InitBuffer more buffers.",
        )

    def EnQue(self, tensor: LocalTensor) -> bool:
        """Pass an allocated tensor on to the next stage, once the pipe that fills it is done."""
        buffer = self._own(tensor, "EnQue")
        if self._queued and len(self._queued) == self._depth:
            raise KernelError(
                "call-order",
                f"EnQue finds the {self.name} full at its depth of {self._depth}, and a chip "
                "would drop the tensor. Call DeQue first, or raise the depth.",
            )
        self._queued += [buffer]
        self._core.issue(self._flags["EnQue"], value=buffer.start)
        return True

    def DeQue(self, dtype: Template) -> LocalTensor:
        """Take the tensor that has waited longest."""
        if not (self._count and self._core.is_running):
            raise self._unsized("DeQue")
        if not self._queued:
            raise KernelError(
                "deadlock", f"DeQue waits for a tensor, and the {self.name} is empty. EnQue first."
            )
        buffer, *self._queued = self._queued
        self._core.issue(self._flags["DeQue"], value=buffer.start)
        return self._whole(buffer, dtype)

    def FreeTensor(self, tensor: LocalTensor) -> None:
        """Give a tensor's buffer back, for a later `AllocTensor`."""
        buffer = self._own(tensor, "FreeTensor")
        del self._held[buffer]
        self._core.issue(self._flags["FreeTensor"], value=buffer.start)

    def HasTensorInQue(self) -> bool:
        """Whether `DeQue` would find a tensor."""
        return bool(self._queued)

    def GetTensorCountInQue(self) -> Int32:
        """How many tensors wait for `DeQue`."""
        return len(self._queued)

    def VacantInQue(self) -> bool:
        """Whether `EnQue` would find room."""
        return len(self._queued) < self._depth

    def HasIdleBuffer(self) -> bool:
        """Whether `AllocTensor` would find a buffer."""
        return len(self._held) < self._count

    def FreeAllEvent(self) -> None:
        """Give back the queue's hardware events, which the emulator does not ration."""

    def _own(self, tensor: LocalTensor, call: str) -> Buffer:
        if not (self._count and self._core.is_running):
            raise self._unsized(call)
        buffer = pointer_in(tensor, (self._space,), call).buffer
        if buffer not in self._held or buffer in self._queued:
            state = "is still queued" if buffer in self._queued else "it has not handed out"
            raise KernelError(
                "call-order",
                f"{call} gives the {self.name} a tensor that {state}. The order is AllocTensor, "
                "EnQue, DeQue and FreeTensor, once each and all on one queue.",
            )
        return buffer


class TQueBind(TQue):
    """`TQueBind<src, dst, depth>`: a queue between two positions, whose buffers serve both."""

    def __init__(self, src: TPosition, dst: TPosition, depth: Int32 = 1) -> None:
        """Its buffers lie at `dst`, unless that is GM."""
        is_inbound = as_enum(TPosition, dst, "dst") is not TPosition.GM
        super().__init__(dst if is_inbound else src, depth)
        if (as_enum(TPosition, src, "src"), self._position) == (TPosition.VECIN, TPosition.VECOUT):
            self._flags = _flags(Pipe.PIPE_MTE2, Pipe.PIPE_MTE3)


class TSCM(TQue):
    """`TSCM<position, depth>`: a queue in L1."""

    def __init__(self, position: TPosition = TPosition.GM, depth: Int32 = 1) -> None:
        """`position` is where its data comes from."""
        as_enum(TPosition, position, "The position")
        super().__init__(TPosition.TSCM, depth)


@with_declared_calls
class TBuf(_Reservation):
    """`TBuf<position>`: one buffer, for temporary values."""

    def __init__(self, position: TPosition = TPosition.VECCALC) -> None:
        """It has no memory until `InitBuffer`."""
        super().__init__(position)

    def Get(self, dtype: Template, len: UInt32 | None = None) -> LocalTensor:
        """The buffer as a tensor, or its first `len` elements."""
        if not (self._count and self._core.is_running):
            raise self._unsized("Get")
        if not self._buffers:
            self._place(0, "Get")
        whole = self._whole(self._buffers[0], dtype)
        return whole if len is None else self.GetWithOffset(dtype, len, 0)

    def GetWithOffset(self, dtype: Template, size: UInt32, bufOffset: UInt32) -> LocalTensor:
        """`size` elements, from byte `bufOffset` on."""
        kind, count, offset = as_dtype(dtype), as_int(size, "size"), as_int(bufOffset, "bufOffset")
        tensor = self.Get(uint8)[offset].ReinterpretCast(kind)
        if offset < 0 or not 0 <= count <= tensor.GetSize():
            raise KernelError(
                "out-of-bounds",
                f"The {self.name} has {self._size} bytes, and {count} {kind} elements from byte "
                f"{offset} do not fit. Give InitBuffer more.",
            )
        tensor.SetSize(count)
        return tensor


@with_declared_calls
class TPipe:
    """The owner of a core's on-chip memory."""

    def InitBuffer(
        self, que: TQue | TBuf, num: UInt8 | None = None, len: UInt32 | None = None
    ) -> bool:
        """`InitBuffer(que, num, len)` or `InitBuffer(buf, len)`: 1 to 64 buffers of `len` bytes.

        They follow the earlier ones in their memory, each rounded up to 32 bytes.
        """
        given = [as_int(value, "InitBuffer's size") for value in (num, len) if value is not None]
        if isinstance(que, TBuf):
            given.insert(0, 1)
        match que, given:
            case _Reservation(), [count, size] if 0 < count <= _MAX_BUFFERS and size > 0:
                que._reserve(current_core(), count, round_up(size, BLOCK_BYTES))
                return True
        raise InputError(
            "bad-argument",
            f"InitBuffer got a {type(que).__name__}, {shorten(num)} and {shorten(len)}. It takes a "
            f"TQue, 1 to {_MAX_BUFFERS} buffers and the bytes in each; or a TBuf and its bytes.",
        )

    def FetchEventID(self, event: HardEvent) -> Int32:
        """An ID for `SetFlag` and `WaitFlag`. The emulator does not ration them."""
        as_enum(HardEvent, event, "event")
        return 0

    def __getattr__(self, name: str) -> Any:
        raise missing_name("TPipe", name)


def GetTPipePtr() -> TPipe:
    """The running core's TPipe. All of them share its memory, so any one will do."""
    require_kernel()
    return TPipe()
