"""The element-wise high-level calls, as the sequences of basic calls that an A2 runs for them.

Every operation on a `Number` is one such call, and rounds to the number's type. So the order of
the terms decides the bits, and no formula here may be simplified.
"""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ascend_jit.base.dtypes import DType, float32
from ascend_jit.base.enums import RoundMode
from ascend_jit.engine import elementary
from ascend_jit.engine.elementary import extreme, holds, llvm
from ascend_jit.engine.ir import Emitter, Value, constant
from ascend_jit.engine.rounding import as_wide, cast, held_in, rounded

# Of the square of its argument, with the highest power first.
_ERF_ABOVE = 0.053443748819, 7.5517016694, 101.62808918, 1393.8061484, 5063.791506, 29639.384698
_ERF_BELOW = 1.0, 31.212858877, 398.56963806, 3023.124815, 13243.365831, 26267.224157
_LAST_TERM = 12  # of the exponential's series: later ones vanish in a float32 sum of at least 1


@dataclass
class Number:
    """Lanes of float16 or float32. A Python number that meets them takes their type first."""

    emit: Emitter
    value: Value  # as float32
    dtype: DType

    def like(self, other: "Number | float") -> "Number":
        if isinstance(other, Number):
            return other
        return self._with(constant(self.value.type, float(self.dtype.dtype.type(other))))

    def _with(self, value: Value) -> "Number":
        return Number(self.emit, value, self.dtype)

    def _apply(self, instruction: str, other: "Number | float") -> "Number":
        result = getattr(self.emit, instruction)(self.value, self.like(other).value)
        return self._with(held_in(self.emit, result, self.dtype))

    def __add__(self, other: "Number | float") -> "Number":
        return self._apply("fadd", other)

    def __sub__(self, other: "Number | float") -> "Number":
        return self._apply("fsub", other)

    def __mul__(self, other: "Number | float") -> "Number":
        return self._apply("fmul", other)

    def __truediv__(self, other: "Number | float") -> "Number":
        return self._apply("fdiv", other)

    def __neg__(self) -> "Number":
        return self * -1

    def __abs__(self) -> "Number":
        return self._with(llvm(self.emit, "fabs", self.value))

    def at_least(self, bound: float) -> "Number":
        return self._with(extreme(self.emit, self.value, ">", self.like(bound).value))

    def at_most(self, bound: float) -> "Number":
        return self._with(extreme(self.emit, self.value, "<", self.like(bound).value))

    def through(self, function: Callable[[Emitter, Value], Value]) -> "Number":
        """A function of float64, rounded once."""
        wide = function(self.emit, as_wide(self.emit, self.value, self.dtype))
        result = rounded(self.emit, wide, self.dtype, RoundMode.CAST_RINT)
        return self._with(held_in(self.emit, result, self.dtype))

    def whole(self, mode: RoundMode) -> "Number":
        return self._with(cast(self.emit, self.value, float32, float32, mode))

    def choose(
        self, relation: str, bound: float, then: "Number | float", otherwise: "Number | float"
    ) -> "Number":
        is_so = holds(self.emit, self.value, relation, bound)
        return self._with(
            self.emit.select(is_so, self.like(then).value, self.like(otherwise).value)
        )


Quotient = Callable[[Number, Number], Number]


def _exp(x: Number) -> Number:
    return x.through(elementary.exp)


def _ln(x: Number) -> Number:
    return x.through(elementary.ln)


def _times_reciprocal(x: Number, y: Number) -> Number:
    return x * (y.like(1) / y)


def _gelu(divide: Quotient, x: Number, _: Number) -> Number:
    """The tanh form, as a sigmoid in which no exponent is positive."""
    inner = (x + x * (x * x) * 0.044715) * math.sqrt(8 / math.pi)
    return divide(x, _exp(-abs(inner)) + 1) * _exp(inner.at_most(0))


def _sigmoid_gelu(divide: Quotient, x: Number, _: Number) -> Number:
    return divide(x, _exp(x * -1.702) + 1)


def _clipped_gelu(divide: Quotient, x: Number, _: Number) -> Number:
    """A clipped parabola stands for the error function."""
    gap = abs(x * 0.7071).at_most(1.769) - 1.769
    nudged = x + 1e-12  # which is 0 in float16, where the sign of 0 is then a NaN
    return x * ((gap * gap * -0.1444 + 0.5) * divide(nudged, abs(nudged)) + 0.5)


def _tanh(x: Number, _: Number) -> Number:
    power = _exp(x.at_most(8.8).at_least(-8.8) * 2)
    return (power - 1) / (power + 1)


def _polynomial(x: Number, coefficients: Sequence[float]) -> Number:
    first, *others = coefficients
    return functools.reduce(lambda total, each: total * x + each, others, x.like(first))


def _erf(x: Number, _: Number) -> Number:
    x = x.at_most(3.92).at_least(-3.92)
    return x * _polynomial(x * x, _ERF_ABOVE) / _polynomial(x * x, _ERF_BELOW)


def _taylor_exp(x: Number, degree: Number) -> Number:
    """e to the whole part of x, times the series of the rest up to `degree`."""
    whole = x.whole(RoundMode.CAST_FLOOR)
    term = rest = x - whole
    total = rest + 1
    for power in range(2, _LAST_TERM + 1):
        term = term * rest * (x.like(1) / power)
        total = degree.choose(">=", power, total + term, total)
    return total * _exp(whole)


_GELUS = {"gelu": _gelu, "sigmoid_gelu": _sigmoid_gelu, "clipped_gelu": _clipped_gelu}
# The second number is the call's scalar, if it has one.
FORMULAS: dict[str, Callable[[Number, Number], Number]] = {
    **{name: functools.partial(each, Number.__truediv__) for name, each in _GELUS.items()},
    **{f"fast_{name}": functools.partial(each, _times_reciprocal) for name, each in _GELUS.items()},
    "gelu_gate": lambda x, _: x / (_exp((x * x + 22.363860002236) * x * -0.0713548162726) + 1),
    "exp": lambda x, _: _exp(x),
    "ln": lambda x, _: _ln(x),
    "log2": lambda x, _: _ln(x) * 1.4426950408889634,
    "log10": lambda x, _: _ln(x) * 0.4342944819032518,
    "taylor_exp": _taylor_exp,
    "sigmoid": lambda x, _: x.like(1) / (_exp(-x) + 1),
    "silu": lambda x, _: x / (_exp(-x) + 1),
    "swish": lambda x, beta: x / (_exp(x * -beta) + 1),
    "tanh": _tanh,
    "erf": _erf,
    "floor": lambda x, _: x.whole(RoundMode.CAST_FLOOR),
    "trunc": lambda x, _: x.whole(RoundMode.CAST_TRUNC),
    "frac": lambda x, _: x - x.whole(RoundMode.CAST_TRUNC),
    "sign": lambda x, _: x.choose("<", 0, -1, x.choose(">", 0, 1, 0)),
}
