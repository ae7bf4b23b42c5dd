"""What a user should know about a prediction: broken rules, and options that do nothing."""

from collections.abc import Iterator

from ascend_jit.base.integers import ceil_div
from ascend_jit.chips.problem import Problem
from ascend_jit.host import TCubeTiling, Violation, check_tiling
from ascend_jit.timing.options import Options


def broken_rules(
    problem: Problem, tiling: TCubeTiling, template: str, options: Options
) -> tuple[Violation, ...]:
    found = check_tiling(problem, tiling, template="norm" if template == "norm" else "mdl")
    o = options
    if o.round_robin or o.swizzle or o.l2_tiles_diagonal or o.l2_split_m > 1 or o.batch > 1:
        # A kernel that deals the shares itself needs no core for each, and clips them.
        return tuple(violation for violation in found if violation.rule not in ("R4", "R5"))
    return tuple(found)


def idle_options(problem: Problem, t: TCubeTiling, template: str, o: Options) -> Iterator[str]:
    """A note for each option that this tiling gives nothing to do."""
    k_blocks = ceil_div(min(t.singleCoreK, problem.k), t.baseK)
    a_blocks = ceil_div(min(t.singleCoreM, problem.m), t.baseM) * k_blocks
    b_blocks = ceil_div(min(t.singleCoreN, problem.n), t.baseN) * k_blocks
    for name, field, needed, held in (
        ("a_resident", "depthA1", a_blocks, "a share of A"),
        ("ibshare_a", "depthA1", a_blocks, "a share of A"),
        ("ibshare_b", "depthB1", b_blocks, "a share of B"),
    ):
        if getattr(o, name) and getattr(t, field) < needed:
            yield f"{name} gains nothing: to hold {held}, {field} must be {needed}."
    for name, operand, k_step, step, depth in (
        ("mte2_preload_m", "A", t.stepKa, t.stepM, t.depthA1),
        ("mte2_preload_n", "B", t.stepKb, t.stepN, t.depthB1),
    ):
        fits = template != "norm" and k_step >= k_blocks and depth >= 2 * step * k_blocks
        if getattr(o, name) and not fits:
            yield f"{name} gains nothing: it needs MDL, with all of {operand}'s K in L1 twice."
    if o.split_k and t.singleCoreK >= problem.k:
        yield "split_k does nothing, since singleCoreK spans all of K."
    if o.swizzle and (o.l2_split_m > 1 or o.l2_tiles_diagonal):
        yield "The swizzle sets the bands, in place of l2_split_m and l2_tiles_diagonal."
    if o.hf32 and problem.dtype != "float32":
        yield f"hf32 does nothing to {problem.dtype}."
    if o.broadcast and o.batch == 1:
        yield "broadcast does nothing without a batch."
    if o.vector_epilogue:
        yield "The vector epilogue is timed as a few passes over C, whatever it computes."
