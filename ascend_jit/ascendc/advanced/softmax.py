"""`SoftMax`, `SoftmaxFlashV2` and their relatives: the forms, and which tensors each uses."""

from typing import Any

from ascend_jit.ascendc.advanced import softmax_plans as plans
from ascend_jit.ascendc.advanced.issuing import (
    ON_PIPE_V,
    Room,
    both_forms,
    is_skipped,
    issue,
    overloaded_by_buffer,
    pointers_of,
)
from ascend_jit.ascendc.advanced.softmax_shapes import (
    SOFTMAX_DEFAULT_CFG,
    SoftmaxConfig,
    SoftMaxShapeInfo,
    has_single_sums,
    matrix_of,
    room_for,
)
from ascend_jit.ascendc.copies.params import as_struct
from ascend_jit.ascendc.tensor import LocalBytes, LocalTensor, LocalU, bits_of
from ascend_jit.ascendc.vector.operands import FLOATS
from ascend_jit.ascendc.vector.registers import MASK
from ascend_jit.ascendc.vector.scratch import overlap, work_in
from ascend_jit.base.calls import Element, UInt8, UInt32, by_hand, declared, overloaded
from ascend_jit.base.dtypes import float32
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import FRACTAL, as_int
from ascend_jit.base.regions import Region
from ascend_jit.host.softmax_tiling import GetSoftMaxMinTmpSize, LogSoftMaxTiling, SoftMaxTiling
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.moves import SCALAR_UNIT, read
from ascend_jit.machine.operations import altered, barrier

_Info = SoftMaxShapeInfo | None


def _run(
    call: str,
    dst: LocalTensor,
    src: LocalTensor,
    statistics: dict[str, LocalTensor],
    buffer: LocalTensor | None,
    tiling: SoftMaxTiling,
    shape: tuple[_Info, bool, bool, Any],  # with isBasicBlock, isDataFormatNZ and the config
    reuses_source: bool = False,
) -> None:
    if is_skipped(call):
        return
    pointers = pointers_of(call, FLOATS, src=src, dst=dst)[::-1]
    if statistics:
        types = [src.dtype] if call == "LogSoftMax" else [*dict.fromkeys([src.dtype, float32])]
        pointers += pointers_of(call, types, **statistics)
    sum_dtype = pointers[-1].dtype if statistics else float32
    matrix = matrix_of(call, src, sum_dtype, *shape[:3], as_struct(SoftmaxConfig, shape[3], call))
    room = room_for(call, matrix, tiling)
    if call == "SimpleSoftMax":  # which needs its buffer only to widen
        operation = plans.simple_softmax(matrix)
        room = Room() if src.dtype is float32 else Room(room.least)
    else:
        operation = plans.softmax(call, matrix, bool(statistics))
        # The documents count a copy of a row, even in float32, where the vendor's code makes none.
        least = GetSoftMaxMinTmpSize([matrix.k], sum_dtype.size)
        room = room._replace(least=max(room.least, least))
    issue(operation, pointers, buffer, room, is_in_place_allowed=call != "LogSoftMax")
    target, source, size = pointers[0], pointers[1], matrix.m * matrix.k * src.dtype.size
    if reuses_source and src.dtype is float32 and not overlap(target, size, source, size):
        work_in(current_core(), call, source, Region.contiguous(0, size))


@by_hand
def _softmax(
    dstTensor: LocalTensor, sumTensor: LocalU, maxTensor: LocalU, srcTensor: LocalTensor,
    sharedTmpBuffer: LocalBytes, tiling: SoftMaxTiling, softmaxShapeInfo: _Info = None, *,
    isReuseSource: bool = False, isBasicBlock: bool = False, isDataFormatNZ: bool = False,
    config: SoftmaxConfig = SOFTMAX_DEFAULT_CFG,
) -> None:  # fmt: skip
    shape = softmaxShapeInfo, isBasicBlock, isDataFormatNZ, config
    statistics = {"sum": sumTensor, "max": maxTensor}
    _run("SoftMax", dstTensor, srcTensor, statistics, sharedTmpBuffer, tiling, shape)


@by_hand
def _softmax_alone(
    dstTensor: LocalTensor, srcTensor: LocalTensor, sharedTmpBuffer: LocalBytes,
    tiling: SoftMaxTiling, softmaxShapeInfo: _Info = None, *, isReuseSource: bool = False,
    isBasicBlock: bool = False, config: SoftmaxConfig = SOFTMAX_DEFAULT_CFG,
) -> None:  # fmt: skip
    shape = softmaxShapeInfo, isBasicBlock, False, config
    _run("SoftMax", dstTensor, srcTensor, {}, sharedTmpBuffer, tiling, shape, isReuseSource)


@by_hand
def _simple(
    dstTensor: LocalTensor, inSumTensor: LocalU, inMaxTensor: LocalU, srcTensor: LocalTensor,
    sharedTmpBuffer: LocalBytes, tiling: SoftMaxTiling, softmaxShapeInfo: _Info = None, *,
    isReuseSource: bool = False, isBasicBlock: bool = False, isDataFormatNZ: bool = False,
    config: SoftmaxConfig = SOFTMAX_DEFAULT_CFG,
) -> None:  # fmt: skip
    shape = softmaxShapeInfo, isBasicBlock, isDataFormatNZ, config
    statistics = {"inSum": inSumTensor, "inMax": inMaxTensor}
    _run("SimpleSoftMax", dstTensor, srcTensor, statistics, sharedTmpBuffer, tiling, shape)


@by_hand
def _logarithmic(
    dst: LocalTensor, sum: LocalTensor, max: LocalTensor, src: LocalTensor,
    sharedTmpBuffer: LocalBytes, tiling: LogSoftMaxTiling, softmaxShapeInfo: _Info = None, *,
    isReuseSource: bool = False, isDataFormatNZ: bool = False,
) -> None:  # fmt: skip
    shape = softmaxShapeInfo, False, isDataFormatNZ, SOFTMAX_DEFAULT_CFG
    _run("LogSoftMax", dst, src, {"sum": sum, "max": max}, sharedTmpBuffer, tiling, shape)


@by_hand
def _flash(
    dstTensor: LocalTensor, expSumTensor: LocalU, maxTensor: LocalU, srcTensor: LocalTensor,
    expMaxTensor: LocalTensor, inExpSumTensor: LocalU, inMaxTensor: LocalU,
    sharedTmpBuffer: LocalBytes, tiling: SoftMaxTiling, softmaxShapeInfo: _Info = None, *,
    isUpdate: bool = False, isReuseSource: bool = False, isBasicBlock: bool = False,
    isDataFormatNZ: bool = False, config: SoftmaxConfig = SOFTMAX_DEFAULT_CFG,
) -> None:  # fmt: skip
    old = (expMaxTensor, inExpSumTensor, inMaxTensor) if isUpdate else None
    shape = softmaxShapeInfo, isBasicBlock, isDataFormatNZ, config
    tensors = dstTensor, srcTensor, expSumTensor, maxTensor
    _run_flash(tensors, old, None, sharedTmpBuffer, tiling, shape)


@by_hand
def _flash_with_maxima(
    dstTensor: LocalTensor, outReduceMax: LocalU, expSumTensor: LocalU, maxTensor: LocalU,
    srcTensor: LocalTensor, expMaxTensor: LocalTensor, inExpSumTensor: LocalU, inMaxTensor: LocalU,
    sharedTmpBuffer: LocalBytes, tiling: SoftMaxTiling, softmaxShapeInfo: _Info = None, *,
    isUpdate: bool = False, isReuseSource: bool = False, isBasicBlock: bool = False,
    isDataFormatNZ: bool = False, config: SoftmaxConfig = SOFTMAX_DEFAULT_CFG,
) -> None:  # fmt: skip
    old = (expMaxTensor, inExpSumTensor, inMaxTensor) if isUpdate else None
    shape = softmaxShapeInfo, isBasicBlock, False, config  # this form ignores the format
    tensors = dstTensor, srcTensor, expSumTensor, maxTensor
    _run_flash(tensors, old, outReduceMax, sharedTmpBuffer, tiling, shape)


def _run_flash(
    tensors: tuple[LocalTensor, ...],
    old: tuple[LocalTensor, ...] | None,
    own_maxima: LocalTensor | None,
    buffer: LocalTensor | None,
    tiling: SoftMaxTiling,
    shape: tuple[_Info, bool, bool, Any],
) -> None:
    if is_skipped(call := "SoftmaxFlashV2"):
        return
    src, config = tensors[1], as_struct(SoftmaxConfig, shape[3], call)
    source, target = pointers_of(call, FLOATS, src=src, dst=tensors[0])
    types = [*dict.fromkeys([src.dtype, float32])]
    sums, maxima = pointers_of(call, types, expSum=tensors[2], max=tensors[3])
    matrix = matrix_of(call, src, sums.dtype, *shape[:3], config)
    matrix = matrix._replace(copies=int(has_single_sums(call, config, matrix.is_nz)))
    if own_maxima is not None and not matrix.copies:
        raise KernelError(
            "bad-config",
            f"With outReduceMax, {call} does nothing on a chip unless its config's mode is "
            "SOFTMAX_OUTPUT_WITHOUT_BRC. Set that, or leave outReduceMax out.",
        )
    is_constant = config.oriSrcM and config.oriSrcK
    trusts_tiling = own_maxima is not None or not (config.isCheckTiling or is_constant)
    room, pointers = room_for(call, matrix, tiling, trusts_tiling), [target, source, sums, maxima]
    if old is None:
        issue(plans.softmax(call, matrix), pointers, buffer, room, is_in_place_allowed=True)
        return
    core, (factors,) = current_core(), pointers_of(call, [src.dtype], expMax=old[0])
    old_sums, old_maxima = pointers_of(call, [sums.dtype], inExpSum=old[1], inMax=old[2])
    if own_maxima is not None:
        (own,) = pointers_of(call, [sums.dtype], outReduceMax=own_maxima)
        core.issue(altered(plans.row_maxima(matrix), "V_V", "V_V"), own, source)
    core.issue(
        altered(plans.rescaling(matrix), "V_V", "V_V"), factors, source, sums, old_sums, old_maxima
    )
    issue(plans.updating(matrix), [*pointers, old_maxima], buffer, room, is_in_place_allowed=True)


@declared
def AdjustSoftMaxRes(
    softMaxRes: LocalTensor,
    maxTensor: LocalU,
    fromBits: UInt32,
    to: Element,
    softmaxShapeInfo: SoftMaxShapeInfo,
    *,
    isDataFormatNZ: bool = False,
    stepSizeMode: UInt8 = 0,
) -> bool:
    """Fill with `to` each row whose maximum has the bits `fromBits`, and say whether any has.

    It runs on PIPE_V, in float16 or float32. A row has a block of maxima, or in ND with a
    `stepSizeMode` other than 0 a single one.
    """
    if is_skipped(call := "AdjustSoftMaxRes"):
        return False
    (target,) = pointers_of(call, FLOATS, softMaxRes=softMaxRes)
    (maxima,) = pointers_of(call, FLOATS, maxTensor=maxTensor)
    shape = softmaxShapeInfo, False, isDataFormatNZ, SOFTMAX_DEFAULT_CFG
    copies = int(bool(stepSizeMode) and not isDataFormatNZ)  # in NZ a chip ignores the mode
    matrix = matrix_of(call, softMaxRes, maxima.dtype, *shape)._replace(copies=copies)
    core, size = current_core(), maxima.dtype.size
    core.registers.pop(MASK, None)
    firsts = Region.of(0, matrix.m, size * (matrix.copies or maxima.dtype.c0), size)
    core.issue(barrier(call, "V_S"))
    bits = read(core, maxima, firsts, call, SCALAR_UNIT).view(f"u{size}").ravel()
    core.issue(barrier(call, "S_V"))
    wanted = as_int(fromBits, "fromBits") % 2**maxima.dtype.bits
    value = bits_of(to, target.dtype, call)
    rows = [row for row, each in enumerate(bits.tolist()) if each == wanted]
    for row in rows:
        start = target.advanced(row * (FRACTAL if matrix.is_nz else matrix.k))
        core.issue(plans.row_fill(matrix), start, value=value)
    return bool(rows)


_SUMS = (
    "The source is float16 or float32, and sums and maxima have its type or float32. Each row's "
    "fills a block of 32 bytes."
)
SoftMax = overloaded_by_buffer(
    "SoftMax",
    f"Each row of dst = exp(src - max) / sum, over its first oriSrcK elements. {_SUMS}",
    [*both_forms(_softmax), *both_forms(_softmax_alone)],
)
SimpleSoftMax = overloaded_by_buffer(
    "SimpleSoftMax", f"dst = exp(src - inMax) / inSum. {_SUMS}", both_forms(_simple)
)
LogSoftMax = overloaded(
    "LogSoftMax",
    f"The logarithm to base 10, not e, of SoftMax, in float16 or float32.\n\n{ON_PIPE_V}",
    [_logarithmic],
)
SoftmaxFlashV2 = overloaded_by_buffer(
    "SoftmaxFlashV2",
    "Each row of dst = exp(src - max), undivided, and expSum is its sum. With `isUpdate`, max "
    "covers inMax too, expMax = exp(inMax - max), and expSum includes expMax * inExpSum. "
    f"{_SUMS}",
    [*both_forms(_flash), *both_forms(_flash_with_maxima)],
)
