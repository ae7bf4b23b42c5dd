"""Checking a result: test data, the NumPy reference, tolerances, and where mismatches lie.

None of its arithmetic is the engine's. It borrows only the compiler and the count of threads.
"""
