"""Synchronisation that a kernel asks for: barriers, cross-core flags, and events within a core."""

from typing import Annotated

from ascend_jit.ascendc.system import require_vector_cores
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, pointer_in
from ascend_jit.base.calls import Int32, UInt8, UInt16, declared
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.enums import GM, UB, Pipe, as_enum
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import BLOCK_BYTES, as_flag, as_int
from ascend_jit.base.regions import Region
from ascend_jit.checking.counters import FlagCounters
from ascend_jit.chips import DEFAULT_CHIP, Chip
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.jitted.records import WRITES
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.moves import peek
from ascend_jit.machine.operations import Kind, barrier, signal
from ascend_jit.machine.ordering import Clock
from ascend_jit.machine.pipes import event_name
from ascend_jit.machine.signals import Channel, meet, post, signal_of, take

PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = Pipe

_ALL_OF_A_KIND, _VECTORS_OF_A_BLOCK, _ACROSS_KINDS = _MODES = range(3)
_FLAGS = range(16)
_GATHERING_FLAG = 9  # with which vector cores tell their cube that a shared product may start
_BARRIERS = {pipe: barrier("PipeBarrier", event_name(pipe, pipe)) for pipe in Pipe}
_BARRIERS |= {PIPE_ALL: barrier("PipeBarrier"), PIPE_S: barrier("PipeBarrier", "")}
_BARRIER_FIX = "Every core must call it equally often, those with no work too."
_CLEARING = "Clear it on the host, or let each core clear all of it"


@declared
def SyncAll(
    gmWorkspace: Annotated[GlobalTensor, "int32_t"] | None = None,
    ubWorkspace: Annotated[LocalTensor, "int32_t"] | None = None,
    usedCores: Int32 = 0,
    *,
    isAIVOnly: bool = True,
) -> None:
    """Wait for every core of this kind or, without `isAIVOnly`, of both kinds.

    The software form takes a workspace in GM and one in UB, and waits for the first `usedCores`
    cores, or for all if that is 0.
    """
    core = current_core()
    launch, members = core.launch, core.launch.numbers(core.is_cube)
    is_in_software = gmWorkspace is not None or ubWorkspace is not None or usedCores
    if is_in_software:
        flags, own = (
            pointer_in(gmWorkspace, (GM,), "SyncAll"),
            pointer_in(ubWorkspace, (UB,), "SyncAll"),
        )
        used = as_int(usedCores, "usedCores") or len(members)
        if not core.index < used <= len(members):
            raise KernelError(
                "deadlock",
                f"SyncAll waits for the first {used} cores, and this is index {core.index} of "
                f"{len(members)}. Pass the number of cores that call it.",
            )
        members = members[:used]
        _check_software_barrier(core, flags, own, used)
    else:
        _check_hardware_barrier(core, as_flag(isAIVOnly, "isAIVOnly"))
    if not as_flag(isAIVOnly, "isAIVOnly"):
        launch.run_both_kinds()
        members = range(launch.block_dim * (launch.mode.cubes + launch.mode.vectors))
    require_resident(core, "SyncAll")
    core.issue(barrier("SyncAll"))
    known = core.known
    meet(core, "SyncAll", members, _BARRIER_FIX)
    if is_in_software and not core.is_cube:
        _check_clearing(core, flags, known)


def _check_software_barrier(core: Core, flags: Pointer, own: Pointer, count: int) -> None:
    """On a chip each core counts in its own 32 bytes of GM, and polls all of them through UB."""
    launch, needed, fault = core.launch, count * BLOCK_BYTES, ""
    if core.is_cube:
        if not launch.mode.vectors or launch.cube_only:
            fault = "does nothing on a cube core. Use the form with no arguments"
    elif short := [each for each in (flags, own) if each.buffer.end - each.address < needed]:
        fault = (
            f"needs {needed} bytes of `{short[0].buffer.name}`, {BLOCK_BYTES} for each of {count} "
            f"cores, and has {max(short[0].buffer.end - short[0].address, 0)}. Make it larger"
        )
    elif peek(core, flags, _count_of(core)).any():
        fault = f"counts in `{flags.buffer.name}`, which does not start as 0. {_CLEARING}"
    if fault:
        launch.forbid("not-on-a2", f"SyncAll with a workspace {fault}.")


def _count_of(core: Core) -> Region:
    return Region.contiguous(core.index * BLOCK_BYTES, 4)


def _check_clearing(core: Core, flags: Pointer, known: Clock) -> None:
    """After the barrier, when every core has cleared what it will. `known` is from before it."""
    writes = core.log.accesses(_count_of(core).moved(flags.address), WRITES)
    writes = [write for write in writes if core.follows(write.actor, write.time)]
    if writes and all(w.actor is not core and known.get(w.actor.key, -1) < w.time for w in writes):
        core.launch.forbid(
            "not-on-a2",
            f"SyncAll with a workspace counts in `{flags.buffer.name}`, and this core may get "
            f"there before {writes[0].describe()} has cleared it. {_CLEARING}.",
        )


def _check_hardware_barrier(core: Core, is_aiv_only: bool) -> None:
    launch = core.launch
    _require_flags(core, "SyncAll")
    if not (is_aiv_only or (launch.mode.cubes and launch.mode.vectors)):
        launch.forbid(
            "not-on-a2",
            "SyncAll<false> waits for both kinds of core, and this kernel type has only one, so a "
            "chip hangs. Leave isAIVOnly true, or use KERNEL_TYPE_MIX_AIC_1_2.",
        )
    awaited = (14,) if is_aiv_only else (11, 12) if core.is_cube else (13,)
    launch.parts[FlagCounters].note_barrier(core, awaited)


def _require_flags(core: Core, call: str) -> None:
    if not core.launch.mode.has_flags:
        kind = "AIC" if core.is_cube else "AIV"
        core.launch.warn_once(  # no error, since some of the vendor's examples do it
            "not-on-a2",
            f"{call} needs the chip's flags between cores, which are off in "
            f"KERNEL_TYPE_{kind}_ONLY. Use KERNEL_TYPE_MIX_{kind}_1_0, or "
            f"__mix__({'1, 0' if core.is_cube else '0, 1'}).",
            topic="kernel type",
        )


@declared
def CrossCoreSetFlag(flagId: UInt16, *, modeId: UInt8, pipe: Pipe | None = None) -> None:
    """Set flag 0 to 15 for other cores, once `pipe` has done its work.

    Mode 0 joins all cores of a kind, 1 a block's vector cores, and 2 a block's two kinds.
    """
    core, flag, own_pipe = current_core(), _flag(flagId, "CrossCoreSetFlag"), _pipe(pipe)
    if modeId not in _MODES or (modeId == _VECTORS_OF_A_BLOCK and core.is_cube):
        raise InputError(
            "bad-argument", f"modeId is {shorten(modeId)}; use 0, 2, or on a vector core 1."
        )
    _require_flags(core, "CrossCoreSetFlag")
    if own_pipe in (PIPE_S, PIPE_ALL):
        core.launch.forbid(
            "not-on-a2",
            f"CrossCoreSetFlag cannot go on {own_pipe.name}. Name the pipe that did the work, such "
            "as PIPE_MTE3 or PIPE_FIX.",
        )
    if modeId == _ALL_OF_A_KIND:
        require_resident(core, "CrossCoreSetFlag in mode 0")
    elif modeId == _ACROSS_KINDS and core.is_cube:
        require_vector_cores(core, "CrossCoreSetFlag's mode 2")
    elif modeId == _ACROSS_KINDS and not core.launch.mode.cubes:
        core.launch.forbid(
            "not-on-a2",
            "CrossCoreSetFlag in mode 2 signals the block's cube core, and this kernel type has "
            "none. Use mode 0 between vector cores, or KERNEL_TYPE_MIX_AIC_1_2.",
        )
    elif modeId == _ACROSS_KINDS:
        core.launch.run_both_kinds()
    core.issue(signal("CrossCoreSetFlag", Kind.SET, own_pipe), value=flag)
    channel = _channel(core, flag, modeId, is_sending=True)
    clock = post(core, channel, own_pipe, "CrossCoreSetFlag")
    core.launch.parts[FlagCounters].note_set(core, channel, flag, modeId, clock)


@declared
def CrossCoreWaitFlag(
    flagId: UInt16, *, modeId: UInt8 | None = None, pipe: Pipe | None = None
) -> None:
    """Wait for a flag, and count it off. As on an A2, the sender's mode decides who must set it."""
    core, flag = current_core(), _flag(flagId, "CrossCoreWaitFlag")
    channels = [_channel(core, flag, mode, is_sending=False) for mode in _MODES]
    if core.is_cube:
        del channels[_VECTORS_OF_A_BLOCK]
    signals = [signal_of(core, channel) for channel in channels]
    own = [c for c, s in zip(channels[:-1], signals, strict=False) if s.was_set_by(core.number)]
    ready = [c for c, s in zip(channels, signals, strict=True) if s.delivered[core.number]]
    if not (ready or own):
        core.launch.run_both_kinds()
    if not (ready or own or channels[-1].senders):
        raise KernelError("deadlock", f"CrossCoreWaitFlag({flag}) has no core that could set it.")
    channel = (ready or own or channels[-1:])[0]
    clock = take(core, channel, "Match each wait with a CrossCoreSetFlag.")
    core.launch.parts[FlagCounters].note_wait(core, channel, flag, clock)
    core.issue(signal("CrossCoreWaitFlag", Kind.WAIT, PIPE_S), value=flag)
    core.waited_at = core.log.serial


@declared
def NotifyEvent(flagId: UInt16, *, pipe: Pipe) -> None:
    """The older spelling of `CrossCoreSetFlag` in mode 2."""
    CrossCoreSetFlag(flagId, modeId=_ACROSS_KINDS, pipe=pipe)


@declared
def WaitEvent(flagId: UInt16, *, pipe: Pipe = PIPE_S) -> None:
    """The older spelling of `CrossCoreWaitFlag`."""
    CrossCoreWaitFlag(flagId, pipe=pipe)


def PipeBarrier(pipe: Pipe | None = None) -> None:
    """Let a pipe, or all of them, finish its work before it starts more. PIPE_S needs none."""
    core, own = current_core(), _pipe(pipe)
    if own is PIPE_S:
        core.launch.forbid("not-on-a2", "There is no PipeBarrier<PIPE_S>, nor a need. Drop it.")
    elif own is PIPE_ALL and core.events and max(core.events.values()) > 1:
        core.launch.forbid(
            "unpaired-flag",
            "PipeBarrier<PIPE_ALL> finds an event that has been set twice, which hangs a chip. "
            "Wait for each SetFlag before the next.",
        )
    core.issue(_BARRIERS[own])


def _pipe(pipe: Pipe | None) -> Pipe:
    return PIPE_ALL if pipe is None else as_enum(Pipe, pipe, "pipe")


def _flag(flagId: int, call: str) -> int:
    core, flag = current_core(), as_int(flagId, "flagId")
    if flag not in _FLAGS:
        raise InputError("bad-argument", f"flagId is {flag}; use 0 to {_FLAGS[-1]}.")
    reserved = 0 if core.launch.cube_only else 2 * len(core.objects)
    if flag < reserved:
        fail(
            "reserved-flag",
            f"{call} uses flag {flag}, and this core's Matmul objects signal with flags 0 to "
            f"{reserved - 1}. Use {reserved} or more.",
        )
    if flag == _GATHERING_FLAG and any(user.gathers_vectors for user in core.objects):
        core.launch.forbid(
            "reserved-flag",
            f"{call} uses flag {flag}, which starts each IterateAll of a Matmul that has "
            "enableMixDualMaster, or ibShare on both A and B. Use another.",
        )
    return flag


def _channel(core: Core, flag: int, mode: int, is_sending: bool) -> Channel:
    launch, name = core.launch, f"CrossCoreWaitFlag({flag}) in mode {mode}"
    own = launch.numbers(core.is_cube, None if mode == _ALL_OF_A_KIND else core.block.index)
    others = launch.numbers(not core.is_cube, core.block.index) if mode == _ACROSS_KINDS else own
    return Channel(name, own, others) if is_sending else Channel(name, others, own)


def require_resident(core: Core, call: str) -> None:
    """Blocks beyond the chip's cores start only when earlier ones end."""
    launch = core.launch

    def blocks_of(chip: Chip) -> int:
        return chip.cube_cores if launch.mode.cubes else chip.vector_cores

    if launch.block_dim > (limit := blocks_of(launch.chip)):
        message = (
            f"{call} waits for all {launch.block_dim} blocks, and {launch.chip.name} runs no more "
            f"than {limit} at once. Launch at most {limit}, and loop over the rest."
        )
        if launch.names_chip or launch.block_dim > blocks_of(DEFAULT_CHIP):
            raise KernelError("deadlock", message)
        launch.warn_once("too-many-blocks", message)
