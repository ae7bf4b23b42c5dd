"""Drawing inputs quickly, with the same bits on every machine.

Each element is looked up in a table by 16 raw bits of PCG64, whose stream NumPy keeps fixed. The
tables need only arithmetic that IEEE 754 defines exactly.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType
from ascend_jit.base.integers import ceil_div
from ascend_jit.base.layouts import Stored
from ascend_jit.verify.data import as_stored

DISTRIBUTIONS = ("uniform", "normal")
_LEVELS = 2**16
_CHUNK = 2**16  # elements at a time, so that their indices stay in the cache
_NORMAL_TERMS = 12  # so many uniform values add up to a variance of 1


class Spread(NamedTuple):
    """Values between `bounds`. The default is [-1, 1], or an integer type's range."""

    bounds: tuple[float, float] | None = None
    distribution: str = "uniform"  # a normal one has the bounds at three standard deviations


def drawn(stored: Stored, bits: np.random.PCG64, spread: Spread) -> Array:
    """The next array from `bits`, as stored, with any padding zero."""
    table = _table(stored.dtype, spread)
    count = stored.batch or 1
    flat: Array = np.empty(count * stored.rows * stored.columns, table.dtype)
    for start in range(0, flat.size, _CHUNK):
        part = flat[start : start + _CHUNK]
        indices = np.asarray(bits.random_raw(ceil_div(part.size, 4)), "<u8").view("<u2")
        table.take(indices[: part.size].astype(np.intp), out=part, mode="wrap")
    return as_stored(flat, stored).view(stored.dtype.dtype)


def fractions(count: int) -> Array:
    """Values in [0, 1) that look random, and are the same in every run."""
    return np.resize(_noise(1)[0, :count], count)


@functools.cache
def _noise(terms: int) -> Array:
    bits: Array = np.random.PCG64(0).random_raw((terms, _LEVELS))
    return np.asarray((bits >> np.uint64(40)) / 2**24)


@functools.lru_cache(maxsize=64)
def _table(dtype: DType, spread: Spread) -> Array:
    """The values, as unsigned integers of their width."""
    terms = _NORMAL_TERMS if spread.distribution == "normal" else 1
    noise = _noise(terms)
    if spread.distribution == "normal":
        shares = np.clip((noise.sum(axis=0) - terms / 2) / 6 + 0.5, 0, 1 - 2**-24)
    else:
        shares = (np.arange(_LEVELS) + noise[0]) / _LEVELS
    if dtype.is_integer:
        top = 2 ** (dtype.bits - 1)
        low, high = spread.bounds or (-min(top, _LEVELS // 2), min(top, _LEVELS // 2) - 1)
        low, high = (min(max(math.trunc(end), -top), top - 1) for end in (low, high))
        values = np.floor(low + shares * (high - low + 1)).astype(np.int32)
    else:
        low, high = spread.bounds or (-1, 1)
        values = low + shares * (high - low)
    with np.errstate(over="ignore"):
        narrow = values if dtype.is_integer else values.astype(np.float32)
        return np.asarray(narrow.astype(dtype.dtype)).view(f"u{dtype.size}")
