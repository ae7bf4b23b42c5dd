"""Standard output and standard error that may be full, closed, or piped to a reader that left.

A write that fails does not stop the command, so the files that it is writing get finished.
"""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, BinaryIO, TextIO

import click

from ascend_jit.base.errors import InputError
from ascend_jit.cli.common import EXIT_UNUSABLE


@contextmanager
def guarded_streams() -> Iterator[None]:
    """If output was lost during the block, end it with one line and status 2."""
    failures: list[OSError] = []
    output = _guarded(sys.stdout, failures)
    messages = _guarded(sys.stderr, [])  # its failure has nowhere to be reported
    with redirect_stdout(output), redirect_stderr(messages):
        try:
            yield
        finally:
            for stream in (sys.stdout, output, messages):  # a pyasc program may have set its own
                with suppress(ValueError):  # or closed it
                    stream.flush()
            # A reader that left, as `head` does, has had all that it wanted.
            if failures and not isinstance(failures[0], BrokenPipeError):
                error = InputError(
                    "unwritable-file",
                    f"Cannot write to standard output: {failures[0].strerror}. Send it to a "
                    "writable file on a disk with room.",
                )
                click.echo(f"error: {error}", messages)
                raise SystemExit(EXIT_UNUSABLE)


def _guarded(stream: TextIO | None, failures: list[OSError]) -> TextIO:
    if stream is None:  # closed by the shell; a file opened later must not get its descriptor
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.set_inheritable(nowhere, True)
        return open(nowhere, "w", encoding="utf-8", errors="replace", closefd=False)
    if not isinstance(stream, io.TextIOWrapper):  # in memory, where nothing fails
        return stream
    stream.flush()
    sink: Any = _Sink(stream.buffer, failures)
    # A Chinese label must not end a run whose output is in a Western encoding.
    errors = "backslashreplace" if stream.errors == "strict" else stream.errors
    return io.TextIOWrapper(
        sink, stream.encoding, errors, line_buffering=stream.line_buffering, write_through=True
    )


class _Sink(io.BufferedIOBase):
    """Passes bytes on to `target` until that fails, and from then on discards them."""

    def __init__(self, target: BinaryIO, failures: list[OSError]) -> None:
        self._target, self._failures = target, failures

    @property
    def name(self) -> str:
        return self._target.name

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._target.isatty()

    def fileno(self) -> int:
        return self._target.fileno()

    def write(self, data: Any) -> int:
        rest = whole = bytes(data)
        with self._noting_failure():
            while rest:  # under `python -u`, a write may take only a part
                rest = rest[self._target.write(rest) :]
        return len(whole)

    def flush(self) -> None:
        with self._noting_failure():
            self._target.flush()

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._failures.append(error)
            # Python flushes the stream again at exit, and would print a second complaint.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
