"""Seeded inputs, and reading stored matrices back with NumPy alone."""

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.integers import FRACTAL
from ascend_jit.base.layouts import Stored

_CHUNK = 2**22  # elements drawn at a time, to bound the temporary copy
_INTEGER_BIAS = 2**15


def seeded(stored: Stored, seed: int) -> Array:
    """Floats uniform in [-1, 1), or integers over int8's range, with any padding zero."""
    generator = np.random.default_rng([seed, *stored.name.encode()])
    dtype = stored.dtype
    flat = np.empty((stored.batch or 1) * stored.rows * stored.columns, dtype.dtype)
    for start in range(0, flat.size, _CHUNK):
        part = flat[start : start + _CHUNK]
        if dtype.is_integer:
            limit = min(2 ** (dtype.bits - 1), _INTEGER_BIAS)
            part[:] = generator.integers(-limit, limit, part.size, np.int32).astype(part.dtype)
        else:
            part[:] = generator.random(part.size, np.float32) * 2 - 1
    if stored.format == "ND":
        return flat.reshape(stored.shape)
    blocks, fractals, _, c0 = stored.shape
    padded = np.zeros((fractals * FRACTAL, blocks * c0), dtype.dtype)
    padded[: stored.rows, : stored.columns] = flat.reshape(stored.rows, stored.columns)
    return padded.reshape(fractals, FRACTAL, blocks, c0).transpose(2, 0, 1, 3).copy()


def plain(array: Array, stored: Stored) -> Array:
    """The rows x columns matrix that a stored array holds."""
    array = array.reshape(stored.shape)
    if stored.format == "NZ":
        array = array.transpose(1, 2, 0, 3).reshape(array.shape[1] * FRACTAL, -1)
    return array[: stored.rows, : stored.columns]
