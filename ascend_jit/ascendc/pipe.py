"""A core's on-chip memory: `TPipe` deals it out to queues and plain buffers."""

from collections import deque
from typing import Any

from ascend_jit.ascendc.pointer import Pointer
from ascend_jit.ascendc.sync import HardEvent
from ascend_jit.ascendc.system import CHIP
from ascend_jit.ascendc.tensor import L0C, L1, SPACES, UB, LocalTensor, pointer_in
from ascend_jit.base.dtypes import DType, as_dtype, uint8
from ascend_jit.base.enums import TPosition, as_enum
from ascend_jit.base.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.base.integers import BLOCK_BYTES, as_int, round_up
from ascend_jit.base.missing import missing_name, with_checked_calls
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.memory import Buffer, OnChipBuffer

_CAPACITY = {UB: 192 * 1024, L1: 512 * 1024 - 128, L0C: CHIP.l0c_bytes}  # as a kernel counts them
_MAX_BUFFERS = 64


class _Reservation:
    """Equal buffers at one position, which `InitBuffer` sizes."""

    def __init__(self, position: TPosition) -> None:
        self._position = as_enum(TPosition, position, "The position")
        self._space = SPACES.get(self._position, "GM")
        self.name = f"{type(self).__name__}<{self._position.name}>"
        if self._space == "GM":
            raise unsupported(f"A {self.name}", "Use a position in UB, L1 or CO1.")
        self._core: Core | None = None
        self._buffers: list[Buffer | None] = []
        self._start = self._size = 0

    def _reserve(self, core: Core, count: int, size: int) -> None:
        if self._core is core:
            raise KernelError(
                "call-order", f"InitBuffer has sized this {self.name} already. Call it once."
            )
        self._core, self._buffers, self._size = core, [None] * count, size
        self._start = core.on_chip_used.get(self._space, 0)
        core.on_chip_used[self._space] = self._start + count * size
        if fault := self._overflow(0):
            raise KernelError("on-chip-overflow", f"InitBuffer: {fault}")
        if fault := self._overflow(count - 1):
            core.launch.warn_once(
                "on-chip-overcommitted", f"InitBuffer: {fault} Using that buffer is an error."
            )

    def _overflow(self, index: int) -> str | None:
        assert self._core is not None
        # Matmul objects overlay each other in L1, and the kernel's buffers come after them.
        matmul = max((mm._l1_bytes() for mm in self._core.objects), default=0) * (self._space == L1)
        before, capacity = self._start + matmul, _CAPACITY[self._space]
        needed = before + (index + 1) * self._size
        if needed <= capacity:
            return None
        return (
            f"buffer {index + 1} of this {self.name}, of {self._size} bytes each after {before} "
            f"already taken, needs {needed} bytes of {self._space}, which has {capacity}. Use "
            "fewer or smaller buffers."
        )

    def _require_sized(self, call: str) -> None:
        if self._core is not current_core():
            raise KernelError(
                "call-order",
                f"{call} uses a {self.name} that has no memory on this core. Call "
                "pipe.InitBuffer on it first.",
            )

    def _buffer(self, index: int, call: str) -> Buffer:
        if self._buffers[index] is None and (fault := self._overflow(index)):
            raise KernelError("on-chip-overflow", f"{call}: {fault}")
        buffer = self._buffers[index] or OnChipBuffer(self.name, self._space, self._size)
        self._buffers[index] = buffer
        return buffer

    def __getattr__(self, name: str) -> Any:
        raise missing_name(type(self).__name__, name)


def _whole(buffer: Buffer, dtype: Any) -> LocalTensor:
    kind = dtype if type(dtype) is DType else as_dtype(dtype, "The tensor's type")
    count = (buffer.end - buffer.start) * 8 // kind.bits
    return LocalTensor._at(Pointer(buffer, kind, buffer.start, count, buffer.start))


@with_checked_calls
class TQue(_Reservation):
    """`TQue<position, depth>`: buffers that pass from stage to stage, first in, first out."""

    def __init__(self, position: TPosition, depth: int = 1) -> None:
        super().__init__(position)
        self._depth = as_int(depth, "The queue's depth")
        if self._depth < 1:
            raise unsupported(f"A TQue of depth {self._depth}", "Use a depth of 1 or more.")
        self._held: set[Buffer | None] = set()
        self._queued: deque[Buffer] = deque()
        self._next = 0

    def AllocTensor(self, dtype: Any) -> LocalTensor:
        """The next free buffer, which holds whatever it held before."""
        self._require_sized("AllocTensor")
        count = len(self._buffers)
        for index in (turn % count for turn in range(self._next, self._next + count)):
            if self._buffers[index] not in self._held:
                buffer, self._next = self._buffer(index, "AllocTensor"), index + 1
                self._held.add(buffer)
                return _whole(buffer, dtype)
        raise KernelError(
            "deadlock",
            f"AllocTensor waits for a free buffer, and this core holds all {count} of the "
            f"{self.name}. Call FreeTensor first, or give InitBuffer more buffers.",
        )

    def EnQue(self, tensor: LocalTensor) -> bool:
        buffer = self._own(tensor, "EnQue")
        if len(self._queued) == self._depth:
            raise KernelError(
                "call-order",
                f"EnQue finds the {self.name} full at its depth of {self._depth}, and a chip "
                "would drop the tensor. Call DeQue first, or raise the depth.",
            )
        self._queued.append(buffer)
        return True

    def DeQue(self, dtype: Any) -> LocalTensor:
        self._require_sized("DeQue")
        if not self._queued:
            raise KernelError(
                "deadlock", f"DeQue waits for a tensor, and the {self.name} is empty. EnQue first."
            )
        return _whole(self._queued.popleft(), dtype)

    def FreeTensor(self, tensor: LocalTensor) -> None:
        self._held.remove(self._own(tensor, "FreeTensor"))

    def HasTensorInQue(self) -> bool:
        return bool(self._queued)

    def GetTensorCountInQue(self) -> int:
        return len(self._queued)

    def VacantInQue(self) -> bool:
        return len(self._queued) < self._depth

    def HasIdleBuffer(self) -> bool:
        return len(self._held) < len(self._buffers)

    def FreeAllEvent(self) -> None:
        """Give back the queue's hardware events, which the emulator does not ration."""

    def _own(self, tensor: LocalTensor, call: str) -> Buffer:
        self._require_sized(call)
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

    def __init__(self, src: TPosition, dst: TPosition, depth: int = 1) -> None:
        is_inbound = as_enum(TPosition, dst, "dst") is not TPosition.GM
        super().__init__(dst if is_inbound else src, depth)


class TSCM(TQue):
    """`TSCM<position, depth>`: a queue in L1, filled from `position`."""

    def __init__(self, position: TPosition = TPosition.GM, depth: int = 1) -> None:
        as_enum(TPosition, position, "The position")
        super().__init__(TPosition.TSCM, depth)


@with_checked_calls
class TBuf(_Reservation):
    """`TBuf<position>`: one buffer, for temporary values."""

    def __init__(self, position: TPosition = TPosition.VECCALC) -> None:
        super().__init__(position)

    def Get(self, dtype: Any, len: int | None = None) -> LocalTensor:
        """The buffer as a tensor, or its first `len` elements."""
        self._require_sized("Get")
        whole = _whole(self._buffer(0, "Get"), dtype)
        return whole if len is None else self.GetWithOffset(dtype, len, 0)

    def GetWithOffset(self, dtype: Any, size: int, bufOffset: int) -> LocalTensor:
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


@with_checked_calls
class TPipe:
    """The owner of a core's on-chip memory."""

    def InitBuffer(self, que: TQue | TBuf, num: int | None = None, len: int | None = None) -> bool:
        """`InitBuffer(que, num, len)` or `InitBuffer(buf, len)`, with `len` in bytes."""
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

    def FetchEventID(self, event: Any) -> int:
        """An ID for `SetFlag` and `WaitFlag`. The emulator does not ration them."""
        as_enum(HardEvent, event, "event")
        return 0

    def __getattr__(self, name: str) -> Any:
        raise missing_name("TPipe", name)


def GetTPipePtr() -> TPipe:
    """The running core's TPipe. All of them share its memory, so any one will do."""
    current_core()
    return TPipe()
