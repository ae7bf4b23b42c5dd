"""Flags and barriers between the cores of a launch."""

from typing import NamedTuple

from ascend_jit.base.enums import Pipe
from ascend_jit.machine.cores import Core
from ascend_jit.machine.ordering import Clock, Signal
from ascend_jit.machine.scheduler import listed


class Channel(NamedTuple):
    """One flag: its name in messages, and the cores that set it and wait for it, by number."""

    name: str
    senders: range
    receivers: range


def signal_of(core: Core, channel: Channel) -> Signal:
    signals = core.launch.signals
    if channel not in signals:
        signals[channel] = Signal(channel.senders, channel.receivers)
    return signals[channel]


def post(core: Core, channel: Channel, pipe: Pipe = Pipe.PIPE_ALL, call: str = "") -> Clock | None:
    """Set it once `pipe` is done. Returns what the receivers get, if no other sender is left."""
    return signal_of(core, channel).set(core.number, core.publish(pipe, call))


def take(core: Core, channel: Channel, fix: str) -> Clock:
    inbox = signal_of(core, channel).delivered[core.number]
    core.launch.scheduler.wait(
        core.name, inbox.__len__, lambda: f"{channel.name} {awaited(core, channel)}. {fix}"
    )
    core.learn(clock := inbox.popleft())
    return clock


def meet(core: Core, name: str, members: range, fix: str) -> None:
    """A barrier."""
    channel = Channel(name, members, members)
    post(core, channel)
    take(core, channel, fix)


def awaited(core: Core, channel: Channel) -> str:
    """Which senders have yet to set a flag, and what became of the first of them."""
    launch, missing = core.launch, signal_of(core, channel).missing_senders()
    names = listed([launch.name_of(number) for number in missing]).lower()
    ending = launch.endings.get(missing[0], "is waiting too")
    return f"waits for {names}{', which' if len(missing) == 1 else '; the first'} {ending}"
