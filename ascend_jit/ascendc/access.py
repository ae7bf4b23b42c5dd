"""What every read and write passes through: bounds, order, and whether the data is real."""

from typing import NamedTuple

import numpy as np

from ascend_jit.ascendc.pointer import Pointer
from ascend_jit.base.arrays import Array
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.errors import KernelError
from ascend_jit.base.source_lines import Line
from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.engine.job import ATOMIC_ADD, ATOMIC_MAX
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.ledger import Overwrite
from ascend_jit.machine.memory import AWAITED, UNWRITTEN, WRITTEN, OnChipBuffer
from ascend_jit.machine.ordering import Actor
from ascend_jit.machine.regions import Region

_SYSTEM_BYTES = find_chip(DEFAULT_SOC).sys_workspace_bytes
_REREADS_PER_TURN, _MAX_REREADS = 2**10, 2**17
_OFFSET_FIX = "Check the offset, the count and the size given to InitBuffer or to the array."


class Read(NamedTuple):
    pointer: Pointer
    region: Region


class Data(NamedTuple):
    """Bytes on their way somewhere, with a row for each run."""

    values: Array
    states: Array | None = None  # of each byte; None if all are WRITTEN


def load(pointer: Pointer, region: Region, call: str) -> Data:
    """A view of some bytes. Junk among real data may travel on, as padding does on a chip."""
    core, buffer = current_core(), pointer.buffer
    pointer.check(core.launch, region, call, _OFFSET_FIX)
    if buffer.is_global and core.launch.ledger.rereads % _REREADS_PER_TURN == _REREADS_PER_TURN - 1:
        _stop_polling(core.launch, pointer, region, call)
    states = _note_read(core.launch, core, pointer, region, call)
    if states is not None and (states.max() == UNWRITTEN or (states == AWAITED).any()):
        _report_unreal(pointer, region, states, f"{call} reads")
    if not buffer.is_ub:
        core.launch.queue.before_read(region)
    return Data(buffer.bytes_of(region), states)


def store(pointer: Pointer, region: Region, data: Data, call: str, atomic: int = 0) -> None:
    core, buffer = current_core(), pointer.buffer
    buffer.require_writable(call)
    pointer.check(core.launch, region, call, _OFFSET_FIX)
    if core.tile_inputs:
        _require_no_open_tile(core, region, call)
    if data.states is not None and buffer.is_global and not buffer.is_workspace:
        _report_unreal(pointer, region, data.states, f"{call} puts junk in")
    states = None if data.states is None else data.states.copy()  # it may be a view of the target's
    overwrite = note_write(core.launch, core, pointer, region, call, atomic)
    if not buffer.is_ub:
        core.launch.queue.before_write(region)
    target = buffer.bytes_of(region)
    if atomic:
        merge = (
            np.add if atomic == ATOMIC_ADD else np.maximum if atomic == ATOMIC_MAX else np.minimum
        )
        old = target.view(pointer.dtype.dtype)
        with np.errstate(all="ignore"):
            merge(old, data.values.view(old.dtype), out=old)
    else:
        target[...] = data.values
    if states is not None and isinstance(buffer, OnChipBuffer):
        buffer.states_of(region)[...] = states
    if overwrite:
        core.launch.ledger.settle(overwrite)


def note_cube_read(launch: Launch, actor: Actor, read: Read, call: str, line: Line = None) -> None:
    """Enter a read by the cube, all of whose bytes reach the result."""
    states = _note_read(launch, actor, *read, call, line)
    if states is not None:
        _report_unreal(*read, states, f"{call} reads")


def note_write(
    launch: Launch,
    actor: Actor,
    pointer: Pointer,
    region: Region,
    call: str,
    atomic: int = 0,
    bias: int = 0,
    line: Line = None,
) -> Overwrite | None:
    """Enter a write that is about to be made. Pass any result to the ledger's `settle` after it."""
    buffer = pointer.buffer
    if isinstance(buffer, OnChipBuffer):
        buffer.mark_written(region)
    if not buffer.is_global:
        return None
    if buffer.is_workspace:
        _check_workspace_write(launch, pointer, region, call, atomic)
    return launch.ledger.write(actor, buffer, pointer.dtype, region, call, atomic, bias, line)


def require_cleared(
    launch: Launch, pointer: Pointer, region: Region, call: str, is_fatal: bool
) -> None:
    """Shares of one sum are about to be added here, so what the host left must be zero."""
    mask, buffer = launch.ledger.written_mask(region), pointer.buffer
    if mask is None or buffer.is_workspace or not buffer.bytes_of(region).any():
        return
    if (dirty := (buffer.bytes_of(region) != 0) & ~mask).any():
        launch.scheduler.pause()  # a core that clears it with no barrier is the better diagnosis
        if launch.ledger.written_mask(region) is not None:
            (fail if is_fatal else launch.warn_once)(
                "atomic-uncleared",
                f"{call} adds a part of a sum to {_element(pointer, region, dirty)}, which is not "
                "zero, and nothing in this launch has cleared it. Zero C on the host, or in the "
                "kernel before a barrier. To add onto old values on purpose, silence this code.",
            )


def _note_read(
    launch: Launch, actor: Actor, pointer: Pointer, region: Region, call: str, line: Line = None
) -> Array | None:
    """Returns the bytes' states, or None if all are WRITTEN."""
    buffer = pointer.buffer
    if isinstance(buffer, OnChipBuffer):
        return None if buffer.is_written(region) else buffer.states_of(region)
    if not buffer.is_global:
        return None
    launch.ledger.read(actor, buffer, pointer.dtype, region, call, line)
    if not buffer.is_workspace or launch.ledger.written_mask(region) is None:
        return None
    launch.scheduler.pause()  # if a later core writes it, the race names both
    mask = launch.ledger.written_mask(region)
    return None if mask is None else mask * np.uint8(WRITTEN)


def _stop_polling(launch: Launch, pointer: Pointer, region: Region, call: str) -> None:
    """A core that polls global memory lets the others run, unless they all wait or poll too."""
    if launch.ledger.rereads >= _MAX_REREADS:
        raise KernelError(
            "deadlock",
            f"{call} polls {_element(pointer, region, np.ones((1, 1)))}, and no other core is "
            f"going to change it: the last {_MAX_REREADS} accesses of the launch were all reads "
            "of unchanged values. Have a core write it, or wait with SyncAll or a flag.",
        )
    launch.scheduler.pause()


def _check_workspace_write(
    launch: Launch, pointer: Pointer, region: Region, call: str, atomic: int
) -> None:
    core = current_core()
    if core.objects and not launch.cube_only and core.sys_workspace is not None:
        offset = region.start - pointer.buffer.start - core.sys_workspace.offset
        if core.sys_workspace.buffer is pointer.buffer and 0 <= offset < _SYSTEM_BYTES:
            launch.warn_once(
                "system-workspace-written",
                f"{call} writes at byte {offset} of the system workspace, whose {_SYSTEM_BYTES} "
                "bytes carry Matmul's messages in MIX. Use GetUserWorkspace(workspace).",
            )
    if atomic and launch.ledger.written_mask(region) is not None:
        launch.scheduler.pause()
        if (mask := launch.ledger.written_mask(region)) is not None:
            _report_unreal(pointer, region, mask * np.uint8(WRITTEN), f"{call} merges with")


def _require_no_open_tile(core: Core, region: Region, call: str) -> None:
    if any(region.first_shared(read) is not None for read in core.tile_inputs):
        raise KernelError(
            "call-order",
            f"{call} changes an input between Iterate and GetTensorC, while the cube may still be "
            "reading it. Take the tile first.",
        )


def _element(pointer: Pointer, region: Region, flags: Array) -> str:
    """The first flagged element of a region."""
    run, byte = divmod(int(flags.argmax()), flags.shape[-1])
    offset = region.start + run * region.pitch + byte - pointer.buffer.start
    return f"element {pointer.elements_in(offset)} of `{pointer.buffer.name}`"


def _report_unreal(pointer: Pointer, region: Region, states: Array, action: str) -> None:
    if (awaited := states == AWAITED).any():
        fail(
            "missing-wait",
            f"{action} {_element(pointer, region, awaited)}, which AsyncGetTensorC is still "
            "filling. Call WaitGetTensorC first.",
        )
    elif (junk := states == UNWRITTEN).any():
        fix = "A workspace starts as junk on a chip: write it first, or pass the data as an input."
        if not pointer.buffer.is_workspace:
            fix = (
                "On-chip memory and workspace start as junk: fill them first, and check the counts "
                "against a tail tile's size. GetTensorC keeps only the latest tile, packed if "
                "sequential."
            )
        fail(
            "unwritten-read",
            f"{action} {_element(pointer, region, junk)}: nothing wrote "
            f"{max(pointer.elements_in(int(junk.sum())), 1)} of the "
            f"{pointer.elements_in(states.size)} elements that it reads. {fix}",
        )
