"""ACL's streams and events. Work runs at once; what is tracked is who has waited for it.

The exception is work that needs other ranks. It is *held* until they come, and so is whatever
follows it.
"""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from time import monotonic_ns
from typing import NamedTuple

from ascend_jit.base.diagnoses import fail, warn
from ascend_jit.base.errors import KernelError
from ascend_jit.base.regions import Region
from ascend_jit.base.source_lines import line_at, placed
from ascend_jit.cxx.running import acl_contexts, sites, threads
from ascend_jit.machine.ordering import Clock, merged

_WORKS_KEPT = 64  # of those on one stream and the same memory: the latest not waited for


class Work(NamedTuple):
    """A launch or a copy."""

    call: str
    site: int
    reach: dict[Region, str]  # the memory that it may use, with its name
    accesses: Callable[[Region, bool], Iterable[Region]]  # in a region: its writes, or its reads


def work_on(call: str, site: int, read: dict[Region, str], written: dict[Region, str]) -> Work:
    """Work that uses the whole of some regions."""

    def accesses(region: Region, is_write: bool) -> list[Region]:
        return [own for own in (written if is_write else read) if _overlap(own, region)]

    return Work(call, site, read | written, accesses)


@dataclass(eq=False)
class Job:
    """Work that may be held. Once all before it has run, `start` returns the jobs that it ends."""

    work: Work
    start: Callable[[], Sequence["Job"]]
    delay: Callable[[], str] = str  # why it has started and not ended
    stream: int = 0
    time: int = 0
    has_started: bool = False


def plain_job(work: Work, run: Callable[[], object]) -> Job:
    """One that needs no other rank."""

    def start() -> list[Job]:
        run()
        return [job]

    job = Job(work, start)
    return job


class Streams:
    def __init__(self) -> None:
        self._keys = itertools.count(16, 16)  # C++ has them as pointers
        self._host: Clock = {}  # how far it has waited for each stream
        self._clocks: dict[int, Clock] = {}
        self._devices: dict[int, int] = {}
        self._events: dict[int, Clock] = {}
        self._recorded_ns: dict[int, int] = {}  # by the event
        self._under_way: dict[int, dict[frozenset[Region], deque[tuple[int, Work]]]] = {}
        self._held: dict[int, deque[tuple[Job, Clock]]] = {}
        self.after_waiting: Callable[[], None] = lambda: None

    def create(self) -> int:
        key = next(self._keys)
        self._clocks[key], self._devices[key] = {}, acl_contexts.current_device()
        return key

    def key_of(self, stream: int) -> int:
        """A null stream is the current device's default one, whose key is negative."""
        if not stream:
            device = acl_contexts.current_device()
            self._clocks.setdefault(stream := -1 - device, {})
            self._devices[stream] = device
        _known(self._clocks, stream, "stream", "aclrtCreateStream")
        return stream

    def device_of(self, stream: int) -> int:
        return self._devices[self.key_of(stream)]

    def destroy(self, stream: int) -> bool:
        """One of the vendor's callers destroys its stream twice, and ignores the second status."""
        if stream in self._devices and stream not in self._clocks:
            line, text = sites.current_line(), "This stream is destroyed already. Destroy it once."
            warn("bad-free", text, placed("Host", line), line)
            return False
        self.wait(stream)
        if stream:
            self._clocks.pop(stream, None)
        return True

    def wait(self, stream: int) -> None:
        self._wait_for(self._clock_of(stream))

    def wait_for_all(self) -> None:
        self._wait_for(*self._clocks.values())

    def wait_for_device(self, device: int) -> None:
        self._wait_for(*(c for key, c in self._clocks.items() if self._devices[key] == device))

    def wait_to_free(self, region: Region, device: int) -> None:
        """Wait for work on this memory, and for any other on the device that is not held."""
        clocks = []
        for key, clock in self._clocks.items():
            reaches = itertools.chain(*self._under_way.get(key, ()))
            is_ready = self._devices[key] == device and not self._holders(clock)
            if is_ready or any(_overlap(region, other) for other in reaches):
                clocks.append(clock)
        self._wait_for(*clocks)

    def create_event(self) -> int:
        self._events[key := next(self._keys)] = {}
        return key

    def destroy_event(self, event: int) -> None:
        self._event(event)
        del self._events[event]
        self._recorded_ns.pop(event, None)

    def record(self, event: int, stream: int) -> None:
        self._event(event)
        self._events[event] = self._clock_of(stream).copy()
        self._recorded_ns[event] = monotonic_ns()

    def ns_between(self, start: int, end: int) -> int:
        if not {start, end} <= self._recorded_ns.keys():
            raise KernelError(
                "call-order", "aclrtEventElapsedTime needs aclrtRecordEvent on both events first."
            )
        return self._recorded_ns[end] - self._recorded_ns[start]

    def follow(self, stream: int, event: int) -> None:
        self._clocks[self.key_of(stream)] = merged([self._clock_of(stream), self._event(event)])

    def wait_for_event(self, event: int) -> None:
        self._wait_for(self._event(event))

    def require(self, stream: int) -> None:
        """For a launch that must run at once: nothing that it follows may still be held."""
        self._await(
            self._clock_of(stream),
            " Unlike a chip's, a <<<>>> launch here waits for such work before it.",
        )

    def require_none_held(self) -> None:
        """The program is ending."""
        if self._held:
            raise KernelError(
                "deadlock", f"{self._delay([*self._held])} The program ends without it."
            )

    def is_held(self, stream: int) -> bool:
        """Whether work on this stream would have to wait for other ranks."""
        return bool(self._holders(self._clock_of(stream)))

    def is_done(self, stream: int, time: int) -> bool:
        return self._host.get(stream, 0) >= time

    def add(self, work: Work, stream: int | None) -> int:
        """Check work against what may still be running. With no `stream`, the host waits for it.

        Returns its time on the stream.
        """
        stream = None if stream is None else self.key_of(stream)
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

    def submit(self, job: Job, stream: int) -> int:
        """`add` a job's work, and run whatever can run. Returns its time on the stream."""
        job.stream = self.key_of(stream)
        job.time = self.add(job.work, job.stream)
        self._held.setdefault(job.stream, deque()).append((job, self._clocks[job.stream]))
        while due := self._next_due():
            due.has_started = True
            for ended in due.start():
                self._held[ended.stream].popleft()
                if not self._held[ended.stream]:
                    del self._held[ended.stream]
        threads.note_progress()
        return job.time

    def _next_due(self) -> Job | None:
        for stream, jobs in self._held.items():
            job, clock = jobs[0]
            if not job.has_started and self._holders(clock) == [stream]:
                return job
        return None

    def _holders(self, clock: Clock) -> list[int]:
        """The streams that hold work which comes before this time."""
        return [key for key, jobs in self._held.items() if jobs[0][0].time <= clock.get(key, 0)]

    def _delay(self, holders: list[int]) -> str:
        jobs = (self._held[stream][0][0] for stream in (*holders, *self._held))
        return next(job for job in jobs if job.has_started).delay()

    def _await(self, clock: Clock, note: str = "") -> None:
        holders = functools.partial(self._holders, clock)
        threads.wait_until(lambda: not holders(), lambda: self._delay(holders()) + note)

    def _wait_for(self, *clocks: Clock) -> None:
        self._await(clock := merged([{}, *clocks]))
        self._host = merged([self._host, clock])
        self._under_way = {
            stream: left
            for stream, groups in self._under_way.items()
            if (left := {k: v for k, v in groups.items() if not self.is_done(stream, v[-1][0])})
        }
        self.after_waiting()

    def _clock_of(self, stream: int) -> Clock:
        return self._clocks[self.key_of(stream)]

    def _event(self, event: int) -> Clock:
        return _known(self._events, event, "event", "aclrtCreateEvent")


def _known(clocks: dict[int, Clock], key: int, kind: str, maker: str) -> Clock:
    if key not in clocks:
        raise KernelError(
            "bad-address", f"This {kind} is destroyed, or was never made. Get one from {maker}."
        )
    return clocks[key]


def _overlap(first: Region, second: Region) -> bool:
    return first.first_shared(second) is not None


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
