"""`ascend-jit cmake`: what our CMake files ask of Python."""

import click

from ascend_jit.cxx.building.steps import take_step


@click.group(hidden=True)
def cmake() -> None:
    """For the CMake files that `ascend-jit env` offers."""


@cmake.command()
@click.option("--cxx", default="", help="The compiler for kernels, in place of CXX.")
@click.argument("words", metavar="COMMAND...", nargs=-1, required=True)
def step(cxx: str, words: tuple[str, ...]) -> None:
    """Run one of a project's commands to compile or link."""
    click.get_current_context().exit(take_step(words, cxx))
