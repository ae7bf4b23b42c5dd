"""What a caller makes with aclnn/acl_meta.h: tensors, scalars, arrays and lists.

C++ has only their keys, so one that is destroyed, or of another kind, gets a diagnosis.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.dtypes import DType, as_element_type, int4
from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.base.source_lines import line_at, placed
from ascend_jit.cxx.running import sites
from ascend_jit.cxx.running.memory import SPACE

# By aclDataType: the name, and the bits of an element.
_TYPES = {
    0: ("float32", 32), 1: ("float16", 16), 2: ("int8", 8), 3: ("int32", 32), 4: ("uint8", 8),
    6: ("int16", 16), 7: ("uint16", 16), 8: ("uint32", 32), 9: ("int64", 64), 10: ("uint64", 64),
    11: ("float64", 64), 12: ("bool", 8), 16: ("complex64", 64), 17: ("complex128", 128),
    27: ("bfloat16", 16), 29: ("int4", 4), 30: ("uint1", 1), 33: ("complex32", 32),
}  # fmt: skip
_ELEMENTS = {"aclIntArray": np.int64, "aclFloatArray": np.float32, "aclBoolArray": np.bool_}
_MAX_VALUES, _MAX_DIMS, _MAX_ELEMENTS = 2**24, 25, 2**48


class Tensor(NamedTuple):
    """`aclCreateTensor`'s arguments. Its memory is looked at only when an operator gets it."""

    shape: tuple[int, ...]
    data_type: int
    strides: tuple[int, ...]  # in elements; none if it is contiguous
    offset: int
    format: int
    storage_shape: tuple[int, ...]
    address: int


class Scalar(NamedTuple):
    data: bytes
    data_type: int


_keys = itertools.count(2**20, 16)  # C++ has them as pointers
_objects: dict[int, tuple[str, Any]] = {}  # each with the name of its type in C++
_ended: dict[int, tuple[str, int]] = {}  # by which call and where, for the latest
_ENDED_KEPT = 4096


def keep(kind: str, value: Any) -> int:
    _objects[key := next(_keys)] = kind, value
    return key


def find(kind: str, key: int, role: str) -> Any:
    """`role` starts the message, as in "aclDestroyTensor's argument"."""
    if key in _objects and _objects[key][0] == kind:
        return _objects[key][1]
    if key in _ended:
        call, site = _ended[key]
        what = f"an object that has ended ({placed(call, line_at(site))})"
    else:
        what = f"an {_objects[key][0]}" if key in _objects else SPACE.describe(key)
    raise KernelError("bad-address", f"{role} is {what}. Pass a live {kind}.")


def end(key: int, call: str) -> None:
    del _objects[key]
    _ended[key] = call, sites.current_site()
    if len(_ended) > _ENDED_KEPT:
        del _ended[next(iter(_ended))]


def ending_of(key: int) -> tuple[str, int] | None:
    """The call that has ended an object, and its site."""
    return _ended.get(key)


def destroy(kind: bytes, key: int) -> None:
    call = kind.decode().replace("acl", "aclDestroy")
    if key:
        find(kind.decode(), key, f"{call}'s argument")
        end(key, call)


def require_count(count: int) -> None:
    if count > _MAX_VALUES:
        raise KernelError(
            "bad-argument",
            f"This call is told of {count} values, and {_MAX_VALUES} are the limit. Look for a "
            "negative or overflowed count.",
        )


def bytes_in(data_type: int, count: int) -> int:
    return -(-count * _TYPES.get(data_type, ("", 0))[1] // 8)


def dtype_of(data_type: int, name: str) -> DType:
    return as_element_type(_type_name(data_type), f"{name}'s type")


def _type_name(data_type: int) -> str:
    return _TYPES.get(data_type, (f"aclDataType {data_type}",))[0]


def create_tensor(
    shape: bytes, data_type: int, strides: bytes, offset: int, format: int, storage: bytes, at: int
) -> int:
    extents, steps, stored = (
        tuple(np.frombuffer(each, np.int64).tolist()) for each in (shape, strides, storage)
    )
    for dims in (extents, stored):
        is_huge = math.prod(filter(None, dims)) > _MAX_ELEMENTS
        if len(dims) > _MAX_DIMS or min(dims, default=0) < 0 or is_huge:
            raise KernelError(
                "bad-shape",
                f"aclCreateTensor got the extents {dims[: _MAX_DIMS + 1]}. Give at most "
                f"{_MAX_DIMS}, of the type int64_t, that are neither negative nor huge.",
            )
    return keep("aclTensor", Tensor(extents, data_type, steps, offset, format, stored, at))


def create_scalar(data: bytes, data_type: int) -> int:
    return keep("aclScalar", Scalar(data, data_type))


def create_array(kind: bytes, data: bytes) -> int:
    return keep(kind.decode(), np.frombuffer(data, _ELEMENTS[kind.decode()]))


def create_list(element: bytes, data: bytes) -> int:
    kind, keys = element.decode(), np.frombuffer(data, np.uint64).tolist()
    entries = [find(kind, key, f"Entry {index} of this list") for index, key in enumerate(keys)]
    return keep(f"{kind}List", entries)


def values_of(scalars: list[Scalar], dtype: DType | None, name: str) -> Array:
    """In `dtype`, or else in the first one's type."""
    values = []
    for data, data_type in scalars:
        if (own := dtype_of(2 if _type_name(data_type) == "bool" else data_type, name)) is int4:
            raise InputError("bad-dtype", f"{name} is an int4 scalar. Pass a wider type.")
        dtype = dtype or own
        with np.errstate(all="ignore"):
            values.append(np.frombuffer(data, own.dtype).astype(dtype.dtype))
    if not values:
        raise InputError("bad-call", f"{name} is an empty list. Give it at least one scalar.")
    return np.concatenate(values)
