"""The ranks' arrays in files: stacked in one, or in a file for each."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.errors import InputError
from ascend_jit.base.layouts import Stored
from ascend_jit.files.matrices import read_header

EACH_RANK = "{rank}"  # in a file's name


def paths_of(given: Path | None, ranks: int | None) -> list[Path]:
    if given is None or not ranks or EACH_RANK not in str(given):
        return [given] if given else []
    return [Path(str(given).replace(EACH_RANK, str(rank))) for rank in range(ranks)]


def read_ranks(
    given: Path, stored: Stored, read: Callable[[Path, Stored], Array], are_equal: bool
) -> Array:
    """The stack of the ranks' matrices. If they `are_equal`, the file may hold just one."""
    one = stored._replace(batch=0)
    if EACH_RANK in str(given):
        return np.stack([read(path, one) for path in paths_of(given, stored.batch)])
    if stored.batch > 1 and _holds_one(given, one):
        if are_equal:
            return np.broadcast_to(read(given, one), stored.shape)
        shared = " With --shared-bias, every rank adds this one." * (stored.name == "bias")
        raise InputError(
            "bad-file",
            f"{given} has the size of one rank's {stored.name}, {one}, and there are "
            f"{stored.batch} ranks. Stack them all in it, or give `run` a name with {EACH_RANK} "
            f"to read a file for each.{shared}",
        )
    header, rows = read_header(given), stored.batch * stored.rows
    if header and header.shape == (rows, stored.columns):  # concatenated, as a scatter's whole y is
        return read(given, one._replace(rows=rows)).reshape(stored.shape)
    return read(given, stored)


def _holds_one(path: Path, one: Stored) -> bool:
    if header := read_header(path):
        return math.prod(header.shape) == one.rows * one.columns
    return path.is_file() and path.stat().st_size == one.byte_count
