"""Vector cores that wait for each other through flags in global memory.

On a chip they poll those bytes. Here the waits are the scheduler's, and the bytes stay as they are.
"""

from enum import IntEnum
from typing import Annotated

from ascend_jit.ascendc.sync import PipeBarrier, require_resident
from ascend_jit.ascendc.system import as_address
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, pointer_in
from ascend_jit.base.calls import Int32, UInt32, UInt64, declared, with_declared_calls
from ascend_jit.base.dtypes import int32, uint8
from ascend_jit.base.enums import GM, UB, as_enum
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.integers import BLOCK_BYTES, as_flag, as_int
from ascend_jit.base.missing import NamesWhatIsMissing
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import check_bounds, require_aligned
from ascend_jit.engine.instructions import UNWRITTEN
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.memory import GmAddress, Pointer, pointer_to
from ascend_jit.machine.moves import marking, peek
from ascend_jit.machine.operations import Kind
from ascend_jit.machine.ordering import Clock, Signal
from ascend_jit.machine.signals import Channel, post, signal_of, take

GlobalFlags = Annotated[GlobalTensor, "int32_t"]
LocalFlags = Annotated[LocalTensor, "int32_t"]
_LINE_BYTES = 512  # a GroupBarrier has so many for each core


class _Flags:
    """A launch's flags, by their addresses."""

    def __init__(self, launch: Launch) -> None:
        self.slots: dict[int, tuple[bool, Clock]] = {}  # whether it is set, and since when
        self.groups: dict[tuple[int, int, int], Signal] = {}


def _require_zeros(core: Core, pointer: Pointer, flags: Region, call: str) -> None:
    check_bounds(core, pointer, flags.moved(pointer.address), call)
    if peek(core, pointer, flags).any():
        raise KernelError(
            "call-order",
            f"{call} keeps a flag in `{pointer.buffer.name}`, which does not start as 0 there. "
            "Clear it on the host, or in the kernel before a SyncAll.",
        )


def _use_scratch(core: Core, tensor: LocalTensor, byte_count: int, call: str) -> None:
    """The call polls through these bytes of UB, and so leaves junk in them."""
    pointer = pointer_in(tensor, (UB,), call)
    require_aligned(pointer, call)
    require_resident(core, call)
    PipeBarrier()
    core.issue(marking(call, Kind.COPY, int32, byte_count, UNWRITTEN), pointer)
    PipeBarrier()


@declared
def IBSet(
    gmWorkspace: GlobalFlags,
    ubWorkspace: LocalFlags,
    blockIdx: Int32,
    eventID: Int32,
    *,
    isAIVOnly: bool = True,
) -> None:
    """Set the flag of `blockIdx` and `eventID`, once it is clear and every pipe is done.

    `gmWorkspace` starts as zeros, with 32 bytes for each vector core and event, and `ubWorkspace`
    has 32 bytes. A cube core returns at once.
    """
    _flip("IBSet", gmWorkspace, ubWorkspace, blockIdx, eventID, isAIVOnly)


@declared
def IBWait(
    gmWorkspace: GlobalFlags,
    ubWorkspace: LocalFlags,
    blockIdx: Int32,
    eventID: Int32,
    *,
    isAIVOnly: bool = True,
) -> None:
    """Wait for the `IBSet` with the same arguments, and clear its flag."""
    _flip("IBWait", gmWorkspace, ubWorkspace, blockIdx, eventID, isAIVOnly)


def _flip(
    call: str, shared: GlobalTensor, own: LocalTensor, block: int, event: int, is_aiv_only: bool
) -> None:
    core, sets = current_core(), call == "IBSet"
    if core.is_cube:
        return
    cores = core.launch.block_dim * (1 if as_flag(is_aiv_only, "isAIVOnly") else 2)
    index = cores * as_int(event, "eventID") + as_int(block, "blockIdx")
    flag = pointer_in(shared, (GM,), call).moved(index * BLOCK_BYTES)
    slots = core.launch.parts[_Flags].slots
    _use_scratch(core, own, BLOCK_BYTES, call)
    if flag.address not in slots:
        check_bounds(core, flag, Region.contiguous(flag.address, BLOCK_BYTES), call)
        if sets:
            _require_zeros(core, flag, Region.contiguous(0, int32.size), call)
            slots.setdefault(flag.address, (False, {}))
    core.launch.scheduler.wait(
        core.name,
        lambda: slots.get(flag.address, (False, {}))[0] != sets,
        lambda: (
            f"{call} waits for an {'IBWait' if sets else 'IBSet'} with blockIdx {block} and "
            f"eventID {event}. Give each IBSet one IBWait, with the same arguments."
        ),
    )
    core.learn(slots[flag.address][1])
    slots[flag.address] = sets, core.publish()


@declared
def InitDetermineComputeWorkspace(gmWorkspace: GlobalFlags, ubWorkspace: LocalFlags) -> None:
    """Prepare for `WaitPreBlock` and `NotifyNextBlock`, which let vector cores work in turn.

    `gmWorkspace` has 32 bytes for each block, and `ubWorkspace` 32 more. A cube core returns at
    once from all three.
    """
    core = _in_turns("InitDetermineComputeWorkspace", gmWorkspace, ubWorkspace)
    if core and core.index == 0:  # its first turn follows nothing
        channel = _channel_to(core, 0)
        signal_of(core, channel).set(channel.senders[0], core.publish())


@declared
def WaitPreBlock(gmWorkspace: GlobalFlags, ubWorkspace: LocalFlags) -> None:
    """Wait for the `NotifyNextBlock` of the core before. Core 0's later turns follow the last's."""
    if core := _in_turns("WaitPreBlock", gmWorkspace, ubWorkspace):
        fix = "Call InitDetermineComputeWorkspace first, and both calls equally often on each core."
        take(core, _channel_to(core, core.index), fix)


@declared
def NotifyNextBlock(gmWorkspace: GlobalFlags, ubWorkspace: LocalFlags) -> None:
    """End this core's turn, once every pipe is done."""
    if core := _in_turns("NotifyNextBlock", gmWorkspace, ubWorkspace):
        post(core, _channel_to(core, core.index + 1))


def _in_turns(call: str, shared: GlobalTensor, own: LocalTensor) -> Core | None:
    core = current_core()
    if core.is_cube:
        return None
    flags, blocks = pointer_in(shared, (GM,), call), core.launch.block_dim
    if core.index >= blocks:
        raise KernelError(
            "wrong-mode",
            f"{call} orders {blocks} cores, one for each block, and this is vector core "
            f"{core.index}. Use a kernel type with one vector core in a block.",
        )
    check_bounds(core, flags, Region.contiguous(flags.address, blocks * BLOCK_BYTES), call)
    _use_scratch(core, own, (blocks + 1) * BLOCK_BYTES, call)
    return core


def _channel_to(core: Core, index: int) -> Channel:
    ring = core.launch.numbers(of_cubes=False)[: core.launch.block_dim]
    sender, receiver = ring[(index - 1) % len(ring)], ring[index % len(ring)]
    return Channel("WaitPreBlock", range(sender, sender + 1), range(receiver, receiver + 1))


class PipeMode(IntEnum):
    """The unit that sends a `GroupBarrier`'s flags."""

    SCALAR_MODE = 0
    MTE3_MODE = 1


@with_declared_calls
class GroupBarrier(NamesWhatIsMissing):
    """`GroupBarrier<pipeMode>`: some vector cores wait until some others have all arrived."""

    def __init__(
        self,
        groupWorkspace: GmAddress,
        arriveSizeIn: UInt32,
        waitSizeIn: UInt32,
        *,
        pipeMode: PipeMode = PipeMode.MTE3_MODE,
    ) -> None:
        """`groupWorkspace` starts as zeros, and has `GetWorkspaceLen()` bytes."""
        address = as_address(groupWorkspace, "GroupBarrier")
        self._flags = pointer_to(address.buffer, uint8, address.offset)
        self._sizes = as_int(arriveSizeIn, "arriveSizeIn"), as_int(waitSizeIn, "waitSizeIn")
        is_by_copy = as_enum(PipeMode, pipeMode, "pipeMode") is PipeMode.MTE3_MODE
        if not is_by_copy or min(self._sizes) < 1 or address.offset % _LINE_BYTES:
            raise InputError(
                "bad-argument",
                f"A GroupBarrier takes MTE3_MODE, an address that is a multiple of {_LINE_BYTES} "
                "and two groups of 1 or more cores.",
            )

    def Arrive(self, arriveIndex: UInt32) -> None:
        """This member of the first group has done its work."""
        core = current_core()
        if not core.is_cube:
            self._signal(core, arriveIndex, 0, "Arrive").set(arriveIndex, core.publish())

    def Wait(self, waitIndex: UInt32) -> None:
        """Hold this member of the second group until all of the first have arrived."""
        core = current_core()
        if core.is_cube:
            return
        signal = self._signal(core, waitIndex, 1, "Wait")
        core.launch.scheduler.wait(
            core.name,
            signal.delivered[waitIndex].__len__,
            lambda: (
                f"GroupBarrier's Wait waits for Arrive({signal.missing_senders()[0]}). Call Arrive "
                "once with each index."
            ),
        )
        core.learn(signal.delivered[waitIndex].popleft())

    def GetWorkspaceLen(self) -> UInt64:
        """The bytes that it takes of global memory."""
        return max(self._sizes) * _LINE_BYTES

    def _signal(self, core: Core, index: int, group: int, call: str) -> Signal:
        if as_int(index, f"{call}'s index") not in range(size := self._sizes[group]):
            raise InputError("bad-argument", f"{call}'s index is {index}; use 0 to {size - 1}.")
        require_resident(core, call)
        PipeBarrier()
        groups, key = core.launch.parts[_Flags].groups, (self._flags.address, *self._sizes)
        if key not in groups:
            flags = Region.of(0, max(self._sizes), _LINE_BYTES, int32.size)
            _require_zeros(core, self._flags, flags, "GroupBarrier")
        return groups.setdefault(key, Signal(*map(range, self._sizes)))
