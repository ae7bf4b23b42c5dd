"""What a core issues to a pipe. An operation is decoded once, and each issue adds its addresses."""

import functools
from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from threading import Lock
from typing import NamedTuple

from ascend_jit.base.dtypes import DType
from ascend_jit.base.enums import GM, HOST, Pipe
from ascend_jit.base.regions import Region
from ascend_jit.engine.instructions import WRITTEN
from ascend_jit.engine.job import Job
from ascend_jit.engine.plan import PreparedJob, prepare
from ascend_jit.machine.jitted.records import (
    AS_TILES,
    IN_ORDER,
    NO_JUNK,
    PADDING_JUNK,
    READ,
    SOME_JUNK,
    UNSCHEDULED,
)

TARGET, FIRST, SECOND, BIAS, QUANT = range(5)  # an issue's operands
Code = tuple[int, Sequence[int]]  # a routine's address, and the integers of its instruction
LABELS: list[tuple[DType, str]] = []  # each type and call that a span has had, for the ledger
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
        for span in in_gm + on_chip:
            label = _label(span.dtype, self.call)
            words += span.operand, span.mode, span.tick, label, *span.region.simplified()
        record = array("q", words)
        with _encoding:
            if not self.address:  # another thread's launch may have come first, and be using it
                self.global_spans, self.on_chip_spans = in_gm, on_chip
                self._records, self.address = [record, instruction], record.buffer_info()[0]


@functools.cache
def _label(dtype: DType, call: str) -> int:
    with _encoding:
        LABELS.append((dtype, call))
        return len(LABELS) - 1


@functools.cache
def signal(call: str, kind: Kind, pipe: Pipe, partner: Pipe | None = None) -> Operation:
    """A flag or a barrier. The value that it is issued with tells it from others."""
    return Operation(call, kind, pipe, partner=partner)
