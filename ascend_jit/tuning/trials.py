"""Choosing which tilings to run through a user's kernel, each in the light of the runs before."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_jit.base.errors import InputError, KernelError
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling
from ascend_jit.timing import TILING_FIELDS, Options, Timeline
from ascend_jit.timing.cases import fields_of
from ascend_jit.timing.model.records import Floats
from ascend_jit.tuning import words
from ascend_jit.tuning.finder import filled
from ascend_jit.tuning.kernel_cases import Outcome, Runner
from ascend_jit.tuning.limits import USUAL_TILES, Limits, without_tails
from ascend_jit.tuning.request import Request
from ascend_jit.tuning.search import Found, merged
from ascend_jit.tuning.space import Integers, parts
from ascend_jit.tuning.strategies import deals

Progress = Callable[[TCubeTiling, Outcome], None]

_LEAST = [int(name != "iterateOrder") for name in TILING_FIELDS]
_MOST_FAILURES = 20
_NO_CHANCE = 1e-6
_DEALT = 0.2  # of the candidates
_CLEAR_GAIN = 1.01  # for which a family that has run gets another run
_OF_BEST_SIZE = 3
_WITHIN_REACH = 1.5  # of the best product's time, where the kernel's own work may make up the rest


class Trials:
    """`runs` holds every tiling that has run, and what came of it."""

    def __init__(self, runner: Runner, problem: Problem, progress: Progress | None) -> None:
        self._runner, self._progress, self._limits = runner, progress, Limits(problem)
        # By the request and the evidence.
        self._found: dict[tuple[Options, str | None, bytes], Found] = {}
        self.runs: dict[tuple[int, ...], tuple[TCubeTiling, Outcome]] = {}
        self.searched = 0

    def run(self, tiling: TCubeTiling) -> Outcome:
        key = fields_of(tiling)
        if key not in self.runs:
            try:
                outcome = self._runner.run(tiling)
            except KeyboardInterrupt as interrupt:
                interrupt.add_note(f"The kernel was running under {words.share_and_base(tiling)}.")
                raise
            self.runs[key] = tiling, outcome
            row = np.maximum(key, _LEAST)  # a user's own may leave fields at 0
            (self._limits.failed if outcome.error else self._limits.passed).append(row)
            if self._progress:
                self._progress(tiling, outcome)
        return self.runs[key][1]

    def first_pass(self, request: Request) -> tuple[TCubeTiling, Timeline]:
        """Any tiling that the kernel can run, and the launch that does most of the product."""
        if all(self.run(tiling).error for tiling in (*request.given.values(), request.default)):
            self._try_usual_tiles(request)
            self._explore(request, bytes, lambda times: 0 if times else np.inf)
        for tiling, outcome in self.runs.values():
            if launch := outcome.main_launch:
                return tiling, launch
        error = next(iter(self.runs.values()))[1].error
        assert error is not None
        raise (InputError if isinstance(error, InputError) else KernelError)(
            error.code,
            f"The kernel failed under all {len(self.runs)} tilings that were tried. Under the "
            f"first: {error.message} {self._runner.advice(error)}".strip(),
        )

    def _try_usual_tiles(self, request: Request) -> None:
        """Until one passes, since many kernels are written for one size of tile."""
        for tile in USUAL_TILES:
            rows, _ = self._candidates(request)
            own = rows[(rows[:, 4:6] == tile).all(axis=1)]
            if len(own) and not self.run(filled(request.finder.problem, own[0])).error:
                return

    def run_leaders(self, request: Request, count: int, size: int | None = None) -> None:
        """Until so many families have passed, and the model knows of no better one.

        With a `size`, only those whose tiles are of it count.
        """
        extents = np.array(request.finder.space.extents)

        def family(row: Integers) -> Hashable:
            return *parts(extents, row[1:4]).tolist(), *row[4:6].tolist()

        def last_place(times: list[float]) -> float:
            return times[count - 1] if len(times) >= count else np.inf

        self._explore(request, family, last_place, size)

    def run_each_size(self, request: Request) -> None:
        """A kernel's own work, which the search cannot see, depends most on the size of its tiles.

        So the best of each size gets a run, and the size that does best gets a few more.
        """
        self._explore(request, _size_of, lambda times: times[0] * _WITHIN_REACH)
        times = {
            key: sum(launch.total_us for launch in outcome.timelines)
            for key, (_, outcome) in self.runs.items()
            if outcome.error is None
        }
        fastest = np.maximum(min(times, key=times.__getitem__), _LEAST)
        self.run_leaders(request, _OF_BEST_SIZE, int(_size_of(fastest)))

    def _explore(
        self,
        request: Request,
        kind_of: Callable[[Integers], Hashable],
        limit_for: Callable[[list[float]], float],
        size: int | None = None,
    ) -> None:
        """Run the best of each kind in turn, while its time is under a limit.

        That follows from the model's times, in order, for the kinds that have passed.
        """
        time = request.finder.handicapped(request.template or "mdl", request.finder.options)
        while len(self._limits.failed) < _MOST_FAILURES:
            leaders: dict[Hashable, float] = {}
            for row in (row for row in self._limits.passed if size in (None, _size_of(row))):
                own = float(time(row[None])[0])
                leaders[kind_of(row)] = min(own, leaders.get(kind_of(row), own))
            limit = limit_for(sorted(leaders.values()))
            rows, times = self._candidates(request)
            is_wanted = (times < limit) & (size is None or _size_of(rows) == size)
            untried = (
                row
                for row, own in zip(rows[is_wanted], times[is_wanted], strict=True)
                if own * _CLEAR_GAIN < leaders.get(kind_of(row), np.inf)
                and tuple(row.tolist()) not in self.runs
            )
            if (best := next(untried, None)) is None:
                return
            self.run(filled(request.finder.problem, best))

    def _candidates(self, request: Request) -> Found:
        """Those that may run. Each time is divided by the hope that it does."""
        key = request.finder.options, request.template, self._limits.suspects().tobytes()
        if key not in self._found:
            self._found = {key: self._search(request)}
        return self._found[key]

    def _search(self, request: Request) -> Found:
        finder, template = replace(request.finder, chances=self._hopes), request.template or "mdl"
        options = finder.options
        may_deal = request.strategies and options.batch == 1 and not options.deal_tiles
        for_tiles = int(request.candidates * _DEALT) * may_deal
        even = without_tails(finder.space, np.array(fields_of(request.default)))
        hints = np.array([*self._limits.passed, *finder.hints, *even])
        found = finder.search_shares(template, request.seeds, request.candidates - for_tiles, hints)
        searched = len(found.rows)
        if may_deal:
            tiles = finder.search_tiles(template, with_dealing(options), for_tiles)
            found, searched = merged(found, finder.worth_dealing(tiles)), searched + len(tiles.rows)
        self.searched = max(self.searched, searched)
        may_run = self._limits.chances(found.rows) > _NO_CHANCE
        return Found(found.rows[may_run], found.times[may_run])

    def _hopes(self, rows: Integers) -> Floats:
        """Once some tiling runs, a gain is worth a risk, but less so as the failures add up."""
        caution = max(len(self._limits.failed) / _MOST_FAILURES, 0.3) ** 2
        chances = self._limits.chances(rows)
        return np.where(chances > _NO_CHANCE, chances ** (caution if self._limits.passed else 1), 0)


def with_dealing(options: Options) -> Options:
    """Those of a kernel that takes a tiling with more shares than cores."""
    return options if deals(options) else replace(options, round_robin=True)


def _size_of(rows: Integers) -> Any:
    """The power of two that holds a tile's elements, for one row or for each of many."""
    return np.ceil(np.log2(rows[..., 4] * rows[..., 5]))
