"""`ascend-jit bisheng`: the vendor's compiler, as CMake and users' scripts call it."""

import click

from ascend_jit import __version__
from ascend_jit.cxx.building.command_line import read_command_line
from ascend_jit.cxx.building.driver import carry_out
from ascend_jit.cxx.building.toolchain import find_compiler


@click.command(
    hidden=True, context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]}
)
@click.option("--cxx", default="", help="The system's compiler, in place of CXX.")
@click.option("--version", is_flag=True, help="Say which compiler does the work.")
@click.argument("words", metavar="[FLAG | FILE]...", nargs=-1, type=click.UNPROCESSED)
def bisheng(cxx: str, version: bool, words: tuple[str, ...]) -> None:
    """Compile or link, with the options of the vendor's compiler. docs/projects.md lists them."""
    compiler = find_compiler(cxx)
    if version:
        click.echo(f"ascend-jit {__version__}, with {' '.join(compiler.command)}")
    else:
        click.echo(carry_out(compiler, read_command_line(words)), err=True, nl=False)
