"""`TilingContext`: what a tiling function may ask about a call, and what it decides."""

import math
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, TypeVar

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import bfloat16, float32
from ascend_jit.base.enums import DataType
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import as_bounded, as_flag, as_int
from ascend_jit.base.missing import missing_name
from ascend_jit.chips import KIB, Chip
from ascend_jit.host import TCubeTiling, TilingData
from ascend_jit.mc2.arguments import Arguments, Given
from ascend_jit.mc2.declaring import PartlyEmulated
from ascend_jit.mc2.enums import GRAPH_SUCCESS, Format
from ascend_jit.mc2.parameters import Parameter

_Struct = TypeVar("_Struct", bound=TilingData | TCubeTiling)
_CAPACITY = 32 * KIB
_MAX_BLOCKS, _MAX_WORKSPACES = 65535, 16
_TYPE_NAMES = {float32: "DT_FLOAT", bfloat16: "DT_BF16"}
_ATTRIBUTE_TYPES = {
    **dict.fromkeys(("char", "str"), "String"),
    "bool": "Bool",
    **dict.fromkeys(("int", "int64", "int64_t", "int32", "int32_t", "uint32", "uint32_t"), "Int"),
    **dict.fromkeys(("float", "float32"), "Float"),
}
logged: ContextVar[list[str]] = ContextVar("tiling log")


def OP_LOGE(node: Any, message: str, *values: Any) -> None:
    """Say why a tiling function is about to return GRAPH_FAILED. `%` formats the values."""
    text = str(message).replace("%lu", "%d").replace("%zu", "%d") % values if values else message
    logged.get([]).append(str(text))


class Shape(tuple[int, ...]):
    """A tensor's extents, in elements, as a tuple with C++'s getters."""

    def GetDim(self, index: int) -> int:
        """The extent of axis `index`, from 0 to `GetDimNum() - 1`."""
        if not 0 <= as_int(index, "GetDim's index") < len(self):
            raise InputError(
                "bad-shape",
                f"GetDim({index}) asks a shape of {tuple(self)}. Check GetDimNum() first.",
            )
        return self[index]

    def GetDimNum(self) -> int:
        """The number of axes."""
        return len(self)

    def GetShapeSize(self) -> int:
        """The number of elements."""
        return math.prod(self)

    GetStride = GetDim


class TensorInfo:
    """What C++ splits into a StorageShape, a tensor's description and a Tensor."""

    def __init__(self, declared: Parameter, given: Given, column: int) -> None:
        self._declared, self._given = declared, given
        self._format = declared.formats[column] if declared.formats else Format.FORMAT_ND

    def GetStorageShape(self) -> Shape:
        """The shape in memory, where a transposed view has its axes back in their first order."""
        view, stored, _ = self._given
        return Shape(view.shape if view.flags.c_contiguous else stored.shape)

    def GetOriginShape(self) -> Shape:
        """The shape as the caller has it."""
        return Shape(self._given.view.shape)

    GetShape = GetOriginShape

    def GetShapeSize(self) -> int:
        """The number of elements."""
        return self._given.view.size

    def GetDataType(self) -> DataType:
        """The type of its elements."""
        dtype = self._given.dtype
        return DataType[_TYPE_NAMES.get(dtype, f"DT_{dtype.name.upper()}")]

    def GetStorageFormat(self) -> Format:
        """The format that the prototype pairs with the call's types."""
        return self._format

    def GetData(self) -> Array:
        """A flat copy of the elements of an input that has `ValueDepend`."""
        if not self._declared.is_value_dependent:
            raise KernelError(
                "bad-address",
                f"GetData reads {self._declared.name}, whose values are on the device, out of a "
                "tiling function's reach. Declare the input with ValueDepend(REQUIRED).",
            )
        return self._given.view.flatten()

    def __getattr__(self, name: str) -> Any:
        raise missing_name("A tensor's description", name, dir(self))


class RuntimeAttrs:
    """A call's attributes, counted from 0 in the order of their declaration.

    `GetStr`, `GetBool`, `GetInt`, `GetFloat`, `GetListInt` and their like take that index, check
    the declared type, and return the value, or None past the last attribute.
    """

    def __init__(self, arguments: Arguments) -> None:
        self._attributes = list(arguments.attributes.items())

    def GetAttrNum(self) -> int:
        """The number of attributes."""
        return len(self._attributes)

    def GetAttrPointer(self, index: int, T: Any = None) -> Any:
        """The value of the attribute declared `index`th, or None. `T` is checked if given."""
        spelling = getattr(T, "__name__", None) or str(T)
        return self._value(index, _ATTRIBUTE_TYPES.get(spelling.removeprefix("const ")))

    def __getattr__(self, name: str) -> Any:
        kind = "String" if name == "GetStr" else name.removeprefix("Get")
        if kind.replace("List", "") not in _ATTRIBUTE_TYPES.values():
            raise missing_name("RuntimeAttrs", name, dir(self))
        return lambda index: self._value(index, kind)  # GetStr, GetInt, GetListInt and so on

    def _value(self, index: int, kind: str | None) -> Any:
        if not 0 <= as_int(index, "An attribute's index") < len(self._attributes):
            return None
        declared, value = self._attributes[index]
        if kind not in (None, declared.kind):
            raise KernelError(
                "type-mismatch",
                f"Attribute {index} is {declared.name}, declared as {declared.kind}, and is "
                f"read as {kind}. Attributes count from 0, in the order of their declaration.",
            )
        return value


class RawTilingData:
    """The buffer of 32 KiB that carries the tiling data to the kernel."""

    def __init__(self) -> None:
        self._data, self._size = bytearray(_CAPACITY), 0

    def GetData(self) -> bytearray:
        """The buffer itself, for a struct's `SaveToBuffer`."""
        return self._data

    def GetCapacity(self) -> int:
        """The buffer's bytes."""
        return _CAPACITY

    def GetDataSize(self) -> int:
        """The bytes that the kernel will get."""
        return self._size

    def SetDataSize(self, size: int) -> None:
        """Send the first `size` bytes to the kernel, at most `GetCapacity()`."""
        self._size = as_bounded(size, "The tiling data's size", 0, _CAPACITY)


class TilingContext(PartlyEmulated):
    """What a tiling function may ask about one rank's call, and what it decides.

    The operator makes it. Getters return None where C++ returns a null pointer.
    """

    def __init__(self, name: str, chip: Chip, arguments: Arguments, sizes: dict[str, int]) -> None:
        self._name, self._chip, self._arguments, self._group_sizes = name, chip, arguments, sizes
        self._block_dim = self._key = 0
        self._needs_atomic = False
        self._workspace_sizes: list[int] = []
        self._raw = RawTilingData()
        self._struct: TilingData | TCubeTiling | None = None

    def GetNodeName(self) -> str:
        """The name of the operator's class."""
        return self._name

    GetNodeType = GetNodeName

    def GetInputShape(self, index: int) -> Any:
        """An input's shape, type and format.

        `index` counts the inputs that were passed, so an omitted one moves the later ones.
        """
        return _at([info for infos in self._infos(False) for info in infos], index)

    def GetOutputShape(self, index: int) -> Any:
        """An output's shape, type and format. `index` counts the outputs that were passed."""
        return _at([info for infos in self._infos(True) for info in infos], index)

    def GetDynamicInputShape(self, index: int, position: int = 0) -> Any:
        """An input's shape, type and format, or None if it was omitted.

        `index` counts the prototype's inputs, and `position` the tensors of a DYNAMIC one.
        """
        return _at(_at(list(self._infos(False)), index) or [], position)

    GetInputDesc = GetInputTensor = GetInputShape
    GetOutputDesc = GetOutputShape
    GetOptionalInputShape = GetOptionalInputDesc = GetOptionalInputTensor = GetDynamicInputShape
    GetRequiredInputShape = GetDynamicInputDesc = GetDynamicInputTensor = GetDynamicInputShape

    def InputIsView(self, index: int) -> bool:
        """Whether input `index` is not contiguous, as `IgnoreContiguous` allows."""
        info = self.GetInputShape(index)
        return info is not None and not info._given.view.flags.c_contiguous

    def GetInputStride(self, index: int) -> Shape | None:
        """The strides of input `index`, in elements, for each axis of the origin shape."""
        if (info := self.GetInputShape(index)) is None:
            return None
        return Shape(step // info._given.view.itemsize for step in info._given.view.strides)

    def GetAttrs(self) -> RuntimeAttrs:
        """The call's attributes."""
        return RuntimeAttrs(self._arguments)

    def GetPlatformInfo(self) -> str:
        """What `host.PlatformAscendC` takes."""
        return self._chip.name

    def GetGroupRankSize(self, group: str) -> int:
        """The number of ranks in one of this call's communicators."""
        if not isinstance(group, str) or group not in self._group_sizes:
            raise KernelError(
                "unknown-group",
                f"GetGroupRankSize got {shorten(group)}, and this rank's communicators are "
                f"{list(self._group_sizes)}. Pass the value of the HcclGroup attribute.",
            )
        return self._group_sizes[group]

    def SetBlockDim(self, blockDim: int) -> int:
        """Launch `blockDim` blocks, from 1 to 65535. Every tiling function must call this."""
        self._block_dim = as_bounded(blockDim, "blockDim", 1, _MAX_BLOCKS)
        return GRAPH_SUCCESS

    def GetBlockDim(self) -> int:
        """What `SetBlockDim` was given, or 0."""
        return self._block_dim

    def SetTilingKey(self, key: int) -> int:
        """Set the number that `TILING_KEY_IS` tests in the kernel, from 0 to 2^64 - 2."""
        self._key = as_bounded(key, "The tiling key", 0, 2**64 - 2)
        return GRAPH_SUCCESS

    def GetTilingKey(self) -> int:
        """What `SetTilingKey` was given, or 0."""
        return self._key

    def SetNeedAtomic(self, atomic: bool) -> int:
        """Have the outputs filled with their `InitValue` before the launch."""
        self._needs_atomic = as_flag(atomic, "atomic")
        return GRAPH_SUCCESS

    def GetWorkspaceSizes(self, count: int) -> list[int]:
        """A list of `count` sizes to fill, at most 16.

        Entry 0 is the bytes of the system's and the user's workspace together.
        """
        sizes, count = self._workspace_sizes, as_bounded(count, "count", 0, _MAX_WORKSPACES)
        sizes[:] = [*sizes, *[0] * count][:count]
        return sizes

    def GetRawTilingData(self) -> RawTilingData:
        """The buffer for the tiling data. `GetTilingData` gives it as a struct."""
        return self._raw

    def GetTilingData(self, T: type[_Struct]) -> _Struct | None:
        """The tiling data as a struct to fill, or None if that is larger than the buffer."""
        if not (isinstance(T, type) and issubclass(T, TilingData | TCubeTiling)):
            raise InputError(
                "bad-argument", f"GetTilingData takes a subclass of TilingData, not {shorten(T)}."
            )
        struct: Any = self._struct if type(self._struct) is T else T()
        if struct.GetDataSize() > _CAPACITY:
            return None
        self._struct = struct
        self._raw.SetDataSize(struct.GetDataSize())
        return struct  # type: ignore[no-any-return]

    def _infos(self, of_outputs: bool) -> Iterator[list[TensorInfo]]:
        for declared, entries in self._arguments.tensors.items():
            if declared.is_output == of_outputs:
                yield [TensorInfo(declared, given, self._arguments.column) for given in entries]


def results_of(context: TilingContext) -> tuple[bytes, TilingData | TCubeTiling | None, int, bool]:
    """The data, their struct if known, the workspace's bytes, and `SetNeedAtomic`'s value."""
    raw, struct = context._raw, context._struct
    if struct is None and not raw._size and any(raw._data):
        raise KernelError(
            "bad-tiling-size",
            f"{context._name}'s tiling function saved data and left its size at 0, so no core "
            "would get it. Call GetRawTilingData().SetDataSize(tiling.GetDataSize()).",
        )
    workspace = as_bounded((context._workspace_sizes or [0])[0], "The workspace's size", 0, 2**63)
    data = bytes(raw._data[: raw._size] if struct is None else struct)
    return data, struct, workspace, context._needs_atomic


def _at(entries: list[Any], index: int) -> Any:
    return entries[index] if 0 <= as_int(index, "index") < len(entries) else None
