"""Activations and other functions of each element: a row for each, and each kind of row's forms."""

import functools
from dataclasses import dataclass
from typing import Any

from ascend_jit.ascendc.advanced.issuing import (
    ON_PIPE_V,
    Room,
    as_count,
    both_forms,
    is_skipped,
    issue,
    overlap,
    pointers_of,
    spoil,
)
from ascend_jit.ascendc.advanced.plans import Plan, scalar
from ascend_jit.ascendc.tensor import LocalBytes, LocalTensor, bits_of
from ascend_jit.ascendc.vector.operands import FLOATS, names_of
from ascend_jit.base.calls import Element, Form, UInt8, UInt32, overloaded
from ascend_jit.base.dtypes import DType, bfloat16, float32
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, as_bounded
from ascend_jit.host.tmp_sizes import need_of
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import FIRST, SECOND, TARGET, Operation

_EXTENT = f"""\
{ON_PIPE_V} It covers `calCount` or `dataSize` elements, or else the whole source. Results are
rounded from a wider type, whatever the flags for precision."""


@dataclass(frozen=True, eq=False)
class _Row:
    """A call whose tensors have one type. Each method declares it with one family of forms."""

    call: str
    function: str  # in the engine
    formula: str
    family: str = ""  # whose host function sizes its buffer, if not its own
    types: tuple[DType, ...] = FLOATS
    in_place: bool = False  # whether the vendor allows it
    late_sources: int = 0  # how many a chip still reads once it has used dst for want of a buffer
    is_lenient: bool = False  # whether a fault of the buffer only warns

    def of_tensor(self, takes_buffer: bool = True) -> Form:
        def form(
            dstTensor: LocalTensor,
            srcTensor: LocalTensor,
            sharedTmpBuffer: LocalBytes,
            calCount: UInt32 | None = None,
            *,
            isReuseSource: bool = False,
        ) -> None:
            self.run((dstTensor, srcTensor), sharedTmpBuffer, calCount)

        return self.declare(both_forms(form)[not takes_buffer :])

    def gelu(self) -> Form:
        def form(
            dstLocal: LocalTensor,
            srcLocal: LocalTensor,
            sharedTmpBuffer: LocalBytes,
            dataSize: UInt32,
            *,
            highPrecision: bool = False,
            highPerformance: bool = False,
        ) -> None:
            self.run((dstLocal, srcLocal), sharedTmpBuffer, dataSize)

        return self.declare(both_forms(form))

    def silu(self) -> Form:
        def form(
            dstLocal: LocalTensor,
            srcLocal: LocalTensor,
            dataSize: UInt32,
            *,
            isReuseSource: bool = False,
        ) -> None:
            self.run((dstLocal, srcLocal), None, dataSize)

        return self.declare([form])

    def swish(self) -> Form:
        def form(
            dstLocal: LocalTensor,
            srcLocal: LocalTensor,
            dataSize: UInt32,
            scalarValue: Element,
            *,
            isReuseSource: bool = False,
        ) -> None:
            self.run((dstLocal, srcLocal), None, dataSize, [scalarValue])

        return self.declare([form])

    def clamp(self) -> Form:
        def form(
            dstTensor: LocalTensor,
            srcTensor: LocalTensor,
            sharedTmpBuffer: LocalBytes,
            scalar: Element,
            calCount: UInt32,
            *,
            isReuseSource: bool = False,
        ) -> None:
            self.run((dstTensor, srcTensor), sharedTmpBuffer, calCount, [scalar])

        return self.declare(both_forms(form))

    def series(self, exact: "_Row") -> Form:
        def form(
            dstLocal: LocalTensor,
            srcLocal: LocalTensor,
            sharedTmpBuffer: LocalBytes,
            calCount: UInt32,
            *,
            taylorExpandLevel: UInt8,
            isReuseSource: bool = False,
        ) -> None:
            if level := as_bounded(taylorExpandLevel, "taylorExpandLevel", 0, 255):
                self.run((dstLocal, srcLocal), sharedTmpBuffer, calCount, [level], isReuseSource)
            else:
                exact.run((dstLocal, srcLocal), sharedTmpBuffer, calCount)

        return self.declare(both_forms(form))

    def gated(self) -> Form:
        def form(
            dstTensor: LocalTensor,
            srcTensor0: LocalTensor,
            srcTensor1: LocalTensor,
            sharedTmpBuffer: LocalBytes,
            calCount: UInt32 | None = None,
            *,
            isReuseSource: bool = False,
        ) -> None:
            self.run((dstTensor, srcTensor0, srcTensor1), sharedTmpBuffer, calCount)

        return self.declare(both_forms(form))

    def gated_with_scalar(self) -> Form:
        def form(
            dstTensor: LocalTensor,
            srcTensor0: LocalTensor,
            srcTensor1: LocalTensor,
            scalarValue: float,
            sharedTmpBuffer: LocalBytes,
            calCount: UInt32 | None = None,
            *,
            isReuseSource: bool = False,
        ) -> None:
            self.run((dstTensor, srcTensor0, srcTensor1), sharedTmpBuffer, calCount, [scalarValue])

        return self.declare(both_forms(form))

    def declare(self, forms: list[Form]) -> Form:
        types = names_of(self.types)
        return overloaded(self.call, f"dst = {self.formula}, in {types}.\n\n{_EXTENT}", forms)

    def run(
        self,
        tensors: tuple[LocalTensor, ...],
        buffer: LocalTensor | None,
        count: int | None,
        scalars: list[Any] | None = None,
        reuses_source: bool = False,
    ) -> None:
        if is_skipped(call := self.call):
            return
        named = dict(zip(("dst", "src", "src1"), tensors, strict=False))
        target, *sources = pointers = pointers_of(call, self.types, **named)
        dtype, is_gated = target.dtype, len(sources) == 2
        value = bits_of(scalars[0], float32 if is_gated else dtype, call) if scalars else 0
        count = tensors[1].GetSize() if count is None else as_count(count, "count", call)
        if not count:
            return
        need, size = need_of(self.family or call, dtype.size, reuses_source), count * dtype.size
        for source in sources[: 0 if need.per_element else self.late_sources]:
            if overlap(target, size, source, size):
                raise KernelError(
                    "bad-address",
                    f"{call} writes over its source in `{source.buffer.name}`. A chip keeps "
                    "intermediate values in dst, and so gets this wrong. Give dst its own buffer.",
                )
        # The least holds a repeat of each intermediate value, and a chip can do with a block.
        vital = 0 if self.is_lenient else max(need.least // 8, BLOCK_BYTES)
        room = Room(need.least, vital) if need.per_element else Room()
        operation = _operation(self, dtype, count, is_gated, bool(scalars))
        issue(operation, pointers, buffer, room, value, self.in_place)
        if reuses_source and dtype is float32 and not overlap(target, size, sources[0], size):
            spoil(call, sources[0], size)


@functools.lru_cache(DECODED)
def _operation(row: _Row, dtype: DType, count: int, is_gated: bool, has_scalar: bool) -> Operation:
    plan = Plan(row.call)
    target, first = plan.target(TARGET, dtype, 1, count), plan.source(FIRST, dtype, 1, count)
    if not is_gated:
        plan.apply(row.function, first, scalar(dtype) if has_scalar else None, target)
        return plan.operation()
    gate = plan.copy(plan.source(SECOND, dtype, 1, count), float32)
    plan.apply(row.function, gate, scalar(float32) if has_scalar else None, gate)
    plan.store(target, plan.apply("mul", plan.as_type(first, float32), gate, gate))
    return plan.operation()


_gelu_row = functools.partial(_Row, family="Gelu", in_place=True)
_PARABOLA = "GELU(src), with a clipped parabola for the error function"
_SERIES = (
    "e to the power of src, whose fraction goes by its series up to taylorExpandLevel, unless 0"
)

Gelu = _gelu_row("Gelu", "gelu", "the tanh form of GELU(src)", is_lenient=True).gelu()
FasterGelu = _gelu_row("FasterGelu", "sigmoid_gelu", "src * sigmoid(1.702 * src)").gelu()
FasterGeluV2 = _gelu_row("FasterGeluV2", "clipped_gelu", _PARABOLA).gelu()
Sigmoid = _Row("Sigmoid", "sigmoid", "1 / (1 + exp(-src))").of_tensor()
Silu = _Row("Silu", "silu", "src * sigmoid(src)", late_sources=1).silu()
Swish = _Row("Swish", "swish", "src * sigmoid(scalarValue * src)", late_sources=1).swish()
SwiGLU = _Row("SwiGLU", "swish", "src0 * Swish(src1)", late_sources=2).gated_with_scalar()
GeGLU = _Row("GeGLU", "gelu", "src0 * Gelu(src1)", late_sources=2).gated()
ReGlu = _Row(
    "ReGlu", "relu", "src0 * max(src1, 0)", "", (*FLOATS, bfloat16), late_sources=1
).gated()
Tanh = _Row("Tanh", "tanh", "tanh(src)").of_tensor()
Erf = _Row("Erf", "erf", "the error function of src").of_tensor()
Exp = _Row("Exp", "taylor_exp", _SERIES).series(exact=_Row("Exp", "exp", "", family="Log"))
Log = _Row("Log", "ln", "the natural logarithm of src").of_tensor(takes_buffer=False)
Log2 = _Row("Log2", "log2", "the logarithm of src to base 2").of_tensor()
Log10 = _Row("Log10", "log10", "the logarithm of src to base 10").of_tensor(takes_buffer=False)
ClampMax = _Row("ClampMax", "min", "min(src, scalar)", "Clamp").clamp()
ClampMin = _Row("ClampMin", "max", "max(src, scalar)", "Clamp").clamp()
Floor = _Row("Floor", "floor", "src rounded down").of_tensor()
Trunc = _Row("Trunc", "trunc", "src rounded towards 0", in_place=True).of_tensor()
Frac = _Row("Frac", "frac", "src - Trunc(src)").of_tensor()
Sign = _Row("Sign", "sign", "1 above 0, -1 below 0, and otherwise 0").of_tensor()
