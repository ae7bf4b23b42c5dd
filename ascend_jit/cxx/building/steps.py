"""A CMake project's commands to compile and link, which cmake/host.cmake sends through us.

The project's own compiler does whatever needs no emulator, with all of the project's options.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from ascend_jit.cxx.building.command_line import expanded, read_command_line
from ascend_jit.cxx.building.driver import carry_out
from ascend_jit.cxx.building.errors import notes_on
from ascend_jit.cxx.building.stubs import STUBS_FLAG
from ascend_jit.cxx.building.toolchain import INCLUDE, Compiler, find_compiler, run

# The host's code ends up in a shared library too, and needs lines for diagnoses.
_HOST_FLAGS = ("-fPIC", "-gdwarf-4", "-fno-lto", "-isystem", str(INCLUDE))
_C_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C")
_KERNEL_CODE = re.compile(r'/kernel_operator\.h"|__global__[^;{}]*\{')
_OUR_SYMBOL = b"ascend_jit_send"  # through which every kernel calls the emulator


def take_step(words: Sequence[str], chosen_compiler: str) -> int:
    """Run one command, or do its work in our own way. Returns its status."""
    tool = [words[0], *takewhile(shutil.which, words[1:])]  # as in `ccache g++`
    arguments = [*expanded(words[len(tool) :])]
    compiler, linker = find_compiler(chosen_compiler), None
    if os.path.basename(tool[-1]) != "bisheng" and STUBS_FLAG not in arguments:
        if "-o" not in arguments:  # such as `ar`
            return subprocess.call(words)
        if "-c" not in arguments:
            if _links_without_us(tool, arguments):
                return 0
            linker = Compiler(tuple(tool), identity="")
        elif command := _for_the_host(tool, arguments, compiler):
            return _compile_for_the_host(command)
    standards = [word for word in arguments if word.startswith("-std=")]
    arguments = [word for word in arguments if word not in standards]
    arguments += [] if linker else standards[-1:]
    sys.stderr.write(carry_out(compiler, read_command_line(arguments), linker))
    return 0


def _for_the_host(tool: list[str], arguments: list[str], compiler: Compiler) -> list[str] | None:
    """The command that compiles a source, unless that is a kernel's in a project's cpu mode."""
    own = [word for word in arguments if not word.startswith("--npu-soc=")]
    if arguments[-1].endswith(_C_SOURCES):
        own += *_HOST_FLAGS, f"-DASCEND_JIT_KERNELS_BY_GCC={int(not compiler.is_clang)}"
    is_cpu_mode = any(word.startswith("--npu-soc=") for word in arguments)
    return None if is_cpu_mode and _holds_kernel_code(tool, own) else [*tool, *own]


def _compile_for_the_host(command: list[str]) -> int:
    step = run(*command)
    notes = notes_on(step.stderr) if step.returncode else []
    sys.stdout.write(step.stdout)
    sys.stderr.write(step.stderr + "".join(f"{note}\n" for note in notes))
    return step.returncode


def _holds_kernel_code(tool: list[str], arguments: list[str]) -> bool:
    """The host's files have the same options, and may declare a kernel."""
    at = arguments.index("-o")
    flags = [*arguments[:at], *arguments[at + 2 :], "-E", "-D__global__=__global__"]
    return bool(_KERNEL_CODE.search(run(*tool, *flags).stdout))


def _links_without_us(tool: list[str], arguments: list[str]) -> bool:
    """Try a target as an ordinary one. That fails if it needs ACL, unless it is a library."""
    step = run(*tool, *arguments)
    if step.returncode or _OUR_SYMBOL in Path(arguments[arguments.index("-o") + 1]).read_bytes():
        return False
    sys.stderr.write(step.stderr)
    return True
