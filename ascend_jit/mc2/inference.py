"""The shapes and types of an operator's outputs, as its own functions infer them."""

from typing import Any, NamedTuple, Self

from ascend_jit.base.dtypes import DType, as_dtype
from ascend_jit.base.enums import DataType
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import as_bounded, as_int
from ascend_jit.mc2.arguments import Arguments
from ascend_jit.mc2.call_context import CallContext, Shape, run_host_function
from ascend_jit.mc2.enums import GRAPH_FAILED, GRAPH_SUCCESS, FollowType, Option, data_type_of
from ascend_jit.mc2.parameters import Parameter
from ascend_jit.mc2.prototype import Prototype

MAX_AXES = 25
_UNKNOWN_AXES = -2  # as an extent; -1 is one unknown extent


class Inferred(NamedTuple):
    """One output. The shape is None where the operator does not say, or says -1."""

    shape: tuple[int, ...] | None
    dtype: DType


class OutputShape(list[int]):
    """A shape to fill, with C++'s setters or as a list: C++'s `*y = *x` is `y[:] = x`."""

    def SetDimNum(self, count: int) -> None:
        """Give it `count` axes, of which new ones have the extent 0."""
        count = as_bounded(count, "The number of axes", 0, MAX_AXES)
        self[:] = [*self, *[0] * count][:count]

    def SetDim(self, index: int, extent: int) -> None:
        """Set one axis, and add axes up to it."""
        self.SetDimNum(max(len(self), as_bounded(index, "SetDim's index", 0, MAX_AXES - 1) + 1))
        self[index] = extent

    def AppendDim(self, extent: int) -> Self:
        """Add a last axis."""
        self.SetDim(len(self), extent)
        return self


class InferShapeContext(CallContext):
    """What the function for `SetInferShape` gets. Its getters of shapes give plain `Shape`s."""

    def __init__(self, name: str, arguments: Arguments, count: int) -> None:
        super().__init__(name, arguments)
        self.shapes = [OutputShape() for _ in range(count)]

    def GetInputShape(self, index: int) -> Shape | None:
        """`index` counts the inputs that were passed."""
        info = self.GetInputTensor(index)
        return None if info is None else Shape(info.GetShape())

    def GetDynamicInputShape(self, index: int, position: int = 0) -> Shape | None:
        """`index` counts the prototype's inputs, and `position` the tensors of a DYNAMIC one."""
        info = self.GetDynamicInputTensor(index, position)
        return None if info is None else Shape(info.GetShape())

    GetOptionalInputShape = GetRequiredInputShape = GetDynamicInputShape

    def GetOutputShape(self, index: int) -> OutputShape | None:
        """The shape to fill, which starts with no axes."""
        return self.shapes[index] if 0 <= as_int(index, "index") < len(self.shapes) else None


class InferDataTypeContext(CallContext):
    """What the function for `SetInferDataType` gets."""

    def __init__(self, name: str, arguments: Arguments, dtypes: list[DType]) -> None:
        super().__init__(name, arguments)
        self.dtypes = dtypes

    def GetInputDataType(self, index: int) -> DataType | None:
        """`index` counts the inputs that were passed."""
        info = self.GetInputTensor(index)
        return None if info is None else DataType(info.GetDataType())

    def GetDynamicInputDataType(self, index: int, position: int = 0) -> DataType | None:
        """`index` counts the prototype's inputs, and `position` the tensors of a DYNAMIC one."""
        info = self.GetDynamicInputTensor(index, position)
        return None if info is None else DataType(info.GetDataType())

    GetOptionalInputDataType = GetDynamicInputDataType

    def GetOutputDataType(self, index: int) -> DataType | None:
        """What was set, or else the first type that the prototype pairs with the inputs'."""
        is_known = 0 <= as_int(index, "index") < len(self.dtypes)
        return data_type_of(self.dtypes[index]) if is_known else None

    def SetOutputDataType(self, index: int, dtype: Any) -> int:
        """Returns GRAPH_FAILED if there is no such output."""
        if self.GetOutputDataType(index) is None:
            return GRAPH_FAILED
        self.dtypes[index] = as_dtype(dtype, f"The type of output {index}")
        return GRAPH_SUCCESS


def infer(prototype: Prototype, inputs: Arguments, outputs: list[Parameter]) -> dict[str, Inferred]:
    """`inputs` is a call without its `outputs`."""
    dtypes = [output.dtypes[inputs.column] for output in outputs]
    shapes = [_followed_shape(output, inputs) for output in outputs]
    if function := prototype.infer_shapes:
        context = InferShapeContext(prototype.name, inputs, len(outputs))
        run_host_function(function, context, "inference-failed", "The function that infers shapes")
        shapes = [tuple(as_int(extent, "An extent") for extent in own) for own in context.shapes]
        for output, shape in zip(outputs, shapes, strict=True):
            if min(shape or (), default=0) < _UNKNOWN_AXES:
                raise KernelError(
                    "bad-shape",
                    f"{output.name} is inferred as {shape}. Correct the negative extent, or give "
                    "-1 for one that is unknown.",
                )
    if function := prototype.infer_types:
        types = InferDataTypeContext(prototype.name, inputs, dtypes)
        run_host_function(function, types, "inference-failed", "The function that infers types")
    return {
        output.name: Inferred(shape if _is_known(output, shape) else None, dtype)
        for output, shape, dtype in zip(outputs, shapes, dtypes, strict=True)
    }


def _followed_shape(output: Parameter, inputs: Arguments) -> tuple[int, ...] | None:
    """That of the input which it follows, or which it is."""
    is_follower = output.leader and output.follows in (FollowType.ALL, FollowType.SHAPE)
    name = output.leader if is_follower else output.name
    given = next((own for declared, own in inputs.tensors.items() if declared.name == name), [])
    return given[0].view.shape if given else None


def _is_known(output: Parameter, shape: tuple[int, ...] | None) -> bool:
    return shape is not None and min(shape, default=0) >= 0 and output.option is not Option.DYNAMIC
