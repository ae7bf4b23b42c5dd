"""The program of a child process: it answers each item on standard input, in order."""

import faulthandler
import gc
import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Lock, Thread
from typing import IO, Any

from ascend_jit.base.diagnoses import checks
from ascend_jit.base.errors import AscendError
from ascend_jit.engine.observer import Observer, observed_by
from ascend_jit.workers import notices
from ascend_jit.workers.task import as_coded, attempt, place_of

_LENGTH_BYTES = 8


def send(stream: IO[bytes], message: bytes) -> None:
    stream.write(len(message).to_bytes(_LENGTH_BYTES) + message)
    stream.flush()


def receive(stream: IO[bytes]) -> bytes | None:
    """The next message, or None once the other side has gone."""
    length = int.from_bytes(stream.read(_LENGTH_BYTES))
    message = stream.read(length)
    return message if length and len(message) == length else None


class _CompileNotice(Observer):
    def compiling(self) -> None:
        with suppress(OSError):  # a full standard error must not stop the work
            print("Compiling for this CPU; later runs reuse the code.", file=sys.stderr)


def serve(is_first: bool, lifeline: int | None) -> None:
    if lifeline is not None:
        _end_with_parent(lifeline)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # even if the parent ignores it
    # The function may print or read, so the pipes move out of its way.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    faulthandler.enable()
    inbox: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_read_messages, args=(requests, inbox), daemon=True).start()

    sending = Lock()

    def tell(message: bytes) -> None:
        try:
            with sending:
                send(replies, message)
        except OSError:
            os._exit(0)

    def reply(outcome: Any) -> None:
        message, error = attempt(pickle.dumps, outcome)
        tell(message or pickle.dumps((None, error)))

    try:
        function, prepare, policy = pickle.loads(inbox.get())
        if prepare:
            with observed_by(_CompileNotice() if is_first else Observer()):
                prepare()
    except Exception as error:
        reply((None, as_coded(error)))
        os._exit(1)
    gc.freeze()  # or each full collection would walk all of Numba
    gc.set_threshold(20_000)  # a launch frees its own objects, and makes more than the usual 700
    reply((None, None))
    notices.listeners.append(tell)
    try:
        with checks(strict=policy.strict, ignore=policy.ignored):
            while True:
                reply(_outcome(function, inbox.get()))
    except KeyboardInterrupt as interrupt:  # from the parent, at the time limit
        tell(notices.STOPPED_AT + place_of(interrupt).encode(errors="replace"))
        os._exit(1)


def _outcome(function: Callable[[Any], Any], message: bytes) -> tuple[Any, AscendError | None]:
    try:
        return function(pickle.loads(message)), None
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # such as pytest.fail's
        return None, as_coded(error)


def _end_with_parent(lifeline: int) -> None:
    """The system ends us when the pipe closes. No thread of ours could, while C++ loops."""
    import fcntl

    os.set_inheritable(lifeline, False)
    with suppress(OSError):
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _read_messages(requests: IO[bytes], inbox: SimpleQueue[bytes]) -> None:
    while (message := receive(requests)) is not None:
        inbox.put(message)
    os._exit(0)  # even in mid-item: a parent that was killed leaves nothing running
