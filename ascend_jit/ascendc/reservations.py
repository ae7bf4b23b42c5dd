"""The buffers that `InitBuffer` deals out, and `TBuf`, which holds just one."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple
from weakref import WeakSet

from ascend_jit.ascendc.places import buffer_at, capacity_of
from ascend_jit.ascendc.tensor import LocalTensor
from ascend_jit.base.calls import Template, UInt8, UInt32, by_hand, with_declared_calls
from ascend_jit.base.dtypes import DType, as_element_type, uint8
from ascend_jit.base.enums import FB, GM, L1, SPACES, TPosition, as_enum
from ascend_jit.base.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.base.integers import BLOCK_BYTES, as_int, round_up
from ascend_jit.base.missing import NamesWhatIsMissing
from ascend_jit.machine.cores import NO_CORE, Core, current_core, require_kernel
from ascend_jit.machine.memory import Buffer, Pointer, pointer_to

MAX_BUFFERS = 64
_FB_CLAIMED_BYTES = 7 * 2**10  # CATLASS asks for so many, and uses only those that exist


class Part(NamedTuple):
    """Where a buffer lies in its memory, in bytes."""

    address: int
    size: int


class Lease:
    """The time for which a pipe or a pool has dealt its memory out."""

    has_ended = False
    earlier_objects = 0  # the Matmul objects whose part of L1 an earlier lease had

    def __init__(self) -> None:
        self.queues: dict[Hashable, WeakSet[Any]] = {}  # that draw on the same event IDs

    def await_freed(self) -> None:
        """At its end: hold the pipes that fill its queues until their freed buffers are empty."""
        for queues in self.queues.values():
            for queue in sorted(queues, key=lambda queue: queue.parts):
                queue.await_freed()
                queue.core.kept -= {queue}


class Reservation(NamesWhatIsMissing):
    """Buffers at one position."""

    def __init__(self, position: TPosition) -> None:
        self.position = as_enum(TPosition, position, "The position")
        self.space = SPACES.get(self.position, GM)
        self.name = f"{type(self).__name__}<{self.position.name}>"
        if self.space == GM:
            raise unsupported(f"A {self.name}", "Use a position in UB, L1 or L0.")
        self.core, self.lease = NO_CORE, Lease()
        self.parts: Sequence[Part] = ()
        self.dealt = 0  # how often it has been given them
        self.state: Any = None  # whatever else its calls depend on
        self.buffers: dict[int, Buffer] = {}  # by their index, from their first use
        self.indices: dict[Buffer, int] = {}
        self._wholes: dict[tuple[int, DType], Pointer] = {}

    def reserve(self, core: Core, parts: Sequence[Part], lease: Lease) -> None:
        """For a pipe or a pool: take these buffers."""
        if self.core is core and not self.lease.has_ended:
            raise KernelError(
                "call-order",
                f"InitBuffer has sized this {self.name} already. Call it once, or Reset the pipe "
                "or the pool first.",
            )
        self.core, self.parts, self.lease = core, parts, lease
        self.dealt += 1
        self.buffers, self.indices, self._wholes = {}, {}, {}
        if fault := self._overflow(0):
            raise KernelError("on-chip-overflow", f"InitBuffer: {fault}")
        if len(parts) > 1 and (fault := self._overflow(parts.index(max(parts)))):
            core.launch.warn_once(
                "on-chip-overcommitted", f"InitBuffer: {fault} Using that buffer is an error."
            )

    @by_hand
    def InitStartBufHandle(self, startBufhandle: Any, num: UInt8, len: UInt32) -> None:
        """For a pool of your own: expect `num` buffers, which `InitBufHandle` then places."""
        require_kernel()
        count, _ = buffers_asked(self, *((len,) if isinstance(self, TBuf) else (num, len)))
        self.lease.has_ended, lease = True, Lease()
        self.reserve(current_core(), [Part(0, 0)] * count, lease)
        lease.has_ended = True  # nothing tells us of that pool's Reset

    @by_hand
    def InitBufHandle(
        self, bufPool: Any, index: UInt32, bufhandle: Any, curPoolAddr: UInt32, len: UInt32
    ) -> None:
        """Put buffer `index` at byte `curPoolAddr`, with `len` bytes. The handle is not used."""
        parts, number = [*self.parts], as_int(index, "index")
        if self.core is not current_core() or not parts[number : number + 1] or number < 0:
            raise KernelError(
                "call-order",
                f"InitBufHandle places buffer {number}, which this {self.name} does not have. "
                "Give InitStartBufHandle the number of buffers first.",
            )
        parts[number] = part_at((curPoolAddr, round_up(as_int(len, "len"), BLOCK_BYTES)))
        self.reserve(self.core, parts, self.lease)

    def _overflow(self, index: int) -> str | None:
        (before, size), chip = self.parts[index], self.core.launch.chip
        capacity = capacity_of(chip, self.space)
        if self.space == L1 and (objects := self.core.objects[self.lease.earlier_objects :]):
            # Matmul objects overlay each other, and the kernel's buffers follow.
            before += max(user.l1_bytes for user in objects)
            capacity = chip.l1_buffer_bytes
        if before + size <= capacity or (self.space, before, size) == (FB, 0, _FB_CLAIMED_BYTES):
            return None
        return (
            f"buffer {index + 1} of this {self.name}, of {size} bytes each after {before} "
            f"already taken, needs {before + size} bytes of {self.space}, which has {capacity}. "
            "Use fewer or smaller buffers."
        )

    def resume(self, state: Any) -> None:
        """For a front end that has repeated its calls."""
        self.state = state

    def unsized(self, call: str) -> KernelError:
        """The error for a use before `InitBuffer`."""
        require_kernel()
        return KernelError(
            "call-order",
            f"{call} uses a {self.name} that has no memory on this core. Call "
            "pipe.InitBuffer on it first.",
        )

    def whole(self, index: int, dtype: Any, call: str) -> Pointer:
        """All of a buffer, which gets its memory at its first use."""
        kind = dtype if type(dtype) is DType else as_element_type(dtype, "The tensor's type")
        if (index, kind) not in self._wholes:
            address, size = self.parts[index]
            if index not in self.buffers:
                if fault := self._overflow(index):
                    raise KernelError("on-chip-overflow", f"{call}: {fault}")
                real = min(size, capacity_of(self.core.launch.chip, self.space))
                buffer = buffer_at(self.core, self.name, self.position, address, real)
                self.buffers[index], self.indices[buffer], buffer.tag = buffer, index, -1
            count = size * 8 // kind.bits
            self._wholes[index, kind] = pointer_to(self.buffers[index], kind, 0, count)
        return self._wholes[index, kind]


@with_declared_calls
class TBuf(Reservation):
    """`TBuf<position>`: one buffer, for temporary values."""

    def __init__(self, position: TPosition = TPosition.VECCALC) -> None:
        """It has no memory until `InitBuffer`."""
        super().__init__(position)

    def Get(self, dtype: Template, len: UInt32 | None = None) -> LocalTensor:
        """The buffer as a tensor, or its first `len` elements."""
        if not (self.parts and self.core.is_running):
            raise self.unsized("Get")
        whole = LocalTensor.at(self.whole(0, dtype, "Get"))
        return whole if len is None else self.GetWithOffset(dtype, len, 0)

    def GetWithOffset(self, dtype: Template, size: UInt32, bufOffset: UInt32) -> LocalTensor:
        """`size` elements, from byte `bufOffset` on."""
        kind = as_element_type(dtype)
        count, offset = as_int(size, "size"), as_int(bufOffset, "bufOffset")
        tensor = self.Get(uint8)[offset].ReinterpretCast(kind)
        if offset < 0 or not 0 <= count <= tensor.GetSize():
            raise KernelError(
                "out-of-bounds",
                f"The {self.name} has {self.parts[0].size} bytes, and {count} {kind} elements "
                f"from byte {offset} do not fit. Give InitBuffer more.",
            )
        if offset % BLOCK_BYTES:
            self.core.launch.warn_once(
                "not-on-a2",
                f"GetWithOffset got a bufOffset of {offset}; use a multiple of {BLOCK_BYTES}.",
                topic="bufOffset",
            )
        tensor.SetSize(count)
        return tensor

    def AllocTensor(self, dtype: Template) -> LocalTensor:
        """The same as `Get`."""
        return self.Get(dtype)

    def FreeTensor(self, tensor: LocalTensor) -> None:
        """It does nothing, since a TBuf's buffer is always its own."""


def buffers_asked(que: Any, *numbers: Any) -> tuple[int, int]:
    """The count of buffers in InitBuffer's arguments, and the bytes that each takes."""
    given = [as_int(value, "InitBuffer's size") for value in numbers if value is not None]
    if isinstance(que, TBuf):
        given.insert(0, 1)
    match que, given:
        case Reservation(), [count, size] if 0 < count <= MAX_BUFFERS and size > 0:
            return count, round_up(size, BLOCK_BYTES)
    raise InputError(
        "bad-argument",
        f"InitBuffer got a {type(que).__name__}, {' and '.join(map(shorten, numbers))}. It takes a "
        f"TQue, 1 to {MAX_BUFFERS} buffers and the bytes in each; or a TBuf and its bytes.",
    )


def part_at(place: Any) -> Part:
    """A buffer that the kernel places itself."""
    if isinstance(place, tuple | list) and len(place) == 2:
        part = Part(as_int(place[0], "A buffer's address"), as_int(place[1], "A buffer's length"))
        if part.address >= 0 and part.address % BLOCK_BYTES == 0 and part.size > 0:
            return part
    raise InputError(
        "bad-argument",
        f"A buffer's place is {shorten(place)}. Give its address, a multiple of {BLOCK_BYTES}, and "
        "its length, both in bytes.",
    )


def in_a_row(address: int, count: int, size: int) -> list[Part]:
    return [Part(address + index * size, size) for index in range(count)]
