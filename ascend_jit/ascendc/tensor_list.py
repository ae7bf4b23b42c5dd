"""A list of tensors in global memory, as an operator's dynamic input arrives."""

from collections.abc import MutableSequence
from typing import Any

import numpy as np

from ascend_jit.ascendc.tensor import GlobalTensor
from ascend_jit.base.arrays import as_array, is_torch
from ascend_jit.base.calls import Template, UInt32, UInt64, with_declared_calls
from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import as_int
from ascend_jit.base.missing import NamesWhatIsMissing
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.memory import Buffer, GmAddress

_UNCHECKED = 0xFFFFFFFF
_WORD_BYTES = 8


def addresses_of(arrays: Any, name: str) -> list[GmAddress]:
    """A launch's list of arrays, in global memory."""
    is_list = isinstance(arrays, list | tuple)
    if is_list and {*map(type, arrays)} == {GmAddress}:  # an operator's
        return [*arrays]
    if is_list and all(isinstance(each, np.ndarray) or is_torch(each) for each in arrays):
        buffers = [Buffer(f"{name}[{i}]", as_array(each, name)) for i, each in enumerate(arrays)]
        if len(ranks := {buffer.array.ndim for buffer in buffers}) == 1 and 0 not in ranks:
            return [*map(GmAddress, buffers)]
    raise InputError(
        "bad-argument",
        f"`{name}` is {shorten(arrays)}. Pass the launch a list of one or more arrays, all with "
        "the same number of dimensions.",
    )


def words_before(addresses: list[GmAddress]) -> list[int]:
    """What precedes a list's addresses in memory, as ascend_jit/tensor_list.h reads it."""
    shapes = [address.buffer.array.shape for address in addresses]
    words = [word for shape in shapes for word in (len(shapes) << 32 | len(shape), *shape)]
    return [_WORD_BYTES * (1 + len(words)), *words]


class _Lists(dict[tuple[int, ...], tuple[Any, list[GmAddress]]]):
    """A launch's, so that all its cores get the same buffers."""

    def __init__(self, launch: Launch) -> None:
        super().__init__()

    def addresses(self, arrays: Any) -> list[GmAddress]:
        key = tuple(map(id, arrays)) if isinstance(arrays, list | tuple) else ()
        if key not in self:  # the arrays are kept, or their IDs could be used again
            addresses = addresses_of(arrays, "list")
            self[key] = [*arrays], addresses
        return self[key][1]


@with_declared_calls
class TensorDesc(NamesWhatIsMissing):
    """`TensorDesc<dtype>`: one tensor of a `ListTensorDesc`, whose `GetDesc` fills it in."""

    def __init__(self, dtype: Template) -> None:
        """It describes nothing yet."""
        self._dtype, self._index, self._rank = as_dtype(dtype), 0, 0
        self._address: GmAddress | None = None
        self._shape: MutableSequence[int] | None = None

    def SetShapeAddr(self, shapePtr: MutableSequence[UInt64]) -> None:
        """Name the list into which `GetDesc` writes the extents."""
        if not isinstance(shapePtr, list | np.ndarray):
            raise InputError("bad-argument", f"shapePtr is {shorten(shapePtr)}; pass a list.")
        self._shape = shapePtr

    def GetDim(self) -> UInt64:
        """The number of dimensions."""
        return self._rank

    def GetIndex(self) -> UInt64:
        """The tensor's place in its list."""
        return self._index

    def GetShape(self, offset: UInt32) -> UInt64:
        """The extent of dimension `offset`, in elements."""
        if self._shape is None or as_int(offset, "offset") not in range(self._rank):
            raise KernelError(
                "out-of-bounds", f"GetShape asks for axis {offset} of {self._rank}. Check GetDim."
            )
        return int(self._shape[offset])

    def GetDataPtr(self) -> GmAddress | None:
        """The tensor's address."""
        return self._address

    def GetDataObj(self) -> GlobalTensor:
        """The tensor. As on a chip, its `GetSize` gives its bytes."""
        tensor, address = GlobalTensor(self._dtype), self._address
        if address is not None:
            tensor.SetGlobalBuffer(address, self._dtype.size * address.buffer.array.size)
        return tensor

    def describe(self, address: GmAddress, index: int) -> None:
        """For a `ListTensorDesc`: stand for this tensor."""
        shape = address.buffer.array.shape
        if self._shape is None or len(self._shape) < len(shape):
            raise KernelError(
                "call-order",
                f"GetDesc has {len(shape)} extents to write. First give SetShapeAddr a list with "
                "room for them.",
            )
        self._shape[: len(shape)] = shape
        self._address, self._index, self._rank = address, index, len(shape)


@with_declared_calls
class ListTensorDesc(NamesWhatIsMissing):
    """The tensors of an argument for which the launch was given a list of arrays."""

    def __init__(
        self, data: Any = None, length: UInt32 = _UNCHECKED, shapeSize: UInt32 = _UNCHECKED
    ) -> None:
        """With `data`, it calls `Init`."""
        self._addresses: list[GmAddress] = []
        if data is not None:
            self.Init(data, length, shapeSize)

    def Init(self, data: Any, length: UInt32 = _UNCHECKED, shapeSize: UInt32 = _UNCHECKED) -> None:
        """`data` is the argument. If its bytes and its count are both given, they are checked."""
        self._addresses = addresses = current_core().launch.parts[_Lists].addresses(data)
        size = _WORD_BYTES * (len(words_before(addresses)) + len(addresses))
        given = as_int(length, "length"), as_int(shapeSize, "shapeSize")
        if _UNCHECKED not in given and given != (size, len(addresses)):
            raise InputError(
                "bad-argument",
                f"The list has {len(addresses)} tensors in {size} bytes, and not {shapeSize} in "
                f"{length}. Correct those, or leave them out.",
            )

    def GetSize(self) -> UInt32:
        """The number of tensors."""
        return len(self._addresses)

    def GetDataPtr(self, index: UInt32) -> GmAddress:
        """The address of tensor `index`."""
        if as_int(index, "index") not in range(self.GetSize()):
            raise KernelError(
                "out-of-bounds",
                f"A list of {self.GetSize()} tensors has no index {index}. Check GetSize.",
            )
        return self._addresses[index]

    def GetDesc(self, desc: TensorDesc, index: UInt32) -> None:
        """Make `desc` describe tensor `index`."""
        if not isinstance(desc, TensorDesc):
            raise InputError("bad-argument", f"GetDesc takes a TensorDesc, not {shorten(desc)}.")
        desc.describe(self.GetDataPtr(index), as_int(index, "index"))
