"""Finding the files that a user's file names."""

import os
from pathlib import Path

from ascend_jit.base.errors import InputError


def find_file(name: str, folder: Path) -> Path:
    """The file that a suite in `folder` means by `name`, even if Windows wrote the suite."""
    for spelling in (name, name.replace("\\", "/")):
        if os.path.isfile(path := folder / os.path.expanduser(spelling)):
            return path.absolute()
    raise InputError(
        "unreadable-file",
        f"There is no file {str(folder / name)[:300]}. A suite's paths start from its own folder.",
    )
