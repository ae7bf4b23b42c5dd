"""What a core issues to a pipe. An operation is decoded once, and each issue adds its addresses."""

import functools
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from threading import Lock
from typing import Any, NamedTuple

from ascend_jit.base.dtypes import DType, uint8
from ascend_jit.base.enums import GM, HOST, L0C, L1, UB, Pipe
from ascend_jit.base.regions import Region
from ascend_jit.engine.instructions import WRITTEN
from ascend_jit.engine.job import Job
from ascend_jit.engine.plan import PreparedJob, prepare
from ascend_jit.machine.jitted.records import (
    AS_TILES,
    FOR_THE_CUBE,
    IN_ORDER,
    NO_JUNK,
    PADDING_JUNK,
    READ,
    SETS,
    SOME_JUNK,
    UNIT_FLAG,
    UNSCHEDULED,
    WAITS,
)
from ascend_jit.machine.pipes import (
    LANE_OF,
    MEMORIES,
    MESSAGE,
    Fence,
    fences,
    fences_in_product,
    packed,
    pipe_in_product,
)

TARGET, FIRST, SECOND, BIAS, QUANT = range(5)  # an issue's operands
Code = tuple[int, Sequence[int]]  # a routine's address, and the integers of its instruction
LABELS: list[tuple[DType, str, bool]] = []  # for the ledger: a span's type, call and `is_exact`
_encoding = Lock()


class Kind(IntEnum):
    COPY = 0
    VECTOR = 1
    MMAD = 2
    FIXPIPE = 3
    PRODUCT = 4
    SET = 5
    WAIT = 6
    BARRIER = 7
    COLLECTIVE = 8


class Span(NamedTuple):
    """Bytes that an operation reads or writes, counted from an operand's address."""

    operand: int
    mode: int
    space: str
    dtype: DType
    region: Region
    reach: int = 0  # if not 0, the bytes that must exist, padding included
    tick: int = 0  # how much later than the issue it happens, on its actor's clock
    explain: Callable[[str], tuple[str, str]] | None = None  # for a call: its name here, and a fix
    is_exact: bool = True  # or else the region only bounds the bytes that are touched


class Pass(NamedTuple):
    """One vector instruction, as far as its time goes."""

    function: str  # a call's name, or a lane function's
    size: int  # of the widest element
    repeats: int
    strides: tuple[tuple[int, int], ...] = ()  # each operand's, of blocks and repeats, in bytes


@dataclass(eq=False, slots=True, weakref_slot=True)
class Operation:
    """With neither `code` nor a `job`, it moves no data, and only the checks see it."""

    call: str
    kind: Kind
    pipe: Pipe
    spans: Sequence[Span] = ()  # those that it reads come first
    code: Callable[[], Code] | None = None  # which may compile, so it waits for the first issue
    job: Job | None = None
    junk: int = NO_JUNK
    leaves: int = WRITTEN
    reads_first: bool = False
    adds_bias: bool = False
    partner: Pipe | None = None  # the other end of a flag
    alignments: dict[int, int] = field(default_factory=dict)  # of its operands' addresses, in bytes
    traits: int = 0
    before: Sequence[Fence] = ()  # the flags and barriers that the vendor's call has inside it
    after: Sequence[Fence] = ()
    must_pair: bool = False  # of a flag: whether a set that nothing waits for is a fault
    passes: Sequence[Pass] = ()  # of a vector call, unless its spans' lengths tell them

    # Each operand's index, the bytes that it needs, whether it is written, and its alignment.
    extents: Sequence[tuple[int, int, bool, int]] = field(init=False)
    address: int = field(init=False, default=0)  # of its record, once it has one
    global_spans: Sequence[Span] = field(init=False, default=())
    on_chip_spans: Sequence[Span] = field(init=False, default=())
    prepared: PreparedJob = field(init=False)
    _records: "list[array[int]]" = field(init=False)

    def __post_init__(self) -> None:
        extents: dict[int, tuple[int, int, bool, int]] = {}
        for span in self.spans:
            extent = span.reach or span.region.end
            if span.operand in extents:
                extent = max(extent, extents[span.operand][1])
            unit = self.alignments.get(span.operand, 1)
            extents[span.operand] = span.operand, extent, span.mode != READ, unit
        self.extents = [*extents.values()]

    def encode(self) -> None:
        """Make the record that the jitted code reads: a `Header`, and then its spans."""
        in_gm = [span for span in self.spans if span.space == GM]
        own = [span for span in self.spans if span.space != GM]
        on_chip = [span for span in own if span.space != HOST]
        routine, integers = self.code() if self.code else (0, ())
        instruction, schedule = array("q", integers), UNSCHEDULED
        if self.job:
            schedule, self.prepared = AS_TILES, prepare(self.job)
        if routine or on_chip:
            schedule |= IN_ORDER
        writes_own = bool(own) and own[-1].mode != READ
        junk = PADDING_JUNK if (self.kind, self.junk) == (Kind.VECTOR, SOME_JUNK) else self.junk
        words = [schedule, len(in_gm), len(on_chip), bool(own), writes_own]
        words += routine, instruction.buffer_info()[0], junk, self.leaves
        words += self.kind in (Kind.SET, Kind.WAIT), self.reads_first, self.adds_bias
        words += self._ordering()
        for span in in_gm + on_chip:
            label, lane = _label(span.dtype, self.call, span.is_exact), LANE_OF[self.pipe_of(span)]
            space = 0 if span.space == GM else MEMORIES.index(span.space)
            words += span.operand, span.mode, span.tick, label, lane, space
            words += span.region.simplified()
        record = array("q", words)
        with _encoding:
            if not self.address:  # another thread's launch may have come first, and be using it
                self.global_spans, self.on_chip_spans = in_gm, on_chip
                self._records, self.address = [record, instruction], record.buffer_info()[0]

    @property
    def is_for_the_cube(self) -> bool:
        return self.kind is Kind.PRODUCT or any(span.space in (L1, L0C) for span in self.spans)

    def pipe_of(self, span: Span) -> Pipe:
        return pipe_in_product(span.space, span.mode) if self.kind is Kind.PRODUCT else self.pipe

    def _ordering(self) -> list[int]:
        """The header's fields from `traits` on."""
        traits = self.traits | FOR_THE_CUBE * self.is_for_the_cube
        before, after, route = self.before, self.after, 0
        if self.kind is Kind.PRODUCT:
            traits |= UNIT_FLAG
            before = after = fences_in_product({*map(self.pipe_of, self.spans)})
        signal = {Kind.SET: SETS, Kind.WAIT: WAITS}.get(self.kind, 0)
        if self.partner is not None:
            ends = (self.pipe, self.partner) if signal == SETS else (self.partner, self.pipe)
            route = packed([ends])
        label = _label(uint8, self.call, True)
        from_ub = self.kind is Kind.COPY and any(span.space == UB for span in self.spans)
        request = fences("V_MTE3 " * from_ub + MESSAGE)
        waits = map(packed, (before, after, request))
        return [traits, *waits, signal, route, self.must_pair, label]


@functools.cache
def _label(dtype: DType, call: str, is_exact: bool) -> int:
    with _encoding:
        LABELS.append((dtype, call, is_exact))
        return len(LABELS) - 1


@functools.cache
def signal(
    call: str, kind: Kind, pipe: Pipe, partner: Pipe | None = None, must_pair: bool = False
) -> Operation:
    """One end of a flag. The value that it is issued with tells it from others."""
    return Operation(call, kind, pipe, partner=partner, must_pair=must_pair)


@functools.cache
def barrier(call: str, events: str = "ALL_S") -> Operation:
    """Flags that are set and waited for at once. By default, every pipe waits for every other."""
    after = fences(events)
    return Operation(call, Kind.BARRIER, after[0][0] if after else Pipe.PIPE_S, after=after)


@functools.lru_cache(2**14)
def altered(operation: Operation, before: str = "", after: str = "", **changes: Any) -> Operation:
    """The same work with other fields, or with flags around it."""
    return replace(operation, before=fences(before), after=fences(after), **changes)
