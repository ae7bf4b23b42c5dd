"""Taking users' arrays in and handing results back, without importing torch."""

import sys
from typing import Any

import numpy as np

from ascend_jit.base.dtypes import bfloat16
from ascend_jit.base.errors import InputError

Array = np.ndarray[Any, np.dtype[Any]]


def is_torch(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def as_array(value: Any, name: str) -> Array:
    """A NumPy array or a CPU torch tensor, as a NumPy array on the same memory."""
    if type(value) is np.ndarray:
        return value
    if isinstance(value, np.ndarray):
        if getattr(value, "mask", None) is not None:
            raise InputError("bad-array", f"{name} is a masked array; pass {name}.filled(0).")
        return np.asarray(value)
    if not is_torch(value):
        raise InputError(
            "bad-array",
            f"{name} is a {type(value).__name__}; pass a NumPy array or a CPU torch tensor.",
        )
    torch = sys.modules["torch"]
    try:
        if value.dtype is torch.bfloat16:
            return np.asarray(value.detach().view(torch.int16).numpy().view(bfloat16.dtype))
        return np.asarray(value.detach().numpy())
    except (TypeError, RuntimeError):
        raise InputError(
            "bad-array",
            f"{name} is a {value.dtype} tensor with layout {value.layout} on {value.device}; pass "
            "a dense CPU tensor of a type that the chip has.",
        ) from None


def dense(array: Array) -> Array:
    """`array` in row-major order and the host's byte order, copied only if it is not."""
    if array.flags.c_contiguous and array.dtype.isnative:
        return array
    return np.ascontiguousarray(array, array.dtype.newbyteorder("="))


def like(model: Any, array: Array) -> Any:
    """`array`, as a torch tensor if `model` is one."""
    if not is_torch(model):
        return array
    torch = sys.modules["torch"]
    if array.dtype.name == bfloat16.name:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)
