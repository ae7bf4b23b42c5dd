"""`ascend-jit env`: the variables with which a project finds us in CANN's place."""

import os
import shlex
import sys
from pathlib import Path

import click

from ascend_jit.cli.cc import install_operators, op_option, settings_of, with_settings
from ascend_jit.cxx.building import cache
from ascend_jit.cxx.building.toolchain import PACKAGE


@click.command()
@op_option
@with_settings
def env(
    projects: tuple[Path, ...],
    soc: str | None,
    strict: bool,
    ignore: tuple[str, ...],
    profile: bool,
) -> None:
    """Print the `export` lines after which CMake's find_package(ASC) finds the emulator.

    Use it as `eval "$(ascend-jit env)"`. The options reach every program that this shell runs.
    """
    settings = settings_of(soc, strict, ignore, profile)
    variables = {
        "ASCEND_HOME_PATH": str(PACKAGE),
        "ASCEND_INSTALL_PATH": str(PACKAGE),
        "CMAKE_PREFIX_PATH": _in_front_of("CMAKE_PREFIX_PATH", str(PACKAGE)),
        "PATH": _in_front_of("PATH", str(PACKAGE / "bin")),
        "ASCEND_JIT_PYTHON": sys.executable,
        "ASCEND_JIT_SOC": settings.soc,
        "ASCEND_JIT_STRICT": "1" * settings.strict,
        "ASCEND_JIT_IGNORE": ",".join(settings.ignore),
        "ASCEND_JIT_PROFILE": "1" * settings.profile,
    }
    if projects:
        cache.require_lasting("--op")
        variables["ASCEND_OPP_PATH"] = str(install_operators(projects, [], settings).root)
        variables["CMAKE_TOOLCHAIN_FILE"] = str(PACKAGE / "cmake/callers.cmake")
    for name, value in variables.items():
        if value:
            click.echo(os.fsencode(f"export {name}={shlex.quote(value)}"))


def _in_front_of(variable: str, folder: str) -> str:
    others = filter(None, os.environ.get(variable, "").split(os.pathsep))
    return os.pathsep.join(dict.fromkeys([folder, *others]))
