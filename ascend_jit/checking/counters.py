"""The counters behind the flags between cores, judged for any order in which the cores may run."""

from collections import deque
from dataclasses import dataclass, field

from ascend_jit.base.source_lines import line_at
from ascend_jit.machine.cores import Core
from ascend_jit.machine.launch import Launch
from ascend_jit.machine.ordering import Clock
from ascend_jit.machine.signals import Channel, signal_of

MAX_COUNT = 15


@dataclass
class _Counter:
    flag: int
    rounds: int = 0  # in which every sender has set it
    sets: dict[int, tuple[Core, int]] = field(default_factory=dict)  # each sender's latest site
    # Each receiver's key and time at its waits, until the set that relies on each.
    waits: dict[int, deque[tuple[int, int]]] = field(default_factory=dict)


class FlagCounters:
    """A launch's."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._counters: dict[Channel, _Counter] = {}
        self._barriers: dict[tuple[Core, int], int] = {}  # when SyncAll last waited on a flag
        self._awaited: dict[tuple[Core, int], list[int]] = {}  # the modes of a core's own sets
        self._taken: dict[tuple[Core, int], tuple[Channel, int]] = {}  # its latest wait, and when
        launch.final_checks.append(self._check_all_were_taken)

    def note_barrier(self, core: Core, flags: tuple[int, ...]) -> None:
        """Before it is published."""
        for flag in flags:
            self._barriers[core, flag] = core.time

    def note_set(
        self, core: Core, channel: Channel, flag: int, mode: int, clock: Clock | None
    ) -> None:
        """With the clock of all senders, if this was the last of them."""
        counter = self._counters.setdefault(channel, _Counter(flag))
        self._check_mode(core, channel, flag, mode)
        counter.sets[core.number] = core, core.launch.locate()
        counter.rounds += clock is not None
        if clock is None or counter.rounds <= MAX_COUNT:
            return
        # One of the vendor's examples counts on its vector cores to keep up with the cube.
        is_to_vectors = core.is_cube and core.number not in channel.receivers
        report = self._launch.warn_once if is_to_vectors else self._launch.forbid
        for receiver in channel.receivers:
            waits = counter.waits.get(receiver)
            key, time = waits.popleft() if waits else (0, 0)
            if clock.get(key, -1) < time:
                report(
                    "flag-overflow",
                    f"CrossCoreSetFlag may take flag {flag} to {MAX_COUNT + 1} on "
                    f"{self._launch.name_of(receiver).lower()}, since nothing makes that core's "
                    f"waits keep up. A flag counts to {MAX_COUNT}, and a chip aborts beyond. Wait "
                    f"for a flag in return at least every {MAX_COUNT} sets, or use more flags.",
                    topic=flag,
                )

    def note_wait(self, core: Core, channel: Channel, flag: int, clock: Clock) -> None:
        waits = self._counters[channel].waits.setdefault(core.number, deque())
        waits.append((core.key, core.time))
        if core.number in channel.senders:
            self._awaited[core, flag].pop()
        if clock.get(core.key, -1) < self._barriers.get((core, flag), -1):
            self._launch.forbid(
                "reserved-flag",
                f"CrossCoreWaitFlag waits for flag {flag}, which may have been set before this "
                "core's SyncAll. That signals with flags 11 to 14, and would take the set for its "
                "own. Use a flag below 11.",
            )
        earlier, time = self._taken.get((core, flag), (channel, 0))
        self._taken[core, flag] = channel, core.time
        if earlier != channel and clock.get(core.key, -1) < time:
            self._launch.warn_once(
                "reserved-flag",
                f"{channel.name} takes a set that may have come before {earlier.name}. A core has "
                "one counter for a flag, so either wait may end early. Give each mode its own.",
                topic=flag,
            )

    def _check_mode(self, core: Core, channel: Channel, flag: int, mode: int) -> None:
        """A core has one counter for a flag, whatever the mode."""
        awaited = self._awaited.setdefault((core, flag), [])
        if awaited and awaited[-1] != mode:
            self._launch.forbid(
                "reserved-flag",
                f"CrossCoreSetFlag sets flag {flag} in mode {mode}, before this core has waited "
                f"for its set in mode {awaited[-1]}. Wait first, or use another flag.",
            )
        if core.number in channel.receivers:
            awaited.append(mode)

    def _check_all_were_taken(self) -> None:
        for channel, counter in self._counters.items():
            core, site = next(iter(counter.sets.values()))
            signal, name_of = signal_of(core, channel), self._launch.name_of
            if idle := [number for number, inbox in signal.delivered.items() if inbox]:
                cause = f"{name_of(idle[0]).lower()} never waits for it"
            elif ahead := [number for number in counter.sets if signal.was_set_by(number)]:
                core, site = counter.sets[ahead[0]]
                cause = f"{name_of(signal.missing_senders()[0]).lower()} sets it less often"
            else:
                continue
            self._launch.forbid(
                "unpaired-flag",
                f"CrossCoreSetFlag sets flag {counter.flag}, and {cause}. It stays set, so the "
                "next kernel may run ahead. Give every set its CrossCoreWaitFlag, on each core.",
                core.name,
                line_at(site),
            )
