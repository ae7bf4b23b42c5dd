"""`tune`: from a request to a ranking."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ascend_jit.base.dtypes import accumulator_of, as_dtype
from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import as_bounded, as_flag, as_int
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling, check_tiling, make_tiling
from ascend_jit.host.check import as_problem
from ascend_jit.host.cube_tiling import as_tiling
from ascend_jit.host.rules import ACCUMULATOR_BYTES, l1_bytes
from ascend_jit.timing import Estimate, Options, estimate, score, tiling_from
from ascend_jit.timing.calibration import CalibrationLike, as_calibration
from ascend_jit.timing.cases import fields_of
from ascend_jit.timing.estimating import as_options
from ascend_jit.timing.options import PLAIN, choice
from ascend_jit.tuning.ranking import Ranking, compared
from ascend_jit.tuning.search import Found, best_of_families, search
from ascend_jit.tuning.space import Integers, SearchSpace

TEMPLATES = ("mdl", "norm", "any")
LEAST_CANDIDATES, USUAL_CANDIDATES, MOST_CANDIDATES = 100, 20_000, 2_000_000
MOST_TOP = MOST_COMPARED = 1000
_SECOND_TEMPLATE = 0.15  # of the candidates go to the template that is only shown for comparison
# These need tilings with rules of their own, or more shares than cores, which R4 forbids.
UNSEARCHED_OPTIONS = (
    *("round_robin", "swizzle", "l2_tiles_diagonal", "mte2_preload_m", "mte2_preload_n"),
    *("a_resident", "ibshare_a", "ibshare_b", "nbuffer33", "batch", "broadcast", "overlap"),
)


def tune(
    problem: Problem,
    top: int = 10,
    *,
    cores: int | None = None,
    split_k: bool | None = None,
    template: str = "mdl",
    options: Options | str | None = None,
    compare: TCubeTiling | Iterable[TCubeTiling] | Mapping[str, TCubeTiling] = (),
    calibration: CalibrationLike = None,
    candidates: int = USUAL_CANDIDATES,
    **more_options: Any,
) -> Ranking:
    """The `top` legal tilings with the shortest predicted times, the best first.

    `cores` is as in `make_tiling`. By default K may be split if C has the accumulator's type and
    there is no bias. The list is for `template`, and the best of the other template is its `other`;
    "any" ranks both together. `options`, or their fields as keywords, describe the kernel, as in
    `estimate`. `compare` takes tilings of your own, by name if you like.

    `top` runs from 1 to 1,000. `candidates`, from 100 to 2,000,000, is how many tilings are timed.
    The search is seeded, so a request always gives the same result.
    """
    problem, template = as_problem(problem), choice(template, "template", TEMPLATES)
    top = as_bounded(top, "top", 1, MOST_TOP)
    candidates = as_bounded(candidates, "candidates", LEAST_CANDIDATES, MOST_CANDIDATES)
    options = searchable(as_options(options, more_options))
    chip = find_chip(problem.soc)
    if cores is None:
        cores = chip.vector_cores if options.mix else chip.cube_cores
    default, given = make_tiling(problem, cores), _named(compare, problem)
    split_k = True if options.split_k and split_k is None else split_k
    space = SearchSpace(problem, as_int(cores, "cores"), _may_split_k(problem, split_k))
    options, fitted = replace(options, split_k=False), as_calibration(calibration)
    times = partial(score, problem, options=options, calibration=fitted)
    predict = partial(estimate, problem, options=options, calibration=fitted)

    def predict_given(name: str, tiling: TCubeTiling) -> Estimate:
        """As in `run`, a tiling without K steps was written for Norm."""
        try:
            return predict(tiling, first if tiling.stepKa or tiling.stepKb else "norm")
        except InputError as error:
            error.locate(name)
            raise

    first, second = ("norm", "mdl") if template == "norm" else ("mdl", "norm")
    spare = int(candidates * (0.5 if template == "any" else _SECOND_TEMPLATE))
    seeds = _rows([default, *(t for t in given.values() if _lies_in(space, t))])
    hints = _hints(space)
    found = {first: search(space, partial(times, template=first), seeds, hints, candidates - spare)}
    leaders = found[first].rows[best_of_families(space, found[first].rows)[: spare // 10]]
    found[second] = search(space, partial(times, template=second), seeds, leaders, spare)

    baseline = predict(default, first)
    ranked = found if template == "any" else {first: found[first]}
    best = [predict(_filled(problem, row), name) for name, row in _best(space, ranked, top)]
    entry = partial(compared, baseline=baseline, best=best[0])
    other = None
    if template != "any":
        ((_, row),) = _best(space, {second: found[second]}, 1)
        other = entry(f"best for {second}", predict(_filled(problem, row), second))
    return Ranking(
        [entry(str(rank), one) for rank, one in enumerate(best, 1)],
        default=entry("default", baseline),
        given=[entry(name, predict_given(name, t)) for name, t in given.items()],
        other=other,
        searched=sum(len(one.rows) for one in found.values()),
    )


def searchable(options: Options) -> Options:
    if refused := [n for n in UNSEARCHED_OPTIONS if getattr(options, n) != getattr(PLAIN, n)]:
        raise InputError(
            "bad-argument",
            f"The tuner gives each core one share of one product, under the plain rules of Norm "
            f"and MDL, so it cannot search with {', '.join(refused)}. Drop that, and try it on "
            "the winner with estimate.",
        )
    return options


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


def _hints(space: SearchSpace) -> Integers:
    """What the tiler makes of nearby requests. It follows the vendor's, so this covers that too."""
    counts = {space.cores * eighths // 8 for eighths in range(1, 9)} - {0}
    requests = [(count, False) for count in sorted(counts | {1})]
    requests += [(space.cores, True)] * space.split_k
    return _rows([make_tiling(space.problem, count, split_k=split) for count, split in requests])


def _rows(tilings: list[TCubeTiling]) -> Integers:
    return np.array([fields_of(tiling) for tiling in tilings], np.int64)


def _best(space: SearchSpace, found: dict[str, Found], top: int) -> list[tuple[str, Integers]]:
    """Templates and rows. A family's lesser members come in only if there are too few families."""
    chosen = []
    for name, (rows, times) in found.items():
        heads = best_of_families(space, rows)[:top]
        others = np.setdiff1d(np.arange(min(len(rows), top)), heads)
        chosen += [(False, times[index], name, rows[index]) for index in heads]
        chosen += [(True, times[index], name, rows[index]) for index in others]
    chosen = sorted(chosen, key=lambda one: one[:2])[:top]
    return [(name, row) for _, _, name, row in sorted(chosen, key=lambda one: one[1])]


def _filled(problem: Problem, row: Integers) -> TCubeTiling:
    """A row's tiling, with the reserved fields as the tilers set them."""
    tiling = tiling_from(problem, row)
    bias = as_dtype(problem.bias_dtype) if problem.bias_dtype else None
    tiling.shareL1Size = l1_bytes(tiling, as_dtype(problem.dtype), bias)
    tiling.shareL0CSize = tiling.baseM * tiling.baseN * ACCUMULATOR_BYTES
    tiling.batchM = tiling.batchN = tiling.singleBatchM = tiling.singleBatchN = 1
    return tiling
