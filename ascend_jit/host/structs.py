"""What `TCubeTiling` and users' tiling structs share: C++'s accessors and its byte buffers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Self, overload

from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import INT32_MAX, as_int


class Struct(ABC):
    """A fixed set of fields that is equal to another when their bytes are."""

    @abstractmethod
    def __bytes__(self) -> bytes: ...

    @abstractmethod
    def __copy__(self) -> Self: ...

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.__copy__()

    @overload
    def SaveToBuffer(self) -> bytes: ...

    @overload
    def SaveToBuffer(self, buffer: Any, size: int | None = None) -> None: ...

    def SaveToBuffer(self, buffer: Any = None, size: int | None = None) -> bytes | None:
        """Write the struct at the start of `buffer`, of capacity `size`; or return its bytes."""
        data = bytes(self)
        if buffer is None:
            return data
        target = _writable_bytes(buffer)
        room = len(target) if size is None else min(len(target), as_int(size, "size"))
        if room < len(data):
            raise InputError(
                "buffer-too-small",
                f"{type(self).__name__} takes {len(data)} bytes, but the buffer has room for "
                f"{room}. Size it with GetDataSize().",
            )
        target[: len(data)] = data
        return None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Struct) or type(other) is not type(self):
            return NotImplemented
        return bytes(self) == bytes(other)

    def __delattr__(self, name: str) -> None:
        raise InputError("bad-argument", f"{name} cannot be deleted from a struct; set it to 0.")


class UnknownField(InputError, AttributeError):
    """An `AttributeError` too, as Python code expects of a misspelt attribute."""


def unknown_field(owner: str, name: str, fields: Iterable[str]) -> InputError:
    """The error for a field that `owner` lacks, naming the nearest one that it has."""
    from difflib import get_close_matches  # only a mistake pays for this import

    by_key = {field_key(field): field for field in fields}
    nearest = get_close_matches(field_key(name[:100]), by_key, n=1)
    listing = f"Its fields are {', '.join(by_key.values())}."
    hint = f"Did you mean {by_key[nearest[0]]}?" if nearest else listing
    return UnknownField("unknown-field", f"{owner} has no field {shorten(name)}. {hint}")


def field_key(name: str) -> str:
    """What the spellings of one field share, such as baseM, BASEM and pyasc's base_m."""
    return name.strip().lower().replace("_", "")


def add_accessors(owner: type, fields: Iterable[str]) -> None:
    """Give `owner` the `get_X()` and `set_X(value)` that C++ generates for each field."""
    for name in fields:
        _add_accessor_pair(owner, name)


def _add_accessor_pair(owner: type, name: str) -> None:
    def get_field(self: Struct) -> Any:
        """The value of the field that this getter is named after."""
        return getattr(self, name)

    def set_field(self: Struct, value: Any) -> None:
        """Assign the field that this setter is named after."""
        setattr(self, name, value)

    setattr(owner, f"get_{name}", get_field)
    setattr(owner, f"set_{name}", set_field)


def as_int32(value: Any, name: str) -> int:
    number = int(as_int(value, name))
    if abs(number) > INT32_MAX:
        raise InputError(
            "bad-argument", f"{name} is {shorten(number)}, but an int32 ends at {INT32_MAX}."
        )
    return number


def as_bytes(data: Any) -> bytes:
    """The content of anything that holds bytes, such as a bytearray or an array."""
    try:
        return memoryview(data).tobytes()
    except (TypeError, ValueError):
        raise InputError(
            "bad-argument", f"Expected bytes or an array, not {type(data).__name__}."
        ) from None


def _writable_bytes(buffer: Any) -> memoryview:
    try:
        view = memoryview(buffer)
        if not view.readonly:
            return view.cast("B") if view.nbytes else memoryview(bytearray())
    except (TypeError, ValueError):
        pass
    raise InputError(
        "bad-argument",
        f"SaveToBuffer cannot write into this {type(buffer).__name__}. Pass a bytearray or a "
        "writable, contiguous array, or pass nothing to get the bytes back.",
    )
