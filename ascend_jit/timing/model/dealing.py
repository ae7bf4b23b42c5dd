"""Which core gets which shares of C."""

from typing import NamedTuple

from ascend_jit.engine.compiler import inner
from ascend_jit.schedule import dealing
from ascend_jit.timing.model import records as r
from ascend_jit.timing.model.rates import parts
from ascend_jit.timing.model.records import Floats, Record, Records

_turn_of, _band_in_l2 = inner(dealing.turn_of), inner(dealing.band_in_l2)
_MOST_TAILS = 512  # that are placed one by one; more are taken to spread evenly


class Grid(NamedTuple):
    """The shares of one product, and the order in which they are dealt."""

    m: int  # of a whole share
    n: int
    k: int
    rows: int
    columns: int
    layers: int  # along K
    band: int
    bands_of_columns: bool
    workers: int  # cores that take shares: vector cores in MIX
    per_cube: int


@inner
def grid_of(case: Record, t: Record) -> Grid:
    m, n, k = min(t.singleCoreM, case.m), min(t.singleCoreN, case.n), min(t.singleCoreK, case.k)
    columns, layers = parts(case.n, n), parts(case.k, k)
    per_cube = 2 if case.mix or t.usedCoreNum > case.cube_cores else 1
    workers = min(t.usedCoreNum, per_cube * case.cube_cores)
    if case.l2_split_m > 1 and float(parts(case.m, m)) * columns * layers <= workers:
        # The tiling describes all of M, so each core takes its share in several goes.
        m = min(m, parts(parts(m, case.l2_split_m), 16) * 16)
    rows = parts(case.m, m)
    if case.batch > 1:
        workers = per_cube * case.cube_cores
    workers = int(min(float(workers), float(rows) * columns * layers * case.batch))

    band, of_columns = parts(rows, case.l2_split_m), False
    if case.band:
        band, of_columns = case.band, case.bands_of_columns != 0
    elif case.diagonal:  # the smaller operand is the one to read again for each band
        of_columns = case.n > case.m
        panel_bytes = float(n if of_columns else m) * k * case.bits / 8
        band = _band_in_l2(case.l2_bytes, panel_bytes)
    band = min(band, columns if of_columns else rows)
    return Grid(m, n, k, rows, columns, layers, band, of_columns, workers, per_cube)


@inner
def deal(case: Record, grid: Grid, pieces: Records, counts: Floats) -> None:
    """Fill in the sizes of share, and how many of each size every cube core takes.

    Bits 0, 1 and 2 of a size's index say that it is a tail along M, N and K.
    """
    tail_m, tail_n, tail_k = case.m % grid.m, case.n % grid.n, case.k % grid.k
    for core in range(r.MAX_CORES):
        for shape in range(r.SHAPES):
            counts[core, shape] = 0.0
    per_product = float(grid.rows) * grid.columns
    tails = float((tail_m > 0) * grid.columns + (tail_n > 0) * grid.rows) * grid.layers
    is_placed = 0 < tails <= _MOST_TAILS and case.batch == 1 and not case.diagonal

    dealt = 0.0
    for shape in range(r.SHAPES):
        piece = pieces[shape]
        piece.kind = 0
        piece.m = tail_m if shape & 1 else grid.m
        piece.n = tail_n if shape & 2 else grid.n
        piece.k = tail_k if shape & 4 else grid.k
        layers = int(tail_k > 0) if shape & 4 else case.k // grid.k
        if is_placed:  # every share starts as whole along M and N
            number = 0.0 if shape & 3 else per_product * layers
        else:
            rows = int(tail_m > 0) if shape & 1 else case.m // grid.m
            columns = int(tail_n > 0) if shape & 2 else case.n // grid.n
            number = float(rows) * columns * layers * case.batch
        if number:
            _deal_evenly(grid, shape, dealt, number, counts)
            dealt += number
    if is_placed:
        _place_tails(case, grid, counts)


@inner
def _deal_evenly(grid: Grid, shape: int, dealt: float, number: float, counts: Floats) -> None:
    each, first, left = number // grid.workers, int(dealt % grid.workers), number % grid.workers
    for turn in range(grid.workers):
        worker = first + turn - (grid.workers if first + turn >= grid.workers else 0)
        counts[worker >> (grid.per_cube - 1), shape] += each + (turn < left)


@inner
def _place_tails(case: Record, grid: Grid, counts: Floats) -> None:
    """Turn the shares of the last row and column into tails, on the cores whose turn they are."""
    has_row, has_column = case.m % grid.m > 0, case.n % grid.n > 0
    snakes, last_row, last_column = case.band > 0, grid.rows - 1, grid.columns - 1
    in_row = grid.columns * has_row
    for place in range(in_row + (grid.rows - has_row) * has_column):
        row, column = (last_row, place) if place < in_row else (place - in_row, last_column)
        tail = (has_row and row == last_row) + 2 * (has_column and column == last_column)
        if grid.bands_of_columns:
            turn = _turn_of(column, row, grid.columns, grid.rows, grid.band, snakes)
        else:
            turn = _turn_of(row, column, grid.rows, grid.columns, grid.band, snakes)
        for layer in range(grid.layers):
            worker = (turn + layer * grid.rows * grid.columns) % grid.workers
            whole = 4 if (layer + 1) * grid.k > case.k else 0
            counts[worker >> (grid.per_cube - 1), whole] -= 1.0
            counts[worker >> (grid.per_cube - 1), whole + tail] += 1.0
