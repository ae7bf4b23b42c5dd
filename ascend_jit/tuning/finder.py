"""From the search's rows to timed tilings, for one request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling, make_tiling
from ascend_jit.host.rules import ACCUMULATOR_BYTES, l1_bytes
from ascend_jit.timing import Calibration, Options, estimate, score, tiling_from
from ascend_jit.timing.cases import fields_of
from ascend_jit.timing.error_classes import class_of
from ascend_jit.timing.model.records import Floats
from ascend_jit.tuning.search import Found, best_of_families, search
from ascend_jit.tuning.space import Integers, SearchSpace, parts
from ascend_jit.tuning.strategies import kind_of_order, workload
from ascend_jit.tuning.ties import Entrant

_WORTH_GOOD_SHARES = 1.025  # a count of cores such as 23 leaves a plain kernel none
_REORDERED = 200  # of the best dealt tilings are timed in every order


@dataclass(frozen=True)
class Finder:
    space: SearchSpace
    options: Options  # of the user's kernel
    calibration: Calibration
    chances: Callable[[Integers], Floats] | None = None  # that the kernel can run each tiling

    @property
    def problem(self) -> Problem:
        return self.space.problem

    @cached_property
    def vendor(self) -> Entrant:
        options = workload(self.options)
        return Entrant(estimate(self.problem, options=options, calibration=self.calibration))

    def entrant(self, tiling: TCubeTiling, template: str, way: Options | None = None) -> Entrant:
        """`way` is the options of a kernel that does more than the user's."""
        p, fit, options = self.problem, self.calibration, way or self.options
        own = estimate(p, tiling, template, options, calibration=fit)
        plain_us = None
        if options != self.options:
            plain_us = float(score(p, [tiling], template, self.options, calibration=fit)[0])
        return Entrant(own, tuple(fit.coverage.unsupported(p, tiling, options)), plain_us)

    def handicapped(self, template: str, options: Options) -> Callable[[Integers], Floats]:
        """Times for the search, in which an unsupported tiling must gain more than the error."""
        which = class_of(self.problem, options, False, self.vendor.total_us)
        error = self.calibration.error_of(which, is_outside=True)

        def time(rows: Integers) -> Floats:
            are_doubtful = self.calibration.coverage.are_doubtful(self.problem, rows)
            times = self._times(rows, template, options) * np.where(are_doubtful, 1 + error, 1)
            return times / np.maximum(self.chances(rows), 1e-9) if self.chances else times

        return time

    def search_shares(
        self,
        template: str,
        seeds: Sequence[TCubeTiling],
        budget: int,
        hints: Integers | None = None,
    ) -> Found:
        """Tilings that give each core one share."""
        time = self.handicapped(template, self.options)
        hints = self.hints if hints is None else hints
        return search(self.space, time, rows_of(seeds), hints, budget)

    def search_tiles(self, template: str, way: Options, budget: int) -> Found:
        """Tilings whose shares are single tiles."""
        space = replace(self.space, deals_tiles=True)
        return search(space, self.handicapped(template, way), self.hints[:0], self.hints, budget)

    def worth_dealing(self, found: Found) -> Found:
        """Those that have more tiles than there are cores."""
        tiles = parts(np.array(self.space.extents), found.rows[:, 1:4]).prod(axis=1, dtype=float)
        has_more = tiles * self.options.batch > self.space.cores
        return Found(found.rows[has_more], found.times[has_more])

    def best_shares(
        self, found: Found, template: str, top: int, way: Options | None = None
    ) -> list[Entrant]:
        """Enough to fill `top` places, however the ties between them go."""
        rows = found.rows
        if way is not None:
            rows = rows[np.argsort(self.handicapped(template, way)(rows), kind="stable")]
        chosen = np.union1d(self._leaders(rows, top), np.arange(min(len(rows), 2 * top)))
        return [self.entrant(filled(self.problem, row), template, way) for row in rows[chosen]]

    def best_tiles(
        self, found: Found, template: str, ways: list[Options], top: int
    ) -> list[Entrant]:
        """The leaders under each kind of order."""
        rows = self.worth_dealing(found).rows
        rows = rows[np.union1d(self._leaders(rows, top), np.arange(min(len(rows), _REORDERED)))]
        entrants = []
        for kind in dict.fromkeys(map(kind_of_order, ways)):
            alike = [way for way in ways if kind_of_order(way) == kind]
            times = np.array([self._times(rows, template, way) for way in alike])
            order = np.argsort(times.min(axis=0), kind="stable")
            for index in order[self._leaders(rows[order], top)]:
                way, row = alike[times[:, index].argmin()], rows[index]
                if way.deal_tiles:
                    row = self._with_own_shares(row, template, way)
                entrants.append(self.entrant(filled(self.problem, row), template, way))
        return entrants

    @cached_property
    def hints(self) -> Integers:
        """The operator's tiling, and what the tiler makes of nearby requests."""
        space = self.space
        counts = {space.cores * eighths // 8 for eighths in range(1, 9)} - {0}
        requests = [(count, False) for count in sorted(counts | {1})]
        requests += [(space.cores, True)] * space.split_k
        tilings = [make_tiling(space.problem, count, split_k=split) for count, split in requests]
        return rows_of([self.vendor.estimate.tiling, *tilings])

    def _times(self, rows: Integers, template: str, options: Options) -> Floats:
        return score(self.problem, rows, template, options, calibration=self.calibration)

    def _leaders(self, rows: Integers, top: int) -> Integers:
        """The indices of the first `top` families among the supported, and among the others."""
        are_doubtful = self.calibration.coverage.are_doubtful(self.problem, rows)
        groups = np.flatnonzero(~are_doubtful), np.flatnonzero(are_doubtful)
        heads = [own[best_of_families(self.space, rows[own])[:top]] for own in groups]
        return np.sort(np.concatenate(heads))

    def _with_own_shares(self, row: Integers, template: str, way: Options) -> Integers:
        """With the shares that best serve a kernel which does not deal, and would go by them."""
        choices = self.space.share_choices(row)
        counts, firsts = np.unique(choices[:, 0], return_index=True)
        dealt = self._times(choices[firsts], template, way)  # only the count of cores matters here
        choices = choices[np.isin(choices[:, 0], counts[dealt <= dealt.min() * _WORTH_GOOD_SHARES])]
        plain = self._times(choices, template, replace(self.options, deal_tiles=False))
        best: Integers = choices[plain.argmin()]
        return best


def rows_of(tilings: Sequence[TCubeTiling]) -> Integers:
    return np.array([fields_of(tiling) for tiling in tilings], np.int64)


def filled(problem: Problem, row: Integers) -> TCubeTiling:
    """A row's tiling, with the reserved fields as the tilers set them."""
    tiling = tiling_from(problem, row)
    bias = as_dtype(problem.bias_dtype) if problem.bias_dtype else None
    tiling.shareL1Size = l1_bytes(tiling, as_dtype(problem.dtype), bias)
    tiling.shareL0CSize = tiling.baseM * tiling.baseN * ACCUMULATOR_BYTES
    tiling.batchM = tiling.batchN = tiling.singleBatchM = tiling.singleBatchN = 1
    return tiling
