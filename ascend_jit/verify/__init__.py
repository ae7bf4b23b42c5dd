"""Checking a result: test data, the NumPy reference, tolerances, and where mismatches lie.

Nothing here shares code with the engine that it checks.
"""
