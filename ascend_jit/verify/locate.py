"""Where mismatches lie: rows, columns, cores and tiles."""

from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.integers import ceil_div
from ascend_jit.host import TCubeTiling

LISTED = 16  # entries kept of each kind


class TileErrors(NamedTuple):
    core: int
    tile: tuple[int, int]  # row and column among the core's tiles
    rows: tuple[int, int]  # first and last
    columns: tuple[int, int]
    wrong: int


class Location(NamedTuple):
    rows: list[tuple[int, int]]  # runs, first and last
    row_count: int
    columns: list[tuple[int, int]]
    column_count: int
    cores: list[int]  # all of them; with split-K, each one that adds to a wrong element
    tiles: list[TileErrors]  # worst first
    tile_count: int


class _Band(NamedTuple):
    """One row or column of tiles."""

    core: int
    tile: int
    first: int
    last: int


def locate(wrong: Array, tiling: TCubeTiling, k_parts: int) -> Location:
    """Sort the flags in `wrong` by tile, for cores numbered along M first, then N, then K."""
    rows = _bands(wrong.shape[0], tiling.singleCoreM, tiling.baseM)
    columns = _bands(wrong.shape[1], tiling.singleCoreN, tiling.baseN)
    starts = [band.first for band in columns]
    by_band = (wrong[band.first : band.last + 1].sum(axis=0) for band in rows)
    counts = np.array([np.add.reduceat(sums, starts) for sums in by_band])
    m_cores, n_cores = rows[-1].core + 1, columns[-1].core + 1
    owners = np.add.outer([band.core for band in rows], [band.core * m_cores for band in columns])
    tiles = []
    for place in np.argsort(-counts, axis=None, kind="stable")[:LISTED]:
        i, j = divmod(int(place), len(columns))
        if counts[i, j]:
            down, across = rows[i], columns[j]
            core, tile = int(owners[i, j]), (down.tile, across.tile)
            tiles.append(TileErrors(core, tile, down[2:], across[2:], int(counts[i, j])))
    first_cores = np.unique(owners[counts > 0]).tolist()
    cores = [core + part * m_cores * n_cores for part in range(k_parts) for core in first_cores]
    wrong_rows, wrong_columns = np.flatnonzero(wrong.any(axis=1)), np.flatnonzero(wrong.any(axis=0))
    return Location(
        runs(wrong_rows)[:LISTED],
        wrong_rows.size,
        runs(wrong_columns)[:LISTED],
        wrong_columns.size,
        cores,
        tiles,
        int(np.count_nonzero(counts)),
    )


def runs(indices: Array | list[int]) -> list[tuple[int, int]]:
    """Sorted indices as (first, last) pairs."""
    pieces = np.split(np.asarray(indices), np.flatnonzero(np.diff(indices) > 1) + 1)
    return [(int(piece[0]), int(piece[-1])) for piece in pieces if piece.size]


def _bands(extent: int, share: int, base: int) -> list[_Band]:
    bands = []
    for core in range(ceil_div(extent, share)):
        end = min((core + 1) * share, extent)
        for tile, first in enumerate(range(core * share, end, base)):
            bands.append(_Band(core, tile, first, min(first + base, end) - 1))
    return bands
