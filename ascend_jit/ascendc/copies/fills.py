"""Filling global memory with one value."""

from typing import Any

from ascend_jit.ascendc.system import require_vector_cores
from ascend_jit.ascendc.tensor import GlobalTensor, bits_of, pointer_in
from ascend_jit.base.calls import Element, UInt32, UInt64, declared
from ascend_jit.base.enums import GM, UB
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import as_int
from ascend_jit.engine.instructions import Copy
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.moves import copy_operation


@declared
def Fill(gmWorkspaceAddr: GlobalTensor, size: UInt64, value: Element) -> None:
    """On a vector core, set `size` elements of global memory to `value`, on PIPE_MTE3.

    The elements have 16 or 32 bits. A cube core returns at once.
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
        fill = Copy(1, 0, 0, 0, padded=count * target.dtype.size)
        core.issue(copy_operation(call, target.dtype, UB, GM, fill), target, value=bits)
