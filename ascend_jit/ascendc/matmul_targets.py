"""The tensors that a kernel gives a `Matmul` for its results, and how those are written."""

from typing import Any

from ascend_jit.ascendc.copies.atomics import SetAtomicNone, atomic_for
from ascend_jit.ascendc.tensor import GlobalTensor, LocalTensor, pointer_in
from ascend_jit.base.enums import L0C, UB, TPosition
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.checking.bounds import require_aligned
from ascend_jit.machine.memory import Pointer, pointer_to
from ascend_jit.matmul_api import asynchronous
from ascend_jit.matmul_api.instance import Instance


def atomic_mode(enAtomic: int) -> int:
    if enAtomic not in (0, 1, 2, 3):
        raise InputError(
            "bad-argument",
            f"enAtomic is {shorten(enAtomic)}; use 0, or 1 to add, 2 for max, 3 for min.",
        )
    return int(enAtomic)


def atomic_in_force(mm: Instance, target: Pointer, enAtomic: int, call: str) -> int:
    """A cube core's own atomic mode counts too. `enAtomic` replaces it, and then clears it."""
    if mm.core.is_cube:
        if not enAtomic:
            return atomic_for(mm.core, target, call)
        SetAtomicNone()
    return int(enAtomic)


def sized(pointer: Pointer, count: int) -> GlobalTensor:
    buffer = pointer.buffer
    return GlobalTensor.at(pointer_to(buffer, pointer.dtype, pointer.address - buffer.start, count))


def take_parked_tile(mm: Instance, tensor: Any, enAtomic: int, sync: bool) -> GlobalTensor | None:
    call = "GetTensorC"
    mm.require_vector_core(f"An asynchronous {call}")
    if sync and mm.cursor.tiles is not None:
        mm.doubt(
            f"{call} has sync=True after Iterate(sync=False). The vendor's code goes by the "
            "Iterate, and its documents give both the same `sync`."
        )
    if tensor is None:
        return sized(asynchronous.next_tile(mm, call).pointer, mm.spec.base[0] * mm.spec.base[1])
    target = destination(mm, tensor, enAtomic, call)
    if target.buffer.space != UB:
        raise KernelError(
            "bad-tensor",
            f"After Iterate(sync=False) the tiles are in the workspace already, and {call} copies "
            "one only into UB. Pass a LocalTensor, or no tensor; or use IterateAll.",
        )
    asynchronous.copy_next_tile(mm, target, call)
    return None


def destination(mm: Instance, tensor: Any, enAtomic: int, call: str) -> Pointer:
    """Whatever position C declares, a tensor in GM is taken as it is."""
    atomic = enAtomic != 0 and atomic_mode(enAtomic)
    pointer = pointer_in(tensor, mm.spec.result_spaces, call, mm.spec.c.dtype)
    if not pointer.buffer.is_global:
        require_aligned(pointer, call)
        if pointer.buffer.space == UB and mm.spec.cube_only:
            mm.require_vector_core(f"{call} into UB")
        if atomic:
            raise KernelError("bad-config", f"enAtomic works only in GM; pass 0 to this {call}.")
    return pointer


def in_co1(mm: Instance, tensor: LocalTensor | None) -> Pointer:
    if tensor is None or mm.spec.c.position is not TPosition.CO1:
        raise KernelError(
            "bad-config",
            "Iterate(enPartialSum, co1) goes with a C whose MatmulType is in CO1, and this one "
            f"is in {mm.spec.c.position.name}. Use both, or neither.",
        )
    if not mm.spec.cube_only:
        raise KernelError(
            "wrong-mode",
            "In MIX, Iterate(enPartialSum, co1) returns false at once. Use a CUBE_ONLY kernel.",
        )
    return pointer_in(tensor, (L0C,), "Iterate", mm.spec.c.dtype)
