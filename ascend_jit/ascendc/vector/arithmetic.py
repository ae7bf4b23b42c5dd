"""Element-wise arithmetic and logic: a row for each call."""

from typing import Any

from ascend_jit.ascendc.tensor import LocalBytes, LocalTensor, pointer_in
from ascend_jit.ascendc.vector.lanes import Function, apply
from ascend_jit.ascendc.vector.operands import FLOATS, NUMBERS, field
from ascend_jit.ascendc.vector.params import UnaryRepeatParams
from ascend_jit.ascendc.vector.registers import Mask
from ascend_jit.ascendc.vector.rows import NO_SCALAR, Row, unary_strides
from ascend_jit.base.calls import Element, Form, UInt8, by_hand, forms_of
from ascend_jit.base.dtypes import float16, float32, int16, int32, uint16, uint32
from ascend_jit.base.enums import UB

_WORDS = (int16, uint16)
_INTEGERS = (*_WORDS, int32, uint32)
_WIDENING = {float16: FLOATS, float32: (float32,)}


class _Bitwise(Row):
    """The chip has these for 16 bits only, and a count of 32-bit elements counts their halves."""

    def issue(
        self,
        tensors: tuple[Any, ...],
        extent: tuple[Any, ...],
        scalar: Any = NO_SCALAR,
        is_set_mask: bool = True,
    ) -> None:
        if not extent[1:] and all(getattr(t, "dtype", None) in (int32, uint32) for t in tensors):
            tensors = tuple(tensor.ReinterpretCast(uint16) for tensor in tensors)
        super().issue(tensors, extent, scalar, is_set_mask)


class _Shift(Row):
    """Its function is the one for unsigned types."""

    def left(self) -> Form:
        self._signed = "signed_shl"
        return self.with_scalar()

    def right(self) -> Form:
        def masked(
            dst: LocalTensor,
            src: LocalTensor,
            scalarValue: Element,
            mask: Mask,
            repeatTime: UInt8,
            repeatParams: UnaryRepeatParams,
            roundEn: bool = False,
            *,
            isSetMask: bool = True,
        ) -> None:
            extent = mask, repeatTime, unary_strides(repeatParams, self.call)
            self.issue((dst, src), extent, scalarValue, isSetMask, roundEn)

        self._signed = "ashr"
        return self.declare(1, [self.scalar_forms()[0], masked])

    def issue(
        self,
        tensors: tuple[Any, ...],
        extent: tuple[Any, ...],
        scalar: Any = NO_SCALAR,
        is_set_mask: bool = True,
        rounds: bool = False,
    ) -> None:
        pointers, function = self.operands(*tensors), self.function
        dtype = pointers[0].dtype
        if dtype in (int16, int32):
            function = Function(self.call, "rounded_ashr" if rounds else self._signed, 1)
        places = field(self.call, "scalarValue", scalar, dtype.bits)
        apply(function, pointers, extent, places, is_set_mask)


def _gelu(row: Row) -> Form:
    """The forms with a mask, which only Python has. The vendor's are high-level calls."""
    _, masked = forms_of(row.unary())

    def masked_with_buffer(
        dst: LocalTensor,
        src: LocalTensor,
        sharedTmpBuffer: LocalBytes,
        mask: Mask,
        repeatTime: UInt8,
        repeatParams: UnaryRepeatParams,
    ) -> None:
        if not isinstance(sharedTmpBuffer, LocalTensor):  # it is unused, so it may point nowhere
            pointer_in(sharedTmpBuffer, (UB,), row.call)
        masked(dst, src, mask, repeatTime, repeatParams)

    return row.declare(1, [by_hand(masked), by_hand(masked_with_buffer)])


Add = Row("Add", "add", NUMBERS, "src0 + src1").binary()
Sub = Row("Sub", "sub", NUMBERS, "src0 - src1").binary()
Mul = Row("Mul", "mul", NUMBERS, "src0 * src1").binary()
Div = Row("Div", "div", FLOATS, "src0 / src1").binary()
Max = Row("Max", "max", NUMBERS, "max(src0, src1)").binary()
Min = Row("Min", "min", NUMBERS, "min(src0, src1)").binary()
AddRelu = Row("AddRelu", "add_relu", (*FLOATS, int16), "max(src0 + src1, 0)").binary()
SubRelu = Row("SubRelu", "sub_relu", (*FLOATS, int16), "max(src0 - src1, 0)").binary()

Adds = Row("Adds", "add", NUMBERS, "src + scalarValue").with_scalar()
Muls = Row("Muls", "mul", NUMBERS, "src * scalarValue").with_scalar()
Maxs = Row("Maxs", "max", NUMBERS, "max(src, scalarValue)").with_scalar()
Mins = Row("Mins", "min", NUMBERS, "min(src, scalarValue)").with_scalar()
LeakyRelu = Row("LeakyRelu", "leaky_relu", FLOATS, "src, times scalarValue below 0").with_scalar()

Abs = Row("Abs", "abs", FLOATS, "|src|").unary()
Exp = Row("Exp", "exp", FLOATS, "e to the power of src").unary()
Ln = Row("Ln", "ln", FLOATS, "the natural logarithm of src").unary()
Sqrt = Row("Sqrt", "sqrt", FLOATS, "the square root of src").unary()
Rsqrt = Row("Rsqrt", "rsqrt", FLOATS, "1 / sqrt(src), which a chip only approximates").unary()
Reciprocal = Row(
    "Reciprocal", "reciprocal", FLOATS, "1 / src, which a chip only approximates"
).unary()
Relu = Row("Relu", "relu", (*FLOATS, int32), "max(src, 0)").unary()
Gelu = _gelu(Row("Gelu", "gelu", FLOATS, "the tanh form of GELU(src), as only Python spells it"))

Axpy = Row("Axpy", "add_product", _WIDENING, "src * scalarValue + dst", True).with_scalar()
MulAddDst = Row("MulAddDst", "add_product", _WIDENING, "src0 * src1 + dst", True).binary()
FusedMulAdd = Row("FusedMulAdd", "scale_add", FLOATS, "src0 * dst + src1", True).binary()
MulAddRelu, FusedMulAddRelu = (
    Row(call, "scale_add_relu", FLOATS, "max(src0 * dst + src1, 0)", True).binary()
    for call in ("MulAddRelu", "FusedMulAddRelu")
)

And = _Bitwise("And", "and", _WORDS, "src0 & src1").binary()
Or = _Bitwise("Or", "or", _WORDS, "src0 | src1").binary()
Not = Row("Not", "not", _WORDS, "~src").unary()
ShiftLeft = _Shift("ShiftLeft", "shl", _INTEGERS, "src << scalarValue, with src's sign").left()
ShiftRight = _Shift(
    "ShiftRight", "lshr", _INTEGERS, "src >> scalarValue, which roundEn rounds if it is signed"
).right()
