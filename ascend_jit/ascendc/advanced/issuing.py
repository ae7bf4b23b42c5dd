"""What the high-level calls share: their forms, their tensors, and the temporary buffer."""

import functools
import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

from ascend_jit.ascendc.copies.params import as_struct
from ascend_jit.ascendc.places import free_end_of_ub
from ascend_jit.ascendc.system import doubt
from ascend_jit.ascendc.tensor import LocalTensor, pointer_in
from ascend_jit.ascendc.vector.operands import names_of, vector_core
from ascend_jit.ascendc.vector.overlap import doubt_ahead
from ascend_jit.ascendc.vector.registers import MASK
from ascend_jit.ascendc.vector.scratch import overlap, work_in
from ascend_jit.base.calls import Form, overloaded, with_forms
from ascend_jit.base.dtypes import DType, uint8
from ascend_jit.base.enums import UB, Pipe
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, as_int, round_up
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import require_aligned
from ascend_jit.engine.instructions import UNWRITTEN
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.memory import NOWHERE, Pointer
from ascend_jit.machine.moves import marking
from ascend_jit.machine.operations import FIRST, TARGET, Kind, Operation, altered

_BUFFER = "sharedTmpBuffer"
ON_PIPE_V = """\
It runs on PIPE_V, over tensors in UB that start on multiples of 32 bytes. A call that needs a
temporary buffer overwrites `sharedTmpBuffer`, or else takes what InitBuffer has left of UB. It
ends in normal mode, and most calls leave the mask full."""

_BARRIER_FIRST = ("Sigmoid", "SoftMax", "Softmax", "SimpleSoftMax")


def both_forms(form: Form) -> list[Form]:
    """A form that takes `sharedTmpBuffer`, and the same without it, which passes None."""
    signature = inspect.signature(form)
    place = [*signature.parameters].index(_BUFFER)

    def without(*arguments: Any, **keywords: Any) -> Any:
        if len(arguments) < place:
            return form(*arguments, **keywords, **{_BUFFER: None})
        return form(*arguments[:place], None, *arguments[place:], **keywords)

    functools.update_wrapper(without, form)
    kept = [each for each in signature.parameters.values() if each.name != _BUFFER]
    vars(without)["__signature__"] = signature.replace(parameters=kept)
    return [form, without]


def overloaded_by_buffer(name: str, text: str, forms: Sequence[Form]) -> Form:
    """For forms that only the buffer's element type tells apart."""
    text += f"\n\n{ON_PIPE_V}"
    bare = [form for form in forms if _BUFFER not in inspect.signature(form).parameters]
    without, taking = (
        overloaded(name, text, some) for some in (bare, [f for f in forms if f not in bare])
    )

    def call(*arguments: Any, **keywords: Any) -> Any:
        has_buffer = any(
            type(each) is LocalTensor and each.dtype is uint8 for each in arguments[2:]
        )
        return (taking if has_buffer or _BUFFER in keywords else without)(*arguments, **keywords)

    functools.update_wrapper(call, taking)
    return with_forms(*forms)(call)


def is_skipped(call: str) -> bool:
    """A cube core skips a vector call, whatever its arguments."""
    return vector_core(call) is None


def pointers_of(call: str, types: Sequence[DType], **tensors: Any) -> list[Pointer]:
    """Aligned tensors in UB, which all have the same one of `types`."""
    pointers = [pointer_in(tensor, (UB,), call) for tensor in tensors.values()]
    dtype = pointers[0].dtype
    for pointer in pointers:
        require_aligned(pointer, call)
        if pointer.dtype is not dtype:
            kinds = ", ".join(f"{name} of {tensor.dtype}" for name, tensor in tensors.items())
            raise KernelError("type-mismatch", f"{call} got {kinds}. Cast them to one type.")
    if dtype not in types:
        kinds = names_of(types)
        raise KernelError(
            "bad-dtype",
            f"{call} takes {kinds} for {next(iter(tensors))}, not {dtype}. Cast it first.",
        )
    return pointers


def counts_in(kind: type, value: Any, call: str) -> list[int]:
    """The fields of a struct of unsigned integers."""
    return [
        as_count(field, name, call) for name, field in vars(as_struct(kind, value, call)).items()
    ]


def as_count(value: Any, name: str, call: str) -> int:
    if (count := as_int(value, f"{call}'s {name}")) < 0:
        raise bad_shape(call, f"a {name} of {count}", "Use 0 or more.")
    return count


def bad_shape(call: str, given: str, rule: str) -> KernelError:
    return KernelError("bad-shape", f"{call} got {given}. {rule}")


class Pieces(NamedTuple):
    """How an element-wise call splits its buffer: a piece for each intermediate value."""

    number: int
    size: int  # of a value
    unit: int  # a piece holds a multiple of so many values
    elements: int  # of the call, which takes a piece of them at a time
    is_packed: bool  # whether the pieces shrink to fit those

    def length_in(self, byte_count: int) -> int:
        return byte_count // (self.number * self.size * self.unit) * self.unit

    def region_in(self, byte_count: int) -> Region:
        length = self.length_in(byte_count)
        pitch = min(length, round_up(self.elements, self.unit)) if self.is_packed else length
        return Region.of(0, self.number, pitch * self.size, min(length, self.elements) * self.size)


class Room(NamedTuple):
    """Bytes of temporary buffer."""

    least: int = 0  # as the vendor's documents have it
    vital: int = 0  # with less, its code cannot work. If this is not 0, it does write the start
    pieces: Pieces | None = None  # without them, it may write anywhere up to `most`
    is_written: bool = True
    most: int = 0  # beyond which the documents say that it uses nothing, if that is known

    def is_too_small(self, byte_count: int) -> bool:
        return bool(self.pieces and self.pieces.length_in(byte_count) < 1)


def issue(
    operation: Operation,
    pointers: Sequence[Pointer],
    buffer: LocalTensor | None,
    room: Room,
    value: int = 0,
    is_in_place_allowed: bool = False,
) -> None:
    """Issue a call whose first pointer is its target and whose second is its source."""
    core, call = current_core(), operation.call
    work = _temporary(core, call, buffer, room)
    target, first, second, third, fourth = (*pointers, *[NOWHERE] * 3)[:5]
    signed = value - (value >> 63 << 64)  # as the log holds it
    # The vendor's code has barriers between its steps, and most calls have one at an end.
    core.issue(
        altered(operation, "V_V" * call.startswith(_BARRIER_FIRST), "V_V"),
        target,
        first,
        second,
        third,
        fourth,
        signed,
    )
    core.registers.pop(MASK, None)  # the vendor's code ends with SetMaskNorm and ResetMask
    if is_in_place_allowed:
        doubt_ahead(core, f"{call}'s dst", target, first, _extent_of(operation, FIRST))
    else:
        _check_apart(core, operation, pointers)
    if work is not None:
        _use_buffer(core, operation, pointers, work, room)
    elif buffer is None and room.least and room.is_written and (free := free_end_of_ub(core)):
        work_in(core, call, free, Region.contiguous(0, free.limit - free.address), is_exact=False)


def _use_buffer(
    core: Core, operation: Operation, pointers: Sequence[Pointer], work: Pointer, room: Room
) -> None:
    call, size = operation.call, work.limit - work.address
    exact = room.pieces.region_in(size) if room.pieces and not room.is_too_small(size) else None
    for operand, extent, *_ in operation.extents:
        own = Region.contiguous(pointers[operand].address - work.address, extent)
        if overlap(work, room.least, pointers[operand], extent) or (
            exact and exact.first_shared(own) is not None
        ):
            core.launch.warn_once(
                "in-place",
                f"{call}'s sharedTmpBuffer overlaps its operand in `{work.buffer.name}`, which a "
                "chip may overwrite too early. Give it a buffer of its own.",
            )
            return
    if room.is_written and size > 0:
        bounds = Region.contiguous(0, min(size, room.most or size))
        work_in(core, call, work, exact or bounds, exact is not None)
        if room.vital:
            spoil(call, work, BLOCK_BYTES)


def spoil(call: str, pointer: Pointer, byte_count: int) -> None:
    """A chip leaves its intermediate values here."""
    spoiling = marking(call, Kind.VECTOR, pointer.dtype, byte_count, UNWRITTEN, Pipe.PIPE_V)
    current_core().issue(altered(spoiling, "V_V", "V_V"), pointer)


def _extent_of(operation: Operation, wanted: int) -> int:
    return next(extent for operand, extent, *_ in operation.extents if operand == wanted)


def _check_apart(core: Core, operation: Operation, pointers: Sequence[Pointer]) -> None:
    written = _extent_of(operation, TARGET)
    for operand, extent, is_written, _ in operation.extents:
        if not is_written and overlap(pointers[TARGET], written, pointers[operand], extent):
            core.launch.warn_once(
                "in-place",
                f"{operation.call} writes over its source in `{pointers[operand].buffer.name}`, "
                "which the vendor does not support. Give the result a buffer of its own.",
            )


def _temporary(core: Core, call: str, buffer: LocalTensor | None, room: Room) -> Pointer | None:
    """Check the room, and return the given buffer if the call may use it."""
    pointer, code = None, "out-of-bounds"
    if buffer is None:
        size = core.launch.chip.buffer_bytes[UB] - core.on_chip_used.get(UB, 0)
        code, given = "on-chip-overflow", f"InitBuffer has left {max(size, 0)} of UB"
    elif isinstance(buffer, LocalTensor) and (buffer.pointer is None or not room.least):
        size, given = 0, "its sharedTmpBuffer points nowhere"
    else:
        pointer = pointer_in(buffer, (UB,), call)
        size = pointer.limit - pointer.address
        given = f"its sharedTmpBuffer has {size}"
        if room.vital:
            require_aligned(pointer, call)
        elif pointer.place % BLOCK_BYTES and room.pieces:
            core.launch.forbid(
                "not-on-a2",
                f"{call}'s sharedTmpBuffer starts at byte {pointer.place} of UB. Start it on a "
                f"multiple of {BLOCK_BYTES}.",
            )
    if room.least > max(size, 0):
        fault = f"{call} needs {room.least} bytes of temporary buffer, and {given}."
        fix = "The host's Get...TmpSize functions give the size."
        is_stuck = room.is_too_small(size)
        if size < room.vital or (is_stuck and not core.launch.is_lenient):
            raise KernelError(code, f"{fault} {fix}")
        doubt(core, f"{fault} A chip {'cannot' if is_stuck else 'may'} manage with that. {fix}")
    return pointer
