"""Where compiled code is kept between runs."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def chosen_root() -> str | None:
    return os.environ.get("ASCEND_JIT_CACHE_DIR")


def cache_folder_named(name: str) -> Path | None:
    """The folder of this name in the cache, or None if nowhere is writable."""
    if chosen := chosen_root():  # even a read-only one may hold the code
        return Path(os.path.expanduser(chosen)).absolute() / name
    return next((root / name for root in _usual_roots() if is_writable(root / name)), None)


def is_writable(folder: Path) -> bool:
    """It makes the folder, if need be."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _usual_roots() -> Iterator[Path]:
    """Places for compiled code, best first."""
    with suppress(RuntimeError):  # no home folder
        base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
        yield Path(base or Path.home() / ".cache") / "ascend-jit"
    if hasattr(os, "getuid"):
        with suppress(OSError):
            # Cached code gets run, so a folder that another user could have filled will not do.
            private = Path(tempfile.gettempdir()) / f"ascend-jit-{os.getuid()}"
            private.mkdir(mode=0o700, exist_ok=True)
            status = private.lstat()
            if status.st_uid == os.getuid() and status.st_mode == stat.S_IFDIR | 0o700:
                yield private
