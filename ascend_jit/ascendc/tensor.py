"""Typed pointers: `GlobalTensor` into global memory, and `LocalTensor` into a core's own."""

from typing import Any, Self

import numpy as np

from ascend_jit.ascendc import access
from ascend_jit.ascendc.pointer import Pointer
from ascend_jit.ascendc.system import require_address, runs_vector_call
from ascend_jit.base.dtypes import DType, as_dtype, int4
from ascend_jit.base.enums import TPosition
from ascend_jit.base.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.base.integers import BLOCK_BYTES, as_int
from ascend_jit.base.missing import missing_name, with_checked_calls
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.memory import Buffer, GmAddress
from ascend_jit.machine.regions import Region

UB, L1, L0C = "UB", "L1", "L0C"
SPACES = {
    **dict.fromkeys((TPosition.VECIN, TPosition.VECOUT, TPosition.VECCALC, TPosition.CO2), UB),
    **dict.fromkeys((TPosition.TSCM, TPosition.A1, TPosition.B1, TPosition.C1), L1),
    TPosition.CO1: L0C,
    TPosition.GM: "GM",
}


class Tensor:
    """`tensor[n]` is the tensor from element n on."""

    __slots__ = ("_dtype", "_pointer")
    __iter__ = None  # indexing never ends, so Python's fallback would loop for ever
    _dtype: DType
    _pointer: Pointer | None

    @property
    def dtype(self) -> DType:
        return self._dtype

    @classmethod
    def _at(cls, pointer: Pointer) -> Self:
        tensor = cls.__new__(cls)
        tensor._dtype, tensor._pointer = pointer.dtype, pointer
        return tensor

    def __getitem__(self, offset: int) -> Self:
        return self._at(self._target("Indexing").advanced(as_int(offset, "A tensor offset")))

    def GetSize(self) -> int:
        """Elements left of the size that the tensor was given; 0 if it was given none."""
        pointer = self._target("GetSize")
        passed = pointer.elements_in(pointer.address - pointer.origin) + pointer.nibble
        return 0 if pointer.declared is None else pointer.declared - passed

    def GetValue(self, offset: int) -> Any:
        pointer, region = self._element(offset, "GetValue")
        if space_of(pointer) == UB and not runs_vector_call("GetValue"):
            return 0
        return access.load(pointer, region, "GetValue").values.view(pointer.dtype.dtype).item()

    def SetValue(self, offset: int, value: Any) -> None:
        pointer, region = self._element(offset, "SetValue")
        data = access.Data(scalar_of(value, pointer.dtype, "SetValue").view(np.uint8))
        access.store(pointer, region, data, "SetValue")

    def _element(self, offset: int, call: str) -> tuple[Pointer, Region]:
        pointer = self._target(call).advanced(as_int(offset, "A tensor offset"))
        if pointer.dtype is int4:
            raise unsupported(f"{call} on int4", "Use a uint8 tensor on the same address.")
        return pointer, Region.contiguous(pointer.address, pointer.dtype.size)

    def _target(self, call: str) -> Pointer:
        if self._pointer is None:
            kind = type(self).__name__
            fix = "Call SetGlobalBuffer" if kind == "GlobalTensor" else "Get it from a TQue or TBuf"
            raise KernelError(
                "unset-tensor", f"{call} uses a {kind} that points nowhere. {fix} first."
            )
        return self._pointer

    def __getattr__(self, name: str) -> Any:
        raise missing_name(type(self).__name__, name)

    def __repr__(self) -> str:
        start, pointer = f"{type(self).__name__} of {self._dtype}", self._pointer
        if pointer is None:
            return f"<{start}, unset>"
        offset = pointer.address - pointer.buffer.start
        return f"<{start} at `{pointer.buffer.name}` + {offset} bytes>"


@with_checked_calls
class GlobalTensor(Tensor):
    """`GlobalTensor<dtype>`."""

    __slots__ = ()

    def __init__(self, dtype: Any) -> None:
        self._dtype, self._pointer = as_dtype(dtype, "GlobalTensor's type"), None

    def SetGlobalBuffer(self, buffer: GmAddress, bufferSize: int | None = None) -> None:
        """Point the tensor at an address. `bufferSize` counts elements."""
        memory = require_address(buffer, "SetGlobalBuffer").buffer
        address = memory.start + buffer.offset
        declared = None if bufferSize is None else as_int(bufferSize, "bufferSize")
        self._pointer = Pointer(memory, self._dtype, address, declared, address)
        given = memory.array.dtype
        if self._dtype is int4 and given.name == int4.name:
            raise KernelError(
                "type-mismatch",
                f"`{memory.name}` spends a byte on each int4, and a chip packs two into one. Pass "
                f"pack_int4({memory.name}).",
            )
        if not _is_raw_storage(memory, self._dtype) and given != self._dtype.dtype:
            current_core().launch.warn_once(
                "reinterpreted-array",
                f"`{memory.name}` is a {given} array, and its bytes are read as {self._dtype}. "
                "Convert the array, or pass it as .view(np.uint8) if that is meant.",
            )

    def GetPhyAddr(self, offset: int = 0) -> GmAddress:
        pointer = self[offset]._target("GetPhyAddr")
        return GmAddress(pointer.buffer, pointer.address - pointer.buffer.start)


@with_checked_calls
class LocalTensor(Tensor):
    """`LocalTensor<dtype>`: part of a core's UB, L1 or L0C. A `TQue` or a `TBuf` hands it out."""

    __slots__ = ()

    def __init__(self, dtype: Any) -> None:
        self._dtype, self._pointer = as_dtype(dtype, "LocalTensor's type"), None

    def SetSize(self, size: int) -> None:
        pointer = self._target("SetSize")
        self._pointer = pointer._replace(origin=pointer.address, declared=as_int(size, "size"))

    def GetLength(self) -> int:
        """The size in bytes."""
        return self._dtype.bytes_in(self.GetSize())

    def ReinterpretCast(self, dtype: Any) -> "LocalTensor":
        pointer, kind = self._target("ReinterpretCast"), as_dtype(dtype)
        count = self.GetLength() * 8 // kind.bits
        return self._at(Pointer(pointer.buffer, kind, pointer.address, count, pointer.address))


def _is_raw_storage(buffer: Buffer, dtype: DType) -> bool:
    """Whether an array only lends its bytes, as a workspace or bfloat16 kept in uint16 does."""
    given = buffer.array.dtype
    is_bits = given.kind == "i" and given.itemsize == dtype.size
    is_bits &= given.itemsize <= 2 or dtype.dtype.kind == "u"  # torch has few unsigned types
    is_workspace = buffer.is_workspace or buffer.name == "workspace"
    return is_workspace or given.kind == "u" or given.type is np.void or is_bits


def scalar_of(value: Any, dtype: DType, call: str) -> np.ndarray[Any, Any]:
    """A number as an array of one element, converted as C++ converts an argument."""
    element = np.zeros(1, dtype.dtype)
    try:
        if value is None or isinstance(value, str):
            raise TypeError
        element[0] = value
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            "bad-argument", f"{call} got {shorten(value)}, which is no {dtype} value."
        ) from None
    return element


def space_of(pointer: Pointer) -> str:
    return pointer.buffer.space


def pointer_in(tensor: Any, spaces: tuple[str, ...], call: str) -> Pointer:
    """Where `tensor` points, which must be in one of `spaces`."""
    if not isinstance(tensor, Tensor):
        kind, fix = "LocalTensor", "Get one from a TQue or a TBuf."
        if "GM" in spaces:
            kind, fix = "GlobalTensor", "Make one, and give it the address with SetGlobalBuffer."
        raise KernelError("bad-tensor", f"{call} needs a {kind}, not {shorten(tensor)}. {fix}")
    pointer = tensor._pointer or tensor._target(call)
    if pointer.buffer.space not in spaces:
        raise KernelError(
            "bad-tensor",
            f"{call} needs a tensor in {' or '.join(spaces)}, and `{pointer.buffer.name}` is in "
            f"{space_of(pointer)}. Check the positions of its queue and of any MatmulType.",
        )
    return pointer


def require_aligned(pointer: Pointer, call: str) -> None:
    offset = pointer.address - pointer.buffer.start
    if not pointer.buffer.is_global and (offset % BLOCK_BYTES or pointer.nibble):
        raise KernelError(
            "bad-address",
            f"{call} uses `{pointer.buffer.name}` from byte {offset}, and an on-chip address must "
            f"be a multiple of {BLOCK_BYTES}. Offset it in steps of {pointer.dtype.c0} elements.",
        )


def pointer_of(tensor: Any, dtype: DType, call: str, spaces: tuple[str, ...] = ("GM",)) -> Pointer:
    """The same for a Matmul's operand, which must be of `dtype`, as C++'s compiler insists."""
    pointer = pointer_in(tensor, spaces, call)
    if pointer.dtype is not dtype:
        raise KernelError(
            "type-mismatch",
            f"{call} got a tensor of {pointer.dtype}, and its MatmulType says {dtype}. Make the "
            "two agree.",
        )
    return pointer
