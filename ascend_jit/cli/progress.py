"""Telling the user, on standard error, what a long command is doing."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

import click

from ascend_jit.engine.observer import Observer, observed_by

_QUIET_SECONDS = 0.4  # shorter stages show nothing
_LINE_SECONDS = 2.0  # between the lines written to a log, where a bar cannot redraw


class Stage(Observer):
    """One stage of `total` multiply-adds: a bar on a terminal, and occasional lines elsewhere."""

    def __init__(self, label: str, total: int, code: str = "the engine") -> None:
        self._label, self._total, self._done, self._code = label, total, 0, code
        self._is_terminal = sys.stderr.isatty()
        self._due = time.monotonic() + (_QUIET_SECONDS if self._is_terminal else _LINE_SECONDS)
        self._bar: Any = None
        self._has_compiled = False
        self.remark = ""  # follows the label

    def compiling(self) -> None:
        if not self._has_compiled:  # it comes in several pieces
            click.echo(f"Compiling {self._code} for this CPU; later runs reuse it.", err=True)
        self._has_compiled = True

    def advanced(self, multiply_adds: int) -> None:
        self._done += multiply_adds
        if not multiply_adds or time.monotonic() < self._due:
            return
        label = self._label + self.remark
        if self._is_terminal:
            self._bar = self._bar or self._start_bar()
            self._bar.update(self._bar.task_ids[0], completed=self._done, description=label)
        else:
            click.echo(f"{label}: {self._done / self._total:.0%}", err=True)
            self._due = time.monotonic() + _LINE_SECONDS

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()

    def _start_bar(self) -> Any:
        from rich.console import Console  # slow to import, and short runs never need it
        from rich.progress import Progress

        bar = Progress(console=Console(stderr=True), transient=True)
        bar.add_task(self._label, total=self._total, completed=self._done)
        bar.start()
        return bar


@contextmanager
def stage(label: str, total: int) -> Iterator[Stage]:
    with closing(Stage(label, total)) as shown, observed_by(shown):
        yield shown


def reporting_compiles() -> AbstractContextManager[None]:
    """Say why the first prediction on a machine takes a while."""
    return observed_by(Stage("Predicting", 1, "the timing model"))


@contextmanager
def tally(label: str, total: int) -> Iterator[Callable[[str], None]]:
    """Progress through `total` cases. Call what this yields with each one's status."""
    shown, done, failed = Stage(label, total), 0, 0

    def count(status: str) -> None:
        nonlocal done, failed
        done, failed = done + 1, failed + (status in ("fail", "error"))
        shown.remark = f" {done}/{total}" + f", {failed} failed" * bool(failed)
        shown.advanced(1)

    with closing(shown):
        yield count
