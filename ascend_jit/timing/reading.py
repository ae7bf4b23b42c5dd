"""Reading an `Estimate` off the sheet that the model has filled."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling, Violation
from ascend_jit.host.explain import buffer_use
from ascend_jit.schedule.walk import ORDER_M
from ascend_jit.timing.calibration import Calibration
from ascend_jit.timing.coverage import OUTSIDE, features_of
from ascend_jit.timing.error_classes import class_of
from ascend_jit.timing.model import records as r
from ascend_jit.timing.model.records import Sheet
from ascend_jit.timing.options import Options, matrices_of
from ascend_jit.timing.result import CoreTime, Estimate, Pipes, Shares, Traffic

_TRAFFIC = [
    *(r.A + r.FETCHED, r.B + r.FETCHED, r.COLUMN_BYTES, r.L0A_BYTES, r.L0B_BYTES, r.C_BYTES),
    *(r.HBM_READ, r.HBM_WRITTEN),
]


class TimedLaunch(NamedTuple):
    """What the model timed."""

    problem: Problem
    tiling: TCubeTiling
    template: str
    options: Options


def read_estimate(
    sheet: Sheet,
    total_us: float,
    kinds: Sequence[TimedLaunch],
    calibration: Calibration,
    notes: Sequence[str],
    violations: tuple[Violation, ...] = (),
    is_library: bool = False,
) -> Estimate:
    """`kinds` go with the sheet's kinds of piece. The first stands for the launch."""
    problem, tiling, template, options = kinds[0]
    cores = _cores(sheet, [kind.tiling for kind in kinds])
    times = sheet.times[: len(cores)]
    means, slowest = (times.sum(axis=0) / len(cores)).tolist(), times[:, r.END].argmax()
    moved = sheet.core_work[: len(cores)].sum(axis=0)[_TRAFFIC]
    bounds = [rooflines(kind.problem, kind.options) for kind in kinds]
    coverage = calibration.coverage
    outside = [
        note for k in kinds for note in coverage.notes_on(k.problem, features_of(*k, is_library))
    ]
    which = class_of(problem, options, is_library, total_us)
    if not calibration.knows(which):
        outside.insert(0, f"{OUTSIDE}, which has too few measurements of {which.words}.")
    return Estimate(
        total_us=float(total_us),
        aicore_us=means[r.END],
        bottleneck=r.BOTTLENECKS[int(times[slowest, r.BOTTLENECK])],
        pipes=_pipes(means),
        traffic=Traffic(*map(round, moved.tolist())),
        buffers=buffer_use(problem, tiling),
        cores=cores,
        cube_bound_us=sum(cube for cube, _ in bounds),
        hbm_bound_us=sum(hbm for _, hbm in bounds),
        error=calibration.error_of(which, bool(outside)),
        outside_calibration=bool(outside),
        notes=tuple(dict.fromkeys((*notes, *outside))),
        violations=violations,
        problem=problem,
        tiling=tiling,
        template=template,
        options=options,
    )


def rooflines(problem: Problem, options: Options) -> tuple[float, float]:
    """The microseconds that the cubes and the HBM would need at their nominal rates."""
    p, chip, dtype = problem, find_chip(problem.soc), as_dtype(problem.dtype)
    per_cycle = 256 * (4 if dtype.bits == 32 and not options.hf32 else dtype.c0) * chip.cube_cores
    a_matrices, b_matrices = matrices_of(options)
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
                Shares(math.ceil(number), m, n, k, *walks[kind])
                for number, (kind, m, n, k) in zip(counts, pieces, strict=True)
                if number
            )
            seen[counts] = (
                *(times[r.END], _pipes(times), round(sheet.core_work[index, r.TILES])),
                *(shares, times[r.BEGIN], times[r.FILL], times[r.DRAIN], times[r.VECTOR_US]),
                times[r.FIXPIPE_WAIT_US],
            )
        cores.append(CoreTime._make((index, *seen[counts])))
    return tuple(cores)


def _pipes(times: list[float]) -> Pipes:
    scalar, mte2, mte1, mac, fixpipe = times[r.SCALAR_US : r.FIXPIPE_US + 1]
    return Pipes(scalar, mte2, mte1, mac, fixpipe + times[r.FIXPIPE_WAIT_US])
