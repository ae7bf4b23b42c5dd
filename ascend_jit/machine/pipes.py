"""A core's pipes as Python sees them: their numbers, and the flags and barriers inside a call."""

from collections.abc import Sequence

from ascend_jit.base.enums import BT, FB, GM, L0A, L0B, L0C, L1, UB, Pipe
from ascend_jit.machine.jitted.records import ALLOCATED_IDS, READ, SCALAR, WHOLE_CORE

# A flag that is set and waited for at once. From a pipe to itself, it is a barrier.
Fence = tuple[Pipe, Pipe]

PIPES = [pipe for pipe in Pipe if pipe is not Pipe.PIPE_ALL]
LANE_OF = {pipe: lane for lane, pipe in enumerate(PIPES, SCALAR)} | {Pipe.PIPE_ALL: WHOLE_CORE}
PIPE_OF = {lane: pipe for pipe, lane in LANE_OF.items()}
MEMORIES = [L0C, L0A, L0B, L1, UB, BT, FB]
MESSAGE = "S_MTE3 MTE3_MTE3"  # what a vector core waits for before it sends its cube core one
CUBE_PIPES = {Pipe.PIPE_M, Pipe.PIPE_MTE1, Pipe.PIPE_FIX}  # which a vector core lacks


def event_name(setter: Pipe, waiter: Pipe) -> str:
    """Which need not be a HardEvent."""
    return "_".join(pipe.name.removeprefix("PIPE_") for pipe in (setter, waiter))


def fences(events: str) -> tuple[Fence, ...]:
    """From names such as "MTE2_V V_V"."""
    pairs = (event.split("_") for event in events.split())
    return tuple((Pipe[f"PIPE_{setter}"], Pipe[f"PIPE_{waiter}"]) for setter, waiter in pairs)


def packed(fences: Sequence[Fence]) -> int:
    """As the jitted code reads them."""
    codes = (LANE_OF[setter] << 4 | LANE_OF[waiter] for setter, waiter in fences)
    return int.from_bytes(bytes(codes), "little")


# The byte of a cube core's record in which its TPipe has taken three IDs for Matmul.
MATMUL_IDS = ALLOCATED_IDS + packed(fences("M_MTE1"))


def pipe_in_product(space: str, mode: int) -> Pipe:
    """The pipe with which a cube core's Matmul reaches an operand."""
    if space == L0C:
        return Pipe.PIPE_M
    if mode != READ:
        return Pipe.PIPE_FIX
    return Pipe.PIPE_MTE2 if space == GM else Pipe.PIPE_MTE1


def fences_in_product(pipes: set[Pipe]) -> tuple[Fence, ...]:
    """Those between the stages of a Matmul that uses these pipes. None leads back from PIPE_FIX."""
    loads, stores = Pipe.PIPE_MTE2 in pipes, Pipe.PIPE_FIX in pipes
    return fences("MTE2_MTE1 " * loads + "MTE1_M M_M " + "M_FIX FIX_FIX" * stores)
