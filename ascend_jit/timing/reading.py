"""Reading an `Estimate` off the sheet that the model has filled."""

from collections.abc import Sequence

import numpy as np

from ascend_jit.chips import find_chip
from ascend_jit.dtypes import as_dtype
from ascend_jit.host import TCubeTiling
from ascend_jit.host.explain import buffer_use
from ascend_jit.problem import Problem
from ascend_jit.schedule.walk import ORDER_M
from ascend_jit.timing.model import records as r
from ascend_jit.timing.model.launch import Sheet
from ascend_jit.timing.options import Options
from ascend_jit.timing.result import CoreTime, Estimate, Pipes, Shares, Traffic

_TRAFFIC = [
    *(r.A + r.FETCHED, r.B + r.FETCHED, r.COLUMN_BYTES, r.L0A_BYTES, r.L0B_BYTES, r.C_BYTES),
    *(r.HBM_READ, r.HBM_WRITTEN),
]
_PIPES = slice(r.SCALAR_US, r.FIXPIPE_US + 1)


def read_estimate(
    sheet: Sheet,
    total_us: float,
    problem: Problem,
    tilings: Sequence[TCubeTiling],
    template: str,
    options: Options,
    error: float,
    notes: Sequence[str],
    outside: Sequence[str],
) -> Estimate:
    """`tilings` are by the kind of piece, and `outside` is the notes on the calibrated range."""
    cores = _cores(sheet, tilings)
    means = sheet.times[: len(cores)].mean(axis=0).tolist()
    moved = sheet.core_work[: len(cores)].sum(axis=0)[_TRAFFIC]
    cube_bound_us, hbm_bound_us = rooflines(problem, options)
    return Estimate(
        total_us=total_us,
        aicore_us=means[r.END],
        bottleneck=_bottleneck(max(cores, key=lambda core: core.total_us)),
        pipes=Pipes(*means[_PIPES]),
        traffic=Traffic(*map(round, moved.tolist())),
        buffers=buffer_use(problem, tilings[0]),
        cores=cores,
        cube_bound_us=cube_bound_us,
        hbm_bound_us=hbm_bound_us,
        error=error,
        outside_calibration=bool(outside),
        notes=(*notes, *outside),
        problem=problem,
        tiling=tilings[0],
        template=template,
        options=options,
    )


def rooflines(problem: Problem, options: Options) -> tuple[float, float]:
    """The microseconds that the cubes and the HBM would need at their nominal rates."""
    p, chip, dtype = problem, find_chip(problem.soc), as_dtype(problem.dtype)
    per_cycle = 256 * (4 if dtype.bits == 32 else dtype.c0) * chip.cube_cores
    a_matrices, b_matrices = (1 if options.broadcast == name else options.batch for name in "ab")
    inputs = dtype.bytes_in((p.m * a_matrices + p.n * b_matrices) * p.k)
    cube_us = options.batch * p.m * p.n * p.k / per_cycle / chip.freq_mhz
    return cube_us, inputs / chip.hbm_bytes_per_us


def _cores(sheet: Sheet, tilings: Sequence[TCubeTiling]) -> tuple[CoreTime, ...]:
    walks = [
        (t.baseM, t.baseN, t.iterateOrder, t.stepN if t.iterateOrder == ORDER_M else t.stepM)
        for t in tilings
    ]
    pieces, cores = sheet.pieces.tolist(), []
    seen: dict[tuple[float, ...], tuple[object, ...]] = {}  # most cores are alike
    for index in range(np.count_nonzero(sheet.counts.any(axis=1))):
        counts = tuple(sheet.counts[index].tolist())
        if counts not in seen:
            times = sheet.times[index].tolist()
            shares = tuple(
                Shares(int(number), m, n, k, *walks[kind])
                for number, (kind, m, n, k) in zip(counts, pieces, strict=True)
                if number
            )
            seen[counts] = (
                *(times[r.END], Pipes(*times[_PIPES]), int(sheet.core_work[index, r.TILES])),
                *(shares, times[r.BEGIN], times[r.FILL], times[r.DRAIN], times[r.VECTOR_US]),
            )
        cores.append(CoreTime._make((index, *seen[counts])))
    return tuple(cores)


def _bottleneck(core: CoreTime) -> str:
    busy = core.pipes._asdict() | {"vector": core.vector_us}
    busy["scalar"] -= core.setup_us
    busy["startup"] = core.setup_us
    return max(busy, key=busy.__getitem__)
