"""Reductions of each repeat, of each block and of each pair, under their new and old names."""

import functools
from collections.abc import Sequence
from typing import Any

from ascend_jit.ascendc.tensor import LocalTensor, LocalU
from ascend_jit.ascendc.vector.operands import (
    FLOATS,
    MAX_STRIDE,
    field,
    pointers_of,
    vector_core,
)
from ascend_jit.ascendc.vector.overlap import Trails, check_order
from ascend_jit.ascendc.vector.params import ReduceOrder, ReduceType
from ascend_jit.ascendc.vector.registers import RESULT_BYTES, is_counting, lanes_of, result_register
from ascend_jit.ascendc.vector.walks import Lanes, Trail, Walk, groups_of, operation, span
from ascend_jit.base.calls import Form, Int32, UInt64, overloaded
from ascend_jit.base.dtypes import DType, uint8
from ascend_jit.base.enums import HOST, as_enum
from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import BLOCK_BYTES, REPEAT_BYTES, as_ints
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import require_aligned
from ascend_jit.engine.vector_records import Reduction, flattened
from ascend_jit.machine.jitted.records import READ, WRITE
from ascend_jit.machine.memory import NOWHERE
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import FIRST, QUANT, TARGET, Code, Operation, Pass, Span

SignedMask = Int32 | Sequence[UInt64]
SUM, MAX, MIN = ReduceType
FOLDS = {SUM: ("add", 0), MAX: ("max", 1), MIN: ("min", -1)}  # the engine's name, and the sign
EXTREME, EXTREME_KIND = "the register of extremes", "the type of the extreme"
RESULT_SPAN = Span(QUANT, WRITE, HOST, uint8, Region.contiguous(0, RESULT_BYTES))
_PAIR, _BLOCK, _REPEAT = range(3)
_STRIDES = "dstRepStride", "srcBlkStride", "srcRepStride"
_TEXTS = {
    _REPEAT: "each repeat's lanes. A maximum or minimum comes with the first lane that has it, as "
    "an integer's bits, unless `order` says otherwise. dst starts on a multiple of one result",
    _BLOCK: "each block's lanes. dst starts on a multiple of a repeat's eight results",
    _PAIR: "each two neighbouring lanes. dst starts on a multiple of 32 bytes",
}


def _kind_first(form: Form) -> Form:
    """In C++, the kind of reduction comes before the element types."""
    vars(form)["leading_templates"] = ["reduceType"]
    return form


def _reduce(
    call: str,
    scope: int,
    kind: Any,
    tensors: tuple[Any, Any],
    mask: Any,
    repeatTime: Any,
    strides: tuple[Any, ...],
    is_set_mask: bool,
    order: Any = ReduceOrder.ORDER_ONLY_VALUE,
) -> None:
    target, source = pointers_of(call, FLOATS, *tensors, unit=1)
    require_aligned(source, call)
    dtype, kind = source.dtype, as_enum(ReduceType, kind, "reduceType")
    order = ReduceOrder.ORDER_ONLY_VALUE if kind is SUM else as_enum(ReduceOrder, order, "order")
    if not (core := vector_core(call)):
        return
    if lanes := lanes_of(core, call, mask, repeatTime, REPEAT_BYTES // dtype.size, is_set_mask):
        strides = as_ints(strides, _STRIDES)
        reduction, trails, unit = _decoded(call, scope, kind, order, dtype, lanes, strides)
        require_aligned(target, call, unit)
        register = NOWHERE
        if scope == _REPEAT and kind is not SUM:
            register = result_register(core, EXTREME)
            is_kept = strides[1:] == (1, 8) and not is_counting(core)
            core.registers[EXTREME_KIND] = (dtype, True) if is_kept else None
        core.issue(reduction, target, source, quant=register)
        check_order(core, reduction, trails, target, source)


@functools.lru_cache(DECODED)
def _decoded(
    call: str,
    scope: int,
    kind: ReduceType,
    order: ReduceOrder,
    dtype: DType,
    lanes: Lanes,
    strides: tuple[int, ...],
) -> tuple[Operation, Trails, int]:
    """The operation, its trails, and the bytes to which its target is aligned."""
    if scope == _PAIR and kind is not SUM:
        raise InputError("bad-argument", f"{call} has only ReduceType.SUM, not {kind.name}.")
    for name, stride in zip(_STRIDES, strides, strict=True):
        field(call, name, stride, MAX_STRIDE)
    size, (name, sign) = dtype.size, FOLDS[kind]
    group = (2, BLOCK_BYTES // size, REPEAT_BYTES // size)[scope]
    value_at, index_at, index_size, width = {
        ReduceOrder.ORDER_VALUE_INDEX: (0, size, size, 2 * size),
        ReduceOrder.ORDER_INDEX_VALUE: (size, 0, size, 2 * size),
        ReduceOrder.ORDER_ONLY_VALUE: (0, -1, 0, size),
        ReduceOrder.ORDER_ONLY_INDEX: (-1, 0, 4, 4),
    }[order]
    unit = REPEAT_BYTES // size // group * width
    step, source = strides[0] * unit, Walk.of(size, *strides[1:])
    whole, last = (groups_of(bits, group, width) for bits in (lanes.bits, lanes.last))
    trails = Trail(whole, lanes.repeats, step, last), source.trail(lanes)
    spans = [
        span(FIRST, READ, dtype, trails[FIRST]),
        *[RESULT_SPAN] * bool(sign and scope == _REPEAT),
        span(TARGET, WRITE, dtype, trails[TARGET]),
    ]

    def code() -> Code:
        from ascend_jit.engine.repeat_functions import fold_function
        from ascend_jit.engine.repeatwise import run_reduction

        fold, result = fold_function(name, dtype, group), (value_at, index_at, index_size)
        record = Reduction(fold, size, group, sign, step, *result, source.strides)
        return run_reduction(), flattened(lanes.record(), record)

    function = {2: "ReducePairElem", BLOCK_BYTES // size: "ReduceDataBlock"}.get(
        group, "ReduceRepeat"
    )
    passes = [Pass(function, size, lanes.repeats)]
    return operation(call, spans, code, passes=passes), trails, min(unit, BLOCK_BYTES)


def _declare(call: str, scope: int, form: Form, what: str = "sum, maximum or minimum") -> Form:
    text = f"""The {what} of {_TEXTS[scope]}.

It runs on PIPE_V, in float16 or float32. A sum is a tree of pairs, rounded at each level.
`dstRepStride` counts a repeat's results, and the source's strides count blocks. A result with no
lane in the mask is not written."""
    return overloaded(call, text, [form])


def _of_any_kind(call: str, scope: int, what: str = "sum, maximum or minimum") -> Form:
    @_kind_first
    def form(
        dst: LocalTensor,
        src: LocalU,
        mask: SignedMask,
        repeatTime: Int32,
        dstRepStride: Int32,
        srcBlkStride: Int32,
        srcRepStride: Int32,
        *,
        reduceType: ReduceType,
        isSetMask: bool = True,
    ) -> None:
        strides = dstRepStride, srcBlkStride, srcRepStride
        _reduce(call, scope, reduceType, (dst, src), mask, repeatTime, strides, isSetMask)

    return _declare(call, scope, form, what)


@_kind_first
def _each_repeat(
    dst: LocalTensor,
    src: LocalU,
    mask: SignedMask,
    repeatTime: Int32,
    dstRepStride: Int32,
    srcBlkStride: Int32,
    srcRepStride: Int32,
    order: ReduceOrder = ReduceOrder.ORDER_VALUE_INDEX,
    *,
    reduceType: ReduceType,
    isSetMask: bool = True,
) -> None:
    strides, call = (dstRepStride, srcBlkStride, srcRepStride), "ReduceRepeat"
    _reduce(call, _REPEAT, reduceType, (dst, src), mask, repeatTime, strides, isSetMask, order)


def _repeats_first(call: str, scope: int, kind: ReduceType, what: str) -> Form:
    def form(
        dst: LocalTensor,
        src: LocalTensor,
        repeatTime: Int32,
        mask: SignedMask,
        dstRepStride: Int32,
        srcBlkStride: Int32,
        srcRepStride: Int32,
        *,
        isSetMask: bool = True,
    ) -> None:
        strides = dstRepStride, srcBlkStride, srcRepStride
        _reduce(call, scope, kind, (dst, src), mask, repeatTime, strides, isSetMask)

    return _declare(call, scope, form, what)


def _whole_extreme(call: str, kind: ReduceType, what: str) -> Form:
    def form(
        dst: LocalTensor,
        src: LocalTensor,
        mask: SignedMask,
        repeatTime: Int32,
        dstRepStride: Int32,
        srcBlkStride: Int32,
        srcRepStride: Int32,
        order: ReduceOrder = ReduceOrder.ORDER_VALUE_INDEX,
        *,
        isSetMask: bool = True,
    ) -> None:
        strides = dstRepStride, srcBlkStride, srcRepStride
        _reduce(call, _REPEAT, kind, (dst, src), mask, repeatTime, strides, isSetMask, order)

    return _declare(call, _REPEAT, form, what)


def _whole_sum(
    dst: LocalTensor,
    src: LocalTensor,
    mask: SignedMask,
    repeatTime: Int32,
    dstRepStride: Int32,
    srcBlkStride: Int32,
    srcRepStride: Int32,
    *,
    isSetMask: bool = True,
) -> None:
    strides = dstRepStride, srcBlkStride, srcRepStride
    _reduce("WholeReduceSum", _REPEAT, SUM, (dst, src), mask, repeatTime, strides, isSetMask)


def _repeat_sum(
    dst: LocalTensor,
    src: LocalTensor,
    repeatTime: Int32,
    mask: Int32,
    dstBlkStride: Int32,
    srcBlkStride: Int32,
    dstRepStride: Int32,
    srcRepStride: Int32,
    *,
    isSetMask: bool = True,
) -> None:
    strides = dstRepStride, srcBlkStride, srcRepStride  # the chip ignores dstBlkStride
    _reduce("RepeatReduceSum", _REPEAT, SUM, (dst, src), mask, repeatTime, strides, isSetMask)


ReduceRepeat = _declare("ReduceRepeat", _REPEAT, _each_repeat)
ReduceDataBlock = _of_any_kind("ReduceDataBlock", _BLOCK)
ReducePairElem = _of_any_kind("ReducePairElem", _PAIR, "sum")
WholeReduceSum = _declare("WholeReduceSum", _REPEAT, _whole_sum, "sum")
WholeReduceMax = _whole_extreme("WholeReduceMax", MAX, "maximum")
WholeReduceMin = _whole_extreme("WholeReduceMin", MIN, "minimum")
RepeatReduceSum = _declare("RepeatReduceSum", _REPEAT, _repeat_sum, "sum")
BlockReduceSum = _repeats_first("BlockReduceSum", _BLOCK, SUM, "sum")
BlockReduceMax = _repeats_first("BlockReduceMax", _BLOCK, MAX, "maximum")
BlockReduceMin = _repeats_first("BlockReduceMin", _BLOCK, MIN, "minimum")
PairReduceSum = _repeats_first("PairReduceSum", _PAIR, SUM, "sum")
