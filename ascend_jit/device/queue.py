"""The cube work that cores have issued and the engine has yet to run.

A chip's scalar unit also runs ahead of its cube. Here that lets independent jobs from many cores
run together on the host threads. Whatever depends on a waiting job first drains the queue, so
memory always looks as if every job had run at the moment it was issued.
"""

from collections.abc import Iterable, Sequence

from ascend_jit.device.memory import Buffer
from ascend_jit.device.regions import Region
from ascend_jit.engine.dispatch import run_jobs
from ascend_jit.engine.job import Job

_MAX_JOBS = 256  # bounds the search for overlaps


class CubeQueue:
    def __init__(self, threads: int) -> None:
        self.noticed = 0  # the engine's bits, over the whole launch
        self._owners: set[Buffer] = set()  # jobs hold bare addresses, so these must stay alive
        self._threads = threads
        self._jobs: list[Job] = []
        self._extra_steps = 0  # tiles appended to the last job
        self._reads: set[Region] = set()
        self._writes: list[Region] = []

    def submit(
        self,
        job: Job,
        reads: Sequence[Region],
        write: Region,
        owners: Iterable[Buffer],
        in_order: bool,
    ) -> None:
        """Queue a job with checked extents. One that must go `in_order` gets one thread."""
        if self._jobs and (in_order or len(self._jobs) >= _MAX_JOBS or self._blocks(reads, write)):
            self.drain()
        self._close_last_job()
        last = self._jobs[-1] if self._jobs and job.c.slot_bytes else None
        if last and last[:2] == job[:2] and last.end_step == job.first_step:  # the next slots
            self._jobs[-1] = last._replace(end_step=job.end_step)
            self._writes[-1] = Region.spanning(self._writes[-1], write)
        else:
            self._jobs.append(job)
            self._reads.update(reads)
            self._writes.append(write)
        self._owners.update(owners)
        if in_order:
            self._run(threads=1)

    def extend(self, job: Job, step: int) -> bool:
        """Add the tile at `step` to `job`, if that is the last one queued and ends just before."""
        if self._jobs and self._jobs[-1] is job and job.end_step + self._extra_steps == step:
            self._extra_steps += 1
            return True
        return False

    def will_write(self, region: Region) -> bool:
        return _any_overlap(region, self._writes)

    def before_read(self, region: Region) -> None:
        if self._jobs and self.will_write(region):
            self.drain()

    def before_write(self, region: Region) -> None:
        if self._jobs and self._blocks((), region):
            self.drain()

    def drain(self) -> None:
        if self._jobs:
            self._run(self._threads)

    def _blocks(self, reads: Sequence[Region], write: Region) -> bool:
        for read in reads:
            if read not in self._reads and self.will_write(read):
                return True
        return self.will_write(write) or _any_overlap(write, self._reads)

    def _close_last_job(self) -> None:
        if self._extra_steps:
            last = self._jobs[-1]
            self._jobs[-1] = last._replace(end_step=last.end_step + self._extra_steps)
            self._extra_steps = 0

    def _run(self, threads: int) -> None:
        self._close_last_job()
        jobs, owners = self._jobs, self._owners
        self._jobs, self._owners, self._reads, self._writes = [], set(), set(), []
        self.noticed |= run_jobs(jobs, owners, threads)


def _any_overlap(region: Region, others: Iterable[Region]) -> bool:
    start, end = region.start, region.end
    for other in others:  # noqa: SIM110 - a generator would double the time of this hot loop
        if other.start < end and start < other.end and region.may_overlap(other):
            return True
    return False
