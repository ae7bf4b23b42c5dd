"""`Request`: the arguments of `tune`, checked and with their defaults filled in."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ascend_jit.base.dtypes import accumulator_of, as_dtype
from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import as_bounded, as_flag, as_int
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling, check_tiling, make_tiling
from ascend_jit.host.cube_tiling import as_tiling
from ascend_jit.timing import Options
from ascend_jit.timing.calibration import CalibrationLike, as_calibration
from ascend_jit.timing.options import choice
from ascend_jit.tuning.finder import Finder
from ascend_jit.tuning.space import SearchSpace
from ascend_jit.tuning.strategies import searchable
from ascend_jit.tuning.ties import Entrant

TEMPLATES = ("mdl", "norm", "any")
LEAST_CANDIDATES, USUAL_CANDIDATES, MOST_CANDIDATES = 100, 20_000, 2_000_000
MOST_TOP = MOST_COMPARED = 1000


class Request(NamedTuple):
    finder: Finder
    top: int
    template: str | None
    default: TCubeTiling
    given: dict[str, TCubeTiling]
    candidates: int
    strategies: bool
    keeps_k_whole: bool  # since the user said so

    @property
    def seeds(self) -> list[TCubeTiling]:
        """The default, and those of the user's tilings that may win."""
        space = self.finder.space
        return [self.default, *(t for t in self.given.values() if _lies_in(space, t))]

    def time_given(self, name: str, template: str) -> Entrant:
        """As in `run`, a tiling without K steps was written for Norm."""
        tiling = self.given[name]
        try:
            return self.finder.entrant(
                tiling, template if tiling.stepKa or tiling.stepKb else "norm"
            )
        except InputError as error:
            error.locate(name)
            raise


def request_for(
    problem: Problem,
    top: int,
    *,
    cores: int | None,
    split_k: bool | None,
    template: str | None,
    options: Options,
    compare: Any,
    calibration: CalibrationLike,
    candidates: int,
    strategies: bool,
) -> Request:
    template = None if template is None else choice(template, "template", TEMPLATES)
    top = as_bounded(top, "top", 1, MOST_TOP)
    candidates = as_bounded(candidates, "candidates", LEAST_CANDIDATES, MOST_CANDIDATES)
    options = searchable(options)
    cores = _cores(problem, cores, options)
    default = make_tiling(problem, cores if options.batch == 1 else 1)  # whole products to a core
    split_k = True if options.split_k and split_k is None else split_k
    space = SearchSpace(problem, cores, _may_split_k(problem, split_k))
    finder = Finder(space, replace(options, split_k=False), as_calibration(calibration))
    given = _named(compare, problem)
    return Request(
        finder,
        top,
        template,
        default,
        given,
        candidates,
        as_flag(strategies, "strategies"),
        split_k is not None and not split_k,
    )


def _cores(problem: Problem, wanted: int | None, options: Options) -> int:
    chip = find_chip(problem.soc)
    every = chip.vector_cores if options.mix else chip.cube_cores
    cores = every if wanted is None else int(as_int(wanted, "cores"))
    if options.batch > 1 and cores != every:
        raise InputError(
            "bad-core-count",
            f"cores is {cores}, but the model deals a batch to all {every} cores. Drop cores, or "
            "give the option mix for the vector cores.",
        )
    return cores


def _may_split_k(problem: Problem, wanted: bool | None) -> bool:
    """Cores add their parts in C's type, so a narrower C than the accumulator loses precision."""
    if wanted is None:
        is_exact = problem.out_dtype == accumulator_of(as_dtype(problem.dtype)).name
        return is_exact and not problem.bias_dtype
    if as_flag(wanted, "split_k") and problem.out_dtype == "int8":
        raise InputError(
            "bad-argument", "Split-K would round each share of an int8 result. Drop split_k."
        )
    return bool(wanted)


def _named(compare: Any, problem: Problem) -> dict[str, TCubeTiling]:
    if not isinstance(compare, Mapping):
        is_several = isinstance(compare, Iterable) and not isinstance(compare, str | bytes)
        several = list(compare) if is_several else [compare]
        compare = {f"yours {number}": one for number, one in enumerate(several, 1)}
    as_bounded(len(compare), "The number of tilings to compare", 0, MOST_COMPARED)
    named = {str(name): copy.copy(as_tiling(tiling)) for name, tiling in compare.items()}
    for name, tiling in named.items():
        for violation in check_tiling(problem, tiling):
            if violation.rule == "shape":
                raise InputError("bad-shape", f"{name}: {violation.message}")
    return named


def _lies_in(space: SearchSpace, tiling: TCubeTiling) -> bool:
    """Whether a user's tiling answers the same request and runs, so that it may win."""
    if check_tiling(space.problem, tiling) or tiling.usedCoreNum > space.cores:
        return False
    shares = tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK
    bases = tiling.baseM, tiling.baseN, tiling.baseK
    steps = space.request.fractal_steps()
    axes = zip(space.extents, shares, bases, steps, space.share_units, strict=True)
    return (space.split_k or tiling.singleCoreK >= space.problem.k) and all(
        (share >= extent or share % unit == 0) and (base >= share or base % step == 0)
        for extent, share, base, step, unit in axes
    )
