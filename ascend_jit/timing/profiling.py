"""`profile`: an `Estimate` for each launch, from the products that its cores really issued."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from math import prod
from typing import NamedTuple

import numpy as np

from ascend_jit.base.errors import InputError
from ascend_jit.base.recording import open_profiles
from ascend_jit.chips import DEFAULT_SOC, find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling
from ascend_jit.timing.calibration import Calibration, CalibrationLike, as_calibration
from ascend_jit.timing.cases import case_of, fields_of, usable_rows
from ascend_jit.timing.model.records import MAX_CORES, ModelInput, new_sheet
from ascend_jit.timing.options import CACHES, TEMPLATES, Options, choice
from ascend_jit.timing.reading import TimedLaunch, read_estimate
from ascend_jit.timing.result import Estimate
from ascend_jit.timing.running import run_model


class Use(NamedTuple):
    """How a Matmul object is set up. The problem's extents mean nothing yet."""

    problem: Problem
    tiling: bytes
    template: str
    options: Options
    pitches: tuple[int, int, int]  # of A, B and C, in elements
    in_l1: tuple[bool, bool]
    is_batch: bool
    is_split: bool  # its products cover only part of K


class ProfiledProduct(NamedTuple):
    """One pass of a Matmul over a share."""

    use: Use
    core: int
    cube: int
    shape: tuple[int, int, int]
    a: Hashable  # equal for the same data
    b: Hashable
    done: float = 1.0  # the part of its tiles that were computed


@dataclass
class Profile:
    """Predictions for the launches of a `with profile()` block that used the cube."""

    soc: str
    calibration: Calibration = field(repr=False)
    cache: str = field(repr=False)
    launches: list[Estimate] = field(default_factory=list)

    @property
    def total_us(self) -> float:
        """The sum of the launches' predicted times, in microseconds."""
        return sum(launch.total_us for launch in self.launches)

    @property
    def estimate(self) -> Estimate:
        """The prediction for the block's one launch."""
        if len(self.launches) != 1:
            raise InputError(
                "bad-argument",
                f"The profile saw {len(self.launches)} launches that finished a Matmul's product. "
                "Launch one kernel inside the `with` block, or pick from `.launches`.",
            )
        return self.launches[0]


def add_launch(opened: Profile, products: list[ProfiledProduct], unmodelled: list[str]) -> None:
    """Time a finished launch, if it computed anything."""
    if products := [product for product in products if product.done]:
        opened.launches.append(_time_launch(opened, products, unmodelled))


@contextmanager
def profile(
    *, soc: str = DEFAULT_SOC, cache: str = "cold", calibration: CalibrationLike = None
) -> Iterator[Profile]:
    """Predict the time on `soc` of each kernel that is launched within the block.

    `cache` is as in `Options`, and `calibration` as in `estimate`. The `Profile` that this yields
    gains an `Estimate` as each launch ends.
    """
    chip, fitted = find_chip(soc), as_calibration(calibration)
    opened = Profile(chip.name, fitted, choice(cache, "cache", CACHES))
    token = open_profiles.set((*open_profiles.get(), opened))
    try:
        yield opened
    finally:
        open_profiles.reset(token)


def _time_launch(
    opened: Profile, products: list[ProfiledProduct], unmodelled: list[str]
) -> Estimate:
    cubes, most = sorted({product.cube for product in products}), find_chip(opened.soc).cube_cores
    if len(cubes) > most:
        raise InputError(
            "bad-core-count",
            f"The launch used {len(cubes)} cube cores, and the profile's {opened.soc} has {most}. "
            "Launch fewer blocks, or give profile another soc.",
        )
    by_use = defaultdict[Use, list[ProfiledProduct]](list)
    for product in products:
        by_use[product.use].append(product)
    # The largest comes first, since its buffering stands for the launch.
    groups = sorted(by_use.values(), key=lambda group: -sum(prod(p.shape) for p in group))
    kinds, cases = zip(*(_as_one_product(opened, group) for group in groups), strict=True)
    rows = [
        usable_rows(np.array([fields_of(k.tiling)]), TEMPLATES.index(k.template)) for k in kinds
    ]

    counts = defaultdict[tuple[int, ...], list[float]](lambda: [0.0] * MAX_CORES)
    for kind, group in enumerate(groups):
        for product in group:
            counts[kind, *product.shape][cubes.index(product.cube)] += product.done
    sheet = new_sheet(len(counts))
    sheet.pieces[:], sheet.counts.T[:] = list(counts), list(counts.values())
    constants = opened.calibration.record
    (total,) = run_model(np.array(cases), np.concatenate(rows), constants, sheet, is_dealt=True)

    notes = ["Only the Matmul objects are timed, not the kernel's own copies, waits or messages."]
    if len(kinds) > 1:
        notes.append(f"The launch has {len(kinds)} kinds of product; the largest is described.")
    if unmodelled:
        notes.append(f"Timed as plain products, which they are not: {', '.join(unmodelled)}.")
    timed = read_estimate(sheet, total, kinds, opened.calibration, notes)
    cores = (core._replace(index=cube) for cube, core in zip(cubes, timed.cores, strict=True))
    return replace(timed, cores=tuple(cores))


def _as_one_product(
    opened: Profile, group: list[ProfiledProduct]
) -> tuple[TimedLaunch, ModelInput]:
    """The problem that touches as much data as these products do, which decides L2's misses."""
    use = group[0].use
    share_m, share_n, share_k = map(max, zip(*(p.shape for p in group), strict=True))
    a_sizes = {p.a: p.shape[0] * p.shape[2] for p in sorted(group, key=lambda p: p.shape)}
    b_sizes = {p.b: p.shape[1] * p.shape[2] for p in sorted(group, key=lambda p: p.shape)}
    volume = sum({(p.a, p.b): prod(p.shape) for p in group}.values())
    m, n, k, batch = share_m, share_n, share_k, len(group)
    if not use.is_batch:
        a_size, b_size = sum(a_sizes.values()), sum(b_sizes.values())
        m, n = max(round(volume / b_size), m), max(round(volume / a_size), n)
        k = max(round(a_size / m), k) if use.is_split else k
        batch = max(round(a_size / m / k), 1)
    problem = replace(use.problem, m=m, n=n, k=k, soc=opened.soc)
    tiling = TCubeTiling.from_bytes(use.tiling)
    tiling.usedCoreNum = len({p.core for p in group})
    tiling.singleCoreM, tiling.singleCoreN = share_m, share_n
    if share_k < k:
        tiling.singleCoreK = share_k
    tiling.singleCoreK = max(tiling.singleCoreK, share_k)
    options = replace(use.options, batch=batch, cache=opened.cache)

    case = case_of(problem, use.template, options)
    a_pitch, b_pitch, c_pitch = use.pitches
    case = case._replace(
        a_pitch=case.a_pitch and a_pitch,
        b_pitch=case.b_pitch and b_pitch,
        c_pitch=c_pitch if problem.c_format == "ND" else case.c_pitch,
        a_in_l1=use.in_l1[0],
        b_in_l1=use.in_l1[1],
    )
    if use.is_batch:
        case = case._replace(a_matrices=len(a_sizes), b_matrices=len(b_sizes))
    return TimedLaunch(problem, tiling, use.template, options), case
