"""When a computed value counts as equal to the expected one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType
from ascend_jit.verify.replay import REPLAYED_TERMS, replayed, terms_of
from ascend_jit.verify.sums import Sums

_ROUNDING = 2.0**-24  # float32's largest relative error in one addition
_SMALLEST_FLOAT32 = 2.0**-149
_FORMATS = {"float16": (10, 15), "bfloat16": (7, 127), "float32": (23, 127), "float64": (52, 1023)}
_MARGIN = 4  # over an error that is predicted or replayed
_PER_PARTIAL = 3.3  # eight standard deviations of one rounding, relative to its largest
_BLOCKED_SUM = 256 * _ROUNDING  # BLAS adds K in blocks, within which every error may lean one way


@dataclass(frozen=True)
class Rule:
    """The vendor's kind of rule if `rtol` and `atol` are set; otherwise one from dtype and K."""

    rtol: float | None = None
    atol: float | None = None
    allowed_share: float = 0.0  # of the elements, that may be out of tolerance

    @property
    def is_fixed(self) -> bool:
        return self.rtol is not None or self.atol is not None

    def limit(self, expected: Array) -> Array:
        """Of a fixed rule."""
        return np.asarray((self.atol or 0) + (self.rtol or 0) * np.abs(expected))

    def describe(self, out: DType, k: int, is_quantised: bool) -> str:
        if self.is_fixed:
            text = f"rtol {self.rtol or 0:g}, atol {self.atol or 0:g}"
        elif is_quantised:
            text = f"quantised to {out}"
        else:
            text = "exact" if out.is_integer else f"rounding error of {out} at K = {k}"
        return f"{text}; {self.allowed_share:.4%} may differ" if self.allowed_share else text


VENDOR_RULE = Rule(rtol=1e-3, atol=1e-3, allowed_share=1e-3)


class Limit(NamedTuple):
    """How far rounding alone moves a sum. Its spread is the root sum square of its terms."""

    least: float
    per_value: float
    per_spread: float

    def of(self, expected: Array, spread: Array) -> Array:
        limit: Array = self.least + self.per_value * np.abs(expected) + self.per_spread * spread
        return limit


def cast_limit(sums: Sums) -> Limit:
    """The part that comes from rounding to C's type, once for each share of K."""
    last_place, smallest, _ = _limits(sums.out)
    k_parts = math.ceil(sums.k / sums.k_share)
    splitting = last_place * math.sqrt(k_parts - 1)
    return Limit(smallest * k_parts + _SMALLEST_FLOAT32 * sums.k, last_place + splitting, splitting)


def usual_limit(sums: Sums) -> Limit:
    """The whole of it, if the errors have mixed signs and so grow as sqrt(K)."""
    cast, growth = cast_limit(sums), _ROUNDING * math.sqrt(sums.roundings)
    # A long sum that drifts one way is small for most of its additions, and needs half the margin.
    drift = min(_MARGIN * growth, max(_MARGIN / 2 * growth, _BLOCKED_SUM))
    return Limit(cast.least, cast.per_value + drift, cast.per_spread + _MARGIN * growth)


def rounding_limit(sums: Sums, expected: Array, spread: Array, error: Array) -> Array:
    """The usual limit, or more for data that rounds worse.

    Constant or cancelling inputs can do far worse, but a bound that allowed for them would hide
    real faults in other data. So the sums that are furthest off are replayed in float32, and the
    limit grows only if that shows an unusual error.
    """
    limit = usual_limit(sums).of(expected, spread)
    suspects = np.flatnonzero(error > limit)
    if not suspects.size:
        return limit
    size = np.abs(expected) + spread
    cast = cast_limit(sums).least + _limits(sums.out)[0] * np.abs(expected)
    excess = (error.flat[suspects] - cast.flat[suspects]) / size.flat[suspects]
    count = min(suspects.size, max(REPLAYED_TERMS // sums.k, 1), 64)
    places = suspects[np.argpartition(-excess, count - 1)[:count]]
    rows, columns = np.divmod(places, error.shape[1])
    terms, bias = terms_of(sums, rows, columns), sums.bias[columns]
    shown = np.abs(replayed(sums, terms, bias) - (terms.sum(axis=1) + bias)).max(axis=0)
    shown -= cast.flat[places]
    # Usual is four standard deviations for terms of mixed sign, and six for positive ones.
    step = _ROUNDING * math.sqrt(sums.roundings)
    is_unusual = shown > step * (size.flat[places] + np.abs(expected.flat[places]) / 2)
    # Terms that cancel leave partial sums far larger than the result, in any order.
    partials = np.linalg.norm(np.cumsum(terms, axis=1, out=terms), axis=1) / math.sqrt(sums.k)
    needed = np.maximum(_MARGIN * shown * is_unusual, _PER_PARTIAL * step * partials)
    growth = needed / size.flat[places]
    growth = np.max(growth, where=np.isfinite(growth), initial=0)
    return np.asarray(np.maximum(limit, cast + growth * size))


def quantised_limit(sums: Sums, expected: Array, spread: Array, is_golden: bool) -> Array:
    """Integer sums quantise exactly; float ones may change level. `spread` is already scaled."""
    size = np.abs(expected) + spread
    if sums.out.is_integer:
        growth = _MARGIN * _ROUNDING * math.sqrt(sums.k + 1)
        return np.asarray((not sums.dtype.is_integer) * (1 + growth * size))
    # Goldens are often made with K whole and the scale whole, which the chip cuts to 10 bits.
    last_place, smallest, _ = _limits(sums.out)
    splitting = 2 * math.sqrt(math.ceil(sums.k / sums.k_share) - 1) * size
    return np.asarray(is_golden * (last_place * (2 * np.abs(expected) + splitting) + smallest))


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
