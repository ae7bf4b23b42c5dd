"""Flags between the pipes of one core."""

from ascend_jit.ascendc.sync import PipeBarrier
from ascend_jit.base.calls import Int32, declared, with_declared_calls
from ascend_jit.base.enums import HardEvent, Pipe, as_enum
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.integers import as_int
from ascend_jit.base.missing import NamesWhatIsMissing
from ascend_jit.machine.cores import Core, current_core
from ascend_jit.machine.jitted.records import ALLOCATED_IDS, CORE_BYTES, EVENT_IDS, QUEUES_IDS
from ascend_jit.machine.operations import Kind, signal
from ascend_jit.machine.pipes import MATMUL_IDS, event_name, fences, packed

_PIPES = fences(" ".join(HardEvent.__members__))
_SETS = [signal("SetFlag", Kind.SET, setter, waiter, True) for setter, waiter in _PIPES]
_WAITS = [signal("WaitFlag", Kind.WAIT, waiter, setter, True) for setter, waiter in _PIPES]
MATMUL_EVENTS: dict[tuple[int, int], int] = {(HardEvent.M_MTE1, number): 1 for number in range(3)}


@declared
def SetFlag(eventID: Int32, *, event: HardEvent) -> None:
    """`SetFlag<event>(eventID)`: the event's first pipe has come this far. The ID is 0 to 7."""
    core, key = current_core(), _key_of(event, eventID)
    if not 0 <= key[1] < EVENT_IDS:
        core.launch.warn_once(  # no error, since CATLASS passes one that it has not initialised
            "unconfirmed-on-a2",
            f"SetFlag's eventID is {key[1]}, and each HardEvent has only 0 to {EVENT_IDS - 1}. "
            "Use an ID again once it has been waited for.",
            topic="eventID",
        )
    if count := core.events.get(key, 0):
        _report_second_set(core, *key)
    core.events[key] = count + 1
    core.issue(_SETS[key[0]], value=key[1] % 2**32)


@declared
def WaitFlag(eventID: Int32, *, event: HardEvent) -> None:
    """`WaitFlag<event>(eventID)`: hold the event's second pipe until the matching `SetFlag`."""
    core, (kind, number) = current_core(), (key := _key_of(event, eventID))
    if not core.events.get(key):
        raise KernelError(
            "deadlock",
            f"WaitFlag waits for {kind.name} event {number}, which this core has not set. Call "
            "SetFlag first, once for each wait.",
        )
    core.events[key] -= 1
    core.issue(_WAITS[kind], value=number % 2**32)


def _report_second_set(core: Core, event: HardEvent, number: int) -> None:
    core.log.check()  # so that earlier faults come first, and C++ never repeats this call
    fix = "Wait for it first, or use another ID."
    if core.is_cube and (event, number) in MATMUL_EVENTS:
        fix += " On a cube core, a TPipe keeps this event's IDs 0 to 2 set until its Destroy."
    core.launch.warn_once(  # no error, since CATLASS does it
        "unpaired-flag",
        f"SetFlag sets {event.name} event {number} again, with no WaitFlag since the last time. An "
        f"event is one bit, so a chip may hang. {fix}",
        topic=(event, number),
    )


def _key_of(event: HardEvent, number: int) -> tuple[HardEvent, int]:
    if type(event) is HardEvent and type(number) is int:
        return event, number
    return as_enum(HardEvent, event, "event"), as_int(number, "eventID")


class EventIds:
    """One HardEvent's IDs on the running core. Its queues take theirs as their rows are entered."""

    def __init__(self, event: HardEvent) -> None:
        self._core, self._event = current_core(), as_enum(HardEvent, event, "event")
        self._core.log.check()
        route = packed([_PIPES[self._event]])
        self._bytes = memoryview(self._core.progress).cast("B")
        self._allocated, self._of_queues = ALLOCATED_IDS + route, QUEUES_IDS + route

    def lowest_free(self) -> int:
        allocated, full = self._bytes[self._allocated], 2**EVENT_IDS - 1
        message = f"All {EVENT_IDS} IDs of {self._event.name} are taken"
        if allocated == full:
            raise KernelError(
                "call-order", f"{message}. Call ReleaseEventID once a flag has been waited for."
            )
        if (taken := allocated | self._bytes[self._of_queues]) == full:
            self._core.launch.warn_once(
                "on-chip-overcommitted",
                f"{message}, some by queues' buffers, so a chip may hang. Use fewer buffers, or "
                "call FreeAllEvent on a queue that is done.",
                topic="event IDs",
            )
            taken = allocated
        return (~taken & taken + 1).bit_length() - 1

    def allocate(self) -> int:
        self._bytes[self._allocated] |= 1 << (number := self.lowest_free())
        return number

    def release(self, number: int) -> None:
        if not self._bytes[self._allocated] >> number & 1:
            self._core.launch.warn_once(
                "unconfirmed-on-a2",
                f"ReleaseEventID gives back ID {number} of {self._event.name}, which AllocEventID "
                "has not handed out. An ID from FetchEventID needs no release.",
                topic="ReleaseEventID",
            )
        self._bytes[self._allocated] &= ~(1 << number)


def forget_event_ids(core: Core) -> None:
    """For a TPipe that starts afresh."""
    core.log.check()
    memoryview(core.progress).cast("B")[ALLOCATED_IDS:] = bytes(CORE_BYTES - ALLOCATED_IDS)


def keep_matmul_events(core: Core, are_kept: bool) -> None:
    """A cube core's TPipe takes and sets them at its start, and waits for them at its end."""
    core.events |= MATMUL_EVENTS if are_kept else dict.fromkeys(MATMUL_EVENTS, 0)
    memoryview(core.progress).cast("B")[MATMUL_IDS] = 0b111 * are_kept


def _event_between(src: Pipe, dst: Pipe) -> HardEvent:
    setter, waiter = (as_enum(Pipe, pipe, "pipe") for pipe in (src, dst))
    if (name := event_name(setter, waiter)) not in HardEvent.__members__:
        raise InputError(
            "bad-argument",
            f"There is no HardEvent from {setter.name} to {waiter.name}. Use a pair of pipes that "
            "has one, or PipeBarrier.",
        )
    return HardEvent[name]


def set_flag(src: Pipe, dst: Pipe, eventID: Int32) -> None:
    """The compiler's own spelling of `SetFlag`, by the event's two pipes."""
    SetFlag(eventID, event=_event_between(src, dst))


def wait_flag(src: Pipe, dst: Pipe, eventID: Int32) -> None:
    """The compiler's own spelling of `WaitFlag`."""
    WaitFlag(eventID, event=_event_between(src, dst))


def pipe_barrier(pipe: Pipe) -> None:
    """The compiler's own spelling of `PipeBarrier`."""
    PipeBarrier(pipe)


@with_declared_calls
class TQueSync(NamesWhatIsMissing):
    """`TQueSync<src, dst>`: the flags from one pipe to another."""

    def __init__(self, src: Pipe, dst: Pipe) -> None:
        """The two must have a `HardEvent`."""
        self._event = _event_between(src, dst)

    def SetFlag(self, id: Int32) -> None:
        """`src` has come this far."""
        SetFlag(id, event=self._event)

    def WaitFlag(self, id: Int32) -> None:
        """Hold `dst` until the matching `SetFlag`."""
        WaitFlag(id, event=self._event)
