"""ACL's streams and events. Work runs at once; what is tracked is who has waited for it."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.errors import KernelError
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import line_at, placed
from ascend_jit.machine.ordering import Clock, merged

_WORKS_KEPT = 64  # of those on one stream and the same memory: the latest not waited for


class Work(NamedTuple):
    """A launch or a copy."""

    call: str
    site: int
    reach: dict[Region, str]  # the memory that it may use, with its name
    accesses: Callable[[Region, bool], Iterable[Region]]  # in a region: its writes, or its reads


class Streams:
    def __init__(self) -> None:
        self._keys = itertools.count(16, 16)  # C++ has them as pointers
        self._host: Clock = {}  # how far it has waited for each stream
        self._clocks: dict[int, Clock] = {0: {}}
        self._events: dict[int, Clock] = {}
        self._under_way: dict[int, dict[frozenset[Region], deque[tuple[int, Work]]]] = {}
        self.after_waiting: Callable[[], None] = lambda: None

    def create(self) -> int:
        self._clocks[key := next(self._keys)] = {}
        return key

    def destroy(self, stream: int) -> None:
        self.wait(stream)
        if stream:
            del self._clocks[stream]

    def wait(self, stream: int) -> None:
        self._wait_for(self._clock_of(stream))

    def wait_for_all(self) -> None:
        self._wait_for(merged(self._clocks.values()))

    def create_event(self) -> int:
        self._events[key := next(self._keys)] = {}
        return key

    def destroy_event(self, event: int) -> None:
        self._event(event)
        del self._events[event]

    def record(self, event: int, stream: int) -> None:
        self._event(event)
        self._events[event] = self._clock_of(stream).copy()

    def follow(self, stream: int, event: int) -> None:
        self._clocks[stream] = merged([self._clock_of(stream), self._event(event)])

    def wait_for_event(self, event: int) -> None:
        self._wait_for(self._event(event))

    def require(self, stream: int) -> None:
        self._clock_of(stream)

    def is_done(self, stream: int, time: int) -> bool:
        return self._host.get(stream, 0) >= time

    def add(self, work: Work, stream: int | None) -> int:
        """Check work against what may still be running. With no `stream`, the host waits for it.

        Returns its time on the stream.
        """
        clock = self._host if stream is None else merged([self._host, self._clock_of(stream)])
        for other, groups in self._under_way.items():
            for time, earlier in itertools.chain(*groups.values()) if other != stream else ():
                if time > clock.get(other, 0):
                    _require_apart(work, earlier, stream is None)
        if stream is None:
            return 0
        time = clock.get(stream, 0) + 1
        self._clocks[stream] = clock | {stream: time}
        groups = self._under_way.setdefault(stream, {})
        groups.setdefault(frozenset(work.reach), deque(maxlen=_WORKS_KEPT)).append((time, work))
        return time

    def _wait_for(self, clock: Clock) -> None:
        self._host = merged([self._host, clock])
        self._under_way = {
            stream: left
            for stream, groups in self._under_way.items()
            if (left := {k: v for k, v in groups.items() if not self.is_done(stream, v[-1][0])})
        }
        self.after_waiting()

    def _clock_of(self, stream: int) -> Clock:
        return _known(self._clocks, stream, "stream", "aclrtCreateStream")

    def _event(self, event: int) -> Clock:
        return _known(self._events, event, "event", "aclrtCreateEvent")


def _known(clocks: dict[int, Clock], key: int, kind: str, maker: str) -> Clock:
    if key not in clocks:
        raise KernelError(
            "bad-address", f"This {kind} is destroyed, or was never made. Get one from {maker}."
        )
    return clocks[key]


def _require_apart(work: Work, earlier: Work, is_hosts: bool) -> None:
    for region, name in earlier.reach.items():
        for is_write, was_write in ((False, True), (True, True), (True, False)):
            accesses = work.accesses(region, is_write)
            if any(any(earlier.accesses(access, was_write)) for access in accesses):
                fix = "Call aclrtSynchronizeStream first."
                if not is_hosts:
                    fix = "Use one stream for both, or order them with aclrtStreamWaitEvent."
                fail(
                    "missing-sync",
                    f"{work.call} {_verb(is_write)} {name}, which "
                    f"{placed(earlier.call, line_at(earlier.site))} {_verb(was_write)}, and "
                    f"nothing has waited for that. {fix}",
                )
                return


def _verb(is_write: bool) -> str:
    return "writes" if is_write else "reads"


streams = Streams()
