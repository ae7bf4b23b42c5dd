"""A launch's cores, the blocks that group them, and `issue`, their only door to memory."""

import struct
from array import array
from collections.abc import Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ascend_jit.base.dtypes import DType
from ascend_jit.base.enums import UB, Pipe
from ascend_jit.base.errors import AscendError, KernelError
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import Line, placed
from ascend_jit.machine.jitted.records import ARENAS, CLOCKS, CORE_BYTES, LANES, SCALAR, WHOLE_CORE
from ascend_jit.machine.log import ROW_BYTES
from ascend_jit.machine.memory import NOWHERE, Arena, Buffer, GmAddress, Pointer, host_pointer
from ascend_jit.machine.operations import Kind, Operation, barrier
from ascend_jit.machine.ordering import WORD_OF, Actor, Clock
from ascend_jit.machine.pipes import LANE_OF, MATMUL_IDS, MEMORIES, MESSAGE

if TYPE_CHECKING:
    from ascend_jit.machine.launch import Launch

_MISPLACED = ("bad-tail", "out-of-bounds", "past-edge", "race")
_ROWS_PER_TURN = 2048
_MMAD = Kind.MMAD
_pack_row = struct.Struct("12q").pack_into

_ASKING = barrier("A message to the cube", MESSAGE)
_MAX_HANDOVERS = 256  # that a core remembers, for messages


def _new_record(is_cube: bool, has_auto_sync: bool) -> bytes:
    record = array("q", bytes(CORE_BYTES))
    record[WORD_OF["is_cube"]] = is_cube
    record[WORD_OF["has_auto_sync"]] = has_auto_sync and not is_cube
    memoryview(record).cast("B")[MATMUL_IDS] = 0b111 * is_cube
    return record.tobytes()


_RECORDS = [[_new_record(is_cube, auto) for auto in (False, True)] for is_cube in (False, True)]

Issued = tuple[Operation, tuple[Pointer, ...], bytes]  # with its operands, and its row


class CoreReturned(BaseException):
    """Ends a core's body early, as the `return` inside REGIST_MATMUL_OBJ does."""


class CubeUser:
    """A library object's claim on L1 and L0."""

    slot = 0  # its place among the registered objects
    l1_bytes = 0
    needs_end = True  # before another may use them
    gathers_vectors = False  # each request waits for a flag from all the block's vector cores


class Block:
    """A cube core and the vector cores beside it."""

    cube_client: "Core | None" = None  # the vector core whose Iterate loop holds the cube
    vectors_have_started = False
    vectors_left_early = False  # inside REGIST_MATMUL_OBJ
    index: int


class Core(Actor):
    """One run of the kernel's body, on a cube core or a vector core."""

    is_running = False  # as opposed to waiting, paused, or ended
    sys_workspace: GmAddress | None = None
    objects: Sequence[CubeUser] = ()  # the registered Matmul objects
    cube_user: CubeUser | None = None  # the one whose data is in L1 and L0
    tile_inputs: Sequence[Region] = ()  # of a tile that Iterate made and nothing has taken
    hf32_mode: int | None = None  # SetHF32's transMode, while it is on
    atomic = 0  # what copies to global memory do with the old value
    atomic_dtype: DType | None = None
    hint = ""  # for errors, if the tiling leaves this core no work
    kept: frozenset[object] = frozenset()  # what must outlive the kernel's own variables
    background: Actor | None = None
    is_standing_in = False  # for its cube core, in a Matmul's callback
    waited_at = 0  # the serial of its latest CrossCoreWaitFlag
    has_multiplied = False  # with Mmad
    issued: list[Issued] | None = None  # while someone wants to know what a call does

    def __init__(self, launch: "Launch", number: int, is_cube: bool, index: int, block: Block):
        super().__init__(launch.log.ledger.actors, _RECORDS[is_cube][launch.mode.has_auto_sync])
        self.launch, self.log = launch, launch.log
        self.number = number  # among the cores of both kinds
        self.is_cube = is_cube
        self.index = index  # among its own kind, as GetBlockIdx counts
        self.block = block
        self._turn_start = self.log.serial
        self.on_chip_used: dict[str, int] = {}  # bytes that InitBuffer has taken of each memory
        self.arenas: dict[str, Arena] = {}
        self.events: dict[tuple[int, int], int] = {}  # SetFlag calls that no WaitFlag has matched
        self.registers: dict[str, Any] = {}  # what calls set for later ones. Values are hashable
        self.handovers: dict[int, tuple[str, Pipe, int]] = {}  # a call, pipe and site, by time
        if self.log.recording:
            self.log.recording.admit(self, launch)

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.launch.name_of(self.number)

    def issue(
        self,
        operation: Operation,
        target: Pointer = NOWHERE,
        first: Pointer = NOWHERE,
        second: Pointer = NOWHERE,
        bias: Pointer = NOWHERE,
        quant: Pointer = NOWHERE,
        value: int = 0,
        origin: int = 0,
        actor: Actor | None = None,
        in_order: bool = False,
    ) -> None:
        """Add an operation to the log, as this core's own or as an `actor` that it has started.

        A product `in_order` runs at once, and tile after tile.
        """
        log, pointers, states = self.log, (target, first, second, bias, quant), None
        ledger, is_usual = log.ledger, not in_order
        for operand, extent, is_written, unit in operation.extents:
            pointer = pointers[operand]
            buffer, address = pointer.buffer, pointer.address
            if (
                not buffer.start <= address <= pointer.limit - extent
                or address % unit
                or pointer.nibble
                or buffer.is_watched
                or (is_written and self.tile_inputs)
            ):
                found, is_usual = log.checks.inspect(self, operation, operand, pointer), False
                states = states if found is None else found
            ledger.buffers[buffer] = None  # rows hold bare addresses, so this keeps it alive
            if is_written and buffer.is_global:
                log.written[buffer] = log.serial + 1
        if not is_usual:  # other cores may have run during the checks, and drained the log
            if in_order or states is not None:
                log.drain()
            used = {pointers[at].buffer: is_written for at, _, is_written, _ in operation.extents}
            log.note(used, log.serial + 1)
        actor = actor or self
        if not operation.address:
            operation.encode()
        ledger.operations[operation.address] = operation
        _pack_row(
            log.rows, log.end,
            operation.address, self.launch.locate(), self.key, actor.key, actor.time, value, origin,
            target.address, first.address, second.address, bias.address, quant.address,
        )  # fmt: skip
        log.serial += 1
        log.end += ROW_BYTES
        if self.issued is not None:
            row = log.rows[(log.end - ROW_BYTES) // 8 : log.end // 8].tobytes()
            self.issued.append((operation, pointers, row))
        if states is not None:
            log.drain(shadow=states.ctypes.data - first.address - operation.spans[0].region.start)
        elif in_order:
            log.drain(thread_count=1)
        elif log.serial >= log.look_at:
            log.keep_up()
        if operation.kind is _MMAD:
            self.has_multiplied = True
            self._take_turns()

    def issue_again(self, rows: bytes, buffers: dict[Buffer, bool]) -> None:
        """Add rows that need no check at their issue. `buffers` has theirs, and those written."""
        log = self.log
        log.extend(rows)
        log.note(buffers, log.serial)
        if log.serial >= log.look_at:
            log.keep_up()
        if self.has_multiplied:
            self._take_turns()

    def _take_turns(self) -> None:
        """So that a full log has work for every thread."""
        if self.log.serial - self._turn_start >= _ROWS_PER_TURN:
            self.launch.scheduler.pause()
            self._turn_start = self.log.serial

    def publish(self, pipe: Pipe = Pipe.PIPE_ALL, call: str = "") -> Clock:
        """A clock whose reader comes after the work of `pipe`, and all that it has waited for."""
        clock, now = super().publish(pipe), self.log.serial
        if pipe is Pipe.PIPE_ALL:
            clock[self.key + WHOLE_CORE] = now
            return clock
        self.log.check()
        for lane in range(SCALAR, LANES):
            is_own = lane in (SCALAR, LANE_OF[pipe])
            time = now if is_own else self.progress[CLOCKS // 8 + LANES * LANE_OF[pipe] + lane]
            if time > clock.get(self.key + lane, 0):
                clock[self.key + lane] = time
        self.handovers[self.time - 1] = call, pipe, self.launch.locate()
        if len(self.handovers) > _MAX_HANDOVERS:
            del self.handovers[next(iter(self.handovers))]
        return clock

    def run_serially(self) -> None:
        """For a front end that adds the flags itself: each operation waits for those before it."""
        self.progress[WORD_OF["is_serial"]] = 1

    def learn(self, clock: Clock) -> None:
        self.log.teach(self, clock)

    def start_background(self) -> Actor:
        """The actor for an asynchronous call, which starts once its message has arrived."""
        if self.background is None:
            self.background = Actor(self.log.ledger.actors)
            self.background.name, self.background.starter = self.name, self
            if self.recording:
                self.recording.admit(self.background, self.launch)
        self.issue(_ASKING)
        self.log.teach(self.background, self.publish(Pipe.PIPE_MTE3, "The asynchronous call"))
        return self.background

    def buffer(self, name: str, space: str, address: int, byte_count: int) -> Buffer:
        """Part of one of this core's on-chip memories."""
        if space not in self.arenas:
            self.log.hold(Arena.BYTES)
            self.arenas[space] = arena = Arena(space)
            if self.is_cube != (space == UB):  # the others are its neighbour's, who orders them
                self.progress[ARENAS // 8 + MEMORIES.index(space)] = arena.start
        return self.arenas[space].buffer(name, address, byte_count)

    def spare_buffer(self, name: str, space: str, byte_count: int) -> Buffer:
        """On-chip memory that is no part of the kernel's, for a library's own use."""
        self.log.hold(Arena.BYTES)
        return Arena(space).buffer(name, 0, byte_count)

    def scratch(self, name: str, count: int, dtype: DType) -> Pointer:
        """Host memory that stands in for a library's own, and whose bytes have no states."""
        self.log.hold(count * dtype.size)
        return host_pointer(name, np.empty(count, dtype.dtype))

    def blame(self, error: AscendError, line: Line) -> None:
        if self.hint and error.code in _MISPLACED:
            error.message += f" {self.hint}"
        error.locate(placed(self.name, line))


class _NoCore:
    def __getattr__(self, name: str) -> None:
        require_kernel()


NO_CORE = cast(Core, _NoCore())  # any use of it is an error
running: ContextVar[Core] = ContextVar("core", default=NO_CORE)
current_core = running.get


def require_kernel() -> None:
    if current_core() is NO_CORE:
        raise KernelError(
            "outside-kernel",
            "This call belongs inside a running kernel. Decorate the function with @kernel and "
            "launch it as name[blockDim](...).",
        )
