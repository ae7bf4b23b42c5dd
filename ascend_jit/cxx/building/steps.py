"""A CMake project's commands to compile and link, which cmake/host.cmake sends through us.

The project's own compiler does whatever needs no emulator, with all of the project's options.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from ascend_jit.cxx.building.command_line import expanded, read_command_line
from ascend_jit.cxx.building.driver import carry_out
from ascend_jit.cxx.building.toolchain import INCLUDE, find_compiler, run

# The host's code ends up in a shared library too, and needs lines for diagnoses.
_HOST_FLAGS = ("-fPIC", "-gdwarf-4", "-isystem", str(INCLUDE))
_C_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C")
_OUR_SYMBOL = b"ascend_jit_send"  # through which every kernel calls the emulator


def take_step(words: Sequence[str], chosen_compiler: str) -> int:
    """Run one command, or do its work in our own way. Returns its status."""
    tool = [words[0], *takewhile(shutil.which, words[1:])]  # as in `ccache g++`
    arguments = [*expanded(words[len(tool) :])]
    if os.path.basename(tool[-1]) != "bisheng":
        if "-o" not in arguments:  # such as `ar`
            return subprocess.call(words)
        if "-c" in arguments:
            is_c = arguments[-1].endswith(_C_SOURCES)
            return subprocess.call([*tool, *arguments, *_HOST_FLAGS * is_c])
        if _links_without_us(tool, arguments):
            return 0
    sys.stderr.write(carry_out(find_compiler(chosen_compiler), read_command_line(arguments)))
    return 0


def _links_without_us(tool: list[str], arguments: list[str]) -> bool:
    """Try a target as an ordinary one. That fails if it needs ACL, unless it is a library."""
    step = run(*tool, *arguments)
    if step.returncode or _OUR_SYMBOL in Path(arguments[arguments.index("-o") + 1]).read_bytes():
        return False
    sys.stderr.write(step.stderr)
    return True
