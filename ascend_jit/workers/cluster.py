"""Dealing items to a Dask cluster.

Each of a worker's threads passes its items on to a child process. A crash or an overrun then costs
one item, just as it does locally, and never the worker.
"""

import logging
import pickle
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import islice
from queue import Empty, SimpleQueue
from threading import Condition, Timer
from typing import Any

from ascend_jit import __version__
from ascend_jit.base.errors import AscendError, InputError
from ascend_jit.workers.local import ProcessPool
from ascend_jit.workers.task import Done, Pool, WorkItem

CONNECT_SECONDS = 3
WORKERLESS_SECONDS = 30  # how long a cluster may have no worker
_AHEAD = 4  # items submitted for each of the cluster's threads
_POLL_SECONDS = 0.5
_IDLE_SECONDS = 30  # after which a worker lets a child go


def run_on_cluster(work: bytes, tasks: Iterator[WorkItem], pool: Pool) -> Iterator[Done]:
    with _client(str(pool.scheduler)) as client:
        from distributed import KilledWorker

        finished: SimpleQueue[Any] = SimpleQueue()
        running: dict[Any, WorkItem] = {}
        counter = _ThreadCounter(client, str(pool.scheduler))
        while True:
            for task in islice(tasks, max(_AHEAD * counter.threads() - len(running), 0)):
                # As bytes, so that Dask does not search the item for tasks of its own.
                payload = pickle.dumps((work, task, pool))
                future = client.submit(_on_worker, __version__, payload, pure=False)
                running[future] = task
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                future = finished.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
            if future.status in ("lost", "pending"):  # its worker died, so it is running again
                future.add_done_callback(finished.put)
                continue
            try:
                value, error = future.result()
            except KilledWorker:
                value, error = None, AscendError("crashed", "Every worker that tried it died.")
            except AscendError:
                raise
            except Exception as fault:
                raise InputError(
                    "cluster-failed",
                    f"The cluster at {pool.scheduler} failed ({type(fault).__name__}: "
                    f"{str(fault)[:300]}). Check that the scheduler is still running, and that it "
                    f"and the workers have ascend-jit {__version__}.",
                ) from None
            task = running.pop(future)
            yield Done(task.position, task.item, value, error)


def require_reachable(address: str) -> None:
    with _client(address):
        pass


@contextmanager
def _client(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "missing-extra", "A scheduler needs Dask. In a clone, run pip install '.[dask]'."
        ) from None
    names = [name for name in logging.root.manager.loggerDict if name.startswith("distributed")]
    with ExitStack() as restored:
        # Dask logs a traceback for each fault that it also raises.
        for log in map(logging.getLogger, names):
            restored.callback(log.setLevel, log.level)
            log.setLevel(logging.CRITICAL)
        try:
            if not address.strip():
                raise ValueError("the address is empty")
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            raise InputError(
                "scheduler-unreachable",
                f"No Dask scheduler answers at {address!r} ({str(error)[:200]}). Start one with "
                "`dask scheduler`, and give the address that it prints, such as tcp://HOST:8786.",
            ) from None
        try:
            yield client
        finally:
            with suppress(OSError):
                client.close()


class _ThreadCounter:
    """Counts the cluster's threads now and then, and gives up on one that stays empty."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._count, self._due, self._had_workers_at = 0, 0.0, time.monotonic()

    def threads(self) -> int:
        now = time.monotonic()
        if now >= self._due:
            self._due = now + _POLL_SECONDS
            try:
                self._count = sum(self._client.nthreads().values())
            except Exception:
                raise InputError(
                    "scheduler-unreachable",
                    f"The scheduler at {self._address} stopped answering. Start it again.",
                ) from None
            if self._count:
                self._had_workers_at = now
            elif now > self._had_workers_at + WORKERLESS_SECONDS:
                raise InputError(
                    "no-workers",
                    f"The scheduler has had no worker for {WORKERLESS_SECONDS} s. Start some with "
                    f"`dask worker {self._address}`.",
                )
        return max(self._count, 1)


# What follows runs on the workers, whose threads share this state.
_changed = Condition()
_sizes: list[int] = []  # of the running items
_idle: list[tuple[ProcessPool, Pool, Timer]] = []


def _on_worker(version: str, payload: bytes) -> tuple[Any, AscendError | None]:
    from distributed import get_worker

    if version != __version__:
        raise InputError(
            "cluster-failed", f"A worker has ascend-jit {__version__}; install {version} there."
        )
    work, task, pool = pickle.loads(payload)
    worker = get_worker()
    pool = replace(pool, jobs=1, memory=pool.memory or worker.memory_manager.memory_limit or None)
    with _changed:
        _changed.wait_for(lambda: not _sizes or sum(_sizes) + task.size <= pool.budget())
        _sizes.append(task.size)
        processes = _reuse(work, pool) or ProcessPool(work, pool, worker.state.nthreads)
    try:
        (done,) = processes.run(iter([task]))
    except BaseException:
        processes.close()
        raise
    finally:
        with _changed:
            _sizes.remove(task.size)
            _changed.notify_all()
    _keep(processes, pool)
    return done.value, done.error


def _reuse(work: bytes, pool: Pool) -> ProcessPool | None:
    for entry in _idle:
        processes, its_pool, timer = entry
        if (processes.work, its_pool) == (work, pool):
            _idle.remove(entry)
            timer.cancel()
            return processes
    return None


def _keep(processes: ProcessPool, pool: Pool) -> None:
    def retire() -> None:
        with _changed:
            if entry in _idle:
                _idle.remove(entry)
                processes.close()

    timer = Timer(_IDLE_SECONDS, retire)
    timer.daemon = True
    entry = processes, pool, timer
    with _changed:
        _idle.append(entry)
    timer.start()
