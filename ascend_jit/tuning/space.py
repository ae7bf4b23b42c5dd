"""The legal tilings of one problem, many at a time.

A *proposal* is a row of integers that says what a tiling should be like, and may ask for too much.
`SearchSpace.repaired` cuts proposals down until they keep every rule, so a search needs no rules.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ascend_jit.base.dtypes import as_dtype, is_quantised
from ascend_jit.base.integers import FRACTAL, INT32_MAX, round_up
from ascend_jit.chips import Chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host.rules import ACCUMULATOR_BYTES
from ascend_jit.host.tiler.request import Extents, Request, request_for

Integers = NDArray[np.int64]

# The columns of a proposal. Loads are in elements, so that they survive a change of base block.
SHARE_M, SHARE_N, SHARE_K, BASE_M, BASE_N, BASE_K, LOAD_M, LOAD_N, LOAD_KA, LOAD_KB = range(10)
COPIES_A, COPIES_B = 10, 11  # in L1
COPIES_L0 = 12  # in both L0A and L0B: one double buffer alone overlaps nothing
COPIES_C, ORDER, COLUMNS = 13, 14, 15
WHOLE = 2**32  # as much as there is


def parts(extent: Integers | int, size: Integers | int) -> Integers:
    return -np.floor_divide(-extent, size, dtype=np.int64)


def rounded_up(extent: Integers | int, unit: Integers | int) -> Integers:
    return parts(extent, unit) * unit


@dataclass(frozen=True)
class SearchSpace:
    """The tilings that pass `check_tiling` and keep the vendor's documented rules besides.

    If it `deals_tiles`, each share is one tile, and there may be more of them than cores.
    """

    problem: Problem
    cores: int
    split_k: bool
    deals_tiles: bool = False

    @cached_property
    def request(self) -> Request:
        # A problem does not say whether its scales are per column, so leave room for them.
        dtypes = as_dtype(self.problem.dtype), as_dtype(self.problem.out_dtype)
        return request_for(self.problem, has_column_scales=is_quantised(*dtypes))

    @property
    def chip(self) -> Chip:
        return self.request.budget

    @property
    def extents(self) -> Extents:
        return Extents(self.problem.m, self.problem.n, self.problem.k)

    @cached_property
    def share_units(self) -> Extents:
        """A share starts between fractals of an NZ operand, and between bytes of an int4 one."""
        steps, dtype = self.request.fractal_steps(), self.request.dtype
        per_byte = 1 if self.problem.trans_b else max(8 // dtype.bits, 1)
        return Extents(steps.m, max(steps.n, per_byte), max(steps.k, dtype.c0))

    @cached_property
    def base_units(self) -> Extents:
        steps, p = self.request.fractal_steps(), self.problem
        least_k = 1 if p.trans_b and not p.trans_a else FRACTAL  # only float32's C0 is smaller
        k = max(steps.k, self.request.dtype.c0, least_k)
        return Extents(max(steps.m, FRACTAL), max(steps.n, FRACTAL), k)

    @cached_property
    def widest(self) -> int:
        """The largest baseN: a bias must fit its table."""
        if self.request.bias:
            return self.chip.bias_table_bytes // ACCUMULATOR_BYTES
        return self.longest_side

    @cached_property
    def longest_side(self) -> int:
        m, n, k = self.base_units
        return min(self.tile_elements // max(m, n), self.l0_elements // k)

    @property
    def tile_elements(self) -> int:
        return self.chip.l0c_bytes // ACCUMULATOR_BYTES

    @property
    def l0_elements(self) -> int:
        return min(self.chip.l0a_bytes, self.chip.l0b_bytes) * 8 // self.request.dtype.bits

    def repaired(self, proposals: Integers) -> Integers:
        """The nearest legal tiling to each proposal that has one, as rows of `TILING_FIELDS`."""
        proposal = np.array(proposals.T, order="C")
        if self.deals_tiles:
            proposal[SHARE_M:SHARE_K] = WHOLE
        shares = [self._share(axis, proposal[SHARE_M + axis]) for axis in range(3)]
        m, n, k, l0_copies = self._base_block(proposal, shares)
        if self.deals_tiles:
            shares[:2] = m, n
        grid = [
            np.minimum(parts(extent, share), self.cores + 1)
            for extent, share in zip(self.extents, shares, strict=True)
        ]
        cores = grid[0] * grid[1] * grid[2]
        if self.deals_tiles:
            cores = np.where(grid[2] <= self.cores, np.minimum(cores, self.cores), cores)
        c_copies = np.where(2 * m * n <= self.tile_elements, proposal[COPIES_C], 1)
        loads, fits = self._loads(proposal, shares, m, n, k)
        fields = (cores, *shares, m, n, k, *loads, proposal[ORDER], l0_copies, l0_copies, c_copies)
        rows: Integers = np.stack(fields, axis=1)[fits & (cores <= self.cores)]
        return rows

    def proposals_for(self, rows: Integers) -> Integers:
        """Proposals that repair to these tilings. A load that spans a share goes on doing so."""
        _, share_m, share_n, share_k, m, n, k, depth_a, depth_b, *rest = rows.T
        step_m, step_n, step_ka, step_kb, order, l0a_copies, _, c_copies = rest
        loads = [
            np.where((step * base >= share) & (step >= least), WHOLE, step * base * (step >= least))
            for step, base, share, least in (
                *((step_m, m, share_m, 2), (step_n, n, share_n, 2)),
                *((step_ka, k, share_k, 1), (step_kb, k, share_k, 1)),
            )
        ]
        copies = [
            np.clip(depth // np.maximum(load, 1), 1, 2)
            for depth, load in ((depth_a, step_m * step_ka), (depth_b, step_n * step_kb))
        ]
        flags = [np.clip(flag, 1, 2) for flag in (l0a_copies, c_copies)]
        return np.stack((share_m, share_n, share_k, m, n, k, *loads, *copies, *flags, order), 1)

    def share_choices(self, row: Integers) -> Integers:
        """A dealt tiling with each way to give every core one share, of at least a tile."""
        m, n, _ = self.extents
        cores = self.cores // parts(self.problem.k, row[3])
        grids = [(i, j) for i in range(1, cores + 1) for j in range(1, cores // i + 1)]
        even = parts(np.array((m, n)), np.array(grids))
        units = product((FRACTAL, row[4]), (FRACTAL, row[5]))
        wanted = np.vstack([rounded_up(even, np.array(unit)) for unit in units])
        rows = np.tile(row, (len(wanted), 1))
        for axis in range(2):
            rows[:, 1 + axis] = self._share(axis, np.maximum(wanted[:, axis], row[4 + axis]))
        rows[:, 0] = parts(np.array(self.extents), rows[:, 1:4]).prod(axis=1)
        return rows[np.unique(rows[:, 1] * WHOLE + rows[:, 2], return_index=True)[1]]

    def _share(self, axis: int, wanted: Integers) -> Integers:
        extent = self.extents[axis]
        if axis == 2 and not self.split_k:
            return np.full_like(wanted, extent)
        share = rounded_up(np.maximum(wanted, 1), self.share_units[axis])
        is_nz = (self.problem.a_format, self.problem.b_format, "ND")[axis] == "NZ"
        whole = min(round_up(extent, FRACTAL), INT32_MAX) if is_nz else extent
        return np.where(share < extent, share, whole)

    def _padded(self, m: Integers, n: Integers) -> tuple[Integers, Integers]:
        """A block takes whole fractals, and those are C0 long in the direction of stored rows."""
        c0, p = self.request.dtype.c0, self.problem
        return rounded_up(m, c0) if p.trans_a else m, n if p.trans_b else rounded_up(n, c0)

    def _base_block(self, proposal: Integers, shares: list[Integers]) -> tuple[Integers, ...]:
        def side(axis: int, most: Integers | int, least: int) -> Integers:
            unit, whole = self.base_units[axis], rounded_up(shares[axis], least)
            wanted = np.minimum(proposal[BASE_M + axis], most)
            return np.where(wanted >= whole, whole, np.maximum(wanted // unit, 1) * unit)

        m = side(0, self.longest_side, FRACTAL)
        n = side(1, np.minimum(self.tile_elements // m, self.widest), FRACTAL)
        depth = self.l0_elements // np.maximum(*self._padded(m, n))
        copies = np.where(depth >= 2 * self.base_units.k, proposal[COPIES_L0], 1)
        return m, n, side(2, depth // copies, self.base_units.k), copies

    def _loads(
        self, proposal: Integers, shares: list[Integers], m: Integers, n: Integers, k: Integers
    ) -> tuple[tuple[Integers, ...], NDArray[np.bool_]]:
        """The depths and steps, and whether they are legal. Arrays have a row for A and for B."""
        block = np.stack(self._padded(m, n)) * k * self.request.dtype.bits // 8
        room = self.chip.l1_bytes - n * self.request.l1_bytes_per_column
        copies, blocks_k = proposal[COPIES_A : COPIES_B + 1], parts(shares[2], k)
        slot = block * copies
        most_steps = np.minimum(blocks_k, room // slot)
        k_steps = np.clip(proposal[LOAD_KA : LOAD_KB + 1] // k, 1, most_steps)

        # If both do not fit, one that spans K is kept, and otherwise they shrink alike.
        taken = k_steps * slot
        is_kept = k_steps == blocks_k
        is_kept[0] &= ~is_kept[1] | (proposal[ORDER] == 1)
        is_kept[1] &= ~is_kept[0]
        fair = taken * room // np.maximum(taken.sum(axis=0), room)
        allowed = np.where(is_kept[::-1], room - taken[::-1], np.where(is_kept, taken, fair))
        k_steps = np.clip(allowed // slot, 1, k_steps)

        # One step must divide the other (R15). One that spans K may overshoot it to do so.
        short = k_steps.min(axis=0)
        k_steps = np.where(k_steps == blocks_k, parts(k_steps, short), k_steps // short) * short

        # Only a load that spans K can take several blocks along M or N (R14).
        taken, steps = k_steps * slot, np.ones_like(slot)
        for own, base in enumerate((m, n)):
            spare = room - taken[1 - own] * steps[1 - own]
            most = np.minimum(parts(shares[own], base), spare // taken[own])
            wanted = np.maximum(np.minimum(parts(proposal[LOAD_M + own], base), most), 1)
            steps[own] = np.where(k_steps[own] >= blocks_k, wanted, 1)

        # The vendor's guide also wants one operand's number of loads to divide the other's.
        chunks = parts(blocks_k, k_steps)
        is_legal = chunks.max(axis=0) % chunks.min(axis=0) == 0
        is_legal &= (taken * steps).sum(axis=0) <= room
        return (*(steps * k_steps * copies), *steps, *k_steps), is_legal
