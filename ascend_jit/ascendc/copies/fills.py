"""Filling global memory with one value."""

import functools
from typing import Any

from ascend_jit.ascendc.copies.issuing import issue_copy
from ascend_jit.ascendc.places import free_end_of_ub
from ascend_jit.ascendc.system import doubt, require_vector_cores
from ascend_jit.ascendc.tensor import GlobalTensor, bits_of, pointer_in
from ascend_jit.base.calls import Element, UInt32, UInt64, declared
from ascend_jit.base.dtypes import DType, bfloat16, uint8
from ascend_jit.base.enums import GM, UB, Pipe
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import REPEAT_BYTES, as_int
from ascend_jit.base.regions import Region
from ascend_jit.engine.instructions import Copy
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.jitted.records import ANY_JUNK, OWN_STATES, READ, WRITE
from ascend_jit.machine.memory import Pointer, pointer_to
from ascend_jit.machine.moves import DECODED, copy_operation
from ascend_jit.machine.operations import TARGET, Kind, Operation, Span, barrier

_STAGE_BYTES = 4096
_MAX_STAGED = 255 * REPEAT_BYTES
_STAGED = "the values that Fill has left in UB"


@declared
def Fill(gmWorkspaceAddr: GlobalTensor, size: UInt64, value: Element) -> None:
    """On a vector core, set `size` elements of global memory to `value`, on PIPE_MTE3.

    The elements have 16 or 32 bits. A cube core returns at once. It comes before any `InitBuffer`
    in UB, and follows the atomic mode. Its values pass through UB, so a later use of UB, or a fill
    with another value, must wait for PIPE_MTE3.
    """
    _fill("Fill", gmWorkspaceAddr, size, value)


@declared
def InitGlobalMemory(gmWorkspaceAddr: GlobalTensor, size: UInt64, value: Element) -> None:
    """An older name for Fill, on PIPE_MTE3."""
    _fill("InitGlobalMemory", gmWorkspaceAddr, size, value, takes_any_type=True)


@declared
def InitOutput(gmWorkspaceAddr: GlobalTensor, size: UInt32, value: Element = 0) -> None:
    """An older form of Fill, on PIPE_MTE3."""
    _fill("InitOutput", gmWorkspaceAddr, size, value)


def _fill(call: str, tensor: Any, size: int, value: Any, takes_any_type: bool = False) -> None:
    core, target, count = current_core(), pointer_in(tensor, (GM,), call), as_int(size, "size")
    bits = bits_of(value, target.dtype, call)
    if count < 0:
        raise KernelError("bad-copy", f"{call} got a size of {count}; use 0 or more.")
    if not core.launch.mode.vectors:
        core.launch.warn_once(
            "vector-code-skipped",
            f"{call} does nothing on a cube core, and this kernel type has no vector cores. Set "
            "the values on the host, or use a MIX kernel type.",
        )
    elif core.is_cube:
        require_vector_cores(core, call)
    elif target.dtype.bits not in (16, 32) and not takes_any_type:
        raise KernelError(
            "bad-dtype",
            f"{call} takes elements of 16 or 32 bits, not {target.dtype}. Fill the same bytes "
            "through a tensor of uint16.",
        )
    elif count:
        _check_use(core, call, target)
        stage = None if call == "InitOutput" else _fill_stage(core, call, target.dtype, bits)
        core.issue(barrier(call, "V_MTE3"))
        if stage:
            used = min(count * target.dtype.size, stage.limit - stage.address)
            core.issue(_staging(call, READ, used), stage)
        _write(core, call, target, count * target.dtype.size, bits)
        core.issue(barrier(call, "" if call == "InitOutput" else "MTE3_MTE3"))


def _check_use(core: Core, call: str, target: Pointer) -> None:
    if target.dtype.bits not in (16, 32):
        core.launch.forbid(
            "not-on-a2",
            f"On an A2, {call} takes elements of 16 or 32 bits, not {target.dtype}. Fill the same "
            "bytes through a tensor of uint16.",
        )
    elif call != "InitOutput" and target.dtype is bfloat16:  # that one has no page
        doubt(core, f"{call}'s page does not list bfloat16. Fill the same bytes as uint16.")
    elif call != "InitOutput" and core.on_chip_used.get(UB):
        doubt(
            core,
            f"{call} follows an InitBuffer in UB. It needs free UB of its own, so its page allows "
            "it only before those. Move it up.",
        )


def _fill_stage(core: Core, call: str, dtype: DType, bits: int) -> Pointer | None:
    """A chip makes the values in the free end of UB, if there is one. Here only races show that."""
    stage = free_end_of_ub(core, _MAX_STAGED)
    pattern = bits.to_bytes(8, "little", signed=True)[: dtype.size] * (8 // dtype.size)
    if stage and core.registers.get(_STAGED) != (staged := (stage.place, pattern)):
        core.registers[_STAGED] = staged  # equal bytes may overwrite these while they leave
        core.issue(_staging(call, WRITE, stage.limit - stage.address), stage)
    return stage


@functools.lru_cache(DECODED)
def _staging(call: str, mode: int, byte_count: int) -> Operation:
    spans = [Span(TARGET, mode, UB, uint8, Region.contiguous(0, byte_count))]
    kind, pipe = (Kind.VECTOR, Pipe.PIPE_V) if mode == WRITE else (Kind.COPY, Pipe.PIPE_MTE3)
    return Operation(call, kind, pipe, spans, junk=ANY_JUNK, leaves=OWN_STATES)


def _write(core: Core, call: str, target: Pointer, byte_count: int, bits: int) -> None:
    dtype = target.dtype
    if not core.atomic:
        fill = Copy(1, 0, 0, 0, padded=byte_count)
        core.issue(copy_operation(call, dtype, UB, GM, fill), target, value=bits)
        return
    # On a chip the values always come from UB, and so they are merged as any copy's are.
    stage = pointer_to(core.spare_buffer("its values", UB, _STAGE_BYTES), dtype)
    fill = Copy(1, 0, 0, 0, padded=_STAGE_BYTES)
    core.issue(copy_operation(call, dtype, "", UB, fill, pipe=Pipe.PIPE_MTE3), stage, value=bits)
    runs, rest = divmod(byte_count, _STAGE_BYTES)
    issue_copy(core, call, target, stage, Copy(runs, _STAGE_BYTES, 0, _STAGE_BYTES))
    issue_copy(core, call, target.moved(byte_count - rest), stage, Copy(1, rest, 0, 0))
