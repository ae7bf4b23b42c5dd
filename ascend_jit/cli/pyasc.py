"""`ascend-jit pyasc`: runs a pyasc program as Python would, with the emulator as its `asc`."""

import contextlib
import os
import random
import runpy
import sys
import traceback
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import click

from ascend_jit.base.errors import AscendError, AscendWarning, InputError, KernelError
from ascend_jit.cli.common import EXIT_UNUSABLE, EXIT_WRONG, check_options, json_option, print_json
from ascend_jit.pyasc import install, torch_device

_FORMAT_VERSION = 1
_NOT_THE_USERS = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<frozen ", runpy.__file__)


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is a module, as with python -m.")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    help="Seed the global generators of random, NumPy and torch first.",
)
@check_options
@json_option
@click.argument("script")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[ARGS]...")
@click.pass_context
def pyasc(
    ctx: click.Context,
    is_module: bool,
    seed: int | None,
    as_json: bool,
    script: str,
    arguments: tuple[str, ...],
) -> None:
    """Run a program written for pyasc, the vendor's Python front end.

    Everything after SCRIPT goes to the program, whose exit status is passed on. With --json, the
    program's own output goes to stderr.

    \b
    ascend-jit pyasc matmul_mix.py -r Model -v Ascend910B1
    ascend-jit pyasc -m pytest test_matmul.py
    """
    install()
    if seed is not None:
        _seed(seed)
    report: dict[str, Any] = {"version": _FORMAT_VERSION, "status": "ok", "warnings": []}
    _record_warnings(report["warnings"])
    with _output_to_stderr() if as_json else contextlib.nullcontext():
        try:
            _run(script, is_module, arguments)
            status = 0
        except SystemExit as request:
            status = _status_of(request)
        except AscendError as error:
            status = EXIT_WRONG if isinstance(error, KernelError) else EXIT_UNUSABLE
            report |= _report_diagnosis(error)
        except Exception as error:
            status = EXIT_WRONG
            report |= _report_exception(error)
    if as_json:
        print_json(report | {"status": "error" if status else "ok", "exit_status": status})
    ctx.exit(status)


def _run(script: str, is_module: bool, arguments: tuple[str, ...]) -> None:
    sys.argv = [script, *arguments]
    if is_module:
        sys.path.insert(0, os.getcwd())
        if not _is_module(script):
            raise InputError("bad-argument", f"There is no module named {script!r} to run.")
        runpy.run_module(script, run_name="__main__", alter_sys=True)
        return
    source = os.path.join(script, "__main__.py") if os.path.isdir(script) else script
    if not (os.path.isfile(source) and os.access(source, os.R_OK)):
        raise InputError(
            "bad-argument", f"Cannot read the program {source!r}. For a module, put -m before it."
        )
    sys.path.insert(0, os.path.dirname(os.path.realpath(source)))
    runpy.run_path(os.path.abspath(script), run_name="__main__")


def _is_module(name: str) -> bool:
    try:
        spec = find_spec(name)
        is_package = spec is not None and spec.submodule_search_locations is not None
        return bool(find_spec(f"{name}.__main__") if is_package else spec)
    except (ImportError, ValueError):
        return False


def _seed(seed: int) -> None:
    import numpy as np

    random.seed(seed)
    np.random.seed(seed)
    torch_device.on_import.append(lambda torch: torch.manual_seed(seed))


def _record_warnings(records: list[dict[str, str]]) -> None:
    """Keep the emulator's warnings for the report, and show the program's own as Python does."""
    show_ours = warnings.showwarning

    def show(message: Any, category: Any, filename: str, lineno: int, *_: Any, **__: Any) -> None:
        if isinstance(message, AscendWarning):
            records.append({"code": message.code, "message": message.message})
            show_ours(message, category, filename, lineno)
        else:
            sys.stderr.write(warnings.formatwarning(message, category, filename, lineno))

    warnings.showwarning = show


@contextlib.contextmanager
def _output_to_stderr() -> Iterator[None]:
    """By descriptor too, for the sake of child processes and compiled code."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def _status_of(request: SystemExit) -> int:
    if request.code is None or isinstance(request.code, int):
        return int(request.code or 0)
    click.echo(request.code, err=True)
    return EXIT_WRONG


def _is_users(frame: traceback.FrameSummary) -> bool:
    return not frame.filename.startswith(_NOT_THE_USERS)


def _report_diagnosis(error: AscendError) -> dict[str, str]:
    frames = list(filter(_is_users, traceback.extract_tb(error.__traceback__)))
    if frames and f"{frames[-1].filename}:" not in error.message:
        error.locate(f"{frames[-1].filename}:{frames[-1].lineno}")
    click.echo(f"error: {error}", err=True)
    return {"code": error.code, "message": error.message}


def _report_exception(error: Exception) -> dict[str, str]:
    """Python's traceback, without the frames that started the program or the kernel."""
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = filter(_is_users, summary.stack)
    click.echo("".join(summary.format()), err=True, nl=False)
    return {"code": "program-failed", "message": f"{type(error).__name__}: {error}"}
