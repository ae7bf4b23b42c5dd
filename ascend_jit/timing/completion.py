"""Completing a tiling of which only some fields are known, as the tiler would have."""

from contextlib import suppress
from math import prod

from ascend_jit.base.integers import FRACTAL, ceil_div, round_up
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling
from ascend_jit.host.rules import block_bytes
from ascend_jit.host.tiler.base_block import USUAL_BASE_M, USUAL_BASE_N, choose_base_block
from ascend_jit.host.tiler.l1 import L1Plan, choose_l1_plan
from ascend_jit.host.tiler.loads import Loads
from ascend_jit.host.tiler.plan import block_fields
from ascend_jit.host.tiler.request import UNSET, Extents, Refusal, Request, request_for
from ascend_jit.host.tiler.shares import choose_share
from ascend_jit.timing.cases import tiling_from
from ascend_jit.timing.model.records import TILING_FIELDS
from ascend_jit.timing.options import Options

_SHARE = ("singleCoreM", "singleCoreN", "singleCoreK")
_BASE = ("baseM", "baseN", "baseK")
_LOADS = (("stepM", "stepKa", "depthA1"), ("stepN", "stepKb", "depthB1"))
_DOUBLE_BUFFERED = Loads(1, 1, 2)


def complete_tiling(
    problem: Problem, known: dict[str, int], options: Options, cores: int | None = None
) -> TCubeTiling:
    """A tiling with the `known` fields, which need not be legal but must be positive."""
    chip = find_chip(problem.soc)
    every = chip.vector_cores if options.mix else chip.cube_cores
    cores = known.get("usedCoreNum", cores or every)
    request = request_for(
        problem,
        base_m=known.get("baseM", UNSET),
        base_n=known.get("baseN", UNSET),
        preloaded="A" * options.mte2_preload_m or "B" * options.mte2_preload_n,
        cores=min(cores, chip.vector_cores),
        split_k=options.split_k,
    )
    share = _share(request, known, options)
    base = _base(request, share, known)
    try:
        plan = choose_l1_plan(request, share, base)
    except Refusal:
        plan = L1Plan(_DOUBLE_BUFFERED, _DOUBLE_BUFFERED, 0)
    shares = prod(map(ceil_div, (problem.m, problem.n, problem.k), share))
    fields = {
        "usedCoreNum": min(cores, shares),
        **dict(zip(_SHARE, share, strict=True)),
        **block_fields(base, plan),
        **_loads(request, share, base, plan, known),
    } | known
    return tiling_from(problem, [fields[name] for name in TILING_FIELDS])


def _share(request: Request, known: dict[str, int], options: Options) -> Extents:
    cores = request.cores or 1
    m, n, k = choose_share(request, cores)
    k = known.get("singleCoreK", k)
    cores = max(cores // ceil_div(request.k, k), 1)
    if options.round_robin:  # such kernels deal single tiles
        m = known.get("baseM", min(USUAL_BASE_M, request.m))
        n = known.get("baseN", min(USUAL_BASE_N, request.n))
    elif "singleCoreM" in known:
        n = _rest(request.n, cores // ceil_div(request.m, known["singleCoreM"]))
    elif "singleCoreN" in known:
        m = _rest(request.m, cores // ceil_div(request.n, known["singleCoreN"]))
    elif "singleCoreK" in known:
        m, n, _ = choose_share(request._replace(split_k=False), cores)
    return Extents(known.get("singleCoreM", m), known.get("singleCoreN", n), k)


def _rest(extent: int, cores: int) -> int:
    return min(round_up(ceil_div(extent, max(cores, 1)), FRACTAL), extent)


def _base(request: Request, share: Extents, known: dict[str, int]) -> Extents:
    base = Extents(USUAL_BASE_M, USUAL_BASE_N, 4 * request.dtype.c0)
    for attempt in (request._replace(base_m=UNSET, base_n=UNSET), request):
        with suppress(Refusal):
            base = choose_base_block(attempt, share)
    return Extents(*(known.get(name, side) for name, side in zip(_BASE, base, strict=True)))


def _loads(
    request: Request, share: Extents, base: Extents, plan: L1Plan, known: dict[str, int]
) -> dict[str, int]:
    """The tiler's steps and depth for an operand, or else those that go with the known ones."""
    fields, k_blocks = dict[str, int](), ceil_div(share.k, base.k)
    for names, loads, extent, side in zip(_LOADS, plan[:2], share, base, strict=False):
        assert isinstance(loads, Loads)
        step, k_step, depth = (known.get(name) for name in names)
        if any(known.get(name, own) != own for name, own in zip(names, loads, strict=True)):
            step = step or 1
            if k_step is None:
                k_step = loads.k_step if depth is None else max(depth // (2 * step), 1)
            is_all = k_step >= k_blocks and step * side >= extent
            size = block_bytes(side, base.k, request.dtype) * step * k_step
            is_double = not is_all and 2 * size < request.budget.l1_bytes
            loads = Loads(step, k_step, depth or step * k_step * (1 + is_double))
        fields.update(zip(names, loads, strict=True))
    return fields
