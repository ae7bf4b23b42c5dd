"""What the commands that read tables share: options that fill in rows, and the files' notes."""

from collections.abc import Callable, Iterable
from typing import Any

import click

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.casefiles.fields import Fields, parsed
from ascend_jit.chips import find_chip
from ascend_jit.cli.common import description_options, is_given


def row_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `description_options`, `batch` and `cores`, for `defaults_of`."""
    batch = click.option("--batch", type=int, help="For rows that give no batch.")
    cores = click.option("--cores", type=int, help="What the tiler may use, where a row is silent.")
    return description_options(batch(cores(command)))


def defaults_of(**options: Any) -> Fields:
    """The options that the user typed, as fields. A bad value is the command's fault."""
    defaults = parsed({name: value for name, value in options.items() if is_given(name)})
    for name in defaults.keys() & {"dtype", "out_dtype", "bias_dtype"}:
        as_dtype(defaults[name], name)
    if "soc" in defaults:
        find_chip(defaults["soc"])
    return defaults


def warn_of(notes: Iterable[str]) -> None:
    """On standard error, so that they are seen beside JSON or CSV too."""
    for note in notes:
        click.echo("note: " + "".join(filter(str.isprintable, note)), err=True)
