"""`check_tiling`: whether a tiling suits a problem, on every core of its chip."""

import functools
import math
from collections.abc import Iterator
from typing import Any

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, as_flag, ceil_div, round_up
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host.cube_tiling import TCubeTiling, as_tiling, tiling_of
from ascend_jit.host.repairs import Fault, Setting, choices, listed
from ascend_jit.host.rules import PLAIN, Violation, block_bytes, core_faults, violations_of

TEMPLATES = ("mdl", "norm")


def check_tiling(
    problem: Problem, tiling: TCubeTiling, *, template: str = "mdl", deals_shares: bool = False
) -> list[Violation]:
    """The rules that `tiling` breaks for `problem`; empty when it is legal.

    These are the rules on the blocks that a kernel's Matmul applies, and those on how the cores
    share the problem. A tiling does not say which kernel template will read it, so the stricter
    MDL is assumed. `template="norm"` drops R13 to R15, and lets the K steps stay 0. Nor does it
    say whether the kernel `deals_shares` to its cores in turn; then R4 allows more shares than
    cores, and R5 a share of one base block that is larger than the matrix.
    """
    problem, tiling = as_problem(problem), as_tiling(tiling)
    kernel = _is_mdl(template), as_flag(deals_shares, "deals_shares")
    return list(_violations(problem, tiling.field_values(), *kernel))


@functools.lru_cache(maxsize=256)
def _violations(
    problem: Problem, values: tuple[int, ...], mdl: bool, deals: bool
) -> tuple[Violation, ...]:
    return tuple(violations_of(tiling_of(values), functools.partial(_faults, problem, mdl, deals)))


def _faults(problem: Problem, mdl: bool, deals: bool, tiling: TCubeTiling) -> Iterator[Fault]:
    dtype, chip = as_dtype(problem.dtype), find_chip(problem.soc)
    disagreements = list(_disagreements(problem, tiling))
    yield from disagreements
    same_shape = all(fault.rule != "shape" for fault in disagreements)
    has_shares = same_shape and min(tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK) > 0
    yield from _core_count(problem, tiling, has_shares)
    if has_shares:
        yield from _share_count(problem, tiling, deals)
        yield from _share_sizes(problem, tiling, deals)
    bias = as_dtype(problem.bias_dtype) if problem.bias_dtype else None
    yield from core_faults(dtype, bias, chip, mdl, PLAIN, tiling)
    if tiling.shareUbSize > chip.ub_bytes:  # a kernel ignores it, as one vendor's example needs
        yield Fault(
            "R12",
            f"shareUbSize is {tiling.shareUbSize:,}, but UB has {chip.ub_bytes:,} bytes. Set it "
            "to {}: Matmul needs no UB on this chip.",
            choices("shareUbSize", 0),
        )
    flags = tiling.dbL0A, tiling.dbL0B
    block = block_bytes(max(tiling.baseM, tiling.baseN), tiling.baseK, dtype)
    if mdl and flags in ((0, 0), (0, 2), (2, 0)) and 2 * block > chip.l0a_bytes:
        yield Fault(
            "R2",
            f"dbL0A and dbL0B are {flags}. A chip reads 0 as a double buffer, and a base block of "
            f"{block:,} bytes does not fit twice. Use {{}}.",
            {"1 for both": {"dbL0A": 1, "dbL0B": 1}},
        )


def as_problem(value: Any) -> Problem:
    if not isinstance(value, Problem):
        raise InputError(
            "bad-argument", f"Expected a Problem, such as Problem(m, n, k), not {shorten(value)}."
        )
    return value


def _is_mdl(template: Any) -> bool:
    name = str(template).strip().lower()
    if name not in TEMPLATES:
        raise InputError("bad-argument", f'template is {shorten(template)}; use "mdl" or "norm".')
    return name == "mdl"


def _disagreements(problem: Problem, tiling: TCubeTiling) -> Iterator[Fault]:
    extents = {"M": problem.m, "N": problem.n, "Ka": problem.k, "Kb": problem.k}
    fields = vars(tiling)
    if wrong := [f"{name} {fields[name]}" for name in extents if fields[name] != extents[name]]:
        yield Fault(
            "shape",
            f"The tiling has {', '.join(wrong)}, but the problem is {problem.m}x{problem.n}x"
            f"{problem.k} (MxNxK). Make a tiling for this shape, or correct the shape.",
            {},
        )
    if problem.bias_dtype and tiling.isBias == 0:
        yield Fault(
            "bias",
            f"isBias is 0, but the problem has a {problem.bias_dtype} bias. Call SetBias(True) on "
            "the tiler, or drop the bias, or use {}.",
            {"isBias 1": {"isBias": 1}},
        )


def _core_count(problem: Problem, tiling: TCubeTiling, has_shares: bool) -> Iterator[Fault]:
    chip = find_chip(problem.soc)
    if 1 <= tiling.usedCoreNum <= chip.vector_cores:
        return
    fix = _fitting_shares(problem, tiling) if has_shares else {"usedCoreNum": 1}
    if tiling.usedCoreNum < 1:
        text = f"usedCoreNum is {tiling.usedCoreNum}; it must be 1 or more. Use {{}}."
        yield Fault("R1", text, {listed(fix): fix})
    else:
        yield Fault(
            "R3",
            f"usedCoreNum is {tiling.usedCoreNum}, but {chip.name} has {chip.cube_cores} cube "
            f"cores, and {chip.vector_cores} vector cores for a MIX kernel. Tile for fewer cores, "
            "as in {}.",
            {listed(fix): fix},
        )


def _grid(problem: Problem, fields: Setting) -> dict[str, int]:
    """How many shares each of the three fields cuts its axis into."""
    extents = {"singleCoreM": problem.m, "singleCoreN": problem.n, "singleCoreK": problem.k}
    return {name: ceil_div(extent, fields[name]) for name, extent in extents.items()}


def _fitting_shares(problem: Problem, tiling: TCubeTiling) -> Setting:
    """usedCoreNum for the shares, and those that must grow for the chip to have that many cores."""
    extents = {"singleCoreM": problem.m, "singleCoreN": problem.n, "singleCoreK": problem.k}
    grown: Setting = {}
    while True:
        fields = vars(tiling) | grown
        grid = _grid(problem, fields)
        if (count := math.prod(grid.values())) <= find_chip(problem.soc).vector_cores:
            return grown | {"usedCoreNum": count}
        name = max(grid, key=grid.__getitem__)
        unit = as_dtype(problem.dtype).c0 if name == "singleCoreK" else FRACTAL
        grown[name] = min(round_up(2 * fields[name], unit), extents[name])


def _share_count(problem: Problem, tiling: TCubeTiling, deals: bool) -> Iterator[Fault]:
    grid = _grid(problem, vars(tiling)).values()
    needed = math.prod(grid)
    is_dealt = deals and tiling.usedCoreNum < needed
    if tiling.usedCoreNum < 1 or tiling.usedCoreNum == needed or is_dealt:
        return
    advice, fixes = "Set it to {}, or change the shares.", choices("usedCoreNum", needed)
    if needed > (most := find_chip(problem.soc).vector_cores):
        fix = _fitting_shares(problem, tiling)
        advice = f"Enlarge the shares, so that there are at most {most}, as in {{}}."
        fixes = {listed(fix): fix}
    dealing = (
        " If the kernel deals them to its cores in turn, pass deals_shares=True, or "
        "`run --deals-shares`."
    )
    yield Fault(
        "R4",
        f"usedCoreNum is {tiling.usedCoreNum}, but shares of {tiling.singleCoreM}x"
        f"{tiling.singleCoreN}x{tiling.singleCoreK} cut the problem into "
        f"{' x '.join(map(str, grid))}. {advice}",
        fixes,
        remark=dealing if needed > tiling.usedCoreNum else "",
    )


def _share_sizes(problem: Problem, tiling: TCubeTiling, deals: bool) -> Iterator[Fault]:
    share_m, share_n, share_k = tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK
    c0 = as_dtype(problem.dtype).c0
    for axis, share, extent, unit in (
        ("M", share_m, problem.m, FRACTAL),
        ("N", share_n, problem.n, FRACTAL),
        ("K", share_k, problem.k, c0),
    ):
        is_block = deals and share == vars(tiling)[f"base{axis}"]
        if share > round_up(extent, unit) and not is_block:
            yield Fault(
                "R5",
                f"singleCore{axis} is {share}, but {axis} is only {extent}. Use {{}}.",
                choices(f"singleCore{axis}", round_up(extent, unit)),
            )
    is_in_blocks = problem.out_dtype == "int8" and problem.c_format != "ND"
    if is_in_blocks and tiling.baseN % BLOCK_BYTES and tiling.baseN < min(share_n, problem.n):
        yield Fault(
            "R6",
            f"baseN is {tiling.baseN}, but an int8 result in {problem.c_format} is written "
            f"{BLOCK_BYTES} columns at a time. Use a multiple, such as {{}}.",
            choices("baseN", max(tiling.baseN // BLOCK_BYTES, 1) * BLOCK_BYTES),
        )
    if share_k != problem.k and share_k % c0:
        yield Fault(
            "R5",
            f"singleCoreK is {share_k}, but it must be all of K or a multiple of {c0}. Use {{}}.",
            choices("singleCoreK", problem.k, round_up(share_k, c0)),
            " or ",
        )
