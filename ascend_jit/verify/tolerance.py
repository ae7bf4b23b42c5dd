"""When a computed value counts as equal to the expected one."""

import math
from dataclasses import dataclass

import numpy as np

from ascend_jit.arrays import Array
from ascend_jit.dtypes import DType

_ROUNDING = 2.0**-24  # float32's largest relative error in one addition
_SMALLEST_FLOAT32 = 2.0**-149
_FORMATS = {"float16": (10, 15), "bfloat16": (7, 127), "float32": (23, 127)}


@dataclass(frozen=True)
class Rule:
    """The vendor's kind of rule if `rtol` and `atol` are set; otherwise one from dtype and K."""

    rtol: float | None = None
    atol: float | None = None
    allowed_share: float = 0.0  # of the elements, that may be out of tolerance

    @property
    def is_fixed(self) -> bool:
        return self.rtol is not None or self.atol is not None

    def describe(self, out: DType, k: int) -> str:
        if self.is_fixed:
            text = f"rtol {self.rtol or 0:g}, atol {self.atol or 0:g}"
        else:
            text = "exact" if out.is_integer else f"rounding error of {out} at K = {k}"
        return f"{text}; {self.allowed_share:.4%} may differ" if self.allowed_share else text


VENDOR_RULE = Rule(rtol=1e-3, atol=1e-3, allowed_share=1e-3)


def _limits(dtype: DType) -> tuple[float, float, float]:
    """A float type's spacing at 1, smallest positive value and largest finite one."""
    fraction_bits, top_exponent = _FORMATS[dtype.name]
    last_place = 2.0**-fraction_bits
    return last_place, last_place * 2.0 ** (1 - top_exponent), (2 - last_place) * 2.0**top_exponent


def rounding_error(expected: Array, magnitude: Array, out: DType, k: int, k_parts: int) -> Array:
    """How far rounding alone can move a float32 sum of K products, stored as `out`.

    `magnitude` bounds the sum of the terms' absolute values. Errors of mixed sign grow as its
    sqrt(K)-fold, while errors of one sign, as with constant inputs, grow as K times the result.
    """
    last_place, smallest, _ = _limits(out)
    relative = last_place + _ROUNDING * k / 2
    of_magnitude = _ROUNDING * 2 * math.sqrt(k + 1)
    if k_parts > 1:  # each atomic add rounds a partial sum, which may exceed the result, to `out`
        relative += last_place * k_parts / 2
        of_magnitude += last_place * math.sqrt(k_parts / k) * 4
    floor = smallest * k_parts + _SMALLEST_FLOAT32 * k
    bound: Array = relative * np.abs(expected) + of_magnitude * magnitude + floor
    return bound


def mismatched(actual: Array, expected: Array, tolerance: Array | float, out: DType) -> Array:
    """Where two float64 arrays differ. A NaN matches only a NaN."""
    matches = np.abs(actual - expected) <= tolerance
    if not np.isfinite(expected).all() or not matches.all():
        matches &= np.isfinite(expected)
        matches |= (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        if not out.is_integer:  # next to the largest value, either side may round to infinity
            _, _, largest = _limits(out)
            reaches = np.sign(actual) * expected + tolerance > largest
            matches |= np.isinf(actual) & np.isfinite(expected) & reaches
    mismatches: Array = ~matches
    return mismatches
