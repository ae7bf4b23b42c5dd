"""Seeded inputs, and reading stored matrices back with NumPy alone."""

import math
from collections.abc import Iterator

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import as_dtype, is_quantised
from ascend_jit.base.integers import FRACTAL
from ascend_jit.base.layouts import Stored
from ascend_jit.chips.problem import Problem, stored_inputs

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
    return as_stored(flat, stored)


def as_stored(flat: Array, stored: Stored) -> Array:
    """Row-major values in an input's format, with any padding zero."""
    if stored.format == "NZ":
        count, (blocks, fractals, _, c0) = stored.batch or 1, stored.shape[-4:]
        padded = np.zeros((count, fractals * FRACTAL, blocks * c0), flat.dtype)
        padded[:, : stored.rows, : stored.columns] = flat.reshape(count, stored.rows, -1)
        flat = padded.reshape(count, -1, blocks, c0).transpose(0, 2, 1, 3).copy()
    return flat.reshape(stored.shape)


def usual_scale(problem: Problem) -> float | None:
    """For a quantised C, the scale that spreads the sums of seeded or drawn inputs to about 20."""
    dtype = as_dtype(problem.dtype)
    if not is_quantised(dtype, as_dtype(problem.out_dtype)):
        return None
    largest_product = 4 ** (dtype.bits - 1) if dtype.is_integer else 1
    return 64 / (largest_product * math.sqrt(problem.k))


def plain(array: Array, stored: Stored) -> Array:
    """The rows x columns matrix that a stored array holds."""
    array = array.reshape(stored.shape)
    if stored.format == "NZ":
        array = array.transpose(1, 2, 0, 3).reshape(array.shape[1] * FRACTAL, -1)
    return array[: stored.rows, : stored.columns]


def factors_of(problem: Problem, inputs: list[Array]) -> tuple[Array, Array, Array]:
    """From the inputs as stored: A as M x K, B as K x N, and the bias or zeros in float64."""
    a, b, *given = map(plain, inputs, stored_inputs(problem))
    bias = given[0][0].astype(np.float64) if given else np.zeros(problem.n)
    return a.T if problem.trans_a else a, b.T if problem.trans_b else b, bias


def cuts(extent: int, step: int) -> Iterator[slice]:
    return (slice(start, start + step) for start in range(0, extent, step))
