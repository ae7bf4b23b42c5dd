"""The sums of a block of C, as the check sees them: rows of A, columns of B and a bias."""

import functools
import threading
from dataclasses import dataclass, field, replace

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType
from ascend_jit.verify.conversions import hf32
from ascend_jit.verify.data import chunks, cuts
from ascend_jit.verify.parallel import in_parallel

_FOR_ONE_THREAD = 2**22  # elements to widen
_EXACT = 2**24  # float32 holds every whole number up to this


class Factor:
    """Rows of A, or columns of B, with one in each row. What is derived from them is kept."""

    def __init__(self, given: Array, hf32_mode: int | None = None) -> None:
        self.given, self._hf32_mode = given, hf32_mode
        self._wide = given if given.dtype == np.float32 and hf32_mode is None else None
        self._widening = threading.Lock()

    @property
    def wide(self) -> Array:
        """As the cube multiplies them. float32 holds every input type exactly."""
        with self._widening:
            if self._wide is None:
                self._wide = widened(self.given, self._hf32_mode)
        return self._wide

    def part(self, lines: slice | Array) -> "Factor":
        if isinstance(lines, slice) and not lines.start and lines.stop >= len(self.given):
            return self
        if self._wide is None:
            return Factor(self.given[lines], self._hf32_mode)
        return Factor(self._wide[lines])

    @functools.cached_property
    def as_bytes(self) -> Array:
        from ascend_jit.verify.vnni import laid_out  # with Numba, which a `Rule` must not load

        return laid_out(self.given)

    @functools.cached_property
    def line_squares(self) -> Array:
        """The sum of squares of each line."""
        return np.asarray(np.einsum("ik,ik->i", self.wide, self.wide))

    @functools.cached_property
    def step_squares(self) -> Array:
        """The same for each step of K."""
        return np.asarray(np.einsum("ik,ik->k", self.wide, self.wide))

    @functools.cached_property
    def is_whole(self) -> bool:
        if not float(self.given[0, 0]).is_integer():
            return False
        lines = self.wide if self.wide.flags.c_contiguous else self.wide.T
        return all((np.rint(lines[part]) == lines[part]).all() for part in chunks(lines))


@dataclass
class Sums:
    a: Factor
    b: Factor
    bias: Array  # float64, and zero where there is none
    dtype: DType  # of A and B
    out: DType
    k_share: int  # each share of K is rounded to C's type, and then added
    scales: Array | None  # for a quantised C, each column's packed parameter
    _product: Array | None = field(default=None, init=False)

    @property
    def k(self) -> int:
        return int(self.a.given.shape[1])

    @property
    def product(self) -> Array:
        """A x B in float32. Python 3.11's cached_property would let one thread in at a time."""
        if self._product is None:
            self._product = self.a.wide @ self.b.wide.T
        return self._product

    def part(self, rows: slice | Array, columns: slice | Array) -> "Sums":
        scales = None if self.scales is None else self.scales[columns]
        a, b = self.a.part(rows), self.b.part(columns)
        return replace(self, a=a, b=b, bias=self.bias[columns], scales=scales)

    @functools.cached_property
    def roundings(self) -> int:
        """How many of a sum's additions in float32 can round."""
        if not (self.a.is_whole and self.b.is_whole):
            return self.k + 1
        # No partial sum, in any order, is longer than the product of its row's and column's norms.
        norms = np.sqrt(float(self.a.line_squares.max()) * float(self.b.line_squares.max()))
        if not 1.01 * norms + np.abs(self.bias).max() <= _EXACT:
            return self.k + 1
        # A bias's fraction loses a bit each time that the sum doubles.
        return 0 if (np.rint(self.bias) == self.bias).all() else min(4, self.k + 1)


def widened(matrix: Array, hf32_mode: int | None = None) -> Array:
    """As float32. A table widens float16 several times faster than NumPy's cast."""
    if matrix.dtype != np.float16 and hf32_mode is None:
        return matrix.astype(np.float32, copy=False)
    if matrix.strides[0] < matrix.strides[1]:
        return widened(matrix.T, hf32_mode).T
    wide = np.empty(matrix.shape, np.float32)

    def widen(band: slice) -> None:
        source, target = matrix[band], wide[band]
        for rows in chunks(source):
            if hf32_mode is None:
                _halves().take(source[rows].view(np.uint16), out=target[rows], mode="wrap")
            else:
                target[rows] = hf32(source[rows], ties_away=bool(hf32_mode))

    if matrix.size <= _FOR_ONE_THREAD:
        widen(slice(None))
    else:
        list(in_parallel(widen, list(cuts(len(matrix), len(matrix) // 16 + 1))))
    return wide


@functools.cache
def _halves() -> Array:
    return np.arange(2**16, dtype=np.uint16).view(np.float16).astype(np.float32)
