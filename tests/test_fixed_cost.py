"""The Python calls, built-in ones included, that a core and a tile cost. They stand in for time."""

import cProfile
import pstats

import numpy as np

from kernels import fused_leaky_relu, multi_core


def calls_of(launch, m, n):
    arrays = np.ones((m, 64), np.float16), np.ones((64, n), np.float16), np.ones(n, np.float32)
    launch(*arrays)
    profile = cProfile.Profile()
    profile.runcall(launch, *arrays)
    return pstats.Stats(profile).total_calls


def calls_per_core():
    """With the launch's and the tiler's own calls spread over its 24 cores."""
    return calls_of(multi_core.launch, 2048, 2048) / 24


def calls_per_tile():
    """What 48 cores with 16 tiles each take beyond 48 with 8. A tile is 128 x 256."""
    few, many = (calls_of(fused_leaky_relu.launch, m, 3072) for m in (4096, 8192))
    return (many - few) / (48 * 8)


def test_one_core():
    assert calls_per_core() <= 150


def test_one_fused_tile():
    assert 20 < calls_per_tile() <= 120
