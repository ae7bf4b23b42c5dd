"""Ascend C's own language: build a kernel's C++ file or an operator's project, for Python."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascend_jit.cxx.library import load
    from ascend_jit.cxx.operators.loading import load_operator

__all__ = ["load", "load_operator"]
_HOMES = {"load": "library", "load_operator": "operators.loading"}


def __getattr__(name: str) -> Any:
    """So that building alone does not pay for importing Numba."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
