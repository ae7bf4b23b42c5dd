"""Guessing which tilings a kernel can run, from those under which it has passed and failed.

A kernel's limits are not written down: it may have no room in UB for a large tile, or assume one
order of tiles, or have no code for tails. So each failure is put down to one of the tiling's
*traits* that no passing tiling has had.
"""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ascend_jit.base.integers import FRACTAL
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.timing.model.records import Floats
from ascend_jit.tuning.space import Integers, SearchSpace, parts

_Flags = NDArray[np.bool_]
USUAL_TILES = ((128, 256), (256, 128), (128, 128), (64, 128), (128, 64), (64, 64))
_TILE_ELEMENTS = (2**12, 2**13, 2**14, 3 * 2**13)


@dataclass
class Limits:
    problem: Problem
    passed: list[Integers] = field(default_factory=list)  # rows of `TILING_FIELDS`
    failed: list[Integers] = field(default_factory=list)

    def suspects(self) -> _Flags:
        """For each failure, the traits that may have caused it. There may be none."""
        traits = self._traits(np.array([*self.failed, *self.passed]))
        failed, passed = np.split(traits, [len(self.failed)])
        suspects: _Flags = failed & ~passed.any(axis=0)
        return suspects

    def chances(self, rows: Integers) -> Floats:
        """How likely each tiling is to run. A trait of many failures takes most of the blame."""
        if not self.failed:
            return np.ones(len(rows))
        suspects = self.suspects()
        weights = suspects * suspects.sum(axis=0) ** 2.0
        blame = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)
        chances: Floats = np.clip(1 - self._traits(rows) @ blame.T, 0, 1).prod(axis=1)
        return chances

    def _traits(self, rows: Integers) -> _Flags:
        p, cubes = self.problem, find_chip(self.problem.soc).cube_cores
        cores, share_m, share_n, share_k, m, n, _, _, _, step_m, step_n, *rest = rows.T
        _, _, order, _, _, c_copies = rest
        shares = parts(p.m, share_m) * 1.0 * parts(p.n, share_n) * parts(p.k, share_k)
        traits = [shares > cores, share_k < p.k, cores > cubes, cores % 2 == 1, cores % cubes > 0]
        traits += [order == 0, order == 1, c_copies == 2]
        traits += [m * n > elements for elements in _TILE_ELEMENTS]
        for extent, share, base, step in ((p.m, share_m, m, step_m), (p.n, share_n, n, step_n)):
            is_cut = share < extent
            has_tail = extent % share > 0
            has_short_tile = (share % base > 0) | (extent % share % base > 0)
            traits += [is_cut, has_tail, has_short_tile, is_cut & (share % FRACTAL > 0)]
            traits += [step > 1, base > 128, *(base != side for side in (64, 128, 256))]
        return np.stack(traits, axis=1)


def without_tails(space: SearchSpace, like: Integers) -> Integers:
    """Tilings whose shares divide C and whose tiles divide the shares, which chance seldom finds.

    They are `like` in all else, and may need cutting down to the space.
    """
    m, n, _ = space.extents
    counts = range(1, space.cores + 1)
    rows = [
        (i * j, m // i, n // j, like[3], _side(m // i, height), _side(n // j, width), *like[6:])
        for i, j in product(counts, counts)
        if m % i == 0 and n % j == 0 and i * j <= space.cores
        for height, width in USUAL_TILES
    ]
    return np.array(rows, np.int64)


def _side(share: int, most: int) -> int:
    """The longest side that divides the share, if any does."""
    return max(
        (side for side in range(FRACTAL, most + 1, FRACTAL) if share % side == 0), default=most
    )
