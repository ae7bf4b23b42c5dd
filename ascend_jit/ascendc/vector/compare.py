"""Comparisons, which give a bit for each lane, and the register that can hold one repeat's bits."""

import functools
from typing import Any

from ascend_jit.ascendc.system import doubt
from ascend_jit.ascendc.tensor import LocalTensor, LocalU, bits_of
from ascend_jit.ascendc.vector.lanes import Strides, wide_stride_message
from ascend_jit.ascendc.vector.operands import (
    FLOATS,
    MAX_REPEATS,
    MOVABLE,
    field,
    fields_of,
    pointers_of,
    vector_core,
)
from ascend_jit.ascendc.vector.overlap import Trails, check_order
from ascend_jit.ascendc.vector.params import CMPMODE, BinaryRepeatParams, UnaryRepeatParams
from ascend_jit.ascendc.vector.registers import RESULT_BYTES, Mask, lanes_of, result_register
from ascend_jit.ascendc.vector.rows import unary_strides
from ascend_jit.ascendc.vector.walks import Lanes, Trail, Walk, operation, span
from ascend_jit.base.calls import Element, Form, UInt8, UInt32, declared, overloaded
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import DType, int8, int32, int64, uint8, uint64
from ascend_jit.base.enums import HOST, as_enum
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import INT32_MAX, REPEAT_BYTES
from ascend_jit.engine.vector_records import Choice, Loop, Shuffle, flattened
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.jitted.records import READ, WRITE
from ascend_jit.machine.memory import NOWHERE, Pointer
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import FIRST, TARGET, Code, Operation, Pass

HAS_BITS = "whether the compare mask is set"
_BITS = "the compare mask"
_ANY_TYPE = (*MOVABLE, int8, uint8, int64, uint64)
DENSE: Strides = (1, 1, 1, 8, 8, 8)


def walks_of(size: int, strides: Strides) -> list[Walk]:
    count = len(strides) // 2
    return [Walk.of(size, strides[at], strides[count + at]) for at in range(count)]


def binary_strides(params: Any, call: str) -> Strides:
    strides = fields_of(params, BinaryRepeatParams, call)
    if max(strides) > MAX_REPEATS:
        current_core().launch.forbid("not-on-a2", wide_stride_message(call, strides))
    return strides


def compare_mask(core: Core, call: str) -> Pointer:
    """The register, for a call that reads it."""
    if not core.registers.get(HAS_BITS):
        raise KernelError(
            "call-order",
            f"{call} reads the compare mask, which nothing has set, or which a Select with a "
            "selMode of 1 or 2 has since used. Call SetCmpMask, or Compare with no dst, first.",
        )
    return result_register(core, _BITS)


def _new_compare_mask(core: Core) -> Pointer:
    core.registers[HAS_BITS] = True
    return result_register(core, _BITS)


@functools.lru_cache(DECODED)
def _decoded(
    call: str, mode: CMPMODE, dtype: DType, lanes: Lanes, strides: Strides, is_in_ub: bool
) -> tuple[Operation, Trails]:
    if dtype is int32 and mode is not CMPMODE.EQ:
        raise KernelError(
            "bad-dtype", f"{call} has only EQ for int32, not {mode.name}. Cast to float32 first."
        )
    walks, step = walks_of(dtype.size, strides), 32 // dtype.size if is_in_ub else RESULT_BYTES
    trails = Trail(((0, step),), lanes.repeats, step), *(walk.trail(lanes) for walk in walks[1:])
    spans = [span(at, READ, dtype, trails[at]) for at in range(1, len(walks))]
    written = span(TARGET, WRITE, uint8, lanes.repeats * step)
    spans.append(written if is_in_ub else written._replace(space=HOST))

    def code() -> Code:
        from ascend_jit.engine.repeat_functions import compare_function
        from ascend_jit.engine.repeatwise import run_comparison

        target, first, second = (walks[at].strides for at in (0, 1, -1))
        function = compare_function(mode.name, dtype)
        record = Choice(function, dtype.size, len(walks) == 2, step, target, first, second)
        return run_comparison(), flattened(lanes.record(), record)

    return operation(call, spans, code, passes=[Pass(call, dtype.size, lanes.repeats)]), trails


def _compare(
    call: str, dst: Any, sources: tuple[Any, ...], scalar: Any, mode: Any, extent: tuple[Any, ...]
) -> None:
    """`extent` is a count, or the repeats and their strides."""
    (target,) = pointers_of(call, (uint8, int8), dst)
    first, second = (*pointers_of(call, (*FLOATS, int32), *sources), NOWHERE)[:2]
    if not (core := vector_core(call)):
        return
    dtype, mode = first.dtype, as_enum(CMPMODE, mode, "cmpMode")
    if target.dtype is int8 and not sources[1:]:
        doubt(core, f"The vendor lists no {call} into int8 for the A2. Use a dst of uint8.")
    per_repeat = REPEAT_BYTES // dtype.size
    if extent[1:]:
        repeats, strides = field(call, "repeatTime", extent[0], MAX_REPEATS), extent[1]
    else:
        repeats, rest = divmod(field(call, "count", extent[0], INT32_MAX), per_repeat)
        strides = DENSE if sources[1:] else DENSE[1:-1]
        if rest:
            fail(
                "not-on-a2",
                f"{call} takes whole repeats, so a chip skips the last {rest} of its {extent[0]} "
                f"elements. Round the count up to a multiple of {per_repeat}.",
            )
    if repeats:
        lanes = Lanes.counting(repeats * per_repeat, per_repeat)
        value = 0 if sources[1:] else bits_of(scalar, dtype, call)
        comparison, trails = _decoded(call, mode, dtype, lanes, strides, True)
        core.issue(comparison, target, first, second, value=value)
        check_order(core, comparison, trails, target, first, second)


def _counted(
    dst: LocalU, src0: LocalTensor, src1: LocalTensor, cmpMode: CMPMODE, count: UInt32
) -> None:
    _compare("Compare", dst, (src0, src1), None, cmpMode, (count,))


def _repeated(
    dst: LocalU,
    src0: LocalTensor,
    src1: LocalTensor,
    cmpMode: CMPMODE,
    mask: Mask,
    repeatTime: UInt8,
    repeatParams: BinaryRepeatParams,
    *,
    isSetMask: bool = True,
) -> None:
    extent = repeatTime, binary_strides(repeatParams, "Compare")
    _compare("Compare", dst, (src0, src1), None, cmpMode, extent)


def _to_register(
    src0: LocalTensor,
    src1: LocalTensor,
    cmpMode: CMPMODE,
    mask: Mask,
    repeatParams: BinaryRepeatParams,
    *,
    isSetMask: bool = True,
) -> None:
    call, (first, second) = "Compare", pointers_of("Compare", FLOATS, src0, src1)
    dtype, strides = first.dtype, binary_strides(repeatParams, call)
    if not (core := vector_core(call)):
        return
    if lanes := lanes_of(core, call, mask, 1, REPEAT_BYTES // dtype.size, isSetMask):
        mode, one = as_enum(CMPMODE, cmpMode, "cmpMode"), Lanes(lanes.bits, 1, lanes.bits)
        comparison, _ = _decoded(call, mode, dtype, one, strides, False)
        core.issue(comparison, _new_compare_mask(core), first, second)


_TEXT = """\
It runs on PIPE_V, in float16 or float32, and for EQ in int32. The bits lie side by side in a dst
of bytes, the lowest first. It takes whole repeats of 256 bytes: as on a chip, the mask and dst's
strides are ignored."""

Compare = overloaded(
    "Compare",
    f"""Set a bit for each lane in which src0 and src1 compare so.

{_TEXT} With no dst, the masked lanes of one repeat go to the compare mask.""",
    [_counted, _repeated, _to_register],
)


def _with_scalar(call: str) -> Form:
    def counted(
        dst: LocalU, src0: LocalTensor, src1Scalar: Element, cmpMode: CMPMODE, count: UInt32
    ) -> None:
        _compare(call, dst, (src0,), src1Scalar, cmpMode, (count,))

    def repeated(
        dst: LocalU,
        src0: LocalTensor,
        src1Scalar: Element,
        cmpMode: CMPMODE,
        mask: Mask,
        repeatTime: UInt8,
        repeatParams: UnaryRepeatParams,
        *,
        isSetMask: bool = True,
    ) -> None:
        extent = repeatTime, unary_strides(repeatParams, call)
        _compare(call, dst, (src0,), src1Scalar, cmpMode, extent)

    text = f"Set a bit for each lane in which src0 and a scalar compare so.\n\n{_TEXT}"
    return overloaded(call, text, [counted, repeated])


Compares, CompareScalar = _with_scalar("Compares"), _with_scalar("CompareScalar")


@functools.cache
def _moving(call: str, dtype: DType, is_to_ub: bool) -> Operation:
    def code() -> Code:
        from ascend_jit.engine.rearranging import run_shuffle

        return run_shuffle(), flattened(Shuffle(RESULT_BYTES, 1, Loop(), Loop()), 0, 0)

    spans = [span(FIRST, READ, dtype, RESULT_BYTES), span(TARGET, WRITE, dtype, RESULT_BYTES)]
    spans[not is_to_ub] = spans[not is_to_ub]._replace(space=HOST)
    return operation(call, spans, code)


def load_compare_mask(core: Core, source: Pointer, call: str) -> None:
    core.issue(_moving(call, source.dtype, False), _new_compare_mask(core), source)


@declared
def SetCmpMask(src: LocalTensor) -> None:
    """Load the compare mask with 16 bytes, on PIPE_V, for a Select that has no mask.

    They hold the bits for selMode 0, the scalar for 1, and the address of the bits for 2.
    """
    (source,) = pointers_of("SetCmpMask", _ANY_TYPE, src, unit=RESULT_BYTES)
    if core := vector_core("SetCmpMask"):
        load_compare_mask(core, source, "SetCmpMask")


@declared
def GetCmpMask(dst: LocalTensor) -> None:
    """Store the 16 bytes of the compare mask, on PIPE_V, at a multiple of 16 bytes."""
    (target,) = pointers_of("GetCmpMask", _ANY_TYPE, dst, unit=RESULT_BYTES)
    if core := vector_core("GetCmpMask"):
        if target.dtype.bits == 64:
            doubt(core, f"The vendor lists no GetCmpMask into {target.dtype}. Use a narrower type.")
        source = compare_mask(core, "GetCmpMask")
        core.issue(_moving("GetCmpMask", target.dtype, True), target, source)
