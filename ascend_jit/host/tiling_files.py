"""Tilings in files: JSON and the vendor's bytes are written, and logs are read too."""

import json
import os
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from ascend_jit.base.diagnoses import warn
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import as_int
from ascend_jit.files.text import write_bytes
from ascend_jit.host.cube_tiling import PYASC_TILING_BYTES, TILING_BYTES, TCubeTiling, as_tiling
from ascend_jit.host.reading import json_form
from ascend_jit.host.reading.entry import TilingRecord
from ascend_jit.host.reading.log_form import read_log
from ascend_jit.host.reading.text import decode, is_binary

FilePath = str | os.PathLike[str]

MAX_FILE_BYTES = 2 * 2**30
_CHUNK_BYTES = 2**20
_LISTED_TILINGS = 10
_BINARY_SIZES = (TILING_BYTES, PYASC_TILING_BYTES)


def save_tiling(tiling: TCubeTiling, path: FilePath) -> None:
    """Write the vendor's 200 bytes if `path` ends in .bin, and JSON otherwise."""
    if as_path(path).suffix.lower() == ".bin":
        data = bytes(as_tiling(tiling))
    else:
        header = {"format": json_form.FORMAT_NAME, "version": json_form.FORMAT_VERSION}
        document = header | {"tiling": as_tiling(tiling).to_dict()}
        data = (json.dumps(document, indent=2) + "\n").encode()
    write_bytes(path, data)


def load_tiling(path: FilePath, index: int | None = None) -> TCubeTiling:
    """The tiling in a JSON file, a binary file or a log. `index` picks one of several, from 0."""
    entries = read_entries(path)
    tiling = _tiling_of(pick_entry(entries, index, path), path)
    if index is None:
        _warn_of_failures(entries, path)
    return tiling


def load_tilings(path: FilePath) -> list[TCubeTiling]:
    """Every tiling in a JSON file, a binary file or a log, in order."""
    entries = read_entries(path)
    tilings = [_tiling_of(entry, path) for entry in _tiling_entries(entries, path)]
    _warn_of_failures(entries, path)
    return tilings


def read_entries(path: FilePath) -> list[TilingRecord]:
    """What a file records. Its form is told from its content, never from its name."""
    try:
        with as_path(path).open("rb") as stream:
            return _read(stream)
    except OSError as error:
        raise InputError(
            "unreadable-file",
            f"Cannot read {path}: {error.strerror or error}. Give the path of a tiling file.",
        ) from None
    except InputError as error:
        raise InputError(error.code, f"{path}: {error.message}") from None


def pick_entry(entries: list[TilingRecord], index: int | None, path: FilePath) -> TilingRecord:
    """The only tiling among `entries`, or the one at `index`. Failures are not counted."""
    tilings = _tiling_entries(entries, path)
    if index is None and len(tilings) == 1:
        return tilings[0]
    if index is not None and 0 <= as_int(index, "index") < len(tilings):
        return tilings[index]
    listed = [f"{i}: {entry.describe()}" for i, entry in enumerate(tilings[:_LISTED_TILINGS])]
    if len(tilings) > _LISTED_TILINGS:
        listed.append(f"and {len(tilings) - _LISTED_TILINGS} more")
    fault = "holds several tilings" if index is None else f"has no tiling at index {index}"
    raise InputError(
        "ambiguous-tiling" if index is None else "bad-tiling-index",
        f"{path} {fault}. Choose one by its index ({'; '.join(listed)}). `ascend-jit tiling FILE "
        "--index N --out one.json` saves it on its own.",
    )


def as_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError("bad-argument", f"Expected the path of a file, not {shorten(path)}.")
    return Path(path)


def _read(stream: BinaryIO) -> list[TilingRecord]:
    _check_size(os.fstat(stream.fileno()).st_size)
    head = stream.read(_CHUNK_BYTES)
    if is_binary(head):
        return [_read_binary(head)]
    pieces = decode(head, _chunks(stream))
    start = _read_past(json_form.MAX_JSON_CHARACTERS, pieces)
    # A log is tried first, because its other lines may look like anything, JSON included.
    if entries := read_log(chain([start], pieces)):
        return entries
    if json_form.looks_like_json(start):
        return json_form.read_json(start)
    if len(head) in _BINARY_SIZES and not head.isascii():  # garbage in every field
        return [_read_binary(head)]
    raise InputError(
        "no-tiling-in-file",
        f"{'No tiling was found' if head else 'The file is empty'}. Give a JSON object of "
        f"TCubeTiling's fields, its {TILING_BYTES} bytes, or a log with lines such as "
        '"MatmulTiling: baseM = 128" or "tiling.baseM = 128".',
    )


def _read_past(length: int, pieces: Iterator[str]) -> str:
    """The first pieces, joined: just over `length` characters, or all that there are."""
    text = ""
    while len(text) <= length and (piece := next(pieces, None)) is not None:
        text += piece
    return text


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    size = _CHUNK_BYTES
    while chunk := stream.read(_CHUNK_BYTES):
        size += len(chunk)
        _check_size(size)  # a pipe does not tell its size in advance
        yield chunk


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(
            "tiling-file-too-large",
            f"The file is over the limit of {MAX_FILE_BYTES >> 30} GiB. Keep only the lines that "
            "matter, for example with `grep -i tiling`.",
        )


def _read_binary(head: bytes) -> TilingRecord:
    if len(head) in _BINARY_SIZES:
        return TilingRecord(TCubeTiling.from_bytes(head))
    size = f"{len(head):,}{' or more' if len(head) == _CHUNK_BYTES else ''}"
    raise InputError(
        "bad-tiling-size",
        f"This binary file has {size} bytes, but a TCubeTiling takes {TILING_BYTES} "
        f"({PYASC_TILING_BYTES} from pyasc). Unpack a compressed log first; read a struct that "
        "nests a tiling with TilingData.from_bytes.",
    )


def _tiling_entries(entries: list[TilingRecord], path: FilePath) -> list[TilingRecord]:
    if tilings := [entry for entry in entries if not entry.is_failure]:
        return tilings
    raise InputError("logged-tiling-failure", f"{path} holds no tiling. {entries[0].fault}")


def _tiling_of(entry: TilingRecord, path: FilePath) -> TCubeTiling:
    if entry.tiling is None:
        raise InputError("incomplete-tiling", f"{path}: {entry.fault}")
    if entry.assumed:
        warn("tiling-fields-assumed", f"{path}, line {entry.line}: {entry.assumed}")
    return entry.tiling


def _warn_of_failures(entries: list[TilingRecord], path: FilePath) -> None:
    if failures := [entry for entry in entries if entry.is_failure]:
        others = f" It logged {len(failures) - 1} more." if len(failures) > 1 else ""
        warn("logged-tiling-failure", f"{path}: {failures[0].fault}{others}")
