"""What the vendor's MatMul operator does with a problem, by the rules of MatMulV3 in ops-nn.

Where those hand over to a tiler that is not public, or to another operator, there are several
candidates, and the operator is taken to find the fastest.
"""

import functools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.chips import Chip, find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.timing.cases import fits_l0, unaligned_inputs
from ascend_jit.timing.library_blocks import (
    LONG,
    ROW_BYTES,
    SHORT,
    TILE_ELEMENTS,
    Block,
    base_block,
    evened_height,
)
from ascend_jit.timing.model.records import LINE, LONGEST_PITCH
from ascend_jit.timing.options import Options

_Row = tuple[int, ...]  # of TILING_FIELDS
_HEIGHTS, _WIDTHS = (128, 256, 64), (256, 128, 64, 32)  # ties go to the usual block
_K_CHUNK = 384  # a split of K needs this much for each core
_VERY_LONG_K = 27392
_CROWDED_PITCH = 16384  # elements; rows at a multiple of it crowd the same banks of L2
_BIAS_BYTES = 1024
_RESIDENT_WIDTHS = (*range(32, 257, 32), 384)


class Plan(NamedTuple):
    """The strategies of one of the operator's kernels, and the tilings that it may run."""

    options: Options
    rows: np.ndarray


@functools.lru_cache(maxsize=1024)
def library_plans(p: Problem, options: Options) -> list[Plan]:
    """Each deals single tiles along diagonals, in bands that fit L2, under the unit flag."""
    tuned = replace(
        options, round_robin=True, l2_tiles_diagonal=True, unit_flag=True, block_preload=True
    )
    dtype = as_dtype(p.dtype)
    direct = tuned
    if options.batch == 1 and fits_l0(p):  # it has no loop to set up
        direct = replace(tuned, constant_tiling=True)
    if dtype.bits < 16 or options.batch > 1:  # these have operators of their own
        return [_plan(direct, _usual_rows(p))]
    is_split, converts = _splits_k(p), _converts(p)
    if is_split:  # the vector cores add up the parts
        tuned, rows = replace(tuned, vector_epilogue=True), [_split_k_row(p)]
    elif _is_decoding(p) and not converts:
        rows = _usual_rows(p)
    else:
        rows = [_resident_b_row(p) or _tiled_row(p)]
    if not converts:
        return [_plan(tuned if is_split else direct, rows)]
    plans = [_plan(replace(tuned, vector_nd2nz=True), rows)]
    if min(p.m, p.n) < LONG and max(p.a_shape[1], p.b_shape[1]) <= LONGEST_PITCH:
        # A closed rule may send so small a shape to the older operator, which need not convert.
        plans.append(_plan(tuned, rows) if is_split else _plan(direct, _usual_rows(p)))
    return plans


def _plan(options: Options, rows: list[_Row]) -> Plan:
    return Plan(options, np.array(rows, np.int64))


def _is_decoding(p: Problem) -> bool:
    """Whether it is a few rows times stored weights, which MatMulV3 leaves to an older tiler."""
    is_plain = p.a_format == p.b_format == "ND" and not (p.trans_a or p.bias_dtype)
    return p.m <= SHORT and p.trans_b and as_dtype(p.dtype).bits == 16 and is_plain


def _converts(p: Problem) -> bool:
    """Whether the vector cores turn an input into NZ first."""
    if "NZ" in (p.a_format, p.b_format):
        return False
    if p.dtype == "float32":  # its cube is slow enough to wait for unaligned rows
        return max(p.a_shape[1], p.b_shape[1]) > LONGEST_PITCH
    if p.trans_b:
        crowds = not p.trans_a and p.k == _CROWDED_PITCH and 4096 <= p.m <= 4480 and p.n >= 7168
    else:
        crowds = p.n % _CROWDED_PITCH == 0 and p.m >= 4096 and p.k >= 6656
    return crowds or any(unaligned_inputs(p))


def _splits_k(p: Problem) -> bool:
    """Whether the cores share K, since C has too few tiles for them."""
    cores = find_chip(p.soc).cube_cores
    tiles = ceil_div(p.m, SHORT) * ceil_div(p.n, SHORT)
    if tiles >= cores:
        return False
    if p.k >= _VERY_LONG_K or (p.dtype == "float32" and max(p.m, p.n) <= 64 and p.k >= 6144):
        return True
    if p.trans_a and not p.trans_b and max(p.m, p.n) <= LONG and 1000 <= p.k <= 4608:
        return True
    cuts_freely = p.trans_b and not p.trans_a  # no stored row runs along M or N
    return p.k >= cores * _K_CHUNK and tiles < cores // 2 and not cuts_freely


def _split_k_row(p: Problem) -> _Row:
    """Every core takes all of C, and its part of the chunks of K."""
    m, n, k = _clipped(p, Block(SHORT, SHORT, ROW_BYTES))
    share = round_up(ceil_div(p.k, find_chip(p.soc).cube_cores), 3 * k)
    shares = ceil_div(p.k, share), p.m, p.n, min(share, p.k)
    return (*shares, m, n, k, 6, 6, 1, 1, 3, 3, 0, 2, 2, 2)


def _resident_b_row(p: Problem) -> _Row | None:
    """Where A is very tall and B small, each core keeps all of B in L1."""
    if p.m <= 16 * max(p.n, p.k) or p.k > LONG or p.n not in _RESIDENT_WIDTHS:
        return None
    m, n, k = _clipped(p, base_block(p))
    n_step, k_step = ceil_div(p.n, n), ceil_div(p.k, k)
    if as_dtype(p.dtype).bytes_in((2 * m + n_step * n) * k_step * k) > Chip.l1_bytes - _BIAS_BYTES:
        return None
    share = round_up(ceil_div(p.m, find_chip(p.soc).cube_cores), m)
    loads = 2 * k_step, n_step * k_step, 1, n_step, k_step, k_step
    l0c_buffers = 2 if 2 * m * n <= TILE_ELEMENTS else 1
    return (ceil_div(p.m, share), share, p.n, p.k, m, n, k, *loads, 0, 2, 2, l0c_buffers)


def _tiled_row(p: Problem) -> _Row:
    """The operator's main path, on which a share is one tile."""
    block = base_block(p)
    a_step, b_step = _k_steps(p, block)
    m, n, k = _clipped(p, block._replace(m=evened_height(p, block)))
    k_blocks = ceil_div(p.k, k)
    most = round_up(k_blocks, min(a_step, b_step, k_blocks))  # one step must divide the other
    return _row(p, m, n, k, min(a_step, most), min(b_step, most))


def _k_steps(p: Problem, block: Block) -> tuple[int, int]:
    """stepKa and stepKb. Each input has half of L1, for two loads of whole lines."""
    depths = [Chip.l1_capacity // 2 // (side * block.k_bytes) for side in block[:2]]
    used = block.k_bytes * (depths[0] * block.m + depths[1] * block.n)
    if p.bias_dtype and used > Chip.l1_capacity - _BIAS_BYTES:
        depths[block.m > block.n] //= 2
    steps = []
    for step in (depth // 2 for depth in depths):
        unit = LINE if step * block.k_bytes > LINE else ROW_BYTES
        is_cut = unit < step * block.k_bytes < as_dtype(p.dtype).bytes_in(p.k)
        if is_cut and unit % block.k_bytes == 0:
            step -= step % (unit // block.k_bytes)
        steps.append(step)
    least = min(steps)
    a_step, b_step = (step // least * least for step in steps)
    # On round shapes whose K is no power of two, the deeper input's loads are halved.
    is_round = all(side % LONG == 0 for side in (p.m, p.n, p.k)) and min(p.m, p.n) >= 768
    if is_round and p.k & (p.k - 1) and as_dtype(p.dtype).bits == 16 and least == 4:
        return least, least
    return a_step, b_step


def _usual_rows(p: Problem) -> list[_Row]:
    """A tiling for each common block, which loads a line of each row at a time."""
    dtype, rows = as_dtype(p.dtype), []
    for height, width in ((m, n) for m in _HEIGHTS for n in _WIDTHS):
        m, n, _ = _clipped(p, Block(height, width))
        if m * n <= TILE_ELEMENTS:
            deepest = Chip.l0a_bytes // 2 // max(m, n)
            k = _clipped(p, Block(m, n, 1 << (deepest.bit_length() - 1)))[2]
            step = min(max(LINE // dtype.bytes_in(k), 1), ceil_div(p.k, k))
            rows.append(_row(p, m, n, k, step, step))
    return list(dict.fromkeys(rows))


def _clipped(p: Problem, block: Block) -> tuple[int, int, int]:
    """baseM, baseN and baseK, none of them larger than the product needs."""
    dtype = as_dtype(p.dtype)
    k = min(block.k_bytes * 8 // dtype.bits, round_up(p.k, dtype.c0))
    return min(block.m, round_up(p.m, FRACTAL)), min(block.n, round_up(p.n, FRACTAL)), k


def _row(p: Problem, m: int, n: int, k: int, a_step: int, b_step: int) -> _Row:
    cores = min(find_chip(p.soc).cube_cores, ceil_div(p.m, m) * ceil_div(p.n, n))
    return (cores, m, n, p.k, m, n, k, 2 * a_step, 2 * b_step, 1, 1, a_step, b_step, 0, 2, 2, 1)
