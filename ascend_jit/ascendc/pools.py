"""`TBufPool`: a part of UB or L1 that the stages of a kernel use in turn."""

from ascend_jit.ascendc.places import capacity_of, on_chip_position
from ascend_jit.ascendc.queues import TQue
from ascend_jit.ascendc.reservations import Lease, Part, TBuf, buffers_asked, in_a_row
from ascend_jit.base.calls import UInt8, UInt32, with_declared_calls
from ascend_jit.base.enums import L1, SPACES, UB, TPosition
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import BLOCK_BYTES, as_int, round_up
from ascend_jit.base.missing import NamesWhatIsMissing
from ascend_jit.machine.cores import NO_CORE, current_core, require_kernel

_MAX_BUFFERS = 16


@with_declared_calls
class TBufPool(NamesWhatIsMissing):
    """`TBufPool<position, bufIDSize>`: a part of UB or L1, to deal out or to share with another.

    For a pool of your own, subclass it; in C++, put `EXTERN_IMPL_BUFPOOL` in your class.
    """

    def __init__(self, position: TPosition, bufIDSize: UInt32 = 4) -> None:
        """It may deal out `bufIDSize` buffers, at most 16. `InitBufPool` gives it memory."""
        own = on_chip_position(position, "A TBufPool's position")
        self.space, self.name = SPACES[own], f"TBufPool<{own.name}>"
        self._limit = as_int(bufIDSize, "bufIDSize")
        if self.space not in (UB, L1) or not 0 < self._limit <= _MAX_BUFFERS:
            raise InputError(
                "bad-argument",
                f"A {self.name} of {self._limit} buffers cannot be. It lies in UB or L1, and has 1 "
                f"to {_MAX_BUFFERS}.",
            )
        self._core, self._part, self._lease = NO_CORE, Part(0, 0), Lease()
        self._head = self._count = 0

    def InitBuffer(
        self, que: TQue | TBuf, num: UInt8 | None = None, len: UInt32 | None = None
    ) -> bool:
        """`InitBuffer(que, num, len)` or `InitBuffer(buf, len)`, as `TPipe`'s but from the pool."""
        count, size = buffers_asked(que, num, len)
        address = self._take(que.name, que.space, count * size, "InitBuffer")
        self._count += count
        if self._count > self._limit:
            raise KernelError(
                "on-chip-overflow",
                f"InitBuffer takes the {self.name} to {self._count} buffers, and its bufIDSize is "
                f"{self._limit}. Raise that, to at most {_MAX_BUFFERS}.",
            )
        que.reserve(self._core, in_a_row(address, count, size), self._lease)
        return True

    def InitBufPool(
        self, bufPool: "TBufPool", len: UInt32, shareBuf: "TBufPool | None" = None
    ) -> bool:
        """Give `bufPool` the next `len` bytes of this pool, or else all of `shareBuf`'s."""
        size = pool_bytes(bufPool, len)
        if shareBuf is None:
            bufPool.place(Part(self._take(bufPool.name, bufPool.space, size, "InitBufPool"), size))
        else:
            bufPool.share(shareBuf, size)
        return True

    def Reset(self) -> None:
        """Finish with the pool, before one that shares its memory starts.

        Its queues keep their buffers, and may be sized again. The pool forgets its address, so
        call `InitBufPool` again before it deals out more.
        """
        if not self._lease.has_ended:
            self._lease.await_freed()
        self._lease.has_ended = True
        self._head = self._count = 0

    def GetCurAddr(self) -> UInt32:
        """The address of the next buffer, in bytes."""
        return self._head

    def SetCurAddr(self, curAddr: UInt32) -> None:
        """For a pool of your own: move that address."""
        self._head = as_int(curAddr, "curAddr")

    def GetCurBufSize(self) -> UInt8:
        """How many buffers the pool has dealt out."""
        return self._count

    def SetCurBufSize(self, curBufSize: UInt8) -> None:
        """For a pool of your own: set that count."""
        self._count = as_int(curBufSize, "curBufSize")

    def place(self, part: Part) -> None:
        """For a pipe or a pool: take this memory."""
        core = current_core()
        if sum(part) > (capacity := capacity_of(core.launch.chip, self.space)):
            raise KernelError(
                "on-chip-overflow",
                f"InitBufPool: a {self.name} of {part.size} bytes after {part.address} already "
                f"taken needs {sum(part)} bytes of {self.space}, which has {capacity}. Make it "
                "smaller, or let it share another's.",
            )
        self.Reset()
        self._core, self._part, self._head = core, part, part.address

    def share(self, other: "TBufPool", size: int) -> None:
        """For a pipe or a pool: take the same memory as `other`."""
        pool_bytes(other, size)
        other._require_memory(self.name, self.space, "InitBufPool")
        if size > other._part.size:
            raise KernelError(
                "on-chip-overflow",
                f"InitBufPool asks for {size} bytes of a shared {other.name} that has "
                f"{other._part.size}. Let the smaller pool share the larger.",
            )
        self.place(other._part)

    def _require_memory(self, user: str, space: str, call: str) -> None:
        require_kernel()
        # Reset puts a chip's pool at address 0, which is harmless only if it was there.
        if self._core is not current_core() or self._head < self._part.address:
            raise KernelError(
                "call-order",
                f"{call} uses a {self.name} that has no memory on this core. Call InitBufPool on "
                "it first, and again after its Reset.",
            )
        if space != self.space:
            raise InputError(
                "bad-argument",
                f"{call} gives a {user} memory from a {self.name}. Put both in {self.space}.",
            )

    def _take(self, user: str, space: str, size: int, call: str) -> int:
        self._require_memory(user, space, call)
        if self._lease.has_ended:
            self._lease = Lease()
        address, self._head = self._head, self._head + size
        if self._head > sum(self._part):
            raise KernelError(
                "on-chip-overflow",
                f"{call}: a {user} of {size} bytes after {address - self._part.address} already "
                f"taken does not fit in the {self.name}, which has {self._part.size}. Give "
                "InitBufPool more.",
            )
        return address


def pool_bytes(pool: TBufPool, length: int) -> int:
    """The bytes that InitBufPool's arguments ask for."""
    size = as_int(length, "len")
    if not isinstance(pool, TBufPool) or size <= 0:
        raise InputError(
            "bad-argument",
            f"InitBufPool got {shorten(pool)} and {size}. It takes a TBufPool and its bytes.",
        )
    return round_up(size, BLOCK_BYTES)
