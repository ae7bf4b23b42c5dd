"""What a built program's script starts: load its library, and call its `main`."""

import ctypes
import gc
import os
import signal
import struct
import sys
import warnings
from pathlib import Path
from typing import NoReturn

from ascend_jit.base.diagnoses import OFF, ON, current_policy, show_warning
from ascend_jit.base.errors import AscendWarning
from ascend_jit.base.recording import program_profiles
from ascend_jit.chips import find_chip
from ascend_jit.cxx.building.programs import Settings, read_program


def run_program(words: list[str]) -> NoReturn:
    """`words` are `main`'s, of which the first is the program's path."""
    gc.disable()  # imports make many objects and no garbage
    from ascend_jit.cxx.running import crossing, launches, names, threads

    gc.freeze()
    gc.enable()
    try:
        parts = read_program(Path(words[0]))
        words, profile = without_profile_option(words, parts.library)
        _apply(parts.settings, profile)
        names.attach(_in_memory(parts.runtime))
        crossing.watch_signals_for_good()
        library = crossing.open_library(_in_memory(parts.library))
        status = ctypes.c_int()
        texts = (ctypes.c_char_p * (len(words) + 1))(*map(os.fsencode, words))
        block = struct.pack("PlP", ctypes.addressof(status), len(words), ctypes.addressof(texts))
        crossing.enter(crossing.main_of(library), block)
        threads.in_turn(launches.leaving)(status.value)
    except BaseException as error:
        names.abandon(error)
    ctypes.CDLL(None).exit(status)  # C's own, which runs the program's destructors
    raise AssertionError


def without_profile_option(words: list[str], library: bytes) -> tuple[list[str], str | None]:
    """`main`'s words, and what a first one of `--profile[=DIR]` makes of ASCEND_JIT_PROFILE.

    A program that has an option of that name keeps it.
    """
    option, _, folder = "".join(words[1:2]).partition("=")
    if option != "--profile" or b"--profile" in library or b"\0profile\0" in library:
        return words, None
    return [words[0], *words[2:]], os.path.abspath(folder) if folder else "1"


def _apply(settings: Settings, profile: str | None) -> None:
    """Through the environment, since the program's own threads have no context of ours."""
    from ascend_jit.cxx.running.device import device

    given = {name: os.environ.get(f"ASCEND_JIT_{name.upper()}", "") for name in Settings._fields}
    os.environ["ASCEND_JIT_STRICT"] = given["strict"].strip() or str(int(settings.strict))
    os.environ["ASCEND_JIT_IGNORE"] = ",".join([*settings.ignore, given["ignore"]])
    current_policy()
    if soc := given["soc"].strip() or settings.soc:
        device.chip, device.is_chosen = find_chip(soc), True
    wanted = profile or given["profile"].strip() or str(int(settings.profile))
    if wanted.lower() not in OFF:
        from ascend_jit.cxx.running.profiling import ProgramProfile

        program_profiles.append(ProgramProfile(None if wanted.lower() in ON else Path(wanted)))
    warnings.simplefilter("default", AscendWarning)
    warnings.showwarning = show_warning
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and C++ does not
        signal.signal(number, signal.SIG_DFL)


def _in_memory(content: bytes) -> str:
    """A path for these bytes, which needs no folder and no cleaning up."""
    descriptor = os.memfd_create("ascend-jit")
    with open(descriptor, "wb", closefd=False) as file:
        file.write(content)
    return f"/proc/self/fd/{descriptor}"


if __name__ == "__main__":
    run_program(sys.argv[1:])
