"""The MC2 operators: a product in turns, with each turn's rows travelling meanwhile."""

from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError
from ascend_jit.base.integers import ceil_div
from ascend_jit.chips import MIB, find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.schedule.ranks import cut_rows
from ascend_jit.timing.options import Options, Overlap
from ascend_jit.timing.reading import rooflines
from ascend_jit.timing.result import CoreTime, Estimate, Pipes, Traffic, Turn

_FITTED_RANKS = 8
_LATENCY_US = 18.0
# Published times on 8 ranks have been up to a third longer than predicted.
COMMUNICATION_ERROR = 0.25


def all_reduce_us(size: float, ranks: int) -> float:
    """The vendor's fit for 8 chips in a full mesh, where a link carries 1 / ranks of the bytes."""
    mib = size / MIB * _FITTED_RANKS / ranks
    if mib > 8:
        return 13.58491263 * mib + 61.508333
    return max(-0.9698202 * mib**2 + 27.0622573 * mib + 14.769, _LATENCY_US)


def overlapped(
    problem: Problem, options: Options, overlap: Overlap, time_rows: Callable[[int], Estimate]
) -> Estimate:
    """`time_rows` predicts the product of so many rows of M, launched on its own."""
    p, ranks, gathers = problem, overlap.ranks, overlap.operator == "all_gather_matmul"
    lengths = _cut(problem, overlap)
    if gathers:  # a rank multiplies its own rows first, while the first turn's are on their way
        computed = [p.m // ranks, *(rows - rows // ranks for rows in lengths)]
        row_bytes = as_dtype(p.dtype).bytes_in(p.k)
    else:
        computed, row_bytes = lengths, as_dtype(p.out_dtype).bytes_in(p.n)
    part = 1.0 if overlap.operator == "matmul_all_reduce" else 0.5  # which is both of the others
    sending = [part * all_reduce_us(rows * row_bytes, ranks) for rows in lengths]
    alone = {rows: time_rows(rows) for rows in dict.fromkeys(computed)}
    products = [alone[rows] for rows in computed]

    # The launch and its set-up are paid once.
    first = products[0]
    setup = first.cores[0].setup_us
    computing = [max(core.total_us - core.setup_us for core in e.cores) for e in products]
    launch = first.total_us - computing[0] - setup
    cube_free, link_free, turns = setup, setup, []
    for rows, compute, send in zip(computed, computing, [0.0] * gathers + sending, strict=True):
        if gathers:
            send_start = link_free
            start = max(cube_free, send_start + send)
        else:
            start = cube_free
            send_start = max(link_free, start + compute)
        cube_free, link_free = start + compute, send_start + send
        turns.append(Turn(rows, start, compute, send_start, send))

    end, longest = max(cube_free, link_free), max(products, key=lambda e: e.total_us)
    cores = tuple(
        _in_turn(index, [core for core in same if core], end)
        for index, same in enumerate(zip_longest(*(e.cores for e in products)))
    )
    unmeasured = _unmeasured(problem, overlap)
    cube_bound_us, hbm_bound_us = rooflines(problem, options)
    return replace(
        longest,
        total_us=end + launch,
        aicore_us=end,
        bottleneck="communication" if sum(sending) > sum(computing) else longest.bottleneck,
        pipes=Pipes(*(sum(t) / len(cores) for t in zip(*(c.pipes for c in cores), strict=True))),
        traffic=Traffic(*map(sum, zip(*(e.traffic for e in products), strict=True))),
        cores=cores,
        cube_bound_us=cube_bound_us,
        hbm_bound_us=hbm_bound_us,
        error=max(longest.error, COMMUNICATION_ERROR),
        outside_calibration=bool(unmeasured) or longest.outside_calibration,
        notes=(*longest.notes, *unmeasured),
        problem=problem,
        options=replace(longest.options, overlap=overlap),
        turns=tuple(turns),
    )


def _cut(problem: Problem, overlap: Overlap) -> list[int]:
    """The rows of M in each turn. Except in an AllReduce, a turn takes as many from each rank."""
    m, cut = problem.m, overlap.cut
    blocks = 1 if overlap.operator == "matmul_all_reduce" else overlap.ranks
    if isinstance(cut, tuple | list):
        if sum(cut) != m or any(rows % blocks for rows in cut):
            each = f", in multiples of the {blocks} ranks" if blocks > 1 else ""
            raise InputError(
                "bad-argument",
                f"The turns of cut take {sum(cut)} rows; they must add up to M, {m}{each}.",
            )
        return list(cut)
    if m % blocks:
        raise InputError(
            "bad-shape",
            f"M is {m}, which {blocks} ranks cannot share evenly. M counts the rows of all ranks.",
        )
    if not isinstance(cut, int):
        return [rows * blocks for rows in cut_rows(m // blocks, problem.n, problem.k).lengths]
    rows = ceil_div(m // blocks, cut) * blocks
    return [min(rows, m - top) for top in range(0, m, rows)]


def _in_turn(index: int, parts: list[CoreTime], end: float) -> CoreTime:
    """One core over all the turns."""
    pipes = Pipes(*map(sum, zip(*(part.pipes for part in parts), strict=True)))
    return parts[0]._replace(
        index=index,
        total_us=end,
        pipes=pipes._replace(scalar=pipes.scalar - sum(part.setup_us for part in parts[1:])),
        tiles=sum(part.tiles for part in parts),
        shares=tuple(shares for part in parts for shares in part.shares),
        vector_us=sum(part.vector_us for part in parts),
        fixpipe_wait_us=sum(part.fixpipe_wait_us for part in parts),
    )


def _unmeasured(problem: Problem, overlap: Overlap) -> list[str]:
    is_fitted = overlap.operator == "matmul_all_reduce" and overlap.ranks == _FITTED_RANKS
    if is_fitted and find_chip(problem.soc).family == "Atlas A2":
        return []
    return [
        "Outside the calibrated range: communication is scaled from the vendor's fit for an "
        "AllReduce on 8 Atlas A2 chips."
    ]
