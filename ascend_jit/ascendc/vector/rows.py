"""The families of forms that the element-wise calls have. A row of a table picks one."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from ascend_jit.ascendc.tensor import LocalTensor, LocalU, bits_of, pointer_in
from ascend_jit.ascendc.vector.lanes import Function, Strides, apply
from ascend_jit.ascendc.vector.operands import fields_of, names_of, pointers_of
from ascend_jit.ascendc.vector.params import BinaryRepeatParams, UnaryRepeatParams
from ascend_jit.ascendc.vector.registers import Mask
from ascend_jit.base.calls import Element, Form, Int32, UInt8, overloaded
from ascend_jit.base.dtypes import DType
from ascend_jit.base.enums import UB
from ascend_jit.base.errors import KernelError
from ascend_jit.machine.memory import Pointer

EXTENT = """\
It runs on PIPE_V, over tensors in UB that start on multiples of 32 bytes. It ends in `count`
elements, or in `mask, repeatTime, repeatParams`: 0 to 255 repeats of 256 bytes each, of whose
lanes the mask picks the first so many or, as a list of words, one for each set bit. With
`isSetMask=False`, the mask register picks them."""
NO_SCALAR = object()
Pairs = Mapping[DType, Sequence[DType]]  # the types of dst that each type of source allows
_OF_SOURCES = {**dict.fromkeys(["src", "src0", "src1"], LocalU), "scalarValue": Annotated[Any, "U"]}


def unary_strides(params: Any, call: str) -> Strides:
    return fields_of(params, UnaryRepeatParams, call)[:4]


def converting(call: str, pairs: Pairs, dst: Any, *sources: Any) -> list[Pointer]:
    """The operands of a call whose dst may have another type than its sources."""
    target = pointer_in(dst, (UB,), call)
    pointers = pointers_of(call, [*pairs], *sources, unit=1)
    source = pointers[0].dtype
    if target.dtype not in pairs[source]:
        raise KernelError(
            "bad-dtype",
            f"{call} takes {source} to {names_of(pairs[source])}, not to {target.dtype}. Go in two "
            "steps.",
        )
    return [target, *pointers]


def describe(pairs: Pairs) -> str:
    return "; ".join(f"{source} to {names_of(targets)}" for source, targets in pairs.items())


class Row:
    """An element-wise call. Each public method declares it with one family of forms."""

    def __init__(
        self,
        call: str,
        function: str,
        types: tuple[DType, ...] | Pairs,
        formula: str,
        reads_target: bool = False,
    ) -> None:
        self.call, self._types, self._formula = call, types, formula
        self.function = Function(call, function, 0, reads_target=reads_target)

    def unary(self) -> Form:
        def counted(dst: LocalTensor, src: LocalTensor, count: Int32) -> None:
            self.issue((dst, src), (count,))

        def masked(
            dst: LocalTensor,
            src: LocalTensor,
            mask: Mask,
            repeatTime: UInt8,
            repeatParams: UnaryRepeatParams,
            *,
            isSetMask: bool = True,
        ) -> None:
            extent = mask, repeatTime, unary_strides(repeatParams, self.call)
            self.issue((dst, src), extent, NO_SCALAR, isSetMask)

        return self.declare(1, [counted, masked])

    def binary(self) -> Form:
        def counted(dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, count: Int32) -> None:
            self.issue((dst, src0, src1), (count,))

        def masked(
            dst: LocalTensor,
            src0: LocalTensor,
            src1: LocalTensor,
            mask: Mask,
            repeatTime: UInt8,
            repeatParams: BinaryRepeatParams,
            *,
            isSetMask: bool = True,
        ) -> None:
            extent = mask, repeatTime, fields_of(repeatParams, BinaryRepeatParams, self.call)
            self.issue((dst, src0, src1), extent, NO_SCALAR, isSetMask)

        return self.declare(2, [counted, masked])

    def with_scalar(self) -> Form:
        return self.declare(1, self.scalar_forms())

    def scalar_forms(self) -> list[Form]:
        def counted(
            dst: LocalTensor,
            src: LocalTensor,
            scalarValue: Element,
            count: Int32,
            *,
            isSetMask: bool = True,
        ) -> None:
            self.issue((dst, src), (count,), scalarValue, isSetMask)

        def masked(
            dst: LocalTensor,
            src: LocalTensor,
            scalarValue: Element,
            mask: Mask,
            repeatTime: UInt8,
            repeatParams: UnaryRepeatParams,
            *,
            isSetMask: bool = True,
        ) -> None:
            extent = mask, repeatTime, unary_strides(repeatParams, self.call)
            self.issue((dst, src), extent, scalarValue, isSetMask)

        return [counted, masked]

    def declare(self, sources: int, forms: list[Form]) -> Form:
        self.function = self.function._replace(sources=sources)
        if isinstance(self._types, tuple):
            types = f"in {names_of(self._types)}"
        else:
            types = f"from {describe(self._types)}"
            for annotations in (form.__annotations__ for form in forms):
                annotations |= {
                    name: _OF_SOURCES[name] for name in _OF_SOURCES.keys() & annotations
                }
        return overloaded(self.call, f"dst = {self._formula}, {types}.\n\n{EXTENT}", forms)

    def issue(
        self,
        tensors: tuple[Any, ...],
        extent: tuple[Any, ...],
        scalar: Any = NO_SCALAR,
        is_set_mask: bool = True,
    ) -> None:
        pointers = self.operands(tensors)
        value = 0 if scalar is NO_SCALAR else bits_of(scalar, pointers[-1].dtype, self.call)
        apply(self.function, pointers, extent, value, is_set_mask)

    def operands(self, tensors: tuple[Any, ...]) -> list[Pointer]:
        if isinstance(self._types, tuple):
            return pointers_of(self.call, self._types, *tensors, unit=1)
        return converting(self.call, self._types, *tensors)
