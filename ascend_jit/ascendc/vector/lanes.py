"""Issuing an element-wise call: on the first `count` elements, or on a mask's lanes at strides."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from ascend_jit.ascendc.system import doubt, require_vector_cores
from ascend_jit.ascendc.vector.operands import MAX_REPEATS, field
from ascend_jit.ascendc.vector.overlap import blocks_of, clash, overlap_fault, overlap_message
from ascend_jit.ascendc.vector.registers import MASK, is_counting, lanes_of
from ascend_jit.ascendc.vector.walks import Lanes, Walk, operation, runs_of, span
from ascend_jit.base.diagnoses import fail
from ascend_jit.base.dtypes import DType, int4, int16
from ascend_jit.base.enums import RoundMode
from ascend_jit.base.errors import KernelError
from ascend_jit.base.integers import BLOCK_BYTES, REPEAT_BYTES, as_int
from ascend_jit.checking.bounds import require_aligned
from ascend_jit.engine.vector_records import Elementwise, LaneRun, flattened
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.jitted.records import READ, WRITE
from ascend_jit.machine.memory import NOWHERE, Pointer
from ascend_jit.machine.moves import DECODED
from ascend_jit.machine.operations import Code, Operation, Pass

# In blocks: each operand's stride between blocks, and then each one's between repeats.
Strides = tuple[int, ...]
_MAY_CHAIN = ("Add", "Sub", "Mul", "Max", "Min", "AddRelu", "SubRelu")
# Python programs have long been free to overlap these calls' operands.
_LENIENT = (
    "Add", "Sub", "Mul", "Div", "Max", "Min", "Adds", "Muls", "Maxs", "Mins", "LeakyRelu", "Abs",
    "Exp", "Relu", "Gelu", "Cast",
)  # fmt: skip


class Function(NamedTuple):
    """What a call does to each lane."""

    call: str
    name: str  # in the engine
    sources: int
    mode: RoundMode = RoundMode.CAST_NONE
    reads_target: bool = False
    # For a call whose lanes lie in a way of its own: its three walks, from the usual ones.
    rewalk: Callable[[list[Walk], bool], list[Walk]] | None = None


class _Plan(NamedTuple):
    operation: Operation
    walks: tuple[Walk, ...]
    lanes: Lanes
    gaps: range  # from the target to a source, at which they may overlap in a forbidden way
    has_flat_target: bool  # whether the blocks of a repeat are all written to one place


def apply(
    function: Function,
    pointers: list[Pointer],
    extent: tuple[Any, ...],
    value: int = 0,
    is_set_mask: bool = True,
) -> Lanes | None:
    """Issue a call on a target and its sources. `extent`: a count, or mask, repeats, strides.

    It returns the lanes that it worked on, if any.
    """
    core, call = current_core(), function.call
    for pointer in pointers:
        buffer = pointer.buffer
        if (buffer.place + pointer.address - buffer.start) % BLOCK_BYTES or pointer.nibble:
            require_aligned(pointer, call)
    if core.is_cube:
        require_vector_cores(core, call)
        return None
    target, first, second = (*pointers, NOWHERE, NOWHERE)[:3]
    dtypes = target.dtype, target.dtype if first is NOWHERE else first.dtype
    if is_set_mask and not extent[1:]:
        if MASK in core.registers:  # it works in count mode, and then resets the mode and the mask
            del core.registers[MASK]
        count = extent[0] if type(extent[0]) is int else as_int(extent[0], f"{call}'s count")
        plan = _counted(function, dtypes, count)
    else:
        mask, repeats, strides = extent if extent[1:] else (0, 1, ())
        lanes = lanes_of(core, call, mask, repeats, _per_repeat(dtypes), is_set_mask)
        if lanes and call == "Copy" and is_counting(core):
            lanes = _counted_for_each(core, lanes, dtypes[0], repeats)
        if strides[4:] and max(strides) > MAX_REPEATS:
            _forbid(core, call, wide_stride_message(call, strides))
        plan = _planned(function, dtypes, lanes, strides) if lanes else None
    if plan is None:
        return None
    core.issue(plan.operation, target, first, second, value=value)
    if plan.has_flat_target:  # CATLASS has such a Duplicate
        doubt_flat_target(core, call)
    for operand in range(1, function.sources + 1):
        if (gap := pointers[operand].address - target.address) in plan.gaps:
            _check_overlap(core, function, plan, dtypes, operand, gap)
    return plan.lanes


def wide_stride_message(call: str, strides: Strides) -> str:
    return (
        f"{call} got a block stride of {max(strides)}, and on a chip the field has 8 bits. Use the "
        "repeats' strides, or split the call."
    )


def doubt_flat_target(core: Core, call: str) -> None:
    doubt(core, f"{call}'s dst has a block stride of 0, which is undefined on a chip. Use 1.")


def _check_overlap(
    core: Core, function: Function, plan: _Plan, dtypes: tuple[DType, DType], operand: int, gap: int
) -> None:
    call = function.call
    may_chain = operand == 2 and call in _MAY_CHAIN and dtypes[0] is not int16
    fault = overlap_fault(plan.walks[0], plan.walks[operand], plan.lanes, gap, may_chain)
    if call == "Cast" and dtypes[0].bits > dtypes[1].bits:
        if fault or not gap:  # one of the vendor's examples does this
            doubt(core, overlap_message(call, fault or "starts where its narrower source does"))
    elif fault and may_chain:
        core.launch.forbid("not-on-a2", overlap_message(call, fault))
    elif fault:
        _forbid(core, call, overlap_message(call, fault))
    elif function.reads_target and dtypes[0] is not dtypes[1]:
        written, read = (plan.walks[at].trail(plan.lanes) for at in (0, operand))
        if clash(written, read, gap, True) or clash(read, written, -gap):
            fault = f"of {dtypes[0]} overlaps a source of {dtypes[1]}"
            core.launch.forbid("not-on-a2", overlap_message(call, fault))


def _forbid(core: Core, call: str, message: str) -> None:
    (core.launch.forbid if call in _LENIENT else fail)("not-on-a2", message)


def _per_repeat(dtypes: tuple[DType, DType]) -> int:
    return REPEAT_BYTES // max(dtypes[0].size, dtypes[1].size)


def _counted_for_each(core: Core, lanes: Lanes, dtype: DType, repeatTime: int) -> Lanes | None:
    """In count mode, Copy alone takes the count for each of its repeats."""
    count = (lanes.repeats - 1) * REPEAT_BYTES // dtype.size + lanes.last.bit_length()
    most = core.launch.chip.ub_capacity // dtype.size  # the routine has no room for a longer repeat
    bits = (1 << field("Copy", "count in the mask register", count, most)) - 1
    repeats = field("Copy", "repeatTime", repeatTime, MAX_REPEATS)
    return Lanes(bits, repeats, bits) if repeats else None


@functools.lru_cache(DECODED)
def _counted(function: Function, dtypes: tuple[DType, DType], count: int) -> _Plan | None:
    if count < 0:
        raise KernelError("bad-shape", f"{function.call} got a count of {count}; use 0 or more.")
    return (
        _planned(function, dtypes, Lanes.counting(count, _per_repeat(dtypes)), ())
        if count
        else None
    )


@functools.lru_cache(DECODED)
def _planned(
    function: Function, dtypes: tuple[DType, DType], lanes: Lanes, strides: Strides
) -> _Plan:
    """With no strides, each operand's lanes lie side by side."""
    call, name, sources, mode, reads_target, rewalk = function
    group, walks, count = 1 + (int4 in dtypes), [], len(strides) // 2
    if group > 1:
        lanes = Lanes(_in_pairs(lanes.bits, call), lanes.repeats, _in_pairs(lanes.last, call))
    for operand, dtype in enumerate((*dtypes, dtypes[1])):
        own, dense = min(operand, count - 1), _per_repeat(dtypes) * dtype.bits // 8 // BLOCK_BYTES
        block, repeat = (strides[own], strides[count + own]) if strides else (1, dense)
        walks.append(Walk.of(dtype.bits * group // 8, block, repeat))
    walks = rewalk(walks, bool(strides)) if rewalk else walks
    written = walks[0].trail(lanes)
    spans = [span(at, READ, dtypes[1], walks[at].trail(lanes)) for at in range(1, sources + 1)]
    spans += [span(0, READ, dtypes[0], written)] * reads_target
    spans += [span(0, WRITE, dtypes[0], written)]
    # Repeats that return to the same place see what earlier ones wrote: so a kernel sums rows.
    is_chained = bool(strides) and not reads_target and _returns(walks[0], lanes)

    def code() -> Code:
        from ascend_jit.engine.elementwise import run_elementwise
        from ascend_jit.engine.lanes import lane_function

        pieces, repeats, last = _pieces(walks, lanes, is_chained)
        first, second, third = (walk.size for walk in walks)
        record = Elementwise(
            lane_function(name, *dtypes, sources < 2, mode), sources, reads_target,
            first, second, third,
            walks[0].repeat_stride, walks[1].repeat_stride, walks[2].repeat_stride,
            repeats, last, is_chained, len(pieces),
        )  # fmt: skip
        return run_elementwise(), flattened(record, *pieces)

    # With a count, a target before its source writes only what has been read, unless it is wider.
    reach = max(each.region.end for each in spans)
    gaps = range(1 - reach, reach if strides or dtypes[0].bits > dtypes[1].bits else 0)
    is_flat = not walks[0].block_stride and lanes.bits >> walks[0].per_block > 0
    size, used = max(dtype.size for dtype in dtypes), walks[: 1 + sources]
    passes = [Pass(call, size, lanes.repeats, tuple(walk.strides for walk in used))]
    whole = operation(call, spans, code, not (is_chained or reads_target), passes)
    return _Plan(whole, tuple(walks), lanes, gaps, is_flat)


def _in_pairs(bits: int, call: str) -> int:
    digits = f"{bits:0128b}"
    if digits[::2] != digits[1::2]:
        raise KernelError(
            "bad-shape",
            f"{call} takes only one of the two int4 elements of a byte. Use an even count or mask.",
        )
    return int(digits[::2], 2)


def _returns(target: Walk, lanes: Lanes) -> bool:
    blocks, repeats = blocks_of(target, lanes.bits), min(lanes.repeats, MAX_REPEATS)
    places = {block + turn * target.repeat_stride for block in blocks for turn in range(repeats)}
    return len(places) < repeats * len(blocks)


def _pieces(walks: list[Walk], lanes: Lanes, is_chained: bool) -> tuple[list[LaneRun], int, int]:
    """The pieces of a repeat, the repeats, and the lane at which the last one ends."""
    target, first, second = walks
    pieces = [
        LaneRun(lane, count, target.at(lane), first.at(lane), second.at(lane))
        for lane, count in runs_of(lanes.bits, walks)
    ]
    (lane, count, *_), last = pieces[0], lanes.last.bit_length()
    if pieces[1:] or is_chained or any(w.repeat_stride != count * w.size for w in walks):
        return pieces, lanes.repeats, last
    last += (lanes.repeats - 1) * count
    return [pieces[0]._replace(lanes=last - lane)], 1, last
