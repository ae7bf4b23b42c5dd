"""Proposals to try: fresh ones from all over the space, and variations on good ones."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from ascend_jit.tuning import space as s
from ascend_jit.tuning.space import WHOLE, Integers, SearchSpace, parts, rounded_up

_ALIGNMENTS = (1, 16, 16, 32, 64, 128, 256, 256, 512)  # of a share; the usual ones count twice
_POWERS = (16, 32, 64, 64, 128, 128, 128, 256, 256, 256, 512, 1024)
_FEW = (1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 12, 16)
# Columns that tend to change together.
_GROUPS = (
    (s.SHARE_M, s.SHARE_N, s.SHARE_K),
    (s.BASE_M, s.BASE_N, s.BASE_K),
    (s.LOAD_M, s.LOAD_KA, s.COPIES_A),
    (s.LOAD_N, s.LOAD_KB, s.COPIES_B),
    (s.LOAD_KA, s.LOAD_KB),
    (s.BASE_K, s.COPIES_L0),
    tuple(range(s.LOAD_M, s.COLUMNS)),
    tuple(range(s.BASE_M, s.COLUMNS)),
    tuple(range(s.LOAD_M)),
    *((column,) for column in range(s.BASE_M, s.COLUMNS)),
)
_MASKS = np.array([[column in group for column in range(s.COLUMNS)] for group in _GROUPS])


class Proposer:
    """Draws from a generator with a fixed seed, so that a search always takes the same course."""

    def __init__(self, space: SearchSpace) -> None:
        self._space, self._bits = space, np.random.PCG64(0)
        self._grids = _grids(space)
        # Most problems want nearly every core, so those grids are drawn more often.
        used = self._grids.prod(axis=1)
        weights = np.where(used >= 0.8 * used.max(), 4, 1) * np.where(self._grids[:, 2] > 1, 1, 3)
        if space.deals_tiles:  # K is mostly left whole, since the tiles fill the cores
            weights = np.where(used == 1, 2 * len(used), 1)
        self._grids = self._grids.repeat(weights, axis=0)

    def fresh(self, count: int) -> Integers:
        return self._around(self._shares(count))

    def varied(self, parents: Integers, count: int) -> Integers:
        """Each is a parent with some columns drawn afresh, or taken from another, or nudged."""
        # The smaller of two draws favours the parents that come first.
        proposals = parents[np.minimum(*(self._below(len(parents), count) for _ in range(2)))]
        moved = np.flatnonzero(self._chance(0.2, count))
        proposals[moved, : s.BASE_M] = self._shares(len(moved))
        donors = self._around(proposals[:, : s.BASE_M])
        crossed = np.flatnonzero(self._chance(0.2, count))
        donors[crossed] = parents[self._below(len(parents), len(crossed))]
        for chance in (0.9, 0.4):
            mask = _MASKS[self._below(len(_MASKS), count)] & self._chance(chance, count)[:, None]
            proposals = np.where(mask, donors, proposals)
        nudged = np.flatnonzero(self._chance(0.3, count))
        columns = self._below(s.COPIES_A, len(nudged))
        steps = self._steps(proposals)[nudged, columns]
        proposals[nudged, columns] += steps * self._pick((-2, -1, -1, 1, 1, 2), nudged.size)
        return proposals

    def neighbours(self, proposals: Integers) -> Integers:
        """Every small change to one column of these proposals, and every setting of their flags."""
        found, steps = [], self._steps(proposals)
        for column in range(s.COPIES_A):
            old = proposals[:, column]
            values = [old + steps[:, column] * times for times in (-3, -2, -1, 1, 2, 3)]
            values += [old // 2, old * 2, old * 0, old * 0 + WHOLE]
            if column < s.BASE_M:
                least = parts(self._space.extents[column], parts(self._space.extents[column], old))
                values += [old - 1, old + 1, *(rounded_up(least, 2**bits) for bits in range(10))]
            changed = np.tile(proposals, (len(values), 1))
            changed[:, column] = np.concatenate(values)
            found.append(changed)
        flags = np.array(list(product((1, 2), (1, 2), (2, 1), (1, 2), (0, 1))))
        changed = proposals.repeat(len(flags), axis=0)
        changed[:, s.COPIES_A :] = np.tile(flags, (len(proposals), 1))
        return np.concatenate([*found, changed])

    def _steps(self, proposals: Integers) -> Integers:
        """The least change to each size that makes a difference."""
        shares = [max(unit, 16) for unit in self._space.share_units]
        units = np.tile([*shares, *self._space.base_units], (len(proposals), 1))
        return np.hstack([units, proposals[:, [s.BASE_M, s.BASE_N, s.BASE_K, s.BASE_K]]])

    def _shares(self, count: int) -> Integers:
        grids = self._grids[self._below(len(self._grids), count)]
        even = parts(np.array(self._space.extents), grids)
        aligned = rounded_up(even, self._pick(_ALIGNMENTS, 3 * count).reshape(count, 3))
        fallback = np.where(even < 16, even, rounded_up(even, 16))  # if that idles half the cores
        return np.where(aligned < 2 * even, aligned, fallback)

    def _around(self, shares: Integers) -> Integers:
        """Fresh proposals with these shares."""
        space, count = self._space, len(shares)
        if space.deals_tiles:
            shares = np.where(np.arange(3) < 2, WHOLE, shares)
        share_m, share_n, share_k = np.clip(shares, 1, space.extents).T
        m = self._side(share_m, 0, np.full(count, space.longest_side))
        n = self._side(share_n, 1, np.full(count, space.widest))
        # The side that is drawn second gets what L0C has left, for one tile or for two.
        room = space.tile_elements // self._pick((1, 1, 2), count)
        is_m_first = self._chance(0.5, count)
        m = np.where(is_m_first, m, self._side(share_m, 0, np.maximum(room // n, 16)))
        n = np.where(is_m_first, self._side(share_n, 1, np.clip(room // m, 16, space.widest)), n)
        l0_copies = 2 - self._chance(0.12, count)
        deepest = space.l0_elements // l0_copies // np.maximum(m, n)
        k = self._side(share_k, 2, np.maximum(deepest, space.base_units.k))

        load_ka, load_kb = self._k_load(share_k, k), self._k_load(share_k, k)
        load_kb = np.where(self._chance(0.4, count), load_ka, load_kb)
        spans = (0, 0, 0, 2, 2, 3, 4, 8, 2**20, 2**20)
        loads = m * self._pick(spans, count), n * self._pick(spans, count), load_ka, load_kb
        copies = [2 - self._chance(np.where(load == WHOLE, 0.6, 0.1), count) for load in loads[2:]]
        flags = l0_copies, 2 - self._chance(0.2, count), self._below(2, count)
        return np.stack((share_m, share_n, share_k, m, n, k, *loads, *copies, *flags), axis=1)

    def _side(self, share: Integers, axis: int, most: Integers) -> Integers:
        """A block's side: a power of two, an even cut of the share, the most that fits, or any."""
        count, unit = len(share), self._space.base_units[axis]
        most = np.minimum(np.maximum(most // unit, 1) * unit, rounded_up(share, unit))
        power = 1 << np.log2(most).astype(np.int64)
        usual = (
            power >> self._pick((0, 0, 0, 1, 2), count) if axis == 2 else self._pick(_POWERS, count)
        )
        takes_most = self._chance(0.5, count)
        limit = np.where(takes_most, most, np.minimum(self._pick(_POWERS, count), most))
        even = rounded_up(parts(share, parts(share, limit) + self._pick((0, 0, 1), count)), unit)
        anything = (self._below(most // unit, count) + 1) * unit
        kind = self._pick((0, 0, 0, 1, 1, 2, 3), count)
        sides: Integers = np.clip(np.choose(kind, (usual, even, most, anything)), unit, most)
        return sides

    def _k_load(self, share_k: Integers, k: Integers) -> Integers:
        """All of K, a few blocks, an even cut of K, or a power of two."""
        count = len(k)
        even = rounded_up(parts(share_k, self._pick(_FEW[3:], count)), k)
        power = 128 << self._below(6, count)
        choices = np.full(count, WHOLE), k * self._pick(_FEW, count), even, power
        loads: Integers = np.choose(self._pick((0, 0, 1, 1, 1, 2, 3, 3), count), choices)
        return loads

    def _below(self, limit: Integers | int, count: int) -> Integers:
        """Raw bits, since NumPy promises those, and not its distributions, across releases."""
        bits = self._bits.random_raw(-(-count // 4)).view(np.uint16)[:count]
        drawn: Integers = np.multiply(bits, limit, dtype=np.int64) >> 16
        return drawn

    def _chance(self, chance: float | np.ndarray, count: int) -> np.ndarray:
        return self._below(1000, count) < chance * 1000

    def _pick(self, values: Sequence[int], count: int) -> Integers:
        return np.array(values, np.int64)[self._below(len(values), count)]


def _grids(space: SearchSpace) -> Integers:
    """Every number of shares along M, N and K that the cores and the extents allow."""
    most_m, most_n, most_k = parts(np.array(space.extents), np.array(space.share_units))
    cores = space.cores
    if space.deals_tiles:  # the base block cuts M and N
        most_m = most_n = 1
    grids = [
        (m, n, k)
        for m in range(1, min(most_m, cores) + 1)
        for n in range(1, min(most_n, cores // m) + 1)
        for k in range(1, min(most_k if space.split_k else 1, cores // (m * n)) + 1)
    ]
    return np.array(grids, np.int64)
