"""Runs programs written for pyasc, the vendor's Python front end, on the emulator."""

from ascend_jit.pyasc.importer import install

__all__ = ["install"]
