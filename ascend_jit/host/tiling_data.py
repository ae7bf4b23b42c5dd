"""`TilingData`: the base of a user's own tiling struct, laid out as C++ lays it out."""

import copy
import inspect
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, get_args, get_origin

import numpy as np

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import as_int, round_up
from ascend_jit.host.cube_tiling import TCubeTiling
from ascend_jit.host.structs import Struct, add_accessors, as_bytes, unknown_field

_WORD = np.dtype("<u8")  # structs start on, and are padded to, a multiple of this
_CPP_TYPES: dict[Any, str] = {int: "int32", float: "float32", "double": "float64"}


class TilingData(Struct):
    """Subclass it and annotate the fields, in the order of the C++ struct:

        class LeakyReluTiling(TilingData):
            alpha: float                                  # float and int are 32 bits, as in C++
            total: np.uint64                              # or Annotated[int, "uint64"]
            shape: Annotated[np.ndarray, "uint32", 4]     # an array of four
            cubeTilingData: TCubeTiling

    Fields start as zero, or as the value that the class gives them.
    """

    _fields: ClassVar[dict[str, "_Number | _Array | _Nested"]] = {}
    _layout: ClassVar[np.dtype[Any]] = np.dtype([])

    def __init_subclass__(cls) -> None:
        declared = {
            name: _field(cls, name, annotation)
            for name, written in inspect.get_annotations(cls).items()
            if get_origin(annotation := _resolve(cls, written)) is not ClassVar
        }
        cls._fields = cls._fields | declared
        cls._layout = np.dtype([(name, f.layout) for name, f in cls._fields.items()], align=True)
        add_accessors(cls, declared)

    def __init__(self, /, **fields: Any) -> None:
        vars(self).update((name, field.zero()) for name, field in self._fields.items())
        owner = type(self)
        defaults = {name: getattr(owner, name) for name in self._fields if hasattr(owner, name)}
        for name, value in (defaults | fields).items():
            self._assign(name, value)

    @classmethod
    def from_bytes(cls, data: Any) -> Self:
        """The struct in `data`, as `SaveToBuffer` writes it."""
        raw, struct = as_bytes(data), cls()
        if len(raw) != struct.GetDataSize():
            raise InputError(
                "bad-tiling-size",
                f"{cls.__name__} takes {struct.GetDataSize()} bytes, not {len(raw)}. Check that "
                "its fields have the types and the order of the struct that wrote them.",
            )
        for name, field in cls._fields.items():
            vars(struct)[name] = field.read(np.frombuffer(raw, cls._layout, count=1)[name][0])
        return struct

    def GetDataSize(self) -> int:
        """The struct's bytes, padded to a multiple of 8."""
        return round_up(self._layout.itemsize, _WORD.itemsize)

    def __bytes__(self) -> bytes:
        data = bytearray(self.GetDataSize())
        record = np.ndarray((), self._layout, data)
        for name in self._fields:
            value = getattr(self, name)
            is_nested = isinstance(value, Struct)
            record[name] = np.frombuffer(bytes(value), _WORD) if is_nested else value
        return bytes(data)

    def __repr__(self) -> str:
        fields = (f"{name}={getattr(self, name)!r}" for name in self._fields)
        return f"{type(self).__name__}({', '.join(fields)})"

    def __copy__(self) -> Self:
        """Arrays and nested structs are copied too: as in C++, they are part of the value."""
        twin = object.__new__(type(self))
        vars(twin).update((name, copy.copy(value)) for name, value in vars(self).items())
        return twin

    def _assign(self, name: str, value: Any) -> None:
        if name not in self._fields:
            raise unknown_field(type(self).__name__, name, self._fields)
        vars(self)[name] = self._fields[name].accept(value, name)

    if not TYPE_CHECKING:  # hidden, so that type checkers still catch misspelt fields
        __setattr__ = _assign


def size_of(struct: type[TilingData]) -> int:
    """The bytes of a struct's fields, without the padding to 8 that `GetDataSize` adds."""
    return struct._layout.itemsize


def offsetof(struct: Any, member: str) -> int:
    """The byte at which a member, such as "mc2CcTiling" or "inner.cc", starts in its struct."""
    offset = 0
    for name in str(member).split("."):
        owner = struct if isinstance(struct, type) else type(struct)
        if not issubclass(owner, TilingData):
            raise InputError("bad-argument", f"offsetof takes a TilingData, not {shorten(struct)}.")
        if name not in owner._fields:
            raise unknown_field(owner.__name__, name, owner._fields)
        assert owner._layout.fields is not None
        offset += owner._layout.fields[name][1]
        struct = getattr(owner._fields[name], "struct", None)
    return offset


@dataclass(frozen=True)
class _Number:
    """A field that reads as a Python int, float or bool."""

    layout: np.dtype[Any]

    def zero(self) -> Any:
        return self.read(self.layout.type(0))

    def read(self, stored: Any) -> Any:
        return stored.item()

    def accept(self, value: Any, name: str) -> Any:
        if self.layout.kind == "f":
            if not isinstance(value, int | float | np.integer | np.floating):
                raise InputError("bad-argument", f"{name} must be a number, not {shorten(value)}.")
            high: float = float(np.finfo(self.layout).max)
            low = -high
            magnitude = abs(value if isinstance(value, int) else float(value))
            fits = not high < magnitude < np.inf
        else:
            value = as_int(value.item() if isinstance(value, np.bool_) else value, name)
            limits = None if self.layout.kind == "b" else np.iinfo(self.layout)
            low, high = (limits.min, limits.max) if limits else (0, 1)
            fits = low <= value <= high
        if not fits:
            raise InputError(
                "bad-field-value",
                f"{name} is of type {self.layout.name} and cannot hold {shorten(value)}; it runs "
                f"from {low} to {high}.",
            )
        return self.read(self.layout.type(value))  # rounded, as the kernel will see it


@dataclass(frozen=True)
class _Array:
    """A field that reads as a NumPy array of fixed length."""

    element: _Number
    length: int

    @property
    def layout(self) -> np.dtype[Any]:
        return np.dtype((self.element.layout, (self.length,)))

    def zero(self) -> Any:
        return np.zeros(self.length, self.element.layout)

    def read(self, stored: Any) -> Any:
        return stored.copy()

    def accept(self, value: Any, name: str) -> Any:
        items = value.tolist() if isinstance(value, np.ndarray) else value
        if not isinstance(items, list | tuple | range) or len(items) != self.length:
            raise InputError(
                "bad-field-value", f"{name} takes {self.length} values, not {shorten(value)}."
            )
        values = [self.element.accept(item, f"{name}[{i}]") for i, item in enumerate(items)]
        return np.array(values, self.element.layout)


@dataclass(frozen=True)
class _Nested:
    """A field that is itself a struct."""

    struct: type[TCubeTiling] | type[TilingData]

    @property
    def layout(self) -> np.dtype[Any]:
        return np.dtype((_WORD, (self.struct().GetDataSize() // _WORD.itemsize,)))

    def zero(self) -> Any:
        return self.struct()

    def read(self, stored: Any) -> Any:
        return self.struct.from_bytes(stored)

    def accept(self, value: Any, name: str) -> Any:
        if type(value) is not self.struct:
            raise InputError(
                "bad-field-value", f"{name} takes a {self.struct.__name__}, not {shorten(value)}."
            )
        return copy.copy(value)  # assignment copies, as in C++


def _resolve(owner: type, annotation: Any) -> Any:
    """Evaluate an annotation that `from __future__ import annotations` has left as text."""
    if not isinstance(annotation, str):
        return annotation
    module = sys.modules.get(owner.__module__)
    try:
        return eval(annotation, dict(vars(module)) if module else {})
    except (NameError, AttributeError, SyntaxError):
        return annotation  # perhaps the name of a type, such as "uint32"


def _field(owner: type, name: str, annotation: Any) -> _Number | _Array | _Nested:
    is_annotated = get_origin(annotation) is Annotated
    kind, *length = get_args(annotation)[1:] if is_annotated else [annotation]
    if hasattr(TilingData, name):
        raise InputError("bad-field-type", f"{owner.__name__}.{name} hides a method; rename it.")
    if isinstance(kind, type) and issubclass(kind, TCubeTiling | TilingData) and not length:
        return _Nested(kind)
    layout = _number_layout(kind)
    if layout is not None and not length:
        return _Number(layout)
    if layout is not None and len(length) == 1 and type(length[0]) is int and length[0] > 0:
        return _Array(_Number(layout), length[0])
    raise InputError(
        "bad-field-type",
        f"{owner.__name__}.{name} is declared as {shorten(annotation)}, which has no C++ layout. "
        "Use a fixed-width type such as np.uint32 or np.float32, an array such as "
        'Annotated[np.ndarray, "uint32", 4], TCubeTiling or another TilingData.',
    )


def _number_layout(kind: Any) -> np.dtype[Any] | None:
    """The little-endian NumPy type of a number, named as NumPy, ctypes or Ascend C names it."""
    try:
        if isinstance(kind, str):
            kind = _CPP_TYPES.get(kind) or (kind if kind in ("bool", "float64") else as_dtype(kind))
        layout = np.dtype(_CPP_TYPES.get(kind, kind))
    except (TypeError, ValueError):
        return None
    return layout.newbyteorder("<") if kind is not None and layout.kind in "biuf" else None
