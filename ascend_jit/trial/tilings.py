"""The tiling that a case runs under: the tiler's, a given one, or a few fields completed."""

import itertools
from collections.abc import Mapping

from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import ceil_div
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling, check_tiling, make_tiling
from ascend_jit.host.explain import buffer_use

_SHARES = ("singleCoreM", "singleCoreN", "singleCoreK")
_BASES = ("baseM", "baseN", "baseK")
_STEPS = ("stepM", "stepN", "stepKa", "stepKb")


def tiling_for(
    problem: Problem,
    given: TCubeTiling | Mapping[str, int] | None,
    cores: int,
    split_k: bool = False,
) -> TCubeTiling:
    """`given` is taken as it is if it has M. Otherwise its fields are kept, legal or not."""
    if not (given is None or isinstance(given, Mapping)):
        return given
    if not given:
        return make_tiling(problem, cores, split_k=split_k)
    if "M" in given:
        return TCubeTiling(**given)
    cores = given.get("usedCoreNum", cores)
    try:
        pins = {"base_m": given.get("baseM"), "base_n": given.get("baseN")}
        start = make_tiling(problem, cores, split_k=split_k, **pins).to_dict()  # type: ignore[arg-type]
    except InputError:  # the check of the finished tiling names the rule
        start = make_tiling(problem, split_k=split_k).to_dict()
    fields = start | dict(given)
    if min(fields[name] for name in _SHARES) > 0 and "usedCoreNum" not in given:
        m, n, k = map(ceil_div, (problem.m, problem.n, problem.k), map(fields.get, _SHARES))  # type: ignore[arg-type]
        fields["usedCoreNum"] = m * n * k
    if all(fields[name] == start[name] for name in (*_SHARES, *_BASES, *_STEPS)):
        return TCubeTiling(**fields)
    # The tiler's steps and buffers were for other blocks: double whichever buffers now fit.
    steps = dict.fromkeys(_STEPS, 1) | dict(given)
    for l1, l0 in itertools.product((2, 1), repeat=2):
        buffers = {"dbL0A": l0, "dbL0B": l0, "dbL0C": 1}
        buffers["depthA1"] = l1 * steps["stepM"] * steps["stepKa"]
        buffers["depthB1"] = l1 * steps["stepN"] * steps["stepKb"]
        tiling = TCubeTiling(**fields | buffers | steps)
        if check_tiling(problem, tiling):
            continue
        # Like the tilers, add a second buffer only within the L1 that the platform reports.
        if l1 == 1 or buffer_use(problem, tiling)["L1"].used <= find_chip(problem.soc).l1_bytes:
            break
    return tiling
