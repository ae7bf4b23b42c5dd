"""What each of a launch's operations and notes costs, from the published rates."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from ascend_jit.base.enums import BT, FB, GM, HOST, L0A, L0B, L1, UB, Pipe
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, REPEAT_BYTES, ceil_div
from ascend_jit.base.regions import Region
from ascend_jit.engine.instructions import Mmad
from ascend_jit.engine.job import HF32_EVEN
from ascend_jit.machine.jitted.records import QUEUED, READ, SCALAR, UNIT_FLAG, UNSEEN, WRITE
from ascend_jit.machine.operations import Kind, Operation, Pass, Span
from ascend_jit.machine.pipes import LANE_OF, packed
from ascend_jit.machine.recording import Note, Topic
from ascend_jit.timing.model import rates as model_rates
from ascend_jit.timing.model.records import Constants, Records
from ascend_jit.timing.timeline import rates
from ascend_jit.timing.timeline.jitted import records as r
from ascend_jit.timing.timeline.jitted.records import Price

_ACTIONS = {
    Topic.SEND: r.SEND,
    Topic.RECEIVE: r.RECEIVE,
    Topic.MULTIPLY: r.MULTIPLY,
    Topic.STORE: r.STORE,
    Topic.RELEASE: r.RELEASE,
    Topic.CALLBACK: r.CALLBACK,
    Topic.L2_HINT: r.L2_HINT,
    Topic.COLLECTIVE: r.COLLECTIVE,
}
_BYTES_PER_CYCLE_TO = {
    L0A: model_rates.L0A_BYTES_PER_CYCLE,
    L0B: model_rates.L0B_BYTES_PER_CYCLE,
    BT: model_rates.BIAS_BYTES_PER_CYCLE,
    FB: model_rates.BIAS_BYTES_PER_CYCLE,
}
LINK_LANE = LANE_OF[Pipe.PIPE_MTE3]  # any would do, since the links have only one


def price_list(deeds: Sequence[Operation | Note], constants: Constants) -> tuple[Records, Records]:
    """A price for each, and the regions of GM that those point to."""
    regions: list[Region] = []
    prices = [
        _of_note(deed) if isinstance(deed, Note) else _of_operation(deed, constants, regions)
        for deed in deeds
    ]
    return np.array(prices, r.PRICE), np.array(regions, r.REGION)


def _of_note(note: Note) -> Price:
    lane = LINK_LANE if note.topic is Topic.COLLECTIVE else LANE_OF[note.pipe]
    latency = rates.FLAG_CYCLES * (note.topic is Topic.SEND)
    return Price(_ACTIONS[note.topic], lane, latency=latency, detail=note.detail)


def _of_operation(operation: Operation, constants: Constants, regions: list[Region]) -> Price:
    kind, in_gm = operation.kind, operation.global_spans
    if kind is Kind.PRODUCT:  # notes say when its tiles run
        results = [span for span in in_gm if span.mode != READ]
        return _in_regions(Price(r.TOUCH), results, regions) if results else Price()
    if kind is Kind.COLLECTIVE or operation.traits & UNSEEN:
        return Price()

    price = Price(
        lane=LANE_OF[operation.pipe],
        before=packed(operation.before),
        after=packed(operation.after),
        has_unit_flag=bool(operation.traits & UNIT_FLAG),
    )
    if kind in (Kind.SET, Kind.WAIT, Kind.BARRIER):
        return _of_flag(operation, price)
    if operation.pipe is Pipe.PIPE_S:
        elements = max(_bytes_in([span]) // span.dtype.size for span in operation.spans)
        action = r.CACHED_ACCESS if in_gm else r.FIXED
        return price._replace(action=action, lane=SCALAR, cycles=rates.ACCESS_ISSUE * elements)
    if operation.code is None and not (kind is Kind.COPY and operation.spans[0].mode == READ):
        return price  # it only marks bytes for the checks

    price = price._replace(action=r.FIXED, issue=rates.CALL_ISSUE)
    if kind is Kind.MMAD:
        return price._replace(cycles=_mmad_cycles(operation))
    if in_gm:
        return _in_regions(_of_transfer(operation, price, constants), in_gm, regions)
    if kind is Kind.VECTOR:
        return _of_vector(operation, price)
    return _of_move(operation, price)


def _of_flag(operation: Operation, price: Price) -> Price:
    price = price._replace(
        issue=rates.QUEUE_ISSUE if operation.traits & QUEUED else rates.FLAG_ISSUE
    )
    if operation.partner is None:
        return price
    if operation.kind is Kind.SET:
        return price._replace(action=r.SET, route=packed([(operation.pipe, operation.partner)]))
    return price._replace(action=r.WAIT, route=packed([(operation.partner, operation.pipe)]))


def _mmad_cycles(operation: Operation) -> float:
    assert operation.code is not None
    mmad, dtype = cast(Mmad, operation.code()[1]), operation.spans[0].dtype
    depth = dtype.c0 / 2 if dtype.bits == 32 and mmad.conversion < HF32_EVEN else dtype.c0
    fractals = ceil_div(mmad.m, FRACTAL) * ceil_div(mmad.n, FRACTAL) * ceil_div(mmad.k, dtype.c0)
    return fractals * dtype.c0 / depth + model_rates.MMAD_CYCLES


def _of_vector(operation: Operation, price: Price) -> Price:
    passes = operation.passes or [_plain_pass(operation)]
    if len(passes) == 1 and (strides := passes[0].strides):
        blocks, repeats = np.array([*strides, (0, 0), (0, 0)][:3]).T // BLOCK_BYTES
        return price._replace(
            action=r.BANKED,
            cycles=rates.VECTOR_CYCLES,
            repeats=passes[0].repeats,
            repeat_cycles=_repeat_cycles(passes[0].function, passes[0].size),
            operands=len(strides),
            block_strides=blocks,
            repeat_strides=repeats,
        )
    instructions, cycles = 0, 0.0
    for function, size, repeats, _ in passes:
        parts = [((function, 1), 1)]
        if function in rates.FORMULAS:
            parts = [*zip(rates.LIKE, rates.FORMULAS[function], strict=True)]
        for (name, turns), count in parts:
            instructions += count
            cycles += count * repeats * turns * _repeat_cycles(name, size)
    cycles += instructions * rates.VECTOR_CYCLES
    return price._replace(issue=instructions * rates.CALL_ISSUE, cycles=cycles)


def _plain_pass(operation: Operation) -> Pass:
    size = max(_bytes_in([span]) for span in operation.spans)
    return Pass(operation.call, operation.spans[-1].dtype.size, ceil_div(size, REPEAT_BYTES))


def _repeat_cycles(function: str, size: int) -> float:
    return rates.REPEAT_CYCLES.get(function.lower(), (1, 1))[size > 2]


def _of_move(operation: Operation, price: Price) -> Price:
    """From one on-chip memory to another."""
    written = [span for span in operation.spans if span.mode != READ] or operation.spans
    size, target = _bytes_in(written), written[0].space
    if operation.kind is Kind.FIXPIPE:
        return price._replace(cycles=_fixpipe_cycles(written))
    if operation.pipe is Pipe.PIPE_V:
        return price._replace(cycles=size / rates.ON_CHIP_BYTES_PER_CYCLE + rates.VECTOR_CYCLES)
    if any(span.mode == READ and span.space in (UB, HOST) for span in operation.spans):
        cycles = size / rates.VECTOR_CORE_BYTES_PER_CYCLE + rates.COPY_CYCLES  # by way of L2
        return price._replace(cycles=cycles, latency=model_rates.LATENCY_CYCLES)
    cycles = size / _BYTES_PER_CYCLE_TO.get(target, rates.ON_CHIP_BYTES_PER_CYCLE)
    latency = model_rates.L0_LOAD_CYCLES - rates.L0_LOAD_CYCLES
    return price._replace(cycles=cycles + rates.L0_LOAD_CYCLES, latency=latency)


def _fixpipe_cycles(written: Sequence[Span]) -> float:
    elements = _bytes_in(written) / written[0].dtype.size
    return elements / model_rates.FIXPIPE_ELEMENTS_PER_CYCLE + model_rates.FIXPIPE_CYCLES


def _of_transfer(operation: Operation, price: Price, constants: Constants) -> Price:
    span, rate, unaligned = operation.global_spans[-1], constants.core_bytes_per_cycle, 0.0
    is_to_cube = any(s.mode != READ and s.space in (L1, L0A, L0B) for s in operation.spans)
    if operation.kind is Kind.FIXPIPE:
        by_elements = model_rates.FIXPIPE_ELEMENTS_PER_CYCLE * span.dtype.size
        rate = min(model_rates.FIXPIPE_BYTES_PER_CYCLE, by_elements)
        unaligned = model_rates.UNALIGNED_STORE_COST / constants.unaligned_bytes_per_cycle
    elif is_to_cube:
        unaligned = 16 / max(span.dtype.bits, 16) / constants.unaligned_bytes_per_cycle
    elif not operation.is_for_the_cube:
        rate = rates.VECTOR_CORE_BYTES_PER_CYCLE
    return price._replace(
        action=r.TRANSFER,
        cycles=rates.COPY_CYCLES,
        latency=model_rates.LATENCY_CYCLES,
        access={READ: r.READS, WRITE: r.WRITES}.get(span.mode, r.READS | r.WRITES),
        bytes_per_cycle=rate,
        unaligned_cycles=unaligned,
        is_to_cube=is_to_cube,
    )


def _in_regions(price: Price, spans: Sequence[Span], regions: list[Region]) -> Price:
    first = len(regions)
    regions += (
        Region(*span.region.simplified())
        for span in spans
        if span.operand == spans[-1].operand and span.region.width
    )
    return price._replace(first_region=first, end_region=len(regions))


def _bytes_in(spans: Sequence[Span]) -> int:
    return sum(span.region.runs * span.region.width for span in spans if span.region.width)


def bytes_to_cube(operation: Operation) -> dict[str, int]:
    """What a copy brings to L1, L0A or L0B, or a Fixpipe to GM, by where it goes."""
    written = [span for span in operation.spans if span.mode != READ]
    is_store = operation.kind is Kind.FIXPIPE and written[0].space == GM
    is_load = operation.kind is Kind.COPY and written and written[0].space in (L1, L0A, L0B)
    return {written[0].space: _bytes_in(written)} if is_store or is_load else {}
