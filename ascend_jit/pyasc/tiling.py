"""`asc.adv.TCubeTiling`: C++'s struct without its last field, under pyasc's names."""

import copy
import re
from typing import Any

from ascend_jit import host
from ascend_jit.base.errors import InputError
from ascend_jit.host.cube_tiling import FIELDS, PYASC_TILING_BYTES
from ascend_jit.host.structs import unknown_field
from ascend_jit.machine.cores import running
from ascend_jit.pyasc.dtypes import INT32
from ascend_jit.pyasc.errors import BadOption
from ascend_jit.pyasc.scalars import Scalar, fitted, plain

_IRREGULAR = {
    "Ka": "k_a", "Kb": "k_b", "stepKa": "step_k_a", "stepKb": "step_k_b",
    "depthAL1CacheUB": "depth_a_l1_cache_ub", "depthBL1CacheUB": "depth_b_l1_cache_ub",
}  # fmt: skip
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])")
NAMES = {_IRREGULAR.get(name) or _WORD_START.sub("_", name).lower(): name for name in FIELDS[:-1]}


class _UnknownField(InputError, AttributeError, RuntimeError):
    """pyasc raises a RuntimeError, and `hasattr` needs an AttributeError."""


def _field(name: str, error: type[InputError] = _UnknownField) -> str:
    if name not in NAMES:
        raise error("unknown-field", unknown_field("TCubeTiling", name, NAMES).message)
    return NAMES[name]


class TCubeTiling:
    """49 int32 fields that start as 0: plain ints on the host, and runtime values in a kernel."""

    __slots__ = ("_emulated",)
    _emulated: host.TCubeTiling

    def __init__(self, **fields: Any) -> None:
        self._emulated = host.TCubeTiling()
        for name, value in fields.items():
            _field(name, BadOption)
            setattr(self, name, value)

    def pack(self) -> bytes:
        return bytes(self._emulated)[:PYASC_TILING_BYTES]

    def __getattr__(self, name: str) -> Any:
        field = _field(name)
        value = getattr(self._emulated, field)
        return value if running.get(None) is None else Scalar(value, INT32)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "_emulated":
            object.__setattr__(self, name, value)
            return
        value = plain(value)
        if running.get(None) is not None and isinstance(value, int | float):
            value = fitted(value, INT32)
        setattr(self._emulated, _field(name), value)

    def __copy__(self) -> "TCubeTiling":
        return wrapped(copy.copy(self._emulated))

    def __dir__(self) -> list[str]:
        return [*NAMES, "pack"]

    def __repr__(self) -> str:
        values = ((name, getattr(self._emulated, field)) for name, field in NAMES.items())
        return f"TCubeTiling({', '.join(f'{name}={value}' for name, value in values if value)})"


def wrapped(tiling: host.TCubeTiling) -> TCubeTiling:
    wrapper = TCubeTiling.__new__(TCubeTiling)
    wrapper._emulated = tiling
    return wrapper


def unwrapped(value: Any) -> Any:
    """The host's struct within a tiling. Anything else passes as it is."""
    return value._emulated if isinstance(value, TCubeTiling) else value
