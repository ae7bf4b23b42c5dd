"""The loops that drain the log, which Numba compiles, and the records that they read."""
