"""`AscendQuant`: from floats to int8, by way of float16."""

import functools
from dataclasses import dataclass
from typing import Annotated, Any

from ascend_jit.ascendc.advanced.issuing import (
    Room,
    as_count,
    bad_shape,
    both_forms,
    counts_in,
    is_skipped,
    issue,
    overloaded_by_buffer,
    pointers_of,
)
from ascend_jit.ascendc.advanced.plans import Plan, scalar
from ascend_jit.ascendc.tensor import LocalBytes, LocalTensor, bits_of
from ascend_jit.ascendc.vector.operands import FLOATS
from ascend_jit.base.calls import Element, UInt32, by_hand
from ascend_jit.base.dtypes import DType, float16, float32, int8
from ascend_jit.base.integers import BLOCK_BYTES
from ascend_jit.host.tmp_sizes import GetAscendQuantMaxMinTmpSize
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import BIAS, FIRST, SECOND, TARGET, Operation

_Result = Annotated[LocalTensor, "int8_t"]
_CALL = "AscendQuant"


@dataclass
class AscendQuantConfig:
    """Counts known at compile time. If all that a form needs are set, they replace its own."""

    calcCount: UInt32 = 0  # elements
    offsetCount: UInt32 = 0  # elements
    scaleCount: UInt32 = 0  # elements
    workLocalSize: UInt32 = 0  # bytes of the temporary buffer


ASCEND_QUANT_DEFAULT_CFG = AscendQuantConfig()


@by_hand
def _by_tensor(
    dstTensor: _Result, srcTensor: LocalTensor, sharedTmpBuffer: LocalBytes, scale: float,
    offset: float, calCount: UInt32 | None = None, *, isReuseSource: bool = False,
    config: AscendQuantConfig = ASCEND_QUANT_DEFAULT_CFG,
) -> None:  # fmt: skip
    _quantise(
        dstTensor, srcTensor, sharedTmpBuffer, [scale, offset], [None, None, calCount], config
    )


@by_hand
def _with_offset(
    dstTensor: _Result, srcTensor: LocalTensor, sharedTmpBuffer: LocalBytes,
    scaleTensor: LocalTensor, offset: Element, scaleCount: UInt32 | None = None,
    calCount: UInt32 | None = None, *, isReuseSource: bool = False,
    config: AscendQuantConfig = ASCEND_QUANT_DEFAULT_CFG,
) -> None:  # fmt: skip
    counts = [scaleCount, None, calCount]
    _quantise(dstTensor, srcTensor, sharedTmpBuffer, [scaleTensor, offset], counts, config)


@by_hand
def _with_offsets(
    dstTensor: _Result, srcTensor: LocalTensor, sharedTmpBuffer: LocalBytes,
    scaleTensor: LocalTensor, offsetTensor: LocalTensor, scaleCount: UInt32 | None = None,
    offsetCount: UInt32 | None = None, calCount: UInt32 | None = None, *,
    isReuseSource: bool = False, config: AscendQuantConfig = ASCEND_QUANT_DEFAULT_CFG,
) -> None:  # fmt: skip
    counts = [scaleCount, offsetCount, calCount]
    _quantise(dstTensor, srcTensor, sharedTmpBuffer, [scaleTensor, offsetTensor], counts, config)


def _quantise(
    dst: LocalTensor, src: LocalTensor, buffer: LocalTensor | None, terms: list[Any],
    counts: list[int | None], config: Any,
) -> None:  # fmt: skip
    """`terms` are the scale and the offset. `counts` are theirs, and the source's."""
    if is_skipped(_CALL):
        return
    named = zip(("scale", "offset"), terms, strict=True)
    tensors = {name: term for name, term in named if isinstance(term, LocalTensor)}
    pointers = pointers_of(_CALL, [int8], dst=dst) + pointers_of(_CALL, FLOATS, src=src, **tensors)
    total, offsets, scales, work = counts_in(AscendQuantConfig, config, _CALL)
    if total and work and (scales or not tensors):
        counts = [scales, offsets or scales, total]
    *widths, count = (
        tensor.GetSize() if given is None else as_count(given, "count", _CALL)
        for tensor, given in zip([*terms, src], counts, strict=True)
        if isinstance(tensor, LocalTensor)
    )
    if not count:
        return
    n = widths[0] if widths else count
    if widths and (not n or n % 32 or count % n or widths[-1] != n):
        rule = "Scales and offsets must be as many, a multiple of 32, and divide calCount."
        raise bad_shape(_CALL, f"{' and '.join(map(str, widths))} terms for {count} elements", rule)
    scalar_type = src.dtype if tensors else float32
    value = sum(
        bits_of(term, scalar_type, _CALL) << 32 * index
        for index, term in enumerate(terms)
        if not isinstance(term, LocalTensor)
    )
    operation = _operation(src.dtype, scalar_type, count // n, n, len(tensors))
    most, least = GetAscendQuantMaxMinTmpSize([count], src.dtype.size)
    room = Room(least, BLOCK_BYTES, most=most)
    issue(operation, pointers, buffer, room, value, is_in_place_allowed=True)


@functools.lru_cache(DECODED)
def _operation(dtype: DType, scalar_type: DType, m: int, n: int, tensors: int) -> Operation:
    plan = Plan(_CALL)
    values = plan.copy(plan.source(FIRST, dtype, m, n), float16)
    for index, (function, operand) in enumerate([("mul", SECOND), ("add", BIAS)]):
        term = plan.source(operand, dtype, 1, n) if index < tensors else scalar(scalar_type, index)
        plan.apply(function, values, plan.as_type(term, float16), values)
    plan.store(plan.target(TARGET, int8, m, n), values)
    return plan.operation()


AscendQuant = overloaded_by_buffer(
    _CALL,
    "dst = src * scale + offset, from float16 or float32. Each step is in float16, and the result "
    "rounds to even and saturates. A tensor has a term for each column; counts are elements.",
    [*both_forms(_by_tensor), *both_forms(_with_offset), *both_forms(_with_offsets)],
)
