"""The Numba data path. It sees only addresses and integers, and trusts its callers' checks.

`job`, `dispatch` and `threads` are plain Python; the compiled modules load on first use.
"""
