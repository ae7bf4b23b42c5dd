"""Files that a case names. They travel with it to a worker that shares no disk."""

import functools
import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ascend_jit.base.errors import InputError
from ascend_jit.files.paths import find_file
from ascend_jit.files.text import read_bytes, reading

_MAX_SENT_BYTES = 2**32


class Attachment(NamedTuple):
    path: str
    digest: str  # of the content
    data: bytes | None = None

    def __repr__(self) -> str:
        return self.digest  # so that a case's definition covers the content, and not the place

    def packed(self) -> "Attachment":
        if self.data is not None:
            return self
        return self._replace(data=read_bytes(self.path, _MAX_SENT_BYTES))

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        if self.data is None:
            yield Path(self.path)
            return
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "copy" + Path(self.path).suffix)
            copy.write_bytes(self.data)
            try:
                yield copy
            except InputError as error:
                raise InputError(error.code, error.message.replace(str(copy), self.path)) from None


def attach(name: str, folder: Path) -> Attachment:
    path = find_file(name, folder)
    status = path.stat()
    return Attachment(str(path), _digest(path, status.st_size, status.st_mtime_ns))


def inline(label: str, data: bytes) -> Attachment:
    return Attachment(label, hashlib.sha256(data).hexdigest(), data)


@functools.lru_cache(maxsize=1024)
def _digest(path: Path, size: int, changed: int) -> str:
    with reading(path) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
