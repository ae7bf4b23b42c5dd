"""The tilings that stand in for the vendor's tuned MatMul operator, whose own are unpublished."""

import functools
from dataclasses import replace

import numpy as np

from ascend_jit.chips import Chip, find_chip
from ascend_jit.dtypes import as_dtype
from ascend_jit.integers import FRACTAL, ceil_div, round_up
from ascend_jit.problem import Problem
from ascend_jit.timing.options import Options

_TILE_ELEMENTS = Chip.l0c_bytes // 4
_SIDES = (16, 32, 64, 128, 256)


@functools.lru_cache(maxsize=64)
def library_options(options: Options) -> Options:
    """It deals single tiles to the cores in an order that suits L2, and overlaps what it can."""
    return replace(
        options, round_robin=True, l2_tiles_diagonal=True, unit_flag=True, block_preload=True
    )


def library_candidates(problem: Problem) -> np.ndarray:
    """A tiling for each base block that it might choose, as rows of `TILING_FIELDS`."""
    cores, dtype = find_chip(problem.soc).cube_cores, as_dtype(problem.dtype)
    heights = {min(side, round_up(problem.m, FRACTAL)) for side in _SIDES}
    widths = {min(side, round_up(problem.n, FRACTAL)) for side in _SIDES}
    whole_k, rows = round_up(problem.k, dtype.c0), []
    for m in sorted(heights, reverse=True):
        for n in sorted(widths, reverse=True):
            if m * n > _TILE_ELEMENTS:
                continue
            deepest = Chip.l0a_bytes // 2 * 8 // (max(m, n) * dtype.bits)
            k = min(1 << (deepest.bit_length() - 1), whole_k)
            fits = (Chip.l1_bytes - 4 * n) // (2 * dtype.bytes_in((m + n) * k))
            step = min(1 << (fits.bit_length() - 1), ceil_div(problem.k, k))
            used = min(cores, ceil_div(problem.m, m) * ceil_div(problem.n, n))
            shares, l1 = (used, m, n, problem.k), (2 * step, 2 * step, 1, 1, step, step)
            rows.append((*shares, m, n, k, *l1, 0, 2, 2, 1))
    return np.array(rows, np.int64)
