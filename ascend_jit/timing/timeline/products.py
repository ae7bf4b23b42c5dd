"""A launch's `Matmul` products in the closed form, which gives each run of tiles its time."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from ascend_jit.chips import Chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling
from ascend_jit.machine.memory import Buffer
from ascend_jit.timing.calibration import Calibration
from ascend_jit.timing.cases import case_of, fields_of, usable_rows
from ascend_jit.timing.model import records as r
from ascend_jit.timing.model.rates import FIRST_LOAD_CYCLES
from ascend_jit.timing.model.records import MAX_CORES, ModelInput, Records, Sheet, new_sheet
from ascend_jit.timing.options import TEMPLATES, Options
from ascend_jit.timing.reading import TimedLaunch, read_estimate
from ascend_jit.timing.result import Estimate
from ascend_jit.timing.running import run_model
from ascend_jit.timing.timeline.jitted.records import RUN
from ascend_jit.timing.timeline.rates import QUEUED_STEPS

_SPARSE = 3  # a round in a band covers most of its rows times its columns; a diagonal, little


class Setting(NamedTuple):
    """What a launch is timed on."""

    chip: Chip
    cache: str
    calibration: Calibration

    @property
    def mhz(self) -> float:
        return self.chip.freq_mhz * self.calibration.constants.clock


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


class Product(NamedTuple):
    """One pass of a Matmul over a share."""

    use: Use
    core: int
    block: int
    shape: tuple[int, int, int]
    a: Hashable  # equal for the same data
    b: Hashable


class Run(NamedTuple):
    """Tiles that the cube is asked for at once."""

    products: range  # a batch has several, which are alike
    part: float  # of each one's work
    tiles: int


class Products(list[Product]):
    """One launch's, as a part of it."""

    def __init__(self, _: object) -> None:
        super().__init__()
        self.runs: list[Run] = []
        self.targets = defaultdict[Use, set[Buffer]](set)  # the arrays that results go to
        self.atomic: set[Use] = set()
        self.cold: set[tuple[Use, str]] = set()  # the inputs that the launch did not write itself
        self.unmodelled: set[str] = set()


def time_products(products: Products, setting: Setting) -> tuple[Estimate, Records]:
    """The launch as if its products were all that it did, and the cycles of each of its runs."""
    by_use = defaultdict[Use, list[Product]](list)
    done = dict.fromkeys(index for run in products.runs for index in run.products)
    for index in done:
        by_use[products[index].use].append(products[index])
    # The largest comes first, since its buffering stands for the launch.
    groups = sorted(by_use.values(), key=lambda group: -sum(prod(p.shape) for p in group))
    kinds, cases = zip(
        *(_as_one_product(group, products, setting) for group in groups), strict=True
    )
    rows = [
        usable_rows(np.array([fields_of(k.tiling)]), TEMPLATES.index(k.template)) for k in kinds
    ]

    kind_of, pieces = {group[0].use: kind for kind, group in enumerate(groups)}, dict[object, int]()
    cubes = sorted({products[index].block % setting.chip.cube_cores for index in done})
    places = []  # of each run: its cube's row of the sheet, and its piece's column
    for run in products.runs:
        use, _, block, shape, *_ = products[run.products.start]
        piece = pieces.setdefault((kind_of[use], *shape), len(pieces))
        places.append((cubes.index(block % setting.chip.cube_cores), piece))
    cores, columns = np.array(places).T
    shares = np.array([run.part * len(run.products) for run in products.runs])
    sheet = new_sheet(len(pieces))
    sheet.pieces[:] = list(pieces)
    np.add.at(sheet.counts, (cores, columns), shares)
    sheet.counts.round(9, out=sheet.counts)  # a share's tiles add up to 1
    constants = setting.calibration.record
    (total,) = run_model(np.array(cases), np.concatenate(rows), constants, sheet, is_dealt=True)

    notes = []
    if len(kinds) > 1:
        notes.append(f"The launch has {len(kinds)} kinds of product; the largest is described.")
    if unmodelled := ", ".join(sorted(products.unmodelled)):
        notes.append(f"Timed as plain products, which they are not: {unmodelled}.")
    timed = read_estimate(sheet, total, kinds, setting.calibration, notes)
    numbered = (core._replace(index=cube) for cube, core in zip(cubes, timed.cores, strict=True))
    runs = _cycles_of_runs(sheet, cores, columns, shares, setting.mhz)
    return replace(timed, cores=tuple(numbered)), runs


def _cycles_of_runs(
    sheet: Sheet, cores: np.ndarray, pieces: np.ndarray, shares: np.ndarray, mhz: float
) -> Records:
    """A core's steady state is shared out among its runs, by the work of their busiest pipes."""
    work, times = sheet.piece_work, sheet.times[cores] * mhz
    loading = work[:, r.A + r.LOAD] + work[:, r.B + r.LOAD]
    weights = shares * np.maximum.reduce([work[:, r.COMPUTE], loading, work[:, r.STORE]])[pieces]
    steady = times[:, r.END] - times[:, r.BEGIN] - times[:, r.FILL] - times[:, r.DRAIN]
    runs = np.empty(len(cores), RUN)
    runs["fill"], runs["drain"] = times[:, r.FILL], times[:, r.DRAIN]
    runs["steady"] = steady * weights / np.bincount(cores, weights, MAX_CORES)[cores]
    runs["loading"], runs["issuing"] = shares * loading[pieces], shares * work[pieces, r.SCALAR]
    runs["fill"] -= FIRST_LOAD_CYCLES * (runs["loading"] == 0)  # both operands are in L1
    runs["queued"] = runs["steady"] * QUEUED_STEPS / (shares * work[pieces, r.STEPS])
    return runs


def _as_one_product(
    group: list[Product], products: Products, setting: Setting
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
    problem = replace(use.problem, m=m, n=n, k=k, soc=setting.chip.name)
    tiling = TCubeTiling.from_bytes(use.tiling)
    tiling.usedCoreNum = len({p.core for p in group})
    tiling.singleCoreM, tiling.singleCoreN = share_m, share_n
    if share_k < k:
        tiling.singleCoreK = share_k
    tiling.singleCoreK = max(tiling.singleCoreK, share_k)
    options = replace(use.options, batch=batch, cache=setting.cache)
    if batch == 1 and not use.is_split:
        options = _in_their_order(options, group)

    case = case_of(problem, use.template, options)
    a_pitch, b_pitch, c_pitch = use.pitches
    case = case._replace(
        a_pitch=case.a_pitch and a_pitch,
        b_pitch=case.b_pitch and b_pitch,
        c_pitch=c_pitch if problem.c_format == "ND" else case.c_pitch,
        a_in_l1=use.in_l1[0],
        b_in_l1=use.in_l1[1],
        a_is_warm=(use, "a") not in products.cold,
        b_is_warm=(use, "b") not in products.cold,
        is_atomic=use in products.atomic,
        c_room=sum(array.end - array.start for array in products.targets[use]),
        vector_epilogue=False,  # the kernel's own operations are timed instead
    )
    if use.is_batch:
        case = case._replace(a_matrices=len(a_sizes), b_matrices=len(b_sizes))
    return TimedLaunch(problem, tiling, use.template, options), case


def _in_their_order(options: Options, group: list[Product]) -> Options:
    """With the order in which the cores take their shares, as their first two rounds show it."""
    by_core = defaultdict[int, list[Product]](list)
    for product in group:
        by_core[product.core].append(product)
    first, second = ([own[turn] for own in by_core.values() if own[turn:]] for turn in (0, 1))
    rows, columns = {p.a for p in first}, {p.b for p in first}
    if second and len(rows) * len(columns) > _SPARSE * len(first):
        return replace(options, l2_tiles_diagonal=True)
    if not second or len(rows) == min(len(first), len({p.a for p in group})):
        return options  # straight down C's columns
    same_rows, same_columns = sum(p.a in rows for p in second), sum(p.b in columns for p in second)
    if same_columns > same_rows and len(columns) < len({p.b for p in group}):
        return replace(options, swizzle=(len(columns), 1))
    return replace(options, swizzle=(len(rows), 0))
