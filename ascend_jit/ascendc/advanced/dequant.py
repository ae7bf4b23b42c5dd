"""From integers to floats: `AscendDequant` for sums, and `AscendAntiQuant` for weights."""

import functools
from dataclasses import dataclass
from enum import IntEnum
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
from ascend_jit.ascendc.system import doubt
from ascend_jit.ascendc.tensor import LocalBytes, LocalTensor, LocalU, bits_of
from ascend_jit.ascendc.vector.scratch import work_in
from ascend_jit.base.calls import UInt32, by_hand
from ascend_jit.base.dtypes import DType, bfloat16, float16, float32, int4, int8, int32, uint64
from ascend_jit.base.enums import as_enum
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, round_up
from ascend_jit.base.regions import Region
from ascend_jit.host.tmp_sizes import GetAscendDequantMaxMinTmpSize
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import BIAS, FIRST, SECOND, TARGET, Operation

_Sums = Annotated[LocalTensor, "int32_t"]
_ScalarU = Annotated[Any, "U"]
_SCALE_TYPES = {float16: [uint64], bfloat16: [bfloat16, float32], float32: [float32, bfloat16]}


class DeQuantMode(IntEnum):
    """Whether one long row may be read as many rows of `calCount`."""

    DEQUANT_WITH_SINGLE_ROW = 0
    DEQUANT_WITH_MULTI_ROW = 1


@dataclass
class DequantParams:
    """The source of AscendDequant. The rows of its result are padded to 32 bytes."""

    m: UInt32 = 0  # rows
    n: UInt32 = 0  # elements of a row, a multiple of 8
    calCount: UInt32 = 0  # elements of each row that are converted


@dataclass
class AntiQuantShapeInfo:
    """The shapes of AscendAntiQuant's tensors. With zeros, each is the tensor's own ShapeInfo."""

    offsetHeight: UInt32 = 0  # rows
    offsetWidth: UInt32 = 0  # elements of a row
    scaleHeight: UInt32 = 0  # rows
    scaleWidth: UInt32 = 0  # elements of a row


def _by_channel(
    dstTensor: LocalTensor, srcTensor: _Sums, deqScale: LocalU, sharedTmpBuffer: LocalBytes,
    params: DequantParams, *, mode: DeQuantMode = DeQuantMode.DEQUANT_WITH_SINGLE_ROW,
) -> None:  # fmt: skip
    if is_skipped(call := "AscendDequant"):
        return
    m, n, count = counts_in(DequantParams, params, call)
    if n % int32.c0 or not 1 <= count <= n:
        rule = "n must be a multiple of 8, and calCount 1 to n."
        raise bad_shape(call, f"n = {n} and calCount = {count}", rule)
    (target,) = pointers_of(call, [*_SCALE_TYPES], dst=dstTensor)
    may_split = as_enum(DeQuantMode, mode, "mode") is DeQuantMode.DEQUANT_WITH_SINGLE_ROW
    if may_split and m == 1 and count % target.dtype.c0 == 0 and n % count == 0:
        m, n = n // count, count
    _dequantise(dstTensor, srcTensor, deqScale, sharedTmpBuffer, m, n, count, 0)


@by_hand
def _by_tensor(
    dstTensor: LocalTensor, srcTensor: _Sums, deqScale: _ScalarU, sharedTmpBuffer: LocalBytes,
    params: DequantParams, *, mode: DeQuantMode = DeQuantMode.DEQUANT_WITH_SINGLE_ROW,
) -> None:  # fmt: skip
    _by_channel(dstTensor, srcTensor, deqScale, sharedTmpBuffer, params, mode=mode)


def _by_count(
    dstTensor: LocalTensor, srcTensor: _Sums, deqScale: LocalU, sharedTmpBuffer: LocalBytes,
    calCount: UInt32 | None = None, *, mode: DeQuantMode = DeQuantMode.DEQUANT_WITH_SINGLE_ROW,
) -> None:  # fmt: skip
    if is_skipped(call := "AscendDequant"):
        return
    pointers_of(call, [int32], src=srcTensor)
    pointers_of(call, [uint64, float32, bfloat16], deqScale=deqScale)
    size, n = srcTensor.GetSize(), deqScale.GetSize()
    count = size if calCount is None else as_count(calCount, "calCount", call)
    if not n or n % int32.c0 or size % n or not 1 <= count <= size:
        rule = (
            "The scales must be a multiple of 8 and divide the source, which must hold the count."
        )
        raise bad_shape(call, f"{n} scales for {count} of {size} elements", rule)
    _dequantise(dstTensor, srcTensor, deqScale, sharedTmpBuffer, count // n, n, n, count % n)


def _dequantise(
    dst: LocalTensor, src: LocalTensor, scale: Any, buffer: LocalTensor | None,
    m: int, n: int, count: int, tail: int,
) -> None:  # fmt: skip
    """`count` elements of each of `m` rows, and `tail` of one more."""
    call, scale_dtype, value = "AscendDequant", None, 0
    (target,) = pointers_of(call, [*_SCALE_TYPES], dst=dst)
    (source,), dtype = pointers_of(call, [int32], src=src), target.dtype
    if isinstance(scale, LocalTensor):
        scales, scale_dtype = pointers_of(call, _SCALE_TYPES[dtype], deqScale=scale), scale.dtype
    elif dtype is float16:
        raise KernelError(
            "bad-dtype",
            f"{call} makes float16 only with a tensor of uint64 scales. Make float32, and cast it.",
        )
    else:
        scales, value = [], bits_of(scale, float32, call)
    most, least = GetAscendDequantMaxMinTmpSize([max(m, 1), n], 4)
    room = Room(least, 4 * count, most=most)
    pitch = round_up(n, dtype.c0)
    for first, rows, columns in ((0, m, count), (m, 1, tail)):
        if rows and columns:
            pointers = [target.advanced(first * pitch), source.advanced(first * n), *scales]
            issue(_dequant(dtype, scale_dtype, rows, n, columns), pointers, buffer, room, value)
    if m and count < n:  # a chip converts the rest of each row too, unscaled
        rest = Region.of(count * dtype.size, m, pitch * dtype.size, (n - count) * dtype.size)
        work_in(current_core(), call, target, rest, leaves_junk=False)


@functools.lru_cache(DECODED)
def _dequant(dtype: DType, scale_dtype: DType | None, m: int, n: int, count: int) -> Operation:
    plan, scales = Plan("AscendDequant"), scalar(float32)
    values = plan.copy(plan.source(FIRST, int32, m, count, n), float32)
    if scale_dtype:
        scales = plan.source(SECOND, scale_dtype, 1, count)
        # The low half of a uint64 is a float32.
        scales = plan.copy(
            scales._replace(dtype=float32) if scale_dtype is uint64 else scales, float32
        )
    plan.apply("mul", values, scales, values)
    plan.store(plan.target(TARGET, dtype, m, count, round_up(n, dtype.c0)), values)
    return plan.operation()


def _with_offsets(
    dst: LocalU, src: LocalTensor, offset: LocalU, scale: LocalU, sharedTmpBuffer: LocalBytes,
    k: UInt32, shapeInfo: AntiQuantShapeInfo | None = None, *, isTranspose: bool,
) -> None:  # fmt: skip
    _expand(
        dst, src, {"scale": scale, "offset": offset}, sharedTmpBuffer, k, shapeInfo, isTranspose
    )


def _with_offset(
    dst: LocalU, src: LocalTensor, offset: _ScalarU, scale: _ScalarU, sharedTmpBuffer: LocalBytes,
    k: UInt32, shapeInfo: AntiQuantShapeInfo | None = None, *, isTranspose: bool,
) -> None:  # fmt: skip
    _expand(
        dst, src, {"scale": scale, "offset": offset}, sharedTmpBuffer, k, shapeInfo, isTranspose
    )


def _only_scaled(
    dst: LocalU, src: LocalTensor, scale: LocalU | _ScalarU, sharedTmpBuffer: LocalBytes,
    k: UInt32, shapeInfo: AntiQuantShapeInfo | None = None, *, isTranspose: bool,
) -> None:  # fmt: skip
    _expand(dst, src, {"scale": scale}, sharedTmpBuffer, k, shapeInfo, isTranspose)


def _expand(
    dst: LocalTensor, src: LocalTensor, terms: dict[str, Any], buffer: LocalTensor | None,
    k: int, shape_info: Any, is_transposed: bool,
) -> None:  # fmt: skip
    if is_skipped(call := "AscendAntiQuant"):
        return
    pointers = pointers_of(call, [float16, bfloat16], dst=dst) + pointers_of(
        call, [int8, int4], src=src
    )
    dtype, size, k = dst.dtype, src.GetSize(), as_count(k, "k", call)
    if not k or size % k or (is_transposed and k % src.dtype.c0):
        rule = "k must divide the source's size, and if it is transposed be a multiple of 32 bytes."
        raise bad_shape(call, f"k = {k} for {size} elements of {src.dtype}", rule)
    n, groups, value = size // k, 0, 0
    if isinstance(terms["scale"], LocalTensor):
        pointers += pointers_of(call, [dtype], **terms)
        n, groups = _groups_of(terms, n, k, shape_info, is_transposed)
    else:
        value = sum(bits_of(term, dtype, call) << 32 * i for i, term in enumerate(terms.values()))
    room = Room() if dtype is float16 else Room(8 * BLOCK_BYTES, 2 * BLOCK_BYTES)
    operation = _antiquant(dtype, src.dtype, n, k, groups, bool(is_transposed), len(terms))
    issue(operation, pointers, buffer, room, value)


def _groups_of(
    terms: dict[str, LocalTensor], n: int, k: int, shape_info: Any, is_transposed: bool
) -> tuple[int, int]:
    """N, and the number of groups along K."""
    call, has_offset = "AscendAntiQuant", "offset" in terms
    extents = counts_in(AntiQuantShapeInfo, shape_info or (), call)
    shapes = [extents[2:], terms["scale"].GetShapeInfo().shape]
    if has_offset:
        shapes += extents[:2], terms["offset"].GetShapeInfo().shape
    shape = next((shape for shape in shapes if len(shape) == 2 and all(shape)), None)
    if shape is None and has_offset and not is_transposed:  # a chip then reads no shape
        shape = 1, n
    if shape is None:
        rule = "Pass shapeInfo, or call SetShapeInfo on the scale and the offset."
        raise bad_shape(call, "no shape for its scales", rule)
    groups = shape[is_transposed]
    if not (has_offset or is_transposed):
        n = shape[1]
    run = k // groups if is_transposed else n
    if k % groups or run % 16:
        rule = "The groups must divide k, and each run of one group be a multiple of 32 bytes."
        raise bad_shape(call, f"{groups} groups for k = {k} and n = {n}", rule)
    if groups > 1 and has_offset and not is_transposed:
        doubt(
            current_core(),
            f"{call} got {groups} rows of offsets and scales. The vendor's documents give each "
            "group its row, as here, and its code uses only the first. Call it for each group.",
        )
    return n, groups


@functools.lru_cache(DECODED)
def _antiquant(
    dtype: DType, source: DType, n: int, k: int, groups: int, is_transposed: bool, terms: int
) -> Operation:
    """With no groups, the scale and the offset are scalars."""
    plan, work = Plan("AscendAntiQuant"), float16 if dtype is float16 else float32
    target, packed = plan.target(TARGET, dtype, 1, n * k), plan.source(FIRST, source, 1, n * k)
    values = target if work is dtype else plan.new(work, 1, n * k)
    plan.store(values, packed)
    for index, function in ((1, "add"), (0, "mul"))[-terms:]:
        if not groups:
            plan.apply(function, values, plan.as_type(scalar(dtype, index), work), values)
            continue
        term = plan.as_type(plan.source((SECOND, BIAS)[index], dtype, groups, n), work)
        if is_transposed:
            runs = values.reshaped(n * groups, k // groups)
            plan.apply(function, runs, term.reshaped(n * groups, 1), runs)
            continue
        for group in range(groups):
            rows = values.reshaped(k, n).cut_rows(group * k // groups, k // groups)
            plan.apply(function, rows, term.cut_rows(group, 1), rows)
    if values is not target:
        plan.store(target, values)
    return plan.operation()


AscendDequant = overloaded_by_buffer(
    "AscendDequant",
    "dst = src * deqScale in float32, with a scale for each column or one for all. dst is float32 "
    "or bfloat16 with scales of either type, or float16 with uint64 scales whose low halves are "
    "float32.",
    [*both_forms(_by_channel), *both_forms(_by_tensor), *both_forms(_by_count)],
)
AscendAntiQuant = overloaded_by_buffer(
    "AscendAntiQuant",
    "dst = (src + offset) * scale, from int8 or int4 to float16, or through float32 to bfloat16. "
    "The whole source is k x N, or N x k if it is transposed. A tensor of offsets or scales has "
    "that shape, with the number of groups in place of k.",
    [*both_forms(_with_offsets), *both_forms(_with_offset), _only_scaled],
)
