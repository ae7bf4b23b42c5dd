"""One lasting child process, for a caller whose next item depends on the last answer."""

import pickle
from collections.abc import Callable
from typing import Any

from ascend_jit.base.diagnoses import current_policy
from ascend_jit.workers.local import ProcessPool
from ascend_jit.workers.task import Done, Pool, WorkItem


class Worker:
    """The process starts with the first item, and again after a crash or an overrun."""

    def __init__(self, function: Callable[[Any], Any], prepare: Callable[[], Any]) -> None:
        work = pickle.dumps((function, prepare, current_policy()))
        self._processes = ProcessPool(work, Pool(), 1)

    def run(self, item: Any, time_limit: float | None) -> Done:
        (done,) = self._processes.run(iter([WorkItem(0, item, 0, time_limit)]))
        return done

    def close(self) -> None:
        self._processes.close()
