"""Element-wise arithmetic. Each call ends in `count`, or in `mask, repeatTime, repeatParams`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ascend_jit.ascendc.pointer import Pointer
from ascend_jit.ascendc.tensor import UB, LocalTensor, pointer_in, scalar_of
from ascend_jit.ascendc.vector.halves import through_floats
from ascend_jit.ascendc.vector.lanes import Extent, apply
from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType, bfloat16, float16, float32, int16, int32, uint16, uint32
from ascend_jit.base.errors import KernelError

_FLOATS = (float16, float32)
_NUMBERS = (*_FLOATS, int16, int32)


def _operands(call: str, tensors: Sequence[Any], allowed: tuple[DType, ...]) -> list[Pointer]:
    """Where the tensors point. They must have one type."""
    pointers = [pointer_in(tensor, (UB,), call) for tensor in tensors]
    first = pointers[0].dtype
    for pointer in pointers:
        if pointer.dtype is not first:
            kinds = ", ".join(other.dtype.name for other in pointers)
            raise KernelError(
                "type-mismatch", f"{call} got tensors of {kinds}. Cast them to one type."
            )
    if first not in allowed:
        kinds = ", ".join(kind.name for kind in allowed)
        raise KernelError("bad-dtype", f"{call} takes {kinds}, not {first}. Cast the tensor first.")
    return pointers


def _in(dtype: DType, operation: Callable[..., Array]) -> Callable[..., Array]:
    return through_floats(operation) if dtype is float16 and operation is not _exp else operation


def _unary(
    name: str, operation: Callable[[Array], Array], allowed: tuple[DType, ...] = _FLOATS
) -> Callable[..., None]:
    def call(dst: LocalTensor, src: LocalTensor, *extent: Any, **named: Any) -> None:
        pointers = _operands(name, (dst, src), allowed)
        apply(name, _in(dst.dtype, operation), pointers, Extent(extent, named))

    call.__name__ = call.__qualname__ = name
    return call


def _binary(
    name: str, operation: Callable[[Array, Array], Array], allowed: tuple[DType, ...] = _NUMBERS
) -> Callable[..., None]:
    def call(
        dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, *extent: Any, **named: Any
    ) -> None:
        pointers = _operands(name, (dst, src0, src1), allowed)
        apply(name, _in(dst.dtype, operation), pointers, Extent(extent, named))

    call.__name__ = call.__qualname__ = name
    return call


def _with_scalar(
    name: str, operation: Callable[[Array, Array], Array], allowed: tuple[DType, ...] = _NUMBERS
) -> Callable[..., None]:
    def call(
        dst: LocalTensor, src: LocalTensor, scalarValue: Any, *extent: Any, **named: Any
    ) -> None:
        pointers, dtype = _operands(name, (dst, src), allowed), dst.dtype
        scalar = scalar_of(scalarValue, dtype, name)[0]
        apply(name, _in(dtype, lambda x: operation(x, scalar)), pointers, Extent(extent, named))

    call.__name__ = call.__qualname__ = name
    return call


def _leaky_relu(x: Array, slope: Array) -> Array:
    scaled: Array = x * slope
    if 0 < slope <= 1:  # the same values, without a branch for each element
        return np.maximum(x, scaled, out=scaled)
    return np.where(x < 0, scaled, x)


def _exp(x: Array) -> Array:
    """Through float64, because NumPy's narrower results differ between hosts."""
    return np.exp(x.astype(np.float64)).astype(x.dtype)


def _gelu(x: Array) -> Array:
    """The tanh approximation, written as a sigmoid."""
    wide = x.astype(np.float64)
    exponent = -2 * np.sqrt(2 / np.pi) * (wide + 0.044715 * wide * wide * wide)
    return np.asarray(wide / (1 + np.exp(exponent)), x.dtype)


Add, Adds = _binary("Add", np.add), _with_scalar("Adds", np.add)
Mul, Muls = _binary("Mul", np.multiply), _with_scalar("Muls", np.multiply)
Max, Maxs = _binary("Max", np.maximum), _with_scalar("Maxs", np.maximum)
Min, Mins = _binary("Min", np.minimum), _with_scalar("Mins", np.minimum)
Sub, Div = _binary("Sub", np.subtract), _binary("Div", np.divide, _FLOATS)
Abs, Exp = _unary("Abs", np.abs), _unary("Exp", _exp)
Relu = _unary("Relu", lambda x: np.maximum(x, x.dtype.type(0)), (*_FLOATS, int32))
LeakyRelu = _with_scalar("LeakyRelu", _leaky_relu, _FLOATS)


def Gelu(dst: LocalTensor, src: LocalTensor, *extent: Any, **named: Any) -> None:
    """`Gelu(dst, src, [sharedTmpBuffer,] count)`."""
    pointers = _operands("Gelu", (dst, src), _FLOATS)
    if extent and isinstance(extent[0], LocalTensor):
        extent = extent[1:]
    named = {"count" if name == "dataSize" else name: value for name, value in named.items()}
    apply("Gelu", _gelu, pointers, Extent(extent, named))


def Duplicate(dst: LocalTensor, scalarValue: Any, *extent: Any, **named: Any) -> None:
    """Fill with a value. The masked form ends in `repeatTime, dstBlockStride, dstRepeatStride`."""
    pointers = _operands("Duplicate", [dst], (*_NUMBERS, bfloat16, uint16, uint32))
    value = scalar_of(scalarValue, dst.dtype, "Duplicate")
    if len(extent) == 4:
        extent = (*extent[:2], (extent[2], 0, extent[3], 0))
    apply("Duplicate", lambda: value, pointers, Extent(extent, named))
