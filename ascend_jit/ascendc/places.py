"""Where a local tensor lies: in a buffer that was dealt out, or at an address of its own."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from ascend_jit.base.calls import UInt8, UInt32, by_hand
from ascend_jit.base.dtypes import uint8
from ascend_jit.base.enums import GM, L1, SPACES, UB, TPosition, as_enum
from ascend_jit.base.errors import InputError
from ascend_jit.chips import DEFAULT_CHIP, Chip
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.memory import Arena, Buffer, Pointer, pointer_to

# The bytes that the compiler leaves to a kernel.
ASC_UB_SIZE, ASC_L1_SIZE = DEFAULT_CHIP.ub_bytes, DEFAULT_CHIP.l1_bytes
ASC_L0A_SIZE, ASC_L0B_SIZE = DEFAULT_CHIP.l0a_bytes, DEFAULT_CHIP.l0b_bytes
ASC_L0C_SIZE, ASC_BT_SIZE = DEFAULT_CHIP.l0c_bytes, DEFAULT_CHIP.bias_table_bytes


@by_hand
@dataclass(slots=True)
class TBuffAddr:
    """A local tensor's place, for `SetAddr`."""

    dataLen: UInt32 = 0  # bytes
    bufferAddr: UInt32 = 0  # bytes from the start of the memory
    bufferHandle: Any = None  # unused
    logicPos: UInt8 = 0  # a TPosition


class LocalBuffer(Buffer):
    """Part of a core's memory, and the position under which the kernel knows it."""

    tag: int | None = None  # SetUserTag's. Only a queue's or a TBuf's buffer has one

    def __init__(self, core: Core, name: str, position: TPosition, address: int, size: int) -> None:
        space = SPACES[position]
        super().__init__(name, core.buffer(name, space, address, size).array, space)
        self.position, self.place = position, address


# Each core's buffers, for as long as it has their arena. A loop that asks again adds none.
_known: WeakKeyDictionary[Arena, dict[tuple[str, TPosition, int, int], LocalBuffer]]
_known = WeakKeyDictionary()


def buffer_at(core: Core, name: str, position: TPosition, address: int, size: int) -> LocalBuffer:
    space, key = SPACES[position], (name, position, address, size)
    try:
        return _known[core.arenas[space]][key]
    except KeyError:
        if position is TPosition.CO2:
            core.launch.forbid(
                "not-on-a2",
                "This tensor is at CO2, which only older chips have in UB: on an A2 it names "
                "global memory. Use VECOUT for vector code, and Fixpipe for the cube's sums.",
            )
        buffer = LocalBuffer(core, *key)
        _known.setdefault(core.arenas[space], {})[key] = buffer
        return buffer


def capacity_of(chip: Chip, space: str) -> int:
    return chip.l1_capacity if space == L1 else chip.buffer_bytes[space]


def on_chip_position(given: Any, name: str) -> TPosition:
    position = as_enum(TPosition, given, name)
    if SPACES.get(position, GM) == GM:
        raise InputError(
            "bad-argument", f"{name} is {position.name}; use a position in UB, L1 or L0."
        )
    return position


def whole_memory(position: TPosition) -> LocalBuffer:
    """All of the running core's memory at a position."""
    core, space = current_core(), SPACES[position]
    return buffer_at(core, space, position, 0, capacity_of(core.launch.chip, space))


def free_end_of_ub(core: Core, most: int = ASC_UB_SIZE) -> Pointer | None:
    """The first `most` bytes of what InitBuffer has left, where a call without a buffer works."""
    start = core.on_chip_used.get(UB, 0)
    if (size := min(core.launch.chip.ub_bytes - start, most)) <= 0:
        return None
    return pointer_to(buffer_at(core, "the free end of UB", TPosition.VECCALC, start, size), uint8)
