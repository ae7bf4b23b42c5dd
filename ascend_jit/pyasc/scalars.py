"""Runtime values: numbers that a chip computes, by C's rules and in a fixed width."""

import math
import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from ascend_jit.base.diagnoses import fail
from ascend_jit.base.errors import shorten
from ascend_jit.pyasc import dtypes
from ascend_jit.pyasc.dtypes import BOOL, FLOAT32, INT32, DataType, traits_of
from ascend_jit.pyasc.errors import BadType, Partial, rejected
from ascend_jit.pyasc.source import current_expression

_Operation = Callable[[Any, Any], Any]
_NUMBERS = (int, float, np.integer, np.floating, np.bool_)
_LITERAL_TYPES = {bool: BOOL, np.bool_: BOOL, int: INT32, float: FLOAT32}


def fitted(value: Any, dtype: DataType, what: str = "") -> Any:
    """A plain number converted to `dtype`. Unsigned types wrap; a signed overflow is reported."""
    emulated, is_float, low, high = traits_of(dtype)
    if is_float:
        with np.errstate(all="ignore"):
            return float(emulated.dtype.type(value))
    if dtype is BOOL:
        return bool(value)
    is_finite = isinstance(value, int) or math.isfinite(value)
    whole = int(value) if is_finite else 0
    if is_finite and low <= whole <= high:
        return whole
    if low or not is_finite:
        fail(
            "int-overflow",
            f"{what or current_expression()} needs the value {shorten(value)}, and a runtime "
            f"{dtype} holds {low} to {high}, so a chip computes something else. "
            "Keep it smaller, or start from 64 bits: x.cast(asc.int64), or an np.int64 argument.",
        )
    return _wrapped(whole, dtype)


def _wrapped(value: int, dtype: DataType) -> int:
    _, _, low, high = traits_of(dtype)
    return int((value - low) % (high - low + 1) + low)


def _quotient(x: int, y: int) -> int:
    if y == 0:
        raise ZeroDivisionError(f"{current_expression()} divides {x} by 0.")
    return x // y if (x < 0) == (y < 0) else -(-x // y)


def _remainder(x: int, y: int) -> int:
    return x - _quotient(x, y) * y


def _shift(shift: _Operation) -> _Operation:
    def shifted(x: int, count: int) -> Any:
        if not 0 <= count < 64:
            fail("int-overflow", f"{current_expression()} shifts by {count} bits; use 0 to 63.")
        return shift(x, count % 64)

    return shifted


def _operand(value: Any, dtype: DataType) -> Any:
    is_ready = type(value) is Scalar and value.dtype is dtype
    return value._value if is_ready else fitted(plain(value), dtype)


def _arithmetic(
    on_integers: _Operation, on_floats: _Operation | None
) -> tuple[_Operation, _Operation]:
    """An operator and its reflection. Python only tries that if the left side is no Scalar."""

    def apply(left: Any, right: Any, dtype: DataType) -> Any:
        if not (isinstance(left, _OPERANDS) and isinstance(right, _OPERANDS)):
            return NotImplemented
        dtype = INT32 if dtype is BOOL else dtype
        x, y = _operand(left, dtype), _operand(right, dtype)
        if not traits_of(dtype).is_float:
            return Scalar(fitted(on_integers(x, y), dtype), dtype)
        if on_floats is None:
            raise rejected(f"{current_expression()} needs integers, and has a runtime {dtype}.")
        with np.errstate(all="ignore"):
            return Scalar(fitted(on_floats(x, y), dtype), dtype)

    return (lambda a, b: apply(a, b, a.dtype)), (lambda a, b: apply(b, a, a.dtype))


def _comparison(compare: _Operation) -> Any:
    def apply(left: "Scalar", right: Any) -> Any:
        if not isinstance(right, _OPERANDS):
            return NotImplemented
        return Scalar(compare(left._value, _operand(right, left.dtype)), BOOL)

    return apply


class Scalar(Partial):
    """A runtime value. It is no `int`, or Python would compute `0.5 * i` without asking it."""

    __slots__ = ("_value", "dtype")
    __array_ufunc__ = None  # NumPy's scalars then leave mixed arithmetic to this class

    def __init__(self, value: Any, dtype: DataType) -> None:
        self._value, self.dtype = value, dtype

    __add__, __radd__ = _arithmetic(operator.add, operator.add)
    __sub__, __rsub__ = _arithmetic(operator.sub, operator.sub)
    __mul__, __rmul__ = _arithmetic(operator.mul, operator.mul)
    __truediv__, __rtruediv__ = _arithmetic(_quotient, np.divide)
    __floordiv__, __rfloordiv__ = __truediv__, __rtruediv__
    __mod__, __rmod__ = _arithmetic(_remainder, np.fmod)
    __and__, __rand__ = _arithmetic(operator.and_, None)
    __or__, __ror__ = _arithmetic(operator.or_, None)
    __xor__, __rxor__ = _arithmetic(operator.xor, None)
    __lshift__, __rlshift__ = _arithmetic(_shift(operator.lshift), None)
    __rshift__, __rrshift__ = _arithmetic(_shift(operator.rshift), None)
    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def ceildiv(self, other: Any) -> Any:
        return ceildiv(self, other)

    def cast(self, dtype: DataType) -> "Scalar":
        """Convert as C does: between integers, the low bits are kept."""
        is_float = dtypes.require_traits(dtype, "cast").is_float or traits_of(self.dtype).is_float
        if is_float or dtype is BOOL:
            return Scalar(fitted(self._value, dtype), dtype)
        return Scalar(_wrapped(self._value, dtype), dtype)

    def __neg__(self) -> Any:
        return self * -1

    def __pos__(self) -> "Scalar":
        return self

    def __pow__(self, other: Any) -> NoReturn:
        raise rejected(f"{current_expression()}: runtime values have no `**`. Multiply them out.")

    __rpow__ = __pow__

    def __invert__(self) -> NoReturn:
        raise rejected(f"{current_expression()}: runtime values have no `~`. Use `x ^ -1`.")

    def __index__(self) -> int:
        return operator.index(self._value)

    def __int__(self) -> int:
        return int(self._value)

    def __float__(self) -> float:
        return float(self._value)

    def __bool__(self) -> bool:
        return bool(self._value)

    def __hash__(self) -> int:
        return hash(self._value)

    def __repr__(self) -> str:
        return str(traits_of(self.dtype).emulated.dtype.type(self._value))

    def __format__(self, spec: str) -> str:
        return format(self._value, spec) if spec else repr(self)


_OPERANDS = (Scalar, *_NUMBERS)


def plain(value: Any) -> Any:
    """A runtime value as a Python number. Anything else passes as it is."""
    return value._value if type(value) is Scalar else value


def runtime(value: Any, what: str = "") -> Any:
    """A number as a runtime value, and so for each item of a tuple. The rest passes as it is."""
    if dtype := _LITERAL_TYPES.get(type(value)):
        return Scalar(fitted(value, dtype, what), dtype)
    if isinstance(value, np.number):
        return Scalar(value.item(), dtypes.of_numpy(value.dtype, what or "A NumPy scalar"))
    if type(value) in (tuple, list):
        items = [runtime(item, what) for item in value]
        return value if all(map(operator.is_, items, value)) else type(value)(items)
    return value


def ceildiv(lhs: Any, rhs: Any) -> Any:
    """`(lhs + rhs - 1) / rhs`, by C's rules if either is a runtime value."""
    if not (isinstance(lhs, _OPERANDS) and isinstance(rhs, _OPERANDS)):
        raise BadType(
            "bad-argument", f"ceildiv needs two integers, not {shorten(lhs)} and {shorten(rhs)}."
        )
    x: Any = lhs
    return (x + rhs - 1) // rhs
