"""The `ascend-jit` command."""

from ascend_jit.cli.group import main

__all__ = ["main"]
