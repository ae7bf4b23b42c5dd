"""The base block that the vendor's MatMulV3 picks, by the rules that ops-nn publishes."""

from typing import NamedTuple

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.chips import Chip, find_chip
from ascend_jit.chips.problem import Problem

ROW_BYTES = 256  # the operator calls a row aligned if it is a multiple of this
SHORT, LONG = 128, 256  # the sides of the usual block
TILE_ELEMENTS = Chip.l0c_bytes // 4
_USUAL_K_BYTES = 128


class Block(NamedTuple):
    m: int
    n: int
    k_bytes: int = _USUAL_K_BYTES


def base_block(p: Problem) -> Block:
    """The usual block, or a smaller one if that leaves cores idle or overhangs the product."""
    cores = find_chip(p.soc).cube_cores
    block = _usual_block(p, cores)
    tiles = (round_up(p.m, SHORT) // block.m) * (round_up(p.n, LONG) // block.n)
    if tiles >= cores and min(p.m, p.n) >= LONG:
        return block
    m, n, k_bytes = _small_block(p, cores, block)
    if p.bias_dtype:  # the bias table holds no more
        n = min(n, LONG)
    if SHORT < p.m < LONG and n > SHORT:
        n = SHORT
    elif SHORT < p.n < LONG and m > SHORT:
        m = SHORT
    elif m * n > TILE_ELEMENTS:
        m, n = (SHORT if SHORT < side < LONG else side for side in (m, n))
    return Block(min(m, TILE_ELEMENTS // n // FRACTAL * FRACTAL), n, k_bytes)


def evened_height(p: Problem, block: Block) -> int:
    """A lower baseM that fills the last round of tiles. Only chips of 24 cores have this rule."""
    cores = find_chip(p.soc).cube_cores
    is_usual = block.m * block.n == TILE_ELEMENTS and block.k_bytes == _USUAL_K_BYTES
    if cores != 24 or p.trans_a or not is_usual:
        return block.m
    rows, columns = ceil_div(p.m, block.m), ceil_div(p.n, block.n)
    if rows * columns < 4 * cores:
        rows = round_up(rows * columns, cores) // columns
    elif not SHORT < p.m <= 672:
        return block.m
    return round_up(ceil_div(p.m, rows), FRACTAL)


def _usual_block(p: Problem, cores: int) -> Block:
    """128 x 256 or 256 x 128. The long side goes along stored rows, where only one can."""
    wide, tall = Block(SHORT, LONG), Block(LONG, SHORT)
    if p.trans_a and p.trans_b:
        return tall
    if not (p.trans_a or p.trans_b) or p.b_format == "NZ":
        return wide
    if min(p.m, p.n) < cores // 2 * LONG:
        return tall if p.m > p.n else wide
    return min(wide, tall, key=lambda b: ceil_div(p.m, b.m) * p.n + ceil_div(p.n, b.n) * p.m)


def _small_block(p: Problem, cores: int, usual: Block) -> Block:
    """Only a side that does not run along aligned rows is cut to give every core a tile."""
    dtype = as_dtype(p.dtype)
    m_fits, n_fits, k_fits = (dtype.bytes_in(side) % ROW_BYTES == 0 for side in (p.m, p.n, p.k))
    cut_m = _side(p.m, cores // ceil_div(p.n, usual.n), SHORT)
    cut_n = _side(p.n, cores // ceil_div(p.m, usual.m), LONG)
    if p.trans_a and p.trans_b:
        if m_fits:
            return usual._replace(n=cut_n)
        return _free_block(p, cores) if k_fits else _cut(p, cores, usual._replace(n=cut_n))
    if p.trans_a:
        if m_fits:
            return usual if n_fits else usual._replace(n=cut_n)
        return usual._replace(m=cut_m) if n_fits else _free_block(p, cores)
    if p.trans_b:
        if not k_fits:
            return _free_block(p, cores)
        largest = Block(64, 64, 512), Block(SHORT, SHORT, 256), Block(SHORT, LONG)
        return _least_loaded(p, cores, [_cut(p, cores, b, b.m, b.n) for b in largest])
    if not k_fits:
        return Block(cut_m, LONG) if n_fits else _free_block(p, cores)
    largest = Block(SHORT, LONG), Block(SHORT, SHORT, 256), Block(64, 512, 64)
    lowered = [b._replace(m=_side(p.m, cores // ceil_div(p.n, b.n), b.m)) for b in largest]
    best = _least_loaded(p, cores, lowered)
    return best if n_fits else _cut(p, cores, Block(best.m, best.n))


def _side(extent: int, pieces: int, most: int) -> int:
    return min(round_up(max(extent // max(pieces, 1), 1), FRACTAL), most)


def _cut(p: Problem, cores: int, block: Block, most_m: int = SHORT, most_n: int = LONG) -> Block:
    """Spread the axis that has more blocks over the cores that the other leaves."""
    rows, columns = ceil_div(p.m, most_m), ceil_div(p.n, most_n)
    m, n = block.m, block.n
    if rows < columns:
        n = _side(p.n, cores // rows, most_n)
    else:
        m = _side(p.m, cores // columns, most_m)
    return Block(round_up(min(m, p.m), FRACTAL), round_up(min(n, p.n), FRACTAL), block.k_bytes)


def _least_loaded(p: Problem, cores: int, blocks: list[Block]) -> Block:
    """The first of the blocks under which the busiest core loads the least."""

    def loaded(b: Block) -> int:
        return (b.m + b.n) * ceil_div(ceil_div(p.m, b.m) * ceil_div(p.n, b.n), cores)

    return min(blocks, key=loaded)


def _free_block(p: Problem, cores: int) -> Block:
    """The block for inputs without aligned rows to respect."""
    if p.m >= SHORT:
        columns = max(cores // ceil_div(p.m, SHORT), 1)
        return Block(SHORT, min(round_up(ceil_div(p.n, columns), FRACTAL), LONG))
    m = round_up(p.m, FRACTAL)
    widest = LONG if p.bias_dtype else TILE_ELEMENTS // m // FRACTAL * FRACTAL
    n = min(max(round_up(p.n // cores, FRACTAL), SHORT if p.m >= 64 else 1024), widest)
    if n > LONG and ceil_div(p.n, n) % cores < ceil_div(p.n, LONG) % cores:
        n = LONG
    size = as_dtype(p.dtype).bytes_in(FRACTAL)
    k_bytes = Chip.l0a_bytes // 2 // max(m, n) // size * size
    return Block(m, n, k_bytes) if k_bytes else Block(SHORT, LONG)
