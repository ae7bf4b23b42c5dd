"""The element-wise calls that compute nothing: `Duplicate`, `CreateVecIndex` and `Copy`."""

from collections.abc import Sequence
from typing import Any

from ascend_jit.ascendc.tensor import LocalTensor, bits_of
from ascend_jit.ascendc.vector.lanes import Function, Strides, apply
from ascend_jit.ascendc.vector.operands import (
    MAX_STRIDE,
    MOVABLE,
    NUMBERS,
    field,
    fields_of,
    names_of,
    pointers_of,
)
from ascend_jit.ascendc.vector.params import CopyRepeatParams, UnaryRepeatParams
from ascend_jit.ascendc.vector.registers import Mask, expect_normal_mode, set_mask
from ascend_jit.ascendc.vector.rows import EXTENT, Row, unary_strides
from ascend_jit.ascendc.vector.walks import Walk
from ascend_jit.base.calls import (
    Element,
    Int32,
    UInt8,
    UInt16,
    UInt32,
    by_hand,
    declared,
    overloaded,
)
from ascend_jit.machine.cores import current_core

_FILL = Row("Duplicate", "fill", MOVABLE, "scalarValue")
_COPY = Function("Copy", "copy", 1)


def _strides(call: str, block: Any, repeat: Any) -> Strides:
    return (
        field(call, "a block stride", block, MAX_STRIDE),
        field(call, "a repeat stride", repeat, 255),
    )


def _fill_counted(dst: LocalTensor, scalarValue: Element, count: Int32) -> None:
    _FILL.issue((dst,), (count,), scalarValue)


def _fill_masked(
    dst: LocalTensor,
    scalarValue: Element,
    mask: Mask,
    repeatTime: UInt8,
    dstBlockStride: UInt16,
    dstRepeatStride: UInt8,
    *,
    isSetMask: bool = True,
) -> None:
    extent = mask, repeatTime, _strides("Duplicate", dstBlockStride, dstRepeatStride)
    _FILL.issue((dst,), extent, scalarValue, isSetMask)


@by_hand
def _fill_with_struct(
    dst: LocalTensor,
    scalarValue: Element,
    mask: Mask,
    repeatTime: UInt8,
    repeatParams: UnaryRepeatParams,
) -> None:
    """Python's alone."""
    extent = mask, repeatTime, unary_strides(repeatParams, "Duplicate")[::2]
    _FILL.issue((dst,), extent, scalarValue)


Duplicate = _FILL.declare(0, [_fill_counted, _fill_masked, _fill_with_struct])


def _numbering(walks: list[Walk], has_strides: bool) -> list[Walk]:
    """With no source, a walk of one byte for each lane gives the lane's number."""
    per_block = walks[0].per_block
    return [walks[0], *[Walk(1, per_block, per_block, 8 * per_block)] * 2]


_INDEX = Function("CreateVecIndex", "index_by_block", 0, rewalk=_numbering)
_INDEX_BY_BITS = _INDEX._replace(name="index")  # whose first repeat comes from the scalar unit


def _index(dst: Any, first: Any, *extent: Any) -> None:
    pointers = pointers_of(_INDEX.call, NUMBERS, dst)
    expect_normal_mode(current_core(), _INDEX.call)
    function = _INDEX_BY_BITS if isinstance(extent[0], Sequence) else _INDEX
    apply(function, pointers, extent, bits_of(first, dst.dtype, _INDEX.call))
    set_mask(current_core(), spoiler=_INDEX.call)


def _index_counted(dst: LocalTensor, firstValue: Element, count: UInt32) -> None:
    _index(dst, firstValue, count)


def _index_masked(
    dst: LocalTensor,
    firstValue: Element,
    mask: Mask,
    repeatTime: UInt8,
    dstBlkStride: UInt16,
    dstRepStride: UInt8,
) -> None:
    _index(dst, firstValue, mask, repeatTime, _strides(_INDEX.call, dstBlkStride, dstRepStride))


CreateVecIndex = overloaded(
    _INDEX.call,
    f"dst = firstValue + each lane's number, masked ones counted, in {names_of(NUMBERS)}."
    f"\n\n{EXTENT}",
    [_index_counted, _index_masked],
)


@declared
def Copy(
    dst: LocalTensor,
    src: LocalTensor,
    mask: Mask,
    repeatTime: UInt8,
    repeatParams: CopyRepeatParams,
    *,
    isSetMask: bool = True,
) -> None:
    """Copy a mask's lanes within UB, on PIPE_V, in any type of 16 or 32 bits.

    In count mode, each of the `repeatTime` repeats takes the whole count.
    """
    extent = mask, repeatTime, fields_of(repeatParams, CopyRepeatParams, "Copy")
    apply(_COPY, pointers_of("Copy", MOVABLE, dst, src, unit=1), extent, 0, isSetMask)
