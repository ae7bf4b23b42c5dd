"""Running the leading tilings through a user's kernel, and ranking them by its timelines."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ascend_jit.base.errors import InputError
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling
from ascend_jit.timing import Options, Timeline
from ascend_jit.timing.cases import fields_of
from ascend_jit.trial.case import Case
from ascend_jit.trial.tilings import tiling_for
from ascend_jit.tuning.finder import filled
from ascend_jit.tuning.kernel_cases import Outcome, Runner, problem_of
from ascend_jit.tuning.ranking import Ranking, Yardsticks
from ascend_jit.tuning.request import Request, request_for
from ascend_jit.tuning.strategies import batches_of, has_spare_shares, with_batches
from ascend_jit.tuning.ties import Entrant, in_order, shortlist
from ascend_jit.tuning.trials import Progress, Trials, with_dealing

_FEWEST_RUNS = 5  # that pass, however few are asked for: the timelines may reorder them
_SWITCHES = ("constant_tiling", "hf32", "k_reorder", "vector_epilogue")  # that a timeline shows
_CHECKED = ("mix", "unit_flag", "constant_tiling", "hf32", "k_reorder")


def tune_case(case: Case, top: int, progress: Progress | None = None, **asked: Any) -> Ranking:
    """`asked` are the keywords of `request_for`. The case fills in those that are None."""
    if case.problem and case.batches is None and (batches := batches_of(asked["options"])):
        case = case._replace(op="batch_matmul", batches=batches)
    problem, asked = problem_of(case), _with_fields_of(case, asked)
    request = request_for(problem, top, **asked)
    if request.template == "any":
        raise InputError("bad-argument", "A kernel has its own template. Drop template.")
    finder, asked["compare"] = request.finder, request.given
    if case.tiling:
        own = tiling_for(problem, case.tiling, finder.space.cores, case.split_k)
        asked["compare"] = request.given | {"the case's": own}
        request = request_for(problem, top, **asked)
    trials = Trials(Runner(case, finder.options.cache, finder.calibration), problem, progress)

    # Only a run that passes shows what kind of kernel this is.
    request = request_for(problem, top, **_as_it_ran(case, asked, *trials.first_pass(request)))
    for tiling in (*request.given.values(), request.default):
        trials.run(tiling)
    trials.run_leaders(request, max(request.top, _FEWEST_RUNS))
    trials.run_each_size(request)
    return _ranked(request, trials)


def _with_fields_of(case: Case, asked: dict[str, Any]) -> dict[str, Any]:
    """K stays whole unless asked, since only the kernel's host can set C to zero."""
    own = {"cores": case.cores, "template": case.template}
    own["split_k"] = case.split_k or asked["options"].split_k
    filled_in = asked | {name: value for name, value in own.items() if asked[name] is None}
    if case.batches:
        filled_in["options"] = with_batches(asked["options"], case.batches)
    return filled_in


def _as_it_ran(
    case: Case, asked: Mapping[str, Any], tiling: TCubeTiling, ran: Timeline
) -> dict[str, Any]:
    """The request, with the template, the kind of cores and the switches that the kernel has."""
    options: Options = asked["options"]
    has_own_cube = ran.figures["Block Dim"] == tiling.usedCoreNum > 1 and case.block_dim is None
    seen: dict[str, Any] = {name: True for name in _SWITCHES if getattr(ran.options, name)}
    options = replace(options, mix=options.mix or (ran.options.mix and not has_own_cube), **seen)
    template, cores = asked["template"], asked["cores"]
    if ran.template != "basic_api":
        if template not in (None, ran.template):
            raise InputError(
                "bad-argument",
                f"template is {template}, but the kernel uses {ran.template}. Drop it.",
            )
        if lacking := [
            n for n in _CHECKED if getattr(asked["options"], n) and not getattr(ran.options, n)
        ]:
            raise InputError(
                "bad-argument",
                f"The options have {', '.join(lacking)}, but the kernel does not. Drop that.",
            )
        template = ran.template
        if ran.options.unit_flag != (template == "norm"):
            options = replace(options, unit_flag=ran.options.unit_flag)
    if cores is None and case.block_dim is not None and options.batch == 1:
        cores = case.block_dim * (2 if options.mix else 1)
    return {**asked, "options": options, "template": template, "cores": cores}


def _as_compiled(problem: Problem, tiling: TCubeTiling, outcome: Outcome) -> TCubeTiling:
    """With the blocks that ran, which a constant tiling takes from the kernel's source."""
    ran = outcome.main_launch
    if ran is None or not ran.options.constant_tiling:
        return tiling
    return filled(problem, np.array([*fields_of(tiling)[:4], *fields_of(ran.tiling)[4:]]))


def _ranked(request: Request, trials: Trials) -> Ranking:
    finder, template = request.finder, request.template or "mdl"

    def with_outcome(entrant: Entrant) -> Entrant:
        own = entrant.estimate
        timelines, error, _ = trials.run(own.tiling)
        if has_spare_shares(own) and error is None:  # so the kernel deals them
            entrant = finder.entrant(own.tiling, own.template, with_dealing(finder.options))
        failure = None if error is None else str(error)
        return entrant._replace(plain_us=None, timelines=timelines, failure=failure)

    default = with_outcome(finder.entrant(request.default, template))
    given = {name: with_outcome(request.time_given(name, template)) for name in request.given}
    named = {fields_of(one.estimate.tiling) for one in (default, *given.values())}
    tried = [
        _as_compiled(finder.problem, tiling, outcome) for tiling, outcome in trials.runs.values()
    ]
    found = [tiling for key, tiling in {fields_of(t): t for t in tried}.items() if key not in named]
    others = [with_outcome(finder.entrant(tiling, template)) for tiling in found]
    passed = [one for one in (default, *given.values(), *others) if one.failure is None]
    ordered = in_order(
        [one for one in passed if not one.estimate.violations] or passed,
        finder.vendor,
        None if default.failure else default,
    )
    best = shortlist(ordered, request.top)
    for warning in trials.run(best[0].estimate.tiling).warned:
        warnings.warn(warning, stacklevel=1)

    yardsticks = Yardsticks(best[0], default, finder.vendor)
    ranked, fastest = yardsticks.ranked(best), min(ordered, key=lambda one: one.total_us)
    return Ranking(
        ranked,
        default=yardsticks.candidate("default", default),
        given=[yardsticks.candidate(name, one) for name, one in given.items()],
        other=None,
        searched=trials.searched,
        vendor=yardsticks.candidate("vendor", finder.vendor),
        plain=ranked[0],
        fastest=ranked[0] if fastest is best[0] else yardsticks.candidate("fastest", fastest),
        failed=[yardsticks.candidate("failed", one) for one in others if one.failure],
    )
