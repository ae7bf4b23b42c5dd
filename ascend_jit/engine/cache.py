"""Keeping compiled code on disk: in which folder, and in what form.

Numba's own cache notices edits only to an entry point's file, is not safe against two writers,
and runs whatever a damaged file holds. So each combination of sources, versions and CPU gets a
folder of its own, in which each entry point is one file that starts with its digest.
"""

import functools
import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.runtime import rtsys

from ascend_jit.base.errors import InputError
from ascend_jit.engine.isa import host_isa, target
from ascend_jit.files.cache_folders import cache_folder_named
from ascend_jit.files.text import write_bytes

_PACKAGE = Path(__file__).parents[1]
_JITTED_SOURCES = (
    "engine/*.py",
    "schedule/*.py",
    "machine/jitted/*.py",
    "base/integers.py",
    "base/packing.py",
)
_DIGEST_BYTES = hashlib.sha256().digest_size


class CodeFile(NullCache):  # type: ignore[misc]
    """One entry point's file. Numba looks here before it compiles, and saves here afterwards."""

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        self.path = folder / f"{function.__module__}.{function.__name__}.code"
        self.has_failed_to_save = False

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """The compiled function, or None if the file is absent or is not what was saved."""
        try:
            content = self.path.read_bytes()
        except OSError:
            return None
        digest, code = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
        if digest != self._digest(code):
            return None
        # Numba would also import all that it can compile, which takes longer than importing it.
        rtsys.initialize(target_context)
        return _Packer().rebuild(target_context, pickle.loads(code))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses in this process
            return
        code = serialize.dumps(_Packer().reduce(compiled))
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_bytes(self.path, self._digest(code) + code)
        except (OSError, InputError):
            self.has_failed_to_save = True

    def _digest(self, code: bytes) -> bytes:
        """It covers the names too, so that a sound file in another's place is refused."""
        place = f"{self.path.parent.name}/{self.path.name}"
        return hashlib.sha256(place.encode() + code).digest()


class _Packer(CompileResultCacheImpl):  # type: ignore[misc]
    """Numba's way to turn a compiled function into data and back."""

    def __init__(self) -> None:
        """Numba's constructor would make a cache folder beside the package."""


@functools.cache
def cache_folder() -> Path | None:
    """The folder for this engine's compiled code, or None if nowhere is writable."""
    return cache_folder_named(_fingerprint())


def folder_for(sources: Path, *others: Path) -> Path | None:
    """A cache of its own, so that editing these sources does not recompile the engine."""
    engine = cache_folder()
    if engine is None:
        return None
    digest = hashlib.sha256(engine.name.encode())
    for source in sorted(path for folder in (sources, *others) for path in folder.glob("*.py")):
        digest.update(source.read_bytes())
    return engine / f"{sources.name}-{digest.hexdigest()[:20]}"


def _fingerprint() -> str:
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    versions = (sys.version, numba.__version__, llvmlite.__version__)
    digest = hashlib.sha256(repr((versions, target(), settings)).encode())
    for pattern in _JITTED_SOURCES:
        for source in sorted(_PACKAGE.glob(pattern)):
            digest.update(source.read_bytes())
    return f"{host_isa().name}-{digest.hexdigest()[:20]}"
