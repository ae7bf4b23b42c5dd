"""Along one axis of a matrix: `Broadcast`, and the reductions that undo it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

from ascend_jit.ascendc.advanced.issuing import (
    ON_PIPE_V,
    Room,
    as_count,
    bad_shape,
    both_forms,
    counts_in,
    is_skipped,
    issue,
    pointers_of,
    spoil,
)
from ascend_jit.ascendc.advanced.plans import Plan, Tile, scalar
from ascend_jit.ascendc.system import doubt
from ascend_jit.ascendc.tensor import LocalBytes, LocalTensor, bits_of
from ascend_jit.ascendc.vector.operands import FLOATS, names_of
from ascend_jit.ascendc.vector.registers import set_mask
from ascend_jit.ascendc.vector.scratch import overlap, work_in
from ascend_jit.base import dtypes
from ascend_jit.base.calls import Form, Int32, Template, UInt32, by_hand, overloaded
from ascend_jit.base.dtypes import DType, as_dtype, float32
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, REPEAT_BYTES, as_bounded, round_up
from ascend_jit.base.regions import Region
from ascend_jit.host import axis_sizes
from ascend_jit.host.axis_sizes import ReducePattern
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import FIRST, TARGET, Operation

_DOCUMENTED = (dtypes.int8, dtypes.uint8, *FLOATS)
_MOVABLE = (*_DOCUMENTED, dtypes.bfloat16, dtypes.int16, dtypes.uint16, dtypes.int32, dtypes.uint32)


class Pattern:
    """`Pattern.Reduce.AR` reduces each row of a matrix, and `Pattern.Reduce.RA` each column."""

    Reduce = ReducePattern


@dataclass
class SumParams:
    """The source of Sum."""

    outter: UInt32 = 1  # rows
    inner: UInt32 = 0  # elements of a row, with padding to 32 bytes
    n: UInt32 = 0  # elements of a row that count


@dataclass
class MeanParams(SumParams):
    """The source of Mean."""


def _extents(call: str, shape: Sequence[int], rank: int) -> list[int]:
    if not hasattr(shape, "__len__") or len(shape) != rank:
        raise bad_shape(call, f"the shape {shape}", f"It needs {rank} extents.")
    return [as_count(extent, "extent", call) for extent in shape]


@by_hand
def _broadcast(
    dstLocal: LocalTensor, srcLocal: LocalTensor, dstShape: Sequence[UInt32],
    srcShape: Sequence[UInt32], sharedTmpBuffer: LocalBytes, *, dim: Int32, axis: Int32,
    isReuseSource: bool = False,
) -> None:  # fmt: skip
    if is_skipped(call := "Broadcast"):
        return
    pointers, dtype = pointers_of(call, _MOVABLE, dst=dstLocal, src=srcLocal), dstLocal.dtype
    if dtype not in _DOCUMENTED:
        doubt(
            current_core(),
            f"The vendor lists no {call} of {dtype} for the A2. Reinterpret both tensors as "
            "float16 or float32.",
        )
    rank, axis = as_bounded(dim, "dim", 1, 2), as_bounded(axis, "axis", 0, 1)
    target, source = (tuple(_extents(call, shape, rank)) for shape in (dstShape, srcShape))
    if prod(target):
        operation, room = _broadcasting(dtype, target, source, axis)
        issue(operation, pointers, sharedTmpBuffer, room)


@functools.lru_cache(DECODED)
def _broadcasting(
    dtype: DType, target: tuple[int, ...], source: tuple[int, ...], axis: int
) -> tuple[Operation, Room]:
    call, given, plan = "Broadcast", f"{list(source)} for {list(target)}", Plan("Broadcast")
    shapes, is_of_columns = (target, source), False
    if prod(source) in (1, prod(target)):
        shapes = (1, prod(target)), (1, prod(source))
    elif len(source) == 1 or source[axis] != 1 or source[1 - axis] != target[1 - axis]:
        raise bad_shape(
            call, given, f"Axis {axis} of the source must be 1, and any other as dst's."
        )
    elif not (is_of_columns := axis == 1) and source[1] * max(dtype.size, 2) % BLOCK_BYTES:
        raise bad_shape(call, given, "Along axis 0, pad the rows to a multiple of 32 bytes.")
    plan.store(plan.target(TARGET, dtype, *shapes[0]), plan.source(FIRST, dtype, *shapes[1]))
    most, least = axis_sizes.GetBroadCastMaxMinTmpSize(None, source, target, dtype.size)
    is_written = is_of_columns or dtype.size == 1
    room = Room(least, least // 2 * is_written, is_written=is_written, most=max(most, least))
    return plan.operation(), room


def _reduction(call: str, function: str, result: str, types: tuple[DType, ...]) -> Form:
    @by_hand
    def form(
        dstTensor: LocalTensor, srcTensor: LocalTensor, sharedTmpBuffer: LocalBytes,
        srcShape: Sequence[UInt32], srcInnerPad: bool, *, pattern: ReducePattern,
        isReuseSource: bool = False,
    ) -> None:  # fmt: skip
        if is_skipped(call):
            return
        target, source = pointers = pointers_of(call, types, dst=dstTensor, src=srcTensor)
        (m, n), dtype = _extents(call, srcShape, 2), source.dtype
        if not (m and n) or (n % dtype.c0 and not srcInnerPad):
            rule = "It needs elements, in rows that are padded to 32 bytes, as srcInnerPad says."
            raise bad_shape(call, f"{m} x {n} with srcInnerPad {bool(srcInnerPad)}", rule)
        pattern = as_enum(ReducePattern, pattern, "pattern")
        of_rows = pattern is ReducePattern.AR
        least = axis_sizes.reduction_bytes(function == "add", m, n, dtype.size, pattern)
        needs_copy = n * dtype.size > REPEAT_BYTES if of_rows else m > 2
        room = Room() if isReuseSource else Room(least, least // 2 * needs_copy, most=least)
        operation = _reducing(call, function, dtype, m, n, of_rows)
        value = bits_of(1 / (n if of_rows else m), float32, call)
        issue(operation, pointers, sharedTmpBuffer, room, value)
        (_, read, *_), (_, written, *_) = operation.extents
        if isReuseSource and least:
            work_in(current_core(), call, source, Region.contiguous(0, read), is_exact=False)
        if isReuseSource and needs_copy and not overlap(target, written, source, BLOCK_BYTES):
            spoil(call, source, min(BLOCK_BYTES, n * dtype.size))

    names = names_of(types)
    text = (
        f"With a `pattern`: the {result} of each row or of each column, in {names}. The source's "
        "rows are padded to 32 bytes, and `isReuseSource` lets the call overwrite them."
    )
    return overloaded(call, f"{text}\n\n{ON_PIPE_V}", both_forms(form))


@functools.lru_cache(DECODED)
def _reducing(call: str, function: str, dtype: DType, m: int, n: int, of_rows: bool) -> Operation:
    plan = Plan(call)
    source = plan.source(FIRST, dtype, m, n, round_up(n, dtype.c0))
    if function != "add":
        results = plan.fold(function, source, of_rows)
    elif of_rows and n * dtype.size <= REPEAT_BYTES:
        results = plan.add_pairs(source)
    else:
        work = _to_power_of_two(plan, source, of_rows)
        results = plan.add_pairs(work, work) if of_rows else plan.fold("add", work, False, work)
    if call == "ReduceMean":
        results = plan.apply("mul", results, scalar(float32))
    plan.store(plan.target(TARGET, dtype, results.rows, results.columns), results)
    return plan.operation()


def _to_power_of_two(plan: Plan, tile: Tile, of_rows: bool) -> Tile:
    """A copy of the first 2^k columns or rows, to whose first ones a chip adds all the others."""
    cut, length = (Tile.cut_columns, tile.columns) if of_rows else (Tile.cut_rows, tile.rows)
    kept = 1 << max(length - 1, 1).bit_length() - 1
    work = plan.copy(cut(tile, 0, kept))
    if rest := length - kept:
        plan.apply("add", cut(work, 0, rest), cut(tile, kept, rest), cut(work, 0, rest))
    return work


def _sum(
    dstTensor: LocalTensor, srcTensor: LocalTensor, sharedTmpBuffer: LocalBytes,
    sumParams: SumParams, *, reduceDim: Int32 = -1, isReuseSource: bool = False,
    isBasicBlock: bool = False,
) -> None:  # fmt: skip
    _add_rows("Sum", dstTensor, srcTensor, sharedTmpBuffer, counts_in(SumParams, sumParams, "Sum"))


@by_hand
def _mean(
    dstTensor: LocalTensor, srcTensor: LocalTensor, sharedTmpBuffer: LocalBytes,
    meanParams: MeanParams, *, accType: Template = None, isReuseSource: bool = False,
    isBasicBlock: bool = False, reduceDim: Int32 = -1,
) -> None:  # fmt: skip
    shape = counts_in(MeanParams, meanParams, "Mean")
    _add_rows("Mean", dstTensor, srcTensor, sharedTmpBuffer, shape, accType)


def _add_rows(
    call: str, dst: LocalTensor, src: LocalTensor, buffer: LocalTensor | None, shape: list[int],
    sum_type: Any = None,
) -> None:  # fmt: skip
    if is_skipped(call):
        return
    pointers, (m, pitch, n) = pointers_of(call, FLOATS, dst=dst, src=src), shape
    dtype, wide = src.dtype, as_dtype(src.dtype if sum_type is None else sum_type, "accType")
    if wide not in (dtype, float32):
        raise KernelError("bad-dtype", f"{call} cannot add {dtype} in {wide}. Use float32.")
    if pitch % dtype.c0 or not 1 <= n <= pitch:
        rule = f"inner must be a multiple of {dtype.c0}, and n 1 to inner."
        raise bad_shape(call, f"inner = {pitch} and n = {n}", rule)
    least = axis_sizes.GetSumMaxMinTmpSize(n, dtype.size).minValue
    if call == "Mean":
        least = axis_sizes.GetMeanMaxMinTmpSize(n, dtype.size, wide.size).minValue
    needs_room = n * dtype.size > REPEAT_BYTES or wide is not dtype
    room = Room(least, BLOCK_BYTES, most=least) if needs_room else Room()
    if m:
        operation = _adding(call, dtype, wide, m, pitch, n)
        issue(operation, pointers, buffer, room, bits_of(1 / n, float32, call))
        if wide is dtype and n * dtype.size > REPEAT_BYTES:  # a chip then leaves a count there
            set_mask(current_core(), spoiler=call)


@functools.lru_cache(DECODED)
def _adding(call: str, dtype: DType, wide: DType, m: int, pitch: int, n: int) -> Operation:
    plan = Plan(call)
    rows = plan.copy(plan.source(FIRST, dtype, m, n, pitch), wide)
    sums = plan.add_pairs(rows, rows)
    if call == "Mean":
        sums = plan.apply("mul", sums, plan.as_type(scalar(float32), wide))
    plan.store(plan.target(TARGET, dtype, m, 1), sums)
    return plan.operation()


_BROADCAST = (
    "Repeat a source of `dim` extents along `axis`, where it has 1, in int8, uint8, float16 or "
    "float32. Shapes count elements, and neither tensor has padding."
)
Broadcast = overloaded("Broadcast", f"{_BROADCAST}\n\n{ON_PIPE_V}", both_forms(_broadcast))
BroadCast = overloaded("BroadCast", "The older name of Broadcast.", both_forms(_broadcast))
ReduceSum = _reduction("ReduceSum", "add", "sum", (float32,))
ReduceMean = _reduction("ReduceMean", "add", "mean", (float32,))
ReduceMax = _reduction("ReduceMax", "max", "maximum", FLOATS)
ReduceMin = _reduction("ReduceMin", "min", "minimum", FLOATS)
Sum = overloaded(
    "Sum",
    f"The sum of each row, added in pairs, in float16 or float32.\n\n{ON_PIPE_V}",
    both_forms(_sum),
)
Mean = overloaded(
    "Mean",
    f"Each row's Sum times 1 / n, in float16 or float32, computed in `accType`.\n\n{ON_PIPE_V}",
    both_forms(_mean),
)
