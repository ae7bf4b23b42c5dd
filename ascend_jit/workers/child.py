"""One child process, as its parent sees it.

The standard pools cannot end one item that hangs, or tell which item crashed them. They also import
the caller's main script again, and cannot start inside a Dask worker.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
from collections import deque
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

from ascend_jit.base.errors import AscendError, InputError
from ascend_jit.workers.serve import receive, send
from ascend_jit.workers.task import Done, WorkItem

_PROGRAM = "from ascend_jit.workers.serve import serve; serve({})"
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS")
_CHECK_SETTINGS = ("ASCEND_JIT_STRICT", "ASCEND_JIT_IGNORE")

Events = SimpleQueue[tuple["Child", bytes | None]]  # a reply, or None at the process's end


class Child:
    def __init__(self, work: bytes, events: Events, threads: int, is_first: bool) -> None:
        self.tasks: deque[WorkItem] = deque()  # sent and unanswered; the first is running
        self.is_ready = False
        self._unanswered: deque[float] = deque()  # as above, but kept up by the listening thread
        self._answered_at: float | None = None
        self._overran: float | None = None
        environment = dict.fromkeys(_BLAS_THREADS, str(threads)) | dict(os.environ)
        environment["ASCEND_JIT_THREADS"] = str(threads)
        for name in _CHECK_SETTINGS:  # the caller's come with the work, and a Dask worker's differ
            environment.pop(name, None)
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM.format(is_first)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
                start_new_session=True,  # Ctrl-C goes to the parent, which then ends its children
            )
        except OSError as error:
            raise InputError(
                "no-workers", f"Cannot start a process: {error}. Run fewer jobs."
            ) from None
        self._send(work)
        self._listener = Thread(target=self._read_messages, args=(events,), daemon=True)
        self._listener.start()

    def submit(self, task: WorkItem, pickled_item: bytes) -> None:
        self.tasks.append(task)
        self._send(pickled_item)

    def enforce(self, time_limit: float) -> None:
        """End the process if its item has run too long. Start-up does not count."""
        with suppress(IndexError):
            sent_at, answered_at = self._unanswered[0], self._answered_at
            if answered_at and time.monotonic() > max(sent_at, answered_at) + time_limit:
                self._overran = time_limit
                self._process.kill()

    def handle(self, reply: bytes | None) -> Done | None:
        """The outcome that one of this child's events brings, if any."""
        value, error = (None, self._cause_of_death()) if reply is None else pickle.loads(reply)
        if not self.is_ready:
            if error is not None:
                raise InputError("no-workers", f"A worker process cannot start. {error}")
            self.is_ready = True
            return None
        if not self.tasks:
            return None
        task = self.tasks.popleft()
        return Done(task.position, task.item, value, error)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def _send(self, message: bytes) -> None:
        assert self._process.stdin
        self._unanswered.append(time.monotonic())
        with suppress(OSError):  # the listener reports a dead child
            send(self._process.stdin, message)

    def _read_messages(self, events: Events) -> None:
        assert self._process.stdout
        with self._process.stdout as replies:
            while (reply := receive(replies)) is not None:
                self._answered_at = time.monotonic()
                self._unanswered.popleft()
                if self._overran is None:  # else it is too late, and the death would hit the next
                    events.put((self, reply))
        events.put((self, None))

    def _cause_of_death(self) -> AscendError:
        self.close()
        if self._overran is not None:
            return AscendError(
                "timed-out", f"Stopped at the time limit of {self._overran:g} s. Raise the limit."
            )
        status = self._process.returncode
        names = {-number: number.name for number in signal.Signals}
        cause = names.get(status, f"exit status {status}")
        hint = ", which may mean that memory ran out" if cause == "SIGKILL" else ""
        return AscendError("crashed", f"The process ended with {cause}{hint}.")
