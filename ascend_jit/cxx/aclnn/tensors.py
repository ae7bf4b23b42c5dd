"""From an aclTensor to the device memory that it describes."""

import math
from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import int4
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.footprint import require_memory
from ascend_jit.base.regions import Region
from ascend_jit.cxx.aclnn.objects import Tensor, dtype_of
from ascend_jit.cxx.running.memory import SPACE
from ascend_jit.mc2.arguments import PLAIN_FORMATS, Given
from ascend_jit.mc2.enums import Format


class Span(NamedTuple):
    """The bytes that a call uses at one of the caller's pointers."""

    name: str
    address: int  # as C++ has it
    size: int

    def memory(self, device: int | None = None) -> Array:
        """Its bytes, which must be allocated, and on `device` if that is given."""
        if not self.size:
            return np.empty(0, np.uint8)
        allocation = SPACE.at(self.address)
        if allocation is None or allocation.array is None:
            raise KernelError(
                "bad-address",
                f"{self.name} is {SPACE.describe(self.address)}. Pass memory from aclrtMalloc, and "
                "keep it until the stream is synchronised.",
            )
        if not 0 <= (first := self.address - allocation.address) <= allocation.size - self.size:
            raise KernelError(
                "out-of-bounds",
                f"{self.name} takes bytes {first} to {first + self.size - 1} of "
                f"{allocation.describe()}, which has {allocation.size}. Check its shape, type "
                "and offset against that size.",
            )
        if device not in (None, allocation.device):
            raise KernelError(
                "wrong-device",
                f"{self.name} is {allocation.describe()} of device {allocation.device}, and the "
                f"stream is device {device}'s. Call aclrtSetDevice({device}) before that "
                "aclrtMalloc, or use a stream of the other device.",
            )
        return allocation.array[first : first + self.size]

    def use(self, device: int) -> dict[Region, str]:
        """Its memory and its name, for the streams."""
        start = self.memory(device).ctypes.data
        return {Region.contiguous(start, self.size): self.name} if self.size else {}


def span_of(tensor: Tensor, name: str) -> Span:
    first, end = _elements_of(tensor, name)
    dtype = dtype_of(tensor.data_type, name)
    if dtype is int4 and first % 2:
        raise InputError("bad-array", f"{name} starts in the middle of a byte. Use an even offset.")
    return Span(f"`{name}`", tensor.address + dtype.bytes_in(first), dtype.bytes_in(end - first))


def given_of(tensor: Tensor, name: str) -> Given:
    """With a null pointer, which will do for the first stage, it gets memory of its own."""
    span, dtype, shape = span_of(tensor, name), dtype_of(tensor.data_type, name), tensor.shape
    if not tensor.address:
        require_memory(span.size, f"`{name}`")
    memory = span.memory() if tensor.address else np.zeros(span.size, np.uint8)
    stored_as, storage_shape = _format_of(tensor, name), _private_shape(tensor, name)
    if storage_shape is not None or dtype is int4:  # the view then gives only its shape
        if not _is_contiguous(tensor):
            raise InputError(
                "bad-array",
                f"{name} has the strides {tensor.strides}. A tensor of int4, or in a private "
                "format, must be contiguous.",
            )
        stored = memory if dtype is int4 else memory.view(dtype.dtype).reshape(storage_shape or ())
        require_memory(math.prod(shape) * dtype.size, f"`{name}`")
        return Given(np.empty(shape, dtype.dtype), stored, dtype, stored_as, storage_shape)
    strides = None if _is_contiguous(tensor) else [step * dtype.size for step in tensor.strides]
    start = (tensor.offset - _elements_of(tensor, name)[0]) * dtype.size
    view: Array = np.ndarray(shape, dtype.dtype, memory, start, strides)
    return Given(view, view, dtype, stored_as)


def _format_of(tensor: Tensor, name: str) -> Format:
    try:
        return Format(tensor.format)
    except ValueError:
        raise InputError(
            "bad-dtype", f"{name}'s format is {tensor.format}. Pass one such as ACL_FORMAT_ND."
        ) from None


def _private_shape(tensor: Tensor, name: str) -> tuple[int, ...] | None:
    """In a format such as NZ, only the storage's extents describe the memory."""
    is_plain = _format_of(tensor, name) in PLAIN_FORMATS
    return None if is_plain else tensor.storage_shape or tensor.shape


def _is_contiguous(tensor: Tensor) -> bool:
    pairs = enumerate(zip(tensor.shape, tensor.strides, strict=False), 1)
    is_dense = all(n == 1 or step == math.prod(tensor.shape[i:]) for i, (n, step) in pairs)
    return is_dense or 0 in tensor.shape


def _elements_of(tensor: Tensor, name: str) -> tuple[int, int]:
    """The lowest element that it reaches, and the one after the highest."""
    shape = _private_shape(tensor, name)
    if shape is not None or _is_contiguous(tensor):
        return tensor.offset, tensor.offset + math.prod(shape or tensor.shape)
    reaches = [(n - 1) * step for n, step in zip(tensor.shape, tensor.strides, strict=True)]
    down, up = sum(r for r in reaches if r < 0), sum(r for r in reaches if r > 0)
    return tensor.offset + down, tensor.offset + up + 1
