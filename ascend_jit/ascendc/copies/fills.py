"""Filling global memory with one value."""

from typing import Any

from ascend_jit.ascendc.copies.issuing import issue_copy
from ascend_jit.ascendc.system import doubt, require_vector_cores
from ascend_jit.ascendc.tensor import GlobalTensor, bits_of, pointer_in
from ascend_jit.base.calls import Element, UInt32, UInt64, declared
from ascend_jit.base.dtypes import bfloat16
from ascend_jit.base.enums import GM, UB, Pipe
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import as_int
from ascend_jit.engine.instructions import Copy
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.memory import Pointer, pointer_to
from ascend_jit.machine.moves import copy_operation
from ascend_jit.machine.operations import barrier

_STAGE_BYTES = 4096


@declared
def Fill(gmWorkspaceAddr: GlobalTensor, size: UInt64, value: Element) -> None:
    """On a vector core, set `size` elements of global memory to `value`, on PIPE_MTE3.

    The elements have 16 or 32 bits. A cube core returns at once. It comes before any `InitBuffer`
    in UB, and follows the atomic mode.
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
        core.issue(barrier(call, "V_MTE3"))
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
