"""Dealing items to child processes on this machine, within a memory budget."""

import pickle
from collections import deque
from collections.abc import Iterator
from queue import Empty, SimpleQueue

from ascend_jit.engine.threads import thread_count
from ascend_jit.workers.child import Child, Events
from ascend_jit.workers.task import Done, Pool, WorkItem

_SMALL = 2**24  # bytes; such items end quickly, so they queue at a child, which then never idles
_QUEUED = 4
_POLL_SECONDS = 0.05


class ProcessPool:
    """Up to `pool.jobs` children, started as they are needed and replaced when they die."""

    def __init__(self, work: bytes, pool: Pool, siblings: int) -> None:
        self.work, self._pool = work, pool
        self._threads = pool.threads or max(thread_count() // siblings, 1)
        self._budget = pool.budget()
        self._children: list[Child] = []
        self._events: Events = SimpleQueue()

    def run(self, tasks: Iterator[WorkItem]) -> Iterator[Done]:
        waiting: deque[WorkItem] = deque()
        while True:
            while task := waiting.popleft() if waiting else next(tasks, None):
                if (child := self._free_child(task)) is None:
                    waiting.appendleft(task)
                    break
                child.submit(
                    task, pickle.dumps(task.item), self._pool.time_limit or task.time_limit
                )
            if not any(child.tasks for child in self._children):
                return
            child, reply = self._next_event()
            if child not in self._children:  # it has retired
                continue
            done = child.handle(reply)
            if reply is None or (done and child.is_retiring):
                child.close()
                self._children.remove(child)
                waiting.extendleft(reversed(child.tasks))  # these had not begun
            if done:
                yield done

    def close(self) -> None:
        while self._children:
            self._children.pop().close()

    def _free_child(self, task: WorkItem) -> Child | None:
        """The child that should have `task` now. One too large for the budget runs alone."""
        held = [max(each.size for each in child.tasks) for child in self._children if child.tasks]
        if held and sum(held) + task.size > self._budget:
            return None
        child = min(self._children, key=lambda child: len(child.tasks), default=None)
        if child and not child.tasks:
            return child
        if child is None or len(self._children) < self._pool.jobs:
            self._children.append(Child(self.work, self._events, self._threads, child is None))
            return self._children[-1]
        # C++ that loops keeps its process from reading, and a write to that would never end.
        if task.time_limit or any(each.time_limit for each in child.tasks):
            return None
        may_queue = len(child.tasks) < _QUEUED and max(*held, task.size) <= _SMALL
        return child if may_queue else None

    def _next_event(self) -> tuple[Child, bytes | None]:
        while True:
            for child in self._children:
                child.enforce_time_limit()
            try:
                return self._events.get(timeout=_POLL_SECONDS)
            except Empty:
                continue
