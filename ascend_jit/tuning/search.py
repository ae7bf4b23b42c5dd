"""The search: sample the space, breed from the best of each family, and polish the leaders.

It knows the timing model only as a function from tilings to times.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ascend_jit.timing import TILING_FIELDS
from ascend_jit.timing.model.records import Floats
from ascend_jit.tuning.proposals import Proposer
from ascend_jit.tuning.space import Integers, SearchSpace, parts

_SAMPLED = 0.25  # of the budget
_BATCH = 1 / 7  # of the budget is proposed in a generation, and about half of that is new
_FAMILIES = (400, 30)  # that breed in the first generation, and in the last
_LEADERS = 4  # that are polished in each generation
_SMALLEST_BATCH, _LARGEST_BATCH = 500, 2**16
_STALE_GENERATIONS = 3  # in a row that find next to nothing new: the space is used up
_MIXERS = np.random.PCG64(1).random_raw(len(TILING_FIELDS)).view(np.int64) | 1


class Found(NamedTuple):
    """Distinct tilings as rows of `TILING_FIELDS`, the fastest first, and their microseconds."""

    rows: Integers
    times: Floats


class _Archive:
    """Every tiling that has been timed."""

    def __init__(self, time: Callable[[Integers], Floats], budget: int) -> None:
        self._time, self._budget = time, budget
        self._seen: set[int] = set()
        self._batches: list[Found] = []
        self.size = 0

    def add(self, rows: Integers) -> Found:
        """Time those of `rows` that are new, as far as the budget goes."""
        keys = rows @ _MIXERS
        firsts = np.sort(np.unique(keys, return_index=True)[1])
        is_new = [key not in self._seen for key in keys[firsts].tolist()]
        new = firsts[np.array(is_new, bool)][: self._budget - self.size]
        self._seen.update(keys[new].tolist())
        self.size += len(new)
        self._batches.append(Found(rows[new], self._time(rows[new])))
        return self._batches[-1]

    def everything(self) -> Found:
        """Equal times go to a seed, and then to the plainest tiling: the least to go wrong."""
        rows, times = (np.concatenate(field) for field in zip(*self._batches, strict=True))
        cores, _, _, _, m, n, k, depth_a, depth_b, *_, order, l0_copies, _, c_copies = rows.T
        is_found = np.arange(len(rows)) >= len(self._batches[0].rows)
        oddness = 4 * is_found + (2 - l0_copies) + c_copies
        l1_elements = (m * depth_a + n * depth_b) * k
        ranks = np.lexsort((((oddness * 64 + cores << 32) + l1_elements) * 2 + order, times))
        return Found(rows[ranks], times[ranks])


def search(
    space: SearchSpace,
    time: Callable[[Integers], Floats],
    seeds: Integers,
    hints: Integers,
    budget: int,
) -> Found:
    """Time `budget` tilings, or all that can be found.

    `seeds` take part as they are. `hints` are tilings too, but may need cutting down to the space.
    """
    archive, proposer = _Archive(time, max(budget, len(seeds))), Proposer(space)
    elite = merged(archive.add(seeds), archive.add(space.repaired(space.proposals_for(hints))))
    for done in range(0, int(budget * _SAMPLED), _LARGEST_BATCH):
        proposals = proposer.fresh(min(int(budget * _SAMPLED) - done, _LARGEST_BATCH))
        elite = merged(elite, archive.add(space.repaired(proposals)))

    batch, stale = int(np.clip(budget * _BATCH, _SMALLEST_BATCH, _LARGEST_BATCH)), 0
    while archive.size < budget and stale < _STALE_GENERATIONS:
        families = round(np.interp(archive.size / budget, (_SAMPLED, 1), _FAMILIES))
        elite = _breeders(space, elite, families)
        parents = space.proposals_for(elite.rows)
        polished, bred = proposer.neighbours(parents[:_LEADERS]), proposer.varied(parents, batch)
        children = archive.add(space.repaired(np.vstack([polished, bred])))
        stale = stale + 1 if len(children.rows) < batch / 10 else 0
        elite = merged(elite, children)
    return archive.everything()


def best_of_families(space: SearchSpace, rows: Integers) -> Integers:
    """The indices of the first tiling with each grid of cores and each tile of C."""
    return _firsts(np.hstack([_grids(space, rows), rows[:, 4:6]]))


def _breeders(space: SearchSpace, found: Found, families: int) -> Found:
    """The best of each family, each grid and each use of L1, so that no one kind takes over."""
    rows, grids = found.rows, _grids(space, found.rows)
    spans_k = rows[:, 11:13] * rows[:, 6:7] >= rows[:, 3:4]
    uses = np.hstack([spans_k, rows[:, 9:11] > 1, rows[:, 13:]])
    kinds = best_of_families(space, rows), _firsts(np.hstack([grids, spans_k])), _firsts(uses)
    chosen = np.unique(np.concatenate([kind[: families // 3] for kind in kinds]))
    return Found(rows[chosen], found.times[chosen])


def _grids(space: SearchSpace, rows: Integers) -> Integers:
    return parts(np.array(space.extents), rows[:, 1:4])


def _firsts(columns: Integers) -> Integers:
    return np.sort(np.unique(columns @ _MIXERS[: columns.shape[1]], return_index=True)[1])


def merged(*batches: Found) -> Found:
    rows, times = (np.concatenate(field) for field in zip(*batches, strict=True))
    order = np.argsort(times, kind="stable")
    return Found(rows[order], times[order])
