"""`TPipe`, which deals out a core's on-chip memory and its event IDs."""

import builtins
import weakref
from typing import Any

from ascend_jit.ascendc.copies import DataCopy, DataCopyParams
from ascend_jit.ascendc.events import MATMUL_EVENTS, EventIds, forget_event_ids, keep_matmul_events
from ascend_jit.ascendc.places import on_chip_position
from ascend_jit.ascendc.pools import TBufPool, pool_bytes
from ascend_jit.ascendc.queues import TQue
from ascend_jit.ascendc.reservations import (
    MAX_BUFFERS,
    Lease,
    Part,
    TBuf,
    buffers_asked,
    in_a_row,
    part_at,
)
from ascend_jit.ascendc.shapes import GetShapeSize
from ascend_jit.ascendc.startup import InitSocState
from ascend_jit.ascendc.sync import PipeBarrier
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, pointer_in
from ascend_jit.base.calls import Int32, UInt8, UInt32, by_hand, declared, with_declared_calls
from ascend_jit.base.dtypes import uint8
from ascend_jit.base.enums import GM, SPACES, UB, HardEvent, TPosition
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.integers import as_int
from ascend_jit.base.missing import NamesWhatIsMissing
from ascend_jit.machine.cores import NO_CORE, Core, current_core, require_kernel
from ascend_jit.machine.jitted.records import EVENT_IDS
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.memory import Pointer, pointer_to

_MESSAGE_BYTES = 128  # at the end of UB, for a vector core's messages to the cube
Place = tuple[UInt32, UInt32]  # an address and a length, in bytes


class _Dealings(Lease):
    """What a core's pipe has dealt out since it began. The bytes are in `core.on_chip_used`."""

    def __init__(self) -> None:
        super().__init__()
        self.buffers = 0
        self.dealer: weakref.ref[TPipe] | None = None
        self.spill: Pointer | None = None


class _AllDealings(dict[Core, _Dealings]):
    def __init__(self, launch: Launch) -> None:
        super().__init__()

    def __missing__(self, core: Core) -> _Dealings:
        return self.setdefault(core, _Dealings())


def _dealings(core: Core) -> _Dealings:
    return core.launch.parts[_AllDealings][core]


@with_declared_calls
class TPipe(NamesWhatIsMissing):
    """The owner of a core's on-chip memory. A core has one at a time."""

    _is_borrowed = False  # from GetTPipePtr, so it stands for whichever pipe the core has

    def __init__(self) -> None:
        """After another's `Destroy`, it deals each memory out from address 0 again."""
        core = current_core()
        if core is NO_CORE:
            return
        if core.on_chip_used and _dealings(core).has_ended:
            InitSocState()
            self.Init()
        elif core.is_cube:
            core.events |= MATMUL_EVENTS

    @by_hand
    def Init(self) -> None:
        """Begin again after `Destroy`, from address 0."""
        core = current_core()
        if not self._has_rival(dealings := _dealings(core)):
            dealings.has_ended = True
            core.on_chip_used.clear()
            dealings = core.launch.parts[_AllDealings][core] = _Dealings()
            dealings.earlier_objects = len(core.objects) if core.is_cube else 0
            forget_event_ids(core)
            if core.is_cube:
                keep_matmul_events(core, True)

    def Reset(self) -> None:
        """Take back all memory and event IDs, and reset the core's modes and registers."""
        _dealings(current_core()).await_freed()
        InitSocState()
        self.Init()
        forget_event_ids(current_core())

    @by_hand
    def Destroy(self) -> None:
        """Wait for every pipe, and make way for another TPipe. Tensors keep their bytes."""
        self.DestroyWithoutPipeAll()
        PipeBarrier()

    @by_hand
    def DestroyWithoutPipeAll(self) -> None:
        """The same, without the wait."""
        core = current_core()
        if not self._has_rival(dealings := _dealings(core)):
            dealings.await_freed()
            if core.is_cube and not dealings.has_ended:
                keep_matmul_events(core, False)
            dealings.has_ended, dealings.dealer = True, None

    @by_hand
    def InitBuffer(
        self,
        que: TQue | TBuf,
        num: UInt8 | Place | None = None,
        len: UInt32 | Place | None = None,
        *addrs: Place,
    ) -> bool:
        """`InitBuffer(que, num, len)` or `InitBuffer(buf, len)`: 1 to 64 buffers of `len` bytes.

        They follow the earlier ones in their memory, each rounded up to 32 bytes. Or give a queue
        an `(address, length)` in bytes for each buffer, which takes nothing from later calls.
        """
        core = current_core()
        if isinstance(que, TQue) and isinstance(num, tuple | list):
            parts = [part_at(place) for place in (num, len, *addrs) if place is not None]
            count = builtins.len(parts)
        else:
            count, size = buffers_asked(que, num, len, *addrs)
            parts = in_a_row(self._take(core, que.space, count * size, "InitBuffer"), count, size)
        dealings = _dealings(core)
        dealings.buffers += count
        if dealings.buffers > MAX_BUFFERS:
            message = (
                f"InitBuffer takes the TPipe to {dealings.buffers} buffers, and it keeps at most "
                f"{MAX_BUFFERS}. Cut one TBuf into several tensors."
            )
            if not core.launch.is_lenient:
                raise KernelError("on-chip-overflow", message)
            core.launch.warn_once("on-chip-overcommitted", message, topic="buffers")
        que.reserve(core, parts, dealings)
        return True

    @by_hand
    def InitBufPool(self, bufPool: TBufPool, len: UInt32, shareBuf: TBufPool | None = None) -> bool:
        """Give `bufPool` the next `len` bytes of its memory, or else all of `shareBuf`'s."""
        core, size = current_core(), pool_bytes(bufPool, len)
        if shareBuf is None:
            bufPool.place(Part(self._take(core, bufPool.space, size, "InitBufPool"), size))
        else:
            bufPool.share(shareBuf, size)
        return True

    @by_hand
    def FetchEventID(self, event: HardEvent) -> Int32:
        """The lowest ID that neither `AllocEventID` nor a queue has, for a flag of a moment."""
        return EventIds(event).lowest_free()

    @by_hand
    def AllocEventID(self, event: HardEvent) -> Int32:
        """Take that ID, which is 0 to 7. On a cube core, M_MTE1's first three are the pipe's."""
        return EventIds(event).allocate()

    def ReleaseEventID(self, id: Int32, *, event: HardEvent) -> None:
        """Give an ID back."""
        if (number := as_int(id, "id")) not in range(EVENT_IDS):
            raise InputError("bad-argument", f"id is {number}; use one that AllocEventID gave.")
        EventIds(event).release(number)

    def InitSpmBuffer(self, workspace: GlobalTensor, bufferSize: Int32) -> None:
        """Name `bufferSize` bytes of GM, to which tensors in UB can be spilled."""
        start = pointer_in(workspace, (GM,), "InitSpmBuffer").as_address()
        size = as_int(bufferSize, "bufferSize")
        _dealings(current_core()).spill = pointer_to(start.buffer, uint8, start.offset, size)

    def WriteSpmBuffer(
        self, writeBuffer: LocalTensor, writeSize: Int32 | DataCopyParams, writeOffset: Int32 = 0
    ) -> None:
        """Copy elements or runs to element `writeOffset` of that memory, on PIPE_MTE3.

        It waits for the work before it, and later work waits for it. A size of 0 is the shape's.
        """
        spill, count = _spill(writeBuffer, writeSize, writeOffset, "WriteSpmBuffer")
        _copy_between_barriers(spill, writeBuffer, count)

    def ReadSpmBuffer(
        self, readBuffer: LocalTensor, readSize: Int32 | DataCopyParams, readOffset: Int32 = 0
    ) -> None:
        """Copy them back, on PIPE_MTE2."""
        spill, count = _spill(readBuffer, readSize, readOffset, "ReadSpmBuffer")
        _copy_between_barriers(readBuffer, spill, count)

    @classmethod
    def borrowed(cls) -> "TPipe":
        """What `GetTPipePtr` gives."""
        pipe = object.__new__(cls)
        pipe._is_borrowed = True
        return pipe

    def _has_rival(self, dealings: _Dealings) -> bool:
        """Whether another TPipe has dealt out memory, and is still alive."""
        dealer = dealings.dealer and dealings.dealer()
        return not self._is_borrowed and dealer is not None and dealer is not self

    def _take(self, core: Core, space: str, size: int, call: str) -> int:
        if self._has_rival(dealings := _dealings(core)):
            message = (
                f"{call} uses a second TPipe while the first is alive. On a chip each deals memory "
                "out from address 0, so their buffers overlap. Use one, or Destroy the first."
            )
            if not core.launch.is_lenient:
                raise KernelError("call-order", message)
            core.launch.warn_once("on-chip-overcommitted", message)
        elif not self._is_borrowed:
            dealings.dealer = weakref.ref(self)
        address = core.on_chip_used.get(space, 0)
        core.on_chip_used[space] = address + size
        return address


def _spill(tensor: LocalTensor, size: Any, offset: int, call: str) -> tuple[GlobalTensor, Any]:
    """The spilled tensor's place in GM, and what to copy."""
    dtype = pointer_in(tensor, (UB,), call).dtype
    if (spill := _dealings(current_core()).spill) is None:
        raise KernelError("call-order", f"{call} has no memory in GM. Call InitSpmBuffer first.")
    count = size or GetShapeSize(tensor.GetShapeInfo())
    return GlobalTensor.at(spill).ReinterpretCast(dtype)[offset], count


def _copy_between_barriers(target: Any, source: Any, count: Any) -> None:
    PipeBarrier()
    DataCopy(target, source, count)
    PipeBarrier()


def GetTPipePtr() -> TPipe:
    """The running core's TPipe."""
    require_kernel()
    return TPipe.borrowed()


@declared
def PopStackBuffer(popLocal: LocalTensor, *, pos: TPosition = TPosition.VECCALC) -> bool:
    """Point `popLocal` at all of UB that the pipe has not dealt out. It stays free."""
    core, position = current_core(), on_chip_position(pos, "pos")
    if SPACES[position] != UB or not isinstance(popLocal, LocalTensor):
        raise InputError("bad-argument", "PopStackBuffer takes a LocalTensor and a position in UB.")
    start = core.on_chip_used.get(UB, 0)
    size = max(core.launch.chip.ub_capacity - _MESSAGE_BYTES - start, 0)
    dtype = popLocal.dtype
    popLocal.pointer = LocalTensor(dtype, position, start, size * 8 // dtype.bits).pointer
    return True
