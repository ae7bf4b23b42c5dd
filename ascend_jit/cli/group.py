"""The command group: finds the subcommand, and turns errors into messages and exit statuses."""

import atexit
import gc
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, NoReturn

import click

from ascend_jit import __version__
from ascend_jit.base.diagnoses import show_warning
from ascend_jit.base.errors import AscendError, AscendWarning, InputError, KernelError
from ascend_jit.cli.common import EXIT_UNUSABLE, EXIT_WRONG, print_json, with_encoding_option
from ascend_jit.cli.streams import guarded_streams

_COMMANDS = (
    *("cc", "env", "bisheng", "cmake", "run", "tiling", "convert", "pyasc"),
    *("estimate", "tune", "calibrate", "regress", "fuzz"),
)
_READERS_OF_TEXT = ("run", "tiling", "estimate", "tune", "calibrate", "regress", "fuzz")
_EXIT_INTERRUPTED = 130


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        atexit.register(gc.freeze)  # or Python would spend 0.3 s on collecting Numba as it ends
        with guarded_streams():  # around the parsing too, which prints --help and --version
            return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        # Imported on demand, so that each command starts with only what it needs.
        with _without_collections():
            command: click.Command = getattr(import_module(f"ascend_jit.cli.{cmd_name}"), cmd_name)
        return with_encoding_option(command) if cmd_name in _READERS_OF_TEXT else command

    def invoke(self, ctx: click.Context) -> Any:
        as_json = "--json" in ctx.args
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("default", AscendWarning)
                warnings.showwarning = show_warning
                return super().invoke(ctx)
        except click.UsageError as error:
            if not as_json:
                raise
            _fail(ctx, InputError("bad-argument", error.format_message()), as_json)
        except AscendError as error:
            _fail(ctx, error, as_json)
        except MemoryError:
            fix = "The host ran out of memory. Use a smaller shape, or free some memory."
            _fail(ctx, InputError("out-of-memory", fix), as_json)
        except OSError as error:  # such as a full disk under the temporary folder
            fix = f"The system refused: {error}. Check the disk's room, permissions and `ulimit`."
            _fail(ctx, InputError("system-error", fix), as_json)
        except KeyboardInterrupt as interrupt:
            click.echo(" ".join(["Interrupted.", *getattr(interrupt, "__notes__", ())]), err=True)
            ctx.exit(_EXIT_INTERRUPTED)


@contextmanager
def _without_collections() -> Iterator[None]:
    """Imports make many objects and no garbage, so looking for some only slows them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _fail(ctx: click.Context, error: AscendError, as_json: bool) -> NoReturn:
    click.echo(f"error: {error}", err=True)
    if as_json:
        print_json({"status": "error", "code": error.code, "message": error.message})
    ctx.exit(EXIT_WRONG if isinstance(error, KernelError) else EXIT_UNUSABLE)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="ascend-jit")
def main() -> None:
    """Emulate Ascend C's Matmul stack on a CPU.

    Exit status: 0 fine, 1 a result or kernel is wrong, 2 the input is unusable.
    """
