"""Keeping what the compiler makes, under digests of everything that went into it.

A *product* is a file named by its own digest. A *receipt* says which product some inputs gave,
and which files were read on the way, so that a hit needs no preprocessor.
"""

import atexit
import functools
import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from ascend_jit.base.errors import InputError
from ascend_jit.cxx.building.toolchain import PACKAGE
from ascend_jit.files.cache_folders import cache_folder_named, is_writable
from ascend_jit.files.text import write_bytes
from ascend_jit.workers.notices import untimed

_RECEIPTS_TRIED = 32  # for one source, newest first


class Product(NamedTuple):
    path: Path
    read: list[str]  # the sources and headers that it was made from
    warnings: str = ""  # the compiler's


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="surrogateescape")).hexdigest()[:32]


def digest_of_file(path: str | Path) -> str | None:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()[:32]
    except OSError:
        return None


def own_files() -> list[Path]:
    """Our headers, the runtime and the rewriting: what built code and Python must agree on."""
    patterns = "include/**/*.*", "runtime/*.*", "building/*.py"
    return sorted(file for pattern in patterns for file in PACKAGE.glob(pattern))


@functools.cache
def fingerprint() -> str:
    return digest(*map(digest_of_file, own_files()))[:16]


def find(key: str) -> Product | None:
    """The product of these inputs, if no file that went into it has changed."""
    known = functools.cache(digest_of_file)
    for folder in _folders():
        with suppress(OSError):
            receipts = sorted(folder.glob(f"{key}/*.json"), key=lambda path: -path.stat().st_mtime)
            for path in receipts[:_RECEIPTS_TRIED]:
                with suppress(ValueError, KeyError, TypeError, AttributeError):  # a damaged one
                    receipt = json.loads(path.read_bytes())
                    product, files = folder / receipt["product"], receipt["files"]
                    expected = {**files, product: product.stem}
                    if all(known(file) == wanted for file, wanted in expected.items()):
                        return Product(product, [f for f in files if files[f]], receipt["warnings"])
    return None


def find_or_make(key: str, make: Callable[[], Product]) -> Product:
    """Of the processes that want one product at once, one makes it and the others wait."""
    import fcntl  # which Windows lacks, where no compiler is ever found

    if product := find(key):
        return product
    with untimed(), ExitStack() as held:
        with suppress(OSError):  # some network disks have no locks
            (folder := _folders()[-1] / key).mkdir(exist_ok=True)
            fcntl.flock(held.enter_context((folder / "lock").open("ab")), fcntl.LOCK_EX)
        return find(key) or make()


def keep(key: str | None, product: Product, watched: Iterable[str] = ()) -> Product:
    """Move a new product into the cache. It also depends on `watched` files, absent or not."""
    folder = _folders()[-1]
    path = folder / f"{digest_of_file(product.path)}{product.path.suffix}"
    if digest_of_file(path) != path.stem:
        write_bytes(path, product.path.read_bytes())
    if key is not None:
        files = {file: digest_of_file(file) for file in [*product.read, *watched]}
        receipt = {"product": path.name, "files": files, "warnings": product.warnings}
        (folder / key).mkdir(exist_ok=True)
        write_bytes(folder / key / f"{digest(files)}.json", json.dumps(receipt).encode())
    return product._replace(path=path)


def folder_for(key: str) -> Path:
    """For files that the compiler must find by their names. It may not exist yet."""
    return _folders()[-1] / key


def require_lasting(what: str) -> None:
    """For files that must outlive this process."""
    if _folders()[-1] != cache_folder_named(f"cxx-{fingerprint()}"):
        raise InputError(
            "bad-setting",
            f"{what} keeps its files in the cache, which is not writable. Set "
            "ASCEND_JIT_CACHE_DIR to a folder that is.",
        )


def _folders() -> list[Path]:
    """Those to look in. The last is writable."""
    usual = cache_folder_named(f"cxx-{fingerprint()}")
    if usual and is_writable(usual):
        return [usual]
    return [*filter(None, [usual]), _temporary_folder()]


@functools.cache
def _temporary_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="ascend-jit-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
