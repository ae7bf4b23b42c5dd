"""What the scalar unit computes: bit counts and conversions; and its uncached accesses."""

import math
from typing import Any

import numpy as np

from ascend_jit.ascendc.scalar_access import load, store
from ascend_jit.ascendc.system import as_address
from ascend_jit.ascendc.tensor import bits_of
from ascend_jit.base.calls import Element, Int32, Int64, Template, UInt64, by_hand, declared
from ascend_jit.base.dtypes import as_dtype, bfloat16, float16, float32, int32
from ascend_jit.base.enums import RoundMode, as_enum
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.integers import as_int
from ascend_jit.checking.races import Polling
from ascend_jit.machine.cores import current_core
from ascend_jit.machine.memory import GmAddress, Pointer, pointer_to

_BITS = 64
_ALL = (1 << _BITS) - 1
_TO_INTEGER: dict[RoundMode, Any] = {
    RoundMode.CAST_RINT: round,
    RoundMode.CAST_FLOOR: math.floor,
    RoundMode.CAST_CEIL: math.ceil,
    RoundMode.CAST_ROUND: lambda value: int(math.copysign(math.floor(abs(value) + 0.5), value)),
}


def _ones_where(value: int, bit: int) -> int:
    if bit not in (0, 1):
        raise InputError("bad-argument", f"countValue is {bit}; use 0 or 1.")
    number = as_int(value, "valueIn")
    return (number if bit else ~number) & _ALL


@declared
def GetBitCount(valueIn: UInt64, *, countValue: Int32) -> Int64:
    """How many of the 64 bits are `countValue`, which is 0 or 1."""
    return _ones_where(valueIn, countValue).bit_count()


@declared
def GetSFFValue(valueIn: UInt64, *, countValue: Int32) -> Int64:
    """The place of the lowest bit that is `countValue`, or -1."""
    ones = _ones_where(valueIn, countValue)
    return (ones & -ones).bit_length() - 1


@declared
def CountLeadingZero(valueIn: UInt64) -> Int64:
    """How many of the 64 bits are above the highest 1."""
    return _BITS - _ones_where(valueIn, 1).bit_length()


@declared
def CountBitsCntSameAsSignBit(valueIn: Int64) -> Int64:
    """How many bits after the sign are the same as it; -1 if all are."""
    sign = _ones_where(valueIn, 1) >> _BITS - 1
    others = _ones_where(valueIn, 1 - sign)
    return CountLeadingZero(others) - 1 if others else -1


# The older names
ScalarGetCountOfValue, ScalarGetSFFValue = GetBitCount, GetSFFValue
ScalarCountLeadingZero = CountLeadingZero


@by_hand
@declared
def ScalarCast(valueIn: float, dtype: Template, roundMode: RoundMode) -> Element:
    """A float as half, by CAST_ODD; or as int32, by CAST_RINT, _FLOOR, _CEIL or _ROUND.

    It saturates, and NaN gives an int32 of 0. C++ also spells it `Cast<float, T, roundMode>`.
    """
    kind, mode = as_dtype(dtype), as_enum(RoundMode, roundMode, "roundMode")
    value = _as_float32(valueIn, "ScalarCast")
    if kind is int32 and mode in _TO_INTEGER:
        return 0 if math.isnan(value) else _TO_INTEGER[mode](min(max(value, -(2**31)), 2**31 - 1))
    if kind is not float16 or mode is not RoundMode.CAST_ODD:
        raise KernelError(
            "bad-dtype",
            f"ScalarCast cannot make {kind} by {mode.name}. It makes float16 by CAST_ODD, and "
            "int32 by CAST_RINT, CAST_FLOOR, CAST_CEIL or CAST_ROUND.",
        )
    with np.errstate(over="ignore"):
        near = np.float16(value)
    if math.isfinite(value) and float(near) != value and not near.view(np.uint16) & 1:
        near = np.nextafter(near, np.float16(math.inf if value > float(near) else -math.inf))
    return float(near)


def _as_float32(value: float, call: str) -> float:
    return float(np.uint32(bits_of(value, float32, call)).view(np.float32))


@by_hand
@declared
def ToBfloat16(fVal: float) -> Element:
    """A float as the nearest bfloat16, with ties to even. C++ also spells it `Cast`."""
    return float(np.float32(_as_float32(fVal, "ToBfloat16")).astype(bfloat16.dtype))


@by_hand
@declared
def ToFloat(bVal: Element) -> float:
    """A bfloat16 as a float. C++ also spells it `Cast`."""
    return float(ToBfloat16(bVal))


def _integer_at(addr: GmAddress, dtype: Any, call: str) -> Pointer:
    address, kind = as_address(addr, call), as_dtype(dtype)
    if not kind.is_integer:
        raise KernelError("bad-dtype", f"{call} takes an integer type, not {kind}.")
    return pointer_to(address.buffer, kind, address.offset)


@by_hand
@declared
def ReadGmByPassDCache(addr: GmAddress, dtype: Template) -> Element:
    """The integer at an address, read on PIPE_S and past the data cache."""
    core, pointer = current_core(), _integer_at(addr, dtype, call := "ReadGmByPassDCache")
    value = load(core, pointer, pointer.dtype.size, call, traits=0).view(pointer.dtype.dtype).item()
    core.launch.parts[Polling].notice()
    return value


@by_hand
@declared
def WriteGmByPassDCache(addr: GmAddress, value: Element, dtype: Template) -> None:
    """Write an integer at an address, on PIPE_S and past the data cache."""
    pointer = _integer_at(addr, dtype, call := "WriteGmByPassDCache")
    store(current_core(), pointer, bits_of(value, pointer.dtype, call), call, traits=0)
