"""`tune`: from a request to a ranking."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ascend_jit.base.errors import InputError
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling
from ascend_jit.host.check import as_problem
from ascend_jit.timing import Options
from ascend_jit.timing.calibration import CalibrationLike
from ascend_jit.timing.estimating import as_options
from ascend_jit.tuning.ranking import Ranking, Yardsticks
from ascend_jit.tuning.request import USUAL_CANDIDATES, Request, request_for
from ascend_jit.tuning.search import best_of_families
from ascend_jit.tuning.strategies import ways_to_deal, ways_to_split, ways_to_switch
from ascend_jit.tuning.ties import Entrant, in_order, shortlist

# The parts of the candidates that go to dealt tiles, and to the template that is only shown.
_DEALT, _SECOND_TEMPLATE = 0.15, 0.15


def tune(
    problem: Problem,
    top: int = 10,
    *,
    cores: int | None = None,
    split_k: bool | None = None,
    template: str | None = None,
    options: Options | str | None = None,
    compare: TCubeTiling | Iterable[TCubeTiling] | Mapping[str, TCubeTiling] = (),
    calibration: CalibrationLike = None,
    candidates: int = USUAL_CANDIDATES,
    strategies: bool = True,
    kernel: str | Callable[..., Any] | None = None,
    reference: str | Callable[..., Any] | None = None,
    arguments: Mapping[str, Any] | None = None,
    **more_options: Any,
) -> Ranking:
    """The `top` legal tilings with the shortest predicted times, the best first.

    `cores` is as in `make_tiling`. By default K may be split if C has the accumulator's type and
    there is no bias. The list is for `template`, by default "mdl", and the best of the other
    template is its `other`; "any" ranks both together. `options`, or their fields as keywords,
    describe the kernel, as in `estimate`. `compare` takes tilings of your own, by name if you like.

    With `strategies`, a candidate may add options, such as dealing out tiles as the vendor's
    operator does. Its tiling is still right for a kernel that does not follow them, only slower.

    With a `kernel`, the leading tilings run through that, and are ranked by its timelines. It is a
    kernel, a function that launches one, or "file:name" as in a case file. `arguments` fill its
    parameters beyond a, b, bias, c, workspace and tiling. `reference` returns the expected C, if
    that is not A x B + bias.

    `top` runs from 1 to 1,000. `candidates`, from 100 to 2,000,000, is how many tilings are timed.
    The search is seeded, so a request always gives the same result.
    """
    problem = as_problem(problem)
    asked: dict[str, Any] = {"cores": cores, "split_k": split_k, "template": template}
    asked |= {"options": as_options(options, more_options), "compare": compare}
    asked |= {"calibration": calibration, "candidates": candidates, "strategies": strategies}
    if kernel is not None:
        from ascend_jit.tuning.kernel_cases import case_for  # these bring in the whole emulator
        from ascend_jit.tuning.kernel_tuner import tune_case

        return tune_case(case_for(problem, kernel, reference, arguments), top, **asked)
    if reference is not None or arguments is not None:
        raise InputError("bad-argument", "reference and arguments are for a kernel; give one.")
    return _ranked(request_for(problem, top, **asked))


def _ranked(request: Request) -> Ranking:
    finder, top, is_any = request.finder, request.top, request.template == "any"
    first, second = ("norm", "mdl") if request.template == "norm" else ("mdl", "norm")
    vendor = finder.vendor.estimate if request.strategies else None
    ways = ways_to_deal(finder.options, first, vendor)
    for_tiles = int(request.candidates * _DEALT) if ways else 0
    for_second = int((request.candidates - for_tiles) * (0.5 if is_any else _SECOND_TEMPLATE))

    entrants, searched = list[Entrant](), 0
    if ways:
        tiles = finder.search_tiles(first, ways[0], for_tiles)
        entrants, searched = finder.best_tiles(tiles, first, ways, top), len(tiles.rows)
    shares = finder.search_shares(first, request.seeds, request.candidates - searched - for_second)
    leaders = shares.rows[best_of_families(finder.space, shares.rows)[: for_second // 10]]
    others = finder.search_shares(second, request.seeds, for_second, leaders)
    searched += len(shares.rows) + len(others.rows)
    entrants = finder.best_shares(shares, first, top) + entrants
    switches = ways_to_switch(finder.options, first, vendor)
    if vendor and not (finder.space.split_k or request.keeps_k_whole):
        switches += ways_to_split(finder.options, first, vendor, finder.space.cores)
    for way in switches:
        entrants += finder.best_shares(shares, first, top, way)
    seconds = finder.best_shares(others, second, top if is_any else 1)

    default = finder.entrant(request.default, first)
    ordered = in_order(entrants + seconds * is_any, finder.vendor, default)
    plain = [one for one in ordered if one.plain_us is None]
    # Unless a strategy wins, the whole list suits the kernel as it is.
    best = shortlist(plain if ordered[0] is plain[0] else ordered, top)
    yardsticks = Yardsticks(best[0], default, finder.vendor)
    other = None if is_any else in_order(seconds, finder.vendor, None)[0]
    ranked = yardsticks.ranked(best)
    places = dict(zip(map(id, best), ranked, strict=True))
    fastest = min(ordered, key=lambda one: one.total_us)
    return Ranking(
        ranked,
        default=yardsticks.candidate("default", default),
        given=[
            yardsticks.candidate(name, request.time_given(name, first)) for name in request.given
        ],
        other=other and yardsticks.candidate(f"best for {second}", other),
        searched=searched,
        vendor=yardsticks.candidate("vendor", finder.vendor),
        plain=places.get(id(plain[0])) or yardsticks.candidate("plain", plain[0]),
        fastest=places.get(id(fastest)) or yardsticks.candidate("fastest", fastest),
    )
