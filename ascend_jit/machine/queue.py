"""The cube work that cores have issued and the engine has yet to finish.

A chip's scalar unit also runs ahead of its cube. Here that lets independent jobs from many cores
run together on the host threads. Whatever depends on a waiting job first has it finished, so
memory always looks as if every job had run at the moment it was issued.
"""

from collections.abc import Sequence

from ascend_jit.engine.dispatch import PlacedJob, prepare, run_round
from ascend_jit.engine.job import Job
from ascend_jit.machine.memory import Buffer
from ascend_jit.machine.regions import Region

_MAX_JOBS = 256  # bounds the search for overlaps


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
        if count and (in_order or count >= _MAX_JOBS or self._waiting.blocks(reads, write)):
            self.drain()
        self._close_last_job()
        jobs, writes = self._waiting.jobs, self._waiting.writes
        writes[len(jobs)] = write
        jobs.append(job)
        self._waiting.reads.update(reads)
        self._waiting.owners.update(owners)
        if in_order:
            self._run(threads=1)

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
        if self.is_waiting_for(region):
            self.drain()

    def before_write(self, region: Region) -> None:
        if self._waiting.touches(region):
            self.drain()

    def drain(self) -> None:
        self._run(self._threads)

    def abandon(self) -> None:
        self._waiting = _Jobs()

    def _close_last_job(self) -> None:
        if self._extra_steps:
            last = self._waiting.jobs[-1]
            self._waiting.jobs[-1] = last._replace(end_step=last.end_step + self._extra_steps)
            self._extra_steps = 0

    def _run(self, threads: int) -> None:
        self._close_last_job()
        jobs, self._waiting = self._waiting, _Jobs()
        self.noticed |= run_round([_placed(job) for job in jobs.jobs], threads)


def _placed(job: Job) -> PlacedJob:
    p, c, first, end, batch = job
    a, b = (s._replace(address=0, end=s.end - s.address) for s in (p.a, p.b))
    blank = p._replace(
        a=a, b=b, bias_address=0, quant_address=0, earlier_sums=int(p.earlier_sums != 0)
    )
    prepared = prepare(Job(blank, c._replace(address=0), 0, end - first, batch))
    bias = p.earlier_sums or p.bias_address
    return prepared, p.a.address, p.b.address, bias, p.quant_address, c.address, first
