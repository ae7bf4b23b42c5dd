"""Element-wise arithmetic: a row for each call, and the forms that each kind of row has."""

from typing import Any

from ascend_jit.ascendc.tensor import LocalBytes, LocalTensor, bits_of, pointer_in
from ascend_jit.ascendc.vector.lanes import (
    BinaryRepeatParams,
    Function,
    Mask,
    UnaryRepeatParams,
    apply,
)
from ascend_jit.base.calls import Element, Form, Int32, UInt8, UInt16, overloaded
from ascend_jit.base.dtypes import DType, bfloat16, float16, float32, int16, int32, uint16, uint32
from ascend_jit.base.enums import UB
from ascend_jit.base.errors import KernelError

EXTENT = """\
It runs on PIPE_V, over tensors in UB that start on multiples of 32 bytes. It ends in `count`
elements, or in `mask, repeatTime, repeatParams`: 0 to 255 repeats of 256 bytes each, of whose
lanes the mask picks the first so many or, as a list of words, one for each set bit."""
_FLOATS = (float16, float32)
_NUMBERS = (*_FLOATS, int16, int32)
_NO_SCALAR = object()


class _Row:
    """A call whose tensors have one type. Each method declares it with one family of forms."""

    def __init__(self, call: str, function: str, types: tuple[DType, ...], formula: str) -> None:
        self._call, self._function, self._types, self._formula = call, function, types, formula

    def unary(self, takes_buffer: bool = False) -> Form:
        def counted(dst: LocalTensor, src: LocalTensor, count: Int32) -> None:
            self._issue((dst, src), (count,))

        def masked(
            dst: LocalTensor,
            src: LocalTensor,
            mask: Mask,
            repeatTime: UInt8,
            repeatParams: UnaryRepeatParams,
        ) -> None:
            self._issue((dst, src), (mask, repeatTime, repeatParams))

        def counted_with_buffer(
            dst: LocalTensor, src: LocalTensor, sharedTmpBuffer: LocalBytes, count: Int32
        ) -> None:
            self._require_local(sharedTmpBuffer)
            counted(dst, src, count)

        def masked_with_buffer(
            dst: LocalTensor,
            src: LocalTensor,
            sharedTmpBuffer: LocalBytes,
            mask: Mask,
            repeatTime: UInt8,
            repeatParams: UnaryRepeatParams,
        ) -> None:
            self._require_local(sharedTmpBuffer)
            masked(dst, src, mask, repeatTime, repeatParams)

        with_buffer: list[Form] = [counted_with_buffer, masked_with_buffer]
        return self._declare(1, [counted, masked, *with_buffer * takes_buffer])

    def binary(self) -> Form:
        def counted(dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, count: Int32) -> None:
            self._issue((dst, src0, src1), (count,))

        def masked(
            dst: LocalTensor,
            src0: LocalTensor,
            src1: LocalTensor,
            mask: Mask,
            repeatTime: UInt8,
            repeatParams: BinaryRepeatParams,
        ) -> None:
            self._issue((dst, src0, src1), (mask, repeatTime, repeatParams))

        return self._declare(2, [counted, masked])

    def with_scalar(self) -> Form:
        def counted(dst: LocalTensor, src: LocalTensor, scalarValue: Element, count: Int32) -> None:
            self._issue((dst, src), (count,), scalarValue)

        def masked(
            dst: LocalTensor,
            src: LocalTensor,
            scalarValue: Element,
            mask: Mask,
            repeatTime: UInt8,
            repeatParams: UnaryRepeatParams,
        ) -> None:
            self._issue((dst, src), (mask, repeatTime, repeatParams), scalarValue)

        return self._declare(1, [counted, masked])

    def of_scalar(self) -> Form:
        def counted(dst: LocalTensor, scalarValue: Element, count: Int32) -> None:
            self._issue((dst,), (count,), scalarValue)

        def strided(
            dst: LocalTensor,
            scalarValue: Element,
            mask: Mask,
            repeatTime: UInt8,
            dstBlockStride: UInt16,
            dstRepeatStride: UInt8,
        ) -> None:
            strides = UnaryRepeatParams(dstBlockStride, 0, dstRepeatStride, 0)
            masked(dst, scalarValue, mask, repeatTime, strides)

        def masked(
            dst: LocalTensor,
            scalarValue: Element,
            mask: Mask,
            repeatTime: UInt8,
            repeatParams: UnaryRepeatParams,
        ) -> None:
            self._issue((dst,), (mask, repeatTime, repeatParams), scalarValue)

        return self._declare(0, [counted, strided, masked])

    def _declare(self, sources: int, forms: list[Form]) -> Form:
        self._lanes = Function(self._call, self._function, sources)
        types = ", ".join(dtype.name for dtype in self._types)
        return overloaded(self._call, f"dst = {self._formula}, in {types}.\n\n{EXTENT}", forms)

    def _require_local(self, buffer: Any) -> None:
        if not isinstance(buffer, LocalTensor):  # one that points nowhere will do, as it is unused
            pointer_in(buffer, (UB,), self._call)

    def _issue(
        self, tensors: tuple[Any, ...], extent: tuple[Any, ...], scalar: Any = _NO_SCALAR
    ) -> None:
        call = self._call
        pointers = [pointer_in(tensor, (UB,), call) for tensor in tensors]
        dtype = pointers[0].dtype
        for pointer in pointers:
            if pointer.dtype is not dtype:
                kinds = ", ".join(other.dtype.name for other in pointers)
                raise KernelError(
                    "type-mismatch", f"{call} got tensors of {kinds}. Cast them to one type."
                )
        if dtype not in self._types:
            kinds = ", ".join(kind.name for kind in self._types)
            raise KernelError(
                "bad-dtype", f"{call} takes {kinds}, not {dtype}. Cast the tensor first."
            )
        apply(
            self._lanes,
            pointers,
            extent,
            0 if scalar is _NO_SCALAR else bits_of(scalar, dtype, call),
        )


Add = _Row("Add", "add", _NUMBERS, "src0 + src1").binary()
Sub = _Row("Sub", "sub", _NUMBERS, "src0 - src1").binary()
Mul = _Row("Mul", "mul", _NUMBERS, "src0 * src1").binary()
Div = _Row("Div", "div", _FLOATS, "src0 / src1").binary()
Max = _Row("Max", "max", _NUMBERS, "max(src0, src1)").binary()
Min = _Row("Min", "min", _NUMBERS, "min(src0, src1)").binary()
Adds = _Row("Adds", "add", _NUMBERS, "src + scalarValue").with_scalar()
Muls = _Row("Muls", "mul", _NUMBERS, "src * scalarValue").with_scalar()
Maxs = _Row("Maxs", "max", _NUMBERS, "max(src, scalarValue)").with_scalar()
Mins = _Row("Mins", "min", _NUMBERS, "min(src, scalarValue)").with_scalar()
LeakyRelu = _Row("LeakyRelu", "leaky_relu", _FLOATS, "src, times scalarValue below 0").with_scalar()
Abs = _Row("Abs", "abs", _FLOATS, "|src|").unary()
Exp = _Row("Exp", "exp", _FLOATS, "e to the power of src").unary()
Relu = _Row("Relu", "relu", (*_FLOATS, int32), "max(src, 0)").unary()
Gelu = _Row("Gelu", "gelu", _FLOATS, "the tanh form of GELU(src)").unary(takes_buffer=True)
Duplicate = _Row(
    "Duplicate", "fill", (*_NUMBERS, bfloat16, uint16, uint32), "scalarValue"
).of_scalar()
