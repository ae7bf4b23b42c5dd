"""pyasc's element types."""

from typing import Any, NamedTuple

import numpy as np

from ascend_jit.base.dtypes import DType, as_dtype, float64
from ascend_jit.base.errors import shorten
from ascend_jit.pyasc.errors import BadType, Partial


class Traits(NamedTuple):
    """What the adapter knows of a type. pyasc's own `DataType` has none of these names."""

    emulated: DType
    is_float: bool
    low: int  # the range, if it is an integer type
    high: int


class DataType(Partial):
    """An element type, such as `asc.float16`."""

    def __init__(self, name: str, emulated: DType | None = None) -> None:
        self.name = name
        kind = emulated or as_dtype(name)
        low = -(2**kind.bits) // 2 if name.startswith("int") else 0
        self._traits = Traits(kind, name.startswith("float"), low, low + 2**kind.bits - 1)

    def sizeof(self) -> int:
        return self._traits.emulated.size

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DataType) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name


BY_NAME = {
    name: DataType(name)
    for name in ("float16", "float32", *(f"{u}int{b}" for u in ("", "u") for b in (8, 16, 32, 64)))
}
BY_NAME["float64"] = DataType("float64", float64)  # for scalars and copies only
BOOL = DataType("bool", DType("bool", 1))
INT32, FLOAT32 = BY_NAME["int32"], BY_NAME["float32"]


def traits_of(dtype: DataType) -> Traits:
    return dtype._traits


def of_numpy(dtype: np.dtype[Any], name: str) -> DataType:
    if dtype.name not in BY_NAME:
        raise BadType(
            "bad-dtype", f"`{name}` is {dtype}, which pyasc lacks. Use one of {', '.join(BY_NAME)}."
        )
    return BY_NAME[dtype.name]


def require_traits(value: Any, call: str) -> Traits:
    if not isinstance(value, DataType):
        raise BadType(
            "bad-dtype",
            f"{call} needs a type such as asc.float16 or x.dtype, not {shorten(value)}.",
        )
    return value._traits
