"""Where mismatches lie: rows, columns, and the cores and tiles that they came from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ascend_jit.base.arrays import Array
from ascend_jit.base.integers import ceil_div
from ascend_jit.base.layouts import Stored
from ascend_jit.host import TCubeTiling
from ascend_jit.machine.writers import Write
from ascend_jit.verify.data import as_stored, plain

LISTED = 16  # entries kept of each kind
_NOBODY = -1


class Blame(NamedTuple):
    """Who wrote the wrong elements."""

    cores: list[int]  # with atomic adds, each one that added to a wrong element
    writers: Array  # M x N: for each wrong element, the first of those
    unwritten: int = 0


class TileErrors(NamedTuple):
    core: int | None
    tile: tuple[int, int]  # row and column among the core's tiles
    rows: tuple[int, int]  # first and last
    columns: tuple[int, int]
    wrong: int


class _Band(NamedTuple):
    """One row or column of tiles."""

    tile: int
    first: int
    last: int


def blame_by_writes(wrong: Array, stored: Stored, writes: Sequence[Write], start: int) -> Blame:
    """From what the cores did. The matrix begins `start` bytes into the array that they wrote."""
    size, cores = stored.dtype.size, set()
    is_open = as_stored(wrong.copy(), stored).reshape(-1)  # wrong, and not yet traced to its source
    writers = np.full(is_open.size, _NOBODY, np.int32)
    for core, region, is_atomic in reversed(writes):
        first, end = (region.start - start) // size, ceil_div(region.end - start, size)
        if not region.has_gaps:
            opened, named = (array[max(first, 0) : max(end, 0)] for array in (is_open, writers))
        elif first >= 0 and end <= is_open.size:
            shape, step = (region.runs, region.width // size), region.pitch // size
            opened, named = (_runs_of(array[first:], shape, step) for array in (is_open, writers))
        else:
            continue
        if opened.any():
            cores.add(core)
            named[opened] = core
            opened &= is_atomic
    writers = plain(writers, stored)
    return Blame(sorted(cores), writers, int(np.count_nonzero(wrong & (writers == _NOBODY))))


def _runs_of(flat: Array, shape: tuple[int, int], step: int) -> Array:
    return np.ndarray(shape, flat.dtype, flat, strides=(step * flat.itemsize, flat.itemsize))


def blame_by_tiling(wrong: Array, tiling: TCubeTiling, k: int) -> Blame:
    """For cores that take their shares along M first, then N, then K."""
    rows, columns = (np.arange(extent, dtype=np.int32) for extent in wrong.shape)
    down, across = rows // tiling.singleCoreM, columns // tiling.singleCoreN
    writers = np.add.outer(down, across * (down[-1] + 1))
    firsts, in_layer = np.unique(writers[wrong]).tolist(), int(writers[-1, -1]) + 1
    layers = range(ceil_div(k, tiling.singleCoreK))
    return Blame([core + layer * in_layer for layer in layers for core in firsts], writers)


def wrong_tiles(
    wrong: Array, tiling: TCubeTiling, blame: Blame | None
) -> tuple[list[TileErrors], int]:
    """The worst of the tiling's tiles, and how many are wrong."""
    rows = _bands(wrong.shape[0], tiling.singleCoreM, tiling.baseM)
    columns = _bands(wrong.shape[1], tiling.singleCoreN, tiling.baseN)
    starts = [band.first for band in columns]
    by_band = (wrong[band.first : band.last + 1].sum(axis=0) for band in rows)
    counts = np.array([np.add.reduceat(sums, starts) for sums in by_band])
    tiles = []
    for place in np.argsort(-counts, axis=None, kind="stable")[:LISTED]:
        i, j = divmod(int(place), len(columns))
        if counts[i, j]:
            down, across, core = rows[i], columns[j], _NOBODY
            if blame:
                area = np.s_[down.first : down.last + 1, across.first : across.last + 1]
                core += int(np.bincount(blame.writers[area][wrong[area]] - _NOBODY).argmax())
            where = (down.tile, across.tile), down[1:], across[1:]
            tiles.append(TileErrors(None if core == _NOBODY else core, *where, int(counts[i, j])))
    return tiles, int(np.count_nonzero(counts))


def runs(indices: Array | list[int]) -> list[tuple[int, int]]:
    """Sorted indices as (first, last) pairs."""
    pieces = np.split(np.asarray(indices), np.flatnonzero(np.diff(indices) > 1) + 1)
    return [(int(piece[0]), int(piece[-1])) for piece in pieces if piece.size]


def _bands(extent: int, share: int, base: int) -> list[_Band]:
    bands = []
    for start in range(0, extent, share):
        end = min(start + share, extent)
        for tile, first in enumerate(range(start, end, base)):
            bands.append(_Band(tile, first, min(first + base, end) - 1))
    return bands
