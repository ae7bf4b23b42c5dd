"""A built program is one file: a shell script that starts Python, and then a zip of its parts."""

import io
import json
import os
import shlex
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

from ascend_jit.base.errors import InputError
from ascend_jit.cxx.building import cache
from ascend_jit.cxx.building.linking import Built
from ascend_jit.files.text import write_bytes

_SCRIPT = """\
#!/bin/sh
python={python}
[ -x "$python" ] || python=python3
exec "$python" -P -m ascend_jit.cxx.running.main "$0" "$@"
"""


class Settings(NamedTuple):
    """What a program runs with, where the environment does not say."""

    soc: str | None = None
    strict: bool = False
    ignore: tuple[str, ...] = ()
    profile: bool = False


class Parts(NamedTuple):
    library: bytes
    runtime: bytes
    settings: Settings


def write_program(output: Path, built: Built, settings: Settings) -> None:
    content = io.BytesIO()
    content.write(os.fsencode(_SCRIPT.format(python=shlex.quote(sys.executable))))
    facts = {"fingerprint": cache.fingerprint(), "settings": settings._asdict()}
    with zipfile.ZipFile(content, "a") as archive:
        archive.writestr(zipfile.ZipInfo("program.json"), json.dumps(facts))
        archive.writestr(zipfile.ZipInfo("library.so"), built.library.read_bytes())
        archive.writestr(zipfile.ZipInfo("runtime.so"), built.runtime.read_bytes())
    write_bytes(output, content.getvalue())
    if output.is_file():
        mode = output.stat().st_mode
        output.chmod(mode | (mode & 0o444) >> 2)  # whoever may read it may run it


def read_program(path: Path) -> Parts:
    try:
        with zipfile.ZipFile(path) as archive:
            facts = json.loads(archive.read("program.json"))
            if facts["fingerprint"] == cache.fingerprint():
                libraries = archive.read("library.so"), archive.read("runtime.so")
                return Parts(*libraries, Settings(**facts["settings"]))
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError("bad-program", f"{path} is damaged ({error}). Build it again.") from None
    raise InputError(
        "bad-program", f"{path} was built with another version of ascend-jit. Build it again."
    )
