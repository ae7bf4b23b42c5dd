"""Element types and their spellings."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ascend_jit.base.enums import DataType
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL

_FROM_ML_DTYPES = ("bfloat16", "int4")


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    """An element type. There is one instance of each, and NumPy takes it as a dtype."""

    name: str
    bits: int

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        if self.name not in _FROM_ML_DTYPES:
            return np.dtype(self.name)
        import ml_dtypes  # slower to import than Numba, so only for those who use its types

        scalar: type[np.generic] = getattr(ml_dtypes, self.name)
        return np.dtype(scalar)

    @cached_property
    def size(self) -> int:
        """Bytes in one element of an array."""
        return max(self.bits // 8, 1)

    def bytes_in(self, elements: int) -> int:
        """What so many elements take on the chip, where int4 is packed."""
        return -(-elements * self.bits // 8)

    @cached_property
    def c0(self) -> int:
        """Elements in 32 bytes: the width of an input fractal."""
        return BLOCK_BYTES * 8 // self.bits

    @property
    def result_c0(self) -> int:
        """The fractal width of an NZ result, which stays 16 for 4-byte types."""
        return max(self.c0, FRACTAL)

    @property
    def is_integer(self) -> bool:
        return "int" in self.name

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return as_element_type, (self.name,)  # copies and pickles stay the one instance


float16 = DType("float16", 16)
bfloat16 = DType("bfloat16", 16)
float32 = DType("float32", 32)
float64 = DType("float64", 64)  # which a chip only moves
int4 = DType("int4", 4)
int8 = DType("int8", 8)
int16 = DType("int16", 16)
int32 = DType("int32", 32)
int64 = DType("int64", 64)
uint8 = DType("uint8", 8)
uint16 = DType("uint16", 16)
uint32 = DType("uint32", 32)
uint64 = DType("uint64", 64)

_ALL = (float16, bfloat16, float32, int4, int8, int16, int32, int64, uint8, uint16, uint32, uint64)
_BY_NUMPY = {kind.dtype: kind for kind in _ALL if kind.name not in _FROM_ML_DTYPES}
_BY_NAME = {kind.name: kind for kind in _ALL} | {
    **dict.fromkeys(("half", "fp16", "f16"), float16),
    "bf16": bfloat16,
    **dict.fromkeys(("float", "fp32", "f32"), float32),
    **dict.fromkeys(("int4b", "i4", "s4"), int4),
    **dict.fromkeys(("i8", "s8"), int8),
    **dict.fromkeys(("i32", "s32"), int32),
}


def as_dtype(value: Any, name: str = "dtype") -> DType:
    """The type that `value` names: a `DataType`, a NumPy or torch dtype, or any usual spelling."""
    if isinstance(value, DType):
        return value
    if type(value) is str and value in _BY_NAME:
        return _BY_NAME[value]
    if isinstance(value, np.dtype) and value in _BY_NUMPY:
        return _BY_NUMPY[value]
    if isinstance(value, DataType | np.dtype):
        spelling = value.name
    elif isinstance(value, type) and issubclass(value, np.generic):
        spelling = value.__name__
    else:
        spelling = str(value)
    key = spelling.strip().lower().rpartition(".")[2].removeprefix("dt_").removesuffix("_t")
    if key in _BY_NAME:
        return _BY_NAME[key]
    hint = "Use float16, bfloat16, float32, int8, int4 or int32."
    if any(mark in key for mark in ("float8", "fp8", "float4", "fp4", "e4m3", "e5m2")):
        hint = "8-bit and 4-bit floats belong to the Ascend 950, which is not emulated. " + hint
    raise InputError("bad-dtype", f"{name} is {shorten(spelling)}, which the chip lacks. {hint}")


def as_element_type(value: Any, name: str = "dtype") -> DType:
    """The same for a tensor, which may also hold float64."""
    is_double = value is np.float64 or str(value) in ("float64", "double")
    try:
        return float64 if is_double else as_dtype(value, name)
    except InputError as error:
        error.message += " A tensor may also hold the other integers: give a mask uint8."
        raise


def accumulator_of(dtype: DType) -> DType:
    """The type of L0C for inputs of `dtype`."""
    return int32 if dtype.is_integer else float32


def is_quantised(dtype: DType, out: DType) -> bool:
    """Whether results need a scale on their way out of L0C."""
    return out is int8 or (dtype.is_integer and out is float16)
