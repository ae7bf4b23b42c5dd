"""Mapping a function over items: in this process, in local ones, or on a Dask cluster.

    for done in map_items(function, items, Pool(jobs=4)):  # in the order of finishing
        print(done.position, done.error or done.value)

The function and the items must pickle, so the function is a module's own or a `partial` of one.
"""

import pickle
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any

from ascend_jit.base.diagnoses import current_policy
from ascend_jit.workers.task import Done, Pool, WorkItem, attempt

__all__ = ["Done", "Pool", "map_items"]


def map_items(
    function: Callable[[Any], Any],
    items: Iterable[Any],
    pool: Pool,
    *,
    prepare: Callable[[], Any] | None = None,
    bytes_of: Callable[[Any], int] | None = None,
    time_limit_of: Callable[[Any], float | None] | None = None,
) -> Generator[Done, None, None]:
    """Yield each item's outcome as it finishes. Closing the generator stops the work.

    Items are drawn only as workers need them. An item that raises, crashes its process or overruns
    the time limit gets an `error`, and the rest go on. `prepare` runs once in each process, outside
    the time limit. `bytes_of` says how much of the pool's memory an item takes. `time_limit_of`
    gives its limit in a child process, if the pool has none.
    """
    size, limit = bytes_of or (lambda _: 0), time_limit_of or (lambda _: None)
    tasks = (WorkItem(at, item, size(item), limit(item)) for at, item in enumerate(items))
    if pool.scheduler is None and pool.jobs == 1 and not pool.isolate and pool.time_limit is None:
        for task in tasks:
            if prepare and not task.position:
                prepare()
            yield Done(task.position, task.item, *attempt(function, task.item))
        return
    work = pickle.dumps((function, prepare, current_policy()))  # only a child unpickles it
    if pool.scheduler is not None:
        from ascend_jit.workers.cluster import run_on_cluster

        yield from run_on_cluster(work, tasks, pool)
    else:
        from ascend_jit.workers.local import ProcessPool

        with closing(ProcessPool(work, pool, pool.jobs)) as processes:
            yield from processes.run(tasks)
