"""One child process, as its parent sees it.

The standard pools cannot end one item that hangs, or tell which item crashed them. They also import
the caller's main script again, and cannot start inside a Dask worker.
"""

import math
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
from ascend_jit.workers.notices import PAUSE, RESUME, RETIRE, STOPPED_AT
from ascend_jit.workers.serve import receive, send
from ascend_jit.workers.task import Done, WorkItem

_PROGRAM = "from ascend_jit.workers.serve import serve; serve({}, {})"
_GRACE_SECONDS = 3  # for an interrupted item to say where it was
_BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS")
_CHECK_SETTINGS = ("ASCEND_JIT_STRICT", "ASCEND_JIT_IGNORE")

Events = SimpleQueue[tuple["Child", bytes | None]]  # a reply, or None at the process's end


class Child:
    def __init__(self, work: bytes, events: Events, threads: int, is_first: bool) -> None:
        self.tasks: deque[WorkItem] = deque()  # sent and unanswered; the first is running
        self.is_ready = False
        self.is_retiring = False
        # When each task was sent, and its limit. The listening thread keeps this up, and the rest.
        self._unanswered: deque[tuple[float, float | None]] = deque()
        self._answered_at: float | None = None
        self._pauses, self._paused_at, self._untimed = 0, 0.0, 0.0
        self._overran: float | None = None  # the limit
        self._kill_at = math.inf
        self._stopped_at: str | None = ""  # None once the item that overran has ended after all
        environment = dict.fromkeys(_BLAS_THREADS, str(threads)) | dict(os.environ)
        environment["ASCEND_JIT_THREADS"] = str(threads)
        for name in _CHECK_SETTINGS:  # the caller's come with the work, and a Dask worker's differ
            environment.pop(name, None)
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        lifeline, held = os.pipe() if sys.platform == "linux" else (None, None)
        self._lifeline = None if held is None else os.fdopen(held, "wb")
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM.format(is_first, lifeline)],
                pass_fds=() if lifeline is None else (lifeline,),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment,
                start_new_session=True,  # Ctrl-C goes to the parent, which then ends its children
            )
        except OSError as error:
            raise InputError(
                "no-workers", f"Cannot start a process: {error}. Run fewer jobs."
            ) from None
        finally:
            if lifeline is not None:
                os.close(lifeline)
        self._send(work, None)
        self._listener = Thread(target=self._read_messages, args=(events,), daemon=True)
        self._listener.start()

    def submit(self, task: WorkItem, pickled_item: bytes, time_limit: float | None) -> None:
        self.tasks.append(task)
        self._send(pickled_item, time_limit)

    def enforce_time_limit(self) -> None:
        """End the process if its item has run too long. Start-up and pauses do not count."""
        now = time.monotonic()
        if now > self._kill_at:
            self._process.kill()
        if self._overran is not None or self._pauses:
            return
        with suppress(IndexError):
            (sent_at, limit), answered_at = self._unanswered[0], self._answered_at
            if limit and answered_at and now > max(sent_at, answered_at) + self._untimed + limit:
                self._overran, self._kill_at = limit, now + _GRACE_SECONDS
                self._process.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)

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
        if self._lifeline:
            self._lifeline.close()

    def _send(self, message: bytes, time_limit: float | None) -> None:
        assert self._process.stdin
        self._unanswered.append((time.monotonic(), time_limit))
        with suppress(OSError):  # the listener reports a dead child
            send(self._process.stdin, message)

    def _read_messages(self, events: Events) -> None:
        assert self._process.stdout
        with self._process.stdout as replies:
            while (reply := receive(replies)) is not None:
                if self._take_notice(reply):
                    continue
                self._answered_at, self._untimed = time.monotonic(), 0
                self._unanswered.popleft()
                if self._overran is None:  # else it is too late, and the death would hit the next
                    events.put((self, reply))
                else:
                    self._stopped_at = None
        events.put((self, None))

    def _take_notice(self, message: bytes) -> bool:
        """False if the message is a reply. Several threads' pauses may overlap."""
        if message == PAUSE:
            self._paused_at = self._paused_at if self._pauses else time.monotonic()
            self._pauses += 1
        elif message == RESUME:
            self._untimed += time.monotonic() - self._paused_at if self._pauses == 1 else 0
            self._pauses -= 1
        elif message == RETIRE:
            self.is_retiring = True
        elif not message.startswith(STOPPED_AT):
            return False
        elif self._stopped_at is not None:
            self._stopped_at = message.removeprefix(STOPPED_AT).decode()
        return True

    def _cause_of_death(self) -> AscendError:
        self.close()
        if self._overran is not None:
            fix = "Raise the limit."
            if self._stopped_at:
                fix = f"It was at {self._stopped_at}. End that loop, or raise the limit."
            return AscendError(
                "timed-out", f"Stopped at the time limit of {self._overran:g} s. {fix}"
            )
        status = self._process.returncode
        names = {-number: number.name for number in signal.Signals}
        cause = names.get(status, f"exit status {status}")
        hint = ", which may mean that memory ran out" if cause == "SIGKILL" else ""
        hint = ". Look for a call of exit" if status >= 0 else hint
        return AscendError("crashed", f"The process ended with {cause}{hint}.")
