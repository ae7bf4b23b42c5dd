"""Reductions of a whole tensor to one value, and the registers that hand a result to the kernel."""

import functools
from typing import Any

from ascend_jit.ascendc.system import doubt
from ascend_jit.ascendc.tensor import LocalTensor
from ascend_jit.ascendc.vector.operands import FLOATS, MAX_STRIDE, field, pointers_of, vector_core
from ascend_jit.ascendc.vector.overlap import doubt_ahead
from ascend_jit.ascendc.vector.params import ReduceType
from ascend_jit.ascendc.vector.reductions import (
    EXTREME,
    EXTREME_KIND,
    FOLDS,
    MAX,
    MIN,
    RESULT_SPAN,
    SUM,
    SignedMask,
)
from ascend_jit.ascendc.vector.registers import (
    MASK,
    MaskState,
    expect_normal_mode,
    lanes_of,
    result_register,
)
from ascend_jit.ascendc.vector.walks import Lanes, Walk, operation, span
from ascend_jit.base.arrays import Array
from ascend_jit.base.calls import Element, Form, Int32, Template, by_hand, overloaded
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import DType, as_dtype
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, INT32_MAX, REPEAT_BYTES, ceil_div, round_up
from ascend_jit.base.regions import Region
from ascend_jit.checking.bounds import require_aligned
from ascend_jit.engine.instructions import WRITTEN
from ascend_jit.engine.vector_records import Reduction, flattened
from ascend_jit.machine.cores import Core
from ascend_jit.machine.jitted.records import READ, WRITE
from ascend_jit.machine.memory import NOWHERE
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import FIRST, SECOND, TARGET, Code, Operation, Pass, altered

_SUM, _SUM_KIND = "the register of sums", "the type of the sum"


def _total(
    call: str,
    kind: ReduceType,
    tensors: tuple[Any, Any, Any],
    extent: tuple[Any, ...],
    has_index: bool = False,
    is_set_mask: bool = True,
) -> None:
    """`extent` is a count, or a mask, the repeats and their stride."""
    is_counted = not extent[1:]
    is_in_order = is_counted and kind is SUM  # which needs no room to work in
    target, source, *room = pointers_of(call, FLOATS, *tensors[: 3 - is_in_order], unit=1)
    dtype, has_index = source.dtype, bool(has_index)
    require_aligned(target, call, dtype.size * (1 + has_index))
    for pointer in (source, *room):
        require_aligned(pointer, call)
    if not (core := vector_core(call)):
        return
    per_repeat, stride = REPEAT_BYTES // dtype.size, 8
    if not is_in_order:
        expect_normal_mode(core, call)
    if not is_counted:
        lanes = lanes_of(core, call, extent[0], extent[1], per_repeat, True, INT32_MAX)
        stride = field(call, "srcRepStride", extent[2], MAX_STRIDE)
    elif is_set_mask:
        count = field(call, "count", extent[0], INT32_MAX)
        lanes = Lanes.counting(count, per_repeat) if count else None
    else:
        lanes = lanes_of(core, call, 0, 1, per_repeat, False)
    if is_set_mask:
        core.registers[MASK] = MaskState(spoiler="" if is_in_order else call)
    if not lanes:
        return
    if kind is SUM:
        core.registers[_SUM_KIND] = (dtype, False) if is_in_order else None
    else:
        core.registers[EXTREME_KIND] = (dtype, False) if stride == 8 else None
    total = _decoded(call, kind, dtype, lanes, stride, is_counted, has_index)
    register = result_register(core, _SUM if kind is SUM else EXTREME)
    # The scalar unit fetches the result and stores it. A few short forms do without.
    core.issue(
        altered(total, after="V_S S_V S_MTE3"),
        target,
        source,
        room[0] if room else NOWHERE,
        quant=register,
    )
    if has_index and (count := total.extents[0][1] // dtype.size) > 2**dtype.bits:
        doubt(
            core,
            f"{call} covers {count} elements, and an index of {dtype} ends at {2**dtype.bits - 1}. "
            "Split the call, or use float32.",
        )
    if room and lanes.repeats > 1:
        doubt_ahead(core, f"{call}'s sharedTmpBuffer", room[0], source, total.extents[0][1])


def _room_for(kind: ReduceType, size: int, repeats: int, has_index: bool) -> tuple[int, int]:
    """The bytes that a first round of results fills, and those that all the rounds need."""
    first = results = repeats * size * (1 if kind is SUM else 2)
    needed = round_up(first, BLOCK_BYTES)
    while has_index and results > 2 * size:  # an index is traced back through every round
        results = ceil_div(results, REPEAT_BYTES) * 2 * size
        needed += round_up(results, BLOCK_BYTES)
    return first, needed


def _explain_room(call: str) -> tuple[str, str]:
    return f"{call}'s sharedTmpBuffer", "It holds a result for each repeat: give it more room."


@functools.lru_cache(DECODED)
def _decoded(
    call: str,
    kind: ReduceType,
    dtype: DType,
    lanes: Lanes,
    stride: int,
    is_counted: bool,
    has_index: bool,
) -> Operation:
    size, (name, sign), is_in_order = dtype.size, FOLDS[kind], is_counted and kind is SUM
    source, group = Walk.of(size, 1, stride), REPEAT_BYTES // size
    spans, spoiled = [span(FIRST, READ, dtype, source.trail(lanes)), RESULT_SPAN], 0
    if not is_in_order:
        repeats = lanes.repeats - (lanes.last != lanes.bits)  # a tail reuses the room
        spoiled, needed = _room_for(kind, size, repeats, has_index)
        room = span(SECOND, WRITE, dtype, spoiled)._replace(reach=needed, explain=_explain_room)
        if has_index and lanes.repeats == 1:  # its only result goes straight to dst
            room, spoiled = room._replace(is_exact=False), 0
        spans.append(room)
        if has_index and repeats > 1:  # the later rounds
            spans.append(room._replace(region=Region.contiguous(0, needed), is_exact=False))
    spans.append(span(TARGET, WRITE, dtype, size * (1 + has_index)))

    def code() -> Code:
        from ascend_jit.engine.lanes import lane_function
        from ascend_jit.engine.repeat_functions import fold_function
        from ascend_jit.engine.repeatwise import run_total

        fold = fold_function(name, dtype, group)
        add = lane_function("add", dtype, dtype) if is_in_order else 0
        result = 0, size if has_index else -1, size
        record = Reduction(fold, size, group, sign, 0, *result, source.strides, add, spoiled)
        return run_total(), flattened(lanes.record(), record)

    rounds = [lanes.repeats] + [ceil_div(lanes.repeats, group)] * (lanes.repeats > 1)
    return operation(call, spans, code, passes=[Pass("ReduceRepeat", size, n) for n in rounds])


_TEXT = """\
It runs on PIPE_V, in float16 or float32. It takes `count` elements, or a mask's lanes of any
number of repeats, `srcRepStride` blocks apart. It leaves junk in sharedTmpBuffer, which holds"""


def _sum_counted(
    dst: LocalTensor,
    src: LocalTensor,
    sharedTmpBuffer: LocalTensor,
    count: Int32,
    *,
    isSetMask: bool = True,
) -> None:
    _total("ReduceSum", SUM, (dst, src, sharedTmpBuffer), (count,), False, isSetMask)


def _sum_masked(
    dst: LocalTensor,
    src: LocalTensor,
    sharedTmpBuffer: LocalTensor,
    mask: SignedMask,
    repeatTime: Int32,
    srcRepStride: Int32,
) -> None:
    _total("ReduceSum", SUM, (dst, src, sharedTmpBuffer), (mask, repeatTime, srcRepStride))


ReduceSum = overloaded(
    "ReduceSum",
    f"""dst[0] = the sum of src.

{_TEXT} an
element for each repeat. A repeat's sum is a tree of pairs, and so is the sum of the repeats; with
a count, the repeats add up in order and sharedTmpBuffer is not used.""",
    [_sum_counted, _sum_masked],
)


def _extreme(call: str, kind: ReduceType, what: str) -> Form:
    def counted(
        dst: LocalTensor,
        src: LocalTensor,
        sharedTmpBuffer: LocalTensor,
        count: Int32,
        calIndex: bool = False,
    ) -> None:
        _total(call, kind, (dst, src, sharedTmpBuffer), (count,), calIndex)

    def masked(
        dst: LocalTensor,
        src: LocalTensor,
        sharedTmpBuffer: LocalTensor,
        mask: SignedMask,
        repeatTime: Int32,
        srcRepStride: Int32,
        calIndex: bool = False,
    ) -> None:
        _total(call, kind, (dst, src, sharedTmpBuffer), (mask, repeatTime, srcRepStride), calIndex)

    text = f"""dst[0] = the {what} of src. With calIndex, dst[1] has the bits of its first index.

{_TEXT} two
elements for each repeat, and with calIndex the same again for those results."""
    return overloaded(call, text, [counted, masked])


ReduceMax, ReduceMin = _extreme("ReduceMax", MAX, "maximum"), _extreme("ReduceMin", MIN, "minimum")


def _held(core: Core, call: str, name: str, key: str, dtype: DType, source: str) -> Array:
    """The bytes of a register, once the reduction that fills it has run."""
    if not (kind := core.registers.get(key)):
        raise KernelError("call-order", f"{call} has no result to return. Call it after {source}.")
    if kind[0] is not dtype:
        raise KernelError(
            "type-mismatch", f"{call} asks for {dtype} of a reduction in {kind[0]}. Use that type."
        )
    core.log.drain()
    buffer = result_register(core, name).buffer
    if buffer.states_of(buffer.region)[0, 0] != WRITTEN:
        fail(
            "unwritten-read",
            f"{call} returns a reduction of elements that nothing wrote. Check its count or mask.",
        )
    return buffer.array


def _sum_register(call: str) -> Form:
    def form(dtype: Template) -> Element:
        core, kind = vector_core(call), as_dtype(dtype)
        if not core:
            return 0
        return _held(core, call, _SUM, _SUM_KIND, kind, "ReduceSum with a count").view(kind).item(0)

    return overloaded(call, "The result of the latest ReduceSum with a count, on PIPE_S.", [form])


def _extreme_register(call: str) -> Form:
    @by_hand
    def form(dtype: Template) -> tuple[float, int]:
        core, kind = vector_core(call), as_dtype(dtype)
        if not core:
            return 0, 0
        source = "a maximum or minimum of repeats that lie side by side, outside count mode"
        held, ones = _held(core, call, EXTREME, EXTREME_KIND, kind, source), 2**kind.bits - 1
        index = held.view("u4").item(1) if core.registers[EXTREME_KIND][1] else ones
        return held.view(kind).item(0), index & ones

    text = """The extreme of all the repeats of the latest ReduceRepeat, and its index, on PIPE_S.

After ReduceMax or ReduceMin a chip's index is wrong, and here all its bits are set. C++ returns
the two through references."""
    return overloaded(call, text, [form])


GetReduceRepeatSumSpr, GetAccVal = map(_sum_register, ("GetReduceRepeatSumSpr", "GetAccVal"))
GetReduceRepeatMaxMinSpr = _extreme_register("GetReduceRepeatMaxMinSpr")
GetReduceMaxMinCount = _extreme_register("GetReduceMaxMinCount")
