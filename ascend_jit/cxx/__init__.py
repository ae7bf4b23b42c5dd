"""Ascend C's own language: build a kernel's C++ file, and launch its kernels from Python."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascend_jit.cxx.library import load

__all__ = ["load"]


def __getattr__(name: str) -> Any:
    if name != "load":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ascend_jit.cxx.library import load  # building alone does not pay for importing Numba

    return load
