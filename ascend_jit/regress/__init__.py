"""Regression runs: case files, the runner, reports and fuzzing, and helpers for tests.

Names load on first use, so that the command that deals out cases never imports the emulator.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ascend_jit.regress.asserting import assert_cases
    from ascend_jit.regress.testing import assert_matmul, launch

__all__ = ["assert_cases", "assert_matmul", "launch"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "asserting" if name == "assert_cases" else "testing"
    return getattr(import_module(f"{__name__}.{module}"), name)
