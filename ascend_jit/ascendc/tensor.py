"""`GlobalTensor`: a typed pointer into global memory."""

from typing import Any, NamedTuple

import numpy as np

from ascend_jit.arrays import Array
from ascend_jit.ascendc.missing import missing_name
from ascend_jit.ascendc.system import require_address
from ascend_jit.device.launch import Launch, current_core
from ascend_jit.device.memory import Buffer, GmAddress, Region
from ascend_jit.dtypes import DType, as_dtype, int4
from ascend_jit.errors import InputError, KernelError, shorten, unsupported
from ascend_jit.integers import as_int


class Pointer(NamedTuple):
    """A tensor's value at one moment. It may point anywhere; only an access is checked."""

    buffer: Buffer
    dtype: DType
    origin: int  # the host address that SetGlobalBuffer was given
    declared: int | None  # the element count that it was given
    address: int
    nibble: int = 0  # 1 in the upper half of a byte of int4

    def advanced(self, elements: int) -> "Pointer":
        buffer, dtype, origin, declared, address, nibble = self
        moved, nibble = divmod(nibble + elements * dtype.bits // 4, 2)
        return Pointer(buffer, dtype, origin, declared, address + moved, nibble)

    def elements_in(self, byte_count: int) -> int:
        return byte_count * 8 // self.dtype.bits

    def is_plainly_inside(self, region: Region) -> bool:
        """Whether `check` would have nothing to say."""
        return self.buffer.holds(region) and (
            self.declared is None or region.end <= self.origin + self.dtype.bytes_in(self.declared)
        )

    def check(self, launch: Launch, region: Region, access: str, fix: str) -> None:
        """Stop the launch unless `region` lies inside the buffer."""
        buffer, count = self.buffer, self.elements_in
        if not buffer.holds(region):
            first, end = count(region.start - buffer.start), count(region.end - buffer.start)
            raise KernelError(
                "out-of-bounds",
                f"{access} reaches elements {first} to {end - 1} of `{buffer.name}`, which holds "
                f"{count(buffer.end - buffer.start)} {self.dtype} elements. {fix}",
            )
        if not self.is_plainly_inside(region):
            launch.warn_once(
                "past-declared-size",
                f"{access} reaches element {count(region.end - self.origin) - 1} of a tensor on "
                f"`{buffer.name}` that SetGlobalBuffer sized at {self.declared}. A chip does not "
                "enforce that size; check it and the offsets.",
            )


class GlobalTensor:
    """`GlobalTensor<dtype>`. `tensor[n]` is the tensor from element n on."""

    __slots__ = ("_dtype", "_pointer")
    __iter__ = None  # indexing never ends, so Python's fallback would loop for ever

    def __init__(self, dtype: Any) -> None:
        self._dtype = as_dtype(dtype, "GlobalTensor's type")
        self._pointer: Pointer | None = None

    @property
    def dtype(self) -> DType:
        return self._dtype

    def SetGlobalBuffer(self, buffer: GmAddress, bufferSize: int | None = None) -> None:
        """Point the tensor at an address. `bufferSize` counts elements."""
        memory = require_address(buffer, "SetGlobalBuffer")._buffer
        address = memory.start + buffer._offset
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

    def __getitem__(self, offset: int) -> "GlobalTensor":
        tensor = GlobalTensor.__new__(GlobalTensor)
        tensor._dtype = self._dtype
        tensor._pointer = self._target("Indexing").advanced(as_int(offset, "A tensor offset"))
        return tensor

    def GetPhyAddr(self, offset: int = 0) -> GmAddress:
        pointer = self[offset]._target("GetPhyAddr")
        return GmAddress(pointer.buffer, pointer.address - pointer.buffer.start)

    def GetSize(self) -> int:
        """Elements left of the size given to SetGlobalBuffer; 0 if it was given none."""
        pointer = self._target("GetSize")
        passed = pointer.elements_in(pointer.address - pointer.origin) + pointer.nibble
        return 0 if pointer.declared is None else pointer.declared - passed

    def GetValue(self, offset: int) -> Any:
        element, region = self._element(offset, "GetValue")
        current_core().launch.queue.before_read(region)
        return element.item()

    def SetValue(self, offset: int, value: Any) -> None:
        element, region = self._element(offset, "SetValue")
        self._target("SetValue").buffer.require_writable("SetValue")
        core = current_core()
        if any(map(region.may_overlap, core.tile_inputs)):
            raise unsupported(
                "Changing an input between Iterate and GetTensorC", "Take the tile first."
            )
        core.launch.queue.before_write(region)
        try:
            element[0] = value
        except (TypeError, ValueError, OverflowError):
            raise InputError(
                "bad-argument", f"SetValue got {shorten(value)}, which is no {self._dtype} value."
            ) from None

    def _element(self, offset: int, call: str) -> tuple[Array, Region]:
        pointer = self[offset]._target(call)
        if pointer.dtype is int4:
            raise unsupported(f"{call} on int4", "Use a uint8 tensor on the same address.")
        region = Region.contiguous(pointer.address, pointer.dtype.size)
        pointer.check(current_core().launch, region, call, "Check the offset.")
        return pointer.buffer.view(pointer.address, (1,), None, pointer.dtype.dtype), region

    def _target(self, call: str) -> Pointer:
        if self._pointer is None:
            raise KernelError(
                "unset-tensor",
                f"{call} uses a GlobalTensor that points nowhere. Call SetGlobalBuffer first.",
            )
        return self._pointer

    def __getattr__(self, name: str) -> Any:
        raise missing_name("GlobalTensor", name)

    def __repr__(self) -> str:
        if self._pointer is None:
            return f"<GlobalTensor of {self._dtype}, unset>"
        return f"<GlobalTensor of {self._dtype} at {self.GetPhyAddr()!r}>"


def _is_raw_storage(buffer: Buffer, dtype: DType) -> bool:
    """Whether an array only lends its bytes, as a workspace or bfloat16 kept in uint16 does."""
    given = buffer.array.dtype
    is_bits = given.kind == "i" and given.itemsize in (1, 2) and given.itemsize == dtype.size
    return buffer.name == "workspace" or given.kind == "u" or given.type is np.void or is_bits


def private_pointer(name: str, array: Array) -> Pointer:
    """A pointer to memory of the emulator's own, standing in for on-chip storage."""
    buffer = Buffer(name, array)
    return Pointer(buffer, as_dtype(array.dtype), buffer.start, None, buffer.start)


def pointer_of(tensor: Any, dtype: DType, call: str) -> Pointer:
    """Where `tensor` points. It must be a GlobalTensor of `dtype`, as C++'s compiler insists."""
    if not isinstance(tensor, GlobalTensor):
        raise KernelError(
            "bad-tensor",
            f"{call} needs a GlobalTensor, not {shorten(tensor)}. Make one, and give it the "
            "address with SetGlobalBuffer.",
        )
    if tensor._dtype is not dtype:
        raise KernelError(
            "type-mismatch",
            f"{call} got a tensor of {tensor._dtype}, and its MatmulType says {dtype}. Make the "
            "two agree.",
        )
    return tensor._target(call)
