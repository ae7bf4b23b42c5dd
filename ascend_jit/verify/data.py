"""Storing matrices, and reading them back, with NumPy alone."""

from collections.abc import Iterator

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.integers import FRACTAL, round_up
from ascend_jit.base.layouts import Stored

_CHUNK = 2**16  # elements that stay in the cache


def as_stored(flat: Array, stored: Stored) -> Array:
    """Row-major values in a matrix's format, with any padding zero."""
    if stored.format == "ND_ALIGN":
        return np.pad(flat.reshape(stored.rows, -1), ((0, 0), (0, -stored.columns % stored.c0)))
    if stored.format == "NZ":
        count, (blocks, fractals, _, c0) = stored.batch or 1, stored.shape[-4:]
        padded = np.zeros((count, fractals * FRACTAL, blocks * c0), flat.dtype)
        padded[:, : stored.rows, : stored.columns] = flat.reshape(count, stored.rows, -1)
        flat = padded.reshape(count, -1, blocks, c0).transpose(0, 2, 1, 3).copy()
    return flat.reshape(stored.shape)


def plain(array: Array, stored: Stored) -> Array:
    """The rows x columns matrix that a stored array holds."""
    array = array.reshape(stored.shape)
    if stored.format == "NZ":
        array = array.transpose(1, 2, 0, 3).reshape(array.shape[1] * FRACTAL, -1)
    return array[: stored.rows, : stored.columns]


def cuts(extent: int, step: int) -> Iterator[slice]:
    return (slice(start, start + step) for start in range(0, extent, step))


def chunks(matrix: Array, multiple: int = 1) -> Iterator[slice]:
    """Runs of rows that stay in the cache from one of NumPy's passes to the next."""
    return cuts(len(matrix), round_up(_CHUNK // (matrix.shape[1] or 1) or 1, multiple))
