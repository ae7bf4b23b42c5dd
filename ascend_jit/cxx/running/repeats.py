"""Which of a core's messages the runtime may answer itself when they come again, and how.

A message may be repeated if all that it did was to issue operations and to change one *state*: a
queue, an event, or the core's registers. In the same state, the same message from the same line
then passes the same checks and does the same, so long as the queues that its tensors come from are
as they were. runtime/repeats.cpp is the other half.
"""

import ctypes
import functools
import inspect
import operator
import struct
from array import array
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from ascend_jit.ascendc import advanced, copies, cube, vector
from ascend_jit.ascendc.tensor import Tensor
from ascend_jit.base.enums import L0C, UB
from ascend_jit.checking import edges
from ascend_jit.cxx.running.crossing import scope
from ascend_jit.machine.cores import Core, Issued, current_core
from ascend_jit.machine.memory import Buffer, Pointer
from ascend_jit.machine.moves import UNITS

_BUCKETS, _MAX_RECORDS, _MAX_ROWS, _MAX_STATES = 1024, 4096, 64, 128
_STATES_PER_CALL = 8  # at most: its own, and its tensors' queues
_MAX_ALIKE = 64  # records in a bucket, which the runtime tries in turn
_TABLE_IN_CORE = 32  # the byte of runtime.h's Core that points to the table
_FIXED = 0, 0, 0, 1, 0, 0  # the leeway of a tensor that may not move

# The calls whose checks depend on a tensor's address only for its bounds, alignment and row.
_MOVABLE = ("DataCopy", "DataCopyPad", "LoadData", "LoadDataWithTranspose", "Mmad", "Fixpipe")


class _State(NamedTuple):
    get: Callable[[], Hashable]
    put: Callable[[Any], None]


def _nothing(core: Core, arguments: tuple[Any, ...]) -> tuple[Hashable, Callable[[], _State]]:
    return None, lambda: _State(tuple, lambda _: None)


def _registers(core: Core, arguments: tuple[Any, ...]) -> tuple[Hashable, Callable[[], _State]]:
    def get() -> Hashable:
        modes = core.atomic, core.atomic_dtype, core.hf32_mode
        # The checks read these too, and no repeat changes them.
        facts = not core.tile_inputs, not core.objects, core.has_multiplied
        return *modes, (facts, core.on_chip_used.get(UB)), *core.registers.items()

    def put(state: Any) -> None:
        core.atomic, core.atomic_dtype, core.hf32_mode, _, *registers = state
        core.registers.clear()
        core.registers.update(registers)

    return core, lambda: _State(get, put)


def _event(core: Core, arguments: tuple[Any, ...]) -> tuple[Hashable, Callable[[], _State]]:
    key, counts = arguments[::-1], core.events
    return key, lambda: _State(
        functools.partial(counts.get, key, 0), functools.partial(counts.__setitem__, key)
    )


def _barrier(core: Core, arguments: tuple[Any, ...]) -> tuple[Hashable, Callable[[], _State]]:
    """Whether an event is set twice, which no repeat brings about."""
    counts = core.events.values()
    return "barrier", lambda: _State(lambda: max(counts, default=0) > 1, lambda _: None)


def _buffers(core: Core, arguments: tuple[Any, ...]) -> tuple[Hashable, Callable[[], _State]]:
    """A queue's or a TBuf's."""
    owner = arguments[0]
    get = functools.partial(operator.attrgetter("state", "dealt"), owner)
    return owner, lambda: _State(get, lambda state: owner.resume(state[0]))


def _queues_in(issued: list[Issued]) -> set[Any]:
    """Those whose FreeTensor would make these operations wrong."""
    owners = (each.buffer.queue for _, pointers, _ in issued for each in pointers)
    return {queue for owner in owners if owner and (queue := owner())}


_STATE_OF = {
    **{
        name: _registers
        for area in (advanced, copies, cube, vector)
        for name in area.__all__
        if inspect.isfunction(getattr(area, name))
    },
    **dict.fromkeys(["SetFlag", "WaitFlag"], _event),
    **dict.fromkeys([".AllocTensor", ".EnQue", ".DeQue", ".FreeTensor"], _buffers),
    **dict.fromkeys([".Get", ".GetWithOffset"], _buffers),
    **dict.fromkeys(["PipeBarrier", "pipe_barrier"], _barrier),
    **dict.fromkeys(["ASCEND_IS_AIC", "ASCEND_IS_AIV"], _nothing),
    **dict.fromkeys(["GetBlockIdx", "GetBlockNum", "GetSubBlockIdx", "GetSubBlockNum"], _nothing),
    **dict.fromkeys(["GetTaskRatio", "GetTaskRation", "LocalTensor"], _nothing),
    **dict.fromkeys([".ReinterpretCast", ".GetSize", ".GetPhyAddr", ".GetPosition"], _nothing),
    **dict.fromkeys([".GetRankId", ".GetRankDim"], _nothing),
}


class _Lesson(NamedTuple):
    """What the latest call did."""

    name: int  # the address of its text
    is_movable: bool
    tensors: list[Pointer | None]
    state: int  # its index
    before: int
    issued: list[Issued]
    queues: set[int]  # the indices of those states


class Repeats:
    """One core's records. The runtime sees a state as the number that is given to its value."""

    def __init__(self, core: Core, native: Any) -> None:
        self._core = core
        self._table = array("q", bytes(8 + 8 * _BUCKETS))  # the core's time, and the buckets
        self._numbers = array("q", bytes(8 * _MAX_STATES))  # of each state's value
        self._forget()
        struct.pack_into("Q", native, _TABLE_IN_CORE, self._table.buffer_info()[0])

    def _forget(self) -> None:
        ctypes.memset(self._table.buffer_info()[0], 0, 8 * len(self._table))
        self._records: list[tuple[array[int], _Lesson]] = []  # the lesson keeps its operations
        self._sizes = [0] * _BUCKETS
        self._buffers: dict[Buffer, bool] = {}  # that the records use, and whether they write them
        self._indices: dict[Hashable, int] = {}
        self._states: list[_State] = []
        self._getters: list[Callable[[], Hashable]] = []
        self._published: list[Hashable] = []  # the states' values, as Python last saw them
        self._known: dict[Hashable, int] = {}
        self._values: list[Hashable] = []
        self._seen = self._numbers[:]
        self._lesson: _Lesson | None = None

    def catch_up(self, rows: bytes) -> None:
        """Take in what the runtime has done since the last message."""
        self._lesson = None
        if self._numbers != self._seen:
            for index, state in enumerate(self._states):
                if self._numbers[index] != self._seen[index]:
                    self._published[index] = self._values[self._numbers[index]]
                    state.put(self._published[index])
            self._seen = self._numbers[:]
        if rows:
            self._core.issue_again(rows, self._buffers)

    def watch(self, address: int, name: str, function: Any, arguments: tuple[Any, ...]) -> Any:
        core, log, kind = self._core, self._core.log, _STATE_OF[name]
        is_full = len(self._states) > _MAX_STATES - _STATES_PER_CALL
        if core.issued is not None or core.is_standing_in or is_full:
            return function(*arguments)
        index = self._index_of(*kind(core, arguments))
        tensors = [each.pointer for each in arguments if isinstance(each, Tensor)]
        before, looks = self._number_of(self._getters[index]()), log.looks
        issued: list[Issued] = []
        core.issued = issued
        try:
            result = function(*arguments)
        finally:
            core.issued = None
        # One that has looked at memory, or gives a vector's result, depends on more than that.
        is_plain = log.looks == looks and (result is None or kind is not _registers)
        if is_plain and not (issued and kind is _registers and core.tile_inputs):
            is_movable = name in _MOVABLE and len(issued) == 1
            queues = _queues_in(issued)
            if len(queues) < _STATES_PER_CALL:
                indices = {self._index_of(*_buffers(core, (queue,))) for queue in queues}
                self._lesson = _Lesson(address, is_movable, tensors, index, before, issued, indices)
        return result

    def _index_of(self, key: Hashable, make: Callable[[], _State]) -> int:
        if key not in self._indices:
            self._indices[key] = len(self._states)
            self._states.append(state := make())
            self._getters.append(state.get)
            self._published.append(self)  # which equals no value
        return self._indices[key]

    def publish(self, name: int, bucket: int, key: bytes, offsets: bytes, reply: bytes) -> None:
        """After a message: show the runtime the states, and perhaps how to repeat it."""
        if len(self._records) + len(self._values) > _MAX_RECORDS:
            self._forget()
        self._table[0] = self._core.time
        if (values := [*map(operator.call, self._getters)]) != self._published:
            for index, value in enumerate(values):
                if value != self._published[index]:
                    self._numbers[index] = self._seen[index] = self._number_of(value)
            self._published = values
        lesson = self._lesson
        if key and lesson and lesson.name == name and self._sizes[bucket] < _MAX_ALIKE:
            self._record(lesson, bucket, key, array("q", offsets)[1::2], reply)

    def _number_of(self, value: Hashable) -> int:
        if (number := self._known.setdefault(value, len(self._values))) == len(self._values):
            self._values.append(value)
        return number

    def _record(
        self, lesson: _Lesson, bucket: int, key: bytes, offsets: "array[int]", reply: bytes
    ) -> None:
        used = [
            (pointers[operand].buffer, is_written)
            for operation, pointers, _ in lesson.issued
            for operand, _, is_written, _ in operation.extents
        ]
        if len(lesson.issued) > _MAX_ROWS or any(buffer.is_workspace for buffer, _ in used):
            return
        leeways = [_FIXED] * len(offsets)
        if lesson.is_movable and len(lesson.tensors) == len(offsets):
            leeways = self._leeways(lesson.issued[0], lesson.tensors)
        numbers, after = self._numbers.buffer_info()[0], self._numbers[lesson.state]
        record = array("q", (self._table[1 + bucket], numbers + 8 * lesson.state, lesson.before))
        record.extend((after, len(lesson.issued), len(key) // 8, len(lesson.queues)))
        for index in lesson.queues:
            record.extend((numbers + 8 * index, self._numbers[index]))
        record.frombytes(key)
        for offset, leeway in zip(offsets, leeways, strict=True):
            record.extend((offset, *leeway))
        rows = (row for _, _, row in lesson.issued)
        record.frombytes(b"".join([*rows, reply, bytes(-len(reply) % 8)]))
        for buffer, is_written in used:
            self._buffers[buffer] = is_written or self._buffers.get(buffer, False)
        self._records.append((record, lesson))
        self._sizes[bucket] += 1
        self._table[1 + bucket] = record.buffer_info()[0]

    def _leeways(self, issued: Issued, tensors: list[Pointer | None]) -> list[Any]:
        """The tensors come in their operands' order."""
        operation, pointers, _ = issued
        extents = {operand: extent for operand, extent, _, _ in operation.extents}
        leeways: list[Any] = []
        for pointer in tensors:
            operand = next((i for i in sorted(extents) if pointers[i] is pointer), None)
            if pointer is None or operand is None:
                leeways.append(_FIXED)
                continue
            buffer, address, extent = pointer.buffer, pointer.address, extents.pop(operand)
            unit = operation.alignments.get(operand) or UNITS.get(buffer.space, 0)
            rule: tuple[int, int, int] | None = unit, 0, 0
            if buffer.is_global:
                spans = [span for span in operation.spans if span.operand == operand]
                rule = edges.room_in_rows(self._core.launch, pointer, spans[0].region)
            # The unit flags of L0C go by address.
            if rule is None or buffer.space == L0C or pointer.nibble:
                leeways.append(_FIXED)
                continue
            end = pointer.limit if address + extent <= pointer.limit else buffer.end
            leeways.append((operand, buffer.start - address, end - extent - address, *rule))
        return leeways


def repeatable(address: int, text: str, function: Any) -> Any:
    """What the name with this text means, watched if its messages may be repeated."""
    if (name := text.split()[0]) not in _STATE_OF:
        return function

    def call(*arguments: Any) -> Any:
        if (repeats := scope.get().repeats) is None:
            return function(*arguments)
        return repeats.watch(address, name, function, arguments)

    return call


def catch_up(rows: bytes) -> None:
    own = scope.get()
    if own.repeats is None:
        own.repeats = Repeats(current_core(), own.core)
    own.repeats.catch_up(rows)


def publish(name: int, bucket: int, key: bytes, offsets: bytes, reply: bytes) -> None:
    scope.get().repeats.publish(name, bucket, key, offsets, reply)
