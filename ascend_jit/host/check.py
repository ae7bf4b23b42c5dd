"""`check_tiling`: whether a tiling suits a problem, on every core of its chip."""

import functools
from collections.abc import Iterator
from typing import Any

from ascend_jit.base.dtypes import as_dtype
from ascend_jit.base.errors import InputError, shorten
from ascend_jit.base.integers import BLOCK_BYTES, FRACTAL, as_flag, ceil_div, round_up
from ascend_jit.chips import find_chip
from ascend_jit.chips.problem import Problem
from ascend_jit.host.cube_tiling import TCubeTiling, as_tiling, tiling_of
from ascend_jit.host.rules import NEVER_FILLED, Violation, block_bytes, core_violations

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
    if not any(values):
        return (NEVER_FILLED,)
    tiling, dtype, chip = tiling_of(values), as_dtype(problem.dtype), find_chip(problem.soc)
    violations = list(_disagreements(problem, tiling))
    same_shape = all(violation.rule != "shape" for violation in violations)
    violations += _core_count(problem, tiling)
    if same_shape and min(tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK) > 0:
        violations += _shares(problem, tiling, deals)
    bias = as_dtype(problem.bias_dtype) if problem.bias_dtype else None
    violations += core_violations(tiling, dtype=dtype, bias_dtype=bias, chip=chip, mdl=mdl)
    flags = tiling.dbL0A, tiling.dbL0B
    block = block_bytes(max(tiling.baseM, tiling.baseN), tiling.baseK, dtype)
    if mdl and flags in ((0, 0), (0, 2), (2, 0)) and 2 * block > chip.l0a_bytes:
        message = (
            f"dbL0A and dbL0B are {flags}. A chip reads 0 as a double buffer, and a base block of "
            f"{block:,} bytes does not fit twice. Use 1 for both."
        )
        violations.append(Violation("R2", message))
    return tuple(violations)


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


def _disagreements(problem: Problem, tiling: TCubeTiling) -> Iterator[Violation]:
    extents = {"M": problem.m, "N": problem.n, "Ka": problem.k, "Kb": problem.k}
    fields = vars(tiling)
    if wrong := [f"{name} {fields[name]}" for name in extents if fields[name] != extents[name]]:
        yield Violation(
            "shape",
            f"The tiling has {', '.join(wrong)}, but the problem is {problem.m}x{problem.n}x"
            f"{problem.k} (MxNxK). Make a tiling for this shape, or correct the shape.",
        )
    if problem.bias_dtype and tiling.isBias == 0:
        yield Violation(
            "bias",
            f"isBias is 0, but the problem has a {problem.bias_dtype} bias. Call SetBias(True) on "
            "the tiler, or drop the bias.",
        )


def _core_count(problem: Problem, tiling: TCubeTiling) -> Iterator[Violation]:
    chip = find_chip(problem.soc)
    if tiling.usedCoreNum < 1:
        yield Violation("R1", f"usedCoreNum is {tiling.usedCoreNum}; set it to 1 or more.")
    if tiling.usedCoreNum > chip.vector_cores:
        yield Violation(
            "R3",
            f"usedCoreNum is {tiling.usedCoreNum}, but {chip.name} has {chip.cube_cores} cube "
            f"cores, and {chip.vector_cores} vector cores for a MIX kernel. Tile for fewer cores.",
        )


def _shares(problem: Problem, tiling: TCubeTiling, deals: bool) -> Iterator[Violation]:
    share_m, share_n, share_k = tiling.singleCoreM, tiling.singleCoreN, tiling.singleCoreK
    grid = ceil_div(problem.m, share_m), ceil_div(problem.n, share_n), ceil_div(problem.k, share_k)
    needed = grid[0] * grid[1] * grid[2]
    is_dealt = deals and tiling.usedCoreNum < needed
    if tiling.usedCoreNum > 0 and tiling.usedCoreNum != needed and not is_dealt:
        most = find_chip(problem.soc).vector_cores
        fix = f"Set it to {needed}, or change the shares."
        if needed > most:
            fix = f"Enlarge the shares, so that there are at most {most}."
        if needed > tiling.usedCoreNum:
            fix += " If the kernel deals them to its cores in turn, pass deals_shares=True."
        yield Violation(
            "R4",
            f"usedCoreNum is {tiling.usedCoreNum}, but shares of {share_m}x{share_n}x{share_k} cut "
            f"the problem into {grid[0]} x {grid[1]} x {grid[2]}. {fix}",
        )
    c0 = as_dtype(problem.dtype).c0
    for axis, share, extent, unit in (
        ("M", share_m, problem.m, FRACTAL),
        ("N", share_n, problem.n, FRACTAL),
        ("K", share_k, problem.k, c0),
    ):
        is_block = deals and share == vars(tiling)[f"base{axis}"]
        if share > round_up(extent, unit) and not is_block:
            yield Violation(
                "R5",
                f"singleCore{axis} is {share}, but {axis} is only {extent}. Use "
                f"{round_up(extent, unit)}.",
            )
    is_in_blocks = problem.out_dtype == "int8" and problem.c_format != "ND"
    if is_in_blocks and tiling.baseN % BLOCK_BYTES and tiling.baseN < min(share_n, problem.n):
        yield Violation(
            "R6",
            f"baseN is {tiling.baseN}, but an int8 result in {problem.c_format} is written "
            f"{BLOCK_BYTES} columns at a time: use a multiple, such as "
            f"{max(tiling.baseN // BLOCK_BYTES, 1) * BLOCK_BYTES}.",
        )
    if share_k != problem.k and share_k % c0:
        yield Violation(
            "R5",
            f"singleCoreK is {share_k}; use all of K, {problem.k}, or split it in multiples of "
            f"{c0}, such as {round_up(share_k, c0)}.",
        )
