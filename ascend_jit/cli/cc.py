"""`ascend-jit cc`: build a C++ program whose kernels run in the emulator."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ascend_jit.base.diagnoses import checks
from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.cli.common import FILE, ignore_option, profile_option, strict_option
from ascend_jit.cxx.building.compiling import Options
from ascend_jit.cxx.building.flags import auto_sync_flag, define_flags, include_flags
from ascend_jit.cxx.building.launch_headers import with_launch_headers
from ascend_jit.cxx.building.linking import build
from ascend_jit.cxx.building.programs import Settings, write_program
from ascend_jit.cxx.building.toolchain import INCLUDE, find_compiler
from ascend_jit.files.text import require_writable

if TYPE_CHECKING:
    from ascend_jit.cxx.aclnn.projects import Installed


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """The options that a built program runs with."""
    soc_option = click.option(
        "--soc", "--npu-arch", metavar="NAME", help="The chip.  [default: Ascend910B1]"
    )
    return soc_option(strict_option(ignore_option(profile_option(command))))


op_option = click.option(
    "--op",
    "projects",
    multiple=True,
    metavar="PROJECT",
    type=FILE,
    help="Offer the aclnn functions of this operator project. It may be repeated.",
)


def install_operators(
    projects: Sequence[Path], flags: list[str], settings: Settings
) -> "Installed":
    from ascend_jit.cxx.aclnn.projects import install  # which loads the whole emulator

    return install(projects, flags, find_chip(settings.soc or DEFAULT_SOC))


def settings_of(soc: str | None, strict: bool, ignore: tuple[str, ...], profile: bool) -> Settings:
    with checks(ignore=ignore):  # which refuses a code that cannot be silenced
        return Settings(None if soc is None else find_chip(soc).name, strict, ignore, profile)


class _Compiler(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A bare --cce-auto-sync means on, and the next word is not its value."""
        words = [f"{word}=on" if word == "--cce-auto-sync" else word for word in args]
        return super().parse_args(ctx, words)


@click.command(cls=_Compiler)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=FILE)
@click.option("-o", "--output", required=True, type=FILE, help="The program to write.")
@op_option
@click.option("-I", "folders", multiple=True, metavar="DIR", help="Look for headers here too.")
@click.option("-D", "macros", multiple=True, metavar="X[=Y]", help="Define a macro.")
@click.option(
    "--std", "-std", type=click.Choice(["c++17", "c++20"]), default="c++17", show_default=True
)
@click.option(
    "--cce-auto-sync",
    "auto_sync",
    type=click.Choice(["on", "off"]),
    default="on",
    help="Whether the chip's compiler orders PIPE_S and PIPE_V by itself.  [default: on]",
)
@with_settings
def cc(
    sources: tuple[Path, ...],
    output: Path,
    projects: tuple[Path, ...],
    folders: tuple[str, ...],
    macros: tuple[str, ...],
    std: str,
    auto_sync: str,
    soc: str | None,
    strict: bool,
    ignore: tuple[str, ...],
    profile: bool,
) -> None:
    """Build a program from its kernels, tiling and `main`, in .asc or .cpp files.

    With --op, the sources are a caller of that operator, and -I and -D reach the project too.

    The program exits with main's status, or with 1 and a diagnosis. When it runs, ASCEND_JIT_SOC,
    ASCEND_JIT_STRICT and ASCEND_JIT_PROFILE override the options, and ASCEND_JIT_IGNORE adds to
    them. Its first argument may be --profile, or --profile=DIR to write traces too.
    """
    settings = settings_of(soc, strict, ignore, profile)
    require_writable(output, sources)
    flags = [*include_flags(folders), *define_flags(macros)]
    if auto_sync == "off":
        flags.append(auto_sync_flag(False))
    libraries = []
    if projects:
        installed = install_operators(projects, flags, settings)
        flags += include_flags([installed.headers, INCLUDE / "aclnn"])
        libraries.append(installed.library)
    options = with_launch_headers(find_compiler(), sources, Options(tuple(flags), (f"-std={std}",)))
    built = build(find_compiler(), sources, options, "program", libraries=libraries)
    click.echo(built.warnings, err=True, nl=False)
    write_program(output, built, settings)
