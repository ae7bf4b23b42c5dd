"""Saying why the first prediction on a machine takes a while."""

from contextlib import AbstractContextManager

import click

from ascend_jit.engine.observer import Observer, observed_by


class _Announcer(Observer):
    def compiling(self) -> None:
        click.echo("Compiling the timing model for this CPU; later runs reuse it.", err=True)


def announcing_compiles() -> AbstractContextManager[None]:
    return observed_by(_Announcer())
