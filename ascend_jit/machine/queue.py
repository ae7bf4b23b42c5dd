"""The cube work that cores have issued and the engine has yet to finish.

A chip's scalar unit also runs ahead of its cube. Here that lets independent jobs from many cores
run together on the host threads. Whatever depends on a waiting job first has it finished, so
memory always looks as if every job had run at the moment it was issued.
"""

from collections.abc import Sequence

from ascend_jit.engine.dispatch import Round, tile_count, work_of
from ascend_jit.engine.job import Job
from ascend_jit.machine.memory import Buffer
from ascend_jit.machine.regions import Region

_MAX_JOBS = 256  # bounds the search for overlaps
_WORTH_A_ROUND = 2**30  # multiply-adds


class _Jobs:
    """Independent jobs, and the memory that they touch."""

    def __init__(self) -> None:
        self.jobs: list[Job] = []
        self.owners: set[Buffer] = set()  # jobs hold bare addresses, so these must stay alive
        self.reads: set[Region] = set()
        self.writes: dict[int, Region] = {}  # by job, until it is known to be finished

    def writer_of(self, region: Region) -> int | None:
        start, end = region.start, region.end
        for index, write in self.writes.items():
            if write.start < end and start < write.end and region.may_overlap(write):
                return index
        return None

    def touches(self, region: Region) -> bool:
        start, end = region.start, region.end
        for read in self.reads:
            if read.start < end and start < read.end and region.may_overlap(read):
                return True
        return self.writer_of(region) is not None

    def blocks(self, reads: Sequence[Region], write: Region) -> bool:
        for read in reads:
            if read not in self.reads and self.writer_of(read) is not None:
                return True
        return self.touches(write)


class CubeQueue:
    """Jobs wait until one is needed. They then start as a round, which the kernel may overtake."""

    def __init__(self, threads: int) -> None:
        self.noticed = 0  # the engine's bits, over the whole launch
        self._threads = threads
        self._waiting = _Jobs()
        self._extra_steps = 0  # tiles appended to the last job
        self._running: tuple[_Jobs, Round] | None = None

    def submit(
        self,
        job: Job,
        reads: Sequence[Region],
        write: Region,
        owners: Sequence[Buffer],
        in_order: bool,
    ) -> None:
        """Queue a job with checked extents. One that must go `in_order` gets one thread."""
        count = len(self._waiting.jobs)
        if count and (in_order or self._waiting.blocks(reads, write)):
            self.drain()
        elif count >= _MAX_JOBS or (count and self._ends_round(owners)):
            self._start(self._threads).start()
        self._close_last_job()
        jobs, writes = self._waiting.jobs, self._waiting.writes
        writes[len(jobs)] = write
        jobs.append(job)
        self._waiting.reads.update(reads)
        self._waiting.owners.update(owners)
        if in_order:
            self._start(threads=1)
            self._finish()

    def extend(self, job: Job, step: int) -> bool:
        """Add the tile at `step` to `job`, if that is the last one queued and ends just before."""
        jobs = self._waiting.jobs
        if jobs and jobs[-1] is job and job.end_step + self._extra_steps == step:
            self._extra_steps += 1
            return True
        return False

    def is_waiting_for(self, region: Region) -> bool:
        """Whether a job that writes `region` has yet to start."""
        return self._waiting.writer_of(region) is not None

    def before_read(self, region: Region) -> None:
        """Finish the jobs that write `region`. The other threads go on with the rest."""
        if self._waiting.jobs and self.is_waiting_for(region):
            self._start(self._threads)
        while self._running and (index := self._running[0].writer_of(region)) is not None:
            jobs, running = self._running
            if not running.finish_job(index):
                self._finish()
            del jobs.writes[index]

    def before_write(self, region: Region) -> None:
        if self._waiting.jobs and self._waiting.touches(region):
            self.drain()
        elif self._running and self._running[0].touches(region):
            self._finish()

    def drain(self) -> None:
        if self._waiting.jobs:
            self._start(self._threads)
        self._finish()

    def abandon(self) -> None:
        """After an error, leave no thread writing to the kernel's arrays."""
        if self._running:
            self._running[1].stop()
        self._waiting, self._running = _Jobs(), None

    def _ends_round(self, owners: Sequence[Buffer]) -> bool:
        """Jobs in one round share packed operands. Another rank's would only crowd them out."""
        if not self._waiting.owners.isdisjoint(owners):
            return False
        work = sum(
            work_of(job.product) * (job.end_step - job.first_step) // tile_count(job.product)
            for job in self._waiting.jobs
        )
        return work >= _WORTH_A_ROUND

    def _close_last_job(self) -> None:
        if self._extra_steps:
            last = self._waiting.jobs[-1]
            self._waiting.jobs[-1] = last._replace(end_step=last.end_step + self._extra_steps)
            self._extra_steps = 0

    def _start(self, threads: int) -> Round:
        self._finish()
        self._close_last_job()
        jobs, self._waiting = self._waiting, _Jobs()
        self._running = jobs, Round(jobs.jobs, jobs.owners, threads)
        return self._running[1]

    def _finish(self) -> None:
        if self._running:
            running, self._running = self._running[1], None
            self.noticed |= running.finish()
