"""What a tiling or an inference function may ask about a call, and how it refuses one."""

import math
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from ascend_jit.base.arrays import Array
from ascend_jit.base.enums import DataType
from ascend_jit.base.errors import InputError, KernelError, shorten
from ascend_jit.base.integers import as_int
from ascend_jit.base.missing import missing_name
from ascend_jit.mc2.arguments import Arguments, Given
from ascend_jit.mc2.declaring import PartlyEmulated
from ascend_jit.mc2.enums import GRAPH_FAILED, GRAPH_SUCCESS, Format, data_type_of
from ascend_jit.mc2.parameters import Parameter

_ATTRIBUTE_TYPES = {
    **dict.fromkeys(("char", "str"), "String"),
    "bool": "Bool",
    **dict.fromkeys(("int", "int64", "int64_t", "int32", "int32_t", "uint32", "uint32_t"), "Int"),
    **dict.fromkeys(("float", "float32"), "Float"),
}
_REFUSALS = (("GRAPH_FAILED", GRAPH_FAILED), ("GRAPH_PARAM_INVALID", 50331649))
logged: ContextVar[list[str]] = ContextVar("tiling log")


def run_host_function(function: Callable[[Any], Any], context: Any, code: str, role: str) -> None:
    """Raise `code` unless it returns GRAPH_SUCCESS. `role` stands for a name that it lacks."""
    log = list[str]()
    token = logged.set(log)
    try:
        status = function(context)
    finally:
        logged.reset(token)
    if isinstance(status, bool) or status != GRAPH_SUCCESS:
        result = next((name for name, each in _REFUSALS if status == each), shorten(status))
        why = " ".join(log) or "Return GRAPH_SUCCESS, or say why not with OP_LOGE."
        raise InputError(code, f"{getattr(function, '__name__', role)} returned {result}. {why}")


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
        self._format = declared.format_in(column)

    def GetStorageShape(self) -> Shape:
        """The shape in memory, where a transposed view has its axes back in their first order."""
        view, stored, *_, private = self._given
        return Shape(private or (view.shape if view.flags.c_contiguous else stored.shape))

    def GetOriginShape(self) -> Shape:
        """The shape as the caller has it."""
        return Shape(self._given.view.shape)

    GetShape = GetOriginShape

    def GetShapeSize(self) -> int:
        """The number of elements."""
        return self._given.view.size

    def GetDataType(self) -> DataType:
        """The type of its elements."""
        return data_type_of(self._given.dtype)

    def GetStorageFormat(self) -> Format:
        """The format that the prototype pairs with the call's types."""
        return self._format

    @property
    def has_values(self) -> bool:
        """Whether `GetData` may read it."""
        return self._declared.is_value_dependent

    def GetData(self) -> Array:
        """A flat copy of the elements of an input that has `ValueDepend`."""
        if not self.has_values:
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
        return self.read_as(index, _ATTRIBUTE_TYPES.get(spelling.removeprefix("const ")))

    def kind_at(self, index: int) -> str:
        """The declared type of an attribute that exists, such as "Int" or "ListFloat"."""
        return self._attributes[index][0].kind

    def __getattr__(self, name: str) -> Any:
        kind = "String" if name == "GetStr" else name.removeprefix("Get")
        if kind.replace("List", "") not in _ATTRIBUTE_TYPES.values():
            raise missing_name("RuntimeAttrs", name, dir(self))
        return lambda index: self.read_as(index, kind)  # GetStr, GetInt, GetListInt and so on

    def read_as(self, index: int, kind: str | None) -> Any:
        """An attribute's value, which must be of this `kind` if one is given."""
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


class CallContext(PartlyEmulated):
    """One rank's tensors and attributes. Getters return None where C++ returns a null pointer."""

    def __init__(self, name: str, arguments: Arguments) -> None:
        self._name, self._arguments = name, arguments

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
    GetRequiredInputTensor = GetDynamicInputShape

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

    def _infos(self, of_outputs: bool) -> Iterator[list[TensorInfo]]:
        for declared, entries in self._arguments.tensors.items():
            if declared.is_output == of_outputs:
                yield [TensorInfo(declared, given, self._arguments.column) for given in entries]


def _at(entries: list[Any], index: int) -> Any:
    return entries[index] if 0 <= as_int(index, "index") < len(entries) else None
