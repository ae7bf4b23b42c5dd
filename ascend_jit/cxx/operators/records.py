"""A call's tensors and attributes, laid out as include/ascend_jit/operators/shapes.h reads them."""

import ctypes
import mmap
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import round_up
from ascend_jit.mc2.call_context import TensorInfo
from ascend_jit.mc2.inference import MAX_AXES

_SHAPE = struct.Struct(f"Q{MAX_AXES}q")
_LIST = struct.Struct("QQ")  # its length, and the address of its elements
_ELEMENTS = {"Int": np.int64, "Float": np.float32, "Bool": np.bool_}
_SLACK = 64  # zeros after each record, for a read as a wider type
_GUARD = 2**24
_libc = ctypes.PyDLL(None)


class Records:
    """Memory that lasts for as long as this object. Each method returns an address."""

    def __init__(self) -> None:
        self._blocks: list[Any] = []

    def add(self, data: bytes) -> int:
        self._blocks.append(block := ctypes.create_string_buffer(data, len(data) + _SLACK))
        return ctypes.addressof(block)

    def guarded(self, size: int) -> int:
        """Zeros, and then pages that stop a function which runs past them."""
        room = round_up(size, mmap.PAGESIZE)
        self._blocks.append(block := mmap.mmap(-1, room + _GUARD))
        end = ctypes.addressof(ctypes.c_char.from_buffer(block)) + room
        _libc.mprotect(ctypes.c_size_t(end), ctypes.c_size_t(_GUARD), 0)
        return end - size

    def shape(self, extents: Sequence[int]) -> int:
        return self.add(_shape_bytes(extents))

    def tensor(self, info: TensorInfo) -> int:
        values = self.add(info.GetData().tobytes()) if info.has_values else 0
        shapes = _shape_bytes(info.GetOriginShape()) + _shape_bytes(info.GetStorageShape())
        rest = struct.pack("iiQ", info.GetStorageFormat(), info.GetDataType(), values)
        return self.add(shapes + rest)

    def attribute(self, kind: str, value: Any) -> int:
        return self.add(self._attribute_bytes(kind, value))

    def _attribute_bytes(self, kind: str, value: Any) -> bytes:
        if kind == "String":
            return str(value).encode(errors="replace")
        if kind in _ELEMENTS:
            return np.array(value, _ELEMENTS[kind]).tobytes()
        inner = kind.removeprefix("List")
        elements = b"".join(self._attribute_bytes(inner, element) for element in value)
        return _LIST.pack(len(value), self.add(elements))


def _shape_bytes(extents: Sequence[int]) -> bytes:
    if len(extents) > MAX_AXES:
        raise InputError("bad-shape", f"A tensor has {len(extents)} axes. Use at most {MAX_AXES}.")
    return _SHAPE.pack(len(extents), *extents, *[0] * (MAX_AXES - len(extents)))


def shape_at(address: int) -> list[int]:
    count, *extents = _SHAPE.unpack(ctypes.string_at(address, _SHAPE.size))
    return extents[:count]
