"""What the commands share: the options that describe a problem, and how results are printed."""

import copy
import functools
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from ascend_jit.base.diagnoses import checks
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.chips import DEFAULT_SOC
from ascend_jit.files.encoding import text_encoding

EXIT_WRONG = 1  # a result or a kernel is wrong
EXIT_UNUSABLE = 2  # the input cannot be used

FILE = click.Path(path_type=Path, readable=False)  # our own messages explain an unreadable one
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
strict_option = click.option(
    "--strict", is_flag=True, help="Turn the checks' warnings into errors."
)
ignore_option = click.option("--ignore", multiple=True, metavar="CODE", help="Silence a diagnosis.")

_DESCRIPTION_OPTIONS = {
    "dtype": click.option("--dtype", default="float16", show_default=True, help="Type of A and B."),
    "out_dtype": click.option(
        "--out-dtype", help="Type of C.  [default: float32, or int32 for integer inputs]"
    ),
    "bias_dtype": click.option("--bias-dtype", help="Add a bias row of this type."),
    "trans_a": click.option("--trans-a", is_flag=True, help="A is stored K x M."),
    "trans_b": click.option("--trans-b", is_flag=True, help="B is stored N x K."),
    "a_format": click.option("--a-format", default="ND", show_default=True, help="ND or NZ."),
    "b_format": click.option("--b-format", default="ND", show_default=True, help="ND or NZ."),
    "c_format": click.option(
        "--c-format", default="ND", show_default=True, help="ND, NZ or ND_ALIGN."
    ),
    "soc": click.option("--soc", default=DEFAULT_SOC, show_default=True, help="The chip."),
}


profile_option = click.option(
    "--profile", is_flag=True, help="Predict each launch's time, pipes and stalls on a chip."
)


def description_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for types, layouts and chip, passed as `description`: Problem's keywords."""

    @functools.wraps(command)
    def gathered(**options: Any) -> None:
        description = {name: options.pop(name) for name in _DESCRIPTION_OPTIONS}
        command(description=description, **options)

    options = reversed(_DESCRIPTION_OPTIONS.values())
    return functools.reduce(lambda decorated, option: option(decorated), options, gathered)


def check_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--strict` and `--ignore`, which hold for the kernels that the command runs."""

    @strict_option
    @ignore_option
    @functools.wraps(command)
    def checked(*arguments: Any, strict: bool, ignore: tuple[str, ...], **options: Any) -> None:
        with checks(strict=strict or None, ignore=ignore):
            command(*arguments, **options)

    return checked


def with_encoding_option(command: click.Command) -> click.Command:
    """The command with `--encoding`, which holds for every text file that it reads."""

    def hold(ctx: click.Context, _: click.Parameter, name: str | None) -> None:
        # The root's context is closed even if a later option is refused.
        ctx.find_root().with_resource(text_encoding(name))

    option = click.Option(
        ["--encoding"],
        metavar="NAME",
        help="Of the text files read, such as gbk or windows-1252.  [default: detected]",
        callback=hold,
        expose_value=False,
    )
    extended = copy.copy(command)
    extended.params = [*command.params, option]
    return extended


def is_given(option: str) -> bool:
    """Whether the user typed the option that has this parameter name."""
    source = click.get_current_context().get_parameter_source(option)
    return source is click.core.ParameterSource.COMMANDLINE


def parse_extents(text: str, option: str, form: str) -> list[int]:
    """The integers of a shape such as "128x256x64"; `form` names them, as in "MxNxK"."""
    parts = re.split(r"\s*[xX*,\u00d7\uff0c]\s*|\s+", text.strip().strip("()[]").strip())
    count = len(form.split("x"))
    if len(parts) != count or not all(re.fullmatch(r"[0-9]{1,18}", part) for part in parts):
        example = "x".join(["128", "256", "64"][:count])
        raise InputError(
            "bad-shape",
            f"{option} is {shorten(text)}; give {count} positive integers as {form}, such as "
            f"{example}.",
        )
    return [int(part) for part in parts]


def parse_shape(text: str, option: str = "--shape") -> tuple[int, int, int]:
    m, n, k = parse_extents(text, option, "MxNxK")
    return m, n, k


def labelled(label: str, lines: Iterable[str]) -> list[tuple[str, str]]:
    """Rows for `print_rows`, of which the first has the label."""
    return [("" if position else label, line) for position, line in enumerate(lines)]


def finish(report: dict[str, Any], rows: list[tuple[str, str]], as_json: bool) -> None:
    """Print a command's report or its rows, and exit with 1 if the report's status is "fail"."""
    if as_json:
        print_json(report)
    else:
        print_rows(rows)
    if report["status"] == "fail":
        raise click.exceptions.Exit(EXIT_WRONG)


def print_json(report: dict[str, Any] | list[dict[str, Any]]) -> None:
    click.echo(json.dumps(report, indent=2, allow_nan=False))


def print_rows(rows: list[tuple[str, str]]) -> None:
    """Print labelled lines. A row with an empty label continues the one above."""
    width = max(len(label) for label, _ in rows) + 2
    for label, text in rows:
        click.echo(click.style(label.ljust(width), bold=True) + text)
