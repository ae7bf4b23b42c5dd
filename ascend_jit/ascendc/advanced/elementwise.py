"""Activations and other functions of each element: a row for each, and each kind of row's forms."""

import functools
from dataclasses import dataclass, replace
from typing import Any

from ascend_jit.ascendc.advanced.issuing import (
    ON_PIPE_V,
    Pieces,
    Room,
    as_count,
    both_forms,
    is_skipped,
    issue,
    pointers_of,
    spoil,
)
from ascend_jit.ascendc.advanced.plans import Plan, scalar
from ascend_jit.ascendc.tensor import LocalBytes, LocalTensor, bits_of
from ascend_jit.ascendc.vector.operands import FLOATS, names_of
from ascend_jit.ascendc.vector.scratch import overlap
from ascend_jit.base.calls import Element, Form, UInt8, UInt32, overloaded
from ascend_jit.base.dtypes import DType, bfloat16, float32
from ascend_jit.base.enums import RoundMode
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, as_bounded
from ascend_jit.host.tmp_sizes import Need, need_of
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.memory import Pointer
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import FIRST, SECOND, TARGET, Operation

_EXTENT = f"""\
{ON_PIPE_V} It covers `calCount` or `dataSize` elements, or else the whole source. Each step of
the vendor's formula rounds, in {{}}."""


@dataclass(frozen=True, eq=False)
class _Row:
    """A call whose tensors have one type. Each method declares it with one family of forms."""

    call: str
    function: str  # in the engine
    formula: str
    # The values that a chip keeps in the buffer at once, for 16 bits and for float32.
    live: tuple[int, int] | None = (0, 0)  # None if they do not split it evenly
    widens: bool = False  # whether it works in float32
    family: str = ""  # whose host function sizes its buffer, if not its own
    types: tuple[DType, ...] = FLOATS
    rounding: RoundMode = RoundMode.CAST_NONE  # back from float32
    unit: int = 32  # each value's piece of the buffer has a multiple of so many; 0 for a block
    is_packed: bool = False  # whether those pieces shrink to the count
    in_place: bool = False  # whether the vendor allows it
    late_sources: int = 0  # how many a chip still reads once it has used dst for want of a buffer
    clears_source: tuple[DType, ...] = ()  # the types in which a chip's result in place is 0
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
            row = _switched(self, bool(highPrecision), bool(highPerformance))
            row.run((dstLocal, srcLocal), sharedTmpBuffer, dataSize)

        return self.declare(both_forms(form), "the tensors' type, or with `highPrecision` float32")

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

    def declare(self, forms: list[Form], work: str = "") -> Form:
        extent = _EXTENT.format(work or ("float32" if self.widens else "the tensors' type"))
        text = f"dst = {self.formula}, in {names_of(self.types)}.\n\n{extent}"
        return overloaded(self.call, text, forms)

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
        dtype = target.dtype
        value = bits_of(scalars[0], float32 if self.widens else dtype, call) if scalars else 0
        count = tensors[1].GetSize() if count is None else as_count(count, "count", call)
        if not count:
            return
        need, size = need_of(self.family or call, dtype.size, reuses_source), count * dtype.size
        for source in sources[: 0 if need.per_element else self.late_sources]:
            if overlap(target, size, source, size):
                raise KernelError("bad-address", _in_place_message(call, source))
        is_in_place = overlap(target, size, sources[0], size)
        if is_in_place and dtype in self.clears_source:
            current_core().launch.forbid("in-place", _in_place_message(call, sources[0]))
        reuses_source = reuses_source and dtype is float32
        room = _room(self, need, dtype, count, reuses_source)
        operation = _operation(self, dtype, count, len(sources) == 2, bool(scalars))
        issue(operation, pointers, buffer, room, value, self.in_place)
        if reuses_source and not is_in_place:
            spoil(call, sources[0], size)


def _in_place_message(call: str, source: Pointer) -> str:
    return (
        f"{call} writes over its source in `{source.buffer.name}`. A chip keeps intermediate "
        "values in dst, and so gets this wrong. Give dst its own buffer."
    )


@functools.cache
def _switched(row: _Row, is_precise: bool, is_fast: bool) -> _Row:
    """A Gelu that widens a half first, or multiplies by a reciprocal where it would divide."""
    halves, floats = row.live or (0, 0)
    function = f"fast_{row.function}" if is_fast else row.function
    return replace(row, function=function, live=(halves + is_precise, floats), widens=is_precise)


@functools.lru_cache(DECODED)
def _room(row: _Row, need: Need, dtype: DType, count: int, reuses_source: bool) -> Room:
    if not need.per_element:
        return Room()
    # The least holds a repeat of each intermediate value, and a chip can do with a block.
    room = Room(need.least, 0 if row.is_lenient else max(need.least // 8, BLOCK_BYTES))
    if row.live is None:
        return room
    if not (live := row.live[dtype is float32] - reuses_source):
        return room._replace(is_written=False)
    size = (float32 if row.widens else dtype).size
    return room._replace(pieces=Pieces(live, size, row.unit or dtype.c0, count, row.is_packed))


@functools.lru_cache(DECODED)
def _operation(row: _Row, dtype: DType, count: int, is_gated: bool, has_scalar: bool) -> Operation:
    plan, work = Plan(row.call), float32 if row.widens else dtype
    target, first = plan.target(TARGET, dtype, 1, count), plan.source(FIRST, dtype, 1, count)
    argument = scalar(work) if has_scalar else None
    if work is dtype and not is_gated:
        plan.apply(row.function, first, argument, target)
        return plan.operation()
    values = plan.copy(plan.source(SECOND, dtype, 1, count) if is_gated else first, work)
    plan.apply(row.function, values, argument, values)
    if is_gated:
        plan.apply("mul", plan.as_type(first, work), values, values)
    plan.store(target, values, row.rounding)
    return plan.operation()


_gelu_row = functools.partial(_Row, family="Gelu", in_place=True)
_wide_row = functools.partial(_Row, widens=True)
_packed_row = functools.partial(_wide_row, unit=0, late_sources=2, is_packed=True)
_clamp_row = functools.partial(_Row, family="Clamp", is_lenient=True)
_PARABOLA = "GELU(src), with a clipped parabola for the error function"
_SERIES = (
    "e to the power of src, whose fraction goes by its series up to taylorExpandLevel, unless 0"
)

Gelu = _gelu_row("Gelu", "gelu", "the tanh form of GELU(src)", (2, 2), is_lenient=True).gelu()
FasterGelu = _gelu_row("FasterGelu", "sigmoid_gelu", "src * sigmoid(1.702 * src)", (1, 1)).gelu()
FasterGeluV2 = _gelu_row("FasterGeluV2", "clipped_gelu", _PARABOLA, (3, 3)).gelu()
Sigmoid = _Row("Sigmoid", "sigmoid", "1 / (1 + exp(-src))", (1, 1), unit=1).of_tensor()
Silu = _Row("Silu", "silu", "src * sigmoid(src)", late_sources=1).silu()
Swish = _Row("Swish", "swish", "src * sigmoid(scalarValue * src)", late_sources=1).swish()
SwiGLU = _packed_row("SwiGLU", "swish", "src0 * Swish(src1)", (3, 0)).gated_with_scalar()
GeGLU = _packed_row("GeGLU", "gelu_gate", "src0 * Gelu(src1)", (2, 0)).gated()
ReGlu = _wide_row(
    "ReGlu", "relu", "src0 * max(src1, 0)", (3, 0), types=(*FLOATS, bfloat16), late_sources=1
).gated()
Tanh = _wide_row("Tanh", "tanh", "tanh(src)", (2, 1)).of_tensor()
Erf = _wide_row(
    "Erf", "erf", "the error function of src", (4, 3), rounding=RoundMode.CAST_ROUND
).of_tensor()
Exp = _wide_row("Exp", "taylor_exp", _SERIES, (4, 3), unit=0).series(
    exact=_Row("Exp", "exp", "", family="Log")
)
Log = _Row("Log", "ln", "the natural logarithm of src").of_tensor(takes_buffer=False)
Log2 = _wide_row("Log2", "log2", "the logarithm of src to base 2", (1, 0)).of_tensor()
Log10 = _Row("Log10", "log10", "the logarithm of src to base 10").of_tensor(takes_buffer=False)
ClampMax = _clamp_row("ClampMax", "min", "min(src, scalar)").clamp()
ClampMin = _clamp_row("ClampMin", "max", "max(src, scalar)").clamp()
Floor = _wide_row("Floor", "floor", "src rounded down", (1, 0)).of_tensor()
Trunc = _wide_row("Trunc", "trunc", "src rounded towards 0", (1, 0), in_place=True).of_tensor()
Frac = _wide_row("Frac", "frac", "src - Trunc(src)", (2, 0), clears_source=(float32,)).of_tensor()
Sign = _Row(
    "Sign", "sign", "1 above 0, -1 below 0, and otherwise 0", None, clears_source=FLOATS
).of_tensor()
