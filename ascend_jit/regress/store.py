"""A run's folder. Each result is appended in one write, so a kill can tear only the last line."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ascend_jit.base.errors import InputError
from ascend_jit.files.text import reading, replacing
from ascend_jit.regress.results import STATUSES, VERSION, Result

RESULTS, SUPERSEDED = "results.jsonl", "superseded.jsonl"
JUNIT, PAGE = "junit.xml", "report.html"
_MAX_LINE = 2**24


class Line(NamedTuple):
    start: int
    text: bytes
    result: Result | None  # None if the line is damaged


def read_lines(path: Path) -> Iterator[Line]:
    if not os.path.isfile(path):
        raise InputError("unreadable-file", f"There is no file {path}. Check the path.")
    with reading(path) as stream:
        start = 0
        while text := stream.readline(_MAX_LINE):
            yield Line(start, text, _decoded(text, path))
            start += len(text)


def read_results(path: Path) -> Iterator[Result]:
    return (line.result for line in read_lines(path) if line.result is not None)


def _decoded(text: bytes, path: Path) -> Result | None:
    try:
        result = json.loads(text)
    except (ValueError, RecursionError):
        return None
    if not (isinstance(result, dict) and isinstance(result.get("id"), str)):
        return None
    if result.get("version", VERSION) != VERSION:
        raise InputError(
            "bad-file", f"{path} is not in version {VERSION}, which this ascend-jit reads."
        )
    return result if result.get("status") in STATUSES else None


class Store:
    def __init__(self, folder: Path, stream: BinaryIO) -> None:
        self.folder, self.path, self._stream = folder, folder / RESULTS, stream
        self.starts: dict[str, int] = {}  # where each case's line is

    def keep(self, is_current: Callable[[Result], bool]) -> None:
        """Take over an earlier run's results. Those that no longer hold move to another file."""
        stale, end, is_tidy = [], 0, True
        for line in read_lines(self.path):
            result = line.result
            if result is not None and result["id"] not in self.starts and is_current(result):
                is_tidy &= line.start == end and line.text.endswith(b"\n")
                self.starts[result["id"]], end = line.start, line.start + len(line.text)
            elif result is not None or line.text.endswith(b"\n"):
                stale.append(line.start)
        with _writing(self.folder):
            if stale:
                self._archive(stale)
            if is_tidy:
                self._stream.truncate(end)  # which needs no room on the disk
            else:
                self.sort(list(self.starts))

    def add(self, result: Result) -> None:
        line = json.dumps(result, ensure_ascii=False).encode(errors="replace") + b"\n"
        with _writing(self.folder):
            self.starts[result["id"]] = _append(self._stream, [line])

    def sort(self, ids: Iterable[str]) -> None:
        """Rewrite the file in the suite's order, in place of the order of finishing."""
        moved = {}
        self.close()  # Windows cannot replace a file that is open
        try:
            with replacing(self.path) as stream, self.path.open("rb") as old:
                for name in filter(self.starts.__contains__, ids):
                    moved[name] = stream.tell()
                    stream.write(_line_at(old, self.starts[name]))
                stream.flush()
                os.fsync(stream.fileno())
            self.starts.update(moved)
        finally:
            with _writing(self.folder):
                self._stream = self.path.open("ab", buffering=0)

    def _archive(self, starts: list[int]) -> None:
        superseded = self.folder / SUPERSEDED
        with superseded.open("ab", buffering=0) as archive, self.path.open("rb") as old:
            _append(archive, (_line_at(old, start) for start in starts))

    def close(self) -> None:
        self._stream.close()


def _append(stream: BinaryIO, lines: Iterable[bytes]) -> int:
    """Add all of the lines to an unbuffered file, or none. Gives where they start."""
    start = stream.seek(0, os.SEEK_END)
    try:
        for line in lines:
            while line:
                line = line[stream.write(line) :]
    except BaseException:
        with suppress(OSError):
            stream.truncate(start)
        raise
    return start


def _line_at(stream: BinaryIO, start: int) -> bytes:
    stream.seek(start)
    return stream.readline(_MAX_LINE).rstrip(b"\n") + b"\n"


def require_free(folder: Path) -> None:
    for name in (RESULTS, JUNIT, PAGE):
        if os.path.isfile(folder / name) and (folder / name).stat().st_size:
            raise InputError(
                "results-exist",
                f"{folder} already holds {name}. Add --resume to continue that run or --overwrite "
                "to replace it, or give another --out.",
            )


@contextmanager
def opened(folder: Path, resume: bool, overwrite: bool) -> Iterator[Store]:
    """The folder, held against other runs. Its reports are removed, since they no longer hold."""
    with ExitStack() as held:
        with _writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
            _lock(folder, held)
            if not (resume or overwrite):
                require_free(folder)
            for name in (JUNIT, PAGE, *(RESULTS, SUPERSEDED) * overwrite):
                (folder / name).unlink(missing_ok=True)
            store = Store(folder, (folder / RESULTS).open("ab", buffering=0))
        held.callback(store.close)
        yield store


def _lock(folder: Path, held: ExitStack) -> None:
    if sys.platform == "win32":
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    held.callback(os.close, handle)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(
            "results-exist", f"Another run is writing to {folder}. Give another --out."
        ) from None
    except OSError:  # some network disks have no locks
        pass


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            "unwritable-file",
            f"Cannot write to {folder}: {error.strerror}. It must be a writable folder with room. "
            "Finished cases are kept, and --resume continues from them.",
        ) from None
