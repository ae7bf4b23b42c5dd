"""Dealing out on-chip memory without a `TPipe`."""

from ascend_jit.ascendc.places import on_chip_position
from ascend_jit.ascendc.tensor import LocalTensor
from ascend_jit.base.calls import Template, UInt32, with_declared_calls
from ascend_jit.base.enums import SPACES, Hardware, TPosition, as_enum
from ascend_jit.base.errors import InputError
from ascend_jit.base.missing import NamesWhatIsMissing

_POSITIONS = {
    Hardware.UB: TPosition.VECCALC,
    Hardware.L1: TPosition.A1,
    Hardware.L0A: TPosition.A2,
    Hardware.L0B: TPosition.B2,
    Hardware.L0C: TPosition.CO1,
    Hardware.BIAS: TPosition.C2,
    Hardware.FIXBUF: TPosition.C2PIPE2GM,
}


@with_declared_calls
class LocalMemAllocator(NamesWhatIsMissing):
    """`LocalMemAllocator<hard>`: tensors that follow each other in one memory."""

    def __init__(self, hard: Hardware = Hardware.UB) -> None:
        """Each starts at address 0, so it overlaps any other, and a `TPipe`'s buffers."""
        memory = as_enum(Hardware, hard, "hard")
        if memory not in _POSITIONS:
            raise InputError("bad-argument", f"hard is {memory.name}; use an on-chip memory.")
        self._position, self._head = _POSITIONS[memory], 0

    def Alloc(
        self, dtype: Template, tileSize: UInt32, *, pos: TPosition | None = None
    ) -> LocalTensor:
        """The next `tileSize` elements. Nothing is rounded, so keep to multiples of 32 bytes."""
        position = self._position if pos is None else on_chip_position(pos, "pos")
        if SPACES[position] != SPACES[self._position]:
            raise InputError(
                "bad-argument",
                f"pos is {position.name}, and this allocator deals out {SPACES[self._position]}. "
                "Leave it out, or use another allocator.",
            )
        tensor = LocalTensor(dtype, position, self._head, tileSize)
        self._head += tensor.GetLength()
        return tensor

    def GetCurAddr(self) -> UInt32:
        """The next tensor's address, in bytes."""
        return self._head
