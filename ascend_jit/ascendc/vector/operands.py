"""The checks on a vector call's tensors and numbers."""

import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

from ascend_jit.ascendc.copies.params import as_struct, within
from ascend_jit.ascendc.places import whole_memory
from ascend_jit.ascendc.system import doubt, require_vector_cores
from ascend_jit.ascendc.tensor import pointer_in
from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType, bfloat16, float16, float32, int16, int32, uint16, uint32
from ascend_jit.base.enums import UB, Pipe, TPosition
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, as_ints
from ascend_jit.checking.bounds import require_aligned
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.memory import NOWHERE, Pointer, pointer_to
from ascend_jit.machine.moves import DECODED, peek
from ascend_jit.machine.operations import Kind, Operation, Span

FLOATS = (float16, float32)
NUMBERS = (*FLOATS, int16, int32)
MOVABLE = (*NUMBERS, bfloat16, uint16, uint32)
MAX_REPEATS, MAX_STRIDE = 2**8 - 1, 2**16 - 1
_SPARE_BYTES = 8 * 1024
_LIMITS = {
    **dict.fromkeys(["dstRepeatSize", "srcRepeatSize", "cSize"], 4095),
    **dict.fromkeys(["dstBlkStride", "src0BlkStride", "src1BlkStride"], MAX_STRIDE),
}


def vector_core(call: str) -> Core | None:
    """The running core, or None on a cube core, which skips the call."""
    core = current_core()
    if not core.is_cube:
        return core
    require_vector_cores(core, call)
    return None


def names_of(types: Sequence[DType]) -> str:
    return ", ".join(dtype.name for dtype in types)


def pointers_of(
    call: str, types: Sequence[DType], *tensors: Any, unit: int = BLOCK_BYTES
) -> list[Pointer]:
    """Tensors in UB that have one of `types` in common, and start on multiples of `unit` bytes."""
    pointers = [*map(pointer_in, tensors, repeat((UB,)), repeat(call))]
    dtype = pointers[0].dtype
    for pointer in pointers:
        if pointer.dtype is not dtype:
            kinds = names_of([other.dtype for other in pointers])
            raise KernelError(
                "type-mismatch", f"{call} got tensors of {kinds}. Cast them to one type."
            )
    if dtype not in types:
        raise KernelError(
            "bad-dtype", f"{call} takes {names_of(types)}, not {dtype}. Cast the tensor first."
        )
    for pointer in pointers if unit > 1 else ():
        require_aligned(pointer, call, unit)
    return pointers


def field(call: str, name: str, value: Any, most: int, least: int = 0) -> int:
    if type(value) is int and least <= value <= most:
        return value
    return within(value, f"{call}'s {name}", least, most, "bad-shape")


def fields_of(params: Any, kind: Any, call: str) -> tuple[int, ...]:
    """A struct's fields, each of which must fit its type."""
    names, getter = _fields_in(kind)
    return _fitting(call, kind, as_ints(getter(as_struct(kind, params, call)), names))


@functools.cache
def _fields_in(kind: Any) -> tuple[list[str], Callable[[Any], tuple[Any, ...]]]:
    names = [each.name for each in dataclasses.fields(kind)]
    return names, operator.attrgetter(*names)


@functools.lru_cache(DECODED)
def _fitting(call: str, kind: Any, values: tuple[int, ...]) -> tuple[int, ...]:
    for each, value in zip(dataclasses.fields(kind), values, strict=True):
        is_byte = getattr(each.type, "__metadata__", ()) == ("uint8_t",)
        field(call, each.name, value, _LIMITS.get(each.name, 255 if is_byte else MAX_STRIDE))
    return values


def at_address(core: Core, address: int, dtype: DType, call: str) -> Pointer:
    """The place in UB that a kernel names by a number, as GetPhyAddr gives it."""
    capacity = core.launch.chip.ub_capacity
    if not 0 <= address < capacity or address % BLOCK_BYTES:
        raise KernelError(
            "bad-address",
            f"{call} got the address {address}, which is no multiple of {BLOCK_BYTES} within the "
            f"{capacity} bytes of UB. Take it from a LocalTensor's GetPhyAddr, plus bytes.",
        )
    return pointer_to(whole_memory(TPosition.VECCALC), dtype, address)


def fetched(
    core: Core, pointer: Pointer, span: Span, call: str, junk: int, pipe: Pipe = Pipe.PIPE_V
) -> Array:
    """The bytes of a FIRST operand that decide what a call touches, with a row for each run."""
    core.issue(_reading(call, span, junk, pipe), NOWHERE, pointer)
    return peek(core, pointer, span.region)


@functools.lru_cache(DECODED)
def _reading(call: str, span: Span, junk: int, pipe: Pipe) -> Operation:
    return Operation(call, Kind.VECTOR, pipe, [span], junk=junk)


def doubt_spare_room(core: Core, call: str) -> None:
    """For a call that, on a chip, works in the end of UB."""
    used, free = core.on_chip_used.get(UB, 0), core.launch.chip.ub_capacity - _SPARE_BYTES
    if used > free:
        doubt(
            core,
            f"On a chip, {call} writes into the last {_SPARE_BYTES} bytes of UB, and InitBuffer "
            f"has dealt out {used - free} of them. Keep the buffers within {free} bytes.",
        )
