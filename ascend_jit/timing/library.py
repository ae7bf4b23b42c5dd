"""The tilings that stand in for the vendor's tuned MatMul operator, whose own are unpublished."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.chips import Chip, find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.timing.cases import unaligned_inputs
from ascend_jit.timing.model.records import LINE
from ascend_jit.timing.options import Options

_TILE_ELEMENTS = Chip.l0c_bytes // 4
_HEIGHTS, _WIDTHS = (128, 256, 64), (256, 128, 64, 32)  # ties go to the usual block
_SHORTEST_K_SHARE = 16384  # the measurements show no regular split of a shorter K


def library_options(problem: Problem, options: Options) -> list[Options]:
    """It deals single tiles in an order that suits L2, and may convert unaligned inputs first."""
    is_nd = problem.a_format == problem.b_format == "ND"
    return _variants(options, is_nd and any(unaligned_inputs(problem)))


@functools.lru_cache(maxsize=64)
def _variants(options: Options, may_convert: bool) -> list[Options]:
    tuned = replace(
        options, round_robin=True, l2_tiles_diagonal=True, unit_flag=True, block_preload=True
    )
    return [tuned, replace(tuned, vector_nd2nz=True)] if may_convert else [tuned]


def short_rows_padded(problem: Problem) -> Problem:
    """The problem once those rows of A and B that are under a line end on a 32-byte boundary."""
    p, dtype = problem, as_dtype(problem.dtype)
    padded: dict[str, Any] = {}
    for axis in ("m" if p.trans_a else "k", "k" if p.trans_b else "n"):
        if dtype.bytes_in(length := getattr(p, axis)) < LINE:
            padded[axis] = round_up(length, dtype.c0)
    return replace(p, **padded)


def library_candidates(problem: Problem) -> np.ndarray:
    """A tiling for each base block that it might choose, as rows of `TILING_FIELDS`."""
    p, cores, dtype = problem, find_chip(problem.soc).cube_cores, as_dtype(problem.dtype)
    heights = dict.fromkeys(min(side, round_up(p.m, FRACTAL)) for side in _HEIGHTS)
    widths = dict.fromkeys(min(side, round_up(p.n, FRACTAL)) for side in _WIDTHS)
    rows = []
    for m, n in ((m, n) for m in heights for n in widths if m * n <= _TILE_ELEMENTS):
        deepest = Chip.l0a_bytes // 2 * 8 // (max(m, n) * dtype.bits)
        k = min(1 << (deepest.bit_length() - 1), round_up(p.k, dtype.c0))
        step = min(max(LINE // dtype.bytes_in(k), 1), ceil_div(p.k, k))  # loads a line of each row
        tiles, k_shares = ceil_div(p.m, m) * ceil_div(p.n, n), [p.k]
        if 2 * tiles <= cores and p.k > _SHORTEST_K_SHARE:
            k_shares.append(max(round_up(ceil_div(p.k, cores // tiles), k), _SHORTEST_K_SHARE))
        for k_share in k_shares:
            shares = (min(cores, tiles * ceil_div(p.k, k_share)), m, n, k_share)
            rows.append((*shares, m, n, k, 2 * step, 2 * step, 1, 1, step, step, 0, 2, 2, 1))
    return np.array(rows, np.int64)
