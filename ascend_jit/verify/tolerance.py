"""When a computed value counts as equal to the expected one."""

import functools
import math
import operator
from dataclasses import dataclass

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType

_ROUNDING = 2.0**-24  # float32's largest relative error in one addition
_SMALLEST_FLOAT32 = 2.0**-149
_FORMATS = {"float16": (10, 15), "bfloat16": (7, 127), "float32": (23, 127)}
_MARGIN = 4  # over an error that is predicted or replayed
_REPLAYED_TERMS = 2**22  # bounds the time that replaying takes


@dataclass(frozen=True)
class Rule:
    """The vendor's kind of rule if `rtol` and `atol` are set; otherwise one from dtype and K."""

    rtol: float | None = None
    atol: float | None = None
    allowed_share: float = 0.0  # of the elements, that may be out of tolerance

    @property
    def is_fixed(self) -> bool:
        return self.rtol is not None or self.atol is not None

    def describe(self, out: DType, k: int, is_quantised: bool) -> str:
        if self.is_fixed:
            text = f"rtol {self.rtol or 0:g}, atol {self.atol or 0:g}"
        elif is_quantised:
            text = f"quantised to {out}"
        else:
            text = "exact" if out.is_integer else f"rounding error of {out} at K = {k}"
        return f"{text}; {self.allowed_share:.4%} may differ" if self.allowed_share else text


VENDOR_RULE = Rule(rtol=1e-3, atol=1e-3, allowed_share=1e-3)


@dataclass(frozen=True)
class Sums:
    """The sums of a block of C: A's rows, B's columns, the bias, and how they were added."""

    a: Array
    b: Array
    bias: Array
    out: DType
    k_share: int


def rounding_limit(sums: Sums, expected: Array, spread: Array, error: Array) -> Array:
    """How far rounding alone can move each sum. `spread` is the root sum square of its terms.

    Errors of mixed sign grow as sqrt(K). Constant or cancelling inputs can do far worse, but a
    bound that allowed for them would hide real faults in other data. So the sums that are furthest
    off are replayed in float32, and the limit grows only by the error that this shows.
    """
    k = sums.a.shape[1]
    last_place, smallest, _ = _limits(sums.out)
    k_parts = math.ceil(k / sums.k_share)
    size = np.abs(expected)
    cast = last_place * size + smallest * k_parts + _SMALLEST_FLOAT32 * k
    size += spread
    growth = _MARGIN * _ROUNDING * math.sqrt(k + 1) + last_place * math.sqrt(k_parts - 1)
    limit: Array = cast + growth * size
    suspects = np.flatnonzero(error > limit)
    if suspects.size:
        excess = (error.flat[suspects] - cast.flat[suspects]) / size.flat[suspects]
        count = min(suspects.size, max(_REPLAYED_TERMS // k, 1), 64)
        for place in suspects[np.argpartition(-excess, count - 1)[:count]]:
            shown = _replayed_error(sums, *divmod(int(place), error.shape[1])) - cast.flat[place]
            if math.isfinite(needed := _MARGIN * shown / size.flat[place]):
                growth = max(growth, needed)
        limit = cast + growth * size
    return limit


def quantised_limit(sums: Sums, expected: Array, spread: Array, is_golden: bool) -> Array:
    """Integer sums quantise exactly; float ones may change level. `spread` is already scaled."""
    k, size = sums.a.shape[1], np.abs(expected) + spread
    if sums.out.is_integer:
        is_float_sum = sums.a.itemsize > 1
        return np.asarray(is_float_sum * (1 + _MARGIN * _ROUNDING * math.sqrt(k + 1) * size))
    # Goldens are often made with K whole and the scale whole, which the chip cuts to 10 bits.
    last_place, smallest, _ = _limits(sums.out)
    splitting = 2 * math.sqrt(math.ceil(k / sums.k_share) - 1) * size
    return np.asarray(is_golden * (last_place * (2 * np.abs(expected) + splitting) + smallest))


def _replayed_error(sums: Sums, row: int, column: int) -> float:
    """The error of one sum, when each share of K adds in float32 and the shares in C's type.

    Cores add their shares in turn, and ranks add the upper half onto the lower: the worse counts.
    """
    terms = sums.a[row].astype(np.float64) * sums.b[:, column].astype(np.float64)
    start, shares = sums.bias[column], []
    for first in range(0, terms.size, sums.k_share):
        share = np.append(0 if first else start, terms[first : first + sums.k_share])
        shares.append(np.add.accumulate(share.astype(np.float32))[-1].astype(sums.out.dtype))
    halved = np.array(shares)
    while halved.size % 2 == 0:
        halved = halved[: halved.size // 2] + halved[halved.size // 2 :]
    totals = (functools.reduce(operator.add, parts) for parts in (shares, halved))
    return max(abs(float(total) - float(start + terms.sum())) for total in totals)


def mismatched(actual: Array, expected: Array, error: Array, limit: Array, out: DType) -> Array:
    """Where two float64 arrays differ. A NaN matches only a NaN."""
    matches = (error <= limit) & np.isfinite(error)
    if not matches.all():
        matches |= (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        if not out.is_integer:  # next to the largest value, either side may round to infinity
            reaches = np.sign(actual) * expected + limit > _limits(out)[2]
            matches |= np.isinf(actual) & np.isfinite(expected) & reaches
    mismatches: Array = ~matches
    return mismatches


def _limits(dtype: DType) -> tuple[float, float, float]:
    """A float type's spacing at 1, smallest positive value and largest finite one."""
    fraction_bits, top_exponent = _FORMATS[dtype.name]
    last_place = 2.0**-fraction_bits
    return last_place, last_place * 2.0 ** (1 - top_exponent), (2 - last_place) * 2.0**top_exponent
