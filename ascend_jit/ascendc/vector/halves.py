"""float16 arithmetic by way of float32, which has the bits to round each operation the same way."""

from collections.abc import Callable

import numpy as np

from ascend_jit.base.arrays import Array

_MANY = 1024  # values that repay a call to the engine


def widened(x: Array) -> Array:
    return _converted(x, np.float32)


def narrowed(x: Array) -> Array:
    return _converted(x, np.float16)


def through_floats(operation: Callable[..., Array]) -> Callable[..., Array]:
    """One rounding operation on float32 arrays, as one on float16."""
    return lambda *sources: narrowed(operation(*map(widened, sources)))


def _converted(x: Array, dtype: type) -> Array:
    if x.size < _MANY or not x.flags.c_contiguous:
        result: Array = x.astype(dtype)
        result[np.isnan(result)] = np.nan  # as the engine has one NaN
        return result
    from ascend_jit.engine.halves import convert_halves

    result, widens = np.empty(x.shape, dtype), dtype is np.float32
    halves, floats = (x, result) if widens else (result, x)
    convert_halves(halves.ctypes.data, floats.ctypes.data, x.size, widens)
    return result
