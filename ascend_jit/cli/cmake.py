"""`ascend-jit cmake`: what our CMake files ask of Python."""

from pathlib import Path

import click

from ascend_jit.base.errors import InputError
from ascend_jit.chips import CHIPS, find_chip
from ascend_jit.cxx.building.steps import take_step
from ascend_jit.cxx.building.stubs import headers_of, write_headers
from ascend_jit.cxx.building.toolchain import find_compiler

_compiler_option = click.option("--cxx", default="", help="The kernels' compiler, in place of CXX.")


@click.group(hidden=True)
def cmake() -> None:
    """For the CMake files that `ascend-jit env` offers."""


@cmake.command()
@_compiler_option
@click.argument("words", metavar="COMMAND...", nargs=-1, required=True)
def step(cxx: str, words: tuple[str, ...]) -> None:
    """Run one of a project's commands to compile or link."""
    click.get_current_context().exit(take_step(words, cxx))


@cmake.command()
@_compiler_option
@click.argument("chosen", metavar="[SOC_VERSION]...", nargs=-1)
def socs(cxx: str, chosen: tuple[str, ...]) -> None:
    """Check the compiler and the chip, and list the chips' names as projects spell them."""
    find_compiler(cxx)
    try:
        for name in chosen:
            find_chip(name)
    except InputError as error:
        error.message += " SOC_VERSION names the chip, and most run.sh scripts set it with -v."
        raise
    names = [chip.name for chip in CHIPS]
    others = [*map(str.lower, names), *(f"a{name[1:]}" for name in names)]
    click.echo(";".join([*chosen, *names, *others]))


@cmake.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("objects", metavar="OBJECT...", nargs=-1, type=click.Path(path_type=Path))
def headers(folder: Path, objects: tuple[Path, ...]) -> None:
    """Write the aclrtlaunch header of each kernel in the objects."""
    write_headers(folder, headers_of(objects))
