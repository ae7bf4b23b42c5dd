"""The atomic modes: what a core's copies to global memory do with the values that are there."""

from enum import IntEnum
from typing import Any

from ascend_jit.base.calls import Template, by_hand, declared
from ascend_jit.base.dtypes import as_dtype, bfloat16, float16, float32, int8, int16, int32
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import KernelError
from ascend_jit.checking.leftovers import LastingMode, note_mode
from ascend_jit.engine.job import ATOMIC_ADD, ATOMIC_MAX, ATOMIC_MIN
from ascend_jit.machine.cores import Core, current_core, require_kernel
from ascend_jit.machine.memory import Pointer

_ATOMIC_TYPES = (float16, bfloat16, float32, int8, int16, int32)
_MODE = LastingMode(lambda core: core.atomic, "merge where it means to store", "SetAtomicNone")
_CALLS = {ATOMIC_ADD: "SetAtomicAdd", ATOMIC_MAX: "SetAtomicMax", ATOMIC_MIN: "SetAtomicMin"}
_STORE_CONFIG = "the atomic mode of scalar stores"


class AtomicDtype(IntEnum):
    """For `SetStoreAtomicConfig`."""

    ATOMIC_NONE = 0
    ATOMIC_F32 = 1
    ATOMIC_F16 = 2
    ATOMIC_S16 = 3
    ATOMIC_S32 = 4
    ATOMIC_S8 = 5
    ATOMIC_BF16 = 6


class AtomicOp(IntEnum):
    """For `SetStoreAtomicConfig`."""

    ATOMIC_SUM = 0


@declared
def SetAtomicAdd(dtype: Template = None) -> None:
    """Until `SetAtomicNone`, copies of this type to global memory add to what is there."""
    _set_atomic(ATOMIC_ADD, dtype)


@declared
def SetAtomicMax(dtype: Template = None) -> None:
    """Until `SetAtomicNone`, copies of this type to global memory keep the larger value."""
    _set_atomic(ATOMIC_MAX, dtype)


@declared
def SetAtomicMin(dtype: Template = None) -> None:
    """Until `SetAtomicNone`, copies of this type to global memory keep the smaller value."""
    _set_atomic(ATOMIC_MIN, dtype)


@declared
def SetAtomicType(dtype: Template) -> None:
    """Change the type of the atomic mode that is on."""
    _set_atomic(current_core().atomic, dtype)


def SetAtomicNone() -> None:
    """Let copies to global memory overwrite it again."""
    _set_atomic(0, None)


def DisableDmaAtomic() -> None:
    """The newer name for SetAtomicNone."""
    _set_atomic(0, None)


@declared
def SetStoreAtomicConfig(*, type: AtomicDtype, op: AtomicOp) -> None:
    """Set the register of the compiler's own atomic store. No call here reads it but the next."""
    config = as_enum(AtomicDtype, type, "type"), as_enum(AtomicOp, op, "op")
    current_core().registers[_STORE_CONFIG] = config


@by_hand
def GetStoreAtomicConfig() -> tuple[AtomicDtype, AtomicOp]:
    """What `SetStoreAtomicConfig` has set. C++ writes the two to its arguments."""
    kind, operation = current_core().registers.get(_STORE_CONFIG, (0, 0))
    return AtomicDtype(kind), AtomicOp(operation)


def _set_atomic(mode: int, dtype: Any) -> None:
    require_kernel()
    core = current_core()
    core.atomic, core.atomic_dtype = mode, None if dtype is None else as_dtype(dtype)
    if core.atomic_dtype not in (None, *_ATOMIC_TYPES):
        core.launch.forbid(
            "not-on-a2",
            f"An A2 has no atomic mode for {core.atomic_dtype}. Use one of "
            f"{', '.join(kind.name for kind in _ATOMIC_TYPES)}.",
        )
    if mode:
        note_mode(core, _MODE, _CALLS[mode])


def atomic_for(core: Core, target: Pointer, call: str) -> int:
    """What the core's atomic mode makes of a write to `target`."""
    if not (core.atomic and target.buffer.is_global):
        return 0
    if target.dtype not in _ATOMIC_TYPES or core.atomic_dtype not in (None, target.dtype):
        raise KernelError(
            "type-mismatch",
            f"{call} writes {target.dtype} while the atomic mode is on, for {core.atomic_dtype}. "
            "Set the mode with the tensor's type, or call SetAtomicNone first.",
        )
    return core.atomic
