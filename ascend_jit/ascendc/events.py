"""Flags between the pipes of one core."""

from enum import IntEnum

from ascend_jit.ascendc.sync import PipeBarrier
from ascend_jit.base.calls import Int32, declared, with_declared_calls
from ascend_jit.base.enums import Pipe, as_enum
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.integers import as_int
from ascend_jit.base.missing import NamesWhatIsMissing
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.operations import Kind, signal

HardEvent = IntEnum(
    "HardEvent",
    "MTE2_MTE1 MTE1_MTE2 MTE1_M M_MTE1 MTE2_V V_MTE2 MTE3_V V_MTE3 M_V V_M V_V MTE3_MTE1 MTE1_MTE3 "
    "MTE1_V MTE2_M M_MTE2 V_MTE1 M_FIX FIX_M MTE3_MTE2 MTE2_MTE3 S_V V_S S_MTE2 MTE2_S S_MTE3 "
    "MTE3_S MTE2_FIX FIX_MTE2 FIX_S M_S FIX_MTE3 MTE1_FIX FIX_MTE1 FIX_FIX",
    start=0,
)
HardEvent.__doc__ = (
    "A flag between two pipes of one core: the one that sets it, then the one that waits."
)

EVENT_IDS = 8  # of each HardEvent
_PIPES = [[Pipe[f"PIPE_{name}"] for name in event.name.split("_")] for event in HardEvent]
_SETS = [signal("SetFlag", Kind.SET, setter, waiter) for setter, waiter in _PIPES]
_WAITS = [signal("WaitFlag", Kind.WAIT, waiter, setter) for setter, waiter in _PIPES]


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
    core.events[key] = core.events.get(key, 0) + 1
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


def _key_of(event: HardEvent, number: int) -> tuple[HardEvent, int]:
    if type(event) is HardEvent and type(number) is int:
        return event, number
    return as_enum(HardEvent, event, "event"), as_int(number, "eventID")


def _event_between(src: Pipe, dst: Pipe) -> HardEvent:
    names = [as_enum(Pipe, pipe, "pipe").name.removeprefix("PIPE_") for pipe in (src, dst)]
    if "_".join(names) not in HardEvent.__members__:
        raise InputError(
            "bad-argument",
            f"There is no HardEvent from PIPE_{names[0]} to PIPE_{names[1]}. Use a pair of pipes "
            "that has one, or PipeBarrier.",
        )
    return HardEvent["_".join(names)]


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
